//! Scheduling threads and processes as if on one CPU.
//!
//! m68k Linux has one CPU, so its compiler and its C library take any one instruction to be atomic, and emit no
//! fences. A thread therefore runs guest code only while it has the *turn*: its process's run lock, and that of
//! each object which the process shares with others. It releases them around each host call that may block, and
//! when another thread has waited for a slice. A thread that is alone keeps them, and pays nothing.

mod processor;
mod robust;
mod run_lock;
mod sharing;
mod table;
mod task;

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use longword::{Cpu, Stop};
pub use processor::{Context, CpuGuard, Processor};
pub use robust::{release_locks, retake_lock};
pub use run_lock::Blocking;
use run_lock::RunLock;
use sharing::Sharing;
pub use table::Table;
use task::Task;

use crate::memory::Memory;
use crate::sync::lock;

/// About a slice of instructions, for when the host refuses a timer.
const BUDGET: u64 = 1 << 20;

/// The threads of one process, and their run lock.
#[derive(Default)]
struct ThreadGroup {
    run_lock: RunLock,
    /// Held by the one waiter that polls the run lock. Any others sleep on this.
    queue: Mutex<()>,
    members: AtomicU32,
    processors: Mutex<Vec<Weak<Processor>>>,
}

impl ThreadGroup {
    fn add(&self, processor: &Arc<Processor>) {
        self.members.fetch_add(1, Relaxed);
        let (mut all, new) = (lock(&self.processors), Arc::downgrade(processor));
        all.retain(|known| known.strong_count() > 0 && !known.ptr_eq(&new));
        all.push(new);
    }

    fn preempt(&self) {
        lock(&self.processors).iter().filter_map(Weak::upgrade).for_each(|processor| processor.remote.stop());
    }
}

/// One thread's scheduling state.
pub struct Turn {
    memory: &'static Memory,
    context: Arc<Context>,
    /// None if threads run in parallel.
    group: Cell<Option<&'static ThreadGroup>>,
    task: Cell<Task>,
    sharing: RefCell<Sharing>,
    /// The child of a `vfork` can be killed alone, so it must never hold the group's queue.
    is_vfork_child: bool,
    is_in_guest: Cell<bool>,
    /// Whether writes to shared memory fault, because another process has taken the turn.
    is_lock_stolen: Cell<bool>,
}

impl Turn {
    fn new(
        memory: &'static Memory,
        context: Arc<Context>,
        group: Option<&'static ThreadGroup>,
        is_vfork_child: bool,
    ) -> Self {
        let (sharing, is_in_guest, is_lock_stolen) = Default::default();
        let (group, task) = (group.into(), Task(0).into());
        Self { memory, context, group, task, sharing, is_vfork_child, is_in_guest, is_lock_stolen }
    }

    /// For a process's first thread.
    pub fn first(
        memory: &'static Memory,
        context: Arc<Context>,
        processor: &Arc<Processor>,
        parallel: bool,
    ) -> Self {
        let group = (!parallel).then(|| &*Box::leak(Box::<ThreadGroup>::default()));
        group.inspect(|group| group.add(processor));
        Self::new(memory, context, group, false)
    }

    /// For a new thread, or for the child of a `vfork`.
    pub fn sibling(&self, context: Arc<Context>, processor: &Arc<Processor>, is_process: bool) -> Self {
        self.group.get().inspect(|group| group.add(processor));
        Self::new(self.memory, context, self.group.get(), is_process)
    }

    /// In the child of a `fork`, which has none of the other threads, and none of its parent's run locks.
    pub fn become_child(&self, processor: &Arc<Processor>) {
        let fresh = self.group.get().map(|_| &*Box::leak(Box::<ThreadGroup>::default()));
        self.group.set(fresh.inspect(|group| group.add(processor)));
        self.sharing.take();
        self.begin();
    }

    /// Takes the first turn, on the thread itself.
    pub fn begin(&self) {
        self.task.set(Task::current());
        self.take();
    }

    /// Whether nobody else can want the turn, so that the thread may keep it even while it blocks.
    #[inline]
    pub fn is_alone(&self) -> bool {
        self.group.get().is_none_or(|group| group.members.load(Relaxed) == 1 && !self.shares_memory())
    }

    #[inline]
    pub fn shares_memory(&self) -> bool {
        !self.sharing.borrow().is_idle(self.memory)
    }

