//! The native tier. Only the `x86` folder knows the host's instruction set.

mod arena;
mod gateway;
mod guarded;
mod links;
mod region;
mod routes;
mod snapshot;
mod x86;

use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use arena::Arena;
use gateway::Left;
pub(crate) use guarded::GuardedView;
use links::{Entry, Link, Links};
use longword_isa::Decoded;
use region::{BUDGET_MARGIN, Checks, Region, Shape, Surroundings, Treatment};
pub(crate) use routes::{Route, Routes};
use rustc_hash::FxHashMap;
use snapshot::{Cause, Snapshot};
pub(crate) use x86::{Gate, X87, has_jump_erratum};

use crate::cache::{Source, Unit};
use crate::interpreter::Blocks;
use crate::liveness::LOOKAHEAD;
use crate::{Config, Cpu, Engine, Optimisation, Piece, Stop};

/// How often an instruction may take an exception in native code before the gateway is the cheaper way.
const MAX_EXCEPTIONS: u8 = 16;
/// How many samples must find the gateway needless before an instruction gets native code again.
const PARDON_SAMPLES: u32 = 16;

/// What a back end makes of a region. Offsets count from the start of the arena.
#[derive(Default)]
struct Translation {
    code: Vec<u8>,
    entries: Vec<Entry>,
    links: Vec<Link>,
    /// Each holds from its offset until the next.
    snapshots: Vec<(u32, Snapshot)>,
    /// Where the code of each instruction starts, and then that of the exits.
    starts: Vec<u32>,
}

/// What has been learnt of an instruction that native code could not finish.
#[derive(Clone, Copy)]
struct Record {
    opcode: u16,
    treatment: Treatment,
    exceptions: u8,
    was_misguessed: bool,
    /// How many samples running have found that it did not need the gateway.
    clean_samples: u32,
    /// How often it has been given native code again.
    pardons: u8,
}

pub(crate) struct Native {
    /// Made when the first block gets hot.
    arena: Option<Arena>,
    links: Links,
    snapshots: Vec<(u32, Snapshot)>,
    records: FxHashMap<u32, Record>,
}

struct Known<'a>(&'a Native, &'a Config, &'a Blocks);

impl Surroundings for Known<'_> {
    fn treatment(&self, decoded: &Decoded) -> Treatment {
        match self.0.records.get(&decoded.address) {
            _ if !x86::can_lower(decoded, self.1) => Treatment::Gateway,
            Some(record) if record.opcode == decoded.opcode => record.treatment,
            _ => Treatment::Native,
        }
    }

    fn has_entry(&self, pc: u32, needs_poll: bool) -> bool {
        self.0.links.entry(pc).is_some_and(|entry| entry.is_polled || !needs_poll)
    }

    fn runs(&self, pc: u32) -> Option<u32> {
        Some(self.1.native_threshold.saturating_sub(self.2.runs_left(pc)?))
    }

    fn may_guess(&self, decoded: &Decoded) -> bool {
        let record = self.0.records.get(&decoded.address);
        !record.is_some_and(|record| record.opcode == decoded.opcode && record.was_misguessed)
    }

    fn only_target(&self, pc: u32) -> Option<u32> {
        self.2.only_target(pc)
    }
}

impl Native {
    fn is_wanted(config: &Config) -> bool {
        config.engine == Engine::Native && x86::is_supported()
    }

    /// The address space to leave before and after a CPU's hub.
    pub fn room(config: &Config) -> (usize, usize) {
        if Self::is_wanted(config) { Arena::room(config.cache_bytes) } else { (0, 0) }
    }

    pub fn new(config: &Config) -> Option<Self> {
        Self::is_wanted(config).then(|| Self {
            arena: None,
            links: Links::default(),
            snapshots: Vec::new(),
            records: FxHashMap::default(),
        })
    }

    pub fn has_entry(&self, pc: u32) -> bool {
        self.links.entry(pc).is_some()
    }

    pub fn discard(&mut self, region: u32) -> bool {
        self.arena.as_mut().is_some_and(|arena| self.links.discard(region, arena))
    }

    pub fn clear(&mut self) {
        self.snapshots.clear();
        if let Some(arena) = &mut self.arena {
            self.links.clear(arena);
            arena.used = x86::PRELUDE_BYTES;
        }
    }

