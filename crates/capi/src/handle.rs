//! A CPU as C holds it. A callback may call back in, so exclusive access is checked at run time.

use std::cell::Cell;
use std::ptr::NonNull;

use longword::{Bus, Cpu};

use crate::arguments::required;
use crate::status::{Failure, Outcome, Status, report};

/// A 680x0 with its memory.
pub struct Handle {
    /// The CPU, while C may use it: between calls, and in a handler. It is empty in other callbacks.
    cpu: Cell<Option<NonNull<Cpu>>>,
    /// The bus, while a device's callback runs.
    bus: Cell<Option<NonNull<Bus<'static>>>>,
    /// How many handlers are running.
    depth: Cell<u32>,
    is_in_space: bool,
}

impl Handle {
    pub(crate) fn allocate(cpu: Cpu, is_in_space: bool) -> *mut Self {
        let cpu = Cell::new(Some(Box::leak(Box::new(cpu)).into()));
        Box::into_raw(Box::new(Self { cpu, bus: Cell::new(None), depth: Cell::new(0), is_in_space }))
    }
}

/// The header's `longword_cpu *`. Only C can make one, so it is null or points to a live handle.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CpuPointer(*mut Handle);

// SAFETY: a CPU's callbacks keep its pointer, and use it only on the thread that has the CPU.
unsafe impl Send for CpuPointer {}
// SAFETY: as above.
unsafe impl Sync for CpuPointer {}

impl CpuPointer {
    #[inline(always)]
    fn handle(&self) -> Option<&Handle> {
        // SAFETY: the type's invariant.
        unsafe { self.0.as_ref() }
    }

    pub(crate) fn is_in_space(self) -> bool {
        self.handle().is_some_and(|handle| handle.is_in_space)
    }

    /// Lets C use the CPU while `handler` runs.
    #[inline]
    pub(crate) fn lend<T>(self, cpu: &mut Cpu, handler: impl FnOnce() -> T) -> T {
        let Some(handle) = self.handle() else { return handler() };
        handle.cpu.set(Some(cpu.into()));
        handle.depth.update(|depth| depth + 1);
        let answer = handler();
        handle.depth.update(|depth| depth - 1);
        handle.cpu.set(None);
        answer
    }

    /// Lets C use the bus while a device's `callback` runs. The bus reaches no device, so this never nests.
    #[inline(always)]
    pub(crate) fn lend_bus<T>(self, bus: &mut Bus, callback: impl FnOnce() -> T) -> T {
        let Some(handle) = self.handle() else { return callback() };
        handle.bus.set(Some(NonNull::from(bus).cast()));
        let answer = callback();
        handle.bus.set(None);
        answer
    }

    /// Frees the CPU, unless one of its callbacks is running.
    ///
    /// # Safety
    /// After a success, no copy of the pointer may be used.
    pub(crate) unsafe fn free(self) -> Outcome {
        let Some(handle) = self.handle() else { return Ok(()) };
        let cpu = handle.cpu.get().filter(|_| handle.depth.get() == 0).ok_or_else(busy)?;
        // SAFETY: both come from `allocate`, and no call is using them.
        drop(unsafe { (Box::from_raw(cpu.as_ptr()), Box::from_raw(self.0)) });
        Ok(())
    }
}

/// What a call acts on: the CPU, or within a device's callback the bus.
pub(crate) enum Machine<'a, 'bus> {
    Cpu(&'a mut Cpu),
    Bus(&'a mut Bus<'bus>),
}

/// Calls a method that the CPU and the bus both have.
macro_rules! either {
    ($machine:ident.$($call:tt)*) => {
        match $machine {
            $crate::handle::Machine::Cpu(cpu) => cpu.$($call)*,
            $crate::handle::Machine::Bus(bus) => bus.$($call)*,
        }
    };
}
pub(crate) use either;

fn busy() -> Failure {
    Failure(Status::Busy, "the CPU cannot do this from within the callback that is running".into())
}

/// Runs the body of a function that needs the whole CPU.
#[inline]
pub(crate) fn with_cpu(pointer: CpuPointer, body: impl FnOnce(&mut Cpu) -> Outcome) -> Status {
    let handle = pointer.handle();
    let cpu = handle.and_then(|handle| handle.cpu.take());
    let status = report(|| {
        required(handle, "cpu")?;
        let mut cpu = cpu.ok_or_else(busy)?;
        // SAFETY: the only usable pointer has been taken out of the handle.
        body(unsafe { cpu.as_mut() })
    });
    handle.inspect(|handle| handle.cpu.set(cpu));
    status
}

/// As [`with_cpu`], for a body that cannot fail.
pub(crate) fn change(pointer: CpuPointer, body: impl FnOnce(&mut Cpu)) -> Status {
    with_cpu(pointer, |cpu| {
        body(cpu);
        Ok(())
    })
}

/// Runs the body of a function that a device may call too.
#[inline]
pub(crate) fn with_machine(pointer: CpuPointer, body: impl FnOnce(Machine) -> Outcome) -> Status {
    match pointer.handle().and_then(|handle| handle.bus.get()) {
        // SAFETY: the device has lent the bus and waits, and a bus calls no callback.
        Some(mut bus) => report(|| body(Machine::Bus(unsafe { bus.as_mut() }))),
        None => with_cpu(pointer, |cpu| body(Machine::Cpu(cpu))),
    }
}
