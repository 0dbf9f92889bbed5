//! The choices that are made when a CPU is created.

use std::str::FromStr;

use crate::Model;

/// How guest code is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Hot code becomes host code. On a host without a back end, this is the interpreter.
    #[default]
    Native,
    /// The threaded interpreter alone.
    Interpreter,
}

macro_rules! optimisations {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// Something that makes code faster, and can be switched off to find a fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Optimisation { $($(#[$doc])* $variant,)* }

        impl Optimisation {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that [`str::parse`] accepts.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

optimisations! {
    /// Condition codes that nothing can see are not computed.
    FlagLiveness "flag-liveness",
    /// Constants added to address registers are gathered into one addition.
    LazyOffsets "lazy-offsets",
    /// Copies from memory to memory, and tests for equality, do not swap bytes.
    LazySwaps "lazy-swaps",
    /// A value that was just stored, or that a register in memory was just seen to have, is not loaded again.
    Forwarding "forwarding",
    /// Many blocks are translated together.
    Regions "regions",
    /// A region leaves out the code that has never run.
    Pruning "pruning",
    /// With pruning, the path that a branch has usually taken runs straight on.
    Layout "layout",
    /// Short subroutines that call nothing become part of their caller's region.
    Inlining "inlining",
    /// An indirect call that has had one target becomes a check and a direct call.
    GuessedTargets "guessed-targets",
    /// A constant that was just put in a register serves as a shift count, a bit number or an extension.
    KnownConstants "known-constants",
    /// Guest calls and returns are host calls and returns.
    ReturnStack "return-stack",
    /// Loops look for no requests until there is a [`Remote`](crate::Remote) that could make one.
    QuietLoops "quiet-loops",
    /// Small loops start at the start of a fetch window.
    LoopAlignment "loop-alignment",
    /// No jump reaches the end of a fetch window, on the Intel cores that would then decode it slowly.
    JumpAlignment "jump-alignment",
    /// FPU arithmetic on ordinary values uses the host's x87.
    X87 "x87",
}

impl FromStr for Optimisation {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|known| known.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|known| known.name()).collect();
            format!("the optimisations are {}", names.join(", "))
        })
    }
}

/// The settings of a [`Cpu`](crate::Cpu). A [`Model`] converts into its defaults.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) model: Model,
    pub(crate) engine: Engine,
    pub(crate) native_threshold: u32,
    pub(crate) address_mask: u32,
    pub(crate) notice_code_writes: bool,
    pub(crate) exact_fault_flags: bool,
    pub(crate) cache_bytes: usize,
    /// The opcode of a `TRAP`, and the value of D0 for which the state holds its answer.
    pub(crate) answered_trap: Option<(u16, u32)>,
    pub(crate) host_has_jump_erratum: bool,
    switched_off: u32,
}

const NARROW: u32 = 0x00ff_ffff;

impl Config {
    /// The defaults for `model`.
    pub fn new(model: Model) -> Self {
        Self {
            model,
            engine: Engine::Native,
            native_threshold: 50,
            address_mask: if model.is_32_bit() { u32::MAX } else { NARROW },
            notice_code_writes: !model.is_32_bit(),
            exact_fault_flags: true,
            cache_bytes: 64 << 20,
            answered_trap: None,
            host_has_jump_erratum: crate::native::has_jump_erratum(),
            switched_off: 0,
        }
    }

    /// Chooses the engine.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// Sets how often a block is interpreted before it gets native code. The default is 50.
    ///
    /// With 0, even single steps and the last instructions of a budget run as native code.
    pub fn native_threshold(self, runs: u32) -> Self {
        Self { native_threshold: runs, ..self }
    }

    /// Chooses whether the top byte of each address is ignored. The default is yes for the 68000 and 68010.
    pub fn addresses_of_24_bits(self, narrow: bool) -> Self {
        Self { address_mask: if narrow { NARROW } else { u32::MAX }, ..self }
    }

    /// Chooses whether the guest's writes to its code take effect without a cache flush. The default is
    /// yes for the 68000 and 68010, which have no cache.
    ///
    /// Writes to data that shares a 4 KiB page with code become slower. It has no effect in a shared
    /// [`AddressSpace`](crate::AddressSpace).
    pub fn notice_code_writes(self, notice: bool) -> Self {
        Self { notice_code_writes: notice, ..self }
    }

    /// Caps each of the two code caches, the interpreter's and the native one. A full cache is emptied.
    ///
    /// The default is 64 MiB, and the value is kept between 64 KiB and 1 GiB. Only what is used takes memory.
    pub fn cache_bytes(self, bytes: usize) -> Self {
        Self { cache_bytes: bytes.clamp(1 << 16, 1 << 30).next_multiple_of(1 << 16), ..self }
    }

    /// Switches one optimisation off.
    pub fn without(self, optimisation: Optimisation) -> Self {
        Self { switched_off: self.switched_off | 1 << optimisation as u32, ..self }
    }

    pub(crate) fn uses(&self, optimisation: Optimisation) -> bool {
        self.switched_off >> optimisation as u32 & 1 == 0
    }
}

impl From<Model> for Config {
    fn from(model: Model) -> Self {
        Self::new(model)
    }
}
