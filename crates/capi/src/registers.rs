//! Registers.

use std::mem::MaybeUninit;

use longword::Control;

use crate::arguments::{bad, number, put, required};
use crate::handle::{CpuPointer, either, with_cpu, with_machine};
use crate::status::{Outcome, Status};

/// A register of 32 bits or fewer. A7 is the active stack pointer, and SR holds the condition codes. A
/// control register that the model lacks keeps its value and has no effect.
#[derive(Clone, Copy)]
#[repr(u32)]
#[expect(missing_docs, reason = "Motorola's names")]
#[rustfmt::skip]
pub enum Register {
    D0 = 0, D1, D2, D3, D4, D5, D6, D7, A0, A1, A2, A3, A4, A5, A6, A7, Pc, Sr,
    Usp, Isp, Msp, Vbr, Sfc, Dfc, Cacr, Caar, Tc, Itt0, Itt1, Dtt0, Dtt1, Mmusr, Urp, Srp, CrpHigh, SrpHigh,
    Fpcr, Fpsr, Fpiar,
}

enum Named {
    General(longword::Register),
    Pc,
    Sr,
    Control(Control),
}

#[inline]
fn named(register: MaybeUninit<Register>) -> Outcome<Named> {
    const PC: usize = Register::Pc as usize;
    const SR: usize = Register::Sr as usize;
    const LAST: usize = Register::Fpiar as usize;
    Ok(match number(register) as usize {
        index @ ..PC => Named::General(longword::Register::ALL[index]),
        PC => Named::Pc,
        SR => Named::Sr,
        index @ ..=LAST => Named::Control(Control::ALL[index - Register::Usp as usize]),
        other => return Err(bad(format!("{other} is no register"))),
    })
}

fn float_number(number: u32) -> Outcome<u8> {
    if number < 8 { Ok(number as u8) } else { Err(bad(format!("there is no FP{number}"))) }
}

/// Reads a register. A device sees each as it was when the instruction began, but FPSR and FPIAR may be out of date.
#[unsafe(no_mangle)]
pub extern "C" fn longword_get_register(
    cpu: CpuPointer,
    name: MaybeUninit<Register>,
    value: Option<&mut MaybeUninit<u32>>,
) -> Status {
    with_machine(cpu, |machine| {
        let contents = match named(name)? {
            Named::General(register) => either!(machine.register(register)),
            Named::Pc => either!(machine.pc()),
            Named::Sr => either!(machine.sr()).into(),
            Named::Control(register) => either!(machine.control(register)),
        };
        put(value, "value", contents)
    })
}

/// Sets a register. Setting SR switches stacks as the chip does, and setting PC ends the wait of `STOP`.
#[unsafe(no_mangle)]
pub extern "C" fn longword_set_register(cpu: CpuPointer, name: MaybeUninit<Register>, value: u32) -> Status {
    with_cpu(cpu, |cpu| {
        match named(name)? {
            Named::General(register) => cpu.set_register(register, value),
            Named::Pc => cpu.set_pc(value),
            Named::Sr => cpu.set_sr(value.try_into().map_err(|_| bad("SR has 16 bits"))?),
            Named::Control(register) => cpu.set_control(register, value),
        }
        Ok(())
    })
}

/// Reads one of FP0 to FP7 into `longs[0]` to `longs[2]`, as the long words that it has in memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_get_float_register(
    cpu: CpuPointer,
    number: u32,
    longs: *mut u32,
) -> Status {
    with_cpu(cpu, |cpu| {
        // SAFETY: the crate's contract.
        let longs = unsafe { longs.cast::<MaybeUninit<[u32; 3]>>().as_mut() };
        put(longs, "longs", cpu.float_register(float_number(number)?))
    })
}

/// Sets one of FP0 to FP7 from three long words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_set_float_register(
    cpu: CpuPointer,
    number: u32,
    longs: *const u32,
) -> Status {
    with_cpu(cpu, |cpu| {
        // SAFETY: the crate's contract.
        let longs = unsafe { longs.cast::<[u32; 3]>().as_ref() };
        cpu.set_float_register(float_number(number)?, *required(longs, "longs")?);
        Ok(())
    })
}

/// Enters supervisor mode with interrupts masked, and loads A7 and the PC from addresses 0 and 4.
#[unsafe(no_mangle)]
pub extern "C" fn longword_reset(cpu: CpuPointer) -> Status {
    with_cpu(cpu, |cpu| Ok(cpu.reset()?))
}
