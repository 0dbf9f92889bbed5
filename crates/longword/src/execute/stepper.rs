//! Runs instructions one at a time, with nothing prepared beforehand.
//!
//! The common ones go by a table of operation words ([`quick`](super::quick)). The rest are decoded in full.
#![allow(unsafe_code)]

use longword_isa::{DecodeError, Decoded, Flow, MAX_LENGTH, Model, Op, decode, exception_cycles};

use super::clock::Clock;
use super::quick::{self, ExitKind, HandlerExit};
use super::{Abort, Machine};
use crate::bus::tlb::Direction;
use crate::bus::{Memory, Refused};
use crate::state::State;
use crate::{Access, AccessKind, Vector};

/// Straight-line code is looked up in the cache again each time that it crosses a multiple of this.
pub(crate) const LINE_BYTES: u32 = 64;
const DECODED_ENTRIES: usize = 256;

/// How an instruction that took no exception has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StepEnd {
    Next,
    /// By a branch, whether taken or not, or a jump or a return.
    Branch,
    /// By a jump or a call whose target may differ next time.
    Indirect,
    /// The status register may have changed.
    Status,
    /// By `RTE`, which also changes the status register.
    ExceptionReturn,
}

impl StepEnd {
    #[inline(always)]
    pub fn may_change_status(self) -> bool {
        matches!(self, Self::Status | Self::ExceptionReturn)
    }
}

/// An instruction that did not end normally.
pub(crate) struct Aborted {
    pub abort: Abort,
    pub pc: u32,
    pub opcode: u16,
}

#[derive(Clone, Copy)]
struct CachedDecode {
    bytes: [u8; MAX_LENGTH],
    decoded: Decoded,
}

pub(crate) struct Stepper {
    table: &'static quick::Table,
    /// Recently decoded instructions. Each is compared with memory when it is used.
    decoded: Vec<Option<CachedDecode>>,
    clock: Clock,
}

#[inline(always)]
fn fetch(state: &State, memory: &mut Memory, offset: usize) -> Result<u16, Abort> {
    if offset / 2 < state.fetched.count {
        return Ok(state.fetched.words[offset / 2]);
    }
    let address = state.pc.wrapping_add(offset as u32);
    let word = memory.tlb.load(address, 2).map_or_else(|| memory.fetch_slowly(state, address), Ok);
    word.map(|word| word as u16).map_err(|_| Abort::refused(memory))
}

impl Stepper {
    pub fn new(model: Model) -> Self {
        Self { table: quick::Table::of(model), decoded: Vec::new(), clock: Clock::default() }
    }

    /// Runs and counts the instruction at the PC.
    #[inline(always)]
    pub fn step(&mut self, state: &mut State, memory: &mut Memory) -> Result<StepEnd, Aborted> {
        let code = quick::Code::at(memory, state.pc, 0);
        self.step_at(state, memory, code, state.counts_cycles)
    }

    #[inline(always)]
    fn step_at(
        &mut self,
        state: &mut State,
        memory: &mut Memory,
        code: quick::Code,
        counts_cycles: bool,
    ) -> Result<StepEnd, Aborted> {
        let pc = state.pc;
        if !counts_cycles {
            state.budget -= 1;
        }
        let opcode = match code.first_word() {
            Some(opcode) => opcode,
            None => match Self::first_word(state, memory) {
                // Where code and data translate differently, only the full decoder knows an operand's function code.
                Ok(opcode) if memory.translates() => {
                    return self.finish(state, memory, code, pc, opcode, ExitKind::Decode);
                }
                Ok(opcode) => opcode,
                Err(Refused) => return self.finish(state, memory, code, pc, 0, ExitKind::Fault),
            },
        };
        self.run_handler(state, memory, code, pc, opcode, counts_cycles)
    }

    #[inline(always)]
    fn run_handler(
        &mut self,
        state: &mut State,
        memory: &mut Memory,
        code: quick::Code,
        pc: u32,
        opcode: u16,
        counts_cycles: bool,
    ) -> Result<StepEnd, Aborted> {
        let HandlerExit { next, kind } = self.table.run(state, memory, code, opcode);
        if kind == ExitKind::Next {
            state.pc = next;
            if counts_cycles {
                self.clock.count(state, memory, opcode, pc, next);
            }
            return Ok(StepEnd::Next);
        }
        let end = match kind {
            ExitKind::Branch => StepEnd::Branch,
            ExitKind::Indirect => StepEnd::Indirect,
            ExitKind::Status => StepEnd::Status,
            ExitKind::ExceptionReturn => StepEnd::ExceptionReturn,
            _ => return self.finish(state, memory, code, pc, opcode, kind),
        };
        state.pc = next;
        if counts_cycles {
            self.clock.count(state, memory, opcode, pc, next);
        }
        Ok(end)
    }

