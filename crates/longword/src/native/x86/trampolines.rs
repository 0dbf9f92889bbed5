//! The ways into and out of generated code. They are part of the library, so that they outlast any cache.
//!
//! | Host | Holds |
//! |---|---|
//! | RBX RBP RSI RDI R8 | D0 D1 D2 D3 D4 |
//! | R9 R10 R11 R12 RDX R13 R14 | A0 A1 A2 A3 A5 A6 A7 |
//! | R15 | the address of the state, which holds D5, D6, D7, A4 and X |
//! | RAX, RCX | scratch: a value, and an address |
//! | SF ZF OF CF | N Z V C |
//! | RSP | a return address and a tag for each guest call |
//! | GS | the base of guest memory |
//! | x87 | FP0 to FP4, as `x87::stack` tells |
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::mem::offset_of;

use longword_isa::Register;

use super::encoder::{Mem, RDX, Reg};
use crate::cpu::RETURN_ADDRESS;
use crate::native::gateway::Visit;
use crate::native::snapshot::Remains;
use crate::state::{Ccr, State};

pub(super) const STATE: Reg = Reg(15);
/// The guest register in RDX, which division needs for itself.
pub(super) const IN_RDX: Register = Register::A5;

pub(super) const fn pinned(register: Register) -> Option<Reg> {
    use Register::*;
    Some(match register {
        D0 => Reg(3),
        D1 => Reg(5),
        D2 => Reg(6),
        D3 => Reg(7),
        D4 => Reg(8),
        A0 => Reg(9),
        A1 => Reg(10),
        A2 => Reg(11),
        A3 => Reg(12),
        A5 => RDX,
        A6 => Reg(13),
        A7 => Reg(14),
        D5 | D6 | D7 | A4 => return None,
    })
}

/// The field of the state at this offset.
pub(super) const fn field(offset: usize) -> Mem {
    Mem::at(STATE, offset as i32)
}

/// What the trampolines and generated code keep in the state.
#[repr(C)]
pub(crate) struct Gate {
    /// Jumped to with nothing pending, to go on at the guest address in ECX.
    pub(super) leave: unsafe extern "sysv64" fn(),
    /// Jumped to with the offset of a snapshot in ECX.
    pub(super) bail: unsafe extern "sysv64" fn(),
    /// Called with the flags stored, a guest address in ECX, and that instruction's `Request` in EAX.
    pub(super) gateway: unsafe extern "sysv64" fn(),
    pub(super) set_aside: u32,
    pub(super) scratch: u32,
    /// A negative byte, to test when N is known to be set.
    pub(super) minus_one: i8,
    host_flags: Ccr,
    pub(in crate::native) visit: *mut Visit,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            leave,
            bail,
            gateway: call_gateway,
            set_aside: 0,
            scratch: 0,
            minus_one: -1,
            host_flags: Ccr::default(),
            visit: std::ptr::null_mut(),
        }
    }
}

impl Gate {
    pub(in crate::native) fn remains(&self) -> Remains {
        Remains {
            flags: Ccr { x: self.host_flags.c, ..self.host_flags },
            scratch: self.scratch,
            set_aside: self.set_aside,
        }
    }
}

/// The tag that a call pushes: added to the return address as it lies in guest memory, it gives zero.
pub(super) const fn return_tag(return_address: u32) -> i32 {
    return_address.swap_bytes().wrapping_neg() as i32
}

pub(in crate::native) enum Exit {
    Jump,
    Gateway,
    Snapshot(u32),
}

/// Runs generated code until it leaves.
///
/// # Safety
/// `code` must be a live entry that was made for `state`, whose gate must point to `visit`.
pub(in crate::native) unsafe fn enter(state: *mut State, code: *const u8, visit: *mut Visit) -> Exit {
    // SAFETY: as the caller says.
    match unsafe { enter_code(state.cast(), code, visit.cast()) } {
        0 => Exit::Jump,
        1 => Exit::Gateway,
        offset => Exit::Snapshot(offset),
    }
}

pub(in crate::native) fn recovery_address() -> usize {
    bail as *const () as usize
}

const _: () = assert!(offset_of!(State, registers) == 0 && offset_of!(Visit, frame) == 0);

