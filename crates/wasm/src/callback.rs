//! Calls to JavaScript's functions.
//!
//! The module knows a function only by a number, so the garbage collector can free a CPU that its own callbacks refer
//! to.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use longword::{Access, AccessKind, Action, Bus, BusError, Cpu, Exception, Remote};
use wasm_bindgen::prelude::*;

use crate::loan::Loans;

#[wasm_bindgen(raw_module = "./connection.js")]
extern "C" {
    /// Gives the function's answer, or [`THREW`], or another negative number for a bus error.
    #[allow(clippy::too_many_arguments, reason = "an array would have to be allocated")]
    fn invoke(id: u32, a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, g: u32) -> f64;
    fn release(id: u32);
}

const THREW: f64 = -1.0;

/// The arguments of a callback, or the details of a stop.
pub type Fields = [u32; 7];

pub fn padded<const N: usize>(values: [u32; N]) -> Fields {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or(0))
}

pub fn kind_number(kind: AccessKind) -> u32 {
    match kind {
        AccessKind::Read => 0,
        AccessKind::Write => 1,
        AccessKind::Fetch => 2,
    }
}

/// An exception as `exceptionOf` in `protocol.ts` reads it. The width is zero if there is no access.
pub fn fields_of(&Exception { vector, pc, opcode, access, .. }: &Exception) -> Fields {
    let [address, kind, width, value] = access
        .map_or([0; 4], |Access { address, kind, bytes, value, .. }| {
            [address, kind_number(kind), bytes.into(), value]
        });
    [vector.0.into(), pc, opcode.into(), address, kind, width, value]
}

/// What a machine shares with its callbacks.
pub struct Shared {
    pub loans: Loans,
    pub remote: Remote,
    /// Whether a stop has been requested only to end the run in which a callback has thrown.
    is_stopping_for_throw: AtomicBool,
}

impl Shared {
    pub fn new(remote: Remote) -> Self {
        Self { loans: Loans::default(), remote, is_stopping_for_throw: AtomicBool::new(false) }
    }

    /// Requests a stop for the host, which stays pending even if a callback throws.
    pub fn request_stop(&self) {
        self.is_stopping_for_throw.store(false, Relaxed);
        self.remote.stop();
    }

    fn stop_for_throw(&self) {
        if !self.remote.withdraw_stop() {
            self.is_stopping_for_throw.store(true, Relaxed);
        }
        self.remote.stop();
    }

    /// Undoes [`stop_for_throw`](Self::stop_for_throw), and tells whether there was such a stop.
    fn withdraw_stop_for_throw(&self) -> bool {
        self.is_stopping_for_throw.swap(false, Relaxed) && self.remote.withdraw_stop()
    }

    /// Runs `work`, which may call back. The engine would apply a stop to all nested runs, but an exception ends only
    /// the one in which it was thrown.
    pub fn confining_throws<R>(&self, work: impl FnOnce() -> R) -> R {
        let has_outer_thrown = self.withdraw_stop_for_throw();
        let result = work();
        self.withdraw_stop_for_throw();
        if has_outer_thrown {
            self.stop_for_throw();
        }
        result
    }
}

/// A function that JavaScript keeps until this is dropped. If it throws, JavaScript keeps the exception, and the run
/// ends.
pub struct Callback {
    id: u32,
    shared: Arc<Shared>,
}

impl Callback {
    pub fn new(id: u32, shared: Arc<Shared>) -> Self {
        Self { id, shared }
    }

    fn invoke(&self, [a, b, c, d, e, f, g]: Fields) -> f64 {
        invoke(self.id, a, b, c, d, e, f, g)
    }

    /// Calls a function that has the whole CPU.
    pub fn call_with_cpu(&self, cpu: &mut Cpu, fields: Fields) -> Action {
        match self.shared.loans.lend_cpu(cpu, || self.invoke(fields)) {
            0.0 => Action::Resume,
            2.0 => Action::Decline,
            _ => Action::Stop,
        }
    }

    /// Calls a function in the middle of an instruction, which has to end even if that throws. `None` if it did.
    pub fn call_in_instruction(&self, fields: Fields) -> Option<f64> {
        let answer = self.invoke(fields);
        if answer == THREW {
            self.shared.stop_for_throw();
        }
        (answer != THREW).then_some(answer)
    }

    /// Calls a function of a device.
    pub fn call_with_bus(&self, bus: &mut Bus, fields: Fields) -> Result<u32, BusError> {
        let answer = self.shared.loans.lend_bus(bus, || self.call_in_instruction(fields)).unwrap_or(0.0);
        if answer < 0.0 { Err(BusError) } else { Ok(answer as u32) }
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        release(self.id);
    }
}
