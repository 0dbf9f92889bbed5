//! Virtio's memory-mapped transport, version 2, with a block device behind it. All of it is little-endian.

mod block;
mod queue;

use longword::{Bus, Width};
use queue::{Malformed, Queue};
use virtio_bindings::virtio_config::{
    VIRTIO_CONFIG_S_DRIVER_OK, VIRTIO_CONFIG_S_FEATURES_OK, VIRTIO_CONFIG_S_NEEDS_RESET, VIRTIO_F_VERSION_1,
};
use virtio_bindings::virtio_ids::VIRTIO_ID_BLOCK;
use virtio_bindings::virtio_mmio::*;

use crate::disk::Disk;

const MAGIC: u32 = u32::from_le_bytes(*b"virt");
const VERSION: u32 = 2;
const VENDOR: u32 = u32::from_le_bytes(*b"LONG");
const VERSION_1: u64 = 1 << VIRTIO_F_VERSION_1;
const RUNNING: u32 = VIRTIO_CONFIG_S_FEATURES_OK | VIRTIO_CONFIG_S_DRIVER_OK;

pub struct Transport {
    disk: Disk,
    state: State,
}

/// All that a reset clears.
#[derive(Default)]
struct State {
    status: u32,
    interrupt_status: u32,
    /// Which half of the device's features, and of the driver's, the next access means.
    device_features_select: u32,
    driver_features_select: u32,
    driver_features: u64,
    /// There is only queue 0.
    selected_queue: u32,
    queue: Queue,
}

/// Reads a slot. An empty one has device ID 0.
pub fn read(slot: Option<&Transport>, offset: u32, width: Width) -> u32 {
    let register = match (offset, slot) {
        (VIRTIO_MMIO_CONFIG.., Some(transport)) => {
            let (bytes, start) =
                (block::configuration(&transport.disk), (offset - VIRTIO_MMIO_CONFIG) as usize);
            let byte = |index: usize| u32::from(bytes.get(index).copied().unwrap_or(0));
            return (start..start + width as usize).fold(0, |value, index| value << 8 | byte(index));
        }
        _ if width != Width::Long => 0,
        (VIRTIO_MMIO_MAGIC_VALUE, _) => MAGIC,
        (VIRTIO_MMIO_VERSION, _) => VERSION,
        (VIRTIO_MMIO_VENDOR_ID, _) => VENDOR,
        (_, Some(transport)) => transport.register(offset),
        (_, None) => 0,
    };
    register.swap_bytes()
}

fn set_half(whole: &mut u64, half: u32, value: u32) {
    if let 0 | 1 = half {
        *whole = *whole & !(0xffff_ffff << (32 * half)) | u64::from(value) << (32 * half);
    }
}

impl Transport {
    pub fn new(disk: Disk) -> Self {
        Self { disk, state: State::default() }
    }

    pub fn interrupts(&self) -> bool {
        self.state.interrupt_status != 0
    }

    fn device_features(&self) -> u64 {
        VERSION_1 | block::features(&self.disk)
    }

    fn register(&self, offset: u32) -> u32 {
        let state = &self.state;
        match offset {
            VIRTIO_MMIO_DEVICE_ID => VIRTIO_ID_BLOCK,
            VIRTIO_MMIO_DEVICE_FEATURES if state.device_features_select < 2 => {
                (self.device_features() >> (32 * state.device_features_select)) as u32
            }
            VIRTIO_MMIO_QUEUE_NUM_MAX if state.selected_queue == 0 => queue::MAX_SIZE.into(),
            VIRTIO_MMIO_QUEUE_READY if state.selected_queue == 0 => state.queue.is_ready.into(),
            VIRTIO_MMIO_INTERRUPT_STATUS => state.interrupt_status,
            VIRTIO_MMIO_STATUS => state.status,
            // A length and a base of all ones say that there is no region of shared memory.
            VIRTIO_MMIO_SHM_LEN_LOW..=VIRTIO_MMIO_SHM_BASE_HIGH => u32::MAX,
            _ => 0,
        }
    }

    pub fn write(&mut self, bus: &mut Bus, offset: u32, value: u32) {
        let (state, value) = (&mut self.state, value.swap_bytes());
        let (queue, half) = (&mut state.queue, offset / 4 % 2);
        match offset {
            VIRTIO_MMIO_DEVICE_FEATURES_SEL => state.device_features_select = value,
            VIRTIO_MMIO_DRIVER_FEATURES_SEL => state.driver_features_select = value,
            VIRTIO_MMIO_DRIVER_FEATURES => {
                set_half(&mut state.driver_features, state.driver_features_select, value)
            }
            VIRTIO_MMIO_QUEUE_SEL => state.selected_queue = value,
            VIRTIO_MMIO_QUEUE_NOTIFY if value == 0 => self.notify(bus),
            VIRTIO_MMIO_INTERRUPT_ACK => state.interrupt_status &= !value,
            VIRTIO_MMIO_STATUS => self.set_status(value),
            _ if state.selected_queue != 0 => {}
            VIRTIO_MMIO_QUEUE_NUM => queue.size = value,
            VIRTIO_MMIO_QUEUE_READY => queue.is_ready = value == 1,
            VIRTIO_MMIO_QUEUE_DESC_LOW | VIRTIO_MMIO_QUEUE_DESC_HIGH => {
                set_half(&mut queue.descriptors, half, value);
            }
            VIRTIO_MMIO_QUEUE_AVAIL_LOW | VIRTIO_MMIO_QUEUE_AVAIL_HIGH => {
                set_half(&mut queue.available, half, value);
            }
            VIRTIO_MMIO_QUEUE_USED_LOW | VIRTIO_MMIO_QUEUE_USED_HIGH => {
                set_half(&mut queue.used, half, value)
            }
            _ => {}
        }
    }

    fn set_status(&mut self, status: u32) {
        if status == 0 {
            self.state = State::default();
            return;
        }
        let is_valid = self.state.driver_features & VERSION_1 != 0
            && self.state.driver_features & !self.device_features() == 0;
        let refused = if is_valid { 0 } else { VIRTIO_CONFIG_S_FEATURES_OK };
        self.state.status = status & !refused | self.state.status & VIRTIO_CONFIG_S_NEEDS_RESET;
    }

    /// Serves all requests before the guest's next instruction. After a malformed one, none until a reset.
    fn notify(&mut self, bus: &mut Bus) {
        let state = &mut self.state;
        if state.status & (RUNNING | VIRTIO_CONFIG_S_NEEDS_RESET) != RUNNING || !state.queue.is_ready {
            return;
        }
        let serve = |request: &[u8], reply: &mut [u8]| {
            block::serve(&mut self.disk, state.driver_features, request, reply)
        };
        let used_index = state.queue.used_index();
        if let Err(Malformed) = state.queue.serve(bus, serve) {
            state.status |= VIRTIO_CONFIG_S_NEEDS_RESET;
            state.interrupt_status |= VIRTIO_MMIO_INT_CONFIG;
        }
        if state.queue.used_index() != used_index && !state.queue.suppresses_notifications(bus) {
            state.interrupt_status |= VIRTIO_MMIO_INT_VRING;
        }
    }
}
