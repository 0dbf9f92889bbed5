//! `mremap`.

use std::ops::Range;

use super::areas::{Area, Areas, Kind};
use super::map::pages;
use super::staging::Staged;
use super::{Memory, Place};
use crate::errno::{EFAULT, EINVAL, ENOMEM, Result};
use crate::sync::lock;

fn overlap(one: &Range<u32>, other: &Range<u32>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Area {
    /// What follows this area when it grows.
    fn growth(self) -> Self {
        if matches!(self.kind, Kind::Image | Kind::File) {
            Self { kind: Kind::PastEnd, ..self }
        } else {
            self
        }
    }

    pub(super) fn moved(mut self, from: u32, to: u32) -> Self {
        self.view.iter_mut().for_each(|view| view.origin = view.origin.wrapping_sub(from).wrapping_add(to));
        self.file
            .iter_mut()
            .for_each(|file| file.origin = file.origin.wrapping_sub(from.into()).wrapping_add(to.into()));
        self
    }
}

impl Memory {
    /// Changes a mapping's length. It moves to `destination` if that is fixed, or if it has no room to grow.
    pub fn remap(&self, address: u32, old_length: u32, length: u32, destination: Option<Place>) -> Result {
        let areas = &mut lock(&self.areas);
        let old = pages(address, old_length, EFAULT)?;
        let length = pages(0, length, ENOMEM)?.end;
        if length == 0 {
            return Err(EINVAL);
        }
        if old.is_empty() {
            // Without `MREMAP_MAYMOVE`, Linux finds no room to grow in place, though its manual says `EINVAL`.
            return self.remap_and_keep(areas, old, length, destination.ok_or(ENOMEM));
        }
        let kept = old.start..old.start + length.min(old.len() as u32);
        let last = areas.at(kept.end - 1).filter(|_| areas.is_mapped(kept.clone())).ok_or(EFAULT)?;
        let has_room = |more: Range<u32>| {
            areas.is_free(more.clone())
                && (!self.host_page.is_large() || self.fits_neighbours(areas, &more, last))
        };
        let fits = |range: &Range<u32>| range.end <= old.end || has_room(old.end..range.end);
        let new = match (destination, pages(address, length, ENOMEM).ok().filter(fits)) {
            (Some(place @ Place::Over(_)), _) | (Some(place), None) => {
                self.choose(areas, place, length, last.alignment_when_moved(address))?
            }
            (_, in_place) => in_place.ok_or(ENOMEM)?,
        };
        if matches!(destination, Some(Place::Over(_))) && overlap(&new, &old) {
            return Err(EINVAL);
        }
        areas.check_limits(new.len(), last, old.clone())?;
        if new != kept && self.host_page.is_large() {
            self.remap_large(areas, kept.clone(), new.clone(), last.growth())?;
            if new.start != kept.start {
                self.unmap_range(areas, kept.clone())?;
            }
        } else if new != kept {
            self.move_pages(areas, kept.clone(), new.clone(), last.growth())?;
        }
        if kept.end < old.end {
            self.unmap_range(areas, kept.end..old.end)?;
        }
        Ok(new.start)
    }

    /// `MREMAP_DONTUNMAP`: moves the pages, and leaves an empty mapping behind.
    pub fn move_contents(&self, address: u32, length: u32, place: Place) -> Result {
        let old = pages(address, length, EFAULT)?;
        self.remap_and_keep(&mut lock(&self.areas), old, length, Ok(place))
    }

    /// Makes a second mapping from one that stays. If `old` is empty, both map the same shared memory.
    fn remap_and_keep(
        &self,
        areas: &mut Areas,
        old: Range<u32>,
        length: u32,
        place: Result<Place>,
    ) -> Result {
        let area = areas.at(old.start).filter(|_| areas.is_mapped(old.clone())).ok_or(EFAULT)?;
        if old.is_empty() && area.view.is_none() {
            return Err(EINVAL);
        }
        let new = self.choose(areas, place?, length, area.alignment_when_moved(old.start))?;
        if overlap(&new, &old) {
            return Err(EINVAL);
        }
        areas.check_limits(new.len(), area, new.clone())?;
        if self.host_page.is_large() {
            self.remap_large(areas, old.clone(), new.clone(), area.growth())?;
            areas.change(old.clone(), |area| area.is_locked = false);
            let parts: Vec<_> = areas.within(old.clone()).collect();
            self.sync_host_pages(areas, old)?;
            return parts
                .into_iter()
                .try_for_each(|(part, area)| self.discard(areas, part, area))
                .and(Ok(new.start));
        }

        self.revoke(areas, new.clone());
        self.revoke(areas, old.clone());
        let outcome = self.pages_at(&old).remap_and_keep(self.pages_at(&new));
        match outcome {
            Ok(()) => self.record(areas, new.clone(), area.growth().moved(old.start, new.start)),
            Err(_) => self.close_hole(areas, new.clone())?,
        }
        self.grant(areas, old);
        self.grant(areas, new.clone());
        outcome.and(Ok(new.start))
    }

    /// Moves by way of a place outside the guest's space, since the host cannot grow a mapping into our
    /// reservation. The old place stays mapped meanwhile where the host can do that. New pages are `growth`.
    fn move_pages(&self, areas: &mut Areas, from: Range<u32>, to: Range<u32>, growth: Area) -> Result<()> {
        let source = self.pages_at(&from);
        self.revoke(areas, from.clone());
        let mut outside = Staged::take(source)
            .or_else(|_| Staged::take_and_unmap(source))
            .inspect_err(|_| self.grant(areas, from.clone()))?;
        let parts: Vec<_> = areas.within(from.clone()).collect();
        self.unmap_range(areas, from.clone())?;
        let mut put_at = |place: Range<u32>| {
            self.revoke(areas, place.clone());
            let outcome = outside.move_to(self.pages_at(&place));
            if outcome.is_ok() {
                self.record(areas, place.clone(), growth.moved(from.start, place.start));
                let moved = |address: u32| address - from.start + place.start;
                for (part, area) in &parts {
                    areas.insert(moved(part.start)..moved(part.end), area.moved(from.start, place.start));
                }
            } else {
                self.close_hole(areas, place.clone())?;
            }
            self.grant(areas, place);
            outcome
        };
        // A `realloc` that fails must leave the old block as it was.
        put_at(to).inspect_err(|_| _ = put_at(from.clone()))
    }
}
