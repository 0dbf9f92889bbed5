//! `sendmsg` and `recvmsg` on the host.
#![allow(unsafe_code)]

use std::ptr;

use super::{AddressBytes, IoVec, Syscall, Word};
use crate::errno::Result;

/// The kernel's `struct msghdr`.
#[repr(C)]
struct Header<'a> {
    name: *const u8,
    name_length: u32,
    vectors: *const IoVec<'a>,
    vector_count: Word,
    control: *const u8,
    control_length: Word,
    flags: u32,
}

/// What `recvmsg` tells of a message.
pub struct Received {
    pub length: u32,
    pub peer_length: u32,
    pub control_length: usize,
    pub flags: u32,
}

/// `run` makes the call. `control` is in the host's form.
pub fn send_message(
    fd: i32,
    peer: Option<&[u8]>,
    vectors: &[IoVec],
    control: &[u8],
    flags: i32,
    run: impl FnOnce(Syscall) -> Result,
) -> Result {
    let header = Header {
        name: peer.map_or(ptr::null(), <[u8]>::as_ptr),
        name_length: peer.map_or(0, |peer| peer.len() as u32),
        vectors: vectors.as_ptr(),
        vector_count: vectors.len(),
        control: control.as_ptr(),
        control_length: control.len(),
        flags: 0,
    };
    // SAFETY: the host only reads, and `run` cannot keep the call.
    run(unsafe { Syscall::new(libc::SYS_sendmsg, (fd, &raw const header, flags)) })
}

/// `run` makes the call.
pub fn receive_message(
    fd: i32,
    peer: &mut AddressBytes,
    vectors: &[IoVec],
    control: &mut [u8],
    flags: i32,
    run: impl FnOnce(Syscall) -> Result,
) -> Result<Received> {
    let mut header = Header {
        name_length: peer.len() as u32,
        name: peer.as_mut_ptr(),
        vectors: vectors.as_ptr(),
        vector_count: vectors.len(),
        control_length: control.len(),
        control: control.as_mut_ptr(),
        flags: 0,
    };
    // SAFETY: each length in the header is that of its buffer, and `run` cannot keep the call.
    let length = run(unsafe { Syscall::new(libc::SYS_recvmsg, (fd, &raw mut header, flags)) })?;
    let Header { name_length: peer_length, control_length, flags, .. } = header;
    Ok(Received { length, peer_length, control_length, flags })
}
