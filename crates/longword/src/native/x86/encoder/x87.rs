//! The x87 instructions.

use super::{Encoder, Mem, Reg, W};

/// A register of the x87 stack, counted from the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) struct St(pub u8);

macro_rules! opcodes {
    ($(#[$doc:meta])* $name:ident: $($variant:ident = $code:literal),*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u16)]
        pub(in super::super) enum $name { $($variant = $code),* }

        #[cfg(test)]
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }
    };
}

opcodes! {
    /// Instructions on the top of the stack alone.
    OnTop: Fchs = 0xd9e0, Fabs = 0xd9e1, Ftst = 0xd9e4, Fldz = 0xd9ee, Fsqrt = 0xd9fa, Frndint = 0xd9fc
}

opcodes! {
    /// Instructions on the top and another register. Arithmetic leaves its result on top.
    OnStack: Fadd = 0xd8c0, Fmul = 0xd8c8, Fsubr = 0xd8e8, Fdivr = 0xd8f8, Fld = 0xd9c0, Fcomi = 0xdbf0,
        Fst = 0xddd0, Fstp = 0xddd8, Fcomip = 0xdff0
}

opcodes! {
    /// Instructions on memory: the opcode, and then the extension in the ModR/M byte.
    OnMemory: Fmul32 = 0xd801, Fld32 = 0xd900, Fst32 = 0xd902, Fldcw = 0xd905, Fild32 = 0xdb00, Fist32 = 0xdb02,
        Fld80 = 0xdb05, Fstp80 = 0xdb07, Fld64 = 0xdd00, Fst64 = 0xdd02, Fild16 = 0xdf00, Fist16 = 0xdf02
}

impl Encoder {
    pub fn on_top(&mut self, instruction: OnTop) {
        self.bytes(&(instruction as u16).to_be_bytes());
    }

    pub fn on_stack(&mut self, instruction: OnStack, St(number): St) {
        self.bytes(&(instruction as u16 | u16::from(number)).to_be_bytes());
    }

    pub fn on_memory(&mut self, instruction: OnMemory, place: Mem) {
        let [opcode, extension] = (instruction as u16).to_be_bytes();
        self.wide(W::B32, &[opcode], Reg(extension), place);
        // As if it stored ten bytes.
        self.writes(W::B64, place);
        self.writes(W::B16, place.plus(8));
    }
}
