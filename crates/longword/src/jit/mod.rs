//! The translator, which turns hot regions of guest code into native code. [`Jit::translate`] is the whole pipeline.
//!
//! Only `region` and `lift` know the guest's instruction set, and only the back end, `host`, knows the host's.
//! `docs/architecture.md` has a glossary.

mod activation;
mod arena;
mod bulk;
mod context;
#[cfg(native)]
mod emit;
#[cfg_attr(all(native, target_arch = "x86_64"), path = "x86/mod.rs")]
#[cfg_attr(all(native, target_arch = "aarch64"), path = "aarch64/mod.rs")]
#[cfg_attr(not(native), path = "absent.rs")]
mod host;
mod ir;
mod lift;
mod passes;
mod region;
mod runtime;
mod stack_map;
#[cfg(all(test, native))]
mod tests;

use std::io;

pub(crate) use activation::{Activation, CONTINUE, Instruction, Resumption, SHORT_OF_BUDGET, SideExit};
use arena::Arena;
pub(crate) use context::{Frame, Parts};
#[cfg(native)]
use emit::{Emitted, Emitter, PINNED_MASK};
#[cfg(not(native))]
use host::{Emitted, Emitter, PINNED_MASK};
pub(crate) use host::{enter, unwind_target};
use ir::Builder;
pub(crate) use ir::Cause;
use passes::Uses;
use region::Region;
pub(crate) use region::Shape;
use stack_map::StackMaps;

use crate::code::{Patch, Source, Target, Translation};
use crate::sys::Placed;
use crate::{Optimisation, Piece};

pub(crate) struct Jit {
    frame: Placed<Frame>,
    /// Allocated when the first block gets hot.
    arena: Option<Arena>,
    stack_maps: StackMaps,
    /// Reused by each translation, to save allocations.
    workspace: Option<Box<(Builder, Uses)>>,
    /// The arena offset and the code of the newest region, until [`Jit::install`] writes it together with its links.
    unwritten: Option<(usize, Vec<u8>)>,
    /// Checks that tried the main window and found their memory in another.
    off_main_accesses: u32,
    /// By a hash of the safepoint: how many recent bulk operations were too short to pay.
    short_bulks: [u8; runtime::SHORT_BULK_COUNTERS],
    /// Whether the last check took its side exit only to have its region translated again, with look-ups by page.
    is_off_main: bool,
}

/// What statistics and profilers are told about a region's code.
pub(crate) struct Listing {
    pub instructions: usize,
    pub cost: u64,
    /// The guest address and the arena offset of each [`Piece`].
    starts: Vec<(Option<u32>, u32)>,
}

/// Why a region was not translated.
#[derive(Debug)]
pub(crate) enum Failure {
    /// No instruction can be fetched for translation at the root.
    NoCode,
    /// The region would cost at least this much, which is more than was allowed.
    TooCostly(u64),
    /// The arena has no room.
    Full,
    /// The host has refused memory.
    Refused,
}

