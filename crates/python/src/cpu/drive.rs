//! The loop around the engine's runs, and the way from a run into a callback and back.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use longword::{Action, Stop};
use pyo3::prelude::*;

use super::Cpu;
use crate::budget::{Budget, Limit, Unit};
use crate::device::Rollback;
use crate::errors::BusyError;
use crate::loan::{Engine, Machine, Restore};
use crate::{enums, gil, stack};

/// How long the guest runs without the GIL between checks for signals. Taking the GIL may cost a switch interval.
const POLL_PERIOD: Duration = Duration::from_millis(50);

/// The state of the runs in progress. Only the thread that has borrowed the engine uses it.
#[derive(Default)]
pub struct RunState {
    /// The budget of the innermost run, or else of the last one.
    pub budget: Cell<Budget>,
    depth: Cell<u32>,
    /// What a callback has raised, on its way out of the engine.
    error: Cell<Option<PyErr>>,
    /// Whether the current slice has called back, and so holds the GIL.
    has_called_back: Cell<bool>,
    /// Whether signal handlers are running. A run of theirs would overwrite the engine's budget.
    is_polling: Cell<bool>,
}

/// One run, between its slices.
struct Run<'a> {
    cpu: &'a Cpu,
    state: &'a RunState,
    is_nested: bool,
    /// What the engine has left of the last slice.
    unused: i64,
}

impl Run<'_> {
    /// Runs a slice, and gives the stop if the run ends with it. It needs no GIL.
    #[inline]
    fn slice(&mut self, engine: &mut Engine) -> Option<Stop> {
        let mut budget = self.state.budget.get();
        let slice = budget.next_slice(self.unused);
        self.state.budget.set(budget);
        self.state.has_called_back.set(false);
        let stop = slice.run(engine);
        // After a nested slice the engine shows the outer budget. A nested run goes on only if its slice is spent.
        let budget = self.state.budget.get();
        self.unused = if self.is_nested { 0 } else { budget.slice_left(&Machine::Engine(engine)) };
        let is_over = match stop {
            Stop::Budget => false,
            Stop::Requested => self.is_nested || self.cpu.is_stop_from_python.swap(false, SeqCst),
            _ => true,
        };
        if is_over { Some(stop) } else { (budget.reserve + self.unused <= 0).then_some(Stop::Budget) }
    }

    /// Runs slices until the run ends or needs Python.
    fn slices_without_gil(&mut self, py: Python<'_>, engine: &mut Engine) -> Option<Stop> {
        let started = Instant::now();
        // SAFETY: a slice comes to Python only through callbacks, which take the GIL. Other threads cannot borrow the
        // engine meanwhile, and so keep out of the run's state.
        unsafe {
            gil::released(py, || {
                loop {
                    let stop = self.slice(engine);
                    if stop.is_some() || self.state.has_called_back.get() || started.elapsed() > POLL_PERIOD {
                        return stop;
                    }
                }
            })
        }
    }

    /// Runs slices until the run ends. The first slice keeps the GIL, so that a short run never waits for it. So does a
    /// guest that calls back often.
    #[inline]
    fn finish(&mut self, py: Python<'_>, engine: &mut Engine) -> PyResult<Stop> {
        let (cpu, state) = (self.cpu, self.cpu.state(py));
        let mut keeps_gil = true;
        loop {
            let stop = cpu.catching(py, engine, |engine| {
                if keeps_gil { self.slice(engine) } else { self.slices_without_gil(py, engine) }
            })?;
            if let Some(stop) = stop {
                return Ok(stop);
            }
            let _is_polling = Restore::replace(&state.run.is_polling, true);
            state.lender.lend(Some(Machine::Engine(engine)), || gil::poll(py))?;
            keeps_gil = state.run.has_called_back.get() || state.regions.borrow().has_buffers();
        }
    }
}

impl Cpu {
    /// Borrows the engine for anything that may call back.
    #[inline]
    pub(super) fn running<T>(
        &self,
        py: Python<'_>,
        action: impl FnOnce(&mut Engine) -> PyResult<T>,
    ) -> PyResult<T> {
        let state = self.state(py);
        let mut has_run = false;
        let outcome = state.lender.run(|engine| {
            if state.run.is_polling.get() {
                return Err(BusyError::new_err(
                    "a signal handler cannot run the CPU that it has interrupted",
                ));
            }
            stack::check()?;
            has_run = true;
            action(engine)
        });
        if has_run {
            state.sweep();
        }
        outcome
    }

