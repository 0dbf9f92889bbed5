//! Moves the FPU's registers onto the x87 stack when native code first needs them, and back when it leaves.
//!
//! | Stack | Holds |
//! |---|---|
//! | ST0, ST1 | the destination and the source of the last operation, from which FPSR can be worked out |
//! | ST2 to ST6 | FP0 to FP4. The others stay in the state. |
//!
//! Every x87 exception is unmasked, and sends its instruction to the general path. Only "inexact" is
//! masked, once FPSR has accrued it. Meanwhile the integer bit of each infinity and NaN is flipped: the
//! guest's infinity becomes the host's, and its NaNs become encodings that the host refuses to compute with.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::mem::offset_of;

use longword_float::{Context, Exceptions, Extended, Precision, Rounding};
use longword_isa::{FloatOp, Rounded};

use crate::state::State;

/// The FPU's registers that live on the stack.
pub(super) const PINNED: u8 = 5;

const INTEGER_BIT: u64 = 1 << 63;
/// In the status word and, as a mask, in the control word.
const INEXACT: u16 = 0x20;

/// The control words that generated code switches between.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Extended,
    Single,
    Double,
    TruncatingSingle,
    Truncating,
}

/// What has happened since FPSR was last right. Nothing, while the stack is empty.
#[derive(Clone, Copy, Default)]
#[repr(C, align(4))]
pub(super) struct Last {
    /// Zero for none, or one more than its number.
    operation: u8,
    /// One for single precision, two for double.
    rounded: u8,
    /// Whether a store came after the operation.
    pub stored: bool,
    pub stored_inexactly: bool,
}

impl Last {
    pub fn bits_for(op: FloatOp, rounded: Rounded) -> i32 {
        i32::from_le_bytes([op as u8 + 1, rounded as u8, 0, 0])
    }
}

#[repr(C)]
pub(crate) struct Stack {
    /// Called to fill the stack. It changes only RCX, which is zero unless the FPU's state forbids it.
    pub(super) fill: unsafe extern "sysv64" fn(),
    /// Called to make FPSR right while the stack stays full. It changes only RCX.
    pub(super) recall: unsafe extern "sysv64" fn(),
    /// Called to do the `last` operation in software, from `operands` to `operands`. It changes only RCX.
    pub(super) assist: unsafe extern "sysv64" fn(),
    /// Called when FPCR has a new rounding mode. It changes only RCX.
    pub(super) retune: unsafe extern "sysv64" fn(),
    pub(in super::super) is_empty: bool,
    pub(super) last: Last,
    pub(super) controls: [u16; 5],
    host_control: u16,
    /// The status word just after filling, which tells where the top was.
    filled_status: u16,
    pub(super) one: f32,
    /// On the way between integer registers and the stack.
    pub(super) transfer: Extended,
    /// ST0 and ST1, when they are not on the stack.
    pub(super) operands: [Extended; 2],
}

impl Default for Stack {
    fn default() -> Self {
        Self {
            fill,
            recall,
            assist,
            retune,
            is_empty: true,
            last: Last::default(),
            controls: [0; 5],
            host_control: 0,
            filled_status: 0,
            one: 1.0,
            transfer: Extended::ZERO,
            operands: [Extended::ZERO; 2],
        }
    }
}

/// A guest's value as the host has it, or the reverse.
pub(super) fn converted(value: Extended) -> Extended {
    Extended::new(value.sign_exponent, value.mantissa ^ if value.is_finite() { 0 } else { INTEGER_BIT })
}

/// Reads no padding, since a load that is wider than the last store waits for that to reach the cache.
fn by_fields(value: &Extended) -> Extended {
    // SAFETY: it is read through a reference.
    Extended::new(unsafe { std::ptr::read_volatile(&value.sign_exponent) }, value.mantissa)
}

/// Whether the host would take it for a NaN of its own, which arithmetic passes on silently.
pub(super) fn is_unfit(value: Extended) -> bool {
    value.is_nan() && value.mantissa & INTEGER_BIT == 0
}

/// The control word of each [`Mode`].
fn controls(rounding: Rounding, masked: u16) -> [u16; 5] {
    let control = |precision, rounding| {
        let precision = match precision {
            Precision::Single => 0,
            Precision::Double => 2,
            Precision::Extended => 3,
        };
        let rounding = match rounding {
            Rounding::Nearest => 0,
            Rounding::Down => 1,
            Rounding::Up => 2,
            Rounding::Zero => 3,
        };
        rounding << 10 | precision << 8 | masked
    };
    [
        control(Precision::Extended, rounding),
        control(Precision::Single, rounding),
        control(Precision::Double, rounding),
        control(Precision::Single, Rounding::Zero),
        control(Precision::Extended, Rounding::Zero),
    ]
}

/// Readies the state for filling. Gives the x87 exception flags that must be clear, or zero to refuse.
extern "sysv64" fn before_filling(state: &mut State) -> u32 {
    const ALL_EXCEPTIONS: u16 = 0x3f;
    let State { fpu, x87, .. } = state;
    let Some((rounding, has_accrued_inexact)) = fpu.plain_modes() else { return 0 };
    if fpu.registers.into_iter().any(is_unfit) {
        return 0;
    }
    let masked = if has_accrued_inexact { INEXACT } else { 0 };
    x87.controls = controls(rounding, masked);
    fpu.registers = fpu.registers.map(converted);
    (fpu.used, x87.is_empty) = (true, false);
    (ALL_EXCEPTIONS & !masked).into()
}

