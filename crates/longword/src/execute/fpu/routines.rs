//! The software that native code calls for the FPU's arithmetic, where it has no x87. No exception is enabled.

use longword_float::{Context, Exceptions, Extended};
use longword_isa::Size;

use super::apply::{Operation, ROUNDING, inexact_if};
#[cfg(target_arch = "aarch64")]
use super::host_arithmetic::apply;
use crate::state::Fpu;

/// The argument and the result of a call from native code. A narrower format lies in the low bits of the mantissa.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Transfer {
    /// Kept apart from `outcome`: with one slot for both, the host would keep mispredicting which store a load depends
    /// on.
    pub source: Extended,
    pub outcome: Extended,
    /// What a store is to put in the exception byte of FPSR, and add to the accrued byte.
    pub status: u32,
}

/// A call, as a number that native code can load: an operation, then a register, and then the index of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Routine(pub u32);

/// The formats of the transfer, in the order of their functions.
const FORMATS: [Size; 5] = [Size::Word, Size::Long, Size::Single, Size::Double, Size::Extended];

/// Native code ignores the result, which is there so that a function can end in a tail call of `Fpu::apply`.
type Function = fn(&mut Fpu, &mut Transfer, Routine) -> bool;

static FUNCTIONS: [Function; 16] = {
    let mut all =
        [(|fpu, _, routine| operate(fpu.registers[routine.register()], fpu, routine)) as Function; _];
    all[1] = |fpu, transfer, routine| operate((transfer.source.mantissa as i32).into(), fpu, routine);
    all[2] = |fpu, transfer, routine| {
        operate(Extended::from_single(transfer.source.mantissa as u32), fpu, routine)
    };
    all[3] = |fpu, transfer, routine| operate(Extended::from_double(transfer.source.mantissa), fpu, routine);
    all[4] = |fpu, transfer, routine| operate(transfer.source, fpu, routine);
    all[8] = narrow::<0>;
    all[9] = narrow::<1>;
    all[10] = narrow::<2>;
    all[11] = narrow::<3>;
    all[12] = narrow::<4>;
    all
};

fn index_of(format: Size) -> u32 {
    FORMATS.iter().take_while(|&&other| other != format).count() as u32
}

impl Routine {
    /// An operation whose source is a register.
    pub fn on_register(operation: Operation, source: u8) -> Self {
        Self(u32::from(operation.0) | u32::from(source) << 16)
    }

    /// An operation whose source is in the [`Transfer`], as a long word or a wider format.
    pub fn on_transfer(operation: Operation, format: Size) -> Self {
        Self(u32::from(operation.0) | index_of(format) << 19)
    }

    /// Converts a register for a store. It changes only the transfer, since the store may yet fail.
    pub fn narrowing(register: u8, format: Size) -> Self {
        Self(u32::from(register) << 16 | (8 + index_of(format)) << 19)
    }

    #[inline(always)]
    fn register(self) -> usize {
        self.0 as usize >> 16 & 7
    }

    #[inline(always)]
    pub fn call(self, fpu: &mut Fpu, transfer: &mut Transfer) -> bool {
        FUNCTIONS[self.0 as usize >> 19 & 15](fpu, transfer, self)
    }
}

#[cfg(not(target_arch = "aarch64"))]
#[inline(always)]
fn apply(fpu: &mut Fpu, operation: Operation, source: Extended) -> bool {
    fpu.apply(operation, source)
}

#[inline(always)]
fn operate(source: Extended, fpu: &mut Fpu, routine: Routine) -> bool {
    fpu.used = true;
    apply(fpu, Operation(routine.0 as u16), source)
}

fn narrow<const FORMAT: usize>(fpu: &mut Fpu, transfer: &mut Transfer, routine: Routine) -> bool {
    let value = fpu.registers[routine.register()];
    let normal = value.normal().filter(|_| fpu.fpcr & ROUNDING == 0).map(|normal| normal.unchanged());
    let nearest = normal.and_then(|normal| match FORMATS[FORMAT] {
        Size::Single => normal.to_normal_single().map(|(bits, is_inexact)| (bits.into(), is_inexact)),
        Size::Double => normal.to_normal_double(),
        _ => None,
    });
    match nearest {
        Some((bits, is_inexact)) => transfer.answer(Extended::new(0, bits), inexact_if(is_inexact)),
        None => narrow_any::<FORMAT>(value, fpu.fpcr, transfer),
    }
}

#[inline(never)]
fn narrow_any<const FORMAT: usize>(value: Extended, fpcr: u32, transfer: &mut Transfer) -> bool {
    let mut context = Context::from_fpcr(fpcr);
    let outcome = match FORMATS[FORMAT] {
        Size::Word => Extended::new(0, (context.to_word(value) as u16).into()),
        Size::Long => Extended::new(0, (context.to_long(value) as u32).into()),
        Size::Single => Extended::new(0, context.to_single(value).into()),
        Size::Double => Extended::new(0, context.to_double(value)),
        _ => context.to_extended(value),
    };
    transfer.answer(outcome, context.exceptions)
}

impl Transfer {
    #[inline(always)]
    fn answer(&mut self, outcome: Extended, exceptions: Exceptions) -> bool {
        (self.outcome, self.status) =
            (outcome, u32::from(exceptions.0) << 8 | u32::from(exceptions.accrued()));
        true
    }
}
