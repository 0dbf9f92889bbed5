//! Starting and ending processes and threads, and waiting for them.

use super::spawn::{self, CloneArguments, FORK, VFORK};
use super::system::guest_usage;
use super::table::calls;
use super::{Call, exec};
use crate::errno::Result;
use crate::host::{HostInfo, Usage, sys};

calls! { c;
    1 exit(status: int);
    2 fork() => spawn::clone(c, CloneArguments { flags: FORK, ..CloneArguments::default() });
    7 waitpid(process: int, status: addr, options: hex) => wait(c, process, status, options, 0);
    11 execve(name: name, arguments: addr, environment: addr) =>
        exec::execute(c, libc::AT_FDCWD, [name, arguments, environment], 0);
    114 wait4(process: int, status: addr, options: hex, usage: addr) =>
        wait(c, process, status, options, usage);
    120 clone(flags: hex, stack: addr, parent_tid: addr, child_tid: addr, thread_pointer: addr) =>
        spawn::clone(c, CloneArguments { flags: flags as i32, stack, parent_tid, child_tid, thread_pointer });
    190 vfork() => spawn::clone(c, CloneArguments { flags: VFORK, ..CloneArguments::default() });
    247 exit_group(status: int);
    277 waitid(kind: int, id: int, result: addr, options: hex, usage: addr);
    355 execveat(dirfd: int, name: name, arguments: addr, environment: addr, flags: hex) =>
        exec::execute(c, dirfd, [name, arguments, environment], flags as i32);
    434 pidfd_open(process: int, flags: hex) = pidfd_open;
    438 pidfd_getfd(process: int, fd: int, flags: hex) = pidfd_getfd;
}

/// The calls that end, copy or replace the thread, return from a signal, or set the thread's pointer.
#[inline]
pub fn needs_cpu(number: u32) -> bool {
    matches!(number, 1 | 2 | 11 | 119 | 120 | 173 | 190 | 247 | 334 | 355)
}

/// Frequent calls that never give up the turn: clocks, `brk`, `cacheflush`, signal masks and atomic operations.
#[inline]
pub fn never_blocks(number: u32) -> bool {
    matches!(number, 13 | 45 | 78 | 123 | 175 | 260 | 335 | 336 | 403)
}

fn wait(c: &Call, process: i32, result: u32, options: u32, usage: u32) -> Result {
    let (mut status, mut used) = (0i32, Usage::default());
    let child = c.host(sys::wait4(process, &mut status, options, &mut used))?;
    if child != 0 {
        c.memory.write_optional(result, status)?;
        c.memory.write_optional(usage, guest_usage(used))?;
    }
    Ok(child)
}

fn exit(c: &Call, status: i32) -> Result {
    c.thread.signals.block_until_delivery()?;
    c.thread.exit_status.set(Some(status as u32));
    Ok(0)
}

fn exit_group(c: &Call, status: i32) -> Result {
    if status != 0 {
        c.explain_missing_library();
    }
    c.thread.exit_process(status as u32)
}

fn waitid(c: &Call, kind: i32, id: i32, result: u32, options: u32, usage: u32) -> Result {
    let (mut info, mut used) = (HostInfo::default(), Usage::default());
    c.host(sys::waitid(kind, id, &mut info, options, &mut used))?;
    c.memory.write_optional(usage, guest_usage(used))?;
    c.memory.write_optional(result, info.to_guest())
}
