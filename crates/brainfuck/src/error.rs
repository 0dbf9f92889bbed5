//! Why a run failed.

use std::io;

/// Why a program stopped before its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The program used a cell before the first.
    #[error("the pointer left the tape, to the left of its first cell")]
    OffTheLeft,
    /// The program used a cell after the last.
    #[error("the pointer left the tape, to the right of its {} cells", crate::TAPE_CELLS)]
    OffTheRight,
    /// The host could not read.
    #[error("cannot read the input: {0}")]
    Input(io::Error),
    /// The host could not write.
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    /// The CPU is a 68000 or a 68010, or has 24-bit addresses.
    #[error("compiled Brainfuck needs a 68020 or later, with 32 address bits")]
    NeedsA68020,
    /// The engine refused memory.
    #[error(transparent)]
    Engine(#[from] longword::Error),
    /// Something other than the program stopped the CPU.
    #[error("{0}")]
    Stopped(longword::Stop),
}
