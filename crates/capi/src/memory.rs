//! Memory and changed code.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use longword::Permission;

use crate::arguments::{self, bad, fill, put, required, within};
use crate::handle::{CpuPointer, change, either, with_cpu, with_machine};
use crate::status::{Failure, Outcome, Status};

/// Maps RAM that starts as zeros, at any address and of any length. ROM, devices and mirrors may lie over it.
/// With 24-bit addresses, a region that lies wholly above them is hidden, and only mirrors reach it.
#[unsafe(no_mangle)]
pub extern "C" fn longword_map_ram(cpu: CpuPointer, address: u32, length: u32) -> Status {
    with_cpu(cpu, |cpu| Ok(cpu.map_ram(address, length)?))
}

/// Maps the `length` bytes at `host` as RAM. They are in the guest's byte order, and must stay valid until they
/// are unmapped or the CPU is freed. Code that the host changes there is treated as for `longword_pointer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_map_host_ram(
    cpu: CpuPointer,
    address: u32,
    length: u32,
    host: *mut c_void,
) -> Status {
    with_cpu(cpu, |cpu| {
        let host = required(NonNull::new(host.cast()), "host")?;
        // SAFETY: the embedder keeps the bytes valid.
        Ok(unsafe { cpu.map_host_ram(address, length, host) }?)
    })
}

/// Maps the `length` bytes at `host` as a bank of RAM or ROM, in place of any ROM, device, mirror or bank in the range.
/// They are as for `longword_map_host_ram`, but several banks may map them, and they keep their translations when they
/// are mapped again. `longword_write` changes even ROM, so do not aim it at read-only host memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_map_host_bank(
    cpu: CpuPointer,
    address: u32,
    length: u32,
    host: *mut c_void,
    is_writable: bool,
) -> Status {
    let permission = if is_writable { Permission::ReadWrite } else { Permission::Read };
    with_cpu(cpu, |cpu| {
        let host = required(NonNull::new(host.cast()), "host")?;
        // SAFETY: the embedder keeps the bytes valid.
        Ok(unsafe { cpu.map_host_bank(address, length, host, permission) }?)
    })
}

/// Removes all ROM, devices, mirrors and banks from a range. Any RAM beneath them shows again.
#[unsafe(no_mangle)]
pub extern "C" fn longword_uncover(cpu: CpuPointer, address: u32, length: u32) -> Status {
    with_cpu(cpu, |cpu| Ok(cpu.uncover(address, length)?))
}

/// Maps a copy of `contents` as ROM, padded with zeros to a multiple of 4 KiB. The guest's writes are ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_map_rom(
    cpu: CpuPointer,
    address: u32,
    contents: *const c_void,
    length: usize,
) -> Status {
    with_cpu(cpu, |cpu| {
        // SAFETY: the crate's contract.
        let contents = unsafe { arguments::slice(contents.cast(), length, "contents")? };
        Ok(cpu.map_rom(address, contents)?)
    })
}

/// Fills a range with copies of the `period` bytes at `source`, which are RAM, ROM or a device.
#[unsafe(no_mangle)]
pub extern "C" fn longword_map_mirror(
    cpu: CpuPointer,
    address: u32,
    length: u32,
    source: u32,
    period: u32,
) -> Status {
    with_machine(cpu, |machine| Ok(either!(machine.map_mirror(address, length, source, period))?))
}

/// Makes the mirror that starts at `mirror` show the bytes at another source. Each bank keeps its translations.
#[unsafe(no_mangle)]
pub extern "C" fn longword_switch_bank(cpu: CpuPointer, mirror: u32, source: u32) -> Status {
    with_machine(cpu, |machine| Ok(either!(machine.switch_bank(mirror, source))?))
}

/// Hides the region that starts at `address` from the guest. The host and mirrors still reach it there.
#[unsafe(no_mangle)]
pub extern "C" fn longword_hide(cpu: CpuPointer, address: u32) -> Status {
    with_cpu(cpu, |cpu| Ok(cpu.hide(address)?))
}

/// Removes the region that starts at `address`, with its contents. RAM that lies beneath it stays.
#[unsafe(no_mangle)]
pub extern "C" fn longword_unmap(cpu: CpuPointer, address: u32) -> Status {
    with_machine(cpu, |machine| Ok(either!(machine.unmap(address))?))
}

/// Removes a part of one region. What is left of it on either side is then a region of its own.
#[unsafe(no_mangle)]
pub extern "C" fn longword_unmap_range(cpu: CpuPointer, address: u32, length: u32) -> Status {
    with_cpu(cpu, |cpu| Ok(cpu.unmap_range(address, length)?))
}

