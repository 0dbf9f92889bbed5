//! Interrupts. `cpu_state` says which are pending, and the engine is asked to return when one of them is not masked.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use longword::{Cpu, Remote, Vector};

use crate::callbacks::slots;
use crate::engine::with_engine;
use crate::state::STATE;

const CHANGED: i32 = -1;
const UNCHANGED: i32 = i32::MAX;

static REMOTE: AtomicPtr<Remote> = AtomicPtr::new(std::ptr::null_mut());

/// The remote is never freed, since a signal handler may be using it.
pub fn connect(remote: Remote) {
    REMOTE.store(Box::into_raw(Box::new(remote)), Release);
    STATE.interrupt_status.store(UNCHANGED, SeqCst);
    // A new engine does not know of the interrupts that are pending.
    interrupt_note_if_present();
}

#[inline(always)]
pub fn has_changed() -> bool {
    STATE.interrupt_status.load(Relaxed) < 0
}

fn pending_levels() -> impl DoubleEndedIterator<Item = u8> {
    (1..8).filter(|&level| STATE.interrupt_pending[usize::from(level)].load(SeqCst) != 0)
}

fn raise_in_engine(level: u8) {
    // SAFETY: it is null, or has been leaked.
    if let Some(remote) = unsafe { REMOTE.load(Acquire).as_ref() } {
        remote.raise_interrupt(level);
    }
}

#[unsafe(no_mangle)]
extern "C" fn interrupt_generate(level: u32) {
    if let 1..8 = level {
        STATE.interrupt_pending[level as usize].store(1, SeqCst);
        STATE.interrupt_status.store(CHANGED, SeqCst);
        raise_in_engine(level as u8);
    }
}

#[unsafe(no_mangle)]
extern "C" fn interrupt_note_if_present() {
    if pending_levels().next().is_some() {
        STATE.interrupt_status.store(CHANGED, SeqCst);
    }
}

#[unsafe(export_name = "_interrupt_process_any_pending")]
pub extern "C" fn process_any_pending(pc: u32) -> u32 {
    STATE.interrupt_status.store(UNCHANGED, SeqCst);
    let mask = (STATE.sr.get() >> 8 & 7) as u8;
    let due = pending_levels().next_back().filter(|&level| level > mask || level == 7);
    let handler = due.and_then(|level| {
        STATE.interrupt_pending[usize::from(level)].store(0, SeqCst);
        let enter = |cpu: &mut Cpu| cpu.enter_interrupt(level, Vector::autovector(level)).map(|()| cpu.pc());
        with_engine(|engine| {
            engine
                .with_registers(pc, enter)
                .map_err(|stop| engine.restart(stop))
                .unwrap_or_else(|()| slots().exit())
        })
    });
    pending_levels().for_each(raise_in_engine);
    handler.unwrap_or(pc)
}