    fn snapshot(&self, offset: u32) -> Option<Snapshot> {
        let after = self.snapshots.partition_point(|&(start, _)| start <= offset);
        Some(self.snapshots.get(after.checked_sub(1)?)?.1)
    }
}

impl Cpu {
    /// Runs native code from the PC, translating it first if it `is_hot`. `None` if that cannot be done.
    pub(crate) fn run_native(&mut self, is_hot: bool) -> Option<Result<(), Stop>> {
        if !self.polls_loops && self.state.signals().has_remote.load(SeqCst) {
            self.polls_loops = true;
            self.drop_translations();
        }
        let (pc, is_eager) = (self.state.pc, self.config.native_threshold == 0);
        let entry = self.native.as_ref()?.links.entry(pc);
        if self.state.budget < BUDGET_MARGIN {
            return if is_eager { self.step_natively() } else { None };
        }
        let offset = match entry {
            Some(entry) => entry.offset,
            None if is_hot || is_eager => self.translate(pc)?,
            None => return None,
        };
        let left = self.enter_native(offset)?;
        Some(self.carry_on(left))
    }

    fn step_natively(&mut self) -> Option<Result<(), Stop>> {
        let offset = self.translate_as(self.state.pc, Shape::Step)?;
        let left = self.enter_native(offset)?;
        self.state.budget -= i64::from(matches!(left, Left::ByJump));
        Some(self.carry_on(left))
    }

    fn carry_on(&mut self, left: Left) -> Result<(), Stop> {
        self.hooks.pass_breakpoint = None;
        match left {
            Left::ByGateway(outcome) => outcome,
            Left::ByJump => {
                self.unsettled = LOOKAHEAD;
                let pc = self.state.pc;
                if self.native.as_mut().and_then(|native| native.links.count_miss(pc))
                    > Some(self.config.native_threshold)
                {
                    self.translate(pc);
                }
                Ok(())
            }
            Left::AtSnapshot(cause) => {
                self.unsettled = LOOKAHEAD;
                match cause {
                    Cause::Signals => Ok(()),
                    Cause::Instruction => self.finish_instruction(),
                    Cause::Guess => {
                        self.stop_guessing();
                        Ok(())
                    }
                    Cause::Budget => self.spend_budget(),
                }
            }
        }
    }

    /// Runs the last few instructions of a budget, without making a block at each of them.
    fn spend_budget(&mut self) -> Result<(), Stop> {
        self.step_one()?;
        while self.state.budget > 0 && !self.needs_run_loop() {
            self.step_one()?;
        }
        Ok(())
    }

    /// What has been learnt of the instruction at the PC.
    fn record(&mut self) -> Option<&mut Record> {
        let mut opcode = [0; 2];
        _ = self.read(self.state.pc, &mut opcode);
        let opcode = u16::from_be_bytes(opcode);
        let fresh = Record {
            opcode,
            treatment: Treatment::Native,
            exceptions: 0,
            was_misguessed: false,
            clean_samples: 0,
            pardons: 0,
        };
        let record = self.native.as_mut()?.records.entry(self.state.pc).or_insert(fresh);
        if record.opcode != opcode {
            *record = fresh;
        }
        Some(record)
    }

    fn stop_guessing(&mut self) {
        if let Some(record) = self.record() {
            record.was_misguessed = true;
        }
        self.originals.evict(self.state.pc & self.config.address_mask);
        self.discard_stale();
    }

    /// Runs the instruction that native code could not, and sees to it that this does not keep happening.
    fn finish_instruction(&mut self) -> Result<(), Stop> {
        let pc = self.state.pc;
        self.record();
        let outcome = self.step_in_line();
        let Some(record) = self.native.as_mut().and_then(|native| native.records.get_mut(&pc)) else {
            return outcome.map(drop);
        };
        record.exceptions = record.exceptions.saturating_add(1);
        // An access that succeeds on the general path has met a device, a ROM or watched code, as it will again.
        let is_rare_value = x86::stops_for_values(record.opcode);
        if (outcome == Ok(true) && !is_rare_value) || record.exceptions > MAX_EXCEPTIONS {
            let may_be_top_byte =
                self.config.address_mask != u32::MAX && record.treatment == Treatment::Native;
            record.treatment = if may_be_top_byte { Treatment::Masked } else { Treatment::Gateway };
            self.originals.evict(pc & self.config.address_mask);
            self.discard_stale();
        }
        outcome.map(drop)
    }

