//! The values of socket options and of control messages. One whose form is not known here is refused.
#![allow(unsafe_code)]

use Layout::{Fields, Group, Ints, Longs, Socket, Wide};
use libc::{
    IPPROTO_ICMPV6, IPPROTO_IP, IPPROTO_IPV6, IPPROTO_RAW, IPPROTO_TCP, IPPROTO_UDP, SOL_NETLINK, SOL_PACKET,
    SOL_SOCKET,
};

use super::Call;
use super::sockets::swap_address;
use crate::errno::{EINVAL, ENOPROTOOPT, Errno, Result};
use crate::host::{self, Syscall, Word};
use crate::wire::{Wire, swap_fields};

const MAX_VALUE_BYTES: u32 = 1 << 16;
/// The 32-bit fields of `struct tcp_info` end here.
const TCP_INFO_BYTES: u32 = 104;
const STORAGE_BYTES: usize = size_of::<host::AddressBytes>();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Bytes up to the first offset, `int`s up to the second, and bytes again.
    Ints(usize, usize),
    /// `long`s, such as those of a time.
    Longs,
    /// 64-bit numbers.
    Wide,
    /// Fields of these sizes, and then bytes.
    Fields(&'static [usize]),
    /// Fields of these sizes, and then a socket address.
    Socket(&'static [usize]),
    /// An interface, and then socket addresses that the host aligns to eight bytes.
    Group,
}

const INTS: Layout = Ints(0, usize::MAX);
const BYTES: Layout = Ints(0, 0);

impl Layout {
    /// `family` decodes a socket address's family from its bytes before they are swapped.
    fn swap(self, mut bytes: Vec<u8>, family: fn([u8; 2]) -> u16) -> Vec<u8> {
        let length = bytes.len();
        let each = |bytes: &mut [u8], size| bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        match self {
            Ints(start, end) => each(&mut bytes[start.min(length)..end.min(length)], 4),
            Longs | Wide => each(&mut bytes, 8),
            Fields(sizes) => swap_fields(&mut bytes, sizes),
            Socket(sizes) => {
                swap_fields(&mut bytes, sizes);
                swap_address(&mut bytes[sizes.iter().sum::<usize>().min(length)..], family);
            }
            Group => {
                swap_fields(&mut bytes, &[4]);
                bytes[length.min(4)..]
                    .chunks_mut(STORAGE_BYTES)
                    .for_each(|address| swap_address(address, family));
            }
        }
        bytes
    }

    pub fn for_host(self, bytes: Vec<u8>) -> Vec<u8> {
        if self == Longs {
            return bytes.chunks_exact(4).flat_map(|long| i64::from(i32::get(long)).to_ne_bytes()).collect();
        }
        let mut bytes = self.swap(bytes, u16::from_be_bytes);
        if self == Group && bytes.len() > 4 {
            bytes.splice(4..4, [0; 4]);
        }
        bytes
    }

    pub fn for_guest(self, bytes: Vec<u8>) -> Vec<u8> {
        let bytes = self.swap(bytes, u16::from_ne_bytes);
        if self == Longs {
            bytes.chunks_exact(8).flat_map(|long| &long[4..]).copied().collect()
        } else {
            bytes
        }
    }

    /// The layout of a control message's data.
    pub fn of_message(level: i32, kind: i32) -> Option<Self> {
        const EXTENDED_ERROR: Layout = Socket(&[4, 1, 1, 1, 1, 4, 4]);
        Some(match (level, kind) {
            // The three kinds of timestamp, with 32-bit and then 64-bit seconds.
            (SOL_SOCKET, 29 | 35 | 37) => Longs,
            (SOL_SOCKET, 61 | 63..=65) => Wide,
            // A security label.
            (SOL_SOCKET, 3) => BYTES,
            // Descriptors, credentials, a pidfd, a priority, a mark, a count of drops and a Wi-Fi status.
            (SOL_SOCKET, 1 | 2 | 4 | 12 | 36 | 40 | 41) => INTS,
            (IPPROTO_IP, libc::IP_PKTINFO) => Ints(0, 4),
            (IPPROTO_IP, libc::IP_RECVOPTS | libc::IP_RETOPTS) => BYTES,
            (IPPROTO_IP, libc::IP_ORIGDSTADDR) | (IPPROTO_IPV6, libc::IPV6_ORIGDSTADDR) => Socket(&[]),
            (IPPROTO_IP, libc::IP_RECVERR) | (IPPROTO_IPV6, libc::IPV6_RECVERR) => EXTENDED_ERROR,
            (IPPROTO_IP, libc::IP_TOS | libc::IP_TTL | libc::IP_RECVFRAGSIZE) => INTS,
            (IPPROTO_IPV6, libc::IPV6_PKTINFO | libc::IPV6_2292PKTINFO) => Ints(16, 20),
            // The flow label, and extension headers.
            (IPPROTO_IPV6, 3..=5 | 11 | 54 | 55 | 57 | 59) => BYTES,
            // The hop limit, fragments and the traffic class.
            (IPPROTO_IPV6, 8 | 52 | 62 | 67 | 77) => INTS,
            (IPPROTO_UDP, libc::UDP_SEGMENT) => Fields(&[2]),
            (IPPROTO_UDP, libc::UDP_GRO) | (IPPROTO_TCP, libc::TCP_INQ) | (SOL_NETLINK, _) => INTS,
            (SOL_PACKET, libc::PACKET_AUXDATA) => Fields(&[4, 4, 4, 2, 2, 2, 2]),
            _ => return None,
        })
    }

    /// The same for one that the guest sends.
    pub fn of_sent_message(level: i32, kind: i32) -> Option<Self> {
        match (level, kind) {
            // `SO_TIMESTAMPING` is received as times, but sent as the flags that ask for them.
            (SOL_SOCKET, 37 | 65) => Some(INTS),
            _ => Self::of_message(level, kind),
        }
    }

    /// The layout of an option's value. The runs of options that are plain `int`s go by their numbers in Linux's
    /// `asm-generic/socket.h`, `in.h`, `in6.h`, `tcp.h`, `udp.h`, `netlink.h` and `if_packet.h`.
    fn of_option(level: i32, option: i32) -> Result<Self> {
        Ok(match (level, option) {
            (SOL_SOCKET, libc::SO_RCVTIMEO | libc::SO_SNDTIMEO) => Longs,
            // The two cookies, and the timeouts with 64-bit seconds.
            (SOL_SOCKET, 57 | 66 | 67 | 71) => Wide,
            (SOL_SOCKET, libc::SO_BINDTODEVICE | libc::SO_PEERSEC) => BYTES,
            (SOL_SOCKET, libc::SO_PEERNAME) | (IPPROTO_IP | IPPROTO_IPV6, libc::SO_ORIGINAL_DST) => {
                Socket(&[])
            }
            (SOL_SOCKET, libc::SO_MAX_PACING_RATE) => Ints(0, 4),
            (
                SOL_SOCKET,
                1..=19 | 27 | 29 | 30 | 32..=46 | 48 | 49 | 53 | 55 | 56 | 59..=65 | 68..=70 | 72..=77,
            ) => INTS,
            (IPPROTO_IP, libc::IP_MULTICAST_IF | libc::IP_ADD_MEMBERSHIP | libc::IP_DROP_MEMBERSHIP) => {
                Ints(8, 12)
            }
            (IPPROTO_IP, libc::IP_MSFILTER) => Ints(8, 16),
            // Filters by source hold only addresses, and interfaces for unicast are in the network's order.
            (IPPROTO_IP, libc::IP_OPTIONS | 37..=40 | libc::IP_UNICAST_IF) => BYTES,
            (IPPROTO_IP | IPPROTO_IPV6, libc::MCAST_JOIN_GROUP..=libc::MCAST_LEAVE_SOURCE_GROUP) => Group,
            (IPPROTO_IP, 1..=3 | 5..=8 | 10..=15 | 18..=26 | 33 | 34 | 49 | 51 | 52) => INTS,
            // Joining and leaving a group, for multicast and for anycast.
            (IPPROTO_IPV6, 20 | 21 | 27 | 28 | libc::IPV6_PKTINFO) => Ints(16, 20),
            // Extension headers.
            (IPPROTO_IPV6, 54 | 55 | 57 | 59 | libc::IPV6_UNICAST_IF) => BYTES,
            (
                IPPROTO_IPV6,
                1..=5 | 7 | 8 | 11 | 16..=19 | 22..=26 | 29..=31 | 33 | 36 | 49 | 51 | 53 | 56 | 58 | 62,
            ) => INTS,
            (IPPROTO_IPV6, 66 | 67 | 70 | 72..=75 | 77 | 78) => INTS,
            (IPPROTO_TCP, libc::TCP_CONGESTION | libc::TCP_SAVED_SYN | libc::TCP_ULP) => BYTES,
            (IPPROTO_TCP, libc::TCP_INFO) => Ints(8, usize::MAX),
            (IPPROTO_TCP, 1..=10 | 12 | 16..=21 | 23..=25 | 27 | 30 | 34 | 36 | 37) => INTS,
            (IPPROTO_UDP | libc::IPPROTO_UDPLITE, 1 | 10 | 11 | 100..=104) => INTS,
            // The filters of ICMP, and the offset of a checksum.
            (IPPROTO_ICMPV6 | IPPROTO_RAW, 1 | 7) | (SOL_NETLINK, 1..=5 | 8..=12) => INTS,
            (SOL_PACKET, libc::PACKET_ADD_MEMBERSHIP | libc::PACKET_DROP_MEMBERSHIP) => Fields(&[4, 2, 2]),
            (SOL_PACKET, 6 | 8..=12 | 14 | 17 | 18 | 20 | 23) => INTS,
            (
                SOL_SOCKET | IPPROTO_IP | IPPROTO_IPV6 | IPPROTO_TCP | IPPROTO_UDP | SOL_NETLINK | SOL_PACKET,
                _,
            ) => {
                return Err(ENOPROTOOPT);
            }
            // No socket that a guest can make has any other level, and the host chooses the error.
            _ => BYTES,
        })
    }
}

/// How many bytes of a value are passed on.
fn usable_length(level: i32, option: i32, length: u32) -> Result<usize> {
    let most = match (level, option) {
        (IPPROTO_TCP, libc::TCP_INFO) => TCP_INFO_BYTES,
        (SOL_SOCKET, libc::SO_MAX_PACING_RATE) => 4,
        (
            SOL_SOCKET | IPPROTO_IP | IPPROTO_IPV6 | IPPROTO_TCP | IPPROTO_ICMPV6 | SOL_NETLINK | SOL_PACKET,
            _,
        ) => MAX_VALUE_BYTES,
        // Too short to hold a pointer for the host to follow.
        _ => 4,
    };
    if length.cast_signed() < 0 { Err(EINVAL) } else { Ok(length.min(most) as usize) }
}

/// A `struct sock_fprog`, and its instructions.
fn attach_filter(c: &Call, fd: i32, option: i32, address: u32, length: u32) -> Result {
    if length != 6 {
        return Err(EINVAL);
    }
    let (count, start) = (c.memory.read::<u16>(address)?, c.memory.read(address + 2)?);
    let mut program = c.memory.read_bytes(start, usize::from(count) * 8)?;
    program.chunks_mut(8).for_each(|instruction| swap_fields(instruction, &[2, 1, 1, 4]));
    let header = [Word::from(count), program.as_ptr().expose_provenance()];
    let arguments = (fd, SOL_SOCKET, option, &header, size_of_val(&header));
    // SAFETY: the host only reads the header and the instructions.
    c.host(unsafe { Syscall::new(libc::SYS_setsockopt, arguments) })
}

pub fn set(c: &Call, fd: i32, level: i32, option: i32, address: u32, length: u32) -> Result {
    if let (SOL_SOCKET, libc::SO_ATTACH_FILTER | libc::SO_ATTACH_REUSEPORT_CBPF) = (level, option)
        // A filter would see netlink's messages in the host's byte order.
        && c.content(fd)? == crate::descriptors::Content::Bytes
    {
        return attach_filter(c, fd, option, address, length);
    }
    let layout = Layout::of_option(level, option)?;
    let bytes = layout.for_host(c.memory.read_bytes(address, usable_length(level, option, length)?)?);
    // SAFETY: `of_option` and `usable_length` let through no value that holds a pointer.
    c.host(unsafe { Syscall::new(libc::SYS_setsockopt, (fd, level, option, &bytes[..])) })
}

pub fn get(c: &Call, fd: i32, level: i32, option: i32, address: u32, length_address: u32) -> Result {
    // An error of the descriptor's comes first.
    let layout =
        Layout::of_option(level, option).map_err(|error| host::socket_family(fd).err().unwrap_or(error))?;
    let mut bytes = layout.for_host(vec![0; usable_length(level, option, c.memory.read(length_address)?)?]);
    let mut length = bytes.len() as u32;
    let arguments = (fd, level, option, bytes.as_mut_ptr(), &mut length);
    // SAFETY: the length is the buffer's, which holds only zeros and so no pointer.
    match c.host(unsafe { Syscall::new(libc::SYS_getsockopt, arguments) }) {
        Err(short @ Errno(libc::ERANGE)) => return c.memory.write(length_address, length).and(Err(short)),
        outcome => outcome?,
    };
    // Some options tell how much more there is.
    let excess = (length as usize).saturating_sub(bytes.len());
    bytes.truncate(length as usize);
    let mut bytes = layout.for_guest(bytes);
    if let (IPPROTO_TCP, libc::TCP_INFO, Some([scales, flags])) = (level, option, bytes.get_mut(6..8)) {
        // Bit-fields fill a byte from the other end.
        (*scales, *flags) = (scales.rotate_left(4), (*flags & 1) << 7 | (*flags & 6) << 4);
    }
    c.memory.write_bytes(address, &bytes)?;
    c.memory.write(length_address, (bytes.len() + excess) as u32)
}
