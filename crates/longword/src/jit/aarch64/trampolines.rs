//! The trampolines into and out of native code. They are part of the library, so that they outlast any cache.
//!
//! | Host | Holds, between regions |
//! |---|---|
//! | X8 to X15, X19 to X26 | D0 to D7, A0 to A7 |
//! | X0 to X4, X16, X17, X30 | nothing |
//! | X5, X6 | the addresses of the main windows, for reading and for writing; or nothing, with flat memory |
//! | X7 | the budget |
//! | X27 | the base of guest memory, if that is flat |
//! | X28 | the address of the state, in the JIT context. The state holds X |
//! | X18, X29 | what the platform keeps there |
//! | SP | a return address and a tag for each guest call |
//!
//! AAPCS64 lets the linker route a `B` or `BL` to another function through a veneer that changes X16 and X17. So a
//! trampoline that takes an argument in one of them is only ever reached through its pointer.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::mem::offset_of;

use super::encoder::Reg;
use crate::bus::tlb::{Table, Tlb};
use crate::code::{RETURN_ADDRESS, Target};
use crate::jit::activation::{Activation, FAULTED, NO_SAFEPOINT, return_tag};
use crate::jit::context::in_context;
use crate::jit::runtime;
use crate::state::State;

/// The host register of each guest register.
#[rustfmt::skip]
pub const PINNED: [Option<u8>; 16] = [
    Some(8), Some(9), Some(10), Some(11), Some(12), Some(13), Some(14), Some(15),
    Some(19), Some(20), Some(21), Some(22), Some(23), Some(24), Some(25), Some(26),
];
pub const SCRATCH: [Reg; 5] = [Reg(0), Reg(1), Reg(2), Reg(3), Reg(4)];
pub const MAIN_WINDOWS: [Reg; 2] = [Reg(5), Reg(6)];
pub const BUDGET: Reg = Reg(7);
pub const FLAT: Reg = Reg(27);
pub const BASE: Reg = Reg(28);
/// The registers that no value is ever put in.
pub const RESERVED: u32 = 0b111 << 5 | 0b111 << 16 | 0b11111 << 27;

type Trampoline = unsafe extern "C" fn();

/// Native code reaches the trampolines through these pointers, since they may be too far away for a direct branch.
#[repr(C)]
pub struct Trampolines {
    /// Jumped to after a write-back, to have the run loop go on at the guest address in W17.
    pub dispatch: Trampoline,
    /// Jumped to with a safepoint in W17.
    pub side_exit: Trampoline,
    /// Called after a write-back, with a guest address in W17 and its `Instruction` in W16. Returns a `Resumption` in
    /// X16.
    pub fall_back: Trampoline,
    /// The slow paths, called with a safepoint in W17 and the frame's address set. They preserve all values, or take
    /// the side exit.
    pub resolve: Trampoline,
    pub access: Trampoline,
    pub bulk: Trampoline,
    /// Called with a routine of the FPU's software in W17. Preserves all values.
    pub software: Trampoline,
}

impl Default for Trampolines {
    fn default() -> Self {
        Self { dispatch, side_exit, fall_back, resolve, access, bulk, software }
    }
}

/// Runs native code until one of the activation's callbacks has it unwind.
///
/// # Safety
/// `code` must be a live entry that was made for the JIT context of `state`, whose frame must point to `activation`.
#[inline(always)]
pub(crate) unsafe fn enter(state: *mut State, code: Target, activation: *mut Activation) {
    // SAFETY: as the caller says. The activation has been lent the memory.
    unsafe {
        enter_code(
            state.cast(),
            code.get(),
            activation.cast(),
            (*(*activation).memory).flat_base().unwrap_or_default(),
        )
    }
}

/// A resumption that unwinds, for a fallback after which the context and the code still exist.
pub(crate) fn unwind_target() -> Target {
    #[unsafe(naked)]
    unsafe extern "C" fn unwind_activation() {
        naked_asm!(
            "ldur x19, [x28, #{activation}]\n b {unwind}",
            activation = const in_context!(frame.activation),
            unwind = sym unwind,
        )
    }
    Target::new(unwind_activation as *const () as usize).unwrap_or(Target::MAX)
}

