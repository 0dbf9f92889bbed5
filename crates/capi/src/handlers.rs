//! Calls from the guest to the host.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use longword::{AccessKind, Cpu};

use crate::arguments::{User, bad, number, required, to_vector};
use crate::handle::{CpuPointer, change, with_cpu};
use crate::status::{Outcome, Status};

/// Some vector numbers. Any from 0 to 255 may be used.
#[repr(u32)]
#[expect(missing_docs, reason = "Motorola's names")]
pub enum Vector {
    BusError = 2,
    AddressError = 3,
    Illegal = 4,
    ZeroDivide = 5,
    Chk = 6,
    Trapcc = 7,
    Privilege = 8,
    Trace = 9,
    ALine = 10,
    FLine = 11,
    FormatError = 14,
    /// Add the level of the interrupt.
    Autovector = 24,
    /// Add the number of the `TRAP`.
    Trap = 32,
}

/// What an access was for.
#[derive(Clone, Copy, Default)]
#[repr(u32)]
pub enum Access {
    /// The exception is no bus error or address error.
    #[default]
    None = 0,
    /// Reading data.
    Read,
    /// Writing data.
    Write,
    /// Reading an instruction.
    Fetch,
}

impl From<AccessKind> for Access {
    fn from(kind: AccessKind) -> Self {
        match kind {
            AccessKind::Read => Self::Read,
            AccessKind::Write => Self::Write,
            AccessKind::Fetch => Self::Fetch,
        }
    }
}

/// An exception and its cause.
#[derive(Default)]
#[repr(C)]
pub struct Exception {
    /// Which exception it is.
    pub vector: u32,
    /// The address of the instruction that caused it or, for an interrupt, of the next one.
    pub pc: u32,
    /// That instruction's first word. Zero for an interrupt, or if the word could not be fetched.
    pub opcode: u32,
    /// The access that failed, if one did.
    pub access: Access,
    /// Its first bad byte.
    pub address: u32,
    /// Its width.
    pub bytes: u32,
}

impl From<&longword::Exception> for Exception {
    #[inline]
    fn from(exception: &longword::Exception) -> Self {
        let (access, address, bytes) = exception
            .access
            .map_or((Access::None, 0, 0), |access| (access.kind.into(), access.address, access.bytes.into()));
        let (vector, opcode) = (exception.vector.0.into(), exception.opcode.into());
        Self { vector, pc: exception.pc, opcode, access, address, bytes }
    }
}

/// What a handler wants done when it returns. Any other number stops the run.
#[repr(u32)]
pub enum Action {
    /// Go on at the PC.
    Resume = 0,
    /// End the run. The next one goes on at the PC.
    Stop,
    /// Leave it to the guest, as if the host had nothing there.
    Decline,
}

/// Takes an exception. It may use all of the CPU but `longword_free`, and call back into the guest.
pub type Handler = Option<
    unsafe extern "C" fn(
        cpu: CpuPointer,
        exception: *const Exception,
        user: *mut c_void,
    ) -> MaybeUninit<Action>,
>;

/// A subroutine that the host implements. It may do what a `longword_handler` may.
pub type Function = Option<unsafe extern "C" fn(cpu: CpuPointer, user: *mut c_void) -> MaybeUninit<Action>>;

/// Gives the vector of an interrupt that is being taken. It may use a `longword_remote`, but not the CPU.
pub type AcknowledgeCallback = Option<unsafe extern "C" fn(user: *mut c_void, level: u32) -> u8>;

/// Resets the host's devices. It may use a `longword_remote`, but not the CPU.
pub type ResetCallback = Option<unsafe extern "C" fn(user: *mut c_void)>;

/// The host code that was made for one guest instruction.
#[repr(C)]
pub struct Piece {
    /// False for a region's rarely run exits.
    pub has_guest_address: bool,
    /// The instruction's address.
    pub guest_address: u32,
    /// Where the host code runs.
    pub host_address: u64,
    /// The host code, before its jumps to other regions are patched.
    pub code: *const u8,
    /// Its length, which may be 0.
    pub length: usize,
}

/// Takes a new region of native code. The pieces are valid until it returns. It may not use the CPU.
pub type TranslationCallback =
    Option<unsafe extern "C" fn(user: *mut c_void, pieces: *const Piece, count: usize)>;

/// Runs a handler or a function of the embedder's, which may use the CPU meanwhile.
#[inline]
pub(crate) fn call(
    pointer: CpuPointer,
    cpu: &mut Cpu,
    host: impl FnOnce() -> MaybeUninit<Action>,
) -> longword::Action {
    const RESUME: u32 = Action::Resume as u32;
    const DECLINE: u32 = Action::Decline as u32;
    match number(pointer.lend(cpu, host)) {
        RESUME => longword::Action::Resume,
        DECLINE => longword::Action::Decline,
        _ => longword::Action::Stop,
    }
}

fn adapt_handler(
    pointer: CpuPointer,
    handler: Handler,
    user: *mut c_void,
) -> Outcome<impl Fn(&mut Cpu, &longword::Exception) -> longword::Action + Send + Sync> {
    let (handler, user) = (required(handler, "handler")?, User(user));
    Ok(move |cpu: &mut Cpu, exception: &longword::Exception| {
        // SAFETY: the embedder gave us the function for this.
        call(pointer, cpu, || unsafe { handler(pointer, &exception.into(), user.get()) })
    })
}

