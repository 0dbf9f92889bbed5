//! Our own messages. They go to the standard error with which the user started us, and never into a file
//! that the guest has put in its place.

use std::fmt::Display;
use std::sync::OnceLock;

use crate::errno::EINTR;
use crate::host::{self, sys};
use crate::reserved;

/// A file's device and inode.
pub type Identity = [u64; 2];
/// The identity of a closed descriptor, which no file has.
const CLOSED: Identity = [0; 2];

static DESTINATION: OnceLock<Identity> = OnceLock::new();

fn identity(fd: i32) -> Identity {
    host::status(fd).map_or(CLOSED, |status| [status.st_dev, status.st_ino])
}

/// Chooses the file for messages: the one inherited through `execve`, or else standard error.
pub fn start(inherited: Option<Identity>) {
    DESTINATION.get_or_init(|| inherited.unwrap_or_else(|| identity(libc::STDERR_FILENO)));
}

pub fn destination() -> Identity {
    DESTINATION.get().copied().unwrap_or(CLOSED)
}

/// Writes a line in one piece. The standard library's lock might not survive a fork.
pub fn line(text: impl Display) {
    bytes(format!("{text}\n").as_bytes());
}

/// Writes without allocating, so a signal handler may call this.
pub fn bytes(mut text: &[u8]) {
    let fd = reserved::REPORTS.get().unwrap_or(libc::STDERR_FILENO);
    if DESTINATION.get().is_some_and(|&wanted| wanted != identity(fd)) {
        return;
    }
    while !text.is_empty() {
        match sys::write(fd, text).run() {
            Ok(written @ 1..) => text = &text[written..],
            Err(EINTR) => {}
            _ => return,
        }
    }
}
