//! Limits, scheduling and facts about the machine.

use std::os::unix::ffi::OsStrExt;

use super::Call;
use super::table::calls;
use super::time::TimeWidth::{Time32, Time64};
use super::time::get_time;
use crate::abi::Sysinfo;
use crate::errno::{E2BIG, EACCES, EINVAL, EPERM, Result};
use crate::host::{self, Plain, Usage, sys};
use crate::memory::{PAGE, Resource};
use crate::wire::{Wire, c_field, swap_fields};

calls! { c;
    34 nice(increment: int);
    74 sethostname(name: source) = sethostname;
    75 setrlimit(resource: uint, new: addr);
    76 getrlimit(resource: uint, result: addr) => get_limit(c, resource, result, i32::MAX as u32);
    77 getrusage(whose: int, result: addr);
    96 getpriority(kind: int, whose: int) = getpriority;
    97 setpriority(kind: int, whose: int, priority: int) = setpriority;
    116 sysinfo(result: addr) => c.memory.write(result, system_info(c)?);
    121 setdomainname(name: source) = setdomainname;
    122 uname(result: addr);
    136 personality(persona: hex) = personality;
    154 sched_setparam(thread: int, priority: addr) =>
        c.host(sys::sched_setparam(thread, c.memory.read_optional(priority)?.as_ref()));
    155 sched_getparam(thread: int, result: addr);
    156 sched_setscheduler(thread: int, policy: int, priority: addr) =>
        c.host(sys::sched_setscheduler(thread, policy, c.memory.read_optional(priority)?.as_ref()));
    157 sched_getscheduler(thread: int) = sched_getscheduler;
    158 sched_yield() = sched_yield;
    159 sched_get_priority_max(policy: int) = sched_get_priority_max;
    160 sched_get_priority_min(policy: int) = sched_get_priority_min;
    161 sched_rr_get_interval(thread: int, result: addr) =>
        get_time(c, Time32, result, |to| c.host(sys::sched_rr_get_interval(thread, to)));
    172 prctl(option: int, first: hex, second: hex, third: hex, fourth: hex);
    191 ugetrlimit(resource: uint, result: addr) => get_limit(c, resource, result, u32::MAX);
    282 ioprio_set(kind: int, whose: int, priority: int) = ioprio_set;
    283 ioprio_get(kind: int, whose: int) = ioprio_get;
    311 sched_setaffinity(thread: int, size: uint, mask: addr) =>
        c.host(sys::sched_setaffinity(thread, &c.memory.read_all(mask, size.min(MAX_MASK_BYTES) / 4)?));
    312 sched_getaffinity(thread: int, size: uint, result: addr);
    314 getcpu(cpu: addr, node: addr);
    339 prlimit64(process: int, resource: uint, new: addr, old: addr) =>
        c.memory.write_optional(old, limit(c, process, resource, c.memory.read_optional(new)?)?);
    347 kcmp(first: int, second: int, kind: int, one: uint, other: uint);
    349 sched_setattr(thread: int, attributes: addr, flags: hex);
    350 sched_getattr(thread: int, result: addr, size: uint, flags: hex);
    352 getrandom(buffer: sink, flags: hex) = getrandom;
    423 sched_rr_get_interval_time64(thread: int, result: addr) =>
        get_time(c, Time64, result, |to| c.host(sys::sched_rr_get_interval(thread, to)));
}

/// The fields of `struct sched_attr`.
const SCHEDULING_FIELDS: &[usize] = &[4, 4, 8, 4, 4, 8, 8, 8, 4, 4];

const MAX_MASK_BYTES: u32 = 1024;

pub fn guest_usage(usage: Usage) -> [i32; 18] {
    usage.map(|field| field as i32)
}

