//! The engine's CPU, kept in step with what the client changes in place.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int};

use longword::{Config, Cpu, Error, Model, Stop, Vector};

use crate::callbacks::{Callback, Slots, slots};
use crate::state::{STATE, SUPERVISOR, SupervisorState, VECTORS};
use crate::windows::{Addressing, Mapped};
use crate::{Global, interrupts, print_error};

pub struct Engine {
    pub cpu: Cpu,
    addressing: Addressing,
    windows: Mapped,
    supervisor_state: SupervisorState,
    /// The breakpoints that the CPU has, in order of address.
    pub breakpoints: Vec<u32>,
}

static ENGINE: Global<RefCell<Option<Engine>>> = Global(RefCell::new(None));

/// `None` before `initialize_68k_emulator`, or if the engine is in use, so `body` should call no client code.
#[inline(always)]
pub fn with_engine<T>(body: impl FnOnce(&mut Engine) -> T) -> Option<T> {
    ENGINE.try_borrow_mut().ok()?.as_mut().map(body)
}

impl Engine {
    fn new(addressing: Addressing) -> Result<Self, Error> {
        let config = Config::new(Model::M68LC040).addresses_of_24_bits(addressing == Addressing::Bits24);
        let mut cpu = Cpu::new(config.host_flushes(true))?;
        for vector in (1..=7).map(Vector::autovector).chain([Vector::A_LINE, Vector::F_LINE]) {
            cpu.stop_at_exception(vector);
        }
        interrupts::connect(cpu.remote());
        let supervisor_state = STATE.copy_supervisor_state_to(&mut cpu);
        Ok(Self { cpu, addressing, windows: Mapped::default(), supervisor_state, breakpoints: Vec::new() })
    }

    #[inline(always)]
    fn sync_windows(&mut self) {
        if !self.windows.is_current(self.addressing) {
            self.remap();
        }
    }

    #[cold]
    fn remap(&mut self) {
        self.windows.update(&mut self.cpu, self.addressing);
        if !Slots::locate(self.addressing) {
            print_error("no window shows callback_dummy_address_space");
        }
    }

    /// Runs `body` with the client's registers and `pc` in the CPU, and then copies the registers back.
    #[inline(always)]
    pub fn with_registers<T>(&mut self, pc: u32, body: impl FnOnce(&mut Cpu) -> T) -> T {
        self.sync_windows();
        STATE.copy_to(&mut self.cpu, &mut self.supervisor_state);
        self.cpu.set_pc(pc);
        let result = body(&mut self.cpu);
        STATE.copy_from(&mut self.cpu, &mut self.supervisor_state);
        result
    }

    /// Reports a double fault and replaces the halted CPU, so that the client can still call other guest code.
    #[cold]
    pub fn restart(&mut self, stop: Stop) {
        print_error(stop);
        match Self::new(self.addressing) {
            Ok(engine) => *self = engine,
            Err(error) => print_error(error),
        }
    }
}

/// # Safety
/// `vectors` is null, or points to 64 long words.
unsafe fn initialize(addressing: Addressing, vectors: *mut u32) {
    STATE.sr.set(SUPERVISOR);
    Slots::locate(addressing);
    // A table that no window shows is of no use, but a guest that takes no exception needs none.
    STATE.vector_base().set(addressing.find(vectors.addr() as u64).unwrap_or(0));
    for (vector, handler) in STATE.trap_handlers.iter().enumerate() {
        handler.address.set(slots().of_vector(vector));
        handler.callback.set(Callback::NONE);
    }
    if !vectors.is_null() {
        let table = STATE.trap_handlers.each_ref().map(|handler| handler.address.get().to_be());
        // SAFETY: as the caller says.
        unsafe { vectors.cast::<[u32; VECTORS]>().write_unaligned(table) };
    }
    ENGINE.replace(Engine::new(addressing).map_err(print_error).ok());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn initialize_68k_emulator(
    _: Option<extern "C" fn(c_int)>,
    _: c_int,
    vectors: *mut u32,
    _: u32,
) {
    // SAFETY: the crate's contract.
    unsafe { initialize(Addressing::Bits32, vectors) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn initialize_68k_emulator_24(
    _: Option<extern "C" fn(c_int)>,
    _: c_int,
    vectors: *mut u32,
    _: u32,
) {
    // SAFETY: the crate's contract.
    unsafe { initialize(Addressing::Bits24, vectors) }
}

#[unsafe(no_mangle)]
extern "C" fn destroy_blocks(address: u32, bytes: u32) -> std::ffi::c_ulong {
    with_engine(|engine| {
        engine.sync_windows();
        engine.cpu.flush_code(address, bytes);
    });
    0
}

#[unsafe(no_mangle)]
extern "C" fn destroy_blocks_with_checksum_mismatch(address: u32, bytes: u32) -> std::ffi::c_ulong {
    destroy_blocks(address, bytes)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dump_profile(path: *const c_char) {
    let Some(counters) =
        with_engine(|engine| format!("{}\n", engine.cpu.stats())).filter(|_| !path.is_null())
    else {
        return;
    };
    // SAFETY: the crate's contract.
    let path = unsafe { CStr::from_ptr(path) }.to_string_lossy();
    std::fs::write(&*path, counters).unwrap_or_else(|error| print_error(format_args!("{path}: {error}")));
}
