//! Running, and why it stops.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use longword::Cpu;

use crate::arguments::{put, required, to_level, to_vector};
use crate::handle::{CpuPointer, change, either, with_cpu, with_machine};
use crate::handlers::Exception;
use crate::status::{Failure, Outcome, Status};

/// Why a run ended. Later releases may add reasons.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Reason {
    /// The budget is used up, or the step is done.
    Budget = 0,
    /// The PC is at a breakpoint. The next run starts with the instruction there.
    Breakpoint,
    /// `longword_request_stop` or `longword_remote_stop` was called.
    Requested,
    /// An exception's handler asked for a stop, or `longword_call` could not push its return address.
    Exception,
    /// A host function asked for a stop.
    Function,
    /// The subroutine of `longword_call` has returned.
    Returned,
    /// The guest ran `STOP`, and waits for an interrupt.
    Waiting,
    /// A double fault halted the CPU, until it is reset or restored.
    Halted,
    /// Handlers have called back into the guest 200 deep. Nothing was run.
    TooDeep = 9,
    /// A watchpoint's handler asked for a stop.
    Watchpoint,
    /// A code hook asked for a stop.
    Hook,
}

/// The end of a run. The state is exact, and another run goes on from it.
#[repr(C)]
pub struct Stop {
    /// Why it ended.
    pub reason: Reason,
    /// For `LONGWORD_REASON_FUNCTION`, the function's address.
    pub function: u32,
    /// For `LONGWORD_REASON_EXCEPTION`, the exception.
    pub exception: Exception,
}

/// Runs the body of a function that ends with a stop. `stop` stays a raw pointer, since a nested run may share it.
unsafe fn run(
    cpu: CpuPointer,
    stop: *mut Stop,
    body: impl FnOnce(&mut Cpu) -> Outcome<longword::Stop>,
) -> Status {
    use longword::Stop::*;
    with_cpu(cpu, |cpu| {
        let out = required(NonNull::new(stop), "stop")?;
        let only = |reason| Stop { reason, function: 0, exception: Default::default() };
        let stop = match body(cpu)? {
            Budget => only(Reason::Budget),
            Breakpoint => only(Reason::Breakpoint),
            Requested => only(Reason::Requested),
            Exception(exception) => Stop { exception: (&exception).into(), ..only(Reason::Exception) },
            Function(function) => Stop { function, ..only(Reason::Function) },
            Returned => only(Reason::Returned),
            Waiting => only(Reason::Waiting),
            Halted => only(Reason::Halted),
            TooDeep => only(Reason::TooDeep),
            Watchpoint(_) => only(Reason::Watchpoint),
            Hook(_) => only(Reason::Hook),
            other => return Err(Failure(Status::Internal, other.to_string())),
        };
        // SAFETY: the caller vouches for a pointer that is not null.
        unsafe { out.write(stop) };
        Ok(())
    })
}

/// Runs until something stops it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_run(cpu: CpuPointer, stop: *mut Stop) -> Status {
    // SAFETY: the crate's contract.
    unsafe { run(cpu, stop, |cpu| Ok(cpu.run())) }
}

/// Runs exactly so many instructions, unless something stops it first. What handlers run by calling back
/// counts too, but is not cut short.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_run_for(cpu: CpuPointer, instructions: u64, stop: *mut Stop) -> Status {
    // SAFETY: the crate's contract.
    unsafe { run(cpu, stop, |cpu| Ok(cpu.run_for(instructions))) }
}

/// Runs until so many clock cycles have passed, unless something stops it first. The last instruction may go
/// beyond them. A change between this and `longword_run_for` throws away all translations.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_run_cycles(cpu: CpuPointer, cycles: u64, stop: *mut Stop) -> Status {
    // SAFETY: the crate's contract.
    unsafe { run(cpu, stop, |cpu| Ok(cpu.run_cycles(cycles))) }
}

/// Runs one instruction, even if a breakpoint is on it. A pending interrupt is taken first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_step(cpu: CpuPointer, stop: *mut Stop) -> Status {
    // SAFETY: the crate's contract.
    unsafe { run(cpu, stop, |cpu| Ok(cpu.step())) }
}

