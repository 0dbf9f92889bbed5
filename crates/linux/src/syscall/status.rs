//! The attributes of files and file systems.

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW};

use super::Call;
use super::files::narrow;
use super::paths::follow_by_default;
use super::table::{HostPath, calls};
use super::time::TimeWidth::{self, Time32, Time64};
use crate::abi::{Stat, Stat64, Statfs, Statfs64, to_id16};
use crate::errno::{EINVAL, Result};
use crate::host::{self, Plain, sys};
use crate::sysroot::Intent;
use crate::wire::{Wire, swap_fields};

calls! { c;
    15 chmod(path: target, mode: oct) => c.host(sys::fchmodat(AT_FDCWD, &path, mode));
    16 chown(path: target, user: id16, group: id16) => c.host(sys::fchownat(AT_FDCWD, &path, user, group, 0));
    30 utime(path: target, times: addr);
    94 fchmod(fd: int, mode: oct) = fchmod;
    95 fchown(fd: int, user: id16, group: id16) = fchown;
    99 statfs(path: path, buffer: addr) =>
        c.memory.write(buffer, to_statfs(host_statfs(|to| c.host(sys::statfs(&path, to)))?)?);
    100 fstatfs(fd: int, buffer: addr) =>
        c.memory.write(buffer, to_statfs(host_statfs(|to| c.host(sys::fstatfs(fd, to)))?)?);
    106 stat(name: name, buffer: addr) => c.memory.write(buffer, to_stat(&stat_at(c, AT_FDCWD, name, 0)?)?);
    107 lstat(name: name, buffer: addr) =>
        c.memory.write(buffer, to_stat(&stat_at(c, AT_FDCWD, name, AT_SYMLINK_NOFOLLOW)?)?);
    108 fstat(fd: int, buffer: addr) => c.memory.write(buffer, to_stat(&host::status(fd)?)?);
    182 lchown(path: entry, user: id16, group: id16) =>
        c.host(sys::fchownat(AT_FDCWD, &path, user, group, AT_SYMLINK_NOFOLLOW));
    195 stat64(name: name, buffer: addr) =>
        c.memory.write(buffer, to_stat64(&stat_at(c, AT_FDCWD, name, 0)?));
    196 lstat64(name: name, buffer: addr) =>
        c.memory.write(buffer, to_stat64(&stat_at(c, AT_FDCWD, name, AT_SYMLINK_NOFOLLOW)?));
    197 fstat64(fd: int, buffer: addr) => c.memory.write(buffer, to_stat64(&host::status(fd)?));
    198 chown32(path: target, user: int, group: int) =>
        c.host(sys::fchownat(AT_FDCWD, &path, user, group, 0));
    207 fchown32(fd: int, user: int, group: int) = fchown;
    212 lchown32(path: entry, user: int, group: int) =>
        c.host(sys::fchownat(AT_FDCWD, &path, user, group, AT_SYMLINK_NOFOLLOW));
    223 setxattr(path: target, name: text, value: source, flags: hex) = setxattr;
    224 lsetxattr(path: entry, name: text, value: source, flags: hex) = lsetxattr;
    225 fsetxattr(fd: int, name: text, value: source, flags: hex) = fsetxattr;
    226 getxattr(path: path, name: text, value: sink) = getxattr;
    227 lgetxattr(path: link, name: text, value: sink) = lgetxattr;
    228 fgetxattr(fd: int, name: text, value: sink) = fgetxattr;
    229 listxattr(path: path, list: sink) = listxattr;
    230 llistxattr(path: link, list: sink) = llistxattr;
    231 flistxattr(fd: int, list: sink) = flistxattr;
    232 removexattr(path: target, name: text) = removexattr;
    233 lremovexattr(path: entry, name: text) = lremovexattr;
    234 fremovexattr(fd: int, name: text) = fremovexattr;
    263 statfs64(path: path, size: uint, buffer: addr) =>
        write_statfs64(c, size, buffer, host_statfs(|to| c.host(sys::statfs(&path, to)))?);
    264 fstatfs64(fd: int, size: uint, buffer: addr) =>
        write_statfs64(c, size, buffer, host_statfs(|to| c.host(sys::fstatfs(fd, to)))?);
    266 utimes(path: target, times: addr) => set_times(c, AT_FDCWD, &path, microsecond_times(c, times)?, 0);
    291 fchownat(dirfd: int, name: name, user: int, group: int, flags: hex) =>
        c.host(sys::fchownat(dirfd, &to_change(c, dirfd, name, flags)?, user, group, flags));
    292 futimesat(dirfd: dirfd, path: target, times: addr) =>
        set_times(c, dirfd, &path, microsecond_times(c, times)?, 0);
    293 fstatat64(dirfd: int, name: name, buffer: addr, flags: hex) =>
        c.memory.write(buffer, to_stat64(&stat_at(c, dirfd, name, flags as i32)?));
    299 fchmodat(dirfd: dirfd, path: target, mode: oct) = fchmodat;
    316 utimensat(dirfd: int, name: name, times: addr, flags: hex) =>
        set_times(c, dirfd, &to_change(c, dirfd, name, flags)?, exact_times(c, Time32, times)?, flags);
    379 statx(dirfd: int, name: name, flags: hex, mask: hex, buffer: addr) =>
        statx(c, dirfd, name, flags as i32, mask, buffer);
    412 utimensat_time64(dirfd: int, name: name, times: addr, flags: hex) =>
        set_times(c, dirfd, &to_change(c, dirfd, name, flags)?, exact_times(c, Time64, times)?, flags);
}

