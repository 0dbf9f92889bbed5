//! Requests to a running CPU from other threads, devices and signal handlers.

use std::fmt;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};

use crate::sys::Shared;

/// The bits of [`Signals::attention`]: reasons to return from guest code to the run loop.
pub(crate) mod attention {
    pub const STOP: u8 = 1;
    /// The interrupt lines, the status register or the activity may have changed.
    pub const STATUS: u8 = 2;
    /// The map, a permission or some code may have changed.
    pub const MEMORY: u8 = 4;
    /// An access may have hit a watchpoint.
    pub const WATCHPOINT: u8 = 8;
}

/// The part of a CPU's state that other threads may touch. Native code polls it in place.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Signals {
    /// Native code leaves when the host's stack pointer is below this. One comparison thus serves for
    /// requests and for guest calls that nest too deeply.
    pub stack_limit: AtomicUsize,
    /// The range of pages to invalidate. The high half is the complement of the first page, and the low half is the
    /// end, so that zero is empty and a range grows by taking maxima.
    flushed_pages: AtomicU64,
    pub attention: AtomicU8,
    /// A bit for each interrupt level that stays requested until it is taken.
    pub latched: AtomicU8,
    /// A bit for each level that stays requested until the host withdraws it.
    pub held: AtomicU8,
    /// Whether translated code may run before `attention` is next read. Maintained only in a shared address space,
    /// where a thread that flushes code waits on it.
    pub in_guest: AtomicBool,
    /// Whether a [`Remote`] has ever been made.
    pub has_remote: AtomicBool,
}

impl Signals {
    pub fn request(&self, reason: u8) {
        self.attention.fetch_or(reason, SeqCst);
        // The run loop sets the limit and then reads `attention`, so either it sees the request or this comes last.
        self.stack_limit.store(isize::MAX as usize, Release);
    }

    #[inline(always)]
    pub fn wants_attention(&self) -> bool {
        self.attention.load(SeqCst) != 0
    }

    #[inline(always)]
    pub fn has(&self, reason: u8) -> bool {
        self.attention.load(SeqCst) & reason != 0
    }

    /// Clears a request, and tells whether it was there.
    pub fn take(&self, reason: u8) -> bool {
        self.has(reason) && self.attention.fetch_and(!reason, SeqCst) & reason != 0
    }

    pub fn request_flush(&self, first_page: u32, last_page: u32) {
        let widen = |old: u64| {
            Some(((old >> 32).max((!first_page).into())) << 32 | u64::from((old as u32).max(last_page + 1)))
        };
        _ = self.flushed_pages.fetch_update(SeqCst, SeqCst, widen);
        self.request(attention::MEMORY);
    }

    pub fn take_flushed_pages(&self) -> std::ops::Range<u32> {
        let packed = self.flushed_pages.swap(0, SeqCst);
        !(packed >> 32) as u32..packed as u32
    }

    pub fn raise_interrupt(&self, level: u8) {
        self.latched.fetch_or(line(level), SeqCst);
        self.request(attention::STATUS);
    }

    pub fn set_interrupt_line(&self, level: u8, asserted: bool) {
        if asserted {
            let before = self.held.fetch_or(line(level), SeqCst);
            self.latched.fetch_or(line(level) & !before & 0x80, SeqCst);
            self.request(attention::STATUS);
        } else {
            self.held.fetch_and(!line(level), SeqCst);
        }
    }

    /// The level of the interrupt that a CPU with this mask would take.
    #[inline(always)]
    pub fn interrupt_above(&self, mask: u8) -> Option<u8> {
        let latched = self.latched.load(Relaxed);
        let level = (latched | self.held.load(Relaxed)).checked_ilog2()? as u8;
        (level > mask || latched & 0x80 != 0).then_some(level)
    }
}

/// A handle with which to interrupt or stop a [`Cpu`](crate::Cpu) from anywhere.
///
/// Its methods take no lock and allocate nothing, so a signal handler may call them. A request that a
/// device or a handler makes is seen when the current instruction ends.
#[derive(Clone)]
pub struct Remote(pub(crate) Shared<Signals>);

impl Remote {
    /// Makes the current run, or else the next one, end with [`Stop::Requested`](crate::Stop::Requested).
    pub fn stop(&self) {
        self.0.request(attention::STOP);
    }

    /// Takes back a request for a stop that the outermost run has yet to see, and tells whether there was one.
    pub fn withdraw_stop(&self) -> bool {
        self.0.take(attention::STOP)
    }

    /// Requests one interrupt, which stays pending until the CPU takes it. Levels other than 1 to 7 are ignored.
    pub fn raise_interrupt(&self, level: u8) {
        self.0.raise_interrupt(level);
    }

    /// Asserts or withdraws an interrupt line, which is taken again and again while it is asserted and
    /// not masked. Level 7 cannot be masked, and is taken once for each assertion.
    pub fn set_interrupt_line(&self, level: u8, asserted: bool) {
        self.0.set_interrupt_line(level, asserted);
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").finish_non_exhaustive()
    }
}

fn line(level: u8) -> u8 {
    if (1..=7).contains(&level) { 1 << level } else { 0 }
}
