//! Guest memory, as system calls read and write it.
#![allow(unsafe_code)]

mod areas;
mod guest_buffer;
mod host_page;
mod large;
mod limits;
mod listing;
mod map;
mod mapped_file;
mod object;
mod pages;
mod remap;
mod shared;
mod stack;
mod staging;
mod truncation;

use std::ffi::CString;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use areas::Areas;
pub use guest_buffer::{GuestBuffer, GuestString};
use host_page::HostPage;
pub use limits::{Resource, keep_headroom};
pub use listing::Mapping;
use longword::{AddressSpace, Permission};
pub use map::{Backing, PageFault, Place};
pub use object::Object;
pub use pages::GuestPages;

use crate::errno::{EFAULT, EINVAL, ENAMETOOLONG, ENOMEM, Result};
use crate::host;
use crate::wire::Wire;

pub const PAGE: u32 = 4096;
/// The end of a process's addresses on m68k Linux, and so the top of its stack.
pub const TASK_SIZE: u32 = 0xf000_0000;

pub fn page_floor(address: u32) -> u32 {
    address & !(PAGE - 1)
}

/// Zeros, of a length that the guest has chosen.
pub fn buffer(length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length).map_err(|_| ENOMEM)?;
    bytes.resize(length, 0);
    Ok(bytes)
}

pub struct Memory {
    pub space: AddressSpace,
    host_page: HostPage,
    /// Held across each change of the mappings.
    areas: Mutex<Areas>,
    sharing_version: AtomicU32,
}

impl Memory {
    pub fn new(space: AddressSpace) -> Self {
        Self::with_host_page(space, host::page_bytes())
    }

    /// `bytes` is the size of the host's pages, or for a test, a multiple of it.
    fn with_host_page(space: AddressSpace, bytes: u32) -> Self {
        Self { space, host_page: HostPage(bytes), areas: Mutex::default(), sharing_version: 0.into() }
    }

    pub fn has_large_pages(&self) -> bool {
        self.host_page.is_large()
    }

    #[inline]
    fn allows(&self, page: u32, needed: Permission) -> bool {
        self.space.permission(page) >= needed || self.handle_fault(page, needed).is_ok()
    }

    /// Refuses a range unless all of it allows the access.
    pub fn check(&self, address: u32, length: usize, needed: Permission) -> Result<()> {
        let Some(extent) = length.checked_sub(1) else { return Ok(()) };
        let last = u32::try_from(extent).ok().and_then(|extent| address.checked_add(extent)).ok_or(EFAULT)?;
        let allowed = |page| self.allows(page, needed);
        (page_floor(address)..=last).step_by(PAGE as usize).all(allowed).then_some(()).ok_or(EFAULT)
    }

    /// Calls `copy` with each page's part of a range: its place in the host, and its offsets in the range.
    fn each_page(
        &self,
        address: u32,
        length: usize,
        needed: Permission,
        mut copy: impl FnMut(*mut u8, std::ops::Range<usize>),
    ) -> Result<()> {
        self.check(address, length, needed)?;
        let mut done = 0;
        while done < length {
            let at = address + done as u32;
            let end = length.min(done + (PAGE - at % PAGE) as usize);
            copy(self.space.pointer(at), done..end);
            self.restore_substituted().map_or(Ok(()), |_| Err(EFAULT))?;
            done = end;
        }
        Ok(())
    }

    pub fn read_into(&self, address: u32, buffer: &mut [u8]) -> Result<()> {
        self.each_page(address, buffer.len(), Permission::Read, |from, part| {
            // SAFETY: the part is readable, and is no Rust object.
            unsafe { from.copy_to_nonoverlapping(buffer[part.clone()].as_mut_ptr(), part.len()) }
        })
    }

    pub fn read_bytes(&self, address: u32, length: usize) -> Result<Vec<u8>> {
        self.check(address, length, Permission::Read)?;
        let mut bytes = buffer(length)?;
        self.read_into(address, &mut bytes).map(|()| bytes)
    }

