//! Mapped files that are cut short.
//!
//! The engine turns the host's SIGBUS into the guest's bus error. When our own code faults in guest memory, the
//! handler substitutes a page of zeros so that the access can finish. The page is then restored, and the call
//! fails.
#![allow(unsafe_code)]

use std::cell::Cell;

use libc::{MAP_ANONYMOUS, MAP_PRIVATE, MREMAP_FIXED, PROT_READ, PROT_WRITE};
use longword::Permission;

use super::Memory;
use super::staging::mremap;
use crate::errno::Result;
use crate::host::{Word, sys};

/// More pages than one call touches before it checks for faults.
const MAX_SUBSTITUTED: usize = 64;

thread_local! {
    /// Each address that faulted, and where the file's page lies meanwhile.
    static SUBSTITUTED: [Cell<(u32, Word)>; MAX_SUBSTITUTED] = const { [const { Cell::new((0, 0)) }; _] };
    static COUNT: Cell<usize> = const { Cell::new(0) };
}

impl Memory {
    /// # Safety
    /// Each of the two host pages is the guest's, or the caller's own.
    unsafe fn move_page(&self, from: Word, to: Word) -> Result<Word> {
        let length = self.host_page.0 as usize;
        // SAFETY: the caller vouches for both.
        unsafe { mremap((from, length), length, MREMAP_FIXED, to) }
    }

    /// Whether a host address is one of the guest's.
    pub fn holds(&self, host_address: Word) -> bool {
        u32::try_from(host_address.wrapping_sub(self.host_address(0))).is_ok()
    }

    /// From the handler of the host's SIGBUS: lets the access finish in a page of zeros. False if the address
    /// is not the guest's.
    pub fn substitute_zeros(&self, host_address: Word) -> bool {
        let (Ok(address), count @ ..MAX_SUBSTITUTED) =
            (u32::try_from(host_address.wrapping_sub(self.host_address(0))), COUNT.get())
        else {
            return false;
        };
        let (protection, flags) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
        let page = self.pages_at(&self.host_page.around(address));
        let spare = sys::mmap_anywhere(page.length(), protection, flags, -1, 0).run();
        // SAFETY: the one page is the guest's, and the other is new.
        let Ok(aside) = spare.and_then(|spare| unsafe { self.move_page(page.start(), spare) }) else {
            return false;
        };
        SUBSTITUTED.with(|substituted| substituted[count].set((address, aside)));
        COUNT.set(count + 1);
        page.map(protection, flags, -1, 0).is_ok()
    }

    /// Restores the pages for which this thread has substituted zeros, and gives the first address that
    /// faulted.
    #[inline]
    pub fn restore_substituted(&self) -> Option<u32> {
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        (COUNT.get() > 0).then(|| self.put_back())
    }

    #[cold]
    fn put_back(&self) -> u32 {
        SUBSTITUTED.with(|substituted| {
            for (address, aside) in substituted[..COUNT.replace(0)].iter().map(Cell::get) {
                let page = self.host_page.around(address);
                self.permit(page.clone(), Permission::None);
                // SAFETY: only this list knows of the one page, and the other is the guest's.
                _ = unsafe { self.move_page(aside, self.host_address(page.start)) };
            }
            substituted[0].get().0
        })
    }
}
