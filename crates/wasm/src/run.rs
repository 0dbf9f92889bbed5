//! Runs, their budgets and their stops, and interrupts.

use longword::{Cpu, Stop, Vector};
use wasm_bindgen::prelude::*;

use crate::callback::{fields_of, padded};
use crate::machine::{Machine, with_cpu_or_bus};
use crate::refusal::{Result, by_index};

impl Machine {
    /// Gives the number that `protocol.ts` has for a stop, and keeps its details.
    fn report(&self, stop: Stop) -> Result<u8> {
        let (reason, details) = match stop {
            Stop::Budget => (0, padded([])),
            Stop::Breakpoint => (1, padded([])),
            Stop::Requested => (2, padded([])),
            Stop::Returned => (3, padded([])),
            Stop::Waiting => (4, padded([])),
            Stop::Halted => (5, padded([])),
            Stop::Exception(exception) => (6, fields_of(&exception)),
            Stop::Function(address) => (7, padded([address])),
            Stop::Watchpoint(_) | Stop::Hook(_) => (8, padded([])),
            other => return Err(other.into()),
        };
        self.stop.set(details);
        Ok(reason)
    }

    /// Works on the CPU in a way that may call back.
    fn execute<R>(&self, work: impl FnOnce(&mut Cpu) -> R) -> Result<R> {
        self.with_cpu(|cpu| self.shared.confining_throws(|| work(cpu)))
    }

    fn run_with(&self, run: impl FnOnce(&mut Cpu) -> Stop) -> Result<u8> {
        self.report(self.execute(run)?)
    }

    /// Runs a fragment of an instruction or of exception processing, which gives a stop only if it fails.
    fn run_fragment(
        &self,
        run: impl FnOnce(&mut Cpu) -> std::result::Result<(), Stop>,
    ) -> Result<Option<u8>> {
        self.execute(run)?.err().map(|stop| self.report(stop)).transpose()
    }
}

#[wasm_bindgen]
impl Machine {
    pub fn run(&self) -> Result<u8> {
        self.run_with(Cpu::run)
    }

    pub fn run_for(&self, instructions: f64) -> Result<u8> {
        self.run_with(|cpu| cpu.run_for(instructions as u64))
    }

    pub fn run_cycles(&self, cycles: f64) -> Result<u8> {
        self.run_with(|cpu| cpu.run_cycles(cycles as u64))
    }

    pub fn step(&self) -> Result<u8> {
        self.run_with(Cpu::step)
    }

    pub fn call(&self, address: u32) -> Result<u8> {
        self.run_with(|cpu| cpu.call(address).err().unwrap_or(Stop::Returned))
    }

    pub fn call_for(&self, address: u32, instructions: f64) -> Result<u8> {
        self.run_with(|cpu| cpu.call_for(address, instructions as u64).err().unwrap_or(Stop::Returned))
    }

    pub fn stop_detail(&self, index: usize) -> Result<u32> {
        by_index(&self.stop.get(), index)
    }

    pub fn reset(&self) -> Result {
        Ok(self.execute(Cpu::reset)??)
    }

    pub fn enter_exception(&self, vector: u8) -> Result<Option<u8>> {
        self.run_fragment(|cpu| cpu.enter_exception(Vector(vector)))
    }

    pub fn enter_interrupt(&self, level: u8, vector: u8) -> Result<Option<u8>> {
        self.run_fragment(|cpu| cpu.enter_interrupt(level, Vector(vector)))
    }

    pub fn leave_subroutine(&self) -> Result<Option<u8>> {
        self.run_fragment(Cpu::leave_subroutine)
    }

    pub fn budget_left(&self) -> Result<f64> {
        with_cpu_or_bus!(self, |either| either.budget_left() as f64)
    }

    pub fn cycles_left(&self) -> Result<f64> {
        with_cpu_or_bus!(self, |either| either.cycles_left() as f64)
    }

    pub fn wait(&self, cycles: u32) -> Result {
        with_cpu_or_bus!(self, |either| either.wait(cycles))
    }

    pub fn request_stop(&self) {
        self.shared.request_stop();
    }

    pub fn raise_interrupt(&self, level: u8) {
        self.shared.remote.raise_interrupt(level);
    }

    pub fn set_interrupt_line(&self, level: u8, asserted: bool) {
        self.shared.remote.set_interrupt_line(level, asserted);
    }
}
