//! How other threads reach a running machine.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use longword::Remote;

/// A sender waits while the guest has this much left to read.
const MAX_UNREAD_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Mailbox {
    input: VecDeque<u8>,
    is_woken: bool,
    has_quit: bool,
}

struct Shared {
    cpu: Remote,
    mailbox: Mutex<Mailbox>,
    changed: Condvar,
}

/// The keyboard and the power switch of a [`Machine`](crate::Machine), for any thread.
#[derive(Clone)]
pub struct Handle(Arc<Shared>);

impl Handle {
    pub(crate) fn new(cpu: Remote) -> Self {
        Self(Arc::new(Shared { cpu, mailbox: Mutex::default(), changed: Condvar::new() }))
    }

    /// Types at the console. Nothing is lost: while the guest has 1 MiB left to read, this waits.
    /// Gives false if the machine is gone or has been told to quit.
    pub fn send(&self, bytes: &[u8]) -> bool {
        let mut mailbox =
            self.wait_until(|mailbox| mailbox.has_quit || mailbox.input.len() < MAX_UNREAD_BYTES);
        if mailbox.has_quit {
            return false;
        }
        mailbox.input.extend(bytes);
        drop(mailbox);
        self.wake();
        true
    }

    /// Ends the run with [`Ending::Quit`](crate::Ending::Quit), as if the power had failed.
    pub fn quit(&self) {
        self.mailbox().has_quit = true;
        self.wake();
    }

    /// Has the machine poll its devices, whether the CPU runs or sleeps.
    pub(crate) fn wake(&self) {
        self.mailbox().is_woken = true;
        self.0.cpu.stop();
        self.0.changed.notify_all();
    }

    /// Returns once `wake` has been called since the last return.
    pub(crate) fn sleep(&self) {
        self.wait_until(|mailbox| mailbox.is_woken).is_woken = false;
    }

    pub(crate) fn has_quit(&self) -> bool {
        self.mailbox().has_quit
    }

    /// Fills `buffer` with input, up to `capacity` bytes in all.
    pub(crate) fn receive(&self, buffer: &mut Vec<u8>, capacity: usize) {
        let mut mailbox = self.mailbox();
        let count = mailbox.input.len().min(capacity - buffer.len());
        if count > 0 {
            buffer.extend(mailbox.input.drain(..count));
            self.0.changed.notify_all();
        }
    }

    fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.0.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_until(&self, is_ready: impl Fn(&Mailbox) -> bool) -> MutexGuard<'_, Mailbox> {
        self.0
            .changed
            .wait_while(self.mailbox(), |mailbox| !is_ready(mailbox))
            .unwrap_or_else(PoisonError::into_inner)
    }
}
