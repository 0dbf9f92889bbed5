//! The run loop's side of native code: entering it, and handling its exits and fallbacks.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use longword_isa::exception_cycles;

use super::Cpu;
use super::hooks::HandlerTable;
use super::run::{Arrival, Stopped};
use crate::code::{Target, UnitId};
use crate::execute::{Abort, Aborted};
use crate::jit::{self, Activation, CONTINUE, Cause, Instruction, Resumption, SHORT_OF_BUDGET, SideExit};
use crate::state::State;
use crate::{Exception, Stop, Vector};

/// The host stack that the guest's calls may take, at 16 bytes each, in the outermost run and in each
/// nested one. Past that, native code is left and entered again, and older returns go by the jump table.
const RETURN_STACK_BYTES: [usize; 2] = [16 << 10, 2 << 10];
/// How often a region's guards may fail before it is translated again, with the newer profile.
const MAX_MISSES: u16 = 8;
/// With the MMU on, any access check may miss now and then, so only one failure in this many counts against its region.
const PAGE_EXIT_PERIOD: u32 = 61;

type Outcome = std::thread::Result<Result<(), Stopped>>;

/// One call of native code by the run loop. Its first field is the part that native code sees.
#[repr(C)]
struct NativeCall {
    activation: Activation,
    cpu: *mut Cpu,
    /// These tell whether the native frames on the host's stack are still valid. A handler may invalidate their code,
    /// or swap the whole CPU.
    state: *const State,
    generation: u64,
    stack_limit: usize,
    /// Keeps the host's handlers alive while native code calls them.
    handlers: Option<HandlerTable>,
    outcome: Outcome,
}

/// The vector of an instruction that does nothing but trap.
#[inline(always)]
fn trap_vector(opcode: u16) -> Option<Vector> {
    match opcode {
        0xa000..=0xafff => Some(Vector::A_LINE),
        0x4e40..=0x4e4f => Some(Vector::trap(opcode as u8)),
        _ => None,
    }
}

impl NativeCall {
    /// The call that an activation belongs to, and its CPU.
    ///
    /// # Safety
    /// The activation is that of a `run_native` under way, whose native code waits for the caller.
    #[inline(always)]
    unsafe fn of<'a>(activation: *mut Activation) -> (&'a mut Self, &'a mut Cpu) {
        let call = activation.cast::<Self>();
        // SAFETY: the activation is the call's first field, and `run_native` has lent native code its CPU.
        unsafe { (&mut *call, &mut *(*call).cpu) }
    }

    /// Whether the native frames on the host's stack may still be returned to.
    #[inline(always)]
    fn is_intact(&mut self, cpu: &Cpu) -> bool {
        std::ptr::eq(&*cpu.state, self.state)
            && cpu.code.generation == self.generation
            && cpu.jit.as_ref().is_some_and(|jit| jit.activation() == &raw mut self.activation)
    }

    /// Hands the CPU to native code.
    #[inline(always)]
    fn lend(&mut self, cpu: &mut Cpu) {
        let signals = &*cpu.memory.signals;
        if signals.stack_limit.load(Relaxed) != self.stack_limit {
            signals.stack_limit.store(self.stack_limit, SeqCst);
            // A request that came just before has lost its limit.
            if signals.wants_attention() {
                signals.stack_limit.store(isize::MAX as usize, Relaxed);
            }
        }
        if let Some(jit) = &mut cpu.jit {
            jit.import_flags(&cpu.state);
            self.activation.jit = jit;
        }
        (self.activation.memory, self.activation.state) = (&raw mut cpu.memory, cpu.state.as_ptr());
    }

    /// Runs the run loop, after `first`, until it comes to native code again.
    #[inline(always)]
    fn resume(
        &mut self,
        cpu: &mut Cpu,
        first: impl FnOnce(&mut Cpu) -> Result<Arrival, Stopped>,
    ) -> Resumption {
        // The run loop needs host stack of its own, so native code is left if guest calls have used too much.
        let is_deep = (&raw const first).addr() < self.stack_limit;
        match catch_unwind(AssertUnwindSafe(|| first(cpu).and_then(|arrival| cpu.advance(arrival)))) {
            Ok(Ok(target)) if self.is_intact(cpu) && !is_deep => {
                self.lend(cpu);
                return Some(target);
            }
            outcome => self.outcome = outcome.map(|outcome| outcome.map(drop)),
        }
        None
    }
}

unsafe extern "C" fn on_exit(activation: *mut Activation) -> Resumption {
    // SAFETY: native code passes the activation that it was entered with.
    let (call, cpu) = unsafe { NativeCall::of(activation) };
    cpu.memory.follow(&cpu.state);
    let jit = cpu.jit.as_ref()?;
    if !jit.has_written_back() {
        return after_side_exit(call, cpu);
    }
    jit.export_flags(&mut cpu.state);
    let is_short = cpu.state.pc & SHORT_OF_BUDGET != 0;
    cpu.state.pc &= !SHORT_OF_BUDGET;
    call.resume(cpu, |_| Ok(if is_short { Arrival::ShortOfBudget } else { Arrival::ByJump }))
}

#[inline(never)]
fn after_side_exit(call: &mut NativeCall, cpu: &mut Cpu) -> Resumption {
    let (exit, refusal) = (cpu.jit.as_ref()?.restore_state(&mut cpu.state), call.activation.refusal.take());
    call.resume(cpu, |cpu| {
        cpu.take_side_exit(exit, refusal.map(|refusal| refusal.unwrap_or_else(|panic| resume_unwind(panic))))
    })
}

