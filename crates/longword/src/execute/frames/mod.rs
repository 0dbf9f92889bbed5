//! Exception stack frames, and the return from them.

mod access;
mod continuation;
mod format;
mod unfinished;

use access::FailedCycle;
use format::{FrameBody, THROWAWAY};
use longword_isa::{DecodeError, Decoded, MAX_LENGTH, Model, Op, Operand, Register, Size, decode};

use crate::execute::{Abort, Machine, Outcome};
use crate::state::{Activity, Log, sr};
use crate::{AccessKind, Exception, Vector};

/// Decodes the instruction at `pc`, and asks for no more words than it has. `None` if it is illegal.
fn read_instruction(
    model: Model,
    pc: u32,
    mut word_at: impl FnMut(u32) -> Outcome<u16>,
) -> Outcome<Option<Decoded>> {
    let mut bytes = [0; MAX_LENGTH];
    for known in (0..MAX_LENGTH).step_by(2) {
        bytes[known..known + 2].copy_from_slice(&word_at(pc.wrapping_add(known as u32))?.to_be_bytes());
        match decode(model, pc, &bytes[..known + 2]) {
            Err(DecodeError::Truncated) => {}
            decoded => return Ok(decoded.ok()),
        }
    }
    Ok(None)
}

impl Machine<'_> {
    /// Stacks a frame that returns to the current PC, and goes to the guest's handler.
    pub fn enter_exception(&mut self, exception: &Exception, interrupt_level: Option<u8>) -> Outcome {
        let (model, mut exception) = (self.state.model, *exception);
        let (body, failed) = match self.describe_access_fault(&mut exception) {
            Some((body, cycle)) => (body, Some(cycle)),
            None if interrupt_level.is_some() => (FrameBody::new(0), None),
            None => (self.describe(&exception)?, None),
        };
        let status = self.state.sr();
        let mut entered = status & !sr::TRACE | sr::SUPERVISOR;
        if let Some(level) = interrupt_level {
            entered = entered & !sr::INTERRUPT_MASK | u16::from(level) << 8;
        }
        self.set_sr(entered);
        self.state.activity = Activity::Running;
        self.push_frame(exception.vector, body, status)?;
        if let (Model::M68000, Some(FailedCycle { access, function_code, .. })) = (model, failed) {
            let is_read = u16::from(access.kind != AccessKind::Write);
            self.push(Size::Word, exception.opcode.into())?;
            self.push(Size::Long, access.address)?;
            self.push(Size::Word, (exception.opcode & 0xffe0 | is_read << 4 | function_code).into())?;
        }
        if interrupt_level.is_some() && entered & sr::MASTER != 0 {
            self.set_sr(entered & !sr::MASTER);
            self.push_frame(exception.vector, FrameBody::new(THROWAWAY), status | sr::SUPERVISOR)?;
        }
        let handler = self.load(self.state.vector_address(exception.vector), Size::Long)?;
        self.jump(handler)
    }

    fn describe(&mut self, exception: &Exception) -> Outcome<FrameBody> {
        let model = self.state.model;
        Ok(match exception.vector {
            Vector::ZERO_DIVIDE
            | Vector::CHK
            | Vector::TRAPCC
            | Vector::TRACE
            | Vector::MMU_CONFIGURATION
                if model.is_32_bit() =>
            {
                FrameBody::new(2).with_long(0x08, exception.pc)
            }
            // A post-instruction exception, which only a store takes.
            vector if Vector::FLOAT.contains(&vector) && self.state.pc != exception.pc => {
                if model.is_68040() {
                    FrameBody::new(3).with_long(0x08, self.state.fpu.trap_address)
                } else {
                    FrameBody::new(9).with_long(0x08, exception.pc)
                }
            }
            Vector::F_LINE if model.is_68040() && !model.has_fpu() => self.missing_fpu(exception)?,
            _ => FrameBody::new(0),
        })
    }

    /// Describes a bus error or an address error, and brings the registers to where its frame expects them.
    fn describe_access_fault(&mut self, exception: &mut Exception) -> Option<(FrameBody, FailedCycle)> {
        let (model, access, pc) = (self.state.model, exception.access?, exception.pc);
        let is_undone = pc == self.state.pc;
        let (culprit, log) = match self.state.journal.suspended.take() {
            _ if !is_undone => (None, Log::default()),
            Some(suspended) if (suspended.pc, suspended.access) == (pc, access) => {
                (suspended.decoded, suspended.log)
            }
            _ => (self.peek_instruction(exception), Log::default()),
        };
        if let (Vector::ADDRESS_ERROR, Some(culprit)) = (exception.vector, &culprit) {
            if model == Model::M68000 {
                self.redo_until_address_error(culprit, exception);
            } else if (culprit.instruction.op, access.kind) == (Op::Rte, AccessKind::Fetch)
                && !model.is_68040()
            {
                self.redo_return_to(access.address, log);
            }
        }
        let cycle = self.failed_cycle(exception.access?, culprit.as_ref());
        let body = cycle.frame_body(model, exception.vector, log.progress.read > 0);
        let is_odd_jump = exception.vector == Vector::ADDRESS_ERROR && access.kind == AccessKind::Fetch;
        if !is_undone || is_odd_jump {
            return Some((body, cycle));
        }
        Some((self.stack_journal(body, cycle, log, culprit.as_ref()), cycle))
    }

    /// Before the 68040, an `RTE` has popped its frame and loaded SR by the time that it meets an odd PC. This does
    /// nothing if the odd address was not the frame's, but the vector of an exception that `RTE` took.
    ///
    /// A frame in a device is replayed from `log`, so that the device sees each read once.
    fn redo_return_to(&mut self, odd: u32, log: Log) {
        let stack = self.state[Register::SP];
        if !self.state.is_supervisor() || (log.progress.read == 0 && self.memory.is_device(stack)) {
            return;
        }
        self.state.journal.begin_replay(log, None);
        let popped = self.unwatched(Self::pop_frame);
        self.state.journal.end_replay();
        match popped {
            Ok((status, pc, _)) if pc == odd => self.set_sr(status),
            _ => self.state[Register::SP] = stack,
        }
    }

    /// Makes reads that the chip does not make, and that watchpoints therefore must not report.
    fn unwatched<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let hits = self.memory.watchpoints.hits.len();
        let result = read(self);
        self.memory.watchpoints.hits.truncate(hits);
        result
    }

    /// Reads a word unless a device would notice.
    fn peek(&mut self, address: u32) -> Outcome<u16> {
        if self.memory.is_device(address) {
            return Err(Abort::ILLEGAL);
        }
        self.unwatched(|machine| machine.read_bus(address, Size::Word, AccessKind::Read))
            .map(|word| word as u16)
    }

    /// The instruction of an exception that the general path did not raise.
    fn peek_instruction(&mut self, exception: &Exception) -> Option<Decoded> {
        let decoded = read_instruction(self.state.model, exception.pc, |address| self.peek(address));
        decoded.ok()?.filter(|decoded| decoded.opcode == exception.opcode)
    }

    /// The 68LC040 steps over an FPU instruction, and tells an emulator where it and its operand are.
    fn missing_fpu(&mut self, &Exception { pc, opcode, .. }: &Exception) -> Outcome<FrameBody> {
        if pc != self.state.pc {
            return Ok(FrameBody::new(0));
        }
        // Only the first word has been fetched so far.
        let word_at = |address| match address == pc {
            true => Ok(opcode),
            false => self.read_bus(address, Size::Word, AccessKind::Fetch).map(|word| word as u16),
        };
        let Some(decoded) = read_instruction(Model::M68040, pc, word_at)? else {
            return Ok(FrameBody::new(0));
        };
        let registers = self.state.registers;
        let place = decoded.instruction.operands.into_iter().find(Operand::is_memory);
        let address = place.map(|place| self.address(&place, decoded.instruction.size.bytes()));
        self.state.registers = registers;
        let address = match address {
            Some(Err(fault @ Abort::Fault(_, Some(_)))) => return Err(fault),
            _ => address.and_then(Result::ok).unwrap_or(0),
        };
        self.state.pc = decoded.next();
        Ok(FrameBody::new(4).with_long(0x08, address).with_long(0x0c, pc))
    }

    fn push_frame(&mut self, vector: Vector, mut body: FrameBody, status: u16) -> Outcome {
        let model = self.state.model;
        if model != Model::M68000 {
            for &word in body.words(model).unwrap_or_default().iter().rev() {
                self.push(Size::Word, u16::from_be_bytes(word).into())?;
            }
            self.push(Size::Word, (body.format << 12 | u16::from(vector.0) << 2).into())?;
        }
        self.push_pc_and_status(status)
    }

    /// The status register, the PC and the rest of the frame at A7, which is popped.
    fn pop_frame(&mut self) -> Outcome<(u16, u32, FrameBody)> {
        let (status, pc) = (self.pop_status()?, self.pop(Size::Long)?);
        let model = self.state.model;
        let mut body =
            FrameBody::new(if model == Model::M68000 { 0 } else { self.pop(Size::Word)? as u16 >> 12 });
        let holds_instruction = body.holds_instruction();
        let words = body.words(model).ok_or(Abort::Fault(Vector::FORMAT_ERROR, None))?;
        if holds_instruction {
            for word in words {
                *word = (self.pop(Size::Word)? as u16).to_be_bytes();
            }
        } else {
            self.state[Register::SP] = self.state[Register::SP].wrapping_add(size_of_val(words) as u32);
        }
        if !body.has_own_version() {
            return Err(Abort::Fault(Vector::FORMAT_ERROR, None));
        }
        Ok((status, pc, body))
    }

    /// Pops a frame and goes to its PC, where any instruction that faulted starts again.
    pub fn return_from_exception(&mut self) -> Outcome {
        self.leave_frame().map(drop)
    }

    /// `RTE`
    pub fn return_and_continue(&mut self) -> Outcome {
        self.leave_frame().and_then(|body| self.continue_from(&body))
    }

    fn leave_frame(&mut self) -> Outcome<FrameBody> {
        let (status, pc, body) = self.pop_frame()?;
        if body.format != THROWAWAY {
            self.jump(pc)?;
            self.set_sr(status);
            return Ok(body);
        }
        // The real frame is on the stack that this one selects. If that fails, or is another throwaway frame, the
        // instruction ends here and runs again: so a fault undoes only its own half, and a chain cannot hang the host.
        let again = self.state.pc.wrapping_sub(2);
        self.set_sr(status);
        let stack = self.state[Register::SP];
        match self.pop_frame() {
            Ok((status, pc, real)) if real.format != THROWAWAY && self.jump(pc).is_ok() => {
                self.set_sr(status);
                Ok(real)
            }
            _ => {
                (self.state[Register::SP], self.state.pc) = (stack, again);
                Ok(body)
            }
        }
    }
}