/// Gives the old limits. Those on address space and on data are ours to apply, so no other process can set them.
fn limit(c: &Call, process: i32, resource: u32, new: Option<[u64; 2]>) -> Result<[u64; 2]> {
    let is_own = process == 0 || process as u32 == std::process::id();
    let mut old = [0; 2];
    match Resource::ALL.into_iter().find(|ours| ours.number() == resource) {
        Some(_) if new.is_some_and(|[soft, hard]| soft > hard) => return Err(EINVAL),
        Some(ours) if is_own => {
            let mut limits = c.memory.limits();
            old = limits[ours as usize];
            if new.is_some_and(|[_, hard]| hard > old[1]) && !may_raise_limits() {
                return Err(EPERM);
            }
            limits[ours as usize] = new.unwrap_or(old);
            c.memory.set_limits(limits);
            // The host's limit is never lowered, and must not stand in the way of a higher one.
            let [soft, hard] = host::limit(resource)?;
            _ = new.map(|[wanted, _]| host::set_limit(resource, [wanted.clamp(soft, hard), hard]));
        }
        Some(_) if new.is_some() => {
            return c.host(sys::prlimit64(process, resource, None, None)).and(Err(EPERM));
        }
        _ => _ = c.host(sys::prlimit64(process, resource, new.as_ref(), Some(&mut old)))?,
    }
    if resource == libc::RLIMIT_STACK as _ && is_own && new.is_some() && !c.thread.is_vfork_child {
        c.memory.fit_stack(c.stack_pointer);
    }
    Ok(old)
}

fn may_raise_limits() -> bool {
    const VERSION_3: u32 = 0x2008_0522;
    const CAP_SYS_RESOURCE: u32 = 24;
    let mut sets = [0u32; 6];
    sys::capget(&mut [VERSION_3, 0], Some(&mut sets)).run().is_ok() && sets[0] >> CAP_SYS_RESOURCE & 1 != 0
}

fn sched_getaffinity(c: &Call, thread: i32, size: u32, result: u32) -> Result {
    let mut words = [0u32; MAX_MASK_BYTES as usize / 4];
    let length = c.host(sys::sched_getaffinity(thread, &mut words))?.min(size);
    let (given, rest) = words.split_at(length as usize / 4);
    if !size.is_multiple_of(4) || rest.iter().any(|&word| word != 0) {
        return Err(EINVAL);
    }
    c.memory.write_all(result, given.iter().copied()).and(Ok(length))
}

fn system_info(c: &Call) -> Result<Sysinfo> {
    let mut host = libc::sysinfo::zeroed();
    c.host(sys::sysinfo(&mut host))?;
    let pages =
        |amount: u64| (amount * u64::from(host.mem_unit) / u64::from(PAGE)).min(u32::MAX.into()) as u32;
    Ok(Sysinfo {
        uptime: host.uptime as u32,
        loads: host.loads.map(|load| load as u32),
        totalram: pages(host.totalram),
        freeram: pages(host.freeram),
        sharedram: pages(host.sharedram),
        bufferram: pages(host.bufferram),
        totalswap: pages(host.totalswap),
        freeswap: pages(host.freeswap),
        procs: host.procs,
        mem_unit: PAGE,
        ..Sysinfo::zero()
    })
}

fn prctl(c: &Call, option: i32, first: u32, second: u32, third: u32, fourth: u32) -> Result {
    match option {
        libc::PR_SET_NAME => c.host(sys::prctl_set_name(option, &c.memory.lend_text(first))),
        libc::PR_GET_NAME => {
            let mut name = [0; 16];
            c.host(sys::prctl_get_name(option, &mut name))?;
            c.memory.write(first, name)
        }
        libc::PR_GET_PDEATHSIG | libc::PR_GET_CHILD_SUBREAPER => {
            let mut value = 0;
            c.host(sys::prctl_get_int(option, &mut value))?;
            c.memory.write(first, value)
        }
        _ => c.host(sys::prctl(option, first, second, third, fourth)),
    }
}

