//! Which condition codes can still be seen.
//!
//! A flag is live if an instruction may read it before another overwrites it, or if the host or an
//! exception frame may get to see it first.

use longword_isa::{Decoded, Flags, Flow, Instruction, Op, Operand};

use crate::cache::Source;
use crate::{Config, Optimisation};

/// How many instructions past the edge of a translation are searched for one that overwrites a flag.
/// The run loop executes as many before it shows the flags to anyone.
pub(crate) const LOOKAHEAD: u8 = 4;
/// How many [`live_by_search`] looks at.
const SEARCH_LIMIT: u8 = 48;

fn touches_memory(decoded: &Decoded) -> bool {
    let instruction = &decoded.instruction;
    match instruction.op {
        Op::Pea | Op::Link | Op::Unlk | Op::Bsr | Op::Jsr | Op::Rts | Op::Rtd => true,
        Op::Lea => {
            matches!(instruction.operands[0], Operand::Indexed(mode) if mode.indirection != longword_isa::Indirection::None)
        }
        _ => instruction.operands.iter().any(Operand::is_memory),
    }
}

/// False only if the instruction surely does not.
pub(crate) fn may_write_memory(&Instruction { op, operands, .. }: &Instruction) -> bool {
    let only_reads =
        matches!(op, Op::Cmp | Op::Tst | Op::Btst | Op::Jmp | Op::Bftst | Op::Bfextu | Op::Bfexts)
            || matches!(
                operands,
                [_, Operand::Register(_) | Operand::Pair(..) | Operand::Float(_), Operand::None]
            );
    matches!(op, Op::Pea | Op::Link | Op::Bsr | Op::Jsr)
        || (!only_reads && operands.iter().any(Operand::is_memory))
}

/// Whether the only exceptions that the instruction can take are those of its memory accesses.
fn is_plain(decoded: &Decoded) -> bool {
    use Op::*;
    #[rustfmt::skip]
    let never_traps = matches!(
        decoded.instruction.op,
        Move | Movea | Movem | Lea | Pea | Exg | Link | Unlk | Add | Adda | Addx | Sub | Suba | Subx | Cmp | Cmpa
            | Neg | Negx | Clr | Tst | Ext | Extb | Muls | Mulu | And | Or | Eor | Not | Swap | Asl | Asr | Lsl
            | Lsr | Rol | Ror | Roxl | Roxr | Btst | Bchg | Bclr | Bset | Bftst | Bfextu | Bfexts | Bfffo | Bfchg
            | Bfclr | Bfset | Bfins | Cas | Bcc(_) | DBcc(_) | Scc(_) | Bsr | Jmp | Jsr | Rts | Rtd | Nop
    );
    never_traps && decoded.instruction.flow().target().is_none_or(|target| target.is_multiple_of(2))
}

/// Whether it can trap only for the sake of an unusual value.
fn is_arithmetic(decoded: &Decoded) -> bool {
    use Op::*;
    matches!(
        decoded.instruction.op,
        Divs | Divu | Divsl | Divul | Float(..) | FmoveOut | Fmovecr | Fmovem | FBcc(_) | FScc(_)
    )
}

/// The flags whose old value may survive the instruction, but plays no other part in it.
fn passed_through(decoded: &Decoded) -> Flags {
    match decoded.instruction.op {
        Op::Addx | Op::Subx | Op::Negx => Flags::Z,
        Op::Asl | Op::Asr | Op::Lsl | Op::Lsr | Op::Divs | Op::Divu | Op::Divsl | Op::Divul => decoded.reads,
        _ => Flags::NONE,
    }
}

/// The flags whose old value never survives the instruction.
pub(crate) fn killed_by(decoded: &Decoded) -> Flags {
    decoded.writes - passed_through(decoded)
}

/// The flags that must be right before the instruction, whatever follows it.
pub(crate) fn observed_by(decoded: &Decoded, config: &Config) -> Flags {
    let may_fault =
        touches_memory(decoded) || is_arithmetic(decoded) || decoded.instruction.flow() == Flow::Jump(None);
    let may_show_all = !config.uses(Optimisation::FlagLiveness)
        || (config.exact_fault_flags && may_fault)
        // The write may replace the instruction that was to overwrite a flag.
        || (config.notice_code_writes && may_write_memory(&decoded.instruction))
        || !(is_plain(decoded) || is_arithmetic(decoded));
    if may_show_all { Flags::ALL } else { decoded.reads - passed_through(decoded) }
}

/// The flags that are live before an instruction, given those live after it.
pub(crate) fn live_before(decoded: &Decoded, after: Flags, config: &Config) -> Flags {
    (after - killed_by(decoded)) | observed_by(decoded, config)
}

/// The flags that may be live at `pc`, as far as a short look shows.
pub(crate) fn live_at(source: &mut Source, mut pc: u32) -> Flags {
    let (mut live, mut undecided) = (Flags::NONE, Flags::ALL);
    for _ in 0..LOOKAHEAD {
        let Some(decoded) = source.decode(pc) else { break };
        live |= undecided & observed_by(&decoded, source.config);
        undecided = undecided - live - killed_by(&decoded);
        if undecided.is_empty() || decoded.instruction.flow() != Flow::Next {
            break;
        }
        pc = decoded.next();
    }
    live | undecided
}

/// The same, from a search along branches and into calls. That is too far for the run loop to make up for, so
/// it suits only a host that may be shown dead flags.
pub(crate) fn live_by_search(source: &mut Source, pc: u32) -> Flags {
    let (mut paths, mut followed) = (vec![(pc, Flags::ALL)], 0);
    let (mut live, mut left) = (Flags::NONE, SEARCH_LIMIT);
    while let Some((mut pc, mut undecided)) = paths.get(followed).copied() {
        followed += 1;
        while !(undecided - live).is_empty() {
            let Some(decoded) = (left > 0).then(|| source.decode(pc)).flatten() else {
                live |= undecided;
                break;
            };
            left -= 1;
            live |= undecided & observed_by(&decoded, source.config);
            undecided = undecided - live - killed_by(&decoded);
            let successors = match decoded.instruction.flow() {
                Flow::Next => {
                    pc = decoded.next();
                    continue;
                }
                Flow::Branch(to) => [to, decoded.next()],
                Flow::Jump(Some(to)) | Flow::Call(Some(to)) => [to; 2],
                Flow::Jump(None) | Flow::Call(None) => {
                    live |= undecided;
                    break;
                }
            };
            for to in successors {
                if !paths.iter().any(|&(start, flags)| start == to && (undecided - flags).is_empty()) {
                    paths.push((to, undecided));
                }
            }
            break;
        }
    }
    live
}
