//! Choosing addresses, and putting mappings there.
#![allow(unsafe_code)]

use std::ops::Range;

use libc::{MAP_ANONYMOUS, MAP_LOCKED, MAP_PRIVATE, PROT_READ, PROT_WRITE};
use longword::Permission;

use super::{ZEROS, each_page};
use crate::errno::{EACCES, EINVAL, Result};
use crate::host;
use crate::memory::areas::{Area, Areas, Kind};
use crate::memory::host_page::HostBacking;
use crate::memory::map::host_protection;
use crate::memory::mapped_file::{FileView, MappedFile};
use crate::memory::staging::Staged;
use crate::memory::{Backing, Memory, PAGE};

/// What a mapping needs of its address. The number is an offset, with which the address is to be congruent
/// modulo the host's page size.
#[derive(Clone, Copy)]
pub enum Alignment {
    /// Less than a host page of private zeros, which can lie among others.
    Any,
    /// Congruence saves a copy.
    Private(u32),
    /// Congruence is required.
    Shared(u32),
}

impl Area {
    fn is_placeholder(self) -> bool {
        self.kind == Kind::Anonymous && self.view.is_none() && self.protection == 0 && !self.grows_down
    }

    /// Whether one shared host page can serve both.
    fn maps_same_object(self, other: Self) -> bool {
        let origin = |area: Self| area.file.map(|file| file.origin);
        self.view.is_some() && self.view == other.view && origin(self) == origin(other)
    }
}

impl Memory {
    pub(in crate::memory) fn alignment(&self, backing: Backing, length: u32) -> Alignment {
        match backing {
            Backing::File { offset, .. } if backing.is_shared() => Alignment::Shared(offset as u32),
            Backing::File { offset, .. } => Alignment::Private(offset as u32),
            _ if backing.is_shared() => Alignment::Shared(0),
            _ if length < self.host_page.0 => Alignment::Any,
            _ => Alignment::Private(0),
        }
    }

    /// Whether a free range that the guest has suggested will do.
    pub(in crate::memory) fn suits(&self, areas: &Areas, range: &Range<u32>, alignment: Alignment) -> bool {
        let size = self.host_page;
        match alignment {
            Alignment::Shared(offset) => {
                range.start % size.0 == offset % size.0 && areas.is_free(size.outer(range))
            }
            _ => {
                size.edges(range).all(|edge| areas.host_backings.at(size, edge.start) != HostBacking::Shared)
            }
        }
    }

    /// Finds host pages for a mapping to have to itself, unless it is [`Alignment::Any`].
    pub(in crate::memory) fn find_host_pages(
        &self,
        areas: &Areas,
        length: u32,
        alignment: Alignment,
    ) -> Option<u32> {
        let size = self.host_page;
        let (Alignment::Private(offset) | Alignment::Shared(offset)) = alignment else {
            let is_anonymous = |address| areas.host_backings.at(size, address) == HostBacking::Anonymous;
            return areas.find_room(length, |Range { start, end }| {
                let start = if is_anonymous(start) { start } else { size.ceil(start) };
                start..if is_anonymous(end) { end } else { size.floor(end) }
            });
        };
        let padded = length.checked_add(offset % size.0)?.checked_next_multiple_of(size.0)?;
        Some(areas.find_room(padded, |gap| size.inner(&gap))? + offset % size.0)
    }

    /// Whether the host pages at the ends of a range can hold an area beside what they hold already.
    pub(in crate::memory) fn fits_neighbours(&self, areas: &Areas, range: &Range<u32>, area: Area) -> bool {
        let mut neighbours = self.host_page.edges(range).flat_map(|edge| self.neighbours(areas, &edge));
        neighbours.all(|(part, other)| match (area.view, other.view) {
            (None, None) => true,
            (None, Some(_)) => area.is_placeholder(),
            (Some(_), None) => other.is_placeholder() && self.holds_zeros(areas, part),
            (Some(_), Some(_)) => area.maps_same_object(other),
        })
    }

