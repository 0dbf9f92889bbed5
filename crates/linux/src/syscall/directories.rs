//! Names in the file system, and reading directories.

use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::Relaxed;

use libc::{AT_FDCWD, AT_REMOVEDIR, SEEK_CUR, SEEK_SET};
use longword::Permission;

use super::table::{HostPath, calls};
use super::{Call, paths, proc};
use crate::errno::{EINVAL, Result};
use crate::host::{self, sys};
use crate::sysroot::{Intent, Symlink};
use crate::wire::Wire;

calls! { c;
    9 link(old: entry, new: entry) => c.host(sys::linkat(AT_FDCWD, &old, AT_FDCWD, &new, 0));
    10 unlink(path: entry) => c.host(sys::unlinkat(AT_FDCWD, &path, 0));
    12 chdir(name: name) => c.host(sys::chdir(&c.path(AT_FDCWD, name, Symlink::Follow, Intent::Open)?));
    14 mknod(path: entry, mode: oct, device: hex) => c.host(sys::mknodat(AT_FDCWD, &path, mode, device));
    33 access(path: path, mode: hex) => c.host(sys::faccessat(AT_FDCWD, &path, mode));
    38 rename(old: entry, new: entry) => c.host(sys::renameat2(AT_FDCWD, &old, AT_FDCWD, &new, 0));
    39 mkdir(path: entry, mode: oct) => c.host(sys::mkdirat(AT_FDCWD, &path, mode));
    40 rmdir(path: entry) => c.host(sys::unlinkat(AT_FDCWD, &path, AT_REMOVEDIR));
    60 umask(mask: oct) = umask;
    83 symlink(target: text, path: entry) => c.host(sys::symlinkat(&target, AT_FDCWD, &path));
    85 readlink(name: name, buffer: addr, size: int) => read_link(c, AT_FDCWD, name, buffer, size);
    133 fchdir(fd: int) = fchdir;
    141 getdents(fd: int, buffer: addr, size: uint) => list(c, fd, buffer, size, |entry| entry.narrow());
    183 getcwd(buffer: sink) = getcwd;
    220 getdents64(fd: int, buffer: addr, size: uint) => list(c, fd, buffer, size, |entry| entry.wide());
    289 mkdirat(dirfd: dirfd, path: entry, mode: oct) = mkdirat;
    290 mknodat(dirfd: dirfd, path: entry, mode: oct, device: hex) = mknodat;
    294 unlinkat(dirfd: dirfd, path: entry, flags: hex) = unlinkat;
    295 renameat(from: dirfd, old: entry, to: dirfd, new: entry) =>
        c.host(sys::renameat2(from, &old, to, &new, 0));
    296 linkat(from: int, old: name, to: dirfd, new: entry, flags: hex);
    297 symlinkat(target: text, dirfd: dirfd, path: entry) = symlinkat;
    298 readlinkat(dirfd: int, name: name, buffer: addr, size: int) =>
        read_link(c, dirfd, name, buffer, size);
    300 faccessat(dirfd: dirfd, path: path, mode: hex) = faccessat;
    351 renameat2(from: dirfd, old: entry, to: dirfd, new: entry, flags: hex) = renameat2;
    439 faccessat2(dirfd: int, name: name, mode: hex, flags: hex);
}

fn read_link(c: &Call, dirfd: i32, name: u32, buffer: u32, size: i32) -> Result {
    let name = c.memory.read_path(name)?;
    if proc::in_own_directory(&name) == Some("exe") && size > 0 {
        let target = c.process.executable.as_os_str().as_bytes();
        let length = target.len().min(size as usize);
        return c.memory.write_bytes(buffer, &target[..length]).map(|()| length as u32);
    }
    let path = c.locate(dirfd, name, Symlink::NoFollow, Intent::Read)?;
    c.host(sys::readlinkat(dirfd, &*path, &c.sink(buffer, size.max(0) as u32)))
}

/// The most that is read from a directory at once.
const BATCH_BYTES: usize = 1 << 16;

struct Entry<'a> {
    inode: u64,
    /// The position of the next entry.
    next: i64,
    kind: u8,
    /// With the zeros that pad the host's record.
    name: &'a [u8],
}

