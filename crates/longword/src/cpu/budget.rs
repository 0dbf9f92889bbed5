//! Budgets, which limit a run to a number of instructions or cycles.

use longword_isa::Core;

use crate::{Cpu, Stop};

/// A budget that no run can use up.
const UNLIMITED: i64 = i64::MAX / 4;
/// Guest code gets its budget in chunks of this size. It returns to the run loop after each, so it needs no polls.
const BUDGET_CHUNK: i64 = 1 << 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Limit {
    None,
    /// One instruction, counted in the unit of the last budget.
    Step,
    Instructions(u64),
    Cycles(u64),
}

/// The budget of the innermost run.
#[derive(Clone, Copy, Default)]
pub(super) struct RunBudget {
    /// The whole budget, and the part of it that guest code has yet to be given.
    budget: i64,
    reserve: i64,
    /// Whether the run is a single step, which takes the general path.
    pub is_single_step: bool,
}

/// The saved budget of the outer run, while a handler makes a nested one.
#[derive(Clone, Copy)]
pub(super) struct OuterBudget {
    run: RunBudget,
    budget: i64,
    beyond: i64,
    counts_cycles: bool,
}

impl Cpu {
    /// Runs exactly `instructions` instructions, unless something stops it first.
    ///
    /// An instruction that takes an exception counts as one, and so does a host function. What handlers
    /// run by calling back counts too, but is not cut short.
    #[inline]
    pub fn run_for(&mut self, instructions: u64) -> Stop {
        self.run_within(Limit::Instructions(instructions));
        self.stop
    }

    /// Runs until `cycles` clock cycles have passed, unless something stops it first. The last instruction may take
    /// it beyond them, as [`cycles_left`](Self::cycles_left) then tells.
    ///
    /// An exception takes its time even if the host handles it, and a host function takes that of `RTS`. A change
    /// between this and [`run_for`](Self::run_for) throws away all translations.
    #[inline]
    pub fn run_cycles(&mut self, cycles: u64) -> Stop {
        self.run_within(Limit::Cycles(cycles));
        self.stop
    }

    /// Runs one instruction, even if a breakpoint is on it. A pending interrupt is taken first.
    pub fn step(&mut self) -> Stop {
        self.hooks.pass_breakpoint = Some(self.state.pc);
        let is_translated = self.config.threshold() == 0 && !self.state.counts_cycles;
        self.run_within(if is_translated { Limit::Instructions(1) } else { Limit::Step });
        self.stop
    }

    #[inline(never)]
    fn run_within(&mut self, limit: Limit) {
        self.run_with(limit);
    }

    /// What is left of the budget of [`run_for`](Self::run_for), in a handler or after the run.
    pub fn budget_left(&self) -> u64 {
        self.state.balance().max(0) as u64
    }

    /// What is left of the budget of [`run_cycles`](Self::run_cycles), in a handler or after the run. It is negative
    /// if the last instruction has gone beyond that, and zero for other budgets.
    #[inline]
    pub fn cycles_left(&self) -> i64 {
        if self.state.counts_cycles { self.state.balance() - i64::from(self.memory.wait_states) } else { 0 }
    }

    /// Charges so many cycles, for the work of a handler. It has no effect on a budget of instructions.
    pub fn wait(&mut self, cycles: u32) {
        self.state.spend(|_| cycles);
    }

    #[inline(always)]
    pub(super) fn pay_wait_states(&mut self) {
        if self.memory.wait_states > 0 && self.state.counts_cycles {
            self.state.budget -= self.memory.take_wait_states();
        }
    }

    /// Makes translations count instructions, or cycles.
    #[inline(always)]
    fn meter(&mut self, counts_cycles: bool) {
        if !self.has_had_budget || self.state.counts_cycles != counts_cycles {
            (self.has_had_budget, self.state.counts_cycles, self.memory.wait_states) =
                (true, counts_cycles, 0);
            self.update_mode();
        }
    }

    #[inline(always)]
    pub(super) fn open_budget(&mut self, limit: Limit) -> OuterBudget {
        self.pay_wait_states();
        let (state, run) = (&self.state, self.run);
        let outer = OuterBudget {
            run,
            budget: state.budget,
            beyond: state.budget_beyond,
            counts_cycles: state.counts_cycles,
        };
        let budget = match limit {
            Limit::None => UNLIMITED,
            Limit::Step => 1,
            Limit::Instructions(count) | Limit::Cycles(count) => {
                self.meter(matches!(limit, Limit::Cycles(_)));
                count.min(UNLIMITED as u64) as i64
            }
        };
        // A nested run without a limit is not cut short, and shows what is left of the outer budget.
        let shown = if self.depth > 0 && limit == Limit::None { self.state.balance() } else { budget };
        let first = budget.min(BUDGET_CHUNK);
        self.run = RunBudget { budget, reserve: budget - first, is_single_step: limit == Limit::Step };
        (self.state.budget, self.state.budget_beyond) = (first, shown - first);
        outer
    }

    /// A nested run counts towards the outer budget, unless its own was of the other kind.
    #[inline(always)]
    pub(super) fn close_budget(&mut self, outer: OuterBudget) {
        self.pay_wait_states();
        let mut used = self.used_of_budget();
        if self.depth == 0 {
            self.spent_budget = self.spent_budget.wrapping_add_signed(used);
            return;
        }
        if self.state.counts_cycles != outer.counts_cycles {
            self.meter(outer.counts_cycles);
            used = 0;
        }
        (self.run, self.state.budget, self.state.budget_beyond) =
            (outer.run, outer.budget - used, outer.beyond);
    }

    fn used_of_budget(&self) -> i64 {
        self.run.budget - self.run.reserve - self.state.budget
    }

    /// How many instructions have been counted, roughly.
    pub(super) fn instructions_run(&self) -> u64 {
        let usual_cost = match self.model().core() {
            _ if !self.state.counts_cycles => 1,
            Core::M68000 | Core::M68010 => 10,
            Core::M68020 | Core::M68030 => 5,
            Core::M68040 => 2,
        };
        self.spent_budget.wrapping_add_signed(self.used_of_budget()) / usual_cost
    }

    /// Gives guest code the next chunk of the budget, and tells whether there was any.
    #[inline(always)]
    pub(super) fn refill(&mut self) -> bool {
        let more = self.run.reserve.min(BUDGET_CHUNK - self.state.budget);
        self.run.reserve -= more;
        self.state.budget += more;
        self.state.budget_beyond -= more;
        more > 0 && self.state.budget > 0
    }

    /// Lets a step go on to its instruction, although an interrupt has taken cycles since the budget was `before`.
    pub(super) fn prolong_step(&mut self, before: i64) {
        if self.run.is_single_step {
            let spent = before - self.state.budget;
            self.run.budget += spent;
            (self.state.budget, self.state.budget_beyond) = (before, self.state.budget_beyond - spent);
        }
    }
}
