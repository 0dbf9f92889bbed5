//! `longword run`. Each kind of program has a file here, with its own options if it has any.

mod brainfuck;
pub mod linux;
mod mistakes;
mod module;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Args;

use crate::brainfuck::DialectOptions;
use crate::engine::EngineOptions;
use crate::failure::Result;
use crate::input::{Input, Kind};

const EXPECTED: &str = "an m68k ELF program, a module, or a .star, .b, .bf, .bfm, .lisp or .fasl file";

/// Run a program: an m68k ELF file, a module, or a .star, .b, .bf, .bfm, .lisp or .fasl file
#[derive(Args)]
#[command(after_help = "Example:\n  longword run --stats hello one two")]
pub struct Arguments {
    /// The program, then the arguments of a Linux program. Everything after PROGRAM belongs to the guest
    #[arg(required = true, trailing_var_arg = true, value_names = ["PROGRAM", "ARG"], num_args = 1..)]
    command: Vec<OsString>,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    linux: linux::LinuxOptions,
    #[command(flatten)]
    brainfuck: DialectOptions,
}

impl Arguments {
    fn program(&self) -> &Path {
        Path::new(&self.command[0])
    }
}

/// Gives the guest's exit status.
pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    if linux::origin::is_known_linux_program() {
        return Err(linux::run(arguments));
    }
    let input = Input::open(arguments.program())?;
    if let Some(option) =
        arguments.linux.debugging_option().filter(|_| !matches!(input.kind, Kind::Elf | Kind::Script))
    {
        return Err(input.refuse(&format!("use {option} on"), "a Linux program"));
    }
    mistakes::check_arguments(arguments, &input)?;
    match input.kind {
        Kind::Brainfuck | Kind::BrainfuckMacros => {
            brainfuck::run(input, &arguments.brainfuck, &arguments.engine)
        }
        Kind::Star | Kind::Module => module::run(input, &arguments.engine),
        Kind::Script => mistakes::check_interpreter(input).and_then(|()| Err(linux::run(arguments))),
        Kind::Elf => {
            // The guest would inherit the descriptor.
            drop(input);
            Err(linux::run(arguments))
        }
        Kind::Lisp | Kind::Fasload => crate::lisp::on_m68k::run(Some(input), false, &arguments.engine),
        _ => Err(input.refuse("run", EXPECTED)),
    }
}
