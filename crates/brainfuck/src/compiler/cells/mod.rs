//! Straight-line code. Cells are held as constants or in registers, and are written to the tape as late as possible.

mod kept;
mod speculation;

use std::collections::BTreeMap;

use longword_isa::Register::{D0, D1, D2, D3, D4};
use longword_isa::{Base, Builder, Indexed, Indirection, Op, Operand, Register, Size};

use super::POINTER;
use super::span::Span;
use crate::CellBits;
use crate::program::Offset;
pub use speculation::Speculation;

/// The data registers that the engine keeps in host registers.
const REGISTERS: [Register; 5] = [D0, D1, D2, D3, D4];
/// The most cells that are followed at once, which keeps compilation linear.
const MAX_FOLLOWED: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Zero,
    Register(Register),
    /// The cell's own place on the tape, or its home.
    Tape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Value {
    origin: Origin,
    plus: u32,
}

const ZERO: Value = Value { origin: Origin::Zero, plus: 0 };

#[derive(Clone, Copy)]
struct Followed {
    value: Value,
    /// What the tape holds, if that is known.
    stored: Option<Value>,
}

pub struct Cells {
    pub code: Builder,
    pub size: Size,
    pub speculations: Vec<Speculation>,
    pub span: Span,
    /// The cell that `POINTER` holds the address of.
    pub anchor: Offset,
    mask: u32,
    followed: BTreeMap<Offset, Followed>,
    next_register: usize,
    /// The registers that stand in for the places of some cells.
    homes: Vec<(Offset, Register)>,
    /// What speculations have left in registers. These cells are not followed, since they may be off the tape.
    sums: Vec<(Offset, Register)>,
}

impl Cells {
    pub fn new(code: Builder, cell_bits: CellBits) -> Self {
        let size = match cell_bits {
            CellBits::Eight => Size::Byte,
            CellBits::Sixteen => Size::Word,
            CellBits::ThirtyTwo => Size::Long,
        };
        let (speculations, followed, homes, sums) = Default::default();
        Self {
            code,
            size,
            speculations,
            span: Span::of(0),
            anchor: 0,
            mask: cell_bits.mask(),
            followed,
            next_register: 0,
            homes,
            sums,
        }
    }

    pub fn operand(&self, at: Offset) -> Operand {
        byte_operand(self.distance(at))
    }

    pub fn low_byte(&self, at: Offset) -> Operand {
        byte_operand(self.distance(at + 1) - 1)
    }

    /// In bytes from `POINTER`.
    pub fn distance(&self, at: Offset) -> i32 {
        (at - self.anchor) * self.size.bytes() as i32
    }

    /// Moves `POINTER` to another cell, without changing the flags or what offsets mean.
    pub fn move_anchor(&mut self, to: Offset) {
        self.move_pointer(to - self.anchor);
        self.anchor = to;
    }

    pub fn constant(&self, at: Offset) -> Option<u32> {
        self.followed.get(&at).filter(|cell| cell.value.origin == Origin::Zero).map(|cell| cell.value.plus)
    }

    pub fn zeros(&self) -> impl Iterator<Item = Offset> {
        self.followed.iter().filter(|(_, cell)| cell.value == ZERO).map(|(at, _)| *at)
    }

    /// Starts afresh from a tape on which these cells are known to be zero.
    pub fn restart(&mut self, zeros: impl IntoIterator<Item = Offset>) {
        self.sums.clear();
        self.followed =
            zeros.into_iter().map(|at| (at, Followed { value: ZERO, stored: Some(ZERO) })).collect();
    }

    /// Makes room to follow more cells. No register may be in use but those that hold cells.
    pub fn make_room(&mut self) {
        if self.followed.len() > MAX_FOLLOWED {
            self.write_all();
            self.restart([]);
        }
    }

    fn follow(&mut self, at: Offset) -> &mut Followed {
        self.sums.retain(|sum| sum.0 != at);
        self.followed
            .entry(at)
            .or_insert(Followed { value: Value { origin: Origin::Tape, plus: 0 }, stored: None })
    }

    pub fn forget(&mut self, at: Offset) {
        self.sums.retain(|sum| sum.0 != at);
        self.followed.remove(&at);
    }

