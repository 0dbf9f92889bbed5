//! Running, stopping and interrupting.

use std::sync::atomic::Ordering::SeqCst;

use longword::Register::A7;
use longword::{Exception, Vector};
use pyo3::exceptions::PyRecursionError;
use pyo3::prelude::*;

use super::{Cpu, on_either};
use crate::arguments::{Bits, Level, VectorNumber};
use crate::budget::{Limit, Unit};
use crate::errors::to_python;
use crate::loan::Engine;
use crate::values::Stop;

/// The return address that the engine pushes for a call.
const RETURN_ADDRESS: u32 = 0xffff_fffe;
/// The smallest page of any MMU, which is the 68030's.
const SMALLEST_PAGE: u32 = 256;

fn instructions(count: u64) -> Limit {
    Limit::Of(Unit::Instructions, count.try_into().unwrap_or(i64::MAX))
}

/// Writes a long word at a logical address in the current mode's data space.
fn store(engine: &mut Engine, address: u32, value: u32) -> Result<(), longword::Error> {
    let function_code = if engine.sr() & 0x2000 == 0 { 1 } else { 5 };
    let bytes = value.to_be_bytes();
    // The long word may straddle two pages.
    let (first, rest) = bytes.split_at((SMALLEST_PAGE - address % SMALLEST_PAGE).min(4) as usize);
    for (at, part) in [(address, first), (address.wrapping_add(first.len() as u32), rest)] {
        if !part.is_empty() {
            engine.write(engine.translate(at, function_code).ok_or(longword::Error::Unmapped(at))?, part)?;
        }
    }
    Ok(())
}

impl Cpu {
    #[inline]
    fn report(&self, stop: longword::Stop) -> PyResult<Stop> {
        match stop {
            longword::Stop::TooDeep => Err(PyRecursionError::new_err(stop.to_string())),
            _ => Ok(Stop(stop, self.id)),
        }
    }

    #[inline]
    fn run_to(&self, py: Python<'_>, limit: Limit) -> PyResult<Stop> {
        self.report(self.running(py, |engine| self.drive(py, engine, limit))?)
    }

    /// Runs a fragment of an instruction or of exception processing, which may call a device or a handler.
    fn run_fragment(
        &self,
        py: Python<'_>,
        action: impl FnOnce(&mut Engine) -> Result<(), longword::Stop>,
    ) -> PyResult<Option<Stop>> {
        self.running(py, |engine| self.catching(py, engine, action))?
            .err()
            .map(|stop| self.report(stop))
            .transpose()
    }

    fn left(&self, py: Python<'_>, unit: Unit) -> PyResult<i64> {
        self.with_machine(py, |machine| self.state(py).run.budget.get().left(&machine, unit).unwrap_or(0))
    }
}

#[pymethods]
impl Cpu {
    /// Runs until something stops it.
    fn run(&self, py: Python<'_>) -> PyResult<Stop> {
        self.run_to(py, Limit::None)
    }

    /// Runs exactly so many instructions, unless something stops it first.
    ///
    /// An instruction that takes an exception counts as one, and so does a host function. What a callback runs by
    /// `call` does not count.
    fn run_for(&self, py: Python<'_>, instructions: u64) -> PyResult<Stop> {
        self.run_to(py, self::instructions(instructions))
    }

    /// Runs until so many clock cycles have passed, unless something stops it first. The last instruction may go beyond
    /// them, as `cycles_left` then tells.
    ///
    /// A change between this and `run_for` throws all translations away.
    fn run_cycles(&self, py: Python<'_>, cycles: i64) -> PyResult<Stop> {
        self.run_to(py, Limit::Of(Unit::Cycles, cycles))
    }

    /// Runs one instruction, even if a breakpoint is on it. A pending interrupt is taken first.
    fn step(&self, py: Python<'_>) -> PyResult<Stop> {
        self.run_to(py, Limit::Step)
    }

