//! The errors of loading and running.

use std::{error, fmt, io};

use longword_diagnostic::printable;
use longword_module::LinkError;

use super::host::HostError;
use super::{Fault, map};

/// Why a program could not be loaded, or did not return.
#[derive(Debug)]
#[non_exhaustive]
pub enum RunError {
    /// The modules could not be linked.
    Link(LinkError),
    /// The engine could not be set up.
    Engine(longword::Error),
    /// The CPU is a 68000 or a 68010, or has 24-bit addresses.
    OldModel,
    /// The modules, or the arguments of a call, do not fit in their part of memory.
    TooLarge,
    /// No module has a routine of this name.
    NoRoutine(String),
    /// The program faulted.
    Fault(Box<Fault>),
    /// The program called `stop`, with this status.
    Stopped(i32),
    /// The library could not read.
    Input(io::Error),
    /// The library could not print.
    Output(io::Error),
    /// One of the embedder's routines failed.
    Host(HostError),
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Link(cause) => cause.fmt(f),
            Self::Engine(cause) => cause.fmt(f),
            Self::OldModel => f.write_str("a module needs a 68020 or a later CPU, with 32 address bits"),
            Self::TooLarge => {
                write!(f, "the program is larger than the limit of {} MiB", map::IMAGE.len() >> 20)
            }
            Self::NoRoutine(name) => write!(f, "there is no routine named `{}`", printable(name)),
            Self::Fault(fault) => fault.fmt(f),
            Self::Stopped(status) => write!(f, "the program stopped with status {status}"),
            Self::Input(cause) => write!(f, "cannot read the program's input: {cause}"),
            Self::Output(cause) => write!(f, "cannot write the program's output: {cause}"),
            Self::Host(cause) => cause.fmt(f),
        }
    }
}

impl error::Error for RunError {}

impl From<LinkError> for RunError {
    fn from(cause: LinkError) -> Self {
        Self::Link(cause)
    }
}

impl From<longword::Error> for RunError {
    fn from(cause: longword::Error) -> Self {
        Self::Engine(cause)
    }
}
