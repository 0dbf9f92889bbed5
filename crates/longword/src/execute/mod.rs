//! What each instruction means. This general path runs any instruction, and is the reference for the faster ones.

pub(crate) mod alu;
mod atomic;
mod bit_field;
mod bounds;
mod clock;
mod decimal;
mod flow;
pub(crate) mod fpu;
mod frames;
mod journal;
mod machine;
mod mmu;
mod module;
mod movement;
mod multiply;
mod quick;
pub(crate) mod shift;
mod stepper;
mod system;
mod trace;
mod word_bus;

use alu::{Operation, Use};
pub(crate) use clock::{cycles_of_fault, cycles_of_word};
use longword_isa::{Condition, Decoded, Instruction, Op, Operand, Size};
use machine::is_at_pc;

pub(crate) use machine::{Abort, Event, Machine, Outcome, is_indirect, step};
pub(crate) use movement::listed;
pub(crate) use stepper::{Aborted, LINE_BYTES, StepEnd, Stepper};
pub(crate) use trace::trace_after;

use crate::Vector;
use crate::state::{Ccr, Checkpoint};

impl Machine<'_> {
    /// Runs one instruction. A fault leaves the registers as they were.
    #[inline(always)]
    pub fn execute(&mut self, decoded: &Decoded) -> Outcome {
        if self.try_float(decoded) {
            return Ok(());
        }
        self.state.journal.begin();
        self.attempt(decoded)
    }

    /// Runs one instruction without resetting the journal, as a replay needs.
    #[inline]
    pub fn attempt(&mut self, decoded: &Decoded) -> Outcome {
        let (ccr, registers) = (self.state.ccr, self.state.registers);
        self.state.checkpoint = Some(Checkpoint { registers, ccr, pc: decoded.address });
        self.state.pc = decoded.next();
        let outcome = if decoded.privileged && !self.state.is_supervisor() {
            Err(Abort::Fault(Vector::PRIVILEGE, None))
        } else if self.memory.translates() && decoded.instruction.operands.iter().any(is_at_pc) {
            self.memory.read_program(true);
            let outcome = self.dispatch(decoded);
            self.memory.read_program(false);
            outcome
        } else {
            self.dispatch(decoded)
        };
        self.state.checkpoint = None;
        if let Err(Abort::Fault(..)) = outcome {
            (self.state.ccr, self.state.registers, self.state.pc) = (ccr, registers, decoded.address);
            if let Err(Abort::Fault(_, Some(access))) = outcome {
                self.state.journal.suspend(decoded.address, access, Some(decoded));
            }
        }
        outcome
    }

    fn dispatch(&mut self, decoded: &Decoded) -> Outcome {
        let instruction = &decoded.instruction;
        let Instruction { op, size, ref operands } = *instruction;
        let [first, second, _] = operands;
        match op {
            Op::Move => self.operate::<alu::Move>(instruction),
            Op::Movea => self.operate::<alu::Movea>(instruction),
            Op::Add => self.operate::<alu::Add>(instruction),
            Op::Adda => self.operate::<alu::Adda>(instruction),
            Op::Addx => self.operate::<alu::Addx>(instruction),
            Op::Sub => self.operate::<alu::Sub>(instruction),
            Op::Suba => self.operate::<alu::Suba>(instruction),
            Op::Subx => self.operate::<alu::Subx>(instruction),
            Op::Cmp => self.operate::<alu::Cmp>(instruction),
            Op::Cmpa => self.operate::<alu::Cmpa>(instruction),
            Op::Neg => self.operate::<alu::Neg>(instruction),
            Op::Negx => self.operate::<alu::Negx>(instruction),
            Op::Clr => self.operate::<alu::Clr>(instruction),
            Op::Tst => self.operate::<alu::Tst>(instruction),
            Op::Ext => self.operate::<alu::Ext>(instruction),
            Op::Extb => self.operate::<alu::Extb>(instruction),
            Op::And => self.operate::<alu::And>(instruction),
            Op::Or => self.operate::<alu::Or>(instruction),
            Op::Eor => self.operate::<alu::Eor>(instruction),
            Op::Not => self.operate::<alu::Not>(instruction),
            Op::Swap => self.operate::<alu::Swap>(instruction),
            Op::Btst => self.operate::<alu::Btst>(instruction),
            Op::Bchg => self.operate::<alu::Bchg>(instruction),
            Op::Bclr => self.operate::<alu::Bclr>(instruction),
            Op::Bset => self.operate::<alu::Bset>(instruction),
            Op::Asl => self.operate::<shift::Asl>(instruction),
            Op::Asr => self.operate::<shift::Asr>(instruction),
            Op::Lsl => self.operate::<shift::Lsl>(instruction),
            Op::Lsr => self.operate::<shift::Lsr>(instruction),
            Op::Rol => self.operate::<shift::Rol>(instruction),
            Op::Ror => self.operate::<shift::Ror>(instruction),
            Op::Roxl => self.operate::<shift::Roxl>(instruction),
            Op::Roxr => self.operate::<shift::Roxr>(instruction),
            Op::Abcd => self.decimal::<decimal::Abcd>(instruction),
            Op::Sbcd => self.decimal::<decimal::Sbcd>(instruction),
            Op::Nbcd => self.decimal::<decimal::Nbcd>(instruction),
            Op::Pack => self.pack(operands),
            Op::Unpk => self.unpack(operands),
            Op::Muls | Op::Mulu if matches!(second, Operand::Pair(..)) => self.multiply_wide(instruction),
            Op::Muls => self.operate::<alu::Muls>(instruction),
            Op::Mulu => self.operate::<alu::Mulu>(instruction),
            Op::Divs | Op::Divu | Op::Divsl | Op::Divul => self.divide(instruction),
            Op::Bftst
            | Op::Bfextu
            | Op::Bfexts
            | Op::Bfffo
            | Op::Bfchg
            | Op::Bfclr
            | Op::Bfset
            | Op::Bfins => self.bit_field(instruction),
            Op::Tas => self.test_and_set(first),
            Op::Cas => self.compare_and_swap(instruction),
            Op::Cas2 => self.compare_and_swap_two(instruction),
            Op::Chk => self.check(instruction),
            Op::Chk2 | Op::Cmp2 => self.check_two(instruction),

            Op::Movem => self.move_multiple(instruction),
            Op::Movep => self.move_peripheral(instruction),
            Op::Move16 => self.move_line(first, second),
            Op::Exg => self.exchange(first, second),
            Op::Link => self.link(first, second),
            Op::Unlk => self.unlink(first),
            Op::Lea => self.address(first, 0).and_then(|address| self.write(second, size, address)),
            Op::Pea => self.address(first, 0).and_then(|address| self.push(size, address)),

            Op::Bcc(condition) => self.branch(self.state.ccr.satisfies(condition), first),
            Op::Jmp => self.address(first, 0).and_then(|target| self.jump(target)),
            Op::DBcc(condition) => self.count_down(self.state.ccr.satisfies(condition), first, second),
            Op::Scc(condition) => {
                self.overwrite(first, size, if self.state.ccr.satisfies(condition) { 0xff } else { 0 })
            }
            Op::Bsr | Op::Jsr => self.call(first),
            Op::Rts | Op::Rtd => self.return_and_deallocate(first),
            Op::Rtr => {
                self.state.ccr = Ccr::from_bits(self.pop_status()? as u8);
                self.return_and_deallocate(&Operand::None)
            }
            Op::Callm => self.call_module(instruction),
            Op::Rtm => self.return_from_module(first),
            Op::Pmove | Op::Pflush | Op::Pload | Op::Ptest => self.manage_mmu(decoded),
            Op::Nop => Ok(()),

            Op::Trap => Err(Abort::Trap(Vector::trap(decoded.opcode as u8))),
            Op::Trapv => self.trap_if(Condition::Vs),
            Op::Trapcc(condition) => self.trap_if(condition),
            Op::LineA => Err(Abort::Fault(Vector::A_LINE, None)),

            Op::Float(..)
            | Op::FmoveOut
            | Op::Fmovecr
            | Op::Fmovem
            | Op::FmovemCrossed
            | Op::FmoveControl
            | Op::FBcc(_)
            | Op::FDBcc(_)
            | Op::FScc(_)
            | Op::FTrapcc(_)
            | Op::Fsave
            | Op::Frestore => fpu::execute(self, decoded),
            _ => self.system(instruction),
        }
    }

    fn operate<O: Operation>(&mut self, instruction: &Instruction) -> Outcome {
        let (source, destination) = source_and_destination(instruction);
        let (size, destination_size) = (instruction.size, O::destination_size(instruction.size));
        let may_show_bus = O::USE != Use::Read && (size == Size::Long || instruction.op == Op::Clr);
        if may_show_bus && !self.state.model.is_32_bit() && destination.is_memory() {
            return self.operate_by_words(instruction, O::USE, O::apply);
        }
        let source = self.read(source, size)?;
        self.state.last_source = source;
        let location = self.locate(destination, destination_size)?;
        let old = if O::USE == Use::Write { 0 } else { self.get(location, destination_size)? };
        let result = O::apply(size, source, old, &mut self.state.ccr);
        if O::USE == Use::Read { Ok(()) } else { self.put(location, destination_size, result) }
    }
}

/// The two operands of an [`Operation`]. One with a single operand has no source.
pub(crate) fn source_and_destination(instruction: &Instruction) -> (&Operand, &Operand) {
    match &instruction.operands {
        [only, none @ Operand::None, _] => (none, only),
        [source, destination, _] => (source, destination),
    }
}

/// Expands `$body` once for each listed value, with `$name` as that constant, and picks by `$value`.
macro_rules! specialise {
    ($value:expr, $name:ident: $type:ty, [$($choice:expr),*], $body:expr) => {
        match $value {
            $(found if found == $choice => {
                const $name: $type = $choice;
                $body
            })*
            _ => None,
        }
    };
}
pub(crate) use specialise;
