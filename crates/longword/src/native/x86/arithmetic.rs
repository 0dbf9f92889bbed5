//! Addition, subtraction, comparison and logic.

use longword_isa::{Condition, Flags, Instruction, Op, Operand, Size};

use super::encoder::{Alu, Cc, Mem, Plain, RAX, RCX, Rm, Shift, Unary, W};
use super::flags::stored;
use super::operands::{Value, home, register_of};
use super::{Emitter, width};
use crate::Optimisation;
use crate::execute::source_and_destination;
use crate::native::snapshot::{Holder, Home};

impl Emitter<'_> {
    /// `to = to op value`. If both are in memory, this uses RCX.
    pub(super) fn apply(&mut self, op: Alu, size: Size, to: Rm, value: Value) {
        match (to, value) {
            (_, Value::Constant(value)) => self.asm.alu_constant(op, width(size), to, value as i32),
            (_, Value::At(Rm::Reg(host))) => self.asm.alu(op, width(size), to, host),
            (Rm::Reg(host), Value::At(from)) => self.asm.alu_load(op, width(size), host, from),
            (_, Value::At(from)) => {
                self.asm.load(W::B32, RCX, from);
                self.asm.alu(op, width(size), to, RCX);
            }
        }
    }

    /// Loads into RAX an operand that will be written back after the host's flags have changed.
    pub(super) fn fetch_to_modify(&mut self, size: Size, place: Mem) {
        self.claim_rax();
        self.fetch(size, RAX, place);
        if !(self.live - self.kept).is_empty() {
            // The old flags can be seen at a fault, so any fault of the write must come now.
            self.put(size, place, Value::At(RAX.into()));
        }
    }

    /// Runs `change` on a destination operand, and gives what then holds the result.
    pub(super) fn change(
        &mut self,
        size: Size,
        destination: &Operand,
        change: impl FnOnce(&mut Self, Rm),
    ) -> Holder {
        if let Operand::Register(register) = *destination {
            self.clobber();
            self.make_way_for_branch();
            self.change_register(register, |emitter, host| change(emitter, host.into()));
            return Holder::Guest(register);
        }
        let place = self.memory(destination, size.bytes());
        self.fetch_to_modify(size, place);
        self.clobber();
        change(self, RAX.into());
        self.put(size, place, Value::At(RAX.into()));
        Holder::Scratch
    }

    pub(super) fn modify(&mut self) {
        let instruction = &self.node.decoded.instruction;
        let Instruction { op, size, .. } = *instruction;
        let (source, destination) = source_and_destination(instruction);
        let (alu, value) = match op {
            Op::Neg => {
                let holder = self.change(size, destination, |emitter, place| {
                    emitter.asm.unary(Unary::Neg, width(size), place)
                });
                self.set_by_host(Flags::ALL);
                return self.witness(holder, size);
            }
            Op::Not => (Alu::Xor, Value::Constant(u32::MAX)),
            Op::Add => (Alu::Add, self.source(source, size)),
            Op::Sub => (Alu::Sub, self.source(source, size)),
            Op::And => (Alu::And, self.source(source, size)),
            Op::Or => (Alu::Or, self.source(source, size)),
            _ => (Alu::Xor, self.source(source, size)),
        };
        let is_logical = !matches!(alu, Alu::Add | Alu::Sub);
        match (value, *destination) {
            // Without the host's flags, which may hold X.
            (Value::Constant(mask @ (0xff | 0xffff)), Operand::Register(register))
                if alu == Alu::And && size == Size::Long =>
            {
                let kept = if mask == 0xff { W::B8 } else { W::B16 };
                self.define(register, RCX, |emitter, host| emitter.asm.movzx(kept, host, home(register)));
                return self.set_logical(Holder::Guest(register), size);
            }
            (Value::Constant(constant), _)
                if destination.is_memory() && self.works_in_place(size, is_logical) =>
            {
                let place = self.memory(destination, size.bytes());
                let constant = constant.swap_bytes() >> (32 - 8 * size.bytes());
                let written = self.node.decoded.writes;
                self.before_faulting_with_flags();
                self.faulting().alu_constant(alu, width(size), place, constant as i32);
                return self.set_by_host(written);
            }
            _ => {}
        }
        let holder = self.change(size, destination, |emitter, place| emitter.apply(alu, size, place, value));
        if is_logical {
            self.set_logical(holder, size);
            self.pending.in_host = Flags::NZVC;
        } else {
            self.set_by_host(Flags::ALL);
            self.witness(holder, size);
        }
    }

    /// Whether an operation with a constant gives the right result and flags in the guest's byte order.
    fn works_in_place(&self, size: Size, is_logical: bool) -> bool {
        size == Size::Byte
            || (is_logical && !self.is_live_after(Flags::N) && self.uses(Optimisation::LazySwaps))
    }

    pub(super) fn compare(&mut self) {
        let Instruction { op, size, operands: [ref source, ref destination, _] } =
            self.node.decoded.instruction;
        if self.compare_in_place(size, source, destination) {
            return;
        }
        let (size, value, place) = if let Operand::Register(register) = *destination {
            let place = self.current(register);
            if op == Op::Cmpa {
                (Size::Long, self.signed_source(source, size), place)
            } else {
                (size, self.source(source, size), place)
            }
        } else {
            let value = self.source(source, size);
            let place = self.memory(destination, size.bytes());
            self.fetch(size, RCX, place);
            (size, value, RCX.into())
        };
        self.clobber();
        self.make_way_for_branch();
        self.apply(Alu::Cmp, size, place, value);
        self.set_by_host(Flags::NZVC);
    }

    /// Compares with memory in one host instruction, if the guest's byte order allows, and tells whether it did.
    fn compare_in_place(&mut self, size: Size, source: &Operand, destination: &Operand) -> bool {
        let stays = |operand: &Operand| {
            operand.is_memory() && !matches!(operand, Operand::PostIncrement(_) | Operand::PreDecrement(_))
        };
        let is_equality = !self.is_live_after(Flags::NZVC - Flags::Z) && self.uses(Optimisation::LazySwaps);
        let pair = match (*source, *destination) {
            (Operand::Immediate(value), _) if stays(destination) && (size == Size::Byte || is_equality) => {
                Err(value.swap_bytes() >> (32 - 8 * size.bytes()))
            }
            (_, Operand::Register(register)) if stays(source) && size == Size::Byte => {
                let Rm::Reg(host) = home(register) else { return false };
                Ok(host)
            }
            _ => return false,
        };
        let place = self.memory(if pair.is_ok() { source } else { destination }, size.bytes());
        self.before_faulting_with_flags();
        match pair {
            Ok(host) => self.faulting().alu_load(Alu::Cmp, width(size), host, place),
            Err(constant) => self.faulting().alu_constant(Alu::Cmp, width(size), place, constant as i32),
        }
        self.set_by_host(Flags::NZVC);
        true
    }

    /// Readies the host's flags for one host instruction that either faults or changes them.
    fn before_faulting_with_flags(&mut self) {
        if self.kept.intersects(self.pending.flags.at(Home::Host)) {
            self.release_host_flags();
        }
    }

    pub(super) fn test(&mut self) {
        let Instruction { size, operands: [ref operand, ..], .. } = self.node.decoded.instruction;
        if operand.is_memory() && size != Size::Byte && self.uses(Optimisation::LazySwaps) {
            self.fetch_unswapped(size, operand);
            return self.set_logical(Holder::SwappedScratch, size);
        }
        match (self.source(operand, size), *operand) {
            (Value::Constant(value), _) => self.set_logical_constant(value, size),
            (_, Operand::Register(register)) => self.set_logical(Holder::Guest(register), size),
            _ => self.set_logical(Holder::Scratch, size),
        }
    }

    pub(super) fn add_to_address(&mut self) {
        let Instruction { op, size, operands: [ref source, ref destination, _] } =
            self.node.decoded.instruction;
        let register = register_of(destination);
        let from = match self.signed_source(source, size) {
            Value::Constant(value) => {
                return self
                    .advance(register, if op == Op::Adda { value } else { value.wrapping_neg() } as i32);
            }
            Value::At(from) => from,
        };
        // The register's pending offset stays pending.
        self.pending.even = 0;
        self.before_writing(register);
        if !self.kept.intersects(self.pending.in_host) {
            self.clobber();
            let alu = if op == Op::Adda { Alu::Add } else { Alu::Sub };
            return self.change_register(register, |emitter, sum| {
                emitter.apply(alu, Size::Long, sum.into(), Value::At(from))
            });
        }
        let mut addend = self.in_register(from);
        if op == Op::Suba {
            self.claim_rax();
            self.copy(Size::Long, RAX.into(), Value::At(addend.into()));
            self.asm.unary(Unary::Not, W::B32, RAX);
            addend = RAX;
        }
        self.change_register(register, |emitter, sum| {
            emitter.asm.lea(W::B32, sum, Mem::sum(sum, addend, (op == Op::Suba).into()))
        });
    }

    /// `ADDX`, `SUBX` and `NEGX`, on registers.
    pub(super) fn with_extend(&mut self) {
        let instruction = &self.node.decoded.instruction;
        let (source, destination) = source_and_destination(instruction);
        let (size, place) = (instruction.size, home(register_of(destination)));
        let keeps_zero = self.is_live_after(Flags::Z);
        if keeps_zero && self.pending.in_host.intersects(Flags::Z) {
            self.asm.set(Cc::E, RCX);
        } else if keeps_zero {
            self.store_flags(Flags::Z);
            self.asm.movzx(W::B8, RCX, stored(Flags::Z));
        }
        self.live = (self.kept - Flags::Z) | Flags::X;
        self.claim_rax();
        self.extend_to_carry();
        if instruction.op == Op::Negx {
            self.asm.load(W::B32, RAX, place);
            self.asm.store_constant(width(size), place, 0);
            self.asm.alu(Alu::Sbb, width(size), place, RAX);
        } else {
            let from = home(register_of(source));
            let from = if let Rm::Mem(_) = place { self.in_register(from).into() } else { from };
            self.apply(
                if instruction.op == Op::Addx { Alu::Adc } else { Alu::Sbb },
                size,
                place,
                Value::At(from),
            );
        }
        self.set_by_host(Flags::ALL);
        if keeps_zero {
            self.clear_zero_unless_cl();
        }
    }

    /// Clears the host's zero flag unless CL is 1, and keeps the other live flags.
    fn clear_zero_unless_cl(&mut self) {
        if !self.is_live_after(Flags::N | Flags::V) {
            self.asm.set(Cc::E, RAX);
            self.asm.lea(W::B32, RAX, Mem::sum(RAX, RCX, -1));
            return self.asm.decrement(W::B8, RAX);
        }
        self.asm.plain(Plain::Lahf);
        self.asm.set(Cc::O, RAX);
        self.asm.shift(Shift::Shl, W::B32, RCX, 14);
        self.asm.alu_constant(Alu::Or, W::B32, RCX, !(1 << 14));
        self.asm.alu(Alu::And, W::B32, RAX, RCX);
        self.asm.alu_constant(Alu::Add, W::B8, RAX, 127);
        self.asm.plain(Plain::Sahf);
    }

    /// `EXT`, `EXTB` and `SWAP`.
    pub(super) fn rearrange(&mut self) {
        let Instruction { op, size, operands: [ref operand, ..] } = self.node.decoded.instruction;
        let register = register_of(operand);
        let place = home(register);
        match (op, size) {
            (Op::Swap, _) => {
                self.define(register, RCX, |emitter, host| emitter.asm.rorx(W::B32, host, place, 16))
            }
            (Op::Extb, _) => {
                self.define(register, RCX, |emitter, host| emitter.asm.movsx(W::B32, W::B8, host, place))
            }
            (_, Size::Long) => {
                self.define(register, RCX, |emitter, host| emitter.asm.movsx(W::B32, W::B16, host, place))
            }
            _ => {
                self.asm.movsx(W::B32, W::B8, RCX, place);
                self.live = self.kept;
                self.set_register(size, register, Value::At(RCX.into()));
            }
        }
        self.set_logical(Holder::Guest(register), if op == Op::Swap { Size::Long } else { size });
    }

    pub(super) fn set_by_condition(&mut self) {
        let Instruction { op: Op::Scc(condition), operands: [ref destination, ..], .. } =
            self.node.decoded.instruction
        else {
            return;
        };
        match condition {
            Condition::T => self.write_byte(destination, Value::Constant(0xff)),
            Condition::F => self.write_byte(destination, Value::Constant(0)),
            _ => {
                let condition = self.condition(condition);
                self.set_byte_if(condition, destination);
            }
        }
    }

    /// Sets or clears all bits of a byte.
    pub(super) fn set_byte_if(&mut self, condition: Cc, destination: &Operand) {
        self.asm.set(condition.negated(), RCX);
        let host = if destination.is_memory() { RAX } else { RCX };
        if host == RAX {
            self.claim_rax();
        }
        self.asm.lea(W::B32, host, Mem::at(RCX, -1));
        self.write_byte(destination, Value::At(host.into()));
    }

    fn write_byte(&mut self, destination: &Operand, value: Value) {
        if let Operand::Register(register) = *destination {
            self.before_writing(register);
            self.set_register(Size::Byte, register, value);
        } else {
            self.write(Size::Byte, destination, value);
        }
    }
}
