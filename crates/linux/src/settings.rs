//! What to run, and how.

use std::ffi::OsString;
use std::path::PathBuf;

use longword::{Config, Model};

use crate::handover::Handover;
use crate::host;

/// A program to run, with its settings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// An ELF program or a `#!` script.
    pub program: PathBuf,
    /// Its arguments, the first of which is its name.
    pub arguments: Vec<OsString>,
    /// Its environment, each variable as `NAME=VALUE`.
    pub environment: Vec<OsString>,
    /// The directory in which absolute paths are looked for first. With none, a program whose dynamic loader
    /// the host lacks gets `/usr/m68k-linux-gnu`.
    pub sysroot: Option<PathBuf>,
    /// The settings of the CPU. Addresses have 32 bits whatever it says.
    pub config: Config,
    /// The arguments, name first, with which the current executable runs another m68k program when the
    /// guest calls `execve`. They are followed by `-L`, `-E` and `-0` options, `--`, the program and its
    /// arguments. If there are none, such a call is left to the host.
    pub relaunch: Vec<OsString>,
    /// Give each thread a CPU of its own, and take no turns with other threads or processes. Only `CAS` and
    /// `TAS` are then atomic, which is less than m68k programs assume.
    pub parallel: bool,
    /// The kernel release that `uname` gives, in place of the host's.
    pub release: Option<OsString>,
    /// Raise the soft limit on the stack to this many bytes.
    pub stack_bytes: Option<u64>,
    /// Print the engine's counters on standard error at the end.
    pub stats: bool,
    /// Print each system call on standard error.
    pub strace: bool,
    /// Wait for gdb at this TCP port of the loopback address. Zero picks a free one.
    pub gdb_port: Option<u16>,
    /// Name the native code in `/tmp/perf-PID.map`.
    pub perf_map: bool,
    /// List the guest code that gets native code, beside that code, in this file.
    pub hot_code: Option<PathBuf>,
}

impl Launch {
    /// Settings for running `program` on a 68040, with no arguments and this process's environment.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let program = program.into();
        Self {
            arguments: vec![program.clone().into()],
            program,
            environment: host::environment()
                .into_iter()
                .filter(|entry| !Handover::is_variable(entry))
                .collect(),
            sysroot: None,
            config: Model::M68040.into(),
            relaunch: Vec::new(),
            parallel: false,
            release: None,
            stack_bytes: None,
            stats: false,
            strace: false,
            gdb_port: None,
            perf_map: false,
            hot_code: None,
        }
    }
}