    /// Whether a timer is ours and not the guest's.
    pub fn owns_timer(&self, id: i32) -> bool {
        self.sharing.borrow().timer == Some(id)
    }

    fn take(&self) {
        let Some(group) = self.group.get() else { return };
        let task = self.task.get();
        if !group.run_lock.is_held_by(task) && !group.run_lock.try_take(task) {
            let _queue = (!self.is_vfork_child).then(|| lock(&group.queue));
            group.run_lock.take(task, || group.preempt());
        }
        if self.shares_memory() {
            self.sharing.borrow_mut().take(self.memory);
        }
    }

    /// Lets other processes have their turns.
    fn leave_shared(&self, blocking: Blocking) {
        let sharing = self.sharing.borrow();
        sharing.claim_locks(self.memory, self.context.robust_list.load(Relaxed));
        sharing.release(blocking);
    }

    /// Releases the turn around an action that may block or stop. The action must not use a CPU that other
    /// threads share.
    #[inline]
    pub fn while_released<T>(&self, blocking: Blocking, action: impl FnOnce() -> T) -> T {
        let Some(group) = self.group.get().filter(|_| !self.is_alone()) else { return action() };
        self.leave_shared(blocking);
        group.run_lock.release(self.task.get(), blocking);
        let outcome = action();
        self.take();
        outcome
    }

    /// Releases only the locks of shared memory, around an action that stops or replaces the whole process.
    pub fn while_shared_released<T>(&self, action: impl FnOnce() -> T) -> T {
        if self.is_vfork_child {
            return self.while_released(Blocking::Long, action);
        }
        self.leave_shared(Blocking::Long);
        let outcome = action();
        self.take();
        outcome
    }

    /// Between runs: yields to overdue waiters, and takes the run locks of newly shared memory.
    #[inline]
    pub fn reschedule(&self) {
        let Some(group) = self.group.get().filter(|_| !self.is_alone()) else { return };
        if group.run_lock.lets_run(self.task.get()) && self.sharing.borrow().lets_run(self.memory) {
            let sharing = self.sharing.borrow();
            sharing.claim_locks(self.memory, self.context.robust_list.load(Relaxed));
            sharing.release_orphans(self.memory);
        } else {
            self.while_released(Blocking::Long, || ());
        }
    }

    /// Runs guest code until something stops it.
    #[inline]
    pub fn run(&self, cpu: &mut Cpu) -> Stop {
        if self.group.get().is_none() || !self.shares_memory() {
            return cpu.run();
        }
        let has_timer = self.sharing.borrow().timer.is_some();
        self.is_in_guest.set(true);
        let stop = if has_timer { cpu.run() } else { cpu.run_for(BUDGET) };
        self.is_in_guest.set(false);
        self.retake_stolen_locks();
        stop
    }

    /// From a signal handler: the thread was stopped, perhaps between an instruction's read and its write, and
    /// another process has run since. The write must fault, so that the engine restarts the instruction.
    pub fn notice_stolen_lock(&self) {
        if self.is_in_guest.get() && !self.is_lock_stolen.replace(true) {
            self.memory.write_protect_shared(true);
        }
    }

    /// Takes the run locks again if one was stolen, and tells whether one was. A signal handler may call this.
    pub fn retake_stolen_locks(&self) -> bool {
        let was_stolen = self.is_lock_stolen.replace(false);
        if was_stolen {
            self.memory.write_protect_shared(false);
            self.sharing.borrow().take_run_locks();
        }
        was_stolen
    }

    /// Gives up the turns among processes for good, as the process ends.
    pub fn end_process(&self) {
        self.sharing.borrow_mut().withdraw();
        if let Some(group) = self.group.get().filter(|_| self.is_vfork_child) {
            group.run_lock.release(self.task.get(), Blocking::Long);
        }
    }

    /// Gives up the turn for good. The parent of a `vfork` does this for its child, which may have been killed.
    pub fn end(&self) {
        let Some(group) = self.group.get() else { return };
        if self.is_vfork_child {
            // Its timer went with it, and any of ours may have the same ID.
            self.sharing.try_borrow().iter().for_each(|sharing| sharing.release(Blocking::Long));
        } else {
            self.sharing.borrow_mut().withdraw();
        }
        group.members.fetch_sub(1, Relaxed);
        if self.task.get() != Task(0) {
            group.run_lock.release(self.task.get(), Blocking::Long);
        }
    }
}
