//! Sending signals, waiting for them, and choosing what they do.

use std::sync::atomic::Ordering::Relaxed;

use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK};

use super::Call;
use super::table::calls;
use super::time::TimeWidth::{self, Time32, Time64};
use crate::abi::{OldAction, SignalInfo};
use crate::errno::{EINVAL, RESTART, Result};
use crate::host::{HostInfo, sys};
use crate::signal::{self, Action, FAULTS, SET_BYTES, set_from, set_words};

calls! { c;
    29 pause() => suspend(c, c.thread.signals.mask());
    37 kill(process: int, signal: int);
    48 signal(number: int, handler: addr);
    67 sigaction(signal: int, new: addr, old: addr);
    68 sgetmask() => Ok(c.thread.signals.mask() as u32);
    69 ssetmask(mask: hex) => change_mask(c, SIG_SETMASK, Some(mask.into())).map(|old| old as u32);
    72 sigsuspend(_first: hex, _second: hex, mask: hex) => suspend(c, mask.into());
    73 sigpending(result: addr) => c.memory.write(result, pending(c)? as u32);
    119 sigreturn() => c.thread.return_from_signal(false);
    126 sigprocmask(how: int, new: addr, old: addr);
    173 rt_sigreturn() => c.thread.return_from_signal(true);
    174 rt_sigaction(signal: int, new: addr, old: addr, size: uint);
    175 rt_sigprocmask(how: int, new: addr, old: addr, size: uint);
    176 rt_sigpending(result: addr, size: uint) =>
        check_size(size).and_then(|()| c.memory.write(result, set_words(pending(c)?)));
    177 rt_sigtimedwait(set: addr, info: addr, timeout: addr, size: uint) =>
        wait(c, Time32, c.signal_set(set, size)?, info, timeout);
    178 rt_sigqueueinfo(process: int, signal: int, info: addr) =>
        c.host(sys::rt_sigqueueinfo(process, signal, &c.signal_info(process, signal, info)?));
    179 rt_sigsuspend(mask: addr, size: uint) => suspend(c, c.signal_set(mask, size)?);
    186 sigaltstack(new: addr, old: addr);
    222 tkill(thread: int, signal: int) = tkill;
    265 tgkill(process: int, thread: int, signal: int) = tgkill;
    331 rt_tgsigqueueinfo(process: int, thread: int, signal: int, info: addr) =>
        c.host(sys::rt_tgsigqueueinfo(process, thread, signal, &c.signal_info(thread, signal, info)?));
    421 rt_sigtimedwait_time64(set: addr, info: addr, timeout: addr, size: uint) =>
        wait(c, Time64, c.signal_set(set, size)?, info, timeout);
    424 pidfd_send_signal(fd: int, signal: int, info: addr, flags: hex);
}

fn check_size(size: u32) -> Result<()> {
    if size as usize == SET_BYTES { Ok(()) } else { Err(EINVAL) }
}

impl Call<'_> {
    pub(super) fn signal_set(&self, address: u32, size: u32) -> Result<u64> {
        check_size(size).and_then(|()| self.memory.read(address)).map(set_from)
    }

    pub(super) fn optional_signal_set(&self, address: u32, size: u32) -> Result<Option<u64>> {
        (address != 0).then(|| self.signal_set(address, size)).transpose()
    }

    /// Only a thread that queues a signal for itself may give it a fault's code.
    fn signal_info(&self, receiver: i32, si_signo: i32, address: u32) -> Result<HostInfo> {
        let info = HostInfo::from_guest(&SignalInfo { si_signo, ..self.memory.read(address)? });
        Ok(if receiver as u32 == self.thread.id.get() { info.escaped() } else { info })
    }
}

/// Gives the old action.
fn swap_action(c: &Call, signal: i32, new: Option<Action>) -> Result<Action> {
    let actions = &c.thread.signals.actions;
    let Some(new) = new else { return actions.get(signal) };
    let old = actions.set(signal, new)?;
    if FAULTS.contains(&signal) && new.is_handler() && !c.process.needs_exact_flags.swap(true, Relaxed) {
        c.process.stop_cpus();
    }
    // Ignoring a signal discards it if it is pending.
    if new.handler as usize == libc::SIG_IGN {
        c.thread.signals.take_pending(signal::bit(signal) & c.thread.signals.mask());
    }
    Ok(old)
}

/// Gives the old mask.
fn change_mask(c: &Call, how: i32, set: Option<u64>) -> Result<u64> {
    let old = c.thread.signals.mask();
    let new = match (how, set) {
        (_, None) => return Ok(old),
        (SIG_BLOCK, Some(set)) => old | set,
        (SIG_UNBLOCK, Some(set)) => old & !set,
        (SIG_SETMASK, Some(set)) => set,
        _ => return Err(EINVAL),
    };
    c.thread.signals.set_mask(new).and(Ok(old))
}

