//! The trampolines into and out of native code. They are part of the library, so that they outlast any cache.
//!
//! | Host | Holds, between regions |
//! |---|---|
//! | RBX RBP RSI RDI R8 | D0 D1 D2 D3 D4 |
//! | R9 R10 R11 R12 RCX R13 R14 | A0 A1 A2 A3 A5 A6 A7 |
//! | R15 | the address of the state, in the JIT context. The state holds D5, D6, D7, A4 and X |
//! | RAX, RDX | nothing |
//! | RSP | a return address and a tag for each guest call, and so a multiple of 16 |
//! | GS | the base of guest memory, if that is flat |
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::mem::offset_of;

use super::x87::stack;
use crate::code::{RETURN_ADDRESS, Target};
use crate::jit::activation::{Activation, FAULTED, NO_SAFEPOINT, return_tag};
use crate::jit::context::in_context;
use crate::jit::runtime;
use crate::state::State;

/// The host register of each guest register, between regions.
#[rustfmt::skip]
pub const PINNED: [Option<u8>; 16] = [
    Some(3), Some(5), Some(6), Some(7), Some(8), None, None, None,
    Some(9), Some(10), Some(11), Some(12), None, Some(1), Some(13), Some(14),
];

type Trampoline = unsafe extern "sysv64" fn();

/// Native code reaches the trampolines through these pointers, since they may be too far away for a direct jump.
#[repr(C)]
pub struct Trampolines {
    /// Jumped to after a write-back, to have the run loop go on at the guest address in EAX.
    pub dispatch: Trampoline,
    /// Jumped to with the frame's safepoint set.
    pub side_exit: Trampoline,
    /// Called after a write-back, with a guest address in EAX and its `Instruction` in EDX. Returns a `Resumption` in
    /// RAX.
    pub fall_back: Trampoline,
    /// The slow paths, called with the frame's safepoint and address set. They preserve all registers, or take the side
    /// exit.
    pub resolve: Trampoline,
    pub access: Trampoline,
    pub bulk: Trampoline,
    /// Called with a routine of the FPU's software in the frame's safepoint. Preserves all registers.
    pub software: Trampoline,
    /// The helpers in `x87::stack`, which preserve all registers.
    pub prepare_floats: Trampoline,
    pub update_float_status: Trampoline,
    pub assist_floats: Trampoline,
    pub set_rounding: Trampoline,
}

impl Default for Trampolines {
    fn default() -> Self {
        Self {
            dispatch,
            side_exit,
            fall_back,
            resolve,
            access,
            bulk,
            software,
            prepare_floats: stack::prepare,
            update_float_status: stack::update_status,
            assist_floats: stack::assist,
            set_rounding: stack::set_rounding,
        }
    }
}

/// Runs native code until one of the activation's callbacks has it unwind.
///
/// # Safety
/// `code` must be a live entry that was made for the JIT context of `state`, whose frame must point to `activation`.
#[inline(always)]
pub(crate) unsafe fn enter(state: *mut State, code: Target, activation: *mut Activation) {
    // SAFETY: as the caller says.
    unsafe { enter_code(state.cast(), code.get(), activation.cast()) }
}

/// A resumption that unwinds, for a fallback after which the context and the code still exist. Unlike `None`, it
/// returns to native code first, which keeps the host's return predictor in step.
#[inline(always)]
pub(crate) fn unwind_target() -> Target {
    #[unsafe(naked)]
    unsafe extern "sysv64" fn unwind_activation() {
        naked_asm!(
            "mov rbx, [r15 + {activation}]\n jmp {unwind}",
            activation = const in_context!(frame.activation),
            unwind = sym unwind,
        )
    }
    Target::new(unwind_activation as *const () as usize).unwrap_or(Target::MAX)
}

