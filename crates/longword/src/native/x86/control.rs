//! Branches, and the ways out of a region.

use std::mem::offset_of;

use longword_isa::{Condition, Flags, Flow, Op};

use super::encoder::{Alu, Cc, Far, Mem, RAX, RCX, Short, W};
use super::operands::{home, register_of};
use super::trampolines::field;
use super::{Emitter, Pending};
use crate::Optimisation;
use crate::native::links::Link;
use crate::native::region::{Edge, Node};
use crate::native::snapshot::{Cause, Home, Snapshot};
use crate::state::State;

pub(super) const LEAVE: Mem = field(offset_of!(State, gate.leave));

const LOOP_ALIGNMENT: u32 = 32;
const SMALL_LOOP: usize = 12;

/// The rare case of an instruction, whose code goes after the region's body.
struct Deferred {
    site: u32,
    index: usize,
    pending: Pending,
    emit: fn(&mut Emitter),
    /// Where it goes back to, if it does.
    back: Option<u32>,
}

/// Jumps that are still to be aimed, and the code that goes after a region's body.
pub(super) struct Exits {
    /// Where each node's code starts, once it is known.
    labels: Vec<u32>,
    /// What is pending on the one path to a node that is no join.
    arriving: Vec<Option<Pending>>,
    /// Whether the last node ran on into this one.
    falls_through: bool,
    forward: Vec<(u32, usize)>,
    deferred: Vec<Deferred>,
    bails: Vec<(u32, Snapshot)>,
}

impl Exits {
    pub fn new(nodes: usize) -> Self {
        Self {
            labels: Vec::with_capacity(nodes),
            arriving: vec![None; nodes],
            falls_through: false,
            forward: Vec::new(),
            deferred: Vec::new(),
            bails: Vec::new(),
        }
    }
}

