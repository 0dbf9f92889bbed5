//! The 68000 single-instruction vectors, on the 68000 and on the 68040.

use std::collections::BTreeMap;

use longword::{Action, Config, Control, Cpu, Model, Register, Stop, Vector};
use longword_isa::Op;
use serde_json::Value;

use crate::tier::Tier;
use crate::{Differences, Tally, list, number, records};

const MEMORY: u32 = 1 << 24;
const LINK_A7: u16 = 0x4e57;
const TRACE: u16 = 0x8000;
const SUPERVISOR: u16 = 0x2000;
/// More than the longest frame that these cases make.
const FRAME_ROOM: u32 = 16;
const TRACE_CYCLES: i64 = 34;
/// More instructions, or cycles, than any case takes.
const BUDGET: u64 = 1000;

#[derive(Clone)]
struct State {
    /// D0 to A6.
    registers: [u32; 15],
    usp: u32,
    ssp: u32,
    sr: u16,
    pc: u32,
    ram: BTreeMap<u32, u8>,
}

impl State {
    fn new(json: &Value) -> Self {
        let field = |name: &str| number(&json[name]);
        Self {
            registers: std::array::from_fn(|index| field(&Register::ALL[index].to_string())),
            usp: field("usp"),
            ssp: field("ssp"),
            sr: field("sr") as u16,
            pc: field("pc"),
            ram: list(&json["ram"]).iter().map(|pair| (number(&pair[0]), number(&pair[1]) as u8)).collect(),
        }
    }

    fn mask_byte(&mut self, address: u32, mask: u8) {
        self.ram.entry(address % MEMORY).and_modify(|byte| *byte &= mask);
    }
}

#[derive(Clone, Copy)]
struct Taken {
    vector: Vector,
    stacked_sr: u16,
    stacked_pc: u32,
}

#[derive(Clone)]
struct Case {
    before: State,
    after: State,
    taken: Option<Taken>,
    opcode: u16,
    /// The cycles of the 68000, up to any trace exception.
    cycles: u32,
    /// The bits of the status register that are compared.
    defined: u16,
    /// Whether nothing but the vector is compared.
    only_vector: bool,
}

impl Case {
    fn new(json: &Value) -> Self {
        let taken = json["exception"].as_object().map(|exception| Taken {
            vector: Vector(number(&exception["vector"]) as u8),
            stacked_sr: number(&exception["stacked_sr"]) as u16,
            stacked_pc: number(&exception["stacked_pc"]),
        });
        let (before, after) = (State::new(&json["initial"]), State::new(&json["final"]));
        let (opcode, cycles) = (number(&json["opcode"]) as u16, number(&json["cycles"]));
        Self { before, after, taken, opcode, cycles, defined: !0, only_vector: false }
    }

    /// The case as a 68040 must run it, if the set tells that.
    fn for_68040(json: &Value) -> Option<Self> {
        let mut case = Self { defined: 0xffe0 | number(&json["ccr_defined"]) as u16, ..Self::new(json) };
        if case.opcode == LINK_A7 {
            return None;
        }
        for tag in list(&json["differs_040"]) {
            match tag.as_str()? {
                "exception_frame" => {}
                "odd_pc" => case.only_vector = true,
                "index_ext" => list(&json["index_ext"]).iter().map(number).for_each(|address| {
                    case.before.mask_byte(address, 0xf8);
                    case.after.mask_byte(address, 0xf8);
                }),
                "move_from_sr_user" => {
                    case.taken = Some(Taken { vector: Vector::PRIVILEGE, stacked_sr: 0, stacked_pc: 0 });
                    case.only_vector = true;
                }
                _ => return None,
            }
        }
        // The 68040 refuses an odd target even if the branch is not taken.
        if case.opcode >> 12 == 6 && case.has_odd_displacement() {
            case.taken = Some(Taken { vector: Vector::ADDRESS_ERROR, stacked_sr: 0, stacked_pc: 0 });
            case.only_vector = true;
        }
        Some(case)
    }

    fn has_odd_displacement(&self) -> bool {
        let last_byte = match self.opcode as u8 {
            0 => self.before.ram[&(self.before.pc.wrapping_add(3) % MEMORY)],
            short => short,
        };
        last_byte % 2 == 1
    }

