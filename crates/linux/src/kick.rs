//! Kicks: the signals with which we make one of our threads return to its run loop, even from a call that
//! blocks.

use crate::errno::Result;
use crate::host::{self, HostInfo, sys};

/// A signal that the guest cannot have the host ignore.
pub const SIGNAL: i32 = libc::SIGBUS;
/// Values of `si_code` that neither Linux nor the C library uses.
const WAKE: i32 = -68;
const LOCK_STOLEN: i32 = -69;
/// Marks our timers' signals. A guest's timer has only 32 bits for its value.
const TIMER_MARK: u32 = 0x4c57_5449;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kick {
    Wake,
    /// Another process has stolen the thread's run lock while the thread was stopped.
    LockStolen,
}

impl Kick {
    /// Recognises one by its signal's number and code, and the high half of its value.
    pub fn from_signal(signal: i32, code: i32, high_value: u32) -> Option<Self> {
        match (signal, code, high_value) {
            (libc::SIGSEGV | libc::SIGBUS | libc::SIGFPE, WAKE, _) | (SIGNAL, libc::SI_TIMER, TIMER_MARK) => {
                Some(Self::Wake)
            }
            (SIGNAL, LOCK_STOLEN, _) => Some(Self::LockStolen),
            _ => None,
        }
    }

    pub fn send(self, process: u32, thread: u32) {
        self.send_as(SIGNAL, process, thread);
    }

    /// Sends the kick as `signal`, which must be one that we always catch.
    pub fn send_as(self, signal: i32, process: u32, thread: u32) {
        let code = if self == Self::Wake { WAKE } else { LOCK_STOLEN };
        let info = HostInfo { signal, code, ..HostInfo::default() };
        _ = sys::rt_tgsigqueueinfo(process, thread, signal, &info).run();
    }
}

/// Starts a timer that kicks the calling thread after each `nanoseconds` of its own running, and so never
/// while it is blocked. Gives the timer's ID.
pub fn start_timer(nanoseconds: i64) -> Result<i32> {
    let (mut event, mut id) = ([0i32; 16], 0i32);
    event[1..5].copy_from_slice(&[
        TIMER_MARK as i32,
        SIGNAL,
        libc::SIGEV_THREAD_ID,
        host::thread_id() as i32,
    ]);
    sys::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, Some(&event), &mut id).run()?;
    sys::timer_settime(id, 0, Some(&[[0, nanoseconds]; 2]), &mut [[0; 2]; 2]).run().and(Ok(id))
}
