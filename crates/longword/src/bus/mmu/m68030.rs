//! The MMU of the 68030, by section 9 of the *MC68030 User's Manual*.

use super::tables::{MODIFIED, Tables, USED, WRITE_PROTECTED};
use super::{FunctionCode, LogicalAccess, Mmu, Page, SearchResult, covers};

/// Bits of TC.
const ENABLED: u32 = 1 << 31;
const HAS_SUPERVISOR_ROOT: u32 = 1 << 25;
const LOOKS_UP_FUNCTION_CODE: u32 = 1 << 24;

/// Bits of TT0 and TT1: RWM and R/W.
const EITHER_DIRECTION: u32 = 1 << 8;
const READS: u32 = 1 << 9;

/// The types of a descriptor: invalid, a page, or a pointer to descriptors of four or of eight bytes.
const TYPE: u32 = 3;
const INVALID: u32 = 0;
const PAGE: u32 = 1;
const LONG_TABLE: u32 = 3;
/// Bits of a long descriptor.
const SUPERVISOR_ONLY: u32 = 1 << 8;
const LOWER_LIMIT: u32 = 1 << 31;

/// Bits of MMUSR. Its lowest three count the levels.
mod status {
    pub const BUS_ERROR: u32 = 1 << 15;
    pub const LIMIT: u32 = 1 << 14;
    pub const SUPERVISOR_ONLY: u32 = 1 << 13;
    pub const WRITE_PROTECTED: u32 = 1 << 11;
    pub const INVALID: u32 = 1 << 10;
    pub const MODIFIED: u32 = 1 << 9;
    pub const TRANSPARENT: u32 = 1 << 6;
}

const CPU_SPACE: FunctionCode = FunctionCode(7);

/// The widths of the indexes in an address, from the top.
fn indexes(control: u32) -> impl Iterator<Item = u32> {
    [12, 8, 4, 0].into_iter().map(move |place| control >> place & 15).take_while(|&bits| bits != 0)
}

/// Whether a page has at least 256 bytes, and the fields of TC account for all 32 bits of an address.
pub(crate) fn is_consistent(control: u32) -> bool {
    let [page, ignored] = [20, 16].map(|place| control >> place & 15);
    page >= 8 && page + ignored + indexes(control).sum::<u32>() == 32
}

pub(super) fn page_shift(mmu: &Mmu) -> u32 {
    mmu.control >> 20 & 15
}

pub(super) fn is_on(mmu: &Mmu) -> bool {
    mmu.control & ENABLED != 0 && is_consistent(mmu.control)
}

/// A register that is for reads alone, or for writes alone, matches no part of a read-modify-write cycle.
fn is_transparent(
    mmu: &Mmu,
    LogicalAccess { address, code, is_write }: LogicalAccess,
    is_locked: bool,
) -> bool {
    mmu.transparent[..2].iter().any(|&register| {
        let matches_code = (register >> 4 ^ u32::from(code.0)) & !register & 7 == 0;
        let matches_direction =
            register & EITHER_DIRECTION != 0 || (!is_locked && (register & READS == 0) == is_write);
        covers(register, address) && matches_code && matches_direction
    })
}

/// Whether fetches, reads, writes and read-modify-write cycles of an address translate alike. All must agree, since an
/// instruction that modifies memory reads through its TLB entry for writing.
pub(super) fn code_and_data_agree(mmu: &Mmu, address: u32) -> bool {
    let mode = u8::from(!mmu.is_user) << 2;
    let cycles = [(1, false, false), (1, true, false), (1, true, true), (2, false, false)];
    let ways = cycles.map(|(space, is_write, is_locked)| {
        is_transparent(mmu, LogicalAccess { address, code: FunctionCode(mode | space), is_write }, is_locked)
    });
    ways == [true; 4] || (ways == [false; 4] && mmu.control & LOOKS_UP_FUNCTION_CODE == 0)
}

pub(super) fn translate(mmu: &Mmu, tables: &mut impl Tables, access: LogicalAccess) -> Option<Page> {
    if access.code == CPU_SPACE || is_transparent(mmu, access, mmu.is_locked) {
        return Some(Page::transparent(access.address));
    }
    search(mmu, tables, access, None).page
}

/// `PTEST`. Level 0 searches the ATC, whose entries here are taken to match the tables.
pub(super) fn test(
    mmu: &Mmu,
    tables: &mut impl Tables,
    access: LogicalAccess,
    level: u8,
    is_cached: bool,
) -> SearchResult {
    let mut found = search(mmu, tables, access, Some(if level == 0 { 7 } else { level.into() }));
    found.status = match level {
        0 if is_transparent(mmu, access, false) => status::TRANSPARENT,
        0 if !is_cached => status::INVALID,
        0 if found.status & (status::INVALID | status::SUPERVISOR_ONLY) != 0 => {
            status::BUS_ERROR | status::INVALID
        }
        0 => found.status & (status::WRITE_PROTECTED | status::MODIFIED),
        _ => found.status,
    };
    found
}

/// A descriptor of either length, or a root pointer.
#[derive(Clone, Copy)]
struct Descriptor {
    head: u32,
    address: u32,
    is_long: bool,
}

impl Descriptor {
    fn read(tables: &mut impl Tables, at: u32, is_long: bool) -> Option<Self> {
        let head = tables.read(at)?;
        Some(Self { head, address: if is_long { tables.read(at.wrapping_add(4))? } else { head }, is_long })
    }

