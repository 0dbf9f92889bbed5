//! The cache of translations, for either tier, and its invalidation.
//!
//! A *unit* is one translation, with a copy of the guest code that it was made from. A unit whose code may have changed
//! is *parked*: it is unlinked, but kept. When the guest next gets there, the copy is compared with memory, and the
//! unit is revived or discarded. So a flush that comes before a write is not lost, and a bank keeps its translations.

mod barriers;
mod jumps;
mod links;
mod liveness;
mod mapped;
mod profile;
mod source;

use std::ops::Range;

pub(crate) use barriers::{Barriers, RETURN_ADDRESS};
pub(crate) use jumps::{Count, Jump, Jumps, Target};
use links::Links;
pub(crate) use links::{Link, Patch};
pub(crate) use mapped::MAPPED_UNITS;
use mapped::MappedUnits;
pub(crate) use profile::Profile;
use rustc_hash::FxHashMap;
pub(crate) use source::{CodeCopy, Fetched, ONE_INSTRUCTION, Source};

use crate::Config;
use crate::bus::{Change, Flush, Memory, Physical};
use crate::sys::Placed;

/// The assumptions of all translations. Any change empties the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mode {
    /// Whether native code counts down a budget.
    pub is_metered: bool,
    /// Whether budgets are in cycles.
    pub counts_cycles: bool,
    /// Whether native loops poll for requests, as they must if a request can come and no budget ends them.
    pub polls: bool,
    /// Whether flags that the guest is about to overwrite may be wrong at a fault or a request.
    pub shows_dead_flags: bool,
    /// The opcode and the value of D0 that were given to [`Cpu::answer_trap`](crate::Cpu::answer_trap).
    pub answered_trap: Option<(u16, u32)>,
    /// A bit for the vector of each `TRAP`, and of A-line words, that the host has a handler for.
    pub handled: u64,
}

/// The key of an entry point: its address, what is mapped there, and the privilege mode if the MMU is on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    pc: u32,
    physical: Physical,
    is_user: bool,
}

