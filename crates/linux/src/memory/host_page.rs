//! The host's pages, which may each hold several of the guest's.

use std::ops::Range;

use super::PAGE;

/// The size of the host's pages, by which guest addresses are rounded.
#[derive(Clone, Copy)]
pub struct HostPage(pub u32);

impl HostPage {
    #[inline]
    pub fn is_large(self) -> bool {
        self.0 > PAGE
    }

    pub fn floor(self, address: u32) -> u32 {
        address & !(self.0 - 1)
    }

    pub fn ceil(self, address: u32) -> u32 {
        self.floor(address.saturating_add(self.0 - 1))
    }

    /// The host page that holds an address.
    pub fn around(self, address: u32) -> Range<u32> {
        self.floor(address)..self.floor(address).saturating_add(self.0)
    }

    /// The host pages that a range touches.
    pub fn outer(self, range: &Range<u32>) -> Range<u32> {
        self.floor(range.start)..if range.is_empty() { self.floor(range.start) } else { self.ceil(range.end) }
    }

    /// The host pages that a range fills.
    pub fn inner(self, range: &Range<u32>) -> Range<u32> {
        self.ceil(range.start)..self.floor(range.end).max(self.ceil(range.start))
    }

    /// The parts of a range that lie in host pages which it does not fill.
    pub fn edges(self, range: &Range<u32>) -> impl Iterator<Item = Range<u32>> + use<> {
        let inner = self.inner(range);
        [range.start..inner.start.min(range.end), inner.end..range.end]
            .into_iter()
            .filter(|part| !part.is_empty())
    }
}

/// What backs a large host page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostBacking {
    #[default]
    Anonymous,
    PrivateFile,
    Shared,
}

/// The [`HostBacking`] of each host page, up to the last that was set.
#[derive(Default)]
pub struct HostBackings(Vec<HostBacking>);

impl HostBackings {
    pub fn at(&self, size: HostPage, address: u32) -> HostBacking {
        self.0.get((address / size.0) as usize).copied().unwrap_or_default()
    }

    pub fn set(&mut self, size: HostPage, pages: Range<u32>, host_backing: HostBacking) {
        let numbers = (pages.start / size.0) as usize..(pages.end / size.0) as usize;
        self.0.resize(self.0.len().max(numbers.end), HostBacking::Anonymous);
        self.0[numbers].fill(host_backing);
    }
}
