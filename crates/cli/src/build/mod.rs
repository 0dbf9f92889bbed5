//! `longword build`. Each language has a file here, which turns the sources into the output's bytes.

mod brainfuck;
mod lisp;
mod star;

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::failure::{Failure, Result};
use crate::input::{Input, Kind};
use crate::output;

/// Compile sources to a module, a Fasload file or assembly
#[derive(Args)]
#[command(after_help = "Example:\n  longword build sort.star -o sort.lwm")]
pub struct Arguments {
    /// The sources, all in one language
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The machine to compile for
    #[arg(long, default_value = "m68k", ignore_case = true)]
    target: Target,
    /// Write assembly instead
    #[arg(long, value_name = "FORM")]
    emit: Option<Emit>,
    /// Do not follow USE: compile only these *1 sources, to a module that finds the others when it is run
    #[arg(long)]
    separate: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Target {
    M68k,
    Pdp10,
    Pdp11,
    S360,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    Asm,
}

pub fn main(arguments: &Arguments) -> Result {
    output::write_file(&arguments.output, &compile(arguments, open_sources(arguments)?)?)
}

fn compile(arguments: &Arguments, inputs: Vec<Input>) -> Result<Vec<u8>> {
    match inputs[0].kind {
        Kind::Star => star::compile(arguments, inputs),
        _ if arguments.separate => Err(inputs[0].refuse("use --separate on", "a .star file")),
        _ if arguments.target != Target::M68k => {
            Err(inputs[0].refuse("build for this target from", "a .star file"))
        }
        Kind::Brainfuck | Kind::BrainfuckMacros => brainfuck::compile(arguments, inputs),
        Kind::Lisp => lisp::compile(arguments, inputs),
        _ => Err(inputs[0].refuse("build from", "a .star, .b, .bf, .bfm or .lisp file")),
    }
}

/// Gives at least one input, and all of one kind.
fn open_sources(arguments: &Arguments) -> Result<Vec<Input<'_>>> {
    let mut inputs = Vec::<Input>::new();
    for path in &arguments.sources {
        output::check_not_source(path, &arguments.output)?;
        let input = Input::open(path)?;
        if let Some(first) = inputs.first().filter(|first| first.kind != input.kind) {
            return Err(Failure::new(
                path,
                format!("cannot build {} together with {}", input.kind, first.kind),
            ));
        }
        inputs.push(input);
    }
    Ok(inputs)
}
