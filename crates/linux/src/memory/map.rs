//! Changing the mappings. The host's pages, the engine's permissions and our record change together.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Relaxed;

use libc::{MAP_ANONYMOUS, MAP_NORESERVE, MAP_PRIVATE, PROT_EXEC, PROT_GROWSDOWN, PROT_READ, PROT_WRITE};
use longword::Permission;

use super::areas::{Area, Areas, Kind};
use super::large::Alignment;
use super::object::{Object, View};
use super::{GuestPages, Memory, PAGE, TASK_SIZE, page_floor};
use crate::errno::{EAGAIN, EEXIST, EFAULT, EINVAL, ENOMEM, EPERM, Errno, Result};
use crate::host::{self, Word, sys};
use crate::sync::lock;

#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// At this address if there is room, or else anywhere.
    Near(u32),
    /// At this address, over whatever is there.
    Over(u32),
    /// At this address, if nothing is there.
    Free(u32),
}

#[derive(Clone, Copy)]
pub enum Backing {
    /// Zeros, with these flags of `mmap`.
    Zeros(i32),
    File {
        flags: i32,
        fd: i32,
        offset: u64,
    },
    /// A System V segment.
    Segment {
        id: u32,
        flags: i32,
    },
}

impl Backing {
    pub const PRIVATE: Self = Self::Zeros(MAP_PRIVATE);

    pub(super) fn is_shared(self) -> bool {
        match self {
            Self::Zeros(flags) | Self::File { flags, .. } => flags & libc::MAP_SHARED != 0,
            Self::Segment { .. } => true,
        }
    }

    /// The area that this makes at `start`, and how many of its bytes exist in its file.
    fn describe(self, start: u32, protection: i32) -> Result<(Area, u64)> {
        let protection = protection & (PROT_READ | PROT_WRITE | PROT_EXEC);
        let view = |object, offset: u64, is_constant| View {
            object,
            origin: start.wrapping_sub(offset as u32),
            is_constant,
        };
        let (kind, view, present) = match self {
            Self::Zeros(_) => {
                (Kind::Anonymous, self.is_shared().then(|| view(Object::anonymous(), 0, false)), u64::MAX)
            }
            Self::Segment { id, .. } => (Kind::Segment, Some(view(Object::segment(id), 0, false)), u64::MAX),
            Self::File { flags, fd, offset } => {
                let status = host::status(fd)?;
                let is_image = flags & libc::MAP_DENYWRITE != 0 || protection & PROT_EXEC != 0;
                let is_regular = status.st_mode & libc::S_IFMT == libc::S_IFREG;
                let present =
                    if is_regular { (status.st_size as u64).saturating_sub(offset) } else { u64::MAX };
                let view = self
                    .is_shared()
                    .then(|| view(Object::file(&status), offset, is_regular && is_charset_cache(fd)));
                (if is_image { Kind::Image } else { Kind::File }, view, present)
            }
        };
        let grows_down = matches!(self, Self::Zeros(flags) if flags & libc::MAP_GROWSDOWN != 0);
        Ok((Area { view, grows_down, ..Area::new(protection, kind) }, present))
    }
}

/// Whether a file is the C library's cache of character sets. Every program with a locale maps it shared, and
/// nothing writes to it in place.
fn is_charset_cache(fd: i32) -> bool {
    const MAGIC: u32 = 0x2001_0324;
    let mut head = [0u8; 4];
    host::is_read_only(fd) == Ok(true)
        && sys::pread64(fd, &mut head[..], 0).run().is_ok_and(|_| head == MAGIC.to_be_bytes())
}

/// Why the guest may not touch an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageFault {
    Unmapped,
    Protected,
    PastEnd,
}

