//! The x86-64 back end: one pass over a region, emitting as it goes.

mod alignment;
mod arithmetic;
mod bit_field;
mod bits;
mod calls;
mod checks;
mod control;
mod encoder;
mod flags;
mod moves;
mod multiply;
mod operands;
mod shifts;
#[cfg(test)]
mod tests;
mod trampolines;
mod x87;

use std::mem::offset_of;
use std::sync::LazyLock;

use encoder::{Encoder, RAX, RCX, W};
use longword_isa::{Decoded, Flags, Op, Operand, Register, Size};
pub(crate) use trampolines::Gate;
use trampolines::field;
pub(super) use trampolines::{Exit, enter, recovery_address};
use x87::FloatTest;
pub(crate) use x87::Stack as X87;

use super::Translation;
use super::links::Entry;
use super::region::{Node, Region, Treatment};
use super::routes::Request;
use super::snapshot::{Cause, Home, LazyFlags, Snapshot};
use crate::liveness::killed_by;
use crate::state::State;
use crate::{Config, Optimisation};

pub(super) const PRELUDE_BYTES: usize = 64;
pub(super) const REGION_ALIGNMENT: usize = 16;

pub(super) fn is_supported() -> bool {
    is_x86_feature_detected!("movbe") && is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("lzcnt")
}

/// See Intel's *Mitigations for Jump Conditional Code Erratum*.
pub(crate) fn has_jump_erratum() -> bool {
    // In a virtual machine, each CPUID takes microseconds.
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        let signature = std::arch::x86_64::__cpuid(1).eax;
        let (family, model) = (signature >> 8 & 15, signature >> 12 & 0xf0 | signature >> 4 & 15);
        family == 6 && matches!(model, 0x4e | 0x55 | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6)
    });
    *ANSWER
}

/// The start of an arena, where an empty entry of the jump table leads.
pub(super) fn prelude() -> Vec<u8> {
    let mut encoder = Encoder::default();
    encoder.jump_to(field(offset_of!(State, gate.leave)));
    encoder.code
}

/// Whether an instruction's native code may stop because of an unusual value, not just an address.
pub(super) fn stops_for_values(opcode: u16) -> bool {
    let is_division = opcode & 0xf0c0 == 0x80c0 || opcode & 0xffc0 == 0x4c40;
    is_division || opcode >> 12 == 0xf
}

