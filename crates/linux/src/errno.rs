//! Error numbers, which m68k shares with the supported hosts.

use std::io;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub i32);

/// What a system call gives the guest, unless another type is named.
pub type Result<T = u32> = std::result::Result<T, Errno>;

macro_rules! errors {
    ($($name:ident)*) => { $(pub const $name: Errno = Errno(libc::$name);)* };
}

errors! {
    E2BIG EACCES EAFNOSUPPORT EAGAIN EBADF EDEADLK EEXIST EFAULT EFBIG EINTR EINVAL ELIBBAD ELOOP EMSGSIZE
    ENAMETOOLONG ENOBUFS ENOENT ENOEXEC ENOMEM ENOPROTOOPT ENOSYS ENOTTY EOPNOTSUPP EOVERFLOW EPERM
    EPROTONOSUPPORT ESRCH ETIMEDOUT
}

/// A signal is pending: deliver it, and then restart the call. The guest never sees this, as with
/// `ERESTARTSYS`.
pub const RESTART: Errno = Errno(512);

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        Self(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

impl From<Errno> for io::Error {
    fn from(errno: Errno) -> Self {
        Self::from_raw_os_error(errno.0)
    }
}
