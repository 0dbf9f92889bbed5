//! The runtime in the memory of a CPU, and the host's side of its requests.

use std::io;

use longword::{Action, Cpu, Register, Stop, Vector};
use longword_module::{Image, Linker, Module};
use rustc_hash::FxHashSet;

use super::areas::Areas;
use super::fasload::{Loaded, autoload};
use super::layout::*;
use super::{Error, Switches, Usage, glue};
use crate::{Awaiting, Channel, Console};

const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.lwm"));
const MIN_CELLS: u32 = 1 << 10;
/// The calls between samples when no file is loaded, and a sample only polls for an interrupt.
const POLL_INTERVAL: u32 = 1 << 14;

/// The names that the runtime declares `EXTERN`.
const EXTERNALS: [(&str, u32); 7] = [
    ("host", HOST),
    ("enter", ENTER),
    ("free", FREE),
    ("free_end", FREE_END),
    ("buckets", BUCKETS),
    ("marks", MARKS),
    ("scratch", SCRATCH),
];

/// How a call of the runtime ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallResult {
    Returned(u32),
    /// By an error, which has been reported.
    Abandoned,
}

pub struct Machine<'c> {
    pub cpu: &'c mut Cpu,
    pub areas: Areas,
    image: Image,
    addresses: Addresses,
    pinned: FxHashSet<u32>,
}

/// The addresses that are needed too often to look up each time.
struct Addresses {
    line: u32,
    text: u32,
    channel: u32,
    names_end: u32,
    intern: u32,
}

impl<'c> Machine<'c> {
    pub fn new(cpu: &'c mut Cpu, switches: Switches) -> Result<Self, Error> {
        if !cpu.model().is_32_bit() || cpu.address_bits() < 32 {
            return Err(Error::OldModel);
        }
        let mut linker = Linker::new(IMAGE);
        for (name, address) in EXTERNALS {
            linker.define(name, address);
        }
        let module = Module::read(RUNTIME).expect("the build made a valid module");
        let image = linker.link("runtime", module).expect("the runtime needs only its externals");

        cpu.set_exact_fault_flags(false);
        let areas = Areas::new(cpu)?;
        cpu.write(IMAGE, image.bytes())?;
        cpu.write(GLUE, &glue::code(&|name| address(&image, name)))?;
        cpu.set_sr(0);
        cpu.set_register(Register::SP, MACHINE_STACK_END);
        (0..=u8::MAX).for_each(|number| cpu.on_exception(Vector(number), |_, _| Action::Stop));
        cpu.write_long(address(&image, "collect_always"), switches.collect_always.into())?;
        cpu.write_long(address(&image, "max_cells"), switches.max_cells.clamp(MIN_CELLS, MAX_CELLS))?;

        let [line, text, channel, names_end, intern] =
            ["line", "text", "channel", "names_end", "intern"].map(|name| address(&image, name));
        let routines = image.startup().into_iter().chain([address(&image, "start")]);
        let mut machine = Self {
            cpu,
            areas,
            image,
            addresses: Addresses { line, text, channel, names_end, intern },
            pinned: FxHashSet::default(),
        };
        for routine in routines {
            machine.call_quietly(routine, 0)?;
        }
        Ok(machine)
    }

    /// The address of one of the runtime's routines or variables.
    pub fn address(&self, name: &str) -> u32 {
        address(&self.image, name)
    }

    pub fn usage(&self) -> Result<Usage, Error> {
        let read = |name| self.cpu.read_long(self.address(name));
        Ok(Usage { cells: read("heap_cells")?, collections: read("collections")?, linked: 0 })
    }

    /// The symbol with this name.
    pub fn intern(&mut self, name: &[u8]) -> Result<u32, Error> {
        const FULL: Error = Error::TooLarge("1,048,576 symbols, with 16 MiB of names");
        self.cpu.write(self.cpu.read_long(self.addresses.names_end)?, name).or(Err(FULL))?;
        match self.call_quietly(self.addresses.intern, name.len() as u32)? {
            CallResult::Returned(symbol) => Ok(symbol),
            CallResult::Abandoned => Err(FULL),
        }
    }

    /// The name of a symbol.
    pub fn name(&self, symbol: u32) -> Result<&[u8], Error> {
        Ok(self.cpu.slice(self.cpu.read_long(symbol + 8)?, self.cpu.read_long(symbol + 12)?)?)
    }

    pub fn cell(&self, address: u32) -> Result<[u32; 2], Error> {
        Ok([self.cpu.read_long(address)?, self.cpu.read_long(address.wrapping_add(4))?])
    }

