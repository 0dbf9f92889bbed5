//! The guest's view of file names.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use longword_diagnostic::printable;

use super::Call;
use super::proc::{CPU_INFO, HARDWARE, in_own_folder};
use super::table::HostPath;
use crate::errno::{EINVAL, ENOENT, Result};
use crate::report;
use crate::sysroot::{Last, Use};

pub fn as_path(name: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(name.to_bytes()))
}

pub fn c_string(path: PathBuf) -> Result<CString> {
    CString::new(path.into_os_string().into_vec()).map_err(|_| EINVAL)
}

/// What the flags of a call such as `fstatat` ask for.
pub fn last(flags: i32) -> Last {
    if flags & libc::AT_SYMLINK_NOFOLLOW == 0 { Last::Follow } else { Last::Keep }
}

/// The same for a call such as `linkat`, which follows a link only if it is asked to.
pub fn last_if_asked(flags: i32) -> Last {
    if flags & libc::AT_SYMLINK_FOLLOW == 0 { Last::Keep } else { Last::Follow }
}

impl Call<'_> {
    pub(super) fn path(&self, folder: i32, address: u32, last: Last, purpose: Use) -> Result<HostPath> {
        let name = (address != 0).then(|| self.memory.read_path(address)).transpose()?;
        name.map(|name| self.locate(folder, name, last, purpose)).transpose()
    }

    pub(super) fn locate(&self, folder: i32, name: CString, last: Last, purpose: Use) -> Result<CString> {
        match (in_own_folder(&name), self.process.sysroot()) {
            (Some("exe"), _) if last == Last::Follow => c_string(self.process.executable.clone()),
            // The two have the same attributes.
            _ if *name == *HARDWARE => Ok(CPU_INFO.into()),
            (_, Some(sysroot)) => c_string(sysroot.resolve(folder, as_path(&name), last, purpose)?),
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
                        .and_then(|sysroot| sysroot.twin(path))
                        .into_iter()
                        .chain([path.into()]),
                );
            }
        }
    }

    /// Adds what the loader cannot know to its own complaint, as it ends the process.
    pub(super) fn explain_missing_library(&self) {
        let missing = self.thread.missing_libraries.borrow();
        // The loader also tries many folders for optional hardware, which seldom exist.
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
