//! System V semaphores, message queues and shared memory.
#![allow(unsafe_code)]

use libc::{IPC_RMID, IPC_SET, IPC_STAT};

use super::Call;
use super::mappings::map_shared;
use super::table::calls;
use super::time::TimeWidth::{self, Time32, Time64};
use crate::abi::IpcPermission;
use crate::errno::{E2BIG, EEXIST, EINVAL, ENOSYS, Result};
use crate::host::sys::{MSG_STAT_ANY, SHM_INFO, SHM_STAT, SHM_STAT_ANY};
use crate::host::{self, Plain, Syscall, sys};
use crate::memory::{Backing, Place, buffer, page_floor};
use crate::wire::Wire;

calls! { c;
    117 ipc(which: uint, first: int, second: int, third: hex, pointer: addr, fifth: hex);
    393 semget(key: int, count: int, flags: oct) = semget;
    394 semctl(id: int, number: int, command: hex, argument: hex);
    395 shmget(key: int, size: uint, flags: oct) = shmget;
    396 shmctl(id: int, command: hex, buffer: addr);
    397 shmat(id: int, address: addr, flags: oct) => attach(c, id, address, flags as i32);
    398 shmdt(address: addr) => c.memory.detach(address);
    399 msgget(key: int, flags: oct) = msgget;
    400 msgsnd(id: int, message: addr, length: uint, flags: oct);
    401 msgrcv(id: int, message: addr, room: uint, kind: int, flags: oct);
    402 msgctl(id: int, command: hex, buffer: addr);
    420 semtimedop_time64(id: int, operations: addr, count: uint, timeout: addr) =>
        semop(c, Time64, id, operations, count, timeout);
}

const MAX_MESSAGE_BYTES: u32 = 16 << 20;
const MAX_OPERATIONS: u32 = 1 << 16;
/// The field of `struct seminfo` that limits the operations of one call.
const SEMOPM: usize = 5;

/// A command without `IPC_64`. We support only the structures which that bit selects.
fn without_ipc_64(command: u32) -> i32 {
    const IPC_64: u32 = 0x100;
    (command & !IPC_64) as i32
}

fn semop(c: &Call, width: TimeWidth, id: i32, address: u32, count: u32, timeout: u32) -> Result {
    let operations = c.memory.read_all::<[u16; 3]>(address, count.min(MAX_OPERATIONS)).map_err(|fault| {
        // Linux refuses too many operations before it reads any.
        let mut limits = [0; 10];
        let known = sys::semctl_info(0, 0, libc::IPC_INFO, &mut limits).run().is_ok();
        if known && count > limits[SEMOPM] as u32 { E2BIG } else { fault }
    })?;
    c.host(sys::semtimedop(id, &operations, width.read_optional(c.memory, timeout)?.as_ref()))
}

/// Writes a `struct semid64_ds` or its like: the permissions, and then long words.
fn write_status(c: &Call, address: u32, host: &libc::ipc_perm, fields: &[&[u32]]) -> Result {
    let libc::ipc_perm { __key: key, uid, gid, cuid, cgid, __seq: seq, .. } = *host;
    #[allow(clippy::unnecessary_cast, reason = "the hosts' fields differ in width")]
    c.memory.write(
        address,
        IpcPermission { key, uid, gid, cuid, cgid, mode: host.mode as u16, seq, ..IpcPermission::zero() },
    )?;
    c.memory.write_all(address + IpcPermission::SIZE as u32, fields.concat().into_iter().chain([0; 2]))
}

fn read_owner(c: &Call, address: u32, host: &mut libc::ipc_perm) -> Result<()> {
    let IpcPermission { uid, gid, mode, .. } = c.memory.read(address)?;
    (host.uid, host.gid, host.mode) = (uid, gid, mode as _);
    Ok(())
}

/// A time as these structures hold it, with the low half first.
fn halves(time: i64) -> [u32; 2] {
    [time as u32, (time >> 32) as u32]
}