extern "sysv64" fn after_emptying(state: &mut State) {
    state.x87.is_empty = true;
    state.fpu.registers = state.fpu.registers.map(converted);
    replay(state);
}

/// Works FPSR out by doing the last operation again in software, and leaves its results in `operands`.
extern "sysv64" fn replay(state: &mut State) {
    let State { fpu, x87, .. } = state;
    let Last { operation, rounded, stored, stored_inexactly } = std::mem::take(&mut x87.last);
    if let Some(&op) = FloatOp::ALL.get(usize::from(operation).wrapping_sub(1)) {
        let rounded = [Rounded::ByFpcr, Rounded::Single, Rounded::Double][usize::from(rounded)];
        let [destination, source] = x87.operands.each_ref().map(|operand| converted(by_fields(operand)));
        let results = fpu.recall_operation(op, rounded, source, destination);
        x87.operands = results.each_ref().map(|result| converted(by_fields(result)));
    }
    if stored {
        fpu.recall_exceptions(if stored_inexactly { Exceptions::INEX2 } else { Exceptions::NONE });
    }
}

extern "sysv64" fn perform(state: &mut State) {
    replay(state);
    state.fpu.accrue();
}

extern "sysv64" fn choose_controls(state: &mut State) {
    state.x87.controls =
        controls(Context::from_fpcr(state.fpu.fpcr).rounding, state.x87.controls[0] & INEXACT);
}

/// Wraps code that may call a Rust function, and keeps the flags and all registers but RCX.
macro_rules! preserving {
    ($($line:literal,)* ; $($operands:tt)*) => {
        naked_asm!(
            "push rax\n lahf\n seto al\n push rax",
            "push rdx\n push rsi\n push rdi\n push r8\n push r9\n push r10\n push r11",
            $($line,)*
            "pop r11\n pop r10\n pop r9\n pop r8\n pop rdi\n pop rsi\n pop rdx",
            "pop rax\n add al, 127\n sahf\n pop rax",
            "ret",
            $($operands)*
        )
    };
}

#[unsafe(naked)]
unsafe extern "sysv64" fn fill() {
    preserving!(
        "mov rdi, r15\n call {before_filling}",
        "mov ecx, 1\n mov edx, eax\n test eax, eax\n jz 3f",
        "fnstsw ax\n test eax, edx\n jz 2f\n fnclex",
        "2: fnstcw [r15 + {host_control}]\n fldcw [r15 + {control}]",
        ".irp offset, 64, 48, 32, 16, 0\n fld tbyte ptr [r15 + {registers} + \\offset]\n .endr",
        "fldz\n fldz",
        // Seven pushes have moved the top, in bits 11 to 13, up by one.
        "add eax, 0x800\n mov [r15 + {filled_status}], ax",
        "xor ecx, ecx",
        "3:",
        ;
        before_filling = sym before_filling,
        registers = const offset_of!(State, fpu.registers),
        host_control = const offset_of!(State, x87.host_control),
        filled_status = const offset_of!(State, x87.filled_status),
        control = const offset_of!(State, x87.controls),
    )
}

/// Empties a full stack and makes FPSR right.
#[unsafe(naked)]
pub(in super::super) unsafe extern "sysv64" fn empty() {
    preserving!(
        // An instruction that stopped half way may have left an exception, and a value on top.
        "fnstsw ax\n test al, 0x80\n jz 2f\n fnclex",
        "2: xor ax, [r15 + {filled_status}]\n test ah, 0x38\n jz 3f\n fstp st(0)",
        "3: fstp tbyte ptr [r15 + {operands}]\n fstp tbyte ptr [r15 + {operands} + 16]",
        ".irp offset, 0, 16, 32, 48, 64\n fstp tbyte ptr [r15 + {registers} + \\offset]\n .endr",
        // The host may have unmasked "inexact" for itself.
        "test byte ptr [r15 + {host_control}], 0x20\n jnz 4f\n fnclex",
        "4: fldcw [r15 + {host_control}]",
        "mov rdi, r15\n call {after_emptying}",
        ;
        after_emptying = sym after_emptying,
        registers = const offset_of!(State, fpu.registers),
        host_control = const offset_of!(State, x87.host_control),
        filled_status = const offset_of!(State, x87.filled_status),
        operands = const offset_of!(State, x87.operands),
    )
}

// These call Rust with the stack full, which is safe because Rust never uses the x87 on x86-64.

#[unsafe(naked)]
unsafe extern "sysv64" fn recall() {
    preserving!(
        "fld st(0)\n fstp tbyte ptr [r15 + {operands}]\n fld st(1)\n fstp tbyte ptr [r15 + {operands} + 16]",
        "mov rdi, r15\n call {replay}",
        ;
        replay = sym replay,
        operands = const offset_of!(State, x87.operands),
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn assist() {
    preserving!("mov rdi, r15\n call {perform}", ; perform = sym perform)
}

#[unsafe(naked)]
unsafe extern "sysv64" fn retune() {
    preserving!(
        "mov rdi, r15\n call {choose_controls}\n fldcw [r15 + {control}]",
        ;
        choose_controls = sym choose_controls,
        control = const offset_of!(State, x87.controls),
    )
}
