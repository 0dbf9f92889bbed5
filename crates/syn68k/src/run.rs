//! `interpret_code`: runs of the engine, and the client's callbacks between them.

use std::fmt;

use longword::{Cpu, Exception, Stop, Vector};

use crate::callbacks::{Callback, Slot, callback, slots};
use crate::debugger::{self, Debugging};
use crate::engine::with_engine;
use crate::{interrupts, print_error, traps};

/// Why the guest cannot go on.
pub enum DeadEnd {
    NotInitialised,
    NotAToken(usize),
    Unmapped(u32),
    Unhandled(Vector, u32),
    NoCallback(u32),
    Stuck(u32),
}

impl fmt::Display for DeadEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotInitialised => f.write_str("initialize_68k_emulator has not been called"),
            Self::NotAToken(pointer) => {
                write!(f, "{pointer:#x} is not from hash_lookup_code_and_create_if_needed")
            }
            Self::Unmapped(address) => write!(f, "an exception needs {address:#010x}, which no window shows"),
            Self::Unhandled(vector, pc) => write!(f, "{vector} at {pc:#010x} has no handler"),
            Self::NoCallback(address) => write!(f, "no callback is installed at {address:#010x}"),
            Self::Stuck(pc) => write!(f, "the guest cannot go on from {pc:#010x}"),
        }
    }
}

/// What is to be done when the engine has returned.
#[derive(Clone, Copy)]
enum Next {
    GoOn,
    ALine,
    FLine,
    Interrupt,
    Halted,
    Stuck,
}

#[inline(always)]
fn next_after(stop: Stop, cpu: &Cpu) -> (Next, u32) {
    match stop {
        Stop::Exception(Exception { vector: Vector::A_LINE, pc, .. }) => (Next::ALine, pc),
        Stop::Exception(Exception { vector: Vector::F_LINE, pc, .. }) => (Next::FLine, pc),
        Stop::Exception(_) => (Next::Interrupt, cpu.pc()),
        // Nothing here can wait, so `STOP` only sets the status register.
        Stop::Budget | Stop::Breakpoint | Stop::Waiting => (Next::GoOn, cpu.pc()),
        Stop::Halted => (Next::Halted, cpu.pc()),
        _ => (Next::Stuck, cpu.pc()),
    }
}

/// Runs the engine, and gives where the guest goes on.
#[inline(always)]
fn run(pc: u32, how: impl FnOnce(&mut Cpu) -> Stop) -> Result<u32, DeadEnd> {
    let ran = with_engine(|engine| engine.with_registers(pc, |cpu| next_after(how(cpu), cpu)));
    match ran.ok_or(DeadEnd::NotInitialised)? {
        (Next::ALine, pc) if slots().at(pc).is_none() => traps::enter(Vector::A_LINE, pc),
        (Next::ALine | Next::GoOn, pc) => Ok(pc),
        (Next::FLine, pc) => traps::enter(Vector::F_LINE, pc),
        (Next::Interrupt, pc) => Ok(interrupts::process_any_pending(pc)),
        (Next::Halted, pc) => {
            with_engine(|engine| engine.restart(Stop::Halted));
            Err(DeadEnd::Stuck(pc))
        }
        (Next::Stuck, pc) => Err(DeadEnd::Stuck(pc)),
    }
}

/// The engine stops at each breakpoint, and the next call of this enters the debugger.
#[cold]
fn run_debugged(pc: u32, debugging: Debugging) -> Result<u32, DeadEnd> {
    let resume_at = if slots().is_rte(pc) { None } else { debugger::enter_at(pc) };
    match resume_at {
        Some(elsewhere) if elsewhere != pc => Ok(elsewhere),
        None if debugging == Debugging::Breakpoints => {
            // A run would stop at once at a breakpoint that the debugger no longer wants, so step over it.
            let is_at_one = with_engine(|engine| engine.breakpoints.contains(&pc)) == Some(true);
            run(pc, if is_at_one { Cpu::step } else { Cpu::run })
        }
        _ => run(pc, Cpu::step),
    }
}

#[inline(always)]
fn interpret(mut pc: u32) -> Result<(), DeadEnd> {
    loop {
        pc = match slots().at(pc) {
            Some(Slot::Exit) => return Ok(()),
            Some(Slot::Vector(vector)) => traps::call_handler(vector)?,
            Some(Slot::Callback(index)) => {
                let Callback { function, argument } = callback(index);
                function.ok_or(DeadEnd::NoCallback(pc))?(pc, argument)
            }
            None if interrupts::has_changed() => interrupts::process_any_pending(pc),
            None => match debugger::sync_breakpoints() {
                Debugging::Off => run(pc, Cpu::run)?,
                debugging => run_debugged(pc, debugging)?,
            },
        };
    }
}

/// The high half of each token, whose low half is a guest address. A token is thus never null.
const TOKEN_TAG: usize = 1;

#[unsafe(export_name = "_hash_lookup_code_and_create_if_needed")]
extern "C" fn token_for(address: u32) -> *const u16 {
    std::ptr::without_provenance(TOKEN_TAG << 32 | address as usize)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn interpret_code(token: *const u16) {
    if token.addr() >> 32 != TOKEN_TAG {
        return print_error(DeadEnd::NotAToken(token.addr()));
    }
    interpret(token.addr() as u32).unwrap_or_else(print_error);
}

#[unsafe(no_mangle)]
extern "C" fn m68kaddr(token: *const u16) {
    use std::io::Write;
    _ = writeln!(std::io::stdout(), "{:#010x}", token.addr() as u32);
}
