//! Small kernels that work the devices. The command's tests and the fuzzer use them too.
#![allow(dead_code, reason = "each user needs a part")]

use longword_isa::Operand::{Absolute, Immediate, PostIncrement};
use longword_isa::Register::{A0, A5, A7, D0};
use longword_isa::Size::{Byte, Long, Unsized};
use longword_isa::{Builder, Condition, Model, Op};

pub const CODE: u32 = 0x10_0000;
/// Where `record` puts its values, one after another.
pub const RECORDS: u32 = 0x8000;
const STACK: u32 = 0x8000;

pub const PICS: u32 = 0xff00_0000;
pub const TIMER: u32 = 0xff00_6000;
pub const RTC: u32 = 0xff00_7000;
pub const TTY: u32 = 0xff00_8000;
pub const POWER: u32 = 0xff00_9004;
pub const VIRTIO: u32 = 0xff01_0000;

/// Where `start_disk` puts the queue, and its size.
pub const DESCRIPTORS: u32 = 0x1000;
pub const AVAILABLE: u32 = 0x2000;
pub const USED: u32 = 0x3000;
pub const QUEUE_SIZE: u16 = 8;
/// Flags of a descriptor.
pub const NEXT: u16 = 1;
pub const WRITE: u16 = 2;

/// An executable with these segments, each an address, its bytes and its size. It starts at the first.
pub fn elf(segments: &[(u32, &[u8], u32)]) -> Vec<u8> {
    let count = segments.len() as u32;
    let mut longs = vec![0x7f45_4c46, 0x0102_0100, 0, 0, 2 << 16 | 4, 1, segments[0].0, 52, 0, 0];
    longs.extend([52 << 16 | 32, count << 16, 0]);
    let mut offset = 52 + 32 * count;
    for &(address, bytes, size) in segments {
        longs.extend([1, offset, address, address, bytes.len() as u32, size, 7, 2]);
        offset += bytes.len() as u32;
    }
    let contents = segments.iter().flat_map(|segment| segment.1).copied();
    longs.into_iter().flat_map(u32::to_be_bytes).chain(contents).collect()
}

pub struct Guest {
    pub code: Builder<()>,
    requests: u16,
}

impl Guest {
    pub fn new() -> Self {
        let mut code = Builder::new(Model::M68040);
        code.emit(Op::Lea, Long, (Absolute(STACK), A7));
        code.emit(Op::Lea, Long, (Absolute(RECORDS), A5));
        Self { code, requests: 0 }
    }

    /// The kernel, which powers off at its end.
    pub fn finish(&mut self) -> Vec<u8> {
        self.write(POWER, 2);
        let code = std::mem::replace(&mut self.code, Builder::new(Model::M68040)).finish(CODE).unwrap().bytes;
        elf(&[(CODE, &code, code.len() as u32)])
    }

    pub fn write(&mut self, address: u32, value: u32) -> &mut Self {
        self.code.emit(Op::Move, Long, (Immediate(value), Absolute(address)));
        self
    }

    pub fn store(&mut self, start: u32, bytes: &[u8]) -> &mut Self {
        for (address, &byte) in (start..).zip(bytes) {
            self.code.emit(Op::Move, Byte, (Immediate(byte.into()), Absolute(address)));
        }
        self
    }

    pub fn copy(&mut self, from: u32, to: u32) -> &mut Self {
        self.code.emit(Op::Move, Long, (Absolute(from), Absolute(to)));
        self
    }

    pub fn record(&mut self, address: u32) -> &mut Self {
        self.code.emit(Op::Move, Long, (Absolute(address), PostIncrement(A5)));
        self
    }

    pub fn print(&mut self, text: &str) -> &mut Self {
        text.bytes().fold(self, |guest, byte| guest.write(TTY, byte.into()))
    }

    /// Sleeps until an interrupt of this level, and goes on with all masked.
    pub fn sleep(&mut self, level: u32) -> &mut Self {
        self.await_interrupt(level, |code| code.emit(Op::Stop, Unsized, 0x2000))
    }

    /// The same, in a tight loop.
    pub fn spin(&mut self, level: u32) -> &mut Self {
        self.await_interrupt(level, |code| {
            code.bytes(&[0x46, 0xfc, 0x20, 0]); // move #$2000,sr
            let here = code.here();
            code.branch(Condition::T, here);
        })
    }

