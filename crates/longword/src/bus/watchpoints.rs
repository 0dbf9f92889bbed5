//! Watchpoints. The TLB never holds a watched byte, so accesses to one take the slow path, and others cost nothing.

use std::collections::VecDeque;
use std::ops::Range;

use super::tlb::{Direction, Tlb};
use super::{Master, Memory};
use crate::signals::attention;
use crate::{Access, AccessKind, Hook};

/// The accesses that a watchpoint sees. It sees no instruction fetch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    /// Reads of data.
    Reads,
    /// Writes, even those that change nothing.
    Writes,
    /// Reads and writes.
    Accesses,
}

/// An access that has hit a watchpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit {
    /// The watchpoint.
    pub hook: Hook,
    /// The address of the instruction that made the access.
    pub pc: u32,
    /// The whole access, with the value that was read or written. It may start before the watched range.
    pub access: Access,
}

pub(crate) struct Watchpoint {
    pub hook: Hook,
    /// Logical addresses.
    pub range: Range<u64>,
    pub watch: Watch,
}

#[derive(Default)]
pub(crate) struct Watchpoints {
    list: Vec<Watchpoint>,
    /// The hits that have yet to be reported to the host.
    pub hits: VecDeque<Hit>,
}

impl Watchpoints {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The part of `range` around an access that a window may hold, unless the access itself is watched. Native code
    /// also reads what it has checked for writing, so a window for writing avoids every watchpoint.
    pub(super) fn unwatched(
        &self,
        direction: Direction,
        access: Range<u64>,
        range: Range<u64>,
    ) -> Option<Range<u64>> {
        let mut avoided =
            self.list.iter().filter(|point| direction == Direction::Write || point.watch != Watch::Writes);
        avoided.try_fold(range, |range, point| {
            if point.range.end <= access.start {
                Some(range.start.max(point.range.end)..range.end)
            } else {
                (point.range.start >= access.end).then(|| range.start..range.end.min(point.range.start))
            }
        })
    }
}

impl Memory {
    pub fn add_watchpoint(&mut self, watchpoint: Watchpoint) {
        self.change_access_mode(|memory| memory.watchpoints.list.push(watchpoint));
        self.flush_tlbs();
    }

    pub fn remove_watchpoint(&mut self, hook: Hook) {
        self.change_access_mode(|memory| memory.watchpoints.list.retain(|point| point.hook != hook));
        self.watchpoints.hits.retain(|hit| hit.hook != hook);
        self.flush_tlbs();
    }

    fn flush_tlbs(&mut self) {
        self.each_tlb(Tlb::clear);
        self.forget_devices();
    }

    /// Notes the hits of an access that has succeeded.
    #[inline(always)]
    pub(super) fn note_access(
        &mut self,
        master: &dyn Master,
        address: u32,
        kind: AccessKind,
        bytes: u32,
        value: u32,
    ) {
        if !self.watchpoints.is_empty() {
            self.note_hits(master.pc(), Access { value, ..Access::new(address, kind, bytes) });
        }
    }

    #[cold]
    fn note_hits(&mut self, pc: u32, access: Access) {
        let other = match access.kind {
            AccessKind::Read => Watch::Writes,
            AccessKind::Write => Watch::Reads,
            AccessKind::Fetch => return,
        };
        let places =
            (0..access.bytes.into()).map(|index| access.address.wrapping_add(index) & self.tlb.address_mask);
        for point in self.watchpoints.list.iter().filter(|point| point.watch != other) {
            if places.clone().any(|place| point.range.contains(&place.into())) {
                self.watchpoints.hits.push_back(Hit { hook: point.hook, pc, access });
                self.signals.request(attention::WATCHPOINT);
            }
        }
    }
}
