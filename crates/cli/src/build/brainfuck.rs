//! Building plain Brainfuck from macros, or 68k assembly from either.

use longword_brainfuck::Dialect;

use super::{Arguments, Emit};
use crate::brainfuck;
use crate::failure::{Failure, Result};
use crate::input::{Input, Kind};

pub fn compile(arguments: &Arguments, inputs: Vec<Input>) -> Result<Vec<u8>> {
    match (inputs[0].kind, arguments.emit) {
        (_, Some(Emit::Asm)) => Ok(brainfuck::program(inputs)?.listing(Dialect::default()).into()),
        (Kind::Brainfuck, None) => {
            let cause = "Brainfuck needs no building: run it, or add --emit asm to see its code";
            Err(Failure::new(inputs[0].path, cause))
        }
        (_, None) => Ok(brainfuck::assemble(inputs)?.lines().into()),
    }
}