    fn await_interrupt(&mut self, level: u32, wait: impl FnOnce(&mut Builder<()>)) -> &mut Self {
        let handler = self.code.label();
        self.code.emit(Op::Lea, Long, (handler, A0));
        self.code.emit(Op::Move, Long, (A0, Absolute(0x60 + 4 * level)));
        wait(&mut self.code);
        self.code.bind(handler);
        self.code.bytes(&[0x46, 0xfc, 0x27, 0]); // move #$2700,sr
        self.code.emit(Op::Lea, Long, (Absolute(STACK), A7));
        self
    }

    /// Prints all input by interrupts, as Linux would read it, until some ends with `last`.
    pub fn echo_until(&mut self, last: u8) -> &mut Self {
        const BUFFER: u32 = 0x4000;
        self.write(PICS + 0x10, 1 << 31).write(TTY + 0x10, BUFFER).write(TTY + 8, 1);
        let again = self.code.here();
        self.sleep(1);
        self.code.emit(Op::Move, Long, (Absolute(TTY + 4), D0));
        self.code.emit(Op::Move, Long, (D0, Absolute(TTY + 0x14)));
        self.write(TTY + 8, 3).write(TTY + 8, 2);
        self.code.emit(Op::Lea, Long, (Absolute(BUFFER), A0));
        self.code.bytes(&[0x0c, 0x30, 0, last, 0x08, 0xff]); // cmpi.b #last,(-1,a0,d0.l)
        self.code.branch(Condition::Ne, again);
        self
    }

    /// Writes a register of the first virtio device.
    pub fn virtio(&mut self, register: u32, value: u32) -> &mut Self {
        self.write(VIRTIO + register, value.swap_bytes())
    }

    /// Resets the first disk, accepts version 1 and flushes, and gives it an empty queue.
    pub fn start_disk(&mut self) -> &mut Self {
        self.requests = 0;
        self.write(AVAILABLE, 0).write(USED, 0);
        let features = [(0x70, 0), (0x70, 3), (0x24, 0), (0x20, 1 << 9), (0x24, 1), (0x20, 1), (0x70, 11)];
        let queue =
            [(0x38, QUEUE_SIZE.into()), (0x80, DESCRIPTORS), (0x90, AVAILABLE), (0xa0, USED), (0x44, 1)];
        let steps = features.into_iter().chain(queue).chain([(0x70, 15)]);
        steps.fold(self, |guest, (register, value)| guest.virtio(register, value))
    }

    pub fn descriptor(&mut self, index: u16, address: u64, length: u32, flags: u16, next: u16) -> &mut Self {
        let fields =
            [&address.to_le_bytes()[..], &length.to_le_bytes(), &flags.to_le_bytes(), &next.to_le_bytes()];
        self.store(DESCRIPTORS + 16 * u32::from(index), &fields.concat())
    }

    /// Offers the chain that starts at `head`, and notifies the disk.
    pub fn submit(&mut self, head: u16) -> &mut Self {
        let slot = u32::from(self.requests % QUEUE_SIZE);
        self.requests += 1;
        let index = self.requests.to_le_bytes();
        self.store(AVAILABLE + 4 + 2 * slot, &head.to_le_bytes()).store(AVAILABLE + 2, &index).virtio(0x50, 0)
    }

    /// Makes a request of this kind, with one buffer, and records its status.
    pub fn request(&mut self, kind: u32, sector: u64, buffer: u32, length: u32) -> &mut Self {
        const HEADER: u32 = 0x800;
        const STATUS: u32 = 0x820;
        // A read, or a request for the ID.
        let is_answered = matches!(kind, 0 | 8);
        self.store(HEADER, &[u64::from(kind).to_le_bytes(), sector.to_le_bytes()].concat());
        self.write(STATUS, 0xff).descriptor(0, HEADER.into(), 16, NEXT, 1);
        self.descriptor(1, buffer.into(), length, if is_answered { NEXT | WRITE } else { NEXT }, 2);
        self.descriptor(2, (STATUS + 3).into(), 1, WRITE, 0).submit(0).record(STATUS)
    }
}
