//! Chooses the instructions of a region.

use std::collections::VecDeque;

use longword_isa::{Decoded, Flow, Instruction, Op, Operand, Register};
use rustc_hash::FxHashSet;

use super::{Shape, Treatment, constant_given};
use crate::cache::Source;
use crate::liveness::may_write_memory;
use crate::{Config, Optimisation};

/// The most instructions in a region, give or take one inlined subroutine.
const MAX_INSTRUCTIONS: usize = 400;
/// Until a region has so many instructions, it copies code that others have rather than jump there.
const MAX_COPYING: usize = 64;
/// The most instructions in an inlined subroutine.
const MAX_INLINED: usize = 24;

/// What the code caches know that shapes a region.
pub(in super::super) trait Surroundings {
    fn treatment(&self, decoded: &Decoded) -> Treatment;
    /// Whether there is code for `pc` already that a jump could be linked to.
    fn has_entry(&self, pc: u32, needs_poll: bool) -> bool;
    /// How often the interpreter has run a block at `pc`, if it has made one, as it does wherever a branch leads.
    fn runs(&self, pc: u32) -> Option<u32>;
    /// Whether no guess about this instruction has been wrong.
    fn may_guess(&self, decoded: &Decoded) -> bool;
    /// Where an indirect call has always gone.
    fn only_target(&self, pc: u32) -> Option<u32>;
}

/// An instruction, or one copy of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub pc: u32,
    pub inlined_at: Option<u32>,
}

impl Place {
    pub fn at(pc: u32) -> Self {
        Self { pc, inlined_at: None }
    }

    pub fn order(self) -> u64 {
        match self.inlined_at {
            Some(call) => u64::from(call) << 32 | u64::from(self.pc | 1),
            None => u64::from(self.pc) << 32,
        }
    }
}

pub(super) struct Found {
    pub place: Place,
    pub decoded: Decoded,
    pub treatment: Treatment,
    pub flow: Flow,
    pub is_guess: bool,
    /// Where it falls or returns to.
    pub next: Option<Place>,
    pub target: Option<Place>,
}

struct Search<'a, 'b, S> {
    source: &'a mut Source<'b>,
    cache: &'a S,
    shape: Shape,
}

/// With a threshold of zero, nothing has run before it is translated.
pub(super) fn prunes(config: &Config) -> bool {
    config.uses(Optimisation::Pruning) && config.native_threshold > 0
}

pub(super) fn discover(
    source: &mut Source,
    cache: &impl Surroundings,
    root: u32,
    shape: Shape,
) -> Vec<Found> {
    let prunes = prunes(source.config);
    let mut search = Search { source, cache, shape };
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut starts = VecDeque::from([root]);
    while let Some(mut pc) = starts.pop_front() {
        while found.len() < MAX_INSTRUCTIONS
            && seen.insert(pc)
            && let Some(mut instruction) = search.examine(Place::at(pc), found.last())
        {
            let Found { flow, next, target, .. } = instruction;
            if shape == Shape::Step || (shape == Shape::Block && flow != Flow::Next) {
                found.push(instruction);
                return found;
            }
            let body = search.inline(&mut instruction);
            found.extend([instruction].into_iter().chain(body.into_iter().flatten()));
            // The way out of a loop is yet to be taken when the loop gets hot.
            let may_prune = prunes && matches!(flow, Flow::Branch(to) if to > pc);
            let is_wanted = |to: u32| {
                (found.len() < MAX_COPYING || !cache.has_entry(to, to <= pc))
                    && (!may_prune || cache.runs(to).is_some())
            };
            let target = target.filter(|to| !matches!(flow, Flow::Call(_)) && is_wanted(to.pc));
            starts.extend(target.map(|to| to.pc));
            match next {
                Some(next) if !matches!(flow, Flow::Jump(_)) && is_wanted(next.pc) => pc = next.pc,
                _ => break,
            }
        }
    }
    found
}

