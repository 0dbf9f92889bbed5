//! Which objects the process shares with others, and where they are mapped.

use std::sync::atomic::Ordering::Relaxed;

use longword::Permission;

use super::{Memory, Object, TASK_SIZE};
use crate::sync::lock;

impl Memory {
    /// Changes whenever [`Self::shared_objects`] may have.
    #[inline]
    pub fn sharing_version(&self) -> u32 {
        self.sharing_version.load(Relaxed)
    }

    /// The mapped objects through which this process may work with others.
    pub fn shared_objects(&self) -> Vec<Object> {
        let areas = lock(&self.areas);
        let views = areas.within(0..TASK_SIZE).filter_map(|(_, area)| area.view);
        let objects = views.filter(|view| !view.is_constant).map(|view| view.object);
        objects.filter(|object| areas.has_forked || !object.is_anonymous()).collect()
    }

    /// Notes that a `fork` is about to be made.
    pub fn prepare_fork(&self) {
        let areas = &mut lock(&self.areas);
        if !std::mem::replace(&mut areas.has_forked, true) && self.sharing_version() != 0 {
            self.sharing_version.fetch_add(1, Relaxed);
        }
    }

    /// The object at an address, and the offset in it.
    pub fn place_in_object(&self, address: u32) -> Option<(Object, u32)> {
        let view = lock(&self.areas).at(address)?.view?;
        Some((view.object, address.wrapping_sub(view.origin)))
    }

    /// An address at which a place in an object can be written.
    pub fn address_in_object(&self, object: Object, offset: u32) -> Option<u32> {
        lock(&self.areas).within(0..TASK_SIZE).find_map(|(range, area)| {
            let address = area.view.filter(|view| view.object == object)?.origin.wrapping_add(offset);
            (range.contains(&address) && area.permission() == Permission::ReadWrite).then_some(address)
        })
    }

    /// Write-protects all shared memory, or undoes that. A signal handler may call this while guest code runs,
    /// and it then does nothing if the mappings are being changed.
    pub fn write_protect_shared(&self, protects: bool) {
        let Ok(areas) = self.areas.try_lock() else { return };
        for (range, area) in areas.within(0..TASK_SIZE) {
            if area.view.is_some() && area.permission() == Permission::ReadWrite {
                let protection = if protects { libc::PROT_READ } else { libc::PROT_READ | libc::PROT_WRITE };
                _ = self.pages_at(&range).protect(protection);
            }
        }
    }
}
