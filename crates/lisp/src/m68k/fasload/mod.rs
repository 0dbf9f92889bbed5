//! Compiled programs as Fasload files.

mod dump;
mod link;
mod listing;
mod load;
mod steps;
mod unit;

pub use dump::compile;
pub use listing::{Listing, disassemble};
pub(super) use load::Loaded;
pub use load::load;
use longword_fasl::CodeFormat;

use super::Error;

/// The format of the code that [`compile`] writes and [`load`] runs.
// The version covers the first part of `layout.rs`, the registers of `glue.rs`, `unit.rs`, and the calls below.
pub const CODE_FORMAT: CodeFormat = CodeFormat { implementation: 68, version: 1 };

/// The keywords that a file may call. `(:SOURCE name lines)` says where the forms that follow came from.
const SOURCE: &str = "SOURCE";
/// `(:DEFINE code set quote name lambda)` stands for a form that sets a name to a function or a macro.
const DEFINE: &str = "DEFINE";

const TOO_MUCH_CODE: Error = Error::TooLarge("176 MiB of code");
