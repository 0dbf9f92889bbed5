//! Growing and moving mappings.
#![allow(unsafe_code)]

use std::ops::Range;

use libc::PROT_READ;

use super::{Alignment, copy_page, each_page};
use crate::errno::{EFAULT, EINVAL, Result};
use crate::memory::areas::{Area, Areas, Kind};
use crate::memory::host_page::HostBacking;
use crate::memory::staging::Staged;
use crate::memory::{Memory, PAGE};

impl Area {
    /// The alignment that the area needs when it moves from `start`.
    pub(in crate::memory) fn alignment_when_moved(self, start: u32) -> Alignment {
        if self.view.is_some() { Alignment::Shared(start) } else { Alignment::Private(start) }
    }
}

impl Memory {
    /// Makes `to` map what `from` does, followed by pages that are `growth`. `from` stays mapped, and if it is
    /// private and `to` lies elsewhere, its contents are then undefined.
    pub(in crate::memory) fn remap_large(
        &self,
        areas: &mut Areas,
        from: Range<u32>,
        to: Range<u32>,
        growth: Area,
    ) -> Result<()> {
        let size = self.host_page;
        let parts: Vec<_> = areas.within(from.clone()).collect();
        let traits = |area: Area| (area.protection, area.view, area.file.map(|file| file.origin));
        if parts.iter().any(|&(_, area)| traits(area) != traits(growth)) {
            return Err(EFAULT);
        }
        let (area, is_in_place) =
            (growth.moved(from.start, to.start), to.start == from.start && !from.is_empty());
        let new = if is_in_place { from.end..to.end } else { to.clone() };
        // What moves may have contents, so it is no placeholder.
        let newcomer = Area { protection: area.protection | if is_in_place { 0 } else { PROT_READ }, ..area };
        let is_congruent = from.start % size.0 == to.start % size.0;
        if !self.fits_neighbours(areas, &new, newcomer) || area.view.is_some() && !is_congruent {
            return Err(EINVAL);
        }
        let mut shared = None;
        if area.view.is_some() {
            let (whole, wanted) = (size.outer(&to), size.outer(&new));
            let mut pages = Staged::duplicate(self.pages_at(&from), whole.len())?;
            pages.trim((wanted.start - whole.start) as usize, wanted.len());
            shared = Some(pages);
        }
        self.replace(areas, new.clone(), area, |areas| {
            for (part, area) in parts.into_iter().filter(|_| !is_in_place) {
                let start = part.start - from.start + to.start;
                areas.insert(start..start + part.len() as u32, area.moved(from.start, to.start));
            }
            if let Some(pages) = shared {
                return self.share(areas, new, area, pages);
            }
            self.clear(areas, new, area, 0)?;
            if is_in_place { Ok(()) } else { self.transfer(areas, from.clone(), to.start) }
        })
    }

    /// Moves the contents of private pages to cleared ones.
    fn transfer(&self, areas: &mut Areas, from: Range<u32>, to: u32) -> Result<()> {
        let (size, inner) = (self.host_page, self.host_page.inner(&from));
        let target = |part: &Range<u32>| part.start - from.start + to;
        self.revoke(areas, from.clone());
        let outcome = if from.start % size.0 == to % size.0 && !inner.is_empty() {
            size.edges(&from)
                .try_for_each(|edge| self.copy(areas, edge.clone(), target(&edge)))
                .and_then(|()| self.move_host_pages(areas, inner.clone(), target(&inner)))
        } else {
            self.copy(areas, from.clone(), to)
        };
        let synced = self.sync_host_pages(areas, from.clone());
        self.grant(areas, from);
        outcome.and(synced)
    }

    /// The host moves one of its own mappings at a time, and does not tell where they end, so this halves the
    /// range until it succeeds.
    fn move_host_pages(&self, areas: &mut Areas, from: Range<u32>, to: u32) -> Result<()> {
        let (size, source, length) = (self.host_page, self.pages_at(&from), from.len());
        let target = to..to + length as u32;
        match Staged::take(source) {
            Ok(mut pages) => {
                pages.move_to(self.pages_at(&target)).inspect_err(|_| _ = pages.move_to(source))?;
                let host_backing = areas.host_backings.at(size, from.start);
                areas.host_backings.set(size, target, host_backing);
                Ok(())
            }
            Err(EFAULT) if length > size.0 as usize => {
                let half = size.floor(length as u32 / 2);
                self.move_host_pages(areas, from.start..from.start + half, to)?;
                self.move_host_pages(areas, from.start + half..from.end, to + half)
            }
            Err(_) => self.copy(areas, from, to),
        }
    }

    fn copy(&self, areas: &mut Areas, from: Range<u32>, to: u32) -> Result<()> {
        // Placeholders are zeros, whatever their host pages hold.
        let (size, is_shared) = (self.host_page, |address| {
            areas.host_backings.at(self.host_page, address) == HostBacking::Shared
        });
        let start = if is_shared(from.start) { size.ceil(from.start) } else { from.start };
        let end = if is_shared(from.end - 1) { size.floor(from.end - 1) } else { from.end };
        if start >= end {
            return Ok(());
        }
        let target = |address: u32| address - from.start + to;
        self.make_writable(&(start..end))?;
        self.make_writable(&(target(start)..target(end)))?;
        for page in each_page(start..end) {
            let is_absent = areas.at(page).is_some_and(|area| area.kind == Kind::PastEnd);
            // SAFETY: both are guest pages that have been made writable.
            if !is_absent && !unsafe { copy_page(self.host_address(page), self.host_address(target(page))) } {
                self.mark_past_end(areas, target(page)..target(page) + PAGE);
            }
        }
        Ok(())
    }
}
