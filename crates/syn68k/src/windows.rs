//! Windows: the ranges of host memory that `ROMlib_offsets` and `ROMlib_sizes` map into the guest.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::NonNull;

use longword::{Cpu, Permission};

use crate::{Global, print_error};

/// As many as there are with 24-bit addresses.
const MAX_WINDOWS: usize = 8;

#[unsafe(export_name = "ROMlib_offsets")]
static OFFSETS: Global<Cell<[u64; MAX_WINDOWS]>> = Global(Cell::new([0; _]));
#[unsafe(export_name = "ROMlib_sizes")]
static SIZES: Global<Cell<[u64; MAX_WINDOWS]>> = Global(Cell::new([0; _]));
#[unsafe(export_name = "remapOutOfRangeAddressCallback")]
static REMAP: Global<Cell<Option<extern "C-unwind" fn(*mut c_void) -> *mut c_void>>> =
    Global(Cell::new(None));

/// The width of the guest's addresses, which `TWENTYFOUR_BIT_ADDRESSING` chooses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addressing {
    Bits32,
    Bits24,
}

impl Addressing {
    #[inline(always)]
    pub fn mask(self) -> u32 {
        if self == Self::Bits32 { u32::MAX } else { 0xff_ffff }
    }

    /// The bits of an address that lie within its window.
    #[inline(always)]
    fn shift(self) -> u32 {
        if self == Self::Bits32 { 30 } else { 21 }
    }

    #[inline(always)]
    fn count(self) -> usize {
        (self.mask() >> self.shift()) as usize + 1
    }

    /// The first guest address of a window, its length, and the host's address for its start.
    #[inline(always)]
    fn window(self, index: usize) -> (u32, u32, u64) {
        let (offset, size) =
            (OFFSETS.as_array_of_cells()[index].get(), SIZES.as_array_of_cells()[index].get());
        let start = (index as u32) << self.shift();
        (start, size.min(1 << self.shift()) as u32, offset.wrapping_add(start.into()))
    }

    /// Where `N` bytes lie in the host, if one window shows them all.
    #[inline(always)]
    fn place<const N: usize>(self, address: u32) -> Option<*mut [u8; N]> {
        let address = address & self.mask();
        let (start, length, host) = self.window((address >> self.shift()) as usize);
        let into = address - start;
        (into + N as u32 <= length)
            .then(|| std::ptr::with_exposed_provenance_mut(host.wrapping_add(into.into()) as usize))
    }

    #[inline(always)]
    pub fn read_long(self, address: u32) -> Option<u32> {
        // SAFETY: the client keeps what its windows show valid.
        let bytes = unsafe {
            match self.place(address) {
                Some(place) => place.read(),
                None => self.places(address)?.map(|place| place.read()),
            }
        };
        Some(u32::from_be_bytes(bytes))
    }

    /// Writes all of the bytes, or none.
    #[inline(always)]
    pub fn write<const N: usize>(self, address: u32, bytes: [u8; N]) -> Option<()> {
        // SAFETY: the client keeps what its windows show valid.
        unsafe {
            match self.place::<N>(address) {
                Some(place) => place.write(bytes),
                None => self.places::<N>(address)?.iter().zip(bytes).for_each(|(to, byte)| to.write(byte)),
            }
        }
        Some(())
    }

    /// Where each of `N` bytes lies, which may be in two windows.
    #[cold]
    fn places<const N: usize>(self, address: u32) -> Option<[*mut u8; N]> {
        let mut places = [std::ptr::null_mut(); N];
        for (place, offset) in places.iter_mut().zip(0..) {
            *place = self.place::<1>(address.wrapping_add(offset))?.cast();
        }
        Some(places)
    }

    /// The guest's address for one of the host's. As in C, a pointer may lie just past its window.
    #[inline(always)]
    pub fn find(self, host: u64) -> Option<u32> {
        let within = |slack: u64| {
            (0..self.count()).map(|index| self.window(index)).find_map(|(start, length, first)| {
                let into = host.wrapping_sub(first);
                (length > 0 && into < u64::from(length) + slack).then(|| start.wrapping_add(into as u32))
            })
        };
        within(0).or_else(|| within(1))
    }

    #[inline(always)]
    pub fn guest_address(self, host: u64) -> u32 {
        self.find(host).unwrap_or_else(|| self.remapped(host))
    }

    #[cold]
    fn remapped(self, host: u64) -> u32 {
        let other = REMAP
            .get()
            .map(|remap| remap(std::ptr::with_exposed_provenance_mut(host as usize)).addr() as u64);
        other.and_then(|other| self.find(other)).unwrap_or_else(|| {
            // The interface cannot fail here, and any answer would point the guest at the wrong memory.
            print_error(format_args!("no window shows the host's address {host:#x}"));
            std::process::abort()
        })
    }
}

/// The windows as the engine has them.
#[derive(Default)]
pub struct Mapped {
    offsets: [u64; MAX_WINDOWS],
    sizes: [u64; MAX_WINDOWS],
}

impl Mapped {
    #[inline(always)]
    pub fn is_current(&self, addressing: Addressing) -> bool {
        let (offsets, sizes) = (OFFSETS.as_array_of_cells(), SIZES.as_array_of_cells());
        let difference = |indexes: std::ops::Range<usize>| {
            indexes.fold(0, |bits, index| {
                bits | (offsets[index].get() ^ self.offsets[index]) | (sizes[index].get() ^ self.sizes[index])
            })
        };
        difference(0..4) == 0 && (addressing == Addressing::Bits32 || difference(4..MAX_WINDOWS) == 0)
    }

    pub fn update(&mut self, cpu: &mut Cpu, addressing: Addressing) {
        let now = Self { offsets: OFFSETS.get(), sizes: SIZES.get() };
        let has_moved = |&index: &usize| {
            (now.offsets[index], now.sizes[index]) != (self.offsets[index], self.sizes[index])
        };
        for (start, length, host) in
            (0..addressing.count()).filter(has_moved).map(|index| addressing.window(index))
        {
            let host =
                NonNull::new(std::ptr::with_exposed_provenance_mut(host as usize)).filter(|_| length > 0);
            let mapped = cpu.uncover(start, 1 << addressing.shift()).and_then(|()| {
                // SAFETY: the client keeps what its windows show valid.
                host.map_or(Ok(()), |host| unsafe {
                    cpu.map_host_bank(start, length, host, Permission::ReadWrite)
                })
            });
            mapped.unwrap_or_else(print_error);
        }
        *self = now;
    }
}

#[unsafe(export_name = "US_TO_SYN68K_FUN")]
extern "C-unwind" fn guest_address(host: u64) -> u32 {
    Addressing::Bits32.guest_address(host)
}

#[unsafe(export_name = "US_TO_SYN68K_FUN_24")]
extern "C-unwind" fn guest_address_24(host: u64) -> u32 {
    Addressing::Bits24.guest_address(host)
}
