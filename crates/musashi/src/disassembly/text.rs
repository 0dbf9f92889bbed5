//! Instructions in Musashi's notation, which its clients parse: `move.b  (A4)+, D0`.
//!
//! Instructions of the FPU, the MMU and the caches keep Motorola's notation.

use longword::Model;
use longword_isa::{
    Base, Condition, Decoded, Indexed, Indirection, Op, Operand, Quantity, Register, Size, decode,
};

use super::Bytes;

pub fn of(model: Model, decoded: Option<&Decoded>, bytes: &Bytes) -> String {
    let opcode = u16::from_be_bytes([bytes[0], bytes[1]]);
    match (opcode >> 12, decoded) {
        (0xa, _) => format!("dc.w    ${opcode:04x}; opcode 1010"),
        (0xf, None) => format!("dc.w    ${opcode:04x}; opcode 1111"),
        (0xf, Some(decoded)) => {
            let text = decoded.to_string();
            text.split_once(' ')
                .map_or(text.clone(), |(mnemonic, operands)| format!("{mnemonic:7} {operands}"))
        }
        (_, Some(decoded)) if decoded.instruction.op != Op::Illegal => Text { model, decoded, bytes }.line(),
        _ => format!("dc.w ${opcode:04x}; ILLEGAL"),
    }
}

fn signed(value: i32) -> String {
    format!("{}${:x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
}

fn name(register: Register) -> String {
    format!("{}{}", if register.is_address() { 'A' } else { 'D' }, register as u8 & 7)
}

fn quantity(quantity: Quantity) -> String {
    match quantity {
        Quantity::Constant(value) => value.to_string(),
        Quantity::Register(register) => name(register),
    }
}

/// A register list, such as `D2-D4/A6`.
fn list(registers: u16) -> String {
    let listed: Vec<_> =
        Register::ALL.into_iter().filter(|&register| registers >> register as u8 & 1 != 0).collect();
    let runs = listed.chunk_by(|&low, &high| high as u8 == low as u8 + 1 && high != Register::A0);
    let text = |run: &[Register]| match *run {
        [first, .., last] => format!("{}-{}", name(first), name(last)),
        _ => name(run[0]),
    };
    runs.map(text).collect::<Vec<_>>().join("/")
}

struct Text<'a> {
    model: Model,
    decoded: &'a Decoded,
    bytes: &'a Bytes,
}

