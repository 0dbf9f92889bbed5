//! Watchpoints, code hooks and snapshots.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use longword::{Cpu, Hook};

use crate::arguments::{User, choose, required};
use crate::handle::{CpuPointer, change, with_cpu};
use crate::handlers::{Access, Action, Function, adapt_function, call};
use crate::status::{Outcome, Status};

/// The accesses that a watchpoint sees. It sees no instruction fetch.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Watch {
    /// Reads of data.
    Reads = 0,
    /// Writes, even those that change nothing.
    Writes,
    /// Both.
    Accesses,
}

/// An access that has hit a watchpoint.
#[repr(C)]
pub struct Hit {
    /// The watchpoint.
    pub hook: u32,
    /// The address of the instruction that made the access.
    pub pc: u32,
    /// Its direction.
    pub access: Access,
    /// Its first byte, which may lie before the watched range.
    pub address: u32,
    /// Its width.
    pub bytes: u32,
    /// What was read or written.
    pub value: u32,
}

/// Takes a watchpoint's hit, once the instruction has ended. It may do what a `longword_handler` may.
pub type WatchHandler =
    Option<unsafe extern "C" fn(cpu: CpuPointer, hit: *const Hit, user: *mut c_void) -> MaybeUninit<Action>>;

/// The registers, the pending interrupts and all RAM of a CPU at one moment.
pub struct Snapshot(longword::Snapshot);

/// Runs the body of a function that adds a hook, and stores its number unless `number` is null.
fn add_hook(
    cpu: CpuPointer,
    number: Option<&mut MaybeUninit<u32>>,
    add: impl FnOnce(&mut Cpu) -> Outcome<Hook>,
) -> Status {
    with_cpu(cpu, |cpu| {
        let Hook(added) = add(cpu)?;
        if let Some(number) = number {
            number.write(added);
        }
        Ok(())
    })
}

/// Calls `handler` for each of the guest's accesses that touches a range of logical addresses. `hook` gets the
/// number for `longword_remove_hook`, and may be NULL. A CPU may have 4,096 watchpoints and code hooks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_watch(
    cpu: CpuPointer,
    address: u32,
    length: u32,
    watch: MaybeUninit<Watch>,
    handler: WatchHandler,
    user: *mut c_void,
    hook: Option<&mut MaybeUninit<u32>>,
) -> Status {
    use longword::Watch::*;
    let (pointer, user) = (cpu, User(user));
    add_hook(cpu, hook, |cpu| {
        let watch = choose(watch, &[Reads, Writes, Accesses], "kind of watch")?;
        let handler = required(handler, "handler")?;
        Ok(cpu.watch(address, length, watch, move |cpu, &longword::Hit { hook, pc, access, .. }| {
            let longword::Access { kind, address, bytes, value, .. } = access;
            let hit = Hit { hook: hook.0, pc, access: kind.into(), address, bytes: bytes.into(), value };
            // SAFETY: the embedder gave us the function for this.
            call(pointer, cpu, || unsafe { handler(pointer, &hit, user.get()) })
        })?)
    })
}

/// Calls `function` before each instruction that starts in a range of logical addresses. If it sets the PC, the
/// instruction is skipped. After a stop, the next run starts with the instruction. `hook` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_on_instruction(
    cpu: CpuPointer,
    address: u32,
    length: u32,
    function: Function,
    user: *mut c_void,
    hook: Option<&mut MaybeUninit<u32>>,
) -> Status {
    add_hook(cpu, hook, |inner| {
        Ok(inner.on_instruction(address, length, adapt_function(cpu, function, user)?)?)
    })
}

/// As `longword_on_instruction`, but only for the first instruction of each basic block.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_on_block(
    cpu: CpuPointer,
    address: u32,
    length: u32,
    function: Function,
    user: *mut c_void,
    hook: Option<&mut MaybeUninit<u32>>,
) -> Status {
    add_hook(cpu, hook, |inner| Ok(inner.on_block(address, length, adapt_function(cpu, function, user)?)?))
}

/// Removes a watchpoint or a code hook, if it is still there.
#[unsafe(no_mangle)]
pub extern "C" fn longword_remove_hook(cpu: CpuPointer, hook: u32) -> Status {
    change(cpu, |cpu| cpu.remove_hook(Hook(hook)))
}

/// Copies the CPU and its RAM. The map, ROM, devices, hooks and the bytes of `longword_map_host_bank` are no part of
/// it. It may outlive the CPU.
#[unsafe(no_mangle)]
pub extern "C" fn longword_snapshot_new(
    cpu: CpuPointer,
    snapshot: Option<&mut MaybeUninit<*mut Snapshot>>,
) -> Status {
    with_cpu(cpu, |cpu| {
        required(snapshot, "snapshot")?.write(Box::into_raw(Box::new(Snapshot(cpu.snapshot()?))));
        Ok(())
    })
}

/// Frees a snapshot. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn longword_snapshot_free(snapshot: Option<Box<Snapshot>>) {
    drop(snapshot);
}

/// Goes back to a snapshot of a CPU with the same model and regions of RAM. For the last one that was taken or used,
/// it copies only the pages that have been written.
#[unsafe(no_mangle)]
pub extern "C" fn longword_rewind(cpu: CpuPointer, snapshot: Option<&Snapshot>) -> Status {
    with_cpu(cpu, |cpu| Ok(cpu.rewind(&required(snapshot, "snapshot")?.0)?))
}