/// The function that emits an instruction, if it has a native form.
fn lowering(decoded: &Decoded) -> Option<fn(&mut Emitter)> {
    let instruction = &decoded.instruction;
    let (size, [first, second, _]) = (instruction.size, &instruction.operands);
    // Pending offsets cannot describe a register that moves and is then used whole.
    if let Operand::PostIncrement(base) | Operand::PreDecrement(base) = *first
        && matches!(second, Operand::Register(_) | Operand::Indexed(_))
        && second.mentions(base)
        && instruction.op != Op::Movea
    {
        return None;
    }
    Some(match instruction.op {
        _ if instruction.flow().target().is_some_and(|target| target % 2 == 1) => return None,
        Op::Nop => |_| {},
        Op::Move => |emitter| emitter.move_data(),
        Op::Movea => |emitter| emitter.move_address(),
        Op::Movem => |emitter| emitter.move_multiple(),
        Op::Clr => |emitter| emitter.clear(),
        Op::Lea => |emitter| emitter.load_address(),
        Op::Pea => |emitter| emitter.push_address(),
        Op::Exg => |emitter| emitter.exchange(),
        Op::Link if !first.mentions(Register::SP) => |emitter| emitter.link(),
        Op::Unlk if !first.mentions(Register::SP) => |emitter| emitter.unlink(),
        Op::Cas if size == Size::Long => |emitter| emitter.compare_and_swap(),
        Op::Add | Op::Sub | Op::And | Op::Or | Op::Eor | Op::Neg | Op::Not => |emitter| emitter.modify(),
        Op::Cmp | Op::Cmpa => |emitter| emitter.compare(),
        Op::Adda | Op::Suba => |emitter| emitter.add_to_address(),
        Op::Addx | Op::Subx | Op::Negx if !first.is_memory() => |emitter| emitter.with_extend(),
        Op::Tst => |emitter| emitter.test(),
        Op::Ext | Op::Extb | Op::Swap => |emitter| emitter.rearrange(),
        Op::Muls | Op::Mulu => |emitter| emitter.multiply(),
        Op::Divs | Op::Divu | Op::Divsl | Op::Divul => |emitter| emitter.divide(),
        Op::Asl | Op::Asr | Op::Lsl | Op::Lsr | Op::Rol | Op::Ror | Op::Roxl | Op::Roxr
            if shifts::is_native(instruction) =>
        {
            |emitter| emitter.shift()
        }
        Op::Btst | Op::Bchg | Op::Bclr | Op::Bset if !matches!(second, Operand::Immediate(_)) => {
            |emitter| emitter.single_bit()
        }
        Op::Bftst | Op::Bfextu | Op::Bfexts | Op::Bfffo | Op::Bfchg | Op::Bfclr | Op::Bfset | Op::Bfins
            if bit_field::is_native(instruction) =>
        {
            |emitter| emitter.bit_field()
        }
        Op::Scc(_) => |emitter| emitter.set_by_condition(),
        Op::Bcc(_) | Op::Jmp => |emitter| emitter.branch(),
        Op::DBcc(_) => |emitter| emitter.count_down(),
        Op::Bsr | Op::Jsr => |emitter| emitter.call(),
        Op::Rts | Op::Rtd => |emitter| emitter.return_from_call(),
        _ => return x87::lowering(instruction),
    })
}

pub(super) fn can_lower(decoded: &Decoded, config: &Config) -> bool {
    lowering(decoded).is_some() && (decoded.opcode >> 12 != 0xf || config.uses(Optimisation::X87))
}

/// What is known, and what is put off, at one point of the code.
#[derive(Clone, Copy)]
struct Pending {
    flags: LazyFlags,
    /// The flags that the host's hold, whatever other home they have.
    in_host: Flags,
    /// What is still to be added to each address register.
    offsets: [i8; 8],
    /// A bit for each address register that is known to be even.
    even: u8,
    /// Whether the x87 stack is known to be full.
    has_floats: bool,
    /// A register that is yet to be cleared.
    zeroed: Option<Register>,
    float_test: FloatTest,
}

impl Pending {
    /// What holds where paths meet: all registers in place, X stored, and the other flags in the host's.
    fn nothing() -> Self {
        let mut flags = LazyFlags::all(Home::Host);
        flags.set(Flags::X, Home::Stored);
        Self {
            flags,
            in_host: Flags::NZVC,
            offsets: [0; 8],
            even: 0,
            has_floats: false,
            zeroed: None,
            float_test: FloatTest::Unknown,
        }
    }
}

struct Emitter<'a> {
    asm: Encoder,
    out: Translation,
    region: &'a Region,
    config: &'a Config,
    /// The offset in the arena of the first byte.
    origin: u32,
    index: usize,
    node: &'a Node,
    pending: Pending,
    /// How far the current instruction has moved each address register. Snapshots do not see it.
    moved: [i32; 8],
    /// The flags that must not be lost just now.
    live: Flags,
    /// Those that are live after the current instruction, and that it does not overwrite.
    kept: Flags,
    /// Whether RAX holds an operand.
    rax_is_busy: bool,
    set_aside: Option<Register>,
    exits: control::Exits,
}

