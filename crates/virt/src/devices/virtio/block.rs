//! The virtio block device.

use virtio_bindings::virtio_blk::{
    VIRTIO_BLK_F_FLUSH, VIRTIO_BLK_F_RO, VIRTIO_BLK_F_SEG_MAX, VIRTIO_BLK_F_SIZE_MAX, VIRTIO_BLK_S_IOERR,
    VIRTIO_BLK_S_OK, VIRTIO_BLK_S_UNSUPP, VIRTIO_BLK_T_FLUSH, VIRTIO_BLK_T_GET_ID, VIRTIO_BLK_T_IN,
    VIRTIO_BLK_T_OUT,
};

use super::queue::{MAX_REQUEST_BYTES, MAX_SIZE, Malformed};
use crate::disk::Disk;

/// A request also has a descriptor for its header, and one for its status.
const MAX_SEGMENTS: u32 = MAX_SIZE as u32 - 2;
const MAX_SEGMENT_BYTES: u32 = MAX_REQUEST_BYTES / MAX_SIZE as u32;
const FLUSH_FEATURE: u64 = 1 << VIRTIO_BLK_F_FLUSH;

pub fn features(disk: &Disk) -> u64 {
    let limits = 1 << VIRTIO_BLK_F_SIZE_MAX | 1 << VIRTIO_BLK_F_SEG_MAX;
    limits | FLUSH_FEATURE | u64::from(disk.is_read_only()) << VIRTIO_BLK_F_RO
}

/// The capacity, and the limits of a request.
pub fn configuration(disk: &Disk) -> Vec<u8> {
    [&disk.sectors().to_le_bytes()[..], &MAX_SEGMENT_BYTES.to_le_bytes(), &MAX_SEGMENTS.to_le_bytes()]
        .concat()
}

/// A request is a header and the data to write. A reply is the data that was read and a status.
pub fn serve(
    disk: &mut Disk,
    driver_features: u64,
    request: &[u8],
    reply: &mut [u8],
) -> Result<(), Malformed> {
    let (header, written) = request.split_first_chunk().ok_or(Malformed)?;
    let (status, read) = reply.split_last_mut().ok_or(Malformed)?;
    let header = u128::from_le_bytes(*header);
    let (kind, sector) = (header as u32, (header >> 64) as u64);
    let outcome = match kind {
        VIRTIO_BLK_T_IN => Some(disk.read(sector, read)),
        // Unless the driver has accepted flushes, a write must be stable when it completes.
        VIRTIO_BLK_T_OUT if driver_features & FLUSH_FEATURE == 0 => {
            Some(disk.write(sector, written).and_then(|()| disk.flush()))
        }
        VIRTIO_BLK_T_OUT => Some(disk.write(sector, written)),
        VIRTIO_BLK_T_FLUSH => Some(disk.flush()),
        // The reply is all zeros so far, which is an empty ID string.
        VIRTIO_BLK_T_GET_ID => Some(Ok(())),
        _ => None,
    };
    *status = match outcome {
        Some(Ok(())) => VIRTIO_BLK_S_OK,
        Some(Err(_)) => VIRTIO_BLK_S_IOERR,
        None => VIRTIO_BLK_S_UNSUPP,
    } as u8;
    Ok(())
}
