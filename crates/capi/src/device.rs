//! Memory-mapped devices.

use std::ffi::c_void;

use longword::{Bus, BusError, Device, Width};

use crate::arguments::{User, bad};
use crate::handle::{CpuPointer, change, with_cpu};
use crate::status::Status;

/// Answers a read of 1, 2 or 4 bytes at an offset in a device, or gives false for a bus error.
///
/// It runs in the middle of an instruction. It may use a `longword_remote`, and of the CPU's functions these:
/// get_register, budget_left, cycles_left, wait, read, write, read_value, write_value, translate, request_stop,
/// raise_interrupt, set_interrupt_line, switch_bank, map_mirror and unmap. The others give `LONGWORD_STATUS_BUSY`.
/// A stop, an interrupt or a change to code takes effect when the instruction ends.
pub type ReadCallback =
    Option<unsafe extern "C" fn(user: *mut c_void, offset: u32, bytes: u32, value: *mut u32) -> bool>;

/// Takes a write, or gives false for a bus error. It may do what a `longword_read_callback` may.
pub type WriteCallback =
    Option<unsafe extern "C" fn(user: *mut c_void, offset: u32, bytes: u32, value: u32) -> bool>;

struct Callbacks {
    read: ReadCallback,
    write: WriteCallback,
    user: User,
    cpu: CpuPointer,
}

impl Device for Callbacks {
    #[inline]
    fn read(&mut self, offset: u32, width: Width) -> Result<u32, BusError> {
        let mut value = 0;
        // SAFETY: the embedder gave us the function for this.
        let is_answered =
            self.read.is_some_and(|read| unsafe { read(self.user.get(), offset, width as u32, &mut value) });
        is_answered.then_some(value).ok_or(BusError)
    }

    #[inline]
    fn write(&mut self, offset: u32, width: Width, value: u32) -> Result<(), BusError> {
        // SAFETY: as above.
        let is_taken =
            self.write.is_some_and(|write| unsafe { write(self.user.get(), offset, width as u32, value) });
        is_taken.then_some(()).ok_or(BusError)
    }

    fn read_on(&mut self, bus: &mut Bus, offset: u32, width: Width) -> Result<u32, BusError> {
        self.cpu.lend_bus(bus, || self.read(offset, width))
    }

    fn write_on(&mut self, bus: &mut Bus, offset: u32, width: Width, value: u32) -> Result<(), BusError> {
        self.cpu.lend_bus(bus, || self.write(offset, width, value))
    }
}

/// Maps a device, at any address and of any length. If one callback is NULL, such accesses are bus errors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_map_device(
    cpu: CpuPointer,
    address: u32,
    length: u32,
    read: ReadCallback,
    write: WriteCallback,
    user: *mut c_void,
) -> Status {
    let device = Callbacks { read, write, user: User(user), cpu };
    with_cpu(cpu, |cpu| match (read, write) {
        (None, None) => Err(bad("`read` and `write` are both NULL")),
        _ => Ok(cpu.map_device(address, length, device)?),
    })
}

/// Gives the guest's writes to ROM to `write`, as if it were a device's at address zero. With NULL they are bus errors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_on_rom_write(
    cpu: CpuPointer,
    write: WriteCallback,
    user: *mut c_void,
) -> Status {
    let mut device = Callbacks { read: None, write, user: User(user), cpu };
    change(cpu, |cpu| {
        cpu.on_rom_write(move |bus, address, width, value| device.write_on(bus, address, width, value));
    })
}