fn to_change(c: &Call, dirfd: i32, name: u32, flags: u32) -> Result<HostPath> {
    c.path(dirfd, name, follow_by_default(flags as i32), Intent::Change)
}

fn stat_at(c: &Call, dirfd: i32, name: u32, flags: i32) -> Result<libc::stat> {
    let (path, mut status) =
        (c.path(dirfd, name, follow_by_default(flags), Intent::Read)?, libc::stat::zeroed());
    c.host(sys::newfstatat(dirfd, &path, &mut status, flags)).and(Ok(status))
}

#[allow(clippy::unnecessary_cast, reason = "the hosts' fields differ in width")]
fn to_stat64(host: &libc::stat) -> Stat64 {
    Stat64 {
        st_dev: host.st_dev,
        _short_ino: host.st_ino as u32,
        st_mode: host.st_mode,
        st_nlink: host.st_nlink as u32,
        st_uid: host.st_uid,
        st_gid: host.st_gid,
        st_rdev: host.st_rdev,
        st_size: host.st_size,
        st_blksize: host.st_blksize as u32,
        st_blocks: host.st_blocks as u64,
        st_atime: host.st_atime as u32,
        st_atime_nsec: host.st_atime_nsec as u32,
        st_mtime: host.st_mtime as u32,
        st_mtime_nsec: host.st_mtime_nsec as u32,
        st_ctime: host.st_ctime as u32,
        st_ctime_nsec: host.st_ctime_nsec as u32,
        st_ino: host.st_ino,
        ..Stat64::zero()
    }
}

fn to_stat(host: &libc::stat) -> Result<Stat> {
    let full @ Stat64 { st_blksize, st_atime, st_mtime, st_ctime, .. } = to_stat64(host);
    Ok(Stat {
        st_dev: narrow(full.st_dev)?,
        st_ino: narrow(full.st_ino)?,
        st_mode: full.st_mode as u16,
        st_nlink: narrow(full.st_nlink)?,
        st_uid: to_id16(full.st_uid),
        st_gid: to_id16(full.st_gid),
        st_rdev: narrow(full.st_rdev)?,
        st_size: narrow(full.st_size)?,
        st_blksize,
        st_blocks: full.st_blocks as u32,
        st_atime,
        _atime_nsec: full.st_atime_nsec,
        st_mtime,
        _mtime_nsec: full.st_mtime_nsec,
        st_ctime,
        _ctime_nsec: full.st_ctime_nsec,
        ..Stat::zero()
    })
}

