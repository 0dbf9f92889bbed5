//! The lock whose holder may run guest code. All zeros is a free one, so it can lie in shared memory.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use super::task::{Task, TaskState};
use crate::host::{self, sys};
use crate::kick::Kick;

/// How long a waiter lets the holder run.
pub const SLICE: Duration = Duration::from_millis(1);
/// How long a waiter leaves the lock free for a thread whose call may return at once. Without this, each system
/// call beside a busy thread would cost a whole slice.
const GRACE: Duration = Duration::from_micros(20);
/// How often a waiter checks whether an overdue holder has stopped or ended.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// After this long, a holder whose state is unknown is taken to be stopped.
const STALL_TIMEOUT: Duration = Duration::from_secs(1);

/// How long the holder expects to block once it has released the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocking {
    Brief,
    Long,
    /// `sched_yield`: any waiter is to run first.
    Yield,
}

#[derive(Default)]
#[repr(C)]
pub struct RunLock {
    /// A [`Task`], or zero.
    holder: AtomicU64,
    /// Counts the releases. Waiters sleep on it.
    releases: AtomicU32,
    has_sleeper: AtomicBool,
    /// Set once a waiter has waited for a slice. The holder must then release the lock, and newcomers must
    /// queue.
    is_overdue: AtomicBool,
    holder_returns_soon: AtomicBool,
}

impl RunLock {
    #[inline]
    pub fn is_held_by(&self, task: Task) -> bool {
        self.holder.load(SeqCst) == task.0
    }

    /// Whether the task holds the lock, and its slice is not over.
    #[inline]
    pub fn lets_run(&self, task: Task) -> bool {
        self.is_held_by(task) && !self.is_overdue.load(SeqCst)
    }

    #[inline]
    pub fn try_take(&self, task: Task) -> bool {
        !self.is_overdue.load(SeqCst) && self.holder.compare_exchange(0, task.0, SeqCst, SeqCst).is_ok()
    }

    /// Waits for the lock, and calls `preempt` when its holder is overdue. Steals it from a holder in another
    /// process that has stopped or ended.
    pub fn take(&self, task: Task, preempt: impl Fn()) {
        let start = Instant::now();
        let (mut last_seen, mut unchanged_since, mut was_stopped) = (None, start, false);
        loop {
            let seen @ (releases, holder) = (self.releases.load(SeqCst), self.holder.load(SeqCst));
            let previous = last_seen.replace(seen);
            if previous != Some(seen) {
                (unchanged_since, was_stopped) = (Instant::now(), false);
            }
            let left = SLICE.saturating_sub(start.elapsed());
            let mut state = TaskState::Running;
            if holder == 0 {
                if previous.is_none() && self.is_overdue.load(SeqCst) {
                    self.sleep(releases, SLICE);
                    continue;
                }
                if previous != Some(seen) && !left.is_zero() && self.holder_returns_soon.load(SeqCst) {
                    _ = sys::clock_nanosleep(libc::CLOCK_MONOTONIC, 0, &timeout(GRACE), None).run();
                    continue;
                }
            } else {
                if left.is_zero() {
                    self.is_overdue.store(true, SeqCst);
                    preempt();
                }
                let stalled = unchanged_since.elapsed();
                if stalled >= POLL_INTERVAL && Task(holder).process() != task.process() {
                    state = Task(holder).state(task);
                }
                let may_steal = match state {
                    TaskState::Running => false,
                    // A job is continued one process at a time, so the holder must be seen stopped twice.
                    TaskState::Stopped => was_stopped,
                    TaskState::Gone => true,
                    TaskState::Unknown => stalled >= STALL_TIMEOUT,
                };
                was_stopped = state == TaskState::Stopped;
                if !may_steal {
                    self.sleep(releases, if left.is_zero() { POLL_INTERVAL } else { left });
                    continue;
                }
            }
            if self.holder.compare_exchange(holder, task.0, SeqCst, SeqCst).is_ok() {
                if state == TaskState::Stopped {
                    Kick::LockStolen.send(Task(holder).process(), Task(holder).thread());
                }
                self.is_overdue.store(false, SeqCst);
                // A release wakes one sleeper, and there may be more.
                self.has_sleeper.fetch_or(previous.is_some(), SeqCst);
                return;
            }
        }
    }

    /// Does nothing unless the task holds it.
    #[inline]
    pub fn release(&self, task: Task, blocking: Blocking) {
        if self.is_held_by(task) {
            self.holder_returns_soon.store(blocking == Blocking::Brief, std::sync::atomic::Ordering::Relaxed);
            _ = self.holder.compare_exchange(task.0, 0, SeqCst, SeqCst);
            self.releases.fetch_add(1, SeqCst);
            if self.has_sleeper.load(SeqCst) && self.has_sleeper.swap(false, SeqCst) {
                let woken = host::futex_wake(self.releases.as_ptr().expose_provenance(), 0, 1);
                if blocking == Blocking::Yield && woken == Ok(1) && self.holder.load(SeqCst) == 0 {
                    self.is_overdue.store(true, SeqCst);
                }
            }
        }
    }

    fn sleep(&self, releases: u32, time: Duration) {
        self.has_sleeper.store(true, SeqCst);
        let word = self.releases.as_ptr().expose_provenance();
        _ = sys::futex_wait(word, libc::FUTEX_WAIT, releases, Some(&timeout(time)), 0, 0).run();
    }
}

fn timeout(time: Duration) -> [i64; 2] {
    [time.as_secs() as i64, time.subsec_nanos().into()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_thread_at_a_time_holds_it() {
        let (run_lock, count) = (RunLock::default(), AtomicU32::new(0));
        let work = || {
            let task = Task::current();
            for round in 0..200 {
                run_lock.take(task, || ());
                let before = count.load(SeqCst);
                std::thread::yield_now();
                count.store(before + 1, SeqCst);
                run_lock.release(task, [Blocking::Brief, Blocking::Long][round % 2]);
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
        assert_eq!(count.into_inner(), 800);
    }

    #[test]
    fn it_is_taken_from_a_process_that_has_ended() {
        let mut child = std::process::Command::new("true").spawn().unwrap();
        let id = u64::from(child.id());
        let (run_lock, task) = (RunLock::default(), Task::current());
        assert!(run_lock.try_take(Task(id << 22 | id)));
        run_lock.take(task, || ());
        assert!(run_lock.lets_run(task) && child.wait().unwrap().success());
    }
}
