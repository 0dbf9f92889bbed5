//! A guest thread, which is a host thread with a CPU of its own.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use longword::{Action, Config, Cpu, Stop, Vector};

use crate::gdb::{Debuggee, End};
use crate::process::{Member, Process, lock};
use crate::signal::{self, Actions, Signals};
use crate::{host, profile, syscall};

pub const SYSTEM_CALL: Vector = Vector::trap(0);

thread_local! {
    static CURRENT: Cell<*const Thread> = const { Cell::new(std::ptr::null()) };
}

pub struct Thread {
    pub process: &'static Process,
    pub id: Cell<u32>,
    pub signals: Signals,
    /// The address of its thread-local storage.
    pub pointer: Cell<u32>,
    /// Where to write zero and wake a waiter when the thread ends.
    pub clear_id_at: Cell<u32>,
    pub robust_list: Cell<u32>,
    /// The status with which the thread has asked to end.
    pub exit_status: Cell<Option<u32>>,
    /// The child of a `vfork` runs in its parent's memory, and is none of its threads.
    pub borrows_memory: bool,
    /// The paths that the dynamic loader has tried in vain since it last found one.
    pub missing_libraries: RefCell<Vec<PathBuf>>,
    pub debuggee: RefCell<Option<Debuggee>>,
    pub execution: RefCell<syscall::Execution>,
}

/// A CPU in user mode, whose every exception comes to us.
pub fn new_cpu(process: &'static Process, config: Config) -> Result<Cpu, longword::Error> {
    let mut cpu = Cpu::in_space(config, &process.memory.space)?;
    cpu.set_sr(0);
    for vector in 2..64 {
        cpu.on_exception(Vector(vector), |_, _| Action::Stop);
    }
    cpu.on_exception(SYSTEM_CALL, |cpu, _| {
        with_current(|thread| syscall::trap(thread, cpu)).unwrap_or(Action::Stop)
    });
    profile::observe(process, &mut cpu);
    Ok(cpu)
}

/// Gives the thread that this host thread runs, if any, to `visit`. A signal handler may call it.
pub fn with_current<T>(visit: impl FnOnce(&Thread) -> T) -> Option<T> {
    // SAFETY: the pointer is set only while `Thread::run` borrows the thread.
    unsafe { CURRENT.get().as_ref() }.map(visit)
}

impl Thread {
    pub fn new(process: &'static Process, cpu: &Cpu, actions: Arc<Mutex<Actions>>, mask: u64) -> Self {
        Self {
            process,
            id: Cell::new(0),
            signals: Signals::new(cpu.remote(), actions, mask),
            pointer: Cell::new(0),
            clear_id_at: Cell::new(0),
            robust_list: Cell::new(0),
            exit_status: Cell::new(None),
            borrows_memory: false,
            missing_libraries: RefCell::default(),
            debuggee: RefCell::default(),
            execution: RefCell::default(),
        }
    }

    /// Enters the calling host thread in the process's list, as this one.
    pub fn enrol(&self, cpu: &Cpu) {
        self.id.set(host::thread_id());
        let member = Member { remote: cpu.remote(), stats: cpu.stats().clone() };
        lock(&self.process.threads).live.insert(self.id.get(), member);
    }

    /// The C library asks for it at each use of `errno` and each `malloc`, so the engine itself answers.
    pub fn set_pointer(&self, cpu: &mut Cpu, pointer: u32) {
        self.pointer.set(pointer);
        cpu.answer_trap(0, syscall::GET_THREAD_AREA, pointer);
    }

    /// Makes this the host thread's guest thread again, after the child of a `vfork` has used it.
    pub fn reclaim(&self) {
        CURRENT.set(self);
    }

    /// Runs until the thread ends, and gives its status. The host's signals are blocked before and after.
    pub fn run(&self, cpu: &mut Cpu) -> u32 {
        CURRENT.set(self);
        let status = loop {
            if let Some(status) = self.exit_status.get() {
                break status;
            }
            self.deliver_signals(cpu);
            self.heed_debugger(cpu);
            cpu.set_exact_fault_flags(self.process.watches_faults.load(Relaxed));
            let under_gdb = self.debuggee.borrow_mut().as_mut().map(|debuggee| debuggee.run(cpu));
            match under_gdb.unwrap_or_else(|| cpu.run()) {
                Stop::Exception(exception) if exception.vector == SYSTEM_CALL => syscall::make(self, cpu),
                Stop::Exception(exception) => self.fault(cpu, &exception),
                _ => {}
            }
        };
        signal::block_all();
        CURRENT.set(std::ptr::null());
        self.leave(cpu, status);
        status
    }

    fn leave(&self, cpu: &Cpu, status: u32) {
        let mut threads = lock(&self.process.threads);
        if self.borrows_memory || threads.live.len() == 1 {
            drop(threads);
            self.exit_process(cpu, status);
        }
        threads.live.remove(&self.id.get());
        threads.stats_of_ended += cpu.stats();
        drop(threads);
        self.debuggee.take().into_iter().for_each(Debuggee::end_thread);
        syscall::release_locks(self);
        syscall::wake_joiner(self);
    }

    pub fn publish_stats(&self, cpu: &Cpu) {
        if self.process.launch.stats
            && let Some(member) = lock(&self.process.threads).live.get_mut(&self.id.get())
        {
            member.stats = cpu.stats().clone();
        }
    }

    /// What is left to do when the process ends, for whatever reason. A joiner must not wake, or it would run on.
    pub fn wind_up(&self, cpu: &Cpu, end: End) {
        syscall::release_locks(self);
        if self.process.launch.stats && !self.borrows_memory {
            self.publish_stats(cpu);
            self.process.report_stats();
        }
        self.debuggee.take().into_iter().for_each(|debuggee| debuggee.end_process(end));
    }

    pub fn exit_process(&self, cpu: &Cpu, status: u32) -> ! {
        self.wind_up(cpu, End::Status(status));
        host::exit(status)
    }
}
