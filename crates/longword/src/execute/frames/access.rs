//! The frames of bus errors and address errors: what they tell the guest's handler, and what the handler answers.

use longword_isa::{Core, Decoded, Model, Op, Operand};

use super::format::FrameBody;
use crate::execute::Machine;
use crate::execute::machine::{is_at_pc, is_indirect};
use crate::state::CompletedCycle;
use crate::{Access, AccessKind, Control, Vector};

/// Offsets in the 68010's frame, and bits of its special status word.
mod format_8 {
    pub const STATUS: usize = 0x08;
    pub const ADDRESS: usize = 0x0a;
    pub const DATA_OUTPUT: usize = 0x10;
    pub const DATA_INPUT: usize = 0x14;
    pub const INSTRUCTION_INPUT: usize = 0x18;

    pub const RERUN_BY_SOFTWARE: u16 = 1 << 15;
    pub const INSTRUCTION_FETCH: u16 = 1 << 13;
    pub const DATA_FETCH: u16 = 1 << 12;
    pub const READ_MODIFY_WRITE: u16 = 1 << 11;
    pub const BYTE: u16 = 1 << 9;
    pub const READ: u16 = 1 << 8;
}

/// Offsets and status bits of the long frame of the 68020 and 68030. The short one, format A, is its first 32 bytes.
mod format_b {
    pub const STATUS: usize = 0x0a;
    pub const STAGE_B: usize = 0x0e;
    pub const ADDRESS: usize = 0x10;
    pub const DATA_OUTPUT: usize = 0x18;
    pub const STAGE_B_ADDRESS: usize = 0x24;
    pub const DATA_INPUT: usize = 0x2c;

    pub const FAULT_ON_B: u16 = 1 << 14;
    pub const RERUN_C: u16 = 1 << 13;
    pub const RERUN_B: u16 = 1 << 12;
    pub const DATA_FAULT: u16 = 1 << 8;
    pub const READ_MODIFY_WRITE: u16 = 1 << 7;
    pub const READ: u16 = 1 << 6;
}

/// Offsets and status bits of the 68040's access error frame.
mod format_7 {
    pub const EFFECTIVE_ADDRESS: usize = 0x08;
    pub const STATUS: usize = 0x0c;
    pub const ADDRESS: usize = 0x14;

    pub const MISALIGNED: u16 = 1 << 11;
    pub const BY_MMU: u16 = 1 << 10;
    pub const LOCKED: u16 = 1 << 9;
    /// The size and the transfer type of a `MOVE16`, and the type of a `MOVES` to neither code nor data.
    pub const LINE: u16 = 3 << 5 | 1 << 3;
    pub const ALTERNATE_SPACE: u16 = 2 << 3;
    pub const READ: u16 = 1 << 8;
}

/// A bus cycle that failed.
#[derive(Clone, Copy)]
pub(super) struct FailedCycle {
    pub access: Access,
    /// On the 68040, this includes the transfer type.
    pub function_code: u16,
    /// Whether it belongs to the indivisible part of `TAS`, `CAS` or `CAS2`.
    pub is_locked: bool,
}

fn bit_if(holds: bool, bit: u16) -> u16 {
    if holds { bit } else { 0 }
}

