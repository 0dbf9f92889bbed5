//! Clocks, sleeps and timers, with 32-bit and 64-bit seconds.

use std::time::Duration;

use TimeWidth::{Time32, Time64};
use libc::{CLOCK_MONOTONIC, CLOCK_REALTIME};

use super::Call;
use super::files::narrow;
use super::table::calls;
use crate::abi::SignalEvent;
use crate::errno::{EINTR, EINVAL, RESTART, Result};
use crate::host::{self, HostEvent, Time, sys};
use crate::memory::Memory;

calls! { c;
    13 time(result: addr);
    27 alarm(seconds: uint);
    43 times(result: addr);
    78 gettimeofday(result: addr, zone: addr);
    104 setitimer(which: int, new: addr, old: addr) =>
        set_timer(c, Time32, new, old, |new, old| c.host(sys::setitimer(which, new, old)));
    105 getitimer(which: int, result: addr) =>
        get_timer(c, Time32, result, |times| c.host(sys::getitimer(which, times)));
    162 nanosleep(time: addr, left: addr) => sleep(c, Time32, CLOCK_MONOTONIC, 0, time, left);
    254 timer_create(clock: int, event: addr, result: addr);
    255 timer_settime(id: int, flags: hex, new: addr, old: addr) =>
        set_timer(c, Time32, new, old, |new, old| c.host(sys::timer_settime(guest_timer(c, id)?, flags, new, old)));
    256 timer_gettime(id: int, result: addr) =>
        get_timer(c, Time32, result, |to| c.host(sys::timer_gettime(guest_timer(c, id)?, to)));
    257 timer_getoverrun(id: int) => c.host(sys::timer_getoverrun(guest_timer(c, id)?));
    258 timer_delete(id: int) => c.host(sys::timer_delete(guest_timer(c, id)?));
    259 clock_settime(clock: int, time: addr) =>
        c.host(sys::clock_settime(clock, &Time32.read(c.memory, time)?));
    260 clock_gettime(clock: int, result: addr) => Time32.write(c.memory, result, host::now(clock)?);
    261 clock_getres(clock: int, result: addr) =>
        get_time(c, Time32, result, |to| c.host(sys::clock_getres(clock, to)));
    262 clock_nanosleep(clock: int, flags: hex, time: addr, left: addr) =>
        sleep(c, Time32, clock, flags, time, left);
    318 timerfd_create(clock: int, flags: hex) = timerfd_create;
    321 timerfd_settime(fd: int, flags: hex, new: addr, old: addr) =>
        set_timer(c, Time32, new, old, |new, old| c.host(sys::timerfd_settime(fd, flags, new, old)));
    322 timerfd_gettime(fd: int, result: addr) =>
        get_timer(c, Time32, result, |to| c.host(sys::timerfd_gettime(fd, to)));
    403 clock_gettime64(clock: int, result: addr) => Time64.write(c.memory, result, host::now(clock)?);
    404 clock_settime64(clock: int, time: addr) =>
        c.host(sys::clock_settime(clock, &Time64.read(c.memory, time)?));
    406 clock_getres_time64(clock: int, result: addr) =>
        get_time(c, Time64, result, |to| c.host(sys::clock_getres(clock, to)));
    407 clock_nanosleep_time64(clock: int, flags: hex, time: addr, left: addr) =>
        sleep(c, Time64, clock, flags, time, left);
    408 timer_gettime64(id: int, result: addr) =>
        get_timer(c, Time64, result, |to| c.host(sys::timer_gettime(guest_timer(c, id)?, to)));
    409 timer_settime64(id: int, flags: hex, new: addr, old: addr) =>
        set_timer(c, Time64, new, old, |new, old| c.host(sys::timer_settime(guest_timer(c, id)?, flags, new, old)));
    410 timerfd_gettime64(fd: int, result: addr) =>
        get_timer(c, Time64, result, |to| c.host(sys::timerfd_gettime(fd, to)));
    411 timerfd_settime64(fd: int, flags: hex, new: addr, old: addr) =>
        set_timer(c, Time64, new, old, |new, old| c.host(sys::timerfd_settime(fd, flags, new, old)));
}

/// Whether the guest's seconds and fraction have 32 bits each or 64.
#[derive(Clone, Copy)]
pub enum TimeWidth {
    Time32 = 8,
    Time64 = 16,
}

impl TimeWidth {
    pub fn read(self, memory: &Memory, address: u32) -> Result<Time> {
        match self {
            Time32 => memory.read::<[i32; 2]>(address).map(|time| time.map(i64::from)),
            // The high half of the fraction is padding to the C library.
            Time64 => {
                memory.read::<Time>(address).map(|[seconds, fraction]| [seconds, fraction & 0xffff_ffff])
            }
        }
    }

    pub fn read_optional(self, memory: &Memory, address: u32) -> Result<Option<Time>> {
        (address != 0).then(|| self.read(memory, address)).transpose()
    }

