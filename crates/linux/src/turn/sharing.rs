//! A thread's turns among the processes with which its own shares memory.

use std::sync::atomic::Ordering::SeqCst;

use super::robust::claim_locks;
use super::run_lock::{Blocking, SLICE};
use super::table::{Slot, Table};
use super::task::Task;
use crate::host::sys;
use crate::kick;
use crate::memory::{Memory, Object};

/// The run locks of all the objects that a process has mapped. A thread needs every one.
#[derive(Default)]
pub struct Sharing {
    /// The memory's `sharing_version` when the slots were listed.
    version: u32,
    /// In an order that all processes agree on, so that they cannot deadlock.
    slots: Vec<(&'static Table, &'static Slot)>,
    /// The thread as other processes know it, once it has shared memory.
    task: Option<Task>,
    /// The timer that ends the thread's slices. A waiter in another process has no safe way to do that.
    pub timer: Option<i32>,
}

impl Sharing {
    #[inline]
    pub fn is_idle(&self, memory: &Memory) -> bool {
        self.slots.is_empty() && self.version == memory.sharing_version()
    }

    /// Whether the thread holds all that it needs, and nobody has waited too long for it.
    pub fn lets_run(&self, memory: &Memory) -> bool {
        let is_ours = |(_, slot): &(_, &Slot)| self.task.is_some_and(|task| slot.run_lock.lets_run(task));
        self.version == memory.sharing_version() && self.slots.iter().all(is_ours)
    }

    /// Takes the run locks of what is mapped now, and releases the locks of those who were killed.
    pub fn take(&mut self, memory: &Memory) {
        if self.version != memory.sharing_version() {
            self.list(memory);
        }
        self.take_run_locks();
        self.release_orphans(memory);
    }

    /// A signal handler may call this while guest code runs.
    pub fn take_run_locks(&self) {
        let Some(task) = self.task else { return };
        let run_locks = || self.slots.iter().map(|(_, slot)| &slot.run_lock);
        // One may be taken from us while we are stopped in the wait for the next.
        while !run_locks().all(|run_lock| run_lock.is_held_by(task)) {
            run_locks().for_each(|run_lock| run_lock.release(task, Blocking::Long));
            run_locks()
                .filter(|run_lock| !run_lock.try_take(task))
                .for_each(|run_lock| run_lock.take(task, || ()));
        }
    }

    pub fn release_orphans(&self, memory: &Memory) {
        let claimed = self.slots.iter().filter(|(_, slot)| slot.claims.load(SeqCst) != 0);
        let mut tables: Vec<_> = claimed.map(|(table, _)| *table).collect();
        tables.dedup_by_key(|table| std::ptr::from_ref(*table));
        tables
            .into_iter()
            .zip(self.task.iter().cycle())
            .for_each(|(table, &task)| table.release_orphans(memory, task));
    }

    pub fn claim_locks(&self, memory: &Memory, robust_list: u32) {
        if let Some(task) = self.task.filter(|_| !self.slots.is_empty()) {
            claim_locks(memory, robust_list, task);
        }
    }

    pub fn release(&self, blocking: Blocking) {
        if let Some(task) = self.task {
            self.slots.iter().for_each(|(_, slot)| slot.run_lock.release(task, blocking));
        }
    }

    /// Releases the thread's run locks, claims and timer.
    pub fn withdraw(&mut self) {
        self.release(Blocking::Long);
        self.slots.iter().zip(self.task.iter().cycle()).for_each(|((table, _), &task)| table.withdraw(task));
        self.stop_timer();
        *self = Self::default();
    }

    fn list(&mut self, memory: &Memory) {
        self.release(Blocking::Brief);
        self.version = memory.sharing_version();
        let find =
            |object: Object| Table::of(object).map(|table| (table.is_anonymous(), table, table.slot(object)));
        let mut found: Vec<_> = memory.shared_objects().into_iter().filter_map(find).collect();
        found.sort_by_key(|&(is_anonymous, _, slot)| (is_anonymous, std::ptr::from_ref(slot)));
        found.dedup_by_key(|(.., slot)| std::ptr::from_ref(*slot));
        self.slots = found.into_iter().map(|(_, table, slot)| (table, slot)).collect();
        if self.slots.is_empty() {
            self.stop_timer();
        } else {
            self.task.get_or_insert_with(|| Task::current().published());
            self.timer = self.timer.or_else(|| kick::start_timer(SLICE.as_nanos() as i64).ok());
        }
    }

    fn stop_timer(&mut self) {
        self.timer.take().inspect(|&timer| _ = sys::timer_delete(timer).run());
    }
}
