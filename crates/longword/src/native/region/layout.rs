//! The order of a region's code: the guest's own, except that the usual path runs straight on.

use longword_isa::{Flow, Op};

use super::{Edge, Node, Region, Surroundings};

/// How many times as often as the other a path must have run, to be taken for the usual one.
const BIAS: u32 = 4;

impl Region {
    /// How often the interpreter has run each node. It counts the runs of blocks, which go on through joins.
    fn runs(&self, cache: &impl Surroundings) -> Vec<u32> {
        let mut running_on = 0;
        let count = |(index, node): (usize, &Node)| {
            let runs = cache.runs(node.decoded.address).unwrap_or(0).saturating_add(running_on);
            let runs_on = node.flow == Flow::Next && node.next == Some(Edge::Inside(index + 1));
            running_on = if runs_on { runs } else { 0 };
            runs
        };
        self.nodes.iter().enumerate().map(count).collect()
    }

    /// The node that should come just after one, if that is not placed already.
    fn follower(&self, index: usize, runs: &[u32]) -> Option<usize> {
        let node = &self.nodes[index];
        let is_rare = |other: usize| runs.get(other).is_some_and(|&few| few < runs[index] / (BIAS + 1));
        match (node.decoded.instruction.op, node.next, node.target) {
            (Op::Bcc(_), Some(Edge::Inside(next)), Some(Edge::Inside(target))) if is_rare(next) => {
                Some(target)
            }
            (_, Some(Edge::Inside(next)), _) => Some(next),
            (Op::Bcc(_), Some(_), Some(Edge::Inside(target))) | (_, None, Some(Edge::Inside(target))) => {
                let is_alone = self.nodes[target].predecessors == 1 && target != self.root;
                (is_alone || target <= index + 1 || is_rare(target - 1)).then_some(target)
            }
            _ => None,
        }
    }

    pub(super) fn lay_out(&mut self, cache: &impl Surroundings) {
        let runs = self.runs(cache);
        let (mut places, mut placed) = (vec![None; self.nodes.len()], 0);
        for start in 0..self.nodes.len() {
            let mut next = Some(start);
            while let Some(index) = next.filter(|&index| places[index].is_none()) {
                (places[index], placed) = (Some(placed), placed + 1);
                let usual = self.follower(index, &runs).filter(|&usual| places[usual].is_none());
                next = usual.or(self.nodes[index].next.and_then(Edge::inside));
            }
        }
        let mut places: Vec<usize> = places.into_iter().flatten().collect();
        self.root = places[self.root];
        for edge in self.nodes.iter_mut().flat_map(|node| [&mut node.next, &mut node.target]) {
            if let Some(Edge::Inside(to)) = edge {
                *to = places[*to];
            }
        }
        for index in 0..places.len() {
            while places[index] != index {
                let place = places[index];
                self.nodes.swap(index, place);
                places.swap(index, place);
            }
        }
    }

    /// Turns round each branch that would only skip to the next node, and marks those that have never been taken.
    pub(super) fn straighten(&mut self, cache: &impl Surroundings) {
        for (index, node) in self.nodes.iter_mut().enumerate() {
            let Op::Bcc(condition) = &mut node.decoded.instruction.op else { continue };
            if node.next.is_some() && node.next != node.target && node.target == Some(Edge::Inside(index + 1))
            {
                *condition = condition.negated();
                std::mem::swap(&mut node.next, &mut node.target);
                node.is_target_cold = true;
            }
            if let Some(Edge::Outside(pc, _)) = node.target {
                node.is_target_cold = cache.runs(pc).is_none();
            }
        }
    }
}
