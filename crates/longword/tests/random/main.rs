//! Seeded random programs must leave the same registers, flags and memory however they are run.
//!
//! The reference is the general path, one step at a time. `LONGWORD_INSTRUCTIONS` sets how many
//! instructions are run, and `LONGWORD_SEED` the first seed.

mod analysis;
mod board;
mod float;
mod idioms;
mod program;
mod tables;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use analysis::Analysis;
use board::Board;
use float::Style;
use longword::{
    Action, Config, Control, Cpu, Engine, Exception, Model, Optimisation, Register, Stop, Vector,
};
use program::{CODE, DATA, Program, QUESTION, RAM_BYTES, Random, Vocabulary};

const INSTRUCTIONS: u64 = 3000;
const SUPERVISOR: u16 = 0x2000;

/// The guest's own handlers: `ADDQ.L #2,2(SP)` for A-line words, and then `ADDQ.L #1,D1` and `RTE` for all.
const HANDLERS: [u8; 8] = [0x54, 0xaf, 0, 2, 0x52, 0x81, 0x4e, 0x73];
const HANDLERS_AT: u32 = 0x400;

const STACKS: [Control; 3] = [Control::Usp, Control::Isp, Control::Msp];

#[derive(Clone, PartialEq, Debug)]
struct Observation {
    exception: Option<Exception>,
    pc: u32,
    sr: u16,
    registers: [u32; 16],
    stacks: [u32; 3],
    floats: [[u32; 3]; 8],
    float_controls: [u32; 3],
    /// In cycles, if those are counted.
    time: i64,
}

struct Observer {
    analysis: Analysis,
    observations: Vec<Observation>,
    random: Random,
    stop_after: usize,
    exact_fault_flags: bool,
    /// The cycles that will have passed when the current budget is used up.
    deadline: i64,
}

fn time(cpu: &Cpu) -> i64 {
    cpu.data::<Observer>().unwrap().deadline - cpu.cycles_left()
}

fn run_until(cpu: &mut Cpu, deadline: i64) -> Stop {
    let cycles = deadline - time(cpu);
    cpu.data_mut::<Observer>().unwrap().deadline = deadline;
    board::set_deadline(cpu, deadline);
    cpu.run_cycles(cycles as u64)
}

fn observe(cpu: &Cpu, exception: Option<Exception>) -> Observation {
    Observation {
        exception,
        pc: cpu.pc(),
        sr: cpu.sr(),
        registers: Register::ALL.map(|register| cpu.register(register)),
        stacks: STACKS.map(|register| cpu.control(register)),
        floats: std::array::from_fn(|number| cpu.float_register(number as u8)),
        float_controls: [Control::Fpcr, Control::Fpsr, Control::Fpiar].map(|register| cpu.control(register)),
        time: time(cpu),
    }
}

/// Records each exception. After a fault, it restarts the guest somewhere else.
fn handle(cpu: &mut Cpu, exception: &Exception, program: &Program) -> Action {
    let is_trap = (32..48).contains(&exception.vector.0) || exception.vector == Vector::A_LINE;
    let mut random = Random(cpu.data_mut::<Observer>().unwrap().random.next().into());
    if !is_trap && !cpu.data_mut::<Observer>().unwrap().exact_fault_flags {
        cpu.set_sr(cpu.sr() & !31 | random.next() as u16 & 31);
        cpu.set_control(Control::Fpsr, cpu.control(Control::Fpsr) & 0x00ff_00ff);
        cpu.set_control(Control::Fpiar, 0);
    }
    let observation = observe(cpu, Some(*exception));
    if !is_trap {
        cpu.set_pc(random.pick(&program.starts));
        cpu.set_sr(cpu.sr() & 31 | if program.is_privileged { SUPERVISOR } else { 0 });
        [Control::Fpcr, Control::Vbr].into_iter().for_each(|register| cpu.set_control(register, 0));
        STACKS.into_iter().for_each(|register| cpu.set_control(register, random.address()));
        Register::ALL[8..].iter().for_each(|&register| cpu.set_register(register, random.address()));
    }
    if cpu.control(Control::Tc) != 0 && random.one_in(3) {
        cpu.set_control(Control::Urp, random.pick(&tables::ROOTS));
    }
    let observer = cpu.data_mut::<Observer>().unwrap();
    observer.observations.push(observation);
    if observer.observations.len() == observer.stop_after { Action::Stop } else { Action::Resume }
}

/// What was seen at each exception and at the end, a digest of memory, and what the devices and the hooks saw.
type Outcome = (Vec<Observation>, u64, Vec<board::DeviceAccess>, Vec<analysis::Event>);

struct Case {
    seed: u64,
    config: Config,
    board: Board,
    program: Arc<Program>,
    ram: Vec<u8>,
    floats: Style,
    exact_fault_flags: bool,
}

