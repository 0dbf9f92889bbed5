//! The guest's pages of 4 KiB on a host whose own are larger.
//!
//! The engine then checks each access against the guest page's permission, so a host page allows the union of
//! what its guest pages do. A host page has one backing, its [`HostBacking`]:
//!
//! - Private pages of any kind can be neighbours, because a private file mapping can be copied.
//! - Shared pages cannot be copied. Their neighbours must map the same object at the same origin, or be
//!   *placeholders*: private zeros with no permissions, which need no memory.
//! - A host page with no guest page in it is reserved, and holds nothing.
#![allow(unsafe_code)]

mod advice;
mod files;
mod place;
mod remap;
#[cfg(test)]
mod tests;

use std::ops::Range;

use libc::{MAP_ANONYMOUS, MAP_NORESERVE, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
use longword::Permission;
pub use place::Alignment;

use super::areas::{Area, Areas};
use super::host_page::HostBacking;
use super::map::host_protection;
use super::{Memory, PAGE};
use crate::errno::Result;
use crate::host::{self, Word};

fn each_page(range: Range<u32>) -> impl Iterator<Item = u32> {
    range.step_by(PAGE as usize)
}

/// Copies a guest page between host addresses, unless a file has no such page. Equal pages are left untouched,
/// so that zeros take no memory.
///
/// # Safety
/// `from` is mapped for reading and `to` for writing, and neither is a Rust object.
unsafe fn copy_page(from: Word, to: Word) -> bool {
    let (source, target) =
        (std::ptr::with_exposed_provenance(from), std::ptr::with_exposed_provenance_mut(to));
    let is_present = host::can_read(from);
    // SAFETY: the caller vouches for both pages, and the source has just been read.
    unsafe {
        if is_present && libc::memcmp(source, target, PAGE as usize) != 0 {
            libc::memcpy(target, source, PAGE as usize);
        }
    }
    is_present
}

static ZEROS: [u8; PAGE as usize] = [0; _];

impl Memory {
    /// The areas that share a host page with a part of it.
    fn neighbours(&self, areas: &Areas, edge: &Range<u32>) -> Vec<(Range<u32>, Area)> {
        let page = self.host_page.around(edge.start);
        areas.within(page.start..edge.start).chain(areas.within(edge.end..page.end)).collect()
    }

    /// Makes the host pages that a range touches writable, until [`Self::sync_host_pages`].
    fn make_writable(&self, range: &Range<u32>) -> Result<()> {
        self.pages_at(range).protect(PROT_READ | PROT_WRITE)
    }

    /// Fills guest pages with zeros, and leaves them as [`Self::make_writable`] does.
    fn zero(&self, range: Range<u32>) -> Result<()> {
        self.make_writable(&range)?;
        for page in each_page(range).map(|page| self.host_address(page)).filter(|&page| host::can_read(page))
        {
            // SAFETY: the page has just been made writable.
            unsafe { copy_page(ZEROS.as_ptr().expose_provenance(), page) };
        }
        Ok(())
    }

    /// Replaces whole host pages with anonymous ones.
    fn map_anonymous(&self, areas: &mut Areas, pages: Range<u32>, protection: i32, flags: i32) -> Result<()> {
        if !pages.is_empty() {
            self.pages_at(&pages).map(protection, flags | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)?;
            areas.host_backings.set(self.host_page, pages, HostBacking::Anonymous);
        }
        Ok(())
    }

    /// Makes the host pages that a range touches agree with the record: their protection, their locks, and
    /// whether they are needed at all.
    pub(super) fn sync_host_pages(&self, areas: &mut Areas, range: Range<u32>) -> Result<()> {
        let (size, outer) = (self.host_page, self.host_page.outer(&range));
        let ends = areas.within(outer.clone()).map(|(part, _)| part).chain([range]);
        let mut cuts: Vec<_> = ends
            .flat_map(|part| [part.start, part.end])
            .flat_map(|end| [size.floor(end), size.ceil(end)])
            .collect();
        cuts.retain(|cut| (outer.start..=outer.end).contains(cut));
        cuts.sort_unstable();
        cuts.dedup();
        // Between two cuts lies one host page, or else one area or gap.
        for pages in cuts.windows(2).map(|pair| pair[0]..pair[1]) {
            let held: Vec<_> = areas.within(pages.clone()).map(|(_, area)| area).collect();
            let is_shared = held.iter().any(|area| area.view.is_some());
            if held.is_empty()
                || !is_shared && areas.host_backings.at(size, pages.start) == HostBacking::Shared
            {
                self.map_anonymous(areas, pages.clone(), PROT_NONE, MAP_NORESERVE)?;
            }
            let pages = self.pages_at(&pages);
            let union = held.iter().map(|area| area.permission()).max().unwrap_or(Permission::None);
            pages.protect(host_protection(union))?;
            if held.iter().any(|area| area.is_locked) {
                // The guest's own request was checked when it was made.
                _ = pages.lock(libc::MLOCK_ONFAULT).run();
            } else if areas.has_locks {
                _ = pages.unlock().run();
            }
        }
        Ok(())
    }
}
