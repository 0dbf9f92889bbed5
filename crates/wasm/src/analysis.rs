//! Watchpoints, hooks on code, and snapshots.

use longword::{Cpu, Hit, Hook, Snapshot, Watch};
use wasm_bindgen::prelude::*;

use crate::callback::{kind_number, padded};
use crate::machine::Machine;
use crate::refusal::{Result, by_index};

/// The contents of a `Snapshot` of the package.
#[wasm_bindgen]
pub struct Image(Snapshot);

#[wasm_bindgen]
impl Machine {
    pub fn watch(&self, address: u32, length: u32, kind: usize, id: u32) -> Result<u32> {
        let handler = self.callback(id);
        let watch = by_index(&[Watch::Reads, Watch::Writes, Watch::Accesses], kind)?;
        let handler = move |cpu: &mut Cpu, &Hit { pc, access, .. }: &Hit| {
            handler.call_with_cpu(
                cpu,
                padded([pc, access.address, kind_number(access.kind), access.bytes.into(), access.value]),
            )
        };
        Ok(self.with_cpu(|cpu| cpu.watch(address, length, watch, handler))??.0)
    }

    pub fn hook_code(&self, address: u32, length: u32, by_block: bool, id: u32) -> Result<u32> {
        let function = self.callback(id);
        let function = move |cpu: &mut Cpu| function.call_with_cpu(cpu, padded([]));
        let add = if by_block { Cpu::on_block } else { Cpu::on_instruction };
        Ok(self.with_cpu(|cpu| add(cpu, address, length, function))??.0)
    }

    pub fn remove_hook(&self, hook: u32) -> Result {
        self.with_cpu(|cpu| cpu.remove_hook(Hook(hook)))
    }

    pub fn snapshot(&self) -> Result<Image> {
        Ok(Image(self.with_cpu(Cpu::snapshot)??))
    }

    pub fn rewind(&self, image: &Image) -> Result {
        Ok(self.with_cpu(|cpu| cpu.rewind(&image.0))??)
    }
}
