//! The x86-64 instructions that the back end uses, one line to an encoding.

mod copies;
mod forms;
mod jumps;
mod operands;
#[cfg(test)]
mod tests;
mod x87;

use std::ops::Range;

use copies::Copies;
use forms::Bytes;
pub(super) use operands::*;
pub(super) use x87::{OnMemory, OnStack, OnTop, St};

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
        if width == W::B32 && self.holds(to, from) {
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
