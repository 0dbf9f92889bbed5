//! `longword lisp`. Each runtime has a file here, and talks to a console that this one chooses.

mod on_brainfuck;
pub mod on_m68k;
mod repl;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use longword_lisp::{Batch, Console, LIBRARY, Source, check_encoding};

use crate::engine::EngineOptions;
use crate::failure::{Failure, InFile, Result};
use crate::input::{Input, Kind};
use crate::output;
use repl::Repl;

const STANDARD_INPUT: &str = "<stdin>";

/// Run Lisp from a file or from standard input, or start a REPL
#[derive(Args)]
#[command(after_help = "Example:\n  echo \"(print (+ 1 2))\" | longword lisp")]
pub struct Arguments {
    /// The program, as source or as a Fasload file [default: standard input, or a REPL on a terminal]
    file: Option<PathBuf>,
    /// What the Lisp runs on
    #[arg(long, value_name = "RUNTIME", default_value = "m68k", ignore_case = true)]
    on: Runtime,
    /// Print the library's source
    #[arg(long, exclusive = true)]
    library: bool,
    /// Collect garbage at every allocation, which is slow, as a test of the runtime
    #[arg(long)]
    collect_always: bool,
    #[command(flatten)]
    brainfuck: on_brainfuck::Options,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Runtime {
    M68k,
    Brainfuck,
}

/// A run, as a runtime sees it.
struct Session<'a> {
    /// The program's name, for messages.
    name: &'a Path,
    console: &'a mut dyn Console,
    /// Whether the value of each top-level form is to be printed.
    show_values: bool,
}

pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    if arguments.brainfuck.image {
        return on_brainfuck::print_image().map(|()| ExitCode::SUCCESS);
    }
    if arguments.library {
        return output::to_stdout(|out| out.write_all(LIBRARY.as_bytes())).map(|()| ExitCode::SUCCESS);
    }
    let input = arguments.file.as_deref().filter(|&file| file != "-").map(Input::open).transpose()?;
    let Arguments { collect_always, brainfuck, engine, .. } = arguments;
    match (arguments.on, input) {
        (Runtime::M68k, _) if brainfuck.are_given() => {
            Err(Failure::Message("--tape and --cell-bits need --on brainfuck".into()))
        }
        (Runtime::M68k, input) => on_m68k::run(input, *collect_always, engine),
        (Runtime::Brainfuck, Some(input)) if input.kind == Kind::Fasload => {
            Err(input.refuse("have Brainfuck run", "Lisp source"))
        }
        (Runtime::Brainfuck, input) => {
            with_session(input, |session| on_brainfuck::run(session, brainfuck, *collect_always, engine))
        }
    }
}

/// Calls `run` with the console that suits `input`, or standard input if there is none. Gives the exit status.
fn with_session(input: Option<Input>, run: impl FnOnce(Session) -> Result) -> Result<ExitCode> {
    let name = input.as_ref().map_or(Path::new(STANDARD_INPUT), |input| input.path);
    if input.is_none() && io::stdin().is_terminal() {
        run(Session { name, console: &mut Repl::new().in_file(name)?, show_values: true })?;
        return Ok(ExitCode::SUCCESS);
    }
    let source = input.map(Input::source).transpose()?;
    source.iter().try_for_each(check_encoding)?;
    with_batch(name, source.as_ref().map(Source::text), run)
}

/// Calls `run` with a console whose program is `text`, or else standard input. Gives the exit status.
fn with_batch(name: &Path, text: Option<&str>, run: impl FnOnce(Session) -> Result) -> Result<ExitCode> {
    output::for_guest(|output| {
        let (stdin, errors) = (io::stdin().lock(), &mut io::stderr());
        let mut console = match text {
            Some(text) => {
                Batch::new(&name.to_string_lossy(), text.as_bytes(), output, errors).with_data(stdin)
            }
            None => Batch::new(STANDARD_INPUT, stdin, output, errors),
        };
        run(Session { name, console: &mut console, show_values: false })?;
        Ok(if console.failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    })
}