impl Jit {
    /// Fails, with the reason, if native code cannot run in this process.
    pub fn new(frame: Placed<Frame>) -> Result<Self, &'static str> {
        if !cfg!(native) {
            return Err("there is no back end for this host");
        }
        if host::has_shadow_stack() {
            return Err("the process has a shadow stack");
        }
        Ok(Self {
            frame,
            arena: None,
            stack_maps: StackMaps::default(),
            workspace: None,
            unwritten: None,
            off_main_accesses: 0,
            short_bulks: [0; _],
            is_off_main: false,
        })
    }

    /// Translates the region at `pc`. Its code may run only after [`install`](Self::install).
    ///
    /// `stack` is the guest's stack pointer, as a hint, and `allowed` is the most that the region may cost.
    pub fn translate(
        &mut self,
        source: &mut Source,
        pc: u32,
        shape: Shape,
        stack: u32,
        allowed: u64,
    ) -> Result<(Translation, Listing), Failure> {
        let region = Region::form(source, pc, shape, PINNED_MASK, allowed)?;
        let (origin, table_bytes) =
            (self.arena(source.config.cache_bytes)?.used as u32, self.stack_maps.bytes());
        let (builder, uses) = &mut **self.workspace.get_or_insert_default();
        let mut emitter = Emitter::new(source, &region, &mut self.stack_maps, origin);
        for trace in &region.traces {
            lift::lift(builder, source, &region, trace, stack);
            let block = &mut builder.block;
            if source.config.uses(Optimisation::Idioms) {
                passes::find_multiplications(block);
                passes::join_funnels(block);
            }
            #[cfg(any(test, debug_assertions))]
            assert_eq!(ir::verify(block), Ok(()));
            uses.analyse(block, source.config.uses(Optimisation::DeferredValues));
            emitter.emit(block, uses);
        }
        let emitted = emitter.finish();
        self.place(emitted, table_bytes, &region)
    }

    fn arena(&mut self, capacity: usize) -> Result<&mut Arena, Failure> {
        let arena = self
            .arena
            .take()
            .map_or_else(|| Arena::new(capacity.min(host::MAX_CODE_BYTES)), Ok)
            .map_err(|_| Failure::Refused)?;
        Ok(self.arena.insert(arena))
    }

    /// Reserves room in the arena for emitted code. `table_bytes` is the size that the stack maps had before it.
    fn place(
        &mut self,
        emitted: Emitted,
        table_bytes: usize,
        region: &Region,
    ) -> Result<(Translation, Listing), Failure> {
        let Emitted { code, entries, links, starts } = emitted;
        let arena = self
            .arena
            .as_mut()
            .filter(|arena| arena.used + code.len() <= arena.addresses().len())
            .ok_or(Failure::Full)?;
        let entries = entries
            .into_iter()
            .filter_map(|(pc, offset)| Some((pc, Target::new(arena.address(offset))?)))
            .collect();
        let translation =
            Translation { entries, links, bytes: code.len() + self.stack_maps.bytes() - table_bytes };
        let origin = arena.used;
        arena.used = (origin + code.len()).next_multiple_of(host::REGION_ALIGNMENT);
        self.unwritten = Some((origin, code));
        Ok((translation, Listing { instructions: region.instructions(), cost: region.cost, starts }))
    }

    /// The code of the newest region, split by guest instruction.
    pub fn pieces(&self, listing: &Listing) -> Vec<Piece<'_>> {
        let (Some(arena), Some((origin, code))) = (&self.arena, &self.unwritten) else { return Vec::new() };
        let ends = listing.starts.iter().skip(1).map(|&(_, end)| end as usize - origin).chain([code.len()]);
        let piece = |(&(guest_address, start), end)| Piece {
            guest_address,
            host_address: arena.address(start) as u64,
            code: &code[start as usize - origin..end],
        };
        listing.starts.iter().zip(ends).map(piece).collect()
    }

    pub fn unwritten_bytes(&self) -> usize {
        self.unwritten.as_ref().map_or(0, |(_, code)| code.len())
    }

    /// Writes the newest region to the arena, and patches links. After an error, no native code may run again.
    pub fn install(&mut self, patches: &mut Vec<Patch>) -> io::Result<()> {
        let (Some(arena), unwritten) = (&mut self.arena, self.unwritten.take()) else { return Ok(()) };
        let offset_of = |target: Target| (target.get() - arena.address(0)) as u32;
        let encode = |(link, target): Patch| host::patch_jump(link.site, target.map_or(link.stub, offset_of));
        let encoded: Vec<_> = patches.drain(..).map(encode).collect();
        let mut pieces: Vec<(usize, &[u8])> =
            unwritten.iter().map(|(origin, code)| (*origin, &code[..])).collect();
        pieces.extend(encoded.iter().map(|(offset, bytes)| (*offset, &bytes[..])));
        arena.write(pieces)
    }

    /// Forgets all code, and frees its memory.
    pub fn clear(&mut self) {
        (self.arena, self.stack_maps, self.unwritten) = (None, StackMaps::default(), None);
    }

    /// Tells this thread's fault handler which addresses are native code, and where to send a fault in them.
    pub fn claim_faults(&self) {
        if let Some(arena) = &self.arena {
            crate::sys::faults::set_native_code(arena.addresses(), host::fault_landing_pad());
        }
    }
}
