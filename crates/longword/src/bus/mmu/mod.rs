//! Address translation. The TLBs take the place of the chips' address translation caches (ATCs).
//!
//! Each privilege mode has its own TLB. A page is entered only once its used and modified bits are set, so that no
//! faster tier ever has to search a table.

mod m68030;
mod m68040;
mod tables;

use std::ops::Range;

pub(crate) use m68030::is_consistent;
use tables::{Live, Probe, Tables};

use super::tlb::Direction;
use super::{Change, Master, Memory, PAGE_BYTES, RecentDevice};
use crate::state::State;
use crate::{AccessKind, Control};

/// Which address space an access is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FunctionCode(pub u8);

impl FunctionCode {
    pub const USER_DATA: Self = Self(1);

    pub fn new(is_supervisor: bool, kind: AccessKind) -> Self {
        Self(u8::from(is_supervisor) << 2 | if kind == AccessKind::Fetch { 2 } else { 1 })
    }

    pub fn is_supervisor(self) -> bool {
        self.0 & 4 != 0
    }

    fn is_program(self) -> bool {
        self.0 & 3 == 2
    }

    fn is_data(self) -> bool {
        self.0 & 3 == 1
    }
}

/// An access, as an MMU sees it.
#[derive(Clone, Copy)]
pub(crate) struct LogicalAccess {
    pub address: u32,
    pub code: FunctionCode,
    pub is_write: bool,
}

/// A translation: a range of logical addresses, and the distance to their physical ones.
#[derive(Clone)]
pub(super) struct Page {
    pub logical: Range<u64>,
    pub distance: u32,
    /// Whether the page survives `PFLUSHN` and `PFLUSHAN`.
    pub is_global: bool,
    /// Whether the page is writable and its modified bit is set, so that a write needs no table search.
    pub is_modified: bool,
    /// Whether the current TLB may hold the page.
    pub is_cacheable: bool,
}

impl Page {
    /// All addresses, with no translation.
    pub const ALL: Self =
        Self { logical: 0..1 << 32, distance: 0, is_global: true, is_modified: true, is_cacheable: true };

    fn new(address: u32, physical: u32, shift: u32) -> Self {
        let start = u64::from(address) >> shift << shift;
        Self { logical: start..start + (1 << shift), distance: physical.wrapping_sub(address), ..Self::ALL }
    }

    /// Transparent translation goes by the top byte of an address.
    fn transparent(address: u32) -> Self {
        Self::new(address, address, 24)
    }

    pub fn physical(&self, address: u32) -> u32 {
        address.wrapping_add(self.distance)
    }

    /// The logical addresses in this page of a physical range, which contains the translation of `address`.
    pub fn clip(&self, address: u32, physical: &Range<u64>) -> Range<u64> {
        let (logical, here) = (u64::from(address), u64::from(self.physical(address)));
        logical.saturating_sub(here - physical.start).max(self.logical.start)
            ..(logical + physical.end - here).min(self.logical.end)
    }
}

/// What a search of the tables has found.
pub(crate) struct SearchResult {
    /// `None` if the access is refused.
    page: Option<Page>,
    /// What `PTEST` puts in MMUSR.
    pub status: u32,
    /// The physical address of the last descriptor that was read.
    pub last_descriptor: u32,
}

/// The entries that `PFLUSH` removes.
#[derive(Clone, Copy)]
pub(crate) struct Flush {
    pub of_user: bool,
    pub of_supervisor: bool,
    /// Limits the flush to the page of this address.
    pub address: Option<u32>,
    pub spares_global: bool,
}

impl Flush {
    pub const ALL: Self = Self { of_user: true, of_supervisor: true, address: None, spares_global: false };
}

/// Copies of the MMU's registers, whose originals are in [`State`], and the context of the current access.
#[derive(Clone, Copy, Default)]
pub(super) struct Mmu {
    pub is_on: bool,
    is_68040: bool,
    control: u32,
    /// ITT0, ITT1, DTT0 and DTT1. The 68030 has only the first two.
    transparent: [u32; 4],
    /// The high and the low half of the user's root pointer, and of the supervisor's.
    roots: [[u32; 2]; 2],
    /// Whether the user's TLB is the current one.
    pub is_user: bool,
    /// The function code of the `MOVES` in progress.
    moves: Option<FunctionCode>,
    /// Whether the current instruction has a PC-relative operand, which a 68030 reads from program space.
    reads_program: bool,
    /// Whether a read-modify-write cycle is in progress.
    is_locked: bool,
    /// The page of the last search, and whether it was the supervisor's, unless there has been a flush since.
    last_search: Option<(u32, bool)>,
    /// Whether the last search refused its access.
    pub has_refused: bool,
}

/// Whether the top byte of an address is one that a transparent translation register covers.
fn covers(register: u32, address: u32) -> bool {
    const ENABLED: u32 = 1 << 15;
    register & ENABLED != 0 && (register ^ address) >> 24 & !(register >> 16) & 0xff == 0
}

