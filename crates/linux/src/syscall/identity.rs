//! Who the process is. The host changes the calling thread alone, as the guest's C library expects.

use Whose::{Groups, Users};

use super::Call;
use super::table::calls;
use crate::abi::to_id16;
use crate::errno::{EINVAL, Result};
use crate::host::sys;
use crate::wire::Wire;

calls! { c;
    20 getpid() = getpid;
    23 setuid(user: id16) = setuid;
    24 getuid() => c.host(sys::getuid()).map(|id| to_id16(id).into());
    46 setgid(group: id16) = setgid;
    47 getgid() => c.host(sys::getgid()).map(|id| to_id16(id).into());
    49 geteuid() => c.host(sys::geteuid()).map(|id| to_id16(id).into());
    50 getegid() => c.host(sys::getegid()).map(|id| to_id16(id).into());
    57 setpgid(process: int, group: int) = setpgid;
    64 getppid() = getppid;
    65 getpgrp() => c.host(sys::getpgid(0));
    66 setsid() = setsid;
    70 setreuid(real: id16, effective: id16) = setreuid;
    71 setregid(real: id16, effective: id16) = setregid;
    80 getgroups(count: int, list: addr) => groups(c, count, list, to_id16);
    81 setgroups(count: uint, list: addr) => set_groups::<u16>(c, count, list);
    132 getpgid(process: int) = getpgid;
    138 setfsuid(user: id16) = setfsuid;
    139 setfsgid(group: id16) = setfsgid;
    147 getsid(process: int) = getsid;
    164 setresuid(real: id16, effective: id16, saved: id16) = setresuid;
    165 getresuid(real: addr, effective: addr, saved: addr) =>
        get_ids(c, Users, [real, effective, saved], to_id16);
    170 setresgid(real: id16, effective: id16, saved: id16) = setresgid;
    171 getresgid(real: addr, effective: addr, saved: addr) =>
        get_ids(c, Groups, [real, effective, saved], to_id16);
    184 capget(header: addr, sets: addr) => capabilities(c, false, header, sets);
    185 capset(header: addr, sets: addr) => capabilities(c, true, header, sets);
    199 getuid32() = getuid;
    200 getgid32() = getgid;
    201 geteuid32() = geteuid;
    202 getegid32() = getegid;
    203 setreuid32(real: int, effective: int) = setreuid;
    204 setregid32(real: int, effective: int) = setregid;
    205 getgroups32(count: int, list: addr) => groups(c, count, list, |id| id);
    206 setgroups32(count: uint, list: addr) => set_groups::<u32>(c, count, list);
    208 setresuid32(real: int, effective: int, saved: int) = setresuid;
    209 getresuid32(real: addr, effective: addr, saved: addr) =>
        get_ids(c, Users, [real, effective, saved], |id| id);
    210 setresgid32(real: int, effective: int, saved: int) = setresgid;
    211 getresgid32(real: addr, effective: addr, saved: addr) =>
        get_ids(c, Groups, [real, effective, saved], |id| id);
    213 setuid32(user: int) = setuid;
    214 setgid32(group: int) = setgid;
    215 setfsuid32(user: int) = setfsuid;
    216 setfsgid32(group: int) = setfsgid;
    221 gettid() = gettid;
}

const MAX_GROUPS: u32 = 1 << 16;

enum Whose {
    Users,
    Groups,
}

/// Writes the real, the effective and the saved ID.
fn get_ids<T: Wire>(c: &Call, whose: Whose, places: [u32; 3], convert: fn(u32) -> T) -> Result {
    let mut ids = [0; 3];
    let [real, effective, saved] = &mut ids;
    c.host(match whose {
        Users => sys::getresuid(real, effective, saved),
        Groups => sys::getresgid(real, effective, saved),
    })?;
    places.into_iter().zip(ids).try_fold(0, |_, (place, id)| c.memory.write(place, convert(id)))
}

fn groups<T: Wire>(c: &Call, room: i32, list: u32, convert: fn(u32) -> T) -> Result {
    let mut ids = vec![0u32; u32::try_from(room).map_err(|_| EINVAL)?.min(MAX_GROUPS) as usize];
    let count = c.host(sys::getgroups(&mut ids))?;
    c.memory.write_all(list, ids.into_iter().take(count as usize).map(convert)).and(Ok(count))
}

fn set_groups<T: Wire + Into<u32>>(c: &Call, count: u32, list: u32) -> Result {
    if count > MAX_GROUPS {
        return Err(EINVAL);
    }
    let ids: Vec<u32> = c.memory.read_all::<T>(list, count)?.into_iter().map(T::into).collect();
    c.host(sys::setgroups(&ids))
}

fn capabilities(c: &Call, sets_them: bool, header_address: u32, address: u32) -> Result {
    const FIRST_VERSION: u32 = 0x1998_0330;
    let asked @ [version, _] = c.memory.read::<[u32; 2]>(header_address)?;
    let (mut header, mut sets, count) = (asked, [0u32; 6], if version == FIRST_VERSION { 3 } else { 6 });
    if sets_them {
        sets[..count].copy_from_slice(&c.memory.read_all(address, count as u32)?);
    }
    let outcome = c.host(match sets_them {
        true => sys::capset(&mut header, &sets),
        false => sys::capget(&mut header, (address != 0).then_some(&mut sets)),
    });
    if header != asked {
        c.memory.write(header_address, header)?;
    }
    outcome?;
    if !sets_them && address != 0 { c.memory.write_all(address, sets.into_iter().take(count)) } else { Ok(0) }
}
