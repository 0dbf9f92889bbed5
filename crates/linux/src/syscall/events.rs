//! Descriptors from which structures are read, which need the guest's byte order.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::Call;
use super::files::host_flags;
use super::table::{calls, host};
use crate::errno::Result;
use crate::host::{self, input, output};
use crate::signal::SET_BYTES;
use crate::wire::swap_fields;

calls! { c;
    284 inotify_init() => host!(c, SYS_inotify_init1, 0);
    285 inotify_add_watch(fd: int, path: path, mask: hex) = SYS_inotify_add_watch;
    286 inotify_rm_watch(fd: int, watch: int) = SYS_inotify_rm_watch;
    317 signalfd(fd: int, set: addr, size: uint) => host!(c, SYS_signalfd4, fd, input(&c.signal_set(set, size)?), SET_BYTES, 0);
    319 eventfd(count: uint) => host!(c, SYS_eventfd2, count, 0);
    323 signalfd4(fd: int, set: addr, size: uint, flags: hex) => host!(c, SYS_signalfd4, fd, input(&c.signal_set(set, size)?), SET_BYTES, flags);
    324 eventfd2(count: uint, flags: hex) => host!(c, SYS_eventfd2, count, host_flags(flags));
    328 inotify_init1(flags: hex) = SYS_inotify_init1;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Bytes = 1,
    Counter,
    Signals,
    FileEvents,
}

/// What the first descriptors hold, or zero. It is found at first use, so that it is right however a
/// descriptor came to the guest.
pub struct Contents([AtomicU8; 1024]);

impl Contents {
    pub fn new() -> Self {
        Self([const { AtomicU8::new(0) }; _])
    }
}

impl Call<'_> {
    /// Makes a call that closes these descriptors. Another thread may use one just before, or get it anew just after.
    pub(super) fn closing(&self, first: u32, last: u32, close: impl FnOnce() -> Result) -> Result {
        let slots = self.process.contents.0.iter().take(last as usize + 1).skip(first as usize);
        let forget = || slots.clone().for_each(|slot| slot.store(0, Relaxed));
        forget();
        let outcome = close();
        forget();
        outcome
    }
}

fn content(c: &Call, fd: i32) -> Result<Content> {
    use Content::*;
    // The child of a vfork has descriptors of its own.
    let slot = c.process.contents.0.get(fd as usize).filter(|_| !c.thread.borrows_memory);
    if let Some(known @ 1..) = slot.map(|slot| slot.load(Relaxed)) {
        return Ok([Bytes, Counter, Signals, FileEvents][usize::from(known) - 1]);
    }
    let is_anonymous = host::status(fd)?.st_mode & libc::S_IFMT == 0;
    let name = is_anonymous.then(|| std::fs::read_link(format!("/proc/thread-self/fd/{fd}")).ok()).flatten();
    let found = match name.as_deref().and_then(|name| name.to_str()?.strip_prefix("anon_inode:")) {
        Some("[eventfd]" | "[timerfd]") => Counter,
        Some("[signalfd]") => Signals,
        Some("inotify") => FileEvents,
        _ => Bytes,
    };
    slot.inspect(|slot| slot.store(found as u8, Relaxed));
    Ok(found)
}

/// The fields of `struct signalfd_siginfo`, which has 128 bytes.
const SIGNAL_FIELDS: &[usize] = &[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 8, 8, 8, 8, 2];

pub fn read(c: &Call, fd: i32, buffer: u32, count: u32) -> Result {
    let content = content(c, fd)?;
    if content == Content::Bytes {
        return host!(c, SYS_read, fd, c.memory.at(buffer), count);
    }
    let mut bytes = vec![0u8; count.min(1 << 16) as usize];
    let length = host!(c, SYS_read, fd, output(&mut *bytes), bytes.len())?;
    bytes.truncate(length as usize);
    let mut rest = &mut bytes[..];
    while !rest.is_empty() {
        let (fields, size) = match content {
            Content::Signals => (SIGNAL_FIELDS, 128),
            // The last field is the length of the name that follows.
            Content::FileEvents => {
                (&[4; 4][..], 16 + u32::from_ne_bytes(std::array::from_fn(|index| rest[12 + index])) as usize)
            }
            _ => (&[8][..], 8),
        };
        let Some(record) = rest.split_off_mut(..size) else { break };
        swap_fields(record, fields);
    }
    c.memory.write_bytes(buffer, &bytes).and(Ok(length))
}

pub fn write(c: &Call, fd: i32, buffer: u32, count: u32) -> Result {
    if count >= 8 && content(c, fd)? == Content::Counter {
        return host!(c, SYS_write, fd, input(&c.memory.read::<u64>(buffer)?), 8);
    }
    host!(c, SYS_write, fd, c.memory.at(buffer), count)
}
