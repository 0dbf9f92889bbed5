//! Waiting for descriptors: `select`, `poll` and `epoll`.

use std::time::Duration;

use longword::Permission;

use super::Call;
use super::table::calls;
use super::time::TimeWidth::{self, Time32, Time64};
use crate::abi::{self, EpollEvent, PollFd};
use crate::errno::{EINVAL, RESTART, Result};
use crate::host::{self, Time, sys};
use crate::signal::SET_BYTES;
use crate::wire::Wire;

calls! { c;
    82 select(arguments: addr) => old_select(c, arguments);
    142 _newselect(count: uint, reading: addr, writing: addr, urgent: addr, timeout: addr) =>
        select_in_microseconds(c, count, [reading, writing, urgent], timeout);
    168 poll(fds: addr, count: uint, milliseconds: int) =>
        poll(c, fds, count, &mut from_milliseconds(milliseconds), None);
    249 epoll_create(size: int) => if size > 0 { c.host(sys::epoll_create1(0)) } else { Err(EINVAL) };
    250 epoll_ctl(epoll: int, operation: int, fd: int, event: addr);
    251 epoll_wait(epoll: int, events: addr, room: int, milliseconds: int) =>
        wait(c, epoll, events, room, milliseconds, None);
    301 pselect6(count: uint, reading: addr, writing: addr, urgent: addr, timeout: addr, mask: addr) =>
        with_timeout(c, Time32, timeout, |timeout| select(c, count, [reading, writing, urgent], timeout, mask));
    302 ppoll(fds: addr, count: uint, timeout: addr, mask: addr, size: uint) =>
        ppoll(c, Time32, fds, count, timeout, c.optional_signal_set(mask, size)?);
    315 epoll_pwait(epoll: int, events: addr, room: int, milliseconds: int, mask: addr, size: uint) =>
        wait(c, epoll, events, room, milliseconds, c.optional_signal_set(mask, size)?);
    325 epoll_create1(flags: hex) = epoll_create1;
    413 pselect6_time64(count: uint, reading: addr, writing: addr, urgent: addr, timeout: addr, mask: addr) =>
        with_timeout(c, Time64, timeout, |timeout| select(c, count, [reading, writing, urgent], timeout, mask));
    414 ppoll_time64(fds: addr, count: uint, timeout: addr, mask: addr, size: uint) =>
        ppoll(c, Time64, fds, count, timeout, c.optional_signal_set(mask, size)?);
    441 epoll_pwait2(epoll: int, events: addr, room: int, timeout: addr, mask: addr, size: uint);
}

/// More descriptors than Linux lets a process have by default.
const MAX_DESCRIPTORS: u32 = 1 << 20;
const SET_SIZE: u32 = libc::FD_SETSIZE as u32;
const MAX_EVENTS: i32 = 1 << 12;

fn from_milliseconds(milliseconds: i32) -> Option<Time> {
    (milliseconds >= 0).then(|| [milliseconds / 1000, milliseconds % 1000 * 1_000_000].map(i64::from))
}

/// Lends a call its timeout, and writes back what is left of it.
fn with_timeout(
    c: &Call,
    width: TimeWidth,
    address: u32,
    call: impl FnOnce(&mut Option<Time>) -> Result,
) -> Result {
    let mut timeout = width.read_optional(c.memory, address)?;
    let outcome = call(&mut timeout);
    _ = timeout.map(|left| width.write(c.memory, address, left));
    outcome
}

fn select_in_microseconds(c: &Call, count: u32, sets: [u32; 3], address: u32) -> Result {
    with_timeout(c, Time32, address, |timeout| {
        let mut exact =
            timeout.map(|[seconds, micros]| [seconds + micros / 1_000_000, micros % 1_000_000 * 1000]);
        let outcome = select(c, count, sets, &mut exact, 0);
        *timeout = exact.map(|[seconds, nanos]| [seconds, nanos / 1000]);
        outcome
    })
}

