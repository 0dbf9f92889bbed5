//! `ioctl`, for terminals, descriptors, files, disks and network interfaces. A request has the host's number,
//! unless that holds the size of a `long`.
#![allow(unsafe_code)]

use Direction::{Both, In, Out};
use libc::SYS_ioctl;

use super::Call;
use super::files::host_flags;
use super::table::calls;
use crate::errno::{EINVAL, ENOTTY, Result};
use crate::host::{self, Syscall, Word};
use crate::memory::buffer;
use crate::wire::{Wire, swap_fields};

calls! { c;
    54 ioctl(fd: int, request: hex, argument: hex);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    In,
    Out,
    Both,
}

/// A structure's size, and the sizes of its fields as far as the last that has more than one byte.
type Shape = (usize, &'static [usize]);

const BYTE: Shape = (1, &[]);
const INT: Shape = (4, &[4]);
const WINDOW: Shape = (8, &[2; 4]);
const TERMIO: Shape = (18, &[2; 4]);
const TERMIOS: Shape = (36, &[4; 4]);
const TERMIOS2: Shape = (44, &[4, 4, 4, 4, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 4, 4]);
/// A name, and then flags or an address's family.
const INTERFACE_SHORT: Shape = (32, &[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2]);
const INTERFACE_INT: Shape = (32, &[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 4]);
const WIDE: Shape = (8, &[8]);
const CLONE_RANGE: Shape = (32, &[8; 4]);
const EXTENDED_ATTRIBUTES: Shape = (28, &[4; 5]);
const LOOP_STATUS: Shape = (232, &[8, 8, 8, 8, 8, 4, 4, 4, 4]);

const FIGETBSZ: libc::Ioctl = 2;
const BLKROSET: libc::Ioctl = 0x125d;
const BLKROGET: libc::Ioctl = 0x125e;
const BLKGETSIZE: libc::Ioctl = 0x1260;
const BLKFLSBUF: libc::Ioctl = 0x1261;
const LOOP_SET_FD: libc::Ioctl = 0x4c00;
const LOOP_CLR_FD: libc::Ioctl = 0x4c01;
const LOOP_SET_STATUS64: libc::Ioctl = 0x4c04;
const LOOP_GET_STATUS64: libc::Ioctl = 0x4c05;
const LOOP_CTL_GET_FREE: libc::Ioctl = 0x4c82;
const FIOSETOWN: libc::Ioctl = 0x8901;
const SIOCSPGRP: libc::Ioctl = 0x8902;
const FIOGETOWN: libc::Ioctl = 0x8903;
const SIOCGPGRP: libc::Ioctl = 0x8904;
const SIOCATMARK: libc::Ioctl = 0x8905;
const FS_IOC_FSSETXATTR: libc::Ioctl = 0x401c_5820;
const BLKGETSIZE64: libc::Ioctl = 0x8004_1272_u32 as _;
const RNDGETENTCNT: libc::Ioctl = 0x8004_5200_u32 as _;
const FS_IOC_FSGETXATTR: libc::Ioctl = 0x801c_581f_u32 as _;
const FS_IOC_FIEMAP: libc::Ioctl = 0xc020_660b_u32 as _;

fn for_host(request: u32) -> u32 {
    use libc::{FS_IOC32_GETFLAGS, FS_IOC32_GETVERSION, FS_IOC32_SETFLAGS};
    let holds_long = [FS_IOC32_GETFLAGS, FS_IOC32_SETFLAGS, FS_IOC32_GETVERSION, BLKGETSIZE64];
    if holds_long.contains(&(request as _)) { request + (4 << 16) } else { request }
}

/// `SIOCGIFCONF`, whose entries have 32 bytes for the guest and 40 for the host.
fn list_interfaces(c: &Call, fd: i32, argument: u32) -> Result {
    let [room, address] = c.memory.read::<[u32; 2]>(argument)?;
    let mut entries = buffer((room.cast_signed() / 32).clamp(0, 1 << 16) as usize * 40)?;
    let start = if address == 0 { 0 } else { entries.as_mut_ptr().expose_provenance() };
    let mut request: [Word; 2] = [entries.len(), start];
    // SAFETY: a `struct ifconf` is the length and the address of the entries.
    c.host(unsafe { Syscall::new(SYS_ioctl, (fd, libc::SIOCGIFCONF, &mut request)) })?;
    let count = request[0] as u32 / 40;
    for (index, entry) in (0..count).zip(entries.chunks_mut(40)).filter(|_| address != 0) {
        swap_fields(entry, INTERFACE_SHORT.1);
        c.memory.write_bytes(address.wrapping_add(index * 32), &entry[..32])?;
    }
    c.memory.write(argument, count * 32)
}

/// `FS_IOC_FIEMAP`: a header, and as many extents as that has room for.
fn map_extents(c: &Call, fd: i32, argument: u32) -> Result {
    const HEADER: Shape = (32, &[8, 8, 4, 4, 4]);
    const EXTENT: Shape = (56, &[8, 8, 8, 8, 8, 4]);
    let mut header = c.memory.read::<[u8; HEADER.0]>(argument)?;
    let room = Some(u32::get(&header[24..]) as usize).filter(|&room| room <= 1 << 20).ok_or(EINVAL)?;
    let mut bytes = buffer(HEADER.0 + room * EXTENT.0)?;
    swap_fields(&mut header, HEADER.1);
    bytes[..HEADER.0].copy_from_slice(&header);
    // SAFETY: the buffer has room for as many extents as its header says.
    let outcome = c.host(unsafe { Syscall::new(SYS_ioctl, (fd, FS_IOC_FIEMAP as u32, bytes.as_mut_ptr())) });
    swap_fields(&mut bytes, HEADER.1);
    bytes.truncate(HEADER.0 + u32::get(&bytes[20..]) as usize * EXTENT.0);
    bytes[HEADER.0..].chunks_mut(EXTENT.0).for_each(|extent| swap_fields(extent, EXTENT.1));
    c.memory.write_bytes(argument, &bytes).and(outcome)
}

fn ioctl(c: &Call, fd: i32, request: u32, argument: u32) -> Result {
    use libc::*;
    let (direction, (size, fields)) = match request as Ioctl {
        TCSBRK | TCSBRKP | TCXONC | TCFLSH | TIOCEXCL | TIOCNXCL | TIOCSCTTY | TIOCNOTTY | TIOCSBRK
        | TIOCCBRK | TIOCSIG | FIOCLEX | FIONCLEX | FICLONE | TIOCCONS | TIOCVHANGUP | BLKFLSBUF
        | LOOP_SET_FD | LOOP_CLR_FD | LOOP_CTL_GET_FREE => {
            // SAFETY: these take a number, or nothing.
            return c.host(unsafe { Syscall::new(SYS_ioctl, (fd, request, argument)) });
        }
        TIOCGPTPEER => {
            // SAFETY: this takes the flags of `open`.
            return c.host(unsafe { Syscall::new(SYS_ioctl, (fd, request, host_flags(argument))) });
        }
        FS_IOC_FIEMAP => return map_extents(c, fd, argument),
        BLKGETSIZE => {
            let mut sectors = 0u64;
            // SAFETY: this writes a `long`.
            c.host(unsafe { Syscall::new(SYS_ioctl, (fd, request, &mut sectors)) })?;
            return c.memory.write(argument, u32::try_from(sectors).or(Err(crate::errno::EFBIG))?);
        }
        BLKGETSIZE64 => (Out, WIDE),
        FICLONERANGE => (In, CLONE_RANGE),
        FS_IOC_FSGETXATTR => (Out, EXTENDED_ATTRIBUTES),
        FS_IOC_FSSETXATTR => (In, EXTENDED_ATTRIBUTES),
        LOOP_GET_STATUS64 => (Out, LOOP_STATUS),
        LOOP_SET_STATUS64 => (In, LOOP_STATUS),
        TCGETS => (Out, TERMIOS),
        TCSETS | TCSETSW | TCSETSF => (In, TERMIOS),
        TCGETS2 => (Out, TERMIOS2),
        TCSETS2 | TCSETSW2 | TCSETSF2 => (In, TERMIOS2),
        TCGETA => (Out, TERMIO),
        TCSETA | TCSETAW | TCSETAF => (In, TERMIO),
        TIOCGWINSZ => (Out, WINDOW),
        TIOCSWINSZ => (In, WINDOW),
        TIOCSTI => (In, BYTE),
        TIOCGPGRP | TIOCGSID | TIOCOUTQ | TIOCMGET | TIOCGETD | TIOCGPTN | TIOCGPTLCK | TIOCGPKT
        | TIOCGEXCL | FIONREAD | SIOCATMARK | BLKSSZGET | BLKPBSZGET | BLKROGET | FIGETBSZ | FIOGETOWN
        | SIOCGPGRP | TIOCGDEV | RNDGETENTCNT | FS_IOC32_GETFLAGS | FS_IOC32_GETVERSION => (Out, INT),
        TIOCSPGRP | TIOCMSET | TIOCMBIS | TIOCMBIC | TIOCSETD | TIOCPKT | TIOCSPTLCK | FIONBIO | FIOASYNC
        | FIOSETOWN | SIOCSPGRP | BLKROSET | FS_IOC32_SETFLAGS => (In, INT),
        other => match other as c_ulong {
            SIOCGIFFLAGS | SIOCGIFADDR | SIOCGIFDSTADDR | SIOCGIFBRDADDR | SIOCGIFNETMASK | SIOCGIFHWADDR => {
                (Both, INTERFACE_SHORT)
            }
            SIOCGIFNAME | SIOCGIFINDEX | SIOCGIFMTU | SIOCGIFMETRIC | SIOCGIFTXQLEN => (Both, INTERFACE_INT),
            SIOCSIFFLAGS | SIOCSIFADDR | SIOCSIFDSTADDR | SIOCSIFBRDADDR | SIOCSIFNETMASK | SIOCSIFHWADDR => {
                (In, INTERFACE_SHORT)
            }
            SIOCSIFMTU | SIOCSIFTXQLEN => (In, INTERFACE_INT),
            SIOCGIFCONF => return list_interfaces(c, fd, argument),
            _ => return host::status(fd).and(Err(self::ENOTTY)),
        },
    };
    // The host's `struct ifreq` is longer than the guest's.
    let mut bytes = [0u8; 256];
    if direction != Out {
        c.memory.read_into(argument, &mut bytes[..size])?;
        swap_fields(&mut bytes, fields);
    }
    // SAFETY: each of the structures above fits in the buffer, and holds no pointer.
    let result = c.host(unsafe { Syscall::new(SYS_ioctl, (fd, for_host(request), &mut bytes)) })?;
    if direction != In {
        swap_fields(&mut bytes, fields);
        c.memory.write_bytes(argument, &bytes[..size])?;
    }
    Ok(result)
}