/// Whether the processor checks returns against a shadow stack, which native code would upset as it unwinds.
pub fn has_shadow_stack() -> bool {
    let mut pointer = 0_u64;
    // SAFETY: `RDSSP` is a no-op unless there is one.
    unsafe { std::arch::asm!("rdsspq {}", inout(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer != 0
}

pub fn fault_landing_pad() -> usize {
    on_fault as *const () as usize
}

/// Loads the pinned registers from their offsets in the state, or stores them there.
macro_rules! each_pinned {
    ($form:ident) => {
        each_pinned!($form:
            ebx 0, ebp 4, esi 8, edi 12, r8d 16,
            r9d 32, r10d 36, r11d 40, r12d 44, ecx 52, r13d 56, r14d 60
        )
    };
    (load: $($register:ident $offset:literal),*) => {
        concat!($("mov ", stringify!($register), ", [r15 + ", $offset, "]\n"),*)
    };
    (store: $($register:ident $offset:literal),*) => {
        concat!($("mov [r15 + ", $offset, "], ", stringify!($register), "\n"),*)
    };
}

/// Moves registers to or from the frame, by their numbers.
macro_rules! in_frame {
    (save) => {
        in_frame!(save:
            rax 0, rcx 1, rdx 2, rbx 3, rbp 5, rsi 6, rdi 7,
            r8 8, r9 9, r10 10, r11 11, r12 12, r13 13, r14 14
        )
    };
    (restore) => { in_frame!(restore: rax 0, rcx 1, rdx 2, rsi 6, rdi 7, r8 8, r9 9, r10 10, r11 11) };
    (save: $($register:ident $number:literal),*) => {
        concat!($("mov [r15 + {host} + 8 * ", $number, "], ", stringify!($register), "\n"),*)
    };
    (restore: $($register:ident $number:literal),*) => {
        concat!($("mov ", stringify!($register), ", [r15 + {host} + 8 * ", $number, "]\n"),*)
    };
}

/// Returns the x87 to the host, if native code has it. RSP must be a multiple of 16.
macro_rules! release_floats {
    () => {
        "cmp byte ptr [r15 + {floats}], 0\n je 8f\n call {empty}\n 8:"
    };
}

/// Calls a function of the host's C convention, by its symbol or through a pointer, with up to three arguments in RDI,
/// RSI and RDX. RSP must be a multiple of 16. It is for use in `calling_asm!`.
#[cfg(not(windows))]
macro_rules! call_host {
    (symbol $target:literal) => {
        concat!("call ", $target)
    };
    (pointer $target:literal) => {
        concat!("call ", $target)
    };
}

#[cfg(windows)]
macro_rules! call_host {
    (symbol $target:literal) => {
        concat!("lea rax, [rip + ", $target, "]\n call {call_on_windows}")
    };
    (pointer $target:literal) => {
        concat!("mov rax, ", $target, "\n call {call_on_windows}")
    };
}

/// `naked_asm!`, with the operand that `call_host!` needs on Windows.
macro_rules! calling_asm {
    ($($arguments:tt)*) => {
        naked_asm!($($arguments)* #[cfg(windows)] call_on_windows = sym call_on_windows)
    };
}

/// Calls RAX by Windows' convention, which takes the arguments in RCX, RDX and R8, with a home area for them above the
/// return address, and keeps more registers than System V's does. Guest calls push 16 bytes at a time, so the stack
/// needs no probe.
///
/// Native code has no frame pointer and a stack of any depth, which unwind data cannot describe. So this function's
/// data describe the frame of [`enter_code`] instead, and a walk of the stack from a callback steps over all between.
#[cfg(windows)]
#[unsafe(naked)]
unsafe extern "sysv64" fn call_on_windows() {
    naked_asm!(
        ".seh_proc {this}",
        ".seh_pushreg rbx\n .seh_pushreg rbp\n .seh_pushreg r12\n .seh_pushreg r13\n .seh_pushreg r14",
        ".seh_pushreg r15\n .seh_stackalloc 8\n .seh_setframe rbp, 0\n .seh_endprologue",
        "push rbp\n mov rbp, [r15 + {activation}]\n mov rbp, [rbp + {stack}]",
        "mov r8, rdx\n mov rdx, rsi\n mov rcx, rdi\n sub rsp, 32\n call rax",
        // Without the NOP, the unwinder would take what follows the call for an epilogue, and trace that.
        "nop\n add rsp, 32\n pop rbp\n ret",
        ".seh_endproc",
        this = sym call_on_windows,
        activation = const in_context!(frame.activation),
        stack = const offset_of!(Activation, stack),
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn enter_code(state: *mut u8, code: usize, activation: *mut u8) {
    naked_asm!(
        // The unwind data of `call_on_windows` repeat these pushes.
        "push rbx\n push rbp\n push r12\n push r13\n push r14\n push r15\n push rax",
        "mov [rdx], rsp",
        "mov r15, rdi",
        "mov rax, rsi",
        // The bottom frame serves the return from a subroutine that the host called, and is then put back.
        "push {tag}",
        "lea rdx, [rip + 2f]\n push rdx",
        each_pinned!(load),
        "jmp rax",
        "2: lea rdx, [rip + 2b]\n push rdx",
        "mov eax, {return_address}",
        "jmp {dispatch}",
        tag = const return_tag(RETURN_ADDRESS) as i32,
        return_address = const RETURN_ADDRESS,
        dispatch = sym dispatch,
    )
}

/// Returns from `enter_code`, with the activation in RBX. The context and the code may have been freed by now.
#[unsafe(naked)]
unsafe extern "sysv64" fn unwind() {
    naked_asm!("mov rsp, [rbx]", "pop rcx\n pop r15\n pop r14\n pop r13\n pop r12\n pop rbp\n pop rbx", "ret")
}

/// Calls the activation's `on_exit`. The guest's calls stay on the host's stack meanwhile.
#[unsafe(naked)]
unsafe extern "sysv64" fn call_run_loop() {
    calling_asm!(
        release_floats!(),
        "mov rbx, [r15 + {activation}]\n mov rdi, rbx",
        call_host!(pointer "[rbx + {on_exit}]"),
        "test rax, rax\n jz {unwind}",
        each_pinned!(load),
        "jmp rax",
        activation = const in_context!(frame.activation),
        floats = const in_context!(frame.floats.setup),
        empty = sym stack::empty,
        on_exit = const offset_of!(Activation, on_exit),
        unwind = sym unwind,
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn dispatch() {
    naked_asm!(
        each_pinned!(store),
        "mov [r15 + {pc}], eax",
        "mov dword ptr [r15 + {safepoint}], {no_safepoint}",
        "jmp {call_run_loop}",
        pc = const in_context!(state.pc),
        safepoint = const in_context!(frame.safepoint),
        no_safepoint = const NO_SAFEPOINT,
        call_run_loop = sym call_run_loop,
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn side_exit() {
    naked_asm!(
        in_frame!(save),
        "jmp {call_run_loop}",
        host = const in_context!(frame.host),
        call_run_loop = sym call_run_loop,
    )
}

/// Where the signal handler sends a fault, with the address of the faulting instruction pushed.
#[unsafe(naked)]
unsafe extern "sysv64" fn on_fault() {
    naked_asm!(
        "pop qword ptr [r15 + {value}]",
        "mov dword ptr [r15 + {safepoint}], {faulted}",
        "jmp {side_exit}",
        value = const in_context!(frame.value),
        safepoint = const in_context!(frame.safepoint),
        faulted = const FAULTED,
        side_exit = sym side_exit,
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn fall_back() {
    calling_asm!(
        each_pinned!(store),
        "mov rbx, [r15 + {activation}]\n mov rdi, rbx\n mov esi, eax\n push rax",
        release_floats!(),
        call_host!(pointer "[rbx + {on_fallback}]"),
        "pop rdx",
        "test rax, rax\n jz {unwind}",
        each_pinned!(load),
        "ret",
        activation = const in_context!(frame.activation),
        floats = const in_context!(frame.floats.setup),
        empty = sym stack::empty,
        on_fallback = const offset_of!(Activation, on_fallback),
        unwind = sym unwind,
    )
}

/// The body of a slow path: calls a function of `runtime`, and then returns or takes the side exit.
macro_rules! slow_path {
    ($function:ident, $before:expr, $($operands:tt)*) => {
        calling_asm!(
            in_frame!(save),
            "mov rdi, [r15 + {activation}]\n push rax",
            $before,
            call_host!(symbol "{function}"),
            "pop rdx",
            "test al, al\n jz 2f",
            in_frame!(restore),
            "ret",
            "2: pop rax\n jmp {call_run_loop}",
            host = const in_context!(frame.host),
            activation = const in_context!(frame.activation),
            function = sym runtime::$function,
            call_run_loop = sym call_run_loop,
            $($operands)*
        )
    };
}

#[unsafe(naked)]
unsafe extern "sysv64" fn resolve() {
    slow_path!(resolve, "",)
}

#[unsafe(naked)]
unsafe extern "sysv64" fn bulk() {
    slow_path!(bulk, "",)
}

#[unsafe(naked)]
unsafe extern "sysv64" fn access() {
    slow_path!(
        access,
        release_floats!(),
        floats = const in_context!(frame.floats.setup),
        empty = sym stack::empty,
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn software() {
    calling_asm!(
        "push rax\n push rcx\n push rdx\n push rsi\n push rdi\n push r8\n push r9\n push r10\n push r11",
        "lea rdi, [r15 + {fpu}]\n lea rsi, [r15 + {transfer}]\n mov edx, [r15 + {safepoint}]",
        call_host!(symbol "{function}"),
        "pop r11\n pop r10\n pop r9\n pop r8\n pop rdi\n pop rsi\n pop rdx\n pop rcx\n pop rax\n ret",
        fpu = const in_context!(state.fpu),
        transfer = const in_context!(frame.transfer),
        safepoint = const in_context!(frame.safepoint),
        function = sym runtime::software,
    )
}