macro_rules! each_pinned {
    ($form:ident) => {
        each_pinned!($form: ebx 0, ebp 4, esi 8, edi 12, r8d 16, r9d 32, r10d 36, r11d 40, r12d 44, edx 52, r13d 56, r14d 60)
    };
    (load: $($register:ident $offset:literal),*) => { concat!($("mov ", stringify!($register), ", [r15 + ", $offset, "]\n"),*) };
    (store: $($register:ident $offset:literal),*) => { concat!($("mov [r15 + ", $offset, "], ", stringify!($register), "\n"),*) };
}

macro_rules! store_flags {
    () => {
        "sets [r15 + {flags}]\n setz [r15 + {flags} + 1]\n seto [r15 + {flags} + 2]\n setc [r15 + {flags} + 3]"
    };
}

#[unsafe(naked)]
unsafe extern "sysv64" fn enter_code(state: *mut u8, code: *const u8, visit: *mut u8) -> u32 {
    naked_asm!(
        "push rbx\n push rbp\n push r12\n push r13\n push r14\n push r15\n push rax",
        "mov [rdx], rsp",
        "mov r15, rdi",
        "mov rcx, rsi",
        // The bottom frame serves the return from a subroutine that the host called.
        "push {tag}",
        "lea rax, [rip + 2f]",
        "push rax",
        "mov al, [r15 + {flags}]\n add al, al\n or al, [r15 + {flags} + 1]\n shl al, 6\n or al, [r15 + {flags} + 3]",
        "mov ah, al\n mov al, [r15 + {flags} + 2]\n add al, 127\n sahf",
        each_pinned!(load),
        "jmp rcx",
        "2: mov ecx, {return_address}",
        "jmp {leave}",
        tag = const return_tag(RETURN_ADDRESS),
        return_address = const RETURN_ADDRESS,
        flags = const offset_of!(State, ccr),
        leave = sym leave,
    )
}

/// Returns from `enter_code`, with its frame in RCX.
#[unsafe(naked)]
unsafe extern "sysv64" fn unwind() {
    naked_asm!("mov rsp, rcx", "pop rcx\n pop r15\n pop r14\n pop r13\n pop r12\n pop rbp\n pop rbx", "ret")
}

/// Returns EAX from `enter_code`, with the flags stored.
#[unsafe(naked)]
unsafe extern "sysv64" fn finish() {
    naked_asm!(
        each_pinned!(store),
        "cmp byte ptr [r15 + {x87_is_empty}], 0\n jne 2f\n call {empty_x87}",
        "2: mov rcx, [r15 + {visit}]\n mov rcx, [rcx]",
        "jmp {unwind}",
        x87_is_empty = const offset_of!(State, x87.is_empty),
        empty_x87 = sym super::x87::empty,
        visit = const offset_of!(State, gate.visit),
        unwind = sym unwind,
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn leave() {
    naked_asm!(
        store_flags!(),
        "mov [r15 + {pc}], ecx",
        "xor eax, eax",
        "jmp {finish}",
        flags = const offset_of!(State, ccr),
        pc = const offset_of!(State, pc),
        finish = sym finish,
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn bail() {
    naked_asm!(
        store_flags!(),
        "mov [r15 + {scratch}], eax",
        "mov eax, ecx",
        "jmp {finish}",
        flags = const offset_of!(State, gate.host_flags),
        scratch = const offset_of!(State, gate.scratch),
        finish = sym finish,
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn call_gateway() {
    naked_asm!(
        each_pinned!(store),
        "mov esi, ecx\n mov edx, eax\n shr eax, 24\n lea rbx, [r15 + 8 * rax + {routes}]",
        "sub rsp, 8",
        "cmp byte ptr [r15 + {x87_is_empty}], 0\n je 3f",
        "4: mov rcx, [r15 + {visit}]\n mov rdi, [rcx + {cpu}]\n mov r8, [rbx + 8]",
        "call [rbx]",
        "add rsp, 8",
        "test rax, rax",
        "jnz 2f",
        each_pinned!(load),
        "ret",
        // The state may be gone by now, and so may the code that called us.
        "2: mov rcx, rax\n mov eax, 1",
        "jmp {unwind}",
        "3: call {empty_x87}\n jmp 4b",
        visit = const offset_of!(State, gate.visit),
        x87_is_empty = const offset_of!(State, x87.is_empty),
        empty_x87 = sym super::x87::empty,
        routes = const offset_of!(State, routes),
        cpu = const offset_of!(Visit, cpu),
        unwind = sym unwind,
    )
}
