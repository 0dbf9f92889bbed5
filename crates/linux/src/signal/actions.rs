//! What each signal does, for the guest and on the host.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use libc::{
    SA_NOCLDSTOP, SA_NOCLDWAIT, SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL,
    SIG_IGN, SIGABRT, SIGBUS, SIGCHLD, SIGCONT, SIGFPE, SIGILL, SIGQUIT, SIGSEGV, SIGSTOP, SIGSYS, SIGTRAP,
    SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH, SIGXCPU, SIGXFSZ,
};

use super::{COUNT, FAULT_SET, FAULTS, HostAction, UNBLOCKABLE, bit};
use crate::errno::{EINVAL, Result};
use crate::sync::lock;

const SA_EXPOSE_TAGBITS: i32 = 0x800;
/// Linux drops any other flag, so that a program can tell which it knows.
const KNOWN_FLAGS: i32 = SA_NOCLDSTOP
    | SA_NOCLDWAIT
    | SA_SIGINFO
    | SA_ONSTACK
    | SA_RESTART
    | SA_NODEFER
    | SA_RESETHAND
    | SA_EXPOSE_TAGBITS;
/// The signals whose default action leaves a core file.
const DUMPING: [i32; 10] =
    [SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS];

#[derive(Clone, Copy, Default)]
pub struct Action {
    pub handler: u32,
    pub flags: u32,
    pub restorer: u32,
    pub mask: u64,
}

impl Action {
    pub fn has(&self, flag: i32) -> bool {
        self.flags & flag as u32 != 0
    }

    pub fn is_handler(&self) -> bool {
        self.handler as usize > SIG_IGN
    }
}

/// Whether the default action ends the process.
pub fn is_fatal(signal: i32) -> bool {
    ![SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH].contains(&signal)
}

pub fn dumps_core(signal: i32) -> bool {
    DUMPING.contains(&signal)
}

/// The action for each signal, or none while that is still the inherited one.
type ActionTable = [Option<Action>; COUNT as usize];

pub struct Actions {
    table: Mutex<ActionTable>,
    /// The fault signals that the guest ignores. The host must go on catching them, for the engine.
    ignored_faults: AtomicU64,
    /// The host's action that runs our handler.
    catcher: HostAction,
    /// Whether to catch every fatal signal, so that gdb or `--stats` can report first.
    catch_fatal: bool,
}

fn slot(table: &mut ActionTable, signal: i32) -> Result<&mut Action> {
    let inherited = || Action { handler: HostAction::of(signal).is_ignoring().into(), ..Action::default() };
    Ok(table.get_mut((signal as usize).wrapping_sub(1)).ok_or(EINVAL)?.get_or_insert_with(inherited))
}

impl Actions {
    /// `ignored_faults` are those that the process inherited as ignored.
    pub(super) fn new(catcher: HostAction, catch_fatal: bool, ignored_faults: u64) -> Self {
        let mut table = [None; COUNT as usize];
        for signal in FAULTS {
            let handler = u32::from(ignored_faults & bit(signal) != 0);
            table[signal as usize - 1] = Some(Action { handler, ..Action::default() });
        }
        let actions =
            Self { table: table.into(), ignored_faults: ignored_faults.into(), catcher, catch_fatal };
        let is_caught = |&signal: &i32| bit(signal) & FAULT_SET == 0 && (catch_fatal || dumps_core(signal));
        (1..=COUNT).filter(is_caught).for_each(|signal| actions.reinstall(signal));
        actions
    }

    /// For the child of a `vfork`, whose actions on the host are its own.
    pub fn copy(&self) -> Self {
        Self { table: (*lock(&self.table)).into(), ignored_faults: self.ignored_faults().into(), ..*self }
    }

    /// Holds the lock, so that no other thread has it during a `fork`.
    pub fn lock_for_fork(&self) -> impl Sized {
        lock(&self.table)
    }

    pub(super) fn ignored_faults(&self) -> u64 {
        self.ignored_faults.load(Relaxed)
    }

    pub fn get(&self, signal: i32) -> Result<Action> {
        slot(&mut lock(&self.table), signal).copied()
    }

    /// Gives the old action.
    pub fn set(&self, signal: i32, action: Action) -> Result<Action> {
        self.change(signal, |_| Some(action))
    }

    /// Makes the host's action agree with the guest's.
    pub fn reinstall(&self, signal: i32) {
        _ = self.change(signal, Some);
    }

    /// Gives the action for a signal that is being delivered, and applies `SA_RESETHAND`.
    pub fn begin_delivery(&self, signal: i32) -> Action {
        let reset = |old: Action| {
            (old.is_handler() && old.has(SA_RESETHAND)).then_some(Action { handler: SIG_DFL as u32, ..old })
        };
        self.change(signal, reset).unwrap_or_default()
    }

    fn change(&self, signal: i32, new: impl FnOnce(Action) -> Option<Action>) -> Result<Action> {
        let table = &mut lock(&self.table);
        let slot = slot(table, signal)?;
        let Some(new) = new(*slot) else { return Ok(*slot) };
        if bit(signal) & UNBLOCKABLE != 0 {
            return Err(EINVAL);
        }
        self.install(signal, &new);
        let kept = Action { mask: new.mask & !UNBLOCKABLE, flags: new.flags & KNOWN_FLAGS as u32, ..new };
        Ok(std::mem::replace(slot, kept))
    }

    fn install(&self, signal: i32, action: &Action) {
        // With SA_RESTART the host sets the PC back to the call, and so tells us that it may be made again.
        let restarts = action.has(SA_RESTART) || !action.is_handler();
        if FAULTS.contains(&signal) {
            let ignored = if action.handler as usize == SIG_IGN { bit(signal) } else { 0 };
            self.ignored_faults.store(self.ignored_faults() & !bit(signal) | ignored, Relaxed);
            // The handler may be the engine's by now.
            return HostAction::of(signal).restarting(restarts).install(signal);
        }
        let on_host = match action.handler as usize {
            SIG_DFL if dumps_core(signal) || self.catch_fatal && is_fatal(signal) => self.catcher,
            SIG_DFL => self.catcher.defaulting(),
            SIG_IGN => self.catcher.ignoring(),
            _ => self.catcher,
        };
        on_host.with_child_flags(action.flags).restarting(restarts).install(signal);
    }

    /// Has the host ignore the fault signals that the guest does during an `execve`, so that the new program
    /// inherits that.
    pub(super) fn with_ignored_faults<T>(&self, call: impl FnOnce() -> T) -> T {
        let ignored = FAULTS.map(|signal| {
            (self.ignored_faults() & bit(signal) != 0).then(|| (signal, HostAction::of(signal)))
        });
        ignored.iter().flatten().for_each(|(signal, ours)| ours.ignoring().install(*signal));
        let outcome = call();
        ignored.iter().flatten().for_each(|(signal, ours)| ours.install(*signal));
        outcome
    }
}
