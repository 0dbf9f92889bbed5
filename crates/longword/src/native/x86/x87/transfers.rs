//! FPU operands on their way between the guest's memory and the x87 stack.

use std::mem::offset_of;

use longword_float::{Context, Extended};
use longword_isa::{Instruction, Operand, Size};

use super::stack::{Last, converted};
use super::{FloatTest, TRANSFER, float_home};
use crate::execute::alu::signed;
use crate::native::snapshot::Cause;
use crate::native::x86::encoder::{Alu, Cc, Mem, OnMemory, OnStack, OnTop, RAX, RCX, Short, St, W};
use crate::native::x86::operands::{Value, home};
use crate::native::x86::trampolines::field;
use crate::native::x86::{Emitter, width};
use crate::state::State;

const EXPONENT: i32 = offset_of!(Extended, sign_exponent) as i32;
const EXTENDED_BYTES: i32 = Size::Extended.bytes() as i32;

/// The value of an immediate operand.
pub(super) fn constant(operand: &Operand, format: Size) -> Option<Extended> {
    Some(match (*operand, format) {
        (Operand::Immediate(bits), Size::Single) => Extended::from_single(bits),
        (Operand::Immediate(bits), _) => signed(format, bits).into(),
        (Operand::WideImmediate([high, low, _]), Size::Double) => {
            Extended::from_double(u64::from(high) << 32 | u64::from(low))
        }
        (Operand::WideImmediate(longs), _) => Extended::from_longs(longs),
        _ => return None,
    })
}

/// A source operand that can be pushed without touching the guest's memory.
#[derive(Clone, Copy)]
pub(super) enum Staged {
    Register(u8),
    Zero,
    /// In `TRANSFER`, and sure to be ordinary.
    Ordinary(OnMemory),
    /// In `TRANSFER`, and perhaps one of the host's NaNs.
    Binary(OnMemory),
    Extended,
}