pub(crate) fn adapt_function(
    pointer: CpuPointer,
    function: Function,
    user: *mut c_void,
) -> Outcome<impl Fn(&mut Cpu) -> longword::Action + Send + Sync> {
    let (function, user) = (required(function, "function")?, User(user));
    // SAFETY: the embedder gave us the function for this.
    Ok(move |cpu: &mut Cpu| call(pointer, cpu, || unsafe { function(pointer, user.get()) }))
}

/// Makes `handler` take an exception in place of the guest, whatever the vector table holds.
///
/// No frame is stacked and the mode does not change. The PC is after the instruction for `TRAP`, A-line
/// and the other traps, and at the instruction, which has had no effect, for a fault or an illegal or F-line one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_on_exception(
    cpu: CpuPointer,
    vector: u32,
    handler: Handler,
    user: *mut c_void,
) -> Status {
    with_cpu(cpu, |inner| {
        inner.on_exception(to_vector(vector)?, adapt_handler(cpu, handler, user)?);
        Ok(())
    })
}

/// Makes an exception end the run, like a handler that answers `LONGWORD_ACTION_STOP`, but faster.
#[unsafe(no_mangle)]
pub extern "C" fn longword_stop_at_exception(cpu: CpuPointer, vector: u32) -> Status {
    with_cpu(cpu, |cpu| to_vector(vector).map(|vector| cpu.stop_at_exception(vector)))
}

/// Like `longword_on_exception`, but the guest may replace the handler, and chain to it. The guest address
/// `entry`, which needs no memory, is written to the vector table and stands for the handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_install_handler(
    cpu: CpuPointer,
    vector: u32,
    entry: u32,
    handler: Handler,
    user: *mut c_void,
) -> Status {
    with_cpu(cpu, |inner| {
        Ok(inner.install_handler(to_vector(vector)?, entry, adapt_handler(cpu, handler, user)?)?)
    })
}

/// A fast path for one system call: `TRAP #number` with `question` in D0 only puts `answer` there, and no
/// handler runs. A CPU has one such answer, and a new question throws away all translations.
#[unsafe(no_mangle)]
pub extern "C" fn longword_answer_trap(cpu: CpuPointer, number: u32, question: u32, answer: u32) -> Status {
    with_cpu(cpu, |cpu| {
        if number > 15 {
            return Err(bad(format!("there is no TRAP #{number}")));
        }
        cpu.answer_trap(number as u8, question, answer);
        Ok(())
    })
}

/// Gives an exception back to the guest. The vector table stays as it is.
#[unsafe(no_mangle)]
pub extern "C" fn longword_remove_handler(cpu: CpuPointer, vector: u32) -> Status {
    with_cpu(cpu, |cpu| to_vector(vector).map(|vector| cpu.remove_handler(vector)))
}

/// Makes `function` a subroutine at a guest address, which needs no memory. It runs with the return address
/// on top of the stack. If it leaves the PC alone, the guest then returns as by `RTS`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_define_function(
    cpu: CpuPointer,
    address: u32,
    function: Function,
    user: *mut c_void,
) -> Status {
    with_cpu(cpu, |inner| {
        inner.define_function(address, adapt_function(cpu, function, user)?);
        Ok(())
    })
}

/// Removes the host function at `address`, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn longword_remove_function(cpu: CpuPointer, address: u32) -> Status {
    change(cpu, |cpu| cpu.remove_function(address))
}

/// Asks `callback` for the vector of each interrupt. Without this, interrupts use their autovectors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_on_acknowledge(
    cpu: CpuPointer,
    callback: AcknowledgeCallback,
    user: *mut c_void,
) -> Status {
    let user = User(user);
    with_cpu(cpu, |cpu| {
        let callback = required(callback, "callback")?;
        // SAFETY: the embedder gave us the function for this.
        cpu.on_acknowledge(move |level| longword::Vector(unsafe { callback(user.get(), level.into()) }));
        Ok(())
    })
}

/// Calls `callback` whenever the guest runs the `RESET` instruction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_on_reset_instruction(
    cpu: CpuPointer,
    callback: ResetCallback,
    user: *mut c_void,
) -> Status {
    let user = User(user);
    with_cpu(cpu, |cpu| {
        let callback = required(callback, "callback")?;
        // SAFETY: the embedder gave us the function for this.
        cpu.on_reset_instruction(move || unsafe { callback(user.get()) });
        Ok(())
    })
}

/// Calls `callback` with each region of native code as it is made, for profilers and listings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_on_translation(
    cpu: CpuPointer,
    callback: TranslationCallback,
    user: *mut c_void,
) -> Status {
    let user = User(user);
    let convert = |piece: &longword::Piece| Piece {
        has_guest_address: piece.guest_address.is_some(),
        guest_address: piece.guest_address.unwrap_or(0),
        host_address: piece.host_address,
        code: piece.code.as_ptr(),
        length: piece.code.len(),
    };
    with_cpu(cpu, |cpu| {
        let callback = required(callback, "callback")?;
        cpu.on_translation(move |pieces| {
            let pieces: Vec<_> = pieces.iter().map(convert).collect();
            // SAFETY: the embedder gave us the function for this.
            unsafe { callback(user.get(), pieces.as_ptr(), pieces.len()) };
        });
        Ok(())
    })
}
