//! A disk image on the host.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

const SECTOR_BYTES: u64 = 512;

/// A raw image or a block device, locked for as long as this exists. Its size never changes.
#[derive(Debug)]
pub struct Disk {
    file: File,
    sectors: u64,
    is_read_only: bool,
}

impl Disk {
    /// Opens a disk that the guest may write.
    ///
    /// # Errors
    /// If it is not a whole number of sectors of 512 bytes, is in use, or cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::new(path.as_ref(), false)
    }

    /// Opens a disk that the guest may only read. Other machines may read it too.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn open_read_only(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::new(path.as_ref(), true)
    }

    fn new(path: &Path, is_read_only: bool) -> io::Result<Self> {
        let refusal = |cause: &str| io::Error::new(ErrorKind::InvalidInput, cause);
        // Opening a pipe would wait for its other end.
        if !can_hold_sectors(fs::metadata(path)?.file_type()) {
            return Err(refusal("a disk must be a file or a block device"));
        }
        let mut file = File::options().read(true).write(!is_read_only).open(path)?;
        match if is_read_only { file.try_lock_shared() } else { file.try_lock() } {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::new(ErrorKind::ResourceBusy, "the disk is already in use"));
            }
            Err(TryLockError::Error(cause)) => return Err(cause),
        }
        match file.seek(SeekFrom::End(0))? {
            0 => Err(refusal("the disk is empty")),
            bytes if bytes % SECTOR_BYTES == 0 => {
                Ok(Self { file, sectors: bytes / SECTOR_BYTES, is_read_only })
            }
            bytes => Err(refusal(&format!("its {bytes} bytes are not whole sectors of {SECTOR_BYTES}"))),
        }
    }

    pub(crate) fn sectors(&self) -> u64 {
        self.sectors
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    pub(crate) fn read(&mut self, sector: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.seek(sector, buffer.len())?;
        self.file.read_exact(buffer)
    }

    /// The bytes are with the host's kernel when this returns, so they outlive our process.
    pub(crate) fn write(&mut self, sector: u64, bytes: &[u8]) -> io::Result<()> {
        // The host would let a write of no bytes succeed.
        if self.is_read_only {
            return Err(ErrorKind::ReadOnlyFilesystem.into());
        }
        self.seek(sector, bytes.len())?;
        self.file.write_all(bytes)
    }

    /// Commits what has been written to the host's storage.
    pub(crate) fn flush(&mut self) -> io::Result<()> {
        if self.is_read_only { Ok(()) } else { self.file.sync_data() }
    }

    /// Refuses all but whole sectors within the disk.
    fn seek(&mut self, sector: u64, length: usize) -> io::Result<()> {
        let length = length as u64;
        if !length.is_multiple_of(SECTOR_BYTES) || sector.saturating_add(length / SECTOR_BYTES) > self.sectors
        {
            return Err(ErrorKind::InvalidInput.into());
        }
        self.file.seek(SeekFrom::Start(sector * SECTOR_BYTES)).map(drop)
    }
}

fn can_hold_sectors(kind: fs::FileType) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_block_device(&kind) {
        return true;
    }
    kind.is_file()
}
