//! Memory that is told that the host's pages are large, beside memory that leaves each page to the real host.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};

use libc::{MAP_PRIVATE, MAP_SHARED, PROT_NONE, PROT_READ, PROT_WRITE};
use longword::{AddressSpace, Permission};

use super::each_page;
use crate::errno::{EACCES, EFAULT, EINVAL, Result};
use crate::host::{self, IoVec, Syscall, sys};
use crate::memory::{Backing, Memory, PAGE, PageFault, Place, TASK_SIZE};
use crate::sync::lock;

const SIZES: [u32; 2] = [16 << 10, 64 << 10];
const WRITABLE: i32 = PROT_READ | PROT_WRITE;
/// Where the search for room begins, so that chosen addresses meet fixed ones.
const BASE: u32 = 0xc000_0000;
const FILE_PAGES: u32 = 40;

/// A file whose pages are each filled with their number plus one. The last is not full.
fn file() -> File {
    let fd = sys::memfd_create(c"pages", 0).run().unwrap();
    // SAFETY: the descriptor is new.
    let mut file = unsafe { File::from_raw_fd(fd as i32) };
    let bytes: Vec<_> = (0..FILE_PAGES * PAGE - 100).map(|offset| (offset / PAGE + 1) as u8).collect();
    file.write_all(&bytes).unwrap();
    file
}

fn of_file(file: &File, flags: i32, page: u32) -> Backing {
    Backing::File { flags, fd: file.as_raw_fd(), offset: (page * PAGE).into() }
}

fn memory(host_page: u32) -> Memory {
    Memory::with_host_page(AddressSpace::new().unwrap(), host_page)
}

#[derive(Clone, Copy, Debug)]
enum Contents {
    Zeros(i32),
    /// With the number of the first page. Whether a private mapping follows its file is unspecified, so the two
    /// kinds have a file each.
    File(i32, u32),
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Map(Place, u32, i32, Contents),
    Unmap(u32, u32),
    Protect(u32, u32, i32),
    Remap(u32, u32, u32, Option<Place>),
    MoveContents(u32, u32, Place),
    Advise(u32, u32, i32),
    Write(u32, u8),
    Truncate(usize, u32),
}

struct Guest {
    memory: Memory,
    /// For shared mappings, and for private ones.
    files: [File; 2],
}

impl Guest {
    fn new(host_page: u32) -> Self {
        Self { memory: memory(host_page), files: [file(), file()] }
    }

    fn take(&self, step: Step) -> Result {
        let memory = &self.memory;
        match step {
            Step::Map(place, length, protection, Contents::Zeros(flags)) => {
                memory.map(place, length, protection, Backing::Zeros(flags))
            }
            Step::Map(place, length, protection, Contents::File(flags, page)) => memory.map(
                place,
                length,
                protection,
                of_file(&self.files[usize::from(flags == MAP_PRIVATE)], flags, page),
            ),
            Step::Unmap(address, length) => memory.unmap(address, length),
            Step::Protect(address, length, protection) => memory.protect(address, length, protection),
            Step::Remap(address, old, new, place) => memory.remap(address, old, new, place),
            Step::MoveContents(address, length, place) => memory.move_contents(address, length, place),
            Step::Advise(address, length, advice) if memory.has_large_pages() => {
                memory.advise_large(address, length, advice)
            }
            Step::Advise(address, length, advice) => {
                memory.host_pages(address, length)?.advise(advice).run().and(Ok(0))
            }
            Step::Write(address, byte) => {
                memory.handle_fault(address, Permission::ReadWrite).or(Err(EFAULT))?;
                memory.write(address, [byte])
            }
            Step::Truncate(index, length) => {
                self.files[index].set_len(length.into())?;
                memory.notice_truncation(|| host::status(self.files[index].as_raw_fd()));
                Ok(0)
            }
        }
    }

