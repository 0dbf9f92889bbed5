//! Arithmetic at its edges, against models that work in wide numbers or one bit at a time.

use longword::Register::*;
use longword::{Model, Vector};

use crate::rig::*;

const EDGES: [u32; 14] = [
    0,
    1,
    2,
    0x7f,
    0x80,
    0x7fff,
    0x8000,
    0xffff,
    0x1_0000,
    0x4001_4041,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_8000,
    !0,
];
const ENDS: &[Model] = &[Model::M68000, Model::M68040];

fn pairs() -> impl Iterator<Item = (u32, u32)> {
    EDGES.into_iter().flat_map(|first| EDGES.map(|second| (first, second)))
}

/// The number in the low `bits` of `value`.
fn number(value: impl Into<i128>, bits: u32, is_signed: bool) -> i128 {
    let low = value.into() & ((1 << bits) - 1);
    if is_signed && low >> (bits - 1) != 0 { low - (1 << bits) } else { low }
}

fn sign_and_zero(value: i128, bits: u32) -> u16 {
    flags_if([(N, number(value, bits, true) < 0), (Z, number(value, bits, true) == 0)])
}

fn merged(old: u32, new: i128, bits: u32) -> u32 {
    old ^ number(old ^ new as u32, bits, false) as u32
}

#[test]
fn sums_and_differences_carry_and_overflow_at_every_width() {
    each(ENDS, |rig| {
        // add, addx, sub and subx d1,d0
        for (opcode, sign, extends) in
            [(0xd001, 1, false), (0xd101, 1, true), (0x9001, -1, false), (0x9101, -1, true)]
        {
            for size in 0..3 {
                let (code, bits) = (format!("{:04x}", opcode | size << 6), 8 << size);
                for ((left, right), before) in pairs().flat_map(|pair| [(pair, Z), (pair, X)]) {
                    let carry = i128::from(extends && before == X);
                    let exact =
                        |signed| number(left, bits, signed) + sign * (number(right, bits, signed) + carry);
                    let spills = |signed| exact(signed) != number(exact(signed), bits, signed);
                    let zero = if extends { before | !Z } else { !0 };
                    rig.with(&[(D0, left), (D1, right)]).with_flags(before).finishes(&code);
                    rig.has(&[(D0, merged(left, exact(false), bits))]).has_flags(
                        sign_and_zero(exact(false), bits) & zero
                            | flags_if([(X | C, spills(false)), (V, spills(true))]),
                    );
                }
            }
        }
        rig.tier.confirm(rig);
    });
}

/// A shift or rotate, whose `kind` and direction are as in its opcode.
fn shifted(kind: u32, is_left: bool, bits: u32, value: u32, count: u32, mut extend: bool) -> (u32, u16) {
    let mut row: Vec<bool> = (0..bits).map(|bit| value >> bit & 1 != 0).collect();
    let (mut carry, mut sign_changed) = (kind == 2 && extend, false);
    for _ in 0..count {
        let sign = row[row.len() - 1];
        carry = row.remove(if is_left { row.len() - 1 } else { 0 });
        row.insert(
            if is_left { 0 } else { row.len() },
            [sign && !is_left, false, extend, carry][kind as usize],
        );
        sign_changed |= row[row.len() - 1] != sign;
        extend = if kind == 3 { extend } else { carry };
    }
    let result = row.into_iter().rev().fold(0, |result, bit| result << 1 | i128::from(bit));
    let flags = flags_if([(X, extend), (V, kind == 0 && sign_changed), (C, carry)]);
    (merged(value, result, bits), sign_and_zero(result, bits) | flags)
}