    /// Makes a function or a macro a permanent root for the collector.
    pub fn pin(&mut self, function: u32) -> Result<(), Error> {
        if function | PAIRS >= HEAP && self.pinned.insert(function) {
            let list = self.address("pinned");
            let cell = self.areas.add_cell(self.cpu, function, self.cpu.read_long(list)?)?;
            self.cpu.write_long(list, cell)?;
        }
        Ok(())
    }

    fn call_quietly(&mut self, routine: u32, argument: u32) -> Result<CallResult, Error> {
        self.call(routine, argument, &mut NullConsole, None)
    }

    /// Calls a routine of the runtime and serves its requests. Calls may nest: serving a request may make another.
    pub fn call(
        &mut self,
        routine: u32,
        argument: u32,
        console: &mut dyn Console,
        loaded: Option<&mut Loaded>,
    ) -> Result<CallResult, Error> {
        let (pc, sp) = (self.cpu.pc(), self.cpu.register(Register::SP));
        let frame = sp.wrapping_sub(12);
        let words = [RETURN_TO_HOST, sp.wrapping_sub(4), argument];
        self.cpu.write(frame, words.map(u32::to_be_bytes).as_flattened())?;
        self.cpu.set_register(Register::SP, frame);
        self.cpu.set_register(Register::A0, frame + 4);
        self.cpu.set_pc(routine);
        let result = self.serve(console, loaded);
        self.cpu.set_register(Register::SP, sp);
        self.cpu.set_pc(pc);
        result
    }

    fn serve(
        &mut self,
        console: &mut dyn Console,
        mut loaded: Option<&mut Loaded>,
    ) -> Result<CallResult, Error> {
        loop {
            let stop = self.cpu.run();
            let is_trap = |number| matches!(stop, Stop::Exception(it) if it.vector == Vector::trap(number));
            if is_trap(glue::RETURN_TRAP) {
                return Ok(CallResult::Returned(self.cpu.register(Register::D0)));
            } else if !is_trap(glue::REQUEST_TRAP) {
                return Err(Error::Stopped(stop));
            }
            let operand = self.argument(1)?;
            let answer = match (self.argument(0)?, loaded.as_deref_mut()) {
                (READ_LINE, _) => self.read_line(operand, console)?,
                (WRITE_TEXT, _) => self.write_text(operand, console).map(|()| 0)?,
                (NEXT_LOADED, None) => UNBOUND,
                (NEXT_LOADED, Some(loaded)) => loaded.next_datum(self)?.unwrap_or(UNBOUND),
                (LINK, Some(loaded)) => loaded.source_of(self, operand)?,
                (SAMPLE, _) if console.take_interrupt() => 0,
                (SAMPLE, None) => POLL_INTERVAL,
                (SAMPLE, Some(loaded)) => loaded.sample(self, operand).map(|()| loaded.profile.interval())?,
                (AUTOLOAD, _) => autoload(self, operand)?,
                (MAP_HEAP, _) => self.areas.map_cells(self.cpu, operand).map(|()| 0)?,
                (ABANDON, _) => return Ok(CallResult::Abandoned),
                _ => return Err(Error::Stopped(stop)),
            };
            self.cpu.set_register(Register::D0, answer);
        }
    }

    fn argument(&self, position: u32) -> Result<u32, longword::Error> {
        self.cpu.read_long(self.cpu.read_long(self.cpu.register(Register::A0).wrapping_add(4 * position))?)
    }

    fn read_line(&mut self, awaited: u32, console: &mut dyn Console) -> Result<u32, Error> {
        let mut awaiting = match awaited {
            AWAITING_FORM => Awaiting::Form,
            AWAITING_DATUM => Awaiting::Datum,
            _ => Awaiting::More,
        };
        let mut length = 0;
        for place in self.cpu.slice_mut(self.addresses.line, BUFFER_BYTES)? {
            let Some(byte) = console.read(awaiting).map_err(Error::Input)? else { break };
            (*place, awaiting, length) = (byte, Awaiting::More, length + 1);
            if byte == b'\n' {
                break;
            }
        }
        Ok(length)
    }

    fn write_text(&self, length: u32, console: &mut dyn Console) -> Result<(), Error> {
        let channel = match self.cpu.read_long(self.addresses.channel)? {
            VALUE_CHANNEL => Channel::Value,
            ERROR_CHANNEL => Channel::Error,
            _ => Channel::Output,
        };
        console.write(channel, self.cpu.slice(self.addresses.text, length)?).map_err(Error::Output)
    }
}

/// The console of an internal call, whose errors the host reports itself.
struct NullConsole;

impl Console for NullConsole {
    fn read(&mut self, _: Awaiting) -> io::Result<Option<u8>> {
        Ok(None)
    }

    fn write(&mut self, _: Channel, _: &[u8]) -> io::Result<()> {
        Ok(())
    }
}

fn address(image: &Image, name: &str) -> u32 {
    image.symbol(name).expect("the runtime has this name")
}
