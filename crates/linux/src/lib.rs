//! Runs an m68k Linux program in place of the current process.
//!
//! ```no_run
//! let error = longword_linux::Launch::new("hello").run();
//! eprintln!("{error}");
//! ```
//!
//! The guest's threads, signals and file descriptors are the host's own, and it has the user's rights.
//! The crate is empty on hosts other than Linux on x86-64 and AArch64.
#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

mod abi;
mod crash;
mod descriptors;
mod errno;
mod gdb;
mod handover;
#[cfg(test)]
mod headers;
mod host;
mod inheritance;
mod kick;
mod launch;
mod load;
mod memory;
mod netlink;
pub mod origin;
mod process;
mod profile;
mod report;
mod reserved;
mod settings;
mod signal;
mod symbols;
mod sync;
mod syscall;
mod sysroot;
mod thread;
mod turn;
mod wire;

pub use load::Error;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use load::loads;
pub use settings::Launch;
