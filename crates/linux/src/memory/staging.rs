//! Host mappings that lie outside the guest's space.
#![allow(unsafe_code)]

use libc::{MAP_ANONYMOUS, MAP_NORESERVE, MAP_PRIVATE, MREMAP_DONTUNMAP, MREMAP_FIXED, MREMAP_MAYMOVE};

use super::PAGE;
use super::pages::GuestPages;
use crate::errno::Result;
use crate::host::{self, Syscall, Word, sys};

/// Whole host pages, which are unmapped when this is dropped. Making a mapping here first means that the host's
/// refusal leaves the guest's memory as it was.
pub struct Staged {
    start: Word,
    length: usize,
}

/// `mremap`, which may move the pages.
///
/// # Safety
/// The old range is the guest's or the caller's own. With `MREMAP_FIXED`, so is the new one.
pub(super) unsafe fn mremap(old: (Word, usize), length: usize, flags: i32, target: Word) -> Result<Word> {
    // SAFETY: the caller vouches for both ranges.
    unsafe { Syscall::new(libc::SYS_mremap, (old, length, MREMAP_MAYMOVE | flags, target)) }.run()
}

impl Staged {
    pub fn map(length: usize, protection: i32, flags: i32, fd: i32, offset: u64) -> Result<Self> {
        sys::mmap_anywhere(length, protection, flags, fd, offset).run().map(|start| Self { start, length })
    }

    pub fn zeros(length: usize, protection: i32) -> Result<Self> {
        Self::map(length, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
    }

    /// A System V segment, in a mapping of at least `length` bytes.
    pub fn attach(id: u32, flags: i32, length: usize) -> Result<Self> {
        let size = host::segment_status(id)?.shm_segsz.next_multiple_of(PAGE as usize);
        let mut staged = Self { start: sys::shmat_anywhere(id, flags).run()?, length: size };
        staged.grow(length).and(Ok(staged))
    }

    /// A second mapping of the shared memory that starts where `pages` do.
    pub fn duplicate(pages: GuestPages, length: usize) -> Result<Self> {
        // SAFETY: the old range is empty, and the host chooses the new one.
        unsafe { mremap((pages.start(), 0), length, 0, 0) }.map(|start| Self { start, length })
    }

    /// Takes the contents of pages, which stay mapped. They must lie in one mapping of the host's.
    pub fn take(pages: GuestPages) -> Result<Self> {
        let old @ (_, length) = (pages.start(), pages.length());
        // SAFETY: the old range is the guest's, and the host chooses the new one.
        unsafe { mremap(old, length, MREMAP_DONTUNMAP, 0) }.map(|start| Self { start, length })
    }

    /// Takes pages where the host cannot leave them mapped. The caller must fill the hole in the reservation.
    pub fn take_and_unmap(pages: GuestPages) -> Result<Self> {
        // The host moves only a mapping that must grow, and the reservation leaves this one no room to.
        let length = pages.length() + PAGE as usize;
        // SAFETY: the old range is the guest's, and the host chooses the new one.
        let start = unsafe { mremap((pages.start(), pages.length()), length, 0, 0) }?;
        let mut staged = Self { start, length };
        staged.trim(0, pages.length());
        Ok(staged)
    }

    pub fn start(&self) -> Word {
        self.start
    }

    pub fn grow(&mut self, length: usize) -> Result<()> {
        if length > self.length {
            // SAFETY: the old range is ours, and the host chooses the new one.
            self.start = unsafe { mremap((self.start, self.length), length, 0, 0) }?;
            self.length = length;
        }
        Ok(())
    }

    /// Protects the first `length` bytes.
    pub fn protect(&self, length: usize, protection: i32) -> Result<()> {
        let arguments = (self.start, length.min(self.length), protection);
        // SAFETY: the pages are ours.
        unsafe { Syscall::new(libc::SYS_mprotect, arguments) }.run().map(drop)
    }

    /// Keeps only `length` bytes, from `offset` on.
    pub fn trim(&mut self, offset: usize, length: usize) {
        let offset = offset.min(self.length);
        let length = length.min(self.length - offset);
        drop(Self { start: self.start + offset + length, length: self.length - offset - length });
        drop(Self { start: self.start, length: offset });
        (self.start, self.length) = (self.start + offset, length);
    }

    /// Replaces the guest's pages in one step. The mapping grows or shrinks to fit them.
    pub fn move_to(&mut self, target: GuestPages) -> Result<()> {
        // SAFETY: the old range is ours, and the new one is the guest's.
        unsafe { mremap((self.start, self.length), target.length(), MREMAP_FIXED, target.start()) }?;
        self.length = 0;
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if self.length > 0 {
            // SAFETY: the pages are ours.
            _ = unsafe { Syscall::new(libc::SYS_munmap, (self.start, self.length)) }.run();
        }
    }
}
