//! Single bits and bit fields, against a model that works one bit at a time.

use longword::Register::*;
use longword::{Model, Vector};

use crate::rig::*;

const PATTERN: [u8; 16] = *b"\x5a\xc3\x00\x00\x00\x00\x01\x96\x8f\x3c\xe1\x00\x7e\xff\xff\x42";
const INSERTED: u32 = 0x9abc_def1;

/// Does operation `kind`, numbered as in its opcode, on a ring of bits. Gives D1 and the flags.
fn operate(kind: u32, ring: &mut [u8], start: i32, offset: i32, width: u32) -> (u32, u16) {
    let mut field = 0u32;
    for index in 0..width {
        let place =
            (i64::from(start) + i64::from(offset) + i64::from(index)).rem_euclid(8 * ring.len() as i64);
        let (byte, mask) = (&mut ring[place as usize / 8], 0x80 >> (place % 8));
        let (old, inserted) = (*byte & mask != 0, INSERTED >> (width - 1 - index) & 1 != 0);
        let new = [old, old, !old, old, false, old, true, inserted][kind as usize];
        *byte = if new { *byte | mask } else { *byte & !mask };
        field = field << 1 | u32::from(if kind == 7 { inserted } else { old });
    }
    let is_negative = field >> (width - 1) != 0;
    let d1 = match kind {
        1 => field,
        3 => field | if is_negative { !0 << (width - 1) } else { 0 },
        5 => (offset as u32).wrapping_add(field.leading_zeros() - (32 - width)),
        _ => INSERTED,
    };
    (d1, X | flags_if([(N, is_negative), (Z, field == 0)]))
}

/// Runs each operation on fields of the operand `mode`, with each of offset and width as a constant and in a register.
fn each_field(mode: u32, test: impl Fn(&mut Rig, &str, u32, i32, u32)) {
    each(&[Model::M68040], |rig| {
        for (kind, offset) in
            (0..8).flat_map(|kind| [-41, -8, -1, 0, 1, 7, 8, 25, 31, 33].map(|offset| (kind, offset)))
        {
            for width in [1, 7, 8, 9, 17, 25, 26, 31, 32] {
                let offsets = [Some(0x880), (0..32).contains(&offset).then_some((offset as u32) << 6)];
                for fields in
                    offsets.into_iter().flatten().flat_map(|offset| [offset | 0x23, offset | (width % 32)])
                {
                    let code = format!("{:04x} {:04x}", 0xe8c0 | kind << 8 | mode, (kind & 1) << 12 | fields);
                    rig.with(&[(D1, INSERTED), (D2, offset as u32), (D3, width + 0x60)])
                        .with_flags(X | V | C);
                    test(rig, &code, kind, offset, width);
                }
            }
        }
        rig.tier.confirm(rig);
    });
}

#[test]
fn a_field_in_a_register_wraps_round() {
    each_field(0, |rig, code, kind, offset, width| {
        for value in [0x8001_c35a_u32, 0x10] {
            let mut ring = value.to_be_bytes();
            let (d1, flags) = operate(kind, &mut ring, 0, offset, width);
            rig.with(&[(D0, value), (D1, INSERTED)]).finishes(code);
            rig.has(&[(D0, u32::from_be_bytes(ring)), (D1, d1)]).has_flags(flags);
        }
    });
}

#[test]
fn a_field_in_memory_may_span_five_bytes_or_lie_below_its_base() {
    each_field(0o20, |rig, code, kind, offset, width| {
        let mut ring = PATTERN;
        let (d1, flags) = operate(kind, &mut ring, 56, offset, width);
        rig.write(DATA, &PATTERN).unwrap();
        rig.with(&[(A0, DATA + 7)]).finishes(code).has(&[(D1, d1)]).has_flags(flags);
        assert_eq!(rig.slice(DATA, 16).unwrap(), ring, "{code}, at {offset}, {width} wide");
    });
}

#[test]
fn an_offset_reaches_256_mebibytes_either_way() {
    each(FROM_020, |rig| {
        for (base, offset) in
            [(DATA + 0x1000_0000, 0x8000_0000), (DATA.wrapping_sub(0x0fff_ffff), 0x7fff_fff8)]
        {
            rig.with(&[(A0, base), (D2, offset)]).with_memory(DATA, "a5");
            rig.finishes("e9d0 1888").has(&[(D1, 0xa5)]); // bfextu (a0){d2:8},d1
        }
    });
}

#[test]
fn a_field_touches_only_its_own_bytes() {
    each(FROM_020, |rig| {
        rig.with(&[(A0, NOWHERE - 1)]).finishes("eed0 0104").has_memory(NOWHERE - 1, "0f"); // bfset (a0){4:4}
        rig.takes(Vector::BUS_ERROR, "ecd0 0105").has_memory(NOWHERE - 1, "0f"); // bfclr (a0){4:5}
    });
}

#[test]
fn a_bit_number_is_taken_modulo_the_operands_width() {
    each(ALL, |rig| {
        rig.with(&[(D0, 0), (A0, DATA)]).finishes("08c0 ff01").has(&[(D0, 2)]).has_flags(Z); // bset #$ff01,d0
        rig.finishes("0840 003f").has(&[(D0, 0x8000_0002)]); // bchg #63,d0
        rig.with(&[(D1, 33)]).finishes("0380").has(&[(D0, 0x8000_0000)]).has_flags(0); // bclr d1,d0
        rig.with(&[(D1, 15)]).finishes("03d0").has_memory(DATA, "8000"); // bset d1,(a0)
        rig.finishes("033c 0080").has_flags(0); // btst d1,#$80
    });
}
