//! The threaded interpreter: the cold tier, and the whole engine on hosts without a back end.
#![allow(unsafe_code)]

mod blocks;
mod handlers;
mod operand;
mod select;
mod slot;

pub(crate) use blocks::Blocks;
use blocks::MAX_INSTRUCTIONS;
pub(crate) use slot::Context;
use slot::{Exit, Reason, Slot, dispatch};

use crate::cache::{Source, Unit};
use crate::liveness::LOOKAHEAD;
use crate::{Cpu, Stop};

/// The most instructions between two looks at the signals. Without tail calls, also the depth of the stack.
const FUEL: i64 = if cfg!(debug_assertions) { 256 } else { 2048 };

/// How the interpreter ended a stretch of work.
pub(crate) enum Paused {
    /// The run loop should look again.
    Anywhere,
    /// The block at the PC deserves native code.
    AtHotBlock,
}

impl Cpu {
    fn block_at(&mut self, pc: u32) -> Option<u32> {
        if let Some(id) = self.blocks.find(pc) {
            return Some(id);
        }
        if self.blocks.bytes() > self.config.cache_bytes {
            self.stats.cache_drops += 1;
            self.drop_translations();
        }
        let unit = Unit::Block(self.blocks.next_id());
        let mut source = Source {
            originals: &mut self.originals,
            memory: &self.memory,
            hooks: &self.hooks,
            config: &self.config,
            unit,
        };
        match &self.native {
            Some(native) => {
                let threshold = if native.has_entry(pc) { 0 } else { self.config.native_threshold };
                self.blocks.translate_counting(&mut source, pc, threshold)?
            }
            None => self.blocks.translate(&mut source, pc)?,
        }
        self.stats.blocks += 1;
        self.discard_stale();
        self.blocks.find(pc)
    }

    /// Runs at least one instruction, unless it finds a hot block. With `stay`, the first block is not counted.
    pub(crate) fn interpret(&mut self, stay: bool) -> Result<Paused, Stop> {
        let Some(id) = self.block_at(self.state.pc) else {
            return self.step_one().map(|()| Paused::Anywhere);
        };
        self.blocks.remember(id);
        let block = &self.blocks.blocks[id as usize];
        let margin = i64::from(LOOKAHEAD);
        if self.state.budget < i64::from(block.instructions) + margin {
            // Stepping on to the block's end avoids making a block at every instruction of this one.
            for _ in 0..block.instructions {
                self.step_one()?;
                if self.state.budget <= 0 || self.needs_run_loop() {
                    break;
                }
            }
            return Ok(Paused::Anywhere);
        }
        self.hooks.pass_breakpoint = None;
        let mut index = block.first_slot as usize + usize::from(stay);
        let mut fuel = (self.state.budget - margin - MAX_INSTRUCTIONS as i64).clamp(-1, FUEL) as i32;
        // The instructions of the current block that the budget has already paid for.
        let mut paid = 0;
        loop {
            let slots = self.blocks.slots.as_mut_ptr();
            (self.state.threaded.slots, self.state.threaded.jumps) = (slots, &*self.blocks.jumps);
            // SAFETY: the slot lies in a live block, and nothing else touches the cache until it returns.
            let Exit(reason, at) =
                unsafe { dispatch(&mut self.state, slots.add(index), self.memory.flat().view(), fuel) };
            index = (at.addr() - slots.addr()) / size_of::<Slot>();
            self.state.budget -= i64::from(fuel - self.state.threaded.fuel) - paid;
            fuel = self.state.threaded.fuel;
            self.unsettled = LOOKAHEAD;
            match reason {
                Reason::Hot => return Ok(Paused::AtHotBlock),
                Reason::Jumped => return Ok(Paused::Anywhere),
                Reason::Unlinked => {
                    let epoch = self.epoch;
                    if let Some(target) = self.block_at(self.state.pc).filter(|_| self.epoch == epoch) {
                        self.blocks.link(index as u32, target);
                    }
                    return Ok(Paused::Anywhere);
                }
                Reason::General => {
                    let Slot { pc, length, before, through, .. } = self.blocks.slots[index];
                    self.state.pc = pc;
                    self.state.budget -= i64::from(before);
                    let (epoch, budget) = (self.epoch, self.state.budget);
                    let in_line = self.step_in_line()?;
                    let undisturbed = in_line && self.epoch == epoch && self.state.budget == budget - 1;
                    if !undisturbed
                        || self.state.pc != pc.wrapping_add(length.into())
                        || self.needs_run_loop()
                    {
                        return Ok(Paused::Anywhere);
                    }
                    (index, paid) = (index + 1, through.into());
                }
            }
        }
    }
}
