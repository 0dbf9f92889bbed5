//! How the host started this process.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_ulong};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::handover::Handover;
use crate::host;

fn auxiliary(key: c_ulong) -> Option<c_ulong> {
    // SAFETY: it only reads the auxiliary vector, and tells through `errno` whether a zero was there.
    unsafe {
        *libc::__errno_location() = 0;
        let value = libc::getauxval(key);
        (value != 0 || *libc::__errno_location() == 0).then_some(value)
    }
}

/// Whether `binfmt_misc` has passed the program's own first argument after its path, for flag P.
pub fn name_is_preserved() -> bool {
    const AT_FLAGS_PRESERVE_ARGV0: c_ulong = 1;
    auxiliary(libc::AT_FLAGS).is_some_and(|flags| flags & AT_FLAGS_PRESERVE_ARGV0 != 0)
}

/// Whether the process has more rights than whoever started it, as with flag C of `binfmt_misc` and a
/// set-user-ID program. Its environment must then not steer the emulator.
pub fn is_privileged() -> bool {
    auxiliary(libc::AT_SECURE).is_some_and(|secure| secure != 0)
}

/// Whether `binfmt_misc` has opened the program, for flag O or C. The first argument is then its path, whatever
/// that looks like.
pub fn is_opened_by_binfmt() -> bool {
    program_descriptor().is_some()
}

/// Whether the program is known to be one for Linux, because `binfmt_misc` has opened it or a guest has called
/// `execve`. Its path may then be unreadable, and the environment does not choose its sysroot.
pub fn is_known_linux_program() -> bool {
    is_opened_by_binfmt() || handover().is_some()
}

/// The program as `binfmt_misc` has opened it, for flag O.
pub(crate) fn program_descriptor() -> Option<i32> {
    auxiliary(libc::AT_EXECFD).map(|fd| fd as i32)
}

pub(crate) fn handover() -> Option<Handover> {
    let found = host::environment().iter().find_map(|variable| Handover::from_variable(variable));
    found.filter(|_| !(is_opened_by_binfmt() && is_privileged()))
}

/// The path by which the emulator was started. Under `binfmt_misc` the host gives the guest's in its place.
pub(crate) fn executable() -> Option<PathBuf> {
    let address = auxiliary(libc::AT_EXECFN).filter(|&address| address != 0)?;
    // SAFETY: the kernel put a string there, which lasts as long as the process.
    let name = unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance(address as usize)) };
    let name = OsStr::from_bytes(name.to_bytes());
    let is_guests = std::env::args_os().nth(1).is_some_and(|first| first == name);
    std::path::absolute(name).ok().filter(|path| !is_guests && !path.starts_with("/dev/fd"))
}
