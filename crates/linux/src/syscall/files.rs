//! Opening files, and controlling descriptors.

use libc::{AT_FDCWD, O_CREAT, O_TRUNC, O_WRONLY};

use super::table::{HostPath, calls};
use super::{Call, directories, paths, proc};
use crate::abi::{self, Flock, Flock64};
use crate::descriptors::{Descriptor, SMALL_FILE_BYTES};
use crate::errno::{EBADF, EINVAL, EOVERFLOW, Result};
use crate::host::{self, FileHandle, MAX_HANDLE_BYTES, Plain, sys};
use crate::reserved;
use crate::sysroot::{Intent, Symlink};
use crate::wire::{Wire, swap_fields};

calls! { c;
    5 open(name: name, flags: hex, mode: oct) => open(c, AT_FDCWD, name, flags, mode);
    6 close(fd: int) => c.closing(fd, || c.host(sys::close(fd)));
    8 creat(name: name, mode: oct) => open(c, AT_FDCWD, name, (O_CREAT | O_WRONLY | O_TRUNC) as u32, mode);
    19 lseek(fd: int, offset: int, whence: uint) =>
        narrow(directories::seek(c, fd, offset.into(), whence)?).map(i32::cast_unsigned);
    36 sync() = sync;
    41 dup(fd: int) => c.copied(fd, c.host(sys::dup(fd)));
    42 pipe(fds: addr) => pipe(c, fds, 0);
    55 fcntl(fd: int, command: int, argument: hex);
    63 dup2(old: int, new: int);
    92 truncate(path: target, length: int) => truncate(c, &path, length.into());
    93 ftruncate(fd: int, length: int) => truncate_open(c, fd, length.into());
    118 fsync(fd: int) = fsync;
    140 _llseek(fd: int, offset: wide, result: addr, whence: uint) =>
        c.memory.write(result, directories::seek(c, fd, offset, whence)?);
    143 flock(fd: int, operation: hex) = flock;
    148 fdatasync(fd: int) = fdatasync;
    193 truncate64(path: target, length: wide) => truncate(c, &path, length);
    194 ftruncate64(fd: int, length: wide) => truncate_open(c, fd, length);
    239 fcntl64(fd: int, command: int, argument: hex) => fcntl(c, fd, command, argument);
    240 readahead(fd: int, offset: wide, count: uint) = readahead;
    246 fadvise64(fd: int, offset: wide, length: uint, advice: int) = fadvise64;
    267 fadvise64_64(fd: int, offset: wide, length: wide, advice: int) = fadvise64;
    288 openat(dirfd: int, name: name, flags: hex, mode: oct) => open(c, dirfd, name, flags, mode);
    307 sync_file_range(fd: int, offset: wide, length: wide, flags: hex) = sync_file_range;
    320 fallocate(fd: int, mode: hex, offset: wide, length: wide) = fallocate;
    326 dup3(old: int, new: int, flags: hex);
    327 pipe2(fds: addr, flags: hex) => pipe(c, fds, flags);
    340 name_to_handle_at(dirfd: int, name: name, handle: addr, mount: addr, flags: hex);
    341 open_by_handle_at(mount: int, handle: addr, flags: hex);
    343 syncfs(fd: int) = syncfs;
    353 memfd_create(name: text, flags: hex) = memfd_create;
    436 close_range(first: uint, last: uint, flags: hex);
}

/// The kernel's value, which the C library hides as zero on 64-bit hosts.
const HOST_LARGEFILE: i32 = if cfg!(target_arch = "x86_64") { 0o100000 } else { 0o400000 };
/// The flags of `open` whose values differ, the guest's first.
const OPEN_FLAGS: [(u32, u32); 4] = [
    (abi::O_DIRECTORY, libc::O_DIRECTORY as u32),
    (abi::O_NOFOLLOW, libc::O_NOFOLLOW as u32),
    (abi::O_DIRECT, libc::O_DIRECT as u32),
    (abi::O_LARGEFILE, HOST_LARGEFILE as u32),
];

fn translate_flags(flags: u32, pairs: [(u32, u32); 4]) -> u32 {
    let others = pairs.iter().fold(flags, |rest, (from, _)| rest & !from);
    pairs.iter().filter(|(from, _)| flags & from != 0).fold(others, |all, (_, to)| all | to)
}

pub fn host_flags(flags: u32) -> i32 {
    translate_flags(flags, OPEN_FLAGS) as i32
}

/// A value for a field or a result that is narrower on the guest.
pub fn narrow<T: TryInto<U>, U>(value: T) -> Result<U> {
    value.try_into().map_err(|_| EOVERFLOW)
}

