//! Reading and writing, by any route. What comes from some descriptors needs the guest's byte order.

use std::cmp::min;

use longword::Permission;

use super::Call;
use super::files::{narrow, with_offset};
use super::table::calls;
use crate::abi::IoVector;
use crate::descriptors::{Content, Descriptor, SMALL_FILE_BYTES};
use crate::errno::{EFBIG, EINVAL, EMSGSIZE, Result};
use crate::host::{self, IoVec, sys};
use crate::memory::buffer;
use crate::netlink;
use crate::wire::swap_fields;

calls! { c;
    3 read(fd: int, address: addr, count: uint);
    4 write(fd: int, address: addr, count: uint);
    145 readv(fd: int, vectors: addr, count: uint) =>
        c.receive(fd, c.buffers(vectors, count)?, |vectors| c.host(sys::readv(fd, vectors)));
    146 writev(fd: int, vectors: addr, count: uint) =>
        c.send(fd, c.buffers(vectors, count)?, None, |vectors| c.host(sys::writev(fd, vectors)));
    180 pread64(fd: int, buffer: sink, offset: wide) = pread64;
    181 pwrite64(fd: int, address: addr, count: uint, offset: wide) =>
        c.host(sys::pwrite64(fd, &c.source(address, c.limit_write(fd, Some(offset), count)?), offset));
    187 sendfile(to: int, from: int, offset: addr, count: uint);
    236 sendfile64(to: int, from: int, offset: addr, count: uint);
    306 splice(from: int, start: addr, to: int, end: addr, count: uint, flags: hex);
    308 tee(from: int, to: int, count: uint, flags: hex) = tee;
    309 vmsplice(fd: int, vectors: addr, count: uint, flags: hex);
    329 preadv(fd: int, vectors: addr, count: uint, low: uint, high: uint);
    330 pwritev(fd: int, vectors: addr, count: uint, low: uint, high: uint);
    376 copy_file_range(from: int, start: addr, to: int, end: addr, count: uint, flags: hex);
    377 preadv2(fd: int, vectors: addr, count: uint, low: uint, high: uint, flags: hex);
    378 pwritev2(fd: int, vectors: addr, count: uint, low: uint, high: uint, flags: hex);
}

fn read(c: &Call, fd: i32, address: u32, count: u32) -> Result {
    match c.content(fd)? {
        Content::Bytes => c.host(sys::read(fd, &c.sink(address, count))),
        _ => c.receive(fd, Buffers::one(address, count), |vectors| c.host(sys::readv(fd, vectors))),
    }
}

fn write(c: &Call, fd: i32, address: u32, count: u32) -> Result {
    match c.content(fd)? {
        Content::Bytes => c.host(sys::write(fd, &c.source(address, c.limit_write(fd, None, count)?))),
        _ => c.send(fd, Buffers::one(address, count), None, |vectors| c.host(sys::writev(fd, vectors))),
    }
}

fn preadv(c: &Call, fd: i32, vectors: u32, count: u32, low: u32, high: u32) -> Result {
    c.receive(fd, c.buffers(vectors, count)?, |vectors| c.host(sys::preadv(fd, vectors, join(low, high))))
}

fn pwritev(c: &Call, fd: i32, vectors: u32, count: u32, low: u32, high: u32) -> Result {
    let (buffers, offset) = (c.buffers(vectors, count)?, join(low, high));
    c.send(fd, buffers, Some(offset), |vectors| c.host(sys::pwritev(fd, vectors, offset)))
}

fn preadv2(c: &Call, fd: i32, vectors: u32, count: u32, low: u32, high: u32, flags: u32) -> Result {
    let (buffers, offset) = (c.buffers(vectors, count)?, join(low, high));
    c.receive(fd, buffers, |vectors| c.host(sys::preadv2(fd, vectors, offset, 0, flags)))
}

/// An offset of -1 means the descriptor's own.
fn pwritev2(c: &Call, fd: i32, vectors: u32, count: u32, low: u32, high: u32, flags: u32) -> Result {
    let (buffers, offset) = (c.buffers(vectors, count)?, join(low, high));
    let write = |vectors: &[IoVec]| c.host(sys::pwritev2(fd, vectors, offset, 0, flags));
    c.send(fd, buffers, (offset != -1).then_some(offset), write)
}