impl Emitter<'_> {
    /// Starts a node with what its predecessors have left pending.
    pub(super) fn arrive(&mut self) {
        self.pending = self.exits.arriving[self.index].unwrap_or_else(Pending::nothing);
        if self.starts_small_loop() && self.uses(Optimisation::LoopAlignment) {
            self.asm.pad((self.offset().wrapping_neg() % LOOP_ALIGNMENT) as usize);
        }
        let only_falls_in = std::mem::take(&mut self.exits.falls_through) && !self.node.is_join;
        self.exits.labels.push(if only_falls_in { self.asm.position() } else { self.asm.label() });
    }

    /// Whether a conditional branch a few instructions further on comes back to this node.
    fn starts_small_loop(&self) -> bool {
        let closes = |node: &Node| node.target == Some(Edge::Inside(self.index)) && node.next.is_some();
        let body = self.region.nodes[self.index..].iter().take(SMALL_LOOP);
        let goes_on = |node: &&Node| !matches!(node.flow, Flow::Jump(None));
        self.node.is_loop_head && body.take_while(goes_on).any(closes)
    }

    /// Does what the other end of an edge expects to have been done.
    pub(super) fn prepare(&mut self, edge: Edge) {
        if self.region.must_settle(edge) {
            self.settle(self.region.live_along(edge));
        }
    }

    /// Flags come last, so that a test is next to its branch.
    pub(super) fn settle(&mut self, live: Flags) {
        self.apply_offsets();
        self.settle_flags(live);
    }

    fn is_settled(&self, live: Flags) -> bool {
        let in_place =
            (self.pending.in_host & Flags::NZVC) | (self.pending.flags.at(Home::Stored) & Flags::X);
        self.pending.offsets == [0; 8] && (live - in_place).is_empty()
    }

    /// Applies the offsets that a branch just after this instruction would, so that the host can fuse the
    /// two. The instruction must be past any fault, and the host's flags free.
    pub(super) fn make_way_for_branch(&mut self) {
        if let Some(Node { flow: Flow::Branch(_), target: Some(edge), is_target_cold: false, .. }) =
            self.region.nodes.get(self.index + 1)
            && self.region.must_settle(*edge)
        {
            self.commit_moves();
            self.apply_offsets();
        }
    }

    /// Emits the jump along a prepared edge.
    pub(super) fn jump(&mut self, condition: Option<Cc>, edge: Edge) {
        let kind = condition.map_or(Far::Jump, Far::If);
        let is_short = matches!(edge, Edge::Inside(index) if index <= self.index && self.asm.position() - self.exits.labels[index] < 110);
        self.before_jump(if is_short { 2 } else { 6 }, condition.is_some());
        match edge {
            Edge::Inside(index) if index <= self.index => {
                self.asm.jump_back(condition, self.exits.labels[index])
            }
            Edge::Inside(index) => {
                self.hand_over(index);
                let site = self.asm.far(kind);
                self.exits.forward.push((site, index));
            }
            Edge::Outside(target, _) => self.link_to(kind, target, self.node.needs_poll_at(target)),
        }
    }

    /// Keeps a jump of `length` bytes where Skylake can cache its decoding.
    pub(super) fn before_jump(&mut self, length: usize, may_fuse: bool) {
        if self.config.host_has_jump_erratum && self.uses(Optimisation::JumpAlignment) {
            let (at, padding) = self.asm.keep_in_window(self.origin, length, may_fuse);
            let moved = self
                .out
                .starts
                .iter_mut()
                .rev()
                .take_while(|start| padding > 0 && **start > self.origin + at);
            moved.for_each(|start| *start += padding);
        }
    }

    fn hand_over(&mut self, index: usize) {
        self.exits.arriving[index] = (!self.region.nodes[index].is_join).then_some(self.pending);
    }

    pub(super) fn link_to(&mut self, kind: Far, target: u32, needs_poll: bool) {
        let site = self.origin + self.asm.far(kind);
        self.out.links.push(Link { target, site, stub: 0, needs_poll });
    }

    pub(super) fn follow(&mut self, edge: Edge) {
        self.live = self.region.live_along(edge);
        self.prepare(edge);
        if edge == Edge::Inside(self.index + 1) {
            self.exits.falls_through = true;
            self.hand_over(self.index + 1)
        } else {
            self.jump(None, edge)
        }
    }

    /// Ends a node by going to the next instruction, if it can.
    pub(super) fn go_on(&mut self) {
        if let Some(edge) = self.node.next {
            self.follow(edge);
        }
    }

    /// Jumps to code that starts this instruction afresh, and never comes back.
    pub(super) fn defer(&mut self, kind: Far, emit: fn(&mut Emitter)) {
        self.before_jump(6, kind != Far::Jump);
        let site = self.asm.far(kind);
        self.exits.deferred.push(Deferred {
            site,
            index: self.index,
            pending: self.pending,
            emit,
            back: None,
        });
    }

    /// Jumps to code that comes back, and that leaves what is pending as it was.
    pub(super) fn detour_if(&mut self, condition: Cc, emit: fn(&mut Emitter)) {
        self.before_jump(6, true);
        let (site, back) = (self.asm.far(Far::If(condition)), Some(self.asm.label()));
        self.exits.deferred.push(Deferred { site, index: self.index, pending: self.pending, emit, back });
    }

    pub(super) fn emit_exits(&mut self) {
        for Deferred { site, index, pending, emit, back } in std::mem::take(&mut self.exits.deferred) {
            let start = self.asm.label();
            self.asm.aim(site, start);
            self.turn_to(index);
            self.pending = pending;
            emit(self);
            back.into_iter().for_each(|back| self.asm.jump_back(None, back));
        }
        for &(site, index) in &self.exits.forward {
            self.asm.aim(site, self.exits.labels[index]);
        }
        for (site, snapshot) in std::mem::take(&mut self.exits.bails) {
            self.asm.aim(site, self.asm.position());
            self.bail(snapshot);
        }
        let mut links = std::mem::take(&mut self.out.links);
        links.sort_unstable_by_key(|link| link.target);
        for same_target in links.chunk_by_mut(|first, second| first.target == second.target) {
            for link in same_target.iter_mut() {
                link.stub = self.offset();
                self.asm.aim(link.site - self.origin, self.asm.position());
            }
            self.asm.store_constant(W::B32, RCX, same_target[0].target as i32);
            self.asm.jump_to(LEAVE);
        }
        self.out.links = links;
    }

    pub(super) fn bail(&mut self, snapshot: Snapshot) {
        self.record(snapshot);
        self.asm.store_constant(W::B32, RCX, self.offset() as i32);
        self.asm.jump_to(field(offset_of!(State, gate.bail)));
    }

    pub(super) fn bail_if(&mut self, condition: Cc, cause: Cause) {
        self.before_jump(6, true);
        let site = self.asm.far(Far::If(condition));
        self.exits.bails.push((site, self.snapshot(cause)));
    }

    /// `Bcc`, `BRA` and `JMP`.
    pub(super) fn branch(&mut self) {
        let instruction = &self.node.decoded.instruction;
        match (instruction.op, self.node.target) {
            (_, None) => self.jump_indirectly(&instruction.operands[0]),
            (Op::Bcc(condition), Some(edge)) if condition != Condition::T => self.branch_if(condition, edge),
            (_, Some(edge)) => {
                self.check_target();
                self.follow(edge);
            }
        }
    }

    fn branch_if(&mut self, condition: Condition, edge: Edge) {
        self.live = self.node.live_out | condition.reads();
        let must_settle = self.region.must_settle(edge);
        if must_settle && self.node.is_target_cold && !self.is_settled(self.region.live_along(edge)) {
            let condition = self.condition(condition);
            return self.defer(Far::If(condition), |emitter| {
                emitter.node.target.into_iter().for_each(|edge| emitter.follow(edge))
            });
        }
        if must_settle {
            self.settle(self.region.live_along(edge) | condition.reads());
        }
        let condition = self.condition(condition);
        self.jump(Some(condition), edge);
    }

    pub(super) fn count_down(&mut self) {
        let (Op::DBcc(condition), Some(edge)) = (self.node.decoded.instruction.op, self.node.target) else {
            return;
        };
        if condition == Condition::T {
            // Never taken, but its target needs to know what is pending.
            return if let Edge::Inside(index) = edge
                && index > self.index
            {
                self.hand_over(index)
            };
        }
        let counter = register_of(&self.node.decoded.instruction.operands[0]);
        self.live = self.node.live_out | condition.reads();
        self.before_adjusting(counter);
        let needed = self.region.live_along(edge) | condition.reads();
        self.settle(needed);
        if !needed.intersects(Flags::NZVC) && self.try_to_release_host_flags() {
            self.asm.alu_constant(Alu::Sub, W::B16, home(counter), 1);
            return self.jump(Some(Cc::Ae), edge);
        }
        self.claim_rax();
        self.rax_is_busy = false;
        self.settle(needed);
        let done = (condition != Condition::F)
            .then(|| self.condition(condition))
            .map(|condition| self.asm.skip(Short::If(condition)));
        self.asm.movzx(W::B16, RCX, home(counter));
        self.asm.lea(W::B32, RAX, Mem::at(RCX, -1));
        self.asm.store(W::B16, home(counter), RAX);
        let expired = self.asm.skip(Short::IfRcxZero);
        self.jump(None, edge);
        [Some(expired), done].into_iter().flatten().for_each(|skip| self.asm.land(skip));
    }
}
