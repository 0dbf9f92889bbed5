//! The first thread's stack, and other areas that grow down.

use libc::{MAP_NORESERVE, MAP_PRIVATE, MAP_STACK, PROT_READ, PROT_WRITE};

use super::areas::{Area, Areas, Kind, STACK_GAP};
use super::{Backing, Memory, PAGE, TASK_SIZE, page_floor};
use crate::errno::Result;
use crate::host;
use crate::sync::lock;

/// The least and the most stack that is mapped in advance, which spares the guest a fault for each page.
const LEAST_AHEAD: u64 = 128 << 10;
const MOST_AHEAD: u64 = 256 << 20;
const BACKING: Backing = Backing::Zeros(MAP_PRIVATE | MAP_NORESERVE | MAP_STACK);

fn limit() -> u64 {
    host::limit(libc::RLIMIT_STACK as _).map_or(0, |[soft, _]| soft)
}

fn start_for(bytes: u64) -> u32 {
    TASK_SIZE - page_floor(bytes.clamp(LEAST_AHEAD, MOST_AHEAD) as u32)
}

impl Memory {
    /// Maps as much stack as the limit allows, or `least` bytes if that is more, and gives its size.
    pub fn map_stack(&self, least: u32) -> Result {
        let start = start_for(limit()).min(TASK_SIZE - least.next_multiple_of(PAGE));
        let area = Area { grows_down: true, ..Area::new(PROT_READ | PROT_WRITE, Kind::Stack) };
        self.map_range(&mut lock(&self.areas), start..TASK_SIZE, area, BACKING, TASK_SIZE)
            .and(Ok(TASK_SIZE - start))
    }

    /// Follows a change of the limit. As on Linux, what is in use stays.
    pub fn fit_stack(&self, stack_pointer: u32) {
        let (areas, wanted) = (&mut lock(&self.areas), start_for(limit()));
        let Some((bottom, _)) = areas.within(0..TASK_SIZE).find(|(_, area)| area.kind == Kind::Stack) else {
            return;
        };
        if wanted < bottom.start {
            self.grow_down(areas, wanted);
        } else if bottom.start < wanted && (wanted..TASK_SIZE).contains(&stack_pointer) {
            let resident = self.residence(bottom.start..wanted).unwrap_or_default();
            let unused = resident.iter().take_while(|&&state| state & 1 == 0).count() as u32;
            _ = self.unmap_range(areas, bottom.start..bottom.start + unused * PAGE);
        }
    }

    /// Extends the area above an unmapped page down to it, if that area grows and has room.
    pub(super) fn grow_down(&self, areas: &mut Areas, page: u32) -> Option<Area> {
        let (above, area) = areas.within(page..TASK_SIZE).next().filter(|(_, area)| area.grows_down)?;
        let is_crowded = areas
            .within(page.saturating_sub(STACK_GAP)..page)
            .any(|(_, below)| below.protection != 0 && !below.grows_down);
        let top = if area.kind == Kind::Stack { TASK_SIZE } else { above.end };
        if page == 0 || page == above.start || is_crowded || u64::from(top - page) > limit() {
            return None;
        }
        areas.check_limits((above.start - page) as usize, area, 0..0).ok()?;
        self.map_range(areas, page..above.start, area, BACKING, above.start).ok().and(Some(area))
    }
}
