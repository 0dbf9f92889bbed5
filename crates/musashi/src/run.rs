//! `m68k_execute`: runs of the engine, and the hooks between them.

use std::ffi::c_int;

use longword::{Cpu, Exception, Stop, Vector};
use longword_isa::{exception_cycles, interrupt_cycles};

use crate::client::client;
use crate::interrupts::{self, Pins, m68k_set_irq, pins};
use crate::machine::{IS_RESET_HOOK_DUE, Instruction, Machine, change, with_machine};
use crate::registers::{TYPE_IN_USE, word_of_last_instruction};
use crate::slice::{SLICE, Slice, saturated, spend};
use crate::{context, disassembly, hooks, print_error};

/// The cycles that Musashi counts for an instruction that a hook has emulated.
const HOOKED_CYCLES: i64 = 4;
const AUTOVECTOR: c_int = -1;
const SPURIOUS: Vector = Vector(24);
const ALINE_EXCEPT: c_int = 1;
const ALINE_RTS: c_int = 2;
const RESET: u32 = 0x4e70;
const RTE: u16 = 0x4e73;
/// Without the number in its low three bits.
const BKPT: u16 = 0x4848;

/// Why the engine has returned. Unlike a [`Stop`], it fits in a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Budget,
    Waiting,
    Requested,
    /// An interrupt, or an exception of the instruction in `Machine::current`.
    Exception(Vector),
    Halted,
}

impl Machine {
    #[inline(always)]
    fn run_cycles(&mut self, cycles: i64) -> Exit {
        let stop = self.cpu.run_cycles(cycles as u64);
        self.current.pc = self.cpu.pc();
        match stop {
            Stop::Budget => Exit::Budget,
            Stop::Waiting => Exit::Waiting,
            Stop::Requested => Exit::Requested,
            Stop::Exception(Exception { vector, pc, opcode, .. }) => {
                self.current = Instruction { pc, opcode: opcode.into() };
                Exit::Exception(vector)
            }
            // Nothing here sets a breakpoint or calls the guest.
            _ => Exit::Halted,
        }
    }

    /// Runs at most so many cycles of the slice.
    #[inline(always)]
    fn run(&mut self, most: i64) -> Exit {
        let slice = SLICE.get();
        if self.is_halted || (self.cpu.is_waiting() && !pins().interrupts(self.cpu.sr())) {
            return Exit::Waiting;
        }
        let cycles = slice.left.clamp(1, most);
        SLICE.set(Slice { left: slice.left - cycles, is_engine_running: true, ..slice });
        let mut exit = self.run_cycles(cycles);
        // A request from an earlier access may end a run before it has begun.
        if exit == Exit::Requested && self.cpu.cycles_left() == cycles {
            exit = self.run_cycles(cycles);
        }
        let unused = self.cpu.cycles_left();
        SLICE.update(|slice| Slice { left: slice.left + unused, is_engine_running: false, ..slice });
        exit
    }

    /// Has the guest take an exception or return from a subroutine, and halts it at a double fault.
    pub fn enter(&mut self, enter: impl FnOnce(&mut Cpu) -> Result<(), Stop>) {
        self.is_halted |= enter(&mut self.cpu).is_err();
        self.apply_deferred();
    }
}

fn report_jump() {
    if let Some(hook) = hooks::in_force().pc_changed {
        with_machine(|machine| machine.cpu.pc()).into_iter().for_each(|pc| hook(pc));
    }
}

#[inline(never)]
fn take_interrupt(level: u8) {
    let Some((sr, model)) = with_machine(|machine| (machine.cpu.sr(), machine.cpu.model())) else { return };
    if level == 7 && !pins().interrupts_at_7(sr) {
        // The engine has kept an edge from another context.
        return spend(-i64::from(interrupt_cycles(model)));
    }
    if level == 7 {
        interrupts::take_edge();
    }
    let answer = hooks::in_force().int_ack.map(|hook| hook(level.into())).unwrap_or_else(|| {
        m68k_set_irq(0);
        AUTOVECTOR
    });
    let vector = if answer == AUTOVECTOR {
        Vector::autovector(level)
    } else {
        u8::try_from(answer).map_or(SPURIOUS, Vector)
    };
    with_machine(|machine| machine.enter(|cpu| cpu.enter_interrupt(level, vector)));
    report_jump();
}

/// Offers an A-line word, a `TRAP` or an illegal instruction to its hook.
#[inline(never)]
fn take_trap(vector: Vector) {
    let Some((model, pc, opcode)) = with_machine(|Machine { cpu, current, .. }| {
        cpu.set_pc(current.pc.wrapping_add(2));
        (cpu.model(), current.pc, current.opcode as u16)
    }) else {
        return;
    };
    // A hook sees the time at the start of its instruction.
    let (hooks, cycles) = (hooks::in_force(), i64::from(exception_cycles(model, vector.0)));
    spend(-cycles);
    let is_done = match vector {
        Vector::A_LINE => {
            let answer = hooks.aline.map_or(ALINE_EXCEPT, |hook| hook(opcode.into(), pc));
            if answer == ALINE_RTS {
                with_machine(|machine| machine.enter(Cpu::leave_subroutine));
                report_jump();
            }
            answer != ALINE_EXCEPT
        }
        Vector::ILLEGAL => {
            if let (BKPT, Some(hook), true) = (opcode & !7, hooks.bkpt_ack, model != longword::Model::M68000)
            {
                hook(if model.is_32_bit() { u32::from(opcode & 7) } else { 0 });
            }
            hooks.illg.is_some_and(|hook| hook(opcode.into()) != 0)
        }
        _ => hooks.trap.is_some_and(|hook| hook((opcode & 15).into()) != 0),
    };
    spend(if is_done { HOOKED_CYCLES } else { cycles });
    if !is_done {
        with_machine(|machine| {
            if matches!(vector, Vector::A_LINE | Vector::ILLEGAL) {
                machine.cpu.set_pc(pc);
            }
            machine.enter(|cpu| cpu.enter_exception(vector));
        });
        report_jump();
    }
}