/// The sizes of the fields of `struct statx`, which differs only in byte order.
const STATX_FIELDS: &[usize] = &[
    4, 4, 8, 4, 4, 4, 2, 2, 8, 8, 8, 8, 8, 4, 4, 8, 4, 4, 8, 4, 4, 8, 4, 4, 4, 4, 4, 4, 8, 4, 4, 8, 4, 4, 4,
    4, 4,
];

fn statx(c: &Call, dirfd: i32, name: u32, flags: i32, mask: u32, buffer: u32) -> Result {
    let mut status = [0u8; 256];
    let path = if name == 0 && flags & AT_EMPTY_PATH != 0 {
        Some(c"".into())
    } else {
        c.path(dirfd, name, follow_by_default(flags), Intent::Read)?
    };
    c.host(sys::statx(dirfd, &path, flags, mask, &mut status))?;
    swap_fields(&mut status, STATX_FIELDS);
    c.memory.write_bytes(buffer, &status).and(Ok(0))
}

/// The host's `struct statfs` is fifteen 64-bit fields, of which the eighth is two halves.
fn host_statfs(call: impl FnOnce(&mut [u64; 15]) -> Result) -> Result<Statfs64> {
    let mut fields = [0u64; 15];
    call(&mut fields)?;
    let [f_type, f_bsize, .., id, f_namelen, f_frsize, f_flags, _, _, _, _] =
        fields.map(|field| field as u32);
    let [_, _, f_blocks, f_bfree, f_bavail, f_files, f_ffree, whole_id, ..] = fields;
    let (f_fsid, f_spare) = ([id, (whole_id >> 32) as u32], [0; 4]);
    Ok(Statfs64 {
        f_type,
        f_bsize,
        f_blocks,
        f_bfree,
        f_bavail,
        f_files,
        f_ffree,
        f_fsid,
        f_namelen,
        f_frsize,
        f_flags,
        f_spare,
    })
}

fn write_statfs64(c: &Call, size: u32, buffer: u32, status: Statfs64) -> Result {
    if size as usize == Statfs64::SIZE { c.memory.write(buffer, status) } else { Err(EINVAL) }
}

fn to_statfs(full: Statfs64) -> Result<Statfs> {
    let Statfs64 { f_type, f_bsize, f_fsid, f_namelen, f_frsize, f_flags, .. } = full;
    Ok(Statfs {
        f_blocks: narrow(full.f_blocks)?,
        f_bfree: narrow(full.f_bfree)?,
        f_bavail: narrow(full.f_bavail)?,
        f_files: narrow(full.f_files).unwrap_or(u32::MAX),
        f_ffree: narrow(full.f_ffree).unwrap_or(u32::MAX),
        ..Statfs { f_type, f_bsize, f_fsid, f_namelen, f_frsize, f_flags, ..Statfs::zero() }
    })
}

type Times = Option<[[i64; 2]; 2]>;

fn exact_times(c: &Call, width: TimeWidth, address: u32) -> Result<Times> {
    (address != 0).then(|| width.read_pair(c.memory, address)).transpose()
}

fn microsecond_times(c: &Call, address: u32) -> Result<Times> {
    let scale = |[seconds, micros]: [i64; 2]| {
        [seconds, if (0..1_000_000).contains(&micros) { micros * 1000 } else { -1 }]
    };
    Ok(exact_times(c, Time32, address)?.map(|both| both.map(scale)))
}

fn set_times(c: &Call, dirfd: i32, path: &HostPath, times: Times, flags: u32) -> Result {
    c.host(sys::utimensat(dirfd, path, times.as_ref(), flags))
}

fn utime(c: &Call, path: HostPath, times: u32) -> Result {
    let times = c.memory.read_optional::<[i32; 2]>(times)?;
    set_times(c, AT_FDCWD, &path, times.map(|both| both.map(|seconds| [seconds.into(), 0])), 0)
}
