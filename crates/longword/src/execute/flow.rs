//! Loops, calls, returns and conditional traps.

use longword_isa::{Condition, Model, Operand, Register, Size};

use super::{Abort, Machine, Outcome};
use crate::Vector;

impl Machine<'_> {
    /// The 68040 fetches from the target of a `Bcc` before it knows the condition, so an odd one always faults.
    pub(super) fn branch(&mut self, is_taken: bool, target: &Operand) -> Outcome {
        let target = self.address(target, 0)?;
        if is_taken || (!target.is_multiple_of(2) && self.state.model.is_68040()) {
            self.jump(target)?;
        }
        Ok(())
    }

    /// The looping half of `DBcc` and `FDBcc`.
    pub fn count_down(&mut self, done: bool, counter: &Operand, target: &Operand) -> Outcome {
        if done {
            return Ok(());
        }
        let count = self.read(counter, Size::Word)?;
        self.write(counter, Size::Word, count.wrapping_sub(1))?;
        let (target, next) = (self.address(target, 0)?, self.state.pc);
        // The 68000 fetches from the target before it knows that the count has run out.
        if count != 0 || self.state.model == Model::M68000 {
            self.jump(target)?;
        }
        if count == 0 {
            self.state.pc = next;
        }
        Ok(())
    }

    pub(super) fn call(&mut self, target: &Operand) -> Outcome {
        let (target, next) = (self.address(target, 0)?, self.state.pc);
        self.jump(target)?;
        self.push(Size::Long, next)
    }

    pub(super) fn return_and_deallocate(&mut self, bytes: &Operand) -> Outcome {
        let target = self.pop(Size::Long)?;
        self.state[Register::SP] = self.state[Register::SP].wrapping_add(self.read(bytes, Size::Long)?);
        self.jump(target)
    }

    /// Pops the status word of `RTR` or `RTE`.
    pub fn pop_status(&mut self) -> Outcome<u16> {
        self.state.journal.popped_status = self.pop(Size::Word)? as u16;
        Ok(self.state.journal.popped_status)
    }

    pub(super) fn trap_if(&self, condition: Condition) -> Outcome {
        if self.state.ccr.satisfies(condition) { Err(Abort::Trap(Vector::TRAPCC)) } else { Ok(()) }
    }
}