pub(super) fn translate(region: &Region, config: &Config, origin: u32) -> Translation {
    let mut emitter = Emitter {
        asm: Encoder::new(24 * region.nodes.len(), config.uses(Optimisation::Forwarding)),
        out: Translation::default(),
        region,
        config,
        origin,
        index: 0,
        node: &region.nodes[0],
        pending: Pending::nothing(),
        moved: [0; 8],
        live: Flags::ALL,
        kept: Flags::ALL,
        rax_is_busy: false,
        set_aside: None,
        exits: control::Exits::new(region.nodes.len()),
    };
    for index in 0..region.nodes.len() {
        emitter.turn_to(index);
        emitter.instruction();
    }
    emitter.out.starts.push(emitter.offset());
    emitter.emit_exits();
    Translation { code: emitter.asm.code, ..emitter.out }
}

impl Emitter<'_> {
    fn offset(&self) -> u32 {
        self.origin + self.asm.position()
    }

    fn uses(&self, optimisation: Optimisation) -> bool {
        self.config.uses(optimisation)
    }

    fn turn_to(&mut self, index: usize) {
        let node = &self.region.nodes[index];
        (self.index, self.node, self.rax_is_busy) = (index, node, false);
        (self.live, self.kept) = (node.live_in, node.live_out - killed_by(&node.decoded));
    }

    /// The constant in a data register, if it is known.
    fn known(&self, register: Register) -> Option<u32> {
        self.region.constant_before(self.index, register).filter(|_| self.uses(Optimisation::KnownConstants))
    }

    fn instruction(&mut self) {
        let node = self.node;
        self.out.starts.push(self.offset());
        self.arrive();
        if node.is_entry() {
            self.out.entries.push(Entry {
                pc: node.decoded.address,
                offset: self.offset(),
                is_polled: node.is_polled,
            });
        }
        self.check_budget_and_signals();
        match lowering(&node.decoded).filter(|_| node.treatment != Treatment::Gateway) {
            Some(lower) => {
                self.check_alignment();
                lower(self);
            }
            None if node.treatment == Treatment::Answered => self.take_answer(),
            None => self.through_gateway(),
        }
        self.end_instruction();
        self.go_on();
    }

    /// Commits the instruction. Nothing may fault after this.
    fn end_instruction(&mut self) {
        (self.live, self.rax_is_busy) = (self.node.live_out, false);
        self.commit_moves();
    }

    fn take_answer(&mut self) {
        let place = operands::home(Register::D0);
        if let (true, Some((_, question))) = (self.node.is_guess, self.config.answered_trap) {
            self.check_guess(place, question);
        }
        self.before_writing(Register::D0);
        self.copy(Size::Long, place, operands::Value::At(field(offset_of!(State, answer)).into()));
    }

    fn through_gateway(&mut self) {
        let Decoded { address, opcode, length, .. } = self.node.decoded;
        self.store_flags(Flags::ALL);
        self.apply_offsets();
        self.asm.store_constant(W::B32, RCX, address as i32);
        self.asm.store_constant(W::B32, RAX, Request::new(opcode, length).0 as i32);
        self.asm.call_to(field(offset_of!(State, gate.gateway)));
        self.pending =
            Pending { flags: LazyFlags::all(Home::Stored), in_host: Flags::NONE, ..Pending::nothing() };
    }

    fn snapshot(&self, cause: Cause) -> Snapshot {
        let Pending { flags, offsets, zeroed, .. } = self.pending;
        Snapshot {
            pc: self.node.decoded.address,
            cause,
            flags,
            offsets,
            zeroed,
            refund: self.node.refund,
            set_aside: self.set_aside,
        }
    }

    fn record(&mut self, snapshot: Snapshot) {
        if self.out.snapshots.last().is_none_or(|&(_, last)| last != snapshot) {
            self.out.snapshots.push((self.offset(), snapshot));
        }
    }

    /// The encoder, for one host instruction that may fault. The guest's must have had no effect yet.
    fn faulting(&mut self) -> &mut Encoder {
        self.record(self.snapshot(Cause::Instruction));
        &mut self.asm
    }
}

fn width(size: Size) -> W {
    match size {
        Size::Byte => W::B8,
        Size::Word => W::B16,
        _ => W::B32,
    }
}
