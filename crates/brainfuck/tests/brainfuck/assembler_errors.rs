//! What the macro assembler refuses.

use crate::support::assemble;

#[track_caller]
fn refuses(cases: &[(&str, &str)]) {
    for (text, message) in cases {
        let report = assemble(&format!("scratch 2; cell x, row[3]\n{text}")).unwrap_err().to_string();
        assert!(report.contains(message) && report.contains("test.bfm:2:"), "{report}");
    }
}

#[test]
fn the_pointer_is_checked() {
    refuses(&[
        ("row[3] += 1", "outside `row`"),
        ("walk row[0] to row[1] {}; x += 1", "`x` is out of reach: the pointer is adrift in `row`"),
        ("walk row[0] to row[1] { row[1] = row[0] }", "`scratch` is out of reach"),
        ("while row[0] { walk row[0] to row[1] {} }", "ends with the pointer adrift"),
        ("walk row[0] to row[1] { anchor }", "begins with the pointer adrift"),
        ("anchor", "not adrift"),
    ]);
}

#[test]
fn mistakes_are_named() {
    refuses(&[
        ("y += 1", "`y` is not defined"),
        ("cell x", "already defined"),
        ("row = [1, 2]", "differ in size: 3 and 2"),
        ("x += x", "added to itself"),
        ("3 = x", "expected cells"),
        ("x = x + 1", "known at assembly time"),
        ("var a, b, c", "more than the 2 cells of `scratch`"),
        ("macro m(a) {}; m()", "expected 1 argument, not 0"),
        ("const n = 1; n := 2", "not made by `let`"),
        ("switch x { 1 {}; 1 {} }", "comes twice"),
        ("output 1 / 0", "has no value"),
        ("output 256", "not a byte"),
        ("assert 1 > 2", "assertion is false"),
        ("if x {", "never closed"),
        ("if x {}; else {}", "`else` belongs on the line"),
        ("record R { a, b, a }", "two fields named `a`"),
        ("output \"text", "not closed on its line"),
        ("x += 1 2", "expected the end of the statement"),
    ]);
}

#[test]
fn an_error_in_a_macro_names_its_callers() {
    let report =
        assemble("macro inner() { y = 0 }\nmacro outer() { inner() }\nouter()").unwrap_err().to_string();
    assert!(report.contains("expanded from test.bfm:2:17, from test.bfm:3:1"), "{report}");
}

#[test]
fn runaway_programs_meet_a_limit() {
    refuses(&[
        ("macro m() { if x { m() } }; m()", "more than 250 deep"),
        ("const f(n) = f(n); output f(1)", "more than 250 deep"),
        ("macro m(a) { m([a, a]) }; m(1)", "may have 65536 parts"),
        ("cell big[16000000]; x += len(cells(big))", "may have 65536 parts"),
        ("for _ in 0..1000000000000 {}", "may have 65536 parts"),
        ("x += 1000000000000", "limit of 8388608 commands"),
        ("cell big[1000000000000]", "not between 1 and"),
        (&format!("x += {}1", "(".repeat(10_000)), "nested more than 100 deep"),
        (&format!("x += 1{}", "+1".repeat(10_000)), "nested more than 100 deep"),
    ]);
}

#[test]
fn damaged_text_never_panics() {
    let text = "record R { a, b[2] }\nscratch 19; cell r[2] reversed: R, h[]\nconst f(n) = [n, 'a']; enum { A = 1 }
        macro m(p, k) { var t = take p; for i in 0..2 { if t == [f(i), A] || !h[0] { k() } else { output \"x\" } } }
        m(r[1]) { switch h[1] { 2 { input h[-0] } } }; walk h[0] to h[1] {}; anchor h[0] at h[1]";
    assemble(text).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut damaged = text.as_bytes().to_vec();
        for _ in 0..random.usize(1..3) {
            damaged[random.usize(..text.len())] = text.as_bytes()[random.usize(..text.len())];
        }
        if let Err(report) = assemble(str::from_utf8(&damaged).unwrap()) {
            assert!(report.to_string().contains("test.bfm:"));
        }
    }
}
