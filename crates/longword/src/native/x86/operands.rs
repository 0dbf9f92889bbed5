//! Guest registers, their pending offsets, and addressing modes.
//!
//! An operand's value goes through RAX and its address through RCX. Nothing here loses a live flag.

use std::mem::offset_of;

use longword_isa::{Base, Index, Indirection, Operand, Register, Size};

use super::encoder::{Alu, Mem, RAX, RCX, RDX, Reg, Rm, Shift, W};
use super::trampolines::{IN_RDX, field, pinned};
use super::{Emitter, width};
use crate::Optimisation;
use crate::execute::alu::{mask, signed};
use crate::execute::step;
use crate::native::region::Treatment;
use crate::state::State;

pub(super) const SCRATCH: Mem = field(offset_of!(State, gate.scratch));
const SET_ASIDE: Mem = field(offset_of!(State, gate.set_aside));

/// Where a guest register lives.
pub(super) fn home(register: Register) -> Rm {
    pinned(register).map_or(Rm::Mem(field(4 * register as usize)), Rm::Reg)
}

/// The register that an operand must be.
pub(super) fn register_of(operand: &Operand) -> Register {
    match *operand {
        Operand::Register(register) => register,
        _ => unreachable!("the table gives this instruction a register here"),
    }
}

/// A value in the host's byte order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Value {
    At(Rm),
    Constant(u32),
}

pub(super) fn slot(register: Register) -> usize {
    register as usize % 8
}

