//! `execve`. An m68k program gets a new run of this command, and anything else goes to the host.

use std::ffi::{CStr, CString, OsString};
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW};
use longword_diagnostic::printable;

use super::Call;
use super::paths::{as_path, c_string, follow_by_default};
use crate::errno::{
    E2BIG, EACCES, EINVAL, ELOOP, ENAMETOOLONG, ENOENT, ENOEXEC, ENOMEM, ENOSYS, RESTART, Result,
};
use crate::handover::Handover;
use crate::host::{self, StringList, Word, sys};
use crate::load::{Program, Source};
use crate::memory::Resource;
use crate::sysroot::Intent;
use crate::thread::{Attempt, PendingExec};
use crate::turn::retake_lock;
use crate::{report, reserved};

/// Linux's limits on one string, and on all of them.
const MAX_STRING_BYTES: usize = 128 << 10;
const MAX_TOTAL_BYTES: usize = 6 << 20;
const EMULATOR: &CStr = c"/proc/thread-self/exe";

fn read_strings(c: &Call, mut address: u32) -> Result<Vec<OsString>> {
    let (mut strings, mut total) = (Vec::new(), 0);
    while let Some(pointer @ 1..) = c.memory.read_optional::<u32>(address)? {
        let text = c
            .memory
            .read_string(pointer, MAX_STRING_BYTES)
            .map_err(|error| if error == ENAMETOOLONG { E2BIG } else { error })?;
        total += text.count_bytes() + 5;
        if total > MAX_TOTAL_BYTES {
            return Err(E2BIG);
        }
        strings.push(OsString::from_vec(text.into_bytes()));
        address += 4;
    }
    Ok(strings)
}

/// Checks a file's type and permissions as Linux does before it reads the file, and gives its mode.
fn check(dirfd: i32, path: &CStr, flags: i32) -> Result<u32> {
    let status = host::status_at(dirfd, path, flags)?;
    match status.st_mode & libc::S_IFMT {
        libc::S_IFREG => {}
        libc::S_IFLNK => return Err(ELOOP),
        _ => return Err(EACCES),
    }
    match sys::faccessat2(dirfd, path, libc::X_OK, flags | libc::AT_EACCESS).run() {
        Err(ENOSYS) if path.is_empty() => (status.st_mode & 0o111 != 0).then_some(0).ok_or(EACCES),
        Err(ENOSYS | crate::errno::EPERM) => sys::faccessat(dirfd, path, libc::X_OK).run(),
        outcome => outcome,
    }
    .and(Ok(status.st_mode))
}

/// The program to run. One that is named through a descriptor is passed on as a new descriptor, since the
/// guest's may close on `execve`.
fn source(dirfd: i32, path: &CStr, name: &CStr) -> Result<Source> {
    if dirfd == AT_FDCWD || as_path(name).is_absolute() {
        return Ok(Source { path: as_path(path).into(), name: as_path(name).into(), descriptor: None });
    }
    let mut alias = std::path::PathBuf::from(format!("/dev/fd/{dirfd}"));
    alias.extend((!name.is_empty()).then(|| as_path(name)));
    let opened = match host::open_flags(dirfd)? & libc::O_PATH {
        _ if !path.is_empty() => sys::openat(dirfd, path, libc::O_RDONLY, 0).run(),
        0 => sys::dup(dirfd).run(),
        _ => host::reopen(dirfd, libc::O_RDONLY),
    }? as i32;
    let path = std::fs::read_link(host::descriptor_path(opened)).unwrap_or_else(|_| alias.clone());
    Ok(Source { path, name: alias.into(), descriptor: Some(opened) })
}

