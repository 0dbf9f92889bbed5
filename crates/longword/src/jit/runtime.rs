//! The functions that native code calls on its slow paths.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::ir::{Bulk, Lookup};
use super::stack_map::{RuntimeCall, StackMap};
use super::{Activation, Frame, Jit, bulk};
use crate::bus::tlb::Direction;
use crate::bus::{Master, Memory, Visible};
use crate::execute::Abort;
use crate::execute::fpu::{Routine, Transfer};
use crate::signals::attention;
use crate::state::{Fpu, State};

/// One in this many checks that miss the main window has its region translated again.
const OFF_MAIN_PERIOD: u32 = 2048;
/// A bulk operation takes its side exit once its short calls outnumber its long ones by this many.
const MAX_SHORT_BULKS: u8 = 8;
/// The number of counters of short calls. Safepoints share them by a hash.
pub(super) const SHORT_BULK_COUNTERS: usize = 61;

/// The CPU as a device sees it, while native code waits in the middle of an instruction.
struct Suspended<'a> {
    jit: &'a Jit,
    state: &'a State,
    map: &'a StackMap,
}

impl Master for Suspended<'_> {
    #[inline(always)]
    fn pc(&self) -> u32 {
        self.map.pc
    }

    fn visible(&self) -> Visible {
        let (registers, ccr) = self.jit.stack_maps.read(self.map, &self.jit.frame, self.state);
        Visible { registers, sr: self.state.system | u16::from(ccr.bits()) }
    }

    fn balance(&self) -> i64 {
        self.state.balance() + i64::from(self.map.refund) - i64::from(!self.state.counts_cycles)
    }

    fn state(&self) -> &State {
        self.state
    }
}

/// The slow path of a check: puts the host pointer in the frame's value. False if the check must take its side exit.
///
/// # Safety
/// `activation` is the current one, and its owner has lent it the translator, the memory and the state.
pub(super) unsafe extern "C" fn resolve(activation: *mut Activation) -> bool {
    // SAFETY: the activation's owner lends these for as long as native code runs.
    let (jit, memory) = unsafe { (&mut *(*activation).jit, &mut *(*activation).memory) };
    let Frame { safepoint, address, .. } = *jit.frame;
    let map = &jit.stack_maps.maps[safepoint as usize];
    let Some(RuntimeCall::Resolve { direction, bytes, lookup }) = map.call else { return false };
    jit.is_off_main = false;
    memory.select(lookup == Lookup::User);
    let Some(place) = memory.resolve(direction, address, bytes.into()) else { return false };
    jit.frame.value = place.expose_provenance() as u64 + u64::from(bytes.saturating_sub(4));
    if lookup == Lookup::Main && !memory.tlb.is_in_main(direction, address) {
        memory.off_main.add(map.pc);
        jit.off_main_accesses = jit.off_main_accesses.wrapping_add(1);
        jit.is_off_main = jit.off_main_accesses.is_multiple_of(OFF_MAIN_PERIOD);
    }
    !jit.is_off_main
}

/// Runs iterations of a bulk loop, and puts their number in the frame's value. False if the loop keeps being too short.
///
/// # Safety
/// As for [`resolve`].
pub(super) unsafe extern "C" fn bulk(activation: *mut Activation) -> bool {
    // SAFETY: as the caller says.
    let (jit, memory, state) =
        unsafe { (&mut *(*activation).jit, &mut *(*activation).memory, &mut *(*activation).state) };
    let Frame { safepoint, address: limit, arguments, .. } = *jit.frame;
    let Some(RuntimeCall::Bulk(operation)) = jit.stack_maps.maps[safepoint as usize].call else {
        return false;
    };
    memory.follow(state);
    // The budget must also cover the iteration that the preheader runs afterwards.
    let affordable = state
        .budget
        .checked_div(operation.cost.into())
        .map_or(u32::MAX, |iterations| iterations.clamp(0, u32::MAX.into()) as u32);
    let short_calls = &mut jit.short_bulks[safepoint as usize % SHORT_BULK_COUNTERS];
    if *short_calls == MAX_SHORT_BULKS {
        *short_calls = 0;
        return false;
    }
    let iterations = bulk::run(memory, operation, arguments, limit.min(affordable)).saturating_sub(1);
    state.budget -= i64::from(iterations) * i64::from(operation.cost);
    jit.frame.value = iterations.into();

    let worth = iterations.saturating_mul(operation.stride.unsigned_abs().into()) / Bulk::MIN_BYTES;
    *short_calls = if worth == 0 {
        *short_calls + 1
    } else {
        short_calls.saturating_sub(worth.min(MAX_SHORT_BULKS.into()) as u8)
    };
    true
}

/// Charges a device's wait states. If they overdraw the budget, the poll after this instruction exits.
#[inline(never)]
fn pay_wait_states(state: &mut State, memory: &mut Memory) {
    let cycles = memory.take_wait_states();
    state.spend(|_| cycles as u32);
    if state.budget < 0 {
        memory.signals.request(attention::STATUS);
    }
}

/// The slow path of a bus access. False if the access fails, with the reason in the activation.
///
/// # Safety
/// As for [`resolve`].
pub(super) unsafe extern "C" fn access(activation: *mut Activation) -> bool {
    // SAFETY: as the caller says.
    let (jit, memory, state) =
        unsafe { (&mut *(*activation).jit, &mut *(*activation).memory, &*(*activation).state) };
    let Frame { safepoint, address, value, .. } = *jit.frame;
    memory.follow(state);
    let master = Suspended { jit, state, map: &jit.stack_maps.maps[safepoint as usize] };
    let Some(RuntimeCall::Access(direction, bytes)) = master.map.call else { return false };
    let (pc, bytes) = (master.map.pc, bytes.into());
    let outcome = catch_unwind(AssertUnwindSafe(|| match direction {
        Direction::Read => memory.read_slowly(&master, pc, address, bytes),
        Direction::Write => memory.write_slowly(&master, pc, address, bytes, value as u32).map(|()| 0),
    }));
    if let Ok(Ok(value)) = outcome {
        jit.frame.value = value.into();
        if memory.wait_states > 0 {
            // SAFETY: the device has returned, and with it the last other use of the state.
            pay_wait_states(unsafe { &mut *(*activation).state }, memory);
        }
        return true;
    }
    // SAFETY: nothing else refers to the activation just now.
    unsafe { &mut *activation }.refuse(outcome.map(|_| Abort::refused(memory)));
    false
}

/// Runs a routine of the FPU's software.
pub(super) extern "C" fn software(fpu: &mut Fpu, transfer: &mut Transfer, routine: Routine) -> bool {
    routine.call(fpu, transfer)
}
