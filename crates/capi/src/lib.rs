//! The engine's interface for C. `include/longword.h` is made from this crate, comments and all.
//!
//! # Safety
//! Every function has the same contract: a pointer is null, or else valid for what its type and the
//! lengths say. Enumerations arrive as `MaybeUninit`, because C may pass any number for one.
//! A function is `unsafe` if the types of its arguments do not hold it to that contract.
#![allow(unsafe_code)]
#![allow(clippy::missing_safety_doc, reason = "one contract covers all, and the docs go into the header")]

pub mod analysis;
pub mod cpu;
pub mod device;
pub mod handle;
pub mod handlers;
pub mod memory;
pub mod registers;
pub mod remote;
pub mod requests;
pub mod run;
pub mod space;
pub mod status;

mod arguments;