    /// Runs instructions until one ends a block or a line, the budget runs out, or a request comes. Gives how the last
    /// one ended, and its address.
    #[inline(always)]
    pub fn run_line<const CYCLES: bool>(
        &mut self,
        state: &mut State,
        memory: &mut Memory,
    ) -> Result<(StepEnd, u32), Aborted> {
        let first = state.pc;
        // A change of the map is a request, and so ends the line.
        let line = quick::Code::at(memory, first, LINE_BYTES - 2 - (first & !1) % LINE_BYTES);
        loop {
            let pc = state.pc;
            let code = if line.is_in_window() {
                // SAFETY: the loop ends with the line, which is within the reach that `line` was found for.
                unsafe { line.plus(pc - first) }
            } else {
                quick::Code::at(memory, pc, 0)
            };
            let end = self.step_at(state, memory, code, CYCLES)?;
            if end != StepEnd::Next
                || (pc ^ state.pc) >= LINE_BYTES
                || state.budget <= 0
                || memory.signals.wants_attention()
            {
                return Ok((end, pc));
            }
        }
    }

    /// Like [`run_line`](Self::run_line), for code in a device. That is never translated, so this goes on into each
    /// block and line that `is_open`.
    #[inline(always)]
    pub fn run_device<const CYCLES: bool>(
        &mut self,
        state: &mut State,
        memory: &mut Memory,
        is_open: impl Fn(u32) -> bool,
    ) -> Result<(StepEnd, u32), Aborted> {
        let mut pc = state.pc;
        if !pc.is_multiple_of(2) || memory.translates() {
            return Ok((self.step_at(state, memory, quick::Code::ON_BUS, CYCLES)?, pc));
        }
        loop {
            state.budget -= i64::from(!CYCLES);
            state.fetched.count = 0;
            let end = match memory.fetch_slowly(state, pc) {
                Ok(opcode) => {
                    self.run_handler(state, memory, quick::Code::ON_BUS, pc, opcode as u16, CYCLES)?
                }
                Err(Refused) => self.finish(state, memory, quick::Code::ON_BUS, pc, 0, ExitKind::Fault)?,
            };
            let next = state.pc;
            // A change of the map, or of the MMU's, is a request.
            let may_go_on = match end {
                StepEnd::Next if (pc ^ next) < LINE_BYTES => true,
                _ if end.may_change_status() && state.needs_attention(&memory.signals) => false,
                _ => memory.is_code_device(next) && is_open(next) && next.is_multiple_of(2),
            };
            if !may_go_on || state.budget <= 0 || memory.signals.wants_attention() {
                return Ok((end, pc));
            }
            pc = next;
        }
    }

    #[inline(always)]
    fn first_word(state: &mut State, memory: &mut Memory) -> Result<u16, Refused> {
        state.fetched.count = 0;
        if !state.pc.is_multiple_of(2) {
            memory.fault = (Vector::ADDRESS_ERROR, Some(Access::new(state.pc, AccessKind::Fetch, 2)));
            return Err(Refused);
        }
        memory.fetch_slowly(state, state.pc).map(|word| word as u16)
    }

    /// Finishes the instruction at `pc`, whose handler has bailed out.
    #[cold]
    #[inline(never)]
    fn finish(
        &mut self,
        state: &mut State,
        memory: &mut Memory,
        code: quick::Code,
        pc: u32,
        opcode: u16,
        kind: ExitKind,
    ) -> Result<StepEnd, Aborted> {
        let abort = match kind {
            ExitKind::Fault => Abort::refused(memory),
            ExitKind::Trap => {
                state.spend(|state| exception_cycles(state.model, Vector::trap(0).0));
                Abort::Trap(Vector::trap(opcode as u8))
            }
            _ => return self.step_in_full(state, memory, code, opcode),
        };
        // The frame may depend on the instruction, which a device must not be asked for again.
        if let (Abort::Fault(_, Some(access)), false) = (abort, code.is_in_window()) {
            let mut words = state.fetched.words.map(u16::to_be_bytes);
            words[0] = opcode.to_be_bytes();
            if let Ok(decoded) = decode(state.model, pc, words[..state.fetched.count.max(1)].as_flattened()) {
                state.journal.begin();
                state.journal.suspend(pc, access, Some(&decoded));
            }
        }
        Err(Aborted { abort, pc, opcode })
    }