pub(super) fn pages(address: u32, length: u32, too_far: Errno) -> Result<Range<u32>> {
    if !address.is_multiple_of(PAGE) {
        return Err(EINVAL);
    }
    let end = length.checked_next_multiple_of(PAGE).and_then(|length| address.checked_add(length));
    Ok(address..end.filter(|&end| end <= TASK_SIZE).ok_or(too_far)?)
}

pub(super) fn host_protection(permission: Permission) -> i32 {
    match permission {
        Permission::None => libc::PROT_NONE,
        Permission::Read => PROT_READ,
        Permission::ReadWrite => PROT_READ | PROT_WRITE,
    }
}

impl Memory {
    pub(super) fn choose(
        &self,
        areas: &Areas,
        place: Place,
        length: u32,
        alignment: Alignment,
    ) -> Result<Range<u32>> {
        let suits = |range: &Range<u32>| !self.host_page.is_large() || self.suits(areas, range, alignment);
        let find = |length| match self.host_page.is_large() {
            true => self.find_host_pages(areas, length, alignment),
            false => areas.find_room(length, |gap| gap),
        };
        let range = match place {
            Place::Near(hint) => match pages(page_floor(hint), length, ENOMEM) {
                Ok(range) if range.start != 0 && areas.is_free(range.clone()) && suits(&range) => range,
                _ => pages(find(pages(0, length, ENOMEM)?.end).ok_or(ENOMEM)?, length, ENOMEM)?,
            },
            Place::Over(address) | Place::Free(address) => pages(address, length, ENOMEM)?,
        };
        match place {
            _ if range.is_empty() => Err(EINVAL),
            _ if range.start == 0 => Err(EPERM),
            Place::Free(_) if !areas.is_free(range.clone()) => Err(EEXIST),
            _ => Ok(range),
        }
    }

