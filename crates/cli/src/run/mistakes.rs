//! Command lines that would not do what they say.

use std::path::Path;

use super::Arguments;
use crate::failure::{Failure, Result};
use crate::input::{Input, Kind};

/// Refuses arguments and options that the program would never see.
pub fn check_arguments(arguments: &Arguments, input: &Input) -> Result {
    if arguments.brainfuck.are_given() && !matches!(input.kind, Kind::Brainfuck | Kind::BrainfuckMacros) {
        return Err(input.refuse("use --cell-bits or --eof on", "Brainfuck"));
    }
    let Some(word) =
        arguments.command.get(1).filter(|_| !matches!(input.kind, Kind::Elf | Kind::Script | Kind::Unknown))
    else {
        return Ok(());
    };
    let help = match Kind::of(Path::new(word), &[]) {
        _ if word.as_encoded_bytes().starts_with(b"-") => "options go before the program",
        Kind::Star | Kind::Lisp | Kind::BrainfuckMacros => {
            "`longword build` makes one program of several sources"
        }
        _ => "it reads standard input",
    };
    Err(Failure::new(
        input.path,
        format!("{} takes no arguments, but `{}` follows it; {help}", input.kind, word.display()),
    ))
}

/// Refuses a script whose interpreter is this subcommand, which would start itself for ever.
pub fn check_interpreter(script: Input) -> Result {
    let (path, line) = (script.path, script.first_line()?);
    let own = std::env::args_os().next().unwrap_or_default();
    let is_ours = |word: &str| {
        [Path::new(&own).file_name(), Some("longword".as_ref())].contains(&Path::new(word).file_name())
    };
    let mut words = line
        .split(|c: char| c.is_whitespace() || "#!'\"".contains(c))
        .skip_while(|word| !is_ours(word.trim_start_matches("-S")));
    if words.any(|word| word == "run") {
        let cause = "its `#!` line asks for `longword run`, which tells a language by the file's extension; \
            add .star, .b, .bfm or .lisp to the name, or for Lisp write `longword lisp`";
        return Err(Failure::new(path, cause));
    }
    Ok(())
}
