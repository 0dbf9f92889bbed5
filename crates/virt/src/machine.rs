//! The CPU with its devices, and the loop that runs them.

use std::io::Write;
use std::time::Instant;

use longword::{Cpu, Hit, Stop};
use longword_debug::{Functions, perf};

use crate::alarm::Alarm;
use crate::devices::{Board, map};
use crate::ending::Ending;
use crate::error::Error;
use crate::handle::Handle;
use crate::kernel::Kernel;
use crate::load::load;
use crate::settings::Settings;

const INTERRUPT_MASK: u16 = 0x0700;

/// A machine with a kernel in its memory.
pub struct Machine {
    pub(crate) cpu: Cpu,
    handle: Handle,
    alarm: Alarm,
}

/// Why the CPU has stopped, if the machine may go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pause {
    /// Another thread or a device has asked for the devices to be polled.
    Woken,
    Breakpoint,
    Watchpoint(Hit),
    Stepped,
}

/// The end of a run.
pub(crate) type Outcome = Result<Ending, Error>;

impl Machine {
    /// Builds the machine and loads the kernel. What the guest prints goes to `console`.
    ///
    /// # Errors
    /// If the kernel is not for this machine or does not fit, a setting is out of range, or the host refuses.
    pub fn new(settings: Settings, console: impl Write + Send + 'static) -> Result<Self, Error> {
        let kernel = Kernel::read(settings.kernel)?;
        let mut cpu = Cpu::new(settings.config.clone())?;
        load(&mut cpu, &kernel, &settings)?;
        // A kernel saves and restores the flags at an exception, but does not act on them.
        cpu.set_exact_fault_flags(false);
        if settings.perf_map {
            name_native_code(&mut cpu, settings.kernel, kernel.end())?;
        }
        let handle = Handle::new(cpu.remote());
        let board = Board::new(cpu.remote(), handle.clone(), Box::new(console), settings.disks)?;
        cpu.map_device(map::BASE, map::BYTES, board)?;
        let alarm =
            Alarm::new(handle.clone()).map_err(|cause| Error::Host("start a thread".into(), cause))?;
        Ok(Self { cpu, handle, alarm })
    }

    /// The console's input, and a way to quit.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// The CPU, for its counters, its registers and RAM.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// Runs the guest to its end. While it is idle, this thread sleeps.
    ///
    /// # Errors
    /// If the console's output cannot be written.
    pub fn run(&mut self) -> Result<Ending, Error> {
        loop {
            if let Err(outcome) = self.advance() {
                return outcome;
            }
        }
    }

    /// Brings the devices up to date, and runs until they may need that again.
    pub(crate) fn advance(&mut self) -> Result<Pause, Outcome> {
        self.poll();
        let stop = self.cpu.run();
        self.handle_stop(stop)
    }

    /// Runs one instruction. The devices are left alone unless the CPU waits for one, or each step would land
    /// in the timer's handler.
    pub(crate) fn step(&mut self) -> Result<Pause, Outcome> {
        let mut stop = self.cpu.step();
        if stop == Stop::Waiting && self.cpu.budget_left() > 0 {
            self.poll();
            stop = self.cpu.step();
        }
        let outranks_budget = matches!(stop, Stop::Halted | Stop::Watchpoint(_));
        self.handle_stop(if self.cpu.budget_left() == 0 && !outranks_budget { Stop::Budget } else { stop })
    }

    fn poll(&mut self) {
        let deadline = self.board().poll(Instant::now());
        self.alarm.set(deadline);
    }

    fn handle_stop(&mut self, stop: Stop) -> Result<Pause, Outcome> {
        if let Some(outcome) = self.board().outcome.take() {
            return Err(outcome);
        }
        let pc = self.cpu.pc();
        match stop {
            _ if self.handle.has_quit() => Err(Ok(Ending::Quit)),
            Stop::Requested => Ok(Pause::Woken),
            Stop::Breakpoint => Ok(Pause::Breakpoint),
            Stop::Watchpoint(hit) => Ok(Pause::Watchpoint(hit)),
            Stop::Budget => Ok(Pause::Stepped),
            Stop::Halted => Err(Ok(Ending::DoubleFault(pc))),
            Stop::Waiting if self.cpu.sr() & INTERRUPT_MASK >= u16::from(map::LAST_PIC_LEVEL) << 8 => {
                Err(Ok(Ending::Stuck(pc)))
            }
            Stop::Waiting => {
                self.handle.sleep();
                Ok(Pause::Woken)
            }
            other => Err(Err(Error::Stopped(other))),
        }
    }

    pub(crate) fn board(&mut self) -> &mut Board {
        self.cpu.device_mut(map::BASE).expect("nothing unmaps the board")
    }
}

impl Drop for Machine {
    /// Releases a thread that waits to send.
    fn drop(&mut self) {
        self.handle.quit();
    }
}

/// Code above the kernel is a program's, whose symbols we lack.
fn name_native_code(cpu: &mut Cpu, kernel: &[u8], kernel_end: u64) -> Result<(), Error> {
    perf::start().map_err(|cause| Error::Host(format!("write {}", perf::path().display()), cause))?;
    let functions = Functions::by_address(kernel).unwrap_or_default();
    let name = move |address: u32| functions.name(address.into()).filter(|_| u64::from(address) < kernel_end);
    cpu.on_translation(move |pieces| _ = perf::add(pieces, &name));
    Ok(())
}