    /// Whether private pages with no permissions hold only zeros.
    fn holds_zeros(&self, areas: &Areas, part: Range<u32>) -> bool {
        if areas.host_backings.at(self.host_page, part.start) == HostBacking::Shared {
            return true;
        }
        let page = self.host_page.around(part.start);
        let union =
            areas.within(page.clone()).map(|(_, area)| area.permission()).max().unwrap_or(Permission::None);
        let protect = |permission| self.pages_at(&page).protect(host_protection(permission)).is_ok();
        // SAFETY: the page is readable by then, and the guest cannot write to it.
        let is_zero = |page| unsafe { *self.space.pointer(page).cast::<[u8; PAGE as usize]>() == ZEROS };
        let holds_zeros = protect(union.max(Permission::Read)) && each_page(part).all(is_zero);
        protect(union) && holds_zeros
    }

    /// `mprotect` of one area. A placeholder that lies in a shared host page can have no permissions.
    pub(in crate::memory) fn protect_large(
        &self,
        areas: &mut Areas,
        part: Range<u32>,
        old: Area,
        new: Area,
    ) -> Result<()> {
        if new.is_read_only && new.protection & PROT_WRITE != 0 {
            return Err(EACCES);
        }
        if new.view.is_none() && new.protection != 0 && !self.suits(areas, &part, Alignment::Any) {
            return Err(EINVAL);
        }
        areas.insert(part.clone(), new);
        self.sync_host_pages(areas, part.clone()).inspect_err(|_| {
            areas.insert(part.clone(), old);
            _ = self.sync_host_pages(areas, part);
        })
    }

    /// Makes a new mapping, whose pages from `end` on lie past the end of its file. `EINVAL` if the host's
    /// pages cannot hold it.
    pub(in crate::memory) fn map_large(
        &self,
        areas: &mut Areas,
        range: Range<u32>,
        mut area: Area,
        backing: Backing,
        end: u32,
    ) -> Result<()> {
        let (size, length) = (self.host_page, self.host_page.outer(&range).len());
        let protection = host_protection(area.permission().max(Permission::Read));
        let lead = u64::from(range.start % size.0);
        let (mut shared, mut file) = (None, None);
        match backing {
            Backing::Zeros(flags) if backing.is_shared() => {
                shared = Some(Staged::map(length, protection, flags | MAP_ANONYMOUS, -1, 0)?);
            }
            Backing::Zeros(_) => {}
            Backing::Segment { id, flags } if lead == 0 => {
                area.is_read_only = flags & libc::SHM_RDONLY != 0;
                shared = Some(Staged::attach(id, flags, length)?);
            }
            Backing::File { flags, fd, offset }
                if backing.is_shared() && offset % u64::from(size.0) == lead =>
            {
                area.is_read_only = host::is_read_only(fd)?;
                shared = Some(Staged::map(length, protection, flags, fd, offset - lead)?);
                file = Some((MappedFile::new(fd, None)?, offset));
            }
            Backing::File { fd, offset, .. } if !backing.is_shared() => {
                let skipped = offset % u64::from(size.0);
                let length = (range.len() + skipped as usize).next_multiple_of(size.0 as usize);
                let original = Staged::map(length, PROT_READ, MAP_PRIVATE, fd, offset - skipped)?;
                file = Some((MappedFile::new(fd, Some((original, offset - skipped)))?, offset));
            }
            Backing::File { .. } | Backing::Segment { .. } => return Err(EINVAL),
        }
        let key = areas.files.last_key_value().map_or(0, |(key, _)| key + 1);
        area.file = file
            .as_ref()
            .map(|(_, offset)| FileView { key, origin: u64::from(range.start).wrapping_sub(*offset) });
        area.is_locked |=
            matches!(backing, Backing::Zeros(flags) | Backing::File { flags, .. } if flags & MAP_LOCKED != 0);
        if !self.fits_neighbours(areas, &range, area) {
            return Err(EINVAL);
        }
        self.replace(areas, range.clone(), area, |areas| {
            areas.files.extend(file.map(|(file, _)| (key, file)));
            match (shared, backing) {
                (Some(pages), _) => self.share(areas, range.clone(), area, pages),
                (None, Backing::File { flags, fd, .. }) => {
                    self.clear(areas, range.clone(), area, flags & libc::MAP_NORESERVE)?;
                    self.load(areas, range.start..end, area, flags, fd)
                }
                (None, Backing::Zeros(flags)) => {
                    self.clear(areas, range.clone(), area, flags & !libc::MAP_GROWSDOWN)
                }
                (None, Backing::Segment { .. }) => Err(EINVAL),
            }
        })
    }

