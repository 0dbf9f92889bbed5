//! Finding out what a file needs in order to run, and putting it in memory.

mod elf;
mod error;
mod script;
mod stack;

use std::ffi::OsString;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use elf::Elf;
pub use error::{Cause, Error};

use crate::memory::Memory;
use crate::sysroot::{self, Sysroot};

/// How many scripts may name one another as interpreters, as on Linux.
const MAX_SCRIPT_DEPTH: usize = 5;

/// An m68k program, with any scripts that led to it among its arguments.
pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
    pub sysroot: Sysroot,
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
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let mut head = vec![0; script::MAX_LINE];
    let length = file.read_at(&mut head, 0)?;
    head.truncate(length);
    Ok((file, head))
}

impl Program {
    pub fn find(path: &Path, mut arguments: Vec<OsString>, mut sysroot: Sysroot) -> Result<Self, Error> {
        let mut current = path.to_owned();
        for depth in 0..=MAX_SCRIPT_DEPTH {
            let failure = |cause| Error::new(path, (depth > 0).then_some(&current), cause);
            let (file, head) = open(&current).map_err(failure)?;
            if head.starts_with(b"\xef\xbb\xbf#!") {
                let cause = "a byte-order mark comes before the #!; save the script without it";
                return Err(failure(Cause::Malformed(cause)));
            }
            if !head.starts_with(b"#!") {
                let elf = Elf::read(file, &head).map_err(failure)?;
                let loader = elf.loader.as_ref().map(|loader| find_loader(loader, &mut sysroot));
                let loader = loader.transpose().map_err(failure)?;
                return Ok(Self { path: current, arguments, sysroot, elf, loader });
            }
            let line = script::interpreter(&head).map_err(failure)?;
            let interpreter = sysroot.resolve(Path::new(&line[0]));
            arguments.splice(..arguments.len().min(1), line.into_iter().chain([current.into()]));
            current = interpreter;
        }
        Err(Error::new(path, None, Cause::ScriptsTooDeep))
    }

    pub fn load(self, memory: &Memory, environment: &[OsString]) -> Result<Image, Cause> {
        let stack = stack::map(memory)?;
        let program = self.elf.map(memory, elf::PROGRAM_BASE)?;
        memory.start_heap(program.range.end);
        let loader = self.loader.map(|loader| loader.map(memory, 0)).transpose()?;
        let (stack_pointer, auxiliary_vector) =
            stack::fill(memory, stack, &self.path, &self.arguments, environment, &program, loader.as_ref())?;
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

/// With no sysroot named, a loader that the host lacks brings in the cross compiler's.
fn find_loader(name: &Path, sysroot: &mut Sysroot) -> Result<Elf, Cause> {
    let read = |path: &Path| open(path).and_then(|(file, head)| Elf::read(file, &head));
    if sysroot.0.is_none() {
        if let Ok(loader) = read(name) {
            return Ok(loader);
        }
        sysroot.0 = Some(sysroot::DEFAULT.into());
    }
    let path = sysroot.resolve(name);
    read(&path).map_err(|cause| match cause {
        Cause::Io(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Cause::NoLoader { tried: sysroot.inside(name).into_iter().chain([name.into()]).collect() }
        }
        cause => Cause::BadLoader(path, cause.into()),
    })
}

/// Puts a program in an address space of its own. Nothing is run.
#[cfg(feature = "fuzzing")]
pub fn loads(path: &Path) -> Result<(), Error> {
    let memory = Memory::new(longword::AddressSpace::new().expect("the host has room"));
    let program = Program::find(path, vec![path.into()], Sysroot::default())?;
    program.load(&memory, &[]).map(drop).map_err(|cause| Error::new(path, None, cause))
}