    /// What the guest can do with a page, and the bytes that the steps can have changed.
    fn page(&self, page: u32) -> std::result::Result<(Permission, [u8; 2]), PageFault> {
        let (memory, declared) = (&self.memory, self.memory.space.permission(page));
        let admitted = memory.handle_fault(page, Permission::Read);
        assert!(admitted.is_ok() || declared == Permission::None || !memory.has_large_pages());
        admitted?;
        let permission = memory.space.permission(page);
        if permission == Permission::ReadWrite {
            let arguments = (memory.host_address(page), PAGE, libc::MADV_POPULATE_WRITE);
            // SAFETY: it only faults in a page of the guest's. `pages_at` would take in that page's neighbours.
            let outcome = unsafe { Syscall::new(libc::SYS_madvise, arguments) }.run();
            assert_eq!(outcome, Ok(0), "the host does not let {page:x} be written");
        }
        Ok((permission, [page, page + PAGE - 1].map(|address| memory.read::<[u8; 1]>(address).unwrap()[0])))
    }

    fn is_shared(&self, range: Range<u32>) -> bool {
        lock(&self.memory.areas).within(range).any(|(_, area)| area.view.is_some())
    }
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as u32 % limit
    }

    fn of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    /// `span` is the number of guest pages in a host page.
    fn step(&mut self, guest: &Guest, span: u32, may_share: bool) -> Step {
        let [address, target] = [(); 2].map(|()| BASE + self.below(6 * span) * PAGE);
        let [length, other] =
            [(); 2].map(|()| (1 + self.below(3 * span)).div_ceil(self.of(&[1, 1, 4])) * PAGE);
        let place = self.of(&[Place::Over(target), Place::Over(target), Place::Near(target), Place::Near(0)]);
        let protection = self.of(&[WRITABLE, WRITABLE, PROT_READ, PROT_NONE]);
        let flags = self.of(&[MAP_PRIVATE, if may_share { MAP_SHARED } else { MAP_PRIVATE }]);
        let page = self.of(&[(target - BASE) / PAGE % (2 * span), other / PAGE - 1]);
        let area = lock(&guest.memory.areas).within(address..address + length).next();
        let (inside, part) =
            area.as_ref().map_or((address, length), |(part, _)| (part.start, part.len() as u32));
        // The host's anonymous shared memory is longer than the guest's, so growth would show more of it.
        let can_grow = area.is_none_or(|(_, area)| area.view.is_none() || area.file.is_some());
        match self.below(20) {
            0..3 => Step::Map(place, length, protection, Contents::Zeros(flags)),
            3..6 => Step::Map(place, length, protection, Contents::File(flags, page)),
            6 => Step::Unmap(address, length),
            7..9 => Step::Protect(inside, self.of(&[part, length]), protection),
            9..12 if can_grow => Step::Remap(
                inside,
                part,
                other,
                self.of(&[None, Some(Place::Near(0)), Some(Place::Over(target))]),
            ),
            12 => Step::MoveContents(inside, part, self.of(&[Place::Near(0), Place::Over(target)])),
            13 => Step::Advise(
                inside,
                part,
                self.of(&[libc::MADV_DONTNEED, libc::MADV_DONTNEED, libc::MADV_REMOVE]),
            ),
            14 => Step::Truncate(self.of(&[0, 1]), self.below(FILE_PAGES) * PAGE),
            _ => Step::Write(address + self.of(&[0, PAGE - 1]), 100 + self.below(100) as u8),
        }
    }
}

impl Step {
    /// The same, at the address that was chosen for it.
    fn fixed_at(self, chosen: u32) -> Self {
        match self {
            Self::Map(_, length, protection, contents) => {
                Self::Map(Place::Over(chosen), length, protection, contents)
            }
            Self::Remap(address, old, new, _) => {
                Self::Remap(address, old, new, (chosen != address).then_some(Place::Over(chosen)))
            }
            Self::MoveContents(address, length, _) => {
                Self::MoveContents(address, length, Place::Over(chosen))
            }
            other => other,
        }
    }

