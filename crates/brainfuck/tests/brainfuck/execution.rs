//! Running programs, both compiled and in the reference interpreter.

use longword::{Cpu, Engine, Model};
use longword_brainfuck::{CellBits, Dialect, EndOfInput, RunError, Streams, TAPE_CELLS};

use crate::support::{WIDTHS, cpu, parse};

/// The output, and the error if there was one. All ways of running must agree.
#[track_caller]
fn run(text: &str, dialect: Dialect, input: &[u8]) -> (Vec<u8>, Option<String>) {
    let program = parse(text).unwrap();
    let [reference, others @ ..] = [None, Some(Engine::Interpreter), Some(Engine::Native)].map(|engine| {
        let mut streams = Streams { input, output: Vec::new() };
        let error = match engine {
            None => program.interpret(dialect, &mut streams).err(),
            Some(engine) => program.run(&mut cpu(engine), dialect, &mut streams).err(),
        };
        (streams.output, error.map(|error| error.to_string()))
    });
    assert_eq!(others, [reference.clone(), reference.clone()]);
    reference
}

fn width(cell_bits: CellBits) -> Dialect {
    Dialect::new(cell_bits, EndOfInput::Zero)
}

#[test]
fn cells_wrap_at_their_width() {
    // Multiplies the input by 256 twice, and prints a 1 each time that the product is not zero.
    let text = format!(",{}", format!("[->{}<]>[>>+.-<<[->+<]]>", "+".repeat(256)).repeat(2));
    assert_eq!(WIDTHS.map(|bits| run(&text, width(bits), &[1]).0), [vec![], vec![1], vec![1, 1]]);
}

#[test]
fn the_end_of_the_input_is_as_the_dialect_says() {
    for cell_bits in WIDTHS {
        let outputs = [EndOfInput::Zero, EndOfInput::MinusOne, EndOfInput::Unchanged]
            .map(|end| run(",.,.+[>+.>]", Dialect::new(cell_bits, end), &[7]).0);
        assert_eq!(outputs, [vec![7, 0, 1], vec![7, 255], vec![7, 7, 1]]);
    }
}

#[test]
fn more_than_a_buffer_passes_through() {
    let input: Vec<u8> = (0..200_000).map(|n| (n % 200 + 11) as u8).collect();
    assert_eq!(run(",[.,]", Dialect::default(), &input), (input, None));
}

#[test]
fn leaving_the_tape_stops_the_program_after_its_output() {
    let stride = ">".repeat(40_000);
    for cell_bits in WIDTHS {
        for (text, side) in [
            ("<", RunError::OffTheLeft),
            ("<+", RunError::OffTheLeft),
            ("<,", RunError::OffTheLeft),
            ("[<]", RunError::OffTheLeft),
            (",[-<+>]+.", RunError::OffTheLeft),
            (&format!("[{stride}+]"), RunError::OffTheRight),
        ] {
            assert_eq!(run(&format!("+.{text}"), width(cell_bits), &[1]), (vec![1], Some(side.to_string())));
        }
    }
}

#[test]
fn the_last_cell_can_be_used() {
    // Carries a count along the tape, to 256 cells short of its end.
    let (right, left) = (">".repeat(256), "<".repeat(256));
    let text = format!("-[-[-{right}+{left}]{right}]{}+.>+", ">".repeat(255));
    assert_eq!(TAPE_CELLS, 256 << 16);
    assert_eq!(run(&text, width(CellBits::Sixteen), b""), (vec![1], Some(RunError::OffTheRight.to_string())));
}

#[test]
fn a_loop_that_never_runs_may_name_cells_off_the_tape() {
    let (output, error) =
        run(">+++++[<,[-<<+++>+>]>.-]<<>,[-<+>]+.", Dialect::default(), &[0, 0, 0, 0, 0, 1]);
    assert_eq!((output, error), (vec![5, 4, 3, 2, 1], Some(RunError::OffTheLeft.to_string())));
}

#[test]
fn loops_may_be_nested_to_any_depth() {
    let text = format!(",{}.-{}", "[".repeat(20_000), "]".repeat(20_000));
    assert_eq!(run(&text, Dialect::default(), &[2]), (vec![2, 1], None));
}

#[test]
fn a_cpu_with_24_address_bits_is_refused() {
    for (model, is_narrow) in [(Model::M68000, false), (Model::M68EC020, true), (Model::M68040, true)] {
        let mut streams = Streams { input: &b""[..], output: Vec::new() };
        let mut cpu = Cpu::new(longword::Config::new(model).addresses_of_24_bits(is_narrow)).unwrap();
        let error = parse("+").unwrap().run(&mut cpu, Dialect::default(), &mut streams).err();
        assert!(matches!(error, Some(RunError::NeedsA68020)), "{model:?}: {error:?}");
    }
}

#[test]
fn simple_loops_compile_to_straight_code() {
    let listing = parse(",[->++>---<<]>>>[-]+++++").unwrap().listing(Dialect::default());
    let code: Vec<_> = listing.lines().filter(|line| line.starts_with(' ')).map(str::trim).collect();
    let before_the_end: Vec<_> =
        code.into_iter().skip(2).take_while(|line| !line.starts_with("trap")).collect();
    let expected = "moveq #0,d0; move.b (a0),d0; move.l d0,d1; add.l d1,d1; \
        moveq #0,d2; move.b (1,a0),d2; add.l d1,d2; move.b d2,(1,a0); move.l d0,d3; mulu.l #253,d3; \
        moveq #0,d4; move.b (2,a0),d4; add.l d3,d4; move.b d4,(2,a0); clr.b (a0); move.b #5,(3,a0)";
    assert_eq!(before_the_end.join("; "), expected);
}

#[test]
fn a_loop_that_adds_a_copy_on_each_iteration_is_one_multiplication() {
    // 2³² - 3 iterations, each of which adds 7.
    let program = parse(",--->,<[>[->+>+<<]>>[-<<+>>]<<<-]>>.").unwrap();
    let listing = program.listing(width(CellBits::ThirtyTwo));
    assert!(listing.contains("mulu.l d"), "{listing}");
    let mut streams = Streams { input: &[0, 7][..], output: Vec::new() };
    program.run(&mut cpu(Engine::Interpreter), width(CellBits::ThirtyTwo), &mut streams).unwrap();
    assert_eq!(streams.output, [(-21_i8) as u8]);
}

#[test]
fn a_loop_does_not_keep_a_cell_that_is_off_the_tape() {
    let (output, error) = run(",[-<+>],[--<+>]+.", Dialect::default(), &[0, 3]);
    assert_eq!((output, error), (vec![], Some(RunError::OffTheLeft.to_string())));
}
