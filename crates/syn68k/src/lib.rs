//! The engine behind Syn68k's interface, which `include/syn68k_public.h` describes.
//!
//! The client's code never runs inside the engine. Each callback's address holds an A-line word, at which the engine
//! returns; so a callback may call the guest to any depth, throw, or `longjmp`.
//!
//! # Safety
//! Every function has the header's contract. Only one thread uses them at a time, but for `interrupt_generate`.
#![allow(unsafe_code)]

mod callbacks;
mod debugger;
mod engine;
mod interrupts;
mod run;
mod state;
mod traps;
mod windows;

/// State that the interface keeps for the whole process. The client reads and writes some of it in place, as a
/// `Cell` allows.
#[repr(transparent)]
struct Global<T>(T);

// SAFETY: the crate's contract allows one thread at a time.
unsafe impl<T> Sync for Global<T> {}

impl<T> std::ops::Deref for Global<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// The interface has no other way to report a mistake.
#[cold]
fn print_error(cause: impl std::fmt::Display) {
    use std::io::Write;
    _ = writeln!(std::io::stderr(), "longword-syn68k: {cause}");
}