    /// Keeps other threads from changing the mappings.
    pub fn lock_mappings(&self) -> MutexGuard<'_, impl Sized + use<>> {
        lock(&self.areas)
    }

    pub(super) fn host_address(&self, address: u32) -> Word {
        self.space.pointer(address).expose_provenance()
    }

    /// Tells the engine what the guest may do. The caller holds the lock on the areas, and the host's pages
    /// allow as much.
    pub(super) fn permit(&self, range: Range<u32>, permission: Permission) {
        if !range.is_empty() {
            // SAFETY: each caller holds the lock, maps before it grants, and revokes before it unmaps.
            unsafe { self.space.set_permission(range.start, range.len() as u32, permission) };
        }
    }

    pub(super) fn revoke(&self, areas: &Areas, range: Range<u32>) {
        areas.within(range).for_each(|(part, _)| self.permit(part, Permission::None));
    }

    /// Gives the engine the permissions of the areas in a range.
    pub(super) fn grant(&self, areas: &Areas, range: Range<u32>) {
        for (part, area) in areas.within(range) {
            self.declare(part, area, area.engine_permission());
        }
    }

    fn declare(&self, range: Range<u32>, area: Area, permission: Permission) {
        self.space.set_aliased(range.start, range.len() as u32, area.view.is_some());
        self.permit(range, permission);
    }

    pub(super) fn record(&self, areas: &mut Areas, range: Range<u32>, area: Area) {
        let files = self.forget(areas, range.clone());
        self.sharing_version.fetch_add(area.view.is_some().into(), Relaxed);
        areas.insert(range, area);
        areas.release_files(files);
    }

    /// Removes a range from the record, and gives the keys of the files that it mapped.
    fn forget(&self, areas: &mut Areas, range: Range<u32>) -> Vec<u64> {
        let was_shared = areas.within(range.clone()).any(|(_, area)| area.view.is_some());
        self.sharing_version.fetch_add(was_shared.into(), Relaxed);
        let files = areas.within(range.clone()).filter_map(|(_, area)| Some(area.file?.key)).collect();
        areas.remove(range);
        files
    }

    pub fn map(&self, place: Place, length: u32, protection: i32, backing: Backing) -> Result {
        let areas = &mut lock(&self.areas);
        let range = self.choose(areas, place, length, self.alignment(backing, length))?;
        self.map_new(areas, range.clone(), protection, backing).and(Ok(range.start))
    }

    /// Maps on the guest's behalf, within its limits.
    fn map_new(&self, areas: &mut Areas, range: Range<u32>, protection: i32, backing: Backing) -> Result<()> {
        let (area, present) = backing.describe(range.start, protection)?;
        areas.check_limits(range.len(), area, range.clone())?;
        let end = range.start + (present.min(range.len() as u64) as u32).next_multiple_of(PAGE);
        self.map_range(areas, range.clone(), area, backing, end)?;
        if end < range.end {
            self.mark_past_end(areas, end..range.end);
        }
        if let Some(flags) = areas.future_lock_flags
            && self.lock_range(areas, range.start..end, area, flags).is_err()
        {
            return self.unmap_range(areas, range).and(Err(EAGAIN));
        }
        Ok(())
    }

    pub(super) fn mark_past_end(&self, areas: &mut Areas, range: Range<u32>) {
        self.permit(range.clone(), Permission::None);
        areas.change(range, |area| area.kind = Kind::PastEnd);
    }

    /// Maps a range with no check of the limits. Pages from `end` on lie past the end of the file.
    pub(super) fn map_range(
        &self,
        areas: &mut Areas,
        range: Range<u32>,
        area: Area,
        backing: Backing,
        end: u32,
    ) -> Result<()> {
        if self.host_page.is_large() {
            return self.map_large(areas, range, area, backing, end);
        }
        let pages = self.pages_at(&range);
        let mmap = |flags, fd, offset| pages.map(host_protection(area.permission()), flags, fd, offset);
        self.revoke(areas, range.clone());
        let outcome = match backing {
            Backing::Zeros(flags) => mmap(flags & !libc::MAP_GROWSDOWN | MAP_ANONYMOUS, -1, 0),
            Backing::File { flags, fd, offset } => mmap(flags, fd, offset),
            Backing::Segment { id, flags } => pages.attach(id, flags),
        };
        match outcome {
            Ok(()) => self.record(areas, range.clone(), area),
            Err(_) => self.close_hole(areas, range.clone())?,
        }
        self.grant(areas, range);
        outcome
    }

    /// Maps a page that the guest can read and never change, just above its own addresses.
    pub fn map_kernel_page(&self, contents: &[u8]) -> Result {
        let (areas, page) = (&mut lock(&self.areas), TASK_SIZE..TASK_SIZE + PAGE);
        if areas.is_free(page.clone()) {
            self.map_range(
                areas,
                page.clone(),
                Area::new(PROT_WRITE, Kind::Anonymous),
                Backing::PRIVATE,
                page.end,
            )?;
            self.write_bytes(page.start, contents)?;
            self.protect_range(areas, page, PROT_READ | PROT_EXEC)?;
        }
        Ok(TASK_SIZE)
    }

    pub fn unmap(&self, address: u32, length: u32) -> Result {
        let range = pages(address, length, EINVAL)?;
        self.unmap_range(&mut lock(&self.areas), range).map(|()| 0)
    }

    /// `shmdt`: unmaps what is left of the segment that was attached at an address.
    pub fn detach(&self, address: u32) -> Result {
        let areas = &mut lock(&self.areas);
        let attached = |(part, area): (Range<u32>, Area)| {
            Some((part, area.view.filter(|view| area.kind == Kind::Segment && view.origin == address)?))
        };
        let parts: Vec<_> = areas.within(address.min(TASK_SIZE)..TASK_SIZE).filter_map(attached).collect();
        let first = parts.first().ok_or(EINVAL)?.1;
        let mut same = parts.into_iter().filter(|(_, view)| *view == first);
        same.try_for_each(|(part, _)| self.unmap_range(areas, part)).and(Ok(0))
    }

    /// Chooses whether the child of a `fork` gets a range. The host's own way would leave a hole in the child's
    /// reservation.
    pub fn set_inherited(&self, address: u32, length: u32, is_inherited: bool) -> Result {
        let (areas, range) = (&mut lock(&self.areas), pages(address, length, ENOMEM)?);
        areas.change(range.clone(), |area| area.is_not_inherited = !is_inherited);
        if areas.is_mapped(range) { Ok(0) } else { Err(ENOMEM) }
    }

    /// In the child of a `fork`: drops what it does not inherit.
    pub fn become_child(&self) {
        let areas = &mut lock(&self.areas);
        areas.forget_locks();
        for (part, area) in areas.within(0..TASK_SIZE).filter(|(_, area)| area.is_wiped).collect::<Vec<_>>() {
            _ = self.discard(areas, part, area);
        }
        let lost: Vec<_> = areas.within(0..TASK_SIZE).filter(|(_, area)| area.is_not_inherited).collect();
        lost.into_iter().for_each(|(part, _)| _ = self.unmap_range(areas, part));
    }

    /// The range stays reserved, or the host might put something of its own there.
    pub(super) fn unmap_range(&self, areas: &mut Areas, range: Range<u32>) -> Result<()> {
        const RESERVED: i32 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        self.revoke(areas, range.clone());
        if self.host_page.is_large() && !range.is_empty() {
            let files = self.forget(areas, range.clone());
            areas.release_files(files);
            return self.sync_host_pages(areas, range);
        }
        self.pages_at(&range)
            .map(libc::PROT_NONE, RESERVED, -1, 0)
            .inspect_err(|_| self.grant(areas, range.clone()))?;
        self.forget(areas, range);
        Ok(())
    }

    /// Reserves a range again if a failed `mmap` or `mremap` has left it unmapped, as Linux may.
    pub(super) fn close_hole(&self, areas: &mut Areas, range: Range<u32>) -> Result<()> {
        if self.pages_at(&range).sync(libc::MS_ASYNC as u32).run() == Err(ENOMEM) {
            self.unmap_range(areas, range)
        } else {
            Ok(())
        }
    }

    /// `mprotect`. With `PROT_GROWSDOWN` the range starts where its first area does, which must grow down.
    pub fn protect(&self, address: u32, length: u32, protection: i32) -> Result {
        let (areas, mut range) = (&mut lock(&self.areas), pages(address, length, ENOMEM)?);
        if protection & PROT_GROWSDOWN != 0 && !range.is_empty() {
            let (start, area) = areas.first_overlap(range.clone()).ok_or(ENOMEM)?;
            range.start = area.grows_down.then_some(start).ok_or(EINVAL)?;
        }
        if !areas.is_mapped(range.clone()) {
            return Err(ENOMEM);
        }
        self.protect_range(areas, range.clone(), protection & !PROT_GROWSDOWN)?;
        if protection & PROT_EXEC != 0 {
            self.space.flush_code(range.start, range.len() as u32);
        }
        Ok(0)
    }

    /// Writes as a debugger does, even to pages that the guest cannot write. Its threads must be stopped.
    pub fn patch(&self, address: u32, bytes: &[u8]) -> Result<()> {
        let length = u32::try_from(bytes.len()).map_err(|_| EFAULT)?;
        let range = pages(page_floor(address), length.saturating_add(address % PAGE), EFAULT)?;
        let before: Vec<_> = lock(&self.areas).within(range.clone()).collect();
        let opened = self.protect_range(&mut lock(&self.areas), range, PROT_READ | PROT_WRITE);
        let outcome = opened.and_then(|()| self.write_bytes(address, bytes));
        for (part, area) in before {
            self.protect_range(&mut lock(&self.areas), part, area.protection)?;
        }
        self.space.flush_code(address, length);
        outcome
    }

    fn protect_range(&self, areas: &mut Areas, range: Range<u32>, protection: i32) -> Result<()> {
        for (part, old) in areas.within(range).collect::<Vec<_>>() {
            let new = Area { protection, ..old };
            areas.check_limits(part.len(), new, part.clone())?;
            if new.permission() < old.permission() {
                self.permit(part.clone(), new.engine_permission());
            }
            let outcome = match self.host_page.is_large() {
                true => self.protect_large(areas, part.clone(), old, new),
                false => self
                    .pages_at(&part)
                    .protect(host_protection(new.permission()))
                    .map(|()| areas.insert(part.clone(), new)),
            };
            self.grant(areas, part);
            outcome?;
        }
        Ok(())
    }

    pub fn start_heap(&self, address: u32) {
        lock(&self.areas).heap = address..address;
    }

    /// Moves the break if it can, and tells where it is.
    pub fn set_break(&self, wanted: u32) -> u32 {
        let areas = &mut lock(&self.areas);
        if (areas.heap.start..TASK_SIZE).contains(&wanted) {
            let (old, new) = (areas.heap.end.next_multiple_of(PAGE), wanted.next_multiple_of(PAGE));
            let moved = match new.cmp(&old) {
                std::cmp::Ordering::Less => self.unmap_range(areas, new..old).is_ok(),
                std::cmp::Ordering::Equal => true,
                std::cmp::Ordering::Greater => {
                    areas.is_free(old..new)
                        && self.map_new(areas, old..new, PROT_READ | PROT_WRITE, Backing::PRIVATE).is_ok()
                }
            };
            if moved {
                areas.heap.end = wanted;
            }
        }
        areas.heap.end
    }

    /// The host pages that hold a range of pages, all of which must be mapped.
    pub fn host_pages(&self, address: u32, length: u32) -> Result<GuestPages<'_>> {
        let range = pages(address, length, ENOMEM)?;
        lock(&self.areas).is_mapped(range.clone()).then(|| self.pages_at(&range)).ok_or(ENOMEM)
    }

    /// The parts of a range that the guest has mapped.
    pub fn mapped_parts(&self, range: Range<u32>) -> Vec<Range<u32>> {
        let range = range.start.min(TASK_SIZE)..range.end.min(TASK_SIZE);
        lock(&self.areas).within(range).map(|(part, _)| part).collect()
    }

    /// `mincore`: a byte for each page of a range, whose low bit tells whether its host page is in memory.
    pub(super) fn residence(&self, range: Range<u32>) -> Result<Vec<u8>> {
        let (outer, size) = (self.host_page.outer(&range), host::page_bytes());
        let states = self.pages_at(&range).residence()?;
        Ok(range.step_by(PAGE as usize).map(|page| states[((page - outer.start) / size) as usize]).collect())
    }

    pub fn report_residence(&self, address: u32, length: u32, answer: u32) -> Result {
        self.host_pages(address, length)?;
        self.write_bytes(answer, &self.residence(pages(address, length, ENOMEM)?)?).and(Ok(0))
    }

    /// Handles an access that the engine refused. It succeeds if a file has grown, an area grows down, shared
    /// memory was write-protected for a moment, or another thread was changing the mappings.
    pub fn handle_fault(&self, address: u32, needed: Permission) -> std::result::Result<(), PageFault> {
        let (areas, page) = (&mut lock(&self.areas), page_floor(address));
        let grown = |areas: &mut Areas| (page < TASK_SIZE).then(|| self.grow_down(areas, page)).flatten();
        let area = areas.at(address).or_else(|| grown(areas)).ok_or(PageFault::Unmapped)?;
        if area.permission() < needed {
            return Err(PageFault::Protected);
        }
        if !host::can_read(self.host_address(page)) || !self.find_in_file(areas, page, area) {
            return Err(PageFault::PastEnd);
        }
        self.declare(page..page + PAGE, area, area.permission());
        Ok(())
    }
}
