//! The guest code that is translated together, and what a back end must know about it.

mod checks;
mod discovery;
mod layout;

pub(super) use checks::{BUDGET_MARGIN, Checks};
pub(super) use discovery::Surroundings;
use discovery::{Found, discover};
use longword_isa::{Decoded, Flags, Flow, Instruction, Op, Operand, Register, Size};
use rustc_hash::FxHashMap;

use crate::Optimisation;
use crate::cache::Source;
use crate::liveness::{killed_by, live_at, live_by_search, observed_by};

/// How far back [`Region::constant_before`] looks.
const CONSTANT_LOOKBEHIND: usize = 6;

/// How an instruction is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Treatment {
    Native,
    /// Natively, with the top byte of each address cleared first.
    Masked,
    /// A `TRAP` whose answer the host has given in advance.
    Answered,
    /// By the interpreter.
    Gateway,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edge {
    Inside(usize),
    /// To an address in another region, with the flags that may be live there.
    Outside(u32, Flags),
}

impl Edge {
    fn inside(self) -> Option<usize> {
        if let Self::Inside(index) = self { Some(index) } else { None }
    }
}

pub(super) struct Node {
    pub decoded: Decoded,
    pub treatment: Treatment,
    /// The instruction's own, unless its target is guessed. An inlined call and its returns are jumps.
    pub flow: Flow,
    /// Whether the target in `flow` must be checked.
    pub is_guess: bool,
    /// The address of the call that this copy of the instruction belongs to.
    pub inlined_at: Option<u32>,
    pub next: Option<Edge>,
    /// Where a direct branch, jump or call goes.
    pub target: Option<Edge>,
    /// Whether a branch seldom goes to its target.
    pub is_target_cold: bool,
    /// The flags that must be right before it, whatever follows.
    pub observes: Flags,
    pub live_in: Flags,
    pub live_out: Flags,
    /// Whether several paths meet here, so that nothing may be pending.
    pub is_join: bool,
    /// Whether a jump from a higher address arrives here.
    pub is_loop_head: bool,
    /// Whether the signals are checked before any path from here can come back.
    pub is_polled: bool,
    /// Whether they are checked just before this instruction.
    pub polls: bool,
    /// What the budget pays just before this instruction.
    pub charge: u8,
    /// What it has paid for, less what has run, just after that.
    pub refund: i8,
    starts_stretch: bool,
    predecessors: u32,
}

impl Node {
    /// Whether other regions may enter here.
    pub fn is_entry(&self) -> bool {
        self.is_join && self.inlined_at.is_none()
    }

    /// Any cycle has a jump that does not go forward, and any recursion has a call.
    pub fn needs_poll_at(&self, to: u32) -> bool {
        to <= self.inlined_at.unwrap_or(self.decoded.address) || matches!(self.flow, Flow::Call(_))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// All that the root reaches without a call, and short subroutines.
    Reachable,
    /// The root's block.
    Block,
    /// One instruction, with no checks and no links.
    Step,
}

/// Instructions, at first in order of address, with each inlined subroutine after its call.
pub(super) struct Region {
    pub nodes: Vec<Node>,
    pub root: usize,
    pub shape: Shape,
}

impl Region {
    pub fn form(
        source: &mut Source,
        cache: &impl Surroundings,
        root: u32,
        shape: Shape,
        checks: Checks,
    ) -> Option<Self> {
        let mut found = discover(source, cache, root, shape);
        found.sort_unstable_by_key(|found| found.place.order());
        let index_of = |place: discovery::Place| {
            found.binary_search_by_key(&place.order(), |found| found.place.order()).ok()
        };
        let root = index_of(discovery::Place::at(root))?;
        let config = source.config;
        let shows_dead_flags = !(checks.budget || config.exact_fault_flags);
        let (mut exits, look) =
            (FxHashMap::default(), if shows_dead_flags { live_by_search } else { live_at });
        let mut exit = |pc| Edge::Outside(pc, *exits.entry(pc).or_insert_with(|| look(source, pc)));
        let node = |found: &Found| {
            let mut edge = |place: discovery::Place, may_enter: bool| match index_of(place) {
                _ if shape == Shape::Step => Edge::Outside(place.pc, Flags::ALL),
                Some(index) if may_enter => Edge::Inside(index),
                _ => exit(place.pc),
            };
            let next = found.next.map(|place| edge(place, true));
            let target = found.target.map(|place| edge(place, !matches!(found.flow, Flow::Call(_))));
            let is_sure_return = found.decoded.instruction.op == Op::Rts && target.is_some();
            Node {
                decoded: found.decoded,
                treatment: found.treatment,
                flow: found.flow,
                is_guess: found.is_guess,
                inlined_at: found.place.inlined_at,
                next,
                target,
                is_target_cold: false,
                observes: match found.treatment {
                    Treatment::Answered => Flags::NONE,
                    _ if found.treatment == Treatment::Gateway || found.is_guess => Flags::ALL,
                    _ if is_sure_return => Flags::NONE,
                    _ => observed_by(&found.decoded, config),
                },
                live_in: Flags::NONE,
                live_out: Flags::NONE,
                is_join: false,
                is_loop_head: false,
                is_polled: false,
                polls: false,
                charge: 0,
                refund: 0,
                starts_stretch: false,
                predecessors: 0,
            }
        };
        let mut region = Self { nodes: found.iter().map(node).collect(), root, shape };
        region.mark_loops();
        if discovery::prunes(config) {
            if config.uses(Optimisation::Layout) {
                region.lay_out(cache);
            }
            region.straighten(cache);
        }
        region.mark_joins();
        if shape == Shape::Step {
            region.find_live_flags();
        } else {
            region.place_checks(checks, shows_dead_flags);
        }
        Some(region)
    }

