//! The run loop.

use std::fmt;

use super::budget::{Limit, OuterBudget};
use crate::code::Target;
use crate::execute::StepEnd;
use crate::interpreter::Exit;
use crate::jit::Shape;
use crate::signals::attention;
use crate::state::{Activity, sr};
use crate::sys::faults::Scope;
use crate::{Cpu, Exception, Hit, Hook};

/// How deeply handlers may call back into the guest.
pub(super) const MAX_DEPTH: u32 = 200;

/// How the guest came to the PC.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arrival {
    /// By a jump or an exception, so a block starts here.
    ByJump,
    /// Execution resumes here after an interruption, perhaps in the midst of a block.
    Resumed,
    /// The last budget ran out here, perhaps in the midst of a block.
    Paused,
    /// The budget may not last through the translation that starts here.
    ShortOfBudget,
}

/// The run is to end. The reason is in `Cpu::stop`, since a [`Stop`] is too large to return in registers.
pub(super) struct Stopped;

/// Why a run ended. The state is exact, and another run goes on from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The budget is used up, or the step is done.
    Budget,
    /// The PC is at a breakpoint. The next run starts with the instruction there.
    Breakpoint,
    /// [`Remote::stop`](crate::Remote::stop) was called.
    Requested,
    /// The handler of this exception answered [`Action::Stop`](crate::Action::Stop).
    Exception(Exception),
    /// The host function at this address answered [`Action::Stop`](crate::Action::Stop).
    Function(u32),
    /// A subroutine whose [`Cpu::call`] had been stopped has now returned.
    Returned,
    /// The guest ran `STOP`, and waits for an interrupt.
    Waiting,
    /// A double fault halted the CPU. Only [`Cpu::reset`] or [`Cpu::restore`] starts it again.
    Halted,
    /// Handlers have called back into the guest 200 deep. Nothing was run.
    TooDeep,
    /// The handler of a watchpoint answered [`Action::Stop`](crate::Action::Stop) to this access.
    Watchpoint(Hit),
    /// This code hook answered [`Action::Stop`](crate::Action::Stop).
    Hook(Hook),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Budget => "the budget is used up",
            Self::Breakpoint => "a breakpoint was reached",
            Self::Requested => "the host asked for a stop",
            Self::Exception(exception) => return exception.fmt(f),
            Self::Function(address) => {
                return write!(f, "the host function at {address:#010x} asked for a stop");
            }
            Self::Returned => "a subroutine returned to the host",
            Self::Waiting => "the CPU waits for an interrupt",
            Self::Halted => "a double fault halted the CPU",
            Self::TooDeep => "calls between host and guest are nested too deeply",
            Self::Watchpoint(Hit { pc, access, .. }) => {
                return write!(
                    f,
                    "the instruction at {pc:#010x} met a watchpoint at {:#010x}",
                    access.address
                );
            }
            Self::Hook(_) => "a code hook asked for a stop",
        })
    }
}

impl std::error::Error for Stop {}

/// Ends a run, even if the host's code panics in it.
struct RunGuard<'a> {
    cpu: &'a mut Cpu,
    outer: OuterBudget,
    depth: u32,
    has_stopped: bool,
}

impl Drop for RunGuard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let cpu = &mut *self.cpu;
        cpu.leave_guest();
        cpu.depth = self.depth;
        cpu.close_budget(self.outer);
        if !self.has_stopped {
            cpu.memory.abandon_instruction(&cpu.state);
        }
    }
}

impl Cpu {
    /// Runs until something stops it.
    #[inline]
    pub fn run(&mut self) -> Stop {
        self.run_freely();
        self.stop
    }

    #[inline(never)]
    fn run_freely(&mut self) {
        self.run_with(Limit::None);
    }

    #[inline(always)]
    pub(super) fn stop_with(&mut self, stop: Stop) -> Stopped {
        self.stop = stop;
        Stopped
    }

    #[inline(always)]
    pub(super) fn run_with(&mut self, limit: Limit) -> Stopped {
        let depth = self.depth;
        if depth >= MAX_DEPTH {
            return self.stop_with(Stop::TooDeep);
        }
        let outer = self.open_budget(limit);
        (self.state.checkpoint, self.depth) = (None, depth + 1);
        self.enter_guest();
        if !self.config.host_flushes {
            self.code.park_exposed();
        }
        let mut run = RunGuard { cpu: self, outer, depth, has_stopped: false };
        let stopped = run.cpu.drive();
        run.has_stopped = true;
        stopped
    }

    #[inline(always)]
    fn drive(&mut self) -> Stopped {
        let mut arrival =
            if self.paused_at.take() == Some(self.state.pc) { Arrival::Paused } else { Arrival::ByJump };
        loop {
            // A handler may put another CPU, with other memory, in the place of this one.
            let base = self.memory.flat_base();
            let _faults = base.map(Scope::enter);
            while self.memory.flat_base() == base {
                let arrival = std::mem::replace(&mut arrival, Arrival::ByJump);
                let target = match self.ready_code() {
                    Some(target) => target,
                    None => match self.advance(arrival) {
                        Ok(target) if self.memory.flat_base() == base => target,
                        Ok(_) => break,
                        Err(stopped) => return stopped,
                    },
                };
                if let Err(stopped) = self.run_native(target) {
                    return stopped;
                }
            }
        }
    }

    /// The native code at the PC, if nothing keeps it from running at once. Most runs start so.
    #[inline(always)]
    fn ready_code(&mut self) -> Option<Target> {
        let is_plain = self.jit.as_ref().is_some_and(|jit| jit.unwritten_bytes() == 0)
            && self.code.patches().is_empty()
            && self.state.budget > 0
            && !(self.needs_run_loop() || self.run.is_single_step || self.memory.translates());
        let target = self.code.jumps.find(self.state.pc).filter(|_| is_plain)?;
        self.hooks.pass_breakpoint = None;
        Some(target)
    }

