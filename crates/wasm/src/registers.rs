//! Registers, and saved state.

use longword::{Control, Register};
use longword_float::{Context, Extended};
use wasm_bindgen::prelude::*;

use crate::machine::{Machine, with_cpu_or_bus};
use crate::memory::{Bytes, copy_of};
use crate::refusal::{Result, by_index};

#[wasm_bindgen]
impl Machine {
    pub fn register(&self, index: usize) -> Result<u32> {
        let register = by_index(&Register::ALL, index)?;
        with_cpu_or_bus!(self, |either| either.register(register))
    }

    pub fn set_register(&self, index: usize, value: u32) -> Result {
        let register = by_index(&Register::ALL, index)?;
        self.with_cpu(|cpu| cpu.set_register(register, value))
    }

    pub fn control(&self, index: usize) -> Result<u32> {
        let register = by_index(Control::ALL, index)?;
        with_cpu_or_bus!(self, |either| either.control(register))
    }

    pub fn set_control(&self, index: usize, value: u32) -> Result {
        let register = by_index(Control::ALL, index)?;
        self.with_cpu(|cpu| cpu.set_control(register, value))
    }

    pub fn pc(&self) -> Result<u32> {
        with_cpu_or_bus!(self, |either| either.pc())
    }

    pub fn set_pc(&self, address: u32) -> Result {
        self.with_cpu(|cpu| cpu.set_pc(address))
    }

    pub fn sr(&self) -> Result<u16> {
        with_cpu_or_bus!(self, |either| either.sr())
    }

    pub fn set_sr(&self, value: u16) -> Result {
        self.with_cpu(|cpu| cpu.set_sr(value))
    }

    pub fn set_ccr(&self, value: u8) -> Result {
        self.with_cpu(|cpu| cpu.set_ccr(value))
    }

    pub fn is_waiting(&self) -> Result<bool> {
        self.with_cpu(|cpu| cpu.is_waiting())
    }

    /// Rounded to the nearest, whatever FPCR says.
    pub fn float(&self, number: u8) -> Result<f64> {
        let value = Extended::from_longs(self.with_cpu(|cpu| cpu.float_register(number))?);
        Ok(f64::from_bits(Context::default().to_double(value)))
    }

    pub fn set_float(&self, number: u8, value: f64) -> Result {
        self.with_cpu(|cpu| cpu.set_float_register(number, Extended::from_double(value.to_bits()).to_longs()))
    }

    pub fn float_long(&self, number: u8, index: usize) -> Result<u32> {
        by_index(&self.with_cpu(|cpu| cpu.float_register(number))?, index)
    }

    pub fn set_float_longs(&self, number: u8, head: u32, high: u32, low: u32) -> Result {
        self.with_cpu(|cpu| cpu.set_float_register(number, [head, high, low]))
    }

    pub fn float_exception_pending(&self) -> Result<bool> {
        self.with_cpu(|cpu| cpu.float_exception_pending())
    }

    pub fn set_float_exception_pending(&self, pending: bool) -> Result {
        self.with_cpu(|cpu| cpu.set_float_exception_pending(pending))
    }

    pub fn save(&self) -> Result<Vec<u8>> {
        self.with_cpu(|cpu| cpu.save())
    }

    pub fn restore(&self, saved: &Bytes, length: usize) -> Result {
        let saved = copy_of(saved, length)?;
        Ok(self.with_cpu(|cpu| cpu.restore(&saved))??)
    }
}
