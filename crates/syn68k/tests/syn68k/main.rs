//! Clients of `syn68k_public.h`.
#![cfg(target_os = "linux")]

#[path = "../../../capi/tests/capi/compiler.rs"]
mod compiler;

use std::process::Command;

/// Gives what the library has written to standard error.
fn run(name: &str) -> String {
    let library = compiler::built("liblongword_syn68k.a");
    let folder = compiler::folder(&format!("syn68k-{name}"));
    compiler::succeeds(&mut Command::new(compiler::compile(
        &format!("tests/syn68k/{name}"),
        Some(&library),
        &folder,
    )))
}

#[test]
fn host_and_guest_call_each_other() {
    assert_eq!(run("calls.c"), "");
}

#[test]
fn the_guest_sees_the_host_through_windows() {
    assert_eq!(run("windows.c"), "");
}

#[test]
fn addresses_may_have_24_bits() {
    assert_eq!(run("narrow.c"), "");
}

#[test]
fn interrupts_are_taken() {
    assert_eq!(run("interrupts.c"), "");
}

#[test]
fn a_debugger_breaks_and_steps() {
    assert_eq!(run("debugger.c"), "");
}

#[test]
fn a_dead_end_is_reported_and_leaves_the_cpu_usable() {
    let complaints = run("dead_ends.c");
    for cause in [
        "has not been called",
        "a callback needs",
        "a null function",
        "can have a handler, not 99",
        "0x0 is not from hash_lookup",
        "at 0x00001000 has no handler",
        "no callback is installed",
        "double fault",
    ] {
        assert!(complaints.contains(cause), "{complaints}");
    }
}

#[test]
#[ignore = "needs a C++ compiler"]
fn an_exception_passes_through_nested_calls() {
    assert_eq!(run("throwing.cpp"), "");
}
