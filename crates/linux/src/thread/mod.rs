//! A guest thread. It is a host thread, which runs guest code on a processor when it has the turn.

mod delivery;
mod ending;

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use longword::{Cpu, Stop};
use longword_debug::Registers;

use crate::abi::{SYSTEM_CALL, SignalInfo};
use crate::gdb::Debuggee;
use crate::host::StringList;
use crate::process::Process;
use crate::signal::{self, Actions, Signals};
use crate::sync::lock;
use crate::turn::{Context, CpuGuard, Processor, Turn};

thread_local! {
    static CURRENT: Cell<*const Thread> = const { Cell::new(std::ptr::null()) };
}

/// One way to start a program: the arguments of the host's `execveat`.
pub struct Attempt {
    pub folder: i32,
    pub path: CString,
    pub flags: i32,
    /// The command line and the environment.
    pub lists: Arc<[StringList; 2]>,
}

/// An `execve` under way. The thread keeps it, so that the parent of a `vfork` can free it.
#[derive(Default)]
pub struct Execution {
    pub attempts: Vec<Attempt>,

    /// Whether the program is for m68k.
    pub is_guest: bool,
    /// The program, if we have opened it for the next run of this command.
    pub descriptor: Option<i32>,
    /// The robust locks that have been released for it, each with its owner.
    pub locks: Vec<(u32, u32)>,
}

pub struct Thread {
    pub process: &'static Process,
    pub id: Cell<u32>,
    pub processor: Arc<Processor>,
    pub context: Arc<Context>,
    pub turn: Turn,
    pub signals: Signals,
    /// Where to write zero and wake a waiter when the thread ends.
    pub clear_id_at: Cell<u32>,
    /// The status with which the thread has asked to end.
    pub exit_status: Cell<Option<u32>>,
    /// The fault that a system call has met on the guest's behalf.
    pub fault_in_call: Cell<Option<SignalInfo>>,
    /// The arguments of a sleep that no signal of the guest's interrupted, and the time that it has left.
    pub unfinished_sleep: Cell<Option<([u32; 6], [i64; 2])>>,
    /// The child of a `vfork` runs in its parent's memory, and is none of its threads.
    pub borrows_memory: bool,
    /// The processor of its last such child.
    pub spare_processor: Cell<Option<Arc<Processor>>>,
    /// The paths that the dynamic loader has tried in vain since it last found one.
    pub missing_libraries: RefCell<Vec<PathBuf>>,
    pub debuggee: RefCell<Option<Debuggee>>,
    pub execution: RefCell<Execution>,
}

/// Gives the thread that this host thread runs, if any, to `visit`.
#[allow(unsafe_code)]
#[inline]
pub fn with_current<T>(visit: impl FnOnce(&Thread) -> T) -> Option<T> {
    // SAFETY: the pointer is set only while `Thread::run` borrows the thread.
    unsafe { CURRENT.get().as_ref() }.map(visit)
}

impl Thread {
    fn new(
        process: &'static Process,
        processor: Arc<Processor>,
        context: Arc<Context>,
        turn: Turn,
        signals: Signals,
    ) -> Self {
        Self {
            process,
            id: Cell::new(0),
            processor,
            context,
            turn,
            signals,
            clear_id_at: Cell::new(0),
            exit_status: Cell::new(None),
            fault_in_call: Cell::new(None),
            unfinished_sleep: Cell::new(None),
            borrows_memory: false,
            spare_processor: Cell::new(None),
            missing_libraries: RefCell::default(),
            debuggee: RefCell::default(),
            execution: RefCell::default(),
        }
    }

    pub fn first(
        process: &'static Process,
        cpu: Cpu,
        registers: Registers,
        actions: Actions,
        mask: u64,
    ) -> Self {
        let processor = Processor::new(cpu);
        let context = processor.new_context(registers, 0);
        let turn = Turn::first(&process.memory, context.clone(), &processor, process.launch.parallel);
        let signals =
            Signals::new(processor.remote.clone(), actions.into(), mask, process.launch.gdb_port.is_some());
        Self::new(process, processor, context, turn, signals)
    }

    /// A new thread, or the child of a `vfork` if it `borrows_memory`.
    pub fn sibling(
        &self,
        processor: Arc<Processor>,
        registers: Registers,
        pointer: u32,
        borrows_memory: bool,
    ) -> Self {
        let context = processor.new_context(registers, pointer);
        let turn = self.turn.sibling(context.clone(), &processor, borrows_memory);
        let signals = self.signals.sibling(processor.remote.clone(), borrows_memory);
        Self { borrows_memory, ..Self::new(self.process, processor, context, turn, signals) }
    }

    /// The CPU, with this thread's registers. A call that is made from within the engine cannot have it.
    #[inline]
    pub fn cpu(&self) -> CpuGuard<'_> {
        self.processor.cpu(&self.context)
    }

    /// Enters the thread in the process's list.
    pub fn enrol(&self, id: u32) {
        self.id.set(id);
        lock(&self.process.threads).insert(id, self.context.clone());
    }

    /// Makes this the host thread's guest thread, as it must be again after the child of a `vfork` has used it.
    ///
    /// # Safety
    /// [`Self::run`] is under way for this thread, on the calling host thread.
    #[allow(unsafe_code)]
    pub unsafe fn make_current(&self) {
        CURRENT.set(self);
        // SAFETY: `run` borrows the thread, and stops listening before it returns.
        unsafe { signal::listen(&self.signals, &self.turn, &self.process.memory) };
    }

    /// Runs until the thread ends, and gives its status. The host's signals are blocked before and after.
    /// `system_call` makes each call that is not made from within the engine.
    #[allow(unsafe_code)]
    pub fn run(&self, system_call: fn(&Self)) -> u32 {
        // SAFETY: this is `run`.
        unsafe { self.make_current() };
        self.turn.begin();
        let status = loop {
            if let Some(status) = self.exit_status.get() {
                break status;
            }
            self.turn.offer();
            let mut cpu = self.cpu();
            self.deliver_signals(&mut cpu);
            self.heed_debugger(&mut cpu);
            cpu.set_exact_fault_flags(self.process.watches_faults.load(Relaxed));
            let stop = match &mut *self.debuggee.borrow_mut() {
                Some(debuggee) => debuggee.run(&mut cpu, &self.turn),
                None => self.turn.run(&mut cpu),
            };
            match (stop, self.process.memory.uncover()) {
                (stop, Some(address)) => self.lose_page(&mut cpu, stop, address),
                (Stop::Exception(exception), _) if exception.vector == SYSTEM_CALL => {
                    drop(cpu);
                    system_call(self);
                }
                (Stop::Exception(exception), _) => self.fault(&mut cpu, &exception),
                _ => {}
            }
        };
        self.leave(status);
        status
    }

    /// Keeps the counters of the thread's processor where the process's last thread can find them.
    #[inline]
    pub fn publish_stats(&self, cpu: &Cpu) {
        if self.process.launch.stats && !self.borrows_memory {
            lock(&self.process.stats).insert(self.processor.number, cpu.stats().clone());
        }
    }
}
