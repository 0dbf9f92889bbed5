//! Chooses the instructions of a region.

use std::collections::VecDeque;

use longword_isa::{Base, Decoded, Flags, Flow, Instruction, Op, Operand, Register, Size};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Edge, Node, Shape, Strategy, strategy};
use crate::code::{ONE_INSTRUCTION, Source};
use crate::execute::LINE_BYTES;
use crate::{Config, Optimisation};

/// The most instructions in a region, give or take a line.
const MAX_INSTRUCTIONS: usize = 500;
/// Below this many instructions, a region duplicates code that is already translated rather than jump to it.
const MAX_DUPLICATING: usize = 64;
/// The most instructions in an inlined subroutine, with those that it inlines, and how deep they may nest.
const MAX_INLINED: usize = 40;
const MAX_DEPTH: u8 = 3;

/// What a region and a bus access add to the cost of a translation, in instructions. An access to a device costs more
/// because native code gains little on it.
const REGION_COST: u64 = 4;
const BUS_COST: u64 = 12;

/// A guest address, and the number of the inlined call that it is copied for. Zero is the region's own code.
type NodeKey = (u32, u16);

#[derive(Clone, Copy)]
struct InlinedCall {
    number: u16,
    back: NodeKey,
    depth: u8,
}

struct Search<'a, 'b> {
    source: &'a mut Source<'b>,
    shape: Shape,
    /// Each node, with the keys of its next node and of its target.
    found: Vec<(NodeKey, Node, [Option<NodeKey>; 2])>,
    index: FxHashMap<NodeKey, u16>,
    calls: u16,
    too_long: FxHashSet<u32>,
    /// What the nodes so far would cost, and the most that they may.
    cost: u64,
    allowed: u64,
}

/// Whether code that has never run is left out. With a threshold of zero there is no profile to tell.
pub(super) fn prunes(config: &Config) -> bool {
    config.uses(Optimisation::Pruning) && config.threshold() > 0
}

/// The nodes and their cost, or the cost at which the search gave up.
pub(super) fn discover(
    source: &mut Source,
    root: u32,
    shape: Shape,
    allowed: u64,
) -> Result<(Vec<Node>, u64), u64> {
    let (index, too_long) = Default::default();
    let mut search = Search {
        source,
        shape,
        found: Vec::with_capacity(64),
        index,
        calls: 0,
        too_long,
        cost: REGION_COST,
        allowed,
    };
    search.explore(root, None, MAX_INSTRUCTIONS);
    let Search { source, found, index, cost, .. } = search;
    if cost > allowed {
        return Err(cost);
    }
    let mut exits = FxHashMap::default();
    let link = |(_, mut node, [next, target]): (NodeKey, Node, [Option<NodeKey>; 2])| {
        let mut edge = |key: NodeKey, may_enter: bool| match index.get(&key) {
            Some(&index) if may_enter && shape != Shape::Step => Edge::Inside(index),
            _ => Edge::Outside(key.0, *exits.entry(key.0).or_insert_with(|| source.live_at(key.0))),
        };
        node.next = next.map(|key| edge(key, true));
        node.target = target.map(|key| edge(key, !matches!(node.flow, Flow::Call(_))));
        node
    };
    Ok((found.into_iter().map(link).collect(), cost))
}

impl Search<'_, '_> {
    /// Adds the instructions that `entry` reaches. For an inlined call, false if the subroutine cannot be copied whole.
    fn explore(&mut self, entry: u32, call: Option<InlinedCall>, limit: usize) -> bool {
        let (cache, prunes) = (self.source.cache, prunes(self.source.config));
        let copy = call.map_or(0, |call| call.number);
        let mut starts = VecDeque::from([(entry, 0)]);
        while let Some((mut pc, mut runs)) = starts.pop_front() {
            let mut previous = None;
            while !self.index.contains_key(&(pc, copy)) {
                // A region ends only at the start of a line, where the general path looks for a translation.
                let starts_line =
                    previous.is_none_or(|index: usize| (self.found[index].0.0 ^ pc) >= LINE_BYTES);
                if self.cost > self.allowed || (self.found.len() >= limit && (starts_line || call.is_some()))
                {
                    return false;
                }
                runs = runs.max(cache.jumps.runs(pc));
                // Code that has never run may be data, so only its first line is taken.
                if prunes && runs == 0 && starts_line && previous.is_some() && call.is_none() {
                    break;
                }
                let Some(mut node) = self.examine(pc, previous) else { break };
                node.runs = runs;
                self.cost += if node.strategy == Strategy::OnBus { BUS_COST } else { 1 };
                let (flow, after) = (node.flow, node.fetched.decoded.next());
                let mut edges = match flow {
                    Flow::Jump(target) => [None, target],
                    _ => [Some(after), flow.target()],
                }
                .map(|to| to.map(|to| (to, copy)));
                if let (Some(call), Flow::Jump(None)) = (call, flow) {
                    if !(matches!(node.fetched.decoded.instruction.op, Op::Rts | Op::Rtd)
                        && cache.profile.may_guess(pc))
                    {
                        return false;
                    }
                    (node.flow, node.is_guess, edges[1]) =
                        (Flow::Jump(Some(call.back.0)), true, Some(call.back));
                }
                node.is_inlined = call.is_some();
                let (index, is_trap) =
                    (self.found.len(), matches!(node.fetched.decoded.instruction.op, Op::Trap | Op::LineA));
                let may_not_return = is_trap && node.strategy != Strategy::Answered;
                self.index.insert((pc, copy), index as u16);
                self.found.push(((pc, copy), node, edges));
                if self.shape == Shape::Step || (self.shape == Shape::Block && flow != Flow::Next) {
                    return true;
                }
                if let Flow::Call(Some(target)) = flow {
                    self.inline(index, target, call.map_or(1, |call| call.depth + 1), limit);
                }
                let is_wanted = |to: u32, may_prune: bool| {
                    let is_new = call.is_some()
                        || self.found.len() < MAX_DUPLICATING
                        || cache.jumps.find(to).is_none();
                    is_new && !(may_prune && cache.jumps.runs(to) == 0)
                };
                match flow {
                    Flow::Branch(to) if is_wanted(to, prunes) => starts.push_back((to, 0)),
                    Flow::Jump(Some(to)) if is_wanted(to, false) => starts.push_front((to, runs)),
                    _ => {}
                }
                // Code after a backward branch is not pruned: a loop can get hot before its exit has ever been taken.
                let may_prune = may_not_return || (prunes && matches!(flow, Flow::Branch(to) if to > pc));
                if matches!(flow, Flow::Jump(_)) || !is_wanted(after, may_prune) {
                    break;
                }
                runs = if matches!(flow, Flow::Branch(_)) { 0 } else { runs };
                (pc, previous) = (after, Some(index).filter(|_| flow == Flow::Next));
            }
        }
        true
    }

