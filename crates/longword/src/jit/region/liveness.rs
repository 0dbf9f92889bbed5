//! Finds which flags are live before and after each instruction.

use longword_isa::{Flags, Flow};

use super::{Edge, Region, Strategy};
use crate::code::Source;

impl Region {
    /// Polls and charges must have been placed.
    pub(super) fn find_live_flags(&mut self, source: &Source) {
        self.keep_flags_at_exits(source);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &index in self.order.iter().rev() {
                let node = &self.nodes[usize::from(index)];
                let along =
                    |edge: Option<Edge>, otherwise| edge.map_or(otherwise, |edge| self.live_along(edge));
                let live_out = node.live_out
                    | match node.flow {
                        Flow::Jump(_) | Flow::Call(_) => along(node.target, Flags::ALL),
                        Flow::Next | Flow::Branch(_) => {
                            along(node.next, Flags::NONE) | along(node.target, Flags::NONE)
                        }
                    };
                let live_in = (live_out - node.effects.kills_flags) | node.observes;
                changed |= live_in != node.live_in;
                let node = &mut self.nodes[usize::from(index)];
                (node.live_in, node.live_out) = (live_in, live_out);
            }
        }
    }

    /// Makes all flags live wherever a guess may fail, and wherever the run may end unless the host waives dead flags.
    fn keep_flags_at_exits(&mut self, source: &Source) {
        let is_exact = !source.mode.shows_dead_flags;
        for node in &mut self.nodes {
            // Only the instruction before an answered trap is known to set D0 to the question.
            let may_fail = node.is_guess || (node.strategy == Strategy::Answered && node.predecessors > 1);
            if may_fail || (is_exact && (node.polls || node.charge > 0)) {
                node.observes = Flags::ALL;
            }
            // A device may end the run with this instruction.
            if is_exact && node.strategy == Strategy::OnBus {
                node.live_out = Flags::ALL;
            }
        }
    }
}
