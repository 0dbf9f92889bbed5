//! The descriptors that we keep among the guest's. They have high numbers, and the guest cannot close them.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use crate::host::{self, sys};

/// Standard error, while calls are traced or counters are wanted.
pub static REPORTS: Reserved = Reserved::new();
/// Our own executable, once `chroot` has put it out of reach.
pub static EXECUTABLE: Reserved = Reserved::new();
static ALL: [&Reserved; 2] = [&REPORTS, &EXECUTABLE];

pub struct Reserved(AtomicI32);

impl Reserved {
    const fn new() -> Self {
        Self(AtomicI32::new(-1))
    }

    pub fn get(&self) -> Option<i32> {
        Some(self.0.load(Relaxed)).filter(|&fd| fd >= 0)
    }

    /// Takes over a descriptor that came through `execve`.
    pub fn adopt(&self, fd: i32) {
        if sys::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC).run().is_ok() {
            self.0.store(fd, Relaxed);
        }
    }

    /// Keeps a copy of a descriptor, if it has none yet and the host has room.
    pub fn keep_copy(&self, fd: i32) {
        let limit = host::limit(libc::RLIMIT_NOFILE as _).map_or(0, |[soft, _]| soft);
        let lowest = limit.min(libc::FD_SETSIZE as u64).saturating_sub(ALL.len() as u64);
        if self.get().is_none()
            && let Ok(copy) = sys::fcntl(fd, libc::F_DUPFD_CLOEXEC, lowest).run()
        {
            self.0.store(copy as i32, Relaxed);
        }
    }
}

pub fn all() -> impl Iterator<Item = i32> {
    ALL.iter().filter_map(|reserved| reserved.get())
}

/// Chooses whether they stay open through `execve`.
pub fn pass_on(passes: bool) {
    let flags = if passes { 0 } else { libc::FD_CLOEXEC };
    all().for_each(|fd| _ = sys::fcntl(fd, libc::F_SETFD, flags).run());
}
