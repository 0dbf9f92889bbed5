//! Signals. The host keeps the masks and the queues; we take one signal at a time from it, and give the
//! guest a frame for it at the next instruction boundary.

mod actions;
mod catch;
mod fault;
mod frame;
mod host_action;
mod info;

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

pub use actions::{Action, Actions, dumps_core, is_fatal};
use catch::{Caught, ProcessPending};
pub use catch::{block_all, die, die_dumping, listen, start, stop_listening};
pub use fault::{ExceptionFrame, is_float};
pub use host_action::HostAction;
use libc::{SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGSTOP};
use longword::Remote;

use crate::abi::{MINSIGSTKSZ, SignalStack};
use crate::errno::{EINTR, EINVAL, ENOMEM, EPERM, Result};
use crate::host::{HostInfo, Syscall, Word, sys};
use crate::turn::Blocking;

pub const COUNT: i32 = 64;
/// The host's C library takes this signal for itself when it starts its first thread.
pub const SET_ID_SIGNAL: i32 = 33;
/// The size of a signal set.
pub const SET_BYTES: Word = 8;
const AUTO_DISARM: u32 = 1 << 31;
const NO_STACK: SignalStack = SignalStack { ss_sp: 0, ss_flags: 0, ss_size: 0 };

pub const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// The engine needs these for its own faults, so the host never blocks or ignores them.
pub const FAULTS: [i32; 3] = [SIGSEGV, SIGBUS, SIGFPE];
const FAULT_SET: u64 = bit(SIGSEGV) | bit(SIGBUS) | bit(SIGFPE);
const UNBLOCKABLE: u64 = bit(SIGKILL) | bit(SIGSTOP);

