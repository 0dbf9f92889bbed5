//! Exception handlers, host functions and breakpoints.

use longword::Vector;
use wasm_bindgen::prelude::*;

use crate::callback::{fields_of, padded};
use crate::machine::Machine;
use crate::refusal::Result;

#[wasm_bindgen]
impl Machine {
    pub fn on_exception(&self, vector: u8, id: u32) -> Result {
        let handler = self.callback(id);
        self.with_cpu(|cpu| {
            cpu.on_exception(Vector(vector), move |cpu, taken| handler.call_with_cpu(cpu, fields_of(taken)))
        })
    }

    pub fn install_handler(&self, vector: u8, entry: u32, id: u32) -> Result {
        let handler = self.callback(id);
        Ok(self.with_cpu(|cpu| {
            cpu.install_handler(Vector(vector), entry, move |cpu, taken| {
                handler.call_with_cpu(cpu, fields_of(taken))
            })
        })??)
    }

    pub fn stop_at_exception(&self, vector: u8) -> Result {
        self.with_cpu(|cpu| cpu.stop_at_exception(Vector(vector)))
    }

    pub fn remove_handler(&self, vector: u8) -> Result {
        self.with_cpu(|cpu| cpu.remove_handler(Vector(vector)))
    }

    pub fn answer_trap(&self, number: u8, question: u32, answer: u32) -> Result {
        self.with_cpu(|cpu| cpu.answer_trap(number, question, answer))
    }

    pub fn define_function(&self, address: u32, id: u32) -> Result {
        let function = self.callback(id);
        self.with_cpu(|cpu| cpu.define_function(address, move |cpu| function.call_with_cpu(cpu, padded([]))))
    }

    pub fn remove_function(&self, address: u32) -> Result {
        self.with_cpu(|cpu| cpu.remove_function(address))
    }

    pub fn set_breakpoint(&self, address: u32) -> Result {
        self.with_cpu(|cpu| cpu.set_breakpoint(address))
    }

    pub fn remove_breakpoint(&self, address: u32) -> Result {
        self.with_cpu(|cpu| cpu.remove_breakpoint(address))
    }

    pub fn on_acknowledge(&self, id: u32) -> Result {
        let acknowledge = self.callback(id);
        self.with_cpu(|cpu| {
            cpu.on_acknowledge(move |level| {
                let answer = acknowledge.call_in_instruction(padded([level.into()]));
                answer.map_or(Vector::autovector(level), |vector| Vector(vector as u8))
            });
        })
    }

    pub fn on_reset_instruction(&self, id: u32) -> Result {
        let reset = self.callback(id);
        self.with_cpu(|cpu| cpu.on_reset_instruction(move || _ = reset.call_in_instruction(padded([]))))
    }
}