    pub fn add(&mut self, at: Offset, amount: u32) {
        let mask = self.mask;
        let value = &mut self.follow(at).value;
        value.plus = value.plus.wrapping_add(amount) & mask;
    }

    pub fn clear(&mut self, at: Offset) {
        self.follow(at).value = ZERO;
    }

    /// Puts a cell that is not a constant in a register, which then holds its exact value.
    pub fn load(&mut self, at: Offset) -> Register {
        let register = self.origin_in_register(at, &[]);
        let plus = self.follow(at).value.plus;
        if plus != 0 {
            self.add_constant(plus, register.into());
            let values =
                self.followed.values_mut().flat_map(|cell| cell.stored.iter_mut().chain([&mut cell.value]));
            for value in values.filter(|value| value.origin == Origin::Register(register)) {
                value.plus = value.plus.wrapping_sub(plus) & self.mask;
            }
        }
        register
    }

    /// Adds `source` times `factor` to a cell.
    pub fn add_product(&mut self, at: Offset, source: Register, factor: u32) {
        let factor = factor & self.mask;
        match self.followed.get(&at).map_or(Origin::Tape, |cell| cell.value.origin) {
            Origin::Zero => {
                let product = self.product(source, factor, source);
                self.follow(at).value.origin = Origin::Register(product);
            }
            Origin::Tape if !self.span.contains(at) => self.speculate(at, source, factor),
            _ => {
                let sum = self.own_register(at, source);
                let (op, term) = self.term(source, factor, sum);
                self.code.emit(op, Size::Long, (term, sum));
            }
        }
    }

    /// Puts `source` times what the tape holds for a cell in another register.
    pub fn times_stored(&mut self, source: Register, at: Offset) -> Register {
        let product = self.free_register(&[source]);
        self.fetch(at, product);
        self.code.emit(Op::Mulu, Size::Long, (source, product));
        product
    }

    fn fetch(&mut self, at: Offset, register: Register) {
        if let Some(home) = self.home(at) {
            return self.code.emit(Op::Move, Size::Long, (home, register));
        }
        self.prepare_for_cell(register);
        self.code.emit(Op::Move, self.size, (self.operand(at), register));
    }

    /// A load of part of a register would make the host wait for the rest of it.
    fn prepare_for_cell(&mut self, register: Register) {
        if self.size != Size::Long {
            self.code.emit(Op::Move, Size::Long, (0, register));
        }
    }

    fn term(&mut self, source: Register, factor: u32, kept: Register) -> (Op, Register) {
        if factor == self.mask { (Op::Sub, source) } else { (Op::Add, self.product(source, factor, kept)) }
    }

    /// Registers are worked on whole. The bits above a cell's width are never looked at.
    fn product(&mut self, source: Register, factor: u32, kept: Register) -> Register {
        if factor == 1 {
            return source;
        }
        let product = self.free_register(&[source, kept]);
        self.code.emit(Op::Move, Size::Long, (source, product));
        match factor {
            2 => self.code.emit(Op::Add, Size::Long, (product, product)),
            _ if factor == self.mask => self.code.emit(Op::Neg, Size::Long, product),
            _ => self.code.emit(Op::Mulu, Size::Long, (factor, product)),
        }
        product
    }

    fn origin_in_register(&mut self, at: Offset, kept: &[Register]) -> Register {
        if let Origin::Register(register) = self.follow(at).value.origin {
            return register;
        }
        let register = self.free_register(kept);
        self.fetch(at, register);
        let cell = self.follow(at);
        cell.value.origin = Origin::Register(register);
        cell.stored = Some(Value { plus: 0, ..cell.value });
        register
    }

    /// A register that is the origin of this cell and of nothing else, so that it may be changed.
    fn own_register(&mut self, at: Offset, kept: Register) -> Register {
        let register = self.origin_in_register(at, &[kept]);
        if register != kept && self.users(register).len() == 1 {
            self.spoil(register);
            return register;
        }
        let copy = self.free_register(&[kept, register]);
        self.code.emit(Op::Move, Size::Long, (register, copy));
        self.follow(at).value.origin = Origin::Register(copy);
        copy
    }