/// Whether the processor checks returns against a guarded control stack, which native code would upset as it unwinds.
pub fn has_shadow_stack() -> bool {
    let mut missing = 1_u64;
    // SAFETY: `CHKFEAT X16` clears the bit of each feature that is enabled, and is a no-op on older cores.
    unsafe { std::arch::asm!("hint #40", inout("x16") missing, options(nomem, nostack, preserves_flags)) };
    missing == 0
}

pub fn fault_landing_pad() -> usize {
    on_fault as *const () as usize
}

/// Moves pairs of registers to or from their offsets from a base.
macro_rules! pairs {
    ($mnemonic:literal $base:literal: $($first:ident $second:ident $offset:literal),*) => {
        concat!($($mnemonic, " ", stringify!($first), ", ", stringify!($second), ", [", $base, ", #", $offset, "]\n"),*)
    };
}

macro_rules! each_pinned {
    ($mnemonic:literal) => {
        pairs!($mnemonic "x28":
            w8 w9 0, w10 w11 8, w12 w13 16, w14 w15 24,
            w19 w20 32, w21 w22 40, w23 w24 48, w25 w26 56
        )
    };
}

/// Moves the caller-saved registers to or from the frame's array, at X16.
macro_rules! each_caller_saved {
    ($mnemonic:literal) => {
        pairs!($mnemonic "x16": x0 x1 0, x2 x3 16, x4 x5 32, x6 x7 48, x8 x9 64, x10 x11 80, x12 x13 96, x14 x15 112)
    };
}

/// Moves the callee-saved registers to or from `enter_code`'s stack frame.
macro_rules! each_callee_saved {
    ($mnemonic:literal) => {
        pairs!($mnemonic "sp": x19 x20 16, x21 x22 32, x23 x24 48, x25 x26 64, x27 x28 80)
    };
}

/// Saves the safepoint from W17, the budget, and all allocatable registers, for the runtime to read.
macro_rules! save_at_safepoint {
    () => {
        concat!(
            "stur w17, [x28, #{safepoint}]\n str x7, [x28, #{budget}]\n sub x16, x28, #-({host})\n",
            each_caller_saved!("stp"),
            pairs!("stp" "x16": x19 x20 152, x21 x22 168, x23 x24 184, x25 x26 200),
        )
    };
}

#[unsafe(naked)]
unsafe extern "C" fn enter_code(state: *mut u8, code: usize, activation: *mut u8, flat: *mut u8) {
    naked_asm!(
        "stp x29, x30, [sp, #-96]!\n mov x29, sp",
        each_callee_saved!("stp"),
        "str x29, [x2]\n mov x28, x0\n mov x27, x3\n mov x2, x1",
        // Another thread may have written the code.
        "isb",
        // The bottom frame serves the return from a subroutine that the host called, and is then put back.
        "bl 3f\n bl {reload}\n br x2",
        "2: bl 3f",
        "mov w17, #{return_address} & 0xffff\n movk w17, #{return_address} >> 16, lsl #16",
        "ldur x16, [x28, #{dispatch}]\n br x16",
        "3: adr x0, 2b",
        "mov w1, #{tag} & 0xffff\n movk w1, #{tag} >> 16, lsl #16",
        "stp x0, x1, [sp, #-16]!\n ret",
        tag = const return_tag(RETURN_ADDRESS),
        return_address = const RETURN_ADDRESS,
        dispatch = const in_context!(frame.trampolines.dispatch),
        reload = sym reload,
    )
}

/// Loads the registers that are pinned between regions. Preserves X0 to X4.
#[unsafe(naked)]
unsafe extern "C" fn reload() {
    naked_asm!(
        each_pinned!("ldp"),
        "ldr x7, [x28, #{budget}]",
        "mov x5, #{main}\n add x5, x28, x5",
        "add x6, x5, #{table} >> 12, lsl #12\n add x6, x6, #{table} & 0xfff",
        "ret",
        budget = const in_context!(state.budget),
        main = const in_context!(tlbs) + (offset_of!(Tlb, tables) + offset_of!(Table, main)) as i32,
        table = const size_of::<Table>(),
    )
}

/// Returns from `enter_code`, with the activation in X19. The context and the code may have been freed by now.
#[unsafe(naked)]
unsafe extern "C" fn unwind() {
    naked_asm!("ldr x16, [x19]\n mov sp, x16", each_callee_saved!("ldp"), "ldp x29, x30, [sp], #96\n ret")
}

