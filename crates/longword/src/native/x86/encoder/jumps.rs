//! Jumps and calls, and the padding that places them.

use super::{Cc, Encoder, Far, Reg, Rm, Short, W};

/// The end of a jump whose one-byte displacement is still to be filled in.
#[must_use]
pub(in super::super) struct Skip(usize);

impl Encoder {
    /// Pads so that a jump of `length` bytes, with what it fuses with, ends before the end of its 32-byte
    /// window. Gives the position at which the padding went, and its length.
    pub fn keep_in_window(&mut self, origin: u32, length: usize, may_fuse: bool) -> (u32, u32) {
        let end = self.code.len();
        let start = if may_fuse && self.fusable.end == end { self.fusable.start } else { end };
        let room = 32 - (origin as usize + start) % 32;
        if end + length - start < room {
            return (0, 0);
        }
        self.pad(room);
        self.code[start..].rotate_right(room);
        (start as u32, room as u32)
    }

    pub fn jump_to(&mut self, target: impl Into<Rm>) {
        self.wide(W::B32, &[0xff], Reg(4), target);
    }

    pub fn call_to(&mut self, target: impl Into<Rm>) {
        self.forget_copies();
        self.wide(W::B32, &[0xff], Reg(2), target);
    }

    pub fn skip(&mut self, kind: Short) -> Skip {
        let opcode = match kind {
            Short::If(condition) => 0x70 | condition as u8,
            Short::Always => 0xeb,
            Short::IfRcxZero => 0xe3,
        };
        self.bytes(&[opcode, 0]);
        Skip(self.code.len())
    }

    pub fn land(&mut self, skip: Skip) {
        let target = self.label();
        self.aim_short(skip, target as usize);
    }

    fn aim_short(&mut self, Skip(end): Skip, target: usize) {
        self.code[end - 1] =
            i8::try_from(target as isize - end as isize).expect("a short jump is within reach") as u8;
    }

    /// Emits a jump or call, and gives the position of its end, by which [`aim`](Self::aim) knows it.
    pub fn far(&mut self, kind: Far) -> u32 {
        match kind {
            Far::If(condition) => self.bytes(&[0x0f, 0x80 | condition as u8]),
            Far::Jump => self.code.push(0xe9),
            Far::Call => {
                self.forget_copies();
                self.code.push(0xe8);
            }
        }
        self.immediate(W::B32, 0);
        self.position()
    }

    pub fn aim(&mut self, end: u32, target: u32) {
        self.code[end as usize - 4..][..4].copy_from_slice(&target.wrapping_sub(end).to_le_bytes());
    }

    /// Jumps to an earlier position, in the shortest way.
    pub fn jump_back(&mut self, condition: Option<Cc>, target: u32) {
        if self.position() + 2 - target <= 128 {
            let skip = self.skip(condition.map_or(Short::Always, Short::If));
            self.aim_short(skip, target as usize);
        } else {
            let end = self.far(condition.map_or(Far::Jump, Far::If));
            self.aim(end, target);
        }
    }

    /// Emits `length` bytes that do nothing, in few instructions.
    pub fn pad(&mut self, mut length: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while length > 0 {
            let nop = NOPS[length.min(NOPS.len()) - 1];
            self.bytes(nop);
            length -= nop.len();
        }
    }
}
