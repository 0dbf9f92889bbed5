//! The heap and the stacks of the Lisp on the 680x0.

use longword::{Cpu, Model};
use longword_lisp::m68k::{self, Switches};

use crate::support::{Transcript, check_on_m68k, collecting, compile, evaluated, loaded};

#[track_caller]
fn check(program: &str, expected: &str) {
    check_on_m68k(program, Switches::default(), expected);
}

fn with_cells(max_cells: u32) -> Switches {
    let mut switches = Switches::default();
    switches.max_cells = max_cells;
    switches
}

#[test]
fn a_loop_that_conses_takes_no_more_heap_for_more_turns() {
    let usages = |turns: u32| {
        let program = format!("(: 'f (\\ (n x) (? (= n 0) (p x) (f (- n 1) (c n (c n ()))))))\n(f {turns})");
        let file = compile(&program).unwrap();
        let runs = [evaluated(&program, Switches::default()), loaded(&file, Switches::default())];
        runs.map(|(output, usage)| {
            assert_eq!(output, "(1 1)\n");
            assert!(usage.collections > 0);
            usage.cells
        })
    };
    assert_eq!(usages(1_000_000), usages(50_000));
}

#[test]
fn every_kind_of_tail_call_takes_no_stack() {
    // Even one word a turn would fill the stack.
    for next in [
        "(g n)",
        "((\\ (m) (f m)) (- n 1))",
        "((\\ all (f (a all))) (- n 1))",
        "(f (- n 1) 2 3 4 5 6 7 8)",
        "(e '(f (- n 1)))",
        "(again)",
        "(interpreted (- n 1))",
        "(cdr n)",
    ] {
        let program = format!(
            "(: 'g (\\ (k unused) (f (- k 1))))
             (: 'cdr g)
             (: 'again (~ () '(f (- n 1))))
             (: 'interpreted (e '(\\ (k) (f k))))
             (: 'f (\\ (n) (? (= n 0) 'done {next})))
             (p (f 4200000))
             n"
        );
        let output = loaded(&compile(&program).unwrap(), Switches::default()).0;
        assert_eq!(output, "done\nerror: unbound name: n\n", "{next}");
    }
}

#[test]
fn recursion_goes_deep_before_the_stack_is_full() {
    check("(: 'f (\\ (n) (? (= n 0) 0 (+ 1 (f (- n 1))))))\n(p (f 500000))", "500000\n");
}

#[test]
fn a_full_stack_is_an_error_that_undoes_bindings() {
    for definition in [
        "(\\ (x) (c x (f x)))",
        "(\\ () (f) 1)",
        "(\\ () (f 1) 1)",
        "(\\ all (f 1 2 3 4 5 6 7 8) 1)",
        "(\\ () (e '(f)) 1)",
        "(\\ () ((~ () '(f))) 1)",
        "(~ () (f))",
    ] {
        check(&format!("(: 'x 1)\n(: 'f {definition})\n((\\ (x) (f)) 2)\n(p x)"), "error: stack full\n1\n");
    }
}

#[test]
fn a_full_heap_is_an_error_that_can_be_recovered_from() {
    let program = "(: 'all ())\n(: 'f (\\ () (: 'all (c all all)) (f)))\n(f)\n(f)\n(f)
        (: 'all ())\n(p 'freed)\n(f)\n(p (s all))";
    let full = "error: heap full\n";
    check_on_m68k(program, with_cells(100_000), &format!("{full}{full}{full}freed\n{full}NIL\n"));
}

#[test]
fn what_only_an_abandoned_form_held_is_freed() {
    let program = "(: 'f (\\ (n x) (? (= n 0) 'fits (f (- n 1) (c n x)))))\n(f -1)\n(p (f 80000))";
    check_on_m68k(program, with_cells(100_000), "error: heap full\nfits\n");
}

#[test]
fn deep_data_is_read_collected_and_printed() {
    let nested = format!("{}x{}", "(".repeat(200_000), ")".repeat(200_000));
    check(&format!("(p ((\\ () '{nested})))"), &format!("{nested}\n"));
}

#[test]
fn text_that_is_nested_too_deeply_is_skipped() {
    let program = format!("{}\n(p 0)\n{}\n(p 1)", "(".repeat(1_500_000), ")".repeat(1_500_000));
    check(&program, "error: stack full\n1\n");
}

#[test]
fn symbols_past_the_limit_are_an_error_and_the_old_ones_still_work() {
    let names: String = (0..1 << 20).map(|number| format!(" s{number}")).collect();
    let program = format!("(: 'x 1)\n'({names})\n(p x)");
    assert_eq!(evaluated(&program, Switches::default()).0, "error: heap full\n1\n");
}

#[test]
fn names_and_lines_may_be_longer_than_the_buffers() {
    let name = "λ".repeat(5000);
    check(&format!("(: '{name} '{name}x)\n(p ((\\ () {name})))"), &format!("{name}x\n"));
}

#[test]
fn collecting_always_collects_at_every_allocation() {
    let file = compile("(: 'f (\\ (n x) (? (= n 0) (a x) (f (- n 1) (c n x)))))\n(p (f 100))").unwrap();
    let (output, usage) = loaded(&file, collecting(true));
    assert_eq!(output, "1\n");
    assert!(usage.collections >= 100, "{usage}");
}

#[test]
fn values_are_shown_when_asked_for() {
    let mut switches = Switches::default();
    switches.show_values = true;
    assert_eq!(evaluated("(+ 1 2)\nx\n(p 'y)\n", switches).0, "3\nerror: unbound name: x\ny\ny\n");
}

#[test]
fn an_old_cpu_or_one_with_24_bit_addresses_is_refused() {
    for (model, is_narrow) in [(Model::M68010, false), (Model::M68EC020, true), (Model::M68040, true)] {
        let mut cpu = Cpu::new(longword::Config::new(model).addresses_of_24_bits(is_narrow)).unwrap();
        let outcome = m68k::run(&mut cpu, Switches::default(), &mut Transcript::new(""));
        assert!(matches!(outcome, Err(m68k::Error::OldModel)), "{outcome:?}");
    }
}
