//! The class `Cpu`. The doc comments of its methods are Python's docstrings.

mod analysis;
mod drive;
mod hooks;
mod memory;
mod registers;
mod run;

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicBool;

use longword::{Config, Model, Remote};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use pyo3::{PyTraverseError, PyVisit};

use crate::arguments::Bytes;
use crate::callback::Registry;
use crate::errors::{invalid, to_python};
use crate::gil::GilCell;
use crate::loan::{Engine, Lender, Loan, Machine};
use crate::regions::Regions;
use crate::stack;
use crate::values::{CpuId, ExceptionInfo};

/// A 680x0 with its memory.
///
/// A new one is in supervisor mode with interrupts masked, its registers zero, and no memory.
///
/// `model` is 68000, 68010, 68020, 68030, 68040, 68ec020, 68ec030, 68ec040 or 68lc040, as a string. With `native=False`
/// only the interpreter runs. `addresses_of_24_bits` and `misaligned_data` follow the model unless they are given.
/// `host_flushes` promises a call of `flush_code` for code that is changed through a buffer. `native_threshold` is how
/// often a block runs before it is translated, `cache_bytes` caps the translations, and `without` names optimisations
/// to switch off.
#[pyclass(module = "longword", frozen, weakref)]
pub struct Cpu {
    id: CpuId,
    model: Model,
    host_flushes: bool,
    remote: Remote,
    /// Whether Python has asked for a stop. Other requests only end a slice.
    is_stop_from_python: AtomicBool,
    state: GilCell<State>,
}

pub struct State {
    /// First, so that the engine is dropped before the buffers that it maps.
    lender: Lender,
    regions: RefCell<Regions>,
    pub callbacks: Registry,
    /// The last argument of a handler, which saves an allocation when a loop meets one trap again and again.
    last_exception: Cell<Option<Py<ExceptionInfo>>>,
    run: drive::RunState,
}

impl State {
    /// Releases what the engine no longer has. That may run finalizers, so the engine should not be borrowed.
    #[inline]
    fn sweep(&self) {
        self.callbacks.sweep();
        let retired = self.regions.borrow_mut().take_retired();
        drop(retired);
    }
}

impl Cpu {
    #[inline]
    pub fn state<'py>(&'py self, py: Python<'py>) -> &'py State {
        self.state.get(py)
    }

    #[inline]
    fn engine<'py>(&'py self, py: Python<'py>) -> PyResult<Loan<'py>> {
        self.state(py).lender.engine()
    }

    /// Borrows the engine, or the bus in a device's callback.
    #[inline]
    fn with_machine<T>(&self, py: Python<'_>, action: impl FnOnce(Machine<'_, '_>) -> T) -> PyResult<T> {
        self.state(py).lender.with_machine(action)
    }

    /// Makes a change that may drop a callback or unmap a buffer, and then releases those.
    fn change<T>(
        &self,
        py: Python<'_>,
        action: impl FnOnce(&mut Engine, &mut Regions) -> Result<T, longword::Error>,
    ) -> PyResult<T> {
        let state = self.state(py);
        let outcome = action(&mut *state.lender.engine()?, &mut state.regions.borrow_mut());
        state.sweep();
        outcome.map_err(to_python)
    }

    /// As `change`, for one that cannot fail.
    fn set(&self, py: Python<'_>, action: impl FnOnce(&mut Engine)) -> PyResult<()> {
        self.change(py, |engine, _| {
            action(engine);
            Ok(())
        })
    }
}

/// Evaluates an expression on the engine, or on the bus in a device's callback.
macro_rules! on_either {
    ($cpu:expr, $py:expr, |$machine:ident| $action:expr) => {
        $cpu.with_machine($py, |machine| match machine {
            $crate::loan::Machine::Engine($machine) => $action,
            $crate::loan::Machine::Bus($machine) => $action,
        })
    };
}
use on_either;

#[pymethods]
impl Cpu {
    #[new]
    #[pyo3(signature = (
        model, *, native=true, addresses_of_24_bits=None, misaligned_data=None, host_flushes=false,
        native_threshold=None, cache_bytes=None, without=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn new(
        model: &str,
        native: bool,
        addresses_of_24_bits: Option<bool>,
        misaligned_data: Option<bool>,
        host_flushes: bool,
        native_threshold: Option<u16>,
        cache_bytes: Option<usize>,
        without: Option<Vec<String>>,
    ) -> PyResult<Self> {
        stack::check()?;
        let model: Model = model.parse().map_err(invalid)?;
        let tier = if native { longword::Engine::Native } else { longword::Engine::Interpreter };
        let mut config = Config::new(model).engine(tier).host_flushes(host_flushes);
        config = addresses_of_24_bits.into_iter().fold(config, Config::addresses_of_24_bits);
        config = misaligned_data.into_iter().fold(config, Config::misaligned_data);
        config = native_threshold.map(u32::from).into_iter().fold(config, Config::native_threshold);
        config = cache_bytes.into_iter().fold(config, Config::cache_bytes);
        for name in without.unwrap_or_default() {
            config = config.without(name.parse().map_err(invalid)?);
        }
        let engine = Engine::new(config).map_err(to_python)?;
        let remote = engine.remote();
        let state = State {
            lender: Lender::new(engine),
            regions: RefCell::default(),
            callbacks: Registry::default(),
            last_exception: Cell::default(),
            run: drive::RunState::default(),
        };
        Ok(Self {
            id: CpuId::unique(),
            model,
            host_flushes,
            remote,
            is_stop_from_python: AtomicBool::new(false),
            state: GilCell::new(state),
        })
    }

    /// The model's name.
    #[getter]
    fn model(&self) -> &'static str {
        self.model.name()
    }

    /// Whether hot code becomes native code.
    #[getter]
    fn native(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.engine(py)?.engine() == longword::Engine::Native)
    }

    /// Why the interpreter runs, if native code was asked for.
    #[getter]
    fn why_interpreted(&self, py: Python<'_>) -> PyResult<Option<&'static str>> {
        Ok(self.engine(py)?.why_interpreted())
    }

    /// Counters of the engine's work so far, by name.
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let stats = self.engine(py)?.stats().clone();
        let counters = [
            ("blocks", stats.blocks),
            ("regions", stats.regions),
            ("native_instructions", stats.native_instructions),
            ("native_bytes", stats.native_bytes),
            ("translation_nanoseconds", stats.translation_time.as_nanos() as u64),
            ("native_entries", stats.native_entries),
            ("gateway_calls", stats.gateway_calls),
            ("host_calls", stats.host_calls),
            ("invalidations", stats.invalidations),
            ("cache_drops", stats.cache_drops),
        ];
        pyo3::types::IntoPyDict::into_py_dict(counters, py)
    }

    /// The registers and pending interrupts, as bytes that any later release can `restore`. Memory is not among them.
    fn save<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.engine(py)?.save()))
    }

    /// Restores a state from `save`. Raises `StateError` if it is damaged, or of another model.
    fn restore(&self, py: Python<'_>, saved: Bytes<'_>) -> PyResult<()> {
        self.engine(py)?.restore(saved.get()).map_err(to_python)
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        match on_either!(self, py, |machine| (machine.pc(), machine.sr())) {
            Ok((pc, sr)) => format!("<Cpu {} pc={pc:#010x} sr={sr:#06x}>", self.model),
            Err(_) => format!("<Cpu {} running>", self.model),
        }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.state.traverse(&visit).callbacks.traverse(&visit)
    }

    fn __clear__(&self, py: Python<'_>) {
        self.state(py).callbacks.clear();
    }
}
