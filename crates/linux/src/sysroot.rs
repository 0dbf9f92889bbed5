//! The directory in which the guest's absolute paths are looked for first.
//!
//! Where the sysroot lacks a file, the guest may read the host's. It may not change or run the host's, or
//! removing a file twice would remove that. So for such calls each top-level directory of the sysroot hides the
//! host's. Links are followed as if the sysroot were the root.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs};

use crate::errno::{ELOOP, Result};
use crate::host;
use crate::sync::lock;

/// Where Debian's and Ubuntu's cross compilers keep the guest's libraries.
pub const DEFAULT: &str = "/usr/m68k-linux-gnu";
/// Directories that mean the running system, even if the sysroot is a whole root file system.
const HOST_ONLY: [&str; 5] = ["dev", "home", "proc", "sys", "tmp"];
/// The host's directories into which a link in the sysroot may lead.
const LINKABLE: [&str; 3] = ["dev", "proc", "sys"];
/// Files that would steer the guest's loader to the host's libraries.
const GUEST_ONLY: [&str; 2] = ["/etc/ld.so.cache", "/etc/ld.so.preload"];
/// What `system` and `popen` run.
const SHELL: &str = "/bin/sh";
const MAX_LINKS: u32 = 40;

/// What a call does with the file that it names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    /// Opens it for reading. An open directory is a way to change the files in it.
    Open,
    Change,
    Run,
}

/// Whether a symbolic link at the end of a name is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Symlink {
    Follow,
    NoFollow,
}

pub struct Sysroot {
    root: PathBuf,
    /// The directory in which the program was started. It stays the host's, unless the sysroot has it too.
    start: Option<PathBuf>,
    /// Paths in the sysroot that this process may have removed, and that must still hide the host's.
    changed: Mutex<BTreeSet<PathBuf>>,
}

