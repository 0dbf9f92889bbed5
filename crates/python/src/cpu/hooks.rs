//! Calls from the guest to Python: exception handlers, host functions and breakpoints.

use longword::{Action, Exception, Vector};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use super::Cpu;
use crate::arguments::{Bits, TrapNumber, VectorNumber};
use crate::callback::Callback;
use crate::gil;
use crate::loan::Engine;
use crate::values::ExceptionInfo;

fn adapt_handler(callback: Callback) -> impl Fn(&mut Engine, &Exception) -> Action + Send + Sync {
    move |engine, &exception| {
        callback.enter(|cpu, callable| {
            let (py, this) = (cpu.py(), cpu.get());
            this.call_handler(py, engine, || {
                let last = &this.state(py).last_exception;
                let info =
                    last.take().map(|info| info.into_bound(py)).filter(|info| info.get().0 == exception);
                let info = info.map_or_else(|| Bound::new(py, ExceptionInfo(exception)), Ok)?;
                let answer = gil::call(callable, [cpu, &info]);
                last.set(Some(info.unbind()));
                answer
            })
        })
    }
}

/// Adapts a host function or a code hook. `is_counted` tells whether the engine counts an instruction after it, given
/// its action and whether it has changed the PC.
pub(super) fn adapt_function(
    callback: Callback,
    is_counted: impl Fn(Action, bool) -> bool + Send + Sync,
) -> impl Fn(&mut Engine) -> Action + Send + Sync {
    move |engine| {
        callback.enter(|cpu, callable| {
            let (py, this, pc) = (cpu.py(), cpu.get(), engine.pc());
            let action = this.call_handler(py, engine, || gil::call(callable, [cpu]));
            this.charge_if_slice_is_empty(py, engine, is_counted(action, engine.pc() != pc));
            action
        })
    }
}

#[pymethods]
impl Cpu {
    /// Makes `handler(cpu, exception)` take an exception in place of the guest, whatever the vector table holds.
    ///
    /// No frame is stacked and the mode does not change. After a `TRAP` or an A-line word, the PC is at the next
    /// instruction. At a fault, an illegal instruction or an F-line word, it is still at the instruction. The handler
    /// may use all of the CPU, and returns an `Action`, or `None` to resume.
    fn on_exception(slf: &Bound<'_, Self>, vector: VectorNumber, handler: &Bound<'_, PyAny>) -> PyResult<()> {
        let handler = adapt_handler(Callback::new(slf, handler)?);
        slf.get().set(slf.py(), |engine| engine.on_exception(vector.into(), handler))
    }

    /// Makes each of these exceptions end the run, as a handler does that returns `Action.STOP`.
    #[pyo3(signature = (*vectors))]
    fn stop_at_exception(&self, py: Python<'_>, vectors: Vec<VectorNumber>) -> PyResult<()> {
        self.set(py, |engine| vectors.into_iter().for_each(|vector| engine.stop_at_exception(vector.into())))
    }

    /// Like `on_exception`, but the guest may replace the handler, and chain to it.
    ///
    /// The handler gets the guest address `entry`, which needs no memory, and is written to the vector table.
    fn install_handler(
        slf: &Bound<'_, Self>,
        vector: VectorNumber,
        entry: u32,
        handler: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let handler = adapt_handler(Callback::new(slf, handler)?);
        slf.get().change(slf.py(), |engine, _| engine.install_handler(vector.into(), entry, handler))
    }

    /// Gives an exception back to the guest. The vector table stays as it is.
    fn remove_handler(&self, py: Python<'_>, vector: VectorNumber) -> PyResult<()> {
        self.set(py, |engine| engine.remove_handler(vector.into()))
    }

    /// Makes `TRAP #number` with `question` in D0 only put `answer` there, with no handler. A CPU has one such answer.
    fn answer_trap(
        &self,
        py: Python<'_>,
        number: TrapNumber,
        question: Bits<32>,
        answer: Bits<32>,
    ) -> PyResult<()> {
        self.set(py, |engine| engine.answer_trap(number.0, question.0, answer.0))
    }