    /// Records an area, and has `back` give it host pages. If that fails the range is left unmapped, as it may
    /// be on Linux.
    pub(super) fn replace(
        &self,
        areas: &mut Areas,
        range: Range<u32>,
        area: Area,
        back: impl FnOnce(&mut Areas) -> Result<()>,
    ) -> Result<()> {
        self.revoke(areas, range.clone());
        self.record(areas, range.clone(), area);
        areas.has_locks |= area.is_locked;
        match back(areas).and_then(|()| self.sync_host_pages(areas, range.clone())) {
            Ok(()) => self.grant(areas, range),
            Err(error) => return self.unmap_range(areas, range).and(Err(error)),
        }
        Ok(())
    }

    /// Fills a private range with zeros, and keeps its neighbours as they are.
    pub(super) fn clear(&self, areas: &mut Areas, range: Range<u32>, area: Area, flags: i32) -> Result<()> {
        let (size, mut fresh) = (self.host_page, self.host_page.outer(&range));
        for edge in size.edges(&range) {
            let (page, neighbours) = (size.around(edge.start), self.neighbours(areas, &edge));
            match areas.host_backings.at(size, edge.start) {
                _ if neighbours.is_empty() => continue,
                HostBacking::Shared if neighbours.iter().all(|(_, other)| other.view.is_none()) => continue,
                HostBacking::Shared => {}
                host_backing => {
                    if host_backing == HostBacking::PrivateFile {
                        self.detach_from_file(areas, page.clone(), &edge)?;
                    }
                    self.zero(edge)?;
                }
            }
            fresh = without(fresh, page);
        }
        self.map_anonymous(areas, fresh, host_protection(area.permission()), flags)
    }

    /// Puts shared host pages, which cover a range, in their place.
    pub(super) fn share(
        &self,
        areas: &mut Areas,
        range: Range<u32>,
        area: Area,
        mut pages: Staged,
    ) -> Result<()> {
        let (size, outer) = (self.host_page, self.host_page.outer(&range));
        let mut wanted = outer.clone();
        for edge in size.edges(&range) {
            // A host page that maps the object already will do, unless only the new one can be made writable.
            let serves =
                |(_, other): &(_, Area)| other.view.is_some() && (area.is_read_only || !other.is_read_only);
            if self.neighbours(areas, &edge).iter().any(serves) {
                wanted = without(wanted, size.around(edge.start));
            }
        }
        if !wanted.is_empty() {
            pages.trim((wanted.start - outer.start) as usize, wanted.len());
            // Neighbours may be in use, and are at most readable.
            pages.protect(wanted.len(), host_protection(area.permission().max(Permission::Read)))?;
            pages.move_to(self.pages_at(&wanted))?;
            areas.host_backings.set(size, wanted, HostBacking::Shared);
        }
        Ok(())
    }
}

/// Host pages, less the first or the last of them.
fn without(pages: Range<u32>, page: Range<u32>) -> Range<u32> {
    if page.start == pages.start { page.end..pages.end } else { pages.start..page.start }
}
