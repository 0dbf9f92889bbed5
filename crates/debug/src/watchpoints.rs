//! gdb's watchpoints, as the engine's.

use std::collections::{BTreeMap, BTreeSet};

use gdbstub::common::Tid;
use gdbstub::target::ext::breakpoints::WatchKind;
use longword::{Action, Cpu, Hit, Hook, Watch};

use crate::gdb::Reason;

/// Far fewer than the engine can hold, so that giving them to a CPU cannot fail.
const MAX_WATCHPOINTS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Write,
    Read,
    Access,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Watchpoint {
    address: u32,
    length: u32,
    kind: Kind,
}

impl Watchpoint {
    fn new(address: u32, length: u32, kind: WatchKind) -> Self {
        let kind = match kind {
            WatchKind::Write => Kind::Write,
            WatchKind::Read => Kind::Read,
            WatchKind::ReadWrite => Kind::Access,
        };
        Self { address, length, kind }
    }
}

/// The watchpoints that gdb has asked for.
#[derive(Default)]
pub struct Wanted(BTreeSet<Watchpoint>);

impl Wanted {
    /// Adds a watchpoint, unless it is empty or there are too many. Tells whether it is now there.
    pub fn add(&mut self, address: u32, length: u32, kind: WatchKind) -> bool {
        let point = Watchpoint::new(address, length, kind);
        if length > 0 && self.0.len() < MAX_WATCHPOINTS {
            self.0.insert(point);
        }
        self.0.contains(&point)
    }

    /// Removes a watchpoint, if it is there.
    pub fn remove(&mut self, address: u32, length: u32, kind: WatchKind) {
        self.0.remove(&Watchpoint::new(address, length, kind));
    }

    /// Whether gdb still has the trigger's watchpoint. It would take a report of any other for a stray
    /// `SIGTRAP`.
    pub fn explains(&self, trigger: Trigger) -> bool {
        self.0.contains(&trigger.watchpoint)
    }
}

/// A watchpoint hit that is to be reported to gdb.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Trigger {
    watchpoint: Watchpoint,
    /// An address inside the watched range, since gdb finds the watchpoint by it.
    address: u32,
}

impl Trigger {
    /// What gdb is told, of the thread that made the access.
    pub fn reason(self, tid: Tid) -> Reason {
        let kind = match self.watchpoint.kind {
            Kind::Write => WatchKind::Write,
            Kind::Read => WatchKind::Read,
            Kind::Access => WatchKind::ReadWrite,
        };
        Reason::Watch { tid, kind, addr: self.address }
    }
}

/// The watchpoints that one CPU has.
#[derive(Default)]
pub struct Installed(BTreeMap<Watchpoint, Hook>);

impl Installed {
    /// Makes the CPU's watchpoints match gdb's. Call this only on resuming: gdb removes them all at each stop
    /// and adds them again, and those that stay must keep the hits that they have yet to report.
    pub fn update(&mut self, cpu: &mut Cpu, wanted: &Wanted) {
        self.0
            .extract_if(.., |point, _| !wanted.0.contains(point))
            .for_each(|(_, hook)| cpu.remove_hook(hook));
        for &point in &wanted.0 {
            let watch = match point.kind {
                Kind::Write => Watch::Writes,
                Kind::Read => Watch::Reads,
                Kind::Access => Watch::Accesses,
            };
            if !self.0.contains_key(&point)
                && let Ok(hook) = cpu.watch(point.address, point.length, watch, |_, _| Action::Stop)
            {
                self.0.insert(point, hook);
            }
        }
    }

    /// The trigger for a hit, if it is of one of these watchpoints.
    pub fn trigger(&self, hit: &Hit) -> Option<Trigger> {
        let (&watchpoint, _) = self.0.iter().find(|(_, hook)| **hook == hit.hook)?;
        let is_inside = hit.access.address.wrapping_sub(watchpoint.address) < watchpoint.length;
        Some(Trigger { watchpoint, address: if is_inside { hit.access.address } else { watchpoint.address } })
    }
}

#[test]
fn a_repeated_request_succeeds_even_at_the_limit() {
    let mut wanted = Wanted::default();
    assert!((0..MAX_WATCHPOINTS as u32).all(|address| wanted.add(address, 1, WatchKind::Write)));
    assert!(wanted.add(0, 1, WatchKind::Write));
    assert!(!wanted.add(0, 2, WatchKind::Write));
}
