//! From a source to a Fasload group.

use std::io;

use longword::{Cpu, Model};
use longword_diagnostic::{Diagnostic, Source, Span};
use longword_fasl::{Code, Dialect, Dumper, Heap, Home, Value};

use super::{CODE_FORMAT, DEFINE, SOURCE, TOO_MUCH_CODE, unit};
use crate::m68k::compile::{Names, compile_form};
use crate::m68k::layout::{AWAITING_FORM, CODE, MACROS, NIL, PAIRS, UNBOUND};
use crate::m68k::machine::{Ending, Machine};
use crate::m68k::{Error, Switches};
use crate::{Awaiting, Batch, Channel, Console};

/// After this many errors the text is taken for something other than Lisp.
const MAX_ERRORS: usize = 100;

/// Compiles a program to a Fasload file, without running any of it. Such files can be joined end to end.
///
/// # Errors
/// If the reader refuses some of the text.
pub fn compile(source: &Source) -> Result<Vec<u8>, Error> {
    let mut heap = Heap::new();
    let (forms, lines) = read_forms(source, &mut heap)?;
    let names = Names::new(&mut heap);
    let [from_source, define] = [SOURCE, DEFINE].map(|name| heap.symbol(Home::KEYWORD, name));

    let mut dumper = Dumper::new(Dialect::Unicode, source.name());
    dumper.code_format(CODE_FORMAT);
    dumper.funcall(from_source, &[heap.string(source.name()), heap.vector(&lines)]);
    let mut functions = String::new();
    for form in forms {
        let Some(compiled) = compile_form(&heap, &names, form).or(Err(TOO_MUCH_CODE))? else {
            dumper.eval(form);
            continue;
        };
        let (constants, bytes) = unit::encode(&heap, form, &compiled);
        if bytes.len() > (MACROS - CODE) as usize {
            return Err(TOO_MUCH_CODE);
        }
        let debug_info = compiled.definition.as_ref().map_or(Value::NIL, |definition| definition.symbols[2]);
        let code = heap.code(Code { constants: &constants, debug_info, bytes: &bytes });
        for name in compiled.function_names {
            dumper.fset(name, code);
            functions.extend(heap.as_symbol(name).map(|symbol| format!(" {}", symbol.name)));
        }
        match compiled.definition {
            Some(definition) => dumper.funcall(define, &[&[code], &definition.symbols[..]].concat()),
            None => dumper.funcall(code, &[]),
        }
    }
    dumper.paragraph("Compiler:", &format!("Longword Lisp {}, for the 68020", env!("CARGO_PKG_VERSION")));
    dumper.paragraph("Functions:", &functions);
    Ok(dumper.finish(&heap).expect("forms and code can be dumped"))
}

/// Has the runtime's own reader read the source. Gives the forms, and the number of each one's line.
fn read_forms(source: &Source, heap: &mut Heap) -> Result<(Vec<Value>, Vec<Value>), Error> {
    let mut cpu = Cpu::new(Model::M68020)?;
    let mut machine = Machine::new(&mut cpu, Switches::default())?;
    let (output, errors) = (&mut io::sink(), &mut io::sink());
    let batch = Batch::new(source.name(), source.text().as_bytes(), output, errors);
    let mut console = Listener { batch, message: Vec::new() };
    let read = machine.address("read");
    let (mut forms, mut lines, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    while errors.len() < MAX_ERRORS {
        match machine.call(read, AWAITING_FORM, &mut console, None)? {
            Ending::Returned(UNBOUND) => break,
            Ending::Returned(form) => {
                forms.push(export(&machine, form, heap)?);
                lines.push(heap.integer(console.batch.form_line() as i64));
            }
            Ending::Abandoned => errors.push(console.diagnostic(source)),
        }
    }
    if errors.is_empty() { Ok((forms, lines)) } else { Err(Error::Source(source.report(errors))) }
}

/// Copies what the reader made.
fn export(machine: &Machine, form: u32, heap: &mut Heap) -> Result<Value, Error> {
    let (mut pending, mut made) = (vec![Some(form)], Vec::new());
    while let Some(next) = pending.pop() {
        let value = match next {
            // `None` stands for a pair whose parts have been made.
            None => made.pop().zip(made.pop()).map_or(Value::NIL, |(cdr, car)| heap.cons(car, cdr)),
            Some(NIL) => Value::NIL,
            Some(number) if (number as i32) < NIL as i32 => heap.integer((number as i32).into()),
            Some(pair @ PAIRS..) => {
                pending.extend([
                    None,
                    Some(machine.cpu.read_long(pair + 4)?),
                    Some(machine.cpu.read_long(pair)?),
                ]);
                continue;
            }
            Some(symbol) => heap.symbol(Home::Current, &String::from_utf8_lossy(machine.name(symbol)?)),
        };
        made.push(value);
    }
    Ok(made[0])
}

/// A console that keeps the reader's complaints.
struct Listener<'a> {
    batch: Batch<'a>,
    message: Vec<u8>,
}

impl Listener<'_> {
    fn diagnostic(&mut self, source: &Source) -> Diagnostic {
        let line = source.line(self.batch.form_line()).unwrap_or(source.text()).trim();
        let start = line.as_ptr().addr() - source.text().as_ptr().addr();
        let message = std::mem::take(&mut self.message);
        let message = String::from_utf8_lossy(&message);
        let cause = message.trim_start_matches("error: ").trim_end();
        Diagnostic::new(
            Span::new(start, start + line.len()),
            format!("{cause}, in the form that starts here"),
        )
    }
}

impl Console for Listener<'_> {
    fn read(&mut self, awaiting: Awaiting) -> io::Result<Option<u8>> {
        self.batch.read(awaiting)
    }

    fn write(&mut self, _: Channel, bytes: &[u8]) -> io::Result<()> {
        self.message.extend(bytes);
        Ok(())
    }
}