impl Text<'_> {
    fn line(&self) -> String {
        let operands = self.decoded.instruction.operands;
        let shown = operands.iter().enumerate().filter_map(|(place, &operand)| self.operand(place, operand));
        let mut line = shown.collect::<Vec<_>>().join(", ").replace(", {", " {");
        line = if line.is_empty() { self.mnemonic() } else { format!("{:7} {line}", self.mnemonic()) };
        let is_known_to = |model| {
            decode(model, 0, self.bytes)
                .is_ok_and(|old| old.instruction.size == self.decoded.instruction.size)
        };
        line += match (is_known_to(Model::M68000), is_known_to(Model::M68010)) {
            (true, _) => "",
            (false, true) => "; (1+)",
            (false, false) => "; (2+)",
        };
        match operands {
            [Operand::PcRelative(address), ..] | [_, Operand::PcRelative(address), _] => {
                format!("{line}; (${address:x})")
            }
            _ => line,
        }
    }

    fn mnemonic(&self) -> String {
        let (own, op) = (self.decoded.to_string(), self.decoded.instruction.op);
        let own = own.split(' ').next().unwrap_or_default();
        match op {
            Op::DBcc(Condition::F) => "dbra",
            Op::Bcc(_) | Op::Bsr | Op::Link | Op::Trapcc(_) => own.split('.').next().unwrap_or_default(),
            Op::MoveFromStatus | Op::MoveToStatus | Op::AndStatus | Op::OrStatus | Op::EorStatus => {
                own.split('.').next().unwrap_or_default()
            }
            _ => own,
        }
        .into()
    }

    fn immediate(&self, value: u32) -> Option<String> {
        use Op::*;
        let (opcode, instruction) = (self.decoded.opcode, self.decoded.instruction);
        let extended = match instruction.size {
            Size::Byte => (value as i8).into(),
            Size::Word => (value as i16).into(),
            _ => value as i32,
        };
        Some(match (instruction.op, opcode >> 12) {
            (_, 0xe) if instruction.operands[1].is_memory() => return None,
            (Add | Adda | Sub | Suba, 5) | (_, 0xe) | (Bkpt, _) => format!("#{value}"),
            (Add | Sub | Cmp, 0) | (Move, 7) | (Link | Rtd, _) => format!("#{}", signed(extended)),
            (Stop, _) => format!("#{}", signed((value as i16).into())),
            _ => format!("#${value:x}"),
        })
    }

    /// The base of a PC-relative operand: the address of that operand's first extension word.
    fn pc(&self) -> u32 {
        // With `(A0)` in its place, all that is left is the words before it, and the destination of a `MOVE`.
        let mut without = *self.bytes;
        without[1] = without[1] & !0o77 | 0o20;
        let lead = decode(self.model, 0, &without).map_or(2, |decoded| decoded.length);
        self.decoded.address.wrapping_add(if self.decoded.instruction.op == Op::Move {
            2
        } else {
            lead.into()
        })
    }

    fn indexed(&self, mode: Indexed) -> String {
        let (displacement, base) = match mode.base {
            Base::Register(register) => (mode.displacement, name(register)),
            Base::Pc => (mode.displacement.wrapping_sub(self.pc() as i32), "PC".into()),
            Base::None => (mode.displacement, String::new()),
        };
        let index = mode.index.map_or(String::new(), |index| {
            let scale = if index.shift == 0 { String::new() } else { format!("*{}", 1 << index.shift) };
            format!("{}.{}{scale}", name(index.register), if index.long { 'l' } else { 'w' })
        });
        let [displacement, outer] =
            [displacement, mode.outer].map(|number| if number == 0 { String::new() } else { signed(number) });
        let joined = |parts: &[&str]| {
            parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(",")
        };
        let inside = match mode.indirection {
            Indirection::None => joined(&[&displacement, &base, &index]),
            Indirection::PreIndexed => {
                joined(&[&format!("[{}]", joined(&[&displacement, &base, &index])), &outer])
            }
            Indirection::PostIndexed => {
                joined(&[&format!("[{}]", joined(&[&displacement, &base])), &index, &outer])
            }
        };
        format!("({})", if inside.is_empty() { "0" } else { &inside })
    }

    fn operand(&self, place: usize, operand: Operand) -> Option<String> {
        let (opcode, op) = (self.decoded.opcode, self.decoded.instruction.op);
        Some(match operand {
            Operand::Register(register) => name(register),
            Operand::Indirect(base) => format!("({})", name(base)),
            Operand::PostIncrement(base) => format!("({})+", name(base)),
            Operand::PreDecrement(base) => format!("-({})", name(base)),
            Operand::Displacement(offset, base) if op == Op::Movep => format!("(${offset:x},{})", name(base)),
            Operand::Displacement(offset, base) => format!("({},{})", signed(offset.into()), name(base)),
            Operand::Indexed(mode) => self.indexed(mode),
            Operand::Absolute(address) => {
                let is_long = opcode >> if (op, place) == (Op::Move, 1) { 9 } else { 0 } & 1 != 0;
                if is_long { format!("${address:x}.l") } else { format!("${:x}.w", address as u16) }
            }
            Operand::PcRelative(address) => {
                format!("({},PC)", signed(address.wrapping_sub(self.pc()) as i32))
            }
            Operand::Immediate(value) => self.immediate(value)?,
            Operand::Target(address) => format!("${address:x}"),
            Operand::Registers(registers) => list(registers),
            Operand::Pair(first, second) if first == second && matches!(op, Op::Divsl | Op::Divul) => {
                name(first)
            }
            Operand::Pair(first, second) => format!("{}:{}", name(first), name(second)),
            Operand::IndirectPair(first, second) => format!("({}):({})", name(first), name(second)),
            Operand::Field(field) => format!("{{{}:{}}}", quantity(field.offset), quantity(field.width)),
            Operand::Ccr => "CCR".into(),
            Operand::Sr => "SR".into(),
            Operand::Usp => "USP".into(),
            Operand::Control(_) => self.decoded.to_string().split([' ', ',']).nth(1 + place)?.to_uppercase(),
            _ => return None,
        })
    }
}
