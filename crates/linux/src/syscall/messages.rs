//! `sendmsg` and `recvmsg`, with their control messages.

use std::time::{Duration, Instant};

use libc::{MSG_CTRUNC, MSG_DONTWAIT, MSG_WAITFORONE, SCM_RIGHTS, SOL_SOCKET};

use super::Call;
use super::socket_options::Layout;
use super::sockets::Address;
use super::table::calls;
use super::time::TimeWidth::{self, Time32, Time64};
use super::transfer::Buffers;
use crate::abi::{ControlHeader, MessageHeader};
use crate::errno::{EINVAL, EMSGSIZE, ENOBUFS, Result};
use crate::host;
use crate::wire::Wire;

calls! { c;
    367 sendmsg(fd: int, message: addr, flags: hex) => send(c, fd, message, flags as i32);
    369 recvmsg(fd: int, message: addr, flags: hex) => receive(c, fd, message, flags as i32);
    371 recvmmsg(fd: int, messages: addr, count: uint, flags: hex, timeout: addr) =>
        receive_many(c, Time32, fd, messages, count, flags as i32, timeout);
    372 sendmmsg(fd: int, messages: addr, count: uint, flags: hex) =>
        each_message(c, messages, count, |_, message| Some(send(c, fd, message, flags as i32)));
    417 recvmmsg_time64(fd: int, messages: addr, count: uint, flags: hex, timeout: addr) =>
        receive_many(c, Time64, fd, messages, count, flags as i32, timeout);
}

const MAX_CONTROL_BYTES: u32 = 1 << 17;
const HOST_HEADER_BYTES: usize = 16;

fn control_for_host(mut guest: &[u8]) -> Result<Vec<u8>> {
    let mut host = Vec::new();
    while guest.len() >= ControlHeader::SIZE {
        let ControlHeader { cmsg_len, cmsg_level, cmsg_type } = ControlHeader::get(guest);
        let data = guest.get(ControlHeader::SIZE..cmsg_len as usize).ok_or(EINVAL)?;
        let data = Layout::of_sent_message(cmsg_level, cmsg_type).ok_or(EINVAL)?.for_host(data.to_vec());
        host.extend((HOST_HEADER_BYTES + data.len()).to_ne_bytes());
        host.extend([cmsg_level, cmsg_type].map(i32::to_ne_bytes).as_flattened().iter().chain(&data));
        host.resize(host.len().next_multiple_of(8), 0);
        guest = guest.get((cmsg_len as usize).next_multiple_of(4)..).unwrap_or_default();
    }
    Ok(host)
}

/// Gives what fits in `room` bytes, and whether that is all. Descriptors that do not fit are closed.
fn control_for_guest(mut host: &[u8], room: usize) -> (Vec<u8>, bool) {
    let (mut guest, mut is_whole) = (Vec::new(), true);
    while let Some((header, _)) = host.split_first_chunk::<HOST_HEADER_BYTES>() {
        let [length, _, cmsg_level, cmsg_type] =
            std::array::from_fn(|index| i32::from_ne_bytes(header.as_chunks().0[index]));
        let Some(data) = host.get(HOST_HEADER_BYTES..length as usize) else { break };
        host = host.get((length as usize).next_multiple_of(8)..).unwrap_or_default();
        let Some(data) =
            Layout::of_message(cmsg_level, cmsg_type).map(|layout| layout.for_guest(data.to_vec()))
        else {
            is_whole = false;
            continue;
        };
        let left = room.checked_sub(guest.len() + ControlHeader::SIZE);
        let are_descriptors = (cmsg_level, cmsg_type) == (SOL_SOCKET, SCM_RIGHTS);
        let (kept, lost) =
            data.split_at(data.len().min(left.unwrap_or(0) & if are_descriptors { !3 } else { !0 }));
        if are_descriptors {
            lost.chunks_exact(4).for_each(|fd| host::close(i32::get(fd)));
        }
        is_whole &= left.is_some() && lost.is_empty();
        if left.is_some() && !(are_descriptors && kept.is_empty()) {
            let cmsg_len = (ControlHeader::SIZE + kept.len()) as u32;
            guest.extend(ControlHeader { cmsg_len, cmsg_level, cmsg_type }.to_bytes().iter().chain(kept));
            guest.resize(guest.len().next_multiple_of(4).min(room), 0);
        }
    }
    (guest, is_whole)
}

