//! Where processes that share memory find one another's run locks.
//!
//! Anonymous memory is shared only through `fork`, so its table is anonymous too. That of files and System V
//! segments is itself a segment, one for each user, since a process may have no file in common with another.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::run_lock::RunLock;
use crate::errno::Result;
use crate::host::{self, Word, sys};
use crate::memory::Object;

/// The System V key for the user 0. A new layout of the table needs a new key.
const KEY: u32 = 0x4c57_0000;

/// Few processes share an anonymous table, so a few slots suffice, and bound the run locks that each must take.
const ANONYMOUS_SLOTS: usize = 7;

/// The state of all the objects that hash to one slot.
#[repr(C, align(64))]
pub struct Slot {
    pub run_lock: RunLock,
    /// How many claims there are on its objects.
    pub claims: AtomicU32,
}

/// A robust lock that a thread has been seen to hold.
#[repr(C)]
pub struct Claim {
    /// A task, or zero if the claim is free.
    pub owner: AtomicU64,
    pub object: AtomicU64,
    pub offset: AtomicU32,
}

#[repr(C)]
pub struct Table {
    slots: [Slot; 2039],
    /// No claim from this one on has ever been used.
    pub claims_used: AtomicU32,
    pub claims: [Claim; 4096],
}

/// # Safety
/// A writable mapping of a table's size starts at the address, and is never removed.
unsafe fn at(address: Word) -> &'static Table {
    // SAFETY: the caller vouches for the mapping, and any bytes are a table of atomics.
    unsafe { &*std::ptr::with_exposed_provenance(address) }
}

impl Table {
    /// Maps the anonymous table if there is none, as must be done before any memory is shared.
    pub fn prepare() -> Result<&'static Self> {
        static ANONYMOUS: OnceLock<&Table> = OnceLock::new();
        if let Some(table) = ANONYMOUS.get() {
            return Ok(table);
        }
        let (protection, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        let address = sys::mmap_anywhere(size_of::<Self>(), protection, flags, -1, 0).run()?;
        // SAFETY: the mapping is new, and has that size.
        Ok(ANONYMOUS.get_or_init(|| unsafe { at(address) }))
    }

    pub(super) fn of(object: Object) -> Option<&'static Self> {
        static USERS: OnceLock<Option<&Table>> = OnceLock::new();
        let named = if object.is_anonymous() { None } else { *USERS.get_or_init(Self::attach) };
        named.or_else(|| Self::prepare().ok())
    }

    pub(super) fn is_anonymous(&self) -> bool {
        Self::prepare().is_ok_and(|anonymous| std::ptr::eq(anonymous, self))
    }

    /// The user's segment, unless the host refuses it or someone else has made it.
    fn attach() -> Option<&'static Self> {
        let user = sys::geteuid().run().ok()? as u32;
        let id =
            sys::shmget(KEY.wrapping_add(user), size_of::<Self>(), libc::IPC_CREAT | 0o600).run().ok()?;
        let is_ours =
            |status: &libc::shmid_ds| status.shm_perm.cuid == user && status.shm_segsz == size_of::<Self>();
        host::segment_status(id as u32).ok().filter(is_ours)?;
        let address = sys::shmat_anywhere(id as u32, 0).run().ok()?;
        // SAFETY: the mapping is new, and has that size.
        Some(unsafe { at(address) })
    }

    pub(super) fn slot(&self, object: Object) -> &Slot {
        let count = if object.is_anonymous() { ANONYMOUS_SLOTS } else { self.slots.len() };
        &self.slots[(object.0 % count as u64) as usize]
    }
}