    /// Calls the subroutine at `address`, and runs until it returns, or for `limit` instructions.
    ///
    /// The arguments are pushed as long words, last first, as C does it. With `Reason.RETURNED` they have been popped,
    /// and the PC is as it was before. After any other stop, `run` goes on with the subroutine and ends with
    /// `Reason.RETURNED`; the PC and the arguments are then yours to put back. Raises `UnmappedError` if A7 does not
    /// point into memory.
    #[pyo3(signature = (address, /, *arguments, limit=None))]
    fn call(
        &self,
        py: Python<'_>,
        address: u32,
        arguments: Vec<Bits<32>>,
        limit: Option<u64>,
    ) -> PyResult<Stop> {
        self.report(self.running(py, |engine| {
            let stack = engine.register(A7);
            let mut top = stack;
            for Bits(value) in arguments.iter().rev() {
                top = top.wrapping_sub(4);
                store(engine, top, *value).map_err(to_python)?;
            }
            engine.set_register(A7, top);
            let begun = self.catching(py, engine, |engine| engine.begin_call(address));
            if !matches!(begun, Ok(Ok(_))) {
                engine.set_register(A7, stack);
            }
            let call = match begun? {
                Ok(call) => call,
                Err(longword::Stop::Exception(Exception { vector: Vector::BUS_ERROR, .. })) => {
                    return Err(to_python(longword::Error::Unmapped(top.wrapping_sub(4))));
                }
                Err(stop) => return Ok(stop),
            };
            let stop = match self.drive(py, engine, limit.map_or(Limit::None, instructions))? {
                longword::Stop::Budget if engine.pc() == RETURN_ADDRESS => longword::Stop::Returned,
                stop => stop,
            };
            if stop == longword::Stop::Returned {
                engine.set_register(A7, engine.register(A7).wrapping_add(4 * arguments.len() as u32));
                engine.end_call(call);
            }
            Ok(stop)
        })?)
    }

    /// What is left of the budget of `run_for`, in a callback or after the run. Zero for other runs.
    #[getter]
    fn budget_left(&self, py: Python<'_>) -> PyResult<i64> {
        Ok(self.left(py, Unit::Instructions)?.max(0))
    }

    /// What is left of the budget of `run_cycles`, in a callback or after the run. It is negative if the last
    /// instruction has gone beyond that, and zero for other runs.
    #[getter]
    fn cycles_left(&self, py: Python<'_>) -> PyResult<i64> {
        self.left(py, Unit::Cycles)
    }

    /// Charges so many cycles, for a device's wait states or a handler's work.
    fn wait(&self, py: Python<'_>, cycles: u32) -> PyResult<()> {
        on_either!(self, py, |machine| machine.wait(cycles))
    }

    /// Whether the guest has run `STOP`, and waits for an interrupt.
    #[getter]
    fn is_waiting(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.engine(py)?.is_waiting())
    }

    /// Ends the current run, or else the next, with `Reason.REQUESTED`. Any thread and any callback may call this.
    fn stop(&self) {
        self.is_stop_from_python.store(true, SeqCst);
        self.remote.stop();
    }

    /// Requests one interrupt, which is pending until it is taken. Any thread and any callback may call this.
    fn raise_interrupt(&self, level: Level) {
        self.remote.raise_interrupt(level.0);
    }

    /// Asserts or withdraws an interrupt line, which is taken again and again while it is asserted and not masked. Any
    /// thread and any callback may call this.
    fn set_interrupt_line(&self, level: Level, asserted: bool) {
        self.remote.set_interrupt_line(level.0, asserted);
    }

    /// Does what the chip does on a reset, and loads A7 and the PC from addresses 0 and 4.
    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.running(py, |engine| self.catching(py, engine, Engine::reset))?.map_err(to_python)
    }

    /// Takes an exception through the guest's vector table, with a frame that returns to the PC. No handler is asked.
    ///
    /// Returns `None`, unless the CPU halts or a handler stops at a fault on the way.
    fn enter_exception(&self, py: Python<'_>, vector: VectorNumber) -> PyResult<Option<Stop>> {
        self.run_fragment(py, |engine| engine.enter_exception(vector.into()))
    }

    /// As `enter_exception`, and also sets the interrupt mask to `level`.
    fn enter_interrupt(&self, py: Python<'_>, level: Level, vector: VectorNumber) -> PyResult<Option<Stop>> {
        self.run_fragment(py, |engine| engine.enter_interrupt(level.0, vector.into()))
    }

    /// Does what `RTS` does, in no time. The result is as for `enter_exception`.
    fn leave_subroutine(&self, py: Python<'_>) -> PyResult<Option<Stop>> {
        self.run_fragment(py, Engine::leave_subroutine)
    }
}
