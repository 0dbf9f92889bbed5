//! The host's system calls, made directly: its C library would keep two signals and some calls for itself.
#![allow(unsafe_code)]

mod argument;
mod message;
mod structures;
pub mod sys;
mod syscall;

use std::ffi::{CStr, CString, OsStr, OsString, c_char};
use std::io;
use std::os::unix::ffi::OsStrExt;

pub use argument::{Argument, Integer, IoVec, Sink, Source, StringList, Text, Word, Words};
pub use message::{receive_message, send_message};
pub use structures::{AddressBytes, FileHandle, HostEvent, HostInfo, MAX_HANDLE_BYTES, Plain, Time, Usage};
pub use syscall::{Syscall, cancel_call};

use crate::errno::{EFAULT, Result};

pub fn thread_id() -> u32 {
    sys::gettid().run().unwrap_or(0) as u32
}

/// Sends the calling thread a signal.
pub fn raise(signal: i32) {
    _ = sys::tkill(thread_id(), signal).run();
}

/// The environment as it is. The standard library's would lack any entry that is no `NAME=VALUE`.
pub fn environment() -> Vec<OsString> {
    unsafe extern "C" {
        static environ: *const *const c_char;
    }
    // SAFETY: it is null, or a list of strings that ends in null. To change it meanwhile is unsafe in itself.
    unsafe {
        let entries = (0..).map_while(|index| (!environ.is_null()).then(|| *environ.add(index)));
        let texts =
            entries.take_while(|entry| !entry.is_null()).map(|entry| CStr::from_ptr(entry).to_bytes());
        texts.map(|text| OsStr::from_bytes(text).into()).collect()
    }
}

/// Sets the name that `ps` shows, of which Linux keeps 15 bytes.
pub fn set_name(name: &OsStr) {
    _ = sys::prctl_set_name(libc::PR_SET_NAME, &CString::new(name.as_bytes()).ok()).run();
}

/// Ends the process at once. Nothing of ours is buffered, and other threads may still be running.
pub fn exit(status: u32) -> ! {
    // SAFETY: it only ends the process.
    unsafe { libc::_exit(status as i32) }
}

/// The seconds and nanoseconds of a clock. The C library can read most clocks without a system call.
pub fn now(clock: i32) -> Result<Time> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes the time.
    match unsafe { libc::clock_gettime(clock, &mut time) } {
        0 => Ok([time.tv_sec, time.tv_nsec]),
        _ => Err(io::Error::last_os_error().into()),
    }
}

/// The attributes of the file at a path. `flags` are those of `fstatat`.
pub fn status_at(dirfd: i32, path: &CStr, flags: i32) -> Result<libc::stat> {
    let mut status = libc::stat::zeroed();
    sys::newfstatat(dirfd, path, &mut status, flags).run().and(Ok(status))
}

/// The attributes of an open file.
pub fn status(fd: i32) -> Result<libc::stat> {
    let mut status = libc::stat::zeroed();
    sys::fstat(fd, &mut status).run().and(Ok(status))
}

pub fn page_bytes() -> u32 {
    // SAFETY: it only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u32 }
}

/// Whether the aligned long word at a host address can be read without a fault.
pub fn can_read(word: Word) -> bool {
    // Requeueing no waiters only has the host read the word, and tell if it could not.
    sys::futex_wake(word, libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG, 0, 0, word, 0).run()
        != Err(EFAULT)
}

/// The soft and the hard limit of a resource.
pub fn limit(resource: u32) -> Result<[u64; 2]> {
    let mut limit = [0; 2];
    sys::prlimit64(0, resource, None, Some(&mut limit)).run()?;
    Ok(limit)
}

pub fn close(fd: i32) {
    _ = sys::close(fd).run();
}

pub fn set_limit(resource: u32, limit: [u64; 2]) -> Result<()> {
    sys::prlimit64(0, resource, Some(&limit), None).run().map(drop)
}

/// The flags with which a file is open.
pub fn open_flags(fd: i32) -> Result<i32> {
    sys::fcntl(fd, libc::F_GETFL, 0).run().map(|flags| flags as i32)
}

pub fn is_read_only(fd: i32) -> Result<bool> {
    Ok(open_flags(fd)? & libc::O_ACCMODE == libc::O_RDONLY)
}

/// The path in `/proc` that leads to a descriptor's file.
pub fn descriptor_path(fd: i32) -> String {
    format!("/proc/thread-self/fd/{fd}")
}

/// Opens a descriptor's file again, with other flags.
pub fn reopen(fd: i32, flags: i32) -> Result<Word> {
    sys::openat(libc::AT_FDCWD, &CString::new(descriptor_path(fd)).ok(), flags, 0).run()
}

pub fn socket_family(fd: i32) -> Result<i32> {
    let (mut family, mut length) = (0i32, 4u32);
    let arguments = (fd, libc::SOL_SOCKET, libc::SO_DOMAIN, &mut family, &mut length);
    // SAFETY: the option is an `int`.
    unsafe { Syscall::new(libc::SYS_getsockopt, arguments) }.run()?;
    Ok(family)
}

/// The attributes of a System V segment.
pub fn segment_status(id: u32) -> Result<libc::shmid_ds> {
    let mut status = libc::shmid_ds::zeroed();
    sys::shmctl(id, libc::IPC_STAT, &mut status).run().and(Ok(status))
}

/// Wakes at most `count` of the threads that wait on the word at a host address. `flags` may make it private.
pub fn futex_wake(word: Word, flags: i32, count: u32) -> Result<Word> {
    sys::futex_wake(word, libc::FUTEX_WAKE | flags & libc::FUTEX_PRIVATE_FLAG, count, 0, 0, 0).run()
}
