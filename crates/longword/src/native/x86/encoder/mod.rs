//! The x86-64 instructions that the back end uses, one line to an encoding.

mod copies;
mod jumps;
mod operands;
#[cfg(test)]
mod tests;
mod x87;

use std::ops::Range;

use copies::Copies;
pub(super) use operands::*;
pub(super) use x87::{OnMemory, OnStack, OnTop, St};

/// Which operands of an instruction are byte registers, of which SPL to DIL need a REX prefix.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bytes {
    Neither,
    Rm,
    Both,
}

#[derive(Default)]
pub(super) struct Encoder {
    pub code: Vec<u8>,
    /// The last instruction, if a conditional jump after it would be fused with it.
    fusable: Range<usize>,
    /// `None` if each read of memory is to be made.
    copies: Option<Copies>,
}

impl Encoder {
    pub fn new(capacity: usize, reuses_copies: bool) -> Self {
        Self {
            code: Vec::with_capacity(capacity),
            fusable: 0..0,
            copies: reuses_copies.then(Copies::default),
        }
    }

    /// The register that holds the long at `place`, if one does, or else the place.
    pub fn nearest(&self, place: impl Into<Rm>) -> Rm {
        match (place.into(), &self.copies) {
            (Rm::Mem(place), Some(copies)) => copies.of(place, false).next().map_or(place.into(), Rm::Reg),
            (place, _) => place,
        }
    }

    /// A register that holds the long at `place` with its bytes reversed.
    pub fn swapped_copy(&self, place: Mem) -> Option<Reg> {
        self.copies.as_ref()?.of(place, true).next()
    }

    fn reading(&self, width: W, place: impl Into<Rm>) -> Rm {
        if width == W::B64 { place.into() } else { self.nearest(place) }
    }

    /// Every encoding must declare what it writes.
    fn writes(&mut self, width: W, place: impl Into<Rm>) {
        if let Some(copies) = &mut self.copies {
            copies.overwrite(place.into(), width);
        }
    }

    fn note_copy(&mut self, width: W, place: Rm, register: Reg, is_swapped: bool) {
        if let (W::B32, Rm::Mem(place), Some(copies)) = (width, place, &mut self.copies) {
            copies.note(place, register, is_swapped);
        }
    }

    fn forget_copies(&mut self) {
        self.copies = self.copies.map(|_| Copies::default());
    }

    /// The position, for a jump to arrive at. Nothing before it will move.
    pub fn label(&mut self) -> u32 {
        self.fusable = 0..0;
        self.forget_copies();
        self.position()
    }

    fn fusing(&mut self, emit: impl FnOnce(&mut Self)) {
        let start = self.code.len();
        emit(self);
        self.fusable = start..self.code.len();
    }

