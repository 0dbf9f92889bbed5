//! Virtio disks, with drivers that keep the rules and drivers that do not.

use std::fs;
use std::io::ErrorKind;

use longword_isa::Operand::Absolute;
use longword_isa::Register::{A5, D0};
use longword_isa::{Condition, Op, Operand, Size};
use longword_virt::Disk;
use tempfile::NamedTempFile;

use crate::guest::{AVAILABLE, Guest, NEXT, PICS, QUEUE_SIZE, USED, VIRTIO, WRITE};
use crate::support::Rig;

const READ_SECTORS: u32 = 0;
const WRITE_SECTORS: u32 = 1;
const FLUSH: u32 = 4;
const GET_ID: u32 = 8;
const BUFFER: u32 = 0x2_0000;
const INTERRUPT_STATUS: u32 = VIRTIO + 0x60;
const STATUS: u32 = VIRTIO + 0x70;

/// Four sectors, each filled with its number plus one.
fn contents() -> Vec<u8> {
    (1..=4).flat_map(|byte| [byte; 512]).collect()
}

fn image(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

fn records(guest: &mut Guest, disk: Disk) -> Vec<u32> {
    Rig::with_disks(&guest.finish(), vec![disk]).records()
}

#[test]
fn a_slot_shows_its_disk_or_that_it_is_empty() {
    let (file, mut guest) = (image(&contents()), Guest::new());
    for offset in [0, 4, 8, 0x100, 0x104, 0x200, 0x208, 0xfe08] {
        guest.record(VIRTIO + offset);
    }
    let found: Vec<_> =
        records(&mut guest, Disk::open(&file).unwrap()).into_iter().map(u32::swap_bytes).collect();
    assert_eq!(found, [0x7472_6976, 2, 2, 4, 0, 0x7472_6976, 0, 0]);
}

#[test]
fn a_disk_has_no_shared_memory() {
    let (file, mut guest) = (image(&contents()), Guest::new());
    for offset in [0xb0, 0xb4, 0xb8, 0xbc] {
        guest.record(VIRTIO + offset);
    }
    assert_eq!(records(&mut guest, Disk::open(&file).unwrap()), [u32::MAX; 4]);
}

#[test]
fn sectors_are_read_and_written_as_the_rings_wrap() {
    let (file, mut guest) = (image(&contents()), Guest::new());
    guest.start_disk().write(PICS + 0x1010, 1);
    for _ in 0..QUEUE_SIZE {
        guest
            .request(READ_SECTORS, 2, BUFFER, 1024)
            .request(WRITE_SECTORS, 0, BUFFER, 1024)
            .request(FLUSH, 0, 0, 0);
    }
    guest.sleep(2).record(USED).record(USED + 8).virtio(0x64, 1).record(PICS + 0x1004);
    let found = records(&mut guest, Disk::open(&file).unwrap());
    assert_eq!(found, [&[0; 24][..], &[24 << 8, 1_u32.swap_bytes(), 0]].concat());
    assert_eq!(fs::read(&file).unwrap(), contents()[1024..].repeat(2));
}

#[test]
fn a_request_may_be_cut_anywhere() {
    let (file, mut guest) = (image(&contents()), Guest::new());
    guest.start_disk().store(0x808, &[3]).descriptor(5, 0x800, 3, NEXT, 1).descriptor(1, 0x803, 13, NEXT, 7);
    guest
        .descriptor(7, BUFFER.into(), 510, NEXT | WRITE, 0)
        .descriptor(0, 0x900, 3, WRITE, 0)
        .write(0x900, !0);
    guest.submit(5).record(BUFFER + 508).record(0x900).record(USED + 4).record(USED + 8);
    let expected = [0x0404_0000, 0x0404_00ff, 5_u32.swap_bytes(), 513_u32.swap_bytes()];
    assert_eq!(records(&mut guest, Disk::open(&file).unwrap()), expected);
}

#[test]
fn a_request_past_the_end_or_for_part_of_a_sector_fails_and_changes_nothing() {
    let (file, mut guest) = (image(&contents()), Guest::new());
    guest.start_disk();
    for (sector, length) in [(4, 512), (3, 1024), (1 << 55, 512), (u64::MAX, 512), (0, 100)] {
        guest.request(WRITE_SECTORS, sector, BUFFER, length).request(READ_SECTORS, sector, BUFFER, length);
    }
    guest.request(99, 0, BUFFER, 512);
    assert_eq!(records(&mut guest, Disk::open(&file).unwrap()), [&[1; 10][..], &[2]].concat());
    assert_eq!(fs::read(&file).unwrap(), contents());
}

#[test]
fn a_read_only_disk_says_so_and_refuses_writes() {
    let (file, mut guest) = (image(&contents()), Guest::new());
    guest.record(VIRTIO + 0x10).start_disk().request(WRITE_SECTORS, 0, BUFFER, 512);
    guest.request(READ_SECTORS, 1, BUFFER, 512).record(BUFFER).request(FLUSH, 0, 0, 0);
    guest.request(WRITE_SECTORS, 0, BUFFER, 0);
    let found = records(&mut guest, Disk::open_read_only(&file).unwrap());
    assert_eq!((found[0].swap_bytes() & 1 << 5, &found[1..]), (1 << 5, &[1, 0, 0x0202_0202, 0, 1][..]));
    assert_eq!(fs::read(&file).unwrap(), contents());
}

#[test]
fn a_malformed_queue_stops_the_disk_until_it_is_reset() {
    let mistakes: [fn(&mut Guest) -> &mut Guest; _] = [
        |guest| guest.descriptor(0, 0x800, 16, NEXT, 0).submit(0),
        |guest| guest.descriptor(0, 0x800, 16, NEXT, QUEUE_SIZE).submit(0),
        |guest| guest.submit(QUEUE_SIZE),
        |guest| guest.descriptor(0, 0x800, 16, 0, 0).submit(0),
        |guest| guest.descriptor(0, 0x800, 15, NEXT, 2).submit(0),
        |guest| guest.descriptor(0, 0x800, 16, NEXT | 4, 2).submit(0),
        |guest| guest.descriptor(0, 1 << 32 | 0x800, 16, NEXT, 2).submit(0),
        |guest| guest.descriptor(0, 0xffff_fff8, 16, NEXT, 2).submit(0),
        |guest| guest.descriptor(1, VIRTIO.into(), 512, NEXT | WRITE, 2).submit(0),
        |guest| guest.descriptor(1, BUFFER.into(), !0, NEXT | WRITE, 2).submit(0),
        |guest| guest.descriptor(2, 0x900, 1, 0, 0).submit(0),
        |guest| guest.store(AVAILABLE + 2, &[100]).virtio(0x50, 0),
        |guest| guest.virtio(0x38, 0).submit(0),
        |guest| guest.virtio(0x38, 1 << 16).submit(0),
        |guest| guest.virtio(0xa0, 0xffff_fffc).submit(0),
    ];
    for (number, mistake) in mistakes.into_iter().enumerate() {
        let (file, mut guest) = (image(&contents()), Guest::new());
        mistake(guest.start_disk().request(READ_SECTORS, 0, BUFFER, 512)).record(STATUS);
        guest.request(WRITE_SECTORS, 3, BUFFER, 512).start_disk().request(READ_SECTORS, 0, BUFFER, 512);
        let expected = [0, 0x4f_u32.swap_bytes(), 0xff, 0];
        assert_eq!(records(&mut guest, Disk::open(&file).unwrap()), expected, "mistake {number}");
        assert_eq!(fs::read(&file).unwrap(), contents());
    }
}

#[test]
fn the_interrupt_status_shows_only_what_has_happened() {
    let (file, mut guest) = (image(&contents()), Guest::new());
    // A request with notifications suppressed, one with them, and a notification with no request.
    guest.start_disk().store(AVAILABLE, &[1]).request(FLUSH, 0, 0, 0).record(INTERRUPT_STATUS);
    guest.store(AVAILABLE, &[0]).request(FLUSH, 0, 0, 0).record(INTERRUPT_STATUS);
    guest.virtio(0x64, 1).virtio(0x50, 0).record(INTERRUPT_STATUS);
    // A malformed request, and then one that follows a good one in the same notification.
    guest.submit(QUEUE_SIZE).record(INTERRUPT_STATUS);
    guest.start_disk().store(AVAILABLE + 2, &[2, 0, 0, 0, 0xff, 0]).virtio(0x50, 0).record(INTERRUPT_STATUS);
    assert_eq!(records(&mut guest, Disk::open(&file).unwrap()), [0, 0, 0, 1, 0, 2, 3].map(u32::swap_bytes));
}

#[test]
fn a_disk_has_an_empty_id() {
    let (file, mut guest) = (image(&contents()), Guest::new());
    guest.start_disk().write(BUFFER, !0).request(GET_ID, 0, BUFFER, 20).record(BUFFER);
    assert_eq!(records(&mut guest, Disk::open(&file).unwrap()), [0, 0]);
}

#[test]
fn features_that_were_not_offered_are_refused() {
    let (file, mut guest) = (image(&contents()), Guest::new());
    guest.virtio(0x70, 11).record(STATUS).virtio(0x24, 1).virtio(0x20, 5).virtio(0x70, 11).record(STATUS);
    guest.virtio(0x20, 1).virtio(0x70, 11).record(STATUS);
    assert_eq!(records(&mut guest, Disk::open(&file).unwrap()), [3, 3, 11].map(u32::swap_bytes));
}

#[test]
fn code_that_is_read_over_hot_code_runs() {
    // moveq #N,d0; rts
    let sector = |number: u8| [[0x70, number, 0x4e, 0x75], [0; 4]].concat().repeat(64);
    let (file, mut guest) = (image(&[sector(1), sector(2)].concat()), Guest::new());
    guest.start_disk();
    for sector in 0..2 {
        guest.request(READ_SECTORS, sector, BUFFER, 512).code.bytes(&[0x72, 120]); // moveq #120,d1
        let again = guest.code.here();
        guest.code.emit(Op::Jsr, Size::Unsized, Absolute(BUFFER));
        guest.code.bytes(&[0x53, 0x81]); // subq.l #1,d1
        guest.code.branch(Condition::Ne, again);
        guest.code.emit(Op::Move, Size::Long, (D0, Operand::PostIncrement(A5)));
    }
    assert_eq!(records(&mut guest, Disk::open(&file).unwrap()), [0, 1, 0, 2]);
}

#[test]
fn a_disk_has_one_writer_or_any_readers() {
    let file = image(&contents());
    let writer = Disk::open(&file).unwrap();
    assert_eq!(Disk::open(&file).unwrap_err().kind(), ErrorKind::ResourceBusy);
    assert_eq!(Disk::open_read_only(&file).unwrap_err().kind(), ErrorKind::ResourceBusy);
    drop(writer);
    let _readers = [(); 2].map(|()| Disk::open_read_only(&file).unwrap());
    assert_eq!(Disk::open(&file).unwrap_err().kind(), ErrorKind::ResourceBusy);
}

#[test]
fn what_is_not_whole_sectors_is_refused() {
    assert_eq!(Disk::open(image(&[])).unwrap_err().to_string(), "the disk is empty");
    assert!(Disk::open(image(&[0; 513])).unwrap_err().to_string().contains("513 bytes"));
    assert!(Disk::open_read_only(".").unwrap_err().to_string().contains("must be a file"));
}
