//! The CPU that an embedder holds.

mod budget;
mod call;
mod code;
#[cfg(unix)]
mod fork;
mod hooks;
mod instrumentation;
mod memory;
mod native;
mod registers;
mod run;
mod save;
mod snapshot;
mod step;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::fmt;
use std::sync::atomic::Ordering::SeqCst;

pub use call::Call;
pub use hooks::Action;
use hooks::Hooks;
use instrumentation::Instrumentation;
pub use run::Stop;
pub use snapshot::Snapshot;

use crate::bus::Memory;
use crate::code::Cache;
use crate::execute::Stepper;
use crate::interpreter::Interpreter;
use crate::jit::{Jit, Parts};
use crate::signals::attention;
use crate::state::State;
use crate::sys::Placed;
use crate::{AddressSpace, Config, Engine, Error, Model, Piece, Remote, Stats};

type TranslationObserver = Box<dyn FnMut(&[Piece]) + Send>;

/// A 680x0 with its memory. Thousands may exist at once, each on any thread.
///
/// A new one is in supervisor mode with interrupts masked, its registers zero, and no memory.
pub struct Cpu {
    state: Placed<State>,
    memory: Memory,
    stepper: Stepper,
    code: Cache,
    /// Only one tier has translations: the native one if there is one.
    jit: Option<Jit>,
    why_interpreted: Option<&'static str>,
    interpreter: Interpreter,
    config: Config,
    hooks: Hooks,
    instrumentation: Instrumentation,
    run: budget::RunBudget,
    /// Why the last run has ended.
    stop: Stop,
    /// How many runs are under way.
    depth: u32,
    /// How many calls of `run_fragment` are under way.
    fragment_depth: u32,
    /// How many guest subroutines the host has called that have yet to return.
    calls_under_way: u64,
    /// Where the last budget ran out.
    paused_at: Option<u32>,
    /// The state of the sampler in `count_pause`.
    pauses: u32,
    exact_fault_flags: bool,
    /// Once a run has had a budget, all native code counts one.
    has_had_budget: bool,
    /// What finished runs have taken of their budgets.
    spent_budget: u64,
    /// The credit that translation has spent, and how much it waits for before it retries.
    spent_credit: u64,
    wanted_credit: u64,
    /// How often an access check has failed with the MMU on.
    page_exits: u32,
    stats: Stats,
    translation_observer: Option<TranslationObserver>,
    data: Option<Box<dyn Any + Send>>,
}

impl Cpu {
    /// Creates a CPU from a [`Model`] or a [`Config`].
    ///
    /// # Errors
    /// If the host has no memory for it. It takes a few pages until it is used.
    pub fn new(config: impl Into<Config>) -> Result<Self, Error> {
        Self::with_space(config.into(), None)
    }

    /// Creates a CPU whose memory is `space`, which others may share.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn in_space(config: impl Into<Config>, space: &AddressSpace) -> Result<Self, Error> {
        Self::with_space(config.into(), Some(space.clone()))
    }

    fn with_space(mut config: Config, space: Option<AddressSpace>) -> Result<Self, Error> {
        let Parts { frame, signals, state, tlbs, jumps, mapped } = Parts::new(&config)?;
        let (jit, why_interpreted) = match Jit::new(frame) {
            _ if config.engine != Engine::Native => (None, None),
            Ok(jit) => (Some(jit), None),
            Err(cause) => (None, Some(cause)),
        };
        config.flat_memory &= jit.is_some();
        let mut cpu = Self {
            state,
            memory: Memory::new(&config, space, tlbs, signals)?,
            stepper: Stepper::new(config.model),
            code: Cache::new(jumps, mapped, &config),
            jit,
            why_interpreted,
            interpreter: Interpreter::default(),
            config,
            hooks: Hooks::default(),
            instrumentation: Instrumentation::default(),
            run: budget::RunBudget::default(),
            stop: Stop::Budget,
            depth: 0,
            fragment_depth: 0,
            calls_under_way: 0,
            paused_at: None,
            pauses: 0,
            exact_fault_flags: true,
            has_had_budget: false,
            spent_budget: 0,
            spent_credit: 0,
            wanted_credit: 0,
            page_exits: 0,
            stats: Stats::default(),
            translation_observer: None,
            data: None,
        };
        cpu.update_mode();
        Ok(cpu)
    }

    /// The model.
    pub fn model(&self) -> Model {
        self.config.model
    }

    /// How many bits of an address count: 24 or 32, by the model or by [`Config::addresses_of_24_bits`].
    pub fn address_bits(&self) -> u32 {
        self.config.address_mask.count_ones()
    }

    /// The engine in use, which is the interpreter if the host has no back end, or has refused memory for code.
    pub fn engine(&self) -> Engine {
        if self.jit.is_some() { Engine::Native } else { Engine::Interpreter }
    }

    /// Why the interpreter runs, if native code was asked for.
    pub fn why_interpreted(&self) -> Option<&'static str> {
        self.why_interpreted
    }

    /// A handle with which other threads, devices and signal handlers can interrupt or stop this CPU.
    ///
    /// The first call may throw away all translations, since loops must from then on poll for requests.
    pub fn remote(&self) -> Remote {
        if !self.memory.signals.has_remote.swap(true, SeqCst) {
            // This makes the run loop update the cache's mode.
            self.memory.signals.request(attention::STATUS);
        }
        Remote(self.memory.signals.clone())
    }

    /// Counters of the work done so far.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }

    /// Gives the CPU a value of the host's, for handlers to find with [`data_mut`](Self::data_mut).
    pub fn set_data(&mut self, data: impl Any + Send) {
        self.data = Some(Box::new(data));
    }

    /// The value from [`set_data`](Self::set_data), if it has this type.
    pub fn data<T: Any>(&self) -> Option<&T> {
        self.data.as_ref()?.downcast_ref()
    }

    /// The value from [`set_data`](Self::set_data), if it has this type, to change.
    pub fn data_mut<T: Any>(&mut self) -> Option<&mut T> {
        self.data.as_mut()?.downcast_mut()
    }
}

impl Drop for Cpu {
    fn drop(&mut self) {
        self.leave_guest();
    }
}

impl fmt::Debug for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let registers = &self.state.registers[..16];
        write!(
            f,
            "Cpu {{ model: {}, pc: {:#010x}, sr: {:#06x}, registers: {registers:08x?} }}",
            self.model(),
            self.pc(),
            self.sr()
        )
    }
}