#[test]
fn shifts_and_rotates_take_every_count() {
    each(ENDS, |rig| {
        for (kind, is_left) in (0..4).flat_map(|kind| [(kind, false), (kind, true)]) {
            let direction = u32::from(is_left) << 8;
            let inputs = || EDGES.into_iter().flat_map(|value| [(value, 0), (value, X | N | Z | V | C)]);
            for size in 0..3 {
                let opcode = 0xe000 | direction | size << 6 | kind << 3;
                let by_d1 = [0, 1, 7, 8, 9, 15, 16, 17, 18, 31, 32, 33, 34, 63, 64, 65, !0]
                    .map(|count| (0x220, count));
                for (form, count) in (1..=8).map(|count| ((count % 8) << 9, count)).chain(by_d1) {
                    for (value, before) in inputs() {
                        let (result, flags) =
                            shifted(kind, is_left, 8 << size, value, count % 64, before != 0);
                        rig.with(&[(D0, value), (D1, count)]).with_flags(before);
                        rig.finishes(&format!("{:04x}", opcode | form)).has(&[(D0, result)]).has_flags(flags);
                    }
                }
            }
            for (value, before) in inputs() {
                let (result, flags) = shifted(kind, is_left, 16, value & 0xffff, 1, before != 0);
                rig.with(&[(A0, DATA)])
                    .with_memory(DATA, &format!("{:04x}", value as u16))
                    .with_flags(before);
                rig.finishes(&format!("{:04x}", 0xe0d0 | kind << 9 | direction));
                rig.has_memory(DATA, &format!("{result:04x}")).has_flags(flags);
            }
        }
    });
}

#[test]
fn a_left_shift_in_memory_overflows_when_the_sign_changes() {
    each(ALL, |rig| {
        rig.with(&[(A0, DATA)]).with_memory(DATA, "4001").finishes("e1d0"); // asl.w (a0)
        rig.has_memory(DATA, "8002").has_flags(N | V);
    });
}

#[test]
fn products_of_longs_have_32_or_64_bits() {
    each(FROM_020, |rig| {
        for (is_signed, command) in [(false, 0), (true, 0x800)] {
            let product = |(left, right)| number(left, 32, is_signed) * number(right, 32, is_signed);
            for (pair, product) in pairs().map(|pair| (pair, product(pair))) {
                rig.with(&[(D0, pair.0), (D1, pair.1)])
                    .with_flags(X | C)
                    .finishes(&format!("4c01 {command:04x}"));
                let overflow = flags_if([(V, product != number(product, 32, is_signed))]);
                rig.has(&[(D0, product as u32)]).has_flags(X | sign_and_zero(product, 32) | overflow);
            }
            for (pair, product) in pairs().map(|pair| (pair, product(pair))) {
                rig.with(&[(D0, pair.0), (D1, pair.1)]).with_flags(V | C);
                rig.finishes(&format!("4c01 {:04x}", command | 0x402)); // d1,d2:d0
                rig.has(&[(D0, product as u32), (D2, (product >> 32) as u32)])
                    .has_flags(sign_and_zero(product, 64));
            }
        }
    });
}

#[test]
fn a_division_gives_its_quotient_or_overflows_and_keeps_its_operands() {
    // Each divides D0, or D2 and D0, by D1: its code, whether it is signed, and the bits of dividend and divisor.
    let forms = [
        ("80c1", false, 32, 16),
        ("81c1", true, 32, 16),
        ("4c41 0002", false, 32, 32),
        ("4c41 0802", true, 32, 32),
        ("4c41 0402", false, 64, 32),
        ("4c41 0c02", true, 64, 32),
    ];
    each(ALL, |rig| {
        for (code, is_signed, wide, bits) in
            forms.into_iter().take(if rig.model().is_32_bit() { 6 } else { 2 })
        {
            for ((low, by), high) in pairs().flat_map(|pair| [0, 1, 0x8000_0000, !0].map(|high| (pair, high)))
            {
                let dividend = number(u64::from(high) << 32 | u64::from(low), wide, is_signed);
                let divisor = number(by, bits, is_signed);
                let operands = [(D0, low), (D1, by), (D2, high)];
                rig.start(0x2700 | X | C).with(&operands);
                let Some(quotient) = dividend.checked_div(divisor) else {
                    rig.takes(Vector::ZERO_DIVIDE, code).has(&operands);
                    continue;
                };
                rig.finishes(code);
                if quotient != number(quotient, bits, is_signed) {
                    assert_eq!(
                        rig.has(&operands).flags() & (X | V | C),
                        X | V,
                        "{code}: {dividend} / {divisor}"
                    );
                    continue;
                }
                let remainder = (dividend % divisor) as u32;
                let (d0, d2) = if bits == 16 {
                    (merged(remainder << 16, quotient, 16), high)
                } else {
                    (quotient as u32, remainder)
                };
                rig.has(&[(D0, d0), (D2, d2)]).has_flags(X | sign_and_zero(quotient, bits));
            }
        }
    });
}

