//! Memory maps, and code made at run time.

use libc::{
    MAP_ANONYMOUS, MAP_FIXED, MAP_FIXED_NOREPLACE, MREMAP_DONTUNMAP, MREMAP_FIXED, MREMAP_MAYMOVE, PROT_EXEC,
    PROT_READ, PROT_WRITE,
};

use super::Call;
use super::table::calls;
use crate::abi::{FLUSH_SCOPE_ALL, FLUSH_SCOPE_LINE, FLUSH_SCOPE_PAGE};
use crate::errno::{EINVAL, ENOMEM, EOPNOTSUPP, Result};
use crate::memory::{Backing, GuestPages, PAGE, Place, TASK_SIZE, page_floor};
use crate::turn::Table;

calls! { c;
    45 brk(end: addr) => Ok(c.memory.set_break(end));
    90 mmap(arguments: addr);
    91 munmap(address: addr, length: uint) => c.memory.unmap(address, length);
    123 cacheflush(address: addr, scope: uint, caches: hex, length: uint) =>
        flush(c, address, scope, caches, length);
    125 mprotect(address: addr, length: uint, protection: hex) =>
        protect(c, address, length, protection as i32);
    144 msync(address: addr, length: uint, flags: hex) =>
        c.host(c.memory.host_pages(address, length)?.sync(flags));
    150 mlock(address: addr, length: uint) => lock(c, address, length, Some(0));
    151 munlock(address: addr, length: uint) => lock(c, address, length, None);
    152 mlockall(flags: hex) => c.memory.lock_all(flags as i32, c.stack_pointer);
    153 munlockall() => c.memory.unlock_all();
    163 mremap(address: addr, old_length: uint, length: uint, flags: hex, target: addr);
    166 getpagesize() => Ok(PAGE);
    192 mmap2(address: addr, length: uint, protection: hex, flags: hex, fd: int, page: uint) =>
        map(c, address, length, protection as i32, flags as i32, fd, u64::from(page) * u64::from(PAGE));
    237 mincore(address: addr, length: uint, answer: addr) =>
        c.memory.report_residence(address, length, answer);
    238 madvise(address: addr, length: uint, advice: int);
    374 membarrier(command: hex, flags: hex, cpu: int) = membarrier;
    375 mlock2(address: addr, length: uint, flags: hex) => lock(c, address, length, Some(flags));
}

fn map(c: &Call, address: u32, length: u32, protection: i32, flags: i32, fd: i32, offset: u64) -> Result {
    use libc::{
        MAP_DENYWRITE, MAP_GROWSDOWN, MAP_LOCKED, MAP_NORESERVE, MAP_POPULATE, MAP_SHARED, MAP_STACK,
        MAP_TYPE,
    };
    const FOR_HOST: i32 =
        MAP_TYPE | MAP_NORESERVE | MAP_POPULATE | MAP_LOCKED | MAP_STACK | MAP_DENYWRITE | MAP_GROWSDOWN;
    const KNOWN: i32 = FOR_HOST
        | MAP_FIXED
        | MAP_FIXED_NOREPLACE
        | MAP_ANONYMOUS
        | libc::MAP_EXECUTABLE
        | libc::MAP_NONBLOCK;
    if flags & MAP_TYPE == libc::MAP_SHARED_VALIDATE && flags & !KNOWN != 0 {
        return Err(EOPNOTSUPP);
    }
    // m68k has no huge pages, and only private zeros can grow down.
    if flags & libc::MAP_HUGETLB != 0
        || flags & MAP_GROWSDOWN != 0 && flags & (MAP_ANONYMOUS | MAP_SHARED) != MAP_ANONYMOUS
    {
        return Err(EINVAL);
    }
    if flags & MAP_ANONYMOUS == 0 {
        crate::host::status(fd)?;
    }
    let place = match flags {
        _ if length == 0 || !offset.is_multiple_of(PAGE.into()) => return Err(EINVAL),
        _ if !(MAP_SHARED..=libc::MAP_SHARED_VALIDATE).contains(&(flags & MAP_TYPE)) => return Err(EINVAL),
        _ if flags & MAP_FIXED_NOREPLACE != 0 => Place::Free(address),
        _ if flags & MAP_FIXED != 0 => Place::Over(address),
        _ => Place::Near(address),
    };
    let backing = match flags & MAP_ANONYMOUS {
        0 => Backing::File { flags: flags & FOR_HOST, fd, offset },
        _ => Backing::Zeros(flags & FOR_HOST),
    };
    match flags & MAP_SHARED {
        0 => c.memory.map(place, length, protection, backing),
        _ => map_shared(c, place, length, protection, backing),
    }
}

