//! Keeping translations true to the guest's code.

use std::ops::Range;
use std::sync::atomic::Ordering::{Release, SeqCst};

use crate::cache::{Originals, Unit};
use crate::interpreter::Blocks;
use crate::memory::{PAGES, pages_of};
use crate::remote::attention;
use crate::{Cpu, Piece};

impl Cpu {
    /// Declares that code in a range may have changed, as a cache flush does. Only translations whose
    /// bytes really differ are thrown away.
    pub fn flush_code(&mut self, address: u32, length: u32) {
        self.flush_pages(pages_of(address & self.config.address_mask, length as usize));
    }

    /// Declares that any code may have changed.
    pub fn flush_all_code(&mut self) {
        self.flush_pages(0..PAGES);
    }

    /// Calls `observer` with each region of native code as it is made, for profilers and listings.
    pub fn on_translation(&mut self, observer: impl FnMut(&[Piece]) + Send + 'static) {
        self.translation_observer = Some(Box::new(observer));
    }

    /// Chooses whether condition codes that the guest is about to overwrite are exact even at a bus
    /// error, an address error, a division by zero or an FPU exception. The same goes for FPIAR, and for
    /// FPSR's condition codes and exception byte. The default is yes.
    ///
    /// With no, they may also be wrong at an interrupt or a requested stop, until the first budget. Code is
    /// somewhat faster, and still resumes correctly. It suits a guest that
    /// has no handler to look at them. A change throws away all translations.
    pub fn set_exact_fault_flags(&mut self, exact: bool) {
        if std::mem::replace(&mut self.config.exact_fault_flags, exact) != exact {
            self.drop_translations();
        }
    }

    /// Forks the process, as `fork(2)` does, and keeps this CPU usable on both sides. Gives the child's
    /// process ID, or zero in the child. A handler may call it.
    ///
    /// # Errors
    /// If the host's `fork` fails.
    ///
    /// # Safety
    /// The rules of `fork` in a program with threads apply. The CPU must be in an
    /// [`AddressSpace`](crate::AddressSpace), and the child must use no other CPU that existed before.
    #[cfg(unix)]
    #[allow(unsafe_code)]
    pub unsafe fn fork(&mut self) -> std::io::Result<i32> {
        let space = self.memory.space.clone();
        let (mut cpus, _bus) = (space.cpus(), space.lock_bus());
        // SAFETY: the caller answers for the rest of the process, and our own locks are held.
        let child = unsafe { crate::sys::fork()? };
        if child == 0 {
            cpus.retain(|other| std::ptr::eq(&**other, self.state.signals()));
            // Native code lies in pages that the parent still shares.
            self.native = crate::native::Native::new(&self.config);
            self.drop_translations();
        }
        Ok(child)
    }

    pub(super) fn flush_pages(&mut self, pages: Range<u32>) {
        if self.memory.is_shared {
            self.memory.space.flush_pages(pages);
        } else {
            self.check_code_writes();
            let pages = if self.memory.has_mirrors() { 0..PAGES } else { pages };
            if self.memory.has_outside_writers {
                self.originals.check_pages(&self.memory, pages);
            } else {
                self.originals.check_exposed(&self.memory, pages);
            }
            self.discard_stale();
        }
    }

    /// Acts on the flushes that came through the address space.
    pub(crate) fn take_flushes(&mut self) {
        if self.state.signals().take(attention::CODE) {
            self.originals.check_pages(&self.memory, self.state.signals().take_flushed_pages());
            self.discard_stale();
        }
    }

    #[inline(always)]
    pub(crate) fn check_code_writes(&mut self) {
        if !self.memory.code_writes.is_empty() {
            self.take_code_writes();
        }
    }

    #[inline(never)]
    fn take_code_writes(&mut self) {
        while let Some((address, length)) = self.memory.code_writes.pop() {
            self.originals.check_write(&self.memory, address, length);
        }
        self.discard_stale();
    }

    pub(crate) fn discard_stale(&mut self) {
        while let Some(unit) = self.originals.stale.pop() {
            let was_live = match unit {
                Unit::Block(id) => self.blocks.discard(id),
                Unit::Region(id) => self.native.as_mut().is_some_and(|native| native.discard(id)),
            };
            self.stats.invalidations += u64::from(was_live);
            self.epoch += u64::from(was_live);
        }
    }

    pub(crate) fn drop_translations(&mut self) {
        self.originals = Originals::default();
        if self.blocks.next_id() > 0 {
            self.blocks = Blocks::new();
        }
        if let Some(native) = &mut self.native {
            native.clear();
        }
        self.epoch += 1;
    }

    /// From here on, a thread that flushes code waits for this one to notice.
    #[inline(always)]
    pub(crate) fn enter_guest(&self) {
        if self.memory.is_shared {
            self.state.signals().in_guest.store(true, SeqCst);
        }
    }

    #[inline(always)]
    pub(crate) fn leave_guest(&self) {
        if self.memory.is_shared {
            self.state.signals().in_guest.store(false, Release);
        }
    }
}