impl Emitter<'_> {
    pub(super) fn stage(&mut self, source: &Operand, format: Size, constant: Option<Extended>) -> Staged {
        if let Some(constant) = constant {
            return self.stage_constant(constant);
        }
        if let Operand::Float(number) = *source {
            return Staged::Register(number);
        }
        if format == Size::Extended {
            let from = self.memory(source, format.bytes());
            self.load_extended(from);
            return Staged::Extended;
        }
        if format == Size::Double {
            let from = self.memory(source, format.bytes());
            self.faulting().load(W::B64, RCX, from);
            self.asm.store_swapped(W::B64, TRANSFER, RCX);
            return Staged::Binary(OnMemory::Fld64);
        }
        let value = self.signed_source(source, if format == Size::Single { Size::Long } else { format });
        self.copy(Size::Long, TRANSFER.into(), value);
        if format == Size::Single {
            Staged::Binary(OnMemory::Fld32)
        } else {
            Staged::Ordinary(OnMemory::Fild32)
        }
    }

    fn stage_constant(&mut self, constant: Extended) -> Staged {
        if constant == Extended::ZERO {
            return Staged::Zero;
        }
        let double = Context::default().to_double(constant);
        if Extended::from_double(double) == constant && f64::from_bits(double).is_normal() {
            self.asm.load_wide_constant(RCX, double);
            self.asm.store(W::B64, TRANSFER, RCX);
            return Staged::Ordinary(OnMemory::Fld64);
        }
        let constant = converted(constant);
        self.asm.load_wide_constant(RCX, constant.mantissa);
        self.asm.store(W::B64, TRANSFER, RCX);
        self.asm.store_constant(W::B16, TRANSFER.plus(EXPONENT), constant.sign_exponent.into());
        Staged::Extended
    }

    /// Pushes a source. If it is `only_moved`, no arithmetic follows that would refuse a strange one.
    pub(super) fn push_staged(&mut self, staged: Staged, only_moved: bool) {
        match staged {
            Staged::Register(number) => self.push_float(number),
            Staged::Zero => self.faulting().on_top(OnTop::Fldz),
            Staged::Ordinary(load) | Staged::Binary(load) => self.faulting().on_memory(load, TRANSFER),
            Staged::Extended => self.faulting().on_memory(OnMemory::Fld80, TRANSFER),
        }
        match staged {
            Staged::Binary(_) => self.require_ordinary(),
            Staged::Register(_) | Staged::Extended if only_moved => self.require_ordinary(),
            _ => {}
        }
    }

    /// Sets the host's zero flag if the sign and exponent in AX are those of an infinity or a NaN.
    fn test_exponent(&mut self) {
        self.asm.alu_constant(Alu::Add, W::B32, RAX, 1);
        self.asm.test_constant(W::B32, RAX, 0x7fff);
    }

    fn flip_integer_bit(&mut self) {
        self.asm.rorx(W::B64, RAX, RAX, 63);
        self.asm.alu_constant(Alu::Xor, W::B64, RAX, 1);
        self.asm.rorx(W::B64, RAX, RAX, 1);
    }

    /// Copies an extended value from the guest to `TRANSFER`, in the host's form.
    fn load_extended(&mut self, from: Mem) {
        self.claim_rax();
        self.release_host_flags();
        self.fetch(Size::Word, RAX, from);
        self.asm.store(W::B16, TRANSFER.plus(EXPONENT), RAX);
        self.test_exponent();
        self.fetch_swapped(W::B64, RAX, from.plus(4));
        let is_finite = self.asm.skip(Short::If(Cc::Ne));
        // A NaN without its integer bit would become one of the host's.
        self.asm.test(W::B64, RAX, RAX);
        self.bail_if(Cc::G, Cause::Instruction);
        self.flip_integer_bit();
        self.asm.land(is_finite);
        self.asm.store(W::B64, TRANSFER, RAX);
    }

    /// Copies an FPU register to the guest as it is.
    fn store_extended(&mut self, number: u8, to: Mem) {
        let from = float_home(number, 0).err().unwrap_or_else(|| {
            self.push_float(number);
            self.faulting().on_memory(OnMemory::Fstp80, TRANSFER);
            TRANSFER
        });
        self.claim_rax();
        self.release_host_flags();
        self.asm.movzx(W::B16, RAX, from.plus(EXPONENT));
        self.asm.rorx(W::B32, RAX, RAX, 16);
        self.put(Size::Long, to, Value::At(RAX.into()));
        self.asm.rorx(W::B32, RAX, RAX, 16);
        self.test_exponent();
        self.asm.load(W::B64, RAX, from);
        let is_finite = self.asm.skip(Short::If(Cc::Ne));
        self.flip_integer_bit();
        self.asm.land(is_finite);
        self.faulting().store_swapped(W::B64, to.plus(4), RAX);
    }

    pub(super) fn float_move_out(&mut self) {
        let Instruction { size: format, operands: [Operand::Float(number), ref destination, _], .. } =
            self.node.decoded.instruction
        else {
            return;
        };
        self.fill_stack();
        self.push_float(number);
        if !matches!(format, Size::Single | Size::Double) {
            self.require_ordinary();
        }
        let load = match format {
            Size::Single => OnMemory::Fld32,
            Size::Double => OnMemory::Fld64,
            Size::Word => OnMemory::Fild16,
            Size::Long => OnMemory::Fild32,
            _ => OnMemory::Fld80,
        };
        match format {
            Size::Single | Size::Double => self.narrow_top(format),
            Size::Word => self.faulting().on_memory(OnMemory::Fist16, TRANSFER),
            Size::Long => self.faulting().on_memory(OnMemory::Fist32, TRANSFER),
            _ => {}
        }
        self.faulting().on_stack(OnStack::Fstp, St(0));

        let size = if format == Size::Single { Size::Long } else { format };
        if let Operand::Register(register) = *destination {
            self.before_writing(register);
            self.copy(size, home(register), Value::At(TRANSFER.into()));
        } else {
            let to = self.memory(destination, format.bytes());
            if format == Size::Extended {
                self.store_extended(number, to);
            } else {
                let width = if format == Size::Double { W::B64 } else { width(size) };
                self.claim_rax();
                self.asm.load(width, RAX, TRANSFER);
                self.faulting().store_swapped(width, to, RAX);
            }
        }
        if self.exceptions_are_live() {
            self.note_store(number, load);
        }
        self.note_float_address();
    }

    /// Records whether the value in `TRANSFER` differs from the register that it came from.
    fn note_store(&mut self, number: u8, load: OnMemory) {
        let last = field(offset_of!(State, x87.last));
        self.asm.store_constant(W::B16, last.plus(offset_of!(Last, stored) as i32), 1);
        if load == OnMemory::Fld80 {
            return;
        }
        self.release_host_flags();
        let spare = field(offset_of!(State, x87.operands));
        let place = float_home(number, 1).unwrap_or_else(|place| {
            self.asm.on_memory(OnMemory::Fstp80, spare);
            self.asm.on_memory(OnMemory::Fld80, place);
            St(1)
        });
        self.asm.on_memory(load, TRANSFER);
        self.asm.on_stack(OnStack::Fcomip, place);
        self.asm.set(Cc::Ne, last.plus(offset_of!(Last, stored_inexactly) as i32));
        if float_home(number, 1).is_err() {
            self.asm.on_stack(OnStack::Fstp, St(0));
            self.asm.on_memory(OnMemory::Fld80, spare);
        }
    }

    pub(super) fn float_move_multiple(&mut self) {
        let operands = &self.node.decoded.instruction.operands;
        let ([Operand::Floats(list), ref place, _] | [ref place, Operand::Floats(list), _]) = *operands
        else {
            return;
        };
        self.fill_stack();
        let total = list.count_ones() as i32 * EXTENDED_BYTES;
        let start = self.memory(place, total as u32);
        let listed = (0..8).filter(|number| list >> number & 1 != 0);
        let slots = listed.zip((0..).map(|index| start.plus(index * EXTENDED_BYTES)));
        // Any fault comes now, before a register or a byte has changed.
        self.claim_rax();
        self.release_host_flags();
        for at in [0, total - 1] {
            if operands[0] == *place {
                self.faulting().movzx(W::B8, RAX, start.plus(at));
            } else {
                self.faulting().alu_constant(Alu::Or, W::B8, start.plus(at), 0);
            }
        }
        if operands[0] != *place {
            return slots.for_each(|(number, to)| self.store_extended(number, to));
        }
        for (number, from) in slots {
            self.load_extended(from);
            self.faulting().on_memory(OnMemory::Fld80, TRANSFER);
            self.pop_float(number);
        }
        self.pending.float_test = FloatTest::Unknown;
    }
}
