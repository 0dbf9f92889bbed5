//! The cache of threaded blocks.

use longword_isa::{Decoded, Flags, Flow};
use rustc_hash::FxHashMap;

use super::handlers::{MANY_TARGETS, count_run};
use super::select::{Selected, fall_through, select, with_branch};
use super::slot::{Argument, JUMPS, Jump, Slot, general};
use crate::Config;
use crate::cache::Source;
use crate::liveness::{live_at, live_before};

/// The most instructions in a block.
pub(super) const MAX_INSTRUCTIONS: usize = 32;
/// Enough for a small program, so that starting one copies no slots.
const FIRST_SLOTS: usize = 8192;

pub(super) struct Block {
    pc: u32,
    pub first_slot: u32,
    pub instructions: u8,
    /// The slots that jump straight here.
    linked_from: Vec<u32>,
}

pub(crate) struct Blocks {
    /// Those of discarded blocks stay until the whole cache is emptied.
    pub(super) slots: Vec<Slot>,
    pub(super) blocks: Vec<Block>,
    pub(super) jumps: Box<[Jump; JUMPS]>,
    by_pc: FxHashMap<u32, u32>,
    /// The slots of each indirect call, which note its targets.
    indirect_calls: FxHashMap<u32, Vec<u32>>,
    decoded: Vec<Decoded>,
}

const NO_JUMP: Jump = Jump { pc: 0, offset: 0 };

impl Blocks {
    pub fn new() -> Self {
        let mut blocks = Self {
            slots: Vec::with_capacity(FIRST_SLOTS),
            blocks: Vec::new(),
            jumps: Box::new([NO_JUMP; _]),
            by_pc: FxHashMap::default(),
            indirect_calls: FxHashMap::default(),
            decoded: Vec::new(),
        };
        blocks.push((general, Argument::constant(0), Argument::constant(0)), 0, 0, 0);
        blocks
    }

    pub fn bytes(&self) -> usize {
        self.slots.len() * size_of::<Slot>() + self.blocks.len() * size_of::<Block>()
    }

    pub fn next_id(&self) -> u32 {
        self.blocks.len() as u32
    }

    pub fn find(&self, pc: u32) -> Option<u32> {
        self.by_pc.get(&pc).copied()
    }

    fn push(&mut self, (handler, source, destination): Selected, pc: u32, length: u8, before: usize) {
        let before = before as u8;
        self.slots.push(Slot {
            handler,
            source,
            destination,
            pc,
            length,
            before,
            through: before + u8::from(length != 0),
        });
    }

    /// Makes the block at `pc`, which goes on past conditional branches and ends at any other jump.
    pub(super) fn translate(&mut self, source: &mut Source, pc: u32) -> Option<()> {
        let decoded = self.decode(source, pc, |flow| matches!(flow, Flow::Next | Flow::Branch(_)))?;
        let live_after = live_flags(&decoded, source.config, |pc| live_at(source, pc));
        let first_slot = self.slots.len() as u32;
        for (index, Decoded { instruction, writes, .. }) in decoded.iter().enumerate() {
            let wanted_after = |index: usize| live_after[index].intersects(*writes);
            let mut selected = select(instruction, wanted_after(index));
            if let (Some((handler, ..)), Some(next)) = (&mut selected, decoded.get(index + 1)) {
                *handler =
                    with_branch(instruction, &next.instruction, wanted_after(index + 1)).unwrap_or(*handler);
            }
            self.push_instruction(selected, &decoded, index);
        }
        self.finish(first_slot, decoded)
    }

    /// Makes a block that counts its runs up to `threshold`. It will not have many, so it is made as cheaply as
    /// can be: it does not look ahead, and ends at any branch, which also shows where the guest has been.
    pub(super) fn translate_counting(&mut self, source: &mut Source, pc: u32, threshold: u32) -> Option<()> {
        let decoded = self.decode(source, pc, |flow| flow == Flow::Next)?;
        let live_after = live_flags(&decoded, source.config, |_| Flags::ALL);
        let first_slot = self.slots.len() as u32;
        self.push((count_run, Argument::constant(threshold), Argument::constant(0)), pc, 0, 0);
        for (index, Decoded { instruction, writes, address, .. }) in decoded.iter().enumerate() {
            if instruction.flow() == Flow::Call(None) {
                self.indirect_calls.entry(*address).or_default().push(self.slots.len() as u32);
            }
            self.push_instruction(
                select(instruction, live_after[index].intersects(*writes)),
                &decoded,
                index,
            );
        }
        self.finish(first_slot, decoded)
    }

