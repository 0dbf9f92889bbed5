//! The memory map, and the host's reads and writes.

use longword::Device;
use wasm_bindgen::prelude::*;

use crate::device::JsDevice;
use crate::machine::{Machine, with_cpu_or_bus};
use crate::refusal::Result;

#[wasm_bindgen(raw_module = "./bytes.js")]
extern "C" {
    #[wasm_bindgen(typescript_type = "Uint8Array")]
    pub type Bytes;

    #[wasm_bindgen(catch, js_name = copyBytes)]
    fn copy_in(target: &mut [u8], source: &Bytes, offset: usize) -> std::result::Result<(), JsValue>;
    #[wasm_bindgen(catch, js_name = copyBytes)]
    fn copy_out(target: &Bytes, source: &[u8], offset: usize) -> std::result::Result<(), JsValue>;
}

const UNUSABLE: &str = "the array's buffer has been detached or resized";

/// Copies an array into the module. An argument of type `&[u8]` would do so too, but abort if there were no room.
pub fn copy_of(bytes: &Bytes, length: usize) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(length).map_err(|_| "WebAssembly has no memory for so many bytes")?;
    copy.resize(length, 0);
    copy_in(&mut copy, bytes, 0).map_err(|_| UNUSABLE)?;
    Ok(copy)
}

#[wasm_bindgen]
impl Machine {
    pub fn map_ram(&self, address: u32, length: u32) -> Result {
        Ok(self.with_cpu(|cpu| cpu.map_ram(address, length))??)
    }

    pub fn map_rom(&self, address: u32, contents: &Bytes, length: usize) -> Result {
        let contents = copy_of(contents, length)?;
        Ok(self.with_cpu(|cpu| cpu.map_rom(address, &contents))??)
    }

    pub fn map_device(&self, address: u32, length: u32, id: u32) -> Result {
        let device = JsDevice(self.callback(id));
        Ok(self.with_cpu(|cpu| cpu.map_device(address, length, device))??)
    }

    pub fn on_rom_write(&self, id: u32) -> Result {
        let mut mapper = JsDevice(self.callback(id));
        self.with_cpu(|cpu| {
            cpu.on_rom_write(move |bus, address, width, value| mapper.write_on(bus, address, width, value));
        })
    }

    pub fn map_mirror(&self, address: u32, length: u32, source: u32, period: u32) -> Result {
        Ok(with_cpu_or_bus!(self, |either| either.map_mirror(address, length, source, period))??)
    }

    pub fn switch_bank(&self, mirror: u32, source: u32) -> Result {
        Ok(with_cpu_or_bus!(self, |either| either.switch_bank(mirror, source))??)
    }

    pub fn hide(&self, address: u32) -> Result {
        Ok(self.with_cpu(|cpu| cpu.hide(address))??)
    }

    pub fn unmap(&self, address: u32) -> Result {
        Ok(with_cpu_or_bus!(self, |either| either.unmap(address))??)
    }

    pub fn unmap_range(&self, address: u32, length: u32) -> Result {
        Ok(self.with_cpu(|cpu| cpu.unmap_range(address, length))??)
    }

    pub fn uncover(&self, address: u32, length: u32) -> Result {
        Ok(self.with_cpu(|cpu| cpu.uncover(address, length))??)
    }

    pub fn translate(&self, address: u32, function_code: u8) -> Result<Option<u32>> {
        with_cpu_or_bus!(self, |either| either.translate(address, function_code))
    }

    /// Copies a piece at a time, since the module's memory never shrinks again after a large buffer.
    pub fn read(&self, address: u32, target: &Bytes, length: usize) -> Result {
        const PIECE: usize = 4096;
        let mut buffer = [0; PIECE];
        for offset in (0..length).step_by(PIECE) {
            let (at, piece) =
                (address.wrapping_add(offset as u32), &mut buffer[..PIECE.min(length - offset)]);
            with_cpu_or_bus!(self, |either| either.read(at, piece))??;
            copy_out(target, piece, offset).map_err(|_| UNUSABLE)?;
        }
        Ok(())
    }

    pub fn write(&self, address: u32, bytes: &Bytes, length: usize) -> Result {
        let bytes = copy_of(bytes, length)?;
        Ok(with_cpu_or_bus!(self, |either| either.write(address, &bytes))??)
    }

    pub fn read_value(&self, address: u32, width: usize) -> Result<u32> {
        let mut bytes = [0; 4];
        with_cpu_or_bus!(self, |either| either.read(address, &mut bytes[4 - width.min(4)..]))??;
        Ok(u32::from_be_bytes(bytes))
    }

    pub fn write_value(&self, address: u32, width: usize, value: u32) -> Result {
        Ok(with_cpu_or_bus!(self, |either| either.write(address, &value.to_be_bytes()[4 - width.min(4)..]))??)
    }

    pub fn disassemble(&self, address: u32) -> Result<String> {
        Ok(self.with_cpu(|cpu| cpu.disassemble(address))??.0)
    }

    pub fn instruction_length(&self, address: u32) -> Result<u32> {
        Ok(self.with_cpu(|cpu| cpu.disassemble(address))??.1)
    }
}
