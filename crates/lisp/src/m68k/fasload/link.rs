//! Copies code and its constants into the runtime's memory, where they stay for good.

use std::collections::hash_map::Entry;

use longword_fasl::{Heap, Home, Object, Value};
use rustc_hash::FxHashMap;

use super::TOO_MUCH_CODE;
use super::unit::Unit;
use crate::m68k::Error;
use crate::m68k::layout::{CELL_BYTES, CODE, HEAP, MACROS, MAX_NUMBER, NIL, PAIRS, UNBOUND};
use crate::m68k::machine::Machine;

/// A code object in the runtime's memory.
#[derive(Clone, Copy)]
pub struct Linked {
    pub form: u32,
    pub source: u32,
    pub entry: u32,
}

pub struct Linker<'h> {
    heap: &'h Heap,
    /// A pair whose parts are still being copied is `UNBOUND`.
    copies: FxHashMap<Value, u32>,
    next_cell: u32,
    next_code: u32,
}

impl<'h> Linker<'h> {
    pub fn new(heap: &'h Heap) -> Self {
        Self { heap, copies: FxHashMap::default(), next_cell: PAIRS, next_code: CODE }
    }

    pub fn link(
        &mut self,
        machine: &mut Machine,
        bytes: &[u8],
        constants: &[Value],
    ) -> Result<Linked, Error> {
        let unit = Unit::decode(bytes)?;
        let mut objects =
            constants.iter().map(|&each| self.datum(machine, each)).collect::<Result<_, _>>()?;
        let form = unit.build(&mut objects, NIL, |car, cdr| self.cell(machine, car, cdr))?;

        let (start, mut code) = (self.next_code, unit.instructions.to_vec());
        if code.len() > (MACROS - start) as usize {
            return Err(TOO_MUCH_CODE);
        }
        self.next_code += (code.len() as u32).next_multiple_of(4);
        for &(offset, object) in &unit.relocations {
            if let Some(long) = code[offset..].first_chunk_mut() {
                let address = object.map_or(start, |object| objects[object]);
                *long = u32::from_be_bytes(*long).wrapping_add(address).to_be_bytes();
            }
        }
        machine.areas.provide_code(machine.cpu, self.next_code)?;
        machine.cpu.write(start, &code)?;
        let source = unit.source.map_or(NIL, |object| objects[object]);
        Ok(Linked { form, source, entry: start + unit.entries[0] as u32 })
    }

    pub fn cell(&mut self, machine: &mut Machine, car: u32, cdr: u32) -> Result<u32, Error> {
        let cell = self.next_cell;
        if cell == HEAP {
            return Err(Error::TooLarge("12,582,912 cons cells of loaded forms"));
        }
        self.next_cell += CELL_BYTES;
        machine.areas.provide_cells(machine.cpu, self.next_cell)?;
        machine.cpu.write(cell, [car, cdr].map(u32::to_be_bytes).as_flattened())?;
        Ok(cell)
    }

    pub fn datum(&mut self, machine: &mut Machine, datum: Value) -> Result<u32, Error> {
        if self.heap.as_cons(datum).is_none() {
            return self.finished(machine, datum);
        }
        let mut pending = vec![(datum, false)];
        while let Some((value, has_parts)) = pending.pop() {
            let Some((car, cdr)) = self.heap.as_cons(value) else { continue };
            if has_parts {
                let (car, cdr) = (self.finished(machine, car)?, self.finished(machine, cdr)?);
                let cell = self.cell(machine, car, cdr)?;
                self.copies.insert(value, cell);
            } else if let Entry::Vacant(copy) = self.copies.entry(value) {
                copy.insert(UNBOUND);
                pending.extend([(value, true), (cdr, false), (car, false)]);
            }
        }
        self.finished(machine, datum)
    }

    /// An atom, or a pair that has been copied.
    fn finished(&mut self, machine: &mut Machine, value: Value) -> Result<u32, Error> {
        match self.copies.get(&value) {
            Some(&UNBOUND) => return Err(Error::Damaged("a list is circular")),
            Some(&copy) => return Ok(copy),
            None => {}
        }
        match self.heap.get(value) {
            Object::Nil => Ok(NIL),
            Object::Integer(number) if number.unsigned_abs() <= MAX_NUMBER.into() => Ok(number as u32),
            Object::Symbol(symbol) if symbol.home == Home::Current => {
                let copy = machine.intern(symbol.name.to_string().as_bytes())?;
                self.copies.insert(value, copy);
                Ok(copy)
            }
            _ => Err(Error::Damaged("it holds a kind of object that this Lisp does not have")),
        }
    }
}