/// Maps shared memory, and returns to the run loop to take its run lock before another instruction runs.
pub fn map_shared(c: &Call, place: Place, length: u32, protection: i32, backing: Backing) -> Result {
    Table::prepare()?;
    c.memory.map(place, length, protection, backing).inspect(|_| c.thread.signals.alert())
}

fn protect(c: &Call, address: u32, length: u32, protection: i32) -> Result {
    const PROT_SEM: i32 = 8;
    if protection & !(PROT_READ | PROT_WRITE | PROT_EXEC | PROT_SEM | libc::PROT_GROWSDOWN) != 0 {
        return Err(EINVAL);
    }
    c.memory.protect(address, length, protection & !PROT_SEM)
}

/// The pages that a range touches. We check that they are mapped, since to the host our whole reservation is.
fn touched(c: &Call, address: u32, length: u32) -> Result<GuestPages<'static>> {
    c.memory.host_pages(page_floor(address), length.saturating_add(address % PAGE))
}

/// `mlock2` with these flags, or with none `munlock`.
fn lock(c: &Call, address: u32, length: u32, flags: Option<u32>) -> Result {
    address.checked_add(length).ok_or(EINVAL)?;
    if c.memory.has_large_pages() {
        return c.memory.lock_large(address, length, flags);
    }
    let pages = touched(c, address, length)?;
    c.host(flags.map_or(pages.unlock(), |flags| pages.lock(flags)))
}

/// The advice applies to the mapped parts of a range, even if others are not mapped.
fn madvise(c: &Call, address: u32, length: u32, advice: i32) -> Result {
    let end = address.checked_add(length).ok_or(EINVAL)?;
    let outcome = advise_mapped(c, address, length, advice);
    if outcome == Err(ENOMEM) {
        for part in c.memory.mapped_parts(address..end) {
            advise_mapped(c, part.start, part.len() as u32, advice)?;
        }
    }
    outcome
}

fn advise_mapped(c: &Call, address: u32, length: u32, advice: i32) -> Result {
    let advise_host = || {
        if c.memory.has_large_pages() {
            return c.memory.advise_large(address, length, advice);
        }
        c.host(c.memory.host_pages(address, length)?.advise(advice))
    };
    match advice {
        libc::MADV_DONTNEED | libc::MADV_REMOVE => {
            advise_host().inspect(|_| c.memory.space.flush_code(address, length))
        }
        libc::MADV_DONTFORK | libc::MADV_DOFORK => {
            c.memory.set_inherited(address, length, advice == libc::MADV_DOFORK)
        }
        0..=libc::MADV_POPULATE_WRITE => advise_host(),
        _ => Err(EINVAL),
    }
}

fn flush(c: &Call, address: u32, scope: u32, caches: u32, length: u32) -> Result {
    const BOTH_CACHES: u32 = 3;
    match scope {
        _ if caches & !BOTH_CACHES != 0 => return Err(EINVAL),
        FLUSH_SCOPE_LINE | FLUSH_SCOPE_PAGE if address.checked_add(length).is_some() => {
            c.memory.space.flush_code(address, length.max(1));
            touched(c, address, length.max(1)).or(Err(EINVAL))?;
        }
        FLUSH_SCOPE_ALL => c.memory.space.flush_code(0, TASK_SIZE),
        _ => return Err(EINVAL),
    }
    Ok(0)
}

/// The older call, whose six arguments lie in memory.
fn mmap(c: &Call, arguments: u32) -> Result {
    let [address, length, protection, flags, fd, offset] = c.memory.read::<[u32; 6]>(arguments)?;
    map(c, address, length, protection as i32, flags as i32, fd as i32, offset.into())
}

fn mremap(c: &Call, address: u32, old_length: u32, length: u32, flags: u32, target: u32) -> Result {
    const TO_TARGET: i32 = MREMAP_MAYMOVE | MREMAP_FIXED;
    let destination = match flags as i32 & !MREMAP_DONTUNMAP {
        0 => None,
        MREMAP_MAYMOVE => Some(Place::Near(0)),
        TO_TARGET => Some(Place::Over(target)),
        _ => return Err(EINVAL),
    };
    match destination {
        _ if flags as i32 & MREMAP_DONTUNMAP == 0 => c.memory.remap(address, old_length, length, destination),
        Some(place) if old_length == length && length != 0 => c.memory.move_contents(address, length, place),
        _ => Err(EINVAL),
    }
}
