//! What sets the models apart: their instructions, address lines and alignment.

use longword::Register::*;
use longword::{Config, Model, Vector};

use crate::rig::*;

#[test]
fn each_model_runs_its_own_instructions_and_refuses_the_rest() {
    const ANY_020: &[Model] = &[Model::M68020, Model::M68EC020];
    const ANY_030: &[Model] = &[Model::M68030, Model::M68EC030];
    const ONLY_030: &[Model] = &[Model::M68030];
    const WITH_FPU: &[Model] = &[Model::M68020, Model::M68030, Model::M68040];
    each(ALL, |rig| {
        for (code, models) in [
            ("4e71", ALL),                   // nop
            ("42c0", FROM_010),              // move ccr,d0
            ("4e74 0000", FROM_010),         // rtd #0
            ("4e7a 0801", FROM_010),         // movec vbr,d0
            ("0e90 0000", FROM_010),         // moves.l (a0),d0
            ("49c0", FROM_020),              // extb.l d0
            ("4a88", FROM_020),              // tst.l a0
            ("4a7c 0000", FROM_020),         // tst.w #0
            ("4a7a 0000", FROM_020),         // tst.w 0(pc)
            ("0c7a 0000 0000", FROM_020),    // cmpi.w #0,0(pc)
            ("4c01 0000", FROM_020),         // mulu.l d1,d0
            ("4c41 0000", FROM_020),         // divu.l d1,d0
            ("4101", FROM_020),              // chk.l d1,d0
            ("02d0 0000", FROM_020),         // cmp2.w (a0),d0
            ("0ed0 0000", FROM_020),         // cas.l d0,d0,(a0)
            ("0efc 8000 8000", FROM_020),    // cas2.l
            ("e8c0 0000", FROM_020),         // bftst d0{0:32}
            ("8140 0000", FROM_020),         // pack d0,d0,#0
            ("8180 0000", FROM_020),         // unpk d0,d0,#0
            ("480e 00000000", FROM_020),     // link.l a6,#0
            ("51fc", FROM_020),              // trapf
            ("06c0", ANY_020),               // rtm d0
            ("f000 2400", ONLY_030),         // pflusha
            ("f010 4200", ONLY_030),         // pmove tc,(a0)
            ("f010 0a00", ANY_030),          // pmove tt0,(a0)
            ("4e7a 0003", MMU_040),          // movec tc,d0
            ("4e7a 0807", MMU_040),          // movec srp,d0
            ("4e7a 0004", ANY_040),          // movec itt0,d0
            ("f518", ANY_040),               // pflusha
            ("f568", ANY_040),               // ptestr (a0)
            ("f4d8", ANY_040),               // cinva bc
            ("f4e8", ANY_040),               // cpushl bc,(a0)
            ("f620 8000", ANY_040),          // move16 (a0)+,(a0)+
            ("f280 0000", WITH_FPU),         // fnop
            ("f200 000e", WITH_FPU),         // fsin fp0
            ("f200 0001", WITH_FPU),         // fint fp0
            ("f200 0062", &[Model::M68040]), // fsadd fp0,fp0
            ("4afc", &[]),                   // illegal
            ("4848", &[]),                   // bkpt #0, which nothing acknowledges
            ("1008", &[]),                   // move.b a0,d0
            ("4a08", &[]),                   // tst.b a0
            ("25c0 0000", &[]),              // move.l d0,0(pc)
            ("4ed8", &[]),                   // jmp (a0)+
            ("f800 01c0 2700", &[]),         // The 68060's lpstop
        ] {
            let end = CODE + crate::tier::bytes(code).len() as u32;
            let frame = if code == "06c0" { format!("{:024x} {end:08x}", 0) } else { format!("{end:08x}") };
            rig.start(0x2700)
                .with(&[(A0, DATA), (A7, DATA + 0x100), (D0, 0), (D1, 1)])
                .with_memory(DATA + 0x100, &frame);
            let refusal = if code.starts_with('f') { Vector::F_LINE } else { Vector::ILLEGAL };
            let expected =
                if models.contains(&rig.model()) { Ending::Finished } else { Ending::Took(refusal) };
            assert_eq!(rig.run(code), expected, "{code}");
        }
    });
}

