//! Where a region looks at the budget and the signals.

use longword_isa::{Flags, Flow, Op, Operand};

use super::{Node, Region, Treatment};
use crate::liveness::{LOOKAHEAD, killed_by};

/// The most instructions that one check of the budget pays for.
const MAX_STRETCH: usize = 32;
/// The most instructions of a stretch that run before its checks.
const MAX_LEAD: usize = 6;
/// What must be left of the budget for native code to go on: enough to reach the next check, pass a
/// gateway, and settle the flags.
pub(in super::super) const BUDGET_MARGIN: i64 = MAX_LEAD as i64 + 1 + LOOKAHEAD as i64;

/// What native code must look at.
#[derive(Clone, Copy)]
pub(in super::super) struct Checks {
    pub budget: bool,
    /// Without this, only calls check the signals, for the sake of the host's stack.
    pub loops: bool,
}

impl Region {
    /// Whether every path from a node reaches another's check or a return before it can come back or go
    /// elsewhere. A return that does not go back to its call checks for itself.
    fn is_covered(&self, start: usize, checks: &[bool]) -> bool {
        let (mut seen, mut waiting) = (vec![false; self.nodes.len()], vec![start]);
        while let Some(index) = waiting.pop() {
            let node = &self.nodes[index];
            match node.flow {
                Flow::Call(_) => return false,
                Flow::Jump(None) if !matches!(node.decoded.instruction.op, Op::Rts | Op::Rtd) => {
                    return false;
                }
                _ => {}
            }
            for edge in [node.next, node.target].into_iter().flatten() {
                let Some(to) = edge.inside().filter(|&to| to != start) else { return false };
                if !checks[to] && !std::mem::replace(&mut seen[to], true) {
                    waiting.push(to);
                }
            }
        }
        true
    }

    /// For each node, whether it must check the signals so that no cycle is without a check.
    fn polling_heads(&self) -> Vec<bool> {
        let mut checks: Vec<bool> = self.nodes.iter().map(|node| node.is_polled).collect();
        for index in 0..checks.len() {
            checks[index] = checks[index] && !self.is_covered(index, &checks);
        }
        checks
    }

    /// Places the checks of each straight stretch, and finds the live flags.
    pub(super) fn place_checks(&mut self, checks: Checks, shows_dead_flags: bool) {
        if shows_dead_flags {
            self.find_live_flags();
        }
        let heads = checks.loops.then(|| self.polling_heads());
        let mut start = 0;
        let stretches = self.nodes.chunk_by_mut(|_, next| !next.starts_stretch);
        for stretch in stretches.flat_map(|stretch| stretch.chunks_mut(MAX_STRETCH)) {
            let calls = || stretch.iter().any(|node| matches!(node.flow, Flow::Call(_)));
            let polls = heads.as_ref().map_or_else(calls, |heads| heads[start]);
            start += stretch.len();
            if !(checks.budget || polls) {
                continue;
            }
            let place = cheapest_place(stretch, shows_dead_flags);
            stretch[place].polls = polls;
            if !shows_dead_flags {
                stretch[place].observes |= Flags::ALL - killed_by(&stretch[place].decoded);
            }
            if checks.budget {
                // The interpreter pays for an instruction that goes through the gateway, which ends a stretch.
                let length = stretch.iter().filter(|node| node.treatment != Treatment::Gateway).count() as i8;
                stretch[place].charge = length as u8;
                for (index, node) in (0..).zip(stretch) {
                    node.refund = if index < place as i8 { -index } else { length - index };
                }
            }
        }
        if !shows_dead_flags {
            self.find_live_flags();
        }
    }
}

/// Where the host's flags are least likely to hold anything.
fn cheapest_place(stretch: &[Node], shows_dead_flags: bool) -> usize {
    let cost = |index: usize| {
        let node = &stretch[index];
        let dead = if shows_dead_flags {
            Flags::ALL - node.live_in
        } else {
            killed_by(&node.decoded) - node.observes
        };
        let follows_move =
            index > 0 && matches!(stretch[index - 1].decoded.instruction.op, Op::Move | Op::Clr | Op::Tst);
        let may_be_fused = matches!(node.decoded.instruction.operands[0], Operand::Target(_));
        match dead {
            Flags::ALL => 0,
            Flags::NZVC => 1,
            _ if follows_move => 2 + u8::from(may_be_fused),
            _ => 4,
        }
    };
    (0..stretch.len().min(MAX_LEAD + 1)).min_by_key(|&index| cost(index)).unwrap_or(0)
}
