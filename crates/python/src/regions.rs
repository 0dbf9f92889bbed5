//! A record of the memory map, which tells when the engine no longer maps a buffer.
//!
//! It has the engine's two layers. Plain RAM is left out, since it hides nothing.

use std::ops::Range;
use std::sync::Arc;

use crate::buffer::Buffer;

struct Region {
    range: Range<u64>,
    buffer: Option<Arc<Buffer>>,
}

#[derive(Clone, Copy)]
pub enum Layer {
    Ram,
    /// ROM, devices, mirrors and banks.
    Overlay,
}

#[derive(Default)]
pub struct Regions {
    layers: [Vec<Region>; 2],
    /// Buffers that have been unmapped, and that the current instruction may still use.
    retired: Vec<Arc<Buffer>>,
    /// How many regions map a buffer.
    buffers: usize,
}

fn range(address: u32, length: u32) -> Range<u64> {
    address.into()..u64::from(address) + u64::from(length)
}

impl Regions {
    pub fn has_buffers(&self) -> bool {
        self.buffers > 0
    }

    pub fn take_retired(&mut self) -> Vec<Arc<Buffer>> {
        std::mem::take(&mut self.retired)
    }

    pub fn add(&mut self, layer: Layer, address: u32, length: u32, buffer: Option<Arc<Buffer>>) {
        self.buffers += usize::from(buffer.is_some());
        self.layers[layer as usize].push(Region { range: range(address, length), buffer });
    }

    pub fn unmap(&mut self, address: u32) {
        if let Some((layer, range)) = self.topmost(|range| range.start == u64::from(address)) {
            self.cut(layer, range);
        }
    }

    pub fn unmap_range(&mut self, address: u32, length: u32) {
        let part = range(address, length);
        if let Some((layer, _)) = self.topmost(|range| range.start <= part.start && part.end <= range.end) {
            self.cut(layer, part);
        }
    }

    pub fn uncover(&mut self, address: u32, length: u32) {
        self.cut(Layer::Overlay, range(address, length));
    }

    fn topmost(&self, matches: impl Fn(&Range<u64>) -> bool) -> Option<(Layer, Range<u64>)> {
        [Layer::Overlay, Layer::Ram].into_iter().find_map(|layer| {
            let region = self.layers[layer as usize].iter().find(|region| matches(&region.range))?;
            Some((layer, region.range.clone()))
        })
    }

    fn cut(&mut self, layer: Layer, gap: Range<u64>) {
        let regions = &mut self.layers[layer as usize];
        let overlaps = |region: &mut Region| region.range.start < gap.end && gap.start < region.range.end;
        for Region { range, buffer } in regions.extract_if(.., overlaps).collect::<Vec<_>>() {
            for rest in
                [range.start..gap.start, gap.end..range.end].into_iter().filter(|rest| !rest.is_empty())
            {
                self.buffers += usize::from(buffer.is_some());
                regions.push(Region { range: rest, buffer: buffer.clone() });
            }
            self.buffers -= usize::from(buffer.is_some());
            self.retired.extend(buffer);
        }
    }
}