fn buffers(c: &Call, header: &MessageHeader) -> Result<Buffers> {
    c.buffers(header.msg_iov, header.msg_iovlen)
        .map_err(|error| if error == EINVAL { EMSGSIZE } else { error })
}

/// `control` is in the host's form.
pub fn send_parts(
    c: &Call,
    fd: i32,
    buffers: Buffers,
    peer: Option<&Address>,
    control: &[u8],
    flags: i32,
) -> Result {
    c.send(fd, buffers, None, |vectors| {
        host::send_message(fd, peer.map(Address::as_slice), vectors, control, flags, |call| c.host(call))
    })
}

/// Gives the message's length and flags, and leaves in `control` what the host has put there.
pub fn receive_parts(
    c: &Call,
    fd: i32,
    buffers: Buffers,
    peer: &mut Address,
    control: &mut Vec<u8>,
    flags: i32,
) -> Result<(u32, u32)> {
    let mut message_flags = 0;
    let length = c.receive(fd, buffers, |vectors| {
        let received =
            host::receive_message(fd, &mut peer.bytes, vectors, control, flags, |call| c.host(call))?;
        (peer.length, message_flags) = (received.peer_length, received.flags);
        control.truncate(received.control_length);
        Ok(received.length)
    })?;
    Ok((length, message_flags))
}

fn send(c: &Call, fd: i32, address: u32, flags: i32) -> Result {
    let guest: MessageHeader = c.memory.read(address)?;
    if guest.msg_controllen > MAX_CONTROL_BYTES {
        return Err(ENOBUFS);
    }
    let peer =
        (guest.msg_name != 0).then(|| Address::read(c, guest.msg_name, guest.msg_namelen)).transpose()?;
    let control = control_for_host(&c.memory.read_bytes(guest.msg_control, guest.msg_controllen as usize)?)?;
    send_parts(c, fd, buffers(c, &guest)?, peer.as_ref(), &control, flags)
}

fn receive(c: &Call, fd: i32, address: u32, flags: i32) -> Result {
    let mut guest: MessageHeader = c.memory.read(address)?;
    if guest.msg_name != 0 && guest.msg_namelen.cast_signed() < 0 {
        return Err(EINVAL);
    }
    let room = guest.msg_controllen.min(MAX_CONTROL_BYTES) as usize;
    let (mut peer, mut control) = (Address::empty(), vec![0u8; room * 2]);
    let (received, flags) = receive_parts(c, fd, buffers(c, &guest)?, &mut peer, &mut control, flags)?;
    let (control, is_whole) = control_for_guest(&control, room);
    c.memory.write_bytes(guest.msg_control, &control)?;
    if guest.msg_name != 0 {
        guest.msg_namelen = peer.write(c, guest.msg_name, guest.msg_namelen)?;
    }
    guest.msg_controllen = control.len() as u32;
    guest.msg_flags = flags | if is_whole { 0 } else { MSG_CTRUNC as u32 };
    c.memory.write(address, guest).and(Ok(received))
}

/// Goes through an array of `struct mmsghdr` until `one` fails or has no answer, and counts the messages.
fn each_message(c: &Call, array: u32, count: u32, one: impl Fn(u32, u32) -> Option<Result>) -> Result {
    let count = count.min(libc::UIO_MAXIOV as u32);
    for index in 0..count {
        let message = array.wrapping_add(index * (MessageHeader::SIZE as u32 + 4));
        let length = message.wrapping_add(MessageHeader::SIZE as u32);
        match one(index, message).map(|outcome| c.memory.write(length, outcome?)) {
            Some(Ok(_)) => {}
            Some(failure) if index == 0 => return failure,
            _ => return Ok(index),
        }
    }
    Ok(count)
}

/// As on Linux, the timeout is looked at only between messages.
fn receive_many(
    c: &Call,
    width: TimeWidth,
    fd: i32,
    array: u32,
    count: u32,
    flags: i32,
    timeout: u32,
) -> Result {
    let limit = width.read_duration(c.memory, timeout)?.unwrap_or(Duration::MAX);
    let start = Instant::now();
    each_message(c, array, count, |index, message| {
        let hurry = if index > 0 && flags & MSG_WAITFORONE != 0 { MSG_DONTWAIT } else { 0 };
        (index == 0 || start.elapsed() < limit)
            .then(|| receive(c, fd, message, flags & !MSG_WAITFORONE | hurry))
    })
}
