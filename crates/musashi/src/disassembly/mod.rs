//! The disassembler's entry points.

mod text;

use std::ffi::c_char;

use longword::Model;
use longword_isa::{DecodeError, Decoded, MAX_LENGTH, Op, decode};

use crate::client::Read;
use crate::machine::CpuType;

/// The least room that Musashi's clients give the text, with its final zero.
const TEXT_BYTES: usize = 80;

/// An instruction's bytes, and zeros after them.
type Bytes = [u8; MAX_LENGTH];

/// Decodes from `word_at(offset)`. It reads no word past the instruction, since the client's memory may end there.
fn read_bytes(model: Model, pc: u32, mut word_at: impl FnMut(u32) -> u16) -> (Option<Decoded>, Bytes) {
    let mut bytes = [0; MAX_LENGTH];
    for known in (0..MAX_LENGTH).step_by(2) {
        bytes[known..known + 2].copy_from_slice(&word_at(known as u32).to_be_bytes());
        match decode(model, pc, &bytes[..known + 2]) {
            Err(DecodeError::Truncated) => {}
            decoded => return (decoded.ok(), bytes),
        }
    }
    (None, bytes)
}

pub fn read(model: Model, pc: u32, word_at: impl FnMut(u32) -> u16) -> Option<Decoded> {
    read_bytes(model, pc, word_at).0
}

/// # Safety
/// `out` is null, or has room for [`TEXT_BYTES`].
unsafe fn disassemble(out: *mut c_char, pc: u32, cpu_type: u32, word_at: impl FnMut(u32) -> u16) -> u32 {
    let Some(model) = CpuType::new(cpu_type).map(CpuType::model) else { return 0 };
    let (decoded, bytes) = read_bytes(model, pc, word_at);
    let mut text = text::of(model, decoded.as_ref(), &bytes).into_bytes();
    text.truncate(TEXT_BYTES - 1);
    text.push(0);
    if !out.is_null() {
        // SAFETY: as the caller says.
        unsafe { out.copy_from_nonoverlapping(text.as_ptr().cast(), text.len()) };
    }
    decoded.map_or(2, |decoded| decoded.length.into())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn longword_m68k_disassemble(out: *mut c_char, pc: u32, cpu_type: u32, read: Read) -> u32 {
    let mask = CpuType::new(cpu_type).map_or(0, CpuType::address_mask);
    // SAFETY: the crate's contract.
    unsafe { disassemble(out, pc, cpu_type, |offset| read(pc.wrapping_add(offset) & mask) as u16) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn m68k_disassemble_raw(
    out: *mut c_char,
    pc: u32,
    bytes: *const u8,
    arguments: *const u8,
    cpu_type: u32,
) -> u32 {
    if bytes.is_null() {
        return 0;
    }
    let from = |offset| if offset == 0 || arguments.is_null() { bytes } else { arguments };
    // SAFETY: by the crate's contract, both hold the whole instruction.
    unsafe {
        disassemble(out, pc, cpu_type, |offset| {
            u16::from_be_bytes(from(offset).add(offset as usize).cast::<[u8; 2]>().read())
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn m68k_is_valid_instruction(opcode: u32, cpu_type: u32) -> u32 {
    // One of these second words suits each first word that is legal.
    let is_legal = |model| {
        [0, 0x8000, 0x0800].into_iter().any(|second| {
            let word_at = |offset| [opcode as u16, second, 0][(offset as usize / 2).min(2)];
            read(model, 0, word_at)
                .is_some_and(|found| !matches!(found.instruction.op, Op::LineA | Op::Illegal))
        })
    };
    CpuType::new(cpu_type).map(CpuType::model).is_some_and(is_legal).into()
}