impl Entry<'_> {
    /// glibc's `readdir` fails on a number that needs more than 32 bits, unless built for large files.
    fn short_inode(&self) -> u32 {
        (self.inode ^ self.inode >> 32).max(self.inode.min(1)) as u32
    }

    /// A `struct linux_dirent64`.
    fn wide(&self) -> Vec<u8> {
        let head = [u64::from(self.short_inode()), fold(self.next) as u64].to_bytes();
        [&head, &((19 + self.name.len()) as u16).to_bytes(), &[self.kind][..], self.name].concat()
    }

    /// A `struct linux_dirent`, which ends with the kind.
    fn narrow(&self) -> Vec<u8> {
        let head = [self.short_inode(), fold(self.next) as u32].to_bytes();
        [&head, &((11 + self.name.len()) as u16).to_bytes(), self.name, &[self.kind]].concat()
    }
}

fn entries(mut bytes: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    std::iter::from_fn(move || {
        let (inode, rest) = bytes.split_first_chunk()?;
        let (next, rest) = rest.split_first_chunk()?;
        let (&[low, high, kind], _) = rest.split_first_chunk()?;
        let (record, others) = bytes.split_at_checked(u16::from_ne_bytes([low, high]).into())?;
        bytes = others;
        Some(Entry {
            inode: u64::from_ne_bytes(*inode),
            next: i64::from_ne_bytes(*next),
            kind,
            name: record.get(19..)?,
        })
    })
}

/// A position in 31 bits. File systems such as ext4 give a 64-bit process hashes, in rising order.
fn fold(position: i64) -> i32 {
    i32::try_from(position).unwrap_or((position >> 32).max(1) as i32)
}

fn list<F: Fn(&Entry<'_>) -> Vec<u8>>(c: &Call, fd: i32, buffer: u32, size: u32, record: F) -> Result {
    let mut batch = vec![0u8; BATCH_BYTES.min(size as usize)];
    c.memory.check(buffer, batch.len(), Permission::ReadWrite)?;
    let length = c.host(sys::getdents64(fd, &mut batch))? as usize;
    if entries(&batch[..length]).any(|entry| entry.next > i32::MAX.into()) {
        c.process.folds_positions.store(true, Relaxed);
    }
    let records: Vec<u8> = entries(&batch[..length]).flat_map(|entry| record(&entry)).collect();
    c.memory.write_bytes(buffer, &records).map(|()| records.len() as u32)
}

fn seek_host(fd: i32, offset: i64, whence: i32) -> Result<i64> {
    sys::lseek(fd, offset, whence).run().map(|position| position as i64)
}

/// `lseek`. A folded position is found again by reading the directory up to it.
pub fn seek(c: &Call, fd: i32, offset: i64, whence: u32) -> Result<i64> {
    let whence = whence as i32;
    if let Some(known) = c.descriptor(fd).filter(|known| known.room().is_some()) {
        known.set_room(Some(0));
        return seek_host(fd, offset, whence);
    }
    if !c.process.folds_positions.load(Relaxed) || host::status(fd)?.st_mode & libc::S_IFMT != libc::S_IFDIR {
        return seek_host(fd, offset, whence);
    }
    match (whence, i32::try_from(offset)) {
        (SEEK_SET, Ok(wanted @ 1..)) => {
            let mut batch = vec![0u8; BATCH_BYTES];
            seek_host(fd, 0, SEEK_SET)?;
            loop {
                let length = sys::getdents64(fd, &mut batch).run()?;
                let reached =
                    |next: &i64| *next == offset || *next > i32::MAX.into() && fold(*next) >= wanted;
                let found = entries(&batch[..length]).map(|entry| entry.next).find(reached);
                if found.is_some() || length == 0 {
                    return seek_host(fd, found.unwrap_or(offset), SEEK_SET).and(Ok(offset));
                }
            }
        }
        (SEEK_SET | SEEK_CUR | libc::SEEK_END, _) => {
            seek_host(fd, offset, whence).map(|position| fold(position).into())
        }
        _ => Err(EINVAL),
    }
}

fn linkat(c: &Call, from: i32, old: u32, to: i32, new: HostPath, flags: u32) -> Result {
    let old = c.path(from, old, paths::follow_on_request(flags as i32), Intent::Change)?;
    c.host(sys::linkat(from, &old, to, &new, flags))
}

fn faccessat2(c: &Call, dirfd: i32, name: u32, mode: u32, flags: u32) -> Result {
    let path = c.path(dirfd, name, paths::follow_by_default(flags as i32), Intent::Read)?;
    c.host(sys::faccessat2(dirfd, &path, mode, flags))
}
