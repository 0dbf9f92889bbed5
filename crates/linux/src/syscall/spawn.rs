//! `clone` and its kin: a thread, a copy of the process, or a child that borrows its memory.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::{io, ptr};

use libc::{
    CLONE_CHILD_CLEARTID, CLONE_CHILD_SETTID, CLONE_DETACHED, CLONE_FILES, CLONE_FS, CLONE_PARENT_SETTID,
    CLONE_SETTLS, CLONE_SIGHAND, CLONE_SYSVSEM, CLONE_THREAD, CLONE_UNTRACED, CLONE_VFORK, CLONE_VM, SIGCHLD,
};
use longword::{Config, Engine, Register};
use longword_debug::Registers;

use super::{Call, make, new_cpu};
use crate::errno::{EAGAIN, EINVAL, ENOMEM, Result};
use crate::gdb::Debuggee;
use crate::memory::{Memory, keep_headroom};
use crate::sync::lock;
use crate::thread::Thread;
use crate::turn::{Blocking, Processor};
use crate::{host, signal};

pub const FORK: i32 = SIGCHLD;
pub const VFORK: i32 = CLONE_VM | CLONE_VFORK | SIGCHLD;
const THREAD: i32 = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
/// The flags that may come with any of the three.
const OPTIONS: i32 = CLONE_SETTLS
    | CLONE_PARENT_SETTID
    | CLONE_CHILD_SETTID
    | CLONE_CHILD_CLEARTID
    | CLONE_SYSVSEM
    | CLONE_DETACHED
    | CLONE_UNTRACED;
const HOST_STACK_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Default)]
pub struct CloneArguments {
    pub flags: i32,
    pub stack: u32,
    pub parent_tid: u32,
    pub child_tid: u32,
    pub thread_pointer: u32,
}

impl CloneArguments {
    fn has(&self, flag: i32) -> bool {
        self.flags & flag != 0
    }

    fn registers(&self, parent: &Thread) -> Registers {
        let mut registers = Registers::of(&parent.cpu());
        registers[Register::D0] = 0;
        if self.stack != 0 {
            registers[Register::SP] = self.stack;
        }
        registers
    }

    fn word_to_clear(&self) -> u32 {
        if self.has(CLONE_CHILD_CLEARTID) { self.child_tid } else { 0 }
    }

    /// Writes the child's ID wherever its own memory is to hold that.
    fn write_tids(&self, memory: &Memory, id: u32) {
        if self.has(CLONE_CHILD_SETTID) {
            _ = memory.write(self.child_tid, id);
        }
        if self.has(CLONE_VM) && self.has(CLONE_PARENT_SETTID) {
            _ = memory.write(self.parent_tid, id);
        }
    }
}

pub fn clone(c: &Call, mut child: CloneArguments) -> Result {
    if !child.has(CLONE_SETTLS) {
        child.thread_pointer = c.thread.context.thread_pointer.load(Relaxed);
    }
    c.thread.signals.block_until_delivery()?;
    match child.flags & !OPTIONS {
        VFORK => vfork(c, child),
        _ if c.thread.is_vfork_child => Err(EAGAIN),
        FORK => fork(c, child),
        flags if flags & !libc::CSIGNAL == THREAD => start_thread(c, child),
        _ => Err(EINVAL),
    }
}

fn new_processor(c: &Call, config: Config) -> Result<Arc<Processor>> {
    new_cpu(c.process, config).map(Processor::new).map_err(|_| ENOMEM)
}

/// A thread, and its ID once its parent has entered that wherever it belongs.
type Start = (Thread, Arc<OnceLock<u32>>);

fn start_thread(c: &Call, child: CloneArguments) -> Result {
    extern "C" fn run(start: *mut c_void) -> *mut c_void {
        // SAFETY: the parent has given up this box.
        let start = unsafe { Box::<Start>::from_raw(start.cast()) };
        start.0.id.set(*start.1.wait());
        start.0.run(make);
        ptr::null_mut()
    }
    let launch = &c.process.launch;
    keep_headroom(HOST_STACK_BYTES).or(Err(EAGAIN))?;
    let processor = match launch.parallel || launch.gdb_port.is_some() {
        true => new_processor(c, launch.config.clone())?,
        false => c.thread.processor.clone(),
    };
    let thread = c.thread.sibling(processor, child.registers(c.thread), child.thread_pointer, false);
    thread.clear_child_tid.set(child.word_to_clear());
    thread.debuggee.replace(c.thread.debuggee.borrow().as_ref().map(Debuggee::sibling));
    let (context, ready) = (thread.context.clone(), Arc::new(OnceLock::new()));
    let start = Box::<Start>::into_raw(Box::new((thread, ready.clone())));
    // SAFETY: the routine takes the box, and waits for `ready` before it can end.
    let Some(id) = (unsafe { spawn(run, start.cast(), !launch.parallel) }) else {
        // SAFETY: no thread has taken the box.
        unsafe { Box::from_raw(start) }.0.turn.end();
        return Err(EAGAIN);
    };
    c.thread.signals.actions.reinstall(signal::SET_ID_SIGNAL);
    lock(&c.process.threads).insert(id, context);
    c.thread.debuggee.borrow().iter().for_each(|debuggee| debuggee.expect_thread(id));
    child.write_tids(c.memory, id);
    Ok(*ready.get_or_init(|| id))
}

