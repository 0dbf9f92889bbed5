//! The integer unit of each model, through the public API, by single steps, threaded code and native code.
//!
//! Expected values follow Motorola's *M68000 Family Programmer's Reference Manual* and each chip's user's manual.
//! Programs are written in hexadecimal, so that they owe nothing to our encoder.

mod addressing;
mod arithmetic;
mod bit_fields;
mod bus_cycles;
mod continuation;
mod corners;
mod effects;
mod exceptions;
mod faults;
mod interrupts;
mod mmu_68030;
mod mmu_68040;
mod models;
mod movement;
mod port;
mod rig;
mod supervisor;
mod tier;
mod trace;
