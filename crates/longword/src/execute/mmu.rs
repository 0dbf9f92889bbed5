//! The instructions that manage the MMU, and `MOVES`.

use longword_isa::{Decoded, Op, Operand, Register, Size};

use super::alu::signed;
use super::machine::Location;
use super::{Abort, Machine, Outcome};
use crate::bus::{Flush, FunctionCode, LogicalAccess, is_consistent};
use crate::{Control, Vector};

/// The bit of the 68030's TC that turns translation on.
const ENABLE: u32 = 1 << 31;
/// The bits that the 68030's TC has. The others read as zero.
const TC_BITS: u32 = 0x83ff_ffff;
/// The field of a root pointer's high half that is zero if it is invalid.
const DESCRIPTOR_TYPE: u32 = 3;

/// Bits of the 68030's extension words.
const KEEPS_CACHE: u16 = 1 << 8;
const IS_READ: u16 = 1 << 9;

impl Machine<'_> {
    pub(super) fn move_in_space(&mut self, from: &Operand, to: &Operand, size: Size) -> Outcome {
        // The address is computed first, since `MOVES An,(An)+` stores the incremented register.
        let is_load = from.is_memory();
        let address = self.address(if is_load { from } else { to }, size.bytes())?;
        let stored = if is_load { None } else { Some(self.read(from, size)?) };
        let code = self.state.control(if is_load { Control::Sfc } else { Control::Dfc });
        self.memory.begin_moves(FunctionCode(code as u8), address);
        let outcome = match stored {
            Some(value) => self.put(Location::Memory(address), size, value).map(|()| value),
            None => self.load(address, size),
        };
        self.memory.end_moves(self.state);
        match (*to, outcome?) {
            (Operand::Register(register), value) if register.is_address() => {
                self.write(to, Size::Long, signed(size, value) as u32)
            }
            (Operand::Register(_), value) => self.write(to, size, value),
            _ => Ok(()),
        }
    }

    pub(super) fn manage_mmu(&mut self, decoded: &Decoded) -> Outcome {
        let [first, second, third] = &decoded.instruction.operands;
        if self.state.model.is_68040() {
            return self.manage_68040(decoded.instruction.op, decoded.opcode, first);
        }
        let (code, is_write) = (self.function_code(first), decoded.extension & IS_READ == 0);
        match (decoded.instruction.op, *second, *third) {
            (Op::Pmove, ..) => return self.move_mmu(first, second, decoded.extension & KEEPS_CACHE == 0),
            (Op::Pflush, Operand::Immediate(mask), place) => {
                let matches = |is_supervisor| mask & 4 == 0 || code.is_supervisor() == is_supervisor;
                let address = place.is_memory().then(|| self.address(&place, 0)).transpose()?;
                self.memory.flush(Flush {
                    of_user: matches(false),
                    of_supervisor: matches(true),
                    address,
                    spares_global: false,
                });
            }
            (Op::Pflush, ..) => self.memory.flush(Flush::ALL),
            // A search of the ATC has no descriptor address to give.
            (_, _, Operand::SearchLevel(0, Some(_))) => return Err(Abort::Fault(Vector::F_LINE, None)),
            (_, place, Operand::SearchLevel(level, register)) => {
                let access = LogicalAccess { address: self.address(&place, 0)?, code, is_write };
                let found = self.memory.test_entry(self.state, access, level);
                self.state.set_control(Control::Mmusr, found.status);
                register.into_iter().for_each(|register| self.state[register] = found.last_descriptor);
            }
            (_, place, _) => {
                let access = LogicalAccess { address: self.address(&place, 0)?, code, is_write };
                self.memory.load_entry(self.state, access);
            }
        }
        Ok(())
    }

    /// The 68040's instructions differ by bits of their one word, and take their space from DFC.
    fn manage_68040(&mut self, op: Op, opcode: u16, place: &Operand) -> Outcome {
        let code = FunctionCode(self.state.control(Control::Dfc) as u8);
        let address = place.is_memory().then(|| self.address(place, 0)).transpose()?;
        if let (Op::Ptest, Some(address)) = (op, address) {
            let found = self
                .memory
                .load_entry(self.state, LogicalAccess { address, code, is_write: opcode & 1 << 5 == 0 });
            self.state.set_control(Control::Mmusr, found.status);
        } else {
            let [of_user, of_supervisor] =
                [false, true].map(|mode| address.is_none() || code.is_supervisor() == mode);
            self.memory.flush(Flush { of_user, of_supervisor, address, spares_global: opcode & 1 << 3 == 0 });
        }
        Ok(())
    }

    /// The five bits of a 68030's instruction name SFC, DFC, a data register or a constant.
    fn function_code(&self, operand: &Operand) -> FunctionCode {
        let code = match *operand {
            Operand::Immediate(0) => self.state.control(Control::Sfc),
            Operand::Immediate(1) => self.state.control(Control::Dfc),
            Operand::Immediate(field @ 8..16) => self.state[Register::ALL[field as usize - 8]],
            Operand::Immediate(field) => field,
            _ => 0,
        };
        FunctionCode(code as u8 & 7)
    }

    fn move_mmu(&mut self, from: &Operand, to: &Operand, flushes: bool) -> Outcome {
        let ((&Operand::Mmu(code), place) | (place, &Operand::Mmu(code))) = (from, to) else {
            return Err(Abort::ILLEGAL);
        };
        let has_mmu = self.state.model.has_mmu();
        let (registers, size): (&[Control], _) = match code {
            0x02 => (&[Control::Itt0], Size::Long),
            0x03 => (&[Control::Itt1], Size::Long),
            0x10 if has_mmu => (&[Control::Tc], Size::Long),
            0x12 if has_mmu => (&[Control::SrpHigh, Control::Srp], Size::Long),
            0x13 if has_mmu => (&[Control::CrpHigh, Control::Urp], Size::Long),
            0x18 => (&[Control::Mmusr], Size::Word),
            _ => return Err(Abort::Fault(Vector::F_LINE, None)),
        };
        let start = self.address(place, 0)?;
        let mut slots = [start, start.wrapping_add(4)].into_iter().zip(registers);
        if let Operand::Mmu(_) = from {
            return slots.try_for_each(|(address, &register)| {
                self.store(address, size, self.state.control(register))
            });
        }
        let mut values = [0; 2];
        for (value, (address, _)) in values.iter_mut().zip(slots) {
            *value = self.load(address, size)?;
        }
        if registers == [Control::Tc] {
            values[0] &= TC_BITS;
        }
        let is_invalid = match (registers[0], values[0]) {
            (Control::Tc, tc @ ENABLE..) if !is_consistent(tc) => {
                values[0] &= !ENABLE;
                true
            }
            (Control::SrpHigh | Control::CrpHigh, high) => high & DESCRIPTOR_TYPE == 0,
            _ => false,
        };
        registers.iter().zip(values).for_each(|(&register, value)| self.state.set_control(register, value));
        if registers[0].affects_mmu() {
            self.memory.configure(self.state);
            if flushes {
                self.memory.flush(Flush::ALL);
            }
        }
        if is_invalid { Err(Abort::Trap(Vector::MMU_CONFIGURATION)) } else { Ok(()) }
    }
}
