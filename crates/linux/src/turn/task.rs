//! Identifying a thread of any process, and finding whether it still runs.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;

use crate::errno::ESRCH;
use crate::host::{self, sys};

/// Linux's IDs have at most this many bits.
const ID_BITS: u32 = 22;

/// A thread's ID, its process's, and a tag for the namespace of those, in a word that is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskState {
    Running,
    Stopped,
    Gone,
    Unknown,
}

/// A tag for our namespace of IDs, or zero if `/proc` is absent or belongs to another.
fn namespace() -> u64 {
    static TAG: OnceLock<(u32, u64)> = OnceLock::new();
    let find = || {
        let is_ours =
            fs::read_link("/proc/self").is_ok_and(|id| id.as_os_str() == &*std::process::id().to_string());
        let inode = fs::metadata("/proc/self/ns/pid").map_or(0, |status| status.ino());
        (std::process::id(), if is_ours { inode & (u64::MAX >> (2 * ID_BITS)) } else { 0 })
    };
    // The child of a `fork` may be in a new namespace.
    Some(*TAG.get_or_init(find)).filter(|(process, _)| *process == std::process::id()).unwrap_or_else(find).1
}

impl Task {
    /// The calling thread, as its own process knows it.
    pub fn current() -> Self {
        Self(u64::from(std::process::id()) << ID_BITS | u64::from(host::thread_id()))
    }

    /// The same thread, as other processes know it.
    pub fn published(self) -> Self {
        Self(self.0 | namespace() << (2 * ID_BITS))
    }

    pub fn thread(self) -> u32 {
        self.0 as u32 & ((1 << ID_BITS) - 1)
    }

    pub fn process(self) -> u32 {
        Self(self.0 >> ID_BITS).thread()
    }

    pub fn state(self, observer: Self) -> TaskState {
        match (self.0 >> (2 * ID_BITS), observer.0 >> (2 * ID_BITS)) {
            (theirs @ 1.., ours @ 1..) if theirs != ours => TaskState::Unknown,
            (1.., 1..) => self.state_in_proc().unwrap_or_else(|| self.existence()),
            _ => self.existence(),
        }
    }

    fn state_in_proc(self) -> Option<TaskState> {
        const PF_EXITING: u32 = 4;
        let line = fs::read(format!("/proc/{}/task/{}/stat", self.process(), self.thread())).ok()?;
        let after_name = str::from_utf8(line.rsplit(|&byte| byte == b')').next()?).ok()?;
        let mut fields = after_name.split_ascii_whitespace();
        let (state, flags) = (fields.next()?, fields.nth(5)?.parse::<u32>().ok()?);
        Some(match state {
            _ if flags & PF_EXITING != 0 => TaskState::Gone,
            "T" | "t" => TaskState::Stopped,
            _ => TaskState::Running,
        })
    }

    fn existence(self) -> TaskState {
        // A process that has ended keeps its ID until it is waited for, and only its descriptor tells of that.
        let has_ended = |fd| {
            let mut fds = [libc::pollfd { fd, events: libc::POLLIN, revents: 0 }];
            let ready = sys::ppoll(&mut fds, Some(&mut [0; 2]), None, 0).run();
            host::close(fd);
            ready == Ok(1)
        };
        let is_gone = sys::tgkill(self.process(), self.thread(), 0).run() == Err(ESRCH)
            || sys::pidfd_open(self.process(), 0).run().is_ok_and(|fd| has_ended(fd as i32));
        if is_gone { TaskState::Gone } else { TaskState::Unknown }
    }
}