unsafe extern "C" fn on_fallback(
    activation: *mut Activation,
    pc: u32,
    Instruction { opcode, length }: Instruction,
) -> Resumption {
    // SAFETY: as in `on_exit`.
    let (call, cpu) = unsafe { NativeCall::of(activation) };
    cpu.jit.as_ref()?.export_flags(&mut cpu.state);
    // The general path counts the instruction, which native code may have paid for.
    cpu.state.budget += i64::from(cpu.code.mode().is_metered);
    if let Some(vector) = trap_vector(opcode)
        && cpu.hooks.only_stops_at(vector, opcode)
    {
        cpu.state.count(|model| exception_cycles(model, vector.0));
        cpu.state.pc = pc.wrapping_add(2);
        call.outcome =
            Ok(Err(cpu.stop_with(Stop::Exception(Exception { vector, pc, opcode, access: None }))));
        return Some(jit::unwind_target());
    }
    cpu.state.pc = pc;
    cpu.memory.follow(&cpu.state);
    let outcome = catch_unwind(AssertUnwindSafe(|| match trap_vector(opcode) {
        Some(vector) => {
            cpu.state.count(|model| exception_cycles(model, vector.0));
            cpu.trap_from_native(&Exception { vector, pc, opcode, access: None }, &mut call.handlers)
                .map(|()| Arrival::ByJump)
        }
        None => {
            cpu.stats.gateway_calls += 1;
            cpu.step_in_line()
        }
    }));
    match outcome {
        Ok(Ok(_))
            if cpu.state.pc == pc.wrapping_add(length.into())
                && !cpu.needs_run_loop()
                && call.is_intact(cpu) =>
        {
            // An instruction that has faulted leaves its wait states unpaid, and a handler may skip it.
            cpu.pay_wait_states();
            call.lend(cpu);
            Some(CONTINUE)
        }
        outcome => resume_after(call, cpu, outcome),
    }
}

#[inline(never)]
fn resume_after(
    call: &mut NativeCall,
    cpu: &mut Cpu,
    outcome: std::thread::Result<Result<Arrival, Stopped>>,
) -> Resumption {
    call.resume(cpu, |_| outcome.unwrap_or_else(|panic| resume_unwind(panic)))
}

impl Cpu {
    /// Runs native code, and the run loop on top of it, until the run ends or the native frames on the host's stack
    /// become invalid.
    #[inline(always)]
    pub(super) fn run_native(&mut self, target: Target) -> Result<(), Stopped> {
        self.stats.native_entries += 1;
        let (state, generation, activation) =
            (self.state.as_ptr(), self.code.generation, Activation::new(on_exit, on_fallback));
        let mut call = NativeCall {
            activation,
            cpu: std::ptr::null_mut(),
            state,
            generation,
            stack_limit: 0,
            handlers: None,
            outcome: Ok(Ok(())),
        };
        call.stack_limit =
            (&raw const call).addr().saturating_sub(RETURN_STACK_BYTES[usize::from(self.depth > 1)]);
        let (is_flat, activation) = (self.memory.flat_base().is_some(), &raw mut call.activation);
        let Some(jit) = &mut self.jit else { return Ok(()) };
        let outer = jit.replace_activation(activation);
        if is_flat {
            jit.claim_faults();
        }
        call.lend(self);
        call.cpu = self;
        // SAFETY: the target is a live entry of this CPU's, whose frame has the activation. `drive` has a scope
        // for any faults.
        unsafe { jit::enter(state, target, activation) };
        if let Some(jit) = self.jit.as_mut().filter(|jit| jit.activation() == activation) {
            jit.replace_activation(outer);
        }
        call.outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Deoptimises: runs the instruction of a side exit by the general path, and updates the profile so that the next
    /// translation avoids the exit.
    fn take_side_exit(
        &mut self,
        SideExit { cause, unit }: SideExit,
        refusal: Option<Abort>,
    ) -> Result<Arrival, Stopped> {
        let pc = self.state.pc;
        match (cause, refusal) {
            (_, Some(abort)) => {
                self.state.count_start();
                // The device that refused may have switched the code's bank, or written over it.
                let opcode = self.code.word_of(unit, pc & self.memory.tlb.address_mask).unwrap_or(0);
                return self.abort(&Aborted { abort, pc, opcode }).map(|()| Arrival::ByJump);
            }
            (Cause::Request, _) => return Ok(Arrival::Resumed),
            (Cause::Changed, _) => self.code.note_changed(&self.memory, unit),
            (Cause::OffMain, _) => self.code.retranslate(unit),
            (Cause::Access | Cause::SharedCheck, _) if self.memory.translates() => {
                let arrival = self.step_in_line()?;
                self.page_exits = self.page_exits.wrapping_add(1);
                let counts_as_miss = match cause {
                    Cause::Access => self.memory.slow_accesses.may_hold(pc),
                    _ => self.page_exits.is_multiple_of(PAGE_EXIT_PERIOD),
                };
                if counts_as_miss {
                    self.code.profile.stop_guessing(pc);
                    self.count_miss(unit);
                }
                return Ok(arrival);
            }
            (Cause::Guess | Cause::SharedCheck, _) => self.code.profile.stop_guessing(pc),
            // A fault of an address space is the guest's own, and costs only when it occurs.
            (Cause::Access, _) if self.memory.space.is_none() => self.memory.slow_accesses.add(pc),
            _ => return self.step_in_line(),
        }
        self.count_miss(unit);
        self.step_in_line()
    }

    fn count_miss(&mut self, unit: UnitId) {
        if self.code.count_miss(unit) == MAX_MISSES {
            self.code.retranslate(unit);
        }
    }
}
