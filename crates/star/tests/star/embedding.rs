//! Calling routines by name, and supplying routines from Rust.

use std::io::{self, Write};

use longword::Model;
use longword_star::{Loader, RunError};

use crate::support::{compile, loaders, program, run};

const TALLY: &str = "
    BASE total
    AT INIT start
    start: BEGIN
        DO total + 1000
        FINISH
    add: BEGIN (a, b, c, REF each)
        DO each <- a, each + b, each / c, total + each
        RETURN total
        FINISH";

#[test]
fn an_instance_starts_once_and_keeps_its_bases_between_calls_and_faults() {
    for loader in loaders() {
        let mut instance = loader.load("tally", compile(TALLY)).unwrap();
        let mut arguments = [10, 20, 3, 0];
        assert_eq!(instance.call("add", &mut arguments).unwrap(), 1010);
        assert_eq!(arguments, [10, 20, 3, 10]);
        assert!(matches!(instance.call("add", &mut [1, 1, 0, 0]), Err(RunError::Fault(_))));
        assert_eq!(instance.call("add", &mut arguments).unwrap(), 1020);
        let total = instance.address("total").unwrap();
        assert_eq!(instance.cpu().read_long(total).unwrap(), 1020);
    }
}

#[test]
fn an_embedders_mistakes_are_errors() {
    let mut instance = Loader::default().load("tally", compile(TALLY)).unwrap();
    for name in ["absent", "total", ""] {
        assert!(matches!(instance.call(name, &mut []), Err(RunError::NoRoutine(found)) if found == name));
    }
    assert!(matches!(instance.call("add", &mut []), Err(RunError::Fault(_))));
    assert!(matches!(instance.call("add", &mut vec![0; 1 << 23]), Err(RunError::TooLarge)));
}

#[test]
fn a_cpu_with_24_address_bits_is_refused() {
    for (model, is_narrow) in [(Model::M68000, false), (Model::M68EC020, true), (Model::M68040, true)] {
        let config = longword::Config::new(model).addresses_of_24_bits(is_narrow);
        let loaded = Loader::new(config).load("tally", compile(TALLY));
        let outcome = loaded.and_then(|mut instance| instance.call("add", &mut [1, 1, 1, 0]));
        assert!(matches!(outcome, Err(RunError::OldModel)), "{model:?}: {outcome:?}");
    }
}

#[test]
fn a_routine_of_the_embedder_takes_arguments_and_overrides_the_library() {
    let text = program("EXTERN halve", "DO a <- 9, CALLS b <- halve(a), CALLS show(a), CALLS show(b)");
    for loader in loaders() {
        let loader = loader
            .define("halve", |call| {
                let whole = call.argument(0)?;
                call.set_argument(0, whole / 2)?;
                Ok(whole % 2)
            })
            .define("put_char", |call| Ok(call.print(b"|").map(|()| 0)?));
        assert_eq!(run(loader, compile(&text), "").1, "4|1|");
    }
}

#[test]
fn an_error_from_a_routine_of_the_embedder_ends_the_run() {
    let text = program("EXTERN fail", "CALLS show(1), CALLS fail, CALLS show(2)");
    let (outcome, printed) =
        run(Loader::default().define("fail", |_| Err("no luck".into())), compile(&text), "");
    assert_eq!((&*outcome.unwrap_err().to_string(), &*printed), ("no luck", "1 "));
}

#[test]
fn output_that_fails_ends_an_endless_program() {
    struct Full;
    impl Write for Full {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::StorageFull.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let module = compile(&program("", "again: CALLS show(1), GOTO again"));
    assert!(matches!(
        Loader::default().output(Full).load("a", module).unwrap().run(),
        Err(RunError::Output(_))
    ));
}

#[test]
fn blocks_that_do_not_fit_in_memory_are_refused() {
    let module = compile("BLOCK a[0x4000000], b[0x4000000], c[0x4000000]");
    assert!(matches!(Loader::default().load("large", module), Err(RunError::TooLarge)));
}
