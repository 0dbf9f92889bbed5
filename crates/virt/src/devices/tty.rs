//! The Goldfish serial console.
//!
//! It has no flow control, and Linux takes an interrupt for as long as the line is up, even with no room for input.
//! A long pipe would then starve the reading process. So the line drops once the driver has read the count of bytes,
//! and rises again after a holdoff if any are left.

use std::io::{self, ErrorKind, Write};
use std::thread;
use std::time::{Duration, Instant};

use longword::Bus;

use crate::handle::Handle;

const PUT_CHARACTER: u32 = 0x00;
const BYTES_READY: u32 = 0x04;
const COMMAND: u32 = 0x08;
const BUFFER_ADDRESS: u32 = 0x10;
const BUFFER_LENGTH: u32 = 0x14;
const VERSION: u32 = 0x20;

const DISABLE_INTERRUPT: u32 = 0;
const ENABLE_INTERRUPT: u32 = 1;
const WRITE_BUFFER: u32 = 2;
const READ_BUFFER: u32 = 3;

/// The version in which a buffer's address is physical.
const PHYSICAL_ADDRESSES: u32 = 1;
/// The most that moves at once, in either direction.
const CHUNK_BYTES: usize = 4096;
/// How long the interrupt is held off, after the driver has taken some input, and after it has taken none.
const SHORT_HOLDOFF: Duration = Duration::from_millis(1);
const LONG_HOLDOFF: Duration = Duration::from_millis(50);
const RETRY_DELAY: Duration = Duration::from_millis(1);

pub struct Tty {
    handle: Handle,
    output: Box<dyn Write + Send>,
    input: Vec<u8>,
    buffer_address: u32,
    buffer_length: u32,
    is_interrupt_enabled: bool,
    holdoff_end: Option<Instant>,
}

impl Tty {
    pub fn new(handle: Handle, output: Box<dyn Write + Send>) -> Self {
        Self {
            handle,
            output,
            input: Vec::new(),
            buffer_address: 0,
            buffer_length: 0,
            is_interrupt_enabled: false,
            holdoff_end: None,
        }
    }

    pub fn read(&mut self, register: u32) -> u32 {
        match register {
            BYTES_READY => {
                self.handle.receive(&mut self.input, CHUNK_BYTES);
                if self.interrupts() {
                    self.holdoff_end = Some(Instant::now() + LONG_HOLDOFF);
                }
                self.input.len() as u32
            }
            VERSION => PHYSICAL_ADDRESSES,
            _ => 0,
        }
    }

    pub fn write(&mut self, bus: &mut Bus, register: u32, value: u32) -> io::Result<()> {
        match (register, value) {
            (PUT_CHARACTER, _) => self.transmit(&[value as u8])?,
            (BUFFER_ADDRESS, _) => self.buffer_address = value,
            (BUFFER_LENGTH, _) => self.buffer_length = value,
            (COMMAND, DISABLE_INTERRUPT) => self.is_interrupt_enabled = false,
            (COMMAND, ENABLE_INTERRUPT) => self.is_interrupt_enabled = true,
            (COMMAND, WRITE_BUFFER) => self.transmit_buffer(bus)?,
            (COMMAND, READ_BUFFER) => self.receive_buffer(bus),
            _ => {}
        }
        Ok(())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.holdoff_end
    }

    pub fn poll(&mut self, now: Instant) {
        self.holdoff_end.take_if(|end| *end <= now);
        self.handle.receive(&mut self.input, CHUNK_BYTES);
    }

    pub fn interrupts(&self) -> bool {
        self.is_interrupt_enabled && !self.input.is_empty() && self.holdoff_end.is_none()
    }

    fn receive_buffer(&mut self, bus: &mut Bus) {
        let count = self.input.len().min(self.buffer_length as usize);
        if count > 0 && bus.write(self.buffer_address, &self.input[..count]).is_ok() {
            self.input.drain(..count);
            self.holdoff_end = Some(Instant::now() + SHORT_HOLDOFF);
        }
    }

    /// Stops at the first chunk that is not all in RAM.
    fn transmit_buffer(&mut self, bus: &Bus) -> io::Result<()> {
        let (mut chunk, end) = ([0; CHUNK_BYTES], self.buffer_address.saturating_add(self.buffer_length));
        for address in (self.buffer_address..end).step_by(CHUNK_BYTES) {
            let chunk = &mut chunk[..CHUNK_BYTES.min((end - address) as usize)];
            if bus.read(address, chunk).is_err() || self.handle.has_quit() {
                break;
            }
            self.transmit(chunk)?;
        }
        Ok(())
    }

    fn transmit(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match retrying(|| self.output.write(bytes))? {
                0 => return Err(ErrorKind::WriteZero.into()),
                count => bytes = &bytes[count..],
            }
        }
        retrying(|| self.output.flush())
    }
}

/// Repeats a write until it is accepted, since another program may have left our terminal or pipe non-blocking.
fn retrying<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match attempt() {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                thread::sleep(RETRY_DELAY);
            }
            result => return result,
        }
    }
}
