//! Python callables that the engine calls.
//!
//! The engine's closures hold only the number of a slot, and the `Cpu` holds the callables. So the garbage collector
//! can see them, and the engine may drop a closure without the GIL.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::sync::mpsc::{Receiver, Sender, channel};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit, ffi};

use crate::cpu::Cpu;
use crate::gil;

/// A CPU's callables, by slot.
pub struct Registry {
    slots: RefCell<Vec<Option<Py<PyAny>>>>,
    free: RefCell<Vec<usize>>,
    /// The slots of the callbacks that the engine has dropped.
    dropped: (Sender<usize>, Receiver<usize>),
}

impl Default for Registry {
    fn default() -> Self {
        Self { slots: RefCell::default(), free: RefCell::default(), dropped: channel() }
    }
}

impl Registry {
    fn insert(&self, callable: Py<PyAny>) -> usize {
        let mut slots = self.slots.borrow_mut();
        let slot = self.free.borrow_mut().pop().unwrap_or_else(|| {
            slots.push(None);
            slots.len() - 1
        });
        slots[slot] = Some(callable);
        slot
    }

    /// Releases the callables that the engine no longer has. Their finalizers may use the CPU.
    pub fn sweep(&self) {
        while let Ok(slot) = self.dropped.1.try_recv() {
            let callable = self.slots.borrow_mut()[slot].take();
            self.free.borrow_mut().push(slot);
            drop(callable);
        }
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.slots.borrow().iter().try_for_each(|callable| visit.call(callable))
    }

    pub fn clear(&self) {
        let callables: Vec<_> = self.slots.borrow_mut().iter_mut().map(Option::take).collect();
        drop(callables);
    }
}

/// What a closure in the engine holds in place of a callable.
pub struct Callback {
    /// The `Cpu`. A counted reference would keep it alive for ever.
    owner: *mut ffi::PyObject,
    slot: usize,
    dropped: Sender<usize>,
}

// SAFETY: the owner is used only with the GIL.
unsafe impl Send for Callback {}
// SAFETY: as above.
unsafe impl Sync for Callback {}

impl Drop for Callback {
    fn drop(&mut self) {
        // An error means that the registry has gone first.
        _ = self.dropped.send(self.slot);
    }
}

impl Callback {
    /// The result must go to the engine of `cpu`, and nowhere else.
    pub fn new(cpu: &Bound<'_, Cpu>, callable: &Bound<'_, PyAny>) -> PyResult<Self> {
        if !callable.is_callable() {
            return Err(PyTypeError::new_err(format!(
                "'{}' object is not callable",
                callable.get_type().name()?
            )));
        }
        let registry = &cpu.get().state(cpu.py()).callbacks;
        let slot = registry.insert(callable.clone().unbind());
        Ok(Self { owner: cpu.as_ptr(), slot, dropped: registry.dropped.0.clone() })
    }

    pub fn optional(cpu: &Bound<'_, Cpu>, callable: Option<&Bound<'_, PyAny>>) -> PyResult<Option<Self>> {
        callable.map(|callable| Self::new(cpu, callable)).transpose()
    }

    /// Takes the GIL, and gives `action` the CPU and the callable. Only the owner's engine may call this.
    #[inline]
    pub fn enter<T>(&self, action: impl for<'py> FnOnce(&Bound<'py, Cpu>, &Bound<'py, PyAny>) -> T) -> T {
        // SAFETY: the engine runs only in a method of its `Cpu`, which is therefore alive, and has the GIL or has
        // released it through `gil`.
        let (py, cpu) = unsafe {
            let py = gil::acquire();
            (py, Borrowed::from_ptr(py, self.owner).cast_unchecked::<Cpu>())
        };
        let slots = cpu.get().state(py).callbacks.slots.borrow();
        // The collector may have cleared a CPU that a finalizer still runs.
        let callable = slots[self.slot].as_ref().map_or_else(|| py.None(), |callable| callable.clone_ref(py));
        drop(slots);
        action(&cpu, &callable.into_bound(py))
    }
}
