//! FPU instructions on the x87, whose ordinary values and rounding are the guest's.
//!
//! A result is computed on top of the stack and then moved. An x87 exception strikes at the next x87
//! instruction, so the move never happens, and the general path finds the old state.

mod assisted;
mod conditionals;
mod stack;
mod transfers;

use std::mem::offset_of;

use assisted::{FPCR, FPSR};
pub(super) use conditionals::FloatTest;
use longword_float::{Context, Exceptions, Extended, Precision, Rounding};
use longword_isa::{Flags, FloatOp, Flow, Instruction, Op, Operand, Rounded, Size};
pub(crate) use stack::Stack;
pub(super) use stack::empty;
use stack::{Last, Mode, PINNED};

use super::Emitter;
use super::encoder::{Alu, Cc, Mem, OnMemory, OnStack, OnTop, RCX, Short, St, W};
use super::trampolines::field;
use crate::native::region::Edge;
use crate::native::snapshot::Cause;
use crate::state::State;

const IS_EMPTY: Mem = field(offset_of!(State, x87.is_empty));
const TRANSFER: Mem = field(offset_of!(State, x87.transfer));

/// The places of the last operation's operands, while one more value lies on top.
const DESTINATION: St = St(1);
const SOURCE: St = St(2);

/// How many instructions, on all paths together, are searched for one that overwrites FPSR.
const STATUS_LOOKAHEAD: usize = 32;

/// The operations that the x87 does just as the guest would.
const OPERATIONS: [FloatOp; 14] = {
    use FloatOp::*;
    [Move, Abs, Neg, Sqrt, Int, Intrz, Tst, Cmp, Add, Sub, Mul, Div, Sglmul, Sgldiv]
};

/// The function that emits an FPU instruction, if it has a native form.
pub(super) fn lowering(instruction: &Instruction) -> Option<fn(&mut Emitter)> {
    Some(match (instruction.op, instruction.operands) {
        _ if instruction.size == Size::Packed => return None,
        (Op::Float(..) | Op::Fmovecr, _) if operation_of(instruction).is_some() => {
            |emitter| emitter.float_operation()
        }
        (Op::Float(op, _), [source, ..])
            if !OPERATIONS.contains(&op)
                && !transfers::constant(&source, instruction.size).is_some_and(Extended::is_nan) =>
        {
            |emitter| emitter.float_in_software()
        }
        (Op::FmoveControl, [Operand::FloatControls(FPCR | FPSR), ..]) => {
            |emitter| emitter.read_float_control()
        }
        (Op::FmoveControl, [_, Operand::FloatControls(FPCR), _]) => |emitter| emitter.write_fpcr(),
        (Op::FmoveOut, _) if instruction.size != Size::Byte => |emitter| emitter.float_move_out(),
        (Op::Fmovem, [Operand::Floats(1..), ..] | [_, Operand::Floats(1..), _]) => {
            |emitter| emitter.float_move_multiple()
        }
        (Op::FBcc(_), _) => |emitter| emitter.float_branch(),
        (Op::FScc(_), _) => |emitter| emitter.float_set(),
        _ => return None,
    })
}

/// What an instruction computes, and its source if that is a constant.
fn operation_of(instruction: &Instruction) -> Option<(FloatOp, Rounded, Option<Extended>)> {
    let (op, rounded, constant) = match (instruction.op, instruction.operands[0]) {
        (Op::Float(op, rounded), source) => (op, rounded, transfers::constant(&source, instruction.size)),
        (Op::Fmovecr, Operand::Immediate(offset)) => {
            let mut context = Context::new(Rounding::Nearest, Precision::Extended);
            let constant = context.constant(offset as u8);
            (context.exceptions == Exceptions::NONE).then_some((
                FloatOp::Move,
                Rounded::ByFpcr,
                Some(constant),
            ))?
        }
        _ => return None,
    };
    (OPERATIONS.contains(&op) && !constant.is_some_and(Extended::is_nan)).then_some((op, rounded, constant))
}

