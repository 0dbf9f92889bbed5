//! One instruction by the general path, and the exceptions that follow from it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::SeqCst;

use longword_isa::{Flow, exception_cycles, interrupt_cycles};

use super::instrumentation::HookHistory;
use super::run::{Arrival, MAX_DEPTH, Stopped};
use crate::bus::{PAGES, pages_of};
use crate::execute::{Abort, Aborted, Event, LINE_BYTES, Machine, StepEnd, cycles_of_fault, trace_after};
use crate::state::{Activity, sr};
use crate::{Access, AccessKind, Cpu, Exception, Stop, Vector};

impl Cpu {
    /// Runs the instruction or the hook at the PC, and any that follow in a range with code hooks.
    #[inline(never)]
    pub(super) fn step_with_hooks(&mut self) -> Result<Arrival, Stopped> {
        let (mut is_barrier, mut held) = (self.code.barriers.is_at(self.state.pc), None);
        loop {
            let arrival =
                if is_barrier && self.run_hook(&mut held)? { Arrival::ByJump } else { self.step_one()? };
            is_barrier = self.may_stay_in_hooks();
            if !is_barrier {
                return Ok(arrival);
            }
        }
    }

    /// Runs the instruction at the PC, and notes for block hooks where it has gone.
    #[inline(always)]
    fn step_one(&mut self) -> Result<Arrival, Stopped> {
        self.hooks.pass_breakpoint = None;
        if self.state.system & sr::TRACE != 0 {
            return self.step_traced();
        }
        let (pc, outcome) = (self.state.pc, self.stepper.step(&mut self.state, &mut self.memory));
        let runs_on = matches!(
            outcome,
            Ok(StepEnd::Next | StepEnd::Status) | Err(Aborted { abort: Abort::Event(_), .. })
        );
        self.instrumentation.history.fall_through = runs_on.then_some((pc, self.state.pc));
        self.conclude(outcome.map(|end| (end, pc)))
    }

    /// Runs the instruction at the PC, and then any trace exception.
    #[inline(never)]
    fn step_traced(&mut self) -> Result<Arrival, Stopped> {
        self.state.count_start();
        let decoded = match self.stepper.decode(&mut self.state, &mut self.memory) {
            Ok(decoded) => decoded,
            Err(aborted) => return self.conclude(Err(aborted)),
        };
        let (status, pc) = (self.state.sr(), decoded.address);
        let outcome =
            Machine { state: &mut self.state, memory: &mut self.memory }.execute_and_count(&decoded);
        let trace = trace_after(&decoded, status, outcome, &self.state);
        let runs_on = trace.is_none()
            && decoded.instruction.flow() == Flow::Next
            && matches!(outcome, Ok(()) | Err(Abort::Event(_)));
        self.instrumentation.history.fall_through = runs_on.then_some((pc, decoded.next()));
        self.conclude(outcome.map(|()| (StepEnd::Status, pc)).map_err(|abort| Aborted {
            abort,
            pc,
            opcode: decoded.opcode,
        }))?;
        if let Some(trace) = trace {
            self.state.activity = Activity::Running;
            self.state.spend(|state| exception_cycles(state.model, trace.vector.0));
            self.raise(&trace)?;
        }
        Ok(Arrival::ByJump)
    }

    /// Runs the instruction at the PC, where there is no hook and no tracing.
    #[inline(never)]
    pub(super) fn step_in_line(&mut self) -> Result<Arrival, Stopped> {
        let pc = self.state.pc;
        let outcome = self.stepper.step(&mut self.state, &mut self.memory);
        self.conclude(outcome.map(|end| (end, pc)))
    }

    /// Acts on how an instruction of the general path has ended, given with its address.
    #[inline(always)]
    pub(super) fn conclude(&mut self, outcome: Result<(StepEnd, u32), Aborted>) -> Result<Arrival, Stopped> {
        match outcome {
            Ok((StepEnd::Next, pc)) if (pc ^ self.state.pc) < LINE_BYTES => return Ok(Arrival::Resumed),
            Ok((StepEnd::Next | StepEnd::Branch, _)) => {}
            Ok((StepEnd::Indirect, pc)) => self.code.profile.note_target(pc, self.state.pc),
            Ok((StepEnd::Status | StepEnd::ExceptionReturn, pc)) => {
                self.notice_status();
                // An interrupt may have come anywhere, but the start of a line is always worth counting.
                let is_new_line = (pc ^ self.state.pc) >= LINE_BYTES && self.state.pc.wrapping_sub(pc) <= 6;
                return Ok(if is_new_line { Arrival::ByJump } else { Arrival::Resumed });
            }
            Err(aborted) => self.abort(&aborted)?,
        }
        Ok(Arrival::ByJump)
    }

    #[inline(never)]
    pub(super) fn abort(&mut self, &Aborted { abort, pc, opcode }: &Aborted) -> Result<(), Stopped> {
        let exception = |vector, access| Exception { vector, pc, opcode, access };
        match abort {
            Abort::Fault(vector, access) => {
                self.state.spend(|state| cycles_of_fault(state, opcode, vector, access));
                return self.raise(&exception(vector, access));
            }
            Abort::Trap(vector) => return self.raise(&exception(vector, None)),
            Abort::Continued(exception) => {
                self.notice_status();
                return self.raise(&exception);
            }
            Abort::Event(Event::ResetDevices) => self.reset_devices(),
            Abort::Event(Event::FlushCode(address)) => {
                self.leave_guest();
                // A page of the 68040 may be 8 KiB.
                self.flush_pages(address.map_or(0..PAGES, |address| {
                    pages_of(address & self.config.address_mask & !0x1fff, 0x2000)
                }));
                self.enter_guest();
            }
        }
        self.notice_status();
        Ok(())
    }

