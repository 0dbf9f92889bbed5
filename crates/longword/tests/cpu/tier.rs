//! The three tiers in which an instruction can run.

use longword::{Config, Cpu, Engine, Stop};

/// More instructions than any of these programs runs.
const LIMIT: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Single steps in the interpreter, which take its general path.
    General,
    /// The interpreter's specialised handlers.
    Threaded,
    /// Native code from the first instruction on, where the host has a back end.
    Native,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::General, Self::Threaded, Self::Native];

    pub fn configure(self, config: Config) -> Config {
        match self {
            Self::General => config.engine(Engine::Interpreter),
            Self::Threaded => config.engine(Engine::Interpreter).native_threshold(0),
            Self::Native => config.native_threshold(0),
        }
    }

    /// Runs to a stop. `has_breakpoint` tells where the breakpoints are, which single steps would pass.
    pub fn run(self, cpu: &mut Cpu, has_breakpoint: impl Fn(u32) -> bool) -> Stop {
        if self != Self::General {
            return cpu.run_for(LIMIT);
        }
        let steps = (0..LIMIT).map(|_| if has_breakpoint(cpu.pc()) { Stop::Breakpoint } else { cpu.step() });
        { steps }.find(|&stop| stop != Stop::Budget).unwrap_or(Stop::Budget)
    }

    /// Checks that this tier really ran.
    pub fn confirm(self, cpu: &Cpu) {
        let stats = cpu.stats();
        assert_eq!(stats.native_entries > 0, cpu.engine() == Engine::Native, "{self:?}: {stats}");
    }
}

/// Reads hexadecimal digits, and skips all else.
pub fn bytes(text: &str) -> Vec<u8> {
    let digits: Vec<u8> = text.chars().filter_map(|digit| Some(digit.to_digit(16)? as u8)).collect();
    digits.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect()
}