#[test]
fn the_most_negative_number_over_minus_one_overflows_at_every_width() {
    each(FROM_020, |rig| {
        // divs.w d1,d0; divs.l d1,d0; divs.l d1,d2:d0
        for (code, low) in
            [("81c1", 0x8000_0000), ("81c1", 0xffff_8000), ("4c41 0800", 0x8000_0000), ("4c41 0c02", 0)]
        {
            let operands = [(D0, low), (D1, !0), (D2, 0x8000_0000)];
            assert_eq!(rig.with(&operands).with_flags(C).finishes(code).has(&operands).flags() & (V | C), V);
        }
    });
}

#[test]
fn a_division_by_zero_leaves_the_flags_of_its_model() {
    each(ALL, |rig| {
        for (code, dividend, early) in
            [("80c1", 0x8000_0000, N), ("80c1", 5, Z), ("80c1", 0x1_0000, 0), ("81c1", !0, Z)]
        {
            let flags = if rig.model().is_32_bit() { N | V } else { early };
            rig.start(0x2700 | N | V | C).with(&[(D0, dividend), (D1, 0)]).takes(Vector::ZERO_DIVIDE, code);
            rig.has_frame_after(CODE, 0x2700 | flags, CODE + 2, Vector::ZERO_DIVIDE);
        }
    });
}

#[test]
fn one_register_may_be_both_operands() {
    each(FROM_020, |rig| {
        for (code, result) in [
            ("d180", 0x0004_0007),      // addx.l d0,d0
            ("9180", !0),               // subx.l d0,d0
            ("b180", 0),                // eor.l d0,d0
            ("e1a8", 0x0010_0018),      // lsl.l d0,d0
            ("01c0", 0x0002_000b),      // bset d0,d0
            ("c0c0", 9),                // mulu.w d0,d0
            ("80c0", 0x0002_aaab),      // divu.w d0,d0
            ("4c00 0000", 0x000c_0009), // mulu.l d0,d0
            ("4c40 0000", 1),           // divu.l d0,d0
            ("c140", 0x0002_0003),      // exg d0,d0
            ("efc0 0820", 0x0c02_0003), // bfins d0,d0{d0:d0}
        ] {
            rig.with(&[(D0, 0x0002_0003)]).with_flags(X).finishes(code).has(&[(D0, result)]);
        }
    });
}

#[test]
fn decimal_arithmetic_is_right_for_all_valid_digits() {
    let packed = |value: i32| (value.rem_euclid(100) / 10 * 16 + value.rem_euclid(10)) as u32;
    each(ENDS, |rig| {
        // abcd d1,d0; sbcd d1,d0; nbcd d0
        for (code, left_sign, right_sign) in [("c101", 1, 1), ("8101", 1, -1), ("4800", -1, 0)] {
            for (left, right) in
                (0..100).flat_map(|left| [0, 1, 9, 10, 45, 50, 90, 99].map(|right| (left, right)))
            {
                for before in [Z, X | Z, 0] {
                    let carry = i32::from(before & X != 0) * if code == "c101" { 1 } else { -1 };
                    let exact = left_sign * left + right_sign * right + carry;
                    rig.with(&[(D0, packed(left)), (D1, packed(right))]).with_flags(before).finishes(code);
                    let flags =
                        flags_if([(X | C, !(0..100).contains(&exact)), (before & Z, exact % 100 == 0)]);
                    assert_eq!(rig.has(&[(D0, packed(exact))]).flags() & (X | Z | C), flags);
                }
            }
        }
    });
}

#[test]
fn digits_above_nine_are_corrected_as_by_the_68000() {
    each(&[Model::M68000], |rig| {
        for (code, left, right, result, flags) in [
            ("c101", 0x0f, 0x0f, 0x24, 0),
            ("c101", 0xff, 0xff, 0x64, X | C),
            ("c101", 0x7a, 0x00, 0x80, N | V),
            ("8101", 0x10, 0x0f, 0xfb, X | N | C),
            ("8101", 0xff, 0x00, 0xff, N),
            ("4800", 0x7f, 0x00, 0x1b, X | V | C),
        ] {
            rig.with(&[(D0, left), (D1, right)])
                .with_flags(Z)
                .finishes(code)
                .has(&[(D0, result)])
                .has_flags(flags);
        }
    });
}

