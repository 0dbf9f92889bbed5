//! Memory that appears at two addresses, on Linux.

use std::io;

use super::pages::{PRIVATE, bits, checked};
use super::{Pages, Protection, may_refuse};

impl Pages {
    /// Writable pages that can be given aliases. A forked child shares them.
    pub fn shareable(length: usize) -> io::Result<Self> {
        may_refuse()?;
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the kernel chooses an unused range.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), length, bits(Protection::Write), flags, -1, 0) };
        Ok(Self::of_mapping(checked(base)?, length))
    }

    /// Replaces a range with a writable view of the shareable pages at `source`.
    ///
    /// # Safety
    /// Nothing may refer to the range.
    pub unsafe fn alias(&self, offset: usize, source: *mut u8, length: usize) -> io::Result<()> {
        may_refuse()?;
        let (to, flags) = (self.inside(offset, length), libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
        // SAFETY: the range is ours and unused. An old size of zero leaves the source mapped.
        checked(unsafe { libc::mremap(source.cast(), 0, length, flags, to) }).map(drop)
    }

    /// Replaces a range with pages that allow no access.
    ///
    /// # Safety
    /// Nothing may refer to the range.
    pub unsafe fn close(&self, offset: usize, length: usize) -> io::Result<()> {
        may_refuse()?;
        let start = self.inside(offset, length).cast();
        // SAFETY: the range is ours and unused.
        checked(unsafe { libc::mmap(start, length, libc::PROT_NONE, PRIVATE | libc::MAP_FIXED, -1, 0) })
            .map(drop)
    }
}