/// A set from the two long words that it is in guest memory.
pub fn set_from([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub fn set_words(set: u64) -> [u32; 2] {
    [set as u32, (set >> 32) as u32]
}

pub fn name(signal: i32) -> String {
    const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT \
        STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
    let known = usize::try_from(signal.wrapping_sub(1)).ok().and_then(|index| NAMES.split(' ').nth(index));
    known.map_or_else(|| format!("SIG{signal}"), |name| format!("SIG{name}"))
}

/// A thread's signal state.
pub struct Signals {
    pub actions: Arc<Actions>,
    caught: Caught,
    for_process: Arc<ProcessPending>,
    mask: Cell<u64>,
    /// The mask of a call such as `sigsuspend`, which applies until the signal that ended the call is
    /// delivered.
    temporary_mask: Cell<Option<u64>>,
    stack: Cell<SignalStack>,
    /// Whether a debugger must be able to kick the thread out of any call.
    is_debugged: bool,
}

impl Signals {
    pub fn new(remote: Remote, actions: Arc<Actions>, mask: u64, is_debugged: bool) -> Self {
        let (temporary_mask, stack) = (Cell::new(None), Cell::new(NO_STACK));
        Self {
            actions,
            caught: Caught::new(remote),
            for_process: Arc::default(),
            mask: Cell::new(mask),
            temporary_mask,
            stack,
            is_debugged,
        }
    }

    /// For a new thread, or for the child of a `vfork`, which has actions of its own.
    pub fn sibling(&self, remote: Remote, is_process: bool) -> Self {
        let actions = if is_process { self.actions.copy().into() } else { self.actions.clone() };
        let stack = if is_process { self.stack.get() } else { NO_STACK };
        let for_process = if is_process { Arc::default() } else { self.for_process.clone() };
        Self { stack: stack.into(), for_process, ..Self::new(remote, actions, self.mask(), self.is_debugged) }
    }

    pub fn mask(&self) -> u64 {
        self.mask.get()
    }

    /// The fault signals that the guest blocks with this mask or ignores, and that so must not interrupt a
    /// call.
    fn faults_to_block(&self, mask: u64) -> u64 {
        if self.is_debugged { 0 } else { (self.actions.ignored_faults() | mask) & FAULT_SET }
    }

    /// Makes a host call that a signal can interrupt.
    #[inline]
    pub fn call(&self, call: Syscall, blocking: Blocking) -> Result<Word> {
        // Many threads block everything, and restarting a brief call costs less than two changes of the mask.
        let blocked = self.faults_to_block(if blocking == Blocking::Long { self.mask() } else { 0 });
        let change_mask =
            |how: i32| _ = (blocked != 0).then(|| sys::rt_sigprocmask(how, &blocked, None, SET_BYTES).run());
        change_mask(libc::SIG_BLOCK);
        let outcome = call.run_unless(&self.caught.alert_flag);
        change_mask(libc::SIG_UNBLOCK);
        outcome
    }

    /// Makes a call that waits with another mask, if there is one. `call` gets it in the host's form.
    pub fn with_mask(&self, mask: Option<u64>, call: impl FnOnce(Option<&u64>) -> Result) -> Result {
        let for_host = mask.map(|mask| mask & !FAULT_SET | self.faults_to_block(mask));
        let outcome = match mask {
            Some(mask) if self.pending() & self.mask() & !mask != 0 => Err(EINTR),
            _ => self.with_faults_pending_on_host(|| call(for_host.as_ref())),
        };
        if outcome == Err(EINTR) && mask.is_some() {
            self.temporary_mask.set(mask);
            self.caught.alert();
        }
        outcome
    }

    /// The caught signals that the mask in force lets through.
    fn deliverable(&self) -> u64 {
        self.pending() & !(FAULT_SET & self.temporary_mask.get().unwrap_or(self.mask()))
    }

    /// Whether a call was interrupted by nothing that the guest will see: a kick, or a fault signal that it
    /// blocks or ignores.
    pub fn interruption_is_hidden(&self) -> bool {
        self.is_alerted() && self.deliverable() & !self.actions.ignored_faults() == 0
    }

    /// Whether the signal that interrupted a call asks for it to be made again.
    pub fn interruption_restarts(&self) -> bool {
        let signal = self.deliverable().trailing_zeros() as i32 + 1;
        self.actions.get(signal).is_ok_and(|action| action.has(libc::SA_RESTART))
    }

    #[inline]
    pub fn is_alerted(&self) -> bool {
        self.caught.alert_flag.load(SeqCst) != 0
    }

    /// Makes the thread return to its run loop.
    pub fn alert(&self) {
        self.caught.alert();
    }

    /// Clears the alert, and tells whether it was set.
    #[inline]
    pub fn take_alert(&self) -> bool {
        self.caught.take_alert()
    }

    pub fn take_deliverable(&self) -> Option<HostInfo> {
        self.take_pending(self.deliverable())
    }

    /// Lets the host send signals again, after those that were caught have been delivered.
    pub fn unblock(&self) {
        self.temporary_mask.set(None);
        _ = self.set_host_mask(self.mask() & !FAULT_SET);
    }

    /// Blocks signals until the run loop next delivers them, and tells whether an unblocked one is pending
    /// already.
    pub fn block_and_check_pending(&self) -> bool {
        catch::block_all_but_faults();
        self.caught.alert();
        self.pending() & !self.mask() != 0
    }

    /// Returns a caught signal to the host, since the mask is about to change.
    pub fn requeue_caught(&self) {
        self.caught.take(!FAULT_SET).into_iter().for_each(catch::requeue);
    }

    /// Fails with `RESTART` if a signal was caught under the old mask.
    pub fn set_mask(&self, mask: u64) -> Result<()> {
        self.set_host_mask(mask & !FAULT_SET)?;
        self.mask.set(mask & !UNBLOCKABLE);
        if self.pending() & !mask != 0 {
            self.caught.alert();
        }
        Ok(())
    }

    fn set_host_mask(&self, mask: u64) -> Result<()> {
        sys::rt_sigprocmask(libc::SIG_SETMASK, &mask, None, SET_BYTES)
            .run_unless(&self.caught.alert_flag)
            .map(drop)
    }

    /// Makes an `execve` with the guest's mask, ignored fault signals and pending fault signals moved to the
    /// host, so that the new program inherits them.
    pub fn with_exec_state(&self, call: impl FnOnce(&std::sync::atomic::AtomicU8) -> Result) -> Result {
        self.set_host_mask(self.mask())?;
        while let Some(info) = self.take_pending(self.mask() & FAULT_SET) {
            catch::requeue(info);
        }
        let outcome = self.actions.with_ignored_faults(|| call(&self.caught.alert_flag));
        // The run loop sets the host's mask again.
        self.caught.alert();
        outcome
    }

    /// Blocks signals until the run loop next delivers them. Fails with `RESTART` if one came first.
    pub fn block_until_delivery(&self) -> Result<()> {
        self.set_host_mask(!FAULT_SET).map(|()| self.caught.alert())
    }

    /// The signals that we have taken from the host and not yet delivered.
    pub fn pending(&self) -> u64 {
        self.caught.pending() | self.for_process.set()
    }

    pub fn take_pending(&self, among: u64) -> Option<HostInfo> {
        self.caught.take(among).or_else(|| self.for_process.take(among))
    }

    /// Hands the other threads each fault signal that was sent to the process and that this thread blocks, and
    /// gives the signals' numbers.
    pub fn pass_on_blocked(&self) -> impl Iterator<Item = i32> {
        FAULTS.into_iter().filter(|&signal| {
            let is_for_process = self.caught.code(bit(signal) & self.mask()) == Some(libc::SI_USER);
            is_for_process && self.caught.take(bit(signal)).map(|info| self.for_process.put(info)).is_some()
        })
    }

    /// Makes one host call that may read or poll a `signalfd`, with the blocked fault signals pending on the host.
    pub fn with_faults_pending_on_host(&self, call: impl FnOnce() -> Result) -> Result {
        let exposed = self.pending() & self.mask() & FAULT_SET;
        if exposed == 0 || self.is_alerted() {
            return call();
        }
        _ = sys::rt_sigprocmask(libc::SIG_BLOCK, &exposed, None, SET_BYTES).run();
        std::iter::from_fn(|| self.take_pending(exposed)).for_each(catch::requeue);
        let outcome = call();
        // The run loop sets the host's mask again.
        self.caught.alert();
        outcome
    }

    fn is_on_stack(&self, pointer: u32) -> bool {
        let stack = self.stack.get();
        stack.ss_flags & AUTO_DISARM == 0 && pointer > stack.ss_sp && pointer - stack.ss_sp <= stack.ss_size
    }

    /// The alternate stack, as a thread with this stack pointer is told of it.
    pub fn stack(&self, pointer: u32) -> SignalStack {
        let stack = self.stack.get();
        let state = match stack.ss_size {
            0 => libc::SS_DISABLE,
            _ if self.is_on_stack(pointer) => libc::SS_ONSTACK,
            _ => 0,
        };
        SignalStack { ss_flags: stack.ss_flags & AUTO_DISARM | state as u32, ..stack }
    }

    pub fn set_stack(&self, new: SignalStack, pointer: u32) -> Result<()> {
        self.stack.set(match (new.ss_flags & !AUTO_DISARM) as i32 {
            _ if self.is_on_stack(pointer) => return Err(EPERM),
            libc::SS_DISABLE => NO_STACK,
            0 | libc::SS_ONSTACK if new.ss_size < MINSIGSTKSZ => return Err(ENOMEM),
            0 | libc::SS_ONSTACK => new,
            _ => return Err(EINVAL),
        });
        Ok(())
    }
}
