//! Registers and signals, as gdb numbers them.

use gdbstub::arch::Arch;
use gdbstub::common::Signal;
use longword::{Cpu, Register};

use crate::signal::{CONDITION_CODES, COUNT, FLOAT_CONTROL, float_registers, restore_float};
use crate::wire::Wire;

pub enum M68k {}

impl Arch for M68k {
    type Usize = u32;
    type Registers = Registers;
    type BreakpointKind = usize;
    type RegId = ();

    fn target_description_xml() -> Option<&'static str> {
        Some(r#"<target version="1.0"><architecture>m68k</architecture><osabi>GNU/Linux</osabi></target>"#)
    }
}

const SR: usize = 16;
const PC: usize = 17;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Registers {
    /// D0 to A7, SR and the PC.
    integer: [u32; 18],
    float: [[u32; 3]; 8],
    float_control: [u32; 3],
}

impl Registers {
    pub fn of(cpu: &Cpu) -> Self {
        let mut integer = [0; 18];
        integer[..SR].copy_from_slice(&Register::ALL.map(|register| cpu.register(register)));
        (integer[SR], integer[PC]) = (cpu.sr().into(), cpu.pc());
        let float = float_registers(cpu);
        Self { integer, float, float_control: FLOAT_CONTROL.map(|register| cpu.control(register)) }
    }

    pub fn load(&self, cpu: &mut Cpu) {
        Register::ALL
            .into_iter()
            .zip(self.integer)
            .for_each(|(register, value)| cpu.set_register(register, value));
        cpu.set_sr(self.integer[SR] as u16 & CONDITION_CODES);
        cpu.set_pc(self.integer[PC]);
        restore_float(cpu, &self.float, self.float_control);
    }
}

impl gdbstub::arch::Registers for Registers {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.integer[PC]
    }

    fn gdb_serialize(&self, write: impl FnMut(Option<u8>)) {
        let parts = [self.integer.to_bytes(), self.float.to_bytes(), self.float_control.to_bytes()];
        parts.into_iter().flatten().map(Some).for_each(write);
    }

    fn gdb_deserialize(&mut self, mut bytes: &[u8]) -> Result<(), ()> {
        fn next<T: Wire>(bytes: &mut &[u8]) -> Result<T, ()> {
            bytes.split_off(..T::SIZE).map(T::get).ok_or(())
        }
        *self =
            Self { integer: next(&mut bytes)?, float: next(&mut bytes)?, float_control: next(&mut bytes)? };
        Ok(())
    }
}

pub fn gdb_signal(signal: i32) -> Signal {
    macro_rules! by_name {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => Signal::$name,)*
                32 => Signal::SIG32,
                33..=63 => Signal(Signal::SIG33.0 + (signal - 33) as u8),
                64 => Signal::SIG64,
                _ => Signal::UNKNOWN,
            }
        };
    }
    by_name! {
        SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
        SIGTERM SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH
        SIGIO SIGPWR SIGSYS
    }
}

pub fn linux_signal(signal: Signal) -> Option<i32> {
    (1..=COUNT).find(|&number| gdb_signal(number) == signal)
}
