//! Memory, as Python maps, reads and writes it.

use longword::Permission;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};

use super::{Cpu, on_either};
use crate::arguments::{Bits, Bytes, FunctionCode};
use crate::buffer::Buffer;
use crate::callback::Callback;
use crate::device::{self, Device};
use crate::errors::to_python;
use crate::regions::Layer;

/// The engine pads ROM to a multiple of this.
const ROM_UNIT: usize = 4096;
/// The distance between the bytes that a long read tries before it allocates its result.
const PROBE_STEP: usize = 1 << 20;

impl Cpu {
    #[inline]
    fn load<const N: usize>(&self, py: Python<'_>, address: u32) -> PyResult<[u8; N]> {
        let mut bytes = [0; N];
        on_either!(self, py, |machine| machine.read(address, &mut bytes))?.map_err(to_python)?;
        Ok(bytes)
    }

    #[inline]
    fn store(&self, py: Python<'_>, address: u32, bytes: &[u8]) -> PyResult<()> {
        on_either!(self, py, |machine| machine.write(address, bytes))?.map_err(to_python)
    }
}

#[pymethods]
impl Cpu {
    /// Maps RAM that starts as zeros, at any address and of any length. ROM, devices and mirrors may lie over it.
    fn map_ram(&self, py: Python<'_>, address: u32, length: u32) -> PyResult<()> {
        self.change(py, |engine, _| engine.map_ram(address, length))
    }

    /// Maps a writable buffer, such as a `bytearray` or an `mmap`, as RAM, and returns a view of it.
    ///
    /// Python and the guest see each other's writes, those of code included. The buffer cannot be resized while it is
    /// mapped, and keeps its contents afterwards.
    fn map_buffer<'py>(
        &self,
        address: u32,
        buffer: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyMemoryView>> {
        let (view, export) = (PyMemoryView::from(buffer)?, Buffer::new(buffer)?);
        self.change(buffer.py(), |engine, regions| export.map_as_ram(engine, regions, address))?;
        Ok(view)
    }

    /// Maps a writable buffer as a bank, in place of any ROM, device, mirror or bank in its range. With `rom=True`, the
    /// guest cannot change it. A buffer that is mapped again has kept its translations.
    #[pyo3(signature = (address, buffer, *, rom=false))]
    fn map_bank(&self, address: u32, buffer: &Bound<'_, PyAny>, rom: bool) -> PyResult<()> {
        let export = Buffer::new(buffer)?;
        let permission = if rom { Permission::Read } else { Permission::ReadWrite };
        self.change(buffer.py(), |engine, regions| export.map_as_bank(engine, regions, address, permission))
    }

    /// Maps a copy of `contents` as ROM, padded with zeros to a multiple of 4 KiB. The guest's writes to it are
    /// ignored, but `write` can patch it.
    fn map_rom(&self, py: Python<'_>, address: u32, contents: Bytes<'_>) -> PyResult<()> {
        self.change(py, |engine, regions| {
            engine.map_rom(address, contents.get())?;
            let length = contents.get().len().next_multiple_of(ROM_UNIT) as u32;
            regions.add(Layer::Overlay, address, length, None);
            Ok(())
        })
    }

    /// Calls `write(cpu, address, size, value)` for the guest's writes to ROM, under the rules of a device. With `None`
    /// they are ignored again.
    fn on_rom_write(slf: &Bound<'_, Self>, write: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let (py, this, write) = (slf.py(), slf.get(), Callback::optional(slf, write)?);
        this.set(py, |engine| {
            engine.on_rom_write(move |bus, address, width, value| match &write {
                Some(write) => device::access(write, bus, address, width, Some(value)).map(drop),
                None => Ok(()),
            });
        })
    }

    /// Maps a device. `read(cpu, offset, size)` returns a value, and `write(cpu, offset, size, value)` takes one.
    /// `fetch` stands in for `read` for the words of instructions.
    ///
    /// An access is a bus error if it has no callback, or if that raises `BusError`. A callback runs in the middle of
    /// an instruction. It may read the integer and control registers and the time, read and write memory, and use
    /// `wait`, `stop`, `raise_interrupt`, `set_interrupt_line`, `translate`, `switch_bank`, `map_mirror` and `unmap`.
    #[pyo3(signature = (address, length, *, read=None, write=None, fetch=None))]
    fn map_device(
        slf: &Bound<'_, Self>,
        address: u32,
        length: u32,
        read: Option<&Bound<'_, PyAny>>,
        write: Option<&Bound<'_, PyAny>>,
        fetch: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let [read, write, fetch] = [read, write, fetch].map(|callable| Callback::optional(slf, callable));
        let device = Device { read: read?, write: write?, fetch: fetch? };
        slf.get().change(slf.py(), |engine, regions| {
            engine.map_device(address, length, device)?;
            regions.add(Layer::Overlay, address, length, None);
            Ok(())
        })
    }

    /// Fills a range with copies of the `period` bytes at `source`, which lie in one region. The default is one copy.
    #[pyo3(signature = (address, length, source, period=None))]
    fn map_mirror(
        &self,
        py: Python<'_>,
        address: u32,
        length: u32,
        source: u32,
        period: Option<u32>,
    ) -> PyResult<()> {
        let period = period.unwrap_or(length);
        on_either!(self, py, |machine| machine.map_mirror(address, length, source, period))?
            .map_err(to_python)?;
        self.state(py).regions.borrow_mut().add(Layer::Overlay, address, length, None);
        Ok(())
    }