/// Calls the guest subroutine at `address`. If the reason is `LONGWORD_REASON_RETURNED`, the PC is as it
/// was before. After any other stop, `longword_run` goes on with the subroutine, and the PC is the host's to
/// put back. A handler may do this, up to 200 deep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_call(cpu: CpuPointer, address: u32, stop: *mut Stop) -> Status {
    // SAFETY: the crate's contract.
    unsafe { run(cpu, stop, |cpu| Ok(cpu.call(address).err().unwrap_or(longword::Stop::Returned))) }
}

/// As `longword_call`, for at most so many instructions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_call_for(
    cpu: CpuPointer,
    address: u32,
    instructions: u64,
    stop: *mut Stop,
) -> Status {
    let call =
        |cpu: &mut Cpu| Ok(cpu.call_for(address, instructions).err().unwrap_or(longword::Stop::Returned));
    // SAFETY: the crate's contract.
    unsafe { run(cpu, stop, call) }
}

/// Takes an exception through the guest's vector table, with a frame that returns to the PC. No handler is asked, and
/// no time passes. A `level` from 1 to 7 makes it an interrupt. The reason is `LONGWORD_REASON_BUDGET` if it is done.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_enter_exception(
    cpu: CpuPointer,
    vector: u32,
    level: u32,
    stop: *mut Stop,
) -> Status {
    let enter = |cpu: &mut Cpu| {
        let vector = to_vector(vector)?;
        let entered = match level {
            0 => cpu.enter_exception(vector),
            _ => cpu.enter_interrupt(to_level(level)?, vector),
        };
        Ok(entered.err().unwrap_or(longword::Stop::Budget))
    };
    // SAFETY: the crate's contract.
    unsafe { run(cpu, stop, enter) }
}

/// Does what `RTS` does, in no time. The reason is `LONGWORD_REASON_BUDGET` if it is done.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_leave_subroutine(cpu: CpuPointer, stop: *mut Stop) -> Status {
    // SAFETY: the crate's contract.
    unsafe { run(cpu, stop, |cpu| Ok(cpu.leave_subroutine().err().unwrap_or(longword::Stop::Budget))) }
}

/// Tells what is left of the budget, in a handler or after the run. For a device, the instruction that makes
/// the access is already counted.
#[unsafe(no_mangle)]
pub extern "C" fn longword_budget_left(
    cpu: CpuPointer,
    instructions: Option<&mut MaybeUninit<u64>>,
) -> Status {
    with_machine(cpu, |machine| put(instructions, "instructions", either!(machine.budget_left())))
}

/// Tells what is left of the budget of `longword_run_cycles`, which is negative if the last instruction has gone
/// beyond it. For a device, it is what was left when the instruction began, less its wait states so far.
#[unsafe(no_mangle)]
pub extern "C" fn longword_cycles_left(cpu: CpuPointer, cycles: Option<&mut MaybeUninit<i64>>) -> Status {
    with_machine(cpu, |machine| put(cycles, "cycles", either!(machine.cycles_left())))
}

/// Charges so many cycles: the wait states of a device, or the work of a handler.
#[unsafe(no_mangle)]
pub extern "C" fn longword_wait(cpu: CpuPointer, cycles: u32) -> Status {
    with_machine(cpu, |machine| {
        either!(machine.wait(cycles));
        Ok(())
    })
}

/// Makes runs stop before the instruction at `address`. Guest memory is not changed.
#[unsafe(no_mangle)]
pub extern "C" fn longword_set_breakpoint(cpu: CpuPointer, address: u32) -> Status {
    change(cpu, |cpu| cpu.set_breakpoint(address))
}

/// Removes the breakpoint at `address`, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn longword_remove_breakpoint(cpu: CpuPointer, address: u32) -> Status {
    change(cpu, |cpu| cpu.remove_breakpoint(address))
}

/// Chooses whether flags that the guest is about to overwrite are exact even at a fault. The default is
/// true. With false, they may also be wrong at an interrupt or a requested stop. Code is then somewhat faster, and
/// still resumes correctly. It has no effect once a run has had a budget. A change throws away all translations.
#[unsafe(no_mangle)]
pub extern "C" fn longword_set_exact_fault_flags(cpu: CpuPointer, exact: bool) -> Status {
    change(cpu, |cpu| cpu.set_exact_fault_flags(exact))
}