fn semctl(c: &Call, id: i32, number: i32, command: u32, argument: u32) -> Result {
    let command = without_ipc_64(command);
    let mut status = libc::semid_ds::zeroed();
    let found = match command {
        IPC_RMID | libc::GETPID | libc::GETVAL | libc::GETNCNT | libc::GETZCNT | libc::SETVAL => {
            return c.host(sys::semctl(id, number, command, argument));
        }
        IPC_SET => {
            read_owner(c, argument, &mut status.sem_perm)?;
            return c.host(sys::semctl_status(id, 0, command, &mut status));
        }
        libc::IPC_INFO | libc::SEM_INFO => {
            let mut info = [0i32; 10];
            let highest = c.host(sys::semctl_info(id, 0, command, &mut info))?;
            return c.memory.write(argument, info).and(Ok(highest));
        }
        libc::SEM_STAT | libc::SEM_STAT_ANY => c.host(sys::semctl_status(id, 0, command, &mut status))?,
        _ => c.host(sys::semctl_status(id, 0, IPC_STAT, &mut status))?,
    };
    let count = status.sem_nsems as u32;
    match command {
        IPC_STAT | libc::SEM_STAT | libc::SEM_STAT_ANY => write_status(
            c,
            argument,
            &status.sem_perm,
            &[&halves(status.sem_otime), &halves(status.sem_ctime), &[count]],
        )
        .and(Ok(found)),
        libc::SETALL => {
            c.host(sys::semctl_set_all(id, 0, command, &c.memory.read_all::<u16>(argument, count)?))
        }
        libc::GETALL => {
            let mut values = vec![0u16; count as usize];
            // SAFETY: a set keeps its size, and there is a value for each of its semaphores.
            c.host(unsafe { Syscall::new(libc::SYS_semctl, (id, 0, command, values.as_mut_ptr())) })?;
            c.memory.write_all(argument, values)
        }
        _ => Err(EINVAL),
    }
}

fn shmctl(c: &Call, id: i32, command: u32, buffer: u32) -> Result {
    let (command, mut status) = (without_ipc_64(command), libc::shmid_ds::zeroed());
    match command {
        IPC_RMID | libc::SHM_LOCK | libc::SHM_UNLOCK => c.host(sys::shmctl(id, command, &mut status)),
        IPC_SET => read_owner(c, buffer, &mut status.shm_perm)
            .and_then(|()| c.host(sys::shmctl(id, command, &mut status))),
        libc::IPC_INFO | SHM_INFO => {
            // Both structures are of `long`s, but for a count that the host pads to one.
            let mut info = [0u64; 9];
            let highest = c.host(sys::shmctl_info(id, command, &mut info))?;
            let fields = info.into_iter().take(if command == SHM_INFO { 6 } else { 9 });
            c.memory.write_all(buffer, fields.map(|field| field.min(u32::MAX.into()) as u32)).and(Ok(highest))
        }
        IPC_STAT | SHM_STAT | SHM_STAT_ANY => {
            let found = c.host(sys::shmctl(id, command, &mut status))?;
            let times = [status.shm_atime, status.shm_dtime, status.shm_ctime].map(halves);
            let users = [status.shm_cpid as u32, status.shm_lpid as u32, status.shm_nattch as u32];
            write_status(
                c,
                buffer,
                &status.shm_perm,
                &[&[status.shm_segsz as u32], times.as_flattened(), &users],
            )
            .and(Ok(found))
        }
        _ => Err(EINVAL),
    }
}

fn attach(c: &Call, id: i32, address: u32, flags: i32) -> Result {
    let length = u32::try_from(host::segment_status(id as u32)?.shm_segsz).map_err(|_| EINVAL)?;
    let place = match if flags & libc::SHM_RND != 0 { page_floor(address) } else { address } {
        0 if flags & libc::SHM_REMAP != 0 => return Err(EINVAL),
        0 => Place::Near(0),
        address if flags & libc::SHM_REMAP != 0 => Place::Over(address),
        address => Place::Free(address),
    };
    let protection = libc::PROT_READ | if flags & libc::SHM_RDONLY != 0 { 0 } else { libc::PROT_WRITE };
    let backing = Backing::Segment { id: id as u32, flags: flags & libc::SHM_RDONLY };
    map_shared(c, place, length, protection, backing)
        .map_err(|error| if error == EEXIST { EINVAL } else { error })
}