/// Where an FPU register lies in the state, or else on the stack below `above` extra values.
fn float_home(number: u8, above: u8) -> Result<St, Mem> {
    if number < PINNED {
        Ok(St(2 + number + above))
    } else {
        Err(field(offset_of!(State, fpu.registers) + size_of::<Extended>() * usize::from(number)))
    }
}

impl Emitter<'_> {
    fn fill_stack(&mut self) {
        if std::mem::replace(&mut self.pending.has_floats, true) {
            return;
        }
        let fill = |emitter: &mut Emitter| {
            emitter.asm.call_to(field(offset_of!(State, x87.fill)));
            emitter.bail_unless_rcx_is_zero(Cause::Instruction);
        };
        if self.host_flags_are_free() {
            self.release_host_flags();
            self.asm.alu_constant(Alu::Cmp, W::B8, IS_EMPTY, 0);
            return self.detour_if(Cc::Ne, fill);
        }
        self.asm.movzx(W::B8, RCX, IS_EMPTY);
        let was_full = self.asm.skip(Short::IfRcxZero);
        fill(self);
        self.asm.land(was_full);
    }

    fn push_float(&mut self, number: u8) {
        match float_home(number, 0) {
            Ok(place) => self.faulting().on_stack(OnStack::Fld, place),
            Err(place) => self.faulting().on_memory(OnMemory::Fld80, place),
        }
    }

    fn pop_float(&mut self, number: u8) {
        match float_home(number, 1) {
            Ok(place) => self.faulting().on_stack(OnStack::Fstp, place),
            Err(place) => self.faulting().on_memory(OnMemory::Fstp80, place),
        }
    }

    /// Faults unless the top is a normal number, a zero or an infinity.
    fn require_ordinary(&mut self) {
        self.faulting().on_top(OnTop::Ftst);
    }

    fn switch_to(&mut self, mode: Mode) {
        self.faulting()
            .on_memory(OnMemory::Fldcw, field(offset_of!(State, x87.controls) + 2 * mode as usize));
    }

    /// Rounds the top as the control word says.
    fn round_top(&mut self) {
        self.faulting().on_memory(OnMemory::Fmul32, field(offset_of!(State, x87.one)));
    }

    /// Whether anything can see this instruction's part of FPSR before a later one overwrites it.
    fn status_is_live(&self, is_overwritten_by: impl Fn(Op) -> bool) -> bool {
        let mut waiting = vec![self.node.next];
        for _ in 0..STATUS_LOOKAHEAD {
            let Some(edge) = waiting.pop() else { return false };
            let Some(Edge::Inside(index)) = edge else { break };
            let node = &self.region.nodes[index];
            let op = node.decoded.instruction.op;
            if matches!(op, Op::FScc(_) | Op::FBcc(_))
                || (node.polls && self.config.exact_fault_flags)
                || node.charge > 0
                || node.observes == Flags::ALL
            {
                break;
            }
            match node.flow {
                _ if is_overwritten_by(op) => {}
                Flow::Next => waiting.push(node.next),
                Flow::Branch(_) => waiting.extend([node.next, node.target]),
                Flow::Jump(_) => waiting.push(node.target),
                Flow::Call(_) => break,
            }
        }
        true
    }

    /// Whether this instruction's exceptions and address can be seen.
    fn exceptions_are_live(&self) -> bool {
        self.status_is_live(|op| matches!(op, Op::Float(..) | Op::Fmovecr | Op::FmoveOut))
    }

    fn note_float_address(&mut self) {
        if self.config.model.is_68040() && self.exceptions_are_live() {
            self.asm.store_constant(
                W::B32,
                field(offset_of!(State, fpu.fpiar)),
                self.node.decoded.address as i32,
            );
        }
    }

    /// Stores the top in `TRANSFER` as a single or a double, and stops unless that is ordinary and cannot underflow.
    fn narrow_top(&mut self, format: Size) {
        self.release_host_flags();
        let (store, top_long, least, exponent) = match format {
            Size::Single => (OnMemory::Fst32, TRANSFER, 1 << 23, 0xff << 23),
            _ => (OnMemory::Fst64, TRANSFER.plus(4), 1 << 20, 0x7ff << 20),
        };
        self.faulting().on_memory(store, TRANSFER);
        // The guest, unlike the host, signals underflow for what rounds up to the least normal number.
        self.asm.load(W::B32, RCX, top_long);
        self.asm.alu_constant(Alu::And, W::B32, RCX, exponent);
        self.asm.alu_constant(Alu::Cmp, W::B32, RCX, least);
        self.bail_if(Cc::E, Cause::Instruction);
    }

    fn float_operation(&mut self) {
        use FloatOp::*;
        let Instruction { size, operands: [ref source, destination, _], .. } = self.node.decoded.instruction;
        let Some((op, rounded, constant)) = operation_of(&self.node.decoded.instruction) else { return };
        let to = if let Operand::Float(number) = destination { number } else { 0 };
        let is_live = self.status_is_live(|op| matches!(op, Op::Float(..) | Op::Fmovecr));
        let truncates = matches!(op, Sglmul | Sgldiv);
        let arithmetic = match op {
            Add => Some(OnStack::Fadd),
            Sub => Some(OnStack::Fsubr),
            Mul | Sglmul => Some(OnStack::Fmul),
            Div | Sgldiv => Some(OnStack::Fdivr),
            _ => None,
        };
        self.fill_stack();
        let staged = self.stage(source, size, constant);

        if truncates {
            self.switch_to(Mode::TruncatingSingle);
        }
        let in_place = float_home(to, 1).ok().filter(|_| !(is_live || truncates));
        if op == Cmp || (arithmetic.is_some() && in_place.is_none()) {
            self.push_float(to);
            match op {
                Cmp => self.require_ordinary(),
                _ if truncates => self.round_top(),
                _ => {}
            }
            self.faulting().on_stack(OnStack::Fstp, DESTINATION);
        }
        self.push_staged(staged, matches!(op, Move | Abs | Neg | Tst | Cmp));
        if truncates {
            self.round_top();
        }

        self.pending.float_test = match op {
            Cmp => FloatTest::Operands,
            Tst => FloatTest::Value(St(1)),
            _ => float_home(to, 0).map_or(FloatTest::Unknown, FloatTest::Value),
        };
        if matches!(op, Cmp | Tst) {
            self.faulting().on_stack(OnStack::Fstp, SOURCE);
        } else {
            if is_live {
                self.faulting().on_stack(OnStack::Fst, SOURCE);
            }
            self.compute(
                op,
                rounded,
                arithmetic.map(|arithmetic| (arithmetic, in_place.unwrap_or(DESTINATION))),
            );
            self.pop_float(to);
        }
        if is_live {
            self.asm.store_constant(W::B32, field(offset_of!(State, x87.last)), Last::bits_for(op, rounded));
        }
        self.note_float_address();
    }

    /// Replaces the source, on top, by the result.
    fn compute(&mut self, op: FloatOp, rounded: Rounded, arithmetic: Option<(OnStack, St)>) {
        let (mode, format) = match (op, rounded) {
            (FloatOp::Intrz, _) => (Mode::Truncating, None),
            (FloatOp::Sglmul | FloatOp::Sgldiv, _) => (Mode::Single, None),
            (_, Rounded::Single) => (Mode::Single, Some(Size::Single)),
            (_, Rounded::Double) => (Mode::Double, Some(Size::Double)),
            (_, Rounded::ByFpcr) => (Mode::Extended, None),
        };
        if mode != Mode::Extended {
            self.switch_to(mode);
        }
        match (op, arithmetic) {
            (_, Some((arithmetic, destination))) => self.faulting().on_stack(arithmetic, destination),
            (FloatOp::Sqrt, _) => self.faulting().on_top(OnTop::Fsqrt),
            (FloatOp::Int | FloatOp::Intrz, _) => self.faulting().on_top(OnTop::Frndint),
            _ => {
                if op != FloatOp::Move {
                    self.faulting().on_top(if op == FloatOp::Abs { OnTop::Fabs } else { OnTop::Fchs });
                }
                if format.is_some() {
                    self.round_top();
                }
            }
        }
        if mode != Mode::Extended {
            self.switch_to(Mode::Extended);
        }
        if let Some(format) = format {
            self.narrow_top(format);
        }
    }
}
