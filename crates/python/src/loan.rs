//! Who may use the engine now. Python code can reach a `Cpu` from any thread and any callback, so this is checked at
//! run time: a method borrows the engine, and a run lends it back for as long as a callback lasts.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::num::NonZeroU64;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use longword::Bus;
use pyo3::prelude::*;

use crate::errors::BusyError;

pub type Engine = longword::Cpu;

/// As much of the machine as a callback may use.
pub enum Machine<'a, 'bus> {
    Engine(&'a mut Engine),
    Bus(&'a mut Bus<'bus>),
}

#[derive(Clone, Copy)]
enum Available {
    Nothing,
    Engine(NonNull<Engine>),
    Bus(NonNull<Bus<'static>>),
}

/// The owner of the engine. Like a `RefCell`, but a borrower can lend it on to a callback.
pub struct Lender {
    engine: NonNull<Engine>,
    available: Cell<Available>,
    /// The thread that runs the guest, and alone may borrow.
    runner: Cell<Option<NonZeroU64>>,
}

// SAFETY: it owns its engine, which is `Send`. A bus is available only to the thread that has lent it.
unsafe impl Send for Lender {}

/// A number for this thread. `thread::current().id()` would change a reference count.
fn this_thread() -> NonZeroU64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    thread_local!(static ID: NonZeroU64 = NonZeroU64::MIN.saturating_add(COUNT.fetch_add(1, Ordering::Relaxed)));
    ID.with(|id| *id)
}

/// A guard that puts a cell's old value back when it is dropped.
pub struct Restore<'a, T: Copy>(&'a Cell<T>, T);

impl<'a, T: Copy> Restore<'a, T> {
    #[inline]
    pub fn replace(cell: &'a Cell<T>, value: T) -> Self {
        Self(cell, cell.replace(value))
    }
}

impl<T: Copy> Drop for Restore<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

/// An exclusive borrow of the engine.
pub struct Loan<'a> {
    engine: &'a mut Engine,
    _available: Restore<'a, Available>,
}

impl Deref for Loan<'_> {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        self.engine
    }
}

impl DerefMut for Loan<'_> {
    fn deref_mut(&mut self) -> &mut Engine {
        self.engine
    }
}

impl Lender {
    pub fn new(engine: Engine) -> Self {
        let engine = NonNull::from(Box::leak(Box::new(engine)));
        Self { engine, available: Cell::new(Available::Engine(engine)), runner: Cell::new(None) }
    }

    #[inline]
    fn is_running_elsewhere(&self) -> bool {
        self.runner.get().is_some_and(|runner| runner != this_thread())
    }

    #[cold]
    fn busy_error(&self) -> PyErr {
        BusyError::new_err(match self.available.get() {
            _ if self.is_running_elsewhere() => {
                "the CPU is running in another thread: only stop, raise_interrupt and set_interrupt_line can be used"
            }
            Available::Bus(_) => "the CPU is in the middle of an instruction: a device cannot do this",
            _ => "the CPU is in use: only stop, raise_interrupt and set_interrupt_line can be used here",
        })
    }

    #[inline]
    pub fn engine(&self) -> PyResult<Loan<'_>> {
        match self.available.get() {
            Available::Engine(mut engine) if !self.is_running_elsewhere() => Ok(Loan {
                // SAFETY: it was available, so its lender does not use it, and it is unavailable until the loan ends.
                engine: unsafe { engine.as_mut() },
                _available: Restore::replace(&self.available, Available::Nothing),
            }),
            _ => Err(self.busy_error()),
        }
    }

    /// Borrows the engine, or the bus in a device's callback.
    #[inline]
    pub fn with_machine<T>(&self, action: impl FnOnce(Machine<'_, '_>) -> T) -> PyResult<T> {
        match self.available.get() {
            Available::Bus(mut bus) if !self.is_running_elsewhere() => {
                let _available = Restore::replace(&self.available, Available::Nothing);
                // SAFETY: as for the engine. `action` cannot name the bus's lifetime, and so cannot keep it.
                Ok(action(Machine::Bus(unsafe { bus.as_mut() })))
            }
            _ => Ok(action(Machine::Engine(&mut *self.engine()?))),
        }
    }

    /// Borrows the engine for work that may call back, and keeps other threads out meanwhile.
    #[inline]
    pub fn run<T>(&self, action: impl FnOnce(&mut Engine) -> PyResult<T>) -> PyResult<T> {
        let mut engine = self.engine()?;
        let _runner = Restore::replace(&self.runner, Some(this_thread()));
        action(&mut engine)
    }

    /// Makes `machine` available to this thread while `callback` runs.
    #[inline]
    pub fn lend<T>(&self, machine: Option<Machine<'_, '_>>, callback: impl FnOnce() -> T) -> T {
        assert!(self.runner.get().is_some(), "only a run calls back");
        let available = match machine {
            None => Available::Nothing,
            Some(Machine::Engine(engine)) => Available::Engine(engine.into()),
            Some(Machine::Bus(bus)) => Available::Bus(NonNull::from(bus).cast()),
        };
        let _available = Restore::replace(&self.available, available);
        callback()
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box, and every loan borrows `self`.
        drop(unsafe { Box::from_raw(self.engine.as_ptr()) });
    }
}