    /// Gives native code back to an instruction, such as that of a `memcpy`, which once met a device and
    /// now works on RAM. Each relapse doubles the wait.
    #[cold]
    fn review_instruction(&mut self, pc: u32, was_plain: bool) {
        let record = self.native.as_mut().and_then(|native| native.records.get_mut(&pc));
        let Some(record) = record.filter(|record| !x86::stops_for_values(record.opcode)) else { return };
        record.clean_samples = if was_plain { record.clean_samples.saturating_add(1) } else { 0 };
        if record.treatment == Treatment::Gateway && record.clean_samples >> record.pardons >= PARDON_SAMPLES
        {
            let pardons = (record.pardons + 1).min(16);
            *record =
                Record { treatment: Treatment::Native, exceptions: 0, clean_samples: 0, pardons, ..*record };
            self.originals.evict(pc & self.config.address_mask);
            self.discard_stale();
        }
    }

    fn translate(&mut self, pc: u32) -> Option<u32> {
        self.translate_as(
            pc,
            if self.config.uses(Optimisation::Regions) { Shape::Reachable } else { Shape::Block },
        )?;
        self.native.as_ref()?.links.entry(pc).map(|entry| entry.offset)
    }

    /// Translates a region, and gives the offset of its root.
    fn translate_as(&mut self, pc: u32, shape: Shape) -> Option<u32> {
        let started = Instant::now();
        self.prepare_arena()?;
        let native = self.native.as_mut()?;
        let unit = Unit::Region(native.links.next_id());
        let mut source = Source {
            originals: &mut self.originals,
            memory: &self.memory,
            hooks: &self.hooks,
            config: &self.config,
            unit,
        };
        let checks = Checks { budget: self.metered, loops: self.polls_loops };
        let region =
            Region::form(&mut source, &Known(native, &self.config, &self.blocks), pc, shape, checks)?;
        let arena = native.arena.as_mut()?;
        let start = arena.used;
        let translation = x86::translate(&region, &self.config, start as u32);
        if start + translation.code.len() > arena.capacity() {
            self.stats.cache_drops += 1;
            self.drop_translations();
            return if start == x86::PRELUDE_BYTES { None } else { self.translate_as(pc, shape) };
        }
        arena.write(start, &translation.code);
        arena.used = (start + translation.code.len()).next_multiple_of(x86::REGION_ALIGNMENT);
        native.snapshots.extend_from_slice(&translation.snapshots);
        let is_linked = shape != Shape::Step;
        native.links.add(
            if is_linked { &translation.entries } else { &[] },
            if is_linked { &translation.links } else { &[] },
            arena,
        );

        if let Some(observer) = &mut self.translation_observer {
            observer(&pieces(&region, &translation, start, arena));
        }
        self.stats.regions += 1;
        self.stats.native_instructions += region.nodes.len() as u64;
        self.stats.native_bytes += translation.code.len() as u64;
        self.stats.translation_time += started.elapsed();
        self.discard_stale();
        translation.entries.iter().find(|entry| entry.pc == pc).map(|entry| entry.offset)
    }

    /// Makes the arena if there is none. If the host refuses, the interpreter carries on alone.
    fn prepare_arena(&mut self) -> Option<()> {
        let native = self.native.as_mut()?;
        if native.arena.is_none() {
            let Ok(mut arena) = Arena::new(self.state.share(), self.config.cache_bytes) else {
                self.native = None;
                self.drop_translations();
                return None;
            };
            crate::sys::catch_faults();
            arena.write(0, &x86::prelude());
            arena.used = x86::PRELUDE_BYTES;
            native.arena = Some(arena);
        }
        Some(())
    }
}

fn pieces<'a>(region: &Region, translation: &'a Translation, start: usize, arena: &Arena) -> Vec<Piece<'a>> {
    let addresses = region.nodes.iter().map(|node| Some(node.decoded.address)).chain([None]);
    let ends =
        translation.starts.iter().skip(1).map(|&end| end as usize - start).chain([translation.code.len()]);
    let piece = |((guest_address, &from), to)| Piece {
        guest_address,
        host_address: arena.address(from) as u64,
        code: &translation.code[from as usize - start..to],
    };
    addresses.zip(&translation.starts).zip(ends).map(piece).collect()
}