fn msgctl(c: &Call, id: i32, command: u32, buffer: u32) -> Result {
    /// Where `msg_qbytes` lies, after three times and two counts.
    const CAPACITY: u32 = IpcPermission::SIZE as u32 + 32;
    let (command, mut status) = (without_ipc_64(command), libc::msqid_ds::zeroed());
    match command {
        IPC_RMID => c.host(sys::msgctl(id, command, &mut status)),
        IPC_SET => {
            read_owner(c, buffer, &mut status.msg_perm)?;
            status.msg_qbytes = c.memory.read::<u32>(buffer + CAPACITY)?.into();
            c.host(sys::msgctl(id, command, &mut status))
        }
        libc::IPC_INFO | libc::MSG_INFO => {
            let mut info = [0i32; 8];
            let highest = c.host(sys::msgctl_info(id, command, &mut info))?;
            c.memory.write_all(buffer, info.into_iter().take(7))?;
            c.memory.write(buffer + 28, info[7] as u16).and(Ok(highest))
        }
        IPC_STAT | libc::MSG_STAT | MSG_STAT_ANY => {
            let found = c.host(sys::msgctl(id, command, &mut status))?;
            let times = [status.msg_stime, status.msg_rtime, status.msg_ctime].map(halves);
            let sizes = [status.__msg_cbytes, status.msg_qnum, status.msg_qbytes].map(|size| size as u32);
            write_status(
                c,
                buffer,
                &status.msg_perm,
                &[times.as_flattened(), &sizes, &[status.msg_lspid as u32, status.msg_lrpid as u32]],
            )
            .and(Ok(found))
        }
        _ => Err(EINVAL),
    }
}

/// The multiplexer of System V's calls. The high half of `which` is a version.
fn ipc(c: &Call, which: u32, first: i32, second: i32, third: u32, pointer: u32, fifth: u32) -> Result {
    const SEMOP: u32 = 1;
    const SEMGET: u32 = 2;
    const SEMCTL: u32 = 3;
    const SEMTIMEDOP: u32 = 4;
    const MSGSND: u32 = 11;
    const MSGRCV: u32 = 12;
    const MSGGET: u32 = 13;
    const MSGCTL: u32 = 14;
    const SHMAT: u32 = 21;
    const SHMDT: u32 = 22;
    const SHMGET: u32 = 23;
    const SHMCTL: u32 = 24;
    let count = second as u32;
    match which & 0xffff {
        SEMOP => semop(c, Time32, first, pointer, count, 0),
        SEMGET => c.host(sys::semget(first, second, third)),
        SEMCTL => semctl(c, first, second, third, c.memory.read(pointer)?),
        SEMTIMEDOP => semop(c, Time32, first, pointer, count, fifth),
        MSGSND => msgsnd(c, first, pointer, count, third),
        MSGRCV => {
            let [buffer, kind] = if which >> 16 == 0 { c.memory.read(pointer)? } else { [pointer, fifth] };
            msgrcv(c, first, buffer, count, kind as i32, third)
        }
        MSGGET => c.host(sys::msgget(first, second)),
        MSGCTL => msgctl(c, first, count, pointer),
        SHMAT => c.memory.write(third, attach(c, first, pointer, second)?),
        SHMDT => c.memory.detach(pointer),
        SHMGET => c.host(sys::shmget(first, count, third)),
        SHMCTL => shmctl(c, first, count, pointer),
        _ => Err(ENOSYS),
    }
}

fn msgsnd(c: &Call, id: i32, message: u32, length: u32, flags: u32) -> Result {
    let kind = i64::from(c.memory.read::<i32>(message)?).to_ne_bytes();
    if length > MAX_MESSAGE_BYTES {
        return Err(EINVAL);
    }
    let text = c.memory.read_bytes(message + 4, length as usize)?;
    c.host(sys::msgsnd(id, &[&kind[..], &text].concat(), flags))
}

fn msgrcv(c: &Call, id: i32, message: u32, room: u32, kind: i32, flags: u32) -> Result {
    if room.cast_signed() < 0 {
        return Err(EINVAL);
    }
    let mut bytes = buffer(8 + room.min(MAX_MESSAGE_BYTES) as usize)?;
    let length = c.host(sys::msgrcv(id, &mut bytes, kind, flags))?;
    // The guest's type is the low half of the host's.
    bytes[..8].reverse();
    c.memory.write_bytes(message, &bytes[4..8 + length as usize]).and(Ok(length))
}
