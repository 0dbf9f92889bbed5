//! Guest buffers that a host system call reads or writes itself.
#![allow(unsafe_code)]

use libc::{PROT_NONE, PROT_READ, PROT_WRITE};
use longword::Permission;

use super::staging::Staged;
use super::{Memory, PAGE, page_floor};
use crate::host::{Argument, Sink, Source, Text, Word, Words};

/// A page above the guest's, in a host page that is never mapped.
const INACCESSIBLE: u32 = 0xf800_0000;

/// A guest buffer that is lent to the host until this is dropped. The host itself gives `EFAULT` for a bad one,
/// and none can run past the unmapped pages at the top of the space.
pub struct GuestBuffer<'a> {
    word: Word,
    length: u32,
    bounce: Option<Box<Bounce<'a>>>,
}

/// A copy of the accessible start of a buffer, followed by inaccessible pages. A large host page may allow what
/// a guest page in it does not, but in the copy the host faults just where Linux would.
struct Bounce<'a> {
    memory: &'a Memory,
    address: u32,
    copy: *const u8,
    /// What was copied, if the host may write.
    before: Vec<u8>,
    _pages: Staged,
}

impl Drop for Bounce<'_> {
    /// Writes back only what the host has changed, since other threads may have written to the rest.
    fn drop(&mut self) {
        // SAFETY: the copy is readable, and the host's call is over.
        let after = unsafe { std::slice::from_raw_parts(self.copy, self.before.len()) };
        let mut done = 0;
        while let Some(same) = (done..after.len()).position(|index| after[index] != self.before[index]) {
            let start = done + same;
            done =
                (start..after.len()).find(|&index| after[index] == self.before[index]).unwrap_or(after.len());
            _ = self.memory.write_bytes(self.address + start as u32, &after[start..done]);
        }
    }
}

/// A guest string that is lent to the host, which finds its length for itself.
pub struct GuestString<'a>(GuestBuffer<'a>);

impl Argument for &GuestBuffer<'_> {
    #[inline]
    fn push_to(self, words: &mut Words) {
        (self.word, self.length).push_to(words);
    }
}

impl Argument for &GuestString<'_> {
    fn push_to(self, words: &mut Words) {
        words.push(self.0.word);
    }
}

// SAFETY: it pushes one word.
unsafe impl Text for &GuestString<'_> {}
// SAFETY: it pushes its address and its length.
unsafe impl Source for &GuestBuffer<'_> {}
// SAFETY: it is null, or lies in the guest's space or in a bounce buffer. The host stops at the first fault,
// and inaccessible pages follow all three.
unsafe impl Sink for &GuestBuffer<'_> {}

impl GuestBuffer<'_> {
    /// Whether the host will fault before the buffer's end. This is known only with large pages.
    fn is_cut(&self, memory: &Memory) -> bool {
        self.bounce.is_some() || self.word == memory.host_address(INACCESSIBLE)
    }
}

impl Memory {
    /// Lends `length` bytes for the host to read or, if that is `needed`, to write.
    #[inline]
    pub fn lend(&self, address: u32, length: u32, needed: Permission) -> GuestBuffer<'_> {
        if address == 0 {
            return GuestBuffer { word: 0, length, bounce: None };
        }
        if self.host_page.is_large() {
            return self.lend_large(address, length, needed);
        }
        if self.space.permission(address) == Permission::None {
            // It may lie just below an area that grows down.
            _ = self.handle_fault(address, Permission::Read);
        }
        GuestBuffer { word: self.host_address(address), length, bounce: None }
    }

    /// Lends a string, or the options of `mount`, of which the host reads at most one of its pages.
    pub fn lend_text(&self, address: u32) -> GuestString<'_> {
        GuestString(self.lend(address, self.host_page.0, Permission::Read))
    }

    /// Lends buffers that the host takes in order, each as an address and a length.
    pub fn lend_all(
        &self,
        buffers: impl Iterator<Item = (u32, u32)>,
        needed: Permission,
    ) -> Vec<GuestBuffer<'_>> {
        let mut is_cut = false;
        let lend = |(address, length)| {
            // The host stops at the first fault, so one copy is enough.
            let lent = self.lend(if is_cut { INACCESSIBLE } else { address }, length, needed);
            is_cut |= lent.is_cut(self);
            lent
        };
        buffers.map(lend).collect()
    }

    fn lend_large(&self, address: u32, length: u32, needed: Permission) -> GuestBuffer<'_> {
        let last = address.saturating_add(length.saturating_sub(1));
        let mut pages = (page_floor(address)..=last).step_by(PAGE as usize).filter(|_| length > 0);
        let bounce = match pages.find(|&page| !self.allows(page, needed)) {
            None => return GuestBuffer { word: self.host_address(address), length, bounce: None },
            Some(bad) => self.bounce(address, bad.saturating_sub(address) as usize, length as usize, needed),
        };
        let word =
            bounce.as_ref().map_or(self.host_address(INACCESSIBLE), |bounce| bounce.copy.expose_provenance());
        GuestBuffer { word, length, bounce }
    }

    fn bounce(
        &self,
        address: u32,
        good: usize,
        length: usize,
        needed: Permission,
    ) -> Option<Box<Bounce<'_>>> {
        let mut before = self.read_bytes(address, good).ok().filter(|bytes| !bytes.is_empty())?;
        let room = good.next_multiple_of(self.host_page.0 as usize);
        let pages =
            Staged::zeros(room + length.next_multiple_of(self.host_page.0 as usize), PROT_NONE).ok()?;
        pages.protect(room, PROT_READ | PROT_WRITE).ok()?;
        let copy = std::ptr::with_exposed_provenance_mut::<u8>(pages.start() + room - good);
        // SAFETY: those bytes have just been made writable, and are ours.
        unsafe { copy.copy_from_nonoverlapping(before.as_ptr(), good) };
        if needed < Permission::ReadWrite {
            before = Vec::new();
        }
        Some(Box::new(Bounce { memory: self, address, copy, before, _pages: pages }))
    }

    /// The host address of a futex. Linux refuses one that is aligned to just two bytes, but m68k's C library
    /// has such locks and barriers, and aborts on the error. For those this is the aligned word that holds the
    /// low half, which no other futex can overlap.
    pub fn futex_word(&self, address: u32) -> Word {
        // An odd address stays odd, for the host to refuse. One byte never needs a bounce buffer.
        self.lend(address.wrapping_add(address & 2), 1, Permission::Read).word | (address & 1) as Word
    }
}
