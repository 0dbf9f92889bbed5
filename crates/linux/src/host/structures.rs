//! The host kernel's structures, where the `libc` crate lacks them or hides their fields.
#![allow(unsafe_code)]

/// A `timespec` or a `timeval`: seconds and their fraction.
pub type Time = [i64; 2];

/// `struct rusage`: two times and fourteen counts, all `long`.
pub type Usage = [i64; 18];

/// `struct sigevent`.
pub type HostEvent = [i32; 16];

/// `struct sockaddr_storage`, which has room for any socket address.
pub type AddressBytes = [u8; size_of::<libc::sockaddr_storage>()];

/// The most bytes that a file system may put in a file handle.
pub const MAX_HANDLE_BYTES: usize = 128;

/// `struct file_handle`: a length and a type, and then bytes that only the file system reads.
pub type FileHandle = [u8; 8 + MAX_HANDLE_BYTES];

/// `siginfo_t`. Its pointers and `long`s take two fields, the low one first.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct HostInfo {
    pub signal: i32,
    pub errno: i32,
    pub code: i32,
    pub _padding: i32,
    pub fields: [u32; 28],
}

/// A type that the host may fill in.
///
/// # Safety
/// Any bytes are a value of it.
pub unsafe trait Plain: Sized {
    fn zeroed() -> Self {
        // SAFETY: any bytes are a value.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! plain {
    ($($type:ty)*) => {$(
        // SAFETY: it is an integer, or a C structure of integers.
        unsafe impl Plain for $type {}
    )*};
}

plain! {
    u8 u16 u32 u64 usize i32 i64 HostInfo
    libc::epoll_event libc::flock libc::msqid_ds libc::pollfd libc::semid_ds libc::shmid_ds libc::stat
    libc::sysinfo
}

// SAFETY: an array is only its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
