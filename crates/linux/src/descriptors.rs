//! What we track about the guest's descriptors: which need their data translated, and which lack `O_LARGEFILE`.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use crate::errno::Result;
use crate::host;

/// The largest offset of a file that was opened without `O_LARGEFILE`.
pub const SMALL_FILE_BYTES: u32 = i32::MAX as u32;
const LARGE: u32 = u32::MAX;

/// The kind of data that a descriptor carries, which decides whether its byte order must change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Bytes = 1,
    /// The records of `eventfd`, `timerfd`, `signalfd` or `inotify`.
    Events,
    Netlink,
}

impl Content {
    /// Finds the kind with `fstat`, so that no `/proc` is needed.
    pub fn of(fd: i32) -> Result<Self> {
        Ok(match host::status(fd)?.st_mode & libc::S_IFMT {
            0 => Self::Events,
            libc::S_IFSOCK if host::socket_family(fd) == Ok(libc::AF_NETLINK) => Self::Netlink,
            _ => Self::Bytes,
        })
    }
}

pub struct Descriptor {
    /// A [`Content`], or zero. It is found at first use, so that it is right however the descriptor came.
    content: AtomicU8,
    /// For a file that was opened without `O_LARGEFILE`, how much can be written before we must look again.
    room: AtomicU32,
}

impl Descriptor {
    #[inline]
    pub fn content(&self, fd: i32) -> Result<Content> {
        match self.content.load(Relaxed) {
            0 => Content::of(fd).inspect(|&found| self.content.store(found as u8, Relaxed)),
            known => Ok([Content::Bytes, Content::Events, Content::Netlink][usize::from(known) - 1]),
        }
    }

    /// None unless the file was opened without `O_LARGEFILE`.
    #[inline]
    pub fn room(&self) -> Option<u32> {
        Some(self.room.load(Relaxed)).filter(|&room| room != LARGE)
    }

    pub fn set_room(&self, room: Option<u32>) {
        self.room.store(room.unwrap_or(LARGE), Relaxed);
    }

    pub fn forget_content(&self) {
        self.content.store(0, Relaxed);
    }

    pub fn forget(&self) {
        self.forget_content();
        self.set_room(None);
    }
}

/// The descriptors below 1024. Any other has its [`Content`] found at each use, and no limit on its size.
pub struct Descriptors(pub [Descriptor; 1024]);

impl Descriptors {
    pub fn new() -> Self {
        Self([const { Descriptor { content: AtomicU8::new(0), room: AtomicU32::new(LARGE) } }; _])
    }
}
