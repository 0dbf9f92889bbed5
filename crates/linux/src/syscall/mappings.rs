//! Memory maps, and code made at run time.

use std::ffi::c_long;

use libc::{
    MAP_ANONYMOUS, MAP_FIXED, MAP_FIXED_NOREPLACE, MREMAP_FIXED, MREMAP_MAYMOVE, PROT_EXEC, PROT_READ,
    PROT_WRITE,
};

use super::Call;
use super::table::{calls, host};
use crate::abi::{FLUSH_SCOPE_ALL, FLUSH_SCOPE_LINE, FLUSH_SCOPE_PAGE};
use crate::errno::{EINVAL, Result};
use crate::host::Word;
use crate::memory::{Backing, PAGE, Place, TASK_SIZE, page_floor};

calls! { c;
    45 brk(end: addr) => Ok(c.memory.set_break(end));
    90 mmap(arguments: addr) => {
        let [address, length, protection, flags, fd, offset] = c.memory.read::<[u32; 6]>(arguments)?;
        map(c, address, length, protection as i32, flags as i32, fd as i32, offset.into())
    };
    91 munmap(address: addr, length: uint) => c.memory.unmap(address, length);
    123 cacheflush(address: addr, scope: uint, caches: hex, length: uint) => flush(c, address, scope, caches, length);
    125 mprotect(address: addr, length: uint, protection: hex) => protect(c, address, length, protection as i32);
    144 msync(address: addr, length: uint, flags: hex) => c.memory.with_pages(address, length, |start, length| host!(c, SYS_msync, start, length, flags));
    150 mlock(address: addr, length: uint) => lock(c, libc::SYS_mlock, address, length, 0);
    151 munlock(address: addr, length: uint) => lock(c, libc::SYS_munlock, address, length, 0);
    // Locking the emulator's reservations would fail, and the guest cannot tell whether its pages are locked.
    152 mlockall(flags: hex) => if (1..8).contains(&flags) { Ok(0) } else { Err(EINVAL) };
    153 munlockall() = SYS_munlockall;
    163 mremap(address: addr, old_length: uint, length: uint, flags: hex, target: addr) => {
        const TO_TARGET: i32 = MREMAP_MAYMOVE | MREMAP_FIXED;
        let destination = match flags as i32 {
            0 => None,
            MREMAP_MAYMOVE => Some(Place::Near(0)),
            TO_TARGET => Some(Place::Over(target)),
            _ => return Err(EINVAL),
        };
        c.memory.remap(address, old_length, length, destination)
    };
    166 getpagesize() => Ok(PAGE);
    192 mmap2(address: addr, length: uint, protection: hex, flags: hex, fd: int, page: uint) =>
        map(c, address, length, protection as i32, flags as i32, fd, u64::from(page) * u64::from(PAGE));
    237 mincore(address: addr, length: uint, answer: ptr) => c.memory.with_pages(address, length, |start, length| host!(c, SYS_mincore, start, length, answer));
    238 madvise(address: addr, length: uint, advice: int) => advise(c, address, length, advice);
    374 membarrier(command: hex, flags: hex, cpu: int) = SYS_membarrier;
    375 mlock2(address: addr, length: uint, flags: hex) => lock(c, libc::SYS_mlock2, address, length, flags);
}

fn map(c: &Call, address: u32, length: u32, protection: i32, flags: i32, fd: i32, offset: u64) -> Result {
    const FOR_HOST: i32 =
        libc::MAP_TYPE | libc::MAP_NORESERVE | libc::MAP_POPULATE | libc::MAP_LOCKED | libc::MAP_STACK;
    let place = match flags {
        _ if length == 0 || !offset.is_multiple_of(PAGE.into()) => return Err(EINVAL),
        _ if flags & MAP_FIXED_NOREPLACE != 0 => Place::Free(address),
        _ if flags & MAP_FIXED != 0 => Place::Over(address),
        _ => Place::Near(address),
    };
    let backing = match flags & MAP_ANONYMOUS {
        0 => Backing::File { flags: flags & FOR_HOST, fd, offset },
        _ => Backing::Zeros(flags & FOR_HOST),
    };
    c.memory.map(place, length, protection, backing)
}

fn protect(c: &Call, address: u32, length: u32, protection: i32) -> Result {
    const PROT_SEM: i32 = 8;
    // The loader makes the stack executable with PROT_GROWSDOWN. Any page that can be read is that already.
    match protection & !(PROT_SEM | libc::PROT_GROWSDOWN) {
        plain if plain & !(PROT_READ | PROT_WRITE | PROT_EXEC) == 0 => {
            c.memory.protect(address, length, plain)
        }
        _ => Err(EINVAL),
    }
}

/// To the host our reservation is mapped, and so is whatever lies beyond it.
fn lock(c: &Call, number: c_long, address: u32, length: u32, flags: u32) -> Result {
    c.memory.with_pages(page_floor(address), length.saturating_add(address % PAGE), |start, length| {
        c.host(number, &[start, length, flags as Word]).and(Ok(0))
    })
}

fn advise(c: &Call, address: u32, length: u32, advice: i32) -> Result {
    let advise_host =
        || c.memory.with_pages(address, length, |start, length| host!(c, SYS_madvise, start, length, advice));
    match advice {
        libc::MADV_DONTNEED | libc::MADV_REMOVE => {
            advise_host().inspect(|_| c.memory.space.flush_code(address, length))
        }
        // A hole in the child's reservation would be a place for the host's own memory.
        libc::MADV_DONTFORK => c.memory.with_pages(address, length, |_, _| Ok(0)),
        0..=libc::MADV_POPULATE_WRITE => advise_host(),
        _ => Err(EINVAL),
    }
}

fn flush(c: &Call, address: u32, scope: u32, caches: u32, length: u32) -> Result {
    const BOTH_CACHES: u32 = 3;
    match scope {
        _ if caches & !BOTH_CACHES != 0 => return Err(EINVAL),
        FLUSH_SCOPE_LINE | FLUSH_SCOPE_PAGE if address.checked_add(length).is_some() => {
            c.memory.space.flush_code(address, length.max(1))
        }
        FLUSH_SCOPE_ALL => c.memory.space.flush_code(0, TASK_SIZE),
        _ => return Err(EINVAL),
    }
    Ok(0)
}
