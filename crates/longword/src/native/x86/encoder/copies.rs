//! The longs of memory that straight code has just had in registers, and so need not load again.
//!
//! The guest's memory counts only where this code has stored it. Two loads are never merged, since another
//! thread may write between them.

use super::{Encoder, Mem, Reg, Rm, W};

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
    fn note(&mut self, place: Mem, register: Reg, is_swapped: bool) {
        if !place.uses(register) {
            let free = self.0.iter().position(Option::is_none).unwrap_or(self.0.len() - 1);
            self.0.copy_within(..free, 1);
            self.0[0] = Some(Pair { place, register, is_swapped });
        }
    }

    /// The registers that hold the long at `place`.
    fn of(&self, place: Mem, is_swapped: bool) -> impl Iterator<Item = Reg> {
        let pairs = self.0.iter().flatten();
        pairs
            .filter(move |pair| pair.place == place && pair.is_swapped == is_swapped)
            .map(|pair| pair.register)
    }

    /// Forgets what a write makes untrue.
    fn overwrite(&mut self, written: Rm, width: W) {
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

impl Encoder {
    /// The register that holds the long at `place`, if one does, or else the place.
    pub fn nearest(&self, place: impl Into<Rm>) -> Rm {
        match (place.into(), &self.copies) {
            (Rm::Mem(place), Some(copies)) => copies.of(place, false).next().map_or(place.into(), Rm::Reg),
            (place, _) => place,
        }
    }

    /// A register that holds the long at `place` with its bytes reversed.
    pub fn swapped_copy(&self, place: Mem) -> Option<Reg> {
        self.copies.as_ref()?.of(place, true).next()
    }

    pub(super) fn holds(&self, register: Reg, place: Rm) -> bool {
        let (Rm::Mem(place), Some(copies)) = (place, &self.copies) else { return false };
        copies.of(place, false).any(|holder| holder == register)
    }

    pub(super) fn reading(&self, width: W, place: impl Into<Rm>) -> Rm {
        if width == W::B64 { place.into() } else { self.nearest(place) }
    }

    /// Every encoding must declare what it writes.
    pub(super) fn writes(&mut self, width: W, place: impl Into<Rm>) {
        if let Some(copies) = &mut self.copies {
            copies.overwrite(place.into(), width);
        }
    }

    pub(super) fn note_copy(&mut self, width: W, place: Rm, register: Reg, is_swapped: bool) {
        if let (W::B32, Rm::Mem(place), Some(copies)) = (width, place, &mut self.copies) {
            copies.note(place, register, is_swapped);
        }
    }

    pub(super) fn forget_copies(&mut self) {
        self.copies = self.copies.map(|_| Copies::default());
    }
}
