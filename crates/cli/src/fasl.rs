//! `longword fasl`: between Common Lisp text and Fasload files.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use longword_fasl::{Dialect, Heap, PrintError};

use crate::failure::{Failure, InFile, Result};
use crate::input::{Input, Kind};
use crate::output;

/// Convert between Common Lisp text and the Fasload files of CMUCL
#[derive(Args)]
#[command(
    after_help = "Example:\n  longword fasl dump data.lisp -o data.fasl\n  longword fasl print data.fasl"
)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Write a Fasload file whose loading has the same effect as loading SOURCE
    #[command(after_help = "Example:\n  longword fasl dump data.lisp -o data.fasl")]
    Dump {
        /// Common Lisp text, in UTF-8
        source: PathBuf,
        /// The file to write, or - for standard output
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,
        /// The variant of the format; CMUCL 20a and later need unicode
        #[arg(long, default_value = "unicode", value_parser = dialects(), ignore_case = true)]
        dialect: Dialect,
    },
    /// Write the forms of a Fasload file as text that CMUCL can load
    #[command(after_help = "Example:\n  longword fasl print data.fasl")]
    Print {
        /// A Fasload file with no compiled code in it
        file: PathBuf,
        /// The variant of the format [default: worked out for each group]
        #[arg(long, value_parser = dialects(), ignore_case = true)]
        dialect: Option<Dialect>,
    },
}

pub fn dialects() -> impl TypedValueParser<Value = Dialect> {
    PossibleValuesParser::new(Dialect::ALL.iter().map(|dialect| dialect.name())).try_map(|name| {
        Dialect::ALL
            .iter()
            .copied()
            .find(|dialect| dialect.name().eq_ignore_ascii_case(&name))
            .ok_or("no such dialect")
    })
}

pub fn main(arguments: &Arguments) -> Result {
    match &arguments.action {
        Action::Dump { source, output, dialect } => {
            output::check_not_source(source, output)?;
            let input = Input::open(source)?;
            if input.kind == Kind::Fasload {
                return Err(input.refuse("dump", "Common Lisp text"));
            }
            output::write_file(output, &longword_fasl::dump_source(&input.source()?, *dialect)?)
        }
        Action::Print { file, dialect } => {
            let mut heap = Heap::new();
            let recording =
                longword_fasl::record(&Input::open(file)?.bytes()?, *dialect, &mut heap).in_file(file)?;
            let text = longword_fasl::print(&heap, &recording).map_err(|error| match error {
                PrintError::Code => Failure::new(file, format!("{error}; `longword inspect` lists it")),
                _ => Failure::new(file, error),
            })?;
            output::to_stdout(|out| out.write_all(text.as_bytes()))
        }
    }
}
