//! The budget of a run, which the engine gets a slice at a time. Between slices, Python can take its signals.

use longword::Stop;

use crate::loan::{Engine, Machine};

/// About a tenth of a millisecond of native code.
const SLICE_INSTRUCTIONS: i64 = 1 << 18;
const SLICE_CYCLES: i64 = 1 << 21;
/// More than any run lasts.
const UNLIMITED: i64 = i64::MAX / 4;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Instructions,
    Cycles,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    None,
    Step,
    Of(Unit, i64),
}

/// What is left of a budget is `reserve`, and whatever the engine has left of its slice.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    pub unit: Unit,
    /// What has yet to be handed to the engine.
    pub reserve: i64,
    is_step: bool,
    /// Whether the reserve has been charged for an instruction beyond the slice.
    is_precharged: bool,
    /// The balance less this is what `budget_left` or `cycles_left` gives. `None` if they give zero.
    offset: Option<i64>,
}

impl Budget {
    /// A run without a limit keeps the unit of the `last` one, since a change drops all translations. If it is nested,
    /// it goes on with the clock of the outer run, which has `outer_cycles` left.
    pub fn new(limit: Limit, last: Unit, outer_cycles: Option<i64>) -> Self {
        let (unit, reserve, offset) = match limit {
            Limit::None => (last, UNLIMITED, outer_cycles.map(|left| UNLIMITED - left)),
            Limit::Step => (last, 1, Some(0)),
            Limit::Of(unit, count) => (unit, count.clamp(-UNLIMITED, UNLIMITED), Some(0)),
        };
        Self { unit, reserve, is_step: limit == Limit::Step, is_precharged: false, offset }
    }

    pub fn slice_left(&self, machine: &Machine) -> i64 {
        match (machine, self.unit) {
            (Machine::Engine(engine), Unit::Instructions) => engine.budget_left() as i64,
            (Machine::Engine(engine), Unit::Cycles) => engine.cycles_left(),
            (Machine::Bus(bus), Unit::Instructions) => bus.budget_left() as i64,
            (Machine::Bus(bus), Unit::Cycles) => bus.cycles_left(),
        }
    }

    /// What is left, if there is a limit in this unit.
    pub fn left(&self, machine: &Machine, unit: Unit) -> Option<i64> {
        self.offset
            .filter(|_| unit == self.unit)
            .map(|offset| self.reserve + self.slice_left(machine) - offset)
    }

    /// Takes the next slice, given what was left of the last one.
    pub fn next_slice(&mut self, unused: i64) -> Slice {
        let most = if self.unit == Unit::Cycles { SLICE_CYCLES } else { SLICE_INSTRUCTIONS };
        let balance = self.reserve + unused;
        let size = balance.clamp(0, most);
        (self.reserve, self.is_precharged) = (balance - size, false);
        if self.is_step { Slice::Step } else { Slice::Of(self.unit, size as u64) }
    }

    /// Charges for one instruction beyond the slice, or refunds that. A slice has at most one such charge.
    pub fn precharge(&mut self, is_due: bool) {
        self.refund(i64::from(self.is_precharged) - i64::from(is_due));
        self.is_precharged = is_due;
    }

    /// Corrects the engine's count of instructions.
    pub fn refund(&mut self, instructions: i64) {
        if self.unit == Unit::Instructions && !self.is_step {
            self.reserve += instructions;
        }
    }
}

#[derive(Clone, Copy)]
pub enum Slice {
    Step,
    Of(Unit, u64),
}

impl Slice {
    #[inline]
    pub fn run(self, engine: &mut Engine) -> Stop {
        match self {
            Self::Step => engine.step(),
            Self::Of(Unit::Instructions, count) => engine.run_for(count),
            Self::Of(Unit::Cycles, count) => engine.run_cycles(count),
        }
    }
}
