//! Stops and interrupts from anywhere.

use std::mem::MaybeUninit;

use crate::arguments::required;
use crate::handle::{CpuPointer, with_cpu};
use crate::status::Status;

/// A handle with which to stop or interrupt a CPU from any thread, callback or signal handler. It may outlive the CPU.
/// Its requests take no lock and allocate nothing, and so they do not set `longword_last_error`.
pub struct Remote(longword::Remote);

/// Creates a remote for a CPU.
#[unsafe(no_mangle)]
pub extern "C" fn longword_remote_new(
    cpu: CpuPointer,
    remote: Option<&mut MaybeUninit<*mut Remote>>,
) -> Status {
    with_cpu(cpu, |cpu| {
        required(remote, "remote")?.write(Box::into_raw(Box::new(Remote(cpu.remote()))));
        Ok(())
    })
}

/// Frees a remote. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn longword_remote_free(remote: Option<Box<Remote>>) {
    drop(remote);
}

fn request(remote: Option<&Remote>, is_valid: bool, action: impl FnOnce(&longword::Remote)) -> Status {
    let Some(Remote(remote)) = remote.filter(|_| is_valid) else { return Status::BadArgument };
    action(remote);
    Status::Ok
}

/// Makes the current run, or else the next one, end with `LONGWORD_REASON_REQUESTED`.
#[unsafe(no_mangle)]
pub extern "C" fn longword_remote_stop(remote: Option<&Remote>) -> Status {
    request(remote, true, longword::Remote::stop)
}

/// Requests one interrupt of level 1 to 7, which stays pending until the CPU takes it.
#[unsafe(no_mangle)]
pub extern "C" fn longword_remote_raise_interrupt(remote: Option<&Remote>, level: u32) -> Status {
    request(remote, (1..=7).contains(&level), |remote| remote.raise_interrupt(level as u8))
}

/// Asserts or withdraws an interrupt line, which is taken again and again while it is asserted and not
/// masked. Level 7 is taken once for each assertion.
#[unsafe(no_mangle)]
pub extern "C" fn longword_remote_set_interrupt_line(
    remote: Option<&Remote>,
    level: u32,
    asserted: bool,
) -> Status {
    request(remote, (1..=7).contains(&level), |remote| remote.set_interrupt_line(level as u8, asserted))
}
