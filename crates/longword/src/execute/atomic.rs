//! Indivisible read-modify-write instructions.

use longword_isa::{Instruction, Operand, Register, Size};

use super::alu::{compare, logical, mask, merged};
use super::machine::Location;
use super::{Abort, Machine, Outcome};
use crate::AccessKind;

impl Machine<'_> {
    pub(super) fn test_and_set(&mut self, operand: &Operand) -> Outcome {
        match self.locate(operand, Size::Byte)? {
            location @ Location::Memory(address) => {
                self.locked(&[address], Size::Byte, |machine| machine.test_and_set_at(location))
            }
            location => self.test_and_set_at(location),
        }
    }

    fn test_and_set_at(&mut self, location: Location) -> Outcome {
        // In a space this is only a guess for the swap, which is what watchpoints are told of.
        let guess = match location {
            Location::Memory(address) if self.memory.space.is_some() => {
                self.memory.load(&*self.state, AccessKind::Read, address, 1).ok()
            }
            _ => None,
        };
        let mut old = guess.map_or_else(|| self.get(location, Size::Byte), Ok)?;
        match location {
            Location::Memory(address) if self.memory.space.is_some() => loop {
                match self.swap_if(address, Size::Byte, old, old | 0x80)? {
                    found if found == old => break,
                    found => old = found,
                }
            },
            _ => self.put(location, Size::Byte, old | 0x80)?,
        }
        logical(Size::Byte, old, &mut self.state.ccr);
        Ok(())
    }

    /// Runs a read-modify-write cycle on the operands at `addresses`.
    fn locked<T>(
        &mut self,
        addresses: &[u32],
        size: Size,
        cycle: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        self.memory.set_locked(true);
        let checked = addresses.iter().try_for_each(|&address| self.check_locked_read(address, size));
        let outcome = checked.and_then(|()| cycle(self));
        self.memory.set_locked(false);
        outcome
    }

    /// The MMU checks the read of a read-modify-write cycle as a write, whether or not one follows.
    fn check_locked_read(&mut self, address: u32, size: Size) -> Outcome {
        if !self.memory.translates() || self.state.journal.is_replaying() {
            return Ok(());
        }
        self.memory.check_writable(self.state, address, size.bytes()).map_err(|bad| {
            self.memory.refuse(address, AccessKind::Read, size.bytes(), 0, bad);
            Abort::refused(self.memory)
        })
    }

    fn swap_if(&mut self, address: u32, size: Size, expected: u32, new: u32) -> Outcome<u32> {
        self.memory
            .compare_and_swap(&*self.state, address, size.bytes(), expected, new)
            .map_err(|bad| self.refuse_store(address, size, new, bad))
    }

    pub(super) fn compare_and_swap(
        &mut self,
        &Instruction { size, operands: [ref dc, ref du, ref place], .. }: &Instruction,
    ) -> Outcome {
        let (expected, new) = (self.read(dc, size)?, self.read(du, size)?);
        let address = self.address(place, size.bytes())?;
        let found = self.locked(&[address], size, |machine| machine.swap_if(address, size, expected, new))?;
        compare(size, expected, found, &mut self.state.ccr);
        self.write(dc, size, found)
    }

    pub(super) fn compare_and_swap_two(
        &mut self,
        &Instruction { size, operands, .. }: &Instruction,
    ) -> Outcome {
        let [Operand::Pair(dc1, dc2), Operand::Pair(du1, du2), Operand::IndirectPair(rn1, rn2)] = operands
        else {
            return Err(Abort::ILLEGAL);
        };
        let space = self.memory.space.clone();
        let _exclusive = space.as_ref().map(|space| space.lock_bus());
        let addresses = [self.state[rn1], self.state[rn2]];
        self.locked(&addresses, size, |machine| machine.swap_two_if(addresses, size, [dc1, dc2], [du1, du2]))
    }

    fn swap_two_if(
        &mut self,
        [address1, address2]: [u32; 2],
        size: Size,
        [dc1, dc2]: [Register; 2],
        [du1, du2]: [Register; 2],
    ) -> Outcome {
        let (found1, found2) = (self.load(address1, size)?, self.load(address2, size)?);
        compare(size, self.state[dc1] & mask(size), found1, &mut self.state.ccr);
        if self.state.ccr.z {
            compare(size, self.state[dc2] & mask(size), found2, &mut self.state.ccr);
        }
        if self.state.ccr.z {
            self.check_store(address2, size, self.state[du2])?;
            self.store(address1, size, self.state[du1])?;
            return self.store(address2, size, self.state[du2]);
        }
        // The order matters only if Dc1 and Dc2 are the same register.
        let (first, second) = ((dc1, found1), (dc2, found2));
        for (register, found) in if self.state.model.is_68040() { [first, second] } else { [second, first] } {
            self.state[register] = merged(size, self.state[register], found);
        }
        Ok(())
    }
}
