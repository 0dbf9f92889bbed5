//! A CPU on which any number of threads run, one at a time. They share its translations.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};

use longword::{Cpu, Remote};
use longword_debug::Registers;

use crate::abi::GET_THREAD_AREA;
use crate::sync::lock;

/// The part of a thread's state that other threads read.
pub struct Context {
    /// Its registers, while they are not in its processor.
    pub saved: Mutex<Option<Registers>>,
    /// The address of its thread-local storage.
    pub thread_pointer: AtomicU32,
    pub robust_list: AtomicU32,
    /// Stops its processor.
    pub remote: Remote,
}

struct Loaded {
    cpu: Cpu,
    /// The thread whose registers it holds.
    context: Option<Arc<Context>>,
}

pub struct Processor {
    loaded: Mutex<Loaded>,
    pub remote: Remote,
    /// A unique number, under which its counters are kept.
    pub number: u64,
}

/// A processor's CPU, with one thread's registers in it.
pub struct CpuGuard<'a>(MutexGuard<'a, Loaded>);

impl Processor {
    pub fn new(cpu: Cpu) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            number: COUNT.fetch_add(1, Relaxed),
            remote: cpu.remote(),
            loaded: Mutex::new(Loaded { cpu, context: None }),
        })
    }

    pub fn new_context(&self, registers: Registers, thread_pointer: u32) -> Arc<Context> {
        let (saved, remote) = (Mutex::new(Some(registers)), self.remote.clone());
        Arc::new(Context { saved, thread_pointer: thread_pointer.into(), robust_list: 0.into(), remote })
    }

    /// Registers are exchanged only when another thread has used the CPU.
    #[inline]
    pub fn cpu(&self, context: &Arc<Context>) -> CpuGuard<'_> {
        let mut loaded = lock(&self.loaded);
        if !loaded.context.as_ref().is_some_and(|present| Arc::ptr_eq(present, context)) {
            loaded.switch_to(context);
        }
        CpuGuard(loaded)
    }

    /// False if a thread was killed while it used the CPU.
    pub fn is_idle(&self) -> bool {
        self.loaded.try_lock().is_ok()
    }
}

impl Loaded {
    fn switch_to(&mut self, context: &Arc<Context>) {
        if let Some(previous) = self.context.replace(context.clone()) {
            *lock(&previous.saved) = Some(Registers::of(&self.cpu));
        }
        lock(&context.saved).take().inspect(|registers| registers.load(&mut self.cpu));
        context.set_thread_pointer(&mut self.cpu, context.thread_pointer.load(Relaxed));
    }
}

impl Context {
    /// The C library asks for the thread pointer at each use of `errno` and each `malloc`, so the engine itself
    /// answers.
    pub fn set_thread_pointer(&self, cpu: &mut Cpu, thread_pointer: u32) {
        self.thread_pointer.store(thread_pointer, Relaxed);
        cpu.answer_trap(0, GET_THREAD_AREA, thread_pointer);
    }
}

impl Deref for CpuGuard<'_> {
    type Target = Cpu;

    fn deref(&self) -> &Cpu {
        &self.0.cpu
    }
}

impl DerefMut for CpuGuard<'_> {
    fn deref_mut(&mut self) -> &mut Cpu {
        &mut self.0.cpu
    }
}
