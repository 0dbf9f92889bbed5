//! Memory that can be mapped more than once, by this process or by others.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A file, a System V segment or a piece of anonymous shared memory. Each process computes the same number
/// for it, in which the low bit marks the anonymous.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Object(pub u64);

impl Object {
    fn new(first: u64, second: u64, is_anonymous: bool) -> Self {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let mix = |value: u64| value.wrapping_mul(GOLDEN_RATIO).rotate_left(29);
        Self(mix(mix(first).wrapping_add(second)) << 1 | u64::from(is_anonymous))
    }

    pub(super) fn file(status: &libc::stat) -> Self {
        Self::new(status.st_dev, status.st_ino, false)
    }

    pub(super) fn segment(id: u32) -> Self {
        Self::new(u64::MAX, id.into(), false)
    }

    pub(super) fn anonymous() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self::new(std::process::id().into(), COUNT.fetch_add(1, Relaxed), true)
    }

    /// Whether only `fork` can give it to another process.
    pub fn is_anonymous(self) -> bool {
        self.0 & 1 != 0
    }
}

/// How an area maps an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub object: Object,
    /// The address that the object's first byte would have.
    pub origin: u32,
    /// Whether the object is known never to change.
    pub is_constant: bool,
}