impl Mmu {
    fn page_shift(&self) -> u32 {
        if self.is_68040 { m68040::page_shift(self) } else { m68030::page_shift(self) }
    }

    fn translate(&self, tables: &mut impl Tables, access: LogicalAccess) -> Option<Page> {
        if self.is_68040 {
            m68040::translate(self, tables, access).page
        } else {
            m68030::translate(self, tables, access)
        }
    }

    fn logical_access(&self, kind: AccessKind, address: u32) -> LogicalAccess {
        let space = if self.reads_program && kind == AccessKind::Read { AccessKind::Fetch } else { kind };
        let code = self.moves.unwrap_or(FunctionCode::new(!self.is_user, space));
        LogicalAccess { address, code, is_write: kind == AccessKind::Write }
    }

    fn tag_of(&self, LogicalAccess { address, code, .. }: LogicalAccess) -> Option<(u32, bool)> {
        Some((address >> self.page_shift(), code.is_supervisor()))
    }

    /// One TLB serves both data and code, so it holds only pages that translate alike for the two.
    fn is_cacheable(&self, address: u32) -> bool {
        let agrees = if self.is_68040 { m68040::code_and_data_agree } else { m68030::code_and_data_agree };
        self.moves.is_none_or(FunctionCode::is_data) && agrees(self, address)
    }
}

impl Memory {
    #[inline(always)]
    pub fn translates(&self) -> bool {
        self.mmu.is_on
    }

    /// Whether accesses use the user's translations. Always false with the MMU off.
    #[inline(always)]
    pub fn is_user(&self) -> bool {
        self.mmu.is_user
    }

    /// The granularity of translation, up to 4 KiB.
    pub fn page_bytes(&self) -> u32 {
        if self.mmu.is_on { (1 << self.mmu.page_shift()).min(PAGE_BYTES) } else { PAGE_BYTES }
    }

    /// Selects the TLB of the privilege mode that the status register shows.
    #[inline(always)]
    pub fn follow(&mut self, state: &State) {
        if self.mmu.is_on {
            self.select(!state.is_supervisor());
        }
    }

    #[inline]
    pub fn select(&mut self, is_user: bool) {
        if std::mem::replace(&mut self.mmu.is_user, is_user) != is_user {
            std::mem::swap(&mut self.tlb, &mut self.other_tlb);
            self.forget_devices();
        }
    }

    pub(super) fn forget_devices(&mut self) {
        (self.data_device, self.code_device) = (RecentDevice::NONE, RecentDevice::NONE);
    }

    /// Reloads the MMU's registers from the state. A new root pointer alone flushes nothing, as on the chips.
    pub fn configure(&mut self, state: &State) {
        use Control::*;
        let old = self.mmu;
        let mut new = Mmu {
            is_68040: state.model.is_68040(),
            // The 68EC040 has no tables, but its access control registers protect as the transparent ones do.
            control: if state.model.has_mmu() { state.control(Tc) } else { 0 },
            transparent: [Itt0, Itt1, Dtt0, Dtt1].map(|register| state.control(register)),
            roots: [[CrpHigh, Urp], [SrpHigh, Srp]].map(|root| root.map(|half| state.control(half))),
            ..old
        };
        new.is_on = if new.is_68040 { m68040::is_on(&new) } else { m68030::is_on(&new) };
        if (old.is_on || new.is_on) && (old.control, old.transparent) != (new.control, new.transparent) {
            self.flush(Flush::ALL);
        }
        self.select(false);
        self.mmu = Mmu { is_user: false, ..new };
        if old.is_on != new.is_on || (new.is_on && old.page_shift() != new.page_shift()) {
            let masks = (if new.is_on { u32::MAX } else { self.bus_mask }, self.tlb.alignment_mask);
            for tlb in [&mut self.tlb, &mut self.other_tlb] {
                (tlb.address_mask, tlb.alignment_mask) = masks;
            }
            self.tlb.clear();
            self.forget_devices();
            self.changes.push(Change::Everything);
            self.signal_changes();
        }
        self.follow(state);
    }

    pub fn flush(&mut self, flush: Flush) {
        if !self.mmu.is_on {
            return;
        }
        let last_offset = (1 << self.mmu.page_shift()) - 1;
        let range = flush.address.map(|address| (address & !last_offset, address | last_offset));
        for (tlb, is_user) in [(&mut self.tlb, self.mmu.is_user), (&mut self.other_tlb, !self.mmu.is_user)] {
            match range {
                _ if !(if is_user { flush.of_user } else { flush.of_supervisor }) => {}
                // A window may reach into the page from the one before.
                Some((first, last)) => tlb.flush_pages(first.saturating_sub(1), last),
                None if flush.spares_global => tlb.flush_local(),
                None => tlb.clear(),
            }
        }
        self.mmu.last_search = None;
        self.forget_devices();
        self.changes.push(Change::Unmapped(flush, range));
        self.signal_changes();
    }