enum Found {
    Inside(PathBuf),
    Host(PathBuf),
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn parts(path: &Path) -> impl DoubleEndedIterator<Item = OsString> {
    path.as_os_str().as_bytes().split(|&byte| byte == b'/').map(|part| OsStr::from_bytes(part).into())
}

impl Sysroot {
    /// `root` is absolute, and holds no link.
    pub fn new(root: PathBuf) -> Self {
        let start = env::current_dir().ok().filter(|directory| directory.parent().is_some());
        Self { root, start, changed: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where an absolute path would lie in the sysroot, but for links.
    pub fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        let relative = path.strip_prefix("/").ok()?;
        let top = relative.iter().next()?;
        (!HOST_ONLY.iter().any(|name| top == *name)).then(|| self.root.join(relative))
    }

    /// Holds the lock, so that no other thread has it during a `fork`.
    pub fn lock_for_fork(&self) -> impl Sized {
        lock(&self.changed)
    }

    /// Translates a guest's path to the host's. A relative one starts at `dirfd`.
    pub fn resolve(&self, dirfd: i32, name: &Path, symlink: Symlink, intent: Intent) -> Result<PathBuf> {
        let bytes = name.as_os_str().as_bytes();
        let is_plain = !bytes.contains(&b'/') && bytes != b".." && symlink == Symlink::NoFollow;
        if bytes.is_empty() || is_plain && dirfd != libc::AT_FDCWD {
            return Ok(name.into());
        }
        if name.is_absolute() {
            return match bytes.strip_prefix(self.root.as_os_str().as_bytes()) {
                Some(rest @ [b'/', ..]) => self.resolve_from(
                    self.root.clone(),
                    OsStr::from_bytes(rest).as_ref(),
                    name,
                    symlink,
                    intent,
                ),
                _ => self.resolve_absolute(name, symlink, intent),
            };
        }
        let base = match dirfd {
            libc::AT_FDCWD => env::current_dir(),
            fd => fs::read_link(host::descriptor_path(fd)),
        };
        match base {
            Ok(base) if base.starts_with(&self.root) => self.resolve_from(base, name, name, symlink, intent),
            Ok(base) if base == Path::new("/") => self.resolve_absolute(&base.join(name), symlink, intent),
            _ => Ok(name.into()),
        }
    }

    /// Resolves `rest` from a directory in the sysroot. `name` is the host's name for the same.
    fn resolve_from(
        &self,
        base: PathBuf,
        rest: &Path,
        name: &Path,
        symlink: Symlink,
        intent: Intent,
    ) -> Result<PathBuf> {
        Ok(match self.walk(base, rest, symlink, &[])? {
            Found::Inside(path) if !exists(&path) && may_read(name, intent) => name.into(),
            Found::Inside(path) | Found::Host(path) => path,
        })
    }

    fn resolve_absolute(&self, name: &Path, symlink: Symlink, intent: Intent) -> Result<PathBuf> {
        let Some(counterpart) = self.counterpart(name) else { return Ok(name.into()) };
        if GUEST_ONLY.iter().all(|only| name != Path::new(only)) && !self.covers(name, intent) {
            return Ok(name.into());
        }
        let path = match self.walk(self.root.clone(), name, symlink, &HOST_ONLY)? {
            Found::Inside(path) => path,
            Found::Host(path) => return Ok(path),
        };
        if exists(&path) || GUEST_ONLY.iter().any(|only| name == Path::new(only)) {
            if intent == Intent::Change && (name.iter().count() == 2 || !self.is_whole_system()) {
                lock(&self.changed).insert(counterpart);
            }
            return Ok(path);
        }
        if exists(&counterpart) {
            // Some sysroots are made of links to the host's directories.
            return Ok(if may_read(&counterpart, intent) && counterpart.exists() {
                counterpart
            } else {
                path
            });
        }
        let is_in_start = |start: &PathBuf| {
            name.starts_with(start) && !self.counterpart(start).is_some_and(|it| exists(&it))
        };
        let runs_on_host = intent == Intent::Run && (name == Path::new(SHELL) || !self.is_whole_system());
        let is_hosts = may_read(name, intent)
            || (runs_on_host || self.start.as_ref().is_some_and(is_in_start))
                && !lock(&self.changed).contains(&counterpart);
        Ok(if is_hosts { name.into() } else { path })
    }

    /// Whether the sysroot has the top-level entry of a path, or may have had it.
    fn covers(&self, name: &Path, intent: Intent) -> bool {
        let top = self.root.join(name.iter().nth(1).unwrap_or_default());
        let is_loose_file = || name.iter().count() == 2 && !name.is_dir() && self.is_whole_system();
        exists(&top) || lock(&self.changed).contains(&top) || intent == Intent::Change && is_loose_file()
    }

    /// A cross compiler's sysroot has only libraries and headers.
    fn is_whole_system(&self) -> bool {
        ["etc", "usr"].iter().any(|name| exists(&self.root.join(name)))
    }

    /// Resolves a path from a directory in the sysroot. It leaves the sysroot only by the top-level directories
    /// `exits`.
    fn walk(&self, mut at: PathBuf, name: &Path, symlink: Symlink, mut exits: &[&str]) -> Result<Found> {
        let (mut pending, mut links) = (parts(name).rev().collect::<Vec<_>>(), 0);
        let with_rest =
            |start: PathBuf, rest: &[OsString]| rest.iter().rfold(start, |path, part| path.join(part));
        while let Some(part) = pending.pop() {
            match part.as_bytes() {
                // A final slash or dot means something to the host.
                b"" | b"." if pending.is_empty() => at.push(part),
                b"" | b"." => {}
                b".." => _ = at != self.root && at.pop(),
                _ if at == self.root && exits.iter().any(|exit| part == *exit) => {
                    return Ok(Found::Host(with_rest(Path::new("/").join(part), &pending)));
                }
                _ if pending.is_empty() && symlink == Symlink::NoFollow => at.push(part),
                _ => match fs::read_link(at.join(&part)) {
                    Ok(_) if links == MAX_LINKS => return Err(ELOOP),
                    Ok(target) => {
                        (links, exits) = (links + 1, &LINKABLE);
                        if target.is_absolute() {
                            at.clone_from(&self.root);
                        }
                        pending.extend(parts(&target).rev());
                    }
                    Err(error) if error.raw_os_error() == Some(libc::EINVAL) => at.push(part),
                    // The host will stop at the same place, with the same error.
                    Err(_) => return Ok(Found::Inside(with_rest(at.join(part), &pending))),
                },
            }
        }
        Ok(Found::Inside(at))
    }
}

/// Whether a file of the host's may stand in for one that the sysroot lacks.
fn may_read(path: &Path, intent: Intent) -> bool {
    intent == Intent::Read || intent == Intent::Open && !path.is_dir()
}
