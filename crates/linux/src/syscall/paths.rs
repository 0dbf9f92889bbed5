//! The guest's view of file names.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use longword_diagnostic::printable;

use super::Call;
use super::proc::{CPU_INFO, HARDWARE, in_own_directory};
use super::table::HostPath;
use crate::errno::{EINVAL, ENOENT, Result};
use crate::report;
use crate::sysroot::{Intent, Symlink};

pub fn as_path(name: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(name.to_bytes()))
}

pub fn c_string(path: PathBuf) -> Result<CString> {
    CString::new(path.into_os_string().into_vec()).map_err(|_| EINVAL)
}

/// What the flags of a call such as `fstatat` ask for.
pub fn follow_by_default(flags: i32) -> Symlink {
    if flags & libc::AT_SYMLINK_NOFOLLOW == 0 { Symlink::Follow } else { Symlink::NoFollow }
}

/// The same for a call such as `linkat`, which follows a link only if it is asked to.
pub fn follow_on_request(flags: i32) -> Symlink {
    if flags & libc::AT_SYMLINK_FOLLOW == 0 { Symlink::NoFollow } else { Symlink::Follow }
}

impl Call<'_> {
    pub(super) fn path(
        &self,
        dirfd: i32,
        address: u32,
        symlink: Symlink,
        intent: Intent,
    ) -> Result<HostPath> {
        let name = (address != 0).then(|| self.memory.read_path(address)).transpose()?;
        name.map(|name| self.locate(dirfd, name, symlink, intent)).transpose()
    }

    pub(super) fn locate(
        &self,
        dirfd: i32,
        name: CString,
        symlink: Symlink,
        intent: Intent,
    ) -> Result<CString> {
        match (in_own_directory(&name), self.process.sysroot()) {
            (Some("exe"), _) if symlink == Symlink::Follow => c_string(self.process.executable.clone()),
            // The host has no `/proc/hardware`, so its attributes are those of `/proc/cpuinfo`.
            _ if *name == *HARDWARE => Ok(CPU_INFO.into()),
            (_, Some(sysroot)) => c_string(sysroot.resolve(dirfd, as_path(&name), symlink, intent)?),
            (_, None) => Ok(name),
        }
    }

    fn is_from_loader(&self) -> bool {
        self.process.image.loader.contains(&self.pc)
    }

    /// Keeps track of the dynamic loader's search for a library.
    pub(super) fn note_search(&self, name: &CStr, outcome: Result) {
        if self.is_from_loader() {
            let (path, mut missing) = (as_path(name), self.thread.missing_libraries.borrow_mut());
            missing.retain(|earlier| outcome.is_err() && earlier.file_name() == path.file_name());
            if outcome == Err(ENOENT) {
                missing.extend(
                    self.process
                        .sysroot()
                        .and_then(|sysroot| sysroot.counterpart(path))
                        .into_iter()
                        .chain([path.into()]),
                );
            }
        }
    }

    /// When the dynamic loader gives up, lists the host paths that it tried, which it cannot know itself.
    pub(super) fn explain_missing_library(&self) {
        let missing = self.thread.missing_libraries.borrow();
        // The loader also tries many directories for optional hardware, which seldom exist.
        let tried: Vec<_> = (missing.iter().filter(|path| path.parent().is_some_and(Path::is_dir)))
            .map(|path| path.display().to_string())
            .collect();
        if self.is_from_loader() && !tried.is_empty() {
            let (program, tried) = (self.process.program.display(), tried.join(" or "));
            let advice =
                "name the guest's root folder with -L, or the library's with -E LD_LIBRARY_PATH=FOLDER";
            report::line(printable(&format!("longword: {program}: no library at {tried}; {advice}")));
        }
    }
}
