//! The guest's mappings with the files behind them, taken from the host's own list.

use std::ops::Range;
use std::{fmt, fs, io};

use super::areas::{Area, Areas, Kind};
use super::{Memory, PAGE, TASK_SIZE};
use crate::sync::lock;

/// A line of `/proc/self/maps`.
pub struct Mapping {
    pub range: Range<u32>,
    pub offset: u64,
    pub name: String,
    pub protection: i32,
    shared: bool,
    device: String,
    inode: u64,
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { range: Range { start, end }, offset, name, device, inode, .. } = self;
        let [read, write, execute] =
            [(libc::PROT_READ, 'r'), (libc::PROT_WRITE, 'w'), (libc::PROT_EXEC, 'x')]
                .map(|(bit, letter)| if self.protection & bit != 0 { letter } else { '-' });
        let shared = if self.shared { 's' } else { 'p' };
        let head =
            format!("{start:08x}-{end:08x} {read}{write}{execute}{shared} {offset:08x} {device} {inode} ");
        if name.is_empty() { f.write_str(&head) } else { write!(f, "{head:48} {name}") }
    }
}

impl Mapping {
    /// Describes the mapping from our own record, since a large host page may hold a copy or belong to a
    /// neighbour.
    fn describe_from_record(&mut self, areas: &Areas, area: Area) {
        let file =
            area.file.and_then(|view| Some((view.offset(self.range.start), areas.files.get(&view.key)?)));
        (self.offset, self.device, self.inode, self.name) = match (file, area.view) {
            (Some((offset, file)), _) => {
                let device = format!("{:02x}:{:02x}", libc::major(file.device), libc::minor(file.device));
                (offset, device, file.inode, file.path.to_string_lossy().replace('\n', "\\012"))
            }
            (None, Some(view)) => return self.offset = self.range.start.wrapping_sub(view.origin).into(),
            (None, None) => (0, "00:00".into(), 0, String::new()),
        };
        self.shared = area.view.is_some();
    }

    fn name_if_special(&mut self, areas: &Areas, area: Area) {
        let name = match &*self.name {
            "" if self.range.start < areas.heap.end && areas.heap.start < self.range.end => "[heap]",
            "" if area.kind == Kind::Stack => "[stack]",
            "" if self.range.start == TASK_SIZE => "[sigpage]",
            _ => return,
        };
        self.name = name.into();
    }
}

impl Memory {
    /// Each area with its protection, and whether it is just code from a file.
    pub fn protections(&self) -> Vec<(Range<u32>, i32, bool)> {
        let is_code =
            |area: Area| area.kind == Kind::Image && area.protection == libc::PROT_READ | libc::PROT_EXEC;
        lock(&self.areas)
            .within(0..TASK_SIZE + PAGE)
            .map(|(range, area)| (range, area.protection, is_code(area)))
            .collect()
    }

    pub fn mappings(&self) -> io::Result<Vec<Mapping>> {
        let areas = lock(&self.areas);
        let base = self.space.pointer(0).addr() as u64;
        let hex = |text: &str| u64::from_str_radix(text, 16).unwrap_or(0);
        let mut mappings = Vec::<Mapping>::new();
        for line in String::from_utf8_lossy(&fs::read("/proc/thread-self/maps")?).lines() {
            let fields: Vec<_> = line.splitn(6, ' ').collect();
            let [addresses, access, offset, device, inode, name] = fields[..] else { continue };
            let Some((start, end)) = addresses.split_once('-') else { continue };
            let [start, end] =
                [start, end].map(|edge| hex(edge).saturating_sub(base).min((TASK_SIZE + PAGE).into()) as u32);
            for (range, area) in areas.within(start..end) {
                let inode = inode.parse().unwrap_or(0);
                let mut mapping = Mapping {
                    offset: if inode == 0 { 0 } else { hex(offset) + u64::from(range.start - start) },
                    range,
                    name: name.trim_start().to_owned(),
                    protection: area.protection,
                    shared: access.ends_with('s'),
                    device: device.to_owned(),
                    inode,
                };
                if self.host_page.is_large() {
                    // One area may lie in several of the host's mappings.
                    let goes_on = |last: &Mapping| {
                        last.range.end == mapping.range.start && areas.at(last.range.start) == Some(area)
                    };
                    if let Some(last) = mappings.last_mut().filter(|last| goes_on(last)) {
                        last.range.end = mapping.range.end;
                        continue;
                    }
                    mapping.describe_from_record(&areas, area);
                }
                mapping.name_if_special(&areas, area);
                mappings.push(mapping);
            }
        }
        Ok(mappings)
    }
}
