//! The cycles of the slice that `m68k_execute` is running.

use std::cell::Cell;
use std::ffi::c_int;

use crate::Global;
use crate::machine::{View, view};

#[derive(Clone, Copy)]
pub struct Slice {
    /// Its length, with any changes by `m68k_modify_timeslice`.
    pub length: i64,
    /// The cycles that are left, not counting the engine's current budget.
    pub left: i64,
    /// Where its call of `m68k_execute` lies on the host's stack, or zero once it has ended.
    pub frame: usize,
    /// Whether the engine is running, with a part of the slice as its budget.
    pub is_engine_running: bool,
}

pub static SLICE: Global<Cell<Slice>> =
    Global(Cell::new(Slice { length: 0, left: 0, frame: 0, is_engine_running: false }));

/// Counts cycles that have passed outside the engine. A negative number gives some back.
#[inline(always)]
pub fn spend(cycles: i64) {
    SLICE.update(|slice| Slice { left: slice.left - cycles, ..slice });
}

fn remaining() -> i64 {
    let Slice { left, is_engine_running, .. } = SLICE.get();
    let in_engine = || view(|view| if let View::Bus(bus) = view { bus.cycles_left() } else { 0 });
    if is_engine_running { left + in_engine() } else { left }
}

pub fn saturated(cycles: i64) -> c_int {
    cycles.clamp(c_int::MIN.into(), c_int::MAX.into()) as c_int
}

fn extend(cycles: i64) {
    SLICE.update(|slice| Slice { length: slice.length + cycles, left: slice.left + cycles, ..slice });
    if cycles < 0 {
        // The engine's budget may be more than is now left.
        view(|view| view.stop_run());
    }
}

#[unsafe(no_mangle)]
extern "C" fn m68k_cycles_run() -> c_int {
    saturated(SLICE.get().length - remaining())
}

#[unsafe(no_mangle)]
extern "C" fn m68k_cycles_remaining() -> c_int {
    saturated(remaining())
}

#[unsafe(no_mangle)]
extern "C" fn m68k_modify_timeslice(cycles: c_int) {
    extend(cycles.into());
}

#[unsafe(no_mangle)]
extern "C" fn m68k_end_timeslice() {
    extend(-remaining());
}