/// The command line and the environment that run a program under this command. `LD_` variables become `-E`
/// options, so that they do not steer the host's loader.
fn relaunch(
    c: &Call,
    source: &Source,
    arguments: &[OsString],
    environment: &[OsString],
) -> [Vec<OsString>; 2] {
    let mut words = c.process.launch.relaunch.clone();
    words.extend(c.process.sysroot().into_iter().flat_map(|sysroot| ["-L".into(), sysroot.root().into()]));
    let (for_loader, others) = environment.iter().cloned().partition::<Vec<_>, _>(|variable| {
        variable.as_encoded_bytes().strip_prefix(b"LD_").is_some_and(|rest| rest.contains(&b'='))
    });
    words.extend(for_loader.into_iter().flat_map(|variable| ["-E".into(), variable]));
    words.extend([
        "-0".into(),
        arguments.first().cloned().unwrap_or_default(),
        "--".into(),
        source.path.clone().into(),
    ]);
    words.extend(arguments.iter().skip(1).cloned());
    [words, others]
}

/// A command line and an environment, as the host takes them.
fn for_host(lists: [Vec<OsString>; 2]) -> Arc<[StringList; 2]> {
    let convert = |text: OsString| CString::new(text.into_vec()).ok();
    Arc::new(lists.map(|list| StringList::new(list.into_iter().filter_map(convert).collect())))
}

/// Fills `plan` with the host calls to try, in order.
fn plan(
    c: &Call,
    plan: &mut PendingExec,
    dirfd: i32,
    [name, arguments, environment]: [u32; 3],
    flags: i32,
) -> Result<()> {
    let name = c.memory.read_path(name)?;
    if flags & !(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) != 0 {
        return Err(EINVAL);
    }
    let path = c.locate(dirfd, name.clone(), follow_by_default(flags), Intent::Run)?;
    let mode = check(dirfd, &path, flags)?;
    let (arguments, mut environment) = (read_strings(c, arguments)?, read_strings(c, environment)?);
    let source = source(dirfd, &path, &name)?;
    plan.descriptor = source.descriptor;
    let program = match Program::find(&source, Vec::new(), c.process.sysroot()) {
        Err(error) if !error.is_foreign() => return Err(error.errno()),
        found => found.ok().filter(|_| !c.process.launch.relaunch.is_empty()),
    };
    let Some(program) = program else {
        plan.descriptor.take().into_iter().for_each(host::close);
        let lists = for_host([arguments, environment]);
        plan.attempts.push(Attempt { dirfd, path, flags, lists });
        return Ok(());
    };
    // As on Linux, a script behind a close-on-exec descriptor fails, since its interpreter could not open it.
    let will_close = || sys::fcntl(dirfd, libc::F_GETFD, 0).run() == Ok(libc::FD_CLOEXEC as Word);
    if program.is_script && source.descriptor.is_some() && will_close() {
        return Err(ENOENT);
    }
    let handover = Handover {
        name: source.name.clone(),
        program: source.descriptor,
        limits: c.memory.limits(),
        report_destination: report::destination(),
        reports: reserved::REPORTS.get(),
        executable: reserved::EXECUTABLE.get(),
    };
    environment.insert(0, handover.to_variable());
    plan.is_guest = true;
    let lists = for_host(relaunch(c, &source, &arguments, &environment));
    let by_path = |path: CString| Attempt { dirfd: AT_FDCWD, path, flags: 0, lists: lists.clone() };
    let by_descriptor = |dirfd| Attempt { dirfd, flags: AT_EMPTY_PATH, ..by_path(CString::default()) };
    plan.attempts.extend(reserved::EXECUTABLE.get().map(by_descriptor));
    plan.attempts.push(by_path(EMULATOR.into()));
    plan.attempts.extend(c.emulator_path().map(by_path));
    // Only `binfmt_misc` can honour a set-ID bit, or start this command when no path leads to it.
    let through_host = Attempt { dirfd, path, flags, lists: for_host([arguments, environment]) };
    let place = if mode & (libc::S_ISUID | libc::S_ISGID) != 0 { 0 } else { plan.attempts.len() };
    plan.attempts.insert(place, through_host);
    Ok(())
}

