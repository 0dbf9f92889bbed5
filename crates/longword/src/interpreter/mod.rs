//! The threaded interpreter, which runs hot code where there is no native code.
#![allow(unsafe_code)]

mod blocks;
mod handlers;
mod operand;
mod select;
mod slot;

use blocks::max_cost;
use longword_isa::Decoded;
use slot::{Context, Reason, Slot, dispatch};

use crate::bus::Memory;
use crate::code::{Cache, Patch, Target, UnitId};
use crate::execute::{Aborted, Machine, StepEnd, Stepper};
use crate::state::State;

/// The most instructions between two polls for requests. Without tail calls, this also bounds the depth of the stack.
const FUEL: i64 = if cfg!(debug_assertions) { 256 } else { 2048 };

/// Why the interpreter has returned to the run loop.
pub(crate) enum Exit {
    /// The last instruction has ended in this way.
    After(StepEnd),
    /// The budget may not last through the block at the PC, which has not started.
    ShortOfBudget,
    /// The unwatched code at the PC is no longer that of this block.
    Changed(UnitId),
}

#[derive(Default)]
pub(crate) struct Interpreter {
    /// The slots of all blocks. Those of discarded blocks stay until the whole cache is emptied.
    slots: Vec<Slot>,
    /// The FPU instructions. The source of such a slot is its index here, plus one.
    floats: Vec<Decoded>,
}

impl Interpreter {
    /// Patches direct jumps. The site of a link is the index of its slot.
    pub fn install(&mut self, patches: &mut Vec<Patch>) {
        for (link, target) in patches.drain(..) {
            let offset = link.site as usize * size_of::<Slot>();
            self.slots[link.site as usize].destination.value =
                target.map_or(0, |target| target.get().wrapping_sub(offset) as u32);
        }
    }

    /// Runs and counts a slot's instruction, if the FPU's fast path can.
    #[inline(always)]
    fn try_float(&self, index: usize, state: &mut State, memory: &mut Memory) -> bool {
        let slot = &self.slots[index];
        let decoded =
            self.floats.get((slot.source.value as usize).wrapping_sub(1)).filter(|_| slot.is_general());
        let is_done = decoded.is_some_and(|decoded| Machine { state, memory }.try_float(decoded));
        state.budget -= i64::from(is_done);
        is_done
    }

    /// Runs from the start of a block.
    #[inline]
    pub fn run(
        &mut self,
        target: Target,
        state: &mut State,
        memory: &mut Memory,
        cache: &Cache,
        stepper: &mut Stepper,
    ) -> Result<Exit, Aborted> {
        let mut index = target.get() / size_of::<Slot>();
        if state.budget < self.slots[index].rest.into() {
            return Ok(Exit::ShortOfBudget);
        }
        let slots = self.slots.as_mut_ptr();
        let mut context = Context {
            slots,
            jumps: cache.jumps.as_ptr(),
            mask: cache.jumps.mask(),
            reason: Reason::Jumped,
            at: slots,
            fuel: 0,
            mapped: cache.mapped.flags().as_ptr(),
        };
        // A jump is taken only while there is fuel, and so only if the budget can pay for any block.
        let reserve = i64::from(max_cost(state.counts_cycles));
        // What the budget has already paid of the current block.
        let mut paid = 0;
        loop {
            let fuel = (state.budget + paid - reserve).clamp(-1, FUEL) as i32;
            // SAFETY: the slot lies in a live block, and nothing else touches the cache until it returns.
            unsafe { dispatch(state, slots.add(index), &memory.tlb, fuel, &mut context) };
            let Context { reason, at, .. } = context;
            index = (at.addr() - slots.addr()) / size_of::<Slot>();
            state.budget -= i64::from(fuel - context.fuel) - paid;
            if reason == Reason::Jumped {
                return Ok(Exit::After(StepEnd::Branch));
            }
            let Slot { pc, length, before, destination, .. } = self.slots[index];
            (state.pc, state.budget) = (pc, state.budget - i64::from(before));
            if reason == Reason::Changed {
                return Ok(Exit::Changed(UnitId(destination.value)));
            }
            let mut next = pc.wrapping_add(length.into());
            loop {
                let is_done = reason == Reason::General && self.try_float(index, state, memory);
                let end = if is_done { StepEnd::Next } else { stepper.step(state, memory)? };
                let is_undisturbed = reason == Reason::General
                    && !(end.may_change_status()
                        && (state.needs_attention(&memory.signals) || memory.translates()));
                if state.pc != next || !is_undisturbed || memory.signals.wants_attention() {
                    return Ok(Exit::After(end));
                }
                index += 1;
                let slot = &self.slots[index];
                // The general path may have taken more cycles than its slot has reserved.
                if state.budget < slot.rest.into() {
                    return Ok(Exit::After(end));
                }
                if !slot.is_general() {
                    break;
                }
                next = next.wrapping_add(slot.length.into());
            }
            paid = self.slots[index].before.into();
        }
    }
}
