//! Stops and interrupts from the CPU's own thread, which need no remote.

use crate::arguments::to_level;
use crate::handle::{CpuPointer, Machine, with_machine};
use crate::status::Status;

/// Calls a method that a remote and the bus both have.
macro_rules! request {
    ($machine:ident.$($call:tt)*) => {
        match $machine {
            Machine::Cpu(cpu) => cpu.remote().$($call)*,
            Machine::Bus(bus) => bus.$($call)*,
        }
    };
}

/// As `longword_remote_stop`, for a device, a handler or the host between runs.
#[unsafe(no_mangle)]
pub extern "C" fn longword_request_stop(cpu: CpuPointer) -> Status {
    with_machine(cpu, |machine| {
        request!(machine.stop());
        Ok(())
    })
}

/// As `longword_remote_raise_interrupt`, for a device, a handler or the host between runs.
#[unsafe(no_mangle)]
pub extern "C" fn longword_raise_interrupt(cpu: CpuPointer, level: u32) -> Status {
    with_machine(cpu, |machine| to_level(level).map(|level| request!(machine.raise_interrupt(level))))
}

/// As `longword_remote_set_interrupt_line`, for a device, a handler or the host between runs.
#[unsafe(no_mangle)]
pub extern "C" fn longword_set_interrupt_line(cpu: CpuPointer, level: u32, asserted: bool) -> Status {
    with_machine(cpu, |machine| {
        to_level(level).map(|level| request!(machine.set_interrupt_line(level, asserted)))
    })
}