impl FailedCycle {
    /// The frame of a model after the 68000. A write gets the 68020's short frame unless `needs_room`.
    pub fn frame_body(self, model: Model, vector: Vector, needs_room: bool) -> FrameBody {
        let Access { address, kind, bytes, value, lead, is_refused_by_mmu } = self.access;
        let (is_read, is_fetch) = (kind != AccessKind::Write, kind == AccessKind::Fetch);
        let bytes_left = bytes.saturating_sub(lead);
        match model.core() {
            Core::M68010 => {
                use format_8::*;
                let status = bit_if(is_fetch, INSTRUCTION_FETCH)
                    | bit_if(kind == AccessKind::Read, DATA_FETCH)
                    | bit_if(self.is_locked, READ_MODIFY_WRITE)
                    | bit_if(bytes == 1, BYTE)
                    | bit_if(is_read, READ);
                let output = if bytes_left > 2 { value >> 16 } else { value };
                (FrameBody::new(8).with_word(STATUS, status | self.function_code))
                    .with_long(ADDRESS, address)
                    .with_word(DATA_OUTPUT, output as u16)
            }
            Core::M68020 | Core::M68030 if is_fetch => {
                use format_b::*;
                // An odd address is refused before the bus is tried. Its word is wanted in stage C, and the next in B.
                let (status, stage_b) = match vector {
                    Vector::BUS_ERROR => (FAULT_ON_B | RERUN_B, address),
                    _ => (RERUN_C | RERUN_B, address.wrapping_add(2)),
                };
                FrameBody::new(0xb)
                    .with_word(STATUS, status | self.function_code)
                    .with_long(STAGE_B_ADDRESS, stage_b)
            }
            Core::M68020 | Core::M68030 => {
                use format_b::*;
                let status = DATA_FAULT
                    | bit_if(self.is_locked, READ_MODIFY_WRITE)
                    | bit_if(is_read, READ)
                    | u16::from(bytes_left & 3) << 4;
                FrameBody::new(if is_read || needs_room { 0xb } else { 0xa })
                    .with_word(STATUS, status | self.function_code)
                    .with_long(ADDRESS, address)
                    .with_long(DATA_OUTPUT, value)
            }
            _ if vector == Vector::ADDRESS_ERROR => FrameBody::new(2).with_long(0x08, address & !1),
            _ => {
                use format_7::*;
                // The fault address is that of the operand's first byte, whichever part of it has failed.
                let start = address.wrapping_sub(lead.into());
                let status = bit_if(lead > 0 && is_refused_by_mmu, MISALIGNED)
                    | bit_if(is_refused_by_mmu, BY_MMU)
                    | bit_if(self.is_locked, LOCKED)
                    | bit_if(is_read, READ)
                    | u16::from(bytes & 3) << 5;
                (FrameBody::new(7).with_word(STATUS, status | self.function_code))
                    .with_long(EFFECTIVE_ADDRESS, start)
                    .with_long(ADDRESS, start)
            }
        }
    }
}

impl FrameBody {
    /// The failed cycle, if the guest's handler says that it has completed the cycle in software.
    pub(super) fn handled(&self, kind: AccessKind) -> Option<CompletedCycle> {
        let (is_done, address, value) = match (self.format, kind) {
            (8, _) => {
                use format_8::*;
                let input = if kind == AccessKind::Fetch { INSTRUCTION_INPUT } else { DATA_INPUT };
                (self.word(STATUS) & RERUN_BY_SOFTWARE != 0, self.long(ADDRESS), self.word(input).into())
            }
            (_, AccessKind::Fetch) => {
                use format_b::*;
                (self.word(STATUS) & RERUN_B == 0, self.long(STAGE_B_ADDRESS), self.word(STAGE_B).into())
            }
            _ => {
                use format_b::*;
                (self.word(STATUS) & DATA_FAULT == 0, self.long(ADDRESS), self.long(DATA_INPUT))
            }
        };
        is_done.then_some(CompletedCycle { address, kind, value })
    }
}

impl Machine<'_> {
    pub(super) fn failed_cycle(&self, access: Access, culprit: Option<&Decoded>) -> FailedCycle {
        let (op, operands) = culprit.map_or((Op::Nop, [Operand::None; 3]), |culprit| {
            (culprit.instruction.op, culprit.instruction.operands)
        });
        let is_read = access.kind == AccessKind::Read;
        // The 68040 reads operands at the PC through its data cache.
        let reads_program = is_read && !self.state.model.is_68040() && operands.iter().any(is_at_pc);
        let space = if reads_program || access.kind == AccessKind::Fetch { 2 } else { 1 };
        let function_code = match op {
            Op::Moves if access.kind != AccessKind::Fetch => {
                let code = self.state.control(if is_read { Control::Sfc } else { Control::Dfc }) as u16;
                match code & 3 {
                    _ if !self.state.model.is_68040() => code,
                    1 | 2 => code & 4 | 1,
                    _ => format_7::ALTERNATE_SPACE | code,
                }
            }
            Op::Move16 if access.kind != AccessKind::Fetch => {
                format_7::LINE | u16::from(self.state.is_supervisor()) << 2 | space
            }
            _ => u16::from(self.state.is_supervisor()) << 2 | space,
        };
        let is_locked = matches!(op, Op::Tas | Op::Cas | Op::Cas2)
            && (access.kind == AccessKind::Write || is_read && !operands.iter().any(is_indirect));
        FailedCycle { access, function_code, is_locked }
    }
}
