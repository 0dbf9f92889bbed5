//! A split virtqueue. Every address, length and index in it is the guest's, and is checked before use.
//!
//! The published crates for virtqueues write through pointers into RAM, which would hide from the engine that code
//! has changed.

use longword::Bus;
use virtio_bindings::virtio_ring::{
    VRING_AVAIL_F_NO_INTERRUPT, VRING_DESC_F_INDIRECT, VRING_DESC_F_NEXT, VRING_DESC_F_WRITE,
};

pub const MAX_SIZE: u16 = 256;
/// The most that the buffers of one request may hold together.
pub const MAX_REQUEST_BYTES: u32 = 16 << 20;

const DESCRIPTOR_BYTES: u64 = 16;
/// Offsets in either ring.
const FLAGS: u64 = 0;
const INDEX: u64 = 2;
const ENTRIES: u64 = 4;

/// The driver has broken the queue's rules.
pub struct Malformed;

#[derive(Default)]
pub struct Queue {
    pub size: u32,
    pub is_ready: bool,
    /// The addresses of the table and of the two rings.
    pub descriptors: u64,
    pub available: u64,
    pub used: u64,
    /// The index of the next request, in both rings, since requests end in order.
    next: u16,
}

/// A descriptor chain: its device-readable bytes, and the address and length of each device-writable buffer.
#[derive(Default)]
struct Chain {
    request: Vec<u8>,
    buffers: Vec<(u32, usize)>,
}

fn address(base: u64, offset: u64) -> Result<u32, Malformed> {
    base.saturating_add(offset).try_into().or(Err(Malformed))
}

fn read<const N: usize>(bus: &Bus, base: u64, offset: u64) -> Result<[u8; N], Malformed> {
    let mut bytes = [0; N];
    bus.read(address(base, offset)?, &mut bytes).or(Err(Malformed))?;
    Ok(bytes)
}

fn read_u16(bus: &Bus, base: u64, offset: u64) -> Result<u16, Malformed> {
    read(bus, base, offset).map(u16::from_le_bytes)
}

fn write(bus: &mut Bus, address: u32, bytes: &[u8]) -> Result<(), Malformed> {
    bus.write(address, bytes).or(Err(Malformed))
}

impl Queue {
    /// How many requests have been served, modulo 2^16.
    pub fn used_index(&self) -> u16 {
        self.next
    }

    /// Whether the driver has asked not to be told of used buffers.
    pub fn suppresses_notifications(&self, bus: &Bus) -> bool {
        read_u16(bus, self.available, FLAGS)
            .is_ok_and(|flags| u32::from(flags) & VRING_AVAIL_F_NO_INTERRUPT != 0)
    }

    /// Lets `device` fill the reply to each available request, which starts as zeros.
    pub fn serve(
        &mut self,
        bus: &mut Bus,
        mut device: impl FnMut(&[u8], &mut [u8]) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        // The index is read once, so that a reply which lands on it cannot keep us here.
        let count = read_u16(bus, self.available, INDEX)?.wrapping_sub(self.next);
        if !self.size.is_power_of_two() || self.size > MAX_SIZE.into() || u32::from(count) > self.size {
            return Err(Malformed);
        }
        for _ in 0..count {
            let slot = u64::from(u32::from(self.next) % self.size);
            let head = read_u16(bus, self.available, ENTRIES + 2 * slot)?;
            let chain = self.chain(bus, head)?;
            let mut reply = vec![0; chain.buffers.iter().map(|&(_, length)| length).sum()];
            device(&chain.request, &mut reply)?;
            let mut rest = reply.as_slice();
            for (address, length) in chain.buffers {
                write(bus, address, rest.split_off(..length).ok_or(Malformed)?)?;
            }
            let entry = [head.into(), reply.len() as u32].map(u32::to_le_bytes);
            write(bus, address(self.used, ENTRIES + 8 * slot)?, entry.as_flattened())?;
            self.next = self.next.wrapping_add(1);
            write(bus, address(self.used, INDEX)?, &self.next.to_le_bytes())?;
        }
        Ok(())
    }

    fn chain(&self, bus: &Bus, mut index: u16) -> Result<Chain, Malformed> {
        let (mut chain, mut room) = (Chain::default(), MAX_REQUEST_BYTES);
        // A longer chain is a loop.
        for _ in 0..self.size {
            if u32::from(index) >= self.size {
                break;
            }
            let fields =
                u128::from_le_bytes(read(bus, self.descriptors, u64::from(index) * DESCRIPTOR_BYTES)?);
            let (start, length) = (address(fields as u64, 0)?, (fields >> 64) as u32);
            let has = |flag: u32| (fields >> 96) as u32 & flag != 0;
            room = room.checked_sub(length).ok_or(Malformed)?;
            if has(VRING_DESC_F_INDIRECT) {
                break;
            } else if has(VRING_DESC_F_WRITE) {
                chain.buffers.push((start, length as usize));
            } else if chain.buffers.is_empty() {
                let old = chain.request.len();
                chain.request.resize(old + length as usize, 0);
                bus.read(start, &mut chain.request[old..]).or(Err(Malformed))?;
            } else {
                break;
            }
            if !has(VRING_DESC_F_NEXT) {
                return Ok(chain);
            }
            index = (fields >> 112) as u16;
        }
        Err(Malformed)
    }
}
