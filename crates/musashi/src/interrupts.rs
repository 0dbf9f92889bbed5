//! The level on the interrupt pins.

use std::cell::{Cell, RefCell};

use longword::Remote;

use crate::Global;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pins {
    pub level: u8,
    /// A bit for each line of `m68k_set_virq`.
    pub lines: u8,
    /// Not zero if the level has risen to 7, and that has yet to be taken.
    pub has_edge: u8,
}

static PINS: Global<Cell<Pins>> = Global(Cell::new(Pins::QUIET));
/// The remote of the CPU in use.
static REMOTE: Global<RefCell<Option<Remote>>> = Global(RefCell::new(None));

#[inline(always)]
pub fn pins() -> Pins {
    PINS.get()
}

impl Pins {
    pub const QUIET: Self = Self { level: 0, lines: 0, has_edge: 0 };

    /// Whether a CPU with this status register would take an interrupt of level 7.
    pub fn interrupts_at_7(self, sr: u16) -> bool {
        self.has_edge != 0 || self.level == 7 && self.interrupts(sr)
    }

    /// Whether a CPU with this status register would take an interrupt.
    #[inline(always)]
    pub fn interrupts(self, sr: u16) -> bool {
        self.has_edge != 0 || u16::from(self.level) > sr >> 8 & 7
    }
}

/// Wires the pins to a CPU. That may still hold an edge of level 7 from another context, which
/// `take_interrupt` ignores.
pub fn connect(remote: Remote, pins: Pins) {
    REMOTE.replace(Some(remote));
    set_pins(pins);
}

pub fn set_pins(pins: Pins) {
    let pins = Pins { level: pins.level & 7, ..pins };
    PINS.set(pins);
    if let Some(remote) = &*REMOTE.borrow() {
        (1..=7).for_each(|level| remote.set_interrupt_line(level, level == pins.level));
        if pins.has_edge != 0 {
            remote.raise_interrupt(7);
        }
    }
}

pub fn take_edge() {
    PINS.update(|pins| Pins { has_edge: 0, ..pins });
}

#[unsafe(no_mangle)]
pub extern "C" fn m68k_set_irq(level: u32) {
    let (old, level) = (PINS.get(), level as u8 & 7);
    if level == old.level {
        return;
    }
    PINS.set(Pins { level, has_edge: old.has_edge | u8::from(level == 7), ..old });
    if let Some(remote) = &*REMOTE.borrow() {
        remote.set_interrupt_line(old.level, false);
        remote.set_interrupt_line(level, true);
    }
}

fn line(level: u32) -> u8 {
    1_u8.unbounded_shl(level)
}

#[unsafe(no_mangle)]
extern "C" fn m68k_set_virq(level: u32, active: u32) {
    let lines = pins().lines & !line(level) | if active == 0 { 0 } else { line(level) };
    PINS.update(|pins| Pins { lines, ..pins });
    m68k_set_irq(lines.checked_ilog2().unwrap_or(0));
}

#[unsafe(no_mangle)]
extern "C" fn m68k_get_virq(level: u32) -> u32 {
    (pins().lines & line(level) != 0).into()
}
