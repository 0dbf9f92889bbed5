//! Contexts, by which a client has several CPUs, or keeps a state of one.
//!
//! A memory function may switch to another context, as to interrupt or reset that CPU, and then back to its own. The
//! engine is in the middle of an instruction then, so the other context stays *pending*, and calls change it instead.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;

use crate::Global;
use crate::hooks::{self, Hooks};
use crate::interrupts::{self, Pins};
use crate::machine::{CpuType, Machine, View, change, view, with_machine};
use crate::registers::{self, A7, COUNT, CPU_TYPE, SP};

/// More than [`longword::Cpu::save`] gives, so that the size of a context stays as that grows.
const SAVED_BYTES: usize = 1024;

/// Any bytes are a context, as long as its hooks are functions or null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Context {
    hooks: Hooks,
    registers: [u32; COUNT],
    reset_cycles: u32,
    /// Zero if the registers are all that there is: in a new context, and in one from the middle of an instruction.
    saved_length: u32,
    pins: Pins,
    pub is_halted: u8,
    /// Not zero if it was reset while it was pending.
    awaits_reset: u32,
    /// A bit for each register that was set while it was pending.
    edited: u32,
    /// The serial number of the instruction that it is from the middle of, or zero.
    instruction: u32,
    saved: [u8; SAVED_BYTES],
}

impl Context {
    pub fn register(&self, name: u32) -> u32 {
        self.registers.get(name as usize).copied().unwrap_or(0)
    }

    pub fn set(&mut self, name: usize, value: u32) {
        let names = if matches!(name, A7 | SP) { [A7, SP] } else { [name; 2] };
        for name in names.into_iter().filter(|&name| name < COUNT) {
            self.registers[name] = value;
            self.edited |= 1 << name;
        }
    }

    pub fn reset(&mut self) {
        (self.awaits_reset, self.is_halted) = (1, 0);
        self.edited &= !registers::SET_BY_RESET;
    }
}

static PENDING: Global<RefCell<Option<Context>>> = Global(RefCell::new(None));
/// The serial number of the current instruction, once a context has been taken in it.
static INSTRUCTION: Global<Cell<Option<u32>>> = Global(Cell::new(None));
static LAST_INSTRUCTION: Global<Cell<u32>> = Global(Cell::new(0));

/// Gives `body` the pending context. `None` unless a memory function has switched to one.
#[inline(always)]
pub fn with_pending<T>(body: impl FnOnce(&mut Context) -> T) -> Option<T> {
    PENDING.borrow_mut().as_mut().map(body)
}

fn instruction_serial() -> u32 {
    INSTRUCTION.get().unwrap_or_else(|| {
        LAST_INSTRUCTION.update(|last| last.checked_add(1).unwrap_or(1));
        INSTRUCTION.set(Some(LAST_INSTRUCTION.get()));
        change(|_| INSTRUCTION.set(None));
        LAST_INSTRUCTION.get()
    })
}

/// A pending context's pins and hooks are changed in the globals, and not in the context.
fn with_current_pins_and_hooks(pending: Context) -> Context {
    Context { hooks: hooks::chosen(), pins: interrupts::pins(), ..pending }
}

/// # Safety
/// `context` points to as many bytes as a context has, at any alignment.
pub unsafe fn read(context: *const c_void) -> Context {
    // SAFETY: as the caller says.
    unsafe { context.cast::<Context>().read_unaligned() }
}

fn capture(view: View) -> Context {
    let mut context = Context {
        hooks: hooks::chosen(),
        registers: [0; _],
        reset_cycles: 0,
        saved_length: 0,
        pins: interrupts::pins(),
        is_halted: 0,
        awaits_reset: 0,
        edited: 0,
        instruction: 0,
        saved: [0; _],
    };
    match view {
        View::Machine(machine) => {
            let saved = machine.cpu.save();
            context.saved.iter_mut().zip(&saved).for_each(|(to, from)| *to = *from);
            context.saved_length = saved.len() as u32;
            context.registers = std::array::from_fn(|name| registers::of_machine(machine, name));
            (context.reset_cycles, context.is_halted) = (machine.reset_cycles, machine.is_halted.into());
        }
        View::Bus(bus) => context.registers = std::array::from_fn(|name| registers::of_bus(bus, name)),
        View::Nothing => {}
    }
    context
}

fn restore(machine: &mut Machine, context: &Context) {
    machine.set_type(CpuType::new(context.registers[CPU_TYPE]).unwrap_or(CpuType::M68000));
    let saved = context.saved.get(..context.saved_length as usize).unwrap_or_default();
    let set = |machine: &mut Machine, names: u32| {
        for name in registers::order_of_setting().filter(|name| names >> name & 1 != 0) {
            registers::set(machine, name, context.registers[name]);
        }
    };
    if machine.cpu.restore(saved).is_ok() {
        set(machine, registers::UNSAVED);
    } else {
        // A new CPU has nothing of the last one's MMU and FPU, and the registers alone cannot end a halt or a `STOP`.
        if context.saved_length == 0 && context.instruction == 0 || machine.is_idle() {
            machine.clear();
        }
        machine.cpu.flush_all_code();
        set(machine, u32::MAX);
    }
    (machine.reset_cycles, machine.is_halted) = (context.reset_cycles, false);
    interrupts::connect(machine.cpu.remote(), context.pins);
    if context.awaits_reset != 0 {
        machine.reset();
    }
    set(machine, context.edited);
    machine.is_halted |= context.is_halted != 0;
}

#[unsafe(no_mangle)]
extern "C" fn m68k_context_size() -> u32 {
    size_of::<Context>() as u32
}

#[unsafe(no_mangle)]
unsafe extern "C" fn m68k_get_context(context: *mut c_void) -> u32 {
    if !context.is_null() {
        let current = with_pending(|pending| with_current_pins_and_hooks(*pending)).unwrap_or_else(|| {
            let instruction = with_machine(|_| 0).unwrap_or_else(instruction_serial);
            Context { instruction, ..view(capture) }
        });
        // SAFETY: the crate's contract.
        unsafe { context.cast::<Context>().write_unaligned(current) };
    }
    m68k_context_size()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn m68k_set_context(context: *const c_void) {
    if !context.is_null() {
        // SAFETY: the crate's contract.
        let context = unsafe { read(context) };
        if with_machine(|machine| restore(machine, &context)).is_none() {
            PENDING.replace((INSTRUCTION.get() != Some(context.instruction)).then_some(context));
            interrupts::set_pins(context.pins);
            change(|machine| {
                PENDING
                    .take()
                    .into_iter()
                    .for_each(|last| restore(machine, &with_current_pins_and_hooks(last)))
            });
        }
        hooks::choose(context.hooks);
    }
}