    /// If a call's subroutine is short, makes the call a jump to a copy.
    fn inline(&mut self, index: usize, entry: u32, depth: u8, limit: usize) {
        let (config, (_, node, [Some(back), _])) = (self.source.config, &self.found[index]) else { return };
        let is_warm = !prunes(config) || u32::from(node.runs) >= config.threshold() / 8;
        if !(config.uses(Optimisation::Inlining) && is_warm && depth <= MAX_DEPTH)
            || self.too_long.contains(&entry)
        {
            return;
        }
        self.calls += 1;
        let (call, first) = (InlinedCall { number: self.calls, back: *back, depth }, self.found.len());
        let mark = self.source.mark();
        if self.explore(entry, Some(call), limit.min(first + MAX_INLINED)) && self.found.len() > first {
            let (_, node, edges) = &mut self.found[index];
            (node.flow, *edges) = (Flow::Jump(Some(entry)), [None, Some((entry, call.number))]);
            return;
        }
        // A subroutine that only lacked room in this caller may fit in another.
        if limit >= first + MAX_INLINED {
            self.too_long.insert(entry);
        }
        self.source.forget_since(mark);
        self.found.drain(first..).for_each(|(key, ..)| _ = self.index.remove(&key));
    }

    /// Makes the node for `pc`. `previous` is the index of the node that falls through to it.
    fn examine(&mut self, pc: u32, previous: Option<usize>) -> Option<Node> {
        let fetched = self.source.fetch(pc)?;
        let (decoded, may_guess) = (&fetched.decoded, self.source.cache.profile.may_guess(pc));
        let (mut strategy, patched) = strategy::choose(self.source, &fetched);
        if may_guess
            && fetched.patched == 0
            && previous.is_some_and(|index| self.is_answered_trap(decoded, &self.found[index].1))
        {
            strategy = Strategy::Answered;
        }
        let guess = if strategy == Strategy::Direct && may_guess { self.guess(decoded) } else { None };
        let flow = match decoded.instruction.flow() {
            _ if matches!(strategy, Strategy::Fallback | Strategy::Answered) => Flow::Next,
            Flow::Call(None) => Flow::Call(guess),
            Flow::Jump(None) => Flow::Jump(guess),
            flow => flow,
        };
        let effects = decoded.effects();
        let observes = match strategy {
            Strategy::Fallback => Flags::ALL,
            Strategy::Answered if self.source.mode.shows_dead_flags && !fetched.is_unwatched => Flags::NONE,
            _ => self.source.observed_by(&fetched, &effects),
        };
        Some(Node {
            fetched,
            effects,
            strategy,
            patched,
            flow,
            is_guess: guess.is_some(),
            may_guess,
            is_inlined: false,
            next: None,
            target: None,
            runs: 0,
            predecessors: 0,
            is_inverted: false,
            is_exit_likely: true,
            live_in: Flags::NONE,
            live_out: Flags::NONE,
            observes,
            polls: false,
            exit_polls: false,
            timing: ONE_INSTRUCTION,
            charge: 0,
            last_cost: 0,
            prepaid: 0,
            trace: 0,
        })
    }

    /// Whether an instruction is the trap that the host has answered in advance, and the one before it sets D0 to
    /// match.
    fn is_answered_trap(&self, decoded: &Decoded, previous: &Node) -> bool {
        self.source.mode.answered_trap.is_some_and(|(opcode, question)| {
            let operands = [Operand::Immediate(question), Register::D0.into(), Operand::None];
            decoded.opcode == opcode
                && previous.fetched.patched == 0
                && previous.fetched.decoded.instruction
                    == Instruction { op: Op::Move, size: Size::Long, operands }
        })
    }

    /// Where an indirect call or jump is likely to go.
    fn guess(&self, decoded: &Decoded) -> Option<u32> {
        let Instruction { op: Op::Jsr | Op::Jmp, operands: [operand, ..], .. } = decoded.instruction else {
            return None;
        };
        if self.shape == Shape::Step
            || decoded.instruction.flow().target().is_some()
            || !self.source.config.uses(Optimisation::GuessedTargets)
        {
            return None;
        }
        let target = match operand {
            // As in a linker's stub, or a jump through a system vector.
            Operand::Indexed(mode) if mode.index.is_none() && !matches!(mode.base, Base::Register(_)) => {
                self.source.memory.peek(mode.displacement as u32, 4)?.wrapping_add_signed(mode.outer)
            }
            _ => self.source.cache.profile.only_target(decoded.address)?,
        };
        target.is_multiple_of(2).then_some(target)
    }
}