impl Key {
    fn new(memory: &Memory, pc: u32) -> Option<Self> {
        Some(Self { pc, physical: memory.physical(pc)?.0, is_user: memory.is_user() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct UnitId(pub u32);

/// The output of a tier.
pub(crate) struct Translation {
    /// The entry points.
    pub entries: Vec<(u32, Target)>,
    pub links: Vec<Link>,
    /// The memory that the tier's code takes.
    pub bytes: usize,
}

struct Unit {
    copy: CodeCopy,
    keys: Box<[Key]>,
    /// The targets of the unit's links.
    exits: Box<[u32]>,
    /// The entry points that the jump table or a link may lead to.
    entered: Vec<u32>,
    is_parked: bool,
    /// How often one of the unit's guards has failed.
    misses: u16,
}

pub(crate) struct Cache {
    pub jumps: Jumps,
    pub profile: Profile,
    pub barriers: Barriers,
    pub mapped: MappedUnits,
    /// The count at which a block is hot.
    pub hot_runs: u16,
    mode: Mode,
    /// Incremented whenever code that may be running becomes invalid.
    pub generation: u64,
    /// Indexed by [`UnitId`]. A discarded unit leaves `None`.
    units: Vec<Option<Unit>>,
    entries: FxHashMap<Key, (Target, UnitId)>,
    by_page: FxHashMap<u64, Vec<UnitId>>,
    links: Links,
    /// The live units whose code the host may change unnoticed.
    exposed: Vec<UnitId>,
    bytes: usize,
    /// How many units have been dropped because their code changed.
    pub invalidations: u64,
}

/// Roughly what the tables here hold for an entry, a link or a span.
const BOOKKEEPING_BYTES: usize = 96;

impl Cache {
    pub fn new(jumps: Jumps, mapped: Placed<[bool; MAPPED_UNITS]>, config: &Config) -> Self {
        Self {
            jumps,
            mapped: MappedUnits::new(mapped),
            profile: Profile::default(),
            barriers: Barriers::new(config.address_mask),
            hot_runs: config.threshold().saturating_add(1).min(u16::MAX.into()) as u16,
            mode: Mode::default(),
            generation: 0,
            units: Vec::new(),
            entries: FxHashMap::default(),
            by_page: FxHashMap::default(),
            links: Links::default(),
            exposed: Vec::new(),
            bytes: 0,
            invalidations: 0,
        }
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// All the memory that translation has taken since the cache was last emptied.
    pub fn bytes(&self) -> usize {
        self.bytes + self.jumps.bytes()
    }

    pub fn next_id(&self) -> UnitId {
        UnitId(self.units.len() as u32)
    }

    /// Empties the cache. The tier must then discard its code too.
    pub fn reset(&mut self, mode: Mode) {
        let entered = self.units.iter().flatten().flat_map(|unit| &unit.entered);
        entered.for_each(|&pc| self.jumps.remove(pc));
        self.mapped.clear();
        (self.units, self.entries, self.by_page, self.links, self.exposed) = Default::default();
        (self.mode, self.bytes, self.generation) = (mode, 0, self.generation + 1);
    }

    /// The links that the tier must patch before it runs any code.
    #[inline(always)]
    pub fn patches(&mut self) -> &mut Vec<Patch> {
        &mut self.links.patches
    }

    pub fn insert(
        &mut self,
        memory: &mut Memory,
        copy: CodeCopy,
        Translation { entries, links, bytes }: Translation,
    ) {
        let id = self.next_id();
        self.bytes +=
            bytes + copy.size() + BOOKKEEPING_BYTES * (2 + entries.len() + links.len() + copy.spans.len());
        for span in &copy.spans {
            let users = self.by_page.entry(span.physical.page()).or_default();
            if users.last() != Some(&id) {
                users.push(id);
            }
            self.profile.note_translation(span.physical.page());
        }
        let (mut keys, mut entered) = (Vec::new(), Vec::new());
        for (index, (pc, target)) in entries.into_iter().enumerate() {
            let Some(key) = Key::new(memory, pc) else { continue };
            // The first entry is the one that was asked for. The others do not displace a live unit.
            if index == 0 || self.entries.get(&key).is_none_or(|&(_, other)| !self.is_live(other)) {
                self.entries.insert(key, (target, id));
                self.jumps.set(pc, target, id, memory.is_user());
                if !copy.is_exposed {
                    self.links.attach(pc, target, id);
                }
                keys.push(key);
                entered.push(pc);
            }
        }
        links.iter().for_each(|&link| self.links.add(link, id));
        let exits = links.iter().map(|link| link.pc).collect();
        self.units.push(Some(Unit { copy, keys: keys.into(), exits, entered, is_parked: true, misses: 0 }));
        self.revive(memory, id);
        self.confirm_mapping(memory, id);
    }

    fn unit(&self, id: UnitId) -> Option<&Unit> {
        self.units.get(id.0 as usize)?.as_ref()
    }

    fn is_live(&self, id: UnitId) -> bool {
        self.unit(id).is_some_and(|unit| !unit.is_parked)
    }

    fn revive(&mut self, memory: &mut Memory, id: UnitId) {
        let Some(unit) = &mut self.units[id.0 as usize] else { return };
        unit.is_parked = false;
        unit.copy.relied_on().for_each(|(span, _)| memory.watch(span.range()));
        if unit.copy.is_exposed {
            self.exposed.push(id);
        }
    }

    /// Whether the MMU maps all of a unit's code as it did. If so, the unit may run until the next flush.
    fn confirm_mapping(&mut self, memory: &Memory, id: UnitId) -> bool {
        if !memory.translates() || self.mapped.flags()[id.0 as usize] {
            return true;
        }
        let Some(Some(Unit { copy, .. })) = self.units.get(id.0 as usize) else { return false };
        let Some(is_global) = copy.is_mapped_globally(memory) else { return false };
        self.mapped.add(id, memory.is_user(), is_global, copy.spans.iter().map(|span| span.address));
        true
    }

    /// Whether the code that the jump table has for `pc` would pass its own test of the mapping.
    #[inline]
    pub fn is_entry_mapped(&self, pc: u32, is_user: bool) -> bool {
        self.jumps.owner(pc, is_user).is_some_and(|id| self.mapped.flags()[id.0 as usize])
    }

    fn unmap(&mut self, flush: Flush, range: Option<(u32, u32)>) {
        let touches = |id: UnitId| {
            let spans = self.units[id.0 as usize].iter().flat_map(|unit| &unit.copy.spans);
            range.is_some_and(|(first, last)| spans.into_iter().any(|span| span.lies_between(first, last)))
        };
        for (is_user, is_flushed) in [(true, flush.of_user), (false, flush.of_supervisor)] {
            for is_global in [false, true]
                .into_iter()
                .filter(|&is_global| is_flushed && !(is_global && flush.spares_global))
            {
                self.mapped.remove(is_user, is_global, range, touches);
            }
        }
    }

    /// The translation for `pc`, if there is a valid one. A parked one is checked, and revived or discarded.
    pub fn find(&mut self, memory: &mut Memory, pc: u32) -> Option<Target> {
        let &(target, id) = self.entries.get(&Key::new(memory, pc)?)?;
        if !self.confirm_mapping(memory, id) {
            self.profile.note_lost_page(pc);
            self.retranslate(id);
            return None;
        }
        let unit = self.unit(id)?;
        if unit.is_parked && !unit.copy.matches_memory(memory) {
            self.invalidations += 1;
            self.discard(id, 0);
            return None;
        }
        if unit.is_parked {
            self.revive(memory, id);
        }
        // Another address space has other code here.
        if let Some(other) = self.links.owner(pc).filter(|&other| other != id && memory.translates()) {
            self.links.detach(pc, other, true);
        }
        let unit = self.units[id.0 as usize].as_mut()?;
        if !unit.entered.contains(&pc) {
            unit.entered.push(pc);
            if !unit.copy.is_exposed {
                self.links.attach(pc, target, id);
            }
        }
        self.jumps.set(pc, target, id, memory.is_user());
        // If another address takes the entry, the next arrival comes here again.
        self.jumps.set_runs(pc, self.hot_runs - 1);
        Some(target)
    }

    /// Unlinks a unit, and sets the count of its entry points to `runs`.
    fn close(&mut self, id: UnitId, runs: u16, is_transient: bool) {
        let Some(unit) = self.units[id.0 as usize].as_mut().filter(|unit| !unit.is_parked) else { return };
        (unit.is_parked, self.generation) = (true, self.generation + 1);
        for pc in unit.entered.drain(..) {
            self.jumps.remove(pc);
            self.jumps.set_runs(pc, runs);
            if !unit.copy.is_exposed {
                self.links.detach(pc, id, is_transient);
            }
        }
    }

    /// Unlinks a unit but leaves its entry points hot, so that the next arrival looks for it.
    fn park(&mut self, id: UnitId, is_transient: bool) {
        self.close(id, self.hot_runs - 1, is_transient);
    }

    /// Discards a unit but leaves its entry points hot, so that the next arrival translates it again.
    pub fn retranslate(&mut self, id: UnitId) {
        self.discard(id, self.hot_runs - 1);
    }

    /// Discards a unit, and sets the count of its entry points to `runs`.
    fn discard(&mut self, id: UnitId, runs: u16) {
        self.close(id, runs, false);
        let Some(unit) = self.units[id.0 as usize].take() else { return };
        for key in unit.keys {
            if self.entries.get(&key).is_some_and(|&(_, owner)| owner == id) {
                self.entries.remove(&key);
                self.jumps.set_runs(key.pc, runs);
            }
        }
        unit.exits.iter().for_each(|&pc| self.links.remove(pc, id));
        for span in &unit.copy.spans {
            self.by_page.entry(span.physical.page()).and_modify(|users| users.retain(|&other| other != id));
        }
    }

    /// Counts a failed guard in a unit, and gives the count.
    pub fn count_miss(&mut self, id: UnitId) -> u16 {
        let Some(Some(unit)) = self.units.get_mut(id.0 as usize) else { return 0 };
        unit.misses = unit.misses.saturating_add(1);
        unit.misses
    }

    /// The units with a span that touches a range and passes a test.
    fn users(&self, range: &Range<Physical>, test: impl Fn(&Unit, &source::Span) -> bool) -> Vec<UnitId> {
        // A word at an odd offset may start in the page before.
        let pages = Physical(range.start.0.saturating_sub(1)).page()..Physical(range.end.0 - 1).page() + 1;
        let is_user = |&&id: &&UnitId| {
            self.unit(id).is_some_and(|unit| {
                unit.copy.spans.iter().any(|span| span.overlaps(range) && test(unit, span))
            })
        };
        if pages.end - pages.start <= self.by_page.len() as u64 {
            pages.filter_map(|page| self.by_page.get(&page)).flatten().filter(is_user).copied().collect()
        } else {
            let listed = self.by_page.iter().filter(|(page, _)| pages.contains(page));
            listed.flat_map(|(_, users)| users).filter(is_user).copied().collect()
        }
    }

    /// Parks the units that rely on any word of a range, and tells whether there were any.
    fn overwrite(&mut self, memory: &mut Memory, range: Range<Physical>) -> bool {
        let range = Physical(range.start.0 & !1)..Physical(range.end.0.next_multiple_of(2));
        let users = self.users(&range, |unit, span| !(unit.is_parked || span.is_patched));
        users.iter().for_each(|&id| self.park(id, false));
        memory.unwatch(range);
        !users.is_empty()
    }

    /// Invalidates what a change affects. False if the whole cache must be emptied.
    pub fn apply(&mut self, memory: &mut Memory, change: Change) -> bool {
        match change {
            Change::Patched(range) => {
                let was_in_use = self.overwrite(memory, range.clone());
                for word in (range.start.0 & !1..range.end.0).step_by(2) {
                    self.profile.note_patch(Physical(word), was_in_use);
                }
            }
            Change::Written(range) => _ = self.overwrite(memory, range),
            Change::Remapped { start, last, shown } => {
                let is_there =
                    |unit: &Unit, span: &source::Span| !unit.is_parked && span.lies_between(start, last);
                self.users(&shown, is_there).into_iter().for_each(|id| self.park(id, true));
                // Native code may hold a pointer to what was there.
                self.generation += 1;
            }
            Change::Unmapped(flush, range) => self.unmap(flush, range),
            Change::Everything => return false,
        }
        true
    }

    /// The word at an address as a unit was translated from it, whatever memory now holds there.
    pub fn word_of(&self, id: UnitId, address: u32) -> Option<u16> {
        self.units.get(id.0 as usize)?.as_ref()?.copy.relied_on().find_map(|(span, bytes)| {
            let rest = bytes.get(address.wrapping_sub(span.address) as usize..)?;
            rest.first_chunk().copied().map(u16::from_be_bytes)
        })
    }

    /// Discards a unit that has found its own unwatched code changed, and profiles the words that differ.
    pub fn note_changed(&mut self, memory: &Memory, id: UnitId) {
        let Some(unit) = self.units.get(id.0 as usize).and_then(Option::as_ref) else { return };
        let mut changed = Vec::new();
        for (span, bytes) in unit.copy.relied_on() {
            let words = (0..).step_by(2).zip(bytes.chunks(2));
            let differing = words.filter(|(offset, word)| !memory.holds(span.address + offset, word));
            changed.extend(differing.map(|(offset, _)| span.physical.plus(offset.into())));
        }
        // More than a few words are new code, and no patch.
        let is_patch = changed.len() <= 4;
        changed.into_iter().for_each(|word| self.profile.note_patch(word, is_patch));
        self.invalidations += 1;
        self.discard(id, 0);
    }

    /// Parks the units whose code the host may have changed through a pointer.
    #[inline]
    pub fn park_exposed(&mut self) {
        while let Some(id) = self.exposed.pop() {
            self.park(id, true);
        }
    }

    /// Adds or removes a barrier. A new one discards the translations that hold its address.
    pub fn set_barrier(&mut self, address: u32, is_barrier: bool) {
        self.barriers.set(address, is_barrier);
        if is_barrier {
            self.evict(address, address);
        }
    }

    /// Drops the translations that hold any code from the first to the last address.
    pub fn evict(&mut self, first: u32, last: u32) {
        let holds = |unit: &Unit| unit.copy.spans.iter().any(|span| span.lies_between(first, last));
        for index in 0..self.units.len() {
            if self.units[index].as_ref().is_some_and(holds) {
                self.invalidations += 1;
                self.retranslate(UnitId(index as u32));
            }
        }
    }
}
