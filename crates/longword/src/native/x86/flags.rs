//! Condition codes: kept where they arise, and moved only when something needs them elsewhere.

use std::mem::offset_of;

use longword_isa::{Condition, Flags, Register, Size};

use super::encoder::{Alu, Cc, Mem, Plain, RAX, Rm, Shift, Unary, W};
use super::operands::home;
use super::trampolines::{STATE, field};
use super::{Emitter, width};
use crate::execute::alu::{mask, signed};
use crate::native::snapshot::{EACH_FLAG, Holder, Home, Witness};
use crate::state::State;

pub(super) fn stored(flag: Flags) -> Mem {
    field(match flag {
        Flags::N => offset_of!(State, ccr.n),
        Flags::Z => offset_of!(State, ccr.z),
        Flags::V => offset_of!(State, ccr.v),
        Flags::C => offset_of!(State, ccr.c),
        _ => offset_of!(State, ccr.x),
    })
}

fn when_set(flag: Flags) -> Cc {
    match flag {
        Flags::N => Cc::S,
        Flags::Z => Cc::E,
        Flags::V => Cc::O,
        _ => Cc::B,
    }
}

fn each(flags: Flags) -> impl Iterator<Item = Flags> {
    EACH_FLAG.into_iter().filter(move |&flag| flags.intersects(flag))
}