/// Calls the activation's `on_exit`. The guest's calls stay on the host's stack meanwhile.
#[unsafe(naked)]
unsafe extern "C" fn call_run_loop() {
    naked_asm!(
        "ldur x19, [x28, #{activation}]\n mov x0, x19",
        "ldr x16, [x19, #{on_exit}]\n blr x16",
        "cbnz x0, 2f\n b {unwind}",
        "2: bl {reload}\n br x0",
        activation = const in_context!(frame.activation),
        on_exit = const offset_of!(Activation, on_exit),
        unwind = sym unwind,
        reload = sym reload,
    )
}

#[unsafe(naked)]
unsafe extern "C" fn dispatch() {
    naked_asm!(
        each_pinned!("stp"),
        "str x7, [x28, #{budget}]\n str w17, [x28, #{pc}]",
        "mov w17, #{no_safepoint}\n stur w17, [x28, #{safepoint}]",
        "b {call_run_loop}",
        budget = const in_context!(state.budget),
        pc = const in_context!(state.pc),
        safepoint = const in_context!(frame.safepoint),
        no_safepoint = const NO_SAFEPOINT,
        call_run_loop = sym call_run_loop,
    )
}

#[unsafe(naked)]
unsafe extern "C" fn side_exit() {
    naked_asm!(
        save_at_safepoint!(),
        "b {call_run_loop}",
        safepoint = const in_context!(frame.safepoint),
        budget = const in_context!(state.budget),
        host = const in_context!(frame.host),
        call_run_loop = sym call_run_loop,
    )
}

/// Where the signal handler sends a fault, with the address of the faulting instruction in X17.
#[unsafe(naked)]
unsafe extern "C" fn on_fault() {
    naked_asm!(
        "stur x17, [x28, #{value}]\n mov w17, #{faulted}",
        "ldur x16, [x28, #{side_exit}]\n br x16",
        value = const in_context!(frame.value),
        faulted = const FAULTED,
        side_exit = const in_context!(frame.trampolines.side_exit),
    )
}

#[unsafe(naked)]
unsafe extern "C" fn fall_back() {
    naked_asm!(
        each_pinned!("stp"),
        "str x7, [x28, #{budget}]",
        "ldur x19, [x28, #{activation}]\n mov x0, x19\n mov w1, w17\n mov w2, w16",
        "mov x20, x30\n ldr x16, [x19, #{on_fallback}]\n blr x16",
        "cbnz x0, 2f\n b {unwind}",
        "2: mov x1, x20\n bl {reload}\n mov x16, x0\n ret x1",
        budget = const in_context!(state.budget),
        activation = const in_context!(frame.activation),
        on_fallback = const offset_of!(Activation, on_fallback),
        unwind = sym unwind,
        reload = sym reload,
    )
}

/// The body of a slow path: calls a function of `runtime`, and then returns or takes the side exit.
macro_rules! slow_path {
    ($function:ident) => {
        naked_asm!(
            save_at_safepoint!(),
            "stp x16, x30, [sp, #-16]!",
            "ldur x0, [x28, #{activation}]\n bl {function}",
            "ldp x16, x30, [sp], #16",
            "tbnz w0, #0, 2f\n b {call_run_loop}",
            "2:",
            each_caller_saved!("ldp"),
            "ldr x7, [x28, #{budget}]\n ret",
            safepoint = const in_context!(frame.safepoint),
            budget = const in_context!(state.budget),
            host = const in_context!(frame.host),
            activation = const in_context!(frame.activation),
            function = sym runtime::$function,
            call_run_loop = sym call_run_loop,
        )
    };
}

#[unsafe(naked)]
unsafe extern "C" fn resolve() {
    slow_path!(resolve)
}

#[unsafe(naked)]
unsafe extern "C" fn bulk() {
    slow_path!(bulk)
}

#[unsafe(naked)]
unsafe extern "C" fn access() {
    slow_path!(access)
}

#[unsafe(naked)]
unsafe extern "C" fn software() {
    naked_asm!(
        "sub x16, x28, #-({host})\n stp x16, x30, [sp, #-16]!",
        each_caller_saved!("stp"),
        "add x0, x28, #{fpu}\n sub x1, x28, #-({transfer})\n mov w2, w17\n bl {function}",
        "ldp x16, x30, [sp], #16",
        each_caller_saved!("ldp"),
        "ret",
        host = const in_context!(frame.host),
        fpu = const in_context!(state.fpu),
        transfer = const in_context!(frame.transfer),
        function = sym runtime::software,
    )
}