#[test]
fn the_top_byte_of_an_address_counts_with_32_address_lines() {
    let wide: Vec<_> = FROM_020.iter().copied().filter(|&model| model != Model::M68EC020).collect();
    each(&wide, |rig| _ = rig.with(&[(A0, 0xab00_0000 + DATA)]).takes(Vector::BUS_ERROR, "2018"));
    for config in [
        Model::M68000.into(),
        Model::M68010.into(),
        Model::M68EC020.into(),
        Config::new(Model::M68040).addresses_of_24_bits(true),
    ] {
        each_way(&config, |rig| {
            // Native code is translated differently after the first such access.
            for _ in 0..3 {
                rig.with(&[(A0, 0xab00_0000 + DATA)])
                    .with_memory(DATA, "12345678 00000000")
                    .finishes("2018 2080");
                rig.has(&[(D0, 0x1234_5678), (A0, 0xab00_0004 + DATA)]).has_memory(DATA + 4, "12345678");
                // jsr (a0), to lea *+2(pc),a1; rts
                rig.with_memory(DATA + 4, "43fa 0000 4e75").finishes("4e90").has(&[(A1, 0xab00_0006 + DATA)]);
            }
        });
    }
}

#[test]
fn a_long_at_the_last_word_wraps_to_address_zero() {
    each(ALL, |rig| {
        let last_page = if rig.model().address_bits() == 32 { 0xffff_f000 } else { 0x00ff_f000 };
        rig.map_ram(last_page, 0x1000).unwrap();
        for value in 1..4 {
            // move.l d0,(a0); move.l (a0),d1
            rig.with(&[(D0, 0x1111_2222 * value), (A0, last_page + 0xffe)]).finishes("2080 2210");
            rig.has(&[(D1, 0x1111_2222 * value)]).has_memory(0, &format!("{:04x}", 0x2222 * value));
        }
    });
}

#[test]
fn data_may_be_odd_from_the_68020_on() {
    // move.w (a0),d0; move.l d0,(a0); addq.w #1,(a0); movem.l d0,(a0); unlk a0; move.w 0(a0,d1.w),d0; tst.w $4001
    let programs = ["3010", "2080", "5250", "48d0 0001", "4e58", "3030 1000", "4a78 4001"];
    each(ALL, |rig| {
        let expected =
            if rig.model().is_32_bit() { Ending::Finished } else { Ending::Took(Vector::ADDRESS_ERROR) };
        for code in programs {
            assert_eq!(rig.start(0x2700).with(&[(A0, DATA + 1), (D1, 0)]).run(code), expected, "{code}");
        }
        // pea (a0); bsr *+4; link a6,#0; on an odd user stack
        for code in ["4850", "6100 0002", "4e56 0000"] {
            assert_eq!(rig.start(0).with(&[(A7, DATA + 1)]).run(code), expected, "{code}");
        }
        rig.start(0x2700).with(&[(A0, DATA + 1)]).finishes("1010 41d0"); // move.b (a0),d0; lea (a0),a0
    });
}

#[test]
fn alignment_is_checked_again_once_a_register_has_moved() {
    each(BEFORE_020, |rig| {
        // tst.w (a0); then tst.b (a0)+, addq.l #1,a0 or lea 1(a0),a0; tst.w (a0)
        for code in ["4a50 4a18 4a50", "4a50 5288 4a50", "4a50 41e8 0001 4a50"] {
            rig.start(0x2700).with(&[(A0, DATA)]).takes(Vector::ADDRESS_ERROR, code);
        }
    });
}

#[test]
fn the_status_register_has_the_bits_of_its_model() {
    each(ALL, |rig| {
        // The trace frame shows what move #$ffff,sr has left.
        let expected = if rig.model().is_32_bit() { 0xf71f } else { 0xa71f };
        assert_eq!(rig.takes(Vector::TRACE, "46fc ffff 4e71").stacked(0) >> 16, expected);
        rig.start(0x2700).finishes("44fc ffff"); // move #$ffff,ccr
        assert_eq!(rig.sr(), 0x271f);
    });
}
