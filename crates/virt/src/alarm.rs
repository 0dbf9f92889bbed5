//! The thread that wakes the machine when a device is due, so that guest code never has to count or read the time.
//!
//! Waking threads is most of what an idle guest costs, and its timer usually ticks evenly. So after a deadline the
//! thread sleeps until it expects the next, and is disturbed only if that would be too late.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::handle::Handle;

/// How late the thread may plan to be.
const SLACK: Duration = Duration::from_micros(200);

#[derive(Default)]
struct Schedule {
    deadline: Option<Instant>,
    /// When the thread will wake if it is not unparked.
    next_wake: Option<Instant>,
    is_dropped: bool,
}

/// Its thread ends when this is dropped.
pub struct Alarm {
    schedule: Arc<Mutex<Schedule>>,
    thread: Thread,
}

fn lock(schedule: &Mutex<Schedule>) -> MutexGuard<'_, Schedule> {
    schedule.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Alarm {
    pub fn new(machine: Handle) -> io::Result<Self> {
        let schedule = Arc::default();
        let shared = Arc::clone(&schedule);
        let worker = thread::Builder::new()
            .name("alarm".into())
            .spawn(move || wake_at_deadlines(&shared, &machine))?;
        Ok(Self { schedule, thread: worker.thread().clone() })
    }

    /// Replaces the deadline.
    pub fn set(&self, deadline: Option<Instant>) {
        let mut schedule = lock(&self.schedule);
        schedule.deadline = deadline;
        if deadline.is_some_and(|due| schedule.next_wake.is_none_or(|wake| wake.duration_since(due) > SLACK))
        {
            schedule.next_wake = deadline;
            drop(schedule);
            self.thread.unpark();
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        lock(&self.schedule).is_dropped = true;
        self.thread.unpark();
    }
}

fn wake_at_deadlines(schedule: &Mutex<Schedule>, machine: &Handle) {
    let mut last_due = Instant::now();
    loop {
        let (mut schedule, now) = (lock(schedule), Instant::now());
        if schedule.is_dropped {
            return;
        }
        let due = schedule.deadline.take_if(|deadline| *deadline <= now);
        let expected =
            due.and_then(|due| due.checked_add(due - std::mem::replace(&mut last_due, due) + SLACK / 2));
        let next_wake = schedule.deadline.or(expected);
        schedule.next_wake = next_wake;
        drop(schedule);
        if due.is_some() {
            machine.wake();
        }
        match next_wake {
            Some(wake) => thread::park_timeout(wake.duration_since(Instant::now())),
            None => thread::park(),
        }
    }
}
