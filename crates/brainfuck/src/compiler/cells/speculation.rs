//! Additions to cells that may be off the tape.

use longword_isa::{Builder, Condition, Label, Model, Op, Operand, Register, Size};

use super::Cells;
use crate::TAPE_CELLS;
use crate::compiler::{POINTER, TAPE};
use crate::program::Offset;

/// An addition that a multiply loop makes even if it takes no turns, when the cell may be off the tape.
pub struct Speculation {
    /// Its code has room for a `JMP`.
    pub site: Label,
    pub end: Label,
    /// It is zero if the loop takes no turns.
    pub source: Register,
    size: Size,
    /// Of the cell from `POINTER`.
    distance: i32,
    /// The side of the tape that the cell may be off.
    is_on_the_left: bool,
    term: (Op, Register),
    sum: Register,
}

impl Speculation {
    /// The most that [`careful`](Self::careful) makes.
    pub const CAREFUL_BYTES: u32 = 48;

    fn add(&self, code: &mut Builder) {
        let place = super::byte_operand(self.distance);
        code.emit(Op::Move, self.size, (place, self.sum));
        code.emit(self.term.0, Size::Long, (self.term.1, self.sum));
        code.emit(Op::Move, self.size, (self.sum, place));
    }

    /// Code for any address that does the same, but adds no zero off the tape, and then jumps to `end`.
    pub fn careful(&self, end: u32) -> Vec<u8> {
        let (edge, beyond) =
            if self.is_on_the_left { (0, Condition::Cs) } else { (TAPE_CELLS as Offset, Condition::Cc) };
        let pointer = TAPE.wrapping_add_signed(edge * self.size.bytes() as i32 - self.distance);
        let mut code = Builder::new(Model::M68020);
        let ask = code.label();
        code.emit(Op::Cmpa, Size::Long, (pointer, POINTER));
        code.branch(beyond, ask);
        let add = code.here();
        self.add(&mut code);
        let done = code.here();
        code.emit(Op::Jmp, Size::Unsized, Operand::Absolute(end));
        code.bind(ask);
        code.emit(Op::Tst, self.size, self.source);
        code.branch(Condition::Eq, done);
        code.branch(Condition::T, add);
        code.finish(0).expect("each instruction has an encoding").bytes
    }
}

impl Cells {
    pub(super) fn speculate(&mut self, at: Offset, source: Register, factor: u32) {
        let term = self.term(source, factor, source);
        let sum = self.free_register(&[source, term.1]);
        self.prepare_for_cell(sum);
        let (site, end, is_on_the_left) = (self.code.here(), self.code.label(), self.span.starts_after(at));
        let (size, distance) = (self.size, self.distance(at));
        let speculation = Speculation { site, end, source, size, distance, is_on_the_left, term, sum };
        speculation.add(&mut self.code);
        self.code.bind(end);
        self.sums.retain(|sum| sum.0 != at);
        if !self.followed.contains_key(&at) {
            self.sums.push((at, sum));
        }
        self.speculations.push(speculation);
    }
}
