//! The client's memory: its functions as a device at every address, and what it declares as banks over that.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use longword::{Bus, BusError, Control, Cpu, Device, Error, Permission, Vector, Width};

use crate::client::{Client, client};
use crate::machine::{Machine, View, change, lend_bus, view};
use crate::{Global, hooks, print_error, registers};

/// More words than the longest instruction has.
const RECENT_WORDS: usize = 16;

/// A record of the current instruction's accesses. It keeps the fetched words, since the client would see a second
/// read.
pub struct AccessLog {
    /// The words of code that the memory functions have given, by their address.
    words: [Cell<u16>; RECENT_WORDS],
    /// The address of the last of them.
    pub last_fetch: Cell<u32>,
    /// What the next access belongs to. Only `Functions<true>` keeps it up to date.
    cause: Cell<Cause>,
    /// Whether `m68k_pulse_bus_error` has been called during this access.
    has_bus_error: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    /// The instruction that has been fetched here, unless the PC has moved on.
    Instruction {
        pc: u32,
        is_supervisor: bool,
    },
    Reset,
    /// Whatever follows a write or a bus error, such as the frame and the vector of an exception.
    Other,
}

pub static ACCESS_LOG: Global<AccessLog> = Global(AccessLog {
    words: [const { Cell::new(0) }; _],
    last_fetch: Cell::new(0),
    cause: Cell::new(Cause::Other),
    has_bus_error: Cell::new(false),
});

impl AccessLog {
    /// The word of code that the memory functions last gave for an address.
    #[inline(always)]
    pub fn word(&self, address: u32) -> &Cell<u16> {
        &self.words[address as usize / 2 % RECENT_WORDS]
    }

    #[inline(always)]
    fn outcome<T>(&self, value: T) -> Result<T, BusError> {
        if self.has_bus_error.get() { Err(self.take_bus_error()) } else { Ok(value) }
    }

    #[cold]
    fn take_bus_error(&self) -> BusError {
        self.has_bus_error.set(false);
        self.cause.set(Cause::Other);
        BusError
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    Data = 1,
    Program = 2,
}

/// The memory functions, as a device at `base`. `DETAILED` adds the hooks for function codes and `TAS`, and
/// `M68K_SEPARATE_READS`.
#[derive(Clone, Copy)]
struct Functions<const DETAILED: bool> {
    client: &'static Client,
    base: u32,
}

/// The bit of a function code that stands for supervisor mode.
const SUPERVISOR: u32 = 4;

fn privilege(bus: &Bus) -> u32 {
    u32::from(bus.sr() >> 11) & SUPERVISOR
}

/// Has the reads of `reset` go to the supervisor's program space.
pub fn reading_reset_vectors<T>(reset: impl FnOnce() -> T) -> T {
    ACCESS_LOG.cause.set(Cause::Reset);
    let result = reset();
    ACCESS_LOG.cause.set(Cause::Other);
    result
}

/// The first word of the instruction that makes this access, or zero if none does.
fn opcode(bus: &Bus) -> u16 {
    match ACCESS_LOG.cause.get() {
        Cause::Instruction { pc, .. } if pc == bus.pc() => registers::word_of_instruction(bus, pc),
        _ => 0,
    }
}

/// Whether this is the access of a `MOVES` that takes its function code from `register`.
fn is_moves(bus: &Bus, register: Control) -> bool {
    let opcode = opcode(bus);
    let writes = || registers::word_of_instruction(bus, bus.pc().wrapping_add(2)) & 0x800 != 0;
    opcode & 0xff00 == 0x0e00
        && opcode & 0xc0 != 0xc0
        && matches!(ACCESS_LOG.cause.get(), Cause::Instruction { is_supervisor: true, .. })
        && writes() == (register == Control::Dfc)
}

/// Calls the hook for function codes. `alternate` is the register that `MOVES` would use.
fn report_function_code(bus: &Bus, space: Space, alternate: Option<Control>) {
    let Some(hook) = hooks::in_force().fc else { return };
    hook(match alternate.filter(|&register| is_moves(bus, register)) {
        Some(register) => bus.control(register),
        None if ACCESS_LOG.cause.get() == Cause::Reset => SUPERVISOR | Space::Program as u32,
        None => privilege(bus) | space as u32,
    });
}

impl<const DETAILED: bool> Device for Functions<DETAILED> {
    fn read(&mut self, _: u32, _: Width) -> Result<u32, BusError> {
        Err(BusError)
    }

    fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
        Err(BusError)
    }

    #[inline(always)]
    fn fetch_on(&mut self, bus: &mut Bus, offset: u32) -> Result<u32, BusError> {
        let (address, mut read) = (self.base + offset, self.client.read[1]);
        ACCESS_LOG.last_fetch.set(address);
        lend_bus(bus, || {
            if DETAILED {
                ACCESS_LOG.cause.set(Cause::Instruction { pc: bus.pc(), is_supervisor: privilege(bus) != 0 });
                report_function_code(bus, Space::Program, None);
                read = self.client.fetch.unwrap_or(read);
            }
            let word = read(address);
            ACCESS_LOG.word(address).set(word as u16);
            ACCESS_LOG.outcome(word)
        })
    }

