//! Sockets and their addresses.

use super::table::calls;
use super::transfer::Buffers;
use super::{Call, messages, socket_options};
use crate::descriptors::Content;
use crate::errno::{EAFNOSUPPORT, EINVAL, EPROTONOSUPPORT, Result};
use crate::host::{self, AddressBytes, sys};
use crate::wire::swap_fields;

calls! { c;
    102 socketcall(which: uint, arguments: addr);
    356 socket(family: int, kind: hex, protocol: int);
    357 socketpair(family: int, kind: hex, protocol: int, result: addr);
    358 bind(fd: int, address: addr, length: uint) =>
        c.host(sys::bind(fd, Address::read(c, address, length)?.as_slice()));
    359 connect(fd: int, address: addr, length: uint) =>
        c.host(sys::connect(fd, Address::read(c, address, length)?.as_slice()));
    360 listen(fd: int, backlog: int) = listen;
    361 accept4(fd: int, result: addr, length: addr, flags: hex);
    362 getsockopt(fd: int, level: int, option: int, value: addr, length: addr) =>
        socket_options::get(c, fd, level, option, value, length);
    363 setsockopt(fd: int, level: int, option: int, value: addr, length: uint) =>
        socket_options::set(c, fd, level, option, value, length);
    364 getsockname(fd: int, result: addr, length: addr) =>
        name(c, result, length, |bytes, length| c.host(sys::getsockname(fd, bytes, length)));
    365 getpeername(fd: int, result: addr, length: addr) =>
        name(c, result, length, |bytes, length| c.host(sys::getpeername(fd, bytes, length)));
    366 sendto(fd: int, buffer: addr, count: uint, flags: hex, address: addr, length: uint);
    368 recvfrom(fd: int, buffer: addr, count: uint, flags: hex, result: addr, length: addr);
    370 shutdown(fd: int, how: int) = shutdown;
}

/// For each operation of `socketcall`, the call that does it and how many arguments it is given.
#[rustfmt::skip]
const MULTIPLEXED: [(u32, u32); 20] = [
    (356, 3), (358, 3), (359, 3), (360, 2), (361, 3), (364, 3), (365, 3), (357, 4), (366, 4), (368, 4),
    (366, 6), (368, 6), (370, 2), (363, 5), (362, 5), (367, 3), (369, 3), (361, 4), (371, 5), (372, 4),
];

const MAX_ADDRESS_BYTES: usize = size_of::<AddressBytes>();

/// Changes the byte order of a socket address, whose family `family` reads. Ports and IP addresses are
/// big-endian everywhere.
pub fn swap_address(bytes: &mut [u8], family: fn([u8; 2]) -> u16) {
    let Some(&first) = bytes.first_chunk() else { return };
    let (start, sizes): (_, &[_]) = match family(first).into() {
        libc::AF_INET6 => (24, &[4]),
        libc::AF_PACKET => (4, &[4, 2]),
        libc::AF_NETLINK => (4, &[4, 4]),
        _ => (0, &[]),
    };
    swap_fields(bytes, &[2]);
    swap_fields(bytes.get_mut(start..).unwrap_or_default(), sizes);
}

/// A socket address, in the host's byte order.
pub struct Address {
    pub bytes: AddressBytes,
    pub length: u32,
}

impl Address {
    /// Room for the host to write one.
    pub fn empty() -> Self {
        Self { bytes: [0; _], length: MAX_ADDRESS_BYTES as u32 }
    }

    pub fn read(c: &Call, address: u32, length: u32) -> Result<Self> {
        let mut new = Self { length, ..Self::empty() };
        c.memory.read_into(address, new.bytes.get_mut(..length as usize).ok_or(EINVAL)?)?;
        swap_address(&mut new.bytes, u16::from_be_bytes);
        Ok(new)
    }

    pub fn as_slice(&self) -> &[u8] {
        &self.bytes[..MAX_ADDRESS_BYTES.min(self.length as usize)]
    }

    /// Writes as much as there is room for, and gives the whole length.
    pub fn write(mut self, c: &Call, address: u32, room: u32) -> Result {
        if room.cast_signed() < 0 {
            return Err(EINVAL);
        }
        swap_address(&mut self.bytes, u16::from_ne_bytes);
        let written = (self.length.min(room) as usize).min(MAX_ADDRESS_BYTES);
        c.memory.write_bytes(address, &self.bytes[..written]).and(Ok(self.length))
    }

    fn write_optional(self, c: &Call, address: u32, length: u32) -> Result {
        if address == 0 {
            Ok(0)
        } else {
            c.memory.write(length, self.write(c, address, c.memory.read(length)?)?)
        }
    }
}

fn name(
    c: &Call,
    result: u32,
    length: u32,
    call: impl FnOnce(&mut AddressBytes, &mut u32) -> Result,
) -> Result {
    let mut name = Address::empty();
    call(&mut name.bytes, &mut name.length)?;
    c.memory.write(length, name.write(c, result, c.memory.read(length)?)?)
}

fn socketcall(c: &mut Call, which: u32, arguments: u32) -> Result {
    let (number, count) = *MULTIPLEXED.get((which as usize).wrapping_sub(1)).ok_or(EINVAL)?;
    let words = c.memory.read_all(arguments, count)?;
    c.forward(number, &words)
}

fn socket(c: &Call, family: i32, kind: u32, protocol: i32) -> Result {
    let protocol = match family {
        libc::AF_NETLINK if protocol != libc::NETLINK_ROUTE => return Err(EPROTONOSUPPORT),
        libc::AF_UNIX | libc::AF_INET | libc::AF_INET6 | libc::AF_NETLINK => protocol,
        // The protocol is in the network's byte order.
        libc::AF_PACKET => (protocol as u16).to_be().into(),
        _ => return Err(EAFNOSUPPORT),
    };
    c.host(sys::socket(family, kind, protocol))
}

fn socketpair(c: &Call, family: i32, kind: u32, protocol: i32, result: u32) -> Result {
    let mut fds = [0; 2];
    c.host(sys::socketpair(family, kind, protocol, &mut fds))?;
    c.give_pair(result, fds)
}

fn accept4(c: &Call, fd: i32, result: u32, length: u32, flags: u32) -> Result {
    let mut peer = Address::empty();
    let new = c.host(sys::accept4(fd, &mut peer.bytes, &mut peer.length, flags))?;
    peer.write_optional(c, result, length).and(Ok(new)).inspect_err(|_| host::close(new as i32))
}

fn sendto(c: &Call, fd: i32, buffer: u32, count: u32, flags: u32, address: u32, length: u32) -> Result {
    let peer = (address != 0).then(|| Address::read(c, address, length)).transpose()?;
    if c.content(fd)? != Content::Bytes {
        return messages::send_parts(c, fd, Buffers::one(buffer, count), peer.as_ref(), &[], flags as i32);
    }
    c.host(sys::sendto(fd, &c.source(buffer, count), flags, peer.as_ref().map(Address::as_slice)))
}

fn recvfrom(c: &Call, fd: i32, buffer: u32, count: u32, flags: u32, result: u32, length: u32) -> Result {
    let mut peer = Address::empty();
    let received = if c.content(fd)? == Content::Bytes {
        c.host(sys::recvfrom(fd, &c.sink(buffer, count), flags, &mut peer.bytes, &mut peer.length))?
    } else {
        let buffers = Buffers::one(buffer, count);
        messages::receive_parts(c, fd, buffers, &mut peer, &mut Vec::new(), flags as i32)?.0
    };
    peer.write_optional(c, result, length).and(Ok(received))
}
