//! The record of which guest addresses are in use.

use std::collections::BTreeMap;
use std::ops::Range;

use longword::Permission;

use super::TASK_SIZE;
use super::host_page::HostBackings;
use super::mapped_file::{FileView, MappedFile};
use super::object::View;

/// Where m68k Linux starts to look for room.
const UNMAPPED_BASE: u32 = 0xc000_0000;
const LOWEST: u32 = 0x1_0000;
/// Linux keeps other mappings this far below an area that grows down.
pub const STACK_GAP: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    pub protection: i32,
    pub kind: Kind,
    /// The object that it maps, if it is shared.
    pub view: Option<View>,
    pub grows_down: bool,
    /// Whether the child of a `fork` lacks it.
    pub is_not_inherited: bool,
    /// This and the rest are kept only where the host's pages are large. Elsewhere the host knows them.
    pub file: Option<FileView>,
    /// Whether it is shared, and can never be made writable.
    pub is_read_only: bool,
    pub is_locked: bool,
    /// Whether the child of a `fork` finds zeros in it.
    pub is_wiped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Anonymous,
    Stack,
    /// A System V segment.
    Segment,
    /// Part of a program or a library.
    Image,
    File,
    /// Past the end of its file when it was mapped. Each page is granted at its first fault, if the file has
    /// grown.
    PastEnd,
}

impl Area {
    /// The permission that the engine is given in advance. Pages past the end of a file must fault first.
    pub fn engine_permission(self) -> Permission {
        if self.kind == Kind::PastEnd { Permission::None } else { self.permission() }
    }

    pub fn new(protection: i32, kind: Kind) -> Self {
        Self {
            protection,
            kind,
            view: None,
            grows_down: false,
            is_not_inherited: false,
            file: None,
            is_read_only: false,
            is_locked: false,
            is_wiped: false,
        }
    }

    /// The 68040 cannot refuse to read or execute a page that it can reach.
    pub fn permission(self) -> Permission {
        match self.protection {
            0 => Permission::None,
            protection if protection & libc::PROT_WRITE != 0 => Permission::ReadWrite,
            _ => Permission::Read,
        }
    }
}

#[derive(Default)]
pub struct Areas {
    /// The end and the attributes of each area, by its start. Equal neighbours are merged.
    by_start: BTreeMap<u32, (u32, Area)>,
    /// From the end of the program's data to its break.
    pub heap: Range<u32>,
    /// The limits on address space and on data, once the program is loaded.
    pub limits: Option<[[u64; 2]; 2]>,
    /// After `MCL_FUTURE`, the flags of `mlock2` for new mappings.
    pub future_lock_flags: Option<u32>,
    /// Whether another process may have the anonymous shared memory.
    pub has_forked: bool,
    /// This and the rest are kept only where the host's pages are large.
    pub host_backings: HostBackings,
    /// The mapped files, by [`FileView::key`].
    pub files: BTreeMap<u64, MappedFile>,
    /// Whether any area has ever been locked.
    pub has_locks: bool,
}

impl Areas {
    /// The parts of areas that lie in a range, in order.
    pub fn within(&self, range: Range<u32>) -> impl Iterator<Item = (Range<u32>, Area)> {
        let first = self.by_start.range(..=range.start).next_back().map_or(range.start, |(&start, _)| start);
        (self.by_start.range(first..range.end))
            .map(move |(&start, &(end, area))| (start.max(range.start)..end.min(range.end), area))
            .filter(|(part, _)| !part.is_empty())
    }

    pub fn at(&self, address: u32) -> Option<Area> {
        self.within(address..address.saturating_add(1)).next().map(|(_, area)| area)
    }

    /// The first area that overlaps a range, and its start, which may lie below the range.
    pub fn first_overlap(&self, range: Range<u32>) -> Option<(u32, Area)> {
        let (part, area) = self.within(range).next()?;
        self.by_start.range(..=part.start).next_back().map(|(&start, _)| (start, area))
    }

    pub fn is_free(&self, range: Range<u32>) -> bool {
        self.within(range).next().is_none()
    }

