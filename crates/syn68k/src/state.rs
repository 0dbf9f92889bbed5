//! `cpu_state`, and the copying of registers between that and the engine.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicI32, AtomicU8};

use longword::{Control, Cpu};

use crate::callbacks::Callback;

pub const TRACE: u16 = 0xc000;
pub const SUPERVISOR: u16 = 0x2000;
const MASTER: u16 = 0x1000;
pub const VECTORS: usize = 64;
const A7: usize = 15;

#[repr(C)]
pub struct TrapHandler {
    pub address: Cell<u32>,
    pub callback: Cell<Callback>,
}

/// The header's `CPUState`. The client changes it in any callback, and so each field is a cell.
#[repr(C)]
pub struct State {
    pub registers: Cell<[u32; 16]>,
    /// The opposite of Z, then N, C, V and X.
    flags: [Cell<i32>; 5],
    unused_addresses: [Cell<u32>; 2],
    pub interrupt_status: AtomicI32,
    unused_pointer: Cell<*mut c_void>,
    unused_stack: Cell<[usize; 16]>,
    unused_index: Cell<u32>,
    pub sr: Cell<u16>,
    /// The registers of [`CONTROLS`].
    controls: Cell<[u32; 6]>,
    pub interrupt_pending: [AtomicU8; 8],
    pub trap_handlers: [TrapHandler; VECTORS],
}

// SAFETY: by the crate's contract, other threads touch only the atomic fields.
unsafe impl Sync for State {}

const CONTROLS: [Control; 6] =
    [Control::Vbr, Control::Cacr, Control::Caar, Control::Usp, Control::Msp, Control::Isp];

#[unsafe(export_name = "cpu_state")]
// SAFETY: zeros are valid for every field.
pub static STATE: State = unsafe { std::mem::zeroed() };

/// SR's system byte and the control registers, as the engine has them. They seldom change, so they are compared
/// before they are copied.
#[derive(Clone, Copy)]
pub struct SupervisorState {
    sr: u16,
    controls: [u32; 6],
}

impl State {
    #[inline(always)]
    pub fn stack(&self) -> &Cell<u32> {
        &self.registers.as_array_of_cells()[A7]
    }

    #[inline(always)]
    fn control(&self, register: Control) -> &Cell<u32> {
        &self.controls.as_array_of_cells()[CONTROLS.iter().take_while(|&&other| other != register).count()]
    }

    #[inline(always)]
    pub fn vector_base(&self) -> &Cell<u32> {
        self.control(Control::Vbr)
    }

    #[inline(always)]
    pub fn condition_codes(&self) -> u8 {
        let [not_z, n, c, v, x] = self.flags.each_ref().map(|flag| u8::from(load_separately(flag) != 0));
        x << 4 | n << 3 | (not_z ^ 1) << 2 | v << 1 | c
    }

    /// Enters supervisor mode with no tracing, as an exception does.
    #[inline(always)]
    pub fn become_supervisor(&self) {
        let sr = self.sr.get();
        if sr & (TRACE | SUPERVISOR) == SUPERVISOR {
            return;
        }
        self.sr.set(sr & !TRACE | SUPERVISOR);
        if sr & SUPERVISOR == 0 {
            let stack = self.control(if sr & MASTER == 0 { Control::Isp } else { Control::Msp });
            self.control(Control::Usp).set(self.stack().replace(stack.get()));
        }
    }

    /// Copies the registers to the engine, and keeps `known` up to date.
    #[inline(always)]
    pub fn copy_to(&self, cpu: &mut Cpu, known: &mut SupervisorState) {
        let controls = self.controls.as_array_of_cells().iter().zip(known.controls);
        let difference = controls.fold(u32::from(self.sr.get() ^ known.sr), |bits, (now, old)| {
            bits | (load_separately(now) ^ old)
        });
        if difference != 0 {
            *known = self.copy_supervisor_state_to(cpu);
        }
        copy(Cell::from_mut(cpu.registers_mut()).as_array_of_cells(), self.registers.as_array_of_cells());
        cpu.set_ccr(self.condition_codes());
    }

    #[inline(never)]
    pub fn copy_supervisor_state_to(&self, cpu: &mut Cpu) -> SupervisorState {
        cpu.set_sr(self.sr.get());
        CONTROLS
            .into_iter()
            .zip(self.controls.get())
            .for_each(|(register, value)| cpu.set_control(register, value));
        SupervisorState { sr: self.sr.get(), controls: self.controls.get() }
    }

    /// Copies the registers back from the engine, and keeps `known` up to date.
    #[inline(always)]
    pub fn copy_from(&self, cpu: &mut Cpu, known: &mut SupervisorState) {
        let sr = cpu.sr();
        copy(self.registers.as_array_of_cells(), Cell::from_mut(cpu.registers_mut()).as_array_of_cells());
        let flags = [!sr & 4, sr & 8, sr & 1, sr & 2, sr & 16];
        self.flags.iter().zip(flags).for_each(|(flag, bit)| flag.set((bit != 0).into()));
        // ISP, the last control register, may stay out of date while A7 stands for it, as the header says.
        let is_known = |index: usize| cpu.control(CONTROLS[index]) == known.controls[index];
        let has_changed = !(is_known(0) && is_known(1) && is_known(2) && is_known(3) && is_known(4));
        if sr & 0xff00 != known.sr || known.sr & (SUPERVISOR | MASTER) != SUPERVISOR || has_changed {
            self.copy_supervisor_state_from(cpu, known);
        }
    }

    #[inline(never)]
    fn copy_supervisor_state_from(&self, cpu: &Cpu, known: &mut SupervisorState) {
        *known = SupervisorState {
            sr: cpu.sr() & 0xff00,
            controls: CONTROLS.map(|register| cpu.control(register)),
        };
        self.sr.set(known.sr);
        self.controls.set(known.controls);
    }
}

/// Reads a field by a load of its own. A wider load would miss store forwarding from the stores that set its parts.
#[inline(always)]
fn load_separately<T: Copy>(field: &Cell<T>) -> T {
    // SAFETY: it is a cell's own pointer.
    unsafe { field.as_ptr().read_volatile() }
}

#[inline(always)]
fn copy(to: &[Cell<u32>; 16], from: &[Cell<u32>; 16]) {
    to.iter().zip(from).for_each(|(to, from)| to.set(load_separately(from)));
}
