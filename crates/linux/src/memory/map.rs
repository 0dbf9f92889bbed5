//! Changing the mappings. The host's pages, the engine's permissions and our record change together.

use std::ops::Range;
use std::sync::MutexGuard;

use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};
use longword::Permission;

use super::areas::{Area, Areas, Kind};
use super::{Memory, PAGE, TASK_SIZE, page_floor};
use crate::errno::{EEXIST, EFAULT, EINVAL, ENOMEM, EPERM, Errno, Result};
use crate::host::{self, Word};
use crate::process::lock;

#[derive(Clone, Copy)]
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
}

/// Why the guest may not touch an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Unmapped,
    Protected,
    PastEnd,
}

fn pages(address: u32, length: u32, too_far: Errno) -> Result<Range<u32>> {
    if !address.is_multiple_of(PAGE) {
        return Err(EINVAL);
    }
    let end = length.checked_next_multiple_of(PAGE).and_then(|length| address.checked_add(length));
    Ok(address..end.filter(|&end| end <= TASK_SIZE).ok_or(too_far)?)
}

fn host_protection(area: Area) -> Word {
    (match area.permission() {
        Permission::None => libc::PROT_NONE,
        Permission::Read => PROT_READ,
        Permission::ReadWrite => PROT_READ | PROT_WRITE,
    }) as Word
}