    fn step_in_full(
        &mut self,
        state: &mut State,
        memory: &mut Memory,
        code: quick::Code,
        opcode: u16,
    ) -> Result<StepEnd, Aborted> {
        let pc = state.pc;
        if code.is_in_window() {
            state.fetched.count = 0;
        }
        let aborted = |abort| Aborted { abort, pc, opcode };
        let decoded = self.decode_rest(state, memory, opcode).map_err(aborted)?;
        Machine { state, memory }.execute_and_count(decoded).map_err(aborted)?;
        Ok(match decoded.instruction.flow() {
            _ if decoded.instruction.op == Op::Rte => StepEnd::ExceptionReturn,
            _ if decoded.privileged => StepEnd::Status,
            Flow::Next => StepEnd::Next,
            Flow::Jump(None) | Flow::Call(None) if matches!(decoded.instruction.op, Op::Jmp | Op::Jsr) => {
                StepEnd::Indirect
            }
            _ => StepEnd::Branch,
        })
    }

    /// Fetches and decodes the instruction at the PC.
    pub fn decode(&mut self, state: &mut State, memory: &mut Memory) -> Result<Decoded, Aborted> {
        let pc = state.pc;
        let opcode = Self::first_word(state, memory).map_err(|_| Aborted {
            abort: Abort::refused(memory),
            pc,
            opcode: 0,
        })?;
        self.decode_rest(state, memory, opcode).copied().map_err(|abort| Aborted { abort, pc, opcode })
    }

    /// Decodes the rest of an instruction. Each word is fetched once, and only if the instruction has it, because it
    /// may lie in a device or be unmapped.
    #[inline(always)]
    fn decode_rest(&mut self, state: &State, memory: &mut Memory, opcode: u16) -> Result<&Decoded, Abort> {
        if self.decoded.is_empty() {
            self.decoded.resize(DECODED_ENTRIES, None);
        }
        let (pc, mut bytes, mut known) = (state.pc, [0; MAX_LENGTH], 2);
        let entry = &mut self.decoded[pc as usize / 2 % DECODED_ENTRIES];
        let mut word = opcode.to_be_bytes();
        bytes[..2].copy_from_slice(&word);
        if let Some(CachedDecode { bytes: expected, decoded }) =
            entry.as_ref().filter(|known| known.decoded.address == pc)
        {
            while word == expected[known - 2..known] {
                if known == decoded.length.into() {
                    return Ok(entry.as_ref().map_or_else(|| unreachable!(), |known| &known.decoded));
                }
                word = fetch(state, memory, known)?.to_be_bytes();
                bytes[known..known + 2].copy_from_slice(&word);
                known += 2;
            }
        }
        let decoded = Self::decode_uncached(state, memory, &mut bytes, known)?;
        Ok(&entry.insert(CachedDecode { bytes, decoded }).decoded)
    }

    #[inline(never)]
    fn decode_uncached(
        state: &State,
        memory: &mut Memory,
        bytes: &mut [u8; MAX_LENGTH],
        mut known: usize,
    ) -> Result<Decoded, Abort> {
        // Memory can be read ahead, which saves decoding again for each word.
        let ahead = memory.tlb.find(Direction::Read, state.pc, 8).is_some();
        while ahead
            && known < 8
            && let Some(word) = memory.peek(state.pc.wrapping_add(known as u32), 2)
        {
            bytes[known..known + 2].copy_from_slice(&(word as u16).to_be_bytes());
            known += 2;
        }
        loop {
            match decode(state.model, state.pc, &bytes[..known]) {
                Ok(decoded) => return Ok(decoded),
                Err(DecodeError::Truncated) if known < MAX_LENGTH => {
                    let word = fetch(state, memory, known)?;
                    bytes[known..known + 2].copy_from_slice(&word.to_be_bytes());
                    known += 2;
                }
                Err(_) => {
                    let opcode = u16::from_be_bytes([bytes[0], bytes[1]]);
                    return Err(Abort::Fault(
                        Vector::of_unknown(state.model, opcode, state.is_supervisor()),
                        None,
                    ));
                }
            }
        }
    }
}