    /// Makes `function(cpu)` the subroutine at a guest address, in place of any code there.
    ///
    /// It runs with the return address on top of the stack, and returns an `Action`, or `None` to resume. Unless it has
    /// set the PC or declined, the guest then returns as by `RTS`.
    fn define_function(slf: &Bound<'_, Self>, address: u32, function: &Bound<'_, PyAny>) -> PyResult<()> {
        let is_counted = |action, has_jumped: bool| action != Action::Decline || !has_jumped;
        let function = adapt_function(Callback::new(slf, function)?, is_counted);
        slf.get().set(slf.py(), |engine| engine.define_function(address, function))
    }

    /// Removes the host function at `address`, if there is one.
    fn remove_function(&self, py: Python<'_>, address: u32) -> PyResult<()> {
        self.set(py, |engine| engine.remove_function(address))
    }

    /// Makes runs stop before the instruction at `address`. Guest memory is not changed.
    fn set_breakpoint(&self, py: Python<'_>, address: u32) -> PyResult<()> {
        self.set(py, |engine| engine.set_breakpoint(address))
    }

    /// Removes the breakpoint at `address`, if there is one.
    fn remove_breakpoint(&self, py: Python<'_>, address: u32) -> PyResult<()> {
        self.set(py, |engine| engine.remove_breakpoint(address))
    }

    /// Asks `acknowledge(cpu, level)` for the vector of each interrupt that is taken. For an answer of `None`, or
    /// without a callback, it is the autovector.
    ///
    /// Of the CPU, the callback may use only `stop`, `raise_interrupt` and `set_interrupt_line`.
    fn on_acknowledge(slf: &Bound<'_, Self>, acknowledge: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let callback = Callback::optional(slf, acknowledge)?;
        let ask = move |level: u8| {
            callback.as_ref()?.enter(|cpu, callable| {
                cpu.get().call_without_cpu(cpu.py(), || {
                    gil::call(callable, [cpu, &*level.into_pyobject(cpu.py())?])?
                        .extract::<Option<VectorNumber>>()
                })?
            })
        };
        slf.get().set(slf.py(), |engine| {
            engine.on_acknowledge(move |level| ask(level).map_or(Vector::autovector(level), Vector::from));
        })
    }

    /// Calls `reset(cpu)` whenever the guest runs `RESET`. It may use as much of the CPU as for `on_acknowledge`.
    fn on_reset_instruction(slf: &Bound<'_, Self>, reset: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let callback = Callback::optional(slf, reset)?;
        slf.get().set(slf.py(), |engine| {
            engine.on_reset_instruction(move || {
                let Some(callback) = &callback else { return };
                callback.enter(|cpu, callable| {
                    cpu.get().call_without_cpu(cpu.py(), || gil::call(callable, [cpu]).map(drop))
                });
            });
        })
    }

    /// Calls `observer(cpu, pieces)` with each region of native code as it is made. It may use as much of the CPU as
    /// for `on_acknowledge`.
    ///
    /// A piece is a guest instruction's address, or `None` for the region's exits; the host address; and the host code.
    fn on_translation(slf: &Bound<'_, Self>, observer: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let callback = Callback::optional(slf, observer)?;
        slf.get().set(slf.py(), |engine| {
            engine.on_translation(move |pieces| {
                let Some(callback) = &callback else { return };
                callback.enter(|cpu, callable| {
                    let py = cpu.py();
                    let pieces = pieces
                        .iter()
                        .map(|piece| (piece.guest_address, piece.host_address, PyBytes::new(py, piece.code)));
                    cpu.get().call_without_cpu(py, || {
                        gil::call(callable, [cpu, &*PyList::new(py, pieces)?]).map(drop)
                    })
                });
            });
        })
    }
}