impl Call<'_> {
    /// Makes a call that closes a descriptor. Our record is cleared both before and after, since another thread
    /// may use or reuse the number meanwhile.
    fn closing(&self, fd: i32, close: impl FnOnce() -> Result) -> Result {
        if reserved::all().any(|ours| ours == fd) {
            return Err(EBADF);
        }
        let known = self.descriptor(fd);
        let room = known.and_then(Descriptor::room);
        known.inspect(|known| known.forget());
        let outcome = close();
        known.inspect(|known| if outcome.is_ok() { known.forget_content() } else { known.set_room(room) });
        outcome
    }

    /// Notes that a call has given a copy of a descriptor.
    fn copied(&self, old: i32, outcome: Result) -> Result {
        let room = self.descriptor(old).and_then(Descriptor::room);
        outcome.inspect(|&new| {
            _ = self.descriptor(new as i32).inspect(|known| known.set_room(room.and(Some(0))))
        })
    }

    /// Gives the guest two new descriptors.
    pub(super) fn give_pair(&self, address: u32, fds: [i32; 2]) -> Result {
        self.memory.write(address, fds).inspect_err(|_| fds.into_iter().for_each(host::close))
    }
}

/// Closes the parts of the range that lie between our own descriptors.
fn close_range(c: &Call, first: u32, last: u32, flags: u32) -> Result {
    if flags & libc::CLOSE_RANGE_UNSHARE != 0 && !c.is_only_thread() {
        return Err(EINVAL);
    }
    let mut ours: Vec<_> =
        reserved::all().map(i32::cast_unsigned).filter(|fd| (first..=last).contains(fd)).collect();
    ours.sort_unstable();
    let mut start = first;
    for fd in ours {
        (start < fd).then(|| sys::close_range(start, fd - 1, flags).run()).transpose()?;
        start = fd + 1;
    }
    (start <= last || start == first).then(|| sys::close_range(start, last, flags).run()).transpose()?;
    if flags & libc::CLOSE_RANGE_CLOEXEC == 0 {
        (first..=last).map_while(|fd| c.descriptor(fd as i32)).for_each(Descriptor::forget);
    }
    Ok(0)
}

fn open(c: &Call, dirfd: i32, name: u32, guest_flags: u32, mode: u32) -> Result {
    let (name, flags) = (c.memory.read_path(name)?, host_flags(guest_flags));
    let changes = flags & (libc::O_ACCMODE | O_CREAT | O_TRUNC) != libc::O_RDONLY;
    if !changes && let Some(contents) = c.emulated_file(&name)? {
        return proc::open_bytes(&contents, flags);
    }
    let is_new = flags & (O_CREAT | libc::O_EXCL) == O_CREAT | libc::O_EXCL;
    let symlink = if flags & libc::O_NOFOLLOW != 0 || is_new { Symlink::NoFollow } else { Symlink::Follow };
    let path = c.locate(dirfd, name.clone(), symlink, if changes { Intent::Change } else { Intent::Open })?;
    let is_small = guest_flags & abi::O_LARGEFILE == 0 && flags & (libc::O_PATH | libc::O_DIRECTORY) == 0;
    let is_regular = |status: &libc::stat| status.st_mode & libc::S_IFMT == libc::S_IFREG;
    let is_too_large = |status: &libc::stat| is_regular(status) && status.st_size > SMALL_FILE_BYTES.into();
    if is_small && flags & O_TRUNC != 0 && !is_new {
        // Linux refuses before it truncates.
        if host::status_at(dirfd, &path, 0).as_ref().is_ok_and(is_too_large) {
            return Err(EOVERFLOW);
        }
    }
    let outcome = c.host(sys::openat(dirfd, &*path, flags, mode));
    c.note_search(&name, outcome);
    let fd = outcome? as i32;
    let status = is_small.then(|| host::status(fd).ok()).flatten().filter(is_regular);
    if status.as_ref().is_some_and(is_too_large) {
        host::close(fd);
        return Err(EOVERFLOW);
    }
    c.descriptor(fd)
        .inspect(|known| known.set_room(status.map(|status| SMALL_FILE_BYTES - status.st_size as u32)));
    outcome
}

fn name_to_handle_at(c: &Call, dirfd: i32, name: u32, handle: u32, mount: u32, flags: u32) -> Result {
    const AT_HANDLE_MNT_ID_UNIQUE: u32 = 1;
    let path = c.path(dirfd, name, paths::follow_on_request(flags as i32), Intent::Open)?;
    let (mut bytes, mut id) = (FileHandle::zeroed(), 0u64);
    bytes[..4].copy_from_slice(&c.memory.read::<u32>(handle)?.to_ne_bytes());
    let outcome = c.host(sys::name_to_handle_at(dirfd, &path, &mut bytes, &mut id, flags));
    if let Ok(_) | Err(EOVERFLOW) = outcome {
        swap_fields(&mut bytes, &[4, 4]);
        c.memory.write_bytes(handle, &bytes[..8 + outcome.map_or(0, |_| u32::get(&bytes) as usize)])?;
        match flags & AT_HANDLE_MNT_ID_UNIQUE {
            0 => c.memory.write(mount, id as u32)?,
            _ => c.memory.write(mount, id)?,
        };
    }
    outcome
}

