//! The formats of exception frames.

use longword_isa::{Core, Model};

/// The format of the frame that an interrupt leaves on the interrupt stack, when it comes from the master stack.
pub(super) const THROWAWAY: u16 = 1;

/// The bytes of the status register, the PC and the format word.
const HEAD: usize = 8;

/// What a frame holds after its format word. Offsets count from the start of the frame, as in the manuals.
pub(super) struct FrameBody {
    pub format: u16,
    bytes: [u8; 84],
}

impl FrameBody {
    pub fn new(format: u16) -> Self {
        Self { format, bytes: [0; _] }
    }

    /// The words after the format word. `None` if the model lacks the format.
    pub fn words(&mut self, model: Model) -> Option<&mut [[u8; 2]]> {
        use Core::*;
        let count = match (self.format, model.core()) {
            (0, _) => 0,
            (8, M68010) => 25,
            (_, M68010) => return None,
            (THROWAWAY, _) => 0,
            (2, _) => 2,
            (9, M68020 | M68030) => 6,
            (0xa, M68020 | M68030) => 12,
            (0xb, M68020 | M68030) => 42,
            (3, M68040) => 2,
            (4, M68040) if !model.has_fpu() => 4,
            (7, M68040) => 26,
            _ => return None,
        };
        Some(&mut self.bytes.as_chunks_mut().0[..count])
    }

    /// Whether the frame has our version number, zero, if its format has one. Another processor's internal words would
    /// mean something else.
    pub fn has_own_version(&self) -> bool {
        match self.format {
            8 => self.word(0x1a) & 0x3c00 == 0,
            0xb => self.word(0x36) & 0xf000 == 0,
            _ => true,
        }
    }

    pub fn with_word(mut self, offset: usize, word: u16) -> Self {
        self.bytes[offset - HEAD..][..2].copy_from_slice(&word.to_be_bytes());
        self
    }

    pub fn with_long(self, offset: usize, long: u32) -> Self {
        self.with_word(offset, (long >> 16) as u16).with_word(offset + 2, long as u16)
    }

    pub fn word(&self, offset: usize) -> u16 {
        u16::from_be_bytes([self.bytes[offset - HEAD], self.bytes[offset - HEAD + 1]])
    }

    pub fn long(&self, offset: usize) -> u32 {
        u32::from(self.word(offset)) << 16 | u32::from(self.word(offset + 2))
    }
}
