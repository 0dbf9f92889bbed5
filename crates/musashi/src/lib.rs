//! The engine behind Musashi's interface, which `include/m68k.h` describes.
//!
//! The client's memory functions run in the middle of an instruction, as a device. Its other hooks run between two runs
//! of the engine, where they may do anything.
//!
//! # Safety
//! Every function has the header's contract, and only one thread uses them at a time.
#![allow(unsafe_code)]

mod client;
mod context;
mod disassembly;
mod hooks;
mod interrupts;
mod machine;
mod memory;
mod registers;
mod run;
mod slice;

/// State that the interface keeps for the whole process.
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

/// The interface has no other way to report that the CPU cannot go on.
#[cold]
fn print_error(cause: impl std::fmt::Display) {
    use std::io::Write;
    _ = writeln!(std::io::stderr(), "longword-musashi: {cause}");
}
