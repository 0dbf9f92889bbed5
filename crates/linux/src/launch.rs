//! What to run, and how.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use longword::{AddressSpace, Config, Model, Register};

use crate::load::{Cause, Error, Program};
use crate::memory::{Memory, PAGE};
use crate::process::Process;
use crate::sysroot::Sysroot;
use crate::thread::{self, Thread};
use crate::{gdb, host, inheritance, profile, signal};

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
    /// The folder in which absolute paths are looked for first. With none, a program whose dynamic loader
    /// the host lacks gets `/usr/m68k-linux-gnu`.
    pub sysroot: Option<PathBuf>,
    /// The settings of each thread's CPU. Addresses have 32 bits whatever it says.
    pub config: Config,
    /// The arguments, name first, with which the current executable runs another m68k program when the
    /// guest calls `execve`. They are followed by `-L`, `-E` and `-0` options, `--`, the program and its
    /// arguments. If there are none, such a call is left to the host.
    pub relaunch: Vec<OsString>,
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
            environment: host::environment(),
            sysroot: None,
            config: Model::M68040.into(),
            relaunch: Vec::new(),
            stats: false,
            strace: false,
            gdb_port: None,
            perf_map: false,
            hot_code: None,
        }
    }

    /// Runs the program as this process, which ends as the guest does. Like `execve`, it returns only if
    /// the program cannot be started. No other thread should exist.
    pub fn run(self) -> Error {
        let path = self.program.clone();
        let failure = |cause| Error::new(&path, None, cause);
        let sysroot = self.sysroot.as_ref().map(|folder| {
            let absolute = folder.read_dir().and_then(|_| folder.canonicalize());
            absolute.map_err(|error| Cause::Host(format!("use {} as the sysroot", folder.display()), error))
        });
        let found = sysroot.transpose().map_err(failure);
        match found.and_then(|sysroot| Program::find(&path, self.arguments.clone(), Sysroot(sysroot))) {
            Ok(program) => {
                let Err(cause) = self.start(program);
                failure(cause)
            }
            Err(error) if error.is_host_script() => failure(self.leave_to_host().into()),
            Err(error) => error,
        }
    }

    fn leave_to_host(&self) -> io::Error {
        use std::os::unix::ffi::OsStrExt;
        let variables = self.environment.iter().filter_map(|variable| {
            let mut parts =
                variable.as_bytes().splitn(2, |&byte| byte == b'=').map(std::ffi::OsStr::from_bytes);
            parts.next().zip(parts.next())
        });
        // The dot keeps a bare name from being looked up in PATH.
        let program = if self.program.parent() == Some("".as_ref()) {
            PathBuf::from(".").join(&self.program)
        } else {
            self.program.clone()
        };
        Command::new(program).args(self.arguments.iter().skip(1)).env_clear().envs(variables).exec()
    }

    fn start(mut self, program: Program) -> Result<Infallible, Cause> {
        if host::page_bytes() != PAGE.into() {
            let cause = io::Error::other("the host's pages are not of 4 KiB");
            return Err(Cause::Host("run Linux programs".into(), cause));
        }
        // A process lies far above the 16 MiB of a 68000.
        self.config = self.config.addresses_of_24_bits(false);
        profile::start(&mut self)
            .map_err(|(path, error)| Cause::Host(format!("write {}", path.display()), error))?;
        let no_room = |error| Cause::Host("set up the engine".into(), io::Error::other(error));
        let memory = Memory::new(AddressSpace::new().map_err(no_room)?);
        let (path, arguments, sysroot) =
            (program.path.clone(), program.arguments.clone(), program.sysroot.clone());
        let image = program.load(&memory, &self.environment)?;
        let (entry, stack_pointer) = (image.entry, image.stack_pointer);
        host::set_name(self.program.file_name().unwrap_or_default());
        let no_gdb = |error| Cause::Host("wait for gdb".into(), error);
        let connection = self.gdb_port.map(gdb::accept).transpose().map_err(no_gdb)?;
        let process = Process::new(Self { arguments, ..self }, path, sysroot, memory, image);
        inheritance::restore();
        abort_on_panic();
        let (mut actions, mask) = signal::start(process.launch.stats || connection.is_some());
        let debuggee = connection.map(|stream| gdb::serve(process, stream)).transpose().map_err(no_gdb)?;
        if debuggee.is_some() {
            actions.reinstall(signal::SET_ID_SIGNAL);
        }
        let mut cpu = thread::new_cpu(process, process.launch.config.clone()).map_err(no_room)?;
        cpu.set_register(Register::SP, stack_pointer);
        cpu.set_pc(entry);
        let thread = Thread::new(process, &cpu, Arc::new(actions.into()), mask);
        thread.debuggee.replace(debuggee);
        thread.set_pointer(&mut cpu, 0);
        thread.enrol(&cpu);
        let status = thread.run(&mut cpu);
        // Other threads go on without the first.
        drop(cpu);
        loop {
            _ = host::call(libc::SYS_exit, &[status as host::Word]);
        }
    }
}

/// A thread that unwound would leave the others waiting for it for ever.
fn abort_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        signal::die(libc::SIGABRT)
    }));
}
