//! Memory that the embedder maps itself, and that CPUs on many threads share.

use std::mem::MaybeUninit;

use longword::{AddressSpace, Cpu};

use crate::arguments::{bad, choose, required};
use crate::handle::{CpuPointer, with_cpu};
use crate::status::{Outcome, Status, report};

/// 4 GiB of host address space, in which the embedder maps the memory of a guest process.
pub struct Space(pub(crate) AddressSpace);

/// What guest code may do with a page.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Permission {
    /// Nothing.
    None = 0,
    /// Read it and execute it.
    Read,
    /// Also write it.
    ReadWrite,
}

/// Reserves a space with nothing mapped, and tells where guest address 0 lies in the host.
#[unsafe(no_mangle)]
pub extern "C" fn longword_space_new(
    space: Option<&mut MaybeUninit<*mut Space>>,
    base: Option<&mut MaybeUninit<*mut u8>>,
) -> Status {
    report(|| {
        let (space, base, new) = (required(space, "space")?, required(base, "base")?, AddressSpace::new()?);
        base.write(new.pointer(0));
        space.write(Box::into_raw(Box::new(Space(new))));
        Ok(())
    })
}

/// Releases a space, which lasts until its CPUs are freed too. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn longword_space_free(space: Option<Box<Space>>) {
    drop(space);
}

/// Declares what guest code may do with each 4 KiB page that a range touches. The host's pages must allow
/// just that: map before granting, and revoke before unmapping. Calls must not overlap in time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_space_set_permission(
    space: Option<&Space>,
    address: u32,
    length: u32,
    permission: MaybeUninit<Permission>,
) -> Status {
    use longword::Permission::{None, Read, ReadWrite};
    report(|| {
        let permission = choose(permission, &[None, Read, ReadWrite], "permission")?;
        // SAFETY: the embedder vouches for the host's pages.
        unsafe { required(space, "space")?.0.set_permission(address, length, permission) };
        Ok(())
    })
}

/// Declares whether pages can be written through another mapping, as those of shared memory can. Code in such
/// pages needs no flush, like that in pages which the guest may write. `LONGWORD_PERMISSION_NONE` withdraws this.
#[unsafe(no_mangle)]
pub extern "C" fn longword_space_set_aliased(
    space: Option<&Space>,
    address: u32,
    length: u32,
    is_aliased: bool,
) -> Status {
    report(|| required(space, "space").map(|space| space.0.set_aliased(address, length, is_aliased)))
}

/// Tells what was last declared for the page that holds `address`.
#[unsafe(no_mangle)]
pub extern "C" fn longword_space_get_permission(
    space: Option<&Space>,
    address: u32,
    permission: Option<&mut MaybeUninit<Permission>>,
) -> Status {
    report(|| {
        required(permission, "permission")?.write(match required(space, "space")?.0.permission(address) {
            longword::Permission::None => Permission::None,
            longword::Permission::Read => Permission::Read,
            longword::Permission::ReadWrite => Permission::ReadWrite,
        });
        Ok(())
    })
}

/// Tells every CPU that code in a range may have changed, or is about to. On return, none runs that code again
/// before it has compared it with memory.
#[unsafe(no_mangle)]
pub extern "C" fn longword_space_flush_code(space: Option<&Space>, address: u32, length: u32) -> Status {
    report(|| required(space, "space").map(|space| space.0.flush_code(address, length)))
}

/// Forks the process, and keeps this CPU, which must be in a space, usable on both sides. `*child` is the
/// child's process ID, or 0 in the child, which may use no other CPU that existed before. A CPU with
/// paged memory of its own survives a plain `fork`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn longword_fork(cpu: CpuPointer, child: Option<&mut MaybeUninit<i32>>) -> Status {
    with_cpu(cpu, |inner| {
        if !cpu.is_in_space() {
            return Err(bad("this is only for a CPU in a space"));
        }
        let child = required(child, "child")?;
        // SAFETY: the embedder answers for the rest of the process.
        child.write(unsafe { fork(inner)? });
        Ok(())
    })
}

#[cfg(unix)]
unsafe fn fork(cpu: &mut Cpu) -> Outcome<i32> {
    // SAFETY: as for `longword_fork`.
    unsafe { cpu.fork() }
        .map_err(|error| crate::status::Failure(Status::Host, format!("cannot fork: {error}")))
}

#[cfg(not(unix))]
unsafe fn fork(_: &mut Cpu) -> Outcome<i32> {
    Err(crate::status::Failure(Status::Host, "this host cannot fork".into()))
}
