//! What each signal does, for the guest and on the host.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use libc::{
    SA_NOCLDSTOP, SA_NOCLDWAIT, SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL,
    SIG_IGN, SIGABRT, SIGBUS, SIGCHLD, SIGCONT, SIGFPE, SIGILL, SIGQUIT, SIGSEGV, SIGSTOP, SIGSYS, SIGTRAP,
    SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH, SIGXCPU, SIGXFSZ,
};

use super::HostAction;
use super::{COUNT, FAULT_SET, FAULTS, UNSTOPPABLE, bit};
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

/// None where the guest still has what it inherited.
type Chosen = [Option<Action>; COUNT as usize];

pub struct Actions {
    chosen: Mutex<Chosen>,
    /// Those of the fault signals that the guest ignores, and the host cannot.
    ignored_faults: AtomicU64,
    catcher: HostAction,
    /// Whether we must hear of any signal that ends the process.
    catch_fatal: bool,
}

fn slot(chosen: &mut Chosen, signal: i32) -> Result<&mut Action> {
    let inherited = || Action { handler: HostAction::of(signal).is_ignoring().into(), ..Action::default() };
    Ok(chosen.get_mut((signal as usize).wrapping_sub(1)).ok_or(EINVAL)?.get_or_insert_with(inherited))
}

impl Actions {
    /// `ignored_faults` are those that the process inherited as ignored.
    pub(super) fn new(catcher: HostAction, catch_fatal: bool, ignored_faults: u64) -> Self {
        let mut chosen = [None; COUNT as usize];
        for signal in FAULTS {
            let handler = u32::from(ignored_faults & bit(signal) != 0);
            chosen[signal as usize - 1] = Some(Action { handler, ..Action::default() });
        }
        let actions =
            Self { chosen: chosen.into(), ignored_faults: ignored_faults.into(), catcher, catch_fatal };
        let is_caught = |&signal: &i32| bit(signal) & FAULT_SET == 0 && (catch_fatal || dumps_core(signal));
        (1..=COUNT).filter(is_caught).for_each(|signal| actions.reinstall(signal));
        actions
    }

    /// For the child of a `vfork`, whose actions on the host are its own.
    pub fn copy(&self) -> Self {
        Self { chosen: (*lock(&self.chosen)).into(), ignored_faults: self.ignored_faults().into(), ..*self }
    }

    /// Keeps the actions as they are.
    pub fn freeze(&self) -> impl Sized {
        lock(&self.chosen)
    }

    pub(super) fn ignored_faults(&self) -> u64 {
        self.ignored_faults.load(Relaxed)
    }

    pub fn get(&self, signal: i32) -> Result<Action> {
        slot(&mut lock(&self.chosen), signal).copied()
    }

    /// Gives the old action.
    pub fn set(&self, signal: i32, action: Action) -> Result<Action> {
        self.change(signal, |_| Some(action))
    }

    /// Makes the host's action agree with the guest's.
    pub fn reinstall(&self, signal: i32) {
        _ = self.change(signal, Some);
    }

    /// The action for a signal that is being delivered.
    pub fn begin(&self, signal: i32) -> Action {
        let reset = |old: Action| {
            (old.is_handler() && old.has(SA_RESETHAND)).then_some(Action { handler: SIG_DFL as u32, ..old })
        };
        self.change(signal, reset).unwrap_or_default()
    }

    fn change(&self, signal: i32, new: impl FnOnce(Action) -> Option<Action>) -> Result<Action> {
        let chosen = &mut lock(&self.chosen);
        let slot = slot(chosen, signal)?;
        let Some(new) = new(*slot) else { return Ok(*slot) };
        if bit(signal) & UNSTOPPABLE != 0 {
            return Err(EINVAL);
        }
        self.install(signal, &new);
        let kept = Action { mask: new.mask & !UNSTOPPABLE, flags: new.flags & KNOWN_FLAGS as u32, ..new };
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

    /// Makes a call after which another program goes on, and finds the fault signals ignored if they are.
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