    fn users(&self, register: Register) -> Vec<Offset> {
        let users = self.followed.iter().filter(|(_, cell)| cell.value.origin == Origin::Register(register));
        users.map(|(at, _)| *at).collect()
    }

    /// Takes the registers in rotation, preferring one that holds no cell.
    fn free_register(&mut self, kept: &[Register]) -> Register {
        let rotation = (0..REGISTERS.len()).map(|n| (self.next_register + n) % REGISTERS.len());
        let allowed = rotation.filter(|&n| !kept.contains(&REGISTERS[n]));
        let chosen = allowed.min_by_key(|&n| self.users(REGISTERS[n]).len()).expect("at most two are kept");
        self.next_register = chosen + 1;
        let register = REGISTERS[chosen];
        for at in self.users(register) {
            self.write(at);
            self.forget(at);
        }
        self.spoil(register);
        register
    }

    /// Notes that a register is about to change.
    fn spoil(&mut self, register: Register) {
        self.sums.retain(|sum| sum.1 != register);
        for cell in self.followed.values_mut() {
            cell.stored.take_if(|stored| stored.origin == Origin::Register(register));
        }
    }

    fn add_constant(&mut self, amount: u32, to: Operand) {
        let negated = amount.wrapping_neg() & self.mask;
        let (op, amount) = if negated < amount { (Op::Sub, negated) } else { (Op::Add, amount) };
        self.code.emit(op, if to.is_memory() { self.size } else { Size::Long }, (amount, to));
    }

    /// Brings a cell's place on the tape up to date. Says whether the flags now describe the cell.
    fn write(&mut self, at: Offset) -> bool {
        let (Followed { value, stored }, place) = (*self.follow(at), self.operand(at));
        let home = self.home(at);
        match value {
            _ if stored == Some(value) => return false,
            _ if home.is_some() => self.write_home(at, value),
            Value { origin: Origin::Tape, plus: 0 } => self.code.emit(Op::Tst, self.size, place),
            Value { origin: Origin::Tape, plus } if self.size == Size::Byte => self.add_constant(plus, place),
            ZERO => self.code.emit(Op::Clr, self.size, place),
            Value { origin: Origin::Zero, plus } => self.code.emit(Op::Move, self.size, (plus, place)),
            _ => {
                let register = self.load(at);
                self.code.emit(Op::Move, self.size, (register, place));
            }
        }
        let cell = self.follow(at);
        cell.stored = Some(cell.value);
        if cell.value.origin == Origin::Tape {
            self.forget(at);
        }
        home.is_none()
    }

    pub fn write_all(&mut self) {
        self.write_all_but(None);
    }

    fn write_all_but(&mut self, excepted: Option<Offset>) {
        for at in self.followed.keys().copied().filter(|&at| Some(at) != excepted).collect::<Vec<_>>() {
            // To write one cell may take the register of another, which is then written and forgotten.
            if self.followed.contains_key(&at) {
                self.write(at);
            }
        }
    }

    /// Brings the tape up to date, and sets the Z flag by a cell unless that is a constant.
    pub fn write_all_and_test(&mut self, at: Offset) {
        self.write_all_but(Some(at));
        if !self.write(at) && self.constant(at).is_none() {
            let register = self.load(at);
            self.code.emit(Op::Tst, self.size, register);
        }
    }

    /// Moves the pointer without changing the flags. What is followed must then be restarted.
    pub fn move_pointer(&mut self, stride: Offset) {
        if stride != 0 {
            self.code.emit(Op::Lea, Size::Long, (self.operand(self.anchor + stride), POINTER));
        }
    }
}

/// The memory at so many bytes from the pointer.
fn byte_operand(displacement: i32) -> Operand {
    match i16::try_from(displacement) {
        Ok(0) => Operand::Indirect(POINTER),
        Ok(short) => Operand::Displacement(short, POINTER),
        Err(_) => Operand::Indexed(Indexed {
            base: Base::Register(POINTER),
            displacement,
            index: None,
            indirection: Indirection::None,
            outer: 0,
        }),
    }
}
