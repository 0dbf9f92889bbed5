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
    pub dirfd: i32,
    pub path: CString,
    pub flags: i32,
    /// The command line and the environment.
    pub lists: Arc<[StringList; 2]>,
}

/// An `execve` under way. The thread keeps it, so that the parent of a `vfork` can free it.
#[derive(Default)]
pub struct PendingExec {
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
    pub clear_child_tid: Cell<u32>,
    /// The status with which the thread has asked to end.
    pub exit_status: Cell<Option<u32>>,
    /// A fault that a system call has met, for the run loop to deliver.
    pub fault_in_call: Cell<Option<SignalInfo>>,
    /// The arguments and the remaining time of a sleep that is to restart, since the guest saw no signal.
    pub unfinished_sleep: Cell<Option<([u32; 6], [i64; 2])>>,
    /// The child of a `vfork` runs in its parent's memory, but is not one of its threads.
    pub is_vfork_child: bool,
    /// The processor of its last `vfork` child, kept for the next.
    pub spare_processor: Cell<Option<Arc<Processor>>>,
    /// The paths that the dynamic loader has tried in vain since it last found one.
    pub missing_libraries: RefCell<Vec<PathBuf>>,
    pub debuggee: RefCell<Option<Debuggee>>,
    pub pending_exec: RefCell<PendingExec>,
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
            clear_child_tid: Cell::new(0),
            exit_status: Cell::new(None),
            fault_in_call: Cell::new(None),
            unfinished_sleep: Cell::new(None),
            is_vfork_child: false,
            spare_processor: Cell::new(None),
            missing_libraries: RefCell::default(),
            debuggee: RefCell::default(),
            pending_exec: RefCell::default(),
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
        thread_pointer: u32,
        is_vfork_child: bool,
    ) -> Self {
        let context = processor.new_context(registers, thread_pointer);
        let turn = self.turn.sibling(context.clone(), &processor, is_vfork_child);
        let signals = self.signals.sibling(processor.remote.clone(), is_vfork_child);
        Self { is_vfork_child, ..Self::new(self.process, processor, context, turn, signals) }
    }

    /// The CPU, with this thread's registers. A call that is made from within the engine cannot have it.
    #[inline]
    pub fn cpu(&self) -> CpuGuard<'_> {
        self.processor.cpu(&self.context)
    }

    /// Enters the thread in the process's list.
    pub fn register(&self, id: u32) {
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
            self.turn.reschedule();
            let mut cpu = self.cpu();
            self.deliver_signals(&mut cpu);
            self.stop_for_debugger(&mut cpu);
            cpu.set_exact_fault_flags(self.process.needs_exact_flags.load(Relaxed));
            let stop = match &mut *self.debuggee.borrow_mut() {
                Some(debuggee) => debuggee.run(&mut cpu, &self.turn),
                None => self.turn.run(&mut cpu),
            };
            match (stop, self.process.memory.restore_substituted()) {
                (stop, Some(address)) => self.truncation_fault(&mut cpu, stop, address),
                (Stop::Exception(exception), _) if exception.vector == SYSTEM_CALL => {
                    drop(cpu);
                    system_call(self);
                }
                (Stop::Exception(exception), _) => self.fault(&mut cpu, &exception),
                _ => {}
            }
        };
        self.exit_thread(status);
        status
    }

    /// Keeps the counters of the thread's processor where the process's last thread can find them.
    #[inline]
    pub fn publish_stats(&self, cpu: &Cpu) {
        if self.process.launch.stats && !self.is_vfork_child {
            lock(&self.process.stats).insert(self.processor.number, cpu.stats().clone());
        }
    }
}