impl Emitter<'_> {
    /// What must be added to a register's host value to get the guest's.
    pub(super) fn lag(&self, register: Register) -> i32 {
        if register.is_address() {
            i32::from(self.pending.offsets[slot(register)]).wrapping_add(self.moved[slot(register)])
        } else {
            0
        }
    }

    /// Adds a constant to an address register, from the end of this instruction on.
    pub(super) fn advance(&mut self, register: Register, bytes: i32) {
        self.moved[slot(register)] = self.moved[slot(register)].wrapping_add(bytes);
    }

    fn add_in_place(&mut self, register: Register, bytes: i32) {
        self.before_adjusting(register);
        match home(register) {
            Rm::Reg(host) => self.asm.lea(W::B32, host, Mem::at(host, bytes)),
            place if !self.live.intersects(self.pending.in_host) => {
                self.release_host_flags();
                self.asm.alu_constant(Alu::Add, W::B32, place, bytes);
            }
            place => {
                self.asm.load(W::B32, RCX, place);
                self.asm.lea(W::B32, RCX, Mem::at(RCX, bytes));
                self.asm.store(W::B32, place, RCX);
            }
        }
    }

    pub(super) fn commit_moves(&mut self) {
        if self.moved == [0; 8] {
            return;
        }
        for register in Register::ALL.into_iter().skip(8) {
            let (lag, moved) = (self.lag(register), std::mem::take(&mut self.moved[slot(register)]));
            self.pending.even &= !((moved as u8 & 1) << slot(register));
            let kept = i8::try_from(lag).ok().filter(|_| lag == 0 || self.uses(Optimisation::LazyOffsets));
            self.pending.offsets[slot(register)] = kept.unwrap_or(0);
            if kept.is_none() {
                self.add_in_place(register, lag);
            }
        }
    }

    /// A register's home, with any pending offset applied. This may use RCX.
    pub(super) fn current(&mut self, register: Register) -> Rm {
        if register.is_address() && self.pending.offsets[slot(register)] != 0 {
            let offset = std::mem::take(&mut self.pending.offsets[slot(register)]);
            self.add_in_place(register, offset.into());
        }
        home(register)
    }

    pub(super) fn apply_offsets(&mut self) {
        if self.pending.offsets != [0; 8] {
            Register::ALL.into_iter().skip(8).for_each(|register| _ = self.current(register));
        }
    }

    /// Notes that a register has been given a new value.
    pub(super) fn replaced(&mut self, register: Register) {
        if register.is_address() {
            (self.pending.offsets[slot(register)], self.moved[slot(register)]) = (0, 0);
            self.pending.even &= !(1 << slot(register));
        }
    }

    /// Has `compute` put a whole new value in a host register, and makes that the guest register's.
    pub(super) fn define(&mut self, register: Register, spare: Reg, compute: impl FnOnce(&mut Self, Reg)) {
        self.before_writing(register);
        let host = pinned(register);
        if host.is_none() && spare == RAX {
            self.claim_rax();
        }
        compute(self, host.unwrap_or(spare));
        if host.is_none() {
            self.asm.store(W::B32, home(register), spare);
        }
        self.replaced(register);
    }

    /// Frees RDX for other work, until [`take_back_rdx`](Self::take_back_rdx).
    pub(super) fn set_rdx_aside(&mut self) {
        self.before_adjusting(IN_RDX);
        self.asm.store(W::B32, SET_ASIDE, RDX);
        self.set_aside = Some(IN_RDX);
    }

    pub(super) fn take_back_rdx(&mut self) {
        self.asm.load(W::B32, RDX, SET_ASIDE);
        self.set_aside = None;
    }

    /// `base + index + displacement` as one host address.
    fn combine(&mut self, base: Option<Rm>, index: Option<Index>, displacement: i32) -> Mem {
        let in_rcx = |emitter: &mut Self, place: Rm| match place {
            Rm::Reg(host) => host,
            Rm::Mem(place) => {
                emitter.asm.load(W::B32, RCX, place);
                RCX
            }
        };
        let Some(Index { register, long, shift }) = index else {
            return Mem {
                base: base.map(|place| in_rcx(self, place)),
                index: None,
                displacement,
                guest: false,
            };
        };
        let displacement = displacement.wrapping_add(self.lag(register) << shift);
        let scaled = |base, index| Mem { base, index: Some((index, shift)), displacement, guest: false };
        if let (true, Some(host)) = (long, pinned(register)) {
            return scaled(base.map(|place| in_rcx(self, place)), host);
        }
        let index_width = if long { W::B32 } else { W::B16 };
        let Some(base) = base.filter(|&place| matches!(place, Rm::Mem(_) | Rm::Reg(RCX))) else {
            self.asm.movsx(W::B32, index_width, RCX, home(register));
            return scaled(base.map(|place| in_rcx(self, place)), RCX);
        };
        let must_save = !self.rax_is_free();
        if must_save {
            self.asm.store(W::B32, SCRATCH, RAX);
        }
        self.asm.movsx(W::B32, index_width, RAX, home(register));
        let base = in_rcx(self, base);
        self.asm.lea(W::B32, RCX, scaled(Some(base), RAX));
        if must_save {
            self.asm.load(W::B32, RAX, SCRATCH);
        }
        Mem::at(RCX, 0)
    }

    pub(super) fn based(&mut self, base: Register, displacement: i32) -> Mem {
        self.combine(Some(home(base)), None, displacement.wrapping_add(self.lag(base)))
    }

    /// The address of a memory operand of `bytes` bytes, as a sum.
    pub(super) fn address(&mut self, operand: &Operand, bytes: u32) -> Mem {
        match *operand {
            Operand::Indirect(base) => self.based(base, 0),
            Operand::Displacement(displacement, base) => self.based(base, displacement.into()),
            Operand::PostIncrement(base) => {
                let address = self.based(base, 0);
                self.advance(base, step(base, bytes) as i32);
                address
            }
            Operand::PreDecrement(base) => {
                self.advance(base, -(step(base, bytes) as i32));
                self.based(base, 0)
            }
            Operand::Absolute(address) | Operand::PcRelative(address) => {
                self.combine(None, None, address as i32)
            }
            Operand::Indexed(mode) => {
                if let Some(Index { register, long: false, .. }) = mode.index {
                    self.current(register);
                }
                let (base, displacement) = match mode.base {
                    Base::Register(base) => {
                        (Some(home(base)), mode.displacement.wrapping_add(self.lag(base)))
                    }
                    _ => (None, mode.displacement),
                };
                let (inner, outer) = if mode.indirection == Indirection::PostIndexed {
                    (None, mode.index)
                } else {
                    (mode.index, None)
                };
                let address = self.combine(base, inner, displacement);
                if mode.indirection == Indirection::None {
                    return address;
                }
                let pointer = self.on_bus(address);
                self.fetch_swapped(W::B32, RCX, pointer);
                self.combine(Some(RCX.into()), outer, mode.outer)
            }
            _ => unreachable!("the table gives this instruction a memory operand here"),
        }
    }

    /// The guest memory at an address.
    pub(super) fn on_bus(&mut self, mut address: Mem) -> Mem {
        if address.base.is_none() && address.index.is_none() {
            address.displacement &= self.config.address_mask as i32;
        } else if self.node.treatment == Treatment::Masked {
            self.asm.lea(W::B32, RCX, address);
            self.asm.bswap(W::B32, RCX);
            self.asm.store_constant(W::B8, RCX, 0);
            self.asm.bswap(W::B32, RCX);
            address = Mem::at(RCX, 0);
        }
        Mem { guest: true, ..address }
    }

    pub(super) fn memory(&mut self, operand: &Operand, bytes: u32) -> Mem {
        let address = self.address(operand, bytes);
        self.on_bus(address)
    }

    /// Loads from the guest. A byte or a word leaves the rest of a guest's register as it is.
    pub(super) fn fetch(&mut self, size: Size, to: Reg, from: Mem) {
        match size {
            _ if size == Size::Long || to == RAX || to == RCX => self.fetch_zero_extended(size, to, from),
            Size::Byte => self.faulting().load(W::B8, to, from),
            _ => self.faulting().load_swapped(W::B16, to, from),
        }
    }

    pub(super) fn fetch_zero_extended(&mut self, size: Size, to: Reg, from: Mem) {
        if let (Size::Long, Some(holder)) = (size, self.asm.swapped_copy(from)) {
            return self.copy(size, to.into(), Value::At(holder.into()));
        }
        let may_rotate = size == Size::Word && self.try_to_release_host_flags();
        self.faulting().movzx(width(size), to, from);
        match size {
            Size::Byte => {}
            Size::Word if may_rotate => self.asm.shift(Shift::Rol, W::B16, to, 8),
            Size::Word => {
                self.asm.bswap(W::B32, to);
                self.asm.rorx(W::B32, to, to, 16);
            }
            _ => self.asm.bswap(W::B32, to),
        }
    }

    /// Loads an operand into RAX in the guest's byte order.
    pub(super) fn fetch_unswapped(&mut self, size: Size, operand: &Operand) {
        let from = self.memory(operand, size.bytes());
        self.claim_rax();
        self.faulting().movzx(width(size), RAX, from);
    }

    /// Loads 32 or 64 bits. `movbe` would do, but AMD's cores forward a recent store to it far more slowly.
    pub(super) fn fetch_swapped(&mut self, width: W, to: Reg, from: Mem) {
        self.faulting().load(width, to, from);
        self.asm.bswap(width, to);
    }

    pub(super) fn put(&mut self, size: Size, to: Mem, value: Value) {
        match value {
            Value::Constant(value) => {
                let swapped = value.swap_bytes() >> (32 - 8 * size.bytes());
                self.faulting().store_constant(width(size), to, swapped as i32);
            }
            Value::At(place) => {
                let host = self.in_register(self.asm.nearest(place));
                if size == Size::Byte {
                    self.faulting().store(W::B8, to, host)
                } else {
                    self.faulting().store_swapped(width(size), to, host)
                }
            }
        }
    }

    /// A host register that holds what `place` does: its own, or RAX.
    pub(super) fn in_register(&mut self, place: Rm) -> Reg {
        let Rm::Reg(host) = place else {
            self.claim_rax();
            self.asm.load(W::B32, RAX, place);
            return RAX;
        };
        host
    }

    /// The value of a source operand. Bits above its size may be anything.
    pub(super) fn source(&mut self, operand: &Operand, size: Size) -> Value {
        match *operand {
            Operand::Immediate(value) => Value::Constant(value),
            Operand::Register(register) => {
                let known = pinned(register).is_none().then(|| self.known(register)).flatten();
                known.map_or_else(
                    || Value::At(self.current(register)),
                    |value| Value::Constant(value & mask(size)),
                )
            }
            _ => {
                let from = self.memory(operand, size.bytes());
                self.claim_rax();
                self.fetch(size, RAX, from);
                Value::At(RAX.into())
            }
        }
    }

    /// The value of a source operand, sign-extended to a long.
    pub(super) fn signed_source(&mut self, operand: &Operand, size: Size) -> Value {
        match self.source(operand, size) {
            Value::Constant(value) => Value::Constant(signed(size, value) as u32),
            Value::At(place) if size != Size::Long => {
                self.claim_rax();
                self.asm.movsx(W::B32, width(size), RAX, place);
                Value::At(RAX.into())
            }
            whole => whole,
        }
    }

    pub(super) fn copy(&mut self, size: Size, to: Rm, value: Value) {
        match (to, value) {
            (_, Value::Constant(value)) => self.asm.store_constant(width(size), to, value as i32),
            (_, Value::At(from)) if from == to => {}
            (Rm::Reg(host), Value::At(from)) => self.asm.load(width(size), host, from),
            (_, Value::At(Rm::Reg(host))) => self.asm.store(width(size), to, host),
            (_, Value::At(from)) => {
                let host = if let Rm::Reg(host) = self.asm.nearest(from) { host } else { RCX };
                self.asm.load(W::B32, host, from);
                self.asm.store(width(size), to, host);
            }
        }
    }

    /// Runs `change` on a guest register's host register or, if it has none, on RCX. A chain of changes in
    /// memory would wait for each store.
    pub(super) fn change_register(&mut self, register: Register, change: impl FnOnce(&mut Self, Reg)) {
        let host = pinned(register).unwrap_or(RCX);
        self.copy(Size::Long, host.into(), Value::At(home(register)));
        change(self, host);
        self.copy(Size::Long, home(register), Value::At(host.into()));
    }

    /// Writes the low part of a register. One that lives in memory is stored whole, since a load that is
    /// wider than the last store has to wait for that to reach the cache.
    pub(super) fn set_register(&mut self, size: Size, register: Register, value: Value) {
        if size == Size::Long || pinned(register).is_some() {
            return self.copy(size, home(register), value);
        }
        let spare = if value == Value::At(RCX.into()) { RAX } else { RCX };
        if spare == RAX {
            self.claim_rax();
        }
        self.asm.load(W::B32, spare, home(register));
        self.copy(size, spare.into(), value);
        self.asm.store(W::B32, home(register), spare);
    }
}
