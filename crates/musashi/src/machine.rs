//! The one CPU behind the interface. In the middle of an instruction only its bus can be reached, so changes are
//! deferred.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

use longword::{Action, Bus, Config, Control, Cpu, Error, Model, Register, Vector};
use longword_isa::exception_cycles;

use crate::client::client;
use crate::hooks::{self, Requirements};
use crate::memory::{self, Declaration};
use crate::registers::{CPU_TYPE, TYPE_IN_USE};
use crate::{Global, context, interrupts, print_error, slice};

/// One of the header's `M68K_CPU_TYPE_` numbers, other than the invalid one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CpuType(u32);

impl CpuType {
    pub const M68000: Self = Self(1);
    /// A 68010 with 32 address lines comes closest to it.
    const SCC68070: Self = Self(10);

    pub fn new(number: u32) -> Option<Self> {
        (1..=Self::SCC68070.0).contains(&number).then_some(Self(number))
    }

    pub fn number(self) -> u32 {
        self.0
    }

    pub fn model(self) -> Model {
        use Model::*;
        [M68000, M68010, M68EC020, M68020, M68EC030, M68030, M68EC040, M68LC040, M68040, M68010]
            [self.0 as usize - 1]
    }

    pub fn address_mask(self) -> u32 {
        if self == Self::SCC68070 { u32::MAX } else { u32::MAX >> (32 - self.model().address_bits()) }
    }
}

/// The address and the first word of an instruction.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Instruction {
    pub pc: u32,
    pub opcode: u32,
}

pub struct Machine {
    pub cpu: Cpu,
    pub cpu_type: CpuType,
    /// The CPUs of the other types that have been used, since a client may switch contexts in each slice.
    spare_cpus: Vec<(CpuType, Cpu)>,
    /// Oldest first. A later one lies over an earlier one.
    pub declarations: Vec<Declaration>,
    /// What the hooks required when the CPU was last set up for them.
    pub requirements: Requirements,
    /// What `M68K_REG_PPC` and `M68K_REG_IR` give between runs of the engine.
    pub current: Instruction,
    pub is_halted: bool,
    /// The cycles of a reset, which the next slice pays.
    pub reset_cycles: u32,
}

/// It is borrowed while the engine runs, and the only code of the client's that runs then is an access.
static MACHINE: Global<RefCell<Option<Machine>>> = Global(RefCell::new(None));
/// The bus, during an access.
static BUS: Global<Cell<Option<NonNull<Bus<'static>>>>> = Global(Cell::new(None));

type Change = Box<dyn FnOnce(&mut Machine)>;
/// The changes that the client has asked for in the middle of the current instruction.
static DEFERRED: Global<RefCell<Vec<Change>>> = Global(RefCell::new(Vec::new()));

/// Set when the guest has run `RESET`, until the hook has been called.
pub static IS_RESET_HOOK_DUE: Global<Cell<bool>> = Global(Cell::new(false));

fn new_cpu(cpu_type: CpuType) -> Result<Cpu, Error> {
    let is_strict = client().is_some_and(|client| client.takes_address_errors != 0);
    let config = Config::new(cpu_type.model())
        .addresses_of_24_bits(cpu_type.address_mask() != u32::MAX)
        .misaligned_data(cpu_type.model().is_32_bit() || !is_strict)
        .host_flushes(true);
    let mut cpu = Cpu::new(config)?;
    (1..=7).for_each(|level| cpu.stop_at_exception(Vector::autovector(level)));
    if client().is_none_or(|client| client.traces == 0) {
        cpu.on_exception(Vector::TRACE, |cpu, _| {
            // The engine has counted an exception that the client does not have.
            slice::spend(-i64::from(exception_cycles(cpu.model(), Vector::TRACE.0)));
            Action::Resume
        });
    }
    Ok(cpu)
}

fn copy_registers(from: &mut Cpu, to: &mut Cpu) {
    to.set_sr(from.sr());
    to.set_pc(from.pc());
    Control::ALL.iter().for_each(|&register| to.set_control(register, from.control(register)));
    Register::ALL.into_iter().for_each(|register| to.set_register(register, from.register(register)));
    (0..8).for_each(|number| to.set_float_register(number, from.float_register(number)));
}

impl Machine {
    #[cold]
    fn new() -> Result<Self, Error> {
        let mut machine = Self {
            cpu: new_cpu(CpuType::M68000)?,
            cpu_type: CpuType::M68000,
            spare_cpus: Vec::new(),
            declarations: Vec::new(),
            requirements: Requirements::default(),
            current: Instruction::default(),
            is_halted: false,
            reset_cycles: 0,
        };
        machine.set_up();
        Ok(machine)
    }

    /// Brings a CPU that has not been in use up to date.
    fn set_up(&mut self) {
        interrupts::connect(self.cpu.remote(), interrupts::pins());
        TYPE_IN_USE.set(self.cpu_type);
        memory::map_all(self);
        self.stop_for_hooks();
    }

    fn stop_for_hooks(&mut self) {
        let Requirements { a_line, traps, illegal, reset, .. } = self.requirements;
        let traps = (0..16).map(|number| (Vector::trap(number), traps));
        for (vector, is_hooked) in traps.chain([(Vector::A_LINE, a_line), (Vector::ILLEGAL, illegal)]) {
            if is_hooked {
                self.cpu.stop_at_exception(vector);
            } else {
                self.cpu.remove_handler(vector);
            }
        }
        let remote = self.cpu.remote();
        self.cpu.on_reset_instruction(move || {
            if reset {
                IS_RESET_HOOK_DUE.set(true);
                remote.stop();
            }
        });
    }

