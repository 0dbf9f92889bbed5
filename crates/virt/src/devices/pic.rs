//! The Goldfish interrupt controllers. They latch nothing: a line is pending until its device drops it.
//!
//! The `virt` machine's differ from Android's in taking and giving masks of lines, not their numbers.

use longword::Remote;

use super::map::{FIRST_PIC_LEVEL, Line, PIC_COUNT};

const PENDING_COUNT: u32 = 0x00;
const PENDING: u32 = 0x04;
const DISABLE_ALL: u32 = 0x08;
const DISABLE: u32 = 0x0c;
const ENABLE: u32 = 0x10;

#[derive(Clone, Copy, Default)]
struct Pic {
    raised: u32,
    enabled: u32,
}

impl Pic {
    fn pending(self) -> u32 {
        self.raised & self.enabled
    }
}

pub struct Pics {
    cpu: Remote,
    pics: [Pic; PIC_COUNT],
}

impl Pics {
    pub fn new(cpu: Remote) -> Self {
        Self { cpu, pics: Default::default() }
    }

    pub fn read(&self, pic: usize, register: u32) -> u32 {
        match register {
            PENDING_COUNT => self.pics[pic].pending().count_ones(),
            PENDING => self.pics[pic].pending(),
            _ => 0,
        }
    }

    pub fn write(&mut self, pic: usize, register: u32, value: u32) {
        self.change(pic, |pic| match register {
            DISABLE_ALL => pic.enabled = 0,
            DISABLE => pic.enabled &= !value,
            ENABLE => pic.enabled |= value,
            _ => {}
        });
    }

    pub fn set_line(&mut self, line: Line, is_raised: bool) {
        self.change(line.pic(), |pic| {
            pic.raised = if is_raised { pic.raised | line.mask() } else { pic.raised & !line.mask() }
        });
    }

    fn change(&mut self, number: usize, change: impl FnOnce(&mut Pic)) {
        let pic = &mut self.pics[number];
        let was_pending = pic.pending() != 0;
        change(pic);
        if was_pending != (pic.pending() != 0) {
            self.cpu.set_interrupt_line(FIRST_PIC_LEVEL + number as u8, !was_pending);
        }
    }
}