    /// Makes the mirror that starts at `mirror` show another source. Each bank keeps its translations.
    fn switch_bank(&self, py: Python<'_>, mirror: u32, source: u32) -> PyResult<()> {
        on_either!(self, py, |machine| machine.switch_bank(mirror, source))?.map_err(to_python)
    }

    /// Hides the region that starts at `address` from the guest. Python and mirrors still reach it there.
    fn hide(&self, py: Python<'_>, address: u32) -> PyResult<()> {
        self.change(py, |engine, _| engine.hide(address))
    }

    /// Removes the region that starts at `address`. If that lies over RAM, the RAM shows again.
    fn unmap(&self, py: Python<'_>, address: u32) -> PyResult<()> {
        let state = self.state(py);
        on_either!(self, py, |machine| machine.unmap(address))?.map_err(to_python)?;
        state.regions.borrow_mut().unmap(address);
        // In a device's callback, the instruction may still use what was unmapped.
        if self.engine(py).is_ok() {
            state.sweep();
        }
        Ok(())
    }

    /// Removes a part of one region. What is left on either side is then a region of its own.
    fn unmap_range(&self, py: Python<'_>, address: u32, length: u32) -> PyResult<()> {
        self.change(py, |engine, regions| {
            engine.unmap_range(address, length).map(|()| regions.unmap_range(address, length))
        })
    }

    /// Removes all but RAM from a range.
    fn uncover(&self, py: Python<'_>, address: u32, length: u32) -> PyResult<()> {
        self.change(py, |engine, regions| {
            engine.uncover(address, length).map(|()| regions.uncover(address, length))
        })
    }

    /// Copies from RAM or ROM, at a physical address. Raises `UnmappedError` if any of the range is something else.
    fn read<'py>(&self, py: Python<'py>, address: u32, length: u32) -> PyResult<Bound<'py, PyBytes>> {
        // A mistaken length must not fill the host's memory. A read up to the first hole fails as the whole one would.
        let mut probes = (0..length).step_by(PROBE_STEP).skip(1);
        let hole = probes.find(|&offset| self.load::<1>(py, address.wrapping_add(offset)).is_err());
        PyBytes::new_with(py, hole.map_or(length, |offset| offset + 1) as usize, |bytes| {
            on_either!(self, py, |machine| machine.read(address, bytes))?.map_err(to_python)
        })
    }

    /// Copies into RAM or ROM, wholly or not at all. Code that this changes needs no flush.
    fn write(&self, py: Python<'_>, address: u32, data: Bytes<'_>) -> PyResult<()> {
        self.store(py, address, data.get())
    }

    /// Reads an unsigned byte.
    fn read_byte(&self, py: Python<'_>, address: u32) -> PyResult<u8> {
        self.load(py, address).map(u8::from_be_bytes)
    }

    /// Reads an unsigned big-endian word.
    fn read_word(&self, py: Python<'_>, address: u32) -> PyResult<u16> {
        self.load(py, address).map(u16::from_be_bytes)
    }

    /// Reads an unsigned big-endian long word.
    fn read_long(&self, py: Python<'_>, address: u32) -> PyResult<u32> {
        self.load(py, address).map(u32::from_be_bytes)
    }

    /// Writes a byte, signed or unsigned.
    fn write_byte(&self, py: Python<'_>, address: u32, value: Bits<8>) -> PyResult<()> {
        self.store(py, address, &[value.0 as u8])
    }

    /// Writes a big-endian word, signed or unsigned.
    fn write_word(&self, py: Python<'_>, address: u32, value: Bits<16>) -> PyResult<()> {
        self.store(py, address, &(value.0 as u16).to_be_bytes())
    }

    /// Writes a big-endian long word, signed or unsigned.
    fn write_long(&self, py: Python<'_>, address: u32, value: Bits<32>) -> PyResult<()> {
        self.store(py, address, &value.0.to_be_bytes())
    }

    /// The physical address that a read of a logical one would reach, or `None` if the MMU would refuse it. The
    /// function codes 1 and 2 are the user's data and code, and 5 and 6 the supervisor's.
    fn translate(&self, py: Python<'_>, address: u32, function_code: FunctionCode) -> PyResult<Option<u32>> {
        on_either!(self, py, |machine| machine.translate(address, function_code.0))
    }

    /// The instruction at a logical address, in Motorola's syntax, and its length in bytes.
    fn disassemble(&self, py: Python<'_>, address: u32) -> PyResult<(String, u32)> {
        self.engine(py)?.disassemble(address).map_err(to_python)
    }

    /// Declares that code in a range has been changed through a buffer. Only `host_flushes` makes this necessary.
    fn flush_code(&self, py: Python<'_>, address: u32, length: u32) -> PyResult<()> {
        self.engine(py).map(|mut engine| engine.flush_code(address, length))
    }

    /// Declares that any code may have been changed through a buffer.
    fn flush_all_code(&self, py: Python<'_>) -> PyResult<()> {
        self.engine(py).map(|mut engine| engine.flush_all_code())
    }
}