fn nice(c: &Call, increment: i32) -> Result {
    // The system call gives 20 less the nice value, so that no result looks like an error.
    let now = 20 - c.host(sys::getpriority(libc::PRIO_PROCESS, 0))? as i32;
    c.host(sys::setpriority(libc::PRIO_PROCESS, 0, now.saturating_add(increment)))
        .map_err(|error| if error == EACCES { EPERM } else { error })
}

fn setrlimit(c: &Call, resource: u32, new: u32) -> Result {
    let widen = |value: u32| if value == u32::MAX { u64::MAX } else { value.into() };
    limit(c, 0, resource, Some(c.memory.read::<[u32; 2]>(new)?.map(widen))).and(Ok(0))
}

/// Writes a resource's limits in 32 bits each. `infinity` stands for any that is higher.
fn get_limit(c: &Call, resource: u32, result: u32, infinity: u32) -> Result {
    c.memory.write(result, limit(c, 0, resource, None)?.map(|value| value.min(infinity.into()) as u32))
}

fn getrusage(c: &Call, whose: i32, result: u32) -> Result {
    let mut usage = Usage::default();
    c.host(sys::getrusage(whose, &mut usage))?;
    c.memory.write(result, guest_usage(usage))
}

fn uname(c: &Call, result: u32) -> Result {
    const RELEASE: usize = 2;
    const MACHINE: usize = 4;
    let mut names = [[0; 65]; 6];
    c.host(sys::uname(&mut names))?;
    names[MACHINE] = c_field(b"m68k");
    if let Some(release) = &c.process.launch.release {
        names[RELEASE] = c_field(release.as_bytes());
    }
    c.memory.write(result, names)
}

fn sched_getparam(c: &Call, thread: i32, result: u32) -> Result {
    let mut priority = 0;
    c.host(sys::sched_getparam(thread, (result != 0).then_some(&mut priority)))?;
    c.memory.write(result, priority)
}

fn getcpu(c: &Call, cpu_result: u32, node_result: u32) -> Result {
    let (mut cpu, mut node) = (0, 0);
    c.host(sys::getcpu(&mut cpu, &mut node))?;
    c.memory.write_optional(cpu_result, cpu)?;
    c.memory.write_optional(node_result, node)
}

fn kcmp(c: &Call, first: i32, second: i32, kind: i32, one: u32, other: u32) -> Result {
    match kind {
        sys::KCMP_EPOLL_TFD => c.host(sys::kcmp_epoll(first, second, kind, one, &c.memory.read(other)?)),
        _ => c.host(sys::kcmp(first, second, kind, one, other)),
    }
}

fn sched_setattr(c: &Call, thread: i32, attributes: u32, flags: u32) -> Result {
    const FIRST_VERSION_BYTES: u32 = 48;
    let (mut bytes, size) = ([0; PAGE as usize], c.memory.read::<u32>(attributes)?);
    c.memory.read_into(attributes, &mut bytes[..size.clamp(FIRST_VERSION_BYTES, PAGE) as usize])?;
    swap_fields(&mut bytes, SCHEDULING_FIELDS);
    let outcome = c.host(sys::sched_setattr(thread, &mut bytes, flags));
    if outcome == Err(E2BIG) {
        // The host has left the size of its own structure in the first field.
        swap_fields(&mut bytes, &[4]);
        _ = c.memory.write_bytes(attributes, &bytes[..4]);
    }
    outcome
}

fn sched_getattr(c: &Call, thread: i32, result: u32, size: u32, flags: u32) -> Result {
    if result == 0 || size > PAGE {
        return Err(EINVAL);
    }
    let mut bytes = vec![0; size as usize];
    c.host(sys::sched_getattr(thread, &mut bytes, flags))?;
    swap_fields(&mut bytes, SCHEDULING_FIELDS);
    bytes.truncate(u32::get(&bytes) as usize);
    c.memory.write_bytes(result, &bytes).and(Ok(0))
}
