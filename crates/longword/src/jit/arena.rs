//! The memory that holds native code.
//!
//! No thread can both write and execute a page, and all pages are private, so that a forked child has its own.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

use crate::sys::{Pages, Protection, page_size};

pub(super) struct Arena {
    pages: Pages,
    pub used: usize,
}

impl Arena {
    pub fn new(capacity: usize) -> io::Result<Self> {
        Ok(Self { pages: Pages::for_code(capacity)?, used: 0 })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.address(0)..self.address(0) + self.pages.length()
    }

    pub fn address(&self, offset: u32) -> usize {
        self.pages.at(offset as usize).expose_provenance()
    }

    /// Writes pieces of code at their offsets, making each run of pages writable only once. Of two pieces at one
    /// offset, the later wins. After an error, none of the arena's code may run.
    pub fn write(&mut self, mut pieces: Vec<(usize, &[u8])>) -> io::Result<()> {
        pieces.sort_by_key(|&(offset, _)| offset);
        let page = page_size();
        let pages_of = |&(offset, bytes): &(usize, &[u8])| {
            offset / page * page..(offset + bytes.len()).next_multiple_of(page)
        };
        let mut rest = &pieces[..];
        while let Some(mut open) = rest.first().map(pages_of) {
            let mut count = 0;
            while let Some(next) = rest.get(count).map(pages_of).filter(|next| next.start <= open.end) {
                (open.end, count) = (open.end.max(next.end), count + 1);
            }
            // SAFETY: this thread runs none of the code meanwhile. `switch_code` checks that the pages are in the
            // arena, and the sorted pieces lie within those pages.
            unsafe {
                self.pages.switch_code(open.start, open.len(), Protection::Write)?;
                for (offset, bytes) in &rest[..count] {
                    self.pages.at(*offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                }
                self.pages.switch_code(open.start, open.len(), Protection::Execute)?;
                for (offset, bytes) in &rest[..count] {
                    self.pages.publish_code(*offset, bytes.len());
                }
            }
            rest = &rest[count..];
        }
        Ok(())
    }
}
