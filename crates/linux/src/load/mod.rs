//! Finding out what a file needs in order to run, and putting it in memory.

mod elf;
mod error;
mod script;
mod stack;

use std::ffi::OsString;
use std::fs::File;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use elf::Elf;
pub use error::{Cause, Error};

use crate::memory::Memory;
use crate::sysroot::{self, Intent, Symlink, Sysroot};

/// How many scripts may name one another as interpreters, as on Linux.
const MAX_SCRIPT_DEPTH: usize = 5;

/// The file to run.
pub struct Source {
    /// Its path on the host.
    pub path: PathBuf,
    /// The name by which the guest knows it.
    pub name: OsString,
    /// An open descriptor, to use in the place of the path.
    pub descriptor: Option<i32>,
}

impl Source {
    #[allow(unsafe_code)]
    fn open(&self) -> Result<(File, Vec<u8>), Cause> {
        let Some(fd) = self.descriptor else { return open(&self.path) };
        // SAFETY: the descriptor is only copied, which fails if it is not open.
        with_head(unsafe { BorrowedFd::borrow_raw(fd) }.try_clone_to_owned()?.into())
    }
}

/// An m68k program, with any scripts that led to it among its arguments.
pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
    /// The name of the file that was asked for, which may be a script.
    pub name: OsString,
    /// The sysroot in which its loader was found, if none was named.
    pub default_sysroot: Option<Sysroot>,
    pub is_script: bool,
    elf: Elf,
    loader: Option<Elf>,
}

/// A program in memory.
pub struct Image {
    pub entry: u32,
    pub stack_pointer: u32,
    /// How far the program lies from the addresses in its file.
    pub bias: u32,
    pub auxiliary_vector: Vec<u8>,
    /// The addresses of the dynamic loader, if there is one.
    pub loader: Range<u32>,
}

/// Opens a file, and reads as much of its start as tells its kind.
fn open(path: &Path) -> Result<(File, Vec<u8>), Cause> {
    // Merely opening a device or a FIFO can have effects, and the path may come from the program's file.
    if !path.metadata()?.is_file() {
        return Err(Cause::NotRegular);
    }
    with_head(File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?)
}

fn with_head(file: File) -> Result<(File, Vec<u8>), Cause> {
    let mut head = vec![0; script::MAX_LINE];
    let length = file.read_at(&mut head, 0)?;
    head.truncate(length);
    Ok((file, head))
}

impl Program {
    pub fn find(
        source: &Source,
        mut arguments: Vec<OsString>,
        sysroot: Option<&Sysroot>,
    ) -> Result<Self, Error> {
        let (path, mut current, mut current_name) = (&source.path, source.path.clone(), source.name.clone());
        for depth in 0..=MAX_SCRIPT_DEPTH {
            let failure = |cause| Error::new(path, (depth > 0).then_some(&current), cause);
            let (file, head) = if depth == 0 { source.open() } else { open(&current) }.map_err(failure)?;
            if head.starts_with(b"\xef\xbb\xbf#!") {
                let cause = "a byte-order mark comes before the #!; save the script without it";
                return Err(failure(Cause::Malformed(cause)));
            }
            if !head.starts_with(b"#!") {
                let elf = Elf::read(file, &head).map_err(failure)?;
                let mut default_sysroot = None;
                let loader =
                    elf.loader.as_ref().map(|loader| find_loader(loader, sysroot, &mut default_sysroot));
                let loader = loader.transpose().map_err(failure)?;
                let (name, is_script) = (source.name.clone(), depth > 0);
                return Ok(Self { path: current, arguments, name, default_sysroot, is_script, elf, loader });
            }
            let line = script::interpreter(&head).map_err(failure)?;
            let interpreter = locate(sysroot, line[0].as_ref(), Intent::Run).map_err(failure)?;
            let script = std::mem::replace(&mut current_name, line[0].clone());
            arguments.splice(..arguments.len().min(1), line.into_iter().chain([script]));
            current = interpreter;
        }
        Err(Error::new(path, None, Cause::ScriptsTooDeep))
    }

    pub fn load(self, memory: &Memory, environment: &[OsString]) -> Result<Image, Cause> {
        stack::map(memory, self.arguments.iter().chain(environment).chain([&self.name]))?;
        let program = self.elf.map(memory, if self.elf.may_be_loader() { 0 } else { elf::PROGRAM_BASE })?;
        memory.start_heap(program.range.end.max(if self.elf.may_be_loader() { elf::HEAP_BASE } else { 0 }));
        let loader = self.loader.map(|loader| loader.map(memory, 0)).transpose()?;
        let (stack_pointer, auxiliary_vector) =
            stack::fill(memory, &self.name, &self.arguments, environment, &program, loader.as_ref())?;
        let entry = loader.as_ref().unwrap_or(&program).entry;
        Ok(Image {
            entry,
            stack_pointer,
            bias: program.bias,
            auxiliary_vector,
            loader: loader.map_or(0..0, |loader| loader.range),
        })
    }
}

fn locate(sysroot: Option<&Sysroot>, name: &Path, intent: Intent) -> Result<PathBuf, Cause> {
    let Some(sysroot) = sysroot else { return Ok(name.into()) };
    sysroot.resolve(libc::AT_FDCWD, name, Symlink::Follow, intent).map_err(|errno| Cause::Io(errno.into()))
}

/// With no sysroot named, a loader that the host lacks brings in the cross compiler's, as `default`.
fn find_loader(name: &Path, sysroot: Option<&Sysroot>, default: &mut Option<Sysroot>) -> Result<Elf, Cause> {
    let read = |path: &Path| open(path).and_then(|(file, head)| Elf::read(file, &head));
    let sysroot = match sysroot {
        Some(named) => named,
        None => match read(name) {
            Ok(loader) => return Ok(loader),
            Err(_) => default.insert(Sysroot::new(sysroot::DEFAULT.into())),
        },
    };
    let path = locate(Some(sysroot), name, Intent::Open)?;
    read(&path).map_err(|cause| match cause {
        Cause::Io(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Cause::NoLoader { tried: sysroot.counterpart(name).into_iter().chain([name.into()]).collect() }
        }
        cause => Cause::BadLoader(path, cause.into()),
    })
}

/// Puts a program in an address space of its own. Nothing is run.
#[cfg(feature = "fuzzing")]
pub fn loads(path: &Path) -> Result<(), Error> {
    let memory = Memory::new(longword::AddressSpace::new().expect("the host has room"));
    let program = Program::find(
        &Source { path: path.into(), name: path.into(), descriptor: None },
        vec![path.into()],
        None,
    )?;
    program.load(&memory, &[]).map(drop).map_err(|cause| Error::new(path, None, cause))
}
