//! Private copies of files' pages, and the ends of files. The host faults only in host pages that lie wholly
//! past the end, and never in a copy.
#![allow(unsafe_code)]

use std::ops::Range;

use libc::{MAP_PRIVATE, PROT_READ, PROT_WRITE};

use super::{copy_page, each_page};
use crate::errno::Result;
use crate::host;
use crate::memory::areas::{Area, Areas, Kind};
use crate::memory::host_page::HostBacking;
use crate::memory::map::host_protection;
use crate::memory::staging::Staged;
use crate::memory::{Memory, PAGE, TASK_SIZE};
use crate::sync::lock;

impl Memory {
    /// Gives cleared pages the contents of a private file mapping, all of which exist. Host pages are mapped if
    /// the address and the offset are congruent, and the rest is copied.
    pub(super) fn load(
        &self,
        areas: &mut Areas,
        range: Range<u32>,
        area: Area,
        flags: i32,
        fd: i32,
    ) -> Result<()> {
        let (size, inner) = (self.host_page, self.host_page.inner(&range));
        let offset = area.file.map(|file| file.offset(inner.start));
        let Some(offset) = offset.filter(|offset| offset.is_multiple_of(size.0.into()) && !inner.is_empty())
        else {
            return self.copy_from_file(areas, range, area);
        };
        let flags = flags & !libc::MAP_TYPE | MAP_PRIVATE;
        self.pages_at(&inner).map(host_protection(area.permission()), flags, fd, offset)?;
        areas.host_backings.set(size, inner, HostBacking::PrivateFile);
        size.edges(&range).try_for_each(|edge| self.copy_from_file(areas, edge, area))
    }

    /// Copies the file's own pages over those of a private area. What the file lacks is marked as past its end.
    pub(super) fn copy_from_file(&self, areas: &mut Areas, range: Range<u32>, area: Area) -> Result<()> {
        let Some(view) = area.file else { return Ok(()) };
        self.make_writable(&range)?;
        for page in each_page(range.clone()) {
            let (file, target) = (areas.files.get_mut(&view.key), self.host_address(page));
            let original = file.and_then(|file| file.original_page(self.host_page, view.offset(page)));
            let has_target = || {
                areas.host_backings.at(self.host_page, page) == HostBacking::Anonymous
                    || host::can_read(target)
            };
            // SAFETY: the original is readable, and the guest's page has been made writable.
            if !original.is_some_and(|original| has_target() && unsafe { copy_page(original, target) }) {
                self.mark_past_end(areas, page..range.end);
                break;
            }
        }
        Ok(())
    }

    /// Turns a host page of a private file mapping into an anonymous copy, so that `newcomer` can lie in it.
    pub(super) fn detach_from_file(
        &self,
        areas: &mut Areas,
        page: Range<u32>,
        newcomer: &Range<u32>,
    ) -> Result<()> {
        let mut copy = Staged::zeros(page.len(), PROT_READ | PROT_WRITE)?;
        self.make_writable(&page)?;
        for address in each_page(page.clone()).filter(|address| !newcomer.contains(address)) {
            let target = copy.start() + (address - page.start) as usize;
            // SAFETY: both pages are writable, and neither holds a Rust value.
            if !unsafe { copy_page(self.host_address(address), target) } {
                self.mark_past_end(areas, address..address + PAGE);
            }
        }
        copy.move_to(self.pages_at(&page))?;
        areas.host_backings.set(self.host_page, page, HostBacking::Anonymous);
        Ok(())
    }

    /// Whether the file of an area has one of its pages, which is then ready for use.
    pub(in crate::memory) fn find_in_file(&self, areas: &mut Areas, page: u32, area: Area) -> bool {
        let Some(view) = area.file else { return true };
        if !areas.files.get(&view.key).is_some_and(|file| file.reaches(view.offset(page))) {
            return false;
        }
        if area.kind == Kind::PastEnd {
            let range = page..page + PAGE;
            areas.change(range.clone(), |area| area.kind = Kind::File);
            if area.view.is_none() {
                let copied = self.copy_from_file(areas, range.clone(), area);
                if copied.and(self.sync_host_pages(areas, range.clone())).is_err() {
                    self.mark_past_end(areas, range);
                }
            }
        }
        areas.at(page).is_some_and(|area| area.kind != Kind::PastEnd)
    }

    /// Follows a change that this process has made to the length of a file. `status` gives its attributes.
    pub fn notice_truncation(&self, status: impl FnOnce() -> Result<libc::stat>) {
        let Some(Ok(status)) = self.host_page.is_large().then(status) else { return };
        let areas = &mut lock(&self.areas);
        let length = (status.st_size as u64).next_multiple_of(PAGE.into());
        let lost = |(part, area): (Range<u32>, Area)| {
            let view =
                area.file.filter(|view| areas.files.get(&view.key).is_some_and(|file| file.is(&status)))?;
            let kept = length.saturating_sub(view.offset(part.start)).min(part.len() as u64);
            Some(part.start + kept as u32..part.end)
        };
        let parts: Vec<_> = areas.within(0..TASK_SIZE).filter_map(lost).collect();
        parts.into_iter().for_each(|part| self.mark_past_end(areas, part));
    }
}
