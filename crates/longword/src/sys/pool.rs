//! One mapping that the CPUs of a process divide among them, for a system that allows only one to hold code.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Pages;

/// The number of equal slots in a pool. Each loan is a run of adjacent ones.
pub const SLOTS: usize = u64::BITS as usize;

pub struct Pool {
    pages: Pages,
    /// A bit for each slot that is lent. There is no lock, which a forked child could inherit held.
    lent: AtomicU64,
}

impl Pool {
    /// The length of `pages` is a multiple of [`SLOTS`] host pages.
    pub fn new(pages: Pages) -> Self {
        Self { pages, lent: AtomicU64::new(0) }
    }

    fn slot_bytes(&self) -> usize {
        self.pages.length / SLOTS
    }

    /// The bits of the slots that `length` bytes would take from slot 0 on.
    fn slot_mask(&self, length: usize) -> Option<u64> {
        let count = length.div_ceil(self.slot_bytes());
        (1..=SLOTS).contains(&count).then(|| u64::MAX >> (SLOTS - count))
    }

    /// Pages that return to the pool when they are dropped, or `None` if there is no room. They may still have the
    /// contents and the protection that their last user left.
    pub fn lend(&'static self, length: usize) -> Option<Pages> {
        let (mask, mut first) = (self.slot_mask(length)?, 0);
        let claim = |lent: u64| {
            first = (0..=mask.leading_zeros()).find(|first| lent & mask << first == 0)?;
            Some(lent | mask << first)
        };
        self.lent.fetch_update(Acquire, Relaxed, claim).ok()?;
        Some(Pages { base: self.pages.at(first as usize * self.slot_bytes()), length, pool: Some(self) })
    }

    /// Frees the slots of some pages, and lets the system reclaim their memory.
    ///
    /// # Safety
    /// This pool has lent the pages, and they are not used again.
    pub(super) unsafe fn take_back(&self, pages: &Pages) {
        // SAFETY: nothing needs the contents. If the advice is refused, the memory only stays in use.
        unsafe { libc::madvise(pages.base.cast(), pages.length, libc::MADV_FREE) };
        let first = (pages.base.addr() - self.pages.base.addr()) / self.slot_bytes();
        self.lent.fetch_and(!(self.slot_mask(pages.length).unwrap_or(0) << first), Release);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use super::*;
    use crate::sys::Protection;

    const SLOT: usize = 1 << 16;

    fn pool() -> Pool {
        Pool::new(Pages::new(SLOTS * SLOT, Protection::Write).unwrap())
    }

    #[test]
    fn a_pool_lends_the_first_run_that_fits_and_takes_it_back() {
        static POOL: LazyLock<Pool> = LazyLock::new(pool);
        let slot_of = |pages: &Pages| (pages.base.addr() - POOL.pages.base.addr()) / SLOT;
        assert!(POOL.lend(0).is_none() && POOL.lend(SLOTS * SLOT + 1).is_none());

        let [first, second, rest] = [1, SLOT + 1, 61 * SLOT].map(|length| POOL.lend(length).unwrap());
        assert_eq!([&first, &second, &rest].map(slot_of), [0, 1, 3]);
        assert_eq!(second.length(), SLOT + 1);
        assert!(POOL.lend(1).is_none());
        drop(second);
        assert!(POOL.lend(3 * SLOT).is_none());
        assert_eq!(POOL.lend(2 * SLOT).as_ref().map(slot_of), Some(1));
        drop((first, rest));
        assert_eq!(POOL.lend(SLOTS * SLOT).as_ref().map(slot_of), Some(0));
    }

    #[test]
    fn threads_never_hold_the_same_pages() {
        static POOL: LazyLock<Pool> = LazyLock::new(pool);
        let borrow = |slots: usize| {
            for _ in 0..200 {
                let pages = POOL.lend(slots * SLOT).unwrap();
                let marks = || (0..slots).map(|slot| pages.at(slot * SLOT));
                // SAFETY: the marks lie in writable pages, which are this thread's.
                unsafe {
                    marks().for_each(|mark| mark.write_volatile(slots as u8));
                    std::thread::yield_now();
                    assert!(marks().all(|mark| mark.read_volatile() == slots as u8));
                }
            }
        };
        std::thread::scope(|scope| (1..=4).for_each(|slots| _ = scope.spawn(move || borrow(slots))));
        assert_eq!(POOL.lent.load(Relaxed), 0);
    }
}