    /// Sets the engine up for the hooks that are now in force.
    pub fn apply_hooks(&mut self) {
        let old = std::mem::replace(&mut self.requirements, hooks::in_force().requirements());
        if old.sees_accesses != self.requirements.sees_accesses {
            memory::map_all(self);
        }
        if old != self.requirements {
            self.stop_for_hooks();
        }
    }

    /// Switches to a CPU of another type, which gets the registers of this one.
    pub fn set_type(&mut self, cpu_type: CpuType) {
        if cpu_type != self.cpu_type {
            let known = self.spare_cpus.iter().position(|&(other, _)| other == cpu_type);
            let cpu =
                known.map_or_else(|| new_cpu(cpu_type), |index| Ok(self.spare_cpus.swap_remove(index).1));
            // A halted CPU is not kept, since it would miss the reset that ends the halt.
            if let Some(old) = self.replace(cpu_type, cpu).filter(|_| !self.is_halted) {
                self.spare_cpus.push(old);
            }
        }
    }

    /// Gives the CPU the state of a new one.
    pub fn clear(&mut self) {
        new_cpu(self.cpu_type).and_then(|new| self.cpu.restore(&new.save())).unwrap_or_else(print_error);
    }

    pub fn reset(&mut self) {
        self.is_halted = memory::reading_reset_vectors(|| self.cpu.reset()).is_err();
        self.reset_cycles = exception_cycles(self.cpu.model(), 0);
        // The engine has dropped any edge that has come since the client asked for this.
        interrupts::set_pins(interrupts::pins());
    }

    /// Whether it is halted, or has run `STOP`.
    pub fn is_idle(&self) -> bool {
        self.is_halted || self.cpu.is_waiting()
    }

    /// Makes the CPU again, under the options of the client that `m68k_init` has just named.
    pub fn adopt_client(&mut self) {
        self.spare_cpus.clear();
        self.replace(self.cpu_type, new_cpu(self.cpu_type));
    }

    fn replace(&mut self, cpu_type: CpuType, cpu: Result<Cpu, Error>) -> Option<(CpuType, Cpu)> {
        let mut cpu = cpu.map_err(print_error).ok()?;
        copy_registers(&mut self.cpu, &mut cpu);
        let old = (std::mem::replace(&mut self.cpu_type, cpu_type), std::mem::replace(&mut self.cpu, cpu));
        self.set_up();
        Some(old)
    }

    /// Makes the changes that were deferred during the instruction that has just ended.
    #[inline(always)]
    pub fn apply_deferred(&mut self) {
        if !DEFERRED.borrow().is_empty() {
            self.drain_deferred();
        }
    }

    #[inline(never)]
    fn drain_deferred(&mut self) {
        // A reset reads memory, and so may bring more.
        while !DEFERRED.borrow().is_empty() {
            DEFERRED.take().into_iter().for_each(|change| change(self));
        }
    }
}

/// The machine, as far as it can be reached just now.
pub enum View<'a, 'b> {
    Machine(&'a mut Machine),
    Bus(&'a Bus<'b>),
    /// The host had no memory to create the machine.
    Nothing,
}

impl View<'_, '_> {
    /// Has the engine return when the current instruction ends.
    pub fn stop_run(&self) {
        if let Self::Bus(bus) = self {
            bus.stop();
        }
    }
}

/// Makes `bus` what the client reaches while `access` runs.
#[inline(always)]
pub fn lend_bus<T>(bus: &Bus, access: impl FnOnce() -> T) -> T {
    BUS.set(Some(NonNull::from(bus).cast()));
    let result = access();
    BUS.set(None);
    result
}

/// Not inlined, so that a whole machine does not swell the stack frame of each caller.
#[cold]
#[inline(never)]
fn create(place: &mut Option<Machine>) {
    *place = Machine::new().map_err(print_error).ok();
}

/// Gives `body` as much of the machine as can be reached now. It must call none of the client's code, except
/// by way of the engine.
#[inline(always)]
pub fn view<T>(body: impl FnOnce(View) -> T) -> T {
    let mut borrowed = MACHINE.try_borrow_mut();
    if let Ok(machine) = &mut borrowed
        && machine.is_none()
    {
        create(machine);
    }
    body(match &mut borrowed {
        Ok(machine) => machine.as_mut().map_or(View::Nothing, View::Machine),
        // SAFETY: the pointer is set only while `lend_bus` holds the reference.
        Err(_) => BUS.get().map_or(View::Nothing, |bus| View::Bus(unsafe { bus.as_ref() })),
    })
}

/// Gives `body` the whole machine. `None` in the middle of an instruction.
#[inline(always)]
pub fn with_machine<T>(body: impl FnOnce(&mut Machine) -> T) -> Option<T> {
    view(|view| {
        let View::Machine(machine) = view else { return None };
        let result = body(machine);
        machine.apply_deferred();
        Some(result)
    })
}

/// Makes a change now, or else when the current instruction ends.
pub fn change(change: impl FnOnce(&mut Machine) + 'static) {
    view(|view| match view {
        View::Machine(machine) => {
            change(machine);
            machine.apply_deferred();
        }
        View::Bus(bus) => {
            DEFERRED.borrow_mut().push(Box::new(change));
            bus.stop();
        }
        View::Nothing => {}
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn m68k_set_cpu_type(number: u32) {
    if let Some(cpu_type) = CpuType::new(number)
        && context::with_pending(|other| other.set(CPU_TYPE, number)).is_none()
    {
        change(move |machine| machine.set_type(cpu_type));
    }
}
