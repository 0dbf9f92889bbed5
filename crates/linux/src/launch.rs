//! Starting the process.

use std::convert::Infallible;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use longword::{AddressSpace, Register};
use longword_debug::Registers;

use crate::handover::Handover;
use crate::host::{self, sys};
use crate::load::{Cause, Error, Program, Source};
use crate::memory::{Memory, Resource};
use crate::process::Process;
use crate::settings::Launch;
use crate::sysroot::Sysroot;
use crate::thread::Thread;
use crate::{gdb, inheritance, origin, profile, report, reserved, signal, syscall};

impl Launch {
    /// Runs the program as this process, which ends as the guest does. Like `execve`, it returns only if
    /// the program cannot be started. No other thread should exist.
    pub fn run(self) -> Error {
        let path = self.program.clone();
        let failure = |cause| Error::new(&path, None, cause);
        let sysroot = self.sysroot.as_ref().map(|directory| {
            let absolute = directory.read_dir().and_then(|_| directory.canonicalize());
            absolute
                .map_err(|error| Cause::Host(format!("use {} as the sysroot", directory.display()), error))
        });
        let sysroot = match sysroot.transpose() {
            Ok(root) => root.filter(|root| root.parent().is_some()).map(Sysroot::new),
            Err(cause) => return failure(cause),
        };
        let handover = origin::handover();
        let source = Source {
            path: path.clone(),
            name: handover.as_ref().map_or_else(|| path.clone().into(), |handover| handover.name.clone()),
            descriptor: origin::program_descriptor()
                .or(handover.as_ref().and_then(|handover| handover.program)),
        };
        let found = Program::find(&source, self.arguments.clone(), sysroot.as_ref());
        source.descriptor.into_iter().for_each(host::close);
        match found {
            Ok(mut program) => {
                let sysroot = sysroot.or(program.default_sysroot.take());
                let Err(cause) = self.start(program, sysroot, handover.as_ref());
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

    fn start(
        mut self,
        program: Program,
        sysroot: Option<Sysroot>,
        handover: Option<&Handover>,
    ) -> Result<Infallible, Cause> {
        // A process lies far above the 16 MiB of a 68000.
        self.config = self.config.addresses_of_24_bits(false);
        profile::start(&mut self)
            .map_err(|(path, error)| Cause::Host(format!("write {}", path.display()), error))?;
        self.set_up_reports(handover);
        self.raise_stack_limit()
            .map_err(|error| Cause::Host("raise the limit on the stack".into(), error))?;
        let no_room = |error| Cause::Host("set up the engine".into(), io::Error::other(error));
        let memory = Memory::new(AddressSpace::new().map_err(no_room)?);
        let (path, name, arguments) = (program.path.clone(), program.name.clone(), program.arguments.clone());
        let image = program.load(&memory, &self.environment)?;
        let on_host =
            || Resource::ALL.map(|resource| host::limit(resource.number()).unwrap_or([u64::MAX; 2]));
        memory.set_limits(handover.map_or_else(on_host, |handover| handover.limits));
        let mut registers = Registers { pc: image.entry, ..Registers::default() };
        registers[Register::SP] = image.stack_pointer;
        host::set_name(PathBuf::from(name).file_name().unwrap_or_default());
        let no_gdb = |error| Cause::Host("wait for gdb".into(), error);
        let connection = self.gdb_port.map(gdb::accept).transpose().map_err(no_gdb)?;
        let process = Process::new(Self { arguments, ..self }, path, sysroot, memory, image);
        inheritance::restore();
        abort_on_panic();
        let (actions, mask) = signal::start(process.launch.stats || connection.is_some());
        let debuggee = connection.map(|stream| gdb::serve(process, stream)).transpose().map_err(no_gdb)?;
        if debuggee.is_some() {
            actions.reinstall(signal::SET_ID_SIGNAL);
        }
        let cpu = syscall::new_cpu(process, process.launch.config.clone()).map_err(no_room)?;
        registers.float = Registers::of(&cpu).float;
        let thread = Thread::first(process, cpu, registers, actions, mask);
        thread.debuggee.replace(debuggee);
        thread.register(host::thread_id());
        let status = thread.run(syscall::make);
        // Other threads go on without the first.
        drop(thread);
        loop {
            _ = sys::exit(status).run();
        }
    }

    fn set_up_reports(&self, handover: Option<&Handover>) {
        // The runtime has opened /dev/null in the place of a closed standard error, where reports do no harm.
        report::start(handover.map(|handover| handover.report_destination));
        if let Some(handover) = handover {
            handover.reports.inspect(|&fd| reserved::REPORTS.adopt(fd));
            handover.executable.inspect(|&fd| reserved::EXECUTABLE.adopt(fd));
        } else if self.strace || self.stats {
            reserved::REPORTS.keep_copy(libc::STDERR_FILENO);
        }
    }

    fn raise_stack_limit(&self) -> io::Result<()> {
        if let Some(wanted) = self.stack_bytes {
            let [soft, hard] = host::limit(libc::RLIMIT_STACK as _)?;
            host::set_limit(libc::RLIMIT_STACK as _, [soft.max(wanted), hard])?;
        }
        Ok(())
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