    pub fn write_bytes(&self, address: u32, bytes: &[u8]) -> Result<()> {
        self.each_page(address, bytes.len(), Permission::ReadWrite, |to, part| {
            // SAFETY: the part is writable, and is no Rust object.
            unsafe { to.copy_from_nonoverlapping(bytes[part.clone()].as_ptr(), part.len()) }
        })
    }

    pub fn read<T: Wire>(&self, address: u32) -> Result<T> {
        match [0; 64].get_mut(..T::SIZE) {
            Some(bytes) => self.read_into(address, bytes).map(|()| T::get(bytes)),
            None => self.read_bytes(address, T::SIZE).map(|bytes| T::get(&bytes)),
        }
    }

    /// Reads through a pointer that may be null.
    pub fn read_optional<T: Wire>(&self, address: u32) -> Result<Option<T>> {
        (address != 0).then(|| self.read(address)).transpose()
    }

    pub fn read_all<T: Wire>(&self, address: u32, count: u32) -> Result<Vec<T>> {
        Ok(self.read_bytes(address, count as usize * T::SIZE)?.chunks(T::SIZE).map(T::get).collect())
    }

    /// Gives zero, which is the result of most calls that end by writing something.
    pub fn write<T: Wire>(&self, address: u32, value: T) -> Result {
        self.write_bytes(address, &value.to_bytes()).map(|()| 0)
    }

    /// Writes through a pointer that may be null.
    pub fn write_optional<T: Wire>(&self, address: u32, value: T) -> Result {
        if address == 0 { Ok(0) } else { self.write(address, value) }
    }

    pub fn write_all<T: Wire>(&self, address: u32, values: impl IntoIterator<Item = T>) -> Result {
        let bytes: Vec<u8> = values.into_iter().flat_map(|value| value.to_bytes()).collect();
        self.write_bytes(address, &bytes).map(|()| 0)
    }

    /// A string of fewer than `limit` bytes.
    pub fn read_string(&self, mut address: u32, limit: usize) -> Result<CString> {
        const STEP: u32 = 128;
        let mut bytes = Vec::new();
        while bytes.len() < limit {
            let (start, length) = (bytes.len(), STEP - address % STEP);
            bytes.resize(start + length as usize, 0);
            self.read_into(address, &mut bytes[start..])?;
            if let Some(end) = bytes[start..].iter().position(|&byte| byte == 0) {
                bytes.truncate(start + end);
                return CString::new(bytes)
                    .ok()
                    .filter(|text| text.count_bytes() < limit)
                    .ok_or(ENAMETOOLONG);
            }
            address += length;
        }
        Err(ENAMETOOLONG)
    }

    pub fn read_path(&self, address: u32) -> Result<CString> {
        self.read_string(address, libc::PATH_MAX as usize)
    }

    /// Gives the old value. m68k aligns long words to two bytes only, and the host cannot always swap those.
    pub fn compare_and_swap(&self, address: u32, expected: u32, new: u32) -> Result {
        if address.is_multiple_of(4) {
            let (Ok(old) | Err(old)) =
                self.atomic(address)?.compare_exchange(expected.to_be(), new.to_be(), SeqCst, SeqCst);
            return Ok(u32::from_be(old));
        }
        self.check(address, 4, Permission::ReadWrite)?;
        let (_alone, place) = (self.lock_mappings(), self.space.pointer(address).cast::<u32>());
        // SAFETY: the long word is writable.
        unsafe {
            let old = u32::from_be(place.read_unaligned());
            if old == expected {
                place.write_unaligned(new.to_be());
            }
            Ok(old)
        }
    }

    /// A long word to change atomically. Its bytes are in the guest's order.
    pub fn atomic(&self, address: u32) -> Result<&AtomicU32> {
        if !address.is_multiple_of(4) {
            return Err(EINVAL);
        }
        self.check(address, 4, Permission::ReadWrite)?;
        // SAFETY: the long word is aligned and writable.
        Ok(unsafe { AtomicU32::from_ptr(self.space.pointer(address).cast()) })
    }
}
