//! The CPU that an embedder holds.

mod code;
mod fetch;
mod host;
mod memory;
mod registers;
mod run;
mod save;
mod step;

use std::any::Any;
use std::fmt;
use std::sync::atomic::Ordering::SeqCst;

use fetch::DecodeCache;
pub use host::Action;
use host::Handlers;
#[cfg(native)]
pub(crate) use host::RETURN_ADDRESS;
pub(crate) use host::{Handler, Hooks};
pub use run::Stop;

use crate::cache::Originals;
use crate::home::Home;
use crate::interpreter::Blocks;
use crate::memory::Memory;
use crate::native::{GuardedView, Native};
use crate::remote::attention;
use crate::state::State;
use crate::{AddressSpace, Config, Engine, Error, Model, Optimisation, Piece, Remote, Stats};

type TranslationObserver = Box<dyn FnMut(&[Piece]) + Send>;

/// A 680x0 with its memory. Thousands may exist at once, each on any thread.
///
/// A new one is in supervisor mode with interrupts masked, its registers zero, and no memory.
pub struct Cpu {
    pub(crate) state: Home,
    pub(crate) memory: Memory,
    pub(crate) config: Config,
    pub(crate) originals: Originals,
    pub(crate) blocks: Blocks,
    pub(crate) native: Option<Native>,
    pub(crate) hooks: Hooks,
    pub(crate) stats: Stats,
    pub(crate) translation_observer: Option<TranslationObserver>,
    /// Changes whenever a translation is thrown away, or a handler is replaced.
    pub(crate) epoch: u64,
    /// At most this many more instructions overwrite the flags that were left wrong as dead.
    pub(crate) unsettled: u8,
    /// Whether native code counts instructions. The first budget turns this on for good.
    pub(crate) metered: bool,
    /// Whether native loops check the signals. Until there is a [`Remote`], no request can come while they run.
    pub(crate) polls_loops: bool,
    /// How many runs are under way.
    pub(crate) depth: u32,
    /// How many guest subroutines the host has called that have yet to return.
    calls_under_way: u64,
    /// How far the budget stands above what is really left: so that a nested run is not cut short, or
    /// below it, for the margin of native code.
    budget_lent: i64,
    pub(crate) handlers: Handlers,
    decode_cache: DecodeCache,
    data: Option<Box<dyn Any + Send>>,
}

impl Cpu {
    /// Creates a CPU from a [`Model`] or a [`Config`].
    ///
    /// # Errors
    /// If the host has no address space for it. Each takes up to 25 GiB of that, and next to no memory.
    pub fn new(config: impl Into<Config>) -> Result<Self, Error> {
        let config = config.into();
        let memory = Memory::new(AddressSpace::new()?, false, &config, GuardedView::new(&config)?);
        Self::with_memory(config, memory)
    }

    /// Creates a CPU whose memory is `space`, which others may share.
    ///
    /// # Errors
    /// If the host has no address space for it.
    pub fn in_space(config: impl Into<Config>, space: &AddressSpace) -> Result<Self, Error> {
        let config = config.into();
        let memory = Memory::new(space.clone(), true, &config, None);
        let cpu = Self::with_memory(config, memory)?;
        space.cpus().push(cpu.state.share());
        Ok(cpu)
    }

    fn with_memory(config: Config, memory: Memory) -> Result<Self, Error> {
        let mut state = State::new(config.model);
        state.threaded.address_mask = config.address_mask;
        state.threaded.alignment_mask = u32::from(!config.model.is_32_bit());
        let (before, after) = Native::room(&config);
        Ok(Self {
            state: Home::new(state, before, after)?,
            polls_loops: memory.is_shared || !config.uses(Optimisation::QuietLoops),
            memory,
            originals: Originals::default(),
            blocks: Blocks::new(),
            native: Native::new(&config),
            hooks: Hooks::new(config.address_mask),
            config,
            stats: Stats::default(),
            translation_observer: None,
            epoch: 0,
            unsettled: 0,
            metered: false,
            depth: 0,
            calls_under_way: 0,
            budget_lent: 0,
            handlers: Handlers::default(),
            decode_cache: DecodeCache::default(),
            data: None,
        })
    }

    /// The model.
    pub fn model(&self) -> Model {
        self.config.model
    }

    /// The engine in use, which is the interpreter if the host has no back end.
    pub fn engine(&self) -> Engine {
        if self.native.is_some() { Engine::Native } else { Engine::Interpreter }
    }

    /// A handle with which other threads, devices and signal handlers can interrupt or stop this CPU.
    ///
    /// The first one throws away all translations, since loops must from then on look for requests.
    pub fn remote(&self) -> Remote {
        if !self.state.signals().has_remote.swap(true, SeqCst) {
            // A handler's caller must not go on in native code.
            self.state.signals().request(attention::STATUS);
        }
        Remote(self.state.share())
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
        self.memory.space.cpus().retain(|other| !std::ptr::eq(&**other, self.state.signals()));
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
