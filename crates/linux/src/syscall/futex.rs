//! Futexes and the other aids to threads. The host compares a futex's bytes, so values are swapped for it.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use libc::{
    FUTEX_CLOCK_REALTIME, FUTEX_PRIVATE_FLAG, FUTEX_TID_MASK, FUTEX_WAIT_BITSET, FUTEX_WAITERS, FUTEX_WAKE,
};
use longword::Permission;

use super::Call;
use super::table::calls;
use super::time::TimeWidth::{self, Time32, Time64};
use crate::abi::SignalInfo;
use crate::errno::{EAGAIN, EDEADLK, EINTR, EINVAL, ENOSYS, EPERM, ESRCH, ETIMEDOUT, RESTART, Result};
use crate::host::{self, Time, sys};
use crate::memory::Memory;
use crate::sync;
use crate::wire::update;

calls! { c;
    235 futex(word: addr, operation: hex, value: uint, timeout: addr, other: addr, third: hex) =>
        futex(c, Time32);
    253 set_tid_address(address: addr);
    304 set_robust_list(head: addr, size: uint);
    305 get_robust_list(thread: uint, head: addr, size: addr);
    333 get_thread_area() => Ok(c.thread.context.thread_pointer.load(Relaxed));
    334 set_thread_area(pointer: addr);
    335 atomic_cmpxchg_32(new: hex, old: hex, _d3: hex, _d4: hex, _d5: hex, word: addr) =>
        c.memory.compare_and_swap(word, old, new).or_else(|_| Ok(fault(c, word)));
    336 atomic_barrier();
    422 futex_time64(word: addr, operation: hex, value: uint, timeout: addr, other: addr, third: hex) =>
        futex(c, Time64);
}

const ROBUST_HEAD_BYTES: u32 = 12;
/// How often a waiter polls for a change that may come with no wake-up.
const POLL_NANOSECONDS: i64 = 50_000_000;
const BILLION: i64 = 1_000_000_000;
const FUTEX_LOCK_PI2: i32 = 13;

/// Sends the signal for a word that cannot be written, and gives what Linux then leaves in D0.
fn fault(c: &Call, word: u32) -> u32 {
    let refused = |address| {
        Some(SignalInfo::of_page_fault(c.memory.handle_fault(address, Permission::ReadWrite).err()?, address))
    };
    c.thread.fault_in_call.set(refused(word).or_else(|| refused(word.wrapping_add(3))));
    c.thread.signals.alert();
    0xdead_beef
}

/// The value that the host must find in its aligned word if the futex holds `value`.
fn host_value(memory: &Memory, address: u32, value: u32) -> Result {
    if address % 4 != 2 {
        return Ok(value.to_be());
    }
    match memory.read::<[u16; 3]>(address)? {
        [high, low, neighbour] if u32::from(high) << 16 | u32::from(low) == value => {
            Ok((value << 16 | u32::from(neighbour)).to_be())
        }
        _ => Err(EAGAIN),
    }
}

fn wake(memory: &Memory, address: u32, flags: i32, count: u32) -> Result {
    host::futex_wake(memory.futex_word(address), flags, count).map(|woken| woken as u32)
}

/// Whether a wait must look at its word from time to time: the host does not see the high half of a word that is
/// aligned to two bytes, and nobody wakes those who wait for a robust lock whose owner was killed.
fn needs_polling(c: &Call, address: u32, flags: i32, value: u32) -> bool {
    address % 4 == 2
        || flags & FUTEX_PRIVATE_FLAG == 0 && value & FUTEX_WAITERS != 0 && c.thread.turn.shares_memory()
}

/// The time on the clock that the flags choose, after a delay.
fn after(flags: i32, [seconds, nanos]: Time) -> Result<Time> {
    let clock = if flags & FUTEX_CLOCK_REALTIME != 0 { libc::CLOCK_REALTIME } else { libc::CLOCK_MONOTONIC };
    let [now, fraction] = host::now(clock)?;
    Ok([
        now.saturating_add(seconds).saturating_add((fraction + nanos) / BILLION),
        (fraction + nanos) % BILLION,
    ])
}

/// Waits while a futex holds `value`.
fn wait_until(c: &Call, address: u32, flags: i32, value: u32, deadline: Option<Time>, bits: u32) -> Result {
    let (word, operation) = (
        c.memory.futex_word(address),
        FUTEX_WAIT_BITSET | flags & (FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME),
    );
    let wait = |deadline: Option<Time>| {
        let expected = host_value(c.memory, address, value)?;
        c.host(sys::futex_wait(word, operation, expected, deadline.as_ref(), 0, bits))
    };
    while needs_polling(c, address, flags, value) {
        let next = after(flags, [0, POLL_NANOSECONDS])?;
        if deadline.is_some_and(|deadline| deadline <= next || deadline[1] >= BILLION) {
            break;
        }
        match wait(Some(next)) {
            Err(ETIMEDOUT) => {}
            // Linux makes a wait again only if it has no timeout.
            Err(EINTR) if deadline.is_none() && c.thread.signals.interruption_restarts() => {
                return Err(RESTART);
            }
            outcome => return outcome,
        }
    }
    wait(deadline)
}

