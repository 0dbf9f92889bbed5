//! Running compiled code on the engine.
//!
//! Nothing checks the pointer. The tape lies between two stretches of unmapped memory, each longer than a program
//! could jump, so leaving it is a bus error.

use longword::{Action, Cpu, Exception, Register, Stop, Vector};
use longword_isa::{Builder, Model};

use crate::compiler::io::{END, FLUSH, INPUT_END, INPUT_NEXT, OUTPUT_END, OUTPUT_NEXT, REFILL};
use crate::compiler::{Compiled, POINTER, Speculation, TAPE};
use crate::{CellBits, Dialect, Host, Program, RunError, TAPE_CELLS, Tape};

const PAGE: u32 = 0x1000;
const BUFFER_BYTES: u32 = 0x1_0000;
const OUTPUT_BUFFER: u32 = 0x1_0000;
const INPUT_BUFFER: u32 = OUTPUT_BUFFER + BUFFER_BYTES;
const STACK_TOP: u32 = INPUT_BUFFER + BUFFER_BYTES + PAGE;
const CODE: u32 = 0x10_0000;
/// Room for the guarded copy of each speculation.
const GUARDED_CODE: u32 = 0x2000_0000;
const JMP_ABSOLUTE: u16 = 0x4ef9;

/// The tape of a program that [`Program::run`] ran.
#[derive(Clone, Copy)]
pub struct GuestTape<'a> {
    cpu: &'a Cpu,
    cell_bits: CellBits,
}

impl Tape for GuestTape<'_> {
    fn cell(&self, index: usize) -> u32 {
        let bytes = self.cell_bits.bytes();
        let cell = self.cpu.slice(TAPE + index.min(TAPE_CELLS) as u32 * bytes, bytes).unwrap_or_default();
        cell.iter().fold(0, |value, &byte| value << 8 | u32::from(byte))
    }
}

impl Program {
    /// Compiles the program and runs it to its end on `cpu`: a new 68020 or later, with 32 address bits and no memory.
    pub fn run<'a>(
        &self,
        cpu: &'a mut Cpu,
        dialect: Dialect,
        host: &mut dyn Host,
    ) -> Result<GuestTape<'a>, RunError> {
        // The tape lies above 16 MiB.
        if !cpu.model().is_32_bit() || cpu.address_bits() < 32 {
            return Err(RunError::NeedsA68020);
        }
        let mut machine = Machine { cpu, dialect, host, input: Vec::new() };
        machine.prepare()?;
        machine.run(self)?;
        Ok(GuestTape { cpu, cell_bits: dialect.cell_bits })
    }
}

struct Machine<'a> {
    cpu: &'a mut Cpu,
    dialect: Dialect,
    host: &'a mut dyn Host,
    input: Vec<u8>,
}

impl Machine<'_> {
    fn prepare(&mut self) -> Result<(), RunError> {
        self.cpu.set_exact_fault_flags(false);
        self.cpu.map_ram(OUTPUT_BUFFER, STACK_TOP - OUTPUT_BUFFER)?;
        self.cpu.map_ram(TAPE, TAPE_CELLS as u32 * self.dialect.cell_bits.bytes())?;
        for vector in [Vector::trap(END), Vector::trap(FLUSH), Vector::trap(REFILL), Vector::BUS_ERROR] {
            self.cpu.on_exception(vector, |_, _| Action::Stop);
        }
        let buffered = if self.host.watches_tape() { 1 } else { BUFFER_BYTES };
        self.input.resize(buffered as usize, 0);
        for (register, value) in [
            (Register::SP, STACK_TOP),
            (POINTER, TAPE),
            (OUTPUT_NEXT, OUTPUT_BUFFER),
            (OUTPUT_END, OUTPUT_BUFFER + buffered),
            (INPUT_NEXT, INPUT_BUFFER),
            (INPUT_END, INPUT_BUFFER),
        ] {
            self.cpu.set_register(register, value);
        }
        Ok(())
    }

    fn load(&mut self, program: &Program) -> Result<Compiled, RunError> {
        let compiled = program.compile(self.dialect, Builder::new(Model::M68020));
        let guarded_bytes = compiled.speculations.len().max(1) as u32 * Speculation::GUARDED_BYTES;
        self.cpu.map_ram(GUARDED_CODE, guarded_bytes.next_multiple_of(PAGE))?;
        self.cpu.map_ram(CODE, (compiled.code.bytes.len() as u32).next_multiple_of(PAGE))?;
        self.cpu.write(CODE, &compiled.code.bytes)?;
        self.cpu.set_pc(CODE);
        Ok(compiled)
    }

    fn run(&mut self, program: &Program) -> Result<(), RunError> {
        let compiled = self.load(program)?;
        loop {
            let stop = self.cpu.run();
            self.flush()?;
            match stop {
                Stop::Exception(Exception { vector, .. }) if vector == Vector::trap(END) => return Ok(()),
                Stop::Exception(Exception { vector, .. }) if vector == Vector::trap(FLUSH) => {}
                Stop::Exception(Exception { vector, .. }) if vector == Vector::trap(REFILL) => {
                    self.refill()?
                }
                Stop::Exception(Exception { pc, access: Some(access), .. }) => {
                    if !self.recover_speculation(&compiled, pc)? {
                        let is_left = access.address < TAPE;
                        return Err(if is_left { RunError::OffTheLeft } else { RunError::OffTheRight });
                    }
                }
                other => return Err(RunError::Stopped(other)),
            }
        }
    }

    /// Recovers from a fault at `pc` if a speculation was adding zero there, by patching it into a jump to a
    /// guarded copy. Returns whether it did.
    fn recover_speculation(&mut self, compiled: &Compiled, pc: u32) -> Result<bool, RunError> {
        let address = |label| CODE + compiled.code.offset(label).expect("each speculation is bound");
        let Ok(index) = compiled.speculations.binary_search_by_key(&pc, |known| address(known.site)) else {
            return Ok(false);
        };
        let speculation = &compiled.speculations[index];
        let adds_zero = self.cpu.register(speculation.source) & self.dialect.cell_bits.mask() == 0;
        if adds_zero {
            let guarded = GUARDED_CODE + index as u32 * Speculation::GUARDED_BYTES;
            self.cpu.write(guarded, &speculation.guarded(address(speculation.end)))?;
            self.cpu.write(pc, &[&JMP_ABSOLUTE.to_be_bytes()[..], &guarded.to_be_bytes()].concat())?;
            self.cpu.set_pc(pc);
        }
        Ok(adds_zero)
    }

    fn flush(&mut self) -> Result<(), RunError> {
        let bytes = self.cpu.slice(OUTPUT_BUFFER, self.cpu.register(OUTPUT_NEXT) - OUTPUT_BUFFER)?;
        if !bytes.is_empty() {
            let tape = GuestTape { cpu: self.cpu, cell_bits: self.dialect.cell_bits };
            self.host.write(bytes, &tape).map_err(RunError::Output)?;
            self.cpu.set_register(OUTPUT_NEXT, OUTPUT_BUFFER);
        }
        Ok(())
    }

    fn refill(&mut self) -> Result<(), RunError> {
        let tape = GuestTape { cpu: self.cpu, cell_bits: self.dialect.cell_bits };
        let length = self.host.read(&mut self.input, &tape).map_err(RunError::Input)?.min(self.input.len());
        self.cpu.write(INPUT_BUFFER, &self.input[..length])?;
        self.cpu.set_register(INPUT_NEXT, INPUT_BUFFER);
        self.cpu.set_register(INPUT_END, INPUT_BUFFER + length as u32);
        Ok(())
    }
}