    /// Whether it puts shared memory at a fixed address, or changes a host page that holds some.
    fn may_be_refused(self, guest: &Guest) -> bool {
        let meets =
            |address, length| guest.is_shared(guest.memory.host_page.outer(&(address..address + length)));
        match self {
            Self::Map(Place::Over(address), length, _, Contents::Zeros(flags) | Contents::File(flags, _)) => {
                flags == MAP_SHARED || meets(address, length)
            }
            Self::Remap(from, _, length, Some(Place::Over(to)))
            | Self::MoveContents(from, length, Place::Over(to)) => meets(from, PAGE) || meets(to, length),
            Self::Protect(address, length, _) => meets(address, length),
            _ => false,
        }
    }
}

/// Gives the number of steps that succeeded.
fn compare(host_page: u32, seed: u64) -> u32 {
    let (large, plain) = (Guest::new(host_page), Guest::new(host::page_bytes()));
    let (mut random, mut steps, mut successes) = (Random(seed), Vec::new(), 0);
    for _ in 0..60 {
        let step = random.step(&large, host_page / PAGE, seed.is_multiple_of(2));
        steps.push(step);
        let may_be_refused = step.may_be_refused(&large);
        match (step, large.take(step)) {
            // It may have changed the areas before the one that it could not.
            (Step::Protect(..), Err(EINVAL)) if may_be_refused => break,
            (_, Err(EINVAL)) if may_be_refused => {}
            // A neighbour that is shared leaves no room to grow.
            (Step::Remap(.., None), Err(crate::errno::ENOMEM)) if seed.is_multiple_of(2) => {}
            (_, found) => match (step, plain.take(found.map_or(step, |address| step.fixed_at(address)))) {
                // Linux moves only what it happens to hold as one mapping.
                (Step::Remap(..) | Step::MoveContents(..), Err(EFAULT)) if found.is_ok() => break,
                (_, expected) => {
                    assert_eq!(found, expected, "seed {seed}: {steps:x?}");
                    successes += u32::from(found.is_ok());
                }
            },
        }
        let end = lock(&large.memory.areas).within(BASE..TASK_SIZE).last().map_or(BASE, |(part, _)| part.end);
        for page in each_page(BASE..end + host_page) {
            assert_eq!(large.page(page), plain.page(page), "page {page:x}, seed {seed}: {steps:x?}");
        }
    }
    large.memory.unmap(PAGE, TASK_SIZE - PAGE).unwrap();
    assert!(lock(&large.memory.areas).files.is_empty());
    successes
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a host with pages of 4 KiB")]
fn random_changes_leave_what_they_do_with_small_pages() {
    let rounds = std::env::var("LONGWORD_STRESS_RUNS").map_or(40, |runs| runs.parse().unwrap());
    for size in SIZES {
        let successes: u32 = (0..rounds).map(|seed| compare(size, seed.into())).sum();
        assert!(successes > 15 * rounds, "only {successes} steps succeeded");
    }
}

#[test]
fn chosen_addresses_are_congruent_and_have_host_pages_of_their_own() {
    for size in SIZES {
        let (memory, file) = (memory(size), file());
        let map = |backing| memory.map(Place::Near(0), PAGE, WRITABLE, backing).unwrap();
        let [first, shared, private, second] = [
            Backing::PRIVATE,
            of_file(&file, MAP_SHARED, 3),
            of_file(&file, MAP_PRIVATE, 1),
            Backing::PRIVATE,
        ]
        .map(map);
        assert_eq!(
            [first, second, shared, private],
            [0, PAGE, size + 3 * PAGE, 2 * size + PAGE].map(|offset| BASE + offset)
        );
    }
}

#[test]
fn a_shared_page_takes_only_placeholders_and_its_own_object_as_neighbours() {
    for size in SIZES {
        let (memory, file) = (memory(size), file());
        let map = |page, protection, backing| {
            memory.map(Place::Over(BASE + page * PAGE), PAGE, protection, backing).map(drop)
        };
        map(0, WRITABLE, Backing::PRIVATE).unwrap();
        memory.write(BASE, 7u32).unwrap();
        assert_eq!(map(1, WRITABLE, of_file(&file, MAP_SHARED, 1)), Err(EINVAL));
        memory.protect(BASE, PAGE, PROT_NONE).unwrap();
        assert_eq!(map(1, WRITABLE, of_file(&file, MAP_SHARED, 1)), Err(EINVAL), "the page has contents");
        map(0, PROT_NONE, Backing::PRIVATE).unwrap();
        assert_eq!(map(1, WRITABLE, of_file(&file, MAP_SHARED, 2)), Err(EINVAL), "it is not congruent");
        map(1, WRITABLE, of_file(&file, MAP_SHARED, 1)).unwrap();
        assert_eq!(memory.protect(BASE, PAGE, PROT_READ), Err(EINVAL));
        assert_eq!(map(2, PROT_READ, Backing::PRIVATE), Err(EINVAL));

        let read_only = File::open(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap();
        map(2, PROT_READ, of_file(&read_only, MAP_SHARED, 2)).unwrap();
        assert_eq!(memory.protect(BASE + 2 * PAGE, PAGE, WRITABLE), Err(EACCES));
        memory.write(BASE + 2 * PAGE - 1, [9u8]).unwrap();
        assert_eq!(memory.read(BASE + 2 * PAGE - 2), Ok([2u8, 9, 3]));

        memory.unmap(BASE + PAGE, 2 * PAGE).unwrap();
        memory.protect(BASE, PAGE, PROT_READ).unwrap();
        assert_eq!(memory.read(BASE), Ok(0u32));
    }
}

#[test]
fn the_host_faults_where_a_lent_buffer_leaves_the_pages_that_allow_it() {
    for size in SIZES {
        let (memory, file) = (memory(size), file());
        let end = memory.map(Place::Near(0), 2 * PAGE, WRITABLE, Backing::PRIVATE).unwrap() + PAGE;
        memory.protect(end, PAGE, PROT_READ).unwrap();
        let read = |address, offset: u32| {
            let lent = memory.lend(address, 500, Permission::ReadWrite);
            sys::pread64(file.as_raw_fd(), &lent, offset).run()
        };
        assert_eq!(read(end - 256, 0), Ok(256));
        assert_eq!(memory.read(end - 2), Ok([1u8, 1, 0, 0]));
        assert_eq!(read(end, 0), Err(EFAULT));
        assert_eq!(read(end, FILE_PAGES * PAGE), Ok(0));

        let lent_buffers =
            memory.lend_all([(end, 8), (end + PAGE, 8), (end, 8)].into_iter(), Permission::Read);
        let vectors: Vec<_> = lent_buffers.iter().map(IoVec::new).collect();
        assert_eq!(sys::pwritev(file.as_raw_fd(), &vectors, 0).run(), Ok(8));
    }
}

#[test]
fn the_listing_shows_copies_as_their_files() {
    for size in SIZES {
        let (memory, file) = (memory(size), file());
        memory.map(Place::Over(BASE), 2 * size, PROT_READ, of_file(&file, MAP_PRIVATE, 1)).unwrap();
        memory.map(Place::Over(BASE + PAGE), PAGE, WRITABLE, Backing::PRIVATE).unwrap();
        let list: Vec<_> =
            memory.mappings().unwrap().into_iter().map(|line| (line.range, line.offset, line.name)).collect();
        let name = || "/memfd:pages (deleted)".to_owned();
        let (second, third) = (BASE + PAGE, BASE + 2 * PAGE);
        assert_eq!(
            list,
            [
                (BASE..second, 0x1000, name()),
                (second..third, 0, String::new()),
                (third..BASE + 2 * size, 0x3000, name())
            ]
        );
    }
}

#[test]
fn a_child_finds_zeros_in_just_the_pages_that_are_wiped() {
    let memory = memory(SIZES[1]);
    let start = memory.map(Place::Near(0), 3 * PAGE, WRITABLE, Backing::PRIVATE).unwrap();
    memory.write_bytes(start, &[1; 3 * PAGE as usize]).unwrap();
    memory.advise_large(start + PAGE, PAGE, libc::MADV_WIPEONFORK).unwrap();
    memory.become_child();
    assert_eq!([0, 1, 2].map(|page| memory.read(start + page * PAGE)), [Ok([1u8]), Ok([0]), Ok([1])]);
}
