//! The host's calls on the pages of the guest's address space.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use longword::AddressSpace;

use super::Memory;
use crate::errno::{EINVAL, Result};
use crate::host::{self, Syscall, Word, sys};

/// A range of host pages in the guest's reservation. No Rust value lies there, so changing them cannot harm
/// the emulator's own memory.
#[derive(Clone, Copy)]
pub struct GuestPages<'a> {
    start: Word,
    length: usize,
    space: PhantomData<&'a AddressSpace>,
}

impl Memory {
    /// The host pages that a range of guest addresses touches.
    pub(super) fn pages_at(&self, range: &Range<u32>) -> GuestPages<'_> {
        let outer = self.host_page.outer(range);
        GuestPages { start: self.host_address(outer.start), length: outer.len(), space: PhantomData }
    }
}

impl<'a> GuestPages<'a> {
    pub(super) fn start(self) -> Word {
        self.start
    }

    pub(super) fn length(self) -> usize {
        self.length
    }

    /// Replaces the pages with a new mapping.
    pub(super) fn map(self, protection: i32, flags: i32, fd: i32, offset: u64) -> Result<()> {
        let arguments = (self.start, self.length, protection, flags | libc::MAP_FIXED, fd, offset);
        // SAFETY: the pages are the guest's.
        unsafe { Syscall::new(libc::SYS_mmap, arguments) }.run().map(drop)
    }

    /// Replaces the pages with a System V segment, which must fit in them.
    pub(super) fn attach(self, id: u32, flags: i32) -> Result<()> {
        if host::segment_status(id)?.shm_segsz > self.length {
            return Err(EINVAL);
        }
        // SAFETY: the pages are the guest's, and the segment covers no others.
        unsafe { Syscall::new(libc::SYS_shmat, (id, self.start, flags | libc::SHM_REMAP)) }.run().map(drop)
    }

    pub(super) fn protect(self, protection: i32) -> Result<()> {
        // SAFETY: the pages are the guest's.
        unsafe { Syscall::new(libc::SYS_mprotect, (self.start, self.length, protection)) }.run().map(drop)
    }

    /// Maps at `target` what these pages map, and leaves them mapped. An empty range of shared memory is
    /// duplicated, and any other range gives up its contents.
    pub(super) fn remap_and_keep(self, target: Self) -> Result<()> {
        let keep = if self.length == 0 { 0 } else { libc::MREMAP_DONTUNMAP };
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED | keep;
        let arguments = (self.start, self.length, target.length, flags, target.start);
        // SAFETY: both ranges are the guest's.
        unsafe { Syscall::new(libc::SYS_mremap, arguments) }.run().map(drop)
    }

    /// `mincore`: a byte for each of the host's pages.
    pub(super) fn residence(self) -> Result<Vec<u8>> {
        let mut states = vec![0u8; self.length.div_ceil(host::page_bytes() as usize)];
        // SAFETY: the host writes a byte for each page.
        unsafe { Syscall::new(libc::SYS_mincore, (self.start, self.length, states.as_mut_ptr())) }.run()?;
        Ok(states)
    }

    pub fn advise(self, advice: i32) -> Syscall<'a> {
        // SAFETY: the pages are the guest's.
        unsafe { Syscall::new(libc::SYS_madvise, (self.start, self.length, advice)) }
    }

    pub fn sync(self, flags: u32) -> Syscall<'a> {
        // SAFETY: the pages are the guest's.
        unsafe { Syscall::new(libc::SYS_msync, (self.start, self.length, flags)) }
    }

    /// `flags` are those of `mlock2`.
    pub fn lock(self, flags: u32) -> Syscall<'a> {
        sys::mlock2(self.start, self.length, flags)
    }

    pub fn unlock(self) -> Syscall<'a> {
        sys::munlock(self.start, self.length)
    }
}