    /// Whether a request or tracing keeps translated code from running.
    #[inline(always)]
    pub(super) fn needs_run_loop(&self) -> bool {
        self.memory.signals.wants_attention() || self.state.system & sr::TRACE != 0
    }

    /// Runs the guest until it comes to native code.
    pub(super) fn advance(&mut self, mut arrival: Arrival) -> Result<Target, Stopped> {
        // Whether the general path is to run all that is left of the budget.
        let mut is_finishing = false;
        loop {
            self.pay_wait_states();
            if (self.state.budget <= 0 || arrival == Arrival::ShortOfBudget) && !self.refill() {
                is_finishing = true;
                if self.state.budget <= 0 {
                    self.report_hits()?;
                    self.paused_at = Some(self.state.pc);
                    // A stop that the last instruction asked for is not put off to the next run.
                    let stop = if self.take_stop_request() { Stop::Requested } else { Stop::Budget };
                    return Err(self.stop_with(stop));
                }
            }
            if self.memory.signals.wants_attention() {
                let pc = self.state.pc;
                self.attend()?;
                arrival = if self.state.pc == pc && arrival != Arrival::ByJump {
                    Arrival::Resumed
                } else {
                    Arrival::ByJump
                };
                continue;
            }
            let pc = self.state.pc;
            if self.state.system & sr::TRACE != 0 {
                arrival = self.step_with_hooks()?;
                continue;
            }
            let target = if is_finishing || self.run.is_single_step {
                let is_eager =
                    self.config.threshold() == 0 && self.jit.is_some() && !self.state.counts_cycles;
                if is_finishing && is_eager { self.translate_code(Shape::Step) } else { None }
            } else {
                self.code_at(pc, arrival)
            };
            arrival = match target {
                Some(target) => {
                    self.hooks.pass_breakpoint = None;
                    if self.jit.is_some() {
                        return Ok(target);
                    }
                    self.interpret(target)?
                }
                None if self.code.barriers.is_in_rest_of_line(pc) => self.step_with_hooks()?,
                None if self.state.counts_cycles => self.run_general::<true>()?,
                None => self.run_general::<false>()?,
            };
        }
    }

    /// The translation to run at the PC, which is made if it is due.
    #[inline(always)]
    fn code_at(&mut self, pc: u32, arrival: Arrival) -> Option<Target> {
        match self.code.jumps.arrive(pc) {
            None if arrival == Arrival::ByJump || self.config.threshold() == 0 => {
                self.count_run(Shape::Reachable)
            }
            None if arrival == Arrival::Paused => self.count_pause(),
            Some(_) if self.memory.translates() && !self.code.is_entry_mapped(pc, self.memory.is_user()) => {
                self.find_or_translate(Shape::Reachable)
            }
            found => found.filter(|_| self.install()),
        }
    }

    #[inline(always)]
    fn run_general<const CYCLES: bool>(&mut self) -> Result<Arrival, Stopped> {
        self.hooks.pass_breakpoint = None;
        if self.memory.is_code_device(self.state.pc) {
            return self.run_device::<CYCLES>();
        }
        let outcome = self.stepper.run_line::<CYCLES>(&mut self.state, &mut self.memory);
        self.conclude(outcome)
    }

    #[inline(never)]
    fn run_device<const CYCLES: bool>(&mut self) -> Result<Arrival, Stopped> {
        let is_open = |pc| !self.code.barriers.is_in_rest_of_line(pc);
        let outcome = self.stepper.run_device::<CYCLES>(&mut self.state, &mut self.memory, is_open);
        self.conclude(outcome)
    }

    #[inline(never)]
    fn interpret(&mut self, target: Target) -> Result<Arrival, Stopped> {
        match self.interpreter.run(target, &mut self.state, &mut self.memory, &self.code, &mut self.stepper) {
            Ok(Exit::After(StepEnd::Next)) => Ok(Arrival::Resumed),
            Ok(Exit::After(end)) if end.may_change_status() => self.conclude(Ok((end, self.state.pc))),
            Ok(Exit::After(_)) => Ok(Arrival::ByJump),
            Ok(Exit::ShortOfBudget) => Ok(Arrival::ShortOfBudget),
            Ok(Exit::Changed(unit)) => {
                self.code.note_changed(&self.memory, unit);
                self.step_in_line()
            }
            Err(aborted) => self.conclude(Err(aborted)),
        }
    }

    /// Whether a stop has been requested. Only the outermost run clears the request, so that it ends all nested ones.
    fn take_stop_request(&self) -> bool {
        let signals = &self.memory.signals;
        if self.depth > 1 { signals.has(attention::STOP) } else { signals.take(attention::STOP) }
    }

    #[inline(never)]
    fn attend(&mut self) -> Result<(), Stopped> {
        self.take_changes();
        self.report_hits()?;
        self.take_changes();
        if self.take_stop_request() {
            return Err(self.stop_with(Stop::Requested));
        }
        if self.memory.signals.take(attention::STATUS) {
            if !self.has_had_budget {
                self.update_mode();
            }
            if self.state.activity != Activity::Halted {
                self.take_interrupt()?;
            }
        }
        let stop = match self.state.activity {
            Activity::Running => return Ok(()),
            Activity::Waiting => Stop::Waiting,
            Activity::Halted => Stop::Halted,
        };
        self.notice_status();
        Err(self.stop_with(stop))
    }
}
