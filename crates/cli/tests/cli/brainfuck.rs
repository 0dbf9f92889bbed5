//! Brainfuck, its macro assembler, and the Lisp that runs on it.

use std::fs::File;

use crate::support::Folder;

/// The status, standard output and standard error of a run with this standard input.
fn with_input(folder: &Folder, arguments: &[&str], input: &str) -> (Option<i32>, String, String) {
    let input = File::open(folder.write("input", input).path("input")).unwrap();
    let output = folder.command(arguments).stdin(input).output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn a_program_copies_its_input_whatever_its_comments_are_in() {
    let folder = Folder::new();
    folder.write("cat.bf", b"caf\xe9\r\n,[.,]");
    assert_eq!(with_input(&folder, &["run", "cat.bf"], "né\n"), (Some(0), "né\n".into(), String::new()));
}

#[test]
fn the_dialect_is_chosen_by_options() {
    let folder = Folder::new();
    folder.write("wide.b", format!("{}[[-]+.-]++,+.", "+".repeat(256)));
    assert_eq!(folder.succeed(&["run", "wide.b"]), "\x01");
    assert_eq!(folder.succeed(&["run", "--cell-bits", "16", "--eof", "unchanged", "wide.b"]), "\x01\x03");
    assert_eq!(folder.succeed(&["run", "--cell-bits", "32", "--eof", "minus-one", "wide.b"]), "\x01\x00");
}

#[test]
fn bad_programs_are_named() {
    let folder = Folder::new();
    folder.write("open.b", "+\n [[]").write("left.b", "+[<+]");
    assert!(folder.fail(&["run", "open.b"]).contains("open.b:2:2"));
    let left = "longword: left.b: the pointer left the tape, to the left of its first cell\n";
    assert_eq!(folder.fail(&["run", "left.b"]), left);
}

#[test]
fn an_option_that_watches_linux_programs_is_refused() {
    let folder = Folder::new();
    folder.write("one.b", "+");
    let message = folder.fail(&["run", "--strace", "one.b"]);
    assert!(message.contains("cannot use --strace on") && message.contains("a Linux program"), "{message}");
}

#[test]
fn macros_are_run_or_built_into_plain_brainfuck() {
    let folder = Folder::new();
    folder
        .write("greet.bfm", "scratch 1\nmacro greet() { output \"hi\" }")
        .write("main.bfm", "greet(); greet()");
    folder.succeed(&["build", "greet.bfm", "main.bfm", "-o", "out.b"]);
    assert_eq!(folder.succeed(&["run", "out.b"]), "hihi");
    assert!(folder.succeed(&["build", "out.b", "--emit", "asm", "-o", "-"]).contains("move.b #104,(a0)"));
    assert!(folder.fail(&["run", "main.bfm"]).contains("`greet` is not defined"));
}

#[test]
fn lisp_goes_on_after_an_error_and_ends_with_status_1() {
    let folder = Folder::new();
    let errors = "<stdin>:1: error: unbound name: x\n<stdin>:3: error: unclosed list\n";
    let outcome = with_input(&folder, &["lisp", "--on", "brainfuck"], "x\n(p (+ 1 2))\n(p\n");
    assert_eq!(outcome, (Some(1), "3\n".into(), errors.into()));
}

#[test]
fn a_lisp_file_reads_data_from_standard_input_and_can_show_its_tape() {
    let folder = Folder::new();
    folder.write("echo.lisp", "(p (r))");
    let (status, output, tape) =
        with_input(&folder, &["lisp", "echo.lisp", "--on", "brainfuck", "--tape"], "a b\n");
    assert_eq!((status, output.as_str()), (Some(0), "(a b)\n"));
    let titles: Vec<_> = tape
        .lines()
        .filter_map(|line| line.split([' ', ',']).next().filter(|word| !word.is_empty()))
        .collect();
    assert_eq!(titles, ["stacks", "symbol", "registers", "heap"]);
}

#[test]
fn the_image_runs_like_any_other_program() {
    let folder = Folder::new();
    folder.write("zozotez.b", folder.succeed(&["lisp", "--image"]));
    assert_eq!(with_input(&folder, &["run", "zozotez.b"], "(p (cdr '(1 2)))").1, "(2)\n");
}