    /// Takes an exception. The PC is the one that its frame would hold.
    #[inline(always)]
    pub(super) fn raise(&mut self, exception: &Exception) -> Result<(), Stopped> {
        if self.offer_to_host(exception)? { Ok(()) } else { self.deliver(exception, None) }
    }

    /// Takes the highest interrupt that the mask lets through.
    pub(super) fn take_interrupt(&mut self) -> Result<(), Stopped> {
        let Some(level) = self.memory.signals.interrupt_above(self.state.interrupt_mask()) else {
            return Ok(());
        };
        self.memory.signals.latched.fetch_and(!(1 << level), SeqCst);
        self.state.activity = Activity::Running;
        let exception =
            Exception { vector: self.acknowledge(level), pc: self.state.pc, opcode: 0, access: None };
        // Another interrupt may be pending, and a host handler does not raise the mask.
        self.notice_status();
        let budget = self.state.budget;
        self.state.spend(|state| interrupt_cycles(state.model));
        if self.offer_to_host(&exception)? {
            // Counted, so that a line which the handler leaves asserted cannot outlast a budget.
            self.state.count_start();
            return Ok(());
        }
        self.deliver(&exception, Some(level)).map(|()| self.prolong_step(budget))
    }

    /// Takes an exception through the guest's vector table, with a frame that returns to the PC. No handler is asked,
    /// and no time passes. It serves a host that has stopped at an exception, and then leaves it to the guest.
    ///
    /// # Errors
    /// If the CPU is or becomes halted, if a handler stops at a fault on the way, or if such handlers have called back
    /// 200 deep.
    pub fn enter_exception(&mut self, vector: Vector) -> Result<(), Stop> {
        let is_fault = matches!(vector, Vector::BUS_ERROR | Vector::ADDRESS_ERROR);
        self.enter(vector, is_fault.then(|| Access::new(self.state.pc, AccessKind::Fetch, 2)), None)
    }

    /// Like [`enter_exception`](Self::enter_exception), for an interrupt. It also sets the mask to the low three bits
    /// of `level`.
    ///
    /// # Errors
    /// As for [`enter_exception`](Self::enter_exception).
    pub fn enter_interrupt(&mut self, level: u8, vector: Vector) -> Result<(), Stop> {
        self.enter(vector, None, Some(level & 7))
    }

    fn enter(&mut self, vector: Vector, access: Option<Access>, level: Option<u8>) -> Result<(), Stop> {
        self.run_fragment(|cpu| {
            cpu.deliver(&Exception { vector, pc: cpu.state.pc, opcode: 0, access }, level)
        })
    }

    /// Runs a fragment of an instruction or of exception processing for the host. The depth is limited, since a fault
    /// in it may call the very handler that has asked for it.
    pub(super) fn run_fragment(
        &mut self,
        fragment: impl FnOnce(&mut Self) -> Result<(), Stopped>,
    ) -> Result<(), Stop> {
        let depth = self.fragment_depth;
        if depth >= MAX_DEPTH {
            return Err(Stop::TooDeep);
        }
        if self.state.activity == Activity::Halted {
            return Err(Stop::Halted);
        }
        self.fragment_depth = depth + 1;
        let outcome = catch_unwind(AssertUnwindSafe(|| fragment(self)));
        self.fragment_depth = depth;
        self.leave_guest();
        self.notice_status();
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(|Stopped| self.stop)
    }

    /// Sends an exception through the guest's vector table.
    #[inline(never)]
    pub(super) fn deliver(
        &mut self,
        exception: &Exception,
        interrupt_level: Option<u8>,
    ) -> Result<(), Stopped> {
        let outcome = Machine { state: &mut self.state, memory: &mut self.memory }
            .enter_exception(exception, interrupt_level);
        (self.hooks.pass_breakpoint, self.instrumentation.history) = (None, HookHistory::default());
        self.pay_wait_states();
        match outcome {
            Ok(()) if exception.access.is_none() || self.can_start_handler() => Ok(()),
            Err(Abort::Fault(vector, access @ Some(_))) if exception.access.is_none() => {
                self.state.spend(|state| exception_cycles(state.model, vector.0));
                self.raise(&Exception { vector, access, ..*exception })
            }
            _ => {
                self.state.activity = Activity::Halted;
                self.notice_status();
                Err(self.stop_with(Stop::Halted))
            }
        }
    }

    /// Whether the handler's first word can be fetched. That fetch is part of exception processing, so a fault there is
    /// a double fault.
    fn can_start_handler(&mut self) -> bool {
        self.code.barriers.is_at(self.state.pc)
            || self.memory.is_device(self.state.pc)
            || self.memory.load(&*self.state, AccessKind::Fetch, self.state.pc, 2).is_ok()
    }
}
