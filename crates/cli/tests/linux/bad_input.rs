//! Files that cannot run, and guests that fault. These tests need only Rust.

use std::os::unix::process::ExitStatusExt;

use crate::support::Folder;
use crate::tools::{ENGINES, ENTRY, LONGWORD, bare_program, bounded};

/// `moveq #42,d1; moveq #1,d0; trap #0`
const EXIT_42: [u16; 3] = [0x722a, 0x7001, 0x4e40];

fn refusal(bytes: &[u8]) -> String {
    let message = Folder::new().write("bad", bytes).fail(&["run", "bad"]);
    assert_eq!(message.lines().count(), 1, "{message}");
    message.strip_prefix("longword: bad: ").unwrap().trim_end().into()
}

fn altered(offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut program = bare_program(&EXIT_42);
    program[offset..][..bytes.len()].copy_from_slice(bytes);
    program
}

#[test]
fn the_exit_status_is_the_guests() {
    let output =
        Folder::new().write("good", bare_program(&EXIT_42)).command(&["run", "good"]).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(42), &[][..]));
}

#[test]
fn a_process_has_32_bit_addresses_on_every_model() {
    let folder = Folder::new();
    folder.write("good", bare_program(&EXIT_42));
    for (model, engine) in
        ["68000", "68010"].into_iter().flat_map(|model| ENGINES.map(|engine| (model, engine)))
    {
        let status =
            bounded(LONGWORD, &folder).args(["run", "--cpu", model, engine, "good"]).status().unwrap();
        assert_eq!(status.code(), Some(42), "{model} with {engine}");
    }
}

#[test]
fn the_listing_of_hot_code_does_not_replace_the_program() {
    let message =
        Folder::new().write("good", bare_program(&EXIT_42)).fail(&["run", "--hot-code", "good", "good"]);
    assert_eq!(message, "longword: good: the output would overwrite its source\n");
}

#[test]
fn a_file_cut_short_anywhere_is_refused() {
    let whole = bare_program(&EXIT_42);
    for length in 0..whole.len() {
        let expected = match length {
            0..4 => "cannot run a file of unknown kind; expected an m68k ELF program",
            4..52 => "the file is cut short in its ELF header",
            52..84 => "the file is cut short in its program headers",
            _ => "the file is cut short in a segment",
        };
        let message = refusal(&whole[..length]);
        assert!(message.starts_with(expected), "{length} bytes: {message}");
    }
}

#[test]
fn a_file_that_is_no_m68k_program_is_told_apart() {
    for (offset, bytes, expected) in [
        (19, &[20][..], "an ELF file for PowerPC, not for m68k"),
        (19, &[250], "an ELF file for machine 250, not for m68k"),
        (17, &[1], "an object file, which must be linked before it can run"),
        (39, &[2], "a program for ColdFire, not for the 680x0"),
        (45, &[0], "the program has no segment to load"),
        (60, &[0], "the program is linked at address 0, as for a bare machine and not for Linux"),
        (72, &[0xff], "a segment goes past the last address of a process"),
    ] {
        assert_eq!(refusal(&altered(offset, bytes)), expected);
    }
    assert!(Folder::new().fail(&["run", LONGWORD]).ends_with("64, not for m68k\n"));
    assert!(refusal(b"#!./bad\n").starts_with("too many scripts"));
    assert!(refusal(b"#!./absent\n").starts_with("its interpreter ./absent: No such file"));
    assert!(refusal(b"#!/bin/sh\r\n").contains("carriage return"));
}

#[test]
fn no_damaged_header_brings_the_host_down() {
    let folder = Folder::new();
    for (offset, byte) in (4..84).flat_map(|offset| [(offset, 0x7f), (offset, 0xff)]) {
        folder.write("bad", altered(offset, &[byte]));
        let output = bounded(LONGWORD, &folder).args(["run", "bad"]).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(42) || message.starts_with("longword: bad: "),
            "{offset}: {output:?}"
        );
    }
}

#[test]
fn a_fault_ends_the_guest_by_its_signal_with_a_report() {
    let folder = Folder::new();
    for (code, signal, name, instruction) in [
        (&[0x2010][..], 11, "SIGSEGV", "move.l (a0),d0"),
        (&[0x23c0, 0x8000, 0], 11, "SIGSEGV", "move.l d0,($80000000)"),
        (&[0x4afc], 4, "SIGILL", "illegal"),
        (&[0x4e70], 4, "SIGILL", "reset"),
        (&[0xa9f4], 4, "SIGILL", "aline #$9f4"),
        (&[0x8ac0], 8, "SIGFPE", "divu.w d0,d5"),
        (&[0x4e4f], 5, "SIGTRAP", "trap #15"),
    ] {
        // `moveq #-2,d5` comes first.
        folder.write("faulty", bare_program(&[&[0x7afe], code].concat()));
        for engine in ENGINES {
            let output = folder.command(&["run", engine, "faulty"]).output().unwrap();
            let report = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.signal(), Some(signal), "{report}");
            let lines: Vec<_> = report.lines().collect();
            assert!(lines[0].starts_with(&format!("longword: faulty: {name}: ")), "{report}");
            assert!(
                lines[1].starts_with(&format!("  pc {:08x}", ENTRY + 2)) && lines[1].contains(instruction),
                "{report}"
            );
            assert!(report.contains("d5 fffffffe") && report.contains("a6 00000000"), "{report}");
        }
    }
}