fn pending(c: &Call) -> Result<u64> {
    let mut set = 0u64;
    c.host(sys::rt_sigpending(&mut set, SET_BYTES))?;
    Ok((set | c.thread.signals.pending()) & c.thread.signals.mask())
}

fn suspend(c: &Call, mask: u64) -> Result {
    c.thread.signals.with_mask(Some(mask), |mask| c.host(sys::rt_sigsuspend(mask, SET_BYTES)))
}

fn wait(c: &Call, width: TimeWidth, set: u64, result: u32, timeout: u32) -> Result {
    let (timeout, mut info) = (width.read_optional(c.memory, timeout)?, HostInfo::default());
    match c.thread.signals.take_pending(set & c.thread.signals.mask()) {
        Some(caught) => info = caught,
        None => _ = c.host(sys::rt_sigtimedwait(&set, &mut info, timeout.as_ref(), SET_BYTES))?,
    }
    if info.kick().is_some() {
        c.thread.signals.alert();
        return Err(RESTART);
    }
    c.memory.write_optional(result, info.to_guest()).and(Ok(info.signal as u32))
}

fn kill(c: &Call, process: i32, signal: i32) -> Result {
    let call = sys::kill(process, signal);
    // Keeping the turn means that a process which shares our memory is not stopped or killed during its own.
    let is_other = process > 0 && process as u32 != std::process::id();
    if is_other { call.run().and(Ok(0)) } else { c.host(call) }
}

fn signal(c: &Call, signal: i32, handler: u32) -> Result {
    let flags = (libc::SA_RESETHAND | libc::SA_NODEFER) as u32;
    swap_action(c, signal, Some(Action { handler, flags, ..Action::default() })).map(|old| old.handler)
}

fn sigaction(c: &Call, signal: i32, new: u32, old: u32) -> Result {
    let new = c.memory.read_optional(new)?.map(|new: OldAction| Action {
        handler: new.sa_handler,
        flags: new.sa_flags,
        restorer: new.sa_restorer,
        mask: new.sa_mask.into(),
    });
    let Action { handler: sa_handler, flags: sa_flags, restorer: sa_restorer, mask } =
        swap_action(c, signal, new)?;
    c.memory.write_optional(old, OldAction { sa_handler, sa_mask: mask as u32, sa_flags, sa_restorer })
}

/// The older call, which knows only the first 32 signals.
fn sigprocmask(c: &Call, how: i32, new: u32, old: u32) -> Result {
    let kept = if how == SIG_SETMASK { c.thread.signals.mask() >> 32 << 32 } else { 0 };
    let new = c.memory.read_optional::<u32>(new)?.map(|low| kept | u64::from(low));
    c.memory.write_optional(old, change_mask(c, how, new)? as u32)
}

fn rt_sigaction(c: &Call, signal: i32, new: u32, old: u32, size: u32) -> Result {
    check_size(size)?;
    let from_guest = |[handler, flags, restorer, low, high]: [u32; 5]| Action {
        handler,
        flags,
        restorer,
        mask: set_from([low, high]),
    };
    let new = c.memory.read_optional(new)?.map(from_guest);
    let Action { handler, flags, restorer, mask } = swap_action(c, signal, new)?;
    c.memory.write_optional(old, [handler, flags, restorer, mask as u32, (mask >> 32) as u32])
}

fn rt_sigprocmask(c: &Call, how: i32, new: u32, old: u32, size: u32) -> Result {
    check_size(size)?;
    c.memory.write_optional(old, set_words(change_mask(c, how, c.optional_signal_set(new, size)?)?))
}

fn sigaltstack(c: &Call, new: u32, old: u32) -> Result {
    let (signals, pointer) = (&c.thread.signals, c.stack_pointer);
    let before = signals.stack(pointer);
    c.memory.read_optional(new)?.map(|new| signals.set_stack(new, pointer)).transpose()?;
    c.memory.write_optional(old, before)
}

fn pidfd_send_signal(c: &Call, fd: i32, signal: i32, info: u32, flags: u32) -> Result {
    let info = c.memory.read_optional(info)?.map(|info| HostInfo::from_guest(&info));
    if let Some(info) = info.filter(HostInfo::has_fault_code) {
        // Only the caller itself may be sent a fault's code. Signal zero has the host check that.
        c.host(sys::pidfd_send_signal(fd, 0, Some(&HostInfo { signal: 0, ..info }), flags))?;
    }
    c.host(sys::pidfd_send_signal(fd, signal, info.map(HostInfo::escaped).as_ref(), flags))
}