#[inline(always)]
fn handle_exit(exit: Exit) {
    match exit {
        Exit::Budget => {}
        Exit::Waiting => spend(SLICE.get().left.max(0)),
        Exit::Requested => report_reset(),
        Exit::Exception(Vector(number @ 25..=31)) => take_interrupt(number - 24),
        Exit::Exception(vector) => take_trap(vector),
        Exit::Halted => m68k_pulse_halt(),
    }
}

#[inline(never)]
fn report_reset() {
    if let (true, Some(hook)) = (IS_RESET_HOOK_DUE.take(), hooks::in_force().reset) {
        with_machine(|Machine { cpu, current, .. }| {
            *current = Instruction { pc: cpu.pc().wrapping_sub(2), opcode: RESET }
        });
        hook();
    }
}

/// Whether the instruction at `pc`, which has just run, counts as a jump for the `pc_changed` hook.
fn is_jump(cpu: &Cpu, pc: u32, opcode: u16) -> bool {
    let distance = cpu.pc().wrapping_sub(pc);
    match opcode {
        // Bcc, BRA and BSR count only with a 32-bit displacement, and only if taken.
        0x6000..0x7000 => opcode as u8 == 0xff && distance != 6,
        // FBcc, FDBcc and DBcc.
        0xf280..0xf300 | 0xf248..0xf250 => false,
        _ if opcode & 0xf0f8 == 0x50c8 => false,
        // RTE, RTD, RTS, RTR, JSR and JMP.
        0x4e73..=0x4e75 | 0x4e77 | 0x4e80..0x4f00 => true,
        // Any other instruction jumps only by taking an exception.
        _ => disassembly::read(cpu.model(), pc, |offset| {
            word_of_last_instruction(cpu, pc.wrapping_add(offset))
        })
        .is_none_or(|decoded| distance != decoded.length.into()),
    }
}

/// Runs one instruction or takes one interrupt, with the hooks that must see each.
#[inline(never)]
fn step() {
    let next_instruction = || {
        with_machine(|machine| {
            (!machine.is_idle() && !pins().interrupts(machine.cpu.sr())).then_some(machine.cpu.pc())
        })
        .flatten()
    };
    if let (Some(hook), Some(pc)) = (hooks::in_force().instruction, next_instruction()) {
        hook(pc);
    }
    let started = next_instruction();
    let Some(exit) = with_machine(|machine| machine.run(1)) else { return };
    if let (Some(pc), Exit::Budget | Exit::Requested) = (started, exit) {
        report_instruction(pc);
    }
    handle_exit(exit);
}

fn report_instruction(pc: u32) {
    let Some(opcode) = with_machine(|Machine { cpu, current, .. }| {
        *current = Instruction { pc, opcode: word_of_last_instruction(cpu, pc).into() };
        current.opcode as u16
    }) else {
        return;
    };
    let hooks = hooks::in_force();
    match (opcode, hooks.cmpild, hooks.rte) {
        // CMPI.L #value,Dn.
        (0x0c80..0x0c88, Some(hook), _) => {
            let words = with_machine(|machine| {
                [2, 4].map(|at| word_of_last_instruction(&machine.cpu, pc.wrapping_add(at)))
            });
            let [high, low] = words.unwrap_or_default().map(u32::from);
            hook(high << 16 | low, (opcode & 7).into());
        }
        (RTE, _, Some(hook)) => hook(),
        _ => {}
    }
    if hooks.pc_changed.is_some() && with_machine(|machine| is_jump(&machine.cpu, pc, opcode)) == Some(true) {
        report_jump();
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn m68k_execute(cycles: c_int) -> c_int {
    // A memory function cannot run the guest.
    let Some(reset_cycles) = with_machine(|machine| std::mem::take(&mut machine.reset_cycles)) else {
        return 0;
    };
    let frame = (&raw const reset_cycles).addr();
    let outer = SLICE.replace(Slice {
        length: cycles.into(),
        left: i64::from(cycles) - i64::from(reset_cycles),
        frame,
        is_engine_running: false,
    });
    // A slice that no reset has used up runs at least one instruction, as in Musashi.
    let mut goes_on = reset_cycles == 0 || SLICE.get().left > 0;
    while goes_on {
        match with_machine(|machine| (!machine.requirements.steps).then(|| machine.run(i64::MAX))) {
            Some(Some(exit)) => handle_exit(exit),
            Some(None) => step(),
            None => break,
        }
        goes_on = SLICE.get().left > 0;
    }
    let slice = SLICE.get();
    // A hook may have called us, unless the open slice is one that a hook has left by a throw or a `longjmp`.
    let is_nested = outer.frame != 0 && outer.frame != frame;
    // The client can still ask how the outermost slice has ended.
    SLICE.set(if is_nested { outer } else { Slice { frame: 0, ..slice } });
    saturated(slice.length - slice.left)
}

#[unsafe(no_mangle)]
extern "C" fn m68k_pulse_halt() {
    if context::with_pending(|other| other.is_halted = 1).is_none() {
        change(|machine| machine.is_halted = true);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn m68k_pulse_reset() -> c_int {
    if client().is_none() {
        print_error("m68k_init has not been called");
    }
    interrupts::set_pins(Pins::QUIET);
    if context::with_pending(context::Context::reset).is_none() {
        change(Machine::reset);
    }
    report_jump();
    exception_cycles(TYPE_IN_USE.get().model(), 0) as c_int
}