    pub fn is_mapped(&self, range: Range<u32>) -> bool {
        self.within(range.clone()).map(|(part, _)| part.len()).sum::<usize>() == range.len()
    }

    /// The lowest gap above the usual base. Failing that, the top of the highest gap, to leave the heap room.
    /// `usable` gives the part of a gap that counts.
    pub fn find_room(&self, length: u32, usable: impl Fn(Range<u32>) -> Range<u32>) -> Option<u32> {
        let gaps = |range: Range<u32>| {
            let mut start = range.start;
            let with_gap = |(part, area): (Range<u32>, Area)| {
                part.start.saturating_sub(if area.grows_down { STACK_GAP } else { 0 })..part.end
            };
            (self.within(range.clone()).map(with_gap).chain(std::iter::once(range.end..range.end)))
                .map(move |used| std::mem::replace(&mut start, used.end)..used.start)
                .map(&usable)
                .filter(|gap| gap.len() >= length as usize)
        };
        (gaps(UNMAPPED_BASE..TASK_SIZE).next().map(|gap| gap.start))
            .or_else(|| gaps(LOWEST..self.heap.start.max(LOWEST)).last().map(|gap| gap.end - length))
            .or_else(|| gaps(LOWEST..TASK_SIZE).last().map(|gap| gap.end - length))
    }

    pub fn change(&mut self, range: Range<u32>, change: impl Fn(&mut Area)) {
        for (part, mut area) in self.within(range).collect::<Vec<_>>() {
            change(&mut area);
            self.insert(part, area);
        }
    }

    /// Forgets each of these files that no area maps any more.
    pub fn release_files(&mut self, keys: Vec<u64>) {
        for key in keys {
            if !self.by_start.values().any(|(_, area)| area.file.is_some_and(|file| file.key == key)) {
                self.files.remove(&key);
            }
        }
    }

    pub fn remove(&mut self, range: Range<u32>) {
        for edge in [range.start, range.end] {
            if let Some((_, (end, area))) = self.by_start.range_mut(..edge).next_back()
                && *end > edge
            {
                let rest = (std::mem::replace(end, edge), *area);
                self.by_start.insert(edge, rest);
            }
        }
        while let Some((&start, _)) = self.by_start.range(range.clone()).next() {
            self.by_start.remove(&start);
        }
    }

    pub fn insert(&mut self, Range { mut start, mut end }: Range<u32>, area: Area) {
        self.remove(start..end);
        if let Some((&before, &entry)) = self.by_start.range(..start).next_back()
            && entry == (start, area)
        {
            start = before;
        }
        if let Some(&(after, next)) = self.by_start.get(&end)
            && next == area
        {
            self.by_start.remove(&end);
            end = after;
        }
        self.by_start.insert(start, (end, area));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn area(protection: i32) -> Area {
        Area::new(protection, Kind::Anonymous)
    }

    #[test]
    fn areas_split_and_merge() {
        let mut areas = Areas::default();
        areas.insert(10..50, area(1));
        areas.insert(20..30, area(3));
        areas.remove(40..45);
        let parts: Vec<_> = areas.within(15..99).collect();
        assert_eq!(parts, [(15..20, area(1)), (20..30, area(3)), (30..40, area(1)), (45..50, area(1))]);
        assert!(areas.is_mapped(10..40) && !areas.is_mapped(10..41) && areas.is_free(40..45));
        areas.insert(20..45, area(1));
        assert_eq!(areas.within(0..99).collect::<Vec<_>>(), [(10..50, area(1))]);
    }

    #[test]
    fn large_mappings_go_below_the_program_before_they_crowd_its_heap() {
        let mut areas = Areas { heap: 0x8010_0000..0x8010_0000, ..Areas::default() };
        areas.insert(0x8000_0000..0x8010_0000, area(1));
        assert_eq!(areas.find_room(0x1000, |gap| gap), Some(UNMAPPED_BASE));
        assert_eq!(areas.find_room(0x4000_0000, |gap| gap), Some(0x4000_0000));
        assert_eq!(areas.find_room(0x9000_0000, |gap| gap), None);
    }
}
