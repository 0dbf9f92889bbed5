//! Devices whose accesses are Python callables.

use std::panic::resume_unwind;

use longword::{Bus, BusError, Register, Width};
use pyo3::prelude::*;

use crate::arguments::Bits;
use crate::callback::Callback;
use crate::loan::{Engine, Machine};
use crate::{errors, gil};

/// The registers at the start of an instruction whose device has raised an exception.
///
/// It is the payload of an unwind out of the engine, which abandons the instruction. The next run starts that again.
pub struct Rollback {
    registers: [u32; 16],
    pc: u32,
    sr: u16,
}

impl Rollback {
    pub fn apply(&self, engine: &mut Engine) {
        engine.set_sr(self.sr);
        *engine.registers_mut() = self.registers;
        engine.set_pc(self.pc);
    }
}

/// Calls back with the CPU, an offset, a size and any value to write, and gives the value that was read.
pub fn access(
    callback: &Callback,
    bus: &mut Bus,
    offset: u32,
    width: Width,
    value: Option<u32>,
) -> Result<u32, BusError> {
    let outcome = callback.enter(|cpu, callable| {
        let (py, this) = (cpu.py(), cpu.get());
        let answer = this.call_back(py, Some(Machine::Bus(bus)), || {
            let (offset, size) = (offset.into_pyobject(py)?, (width as u8).into_pyobject(py)?);
            let answer = match value {
                Some(value) => {
                    gil::call(callable, [cpu, &offset, &size, &*value.into_pyobject(py)?]).map(|_| 0)
                }
                None => gil::call(callable, [cpu, &offset, &size])
                    .and_then(|answer| Ok(answer.extract::<Bits<32>>()?.0)),
            };
            match answer {
                Err(error) if error.is_instance_of::<errors::BusError>(py) => Ok(Err(BusError)),
                other => other.map(Ok),
            }
        });
        // A bus has no flush, but each slice starts with one.
        if answer.is_some() && this.must_flush(py) {
            this.end_slice(py);
        }
        answer
    });
    outcome.unwrap_or_else(|| {
        let registers = Register::ALL.map(|register| bus.register(register));
        resume_unwind(Box::new(Rollback { registers, pc: bus.pc(), sr: bus.sr() }))
    })
}

/// An access that has no callback is a bus error.
pub struct Device {
    pub read: Option<Callback>,
    pub write: Option<Callback>,
    pub fetch: Option<Callback>,
}

/// The engine calls only the methods that get a bus.
impl longword::Device for Device {
    fn read(&mut self, _: u32, _: Width) -> Result<u32, BusError> {
        Err(BusError)
    }

    fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
        Err(BusError)
    }

    fn read_on(&mut self, bus: &mut Bus, offset: u32, width: Width) -> Result<u32, BusError> {
        access(self.read.as_ref().ok_or(BusError)?, bus, offset, width, None)
    }

    fn fetch_on(&mut self, bus: &mut Bus, offset: u32) -> Result<u32, BusError> {
        access(self.fetch.as_ref().or(self.read.as_ref()).ok_or(BusError)?, bus, offset, Width::Word, None)
    }

    fn write_on(&mut self, bus: &mut Bus, offset: u32, width: Width, value: u32) -> Result<(), BusError> {
        access(self.write.as_ref().ok_or(BusError)?, bus, offset, width, Some(value)).map(drop)
    }
}
