//! A small computer, in which each exception ends the run at its handler.

use std::ops::{Deref, DerefMut};

use longword::{Config, Control, Cpu, Model, Register, Stop, Vector};

use crate::tier::{Tier, bytes};

pub const CODE: u32 = 0x1000;
pub const DATA: u32 = 0x4000;
pub const USER_STACK: u32 = 0x6000;
pub const INTERRUPT_STACK: u32 = 0x7000;
pub const MASTER_STACK: u32 = 0x8000;
const HANDLERS: u32 = 0x9000;
const ROUTINES: u32 = 0xa000;
/// The first address past the memory.
pub const NOWHERE: u32 = 0x1_0000;

pub const ALL: &[Model] = Model::ALL;
pub const BEFORE_020: &[Model] = ALL.split_at(2).0;
pub const FROM_010: &[Model] = ALL.split_at(1).1;
pub const FROM_020: &[Model] = ALL.split_at(2).1;
pub const MMU_040: &[Model] = &[Model::M68040, Model::M68LC040];
pub const ANY_040: &[Model] = &[Model::M68040, Model::M68LC040, Model::M68EC040];

pub const X: u16 = 16;
pub const N: u16 = 8;
pub const Z: u16 = 4;
pub const V: u16 = 2;
pub const C: u16 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The PC came to the end of the program.
    Finished,
    /// The PC came to the handler of this vector.
    Took(Vector),
    Stopped(Stop),
}

pub struct Rig {
    pub tier: Tier,
    cpu: Cpu,
    end: u32,
}

/// Runs `test` on a new rig for each of `models`, in each tier.
pub fn each(models: &[Model], test: impl Fn(&mut Rig)) {
    models.iter().for_each(|&model| each_way(&Config::new(model), &test));
}

pub fn each_way(config: &Config, test: impl Fn(&mut Rig)) {
    for tier in Tier::ALL {
        let mut rig = Rig { tier, cpu: Cpu::new(tier.configure(config.clone())).unwrap(), end: CODE };
        println!("{}, {tier:?}", rig.model());
        rig.map_ram(0, NOWHERE).unwrap();
        for number in 0..256 {
            rig.write_long(4 * number, HANDLERS + 2 * number).unwrap();
            rig.set_breakpoint(HANDLERS + 2 * number);
        }
        rig.start(0x2700);
        test(&mut rig);
    }
}

impl Rig {
    /// Sets the status register, and empties the three stacks.
    pub fn start(&mut self, sr: u16) -> &mut Self {
        self.set_sr(sr);
        self.set_control(Control::Usp, USER_STACK);
        self.set_control(Control::Isp, INTERRUPT_STACK);
        self.set_control(Control::Msp, MASTER_STACK);
        self
    }

    pub fn with(&mut self, registers: &[(Register, u32)]) -> &mut Self {
        registers.iter().for_each(|&(register, value)| self.set_register(register, value));
        self
    }

    pub fn with_flags(&mut self, flags: u16) -> &mut Self {
        self.cpu.set_sr(self.cpu.sr() & 0xff00 | flags);
        self
    }

    pub fn with_memory(&mut self, address: u32, contents: &str) -> &mut Self {
        self.write(address, &bytes(contents)).unwrap();
        self
    }

    /// Gives `vector` a handler that runs.
    pub fn with_handler(&mut self, vector: Vector, code: &str) -> &mut Self {
        let address = ROUTINES + 64 * u32::from(vector.0);
        self.write_long(4 * u32::from(vector.0), address).unwrap();
        self.with_memory(address, code)
    }

    /// Puts a program at [`CODE`], and the PC at its start.
    pub fn load(&mut self, code: &str) -> &mut Self {
        let (code, old_end) = (bytes(code), self.end);
        let end = CODE + code.len() as u32;
        if end != old_end {
            self.remove_breakpoint(old_end);
            self.set_breakpoint(end);
            self.end = end;
        }
        self.write(CODE, &code).unwrap();
        self.set_pc(CODE);
        self
    }

    pub fn resume(&mut self) -> Ending {
        let (end, handlers) = (self.end, HANDLERS..HANDLERS + 512);
        match self.tier.run(&mut self.cpu, |pc| pc == end || handlers.contains(&pc)) {
            Stop::Breakpoint if self.pc() == end => Ending::Finished,
            Stop::Breakpoint => Ending::Took(Vector(((self.pc() - HANDLERS) / 2) as u8)),
            other => Ending::Stopped(other),
        }
    }

    pub fn run(&mut self, code: &str) -> Ending {
        self.load(code).resume()
    }

    #[track_caller]
    pub fn finishes(&mut self, code: &str) -> &mut Self {
        assert_eq!(self.run(code), Ending::Finished, "{code}: {:?}", self.cpu);
        self
    }

    #[track_caller]
    pub fn takes(&mut self, vector: Vector, code: &str) -> &mut Self {
        assert_eq!(self.run(code), Ending::Took(vector), "{code}: {:?}", self.cpu);
        self
    }

    pub fn flags(&self) -> u16 {
        self.sr() & 0xff
    }

    #[track_caller]
    pub fn has(&mut self, registers: &[(Register, u32)]) -> &mut Self {
        for &(register, value) in registers {
            assert!(self.register(register) == value, "{register} is not {value:x}: {:?}", self.cpu);
        }
        self
    }

    #[track_caller]
    pub fn has_flags(&mut self, flags: u16) -> &mut Self {
        assert_eq!(self.flags(), flags, "{:?}", self.cpu);
        self
    }

    #[track_caller]
    pub fn has_memory(&mut self, address: u32, contents: &str) -> &mut Self {
        let found = self.slice(address, bytes(contents).len() as u32).unwrap();
        assert!(found == bytes(contents), "{found:02x?} is not {contents}");
        self
    }

    /// Checks all that the interrupt stack holds.
    #[track_caller]
    pub fn has_frame(&mut self, contents: &str) -> &mut Self {
        let top = self.control(Control::Isp);
        assert_eq!(INTERRUPT_STACK - top, bytes(contents).len() as u32, "the length of {contents}");
        self.has_memory(top, contents)
    }

    /// Checks a frame of format 0, of which the 68000 lacks the last word.
    #[track_caller]
    pub fn has_short_frame(&mut self, sr: u16, pc: u32, vector: Vector) -> &mut Self {
        let frame = format!("{sr:04x}{pc:08x}{:04x}", 4 * u16::from(vector.0));
        let digits = if self.model() == Model::M68000 { 12 } else { 16 };
        self.has_frame(&frame[..digits])
    }

    /// Checks a frame of format 2, which before the 68020 is a short one.
    #[track_caller]
    pub fn has_frame_after(&mut self, instruction: u32, sr: u16, pc: u32, vector: Vector) -> &mut Self {
        if !self.model().is_32_bit() {
            return self.has_short_frame(sr, pc, vector);
        }
        self.has_frame(&format!("{sr:04x} {pc:08x} 2{:03x} {instruction:08x}", 4 * u16::from(vector.0)))
    }

    /// The long word at an offset from the stack pointer.
    pub fn stacked(&self, offset: u32) -> u32 {
        self.read_long(self.register(Register::SP) + offset).unwrap()
    }
}

impl Deref for Rig {
    type Target = Cpu;

    fn deref(&self) -> &Cpu {
        &self.cpu
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Cpu {
        &mut self.cpu
    }
}

/// The flags whose conditions hold.
pub fn flags_if<const COUNT: usize>(conditions: [(u16, bool); COUNT]) -> u16 {
    conditions.into_iter().map(|(flag, holds)| if holds { flag } else { 0 }).sum()
}
