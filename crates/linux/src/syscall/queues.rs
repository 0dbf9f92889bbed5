//! POSIX message queues.

use super::Call;
use super::table::calls;
use super::time::TimeWidth::{self, Time32, Time64};
use super::time::host_event;
use crate::abi::SignalEvent;
use crate::errno::{EINVAL, Result};
use crate::host::sys;
use crate::memory::{GuestBuffer, GuestString};

calls! { c;
    271 mq_open(name: text, flags: hex, mode: oct, attributes: addr);
    272 mq_unlink(name: text) = mq_unlink;
    273 mq_timedsend(fd: int, text: source, priority: uint, deadline: addr) =>
        send(c, Time32, fd, &text, priority, deadline);
    274 mq_timedreceive(fd: int, text: sink, priority: addr, deadline: addr) =>
        receive(c, Time32, fd, &text, priority, deadline);
    275 mq_notify(fd: int, event: addr);
    276 mq_getsetattr(fd: int, new: addr, old: addr);
    418 mq_timedsend_time64(fd: int, text: source, priority: uint, deadline: addr) =>
        send(c, Time64, fd, &text, priority, deadline);
    419 mq_timedreceive_time64(fd: int, text: sink, priority: addr, deadline: addr) =>
        receive(c, Time64, fd, &text, priority, deadline);
}

/// A `struct mq_attr`, whose fields are all `long`.
fn read_attributes(c: &Call, address: u32) -> Result<Option<[i64; 8]>> {
    Ok(c.memory.read_optional::<[i32; 8]>(address)?.map(|fields| fields.map(i64::from)))
}

fn mq_open(c: &Call, name: GuestString, flags: u32, mode: u32, attributes: u32) -> Result {
    let attributes = if flags as i32 & libc::O_CREAT != 0 { read_attributes(c, attributes)? } else { None };
    c.host(sys::mq_open(&name, flags, mode, attributes.as_ref()))
}

fn send(c: &Call, width: TimeWidth, fd: i32, text: &GuestBuffer, priority: u32, deadline: u32) -> Result {
    c.host(sys::mq_timedsend(fd, text, priority, width.read_optional(c.memory, deadline)?.as_ref()))
}

fn receive(c: &Call, width: TimeWidth, fd: i32, text: &GuestBuffer, result: u32, deadline: u32) -> Result {
    let (deadline, mut priority) = (width.read_optional(c.memory, deadline)?, 0);
    let length = c.host(sys::mq_timedreceive(fd, text, &mut priority, deadline.as_ref()))?;
    c.memory.write_optional(result, priority).and(Ok(length))
}

fn mq_notify(c: &Call, fd: i32, event: u32) -> Result {
    match c.memory.read_optional::<SignalEvent>(event)? {
        // This kind passes a guest pointer for the host to follow.
        Some(SignalEvent { sigev_notify: libc::SIGEV_THREAD, .. }) => Err(EINVAL),
        event => c.host(sys::mq_notify(fd, event.map(host_event).as_ref())),
    }
}

fn mq_getsetattr(c: &Call, fd: i32, new: u32, old: u32) -> Result {
    let mut before = [0; 8];
    c.host(sys::mq_getsetattr(fd, read_attributes(c, new)?.as_ref(), &mut before))?;
    c.memory.write_optional(old, before.map(|field| field as i32))
}
