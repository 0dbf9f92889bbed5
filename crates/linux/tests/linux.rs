//! A guest that checks system calls against Linux's documents, run through the library.
#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use longword_linux::Launch;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/documented.c");
const PROGRAM: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/documented");

#[test]
#[ignore = "needs gcc-m68k-linux-gnu"]
fn calls_do_what_their_manual_pages_say() {
    let compiled = Command::new("m68k-linux-gnu-gcc").args(["-O1", "-w", SOURCE, "-o", PROGRAM]).status();
    assert!(compiled.unwrap().success());
    // The guest replaces a process that has one thread, which only a fork of this one does.
    let run = || Err(io::Error::other(Launch::new(PROGRAM).run().to_string()));
    let mut child = Command::new(PROGRAM);
    // SAFETY: this is the program's only test, so no other thread holds a lock at the fork.
    let status = unsafe { child.pre_exec(run) }.status().unwrap();
    assert!(status.success(), "{status}");
}