    fn admits(self, index: u32) -> bool {
        let limit = self.head >> 16 & 0x7fff;
        !self.is_long || if self.head & LOWER_LIMIT == 0 { index <= limit } else { index >= limit }
    }
}

/// A table search in progress. That of a `PTEST` stops after `test_levels`, and sets no history bits.
struct Walk<'a, T> {
    tables: &'a mut T,
    access: LogicalAccess,
    test_levels: Option<u32>,
    found: SearchResult,
}

pub(super) fn search(
    mmu: &Mmu,
    tables: &mut impl Tables,
    access: LogicalAccess,
    test_levels: Option<u32>,
) -> SearchResult {
    let mut walk = Walk {
        tables,
        access,
        test_levels,
        found: SearchResult { page: None, status: 0, last_descriptor: 0 },
    };
    match walk.page(mmu) {
        Ok(page) => walk.found.page = page,
        Err(cause) => walk.found.status |= cause | status::INVALID,
    }
    walk.found
}

impl<T: Tables> Walk<'_, T> {
    /// `None` if the page is protected against the access, or if a test has ended early.
    fn page(&mut self, mmu: &Mmu) -> Result<Option<Page>, u32> {
        let (LogicalAccess { address, code, .. }, control) = (self.access, mmu.control);
        if !is_consistent(control) {
            return Err(status::INVALID);
        }
        let [head, table] =
            mmu.roots[usize::from(code.is_supervisor() && control & HAS_SUPERVISOR_ROOT != 0)];
        let mut descriptor = Descriptor { head, address: table, is_long: true };
        // An index by function code has no limit, and takes no bits of the address.
        let mut levels =
            (control & LOOKS_UP_FUNCTION_CODE != 0).then_some(0).into_iter().chain(indexes(control));
        let mut bits_left = 32 - (control >> 16 & 15);
        let index =
            |bits_left: u32, bits: u32| (u64::from(address) >> (bits_left - bits)) as u32 & ((1 << bits) - 1);
        while descriptor.head & TYPE != PAGE {
            if descriptor.head & TYPE == INVALID {
                return Err(status::INVALID);
            }
            if self.test_levels == Some(self.found.status & 7) {
                return Ok(None);
            }
            let is_long = descriptor.head & TYPE == LONG_TABLE;
            let Some(bits) = levels.next() else {
                descriptor = self.visit(descriptor.address & !TYPE, is_long, true)?;
                if descriptor.head & TYPE != PAGE {
                    return Err(status::INVALID);
                }
                break;
            };
            let entry = if bits == 0 { code.0.into() } else { index(bits_left, bits) };
            if bits != 0 && !descriptor.admits(entry) {
                return Err(status::LIMIT);
            }
            bits_left -= bits;
            let at = (descriptor.address & !0xf).wrapping_add(entry * if is_long { 8 } else { 4 });
            descriptor = self.visit(at, is_long, bits_left == page_shift(mmu))?;
        }
        // Early termination: the page descriptor maps all the pages below it, within its limit.
        if levels.find(|&bits| bits != 0).is_some_and(|bits| !descriptor.admits(index(bits_left, bits))) {
            return Err(status::LIMIT);
        }
        let (is_root, has) = (self.found.status & 7 == 0, |bit: u32| self.found.status & bit != 0);
        let base = descriptor.address & if is_root { !0xf } else { !0xff };
        let shift = page_shift(mmu);
        let start = base.wrapping_add((u64::from(address) % (1 << bits_left)) as u32 >> shift << shift)
            >> shift
            << shift;
        let page = Page {
            is_global: false,
            is_modified: (is_root || has(status::MODIFIED)) && !has(status::WRITE_PROTECTED),
            ..Page::new(address, start | address & ((1 << shift) - 1), shift)
        };
        Ok(Some(page).filter(|_| self.is_allowed()))
    }

    fn is_allowed(&self) -> bool {
        let forbidding =
            status::SUPERVISOR_ONLY | if self.access.is_write { status::WRITE_PROTECTED } else { 0 };
        self.found.status & forbidding == 0
    }

    /// Reads a descriptor, accumulates its protection, and sets its history bits. At the last level a pointer is an
    /// indirect descriptor, which has neither.
    fn visit(&mut self, at: u32, is_long: bool, is_last: bool) -> Result<Descriptor, u32> {
        self.found.status += 1;
        let descriptor = Descriptor::read(self.tables, at, is_long).ok_or(status::BUS_ERROR)?;
        let (mut head, is_page) = (descriptor.head, descriptor.head & TYPE == PAGE);
        self.found.last_descriptor = at;
        if head & TYPE == INVALID || (is_last && !is_page) {
            return Ok(descriptor);
        }
        if head & WRITE_PROTECTED != 0 {
            self.found.status |= status::WRITE_PROTECTED;
        }
        if is_long && head & SUPERVISOR_ONLY != 0 && !self.access.code.is_supervisor() {
            self.found.status |= status::SUPERVISOR_ONLY;
        }
        if self.test_levels.is_none() && self.found.status & status::SUPERVISOR_ONLY == 0 {
            let bits =
                if is_page && self.access.is_write && self.is_allowed() { USED | MODIFIED } else { USED };
            head = self.tables.mark(at, head, bits).ok_or(status::BUS_ERROR)?;
        }
        if is_page && head & MODIFIED != 0 {
            self.found.status |= status::MODIFIED;
        }
        Ok(descriptor)
    }
}