/// `mask` is the address of a signal set's address and size.
fn select(c: &Call, count: u32, addresses: [u32; 3], timeout: &mut Option<Time>, mask: u32) -> Result {
    if count.cast_signed() < 0 {
        return Err(EINVAL);
    }
    let [mask, size] = c.memory.read_optional(mask)?.unwrap_or([0; 2]);
    let mask = c.optional_signal_set(mask, size)?;
    // Linux looks no further than the descriptors that may be open, and programs pass their limit for that.
    let words = |count: u32| count.div_ceil(32);
    let fits =
        |&set: &u32| set == 0 || c.memory.check(set, words(count) as usize * 4, Permission::Read).is_ok();
    let count = if count <= SET_SIZE || count <= MAX_DESCRIPTORS && addresses.iter().all(fits) {
        count
    } else {
        SET_SIZE
    };
    let mut sets: [Vec<u32>; 3] = Default::default();
    for (set, address) in sets.iter_mut().zip(addresses).filter(|(_, address)| *address != 0) {
        *set = c.memory.read_all(address, words(count))?;
        // The host's words are twice as long.
        set.push(0);
    }
    let asked = sets.clone();
    let ready = c.thread.signals.with_mask(mask, |set| {
        c.host(sys::pselect6(count, &mut sets, timeout.as_mut(), &sys::SelectMask { set, size: SET_BYTES }))
    })?;
    for ((set, asked), address) in sets.into_iter().zip(asked).zip(addresses) {
        // What the host left alone beyond an `fd_set` may be another set, or another thread's data.
        let changed = set.iter().zip(&asked).rposition(|(new, old)| new != old).map_or(0, |last| last + 1);
        c.memory
            .write_all(address, set.into_iter().take(changed.max(words(count.min(SET_SIZE)) as usize)))?;
    }
    Ok(ready)
}

/// m68k has no `POLLWRNORM` of its own, and gives its bit to `POLLWRBAND`.
fn move_write_band(events: u16, from: u16, to: u16) -> u16 {
    events & !(from | to) | if events & from != 0 { to } else { 0 }
}

fn poll(c: &Call, address: u32, count: u32, timeout: &mut Option<Time>, mask: Option<u64>) -> Result {
    const BAND: u16 = libc::POLLWRBAND as u16;
    if count > MAX_DESCRIPTORS && u64::from(count) > host::limit(libc::RLIMIT_NOFILE as _)?[0] {
        return Err(EINVAL);
    }
    let asked = c.memory.read_all::<PollFd>(address, count)?;
    let for_host = |one: &PollFd| libc::pollfd {
        fd: one.fd,
        events: move_write_band(one.events, abi::POLLWRBAND, BAND) as i16,
        revents: 0,
    };
    let mut fds: Vec<_> = asked.iter().map(for_host).collect();
    let outcome = c
        .thread
        .signals
        .with_mask(mask, |mask| c.host(sys::ppoll(&mut fds, timeout.as_mut(), mask, SET_BYTES)));
    if outcome != Err(RESTART) {
        let answer = |(one, host): (PollFd, libc::pollfd)| PollFd {
            revents: move_write_band(host.revents as u16, BAND, abi::POLLWRBAND),
            ..one
        };
        c.memory.write_all(address, asked.into_iter().zip(fds).map(answer))?;
    }
    outcome
}

fn wait(c: &Call, epoll: i32, address: u32, room: i32, milliseconds: i32, mask: Option<u64>) -> Result {
    let room = room.clamp(0, MAX_EVENTS) as usize;
    c.memory.check(address, room.min(1) * EpollEvent::SIZE, Permission::ReadWrite)?;
    let mut events = vec![libc::epoll_event { events: 0, u64: 0 }; room];
    let ready = c.thread.signals.with_mask(mask, |mask| {
        c.host(sys::epoll_pwait(epoll, &mut events, milliseconds, mask, SET_BYTES))
    })?;
    let events =
        events[..ready as usize].iter().map(|event| EpollEvent { events: event.events, data: event.u64 });
    c.memory.write_all(address, events).and(Ok(ready))
}

/// The older `select`, whose five arguments lie in memory.
fn old_select(c: &Call, arguments: u32) -> Result {
    let [count, reading, writing, urgent, timeout] = c.memory.read::<[u32; 5]>(arguments)?;
    select_in_microseconds(c, count, [reading, writing, urgent], timeout)
}

fn epoll_ctl(c: &Call, epoll: i32, operation: i32, fd: i32, event: u32) -> Result {
    let event = c.memory.read_optional(if operation == libc::EPOLL_CTL_DEL { 0 } else { event })?;
    let event = event.map(|EpollEvent { events, data }| libc::epoll_event { events, u64: data });
    c.host(sys::epoll_ctl(epoll, operation, fd, event.as_ref()))
}

fn ppoll(c: &Call, width: TimeWidth, fds: u32, count: u32, timeout: u32, mask: Option<u64>) -> Result {
    with_timeout(c, width, timeout, |timeout| poll(c, fds, count, timeout, mask))
}

/// The timeout is rounded up to milliseconds, since Linux before 5.11 lacks this call.
fn epoll_pwait2(c: &Call, epoll: i32, events: u32, room: i32, timeout: u32, mask: u32, size: u32) -> Result {
    let round_up = |time: Duration| time.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(i32::MAX);
    let milliseconds = Time64.read_duration(c.memory, timeout)?.map_or(-1, round_up);
    wait(c, epoll, events, room, milliseconds, c.optional_signal_set(mask, size)?)
}
