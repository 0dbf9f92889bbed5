//! Making a host system call, in such a way that a signal can cancel it.
#![allow(unsafe_code)]

use std::ffi::c_long;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU8;

use super::{Argument, Word, Words};
use crate::errno::{Errno, RESTART, Result};

// `longword_syscall(cancel, number, arguments)` gives up if `*cancel` is set. A signal handler that sets it
// between the test and the call moves the PC to `longword_syscall_cancel`, so that no call can block with a
// signal undelivered.
macro_rules! cancellable_syscall {
    ($($load:literal)*; $($test_and_call:literal)*; $($cancel:literal)*) => {
        std::arch::global_asm!(
            ".pushsection .text.longword_syscall, \"ax\"",
            ".balign 16",
            ".globl longword_syscall, longword_syscall_test, longword_syscall_done, longword_syscall_cancel",
            "longword_syscall:", $($load,)*
            "longword_syscall_test:", $($test_and_call,)*
            "longword_syscall_done:", "ret",
            "longword_syscall_cancel:", "2:", $($cancel,)* "ret",
            ".popsection",
            restart = const -RESTART.0,
        );
    };
}

#[cfg(target_arch = "x86_64")]
cancellable_syscall! {
    "mov r11, rdi" "mov rax, rsi" "mov rdi, [rdx]" "mov rsi, [rdx + 8]" "mov r10, [rdx + 24]"
    "mov r8, [rdx + 32]" "mov r9, [rdx + 40]" "mov rdx, [rdx + 16]";
    "cmp byte ptr [r11], 0" "jne 2f" "syscall";
    "mov rax, {restart}"
}

#[cfg(target_arch = "aarch64")]
cancellable_syscall! {
    "mov x9, x0" "mov x8, x1" "ldp x0, x1, [x2]" "ldp x4, x5, [x2, 32]" "ldp x2, x3, [x2, 16]";
    "ldrb w9, [x9]" "cbnz w9, 2f" "svc 0";
    "mov x0, {restart}"
}

unsafe extern "C" {
    fn longword_syscall(cancel: &AtomicU8, number: c_long, arguments: &[Word; 6]) -> isize;
    static longword_syscall_test: u8;
    static longword_syscall_done: u8;
    static longword_syscall_cancel: u8;
}

/// A host system call that is ready to be made. It borrows what its arguments point to.
#[must_use]
pub struct Syscall<'a> {
    number: c_long,
    arguments: [Word; 6],
    borrows: PhantomData<&'a mut ()>,
}

impl<'a> Syscall<'a> {
    /// [`sys`](super::sys) has a safe function for most calls.
    ///
    /// # Safety
    /// For all of `'a`, whatever the call may write or unmap is the guest's, or is ours alone and valid with any
    /// bytes in it. The call makes the host run no code that is unsound to run.
    #[inline]
    pub unsafe fn new(number: c_long, arguments: impl Argument + 'a) -> Self {
        let mut words = Words::default();
        arguments.push_to(&mut words);
        Self { number, arguments: words.values, borrows: PhantomData }
    }

    pub fn number(&self) -> c_long {
        self.number
    }

    pub fn arguments(&self) -> &[Word; 6] {
        &self.arguments
    }

    /// Makes the call, or gives [`RESTART`] if `cancel` is set before it has begun.
    #[inline]
    pub fn run_unless(self, cancel: &AtomicU8) -> Result<Word> {
        self.attempt(cancel)
    }

    #[inline]
    fn attempt(&self, cancel: &AtomicU8) -> Result<Word> {
        // SAFETY: the routine follows the C convention, and the caller of `new` vouches for the arguments.
        match unsafe { longword_syscall(cancel, self.number, &self.arguments) } {
            error @ -4095..0 => Err(Errno(-error as i32)),
            value => Ok(value as Word),
        }
    }

    /// Makes the call, whatever signals come first.
    pub fn run(self) -> Result<Word> {
        loop {
            // A signal handler cancels any call that is about to begin.
            match self.attempt(&AtomicU8::new(0)) {
                Err(RESTART) => {}
                outcome => return outcome,
            }
        }
    }
}

/// From a signal handler: cancels the call that it interrupted, if that has not begun or is to begin again.
pub fn cancel_call(context: &mut libc::ucontext_t) {
    #[cfg(target_arch = "x86_64")]
    let pc = &mut context.uc_mcontext.gregs[libc::REG_RIP as usize];
    #[cfg(target_arch = "aarch64")]
    let pc = &mut context.uc_mcontext.pc;
    let window = (&raw const longword_syscall_test).addr()..(&raw const longword_syscall_done).addr();
    if window.contains(&(*pc as usize)) {
        *pc = (&raw const longword_syscall_cancel).addr() as _;
    }
}