    /// Tracing would keep the case from translated code, so it is turned off unless the instruction can see that.
    fn untraced(&self) -> Self {
        let mut case = self.clone();
        let bytes = [&self.opcode.to_be_bytes()[..], &[0; 8]].concat();
        let decoded = longword_isa::decode(Model::M68000, 0, &bytes);
        if decoded.is_ok_and(|found| !found.privileged && found.instruction.op != Op::MoveFromStatus) {
            case.before.sr &= !TRACE;
            case.after.sr &= !TRACE;
            if let Some(taken) = &mut case.taken {
                taken.stacked_sr &= !TRACE;
                let above = if taken.vector == Vector::ADDRESS_ERROR { 8 } else { 0 };
                case.after.mask_byte(case.after.ssp.wrapping_add(above), 0x7f);
            }
        }
        case
    }
}

struct Runner {
    tier: Tier,
    cpu: Cpu,
    /// How the cases' random top address bytes are dealt with: by ignoring them, or by mirrors of the memory.
    is_narrow: bool,
}

impl Runner {
    fn new(model: Model, tier: Tier, is_narrow: bool) -> Self {
        // Soon every page has held code, and watching them would send every store to the general path.
        let config = Config::new(model).addresses_of_24_bits(is_narrow).notice_code_writes(false);
        let mut cpu = Cpu::new(tier.configure(config)).unwrap();
        cpu.map_ram(0, MEMORY).unwrap();
        if !is_narrow {
            cpu.map_mirror(MEMORY, MEMORY.wrapping_neg(), 0, MEMORY).unwrap();
        }
        // A case ends before its trace exception.
        cpu.on_exception(Vector::TRACE, |cpu, _| {
            cpu.set_data(TRACE_CYCLES);
            Action::Resume
        });
        Self { tier, cpu, is_narrow }
    }

    fn word(&self, address: u32) -> u32 {
        self.cpu.read_long(address).unwrap() >> 16
    }

    /// The 68000 runs on a budget of cycles. Gives the cycles that it was given.
    fn execute(&mut self, case: &Case) -> (Stop, u64) {
        let (cpu, before) = (&mut self.cpu, &case.before);
        before.ram.iter().for_each(|(&address, &byte)| cpu.write(address, &[byte]).unwrap());
        cpu.set_sr(before.sr);
        cpu.set_control(Control::Usp, before.usp);
        cpu.set_control(Control::Isp, before.ssp);
        Register::ALL
            .into_iter()
            .zip(before.registers)
            .for_each(|(register, value)| cpu.set_register(register, value));
        cpu.set_pc(before.pc);
        cpu.set_data(0_i64);
        let is_timed = cpu.model() == Model::M68000;
        if self.tier == Tier::General
            || case.only_vector
            || (case.after.pc ^ before.pc).is_multiple_of(MEMORY)
        {
            return (if is_timed { cpu.run_cycles(1) } else { cpu.step() }, 1);
        }
        cpu.set_breakpoint(case.after.pc);
        let stop = if is_timed { cpu.run_cycles(BUDGET) } else { cpu.run_for(BUDGET) };
        cpu.remove_breakpoint(case.after.pc);
        (stop, BUDGET)
    }

    fn run(&mut self, case: &Case) -> Differences {
        let mut differences = Differences::default();
        if case.only_vector {
            // The vector's entry may not be among the bytes of the case.
            self.cpu.write_long(4 * u32::from(Vector::PRIVILEGE.0), 0).unwrap();
        }
        let (stop, budget) = self.execute(case);
        if self.cpu.model() == Model::M68000 {
            let cycles = budget as i64 - self.cpu.cycles_left() - self.cpu.data::<i64>().unwrap();
            differences.compare("the count of cycles", cycles as u32, case.cycles);
        }
        if !matches!(stop, Stop::Budget | Stop::Breakpoint | Stop::Waiting) {
            differences.0.push(stop.to_string());
            self.cpu.reset().unwrap();
        }
        let long_frame = case.taken.filter(|_| self.cpu.model() != Model::M68000);
        if let Some(taken) = long_frame {
            self.compare_frame(case, taken, &mut differences);
        }
        if !case.only_vector {
            self.compare_state(case, long_frame.is_some(), &mut differences);
        }
        let frame = self.cpu.control(Control::Isp);
        let stacked =
            (0..if long_frame.is_some() { FRAME_ROOM } else { 0 }).map(|offset| frame.wrapping_add(offset));
        for address in case.after.ram.keys().copied().chain(stacked) {
            self.cpu.write(address, &[0]).unwrap();
        }
        differences
    }