fn sendfile(c: &Call, to: i32, from: i32, offset: u32, count: u32) -> Result {
    let mut position = c.memory.read_optional::<i32>(offset)?.map(i64::from);
    let sent = c.host(sys::sendfile(to, from, position.as_mut(), c.limit_copy(from, to, 0, count)?))?;
    c.memory.write_optional(offset, narrow::<_, i32>(position.unwrap_or(0))?).and(Ok(sent))
}

fn sendfile64(c: &Call, to: i32, from: i32, offset: u32, count: u32) -> Result {
    let count = c.limit_copy(from, to, 0, count)?;
    with_offset(c, offset, |offset| c.host(sys::sendfile(to, from, offset, count)))
}

fn splice(c: &Call, from: i32, start: u32, to: i32, end: u32, count: u32, flags: u32) -> Result {
    let count = c.limit_copy(from, to, end, count)?;
    with_offset(c, start, |start| {
        with_offset(c, end, |end| c.host(sys::splice(from, start, to, end, count, flags)))
    })
}

fn copy_file_range(c: &Call, from: i32, start: u32, to: i32, end: u32, count: u32, flags: u32) -> Result {
    let count = c.limit_copy(from, to, end, count)?;
    with_offset(c, start, |start| {
        with_offset(c, end, |end| c.host(sys::copy_file_range(from, start, to, end, count, flags)))
    })
}

fn vmsplice(c: &Call, fd: i32, vectors: u32, count: u32, flags: u32) -> Result {
    let needed = if host::is_read_only(fd)? { Permission::ReadWrite } else { Permission::Read };
    c.buffers(vectors, count)?.lend(c, needed, |vectors| c.host(sys::vmsplice(fd, vectors, flags)))
}

/// The most that is translated at once.
const MAX_RECORD_BYTES: usize = 1 << 20;
/// The fields of `struct signalfd_siginfo`, which has 128 bytes.
const SIGNAL_FIELDS: &[usize] = &[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 8, 8, 8, 8, 2];

fn join(low: u32, high: u32) -> i64 {
    (u64::from(high) << 32 | u64::from(low)) as i64
}

/// Places in guest memory that are filled or emptied in order.
pub struct Buffers(Vec<IoVector>);

impl Buffers {
    pub fn one(iov_base: u32, iov_len: u32) -> Self {
        Self(vec![IoVector { iov_base, iov_len }])
    }

    fn length(&self) -> usize {
        self.0.iter().map(|vector| vector.iov_len as usize).sum()
    }

    /// Gives `call` the buffers as the host takes them.
    fn lend(&self, c: &Call, needed: Permission, call: impl FnOnce(&[IoVec]) -> Result) -> Result {
        if self.0.iter().any(|vector| vector.iov_len.cast_signed() < 0) {
            return Err(EINVAL);
        }
        let lent_buffers =
            c.memory.lend_all(self.0.iter().map(|vector| (vector.iov_base, vector.iov_len)), needed);
        call(&lent_buffers.iter().map(IoVec::new).collect::<Vec<_>>())
    }

    fn truncate(&mut self, mut length: u32) {
        for vector in &mut self.0 {
            vector.iov_len = vector.iov_len.min(length);
            length -= vector.iov_len;
        }
    }

    fn scatter(&self, c: &Call, mut bytes: &[u8]) -> Result<()> {
        self.0.iter().try_for_each(|vector| {
            let part = bytes.split_off(..min(vector.iov_len as usize, bytes.len()));
            c.memory.write_bytes(vector.iov_base, part.unwrap_or_default())
        })
    }
}

/// Swaps the records of an event descriptor. Only `eventfd` and `timerfd` give eight bytes, and of the others
/// only `inotify` answers `FIONREAD`.
fn events_for_guest(fd: i32, mut bytes: &mut [u8]) {
    if bytes.len() == 8 {
        return bytes.reverse();
    }
    let is_inotify = sys::bytes_to_read(fd, &mut 0).run().is_ok();
    while let Some(&name_length) = bytes.get(12..).and_then(<[u8]>::first_chunk) {
        let (fields, size) = match is_inotify {
            true => (&[4; 4][..], 16 + u32::from_ne_bytes(name_length) as usize),
            false => (SIGNAL_FIELDS, 128),
        };
        let Some(record) = bytes.split_off_mut(..size) else { break };
        swap_fields(record, fields);
    }
}

