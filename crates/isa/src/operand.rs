//! Registers, addressing modes and the other things that an instruction can name.

/// A data or address register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "Motorola's names")]
#[repr(u8)]
#[rustfmt::skip]
pub enum Register { D0, D1, D2, D3, D4, D5, D6, D7, A0, A1, A2, A3, A4, A5, A6, A7 }

impl Register {
    /// The stack pointer.
    pub const SP: Self = Self::A7;

    /// D0 to D7, then A0 to A7.
    pub const ALL: [Self; 16] = {
        use Register::*;
        [D0, D1, D2, D3, D4, D5, D6, D7, A0, A1, A2, A3, A4, A5, A6, A7]
    };

    /// The data register that the low three bits of `number` name.
    pub const fn data(number: u8) -> Self {
        Self::ALL[number as usize & 7]
    }

    /// The address register that the low three bits of `number` name.
    pub const fn address(number: u8) -> Self {
        Self::ALL[8 + (number as usize & 7)]
    }

    /// Whether it is one of A0 to A7.
    pub const fn is_address(self) -> bool {
        self as u8 >= 8
    }
}

/// One operand. Modes relative to the PC hold the address that they mean, not a displacement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// The instruction has fewer operands.
    #[default]
    None,
    /// `Dn` or `An`
    Register(Register),
    /// `(An)`
    Indirect(Register),
    /// `(An)+`
    PostIncrement(Register),
    /// `-(An)`
    PreDecrement(Register),
    /// `(d16,An)`
    Displacement(i16, Register),
    /// Every mode with a brief or full extension word.
    Indexed(Indexed),
    /// `(xxx).W`, sign-extended, or `(xxx).L`
    Absolute(u32),
    /// `(d16,PC)`
    PcRelative(u32),
    /// `#data`, zero-extended from the operation's size. The displacements of `LINK` and `RTD` are sign-extended.
    Immediate(u32),
    /// `#data` of two or three long words, most significant first.
    WideImmediate([u32; 3]),
    /// Where a branch goes.
    Target(u32),
    /// A `MOVEM` list. Bit 0 is D0 and bit 15 is A7, whatever the addressing mode.
    Registers(u16),
    /// `Dh:Dl`, `Dr:Dq`, or the `Dc1:Dc2` and `Du1:Du2` of `CAS2`.
    Pair(Register, Register),
    /// The `(Rn1):(Rn2)` of `CAS2`.
    IndirectPair(Register, Register),
    /// `{offset:width}`
    Field(BitField),
    /// The condition code register.
    Ccr,
    /// The status register.
    Sr,
    /// The user stack pointer.
    Usp,
    /// A register of `MOVEC`, by its twelve-bit code.
    Control(u16),
    /// A register of the 68030's `PMOVE`, by bits 15 to 10 of the extension word.
    Mmu(u8),
    /// The `#level` or `#level,An` of the 68030's `PTEST`.
    SearchLevel(u8, Option<Register>),
    /// The caches of `CINV` and `CPUSH`: bit 0 for data, bit 1 for instructions.
    Caches(u8),
    /// `FPn`
    Float(u8),
    /// The `FPc:FPs` of `FSINCOS`.
    FloatPair(u8, u8),
    /// An `FMOVEM` list. Bit 0 is FP0, whatever the addressing mode.
    Floats(u8),
    /// An `FMOVEM` list held in a data register, whose bit order depends on the addressing mode.
    DynamicFloats(Register),
    /// FPU control registers: 4 for FPCR, 2 for FPSR, 1 for FPIAR.
    FloatControls(u8),
    /// The `{#k}` or `{Dn}` of a packed decimal store. A constant is seven bits, in two's complement.
    KFactor(Quantity),
}

impl Operand {
    /// The `MOVEM` list of these registers.
    pub fn list(registers: &[Register]) -> Self {
        Self::Registers(registers.iter().fold(0, |list, &register| list | 1 << register as u16))
    }

    /// Whether it names a place in memory.
    pub const fn is_memory(&self) -> bool {
        use Operand::*;
        matches!(
            self,
            Indirect(_)
                | PostIncrement(_)
                | PreDecrement(_)
                | Displacement(..)
                | Indexed(_)
                | Absolute(_)
                | PcRelative(_)
        )
    }

    /// Whether `register` is the operand, or its base or index.
    pub fn mentions(&self, register: Register) -> bool {
        use Operand::*;
        match *self {
            Register(own) | Indirect(own) | PostIncrement(own) | PreDecrement(own) | Displacement(_, own) => {
                own == register
            }
            Indexed(mode) => {
                mode.base == Base::Register(register)
                    || mode.index.is_some_and(|index| index.register == register)
            }
            _ => false,
        }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

/// An address of the form `(bd,An,Xn)`, `([bd,An,Xn],od)` or `([bd,An],Xn,od)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Indexed {
    /// What the displacement is added to.
    pub base: Base,
    /// The base displacement. With [`Base::Pc`], the PC is already added in.
    pub displacement: i32,
    /// The index, unless it is suppressed.
    pub index: Option<Index>,
    /// Whether an address is fetched from memory on the way.
    pub indirection: Indirection,
    /// The outer displacement, or zero without indirection.
    pub outer: i32,
}

/// The base of an [`Indexed`] address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// An address register.
    Register(Register),
    /// The PC.
    Pc,
    /// Suppressed.
    None,
}

/// `Xn.SIZE*SCALE`
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Index {
    /// The index register.
    pub register: Register,
    /// Whether all of it counts, or only its sign-extended low word.
    pub long: bool,
    /// The logarithm of the scale, 0 to 3.
    pub shift: u8,
}

/// When the index is added, if an address is fetched from memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Indirection {
    /// Nothing is fetched.
    None,
    /// Before the fetch.
    PreIndexed,
    /// After the fetch.
    PostIndexed,
}

/// The place of a bit field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BitField {
    /// Bits from the most significant one. A constant is 0 to 31.
    pub offset: Quantity,
    /// A constant is 1 to 32.
    pub width: Quantity,
}

/// A small number that is either part of the instruction or in a data register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    /// Part of the instruction.
    Constant(u8),
    /// In a data register.
    Register(Register),
}
