//! The Lisp on the 680x0: a runtime written in *1, and a compiler to Fasload files. Their design is described in
//! `docs/lisp-compiler.md`.
//!
//! ```
//! use longword::{Cpu, Model};
//! use longword_lisp::m68k::{self, Switches};
//! use longword_lisp::{Batch, Source};
//!
//! let source = Source::new("twice.lisp", "(set 'twice (lambda (n) (+ n n)))\n(print (twice 21))")?;
//! let file = m68k::compile(&source)?;
//!
//! let (mut output, mut errors) = (Vec::new(), Vec::new());
//! let mut console = Batch::new("twice.fasl", std::io::empty(), &mut output, &mut errors);
//! m68k::load(&mut Cpu::new(Model::M68040)?, Switches::default(), &file, &mut console)?;
//! drop(console);
//! assert_eq!(output, b"42\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod areas;
mod compile;
mod fasload;
mod glue;
mod layout;
mod machine;

use std::{fmt, io};

use longword::{Cpu, Stop};
use longword_diagnostic::Report;
use longword_fasl::LoadError;

use crate::Console;
pub use fasload::{CODE_FORMAT, Listing, compile, compile_all, disassemble, load};
pub(crate) use layout::short_name;
use machine::{CallResult, Machine};

/// Choices that are made when a runtime starts.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Switches {
    /// Print the value of each top-level form that is read, as a REPL does.
    pub show_values: bool,
    /// Collect garbage at every allocation. It is slow, and meant for testing.
    pub collect_always: bool,
    /// The most cells that the heap may grow to, clamped to 2¹⁰..=2²⁴. The default is 2²⁴.
    pub max_cells: u32,
    /// Run a loaded function's code from its first call, and not only once it is hot. It is meant for testing.
    pub link_at_once: bool,
}

impl Default for Switches {
    fn default() -> Self {
        Self { show_values: false, collect_always: false, max_cells: layout::MAX_CELLS, link_at_once: false }
    }
}

/// Statistics of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The heap's final size, in cons cells.
    pub cells: u32,
    /// The number of garbage collections.
    pub collections: u32,
    /// How many top-level forms had their code linked.
    pub linked: usize,
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "heap: {} cells, {} collections", self.cells, self.collections)?;
        write!(f, "linked: the code of {} forms", self.linked)
    }
}

/// Why a program could not be compiled or run to its end. Lisp's own errors go to the [`Console`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The engine could not be set up.
    #[error(transparent)]
    Engine(#[from] longword::Error),
    /// The CPU is a 68000 or a 68010, or has 24-bit addresses.
    #[error("Lisp needs a 68020 or a later CPU, with 32-bit addresses")]
    OldModel,
    /// The console could not read.
    #[error(transparent)]
    Input(io::Error),
    /// The console could not print.
    #[error(transparent)]
    Output(io::Error),
    /// A source has text that the reader refuses.
    #[error("{0}")]
    Source(Report),
    /// The file is not a Fasload file that this Lisp wrote. Nothing has run.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// A file holds code or data that the compiler does not make.
    #[error("the file is damaged: {0}")]
    Damaged(&'static str),
    /// The program exceeds a limit of the runtime, which the text gives.
    #[error("the program passes the limit of {0}")]
    TooLarge(&'static str),
    /// Loaded code raised an exception, or the CPU was stopped from outside.
    #[error("the runtime stopped: {0}")]
    Stopped(Stop),
}

/// Reads and evaluates forms until the console's input ends. `cpu` must have no memory yet.
///
/// # Errors
/// If the CPU is an [unsupported model](Error::OldModel) or has memory mapped, or the console fails.
pub fn run(cpu: &mut Cpu, switches: Switches, console: &mut dyn Console) -> Result<Usage, Error> {
    let mut machine = Machine::new(cpu, switches)?;
    let routine = machine.address("read_and_evaluate");
    while machine.call(routine, switches.show_values.into(), console, None)? == CallResult::Abandoned {}
    machine.usage()
}
