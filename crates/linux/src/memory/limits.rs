//! `RLIMIT_AS`, `RLIMIT_DATA` and `mlockall`. The host's own would count the emulator's reservations.

use std::ops::Range;
use std::sync::LazyLock;

use libc::{MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT};

use super::areas::{Area, Areas, Kind};
use super::map::pages;
use super::staging::Staged;
use super::{Memory, PAGE, TASK_SIZE, page_floor};
use crate::errno::{EINVAL, ENOMEM, Result};
use crate::host::{self, sys};
use crate::sync::lock;

/// What each limit counts.
#[derive(Clone, Copy)]
pub enum Resource {
    AddressSpace,
    Data,
}

impl Resource {
    pub const ALL: [Self; 2] = [Self::AddressSpace, Self::Data];

    pub fn number(self) -> u32 {
        [libc::RLIMIT_AS, libc::RLIMIT_DATA][self as usize] as _
    }

    /// The stack is mapped ahead of its use, so it does not count.
    fn counts(self, area: Area) -> bool {
        let is_data = area.protection & libc::PROT_WRITE != 0 && area.view.is_none() && !area.grows_down;
        area.kind != Kind::Stack && (is_data || matches!(self, Self::AddressSpace))
    }
}

/// Fails if `bytes` more would leave the emulator too little under the host's own limits.
pub fn keep_headroom(bytes: usize) -> Result<()> {
    const HEADROOM: usize = 16 << 20;
    static IS_LIMITED: LazyLock<bool> = LazyLock::new(|| {
        Resource::ALL
            .iter()
            .any(|resource| host::limit(resource.number()).is_ok_and(|[soft, _]| soft != u64::MAX))
    });
    if *IS_LIMITED {
        Staged::zeros(bytes + HEADROOM, libc::PROT_WRITE)?;
    }
    Ok(())
}

impl Areas {
    pub(super) fn forget_locks(&mut self) {
        self.future_lock_flags = None;
        if std::mem::take(&mut self.has_locks) {
            self.change(0..TASK_SIZE, |area| area.is_locked = false);
        }
    }

    /// Fails if mapping `length` bytes like `area` over `replaced` would exceed a limit.
    pub(super) fn check_limits(&self, length: usize, area: Area, replaced: Range<u32>) -> Result<()> {
        for resource in Resource::ALL.into_iter().filter(|resource| resource.counts(area)) {
            let used = |range| -> usize {
                self.within(range)
                    .filter(|(_, area)| resource.counts(*area))
                    .map(|(part, _)| part.len())
                    .sum()
            };
            let Some([limit @ ..=0xffff_ffff, _]) = self.limits.map(|limits| limits[resource as usize])
            else {
                continue;
            };
            let freed = used(replaced.clone());
            if length > freed && (used(0..TASK_SIZE) + length - freed) as u64 > limit {
                return Err(ENOMEM);
            }
            if matches!(resource, Resource::Data) && length > freed {
                keep_headroom(length - freed)?;
            }
        }
        Ok(())
    }
}

impl Memory {
    /// The soft and the hard limit of each [`Resource`].
    pub fn limits(&self) -> [[u64; 2]; 2] {
        lock(&self.areas).limits.unwrap_or([[u64::MAX; 2]; 2])
    }

    pub fn set_limits(&self, limits: [[u64; 2]; 2]) {
        lock(&self.areas).limits = Some(limits);
    }

    /// `mlockall`. Of the stack, only the part near or above `stack_pointer` is in use.
    pub fn lock_all(&self, flags: i32, stack_pointer: u32) -> Result {
        const STACK_IN_USE: u32 = 128 << 10;
        if flags & !(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) != 0 || flags & !MCL_ONFAULT == 0 {
            return Err(EINVAL);
        }
        let (areas, lock_flags) = (&mut lock(&self.areas), u32::from(flags & MCL_ONFAULT != 0));
        // Locking nothing asks whether the process may lock at all.
        sys::mlock2(0, 0, 0).run()?;
        for (mut range, area) in
            areas.within(0..TASK_SIZE).filter(|_| flags & MCL_CURRENT != 0).collect::<Vec<_>>()
        {
            if area.kind == Kind::Stack {
                let top = if range.contains(&stack_pointer) { stack_pointer } else { range.end };
                range.start = range.start.max(page_floor(top).saturating_sub(STACK_IN_USE));
            }
            self.lock_range(areas, range, area, lock_flags).inspect_err(|_| {
                areas.forget_locks();
                _ = sys::munlockall().run();
            })?;
        }
        areas.future_lock_flags = (flags & MCL_FUTURE != 0).then_some(lock_flags);
        Ok(0)
    }

    /// `flags` are those of `mlock2`. Pages that cannot be read are locked, but not faulted in.
    pub(super) fn lock_range(
        &self,
        areas: &mut Areas,
        range: Range<u32>,
        area: Area,
        flags: u32,
    ) -> Result<()> {
        let is_absent =
            area.protection & (libc::PROT_READ | libc::PROT_WRITE) == 0 || area.kind == Kind::PastEnd;
        self.pages_at(&range).lock(flags | u32::from(is_absent)).run()?;
        if self.host_page.is_large() {
            areas.has_locks = true;
            areas.change(range, |area| area.is_locked = true);
        }
        Ok(())
    }

    /// `mlock2` with these flags, or with none `munlock`, on a host with large pages. A host page stays locked
    /// while any guest page in it is.
    pub fn lock_large(&self, address: u32, length: u32, flags: Option<u32>) -> Result {
        let areas = &mut lock(&self.areas);
        let range = pages(page_floor(address), length.saturating_add(address % PAGE), ENOMEM)?;
        if !areas.is_mapped(range.clone()) {
            return Err(ENOMEM);
        }
        let Some(flags) = flags else {
            areas.change(range.clone(), |area| area.is_locked = false);
            return self.sync_host_pages(areas, range).and(Ok(0));
        };
        sys::mlock2(0, 0, flags).run()?;
        let parts: Vec<_> = areas.within(range).collect();
        parts.into_iter().try_for_each(|(part, area)| self.lock_range(areas, part, area, flags)).and(Ok(0))
    }

    pub fn unlock_all(&self) -> Result {
        lock(&self.areas).forget_locks();
        sys::munlockall().run().and(Ok(0))
    }
}
