//! All that the engine asks of the host's operating system.
#![allow(unsafe_code)]

pub(crate) mod access;
#[cfg(flat)]
mod aliases;
mod code;
#[cfg_attr(not(flat), path = "no_faults.rs")]
pub(crate) mod faults;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(any(unix, windows)), path = "heap.rs")]
mod pages;
mod placed;
#[cfg(any(target_os = "macos", all(target_os = "linux", test)))]
mod pool;
#[cfg_attr(all(flat, target_arch = "x86_64"), path = "processor/x86.rs")]
#[cfg_attr(all(flat, target_arch = "aarch64"), path = "processor/aarch64.rs")]
#[cfg_attr(not(flat), path = "processor/portable.rs")]
mod processor;

use std::io;

#[cfg(unix)]
pub(crate) use pages::fork;
pub(crate) use pages::page_size;
pub(crate) use placed::{Placed, Shared};

/// Flat memory has this many inaccessible bytes at each end, for an access whose offset takes it past the guest's
/// addresses. It is a multiple of any host's page size.
pub(crate) const GUARD_BYTES: usize = 1 << 16;
pub(crate) const FLAT_BYTES: u64 = (1 << 32) + 2 * GUARD_BYTES as u64;

/// What may be done with host pages. All but `None` include reading.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protection {
    None,
    Read,
    Write,
    Execute,
}

/// A range of host pages. Unless they are for code, they read as zeros until they are written.
pub(crate) struct Pages {
    base: *mut u8,
    length: usize,
    /// The pool that has lent the pages, if they are not a mapping of their own.
    #[cfg(any(target_os = "macos", all(target_os = "linux", test)))]
    pool: Option<&'static pool::Pool>,
}

// SAFETY: `Pages` gives out only raw pointers, whose users answer for their accesses.
unsafe impl Send for Pages {}
// SAFETY: as above.
unsafe impl Sync for Pages {}

impl Pages {
    pub fn new(length: usize, protection: Protection) -> io::Result<Self> {
        may_refuse()?;
        Ok(Self::of_mapping(pages::map(length, protection)?, length))
    }

    /// Takes over a mapping that has just been made.
    fn of_mapping(base: *mut u8, length: usize) -> Self {
        Self {
            base,
            length,
            #[cfg(any(target_os = "macos", all(target_os = "linux", test)))]
            pool: None,
        }
    }

    /// Pages of which few will be touched, so that a huge page behind them would be waste.
    pub fn sparse(length: usize, protection: Protection) -> io::Result<Self> {
        Self::new(length, protection).inspect(|new| pages::forgo_huge_pages(new.base, length))
    }

    #[inline(always)]
    pub fn at(&self, offset: usize) -> *mut u8 {
        self.base.wrapping_add(offset)
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// The start of a range, which must lie inside.
    fn inside(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(offset <= self.length && length <= self.length - offset, "a range leaves its pages");
        self.at(offset)
    }

    /// # Safety
    /// The range starts on a host page, and whatever uses it is ready for the new protection.
    pub unsafe fn protect(&self, offset: usize, length: usize, protection: Protection) -> io::Result<()> {
        may_refuse()?;
        // SAFETY: the range is ours.
        unsafe { pages::protect(self.inside(offset, length), length, protection) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        #[cfg(any(target_os = "macos", all(target_os = "linux", test)))]
        if let Some(pool) = self.pool {
            // SAFETY: this pool has lent the range, and its users keep it alive.
            return unsafe { pool.take_back(self) };
        }
        // SAFETY: the range is ours, and its users keep it alive.
        unsafe { pages::unmap(self.base, self.length) }
    }
}

#[cfg(not(test))]
fn may_refuse() -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
thread_local! {
    /// For fault injection: how many more requests for pages succeed before one is refused.
    pub(crate) static GRANTS_LEFT: std::cell::Cell<u32> = const { std::cell::Cell::new(u32::MAX) };
}

#[cfg(test)]
fn may_refuse() -> io::Result<()> {
    let left = GRANTS_LEFT.replace(GRANTS_LEFT.get().wrapping_sub(1));
    if left == 0 { Err(io::ErrorKind::OutOfMemory.into()) } else { Ok(()) }
}
