//! Bit fields of constant width.

use longword_isa::{BitField, Flags, Instruction, Op, Operand, Quantity, Register, Size};

use super::Emitter;
use super::encoder::{Alu, Mem, RAX, RCX, Rm, Shift, W};
use super::operands::{Value, home, register_of};
use crate::native::snapshot::Holder;

/// The operand that holds the field, the field, and the data register.
fn parts(instruction: &Instruction) -> Option<(&Operand, BitField, &Operand)> {
    match &instruction.operands {
        [place, Operand::Field(field), register] | [register, place, Operand::Field(field)] => {
            Some((place, *field, register))
        }
        _ => None,
    }
}

fn only_reads(op: Op) -> bool {
    matches!(op, Op::Bftst | Op::Bfextu | Op::Bfexts | Op::Bfffo)
}

pub(super) fn is_native(instruction: &Instruction) -> bool {
    let Some((place, BitField { offset, width: Quantity::Constant(width) }, _)) = parts(instruction) else {
        return false;
    };
    match offset {
        Quantity::Constant(offset) => {
            only_reads(instruction.op) || !place.is_memory() || offset % 8 + width <= 32
        }
        Quantity::Register(_) => only_reads(instruction.op),
    }
}

impl Emitter<'_> {
    pub(super) fn bit_field(&mut self) {
        let instruction = &self.node.decoded.instruction;
        let Some((place, BitField { offset, width: Quantity::Constant(width) }, register)) =
            parts(instruction)
        else {
            return;
        };
        if !place.is_memory() {
            self.live = self.kept;
        }
        if let (Op::Bfextu, &Operand::Register(holder), Quantity::Constant(offset), false) =
            (instruction.op, place, offset, self.is_live_after(Flags::N))
        {
            return self.extract_field(holder, (offset, width), register_of(register));
        }
        self.claim_rax();
        match offset {
            Quantity::Constant(offset) if !only_reads(instruction.op) => {
                self.change_field(instruction.op, place, (offset, width), register)
            }
            _ => {
                self.field_to_top(place, offset, width);
                self.read_field(instruction.op, offset, width, register);
            }
        }
    }

    /// `BFEXTU` from a register, where the field's sign is not wanted.
    fn extract_field(&mut self, holder: Register, (offset, width): (u8, u8), to: Register) {
        if !matches!(width, 8 | 16) {
            self.clobber();
        }
        self.define(to, RCX, |emitter, host| {
            emitter.asm.rorx(W::B32, host, home(holder), (64 - offset - width) % 32);
            match width {
                8 => emitter.asm.movzx(W::B8, host, host),
                16 => emitter.asm.movzx(W::B16, host, host),
                _ => emitter.asm.alu_constant(Alu::And, W::B32, host, (u32::MAX >> (32 - width)) as i32),
            }
        });
        self.set_logical(Holder::Guest(to), Size::Long);
    }

    /// Loads EAX with 32 bits that start with the field. Reading too much at worst faults, and is done again.
    fn field_to_top(&mut self, place: &Operand, offset: Quantity, width: u8) {
        match (*place, offset) {
            (Operand::Register(holder), Quantity::Constant(offset)) => {
                self.asm.rorx(W::B32, RAX, home(holder), (32 - offset) % 32)
            }
            (Operand::Register(holder), Quantity::Register(offset)) => {
                self.clobber();
                self.asm.load(W::B32, RAX, home(holder));
                self.asm.load(W::B32, RCX, home(offset));
                self.asm.shift_by_cl(Shift::Rol, W::B32, RAX);
            }
            (_, Quantity::Constant(offset)) => {
                let start = self.memory(place, 0).plus((offset / 8).into());
                let (loaded, bits) = match offset % 8 + width {
                    ..=8 => (W::B8, 8),
                    9..=16 => (W::B16, 16),
                    17..=32 => (W::B32, 32),
                    _ => (W::B64, 64),
                };
                if loaded == W::B8 {
                    self.faulting().movzx(loaded, RAX, start)
                } else {
                    self.faulting().load_swapped(loaded, RAX, start)
                }
                match loaded {
                    W::B64 => self.asm.rorx(W::B64, RAX, RAX, 32 - offset % 8),
                    _ => self.asm.rorx(W::B32, RAX, RAX, (bits - offset % 8) % 32),
                }
            }
            (_, Quantity::Register(offset)) => {
                let address = self.address(place, 0);
                self.address_into(RCX, address);
                self.release_host_flags();
                self.asm.load(W::B32, RAX, home(offset));
                self.asm.shift(Shift::Sar, W::B32, RAX, 3);
                let start = self.on_bus(Mem::sum(RCX, RAX, 0));
                self.faulting().load_swapped(W::B64, RAX, start);
                self.asm.load(W::B32, RCX, home(offset));
                self.asm.alu_constant(Alu::And, W::B32, RCX, 7);
                self.asm.shiftx(Shift::Shl, W::B64, RAX, RAX, RCX);
                self.asm.shift(Shift::Shr, W::B64, RAX, 32);
            }
        }
    }

    fn read_field(&mut self, op: Op, offset: Quantity, width: u8, register: &Operand) {
        self.clobber();
        let spare = 32 - width;
        if spare > 0 && (matches!(op, Op::Bftst | Op::Bfffo) || self.is_live_after(Flags::NZVC)) {
            self.asm.alu_constant(Alu::And, W::B32, RAX, -1 << spare);
        }
        if op != Op::Bftst {
            self.define(register_of(register), RCX, |emitter, host| {
                if op == Op::Bfffo {
                    return emitter.find_first_one(offset, width, host);
                }
                emitter.asm.load(W::B32, host, RAX);
                if spare > 0 {
                    emitter.asm.shift(
                        if op == Op::Bfexts { Shift::Sar } else { Shift::Shr },
                        W::B32,
                        host,
                        spare,
                    );
                }
            });
        }
        self.set_logical(Holder::Scratch, Size::Long);
    }

    fn find_first_one(&mut self, offset: Quantity, width: u8, host: super::encoder::Reg) {
        self.asm.load(W::B32, RCX, RAX);
        if width < 32 {
            // A one just past the field ends the search.
            self.asm.alu_constant(Alu::Or, W::B32, RCX, 1 << (31 - width));
        }
        self.asm.lzcnt(RCX, RCX);
        match offset {
            Quantity::Constant(0) => {}
            Quantity::Constant(offset) => self.asm.alu_constant(Alu::Add, W::B32, RCX, offset.into()),
            Quantity::Register(offset) => self.asm.alu_load(Alu::Add, W::B32, RCX, home(offset)),
        }
        self.copy(Size::Long, host.into(), Value::At(RCX.into()));
    }

    fn change_field(&mut self, op: Op, place: &Operand, (offset, width): (u8, u8), register: &Operand) {
        let Operand::Register(holder) = *place else {
            let start = self.memory(place, 0).plus((offset / 8).into());
            let (end, bytes) = (offset % 8 + width, (offset % 8 + width).div_ceil(8));
            self.release_host_flags();
            // Any fault comes now, before a flag or a byte has changed.
            for at in [0, i32::from(bytes) - 1].into_iter().take(bytes.into()) {
                self.faulting().alu_constant(Alu::Or, W::B8, start.plus(at), 0);
            }
            let size = [Size::Byte, Size::Word, Size::Long, Size::Long][usize::from(bytes) - 1];
            self.fetch(size, RAX, start);
            self.change_bits(op, RAX.into(), 8 * size.bytes() as u8 - end, width, register);
            if bytes == 3 {
                self.asm.rorx(W::B32, RAX, RAX, 8);
                self.asm.store(W::B8, start.plus(2), RAX);
                self.asm.rorx(W::B32, RAX, RAX, 8);
            }
            return self.put(if bytes == 3 { Size::Word } else { size }, start, Value::At(RAX.into()));
        };
        self.clobber();
        self.change_bits(op, home(holder), (64 - offset - width) % 32, width, register);
        self.asm.store(W::B32, home(holder), RAX);
    }

    /// Leaves in EAX the bits of `from`, with the field changed that starts `low` bits from the bottom.
    fn change_bits(&mut self, op: Op, from: Rm, low: u8, width: u8, register: &Operand) {
        let mask = (u32::MAX >> (32 - width)) as i32;
        self.asm.rorx(W::B32, RAX, from, low);
        if op == Op::Bfins {
            let inserted = home(register_of(register));
            self.asm.alu_load(Alu::Xor, W::B32, RAX, inserted);
            self.asm.alu_constant(Alu::And, W::B32, RAX, !mask);
            self.asm.alu_load(Alu::Xor, W::B32, RAX, inserted);
        }
        if self.is_live_after(Flags::NZVC) {
            self.asm.rorx(W::B32, RAX, RAX, width % 32);
            self.asm.test_constant(W::B32, RAX, mask << (32 - width));
            self.asm.rorx(W::B32, RAX, RAX, (32 - width) % 32);
            self.set_by_host(Flags::NZVC);
            if op != Op::Bfins {
                self.store_flags(self.node.live_out & Flags::NZVC);
                self.pending.in_host = Flags::NONE;
            }
        }
        match op {
            Op::Bfchg => self.asm.alu_constant(Alu::Xor, W::B32, RAX, mask),
            Op::Bfclr => self.asm.alu_constant(Alu::And, W::B32, RAX, !mask),
            Op::Bfset => self.asm.alu_constant(Alu::Or, W::B32, RAX, mask),
            _ => {}
        }
        self.asm.rorx(W::B32, RAX, RAX, (32 - low) % 32);
    }
}
