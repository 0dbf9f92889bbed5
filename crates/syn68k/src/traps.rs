//! Exceptions on their way to the client's handlers.

use std::ffi::c_void;

use longword::Vector;

use crate::callbacks::{Callback, Function, slots};
use crate::print_error;
use crate::run::DeadEnd;
use crate::state::{STATE, VECTORS};

/// Stacks a frame of format 0 that returns to `pc`, and gives the address in the vector table.
///
/// The engine would do the same, but more slowly; and for an F-line word, with a frame that Syn68k does not have.
#[inline(always)]
pub fn enter(vector: Vector, pc: u32) -> Result<u32, DeadEnd> {
    let (addressing, offset) = (slots().addressing, 4 * u32::from(vector.0));
    let status = STATE.sr.get() | u16::from(STATE.condition_codes());
    STATE.become_supervisor();
    let top = STATE.stack().get().wrapping_sub(8);
    let frame = u64::from(status) << 48 | u64::from(pc) << 16 | u64::from(offset);
    addressing.write(top, frame.to_be_bytes()).ok_or(DeadEnd::Unmapped(top))?;
    STATE.stack().set(top);
    let entry = STATE.vector_base().get().wrapping_add(offset);
    addressing.read_long(entry).ok_or(DeadEnd::Unmapped(entry))
}

/// Calls the handler of a vector, with the PC of the frame that is on the stack.
#[inline(always)]
pub fn call_handler(vector: usize) -> Result<u32, DeadEnd> {
    let stacked = STATE.stack().get().wrapping_add(2);
    let pc = slots().addressing.read_long(stacked).ok_or(DeadEnd::Unmapped(stacked))?;
    let Callback { function, argument } = STATE.trap_handlers[vector].callback.get();
    Ok(function.ok_or(DeadEnd::Unhandled(Vector(vector as u8), pc))?(pc, argument))
}

#[unsafe(no_mangle)]
extern "C" fn trap_install_handler(vector: u32, function: Option<Function>, argument: *mut c_void) {
    match STATE.trap_handlers.get(vector as usize) {
        Some(handler) => handler.callback.set(Callback { function, argument }),
        None => {
            print_error(format_args!("only the first {VECTORS} vectors can have a handler, not {vector}"))
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn trap_remove_handler(vector: u32) {
    trap_install_handler(vector, None, std::ptr::null_mut());
}
