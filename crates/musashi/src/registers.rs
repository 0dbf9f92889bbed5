//! Registers, by the numbers of `m68k_register_t`.

use std::cell::Cell;
use std::ffi::c_void;

use longword::{Bus, Control, Cpu, Register};

use crate::machine::{CpuType, Machine, View, change, m68k_set_cpu_type, view};
use crate::memory::ACCESS_LOG;
use crate::{Global, context, disassembly, hooks};

pub const A7: usize = 15;
const PC: usize = 16;
const SR: usize = 17;
pub const SP: usize = 18;
const USP: usize = 19;
const ISP: usize = 20;
const VBR: usize = 24;
const CACR: usize = 25;
const CAAR: usize = 26;
const PPC: usize = 29;
const IR: usize = 30;
pub const CPU_TYPE: usize = 31;
pub const COUNT: usize = 32;

/// A bit for each register that the engine's saved state lacks, and for each that a reset sets.
pub const UNSAVED: u32 = 1 << PPC | 1 << IR;
pub const SET_BY_RESET: u32 = 1 << A7 | 1 << PC | 1 << SR | 1 << ISP | 1 << VBR | 1 << CACR;

/// The registers from `USP` to `CAAR`.
const CONTROLS: [Control; 8] = {
    use Control::*;
    [Usp, Isp, Msp, Sfc, Dfc, Vbr, Cacr, Caar]
};

/// A copy of the type of the CPU in use, since an access cannot reach the machine.
pub static TYPE_IN_USE: Global<Cell<CpuType>> = Global(Cell::new(CpuType::M68000));

pub fn of_machine(machine: &Machine, name: usize) -> u32 {
    match name {
        ..PC => machine.cpu.register(Register::ALL[name]),
        PC => machine.cpu.pc(),
        SR => machine.cpu.sr().into(),
        SP => machine.cpu.register(Register::SP),
        USP..=CAAR => machine.cpu.control(CONTROLS[name - USP]),
        PPC => machine.current.pc,
        IR => machine.current.opcode,
        CPU_TYPE => machine.cpu_type.number(),
        _ => 0,
    }
}

/// The function code of an instruction fetch.
fn program_space(sr: u16) -> u8 {
    (sr >> 11 & 4) as u8 | 2
}

fn declared_word(bus: &Bus, address: u32) -> Option<u16> {
    let mut bytes = [0; 2];
    bus.read(bus.translate(address, program_space(bus.sr()))?, &mut bytes).ok()?;
    Some(u16::from_be_bytes(bytes))
}

/// A word of the current instruction, from declared memory or else as the memory functions gave it.
pub fn word_of_instruction(bus: &Bus, address: u32) -> u16 {
    declared_word(bus, address).unwrap_or_else(|| ACCESS_LOG.word(address).get())
}

/// A word of the instruction that has just run.
pub fn word_of_last_instruction(cpu: &Cpu, address: u32) -> u16 {
    let declared = cpu.translate(address, program_space(cpu.sr())).and_then(|at| cpu.read_word(at).ok());
    declared.unwrap_or_else(|| ACCESS_LOG.word(address).get())
}

/// The address after the fetched words of the current instruction, which is Musashi's PC during an access.
fn fetch_address(bus: &Bus) -> u32 {
    let (pc, cpu_type) = (bus.pc(), TYPE_IN_USE.get());
    if declared_word(bus, pc).is_some() {
        let decoded = disassembly::read(cpu_type.model(), pc, |offset| {
            word_of_instruction(bus, pc.wrapping_add(offset))
        });
        return decoded.map_or(pc, |decoded| decoded.next());
    }
    // Once an instruction has ended, as when its exception is being taken, the last fetch is not of the PC's.
    // The MMU may have changed all but the low byte of its address.
    let mask = if cpu_type.model().has_mmu() && bus.control(Control::Tc) != 0 {
        0xff
    } else {
        cpu_type.address_mask()
    };
    let offset = ACCESS_LOG.last_fetch.get().wrapping_sub(pc) & mask;
    if offset < longword_isa::MAX_LENGTH as u32 { pc.wrapping_add(offset + 2) } else { pc }
}

pub fn of_bus(bus: &Bus, name: usize) -> u32 {
    match name {
        ..PC => bus.register(Register::ALL[name]),
        PC => fetch_address(bus),
        SR => bus.sr().into(),
        SP => bus.register(Register::SP),
        USP..=CAAR => bus.control(CONTROLS[name - USP]),
        PPC => bus.pc(),
        IR => word_of_instruction(bus, bus.pc()).into(),
        CPU_TYPE => TYPE_IN_USE.get().number(),
        _ => 0,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn m68k_get_reg(context: *const c_void, name: u32) -> u32 {
    if !context.is_null() {
        // SAFETY: the crate's contract.
        return unsafe { context::read(context) }.register(name);
    }
    view(|view| match view {
        View::Machine(machine) => of_machine(machine, name as usize),
        View::Bus(bus) => {
            context::with_pending(|other| other.register(name)).unwrap_or_else(|| of_bus(bus, name as usize))
        }
        View::Nothing => 0,
    })
}

pub fn set(machine: &mut Machine, name: usize, value: u32) {
    match name {
        ..PC => machine.cpu.set_register(Register::ALL[name], value),
        // Setting the PC ends a `STOP`, which restoring a context must not do.
        PC if value != machine.cpu.pc() => machine.cpu.set_pc(value),
        SR => machine.cpu.set_sr(value as u16),
        SP => machine.cpu.set_register(Register::SP, value),
        USP..=CAAR => machine.cpu.set_control(CONTROLS[name - USP], value),
        PPC => machine.current.pc = value,
        IR => machine.current.opcode = value & 0xffff,
        _ => {}
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn m68k_set_reg(name: u32, value: u32) {
    if name as usize == CPU_TYPE {
        return m68k_set_cpu_type(value);
    }
    if context::with_pending(|other| other.set(name as usize, value)).is_none() {
        change(move |machine| set(machine, name as usize, value));
    }
    if let (PC, Some(hook)) = (name as usize, hooks::in_force().pc_changed) {
        hook(value);
    }
}

/// The registers that a context sets. SR comes first, since it switches stacks.
pub fn order_of_setting() -> impl Iterator<Item = usize> {
    [SR].into_iter().chain(USP..=CAAR).chain(0..=PC).chain([PPC, IR])
}
