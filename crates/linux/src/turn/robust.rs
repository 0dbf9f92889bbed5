//! Robust futexes, which pass on when their owner dies.
//!
//! The host cannot walk the lists, since they are big-endian. A thread that exits releases its own locks. In
//! case it is killed, each thread also records a *claim* in the shared table for each lock that it holds in
//! shared memory, and whoever has the next turn releases those whose owners are dead.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use libc::{FUTEX_OWNER_DIED, FUTEX_TID_MASK, FUTEX_WAITERS};

use super::table::{Claim, Table};
use super::task::{Task, TaskState};
use crate::host;
use crate::memory::{Memory, Object};
use crate::wire::update;

/// Linux follows a robust list no further than this.
const MAX_LOCKS: usize = 2048;

/// The addresses of the locks in a thread's list, and of any that it is about to take or has just left.
fn listed(memory: &Memory, head: u32) -> Vec<u32> {
    let Ok(Some([first, offset, pending])) = memory.read_optional::<[u32; 3]>(head) else {
        return Vec::new();
    };
    // The low bit of a link marks a priority-inheriting lock.
    let links =
        std::iter::successors(Some(first & !1), |&link| memory.read::<u32>(link).ok().map(|next| next & !1));
    let entries = links.take_while(|&entry| entry != head).take(MAX_LOCKS);
    entries.chain((pending != 0).then_some(pending & !1)).map(|entry| entry.wrapping_add(offset)).collect()
}

fn owner_of(word: &AtomicU32) -> u32 {
    u32::from_be(word.load(SeqCst)) & FUTEX_TID_MASK
}

/// Sets `FUTEX_OWNER_DIED` if the thread holds the lock, and tells whether it did.
fn mark_owner_died(word: &AtomicU32, thread: u32) -> bool {
    let marked =
        |old: u32| (old & FUTEX_TID_MASK == thread).then_some(old & FUTEX_WAITERS | FUTEX_OWNER_DIED);
    let was_held = update(word, marked) & FUTEX_TID_MASK == thread;
    _ = host::futex_wake(word.as_ptr().expose_provenance(), 0, i32::MAX as u32);
    was_held
}

/// Releases the locks of a thread that is ending, and gives their addresses.
pub fn release_locks(memory: &Memory, head: u32, thread: u32) -> Vec<u32> {
    let mut locks = listed(memory, head);
    locks.retain(|&address| memory.atomic(address).is_ok_and(|word| mark_owner_died(word, thread)));
    locks
}

/// Gives a thread back a lock that was released for an `execve` which failed, unless another has it by now.
pub fn retake_lock(memory: &Memory, address: u32, thread: u32) {
    let retaken = |old: u32| (old & !FUTEX_WAITERS == FUTEX_OWNER_DIED).then_some(FUTEX_WAITERS | thread);
    if let Ok(word) = memory.atomic(address) {
        update(word, retaken);
    }
}

impl Claim {
    fn place(&self) -> (Object, u32) {
        (Object(self.object.load(SeqCst)), self.offset.load(SeqCst))
    }
}

impl Table {
    fn claims_in_use(&self) -> impl Iterator<Item = (&Claim, Task)> {
        let claims = self.claims.iter().take(self.claims_used.load(SeqCst) as usize);
        claims.map(|claim| (claim, Task(claim.owner.load(SeqCst)))).filter(|(_, owner)| owner.0 != 0)
    }

    fn free(&self, claim: &Claim, owner: Task) {
        let (object, _) = claim.place();
        if claim.owner.compare_exchange(owner.0, 0, SeqCst, SeqCst).is_ok() {
            self.slot(object).claims.fetch_sub(1, SeqCst);
        }
    }

    fn enter(&self, task: Task, (object, offset): (Object, u32)) -> Option<()> {
        let is_won = |claim: &Claim| claim.owner.compare_exchange(0, task.0, SeqCst, SeqCst).is_ok();
        let index = self.claims.iter().position(is_won)?;
        self.claims[index].object.store(object.0, SeqCst);
        self.claims[index].offset.store(offset, SeqCst);
        self.claims_used.fetch_max(index as u32 + 1, SeqCst);
        self.slot(object).claims.fetch_add(1, SeqCst);
        Some(())
    }

    /// Drops a thread's claims.
    pub(super) fn withdraw(&self, task: Task) {
        self.claims_in_use()
            .filter(|(_, owner)| *owner == task)
            .for_each(|(claim, _)| self.free(claim, task));
    }

    /// Releases the locks in this process's memory whose owners have been killed.
    pub(super) fn release_orphans(&self, memory: &Memory, task: Task) {
        for (claim, owner) in self.claims_in_use().filter(|(_, owner)| owner.process() != task.process()) {
            let (object, offset) = claim.place();
            if let Some(word) = memory.address_in_object(object, offset).and_then(|at| memory.atomic(at).ok())
                && owner_of(word) == owner.thread()
                && owner.state(task) == TaskState::Gone
            {
                mark_owner_died(word, owner.thread());
                self.free(claim, owner);
            }
        }
    }
}

/// Records a claim for each lock in shared memory that a thread holds. A claim stays after the lock is
/// released, since a thread that is killed during its turn may have taken the same lock again.
pub(super) fn claim_locks(memory: &Memory, head: u32, task: Task) {
    let places: Vec<_> =
        listed(memory, head).into_iter().filter_map(|at| memory.place_in_object(at)).collect();
    for &place in &places {
        let Some(table) = Table::of(place.0) else { continue };
        let is_claimed = table.claims_in_use().any(|(claim, owner)| owner == task && claim.place() == place);
        if !is_claimed && table.enter(task, place).is_none() {
            let is_spent = |&(claim, owner): &(&Claim, Task)| match owner == task {
                true => !places.contains(&claim.place()),
                false => owner.state(task) == TaskState::Gone,
            };
            table.claims_in_use().filter(is_spent).for_each(|(claim, owner)| table.free(claim, owner));
            table.enter(task, place);
        }
    }
}