impl Call<'_> {
    /// Our record of a descriptor. There is none in the child of a `vfork`, whose descriptors are its own.
    #[inline]
    pub(super) fn descriptor(&self, fd: i32) -> Option<&Descriptor> {
        self.process.descriptors.0.get(fd as usize).filter(|_| !self.thread.is_vfork_child)
    }

    #[inline]
    pub(super) fn content(&self, fd: i32) -> Result<Content> {
        self.descriptor(fd).map_or_else(|| Content::of(fd), |known| known.content(fd))
    }

    /// An array of `struct iovec`.
    pub(super) fn buffers(&self, address: u32, count: u32) -> Result<Buffers> {
        if count > libc::UIO_MAXIOV as u32 {
            return Err(EINVAL);
        }
        self.memory.read_all(address, count).map(Buffers)
    }

    /// Has `read` fill the buffers.
    pub(super) fn receive(&self, fd: i32, buffers: Buffers, read: impl FnOnce(&[IoVec]) -> Result) -> Result {
        let content = self.content(fd)?;
        if content == Content::Bytes {
            return buffers.lend(self, Permission::ReadWrite, read);
        }
        let mut bytes = buffer(buffers.length().min(MAX_RECORD_BYTES))?;
        let length =
            self.thread.signals.with_faults_pending_on_host(|| read(&[IoVec::new(&mut bytes[..])]))?;
        bytes.truncate(length as usize);
        match content {
            Content::Netlink => netlink::for_guest(&mut bytes),
            _ => events_for_guest(fd, &mut bytes),
        }
        buffers.scatter(self, &bytes).and(Ok(length))
    }

    /// Has `write` empty the buffers, at an offset or else at the descriptor's own.
    pub(super) fn send(
        &self,
        fd: i32,
        mut buffers: Buffers,
        offset: Option<i64>,
        write: impl FnOnce(&[IoVec]) -> Result,
    ) -> Result {
        let content = self.content(fd)?;
        if content == Content::Bytes {
            if let Ok(length @ ..=SMALL_FILE_BYTES) = buffers.length().try_into() {
                buffers.truncate(self.limit_write(fd, offset, length)?);
            }
            return buffers.lend(self, Permission::Read, write);
        }
        if buffers.length() > MAX_RECORD_BYTES {
            return Err(if content == Content::Netlink { EMSGSIZE } else { EINVAL });
        }
        let read = |vector: &IoVector| self.memory.read_bytes(vector.iov_base, vector.iov_len as usize);
        let mut parts = buffers.0.iter().map(read).collect::<Result<Vec<_>>>()?;
        if content == Content::Netlink {
            parts = vec![parts.concat()];
            netlink::for_host(&mut parts[0])?;
        } else {
            parts.iter_mut().for_each(|count| swap_fields(count, &[8]));
        }
        write(&parts.iter_mut().map(|part| IoVec::new(&mut part[..])).collect::<Vec<_>>())
    }

    /// Shortens a write to the 2 GiB that a file without `O_LARGEFILE` may have. The host applies no such
    /// limit.
    #[inline]
    fn limit_write(&self, fd: i32, offset: Option<i64>, count: u32) -> Result {
        let Some((known, mut room)) = self.descriptor(fd).and_then(|known| Some((known, known.room()?)))
        else {
            return Ok(count);
        };
        if offset.is_some() || room < count {
            let position = match offset {
                _ if host::open_flags(fd)? & libc::O_APPEND != 0 => host::status(fd)?.st_size,
                Some(offset) => offset,
                None => sys::lseek(fd, 0, libc::SEEK_CUR).run().unwrap_or(0) as i64,
            };
            room =
                i64::from(SMALL_FILE_BYTES).saturating_sub(position).clamp(0, SMALL_FILE_BYTES.into()) as u32;
        }
        if offset.is_none() {
            known.set_room(Some(room.saturating_sub(count)));
        }
        if room == 0 && count > 0 { Err(EFBIG) } else { Ok(count.min(room)) }
    }

    /// The same for a copy within the host, which is refused if its data would need swapping. `offset` is the
    /// address of the target's offset, or null.
    fn limit_copy(&self, from: i32, to: i32, offset: u32, count: u32) -> Result {
        if self.content(from)? != Content::Bytes || self.content(to)? != Content::Bytes {
            return Err(EINVAL);
        }
        self.limit_write(to, self.memory.read_optional(offset)?, count)
    }
}
