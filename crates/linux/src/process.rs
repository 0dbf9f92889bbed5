//! What the guest's threads share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use longword::Stats;

use crate::descriptors::Descriptors;
use crate::load::Image;
use crate::memory::Memory;
use crate::settings::Launch;
use crate::sync::lock;
use crate::sysroot::Sysroot;
use crate::turn::Context;
use crate::{origin, report};

pub struct Process {
    pub launch: Launch,
    /// The ELF file, as it was named.
    pub program: PathBuf,
    /// The same file, as `/proc/self/exe` names it.
    pub executable: PathBuf,
    /// The emulator's own file, if its path is known.
    pub emulator: Option<PathBuf>,
    sysroot: Option<Sysroot>,
    /// After `chroot`, the sysroot's path means nothing.
    pub has_changed_root: AtomicBool,
    pub memory: Memory,
    pub image: Image,
    pub threads: Mutex<BTreeMap<u32, Arc<Context>>>,
    /// The counters of each processor as of its last system call, if they are wanted.
    pub stats: Mutex<BTreeMap<u64, Stats>>,
    /// Whether a handler or gdb may see the condition codes after a fault, so that the engine must keep them
    /// exact.
    pub needs_exact_flags: AtomicBool,
    /// Whether the guest has been given a directory position that is not the host's.
    pub folds_positions: AtomicBool,
    pub descriptors: Descriptors,
}

impl Process {
    /// The value is leaked, since it lasts as long as the host's process.
    pub fn new(
        launch: Launch,
        program: PathBuf,
        sysroot: Option<Sysroot>,
        memory: Memory,
        image: Image,
    ) -> &'static Self {
        Box::leak(Box::new(Self {
            needs_exact_flags: launch.gdb_port.is_some().into(),
            launch,
            executable: program.canonicalize().unwrap_or_else(|_| program.clone()),
            program,
            emulator: origin::executable(),
            sysroot,
            has_changed_root: false.into(),
            memory,
            image,
            threads: Mutex::default(),
            folds_positions: false.into(),
            stats: Mutex::default(),
            descriptors: Descriptors::new(),
        }))
    }

    pub fn sysroot(&self) -> Option<&Sysroot> {
        self.sysroot.as_ref().filter(|_| !self.has_changed_root.load(Relaxed))
    }

    /// Makes every thread return to its run loop.
    pub fn stop_cpus(&self) {
        lock(&self.threads).values().for_each(|context| context.remote.stop());
    }

    pub fn report_stats(&self) {
        let mut total = Stats::default();
        lock(&self.stats).values().for_each(|stats| total += stats);
        report::line(total);
    }
}