    #[inline(always)]
    fn read_on(&mut self, bus: &mut Bus, offset: u32, width: Width) -> Result<u32, BusError> {
        let mut read = self.client.read[width as usize / 2];
        lend_bus(bus, || {
            if DETAILED {
                // The source is (d16,PC) or (d8,PC,Xn).
                let is_relative = opcode(bus) & 0x3e == 0x3a;
                report_function_code(
                    bus,
                    if is_relative { Space::Program } else { Space::Data },
                    Some(Control::Sfc),
                );
                if let (Cause::Reset, Width::Long, Some(fetch)) =
                    (ACCESS_LOG.cause.get(), width, self.client.fetch)
                {
                    let [high, low] = [0, 2].map(|at| fetch(self.base + offset + at) & 0xffff);
                    return ACCESS_LOG.outcome(high << 16 | low);
                }
                read = self.client.read_relative[width as usize / 2].filter(|_| is_relative).unwrap_or(read);
            }
            ACCESS_LOG.outcome(read(self.base + offset))
        })
    }

    #[inline(always)]
    fn write_on(&mut self, bus: &mut Bus, offset: u32, width: Width, value: u32) -> Result<(), BusError> {
        lend_bus(bus, || {
            if DETAILED {
                let is_tas = width == Width::Byte && opcode(bus) & 0xffc0 == 0x4ac0;
                if is_tas && hooks::in_force().tas.is_some_and(|may_write| may_write() == 0) {
                    return ACCESS_LOG.outcome(());
                }
                report_function_code(bus, Space::Data, Some(Control::Dfc));
                ACCESS_LOG.cause.set(Cause::Other);
            }
            self.client.write[width as usize / 2](self.base + offset, value);
            ACCESS_LOG.outcome(())
        })
    }
}

/// A range that the client has declared, or has given back to its functions.
#[derive(Clone, Copy)]
pub struct Declaration {
    start: u32,
    last: u32,
    bytes: Option<(NonNull<u8>, Permission)>,
}

fn map_functions<const DETAILED: bool>(cpu: &mut Cpu, start: u32, length: u32) -> Result<(), Error> {
    let Some(client) = client() else { return Ok(()) };
    let mut from_zero = Functions::<DETAILED> { client, base: 0 };
    cpu.on_rom_write(move |bus, address, width, value| from_zero.write_on(bus, address, width, value));
    cpu.uncover(start, length)?;
    cpu.map_device(start, length, Functions { base: start, ..from_zero })
}

/// Maps as much of a declaration as the CPU has addresses for.
fn map(machine: &mut Machine, Declaration { start, last, bytes }: Declaration) {
    let Some(span) = last.min(machine.cpu_type.address_mask()).checked_sub(start) else { return };
    let (cpu, sees_accesses) = (&mut machine.cpu, machine.requirements.sees_accesses);
    let mapped = match bytes.filter(|_| !sees_accesses) {
        // SAFETY: the client keeps what it has declared valid.
        Some((bytes, permission)) => unsafe { cpu.map_host_bank(start, span + 1, bytes, permission) },
        None if sees_accesses || client().is_some_and(|client| client.fetch.is_some()) => {
            map_functions::<true>(cpu, start, span + 1)
        }
        None => map_functions::<false>(cpu, start, span + 1),
    };
    mapped.unwrap_or_else(print_error);
}

pub fn map_all(machine: &mut Machine) {
    // No length covers all 4 GiB.
    let halves = [0, 1 << 31].map(|start| Declaration { start, last: start + (u32::MAX >> 1), bytes: None });
    for declaration in [&halves[..], &machine.declarations].concat() {
        map(machine, declaration);
    }
}

fn declare(start: u32, length: u32, bytes: *mut c_void, permission: Permission) -> c_int {
    let Some(last) = length.checked_sub(1).and_then(|span| start.checked_add(span)) else { return 0 };
    let declaration = Declaration { start, last, bytes: NonNull::new(bytes.cast()).zip(Some(permission)) };
    change(move |machine| {
        machine.declarations.retain(|old| old.start < start || old.last > last);
        machine.declarations.push(declaration);
        map(machine, declaration);
    });
    1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn m68k_declare_ram(address: u32, length: u32, bytes: *mut c_void) -> c_int {
    declare(address, length, bytes, Permission::ReadWrite)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn m68k_declare_rom(address: u32, length: u32, bytes: *const c_void) -> c_int {
    declare(address, length, bytes.cast_mut(), Permission::Read)
}

#[unsafe(no_mangle)]
extern "C" fn m68k_code_changed(address: u32, length: u32) {
    change(move |machine| machine.cpu.flush_code(address, length));
}

#[unsafe(no_mangle)]
extern "C" fn m68k_pulse_bus_error() {
    view(|view| match view {
        View::Bus(_) => ACCESS_LOG.has_bus_error.set(true),
        View::Machine(machine) => machine.enter(|cpu| cpu.enter_exception(Vector::BUS_ERROR)),
        View::Nothing => {}
    });
}