    fn compare_frame(&self, case: &Case, taken: Taken, differences: &mut Differences) {
        let frame = self.cpu.control(Control::Isp);
        let format =
            if matches!(taken.vector, Vector::ADDRESS_ERROR | Vector::CHK | Vector::TRAPCC) { 2 } else { 0 };
        let expected = format << 12 | u32::from(taken.vector.0) << 2;
        differences.compare("the format word", self.word(frame.wrapping_add(6)), expected);
        if !case.only_vector {
            let defined = u32::from(case.defined);
            differences.compare(
                "the stacked SR",
                self.word(frame) & defined,
                u32::from(taken.stacked_sr) & defined,
            );
            differences.compare(
                "the stacked PC",
                self.cpu.read_long(frame.wrapping_add(2)).unwrap(),
                taken.stacked_pc,
            );
            differences.compare(
                "the frame's end",
                frame.wrapping_add(8 + 2 * format),
                case.after.ssp.wrapping_add(6),
            );
        }
    }

    fn compare_state(&self, case: &Case, has_long_frame: bool, differences: &mut Differences) {
        let (cpu, after) = (&self.cpu, &case.after);
        for (register, expected) in Register::ALL.into_iter().zip(after.registers) {
            differences.compare(register, cpu.register(register), expected);
        }
        differences.compare("pc", cpu.pc(), after.pc);
        differences.compare("sr", (cpu.sr() & case.defined).into(), (after.sr & case.defined).into());
        differences.compare("usp", cpu.control(Control::Usp), after.usp);
        let ssp = cpu.control(Control::Isp);
        if !has_long_frame {
            differences.compare("ssp", ssp, after.ssp);
        }
        let active = if cpu.sr() & SUPERVISOR == 0 { after.usp } else { ssp };
        differences.compare("a7", cpu.register(Register::SP), active);
        let frame_bytes = if has_long_frame { after.ssp.wrapping_add(6).wrapping_sub(ssp) } else { 0 };
        for (&address, &expected) in &after.ram {
            if address.wrapping_sub(ssp) % MEMORY >= frame_bytes {
                let found = cpu.slice(address, 1).unwrap()[0];
                differences.compare(format_args!("byte {address:x}"), found.into(), expected.into());
            }
        }
    }
}

fn run_all(model: Model, adapt: fn(&Value) -> Option<Case>) {
    let mut runners = Vec::from(Tier::ALL.map(|tier| Runner::new(model, tier, true)));
    if model.is_32_bit() {
        runners.push(Runner::new(model, Tier::Native, false));
    }
    let mut tally = Tally::default();
    for (file, json) in records("68000") {
        let Some(case) = adapt(&json) else {
            tally.left_out += 1;
            continue;
        };
        tally.cases += 1;
        let untraced = case.untraced();
        for runner in &mut runners {
            let Runner { tier, is_narrow, .. } = *runner;
            // Native code leaves its first access with a top byte to the general path, and masks from then on.
            for _ in 0..if tier == Tier::Native && is_narrow { 2 } else { 1 } {
                let differences = runner.run(if tier == Tier::General { &case } else { &untraced });
                let group = || format!("{file}, {tier:?}, {} bits", if is_narrow { 24 } else { 32 });
                tally.record(group, json["name"].as_str().unwrap(), differences);
            }
        }
    }
    tally.conclude(&format!("68000 vectors on the {model}"));
    for Runner { tier, cpu, .. } in &runners {
        tier.confirm(cpu);
        let stray = cpu.slice(0, MEMORY).unwrap().iter().position(|&byte| byte != 0);
        assert_eq!(stray, None, "{tier:?}: some case wrote to an address that it does not list");
    }
}

#[test]
#[ignore = "needs the vectors, at LONGWORD_VECTORS"]
fn the_68000_runs_every_case_exactly() {
    run_all(Model::M68000, |json| Some(Case::new(json)));
}

#[test]
#[ignore = "needs the vectors, at LONGWORD_VECTORS"]
fn the_68040_runs_every_case_that_applies_to_it() {
    run_all(Model::M68040, Case::for_68040);
}
