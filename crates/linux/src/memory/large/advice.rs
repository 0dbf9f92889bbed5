//! `madvise`. Advice that changes contents must spare the neighbours of its pages.

use std::ops::Range;

use libc::{
    MADV_DONTNEED, MADV_FREE, MADV_KEEPONFORK, MADV_POPULATE_READ, MADV_POPULATE_WRITE, MADV_REMOVE,
    MADV_WIPEONFORK,
};
use longword::Permission;

use super::each_page;
use crate::errno::{EACCES, EFAULT, EINVAL, ENOMEM, Result};
use crate::memory::Memory;
use crate::memory::areas::{Area, Areas, Kind};
use crate::memory::host_page::HostBacking;
use crate::memory::map::pages;
use crate::sync::lock;

impl Memory {
    /// `madvise`, where [`Self::has_large_pages`].
    pub fn advise_large(&self, address: u32, length: u32, advice: i32) -> Result {
        let (areas, range) = (&mut *lock(&self.areas), pages(address, length, ENOMEM)?);
        if !areas.is_mapped(range.clone()) {
            return Err(ENOMEM);
        }
        // Advice about no pages asks whether the host knows it.
        self.advise_host(self.host_page.outer(&(address..address)), advice)?;
        for (part, area) in areas.within(range).collect::<Vec<_>>() {
            self.advise_area(areas, part, area, advice)?;
        }
        Ok(0)
    }

    fn advise_host(&self, pages: Range<u32>, advice: i32) -> Result<()> {
        self.pages_at(&pages).advise(advice).run().map(drop)
    }

    fn advise_area(&self, areas: &mut Areas, part: Range<u32>, area: Area, advice: i32) -> Result<()> {
        let (size, is_anonymous) = (self.host_page, area.view.is_none() && area.file.is_none());
        match advice {
            MADV_DONTNEED | MADV_FREE | MADV_REMOVE | libc::MADV_COLD | libc::MADV_PAGEOUT
                if area.is_locked =>
            {
                Err(EINVAL)
            }
            MADV_FREE | MADV_WIPEONFORK if !is_anonymous => Err(EINVAL),
            MADV_REMOVE if is_anonymous => Err(EINVAL),
            MADV_REMOVE if area.view.is_none() || area.is_read_only => Err(EACCES),
            MADV_DONTNEED => self.discard(areas, part, area),
            MADV_FREE | libc::MADV_COLD | libc::MADV_PAGEOUT => self.advise_host(size.inner(&part), advice),
            MADV_REMOVE => {
                self.advise_host(size.inner(&part), advice)?;
                let zeroed = size.edges(&part).try_for_each(|edge| self.zero(edge));
                zeroed.and(self.sync_host_pages(areas, part))
            }
            MADV_WIPEONFORK | MADV_KEEPONFORK => {
                areas.change(part, |area| area.is_wiped = advice == MADV_WIPEONFORK);
                Ok(())
            }
            MADV_POPULATE_READ if area.protection & libc::PROT_READ == 0 => Err(EINVAL),
            MADV_POPULATE_WRITE if area.permission() != Permission::ReadWrite => Err(EINVAL),
            MADV_POPULATE_READ | MADV_POPULATE_WRITE
                if area.kind == Kind::PastEnd
                    && !each_page(part.clone()).all(|page| self.find_in_file(areas, page, area)) =>
            {
                Err(EFAULT)
            }
            _ => self.advise_host(size.outer(&part), advice),
        }
    }

    /// Returns private pages to their first contents: zeros, or the file's.
    pub(in crate::memory) fn discard(&self, areas: &mut Areas, part: Range<u32>, area: Area) -> Result<()> {
        let (size, inner) = (self.host_page, self.host_page.inner(&part));
        self.advise_host(inner.clone(), MADV_DONTNEED)?;
        if area.view.is_some() || area.kind == Kind::PastEnd {
            return Ok(());
        }
        let copies =
            inner.step_by(size.0 as usize).filter(|_| area.file.is_some()).map(|page| size.around(page));
        let outcome = size.edges(&part).chain(copies).try_for_each(|piece| {
            match areas.host_backings.at(size, piece.start) {
                HostBacking::Shared => Ok(()),
                HostBacking::PrivateFile if piece.len() == size.0 as usize => Ok(()),
                _ if area.file.is_some() => self.copy_from_file(areas, piece, area),
                _ => self.zero(piece),
            }
        });
        outcome.and(self.sync_host_pages(areas, part))
    }
}
