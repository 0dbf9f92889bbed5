//! References that pass through JavaScript: the engine gives one to a callback, which calls back in to use it.
#![allow(unsafe_code)]

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use longword::{Bus, Cpu};

#[cfg(any(not(target_family = "wasm"), target_feature = "atomics"))]
compile_error!("a loan is sound only in WebAssembly without threads");

/// What is on loan to the innermost callback. Each pointer is null unless it may be used now.
///
/// They are atomic only because the engine wants callbacks that are `Sync`.
#[derive(Default)]
pub struct Loans {
    cpu: AtomicPtr<Cpu>,
    bus: AtomicPtr<()>,
}

/// Runs `work` with `pointer` in `place`, and then puts back what was there.
fn with_swapped<T, R>(place: &AtomicPtr<T>, pointer: *mut T, work: impl FnOnce(*mut T) -> R) -> R {
    let before = place.swap(pointer, Relaxed);
    let result = work(before);
    place.store(before, Relaxed);
    result
}

impl Loans {
    pub fn lend_cpu<R>(&self, cpu: &mut Cpu, callback: impl FnOnce() -> R) -> R {
        with_swapped(&self.cpu, cpu, |_| callback())
    }

    pub fn lend_bus<R>(&self, bus: &mut Bus, callback: impl FnOnce() -> R) -> R {
        with_swapped(&self.bus, std::ptr::from_mut(bus).cast(), |_| callback())
    }

    pub fn with_cpu<R>(&self, work: impl FnOnce(&mut Cpu) -> R) -> Option<R> {
        // SAFETY: the lender is further up the one stack, and holds the exclusive reference that this came from. The
        // pointer is taken away meanwhile, so there is no second borrower.
        with_swapped(&self.cpu, null_mut(), |cpu| unsafe { cpu.as_mut() }.map(work))
    }

    pub fn with_bus<R>(&self, work: impl FnOnce(&mut Bus) -> R) -> Option<R> {
        // SAFETY: as for the CPU. `work` must suit a bus of any lifetime, and so can keep nothing of it.
        with_swapped(&self.bus, null_mut(), |bus| unsafe { bus.cast::<Bus>().as_mut() }.map(work))
    }

    pub fn has_bus(&self) -> bool {
        !self.bus.load(Relaxed).is_null()
    }
}
