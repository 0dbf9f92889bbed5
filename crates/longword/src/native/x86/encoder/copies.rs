//! The longs of memory that straight code has just had in registers, and so need not load again.
//!
//! The guest's memory counts only where this code has stored it. Two loads are never merged, since another
//! thread may write between them.

use super::{Mem, Reg, Rm, W};

/// Further apart, two places in the guest's memory may be mirrors of one another.
const NEAR: i32 = 2048;

#[derive(Clone, Copy)]
struct Pair {
    place: Mem,
    register: Reg,
    /// Whether the register has the bytes in reverse.
    is_swapped: bool,
}

/// The newest comes first.
#[derive(Clone, Copy, Default)]
pub(super) struct Copies([Option<Pair>; 4]);

impl Copies {
    pub fn note(&mut self, place: Mem, register: Reg, is_swapped: bool) {
        if !place.uses(register) {
            let free = self.0.iter().position(Option::is_none).unwrap_or(self.0.len() - 1);
            self.0.copy_within(..free, 1);
            self.0[0] = Some(Pair { place, register, is_swapped });
        }
    }

    /// The registers that hold the long at `place`.
    pub fn of(&self, place: Mem, is_swapped: bool) -> impl Iterator<Item = Reg> {
        let pairs = self.0.iter().flatten();
        pairs
            .filter(move |pair| pair.place == place && pair.is_swapped == is_swapped)
            .map(|pair| pair.register)
    }

    /// Forgets what a write makes untrue.
    pub fn overwrite(&mut self, written: Rm, width: W) {
        let spoils = |pair: &mut Pair| match written {
            Rm::Reg(register) => pair.register == register || pair.place.uses(register),
            Rm::Mem(place) => place.guest == pair.place.guest && !is_apart(pair.place, place, width),
        };
        self.0.iter_mut().for_each(|pair| _ = pair.take_if(spoils));
    }
}

fn is_apart(long: Mem, written: Mem, width: W) -> bool {
    let distance = written.displacement.wrapping_sub(long.displacement);
    (long.base, long.index) == (written.base, written.index)
        && ((4..NEAR).contains(&distance) || (-NEAR..=-width.bytes()).contains(&distance))
}
