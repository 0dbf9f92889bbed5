//! All the devices, as one on the CPU's bus. A register that does not exist reads as zero, and ignores writes.

mod clock;
pub mod map;
mod pic;
mod tty;
mod virtio;

use std::io::Write;
use std::time::{Duration, Instant, SystemTime};

use clock::Clock;
use longword::{Bus, BusError, Device, Remote, Width};
use pic::Pics;
use tty::Tty;
use virtio::Transport;

use crate::disk::Disk;
use crate::ending::Ending;
use crate::error::Error;
use crate::handle::Handle;

/// The registers of QEMU's virtual system controller, its one feature, and the commands of that feature.
mod controller {
    pub const FEATURES: u32 = 0x00;
    pub const COMMAND: u32 = 0x04;

    pub const POWER_CONTROL: u32 = 1;

    pub const RESET: u32 = 1;
    pub const HALT: u32 = 2;
    pub const PANIC: u32 = 3;
}

pub struct Board {
    pics: Pics,
    /// The timer, and the real-time clock.
    clocks: [Clock; 2],
    tty: Tty,
    disks: Vec<Transport>,
    /// Set by the access that ends the run.
    pub outcome: Option<Result<Ending, Error>>,
}

#[derive(Clone, Copy)]
enum Unit {
    Pic(usize),
    Clock(usize),
    Tty,
    Controller,
    Virtio(usize),
}

/// The unit at an offset, and its register there.
fn decode(offset: u32) -> Result<(Unit, u32), BusError> {
    let among = |first: u32, stride: u32, unit: fn(usize) -> Unit| {
        Ok((unit(((offset - first) / stride) as usize), offset % stride))
    };
    match offset {
        map::PICS..map::CLOCKS => among(map::PICS, map::PAGE, Unit::Pic),
        map::CLOCKS..map::TTY => among(map::CLOCKS, map::PAGE, Unit::Clock),
        map::TTY..map::CONTROLLER => Ok((Unit::Tty, offset - map::TTY)),
        map::VIRTIO.. => among(map::VIRTIO, map::VIRTIO_SLOT_BYTES, Unit::Virtio),
        _ if offset - map::CONTROLLER < map::PAGE => Ok((Unit::Controller, offset - map::CONTROLLER)),
        _ => Err(BusError),
    }
}

impl Board {
    pub fn new(
        cpu: Remote,
        handle: Handle,
        console: Box<dyn Write + Send>,
        disks: Vec<Disk>,
    ) -> Result<Self, Error> {
        if disks.len() > map::VIRTIO_SLOTS {
            return Err(Error::TooManyDisks(map::VIRTIO_SLOTS));
        }
        let date = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(Self {
            pics: Pics::new(cpu),
            clocks: [date; 2].map(Clock::new),
            tty: Tty::new(handle, console),
            disks: disks.into_iter().map(Transport::new).collect(),
            outcome: None,
        })
    }

    /// Fires the alarms that are due and takes in input. Gives the time at which to do so again.
    pub fn poll(&mut self, now: Instant) -> Option<Instant> {
        self.clocks.iter_mut().for_each(|clock| clock.poll(now));
        self.tty.poll(now);
        [Unit::Clock(0), Unit::Clock(1), Unit::Tty].into_iter().for_each(|unit| self.update_line(unit));
        self.deadline()
    }

    /// Sets the timer back, as if it had been stopped for `time`.
    pub fn set_timer_back(&mut self, time: Duration) {
        self.clocks[0].set_back(time);
    }

    fn deadline(&self) -> Option<Instant> {
        self.clocks.iter().map(Clock::deadline).chain([self.tty.deadline()]).flatten().min()
    }

    fn update_line(&mut self, unit: Unit) {
        let (line, is_raised) = match unit {
            Unit::Clock(number) => (map::FIRST_CLOCK_LINE.plus(number), self.clocks[number].interrupts()),
            Unit::Tty => (map::TTY_LINE, self.tty.interrupts()),
            Unit::Virtio(slot) => {
                (map::FIRST_VIRTIO_LINE.plus(slot), self.disks.get(slot).is_some_and(Transport::interrupts))
            }
            Unit::Pic(_) | Unit::Controller => return,
        };
        self.pics.set_line(line, is_raised);
    }

    /// Makes an access that may change a unit's line, and stops the run if the machine has to act on it.
    fn change<T>(&mut self, bus: &mut Bus, unit: Unit, access: impl FnOnce(&mut Self, &mut Bus) -> T) -> T {
        let deadline = self.deadline();
        let answer = access(self, bus);
        self.update_line(unit);
        if self.outcome.is_some() || self.deadline() != deadline {
            bus.stop();
        }
        answer
    }

    fn write_register(&mut self, bus: &mut Bus, unit: Unit, register: u32, value: u32) {
        match unit {
            Unit::Pic(number) => self.pics.write(number, register, value),
            Unit::Clock(number) => self.clocks[number].write(register, value),
            Unit::Tty => {
                if let Err(cause) = self.tty.write(bus, register, value) {
                    self.outcome = Some(Err(Error::Console(cause)));
                }
            }
            Unit::Controller => match (register, value) {
                (controller::COMMAND, controller::RESET) => self.outcome = Some(Ok(Ending::Reset)),
                (controller::COMMAND, controller::HALT) => self.outcome = Some(Ok(Ending::PowerOff)),
                (controller::COMMAND, controller::PANIC) => self.outcome = Some(Ok(Ending::Panic)),
                _ => {}
            },
            Unit::Virtio(slot) => {
                if let Some(disk) = self.disks.get_mut(slot) {
                    disk.write(bus, register, value);
                }
            }
        }
    }
}

impl Device for Board {
    fn read(&mut self, _: u32, _: Width) -> Result<u32, BusError> {
        Err(BusError)
    }

    fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
        Err(BusError)
    }

    fn read_on(&mut self, bus: &mut Bus, offset: u32, width: Width) -> Result<u32, BusError> {
        let (unit, register) = decode(offset)?;
        Ok(match unit {
            Unit::Virtio(slot) => virtio::read(self.disks.get(slot), register, width),
            _ if width != Width::Long => 0,
            Unit::Pic(number) => self.pics.read(number, register),
            Unit::Clock(number) => self.clocks[number].read(register),
            Unit::Tty => self.change(bus, unit, |board, _| board.tty.read(register)),
            Unit::Controller if register == controller::FEATURES => controller::POWER_CONTROL,
            Unit::Controller => 0,
        })
    }

    fn write_on(&mut self, bus: &mut Bus, offset: u32, width: Width, value: u32) -> Result<(), BusError> {
        let (unit, register) = decode(offset)?;
        if width == Width::Long {
            self.change(bus, unit, |board, bus| board.write_register(bus, unit, register, value));
        }
        Ok(())
    }
}
