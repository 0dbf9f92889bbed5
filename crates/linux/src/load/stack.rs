//! The first stack: arguments, environment and auxiliary vector.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::Cause;
use super::elf::{HEADER_BYTES, Mapped};
use crate::host::sys;
use crate::memory::{Memory, PAGE, TASK_SIZE};
use crate::origin;

/// More than Linux lets the arguments and the environment take.
const MAX_BYTES: usize = 8 << 20;

/// Maps the stack, with room for these strings.
pub fn map<'a>(memory: &Memory, texts: impl Iterator<Item = &'a OsString>) -> Result<(), Cause> {
    let bytes = texts.map(|text| text.len() + 5).sum::<usize>() + 2 * PAGE as usize;
    if bytes > MAX_BYTES {
        return Err(Cause::ArgumentsTooLong);
    }
    Ok(memory.map_stack(bytes as u32).map(drop)?)
}

/// Gives the stack pointer, and a copy of the auxiliary vector.
pub fn fill(
    memory: &Memory,
    name: &OsStr,
    arguments: &[OsString],
    environment: &[OsString],
    program: &Mapped,
    loader: Option<&Mapped>,
) -> Result<(u32, Vec<u8>), Cause> {
    let mut random = [0u8; 16];
    sys::getrandom(&mut random[..], 0).run()?;
    let texts = || arguments.iter().chain(environment).map(|text| text.as_bytes()).chain([name.as_bytes()]);
    let text_bytes: usize = texts().map(|text| text.len() + 1).sum();
    let start = TASK_SIZE - 4 - (random.len() + text_bytes) as u32;
    let mut data = random.to_vec();
    let addresses: Vec<u32> = texts()
        .map(|text| {
            let address = start + data.len() as u32;
            data.extend_from_slice(text);
            data.push(0);
            address
        })
        .collect();
    let (argument_addresses, rest) = addresses.split_at(arguments.len());
    let (variable_addresses, path_address) = rest.split_at(environment.len());
    let [user, effective_user, group, effective_group] =
        [sys::getuid().run(), sys::geteuid().run(), sys::getgid().run(), sys::getegid().run()]
            .map(|id| id.unwrap_or(0) as u32);
    let auxiliary = [
        (libc::AT_HWCAP, 0),
        (libc::AT_PAGESZ, PAGE),
        (libc::AT_CLKTCK, 100),
        (libc::AT_PHDR, program.headers),
        (libc::AT_PHENT, HEADER_BYTES),
        (libc::AT_PHNUM, program.header_count),
        (libc::AT_BASE, loader.map_or(0, |loader| loader.bias)),
        (libc::AT_FLAGS, 0),
        (libc::AT_ENTRY, program.entry),
        (libc::AT_UID, user),
        (libc::AT_EUID, effective_user),
        (libc::AT_GID, group),
        (libc::AT_EGID, effective_group),
        (libc::AT_SECURE, origin::is_privileged().into()),
        (libc::AT_RANDOM, start),
        (libc::AT_EXECFN, path_address[0]),
        (libc::AT_NULL, 0),
    ]
    .map(|(key, value)| [key as u32, value]);
    let auxiliary = auxiliary.as_flattened();
    let words =
        [&[arguments.len() as u32], argument_addresses, &[0], variable_addresses, &[0], auxiliary].concat();
    let stack_pointer = (start - 4 * words.len() as u32) & !15;
    memory.write_bytes(start, &data)?;
    memory.write_all(stack_pointer, words)?;
    Ok((stack_pointer, auxiliary.iter().flat_map(|word| word.to_be_bytes()).collect()))
}