/// Copies from RAM or ROM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_read(
    cpu: CpuPointer,
    address: u32,
    buffer: *mut c_void,
    length: usize,
) -> Status {
    with_machine(cpu, |machine| {
        // SAFETY: the crate's contract.
        let buffer = unsafe { arguments::buffer(buffer, length)? };
        Ok(either!(machine.read(address, buffer))?)
    })
}

/// Copies into RAM or ROM, wholly or not at all. Code that this changes needs no flush.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_write(
    cpu: CpuPointer,
    address: u32,
    bytes: *const c_void,
    length: usize,
) -> Status {
    with_machine(cpu, |machine| {
        // SAFETY: the crate's contract.
        let bytes = unsafe { arguments::slice(bytes.cast(), length, "bytes")? };
        Ok(either!(machine.write(address, bytes))?)
    })
}

/// The low bytes of a big-endian long word.
fn low_bytes(long: &mut [u8; 4], bytes: u32) -> Outcome<&mut [u8]> {
    match bytes {
        1 | 2 | 4 => Ok(&mut long[4 - bytes as usize..]),
        _ => Err(bad(format!("a value has 1, 2 or 4 bytes, not {bytes}"))),
    }
}

/// Reads a big-endian value of 1, 2 or 4 bytes from RAM or ROM.
#[unsafe(no_mangle)]
pub extern "C" fn longword_read_value(
    cpu: CpuPointer,
    address: u32,
    bytes: u32,
    value: Option<&mut MaybeUninit<u32>>,
) -> Status {
    with_machine(cpu, |machine| {
        let mut long = [0; 4];
        either!(machine.read(address, low_bytes(&mut long, bytes)?))?;
        put(value, "value", u32::from_be_bytes(long))
    })
}

/// Writes the low 1, 2 or 4 bytes of `value` to RAM or ROM.
#[unsafe(no_mangle)]
pub extern "C" fn longword_write_value(cpu: CpuPointer, address: u32, bytes: u32, value: u32) -> Status {
    with_machine(cpu, |machine| {
        Ok(either!(machine.write(address, low_bytes(&mut value.to_be_bytes(), bytes)?))?)
    })
}

/// Finds the physical address that a read of a logical one would reach, in the space of a function code: 1 and 2
/// are the user's data and code, and 5 and 6 the supervisor's. It marks no descriptor and reaches no device.
/// Gives `LONGWORD_STATUS_UNMAPPED` if the MMU would refuse the read.
#[unsafe(no_mangle)]
pub extern "C" fn longword_translate(
    cpu: CpuPointer,
    address: u32,
    function_code: u32,
    physical: Option<&mut MaybeUninit<u32>>,
) -> Status {
    with_machine(cpu, |machine| {
        let function_code = within(function_code, 0..=7, "function code")?;
        let refused = || Failure(Status::Unmapped, format!("the MMU does not map {address:#x}"));
        put(physical, "physical", either!(machine.translate(address, function_code)).ok_or_else(refused)?)
    })
}

/// Finds where a range of RAM or ROM lies in the host, for as long as it is mapped. Code that is changed
/// through the pointer takes effect with the next run, or at the next flush by the guest or the host. With the
/// setting "host_flushes", it needs that flush.
#[unsafe(no_mangle)]
pub extern "C" fn longword_pointer(
    cpu: CpuPointer,
    address: u32,
    length: u32,
    pointer: Option<&mut MaybeUninit<*mut u8>>,
) -> Status {
    with_cpu(cpu, |cpu| {
        required(pointer, "pointer")?.write(cpu.pointer(address, length)?);
        Ok(())
    })
}

/// Declares that code in a range may have changed, or is about to. Only translations whose bytes differ are
/// thrown away.
#[unsafe(no_mangle)]
pub extern "C" fn longword_flush_code(cpu: CpuPointer, address: u32, length: u32) -> Status {
    change(cpu, |cpu| cpu.flush_code(address, length))
}

/// Declares that any code may have changed.
#[unsafe(no_mangle)]
pub extern "C" fn longword_flush_all_code(cpu: CpuPointer) -> Status {
    change(cpu, |cpu| cpu.flush_all_code())
}

/// Writes the instruction at `address` as a string in Motorola's syntax, and gives its length in guest
/// bytes. 256 characters are enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_disassemble(
    cpu: CpuPointer,
    address: u32,
    buffer: *mut c_char,
    capacity: usize,
    length: Option<&mut MaybeUninit<u32>>,
) -> Status {
    with_cpu(cpu, |cpu| {
        let (text, bytes) = cpu.disassemble(address)?;
        put(length, "length", bytes)?;
        // SAFETY: the crate's contract.
        fill(unsafe { arguments::buffer(buffer.cast(), capacity)? }, (text + "\0").as_bytes())
    })
}