    /// Raises what a callback has raised during `action`.
    #[inline]
    pub(super) fn catching<T>(
        &self,
        py: Python<'_>,
        engine: &mut Engine,
        action: impl FnOnce(&mut Engine) -> T,
    ) -> PyResult<T> {
        let error = &self.state(py).run.error;
        // An error of an outer run's must not come out of this one.
        let outer = error.take();
        let outcome = catch_unwind(AssertUnwindSafe(|| action(engine)));
        match (outcome, error.replace(outer)) {
            (Ok(value), None) => Ok(value),
            (Ok(_), Some(error)) => Err(error),
            (Err(payload), error) => {
                let (Some(rollback), Some(error)) = (payload.downcast_ref::<Rollback>(), error) else {
                    resume_unwind(payload)
                };
                rollback.apply(engine);
                Err(error)
            }
        }
    }

    /// Runs the guest, within [`running`](Self::running).
    #[inline]
    pub(super) fn drive(&self, py: Python<'_>, engine: &mut Engine, limit: Limit) -> PyResult<Stop> {
        let state = &self.state(py).run;
        let (mut last, is_nested) = (state.budget.get(), state.depth.get() > 0);
        let _depth = Restore::replace(&state.depth, state.depth.get() + 1);
        let outer_slice = last.slice_left(&Machine::Engine(engine));
        let outer_cycles = if is_nested { last.left(&Machine::Engine(engine), Unit::Cycles) } else { None };
        state.budget.set(Budget::new(limit, last.unit, outer_cycles));

        // A request that is only to end the outer slice must not stop a nested run.
        let ends_slice = is_nested && self.remote.withdraw_stop();
        if ends_slice && self.is_stop_from_python.load(SeqCst) {
            self.remote.stop();
        }

        let stop = Run { cpu: self, state, is_nested, unused: 0 }.finish(py, engine);

        if ends_slice {
            self.remote.stop();
        }
        if is_nested {
            // The engine charges the outer slice for a nested run, but cannot tell by how many instructions that has
            // overdrawn it. So none of them count.
            last.refund(outer_slice - last.slice_left(&Machine::Engine(engine)));
            state.budget.set(last);
            state.has_called_back.set(true);
        }
        stop
    }

    /// Runs a callback, which may use `machine`. An exception is kept for the run to raise, and gives `None`; the
    /// caller must then end the run.
    #[inline]
    pub fn call_back<T>(
        &self,
        py: Python<'_>,
        machine: Option<Machine<'_, '_>>,
        callback: impl FnOnce() -> PyResult<T>,
    ) -> Option<T> {
        let state = self.state(py);
        state.run.has_called_back.set(true);
        let keep_first = |error| state.run.error.set(state.run.error.take().or(Some(error)));
        state.lender.lend(machine, callback).map_err(keep_first).ok()
    }

    /// Runs a callback that has the whole CPU, and answers with an action.
    #[inline]
    pub(super) fn call_handler<'py>(
        &self,
        py: Python<'py>,
        engine: &mut Engine,
        callback: impl FnOnce() -> PyResult<Bound<'py, PyAny>>,
    ) -> Action {
        let action = self.call_back(py, Some(Machine::Engine(engine)), || enums::action(&callback()?));
        if self.must_flush(py) {
            engine.flush_all_code();
        }
        action.unwrap_or(Action::Stop)
    }

    /// Charges the instruction that the engine counts after a host function or a code hook, if `is_due`. The engine's
    /// own count would be lost in a slice that a nested run has emptied.
    #[inline]
    pub(super) fn charge_if_slice_is_empty(&self, py: Python<'_>, engine: &Engine, is_due: bool) {
        if engine.budget_left() == 0 {
            self.state(py).run.budget.update(|mut budget| {
                budget.precharge(is_due);
                budget
            });
        }
    }

    /// Runs a callback that has none of the CPU, and no way to stop it.
    pub(super) fn call_without_cpu<T>(
        &self,
        py: Python<'_>,
        callback: impl FnOnce() -> PyResult<T>,
    ) -> Option<T> {
        let answer = self.call_back(py, None, callback);
        if answer.is_none() || self.must_flush(py) {
            self.end_slice(py);
        }
        answer
    }

    /// Whether a callback may have changed code through a buffer, which the engine does not see.
    #[inline]
    pub fn must_flush(&self, py: Python<'_>) -> bool {
        !self.host_flushes && self.state(py).regions.borrow().has_buffers()
    }

    /// Ends the slice with the current instruction. A nested one has to run its course, since the engine keeps a
    /// request until the outermost run has seen it.
    pub fn end_slice(&self, py: Python<'_>) {
        if self.state(py).run.depth.get() == 1 {
            self.remote.stop();
        }
    }
}
