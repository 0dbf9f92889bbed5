//! The signals that exceptions cause, and what the processor's frame adds to them.

use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use longword::{Access, AccessKind, Exception, Model, Vector};

use crate::abi::{SignalInfo, code};
use crate::memory::PageFault;
use crate::wire::Wire;

/// The end of the processor's exception frame, which Linux copies into the signal's.
#[derive(Clone, Default)]
pub struct ExceptionFrame {
    /// The format in the top four bits, and the vector's offset.
    pub format_and_vector: u16,
    /// What the format has after those.
    pub extra: Vec<u8>,
}

impl ExceptionFrame {
    /// `pc` is where the guest would go on.
    pub fn new(model: Model, exception: &Exception, pc: u32) -> Self {
        let instruction = exception.pc.to_bytes();
        let (format, extra) = match (exception.vector, exception.access) {
            _ if !model.is_32_bit() => (0, Vec::new()),
            (Vector::ADDRESS_ERROR, Some(access)) if model.is_68040() => (2, access.address.to_bytes()),
            (_, Some(access)) => access_fault(model, access),
            (Vector::ZERO_DIVIDE | Vector::CHK | Vector::TRAPCC | Vector::TRACE, _) => (2, instruction),
            (vector, _) if is_float(vector) && pc != exception.pc => match model.is_68040() {
                true => (3, vec![0; 4]),
                false => (9, [instruction, vec![0; 8]].concat()),
            },
            _ => (0, Vec::new()),
        };
        Self { format_and_vector: format << 12 | (u16::from(exception.vector.0) * 4), extra }
    }
}

/// Format 7 of the 68040, or B of the others, with the status word and the address of a user's access.
fn access_fault(model: Model, access: Access) -> (u16, Vec<u8>) {
    let is_read = u16::from(access.kind != AccessKind::Write);
    let (space, size) = (if access.kind == AccessKind::Fetch { 2 } else { 1 }, u16::from(access.bytes & 3));
    let mut extra = vec![0; if model.is_68040() { 52 } else { 84 }];
    if model.is_68040() {
        const TRANSLATION_FAULT: u16 = 1 << 10;
        access.address.put(&mut extra);
        (TRANSLATION_FAULT | is_read << 8 | size << 5 | space).put(&mut extra[4..]);
        access.address.put(&mut extra[12..]);
        (7, extra)
    } else {
        const DATA_FAULT: u16 = 1 << 8;
        (DATA_FAULT | is_read << 6 | size << 4 | space).put(&mut extra[2..]);
        access.address.put(&mut extra[8..]);
        (11, extra)
    }
}

pub fn is_float(vector: Vector) -> bool {
    (Vector::FLOAT_UNORDERED..=Vector::FLOAT_SIGNALLING_NAN).contains(&vector)
}

impl SignalInfo {
    pub fn of_page_fault(page_fault: PageFault, address: u32) -> Self {
        match page_fault {
            PageFault::Unmapped => Self::new(SIGSEGV, code::SEGV_MAPERR, address),
            PageFault::Protected => Self::new(SIGSEGV, code::SEGV_ACCERR, address),
            PageFault::PastEnd => Self::new(SIGBUS, code::BUS_ADRERR, address),
        }
    }

    /// For any exception but a bus error. A frame of format 0 has no address but the PC.
    pub fn of_exception(exception: &Exception, exception_frame: &ExceptionFrame, pc: u32) -> Self {
        let (signal, code) = match exception.vector {
            Vector::ADDRESS_ERROR => (SIGBUS, code::BUS_ADRALN),
            Vector::ZERO_DIVIDE => (SIGFPE, code::FPE_INTDIV),
            Vector::CHK | Vector::TRAPCC => (SIGFPE, code::FPE_INTOVF),
            Vector::PRIVILEGE => (SIGILL, code::ILL_PRVOPC),
            Vector::TRACE => (SIGTRAP, code::TRAP_TRACE),
            Vector(33..=46) => (SIGILL, code::ILL_ILLTRP),
            Vector(47) => (SIGTRAP, code::TRAP_BRKPT),
            Vector(48 | 52 | 54) => (SIGFPE, code::FPE_FLTINV),
            Vector(49) => (SIGFPE, code::FPE_FLTRES),
            Vector(50) => (SIGFPE, code::FPE_FLTDIV),
            Vector(51) => (SIGFPE, code::FPE_FLTUND),
            Vector(53) => (SIGFPE, code::FPE_FLTOVF),
            _ => (SIGILL, code::ILL_ILLOPC),
        };
        let address =
            if matches!(exception_frame.format_and_vector >> 12, 2 | 9) { exception.pc } else { pc };
        Self::new(signal, code, exception.access.map_or(address, |access| access.address))
    }
}
