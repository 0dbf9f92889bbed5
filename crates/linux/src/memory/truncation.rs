//! Mapped files that are cut short.
//!
//! The engine turns the host's SIGBUS into the guest's bus error. Where we reach the guest's memory ourselves, the fault
//! is answered with a page of zeros for a moment, and the call then fails.
#![allow(unsafe_code)]

use std::cell::Cell;

use libc::{MAP_ANONYMOUS, MAP_PRIVATE, MREMAP_FIXED, PROT_READ, PROT_WRITE};
use longword::Permission;

use super::Memory;
use super::staging::mremap;
use crate::errno::Result;
use crate::host::{Word, sys};

/// More pages than one call touches before it looks.
const MAX_COVERS: usize = 64;

thread_local! {
    /// Each address that faulted, and where the file's page lies meanwhile.
    static COVERS: [Cell<(u32, Word)>; MAX_COVERS] = const { [const { Cell::new((0, 0)) }; _] };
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

    /// From the handler of the host's SIGBUS: lets the access go on, in a page of zeros. False if it was not
    /// the guest's.
    pub fn cover(&self, host_address: Word) -> bool {
        let (Ok(address), count @ ..MAX_COVERS) =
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
        COVERS.with(|covers| covers[count].set((address, aside)));
        COUNT.set(count + 1);
        page.map(protection, flags, -1, 0).is_ok()
    }

    /// Puts back the pages that this thread has covered, and gives the first address that faulted.
    #[inline]
    pub fn uncover(&self) -> Option<u32> {
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        (COUNT.get() > 0).then(|| self.put_back())
    }

    #[cold]
    fn put_back(&self) -> u32 {
        COVERS.with(|covers| {
            for (address, aside) in covers[..COUNT.replace(0)].iter().map(Cell::get) {
                let page = self.host_page.around(address);
                self.permit(page.clone(), Permission::None);
                // SAFETY: only this list knows of the one page, and the other is the guest's.
                _ = unsafe { self.move_page(aside, self.host_address(page.start)) };
            }
            covers[0].get().0
        })
    }
}