    fn decode(&mut self, source: &mut Source, pc: u32, goes_on: fn(Flow) -> bool) -> Option<Vec<Decoded>> {
        let mut decoded = std::mem::take(&mut self.decoded);
        decoded.clear();
        decoded.push(source.decode(pc)?);
        while let Some(last) = decoded.last().filter(|last| goes_on(last.instruction.flow()))
            && decoded.len() < MAX_INSTRUCTIONS
            && let Some(next) = source.decode(last.next())
        {
            decoded.push(next);
        }
        Some(decoded)
    }

    fn push_instruction(&mut self, selected: Option<Selected>, block: &[Decoded], index: usize) {
        let selected = selected.unwrap_or((general, Argument::constant(0), Argument::constant(0)));
        self.push(selected, block[index].address, block[index].length, index);
    }

    fn finish(&mut self, first_slot: u32, decoded: Vec<Decoded>) -> Option<()> {
        let (pc, end) = (decoded.first()?.address, decoded.last()?.next());
        self.push(fall_through(end), end, 0, decoded.len());
        self.by_pc.insert(pc, self.next_id());
        self.blocks.push(Block {
            pc,
            first_slot,
            instructions: decoded.len() as u8,
            linked_from: Vec::new(),
        });
        self.decoded = decoded;
        Some(())
    }

    /// How many runs the counting block at `pc` has yet to make.
    pub fn runs_left(&self, pc: u32) -> Option<u32> {
        Some(self.slots[self.blocks[self.find(pc)? as usize].first_slot as usize].source.value)
    }

    /// The target of the indirect call at `pc`, if it has had just one.
    pub fn only_target(&self, pc: u32) -> Option<u32> {
        let noted =
            self.indirect_calls.get(&pc)?.iter().map(|&slot| self.slots[slot as usize].destination.value);
        let mut targets = noted.filter(|&target| target != 0);
        targets.next().filter(|&first| first != MANY_TARGETS && targets.all(|other| other == first))
    }

    /// Lets indirect jumps find a block.
    pub(super) fn remember(&mut self, id: u32) {
        let Block { pc, first_slot, .. } = self.blocks[id as usize];
        self.jumps[Jump::index(pc)] = Jump { pc, offset: first_slot * size_of::<Slot>() as u32 };
    }

    /// Patches the direct jump in a slot to go straight to a block.
    pub(super) fn link(&mut self, slot: u32, id: u32) {
        let block = &mut self.blocks[id as usize];
        let distance = block.first_slot.wrapping_sub(slot).wrapping_mul(size_of::<Slot>() as u32);
        // A jump that starts its own block has a distance of zero, and goes by the run loop each time.
        if distance != 0 {
            self.slots[slot as usize].destination.value = distance;
            block.linked_from.push(slot);
        }
    }

    /// Forgets a block, and tells whether it was still known.
    pub fn discard(&mut self, id: u32) -> bool {
        let Some(block) =
            self.blocks.get_mut(id as usize).filter(|block| self.by_pc.get(&block.pc) == Some(&id))
        else {
            return false;
        };
        self.by_pc.remove(&block.pc);
        self.jumps[Jump::index(block.pc)] = NO_JUMP;
        for slot in std::mem::take(&mut block.linked_from) {
            self.slots[slot as usize].destination.value = 0;
        }
        true
    }
}

/// The flags that are live after each instruction of a block, given those live where it may lead.
fn live_flags(
    block: &[Decoded],
    config: &Config,
    mut live_at: impl FnMut(u32) -> Flags,
) -> [Flags; MAX_INSTRUCTIONS] {
    let (mut live_after, mut live) = ([Flags::ALL; _], Flags::NONE);
    for (index, decoded) in block.iter().enumerate().rev() {
        let flow = decoded.instruction.flow();
        if index + 1 == block.len() && matches!(flow, Flow::Next | Flow::Branch(_)) {
            live = live_at(decoded.next());
        }
        live |= match flow {
            Flow::Next => Flags::NONE,
            Flow::Branch(to) | Flow::Jump(Some(to)) => live_at(to),
            Flow::Jump(None) | Flow::Call(_) => Flags::ALL,
        };
        live_after[index] = live;
        live = live_before(decoded, live, config);
    }
    live_after
}