impl Emitter<'_> {
    fn flags_at(&self, home: Home) -> Flags {
        self.pending.flags.at(home)
    }

    pub(super) fn is_live_after(&self, flags: Flags) -> bool {
        self.node.live_out.intersects(flags)
    }

    /// Whether the host's flags can be overwritten at no cost.
    pub(super) fn host_flags_are_free(&self) -> bool {
        !self.live.intersects(self.flags_at(Home::Host))
    }

    /// Stores the live flags that only the host holds, before its flags are overwritten.
    pub(super) fn release_host_flags(&mut self) {
        self.store_from_host(self.live & self.flags_at(Home::Host));
        self.pending.in_host = Flags::NONE;
    }

    /// The same, at a point past which the old flags that this instruction overwrites cannot be seen.
    pub(super) fn clobber(&mut self) {
        self.live = self.kept;
        self.release_host_flags();
    }

    fn store_from_host(&mut self, flags: Flags) {
        each(flags).for_each(|flag| self.asm.set(when_set(flag), stored(flag)));
        self.pending.flags.set(flags, Home::Stored);
    }

    /// Brings flags to their bytes in the state.
    pub(super) fn store_flags(&mut self, flags: Flags) {
        self.store_from_host(
            flags & (self.flags_at(Home::Host) | (self.flags_at(Home::Witness) & self.pending.in_host)),
        );
        if flags.intersects(self.flags_at(Home::Witness)) {
            self.test_witness();
            self.store_from_host(flags & self.flags_at(Home::Witness));
        }
        let (mut constants, set) = (flags - self.flags_at(Home::Stored), self.flags_at(Home::Constant(true)));
        if (constants - set) & (Flags::V | Flags::C) == Flags::V | Flags::C {
            self.asm.store_constant(W::B16, stored(Flags::V), 0);
            constants = constants - Flags::V - Flags::C;
        }
        each(constants)
            .for_each(|flag| self.asm.store_constant(W::B8, stored(flag), set.intersects(flag).into()));
        self.pending.flags.set(flags, Home::Stored);
    }

    /// The flags that testing the witness would get right.
    fn given_by_test(&self) -> Flags {
        self.flags_at(Home::Witness) | (self.flags_at(Home::Constant(false)) & (Flags::V | Flags::C))
    }

    fn test_witness(&mut self) {
        self.release_host_flags();
        let Witness { holder, size } = self.pending.flags.witness;
        if holder == Holder::SwappedScratch {
            match size {
                Size::Word => self.asm.shift(Shift::Rol, W::B16, RAX, 8),
                _ => self.asm.bswap(W::B32, RAX),
            }
            self.pending.flags.witness.holder = Holder::Scratch;
        }
        match if let Holder::Guest(register) = holder { self.asm.nearest(home(register)) } else { RAX.into() }
        {
            Rm::Reg(register) => self.asm.test(width(size), register, register),
            place => self.asm.alu_constant(Alu::Cmp, width(size), place, 0),
        }
        self.pending.in_host = self.given_by_test();
    }

    /// Finds another home for those of `needed` that depend on something that is about to change.
    fn detach(&mut self, is_changing: impl Fn(Holder) -> bool, needed: Flags) {
        let dependent = self.flags_at(Home::Witness);
        if is_changing(self.pending.flags.witness.holder) && needed.intersects(dependent) {
            if !((dependent & (needed | self.live)) - self.pending.in_host).is_empty() {
                self.test_witness();
            }
            self.pending.flags.set(dependent, Home::Host);
        }
    }

    /// To be called before a register's host value changes while this instruction may still fault.
    pub(super) fn before_adjusting(&mut self, register: Register) {
        self.detach(|holder| holder == Holder::Guest(register), self.live);
    }

    /// To be called before the instruction writes its result to a register.
    pub(super) fn before_writing(&mut self, register: Register) {
        self.detach(|holder| holder == Holder::Guest(register), self.kept);
    }

    pub(super) fn claim_rax(&mut self) {
        if !std::mem::replace(&mut self.rax_is_busy, true) {
            self.detach(|holder| !matches!(holder, Holder::Guest(_)), self.live);
        }
    }

    pub(super) fn rax_is_free(&self) -> bool {
        !self.rax_is_busy
            && (matches!(self.pending.flags.witness.holder, Holder::Guest(_))
                || !self.live.intersects(self.flags_at(Home::Witness)))
    }

    /// Makes the host's flags hold those of N, Z, V and C that are `needed`. RAX must not be busy.
    pub(super) fn flags_to_host(&mut self, needed: Flags) {
        let needed = needed & Flags::NZVC;
        let covered_by = |given: Flags| (needed - given).is_empty();
        if covered_by(self.pending.in_host) {
            return;
        }
        let (set, clear) = (self.flags_at(Home::Constant(true)), self.flags_at(Home::Constant(false)));
        let given_by_constant = |ones: Flags| ((set & ones) | (clear - ones)) & Flags::NZVC;
        if let Some(ones) =
            [Flags::NONE, Flags::Z, Flags::N].into_iter().find(|&ones| covered_by(given_by_constant(ones)))
        {
            self.release_host_flags();
            match ones {
                Flags::NONE => self.asm.test(W::B64, STATE, STATE),
                Flags::Z => self.asm.alu(Alu::Cmp, W::B32, RAX, RAX),
                _ => self.asm.alu_constant(Alu::Cmp, W::B8, field(offset_of!(State, gate.minus_one)), 0),
            }
            self.pending.in_host = given_by_constant(ones);
        } else if self.pending.flags.witness.holder == Holder::SwappedScratch
            && covered_by(self.given_by_test() - Flags::N)
        {
            // Zero is zero in either byte order.
            self.release_host_flags();
            self.asm.test(W::B32, RAX, RAX);
            self.pending.in_host = self.given_by_test() - Flags::N;
        } else if covered_by(self.given_by_test()) {
            self.test_witness();
        } else {
            self.compose_flags(needed);
        }
    }

    /// The general case of [`flags_to_host`](Self::flags_to_host): N, Z and C by way of AH, and V by an addition.
    fn compose_flags(&mut self, needed: Flags) {
        let by_ah = needed - Flags::V;
        if (by_ah - self.pending.in_host).is_empty()
            && self.pending.flags.home(Flags::V) != Home::Host
            && self.rax_is_free()
        {
            let in_host = self.pending.in_host | Flags::V;
            self.asm.plain(Plain::Lahf);
            self.overflow_then_ah();
            self.pending.in_host = in_host;
            return;
        }
        if (by_ah - self.given_by_test()).is_empty()
            && matches!(self.pending.flags.witness.holder, Holder::Guest(_))
        {
            self.test_witness();
            return self.compose_flags(needed);
        }
        let in_rax = if self.rax_is_free() { Flags::NONE } else { self.flags_at(Home::Witness) };
        self.store_flags(by_ah | in_rax);
        self.release_host_flags();
        self.asm.movzx(W::B8, RAX, stored(Flags::Z));
        if by_ah.intersects(Flags::N) {
            self.asm.alu_load(Alu::Add, W::B8, RAX, stored(Flags::N));
            self.asm.alu_load(Alu::Add, W::B8, RAX, stored(Flags::N));
        }
        self.asm.shift(Shift::Shl, W::B8, RAX, 6);
        if by_ah.intersects(Flags::C) {
            self.asm.alu_load(Alu::Or, W::B8, RAX, stored(Flags::C));
        }
        self.asm.copy_al_to_ah();
        self.overflow_then_ah();
        self.pending.in_host = needed;
    }

    fn overflow_then_ah(&mut self) {
        if self.pending.flags.home(Flags::V) == Home::Stored {
            self.asm.load(W::B8, RAX, stored(Flags::V));
            self.asm.alu_constant(Alu::Add, W::B8, RAX, 127);
        } else {
            self.asm.test(W::B32, RAX, RAX);
        }
        self.asm.plain(Plain::Sahf);
    }

    /// Puts the live ones of these flags where [`Pending::nothing`](super::Pending::nothing) has them.
    pub(super) fn settle_flags(&mut self, live: Flags) {
        self.store_flags(live & Flags::X);
        self.flags_to_host(live);
    }

    /// The host condition that stands for a guest one other than T and F.
    pub(super) fn condition(&mut self, condition: Condition) -> Cc {
        self.flags_to_host(condition.reads());
        use Cc::*;
        [A, Be, Ae, B, Ne, E, No, O, Ns, S, Ge, L, G, Le][condition as usize - Condition::Hi as usize]
    }

    /// Makes the host's carry hold X. This may use RAX and overwrite the host's other flags.
    pub(super) fn extend_to_carry(&mut self) {
        if !self.pending.in_host.intersects(Flags::X) {
            self.claim_rax();
            self.release_host_flags();
            self.asm.movzx(W::B8, RAX, stored(Flags::X));
            self.asm.unary(Unary::Neg, W::B32, RAX);
        }
    }

    /// Notes that the host instruction just emitted has set these flags.
    pub(super) fn set_by_host(&mut self, flags: Flags) {
        self.pending.flags.set(flags, Home::Host);
        self.pending.in_host = flags;
    }

    /// Notes that flags have a new value, which the host's do not hold.
    pub(super) fn set_flags(&mut self, flags: Flags, home: Home) {
        self.pending.flags.set(flags, home);
        self.pending.in_host = self.pending.in_host - flags;
    }

    /// Notes that N and Z can be had from a value.
    pub(super) fn witness(&mut self, holder: Holder, size: Size) {
        self.pending.flags.set(Flags::N | Flags::Z, Home::Witness);
        self.pending.flags.witness = Witness { holder, size };
    }

    /// Notes the flags of a move or a logical operation. No code is needed until someone looks.
    pub(super) fn set_logical(&mut self, holder: Holder, size: Size) {
        self.set_flags(Flags::NZVC, Home::Constant(false));
        self.witness(holder, size);
    }

    pub(super) fn set_logical_constant(&mut self, value: u32, size: Size) {
        self.set_flags(Flags::NZVC, Home::Constant(false));
        self.set_flags(Flags::N, Home::Constant(signed(size, value) < 0));
        self.set_flags(Flags::Z, Home::Constant(value & mask(size) == 0));
    }
}
