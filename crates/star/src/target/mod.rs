//! What a machine must provide: the user functions of Richard A. Stone's "The Home Handyman's Guide to *1".
//!
//! The machine-independent part gives each base a home, walks each sequence to its last address, and keeps
//! the record of what the chain registers hold. A target turns one operation at a time into instructions.
//! Registers that its [`Machine`] does not list are its own work registers, as is the result register;
//! it changes no other unless it is told to, or makes a call.

pub mod bare;
pub mod m68k;
pub mod pdp10;
pub mod pdp11;
pub mod s360;

use crate::program::{Datum, Index, Label, Line, Operator, Part, Passing, Service, SymbolId, Test};
use crate::switches::Switches;

/// The facts that the guide's INIT sets.
#[derive(Debug)]
pub struct Machine {
    /// As messages name it: "the PDP-11".
    pub name: &'static str,
    /// WSIZE. A half-word is half as long, and a byte is 8 bits.
    pub word_bits: u32,
    /// ADDR.WORD: the difference between the addresses of consecutive words.
    pub addresses_per_word: i64,
    /// The bound on a block's length, a field's offset and the blocks of one call.
    pub max_words: i64,
    /// GETREG: two or more registers to walk sequences with. A call may change them.
    pub chain_registers: &'static [Register],
    /// The work register in which a routine or a service leaves its result.
    pub result_register: Register,
    /// BASE.REG: the registers for bases, best first for one that is mostly a pointer. A call keeps them.
    pub pointer_registers: &'static [Register],
    /// The same registers, best first for a base that is mostly a number.
    pub number_registers: &'static [Register],
    /// Where a direct call within the program may put its arguments, in place of a list. It may be empty.
    /// Loading one must keep those before it, and at most one is a chain register.
    pub argument_registers: &'static [Register],
}

impl Machine {
    /// How many characters of a string a word holds.
    pub fn chars_per_word(&self) -> i64 {
        i64::from(self.word_bits / 8)
    }

    /// The signed word that has the low bits of `value`.
    pub fn wrap(&self, value: i64) -> i64 {
        value << (64 - self.word_bits) >> (64 - self.word_bits)
    }
}

/// A register, numbered as the target likes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u8);

/// Where one of a routine's bases is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Register(Register),
    /// This word of the frame.
    Frame(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// The address of a symbol.
    Symbol(SymbolId),
    /// The address of the routine's frame.
    Frame,
    /// The address in a chain register or a base's register.
    Register(Register),
}

/// `base + offset + index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    /// In words. It may be negative.
    pub offset: i64,
    pub index: Option<Index<Home>>,
    /// Whether the word there holds the real address. It is set only where [`Target::reaches`] agrees.
    pub indirect: bool,
}

/// The end of a sequence: the guide's L.ADDR with L.F.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    /// An address that the target [reaches](Target::reaches).
    Memory(Address, Part),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// In the signed range of a word.
    Constant(i64),
    Place(Place),
}

/// A routine's needs, known before its code.
#[derive(Clone, Debug)]
pub struct Frame {
    pub routine: SymbolId,
    pub switches: Switches,
    /// The size of the frame: one for each call under `REENT`, and otherwise perhaps one for all.
    pub words: i64,
    /// How many words at its start are left to the target, as room for the longest argument list.
    pub list_words: i64,
    /// The base registers that the routine changes, and so must restore.
    pub saved: Vec<Register>,
    /// The parameters, if they are taken from the argument registers. An entry by the usual convention
    /// must then load those from its list.
    pub register_parameters: Option<Vec<Passing>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Destination {
    Symbol(SymbolId),
    /// A routine whose arguments are in the argument registers.
    RegisterEntry(SymbolId),
    /// The routine whose address a base holds.
    Computed(Home),
}

pub trait Target {
    /// INIT.
    const MACHINE: &'static Machine;

    /// COMMENT: a line of the source, free of control characters.
    fn comment(&mut self, text: &str);

    /// BEGIN: enters a routine, and leaves the address of its argument list in the first chain register.
    fn begin(&mut self, frame: &Frame);

    /// Returns from the routine, keeping the result register. A routine may have any number of these.
    fn leave(&mut self, frame: &Frame);

    /// FINISH: whatever follows the routine's code, which never runs on into it.
    fn finish(&mut self, frame: &Frame);

    /// STATSRT: records, under `DEBUG`, that an executable statement starts.
    fn statement(&mut self, line: &Line);

    /// GENLAB.
    fn label(&mut self, label: Label);

    /// O.GOTO.
    fn goto(&mut self, label: Label);

    /// CKREGD: whether an operand can be at `address` with no help from a chain register. This must hold
    /// for every plain word of the frame, and for the word that a chain register points to.
    fn reaches(&self, address: &Address) -> bool;

    /// O.MOVEI: puts any address in a chain, base or argument register, which the address may mention.
    /// That of a character is only ever used, from a chain register, to reach a [`Part::Char`].
    fn load_address(&mut self, register: Register, address: &Address);

    /// GENLOAD: puts a value in any register that the [`Machine`] names, which the operand may mention.
    fn load(&mut self, register: Register, operand: &Operand);

    /// The user op functions, with GENONE and GENTWO. The sides may overlap, and `right` may be the result
    /// register of a copy to the frame. A copy to a register goes to [`Target::load`] instead.
    fn operate(&mut self, operator: Operator, left: &Place, right: &Operand);

    /// GENLOG: branches, however far, if the test holds.
    fn branch(&mut self, test: Test, left: &Place, right: &Operand, to: Label);

    /// CALLSRT: makes any `address` entry `position` of the next call's list of `count`. They come in order.
    fn argument(&mut self, position: usize, count: usize, address: &Address);

    /// GENCALL: calls with a list of `count` arguments.
    fn call(&mut self, destination: Destination, count: usize);

    /// Does what the library cannot say in *1. Like a call, it may change the chain registers.
    fn service(&mut self, service: Service, operand: &Operand);

    /// SAVEDS: a base or a block, which is zero after its `initial` words. Storage follows all of the code.
    fn storage(&mut self, symbol: SymbolId, words: i64, initial: &[Datum]);

    /// SAVEDC: a string, which starts on a word and needs a zero added.
    fn string(&mut self, symbol: SymbolId, bytes: &[u8]);
}

impl Address {
    /// The word `offset` words from `base`.
    pub fn new(base: Base, offset: i64) -> Self {
        Self { base, offset, index: None, indirect: false }
    }
}

impl From<Home> for Place {
    fn from(home: Home) -> Self {
        match home {
            Home::Register(register) => Self::Register(register),
            Home::Frame(offset) => Self::Memory(Address::new(Base::Frame, offset), Part::Word),
        }
    }
}

impl From<Home> for Operand {
    fn from(home: Home) -> Self {
        Self::Place(home.into())
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Place(Place::Register(register))
    }
}
