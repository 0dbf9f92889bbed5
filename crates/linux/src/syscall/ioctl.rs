//! `ioctl`, for terminals, descriptors and network interfaces. The requests have the host's numbers.

use Direction::{Both, In, Out};

use super::Call;
use super::table::{calls, host};
use crate::errno::{ENOTTY, Result};
use crate::host::{self, output};
use crate::wire::swap_fields;

calls! { c;
    54 ioctl(fd: int, request: hex, argument: hex) => control(c, fd, request, argument);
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
const SIOCATMARK: libc::Ioctl = 0x8905;

fn control(c: &Call, fd: i32, request: u32, argument: u32) -> Result {
    use libc::*;
    let (direction, (size, fields)) =
        match request as Ioctl {
            TCSBRK | TCSBRKP | TCXONC | TCFLSH | TIOCEXCL | TIOCNXCL | TIOCSCTTY | TIOCNOTTY | TIOCSBRK
            | TIOCCBRK | TIOCSIG | FIOCLEX | FIONCLEX | FICLONE => {
                return host!(c, SYS_ioctl, fd, request, argument);
            }
            TIOCGPTPEER => return host!(c, SYS_ioctl, fd, request, super::files::host_flags(argument)),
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
            | TIOCGEXCL | FIONREAD | SIOCATMARK | BLKSSZGET => (Out, INT),
            TIOCSPGRP | TIOCMSET | TIOCMBIS | TIOCMBIC | TIOCSETD | TIOCPKT | TIOCSPTLCK | FIONBIO
            | FIOASYNC => (In, INT),
            other => match other as c_ulong {
                SIOCGIFFLAGS | SIOCGIFADDR | SIOCGIFDSTADDR | SIOCGIFBRDADDR | SIOCGIFNETMASK
                | SIOCGIFHWADDR => (Both, INTERFACE_SHORT),
                SIOCGIFNAME | SIOCGIFINDEX | SIOCGIFMTU | SIOCGIFMETRIC => (Both, INTERFACE_INT),
                _ => return host::status(fd).and(Err(self::ENOTTY)),
            },
        };
    // The host's `struct ifreq` is longer than the guest's.
    let mut bytes = [0u8; 64];
    if direction != Out {
        c.memory.read_into(argument, &mut bytes[..size])?;
        swap_fields(&mut bytes, fields);
    }
    let result = host!(c, SYS_ioctl, fd, request, output(&mut bytes))?;
    if direction != In {
        swap_fields(&mut bytes, fields);
        c.memory.write_bytes(argument, &bytes[..size])?;
    }
    Ok(result)
}