fn choose(areas: &Areas, place: Place, length: u32) -> Result<Range<u32>> {
    let range = match place {
        Place::Near(hint) => match pages(page_floor(hint), length, ENOMEM) {
            Ok(range) if range.start != 0 && areas.is_free(range.clone()) => range,
            _ => pages(areas.find_room(pages(0, length, ENOMEM)?.end).ok_or(ENOMEM)?, length, ENOMEM)?,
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

/// How many bytes from `offset` on are surely there.
fn bytes_in_file(fd: i32, offset: u64) -> Result<u64> {
    let status = host::status(fd)?;
    let regular = status.st_mode & libc::S_IFMT == libc::S_IFREG;
    Ok(if regular { (status.st_size as u64).saturating_sub(offset) } else { u32::MAX.into() })
}

impl Memory {
    /// Keeps the mappings as they are.
    pub fn freeze(&self) -> MutexGuard<'_, impl Sized + use<>> {
        lock(&self.areas)
    }

    fn host_address(&self, address: u32) -> Word {
        self.space.pointer(address).expose_provenance()
    }

    /// The caller holds the lock on the areas, and the host's pages allow as much.
    fn permit(&self, range: Range<u32>, permission: Permission) {
        if !range.is_empty() {
            // SAFETY: as stated above.
            unsafe { self.space.set_permission(range.start, range.len() as u32, permission) };
        }
    }

    fn revoke(&self, areas: &Areas, range: Range<u32>) {
        areas.within(range).for_each(|(part, _)| self.permit(part, Permission::None));
    }

    /// Tells the engine of what the record holds.
    fn grant(&self, areas: &Areas, range: Range<u32>) {
        for (part, area) in areas.within(range).filter(|(_, area)| area.kind != Kind::PastEnd) {
            self.permit(part, area.permission());
        }
    }

    pub fn map(&self, place: Place, length: u32, protection: i32, backing: Backing) -> Result {
        let areas = &mut lock(&self.areas);
        let range = choose(areas, place, length)?;
        self.map_range(areas, range.clone(), protection, backing).map(|()| range.start)
    }

    fn map_range(
        &self,
        areas: &mut Areas,
        range: Range<u32>,
        protection: i32,
        backing: Backing,
    ) -> Result<()> {
        let (kind, present) = match backing {
            Backing::File { fd, offset, .. } => (Kind::File, bytes_in_file(fd, offset)?),
            _ => (Kind::Anonymous, u32::MAX.into()),
        };
        let area = Area { protection: protection & (PROT_READ | PROT_WRITE | PROT_EXEC), kind };
        let start = self.host_address(range.start);
        let mmap = |flags: i32, fd: i32, offset: u64| {
            let flags = (flags | MAP_FIXED) as Word;
            host::call(
                libc::SYS_mmap,
                &[start, range.len(), host_protection(area), flags, fd as Word, offset as Word],
            )
        };
        self.revoke(areas, range.clone());
        let outcome = match backing {
            Backing::Zeros(flags) => mmap(flags | MAP_ANONYMOUS, -1, 0),
            Backing::File { flags, fd, offset } => mmap(flags, fd, offset),
            Backing::Segment { id, flags } => {
                host::call(libc::SYS_shmat, &[id as Word, start, (flags | libc::SHM_REMAP) as Word])
            }
        };
        if outcome.is_ok() {
            let end = range.start + present.next_multiple_of(PAGE.into()).min(range.len() as u64) as u32;
            areas.insert(range.clone(), area);
            if end < range.end {
                areas.insert(end..range.end, Area { kind: Kind::PastEnd, ..area });
            }
        } else {
            self.close_hole(areas, range.clone())?;
        }
        self.grant(areas, range);
        outcome.map(drop)
    }

    /// Maps a page that the guest can read and never change, just above its own addresses.
    pub fn map_kernel_page(&self, contents: &[u8]) -> Result {
        let (areas, page) = (&mut lock(&self.areas), TASK_SIZE..TASK_SIZE + PAGE);
        if areas.is_free(page.clone()) {
            self.map_range(areas, page.clone(), PROT_WRITE, Backing::PRIVATE)?;
            self.write_bytes(page.start, contents)?;
            self.protect_range(areas, page, PROT_READ | PROT_EXEC)?;
        }
        Ok(TASK_SIZE)
    }

    pub fn unmap(&self, address: u32, length: u32) -> Result {
        let range = pages(address, length, EINVAL)?;
        self.unmap_range(&mut lock(&self.areas), range).map(|()| 0)
    }

    /// The range stays reserved, or the host might put something of its own there.
    fn unmap_range(&self, areas: &mut Areas, range: Range<u32>) -> Result<()> {
        const RESERVED: Word = (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED) as Word;
        self.revoke(areas, range.clone());
        host::call(
            libc::SYS_mmap,
            &[self.host_address(range.start), range.len(), 0, RESERVED, Word::MAX, 0],
        )?;
        areas.remove(range);
        Ok(())
    }

    /// Linux may clear a place before it finds that it cannot map there. What was there is then gone.
    fn close_hole(&self, areas: &mut Areas, range: Range<u32>) -> Result<()> {
        let probe = [self.host_address(range.start), range.len(), libc::MS_ASYNC as Word];
        if host::call(libc::SYS_msync, &probe) == Err(ENOMEM) {
            self.unmap_range(areas, range)
        } else {
            Ok(())
        }
    }

    pub fn protect(&self, address: u32, length: u32, protection: i32) -> Result {
        let (areas, range) = (&mut lock(&self.areas), pages(address, length, ENOMEM)?);
        if !areas.is_mapped(range.clone()) {
            return Err(ENOMEM);
        }
        self.protect_range(areas, range, protection)?;
        if protection & PROT_EXEC != 0 {
            self.space.flush_code(address, length);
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
            if new.permission() < old.permission() {
                self.permit(
                    part.clone(),
                    if old.kind == Kind::PastEnd { Permission::None } else { new.permission() },
                );
            }
            let arguments = [self.host_address(part.start), part.len(), host_protection(new)];
            let outcome = host::call(libc::SYS_mprotect, &arguments).map(|_| areas.insert(part.clone(), new));
            self.grant(areas, part);
            outcome?;
        }
        Ok(())
    }

    /// Changes a mapping's length. It moves to `destination` if that is fixed, or if it has no room to grow.
    pub fn remap(&self, address: u32, old_length: u32, length: u32, destination: Option<Place>) -> Result {
        let areas = &mut lock(&self.areas);
        let old = pages(address, old_length, EFAULT)?;
        let length = pages(0, length, ENOMEM)?.end;
        let kept = old.start..old.start + length.min(old.len() as u32);
        if kept.is_empty() {
            return Err(EINVAL);
        }
        let last = areas.at(kept.end - 1).filter(|_| areas.is_mapped(kept.clone())).ok_or(EFAULT)?;
        let fits = |range: &Range<u32>| range.end <= old.end || areas.is_free(old.end..range.end);
        let new = match (destination, pages(address, length, ENOMEM).ok().filter(fits)) {
            (Some(place @ Place::Over(_)), _) | (Some(place), None) => choose(areas, place, length)?,
            (_, in_place) => in_place.ok_or(ENOMEM)?,
        };
        if matches!(destination, Some(Place::Over(_))) && new.start < old.end && old.start < new.end {
            return Err(EINVAL);
        }
        if new != kept {
            let kind = if last.kind == Kind::Anonymous { Kind::Anonymous } else { Kind::PastEnd };
            self.move_pages(areas, kept.clone(), new.clone(), Area { kind, ..last })?;
        }
        if kept.end < old.end {
            self.unmap_range(areas, kept.end..old.end)?;
        }
        Ok(new.start)
    }

    /// Moves by way of a place outside the guest's space, since the host cannot grow a mapping into our
    /// reservation. The old place stays mapped meanwhile where the host can do that. New pages are `growth`.
    fn move_pages(&self, areas: &mut Areas, from: Range<u32>, to: Range<u32>, growth: Area) -> Result<()> {
        let mremap = |start: Word, length: usize, new_length: usize, flags: i32, target: Word| {
            host::call(
                libc::SYS_mremap,
                &[start, length, new_length, (libc::MREMAP_MAYMOVE | flags) as Word, target],
            )
        };
        let (source, length) = (self.host_address(from.start), from.len());
        self.revoke(areas, from.clone());
        let outside = mremap(source, length, length, libc::MREMAP_DONTUNMAP, 0)
            .or_else(|_| {
                mremap(source, length, length + PAGE as usize, 0, 0)
                    .and_then(|place| mremap(place, length + PAGE as usize, length, 0, 0))
            })
            .inspect_err(|_| self.grant(areas, from.clone()))?;
        let parts: Vec<_> = areas.within(from.clone()).collect();
        self.unmap_range(areas, from.clone())?;
        let mut put_at = |place: Range<u32>| {
            self.revoke(areas, place.clone());
            let target = self.host_address(place.start);
            let outcome = mremap(outside, length, place.len(), libc::MREMAP_FIXED, target);
            if outcome.is_ok() {
                areas.insert(place.clone(), growth);
                let moved = |address: u32| address - from.start + place.start;
                parts.iter().for_each(|(part, area)| areas.insert(moved(part.start)..moved(part.end), *area));
            } else {
                self.close_hole(areas, place.clone())?;
            }
            self.grant(areas, place);
            outcome.map(drop)
        };
        // A `realloc` that fails must leave the old block as it was.
        put_at(to).inspect_err(|_| _ = put_at(from.clone()))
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
                        && self.map_range(areas, old..new, PROT_READ | PROT_WRITE, Backing::PRIVATE).is_ok()
                }
            };
            if moved {
                areas.heap.end = wanted;
            }
        }
        areas.heap.end
    }

    /// Makes a host call on a range of pages, all of which must be mapped.
    pub fn with_pages(&self, address: u32, length: u32, call: impl FnOnce(Word, Word) -> Result) -> Result {
        let (areas, range) = (lock(&self.areas), pages(address, length, ENOMEM)?);
        if areas.is_mapped(range.clone()) {
            call(self.host_address(address), range.len())
        } else {
            Err(ENOMEM)
        }
    }

    /// Judges an access that the engine refused. It may be right after all, if a file has grown or another
    /// thread was changing the mappings.
    pub fn admit(&self, address: u32, needed: Permission) -> std::result::Result<(), Refusal> {
        let areas = lock(&self.areas);
        let (area, page) = (areas.at(address).ok_or(Refusal::Unmapped)?, page_floor(address));
        if area.permission() < needed {
            return Err(Refusal::Protected);
        }
        // Requeueing no waiters only has the host read the word, and tell if it could not.
        let word = self.host_address(page);
        let probe = [word, (libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG) as Word, 0, 0, word, 0];
        if host::call(libc::SYS_futex, &probe) == Err(EFAULT) {
            return Err(Refusal::PastEnd);
        }
        self.permit(page..page + PAGE, area.permission());
        Ok(())
    }
}