    /// Reads a `timespec` that may be null, and refuses one that is negative or not normalised.
    pub fn read_duration(self, memory: &Memory, address: u32) -> Result<Option<Duration>> {
        match self.read_optional(memory, address)? {
            None => Ok(None),
            Some([seconds @ 0..=i64::MAX, nanos @ 0..1_000_000_000]) => {
                Ok(Some(Duration::new(seconds as u64, nanos as u32)))
            }
            Some(_) => Err(EINVAL),
        }
    }

    pub fn read_pair(self, memory: &Memory, address: u32) -> Result<[Time; 2]> {
        Ok([self.read(memory, address)?, self.read(memory, address + self as u32)?])
    }

    pub fn write(self, memory: &Memory, address: u32, time: Time) -> Result {
        match self {
            Time32 => memory.write(address, [narrow::<_, i32>(time[0])?, time[1] as i32]),
            Time64 => memory.write(address, time),
        }
    }

    fn write_pair(self, memory: &Memory, address: u32, [first, second]: [Time; 2]) -> Result {
        self.write(memory, address, first).and_then(|_| self.write(memory, address + self as u32, second))
    }
}

pub fn host_event(event: SignalEvent) -> HostEvent {
    let mut host = [0; 16];
    host[..5].copy_from_slice(&[
        event.sigev_value as i32,
        0,
        event.sigev_signo,
        event.sigev_notify,
        event.sigev_notify_thread_id,
    ]);
    host
}

/// Refuses the ID of our own timer, which ends the thread's slices.
fn guest_timer(c: &Call, timer: i32) -> Result<i32> {
    if c.thread.turn.owns_timer(timer) { Err(EINVAL) } else { Ok(timer) }
}

/// Makes a host call that fills in a time, and writes that at `result` unless it is null.
pub fn get_time(c: &Call, width: TimeWidth, result: u32, call: impl FnOnce(&mut Time) -> Result) -> Result {
    let mut time = [0; 2];
    call(&mut time)?;
    if result == 0 { Ok(0) } else { width.write(c.memory, result, time) }
}

fn sleep(c: &Call, width: TimeWidth, clock: i32, flags: u32, time: u32, left: u32) -> Result {
    let unfinished = c.thread.unfinished_sleep.take().filter(|(words, _)| *words == c.words);
    let time = unfinished.map_or_else(|| width.read(c.memory, time), |(_, rest)| Ok(rest))?;
    let mut rest = time;
    let outcome = c.host(sys::clock_nanosleep(clock, flags, &time, Some(&mut rest)));
    if matches!(outcome, Err(EINTR | RESTART)) && c.thread.signals.interruption_is_hidden() {
        c.thread.unfinished_sleep.set(Some((c.words, rest)));
    } else if outcome == Err(EINTR) && left != 0 && flags as i32 & libc::TIMER_ABSTIME == 0 {
        width.write(c.memory, left, rest)?;
    }
    outcome
}

fn get_timer(c: &Call, width: TimeWidth, result: u32, call: impl FnOnce(&mut [Time; 2]) -> Result) -> Result {
    let mut times = [[0; 2]; 2];
    call(&mut times)?;
    width.write_pair(c.memory, result, times)
}

fn set_timer(
    c: &Call,
    width: TimeWidth,
    new: u32,
    old: u32,
    call: impl FnOnce(Option<&[Time; 2]>, &mut [Time; 2]) -> Result,
) -> Result {
    let times = (new != 0).then(|| width.read_pair(c.memory, new)).transpose()?;
    let mut before = [[0; 2]; 2];
    call(times.as_ref(), &mut before)?;
    if old == 0 { Ok(0) } else { width.write_pair(c.memory, old, before) }
}

fn time(c: &Call, result: u32) -> Result {
    let seconds = host::now(CLOCK_REALTIME)?[0] as u32;
    c.memory.write_optional(result, seconds).and(Ok(seconds))
}

/// Gives the old alarm's seconds, rounded to the nearest but never down to zero.
fn alarm(c: &Call, seconds: u32) -> Result {
    let mut old = [[0; 2]; 2];
    c.host(sys::setitimer(libc::ITIMER_REAL, Some(&[[0; 2], [seconds.into(), 0]]), &mut old))?;
    let [left, micros] = old[1];
    Ok((left as u32).wrapping_add((micros >= 500_000 || left == 0 && micros > 0).into()))
}

fn times(c: &Call, result: u32) -> Result {
    let mut times = [0; 4];
    let now = c.host(sys::times(&mut times))?;
    c.memory.write_optional(result, times.map(|ticks| ticks as i32)).and(Ok(now))
}

fn gettimeofday(c: &Call, result: u32, zone: u32) -> Result {
    let [seconds, nanos] = host::now(CLOCK_REALTIME)?;
    c.memory.write_optional(result, [seconds as i32, (nanos / 1000) as i32])?;
    c.memory.write_optional(zone, [0i32; 2])
}

fn timer_create(c: &Call, clock: i32, event: u32, result: u32) -> Result {
    let (event, mut id) = (c.memory.read_optional(event)?.map(host_event), 0);
    c.host(sys::timer_create(clock, event.as_ref(), &mut id))?;
    c.memory.write(result, id).inspect_err(|_| _ = sys::timer_delete(id).run())
}