/// Returns only if every way has failed.
fn attempt(c: &Call, plan: &PendingExec) -> Result {
    c.thread.signals.with_exec_state(|cancel| {
        let mut outcome = Err(ENOEXEC);
        for Attempt { dirfd, path, flags, lists } in &plan.attempts {
            let [arguments, environment] = &**lists;
            let call = sys::execveat(*dirfd, &**path, arguments, environment, *flags);
            outcome = call.run_unless(cancel).and(Ok(0));
            if !plan.is_guest || matches!(outcome, Err(RESTART | E2BIG | ENOMEM)) {
                return outcome;
            }
        }
        let program = c.process.program.display().to_string();
        report::line(format_args!(
            "longword: {}: cannot start another m68k program, since this command cannot be run again from here; \
             mount /proc, or use the static command",
            printable(&program)
        ));
        outcome.or(Err(ENOEXEC))
    })
}

/// A program of the host's gets the guest's soft limits on memory as real ones.
fn with_real_limits(c: &Call, action: impl FnOnce() -> Result) -> Result {
    let set = |resource: Resource, limit: [u64; 2]| _ = host::set_limit(resource.number(), limit);
    let before = Resource::ALL.map(|resource| host::limit(resource.number()));
    let each =
        || Resource::ALL.into_iter().zip(before).filter_map(|(resource, old)| Some((resource, old.ok()?)));
    each().for_each(|(resource, [_, hard])| set(resource, [c.memory.limits()[resource as usize][0], hard]));
    let outcome = action();
    each().for_each(|(resource, old)| set(resource, old));
    outcome
}

/// `strings` is the addresses of the name, the arguments and the environment.
pub fn execute(c: &Call, dirfd: i32, strings: [u32; 3], flags: i32) -> Result {
    let pending_exec = &mut *c.thread.pending_exec.borrow_mut();
    let outcome = plan(c, pending_exec, dirfd, strings, flags).and_then(|()| {
        pending_exec.locks = c.thread.release_all_locks();
        reserved::pass_on(pending_exec.is_guest);
        let outcome = c.thread.turn.while_shared_released(|| match pending_exec.is_guest {
            true => attempt(c, pending_exec),
            false => with_real_limits(c, || attempt(c, pending_exec)),
        });
        reserved::pass_on(false);
        pending_exec.locks.iter().for_each(|&(address, owner)| retake_lock(c.memory, address, owner));
        outcome
    });
    std::mem::take(pending_exec).descriptor.into_iter().for_each(host::close);
    outcome
}

impl Call<'_> {
    fn emulator_path(&self) -> Option<CString> {
        let is_reachable = !self.process.has_changed_root.load(std::sync::atomic::Ordering::Relaxed);
        c_string(self.process.emulator.clone().filter(|_| is_reachable)?).ok()
    }

    /// Makes a call that changes the root directory, after which only a descriptor leads to this command.
    pub(super) fn changing_root(&self, call: impl FnOnce() -> Result) -> Result {
        let open = |path: &CStr| sys::openat(AT_FDCWD, path, libc::O_PATH | libc::O_CLOEXEC, 0).run();
        let emulator = open(EMULATOR).or_else(|_| open(&self.emulator_path().unwrap_or_default()));
        let root = || std::fs::metadata("/").map(|root| std::os::unix::fs::MetadataExt::ino(&root)).ok();
        let (before, outcome) = (root(), call());
        // The child of a `vfork` must leave its parent's records alone.
        if outcome.is_ok() && root() != before && !self.thread.is_vfork_child {
            self.process.has_changed_root.store(true, std::sync::atomic::Ordering::Relaxed);
            emulator.iter().for_each(|&fd| reserved::EXECUTABLE.keep_copy(fd as i32));
        }
        emulator.into_iter().for_each(|fd| host::close(fd as i32));
        outcome
    }
}