#[test]
fn digits_pack_and_unpack_with_the_high_one_at_the_lower_address() {
    each(FROM_020, |rig| {
        rig.with(&[(D0, !0), (D1, 0xaaaa_3437)]).with_flags(X | Z | C);
        rig.finishes("8141 0101").has(&[(D0, 0xffff_ff58)]); // pack d1,d0,#$101
        rig.finishes("8380 3030").has(&[(D1, 0xaaaa_3538)]); // unpk d0,d1,#$3030
        rig.with(&[(A0, DATA + 2), (A1, DATA + 4)]).with_memory(DATA, "3139 eeee eeee eeee");
        rig.finishes("8348 0000").has(&[(A0, DATA), (A1, DATA + 3)]); // pack -(a0),-(a1),#0
        rig.with(&[(A0, DATA + 4), (A1, DATA + 7)]).finishes("8388 30ff"); // unpk -(a0),-(a1),#$30ff
        rig.has(&[(A0, DATA + 3), (A1, DATA + 5)])
            .has_memory(DATA, "3139 ee19 ee32 08ee")
            .has_flags(X | Z | C);
    });
}

#[test]
fn bounds_may_be_signed_or_unsigned() {
    each(FROM_020, |rig| {
        for (opcode, bounds, inside, on, outside) in [
            ("00d0", "10 f0", 0x1280, 0xf0, 0x0f),
            ("00d0", "f0 10", 0x12ff, 0x10, 0x80),
            ("02d0", "0010 0030", 0xffff_0020, 0x10, 0x100),
            ("02d0", "7000 9000", 0x8000, 0x9000, 0),
            ("02d0", "9000 7000", 0, 0x9000, 0x8000),
            ("04d0", "00000001 ffffff00", 0x8000_0000, 1, !0),
            ("04d0", "ffffff00 00000001", !0, 0xffff_ff00, 2),
        ] {
            for (value, flags) in [(inside, 0), (on, Z), (outside, C)] {
                rig.start(0x2700 | X).with(&[(A0, DATA), (D1, value)]).with_memory(DATA, bounds);
                assert_eq!(rig.finishes(&format!("{opcode} 1000")).flags() & (X | Z | C), X | flags); // cmp2 (a0),d1
                let expected = if flags == C { Ending::Took(Vector::CHK) } else { Ending::Finished };
                assert_eq!(rig.run(&format!("{opcode} 1800")), expected); // chk2 (a0),d1
            }
        }
    });
}

#[test]
fn an_address_register_is_compared_whole_with_extended_bounds() {
    each(FROM_020, |rig| {
        for (value, flags) in [(0xffff_ffff, 0), (0xffff_fff0, Z), (0x0000_ffff, C), (0x1_0000, C)] {
            rig.with(&[(A0, DATA), (A1, value)]).with_memory(DATA, "fff0 0010").finishes("02d0 9000"); // cmp2.w (a0),a1
            assert_eq!(rig.flags() & (Z | C), flags);
        }
    });
}

#[test]
fn chk_is_signed_and_tells_which_end_was_passed() {
    each(ALL, |rig| {
        rig.with(&[(D0, 0xffff_000a), (D1, 10)]).finishes("4181"); // chk.w d1,d0
        assert_eq!(rig.with(&[(D0, 11)]).with_flags(N).takes(Vector::CHK, "4181").flags() & N, 0);
        assert_eq!(rig.with(&[(D0, 0x8000)]).takes(Vector::CHK, "4181").flags() & N, N);
        rig.with(&[(D0, 0), (D1, 0xffff)]).takes(Vector::CHK, "4181");
    });
    each(FROM_020, |rig| {
        rig.with(&[(D0, 0x8000), (D1, 0xffff)]).finishes("4101"); // chk.l d1,d0
        rig.with(&[(D0, 0x1_0000)]).takes(Vector::CHK, "4101");
    });
}

#[test]
fn the_host_may_read_and_write_the_flags_between_any_two_instructions() {
    // moveq #-1,d0; addq.l #1,d0; moveq #-2,d1; addx.l d0,d0; cmp.l d1,d0; lsr.l #1,d0
    let (code, expected) = ("70ff 5280 72fe d180 b081 e288", [N, X | Z | C, X | N, 0, C, X | Z | C]);
    each(ENDS, |rig| {
        for (count, flags) in (1..).zip(expected) {
            rig.with_flags(0).load(code).run_for(count);
            rig.has_flags(flags).with_flags(flags).resume();
            rig.has(&[(D0, 0), (D1, !1)]).has_flags(X | Z | C);
            rig.with_flags(0).finishes(&code[..5 * count as usize - 1]).has_flags(flags);
        }
    });
}
