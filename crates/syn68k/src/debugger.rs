//! The debugger's hooks. Its breakpoints become the engine's, unless they are so many that each instruction must ask.

use std::cell::Cell;

use crate::Global;
use crate::engine::{Engine, with_engine};

type Hook = extern "C-unwind" fn(u32) -> u32;

/// The header's `DebuggerCallbacks`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Hooks {
    debugger: Option<Hook>,
    next_breakpoint: Option<Hook>,
}

#[unsafe(export_name = "syn68k_debugger_callbacks")]
static HOOKS: Global<Cell<Hooks>> = Global(Cell::new(Hooks { debugger: None, next_breakpoint: None }));

const NO_BREAKPOINT: u32 = u32::MAX;
/// A debugger that is stepping has a breakpoint at almost every address.
const MAX_BREAKPOINTS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Debugging {
    /// There are no breakpoints.
    Off,
    /// The engine stops at each breakpoint.
    Breakpoints,
    /// There are too many for that, so the debugger is asked at each instruction.
    EachInstruction,
}

/// Asks for the breakpoints before each run, since the client does not say when they change.
#[inline(always)]
pub fn sync_breakpoints() -> Debugging {
    let first = HOOKS.get().next_breakpoint.map_or(NO_BREAKPOINT, |next| next(0));
    if first == NO_BREAKPOINT && with_engine(|engine| engine.breakpoints.is_empty()) != Some(false) {
        return Debugging::Off;
    }
    list_from(first)
}

#[cold]
fn list_from(first: u32) -> Debugging {
    let following =
        |&last: &u32| Some(HOOKS.get().next_breakpoint?(last.checked_add(1)?)).filter(|&next| next > last);
    let all = std::iter::successors(Some(first), following).take_while(|&address| address != NO_BREAKPOINT);
    let mut wanted: Vec<_> = all.take(MAX_BREAKPOINTS + 1).collect();
    let is_stepping = wanted.len() > MAX_BREAKPOINTS;
    if is_stepping {
        wanted.clear();
    }
    with_engine(|Engine { cpu, breakpoints, .. }| {
        if *breakpoints != wanted {
            breakpoints.iter().for_each(|&address| cpu.remove_breakpoint(address));
            wanted.iter().for_each(|&address| cpu.set_breakpoint(address));
            *breakpoints = wanted;
        }
    });
    if is_stepping { Debugging::EachInstruction } else { Debugging::Breakpoints }
}

/// Enters the debugger if there is a breakpoint at `pc`, and gives where it wants the guest to go on.
pub fn enter_at(pc: u32) -> Option<u32> {
    let Hooks { debugger, next_breakpoint } = HOOKS.get();
    (next_breakpoint?(pc) == pc).then(|| debugger.map(|debugger| debugger(pc))).flatten()
}
