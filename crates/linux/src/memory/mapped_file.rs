//! Our record of a mapped file on a host with large pages, where the host's mapping may be only a copy.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::PAGE;
use super::host_page::HostPage;
use super::staging::Staged;
use crate::errno::Result;
use crate::host::{self, Word};

/// How an area maps a [`MappedFile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileView {
    pub key: u64,
    /// The address that the file's first byte would have, modulo 2⁶⁴.
    pub origin: u64,
}

impl FileView {
    pub fn offset(self, address: u32) -> u64 {
        u64::from(address).wrapping_sub(self.origin)
    }
}

/// A mapped file. We keep no descriptor: the guest would see it, and closing it would release the guest's
/// locks.
pub struct MappedFile {
    pub path: PathBuf,
    pub device: u64,
    pub inode: u64,
    /// The descriptor that was mapped, which may since have been closed.
    fd: i32,
    is_regular: bool,
    /// For a private mapping: the file's own pages, from which it is copied, and the offset of the first.
    original: Option<(Staged, u64)>,
}

impl MappedFile {
    pub fn new(fd: i32, original: Option<(Staged, u64)>) -> Result<Self> {
        let status = host::status(fd)?;
        Ok(Self {
            path: std::fs::read_link(host::descriptor_path(fd)).unwrap_or_default(),
            device: status.st_dev,
            inode: status.st_ino,
            fd,
            is_regular: status.st_mode & libc::S_IFMT == libc::S_IFREG,
            original,
        })
    }

    pub fn is(&self, status: &libc::stat) -> bool {
        (self.device, self.inode) == (status.st_dev, status.st_ino)
    }

    /// Whether the file extends to an offset. If neither its descriptor nor its path still leads to it, we
    /// assume so.
    pub fn reaches(&self, offset: u64) -> bool {
        let by_descriptor = host::status(self.fd).ok().filter(|status| self.is(status));
        let by_path =
            || self.path.metadata().ok().filter(|file| (file.dev(), file.ino()) == (self.device, self.inode));
        let size =
            by_descriptor.map(|status| status.st_size as u64).or_else(|| by_path().map(|file| file.size()));
        !self.is_regular || size.is_none_or(|size| offset < size)
    }

    /// The host's address of the file's own page at an offset.
    pub fn original_page(&mut self, size: HostPage, offset: u64) -> Option<Word> {
        let (pages, first) = self.original.as_mut()?;
        let within = usize::try_from(offset.checked_sub(*first)?).ok()?;
        pages.grow((within + PAGE as usize).next_multiple_of(size.0 as usize)).ok()?;
        Some(pages.start() + within)
    }
}
