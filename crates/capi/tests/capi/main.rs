//! The header, and C programs that use the libraries.

mod compiler;

use std::path::{Path, PathBuf};
use std::process::Command;

use compiler::{built, compile, folder, succeeds};

const HEADER: &str = "include/longword.h";
const EXAMPLE: &str = "examples/start.c";
const PROGRAMS: [&str; 5] = [
    "tests/capi/program.c",
    "tests/capi/analysis.c",
    "tests/capi/cycles.c",
    "tests/capi/devices.c",
    "tests/capi/memory.c",
];
const GUIDE: &str = "../../docs/embedding.md";

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/lib.rs")
        .generate()
        .unwrap()
        .write(&mut header);
    // cbindgen takes the pointer type that `CpuPointer` is renamed to for a plain name.
    let header = String::from_utf8(header).unwrap().replace("longword_cpu * ", "longword_cpu *").into_bytes();
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(HEADER, &header).unwrap();
    }
    assert!(std::fs::read(HEADER).unwrap() == header, "run this test with UPDATE_HEADER=1");
}

#[test]
fn the_c_programs_call_every_function_of_the_header() {
    let header = std::fs::read_to_string(HEADER).unwrap();
    let program = [&PROGRAMS[..], &["tests/capi/support.h"]].concat();
    let program: String = program.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let words =
        header.split([' ', '*', '\n']).filter(|word| word.starts_with("longword_") && !word.contains(")("));
    let functions: Vec<_> = words.filter_map(|word| Some(&word[..=word.find('(')?])).collect();
    assert!(functions.len() > 40);
    assert_eq!(
        functions.iter().filter(|function| !program.contains(**function)).collect::<Vec<_>>(),
        [&""; 0]
    );
}

#[test]
fn the_guide_shows_the_examples_that_its_commands_compile() {
    let [guide, c, rust] =
        [GUIDE, EXAMPLE, "../longword/examples/start.rs"].map(|path| std::fs::read_to_string(path).unwrap());
    let first_sample = |fence| guide.split_once(fence).unwrap().1.split_once("```").unwrap().0;
    assert_eq!(first_sample("```c\n"), c);
    assert!(rust.contains(first_sample("```rust\n")));
}

fn library(extension: &str) -> PathBuf {
    built(&format!("liblongword_capi.{extension}"))
}

fn run_with(name: &str, library: &Path) {
    let folder = folder(name);
    let installed = folder.join(name);
    std::fs::copy(library, &installed).unwrap();
    for source in [EXAMPLE].into_iter().chain(PROGRAMS) {
        succeeds(Command::new(compile(source, Some(&installed), &folder)).env("LD_LIBRARY_PATH", &folder));
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a C compiler for Linux")]
fn a_c_program_runs_with_the_static_library() {
    run_with("liblongword.a", &library("a"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a C compiler for Linux")]
fn a_c_program_runs_with_the_shared_library() {
    run_with("liblongword.so.0", &library("so"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a C compiler for Linux")]
fn two_copies_of_the_library_share_a_thread() {
    let folder = folder("two-copies");
    let copies = ["a.so", "b.so"].map(|name| folder.join(name));
    copies.iter().for_each(|copy| _ = std::fs::copy(library("so"), copy).unwrap());
    succeeds(Command::new(compile("tests/capi/two_copies.c", None, &folder)).args(copies));
}

#[test]
#[ignore = "needs Valgrind"]
fn paged_memory_runs_under_valgrind() {
    for source in [EXAMPLE, "tests/capi/devices.c"] {
        let program = compile(source, Some(&library("a")), &folder("valgrind"));
        let options = ["--quiet", "--error-exitcode=1", "--leak-check=full"];
        succeeds(Command::new("valgrind").args(options).arg(program).env("PAGED_ONLY", ""));
    }
}
