//! Data movement.

use longword_isa::{Flags, Instruction, Op, Operand, Register, Size};

use super::encoder::{Alu, Mem, Plain, RAX, RCX, RDX, Rm, W};
use super::operands::{Value, home, register_of};
use super::trampolines::pinned;
use super::{Emitter, width};
use crate::Optimisation;
use crate::execute::alu::mask;
use crate::native::region::{Edge, Node, Treatment};
use crate::native::snapshot::Holder;

const PUSH: Operand = Operand::PreDecrement(Register::SP);

impl Emitter<'_> {
    pub(super) fn move_data(&mut self) {
        let Instruction { size, operands: [from, to, _], .. } = &self.node.decoded.instruction;
        self.transfer(*size, from, to);
    }

    pub(super) fn clear(&mut self) {
        let Instruction { size, operands: [to, ..], .. } = &self.node.decoded.instruction;
        self.transfer(*size, &Operand::Immediate(0), to);
    }

    fn transfer(&mut self, size: Size, from: &Operand, to: &Operand) {
        let holder = match (*from, *to) {
            (Operand::Immediate(value), _) => return self.transfer_constant(size, value, to),
            (_, Operand::Register(register)) => {
                self.transfer_to_register(size, from, register);
                Holder::Guest(register)
            }
            (Operand::Register(register), _) => {
                let value = self.source(from, size);
                self.write(size, to, value);
                Holder::Guest(register)
            }
            _ if size == Size::Byte || !self.uses(Optimisation::LazySwaps) => {
                let value = self.source(from, size);
                self.write(size, to, value);
                Holder::Scratch
            }
            _ => {
                self.fetch_unswapped(size, from);
                let to = self.memory(to, size.bytes());
                self.faulting().store(width(size), to, RAX);
                Holder::SwappedScratch
            }
        };
        self.set_logical(holder, size);
    }

    fn transfer_constant(&mut self, size: Size, value: u32, to: &Operand) {
        match *to {
            Operand::Register(register) if value == 0 && size == Size::Long && self.is_refilled(register) => {
                self.pending.zeroed = Some(register)
            }
            Operand::Register(register) => self.set_register(size, register, Value::Constant(value)),
            _ => self.write(size, to, Value::Constant(value)),
        }
        self.set_logical_constant(value, size);
    }

    /// The next instruction, if it is native, and nothing else leads to it.
    fn only_follower(&self) -> Option<&Node> {
        let next = self.region.nodes.get(self.index + 1)?;
        let follows = self.node.next == Some(Edge::Inside(self.index + 1)) && !next.is_join;
        (follows && next.treatment != Treatment::Gateway && self.uses(Optimisation::KnownConstants))
            .then_some(next)
    }

    /// Whether the next instruction moves a byte or a word into a register, and so can clear the rest.
    fn is_refilled(&self, register: Register) -> bool {
        self.only_follower().is_some_and(|next| {
            let Instruction { op, size, operands: [from, to, _] } = next.decoded.instruction;
            (op, to) == (Op::Move, register.into())
                && size != Size::Long
                && !(from.mentions(register) || matches!(from, Operand::Immediate(_)))
        })
    }

    /// Whether the next instruction overwrites all of a register above `size` before anyone can see it. A load
    /// need then not wait for the old value.
    fn is_extended_next(&self, size: Size, register: Register) -> bool {
        let next = self.only_follower().filter(|next| !next.polls && next.charge == 0);
        next.is_some_and(|next| match next.decoded.instruction {
            Instruction { op: Op::And, size: Size::Long, operands: [Operand::Immediate(kept), to, _] } => {
                to == register.into() && kept <= mask(size)
            }
            Instruction { op: op @ (Op::Extb | Op::Ext), size: Size::Long, operands: [to, ..] } => {
                to == register.into() && (op == Op::Extb || size == Size::Word)
            }
            _ => false,
        })
    }

    pub(super) fn write(&mut self, size: Size, to: &Operand, value: Value) {
        let to = self.memory(to, size.bytes());
        self.put(size, to, value);
    }

    fn transfer_to_register(&mut self, size: Size, from: &Operand, to: Register) {
        match *from {
            Operand::Register(source) if self.pending.zeroed.is_some() => {
                let source = self.current(source);
                self.define(to, RCX, |emitter, host| emitter.asm.movzx(width(size), host, source));
            }
            _ if self.pending.zeroed.is_some()
                || (from.is_memory() && size != Size::Long && self.is_extended_next(size, to)) =>
            {
                let from = self.memory(from, size.bytes());
                self.define(to, RCX, |emitter, host| emitter.fetch_zero_extended(size, host, from));
            }
            Operand::Register(source) if size == Size::Long && self.lag(source) != 0 => {
                self.compute_address(&Operand::Indirect(source), to)
            }
            _ if from.is_memory() => {
                let from = self.memory(from, size.bytes());
                self.before_writing(to);
                let host = pinned(to).unwrap_or(RCX);
                self.fetch(size, host, from);
                self.live = self.kept;
                self.set_register(size, to, Value::At(host.into()));
            }
            _ => {
                let value = self.source(from, size);
                self.before_writing(to);
                self.set_register(size, to, value);
            }
        }
        self.pending.zeroed = None;
        self.replaced(to);
    }

    pub(super) fn move_address(&mut self) {
        let Instruction { size, operands: [from, to, _], .. } = &self.node.decoded.instruction;
        let to = register_of(to);
        match *from {
            _ if *size == Size::Long => self.transfer_to_register(Size::Long, from, to),
            Operand::Immediate(value) => {
                self.transfer_to_register(Size::Long, &Operand::Immediate(value as i16 as u32), to)
            }
            Operand::Register(source) => {
                let source = self.current(source);
                self.define(to, RCX, |emitter, host| emitter.asm.movsx(W::B32, W::B16, host, source));
            }
            _ => {
                let from = self.memory(from, 2);
                self.fetch(Size::Word, RCX, from);
                self.define(to, RCX, |emitter, host| emitter.asm.movsx(W::B32, W::B16, host, RCX));
            }
        }
    }

    /// Puts an address in a host register, in the shortest way.
    pub(super) fn address_into(&mut self, host: super::encoder::Reg, address: Mem) {
        match address {
            Mem { base: None, index: None, displacement, .. } => {
                self.asm.store_constant(W::B32, host, displacement)
            }
            Mem { base: Some(base), index: None, displacement: 0, .. } => {
                self.copy(Size::Long, host.into(), Value::At(base.into()))
            }
            _ => self.asm.lea(W::B32, host, address),
        }
    }

    fn compute_address(&mut self, operand: &Operand, to: Register) {
        let address = self.address(operand, 0);
        self.define(to, RCX, |emitter, host| emitter.address_into(host, address));
    }

    pub(super) fn load_address(&mut self) {
        match self.node.decoded.instruction.operands {
            [Operand::Displacement(displacement, base), Operand::Register(to), _] if base == to => {
                self.advance(to, displacement.into())
            }
            [ref from, ref to, _] => self.compute_address(from, register_of(to)),
        }
    }

    pub(super) fn push_address(&mut self) {
        let value = match self.address(&self.node.decoded.instruction.operands[0], 0) {
            Mem { base: None, index: None, displacement, .. } => Value::Constant(displacement as u32),
            Mem { base: Some(base), index: None, displacement: 0, .. } if base != RCX => {
                Value::At(base.into())
            }
            address => {
                self.claim_rax();
                self.address_into(RAX, address);
                Value::At(RAX.into())
            }
        };
        self.push(value);
    }

    pub(super) fn push(&mut self, value: Value) {
        self.write(Size::Long, &PUSH, value);
    }

    pub(super) fn exchange(&mut self) {
        let [first, second] = [0, 1].map(|index| register_of(&self.node.decoded.instruction.operands[index]));
        let places = [first, second].map(|register| self.current(register));
        self.before_writing(first);
        self.before_writing(second);
        self.claim_rax();
        self.asm.load(W::B32, RAX, places[0]);
        self.copy(Size::Long, places[0], Value::At(places[1]));
        self.asm.store(W::B32, places[1], RAX);
        self.replaced(first);
        self.replaced(second);
    }

    pub(super) fn link(&mut self) {
        let [ref frame, Operand::Immediate(displacement), _] = self.node.decoded.instruction.operands else {
            return;
        };
        let old = self.source(frame, Size::Long);
        self.push(old);
        self.compute_address(&Operand::Indirect(Register::SP), register_of(frame));
        self.advance(Register::SP, displacement as i32);
    }

    pub(super) fn unlink(&mut self) {
        let frame = register_of(&self.node.decoded.instruction.operands[0]);
        let old = self.source(&Operand::Indirect(frame), Size::Long);
        self.compute_address(&Operand::Displacement(4, frame), Register::SP);
        self.before_writing(frame);
        self.copy(Size::Long, home(frame), old);
        self.replaced(frame);
    }

    pub(super) fn move_multiple(&mut self) {
        let Instruction { size, ref operands, .. } = self.node.decoded.instruction;
        let ([Operand::Registers(list), ref place, _] | [ref place, Operand::Registers(list), _]) = *operands
        else {
            return;
        };
        let listed = Register::ALL.into_iter().filter(move |&register| list >> register as u8 & 1 != 0);
        let slots = (0..list.count_ones() as i32).map(move |index| index * size.bytes() as i32);
        let total = list.count_ones() * size.bytes();
        if operands[0] == *place {
            return self.load_multiple(size, place, total, listed.zip(slots));
        }
        listed.clone().for_each(|register| _ = self.current(register));
        let start = self.memory(place, total);
        let Operand::PreDecrement(base) = *place else {
            return listed
                .zip(slots)
                .for_each(|(register, at)| self.put(size, start.plus(at), Value::At(home(register))));
        };
        for (register, at) in listed.rev().zip(slots.rev()) {
            let mut value = home(register);
            if register == base && self.config.model.is_32_bit() {
                self.claim_rax();
                self.asm.load(W::B32, RAX, value);
                self.asm.lea(W::B32, RAX, Mem::at(RAX, -(size.bytes() as i32)));
                value = RAX.into();
            }
            self.put(size, start.plus(at), Value::At(value));
        }
    }

    fn load_multiple(
        &mut self,
        size: Size,
        from: &Operand,
        total: u32,
        slots: impl Iterator<Item = (Register, i32)> + Clone,
    ) {
        // A base that moves ends at the next address, even if it is in the list.
        let slots = slots.filter(|&(register, _)| *from != Operand::PostIncrement(register));
        let mut start = self.memory(from, total);
        if slots.clone().any(|(register, _)| from.mentions(register)) {
            self.address_into(RCX, start);
            start = Mem { guest: true, ..Mem::at(RCX, 0) };
        }
        slots.clone().for_each(|(register, _)| self.before_adjusting(register));
        if total == 0 {
            return;
        }
        if slots.clone().any(|(register, _)| pinned(register).is_none() || size == Size::Word) {
            self.claim_rax();
        }
        // Once the first and the last byte have been read, nothing can fault with the list half loaded.
        let skips_first = slots.clone().next().is_none_or(|(_, at)| at != 0);
        for at in [Some(total as i32 - 1), skips_first.then_some(0)].into_iter().flatten() {
            let spare = if start.uses(RCX) { RAX } else { RCX };
            if spare == RAX {
                self.claim_rax();
            }
            self.faulting().movzx(W::B8, spare, start.plus(at));
        }
        for (register, at) in slots {
            let host = pinned(register).filter(|_| size == Size::Long).unwrap_or(RAX);
            if size == Size::Word {
                self.asm.load_swapped(W::B16, RAX, start.plus(at));
                self.asm.movsx(W::B32, W::B16, RAX, RAX);
            } else {
                self.asm.load(W::B32, host, start.plus(at));
                self.asm.bswap(W::B32, host);
            }
            self.copy(Size::Long, home(register), Value::At(host.into()));
            self.replaced(register);
        }
    }

    pub(super) fn compare_and_swap(&mut self) {
        let [compared, update, place] = &self.node.decoded.instruction.operands;
        let (compared, place) = (home(register_of(compared)), self.memory(place, 4));
        self.address_into(RCX, place);
        self.claim_rax();
        self.set_rdx_aside();
        self.release_host_flags();
        for (host, from) in [(RAX, compared), (RDX, home(register_of(update)))] {
            self.asm.load(W::B32, host, from);
            self.asm.bswap(W::B32, host);
        }
        self.faulting().plain(Plain::Lock);
        self.asm.cmpxchg(Mem { guest: true, ..Mem::at(RCX, 0) }, RDX);
        self.take_back_rdx();
        self.asm.bswap(W::B32, RAX);
        self.asm.alu_load(Alu::Cmp, W::B32, RAX, compared);
        self.copy(Size::Long, compared, Value::At(Rm::Reg(RAX)));
        self.set_by_host(Flags::NZVC);
    }
}
