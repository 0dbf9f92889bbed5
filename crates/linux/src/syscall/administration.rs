//! Mounts, namespaces, and setting the clock.

use super::Call;
use super::table::calls;
use super::time::TimeWidth::{self, Time32, Time64};
use crate::errno::{EINVAL, Result};
use crate::host::sys;
use crate::wire::Wire;

calls! { c;
    21 mount(source: path, place: target, kind: text, flags: hex, options: text) = mount;
    22 umount(place: target) => c.host(sys::umount2(&place, 0));
    25 stime(time: addr);
    51 acct(path: target) = acct;
    52 umount2(place: target, flags: hex) = umount2;
    61 chroot(path: target) => c.changing_root(|| c.host(sys::chroot(&path)));
    79 settimeofday(time: addr, zone: addr);
    87 swapon(path: target, flags: hex) = swapon;
    103 syslog(action: int, buffer: sink) = syslog;
    111 vhangup() = vhangup;
    115 swapoff(path: target) = swapoff;
    124 adjtimex(state: addr) => adjust(c, Time32, libc::CLOCK_REALTIME, state);
    217 pivot_root(new: target, old: target) => c.changing_root(|| c.host(sys::pivot_root(&new, &old)));
    303 unshare(flags: hex);
    342 clock_adjtime(clock: int, state: addr) => adjust(c, Time32, clock, state);
    344 setns(fd: int, kind: hex) => c.changing_root(|| c.host(sys::setns(fd, kind)));
    405 clock_adjtime64(clock: int, state: addr) => adjust(c, Time64, clock, state);
}

/// The fields of `struct timex` before its padding, each of which has eight bytes on the host.
const TIMEX_FIELDS: usize = 21;
/// Those of them that are an `int`.
const TIMEX_INTS: [usize; 4] = [0, 5, 14, 20];

fn adjust(c: &Call, width: TimeWidth, clock: i32, address: u32) -> Result {
    let size = width as usize / 2;
    let (mut guest, mut host) = (c.memory.read_bytes(address, TIMEX_FIELDS * size)?, [0i64; 26]);
    let is_short = |index| size == 4 || TIMEX_INTS.contains(&index);
    for (index, field) in guest.chunks(size).enumerate() {
        host[index] = if is_short(index) { i32::get(field).into() } else { i64::get(field) };
    }
    let state = c.host(sys::clock_adjtime(clock, &mut host))?;
    for (index, field) in guest.chunks_mut(size).enumerate() {
        if is_short(index) { (host[index] as i32).put(field) } else { host[index].put(field) }
    }
    c.memory.write_bytes(address, &guest).and(Ok(state))
}

fn stime(c: &Call, time: u32) -> Result {
    let seconds = c.memory.read::<i32>(time)?;
    c.host(sys::clock_settime(libc::CLOCK_REALTIME, &[seconds.into(), 0]))
}

fn settimeofday(c: &Call, time: u32, zone: u32) -> Result {
    let (time, zone) = (Time32.read_optional(c.memory, time)?, c.memory.read_optional(zone)?);
    c.host(sys::settimeofday(time.as_ref(), zone.as_ref()))
}

fn unshare(c: &Call, flags: u32) -> Result {
    // Our table of descriptors serves the whole process, so one thread cannot have its own.
    if flags as i32 & libc::CLONE_FILES != 0 && !c.is_only_thread() {
        return Err(EINVAL);
    }
    c.host(sys::unshare(flags))
}