impl Case {
    fn start(&self, config: Config, stop_after: usize) -> Cpu {
        let mut random = Random(!self.seed);
        let mut cpu = self.board.build(config, &self.program.bytes, self.exact_fault_flags, &mut random);
        cpu.set_exact_fault_flags(self.exact_fault_flags);
        // With one, loops poll for requests.
        _ = random.one_in(2).then(|| cpu.remote());
        for (address, &byte) in (DATA..).zip(&self.ram).skip(0x1000) {
            // A device may lie in the way.
            _ = cpu.write_byte(address, byte);
        }
        cpu.write(DATA, &self.ram[..0x1000]).and_then(|()| cpu.write(HANDLERS_AT, &HANDLERS)).unwrap();
        cpu.set_sr(random.next() as u16 & 31 | if self.program.is_privileged { SUPERVISOR } else { 0 });
        STACKS.into_iter().for_each(|register| cpu.set_control(register, random.address()));
        cpu.set_pc(CODE);
        [Control::Sfc, Control::Dfc]
            .into_iter()
            .for_each(|code| cpu.set_control(code, random.pick(&[1, 1, 1, 2, 5])));
        cpu.answer_trap(1, QUESTION.into(), random.value());
        for register in Register::ALL {
            cpu.set_register(register, if register.is_address() { random.address() } else { random.value() });
        }
        for number in 0..8 {
            cpu.set_float_register(number, self.floats.extended(&mut random));
        }
        // Native code computes differently once "inexact" has accrued.
        cpu.set_control(Control::Fpsr, random.pick(&[0, 8]));
        let has_own_handlers = random.one_in(2);
        for vector in 2..64 {
            if has_own_handlers && matches!(vector, 10 | 25..=31 | 34..48) {
                cpu.write_long(
                    4 * u32::from(vector),
                    if vector == 10 { HANDLERS_AT } else { HANDLERS_AT + 4 },
                )
                .unwrap();
                continue;
            }
            let program = self.program.clone();
            cpu.on_exception(Vector(vector), move |cpu, exception| handle(cpu, exception, &program));
        }
        let analysis = Analysis::attach(&mut cpu, self, &mut random);
        cpu.set_data(Observer {
            analysis,
            observations: Vec::new(),
            random,
            stop_after,
            exact_fault_flags: self.exact_fault_flags,
            deadline: 0,
        });
        cpu
    }

    fn finish(mut cpu: Cpu) -> Outcome {
        let mut observations = std::mem::take(&mut cpu.data_mut::<Observer>().unwrap().observations);
        observations.push(observe(&cpu, None));
        let mut hasher = DefaultHasher::new();
        board::contents(&cpu).hash(&mut hasher);
        let accesses = board::accesses(&mut cpu);
        (observations, hasher.finish(), accesses, Analysis::finish(&mut cpu))
    }

    fn compare(&self, tier: &str, expected: &Outcome, cpu: Cpu) {
        let model = cpu.model();
        let found = Self::finish(cpu);
        if found == *expected {
            return;
        }
        let mut offset = 0;
        while let Ok(decoded) =
            longword_isa::decode(model, CODE + offset as u32, &self.program.bytes[offset..])
        {
            println!("{:x}  {decoded}", decoded.address);
            offset += usize::from(decoded.length);
        }
        let same = expected.0.iter().zip(&found.0).take_while(|(expected, found)| expected == found).count();
        println!(
            "before   {:x?}\nexpected {:x?}\nfound    {:x?}",
            expected.0.get(same.wrapping_sub(1)),
            expected.0.get(same),
            found.0.get(same)
        );
        println!(
            "devices  {:x?}",
            expected.2.iter().zip(&found.2).find(|(expected, found)| expected != found)
        );
        println!(
            "hooks    {:x?}",
            expected.3.iter().zip(&found.3).find(|(expected, found)| expected != found)
        );
        panic!(
            "seed {} differs on the {model}, {tier}, on {:?}, with exact fault flags {}",
            self.seed, self.board, self.exact_fault_flags
        );
    }

    /// However the time is sliced, each slice must end with the first instruction that reaches its deadline.
    fn check_cycles(&self, instructions: u64, tiers: [(&str, Config); 2], random: &mut Random) {
        let mut reference =
            self.start(self.config.clone().engine(Engine::Interpreter).native_threshold(!0), 60);
        let mut ends = Vec::new();
        for _ in 0..instructions {
            let deadline = time(&reference) + 1;
            let stop = run_until(&mut reference, deadline);
            ends.push(time(&reference));
            if stop != Stop::Budget {
                break;
            }
        }
        let (expected, end) = (Self::finish(reference), ends[ends.len() - 1]);
        for (tier, config) in tiers {
            let (mut cpu, tier) = (self.start(config, 60), format!("{tier}, in cycles"));
            while time(&cpu) < end {
                let longest = random.pick(&[300, 8000, 8000]);
                let deadline = end.min(time(&cpu) + 1 + random.below(longest) as i64);
                run_until(&mut cpu, deadline);
                if time(&cpu) != ends[ends.partition_point(|&time| time < deadline)] {
                    println!("a slice up to {deadline} has ended at {}", time(&cpu));
                    break;
                }
            }
            self.compare(&tier, &expected, cpu);
        }
    }

