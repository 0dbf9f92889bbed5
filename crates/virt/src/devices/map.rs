//! Where the devices are, and how they are wired. Addresses count from [`BASE`].

pub const BASE: u32 = 0xff00_0000;
/// The size of the register block of each device, except virtio's.
pub const PAGE: u32 = 0x1000;
pub const PICS: u32 = 0;
/// The timer, and then the real-time clock.
pub const CLOCKS: u32 = 0x6000;
pub const TTY: u32 = 0x8000;
pub const CONTROLLER: u32 = 0x9000;
pub const VIRTIO: u32 = 0x1_0000;
pub const VIRTIO_SLOT_BYTES: u32 = 0x200;
pub const VIRTIO_SLOTS: usize = 128;
pub const BYTES: u32 = VIRTIO + VIRTIO_SLOTS as u32 * VIRTIO_SLOT_BYTES;

/// Each interrupt controller has one of the CPU's levels.
pub const FIRST_PIC_LEVEL: u8 = 1;
pub const LAST_PIC_LEVEL: u8 = 6;
pub const PIC_COUNT: usize = (LAST_PIC_LEVEL - FIRST_PIC_LEVEL + 1) as usize;

pub const CONTROLLER_LINE: Line = Line(0);
pub const TTY_LINE: Line = Line(31);
pub const FIRST_VIRTIO_LINE: Line = Line(32);
pub const FIRST_CLOCK_LINE: Line = Line(160);

/// An input of an interrupt controller, counted through all of them.
#[derive(Clone, Copy)]
pub struct Line(usize);

impl Line {
    pub fn plus(self, count: usize) -> Self {
        Self(self.0 + count)
    }

    pub fn pic(self) -> usize {
        self.0 / 32
    }

    pub fn mask(self) -> u32 {
        1 << (self.0 % 32)
    }

    /// Linux's IRQ number, which counts on from the CPU's own eight.
    pub fn number(self) -> u32 {
        self.0 as u32 + 8
    }
}