fn futex(c: &Call, width: TimeWidth) -> Result {
    let [address, operation, value, fourth, other, third] = c.words;
    let (operation, word) = (operation as i32, c.memory.futex_word(address));
    match operation & !(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME) {
        libc::FUTEX_WAIT if operation & FUTEX_CLOCK_REALTIME == 0 => {
            let deadline = match width.read_optional(c.memory, fourth)? {
                Some(delay @ [0..=i64::MAX, 0..BILLION]) => Some(after(operation, delay)?),
                Some(_) => return Err(EINVAL),
                None => None,
            };
            wait_until(c, address, operation, value, deadline, u32::MAX)
        }
        FUTEX_WAIT_BITSET => {
            wait_until(c, address, operation, value, width.read_optional(c.memory, fourth)?, third)
        }
        FUTEX_WAKE | libc::FUTEX_WAKE_BITSET => c.host(sys::futex_wake(word, operation, value, 0, 0, third)),
        libc::FUTEX_REQUEUE => {
            c.host(sys::futex_wake(word, operation, value, fourth, c.memory.futex_word(other), 0))
        }
        libc::FUTEX_CMP_REQUEUE => {
            let expected = host_value(c.memory, address, third)?;
            c.host(sys::futex_wake(word, operation, value, fourth, c.memory.futex_word(other), expected))
        }
        libc::FUTEX_WAKE_OP => {
            let also = wake_op(c.memory.atomic(other)?, third)?;
            let woken = wake(c.memory, address, operation, value)?;
            Ok(woken + if also { wake(c.memory, other, operation, fourth)? } else { 0 })
        }
        libc::FUTEX_LOCK_PI => {
            lock(c, address, operation | FUTEX_CLOCK_REALTIME, Some(width.read_optional(c.memory, fourth)?))
        }
        FUTEX_LOCK_PI2 => lock(c, address, operation, Some(width.read_optional(c.memory, fourth)?)),
        libc::FUTEX_TRYLOCK_PI => lock(c, address, operation, None),
        libc::FUTEX_UNLOCK_PI => {
            let is_ours = |old: u32| old & FUTEX_TID_MASK == c.thread.id.get();
            if !is_ours(update(c.memory.atomic(address)?, |old| is_ours(old).then_some(0))) {
                return Err(EPERM);
            }
            wake(c.memory, address, operation, i32::MAX as u32).and(Ok(0))
        }
        _ => Err(ENOSYS),
    }
}

/// The change and the comparison that `FUTEX_WAKE_OP` packs into one word.
fn wake_op(word: &AtomicU32, packed: u32) -> Result<bool> {
    let (change, comparison) = (packed >> 28 & 7, (packed >> 24 & 15) as usize);
    let [operand, other] = [packed << 8, packed << 20].map(|field| field.cast_signed() >> 20);
    let operand = if packed >> 31 == 1 { 1 << (operand & 31) } else { operand as u32 };
    if change > 4 || comparison > 5 {
        return Err(ENOSYS);
    }
    let results =
        |old: u32| [operand, old.wrapping_add(operand), old | operand, old & !operand, old ^ operand];
    let old = update(word, |old| Some(results(old)[change as usize])).cast_signed();
    Ok([old == other, old != other, old < other, old <= other, old > other, old >= other][comparison])
}

/// Takes a priority-inheriting lock ourselves, since the host cannot read a big-endian owner. No priority is
/// lent. With no `deadline` it only tries; with an empty one it waits for ever.
fn lock(c: &Call, address: u32, flags: i32, deadline: Option<Option<Time>>) -> Result {
    let id = c.thread.id.get();
    loop {
        let old = update(c.memory.atomic(address)?, |old| match old & FUTEX_TID_MASK {
            0 => Some(old | id),
            owner => (owner != id && deadline.is_some()).then_some(old | FUTEX_WAITERS),
        });
        let deadline = match old & FUTEX_TID_MASK {
            0 => return Ok(0),
            owner if owner == id => return Err(EDEADLK),
            _ => deadline.ok_or(EAGAIN)?,
        };
        match wait_until(c, address, flags, old | FUTEX_WAITERS, deadline, u32::MAX) {
            Ok(_) | Err(EAGAIN) => {}
            Err(EINTR) => return Err(RESTART),
            failure => return failure,
        }
    }
}

fn set_tid_address(c: &Call, address: u32) -> Result {
    c.thread.clear_child_tid.set(address);
    Ok(c.thread.id.get())
}

fn set_robust_list(c: &Call, head: u32, size: u32) -> Result {
    if size != ROBUST_HEAD_BYTES {
        return Err(EINVAL);
    }
    c.thread.context.robust_list.store(head, Relaxed);
    Ok(0)
}

fn get_robust_list(c: &Call, thread: u32, head: u32, size: u32) -> Result {
    let own = (thread == 0 || thread == c.thread.id.get()).then(|| c.thread.context.clone());
    let Some(context) = own.or_else(|| sync::lock(&c.process.threads).get(&thread).cloned()) else {
        // Another process's list is known only to that process.
        let exists = sys::sched_getscheduler(thread).run().is_ok();
        return Err(if exists { EPERM } else { ESRCH });
    };
    c.memory.write(size, ROBUST_HEAD_BYTES)?;
    c.memory.write(head, context.robust_list.load(Relaxed))
}

fn set_thread_area(c: &Call, pointer: u32) -> Result {
    c.thread.context.set_thread_pointer(&mut c.thread.cpu(), pointer);
    Ok(0)
}

fn atomic_barrier(_: &Call) -> Result {
    std::sync::atomic::fence(SeqCst);
    Ok(0)
}