    /// Gives the number of instructions that were run in each tier.
    fn check(&self, random: &mut Random) -> u64 {
        let mut reference = self.start(self.config.clone().engine(Engine::Interpreter), 60);
        let (mut count, mut runs_ram) = (1, self.board.is_code_writable());
        while reference.step() == Stop::Budget && count < INSTRUCTIONS {
            count += 1;
            runs_ram |= reference.pc() & 0xff_ffff < RAM_BYTES;
        }
        let expected = Self::finish(reference);
        // More flags are dead where no write can change the code.
        let config = self.config.clone().notice_code_writes(runs_ram || random.one_in(4));
        let interpreted =
            config.clone().engine(Engine::Interpreter).native_threshold(random.pick(&[0, 1, 3]));
        let mut native =
            config.native_threshold(random.pick(&[0, 1, 1, 3, 10])).flat_memory(random.one_in(2));
        if random.one_in(4) {
            native = native.without(random.pick(Optimisation::ALL));
        }
        // Other hosts call software for the FPU.
        if Random(self.seed).one_in(4) {
            native = native.without(Optimisation::X87);
        }
        let tiers = [("interpreted", interpreted), ("native with budgets", native.clone())];
        if random.one_in(2) {
            self.check_cycles(count, tiers, random);
            return count;
        }
        for (tier, config) in tiers {
            let (mut cpu, mut left) = (self.start(config, 60), count);
            while left > 0 {
                let longest = random.pick(&[60, 1500, 1500]);
                let slice = left.min(1 + random.below(longest) as u64);
                cpu.run_for(slice);
                assert!(cpu.budget_left() == 0 || slice == left, "seed {}, {tier}", self.seed);
                left -= slice;
            }
            self.compare(tier, &expected, cpu);
        }
        // Without a budget, only a handler can stop it at a known point.
        let exceptions = expected.0.len() - 1;
        if exceptions > 0 {
            let mut reference = self.start(self.config.clone().engine(Engine::Interpreter), exceptions);
            reference.run();
            let mut cpu = self.start(native, exceptions);
            cpu.run();
            self.compare("native", &Self::finish(reference), cpu);
        }
        count
    }
}

fn check_from(first_seed: u64, instructions: u64) {
    let models = Model::ALL;
    let vocabularies: Vec<_> = models.iter().copied().map(Vocabulary::new).collect();
    let (mut seed, mut done) = (first_seed, 0);
    while done < instructions {
        let mut random = Random(seed);
        // The EC models differ little from the first six.
        let among = random.pick(&[6, 6, models.len()]);
        let which = random.below(among);
        let floats = Style::new(&mut random, models[which].is_68040());
        let is_for_fpu = models[which].has_fpu() && random.one_in(2);
        let program = Arc::new(vocabularies[which].program(&mut random, is_for_fpu.then_some(floats)));
        let mut ram = floats.pools(&mut random);
        let mut long = || match random.below(6) {
            0 => random.pick(&program.starts),
            1 | 2 => random.address(),
            3 => 0x3ff0_0000 + random.next() % 0x100_0000,
            _ => random.value(),
        };
        ram.extend((ram.len()..0x2000).step_by(4).flat_map(|_| long().to_be_bytes()));
        let case = Case {
            seed,
            config: Config::new(models[which]).notice_code_writes(true),
            board: Board::new(&mut random, models[which]),
            program,
            ram,
            floats,
            exact_fault_flags: random.one_in(2),
        };
        done += case.check(&mut random);
        seed += 1;
    }
}

#[test]
fn all_tiers_agree_with_the_general_path() {
    check_from(
        std::env::var("LONGWORD_SEED").map_or(0, |seed| seed.parse().unwrap()),
        std::env::var("LONGWORD_INSTRUCTIONS").map_or(1_500_000, |count| count.parse().unwrap()),
    );
}

/// A tiny operand of `FSGLDIV`, a patched operand in an instruction that reaches a device, a second path to an answered
/// trap, the wait states of a faulting instruction that a handler skips, and a device that switches the code's bank as
/// it refuses an access.
#[test]
fn seeds_that_have_found_a_fault_agree() {
    [5565, 38043, 2_000_018_115, 3_000_017_605, 6_000_011_803]
        .into_iter()
        .for_each(|seed| check_from(seed, 1));
}