fn open_by_handle_at(c: &Call, mount: i32, handle: u32, flags: u32) -> Result {
    let (mut bytes, length) = (FileHandle::zeroed(), c.memory.read::<u32>(handle)? as usize);
    c.memory.read_into(handle, &mut bytes[..8 + length.min(MAX_HANDLE_BYTES)])?;
    swap_fields(&mut bytes, &[4, 4]);
    c.host(sys::open_by_handle_at(mount, &bytes, host_flags(flags)))
}

fn pipe(c: &Call, address: u32, flags: u32) -> Result {
    let mut fds = [0; 2];
    c.host(sys::pipe2(&mut fds, host_flags(flags)))?;
    c.give_pair(address, fds)
}

/// Makes a call that advances a 64-bit offset, which may be null.
pub fn with_offset(c: &Call, address: u32, call: impl FnOnce(Option<&mut i64>) -> Result) -> Result {
    let mut position = c.memory.read_optional::<i64>(address)?;
    let count = call(position.as_mut())?;
    c.memory.write_optional(address, position.unwrap_or(0)).and(Ok(count))
}

fn fcntl(c: &Call, fd: i32, command: i32, argument: u32) -> Result {
    use libc::{F_GETLK, F_OFD_GETLK, F_OFD_SETLKW, F_SETLKW};

    match command {
        libc::F_DUPFD | libc::F_DUPFD_CLOEXEC => {
            c.copied(fd, c.host(sys::fcntl(fd, command, argument.cast_signed())))
        }
        libc::F_GETFL => {
            let flags = translate_flags(
                c.host(sys::fcntl(fd, command, 0))?,
                OPEN_FLAGS.map(|(guest, host)| (host, guest)),
            );
            Ok(flags & !c.descriptor(fd).and_then(Descriptor::room).map_or(0, |_| abi::O_LARGEFILE))
        }
        libc::F_SETFL => c.host(sys::fcntl(fd, command, host_flags(argument))),
        F_GETLK..=F_SETLKW => {
            let Flock { l_type, l_whence, l_start, l_len, l_pid } = c.memory.read(argument)?;
            let wanted = Flock64 { l_type, l_whence, l_start: l_start.into(), l_len: l_len.into(), l_pid };
            let Some(Flock64 { l_type, l_whence, l_start, l_len, l_pid }) = lock(c, fd, command, wanted)?
            else {
                return Ok(0);
            };
            c.memory.write(
                argument,
                Flock { l_type, l_whence, l_start: narrow(l_start)?, l_len: narrow(l_len)?, l_pid },
            )
        }
        abi::F_GETLK64..=abi::F_SETLKW64 | F_OFD_GETLK..=F_OFD_SETLKW => {
            let command = if command < F_OFD_GETLK { command - abi::F_GETLK64 + F_GETLK } else { command };
            lock(c, fd, command, c.memory.read(argument)?)?
                .map_or(Ok(0), |found| c.memory.write(argument, found))
        }
        sys::F_SETOWN_EX => c.host(sys::fcntl_owner(fd, command, &mut c.memory.read(argument)?)),
        sys::F_GETOWN_EX => {
            let mut owner = [0; 2];
            c.host(sys::fcntl_owner(fd, command, &mut owner))?;
            c.memory.write(argument, owner)
        }
        _ => c.host(sys::fcntl(fd, command, argument.cast_signed())),
    }
}

/// Sets or tests a record lock, and gives the result of a test.
fn lock(c: &Call, fd: i32, command: i32, wanted: Flock64) -> Result<Option<Flock64>> {
    let mut lock = libc::flock::zeroed();
    Flock64 {
        l_type: lock.l_type,
        l_whence: lock.l_whence,
        l_start: lock.l_start,
        l_len: lock.l_len,
        l_pid: lock.l_pid,
    } = wanted;
    c.host(sys::fcntl_lock(fd, command, &mut lock))?;
    let libc::flock { l_type, l_whence, l_start, l_len, l_pid } = lock;
    Ok([libc::F_GETLK, libc::F_OFD_GETLK].contains(&command).then_some(Flock64 {
        l_type,
        l_whence,
        l_start,
        l_len,
        l_pid,
    }))
}

fn truncate(c: &Call, path: &HostPath, length: i64) -> Result {
    let status = || host::status_at(AT_FDCWD, path.as_deref().unwrap_or_default(), 0);
    c.host(sys::truncate(path, length)).inspect(|_| c.memory.notice_truncation(status))
}

fn truncate_open(c: &Call, fd: i32, length: i64) -> Result {
    c.host(sys::ftruncate(fd, length)).inspect(|_| c.memory.notice_truncation(|| host::status(fd)))
}

fn dup2(c: &Call, old: i32, new: i32) -> Result {
    if old == new {
        c.host(sys::fcntl(old, libc::F_GETFD, 0)).and(Ok(new as u32))
    } else {
        dup3(c, old, new, 0)
    }
}

fn dup3(c: &Call, old: i32, new: i32, flags: u32) -> Result {
    c.copied(old, c.closing(new, || c.host(sys::dup3(old, new, flags))))
}
