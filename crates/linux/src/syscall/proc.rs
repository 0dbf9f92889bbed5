//! The files in `/proc` that would describe the emulator or the host, and not the guest.

use std::ffi::{CStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::Call;
use crate::errno::Result;
use crate::host::{self, Plain, sys};

pub const HARDWARE: &CStr = c"/proc/hardware";
pub const CPU_INFO: &CStr = c"/proc/cpuinfo";

/// The rest of a name in this process's own directory of `/proc`.
pub fn in_own_directory(name: &CStr) -> Option<&str> {
    let (owner, rest) = name.to_str().ok()?.strip_prefix("/proc/")?.split_once('/')?;
    (owner == "self" || owner == "thread-self" || owner.parse() == Ok(std::process::id())).then_some(rest)
}

impl Call<'_> {
    /// The contents of a file that we emulate, or none for any other.
    pub(super) fn emulated_file(&self, name: &CStr) -> Result<Option<Vec<u8>>> {
        let process = self.process;
        let strings =
            |texts: &[OsString]| texts.iter().flat_map(|text| [text.as_bytes(), b"\0"].concat()).collect();
        Ok(Some(match in_own_directory(name) {
            Some("maps") => {
                self.memory.mappings()?.iter().flat_map(|line| format!("{line}\n").into_bytes()).collect()
            }
            Some("auxv") => process.image.auxiliary_vector.clone(),
            Some("cmdline") => strings(&process.launch.arguments),
            Some("environ") => strings(&process.launch.environment),
            None if name == CPU_INFO => {
                let model = self.model;
                let fpu = match (model.has_fpu(), model.is_68040()) {
                    (false, _) => "none",
                    (true, true) => "68040",
                    (true, false) => "68882",
                };
                format!("CPU:\t\t{model}\nMMU:\t\t{model}\nFPU:\t\t{fpu}\n").into_bytes()
            }
            None if name == HARDWARE => {
                let mut system = libc::sysinfo::zeroed();
                sys::sysinfo(&mut system).run()?;
                let kib = (system.totalram * u64::from(system.mem_unit)).min(u32::MAX.into()) >> 10;
                format!("Model:\t\tLongword\nSystem Memory:\t{kib}K\n").into_bytes()
            }
            _ => return Ok(None),
        }))
    }
}

/// A descriptor from which to read these bytes: a sealed memory file, or a pipe if `ulimit -f` forbids that.
pub fn open_bytes(contents: &[u8], flags: i32) -> Result {
    let closes = flags & libc::O_CLOEXEC != 0;
    if contents.len() as u64 > host::limit(libc::RLIMIT_FSIZE as _)?[0] {
        let mut ends = [0i32; 2];
        sys::pipe2(&mut ends, flags & libc::O_CLOEXEC).run()?;
        let sized = sys::fcntl(ends[1], libc::F_SETPIPE_SZ, contents.len()).run();
        let written = sized.and_then(|_| sys::write(ends[1], contents).run());
        host::close(ends[1]);
        return written.and(Ok(ends[0] as u32)).inspect_err(|_| host::close(ends[0]));
    }
    let fd = sys::memfd_create(c"proc", libc::MFD_ALLOW_SEALING | if closes { libc::MFD_CLOEXEC } else { 0 })
        .run()?;
    let seals = libc::F_SEAL_WRITE | libc::F_SEAL_GROW | libc::F_SEAL_SHRINK;
    sys::pwrite64(fd, contents, 0)
        .run()
        .and_then(|_| sys::fcntl(fd, libc::F_ADD_SEALS, seals).run())
        .inspect_err(|_| host::close(fd as i32))?;
    // Only a new opening can be for reading alone. Without `/proc`, the seals refuse writes.
    if let Ok(reader) = host::reopen(fd as i32, libc::O_RDONLY | libc::O_CLOEXEC) {
        _ = sys::dup3(reader, fd, flags & libc::O_CLOEXEC).run();
        host::close(reader as i32);
    }
    Ok(fd as u32)
}
