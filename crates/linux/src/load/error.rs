//! Why a program could not be started.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::errno::{E2BIG, EACCES, ELIBBAD, ELOOP, ENOENT, ENOEXEC, Errno};

/// Why a program could not be started. It displays as one line that names the file.
#[derive(Debug)]
pub struct Error {
    program: PathBuf,
    /// The script's interpreter, if the cause lies there.
    interpreter: Option<PathBuf>,
    cause: Cause,
}

#[derive(Debug)]
pub enum Cause {
    Io(io::Error),
    NotRegular,
    NotElf,
    OtherMachine(u16),
    CutShort(&'static str),
    Malformed(&'static str),
    NoLoader {
        tried: Vec<PathBuf>,
    },
    BadLoader(PathBuf, Box<Cause>),
    ScriptsTooDeep,
    ArgumentsTooLong,
    /// What was being done on the host, and how it failed.
    Host(String, io::Error),
}

impl Error {
    pub(crate) fn new(program: &Path, interpreter: Option<&PathBuf>, cause: Cause) -> Self {
        Self { program: program.into(), interpreter: interpreter.cloned(), cause }
    }

    /// Whether this is a script for an interpreter that is no m68k program.
    pub(crate) fn is_host_script(&self) -> bool {
        self.interpreter.is_some() && self.is_foreign()
    }

    /// Whether the host might know how to run the file. It can run one that we may not read.
    pub(crate) fn is_foreign(&self) -> bool {
        match &self.cause {
            Cause::Io(error) => error.kind() == io::ErrorKind::PermissionDenied,
            cause => matches!(cause, Cause::NotElf | Cause::OtherMachine(_)),
        }
    }

    /// What `execve` answers.
    pub(crate) fn errno(self) -> Errno {
        match self.cause {
            Cause::Io(error) | Cause::Host(_, error) => error.into(),
            Cause::NotRegular => EACCES,
            Cause::NoLoader { .. } => ENOENT,
            Cause::BadLoader(..) => ELIBBAD,
            Cause::ScriptsTooDeep => ELOOP,
            Cause::ArgumentsTooLong => E2BIG,
            Cause::NotElf | Cause::OtherMachine(_) | Cause::CutShort(_) | Cause::Malformed(_) => ENOEXEC,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.program.display())?;
        if let Some(interpreter) = &self.interpreter {
            write!(f, "its interpreter {}: ", interpreter.display())?;
        }
        self.cause.fmt(f)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::Io(error) => error.fmt(f),
            Cause::NotRegular => f.write_str("not a regular file"),
            Cause::NotElf => f.write_str("not an ELF file"),
            Cause::OtherMachine(number) => match machine_name(*number) {
                Some(name) => write!(f, "an ELF file for {name}, not for m68k"),
                None => write!(f, "an ELF file for machine {number}, not for m68k"),
            },
            Cause::CutShort(part) => write!(f, "the file is cut short in {part}"),
            Cause::Malformed(cause) => f.write_str(cause),
            Cause::NoLoader { tried } => {
                let tried: Vec<_> = tried.iter().map(|path| path.display().to_string()).collect();
                write!(f, "no dynamic loader at {}; name the guest's root folder with -L", tried.join(" or "))
            }
            Cause::BadLoader(path, cause) => write!(f, "its dynamic loader {}: {cause}", path.display()),
            Cause::ScriptsTooDeep => f.write_str("too many scripts name one another as interpreters"),
            Cause::ArgumentsTooLong => f.write_str("the arguments and environment do not fit on the stack"),
            Cause::Host(action, error) => write!(f, "cannot {action}: {error}"),
        }
    }
}

impl std::error::Error for Error {}

fn machine_name(number: u16) -> Option<&'static str> {
    use object::elf;
    Some(match number {
        elf::EM_386 => "i386",
        elf::EM_X86_64 => "x86-64",
        elf::EM_ARM => "ARM",
        elf::EM_AARCH64 => "AArch64",
        elf::EM_MIPS => "MIPS",
        elf::EM_PPC | elf::EM_PPC64 => "PowerPC",
        elf::EM_RISCV => "RISC-V",
        _ => return None,
    })
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Errno> for Cause {
    fn from(errno: Errno) -> Self {
        Self::Host("map it into memory".into(), errno.into())
    }
}
