//! Output files and standard output.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use crate::failure::{Failure, Result};

/// Lets `write` fill standard output, through a buffer. A closed pipe or a full disk becomes a [`Failure`].
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).map_err(|error| Failure::writing("standard output", error))
}

/// Gives standard output to a running program: line-buffered on a terminal, and otherwise fully buffered.
pub fn for_guest<T>(run: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let stdout = io::stdout().lock();
    let mut out = BufWriter::with_capacity(if stdout.is_terminal() { 0 } else { 64 << 10 }, stdout);
    let outcome = run(&mut out);
    let flushed = out.flush().map_err(|error| Failure::writing("standard output", error));
    outcome.and_then(|value| flushed.map(|()| value))
}

/// Writes a file whole or not at all. The path `-` is standard output.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result {
    if path == "-" {
        return to_stdout(|out| out.write_all(bytes));
    }
    match fs::metadata(path) {
        // A device or a pipe must not be replaced.
        Ok(old) if !old.is_file() => fs::write(path, bytes),
        Ok(old) => fs::canonicalize(path)
            .and_then(|target| with_signals_blocked(|| replace(&target, bytes, Some(old.permissions())))),
        Err(_) => with_signals_blocked(|| replace(path, bytes, None)),
    }
    .map_err(|error| Failure::writing(path, error))
}

/// Refuses an output that would overwrite its own source.
pub fn check_not_source(source: &Path, output: &Path) -> Result {
    match (fs::canonicalize(source), fs::canonicalize(output)) {
        (Ok(a), Ok(b)) if a == b && a.is_file() => {
            Err(Failure::new(output, "the output would overwrite its source"))
        }
        _ => Ok(()),
    }
}

/// Blocks signals during `work`, so that Ctrl-C cannot leave a temporary file behind.
#[cfg(unix)]
fn with_signals_blocked(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    use nix::sys::signal::{SigSet, SigmaskHow};
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let outcome = work();
    before.thread_set_mask()?;
    outcome
}

#[cfg(not(unix))]
fn with_signals_blocked(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    work()
}

fn replace(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    // `tempfile`'s own way to create it would give permissions only to the owner.
    let mut temporary =
        tempfile::Builder::new().prefix(".longword").make_in(folder, |name| File::create_new(name))?;
    temporary.as_file_mut().write_all(bytes)?;
    if let Some(permissions) = permissions {
        temporary.as_file().set_permissions(permissions)?;
    }
    temporary.persist(path)?;
    Ok(())
}
