//! Programs of several sources, and of several modules.

use longword_star::{Compiler, Loader, Source};

use crate::support::{compile, loaders, run};

/// A module that prints a letter in each phase.
fn announcing(head: &str, [begin, check, init, end]: [char; 4]) -> String {
    let phases = [("BEGIN", begin), ("CHECK", check), ("INIT", init), ("END", end)];
    let routines = phases.map(|(phase, letter)| {
        format!("AT {phase} _{phase}\n_{phase}: BEGIN\nCALLS put_char('{letter}')\nFINISH\n")
    });
    format!("{head}\n{}", routines.concat())
}

#[test]
fn modules_share_routines_bases_and_blocks() {
    let main = compile(
        r#"USE counter
        EXTERN add
        EXTERN BASE total
        EXTERN BLOCK names
        main: BEGIN
            BASE old
            DO total + 1
            CALLS add(20, old), CALLS put_string(names[1]), CALLS put_number(old)
            RETURN total
            FINISH"#,
    );
    let counter = compile(
        r#"BASE total = 100
        BLOCK names = "now ", "was "
        add: BEGIN (n, REF old)
            DO old <- total, total + n
            FINISH"#,
    );
    for loader in loaders() {
        let (status, printed) = run(loader.supply("counter", counter.clone()), main.clone(), "");
        assert_eq!((status.unwrap(), &*printed), (121, "was 101"));
    }
}

#[test]
fn phases_run_in_order_and_a_module_needed_twice_loads_once() {
    let main =
        announcing("USE middle, bottom\nmain: BEGIN\nCALLS put_char('-')\nFINISH", ['c', 'd', 'i', 'j']);
    let loader = Loader::default()
        .supply("middle", compile(&announcing("USE bottom", ['b', 'e', 'h', 'k'])))
        .supply("bottom", compile(&announcing("", ['a', 'f', 'g', 'l'])));
    assert_eq!(run(loader, compile(&main), "").1, "abcdefghi-jkl");
}

#[test]
fn what_cannot_be_linked_is_refused_by_name_before_any_code_runs() {
    for (head, named) in [
        ("USE absent", "absent"),
        ("USE circular", "circular"),
        ("EXTERN nowhere\nuses: BEGIN\nCALLS nowhere\nFINISH", "nowhere"),
        ("", "main"),
    ] {
        let loader = Loader::default().supply("circular", compile("USE sample"));
        let (outcome, printed) = run(loader, compile(&announcing(head, ['a'; 4])), "");
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(named), "{message}");
        assert_eq!(printed, "");
    }
}

#[test]
fn the_sources_of_one_build_share_their_names_and_keep_their_lines() {
    let sources = [
        ("fields.star", "ON DEBUG\nFIELD key = 1\nfetch: BEGIN (p)\nRETURN p.key\nFINISH"),
        ("main.star", "BLOCK b[2]\nmain: BEGIN\nCALLS fetch(b.key)\nFINISH"),
    ];
    let sources = sources.map(|(name, text)| Source::new(name, text).unwrap());
    let error = run(Loader::default(), Compiler::new().module(&sources).unwrap(), "").0.unwrap_err();
    assert!(error.to_string().ends_with(" --> fields.star:4\n4 | RETURN p.key"), "{error}");
}

#[test]
fn a_module_that_takes_a_name_of_the_library_does_not_capture_the_calls_of_another() {
    let main = compile("USE other\nEXTERN seven\nBASE put_number\nmain: BEGIN\nCALLS seven\nFINISH");
    let loader = Loader::default().supply("other", compile("seven: BEGIN\nCALLS put_number(7)\nFINISH"));
    assert_eq!(run(loader, main, "").1, "7");
}

#[test]
fn assembly_text_keeps_names_apart_from_registers() {
    let text = "BASE d0, SP\npc: BEGIN\nDO d0 <- SP\nFINISH";
    let assembly = Compiler::new().assembly(&[Source::new("a.star", text).unwrap()]).unwrap();
    for part in ["\n.pc:", "move.l (.SP),(.d0)", "\n.d0:"] {
        assert!(assembly.contains(part), "{assembly}");
    }
}
