//! The handlers that the opcode table points to.
#![allow(unsafe_code)]

use longword_isa::{Condition, Model, Register, Size};

use super::super::StepEnd;
use super::super::alu::{Operation, Use, merged, signed};
use super::operand::{ANY, Argument, BusPattern, Cursor, DISPLACED, Location, Mode, REGISTER};
use super::{Arguments, Bail, Code, HandlerExit, HandlerResult};
use crate::Vector;
use crate::bus::Memory;
use crate::bus::tlb::Direction;
use crate::state::{Ccr, State};

/// Defines handlers from bodies that have a cursor and the two arguments.
macro_rules! handlers {
    ($(
        $(#[$doc:meta])*
        $name:ident[$($generics:tt)*]($cursor:ident, $source:pat_param, $destination:pat_param) $body:block
    )*) => {$(
        $(#[$doc])*
        pub(super) fn $name<$($generics)*>(
            state: &mut State,
            memory: &mut Memory,
            code: Code,
            arguments: Arguments,
        ) -> HandlerExit {
            let Arguments($source, $destination) = arguments;
            let $cursor = &mut Cursor::new(state, memory, code);
            exit_of(#[inline(always)] || $body)
        }
    )*};
}

#[inline(always)]
fn exit_of(body: impl FnOnce() -> HandlerResult) -> HandlerExit {
    body().into()
}

const fn size_of(bytes: u8) -> Size {
    [Size::Byte, Size::Word, Size::Long][bytes as usize / 2]
}

#[inline(always)]
fn goes_on(cursor: &Cursor) -> HandlerResult {
    Ok((cursor.next(), StepEnd::Next))
}

/// Where a branch leads whose displacement has `BYTES` bytes.
#[inline(always)]
fn branch_target<const BYTES: u8>(cursor: &mut Cursor, short: i8) -> Result<u32, Bail> {
    let from = cursor.next();
    Ok(from.wrapping_add(match BYTES {
        1 => short as u32,
        2 => cursor.signed_word()?,
        _ => cursor.long()?,
    }))
}

/// Leaves a privileged instruction in user mode to the full decoder, which raises the exception.
#[inline(always)]
fn as_supervisor(cursor: &Cursor) -> Result<(), Bail> {
    if cursor.state.is_supervisor() { Ok(()) } else { Err(Bail::Decode) }
}

/// The accesses of a 68000's `MOVEM` to a device. Bit 0 of the list is D0.
#[inline(always)]
fn move_multiple_on_bus<const BYTES: u8, const LOADS: bool>(
    cursor: &mut Cursor,
    mut list: u16,
    start: u32,
    descends: bool,
) -> Result<(), Bail> {
    let (size, mut loaded) = (const { size_of(BYTES) }, [0; 16]);
    let end = start.wrapping_add(size.bytes() * list.count_ones());
    if cursor.state.model != Model::M68000
        || !start.is_multiple_of(2)
        || !(cursor.memory.is_device(start) && cursor.memory.is_device(end.wrapping_sub(2)))
    {
        return Err(Bail::Decode);
    }
    let (state, memory, pc) = (&*cursor.state, &mut *cursor.memory, cursor.state.pc);
    if descends {
        // The 16-bit bus takes these longs low word first.
        let mut address = end;
        while list != 0 {
            let index = list.ilog2() as usize;
            for shift in [0, 16].into_iter().take(usize::from(BYTES / 2)) {
                address = address.wrapping_sub(2);
                memory.write_slowly(state, pc, address, 2, state.registers[index] >> shift)?;
            }
            list ^= 1 << index;
        }
        return Ok(());
    }
    let (mut address, mut left) = (start, list);
    while left != 0 {
        let index = left.trailing_zeros() as usize;
        if LOADS {
            loaded[index] = signed(size, memory.read_slowly(state, pc, address, size.bytes())?) as u32;
        } else {
            memory.write_slowly(state, pc, address, size.bytes(), state.registers[index])?;
        }
        (address, left) = (address.wrapping_add(size.bytes()), left & (left - 1));
    }
    if LOADS {
        memory.read_slowly(state, pc, end, 2)?;
        while list != 0 {
            let index = list.trailing_zeros() as usize;
            (cursor.state.registers[index], list) = (loaded[index], list & (list - 1));
        }
    }
    Ok(())
}

#[inline(always)]
fn end_multiple(cursor: &mut Cursor, place: Argument, start: u32, bytes: u32) -> HandlerResult {
    match place.step::<ANY>() as i32 {
        0 => {}
        ..0 => cursor.state.registers[place.register()] = start,
        _ => cursor.state.registers[place.register()] = start.wrapping_add(bytes),
    }
    goes_on(cursor)
}

/// How an [`Operation`] uses the 16-bit bus.
pub(super) type BusUse = u8;
pub(super) const MODIFIES: BusUse = 0;
pub(super) const MOVES: BusUse = 1;
pub(super) const CLEARS: BusUse = 2;
/// `ADDX` and `SUBX`, whose reads also go low word first.
pub(super) const EXTENDS: BusUse = 3;

handlers! {
    /// The entry of every instruction that has no other.
    decode[](_cursor, _, _) {
        Err(Bail::Decode)
    }

    operate[O: Operation, const BUS: BusUse, const BYTES: u8, const FROM: Mode, const TO: Mode](cursor, from, to) {
        let (size, wide) = (const { size_of(BYTES) }, O::destination_size(const { size_of(BYTES) }));
        let source = cursor.locate::<FROM>(from, size)?;
        cursor.moved = (from.register(), from.step::<FROM>());
        let destination = cursor.locate::<TO>(to, wide)?;
        let (operand, old) = match O::USE {
            _ if BUS == EXTENDS => (cursor.get_low_first(source, size)?, cursor.get_low_first(destination, size)?),
            Use::Write => (cursor.get(source, size, !matches!(destination, Location::Memory(_)))?, 0),
            usage => {
                let operand = cursor.get(source, size, !matches!(destination, Location::Memory(_)))?;
                (operand, cursor.get(destination, wide, usage == Use::Read)?)
            }
        };
        if BUS == MODIFIES && matches!(TO, REGISTER | ANY) {
            cursor.state.last_source = operand;
        }
        let mut flags = cursor.state.ccr;
        let result = O::apply(size, operand, old, &mut flags);
        let commit = |cursor: &mut Cursor| {
            cursor.commit::<FROM>(from);
            cursor.commit::<TO>(to);
        };
        if O::USE == Use::Read {
            commit(cursor);
        } else {
            let pattern = BusPattern {
                reads_first: BUS == CLEARS,
                low_word_first: BUS != MOVES || (to.step::<TO>() as i32) < 0,
            };
            cursor.put(destination, wide, result, pattern, commit)?;
        }
        cursor.state.ccr = flags;
        goes_on(cursor)
    }

    set_by_condition[](cursor, place, condition) {
        let location = cursor.locate::<ANY>(place, Size::Byte)?;
        let value = if cursor.state.ccr.satisfies(Condition::from_bits(condition.number as u8)) { 0xff } else { 0 };
        let pattern = BusPattern { reads_first: true, ..BusPattern::default() };
        cursor.put(location, Size::Byte, value, pattern, |cursor| cursor.commit::<ANY>(place))?;
        goes_on(cursor)
    }

    load_address[const MODE: Mode](cursor, place, to) {
        cursor.state.registers[to.register()] = cursor.address::<MODE>(place)?;
        goes_on(cursor)
    }

    push_address[](cursor, place, _) {
        let address = cursor.address::<ANY>(place)?;
        cursor.push(address)?;
        goes_on(cursor)
    }

    exchange[](cursor, first, second) {
        cursor.state.registers.swap(first.register(), second.register());
        goes_on(cursor)
    }

    nothing[](cursor, _, _) {
        goes_on(cursor)
    }

    link[](cursor, frame, _) {
        let displacement = cursor.signed_word()?;
        cursor.push(cursor.register(frame.register()))?;
        cursor.state.registers[frame.register()] = cursor.state[Register::SP];
        cursor.state[Register::SP] = cursor.state[Register::SP].wrapping_add(displacement);
        goes_on(cursor)
    }

    unlink[](cursor, frame, _) {
        let address = cursor.register(frame.register());
        let old = cursor.load(address, Size::Long, true)?;
        cursor.state[Register::SP] = address.wrapping_add(4);
        cursor.state.registers[frame.register()] = old;
        goes_on(cursor)
    }

    /// `MOVEM`. Only the sign of the argument's step counts: it tells `(An)+` from `-(An)`.
    move_multiple[const BYTES: u8, const LOADS: bool](cursor, place, _) {
        let (list, bytes, step) = (cursor.word()? as u16, u32::from(BYTES), place.step::<ANY>() as i32);
        cursor.state.last_source = list.into();
        let (mut list, total) = (if step < 0 { list.reverse_bits() } else { list }, bytes * list.count_ones());
        let start = if step == 0 { cursor.address::<ANY>(place)? } else { cursor.register(place.register()) };
        let start = if step < 0 { start.wrapping_sub(total) } else { start };
        let direction = if LOADS { Direction::Read } else { Direction::Write };
        let is_plain = list != 0 && (step >= 0 || list >> place.register() & 1 == 0);
        if !is_plain {
            return Err(Bail::Decode);
        }
        let (old, mut offset) = (cursor.state.registers, 0);
        let Some(first) = cursor.memory.tlb.find(direction, start, total) else {
            move_multiple_on_bus::<BYTES, LOADS>(cursor, list, start, step < 0)?;
            return end_multiple(cursor, place, start, total);
        };
        while list != 0 {
            let (at, register) = (first.plus(offset), &mut cursor.state.registers[list.trailing_zeros() as usize]);
            // SAFETY: the bytes of the whole list were looked up, in this direction.
            let done = unsafe {
                if LOADS {
                    at.load(bytes).map(|value| *register = signed(const { size_of(BYTES) }, value) as u32)
                } else {
                    at.store(bytes, *register)
                }
            };
            if done.is_none() {
                cursor.state.registers = old;
                return Err(Bail::Decode);
            }
            (offset, list) = (offset + bytes, list & (list - 1));
        }
        end_multiple(cursor, place, start, total)
    }

    move_peripheral[const BYTES: u8, const LOADS: bool](cursor, place, data) {
        let (start, bytes) = (cursor.address::<DISPLACED>(place)?, u32::from(BYTES));
        let direction = if LOADS { Direction::Read } else { Direction::Write };
        if cursor.state.keeps_journal() && cursor.memory.tlb.find(direction, start, 2 * bytes).is_none() {
            return Err(Bail::Decode);
        }
        let (old, mut value) = (cursor.register(data.register()), 0);
        for (index, address) in (0..bytes).map(|index| (index, start.wrapping_add(2 * index))) {
            if LOADS {
                value = value << 8 | cursor.load(address, Size::Byte, true)?;
            } else {
                cursor.store(address, Size::Byte, old >> (8 * (bytes - 1 - index)), BusPattern::default())?;
            }
        }
        if LOADS {
            cursor.state.registers[data.register()] = merged(const { size_of(BYTES) }, old, value);
        }
        goes_on(cursor)
    }

    branch[const CONDITION: u8, const BYTES: u8](cursor, short, _) {
        let target = branch_target::<BYTES>(cursor, short.number)?;
        let is_taken = cursor.state.ccr.satisfies(const { Condition::from_bits(CONDITION) });
        // Whether an odd target faults depends on the model.
        if !target.is_multiple_of(2) {
            return Err(Bail::Decode);
        }
        Ok((if is_taken { target } else { cursor.next() }, StepEnd::Branch))
    }

    branch_to_subroutine[const BYTES: u8](cursor, short, _) {
        let target = branch_target::<BYTES>(cursor, short.number).and_then(|target| cursor.even(target))?;
        cursor.push(cursor.next())?;
        Ok((target, StepEnd::Branch))
    }

    count_down[const ALWAYS: bool](cursor, counter, condition) {
        let target = branch_target::<2>(cursor, 0)?;
        if !ALWAYS && cursor.state.ccr.satisfies(Condition::from_bits(condition.number as u8)) {
            return Ok((cursor.next(), StepEnd::Branch));
        }
        if !target.is_multiple_of(2) {
            return Err(Bail::Decode);
        }
        let counter = &mut cursor.state.registers[counter.register()];
        *counter = merged(Size::Word, *counter, counter.wrapping_sub(1));
        Ok((if *counter as u16 == u16::MAX { cursor.next() } else { target }, StepEnd::Branch))
    }

    jump[const CALLS: bool, const IS_INDIRECT: bool](cursor, place, _) {
        let target = cursor.address::<ANY>(place).and_then(|target| cursor.even(target))?;
        if CALLS {
            cursor.push(cursor.next())?;
        }
        Ok((target, if IS_INDIRECT { StepEnd::Indirect } else { StepEnd::Branch }))
    }

    return_from_call[](cursor, _, _) {
        let top = cursor.state[Register::SP];
        let target = cursor.load(top, Size::Long, false).and_then(|target| cursor.even(target))?;
        cursor.state[Register::SP] = top.wrapping_add(4);
        Ok((target, StepEnd::Branch))
    }

    /// `RTE` on the 68000, or from a frame of format 0 within one window.
    return_from_exception[](cursor, _, _) {
        as_supervisor(cursor)?;
        let (top, bytes) = (cursor.state[Register::SP], if cursor.state.model == Model::M68000 { 6 } else { 8 });
        if bytes == 8 {
            let frame = cursor.memory.tlb.find(Direction::Read, top, bytes).ok_or(Bail::Decode)?;
            // SAFETY: the window holds all of the frame.
            unsafe { frame.plus(6).load(1) }.filter(|&format| format < 16).ok_or(Bail::Decode)?;
        }
        let status = cursor.load(top, Size::Word, false)?;
        cursor.state.journal.popped_status = status as u16;
        let target = cursor.load(top.wrapping_add(2), Size::Long, false).and_then(|target| cursor.even(target))?;
        cursor.state[Register::SP] = top.wrapping_add(bytes);
        cursor.state.set_sr(status as u16);
        cursor.memory.follow(cursor.state);
        Ok((target, StepEnd::ExceptionReturn))
    }

    trap[](cursor, _, _) {
        cursor.state.pc = cursor.next();
        Err(Bail::Trap)
    }

    line_a[](cursor, _, _) {
        Err(cursor.fault(Vector::A_LINE, None))
    }

    move_from_sr[](cursor, _, place) {
        if cursor.state.model != Model::M68000 {
            as_supervisor(cursor)?;
        }
        let (location, status) = (cursor.locate::<ANY>(place, Size::Word)?, cursor.state.sr());
        let pattern = BusPattern { reads_first: true, ..BusPattern::default() };
        cursor.put(location, Size::Word, status.into(), pattern, |cursor| cursor.commit::<ANY>(place))?;
        goes_on(cursor)
    }

    /// `MOVE`, `ANDI`, `ORI` and `EORI` to SR or CCR, by the operation that combines the old value with the source.
    change_status[O: Operation, const IS_WHOLE: bool](cursor, from, _) {
        if IS_WHOLE {
            as_supervisor(cursor)?;
        }
        let source = cursor.locate::<ANY>(from, Size::Word)?;
        let operand = cursor.get(source, Size::Word, true)?;
        cursor.commit::<ANY>(from);
        let status = O::apply(Size::Word, operand, cursor.state.sr().into(), &mut Ccr::default()) as u16;
        if IS_WHOLE {
            cursor.state.set_sr(status);
            cursor.memory.follow(cursor.state);
            return Ok((cursor.next(), StepEnd::Status));
        }
        cursor.state.ccr = Ccr::from_bits(status as u8);
        goes_on(cursor)
    }
}
