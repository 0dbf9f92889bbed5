//! The fast half of the general path: common instructions, run straight from their words with no decoding.
//!
//! The opcode table holds a handler and its register numbers for each operation word. The decoder fills an entry when
//! its word first runs, and the handlers apply the same [`Operation`](super::alu::Operation)s as the rest of the
//! general path. A handler changes nothing until its last access has succeeded, and leaves any unusual case to the full
//! decoder.
#![allow(unsafe_code)]

mod handlers;
mod operand;
mod select;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use longword_isa::Model;
use operand::Argument;

use super::StepEnd;
use crate::bus::tlb::Direction;
use crate::bus::{Memory, Refused};
use crate::state::State;
use crate::sys::access;

/// The length of the longest instruction that has a handler.
const MAX_BYTES: u32 = 10;

/// Why a handler has not ended normally.
#[derive(Clone, Copy)]
enum Bail {
    /// Nothing has happened, and the instruction needs the full decoder.
    Decode,
    /// The instruction is undone, and [`Memory::fault`] has its exception.
    Fault,
    /// The instruction is a `TRAP`, and has completed.
    Trap,
}

impl From<Refused> for Bail {
    #[inline(always)]
    fn from(Refused: Refused) -> Self {
        Self::Fault
    }
}

/// The address of the next instruction, and how this one went there.
type HandlerResult = Result<(u32, StepEnd), Bail>;

/// A [`HandlerResult`] flattened into two plain numbers, which return in registers with no packing.
#[derive(Clone, Copy)]
pub(super) struct HandlerExit {
    pub next: u32,
    pub kind: ExitKind,
}

/// Any of [`StepEnd`] and [`Bail`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExitKind {
    Next,
    Branch,
    Indirect,
    Status,
    ExceptionReturn,
    Decode,
    Fault,
    Trap,
}

impl From<HandlerResult> for HandlerExit {
    #[inline(always)]
    fn from(result: HandlerResult) -> Self {
        let (next, kind) = match result {
            Ok((next, StepEnd::Next)) => (next, ExitKind::Next),
            Ok((next, StepEnd::Branch)) => (next, ExitKind::Branch),
            Ok((next, StepEnd::Indirect)) => (next, ExitKind::Indirect),
            Ok((next, StepEnd::Status)) => (next, ExitKind::Status),
            Ok((next, StepEnd::ExceptionReturn)) => (next, ExitKind::ExceptionReturn),
            Err(Bail::Decode) => (0, ExitKind::Decode),
            Err(Bail::Fault) => (0, ExitKind::Fault),
            Err(Bail::Trap) => (0, ExitKind::Trap),
        };
        Self { next, kind }
    }
}

/// A source and a destination, which pass in one register.
#[derive(Clone, Copy, Default)]
#[repr(C, align(4))]
struct Arguments(Argument, Argument);

type Handler = fn(&mut State, &mut Memory, Code, Arguments) -> HandlerExit;

/// The host address of the instruction at the PC. Null unless one window holds [`MAX_BYTES`] from there on.
#[derive(Clone, Copy)]
pub(super) struct Code(*const u8);

impl Code {
    /// For code that must be fetched over the bus, word by word.
    pub const ON_BUS: Self = Self(std::ptr::null());

    /// The code at `pc`, and that of the instructions which start within `reach` bytes of it. The pointer is valid only
    /// until an access to a device, which may change the map.
    #[inline(always)]
    pub fn at(memory: &Memory, pc: u32, reach: u32) -> Self {
        let place = memory.tlb.find(Direction::Read, pc, reach + MAX_BYTES).filter(|_| pc.is_multiple_of(2));
        Self(place.map_or(std::ptr::null(), |place| place.as_ptr()))
    }

    #[inline(always)]
    fn load(self, offset: u32, bytes: u32) -> Option<u32> {
        debug_assert!(offset + bytes <= MAX_BYTES);
        // SAFETY: a window holds these bytes.
        if self.0.is_null() { None } else { unsafe { access::load(self.0.add(offset as usize), bytes) } }
    }

    /// The code of a later instruction.
    ///
    /// # Safety
    /// `self` is in a window, and `bytes` is within the reach that it was found for.
    #[inline(always)]
    pub unsafe fn plus(self, bytes: u32) -> Self {
        Self(self.0.wrapping_add(bytes as usize))
    }

    #[inline(always)]
    pub fn is_in_window(self) -> bool {
        !self.0.is_null()
    }

    #[inline(always)]
    pub fn first_word(self) -> Option<u16> {
        self.load(0, 2).map(|word| word as u16)
    }
}

/// The opcode table. Each entry packs the arguments above the handler's distance from [`handlers::decode`]. Entries are
/// filled on first use, and are zero until then.
pub(super) struct Table {
    entries: [AtomicU64; 1 << 16],
}

/// For the models with a 16-bit bus, and for the rest.
static TABLES: [Table; 2] = [const { Table { entries: [const { AtomicU64::new(0) }; _] } }; 2];

fn origin() -> usize {
    handlers::decode as Handler as usize
}

impl Table {
    pub fn of(model: Model) -> &'static Self {
        &TABLES[usize::from(model.is_32_bit())]
    }

    #[inline(always)]
    pub fn run(&self, state: &mut State, memory: &mut Memory, code: Code, opcode: u16) -> HandlerExit {
        let mut entry = self.entries[usize::from(opcode)].load(Relaxed);
        if entry == 0 {
            entry = self.fill(state.model, opcode);
        }
        // SAFETY: `fill` made the entry from a handler and its arguments.
        let (handler, arguments) = unsafe {
            let address = origin().wrapping_add_signed(entry as i32 as isize);
            (
                std::mem::transmute::<usize, Handler>(address),
                std::mem::transmute::<u32, Arguments>((entry >> 32) as u32),
            )
        };
        handler(state, memory, code, arguments)
    }

    #[cold]
    #[inline(never)]
    fn fill(&self, model: Model, opcode: u16) -> u64 {
        let model = if model.is_32_bit() { Model::M68020 } else { Model::M68000 };
        let distance =
            |handler: Handler| i32::try_from((handler as usize).wrapping_sub(origin()) as isize).ok();
        let selected = select::select(model, opcode)
            .and_then(|(handler, arguments)| Some((distance(handler)?, arguments)));
        let (distance, arguments) =
            selected.unwrap_or((0, Arguments(Argument::constant(1), Argument::default())));
        // SAFETY: the arguments are four bytes, with no padding.
        let entry = u64::from(unsafe { std::mem::transmute::<Arguments, u32>(arguments) }) << 32
            | u64::from(distance as u32);
        self.entries[usize::from(opcode)].store(entry, Relaxed);
        entry
    }
}