    /// Makes reads go to program space, or back to data space.
    pub fn read_program(&mut self, is_wanted: bool) {
        self.mmu.reads_program = is_wanted && !self.mmu.is_68040;
    }

    /// Begins or ends a read-modify-write cycle.
    pub fn set_locked(&mut self, is_locked: bool) {
        self.mmu.is_locked = is_locked;
    }

    /// Makes accesses go to the space of a `MOVES`, until [`end_moves`](Self::end_moves).
    pub fn begin_moves(&mut self, code: FunctionCode, address: u32) {
        if self.mmu.is_on {
            // The 68040 takes program space for data space.
            let code = if self.mmu.is_68040 && code.is_program() { FunctionCode(code.0 ^ 3) } else { code };
            self.select(!code.is_supervisor());
            self.mmu.moves = Some(code);
            if !code.is_data() {
                self.tlb.flush_pages(address, address);
                self.forget_devices();
            }
        }
    }

    pub fn end_moves(&mut self, state: &State) {
        self.mmu.moves = None;
        self.follow(state);
    }

    /// Makes accesses ordinary again, after an instruction that a device's panic has cut short.
    pub fn abandon_instruction(&mut self, state: &State) {
        (self.mmu.reads_program, self.mmu.is_locked) = (false, false);
        self.end_moves(state);
    }

    /// Translates a real access, and sets the history bits of its descriptors.
    pub(super) fn page_for(&mut self, master: &dyn Master, kind: AccessKind, address: u32) -> Option<Page> {
        if !self.mmu.is_on {
            return Some(Page::ALL);
        }
        let (mmu, access) = (self.mmu, self.mmu.logical_access(kind, address));
        let page = mmu.translate(&mut Live { memory: self, master }, access);
        (self.mmu.has_refused, self.mmu.last_search) = (page.is_none(), mmu.tag_of(access));
        page.map(|page| Page { is_cacheable: mmu.is_cacheable(address), ..page })
    }

    /// Translates an access with no side effect. `None` also if the access would have to set a history bit.
    pub(super) fn probe_page(&self, kind: AccessKind, address: u32) -> Option<Page> {
        if !self.mmu.is_on {
            return Some(Page::ALL);
        }
        let probe = &mut Probe { memory: self, would_mark: false };
        let page = self
            .mmu
            .translate(probe, self.mmu.logical_access(kind, address))
            .filter(|_| !probe.would_mark)?;
        Some(Page { is_cacheable: self.mmu.is_cacheable(address), ..page })
    }

    /// The physical address that an ordinary read would reach, even if a device asks during a read-modify-write cycle.
    /// The tables must lie in RAM or ROM.
    pub fn translate(&self, address: u32, code: FunctionCode) -> Option<u32> {
        let access = LogicalAccess { address, code, is_write: false };
        self.probe_physical(&Mmu { is_locked: false, ..self.mmu }, access)
    }

    /// The physical address that a read by the current instruction would reach.
    pub(super) fn translate_here(&self, address: u32) -> Option<u32> {
        self.probe_physical(&self.mmu, self.mmu.logical_access(AccessKind::Read, address))
    }

    fn probe_physical(&self, mmu: &Mmu, access: LogicalAccess) -> Option<u32> {
        if !mmu.is_on {
            return Some(access.address & self.bus_mask);
        }
        mmu.translate(&mut Probe { memory: self, would_mark: false }, access)
            .map(|page| page.physical(access.address) & self.bus_mask)
    }

    /// `PTEST` on the 68040, and `PLOAD` on the 68030: a table search that sets the history bits.
    pub fn load_entry(&mut self, master: &dyn Master, access: LogicalAccess) -> SearchResult {
        let (mmu, is_user) = (self.mmu, !access.code.is_supervisor());
        self.flush(Flush {
            of_user: is_user,
            of_supervisor: !is_user,
            address: Some(access.address),
            spares_global: false,
        });
        self.mmu.last_search = mmu.tag_of(access);
        let tables = &mut Live { memory: self, master };
        if mmu.is_68040 {
            m68040::translate(&mmu, tables, access)
        } else {
            m68030::search(&mmu, tables, access, None)
        }
    }

    /// `PTEST` on the 68030, which sets no history bits.
    pub fn test_entry(&mut self, master: &dyn Master, access: LogicalAccess, level: u8) -> SearchResult {
        let mmu = self.mmu;
        let tlb = if access.code.is_supervisor() == mmu.is_user { &self.other_tlb } else { &self.tlb };
        let is_cached = mmu.last_search == mmu.tag_of(access)
            || [Direction::Read, Direction::Write]
                .iter()
                .any(|&way| tlb.find(way, access.address, 1).is_some());
        m68030::test(&mmu, &mut Live { memory: self, master }, access, level, is_cached)
    }
}