/// Starts a host thread, and gives its ID without waiting for it to run. The standard library's way would end
/// the process if the host refused the thread a signal stack.
///
/// # Safety
/// The routine must be safe to call with the argument, and must not end before this has returned.
unsafe fn spawn(
    routine: extern "C" fn(*mut c_void) -> *mut c_void,
    argument: *mut c_void,
    takes_turns: bool,
) -> Option<u32> {
    let (mut attributes, mut thread, mut clock) = (MaybeUninit::uninit(), MaybeUninit::uninit(), 0);
    // SAFETY: each value is initialised before it is used, and the thread still exists when its clock is asked for.
    unsafe {
        // Threads that take turns gain nothing from a heap each.
        #[cfg(target_env = "gnu")]
        takes_turns.then(|| libc::mallopt(libc::M_ARENA_MAX, 1));
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), HOST_STACK_BYTES);
        libc::pthread_attr_setdetachstate(attributes.as_mut_ptr(), libc::PTHREAD_CREATE_DETACHED);
        let error = libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), routine, argument);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        (error == 0).then(|| libc::pthread_getcpuclockid(thread.assume_init(), &mut clock))?;
    }
    // Linux names a thread's clock by the complement of its ID, above three bits for the kind of clock.
    Some(!(clock >> 3) as u32)
}

fn fork(c: &Call, child: CloneArguments) -> Result {
    let (thread, process) = (c.thread, c.process);
    let registers = child.registers(thread);
    let mut cpu = thread.cpu();
    process.memory.prepare_fork();
    // The child drops its parent's pending signals, and must catch none of its own before that.
    signal::block_all();
    let id = {
        let sysroot = process.sysroot().map(|sysroot| sysroot.lock_for_fork());
        let _others = (sysroot, thread.signals.actions.lock_for_fork(), process.memory.lock_mappings());
        let (mut threads, mut stats) = (lock(&process.threads), lock(&process.stats));
        // SAFETY: all of our locks are held, the C library sees to its own, and the child keeps this CPU alone.
        let id = unsafe { cpu.fork() }? as u32;
        if id == 0 {
            (*threads, *stats) = Default::default();
        }
        id
    };
    if id == 0 {
        std::mem::forget(thread.spare_processor.take());
        thread.debuggee.take().into_iter().for_each(|debuggee| debuggee.detach_child(&mut cpu));
        registers.load(&mut cpu);
        thread.context.set_thread_pointer(&mut cpu, child.thread_pointer);
        thread.context.robust_list.store(0, Relaxed);
        thread.clear_child_tid.set(child.word_to_clear());
        // Pending signals are not inherited.
        while thread.signals.take_pending(u64::MAX).is_some() {}
        thread.register(host::thread_id());
        process.memory.become_child();
        child.write_tids(c.memory, thread.id.get());
        thread.turn.become_child(&thread.processor);
    } else if child.has(CLONE_PARENT_SETTID) {
        _ = c.memory.write(child.parent_tid, id);
    }
    Ok(id)
}

/// The host's `vfork`, so that `posix_spawn` can pass an error back through memory. The child runs on this
/// host thread's local storage, which is idle until the child has called `execve` or ended. It has a CPU of its
/// own, since it may be killed at any moment, and interprets, since its signal handlers are its own too.
fn vfork(c: &Call, child: CloneArguments) -> Result {
    extern "C" fn run(parts: *mut c_void) -> c_int {
        // SAFETY: the parent passes these, and sleeps while they are in use.
        let (child, thread) = unsafe { &*parts.cast::<(CloneArguments, Thread)>() };
        thread.id.set(host::thread_id());
        child.write_tids(&thread.process.memory, thread.id.get());
        thread.run(make) as c_int
    }
    let interpreter = || new_processor(c, c.process.launch.config.clone().engine(Engine::Interpreter));
    let processor = c.thread.spare_processor.take().map_or_else(interpreter, Ok)?;
    let mut stack = Vec::<u128>::new();
    stack.try_reserve_exact(HOST_STACK_BYTES / size_of::<u128>()).map_err(|_| ENOMEM)?;
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let parts = (child, c.thread.sibling(processor, child.registers(c.thread), child.thread_pointer, true));
    parts.1.clear_child_tid.set(child.word_to_clear());
    let limits = c.memory.limits();
    let outcome = c.thread.turn.while_released(Blocking::Long, || {
        // A signal must not come while the local storage is the child's.
        signal::block_all();
        // SAFETY: the stack and the parts outlive the child's use of them.
        let id = unsafe { libc::clone(run, top.cast(), VFORK, ptr::from_ref(&parts).cast_mut().cast()) };
        let outcome = u32::try_from(id).map_err(|_| io::Error::last_os_error().into());
        // SAFETY: the call is made from the thread's run loop.
        unsafe { c.thread.make_current() };
        parts.1.turn.end();
        outcome
    });
    parts.1.wake_joiner();
    c.memory.set_limits(limits);
    c.thread.spare_processor.set(Some(parts.1.processor.clone()).filter(|processor| processor.is_idle()));
    outcome
}
