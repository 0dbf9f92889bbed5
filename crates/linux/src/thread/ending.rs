//! The end of a thread, and of its process.

use std::sync::atomic::Ordering::Relaxed;

use longword::Cpu;

use super::{CURRENT, Thread};
use crate::gdb::{Debuggee, End};
use crate::host;
use crate::sync::lock;
use crate::turn::release_locks;
use crate::{crash, signal};

impl Thread {
    pub(super) fn exit_thread(&self, status: u32) {
        signal::stop_listening();
        CURRENT.set(std::ptr::null());
        let mut threads = lock(&self.process.threads);
        if self.is_vfork_child || threads.len() == 1 {
            drop(threads);
            self.exit_process(status);
        }
        threads.remove(&self.id.get());
        drop(threads);
        self.publish_stats(&self.cpu());
        self.debuggee.take().into_iter().for_each(Debuggee::end_thread);
        release_locks(&self.process.memory, self.context.robust_list.load(Relaxed), self.id.get());
        self.wake_joiner();
        self.turn.end();
    }

    /// Clears and wakes the word of `CLONE_CHILD_CLEARTID`, at any alignment, as Linux does.
    pub fn wake_joiner(&self) {
        let (memory, address) = (&self.process.memory, self.clear_child_tid.take());
        if address != 0 && memory.write(address, 0u32).is_ok() {
            _ = host::futex_wake(memory.futex_word(address), 0, 1);
        }
    }

    /// Releases the robust locks of all the process's threads, and gives each with its owner.
    pub fn release_all_locks(&self) -> Vec<(u32, u32)> {
        let owners: Vec<_> = match self.is_vfork_child {
            true => vec![(self.id.get(), self.context.clone())],
            false => lock(&self.process.threads).clone().into_iter().collect(),
        };
        let release = |(id, context): (u32, std::sync::Arc<crate::turn::Context>)| {
            let locks = release_locks(&self.process.memory, context.robust_list.load(Relaxed), id);
            locks.into_iter().map(move |address| (address, id))
        };
        owners.into_iter().flat_map(release).collect()
    }

    /// Releases locks and makes the last reports. A thread that joins this one must not wake, or it would run
    /// on.
    fn before_process_exit(&self, end: End) {
        self.release_all_locks();
        if self.is_vfork_child {
            self.wake_joiner();
        } else if self.process.launch.stats {
            self.process.report_stats();
        }
        self.turn.end_process();
        let tell = |debuggee: Debuggee| debuggee.end_process(end);
        self.debuggee.take().into_iter().for_each(tell);
    }

    pub fn exit_process(&self, status: u32) -> ! {
        self.publish_stats(&self.cpu());
        self.before_process_exit(End::Status(status));
        host::exit(status)
    }

    /// Ends the process as the signal would.
    pub(super) fn die(&self, cpu: &Cpu, signal: i32) -> ! {
        let has_dumped =
            signal::dumps_core(signal) && crash::write_core(self.process, self.id.get(), cpu, signal);
        self.publish_stats(cpu);
        self.before_process_exit(End::Signal(signal));
        signal::die_dumping(
            signal,
            if has_dumped && crash::divert_host_dump() { host::page_bytes().into() } else { 0 },
        )
    }
}
