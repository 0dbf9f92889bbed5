//! The engine as a WebAssembly module, whose interface is numbers. The package's API is the TypeScript in `js`.
//!
//! A panic here cannot be caught, so every failure is a [`refusal::Refusal`].

mod analysis;
mod callback;
mod device;
mod hooks;
mod loan;
mod machine;
mod memory;
mod refusal;
mod registers;
mod run;
