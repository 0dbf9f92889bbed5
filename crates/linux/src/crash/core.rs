//! The core file, in the form that m68k Linux gives it.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};

use longword::Cpu;
use longword_debug::Registers;
use object::elf;

use crate::abi::to_id16;
use crate::host::{self, sys};
use crate::memory::{Memory, PAGE};
use crate::process::Process;
use crate::report;
use crate::sync::lock;
use crate::wire::{Wire, c_field};

const NAME: &str = "core";
const FILE_HEADER_BYTES: u32 = 52;
const SEGMENT_HEADER_BYTES: u32 = 32;

fn note(kind: u32, contents: &[u8]) -> Vec<u8> {
    let mut note = [&[5, contents.len() as u32, kind].to_bytes(), &b"CORE\0\0\0\0"[..], contents].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// The IDs of the parent, the group and the session.
fn relatives() -> [u32; 3] {
    [sys::getppid().run(), sys::getpgid(0).run(), sys::getsid(0).run()].map(|id| id.unwrap_or(0) as u32)
}

/// `struct elf_prstatus`, and the FPU's registers.
fn thread_notes(id: u32, registers: &Registers, signal: i32) -> Vec<u8> {
    let [d0, others @ .., sp] = registers.general;
    let status = [
        [signal, 0, 0].to_bytes(),
        (signal as u16).to_bytes(),
        [0, 0, id].to_bytes(),
        relatives().to_bytes(),
        vec![0; 32],
        others.to_bytes(),
        // No system call is under way, and the FPU's registers are valid.
        [d0, sp, u32::MAX, registers.sr.into(), registers.pc, 0, 1].to_bytes(),
    ];
    let float = [registers.float.to_bytes(), registers.float_control.to_bytes()];
    [note(elf::NT_PRSTATUS, &status.concat()), note(elf::NT_PRFPREG, &float.concat())].concat()
}

/// `struct elf_prpsinfo`, the auxiliary vector, and the mapped files.
fn process_notes(process: &Process) -> Vec<u8> {
    let owner = [sys::getuid().run(), sys::getgid().run()].map(|id| to_id16(id.unwrap_or(0) as u32));
    let info = [
        b"\0R\0\0\0\0\0\0".to_vec(),
        owner.to_bytes(),
        std::process::id().to_bytes(),
        relatives().to_bytes(),
        c_field::<16>(process.program.file_name().unwrap_or_default().as_bytes()).to_vec(),
        c_field::<80>(process.launch.arguments.join(" ".as_ref()).as_bytes()).to_vec(),
    ];
    let mut files = process.memory.mappings().unwrap_or_default();
    files.retain(|mapping| mapping.name.starts_with('/'));
    let mut list = [files.len() as u32, PAGE].to_bytes();
    for file in &files {
        list.extend([file.range.start, file.range.end, (file.offset / u64::from(PAGE)) as u32].to_bytes());
    }
    list.extend(files.iter().flat_map(|file| file.name.bytes().chain([0])));
    let auxiliary = &process.image.auxiliary_vector;
    [note(elf::NT_PRPSINFO, &info.concat()), note(elf::NT_AUXV, auxiliary), note(elf::NT_FILE, &list)]
        .concat()
}

/// The headers and the notes, and the place in the file of each range that it holds.
fn layout(memory: &Memory, notes: &[u8]) -> (Vec<u8>, Vec<(Range<u32>, u32)>) {
    let mut areas = memory.protections();
    areas.truncate(usize::from(elf::PN_XNUM) - 2);
    let count = areas.len() as u32 + 1;
    let notes_at = FILE_HEADER_BYTES + count * SEGMENT_HEADER_BYTES;
    let mut head = [
        b"\x7fELF\x01\x02\x01\0\0\0\0\0\0\0\0\0".to_vec(),
        [elf::ET_CORE, elf::EM_68K].to_bytes(),
        [1, 0, FILE_HEADER_BYTES, 0, 0].to_bytes(),
        [FILE_HEADER_BYTES, SEGMENT_HEADER_BYTES, count, 0, 0, 0].map(|field| field as u16).to_bytes(),
        [elf::PT_NOTE, notes_at, 0, 0, notes.len() as u32, 0, 0, 4].to_bytes(),
    ]
    .concat();
    let (mut offset, mut places) = ((notes_at + notes.len() as u32).next_multiple_of(PAGE), Vec::new());
    for (range, protection, is_code) in areas {
        let bits =
            [(libc::PROT_READ, elf::PF_R), (libc::PROT_WRITE, elf::PF_W), (libc::PROT_EXEC, elf::PF_X)];
        let flags = bits.iter().filter(|(bit, _)| protection & bit != 0).map(|(_, flag)| flag).sum();
        // As on Linux, a debugger finds code in its file, by the header in its first page.
        let length = range.len() as u32;
        let held = if is_code { PAGE } else { length * u32::from(flags != 0) };
        head.extend([elf::PT_LOAD, offset, range.start, 0, held, length, flags, PAGE].to_bytes());
        places.push((range.start..range.start + held, offset));
        offset += held;
    }
    ([&head, notes].concat(), places)
}

/// Pages of zeros are left as holes, which do not count against the limit.
fn fill(file: &File, memory: &Memory, notes: &[u8], limit: u64) -> io::Result<()> {
    let (head, places) = layout(memory, notes);
    let length = places.last().map_or(0, |(range, offset)| u64::from(*offset) + range.len() as u64);
    let mut written = 0;
    let mut write = |bytes: &[u8], offset: u32| {
        written += bytes.len() as u64;
        if written > limit {
            return Err(io::Error::new(
                io::ErrorKind::QuotaExceeded,
                "it would be larger than ulimit -c allows",
            ));
        }
        file.write_all_at(bytes, offset.into())
    };
    file.set_len(length)?;
    write(&head, 0)?;
    let mut page = [0; PAGE as usize];
    for (range, offset) in places {
        for address in range.clone().step_by(page.len()) {
            if memory.read_into(address, &mut page).is_ok() && page != [0; PAGE as usize] {
                write(&page, offset + (address - range.start))?;
            }
        }
    }
    Ok(())
}

/// Writes `core` in the working directory, if the limit allows. `id` is the thread that is in the CPU. Tells whether
/// the process counts as having dumped core, which it does even if the limit is too low for the file.
pub fn write_core(process: &Process, id: u32, cpu: &Cpu, signal: i32) -> bool {
    let limit = host::limit(libc::RLIMIT_CORE as _).map_or(0, |[soft, _]| soft);
    if limit < PAGE.into() || sys::prctl(libc::PR_GET_DUMPABLE, 0, 0, 0, 0).run() != Ok(1) {
        return false;
    }
    let mut notes = [thread_notes(id, &Registers::of(cpu), signal), process_notes(process)].concat();
    for (&other, context) in lock(&process.threads).iter() {
        notes
            .extend(lock(&context.saved).iter().flat_map(|registers| thread_notes(other, registers, signal)));
    }
    let draft = format!("{NAME}.{}.part", std::process::id());
    let outcome = File::options().write(true).create_new(true).mode(0o600).open(&draft).and_then(|file| {
        let written = fill(&file, &process.memory, &notes, limit).and_then(|()| fs::rename(&draft, NAME));
        written.inspect_err(|_| _ = fs::remove_file(&draft))
    });
    let failure =
        outcome.inspect_err(|error| report::line(format_args!("longword: {NAME}: not written: {error}")));
    failure.err().is_none_or(|error| error.kind() == io::ErrorKind::QuotaExceeded)
}

/// Only a dump of the host's own can put "core dumped" in the status. This moves to a private directory in which
/// the host may leave the first page of one, and tells whether it could.
pub fn divert_host_dump() -> bool {
    let user = sys::geteuid().run().unwrap_or(0) as u32;
    let directory = format!("/tmp/longword-dump-{user}");
    let stays_in_directory = |pattern: Vec<u8>| !pattern.iter().any(|byte| b"|@/".contains(byte));
    let is_private =
        |status: fs::Metadata| status.is_dir() && status.uid() == user && status.mode() & 0o77 == 0;
    if !fs::read("/proc/sys/kernel/core_pattern").is_ok_and(stays_in_directory) {
        return false;
    }
    _ = fs::DirBuilder::new().mode(0o700).create(&directory);
    let is_ready = fs::symlink_metadata(&directory).is_ok_and(is_private)
        && std::env::set_current_dir(&directory).is_ok();
    if is_ready {
        fs::read_dir(&directory)
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|old| _ = fs::remove_file(old.path()));
    }
    is_ready
}