    fn mark_loops(&mut self) {
        for from in 0..self.nodes.len() {
            let Node { next, target, .. } = self.nodes[from];
            for to in [next, target].into_iter().flatten().filter_map(Edge::inside) {
                self.nodes[to].predecessors += 1;
                self.nodes[to].is_loop_head |= to <= from;
            }
        }
    }

    fn mark_joins(&mut self) {
        let root = &mut self.nodes[self.root];
        (root.is_join, root.is_polled, root.starts_stretch) = (true, true, true);
        for from in 0..self.nodes.len() {
            let Node { next, target, treatment, flow, .. } = self.nodes[from];
            let is_straight = matches!(flow, Flow::Next | Flow::Jump(_)) && treatment != Treatment::Gateway;
            for edge in [next, target] {
                let Some(Edge::Inside(to)) = edge else { continue };
                let node = &mut self.nodes[to];
                node.is_polled |= node.is_loop_head;
                node.is_join |=
                    node.predecessors > 1 || node.is_loop_head || to <= from || matches!(flow, Flow::Call(_));
                node.starts_stretch |= node.is_join || to != from + 1 || !is_straight;
            }
        }
        for node in &mut self.nodes {
            // Nothing leads to what follows an inlined call that never returns.
            node.starts_stretch |= node.predecessors == 0;
            if node.treatment == Treatment::Answered {
                // Another path may bring another question.
                node.is_guess = node.is_join;
                node.observes = if node.is_join { Flags::ALL } else { Flags::NONE };
            }
        }
    }

    pub fn live_along(&self, edge: Edge) -> Flags {
        match edge {
            Edge::Inside(index) => self.nodes[index].live_in,
            Edge::Outside(_, live) => live,
        }
    }

    /// Whether nothing may be pending along an edge.
    pub fn must_settle(&self, edge: Edge) -> bool {
        !matches!(edge, Edge::Inside(index) if !self.nodes[index].is_join)
    }

    fn find_live_flags(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in (0..self.nodes.len()).rev() {
                let node = &self.nodes[index];
                let along =
                    |edge: Option<Edge>, otherwise| edge.map_or(otherwise, |edge| self.live_along(edge));
                let live_out = match node.flow {
                    Flow::Jump(_) | Flow::Call(_) => along(node.target, Flags::ALL),
                    Flow::Next | Flow::Branch(_) => {
                        along(node.next, Flags::NONE) | along(node.target, Flags::NONE)
                    }
                };
                let live_in = (live_out - killed_by(&node.decoded)) | node.observes;
                changed |= node.is_join && live_in != node.live_in;
                (self.nodes[index].live_in, self.nodes[index].live_out) = (live_in, live_out);
            }
        }
    }

    /// The constant that a data register was given shortly before a node, on the only path to it.
    pub fn constant_before(&self, index: usize, register: Register) -> Option<u32> {
        for after in (1..=index).rev().take(CONSTANT_LOOKBEHIND) {
            let node = &self.nodes[after - 1];
            if self.nodes[after].is_join
                || node.next != Some(Edge::Inside(after))
                || node.treatment > Treatment::Masked
            {
                return None;
            }
            if let Some(value) = constant_given(&node.decoded.instruction, register) {
                return Some(value);
            }
            let may_write = |operand: &Operand| {
                *operand == register.into() || matches!(operand, Operand::Pair(..) | Operand::Registers(_))
            };
            let Instruction { op, ref operands, .. } = node.decoded.instruction;
            let only_reads_first = !matches!(op, Op::Exg | Op::Cas)
                && matches!(operands[1], Operand::Register(_))
                && matches!(operands[0], Operand::Register(_));
            if operands[usize::from(only_reads_first)..].iter().any(may_write) {
                return None;
            }
        }
        None
    }
}

/// The constant that an instruction puts in the whole of a data register.
fn constant_given(instruction: &Instruction, register: Register) -> Option<u32> {
    match *instruction {
        Instruction { op: Op::Move, size: Size::Long, operands: [Operand::Immediate(value), to, _] } => {
            (to == register.into()).then_some(value)
        }
        _ => None,
    }
}