impl<S: Surroundings> Search<'_, '_, S> {
    fn examine(&mut self, place: Place, previous: Option<&Found>) -> Option<Found> {
        let decoded = self.source.decode(place.pc)?;
        let treatment =
            if self.is_answered(&decoded, previous.filter(|previous| previous.next == Some(place))) {
                Treatment::Answered
            } else {
                self.cache.treatment(&decoded)
            };
        let guess = if treatment == Treatment::Gateway { None } else { self.guess(&decoded) };
        let flow = match decoded.instruction.flow() {
            Flow::Call(None) => Flow::Call(guess),
            Flow::Jump(None) => Flow::Jump(guess),
            flow => flow,
        };
        let (next, target) = match (flow, treatment) {
            (_, Treatment::Gateway) => (Some(decoded.next()), None),
            (Flow::Jump(target), _) => (None, target),
            _ => (Some(decoded.next()), flow.target()),
        };
        let [next, target] = [next, target].map(|pc| pc.map(|pc| Place { pc, ..place }));
        Some(Found { place, decoded, treatment, flow, is_guess: guess.is_some(), next, target })
    }

    fn is_answered(&self, decoded: &Decoded, previous: Option<&Found>) -> bool {
        let (Some((opcode, question)), Some(previous)) = (self.source.config.answered_trap, previous) else {
            return false;
        };
        decoded.opcode == opcode
            && constant_given(&previous.decoded.instruction, Register::D0) == Some(question)
            && self.cache.may_guess(decoded)
    }

    /// Where an indirect call or jump is likely to go.
    fn guess(&self, decoded: &Decoded) -> Option<u32> {
        let Instruction { op: Op::Jsr | Op::Jmp, operands: [operand, ..], .. } = decoded.instruction else {
            return None;
        };
        if self.shape == Shape::Step
            || decoded.instruction.flow().target().is_some()
            || !(self.source.config.uses(Optimisation::GuessedTargets) && self.cache.may_guess(decoded))
        {
            return None;
        }
        let target = match operand {
            // As in a linker's stub, or a jump through a system vector.
            Operand::Indexed(mode)
                if mode.index.is_none() && !matches!(mode.base, longword_isa::Base::Register(_)) =>
            {
                let mut pointer = [0; 4];
                self.source
                    .memory
                    .read(mode.displacement as u32 & self.source.config.address_mask, &mut pointer)
                    .ok()?;
                u32::from_be_bytes(pointer).wrapping_add_signed(mode.outer)
            }
            _ => self.cache.only_target(decoded.address)?,
        };
        target.is_multiple_of(2).then_some(target)
    }

    /// If a call's subroutine is short and calls nothing, makes the call a jump to a copy, and gives that.
    fn inline(&mut self, call: &mut Found) -> Option<Vec<Found>> {
        let (Flow::Call(Some(entry)), Some(back), Some(_)) = (call.flow, call.next, call.target) else {
            return None;
        };
        if !self.source.config.uses(Optimisation::Inlining) {
            return None;
        }
        let entry = Place { pc: entry, inlined_at: Some(call.place.pc) };
        let (mut body, mut waiting) = (Vec::<Found>::new(), vec![entry]);
        while let Some(place) = waiting.pop() {
            if body.iter().any(|found| found.place.pc == place.pc) {
                continue;
            }
            let found = self.examine(place, body.last()).filter(|found| {
                let can_be_copied = match found.flow {
                    Flow::Call(_) => false,
                    Flow::Jump(None) => {
                        found.decoded.instruction.op == Op::Rts && self.cache.may_guess(&found.decoded)
                    }
                    _ => true,
                };
                can_be_copied && found.treatment != Treatment::Gateway && body.len() < MAX_INLINED
            })?;
            waiting.extend(found.target.into_iter().chain(found.next));
            body.push(found);
        }
        let is_guess = !body.iter().all(|found| spares_return_address(&found.decoded.instruction));
        for exit in body.iter_mut().filter(|found| found.flow == Flow::Jump(None)) {
            (exit.flow, exit.target, exit.is_guess) = (Flow::Jump(Some(back.pc)), Some(back), is_guess);
        }
        (call.flow, call.next, call.target) = (Flow::Jump(Some(entry.pc)), None, Some(entry));
        Some(body)
    }
}

/// Whether an instruction surely neither writes memory nor moves the stack pointer.
fn spares_return_address(instruction: &Instruction) -> bool {
    use Operand::{PostIncrement, PreDecrement};
    let moves_stack = |operand: &Operand| {
        matches!(
            operand,
            Operand::Register(Register::SP) | PostIncrement(Register::SP) | PreDecrement(Register::SP)
        )
    };
    !matches!(instruction.op, Op::Unlk | Op::Movem)
        && !instruction.operands.iter().any(moves_stack)
        && !may_write_memory(instruction)
}