    pub fn position(&self) -> u32 {
        self.code.len() as u32
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    fn immediate(&mut self, width: W, value: i32) {
        match width {
            W::B8 => self.code.push(value as u8),
            W::B16 => self.bytes(&(value as u16).to_le_bytes()),
            _ => self.bytes(&value.to_le_bytes()),
        }
    }

    /// The R, X and B bits of a REX prefix, after any prefixes that the operand needs.
    fn extension_bits(&mut self, reg: u8, rm: Rm) -> u8 {
        let (index, base) = match rm {
            Rm::Reg(Reg(number)) => (0, number),
            Rm::Mem(memory) => {
                if memory.guest {
                    self.bytes(&[0x65, 0x67]);
                }
                (
                    memory.index.map_or(0, |(Reg(number), _)| number),
                    memory.base.map_or(0, |Reg(number)| number),
                )
            }
        };
        reg >> 3 << 2 | index >> 3 << 1 | base >> 3
    }

    fn modrm(&mut self, reg: u8, rm: Rm) {
        let reg = (reg & 7) << 3;
        let Mem { base, index, displacement, .. } = match rm {
            Rm::Reg(Reg(number)) => return self.code.push(0xc0 | reg | number & 7),
            Rm::Mem(memory) => memory,
        };
        let scaled = index.map_or(4 << 3, |(Reg(number), shift)| shift << 6 | (number & 7) << 3);
        let Some(Reg(base)) = base else {
            self.bytes(&[reg | 4, scaled | 5]);
            return self.immediate(W::B32, displacement);
        };
        let (mode, width) = match displacement {
            0 if base & 7 != 5 => (0, None),
            -128..=127 => (0x40, Some(W::B8)),
            _ => (0x80, Some(W::B32)),
        };
        if index.is_some() || base & 7 == 4 {
            self.bytes(&[mode | reg | 4, scaled | base & 7]);
        } else {
            self.code.push(mode | reg | base & 7);
        }
        if let Some(width) = width {
            self.immediate(width, displacement);
        }
    }

    fn encode(&mut self, width: W, bytes: Bytes, opcode: &[u8], reg: u8, rm: Rm) {
        if width == W::B16 {
            self.code.push(0x66);
        }
        let rex = self.extension_bits(reg, rm) | u8::from(width == W::B64) << 3;
        let names_new_byte = (bytes == Bytes::Both && reg >= 4)
            || (bytes != Bytes::Neither && matches!(rm, Rm::Reg(Reg(4..))));
        if rex != 0 || names_new_byte {
            self.code.push(0x40 | rex);
        }
        opcode.iter().for_each(|&byte| self.code.push(byte));
        self.modrm(reg, rm);
    }

    /// An instruction with a register operand, whose byte form has the even opcode.
    fn sized(&mut self, width: W, opcode: u8, Reg(reg): Reg, rm: impl Into<Rm>) {
        let is_byte = width == W::B8;
        self.encode(
            width,
            if is_byte { Bytes::Both } else { Bytes::Neither },
            &[opcode | u8::from(!is_byte)],
            reg,
            rm.into(),
        );
    }

    /// The same, with more of the opcode in place of the register.
    fn grouped(&mut self, width: W, opcode: u8, group: u8, rm: impl Into<Rm>) {
        let is_byte = width == W::B8;
        self.encode(
            width,
            if is_byte { Bytes::Rm } else { Bytes::Neither },
            &[opcode | u8::from(!is_byte)],
            group,
            rm.into(),
        );
    }

    fn wide(&mut self, width: W, opcode: &[u8], Reg(reg): Reg, rm: impl Into<Rm>) {
        self.encode(width, Bytes::Neither, opcode, reg, rm.into());
    }

    /// One that reads `from`, which is as wide as `from_width`, and writes `to`.
    fn computing(&mut self, width: W, opcode: &[u8], to: Reg, (from_width, from): (W, Rm)) {
        let bytes = if from_width == W::B8 { Bytes::Rm } else { Bytes::Neither };
        self.encode(width, bytes, opcode, to.0, self.reading(from_width, from));
        self.writes(width, to);
    }

    /// One of a group, that changes its operand.
    fn changing(&mut self, width: W, opcode: u8, group: u8, operand: Rm) {
        self.grouped(width, opcode, group, operand);
        self.writes(width, operand);
    }

    fn vex(&mut self, width: W, (map, prefix, opcode): (u8, u8, u8), Reg(reg): Reg, Reg(extra): Reg, rm: Rm) {
        let rm = self.reading(width, rm);
        self.writes(width, Reg(reg));
        let inverted = !self.extension_bits(reg, rm) << 5;
        self.bytes(&[
            0xc4,
            inverted | map,
            u8::from(width == W::B64) << 7 | (!extra & 15) << 3 | prefix,
            opcode,
        ]);
        self.modrm(reg, rm);
    }

    /// An instruction with its register in the opcode.
    fn embedded(&mut self, lead: &[u8], opcode: u8, Reg(number): Reg) {
        self.writes(W::B64, Reg(number));
        if number >= 8 {
            self.code.push(0x41);
        }
        self.bytes(lead);
        self.code.push(opcode | number & 7);
    }

    pub fn plain(&mut self, instruction: Plain) {
        match instruction {
            Plain::Cdq => self.writes(W::B32, RDX),
            Plain::Lahf => self.writes(W::B16, RAX),
            _ => {}
        }
        self.code.push(instruction as u8);
    }

    /// The top half of a register that already holds the long stays as it is.
    pub fn load(&mut self, width: W, to: Reg, from: impl Into<Rm>) {
        let from = from.into();
        if let (W::B32, Rm::Mem(place), Some(copies)) = (width, from, &self.copies)
            && copies.of(place, false).any(|holder| holder == to)
        {
            return;
        }
        self.sized(width, 0x8a, to, self.reading(width, from));
        self.writes(width, to);
        if matches!(from, Rm::Mem(Mem { guest: false, index: None, .. })) {
            self.note_copy(width, from, to, false);
        }
    }

    pub fn store(&mut self, width: W, to: impl Into<Rm>, from: Reg) {
        let to = to.into();
        self.sized(width, 0x88, from, to);
        self.writes(width, to);
        self.note_copy(width, to, from, false);
    }

    pub fn store_constant(&mut self, width: W, to: impl Into<Rm>, value: i32) {
        match to.into() {
            Rm::Reg(register) if width == W::B32 => self.embedded(&[], 0xb8, register),
            to => self.changing(width, 0xc6, 0, to),
        }
        self.immediate(width, value);
    }

    pub fn load_wide_constant(&mut self, Reg(to): Reg, value: u64) {
        self.writes(W::B64, Reg(to));
        self.bytes(&[0x48 | to >> 3, 0xb8 | to & 7]);
        self.bytes(&value.to_le_bytes());
    }

    /// `movbe`, of 16 bits or more.
    pub fn load_swapped(&mut self, width: W, to: Reg, from: Mem) {
        self.wide(width, &[0x0f, 0x38, 0xf0], to, from);
        self.writes(width, to);
    }

    pub fn store_swapped(&mut self, width: W, to: Mem, from: Reg) {
        self.wide(width, &[0x0f, 0x38, 0xf1], from, to);
        self.writes(width, to);
        self.note_copy(width, to.into(), from, true);
    }

    /// Zero-extends to 64 bits.
    pub fn movzx(&mut self, from_width: W, to: Reg, from: impl Into<Rm>) {
        let from = (from_width, from.into());
        match from_width {
            W::B8 => self.computing(W::B32, &[0x0f, 0xb6], to, from),
            W::B16 => self.computing(W::B32, &[0x0f, 0xb7], to, from),
            _ => self.computing(from_width, &[0x8b], to, from),
        }
    }

    pub fn movsx(&mut self, width: W, from_width: W, to: Reg, from: impl Into<Rm>) {
        let from = (from_width, from.into());
        match from_width {
            _ if from_width == width => self.load(width, to, from.1),
            W::B8 => self.computing(width, &[0x0f, 0xbe], to, from),
            W::B16 => self.computing(width, &[0x0f, 0xbf], to, from),
            _ => self.computing(width, &[0x63], to, from),
        }
    }

    pub fn lea(&mut self, width: W, to: Reg, address: Mem) {
        self.wide(width, &[0x8d], to, Mem { guest: false, ..address });
        self.writes(width, to);
    }

    pub fn bswap(&mut self, width: W, register: Reg) {
        if width == W::B64 {
            self.writes(width, register);
            return self.bytes(&[0x48 | register.0 >> 3, 0x0f, 0xc8 | register.0 & 7]);
        }
        self.embedded(&[0x0f], 0xc8, register);
    }

    /// `mov ah, al`
    pub fn copy_al_to_ah(&mut self) {
        self.writes(W::B16, RAX);
        self.bytes(&[0x88, 0xc4]);
    }

    /// The place to name as the first operand, which only a comparison leaves as it is.
    fn first_operand(&mut self, op: Alu, width: W, place: Rm) -> Rm {
        if op == Alu::Cmp {
            return self.reading(width, place);
        }
        self.writes(width, place);
        place
    }

    pub fn alu(&mut self, op: Alu, width: W, to: impl Into<Rm>, from: Reg) {
        let to = self.first_operand(op, width, to.into());
        self.fusing(|asm| asm.sized(width, (op as u8) << 3, from, to));
    }

    pub fn alu_load(&mut self, op: Alu, width: W, to: Reg, from: impl Into<Rm>) {
        let from = self.reading(width, from);
        self.first_operand(op, width, to.into());
        self.fusing(|asm| asm.sized(width, (op as u8) << 3 | 2, to, from));
    }

    pub fn alu_constant(&mut self, op: Alu, width: W, to: impl Into<Rm>, value: i32) {
        let to = self.first_operand(op, width, to.into());
        let value = if width == W::B16 { i32::from(value as i16) } else { value };
        let is_short = width != W::B8 && i8::try_from(value).is_ok();
        self.fusing(|asm| {
            asm.grouped(width, if is_short { 0x82 } else { 0x80 }, op as u8, to);
            asm.immediate(if is_short { W::B8 } else { width }, value);
        });
    }

    pub fn test(&mut self, width: W, left: impl Into<Rm>, right: Reg) {
        self.fusing(|asm| asm.sized(width, 0x84, right, asm.reading(width, left)));
    }

    pub fn test_constant(&mut self, width: W, left: impl Into<Rm>, value: i32) {
        self.fusing(|asm| {
            asm.grouped(width, 0xf6, 0, asm.reading(width, left));
            asm.immediate(width, value);
        });
    }

    pub fn unary(&mut self, op: Unary, width: W, operand: impl Into<Rm>) {
        self.changing(width, 0xf6, op as u8, operand.into());
        if matches!(op, Unary::Div | Unary::Idiv) {
            self.writes(width, RAX);
            self.writes(width, RDX);
        }
    }

    /// Leaves the carry alone.
    pub fn decrement(&mut self, width: W, operand: impl Into<Rm>) {
        self.changing(width, 0xfe, 1, operand.into());
    }

    pub fn imul(&mut self, width: W, to: Reg, from: impl Into<Rm>) {
        self.computing(width, &[0x0f, 0xaf], to, (width, from.into()));
    }

    pub fn imul_constant(&mut self, width: W, to: Reg, from: impl Into<Rm>, value: i32) {
        let is_short = i8::try_from(value).is_ok();
        self.computing(width, &[if is_short { 0x6b } else { 0x69 }], to, (width, from.into()));
        self.immediate(if is_short { W::B8 } else { width }, value);
    }

    pub fn shift(&mut self, op: Shift, width: W, operand: impl Into<Rm>, count: u8) {
        self.changing(width, if count == 1 { 0xd0 } else { 0xc0 }, op as u8, operand.into());
        if count != 1 {
            self.code.push(count);
        }
    }

    pub fn shift_by_cl(&mut self, op: Shift, width: W, operand: impl Into<Rm>) {
        self.changing(width, 0xd2, op as u8, operand.into());
    }

    /// `shlx`, `shrx` or `sarx`, which leave the flags alone.
    pub fn shiftx(&mut self, op: Shift, width: W, to: Reg, from: impl Into<Rm>, count: Reg) {
        let prefix = match op {
            Shift::Shl => 1,
            Shift::Sar => 2,
            _ => 3,
        };
        self.vex(width, (2, prefix, 0xf7), to, count, from.into());
    }

    pub fn rorx(&mut self, width: W, to: Reg, from: impl Into<Rm>, count: u8) {
        self.vex(width, (3, 3, 0xf0), to, RAX, from.into());
        self.code.push(count);
    }

    pub fn lzcnt(&mut self, to: Reg, from: Reg) {
        self.code.push(0xf3);
        self.computing(W::B32, &[0x0f, 0xbd], to, (W::B32, from.into()));
    }

    pub fn set(&mut self, condition: Cc, to: impl Into<Rm>) {
        let to = to.into();
        self.encode(W::B8, Bytes::Rm, &[0x0f, 0x90 | condition as u8], 0, to);
        self.writes(W::B8, to);
    }

    pub fn cmpxchg(&mut self, place: Mem, new: Reg) {
        self.wide(W::B32, &[0x0f, 0xb1], new, place);
        self.forget_copies();
    }

    pub fn push_constant(&mut self, value: i32) {
        self.writes(W::B64, RSP);
        self.code.push(0x68);
        self.immediate(W::B32, value);
    }

    pub fn pop(&mut self, to: Reg) {
        self.writes(W::B64, RSP);
        self.embedded(&[], 0x58, to);
    }
}
