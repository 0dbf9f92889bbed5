//! The effects that the instruction table declares, against what the general path touches.

use longword::{
    Action, BusError, Config, Control, Cpu, Device, Engine, Model, Register, Stop, Vector, Width,
};
use longword_isa::{Decoded, Effects, MAX_LENGTH, decode};

/// One device has every address below this, so that it sees each access.
const NOWHERE: u32 = 0xffff_f000;
const CODE: u32 = 0x8000_0000;
const SEED: u64 = 0x4c6f_6e67;

fn mixed(value: u64) -> u64 {
    let value = (value ^ value >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (value ^ value >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 8
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> u32 {
        self.0 += 1;
        mixed(self.0) as u32
    }

    /// Small values meet the edges of counts and divisions, and even ones pass for addresses on every model.
    fn register(&mut self) -> u32 {
        self.next() & [0, 0x3e, 0x7fff_fffe, 0x7fff_fffe, !1, !0][self.next() as usize % 6]
    }
}

/// An address, with the value if it was written.
type Accesses = Vec<(u32, Option<u32>)>;

/// Memory that forgets what is written.
#[derive(Default)]
struct Recorder {
    /// The words of the instruction that have yet to be fetched, the last one first.
    code: Vec<u16>,
    accesses: Accesses,
}

impl Device for Recorder {
    fn read(&mut self, offset: u32, _: Width) -> Result<u32, BusError> {
        if let Some(word) = self.code.pop() {
            return Ok(word.into());
        }
        self.accesses.push((offset, None));
        let noise = mixed(offset.into());
        Ok(if noise >> 40 & 3 == 0 { 0 } else { noise as u32 })
    }

    fn write(&mut self, offset: u32, _: Width, value: u32) -> Result<(), BusError> {
        self.accesses.push((offset, Some(value)));
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Observed {
    registers: [u32; 16],
    sr: u16,
    pc: u32,
    exception: Option<Vector>,
    accesses: Accesses,
    others: ([u32; CONTROLS.len()], [[u32; 3]; 8]),
}

const CONTROLS: [Control; 10] = {
    use Control::*;
    [Usp, Isp, Msp, Vbr, Sfc, Dfc, Cacr, Fpcr, Fpsr, Fpiar]
};

struct Bench {
    cpu: Cpu,
    fresh: Vec<u8>,
}

impl Bench {
    fn new(model: Model) -> Self {
        let config = Config::new(model).engine(Engine::Interpreter).addresses_of_24_bits(false);
        let mut cpu = Cpu::new(config).unwrap();
        cpu.map_device(0, NOWHERE, Recorder::default()).unwrap();
        (0..=255).for_each(|number| cpu.on_exception(Vector(number), |_, _| Action::Stop));
        (0..8).for_each(|number| cpu.set_float_register(number, [0x4000_0000, 0xc000_0000, 0]));
        Self { fresh: cpu.save(), cpu }
    }

    fn run(&mut self, decoded: &Decoded, code: &[u8], registers: [u32; 16], sr: u16) -> Observed {
        let cpu = &mut self.cpu;
        let words = code[..decoded.length.into()].as_chunks().0.iter().rev();
        cpu.device_mut::<Recorder>(0).unwrap().code = words.map(|&word| u16::from_be_bytes(word)).collect();
        cpu.set_sr(sr);
        cpu.set_pc(CODE);
        Register::ALL.into_iter().zip(registers).for_each(|(name, value)| cpu.set_register(name, value));
        let exception = if let Stop::Exception(taken) = cpu.step() { Some(taken.vector) } else { None };
        let after = Observed {
            registers: Register::ALL.map(|register| cpu.register(register)),
            sr: cpu.sr(),
            pc: cpu.pc(),
            exception,
            accesses: std::mem::take(&mut cpu.device_mut::<Recorder>(0).unwrap().accesses),
            others: (
                CONTROLS.map(|control| if control == Control::Isp { 0 } else { cpu.control(control) }),
                std::array::from_fn(|number| cpu.float_register(number as _)),
            ),
        };
        // Only these can change anything that is not set above.
        if decoded.privileged || decoded.opcode >= 0xf000 {
            cpu.restore(&self.fresh).unwrap();
        }
        after
    }

    fn check(&mut self, decoded: &Decoded, code: &[u8], random: &mut Random) {
        let effects = decoded.effects();
        let (registers, sr) =
            (std::array::from_fn(|_| random.register()), 0x2700 | random.next() as u16 & 31);
        let first = self.run(decoded, code, registers, sr);
        let context = || format!("{decoded} {effects:x?} from {registers:x?} {sr:x}: {first:x?}");
        let has = |mask: u16, number: usize| mask >> number & 1 != 0;

        let is_access_fault = matches!(first.exception, Some(Vector::BUS_ERROR | Vector::ADDRESS_ERROR));
        assert!(effects.may_trap || first.exception.is_none() || is_access_fault, "traps: {}", context());
        for (number, &old) in registers.iter().enumerate() {
            assert!(has(effects.writes, number) || first.registers[number] == old, "writes: {}", context());
        }
        assert_eq!((first.sr ^ sr) & 31 & !u16::from(decoded.writes.bits()), 0, "flags: {}", context());
        // The 68000 reads some places that it only means to write.
        let may_read = effects.reads_memory || (effects.writes_memory && self.cpu.model() == Model::M68000);
        for (_, written) in &first.accesses {
            assert!(
                if written.is_some() { effects.writes_memory } else { may_read },
                "memory: {}",
                context()
            );
        }

        // Whatever it is said not to depend on is changed, and must make no difference but to itself.
        let mut others = registers;
        for number in (0..16).filter(|&number| !has(effects.reads, number)) {
            others[number] ^= random.next() | 0x8000_8080;
        }
        let flipped = u16::from(!effects.needs_flags.bits() & 31);
        let mut second = self.run(decoded, code, others, sr ^ flipped);
        let (replaced, killed) = match first.exception {
            None if first.pc != CODE => (effects.writes, effects.kills_flags.bits().into()),
            _ => (0, 0),
        };
        for number in (0..16).filter(|&number| !has(effects.reads | replaced, number)) {
            second.registers[number] = first.registers[number];
        }
        second.sr ^= (second.sr ^ first.sr) & flipped & !killed;
        assert!(first == second, "reads: {} but {second:x?}", context());
    }
}

fn check_every_opcode(model: Model) {
    let (mut bench, mut random, mut checked) = (Bench::new(model), Random(SEED), 0);
    for opcode in 0..=u16::MAX {
        // In these lines the extension word chooses the instruction.
        let tries = if matches!(opcode >> 6, 0x3c0 | 0x3c8) { 40 } else { 2 };
        for _ in 0..tries {
            let mut code = [0; MAX_LENGTH];
            code.fill_with(|| random.next() as u8);
            code[..2].copy_from_slice(&opcode.to_be_bytes());
            if let Ok(decoded) = decode(model, CODE, &code) {
                bench.check(&decoded, &code, &mut random);
                checked += 1;
            }
        }
    }
    assert!(checked > 90_000, "{checked}");
}

#[test]
fn the_68000_touches_only_what_is_declared() {
    check_every_opcode(Model::M68000);
}

#[test]
fn later_models_touch_only_what_is_declared() {
    [Model::M68020, Model::M68030, Model::M68040].into_iter().for_each(check_every_opcode);
}

#[test]
fn no_more_is_declared_than_is_touched() {
    let summary = |Effects { reads, writes, reads_memory, writes_memory, may_trap, .. }| {
        let marks = [(reads_memory, " load"), (writes_memory, " store"), (may_trap, " trap")];
        format!("{reads:04x} {writes:04x}")
            + &marks.map(|(holds, mark)| if holds { mark } else { "" }).concat()
    };
    for (code, expected, needs, kills) in [
        ("2200", "0001 0002", 0, 15),                      // move.l d0,d1
        ("3200", "0003 0002", 0, 15),                      // move.w d0,d1
        ("3240", "0001 0200", 0, 0),                       // movea.w d0,a1
        ("22d8", "0300 0300 load store", 0, 15),           // move.l (a0)+,(a1)+
        ("43f0 2000", "0104 0200", 0, 0),                  // lea (0,a0,d2.w),a1
        ("d380", "0003 0002", 16, 27),                     // addx.l d0,d1
        ("e1a9", "0003 0002", 0, 15),                      // lsl.l d0,d1
        ("4c98 0003", "0100 0103 load", 0, 0),             // movem.w (a0)+,d0-d1
        ("4c00 1402", "0003 0006", 0, 15),                 // mulu.l d0,d2:d1
        ("82c0", "0003 0002 trap", 0, 1),                  // divu.w d0,d1
        ("6702", "0000 0000", 4, 0),                       // beq
        ("4e90", "8100 8000 store", 0, 0),                 // jsr (a0)
        ("0efc 8080 90c1", "030f 0003 load store", 0, 15), // cas2.l d0:d1,d2:d3,(a0):(a1)
    ] {
        let effects = decode(Model::M68040, 0, &crate::tier::bytes(code)).unwrap().effects();
        let found = (summary(effects), effects.needs_flags.bits(), effects.kills_flags.bits());
        assert_eq!(found, (expected.to_owned(), needs, kills), "{code}");
    }
}
