//! What the host does with a signal.
#![allow(unsafe_code)]

use libc::{SA_NOCLDSTOP, SA_NOCLDWAIT, SA_RESTART, SIG_DFL, SIG_IGN, SYS_rt_sigaction};

use super::SET_BYTES;
use crate::host::Syscall;

/// The kernel's `struct sigaction`. Its handler is `SIG_DFL`, `SIG_IGN`, or one that was already installed.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct HostAction {
    handler: usize,
    flags: u64,
    restorer: usize,
    mask: u64,
}

impl HostAction {
    pub fn of(signal: i32) -> Self {
        let mut action = Self::default();
        // SAFETY: the host only writes the action.
        _ = unsafe { Syscall::new(SYS_rt_sigaction, (signal, 0, &raw mut action, SET_BYTES)) }.run();
        action
    }

    pub fn install(&self, signal: i32) {
        // SAFETY: any handler comes from `of`, with the flags and the restorer that it needs.
        _ = unsafe { Syscall::new(SYS_rt_sigaction, (signal, &raw const *self, 0, SET_BYTES)) }.run();
    }

    pub fn is_ignoring(self) -> bool {
        self.handler == SIG_IGN
    }

    pub fn ignoring(self) -> Self {
        Self { handler: SIG_IGN, ..self }
    }

    pub fn defaulting(self) -> Self {
        Self { handler: SIG_DFL, ..self }
    }

    /// Blocks every signal while the handler runs.
    pub fn blocking_all(self) -> Self {
        Self { mask: u64::MAX, ..self }
    }

    /// Adds those of the guest's flags that say what `SIGCHLD` reports.
    pub fn with_child_flags(self, flags: u32) -> Self {
        Self { flags: self.flags | u64::from(flags) & (SA_NOCLDSTOP | SA_NOCLDWAIT) as u64, ..self }
    }

    pub fn restarting(self, restarts: bool) -> Self {
        const RESTART: u64 = SA_RESTART as u64;
        Self { flags: self.flags & !RESTART | if restarts { RESTART } else { 0 }, ..self }
    }
}
