//! The 68030's MMU, by section 9 of its user's manual.

use longword::Register::*;
use longword::{Control, Model, Vector};

use crate::rig::*;

const TABLES: u32 = 0xc000;
const LOAD: &str = "2010"; // move.l (a0),d0
const STORE: &str = "2080"; // move.l d0,(a0)
/// Pages of 4 KiB, and indexes of 4, 8 and 8 bits.
const THREE_LEVELS: u32 = 0x80c0_4880;
const SHORT_ROOT: u32 = 0x7fff_0002;
const LONG_ROOT: u32 = 0x7fff_0003;

/// The lowest 16 MiB, which hold the rig, are transparent.
fn translating(control: u32, root: u32, tables: &str, test: impl Fn(&mut Rig)) {
    each(&[Model::M68030], |rig| {
        rig.with_memory(DATA, "11111111 22222222");
        for line in tables.lines().filter(|line| !line.trim().is_empty()) {
            let (offset, contents) = line.trim().split_once(':').unwrap();
            rig.with_memory(TABLES + u32::from_str_radix(offset, 16).unwrap(), contents);
        }
        // pmove (a0),tt0; pmove 4(a0),crp; pmove 12(a0),tc
        rig.with_memory(0x3000, &format!("00008107 {root:08x} {TABLES:08x} {control:08x}"))
            .with(&[(A0, 0x3000)]);
        rig.finishes("f010 0800 f028 4c00 0004 f028 4000 000c");
        test(rig);
    });
}

/// MMUSR after `PTESTR #code,(A0),#level,A1`, or `PTESTW`.
fn test_of(rig: &mut Rig, address: u32, code: u16, level: u16, is_read: bool) -> u32 {
    let extension =
        0x8010 | level << 10 | u16::from(is_read) << 9 | if level == 0 { 0 } else { 0x120 } | code;
    rig.start(0x2700)
        .with(&[(A0, address)])
        .finishes(&format!("f010 {extension:04x}"))
        .control(Control::Mmusr)
}

/// At $10203000: a page, a protected one, an invalid one, and an indirect one.
const SHORT_TABLES: &str = "
    004: 0000c102
    108: 0000c502
    50c: 00004001 00004005 00000000 0000c902
    900: 00004001";

#[test]
fn short_tables_are_searched_and_marked() {
    translating(THREE_LEVELS, SHORT_ROOT, SHORT_TABLES, |rig| {
        assert_eq!((rig.translate(0x1020_3004, 1), rig.translate(0x1020_5000, 1)), (Some(DATA + 4), None));
        rig.has_memory(TABLES + 4, "0000c102")
            .with(&[(A0, 0x1020_3004)])
            .finishes(LOAD)
            .has(&[(D0, 0x2222_2222)]);
        rig.has_memory(TABLES + 4, "0000c10a")
            .has_memory(TABLES + 0x108, "0000c50a")
            .has_memory(TABLES + 0x50c, "00004009");
        rig.finishes(STORE).has_memory(TABLES + 0x50c, "00004019");
        rig.with(&[(A0, 0x1020_4000)])
            .finishes(LOAD)
            .takes(Vector::BUS_ERROR, STORE)
            .has_memory(TABLES + 0x510, "0000400d");
        rig.start(0x2700).with(&[(A0, 0x1020_6000)]).finishes(STORE);
        rig.has_memory(TABLES + 0x518, "0000c902").has_memory(TABLES + 0x900, "00004019");
    });
}

#[test]
fn ptest_counts_levels_and_marks_nothing_but_pload_does() {
    translating(THREE_LEVELS, SHORT_ROOT, SHORT_TABLES, |rig| {
        for (address, level, status, last) in [
            (0x1020_3000, 7, 0x0003, 0x50c),
            (0x1020_3000, 2, 0x0002, 0x108),
            (0x1020_4000, 7, 0x0803, 0x510),
            (0x1020_5000, 7, 0x0403, 0x514),
            (0x1020_6000, 7, 0x0004, 0x900),
            (0x2000_0000, 7, 0x0401, 0x008),
        ] {
            assert_eq!((test_of(rig, address, 1, level, false), rig.register(A1)), (status, TABLES + last));
        }
        rig.has_memory(TABLES + 0x50c, "00004001").with(&[(A0, 0x1020_3000)]).finishes("f010 2011");
        assert_eq!([7, 0].map(|level| test_of(rig, 0x1020_3000, 1, level, true)), [0x0203, 0x0200]);
        assert_eq!(test_of(rig, DATA, 5, 0, true), 0x0040);
    });
}

#[test]
fn long_descriptors_have_limits_and_supervisor_pages() {
    let tables = "
        008: 0002fc03 0000c100  8002fd02 0000c400  0002fc02 00010000
        110: 7ffffc02 0000c800
        408: 0000c802
        800: 00004001";
    translating(THREE_LEVELS, LONG_ROOT, tables, |rig| {
        rig.start(0).with(&[(A0, 0x1020_0000)]).finishes(LOAD).has(&[(D0, 0x1111_1111)]);
        rig.with(&[(A0, 0x2020_0000)]).takes(Vector::BUS_ERROR, LOAD).has_memory(TABLES + 0x10, "8002fd02");
        rig.finishes(LOAD).with(&[(A0, 0x1030_0000)]).takes(Vector::BUS_ERROR, LOAD);
        for (address, code, status) in [
            (0x1030_0000, 5, 0x4401),
            (0x2010_0000, 5, 0x4401),
            (0x2020_0000, 1, 0x2003),
            (0x3000_0000, 5, 0x8402),
        ] {
            assert_eq!(test_of(rig, address, code, 7, true), status, "{address:x}");
        }
    });
}

#[test]
fn a_page_descriptor_that_comes_early_maps_all_below_it() {
    translating(THREE_LEVELS, LONG_ROOT, "008: 0001fc01 00003000", |rig| {
        rig.with(&[(A0, 0x1000_1004)]).finishes(LOAD).has(&[(D0, 0x2222_2222)]);
        assert_eq!(
            [0x101f_f000, 0x1020_0000].map(|address| rig.translate(address, 1)),
            [Some(0x20_2000), None]
        );
    });
    // So may the root, here with the top byte ignored, as on a Macintosh.
    translating(0x80f8_4500, 0x7fff_0001, "", |rig| {
        rig.set_control(Control::Urp, 0);
        rig.with(&[(A0, 0xa000_0000 | DATA)]).finishes(LOAD).has(&[(D0, 0x1111_1111)]);
    });
}

#[test]
fn the_function_code_and_the_mode_may_choose_the_table() {
    // User data, user code and supervisor data, in pages of 256 bytes.
    translating(0x8180_cc00, SHORT_ROOT, "004: 00004001 00005001\n014: 00002001", |rig| {
        rig.with_memory(0x5000, "7007 4e75").with_memory(0x2000, "33333333");
        rig.set_control(Control::Tc, 0x8188_8800);
        rig.with(&[(A0, 0x1000_0000)]).finishes(LOAD).has(&[(D0, 0x3333_3333)]);
        rig.start(0).finishes("2210 4e90 2410").has(&[(D0, 7), (D1, 0x1111_1111), (D2, 0x1111_1111)]);
        rig.set_control(Control::Sfc, 2);
        rig.start(0x2700).finishes("0e90 1000").has(&[(D1, 0x7007_4e75)]);
        rig.set_control(Control::SrpHigh, 0x7fff_0001);
        rig.set_control(Control::Srp, DATA);
        rig.set_control(Control::Tc, 0x8288_8800);
        rig.finishes(LOAD).has(&[(D0, 0x1111_1111)]);
    });
}

#[test]
fn pflush_and_pmove_forget_the_pages_that_they_name() {
    // pflusha; pflush #1,#4; pflush #1,#7,(a0); pmove (a1),crp
    for flush in ["f000 2400", "f000 3091", "f010 38f1", "f011 4c00"] {
        translating(THREE_LEVELS, SHORT_ROOT, SHORT_TABLES, |rig| {
            rig.start(0).with(&[(A0, 0x1020_3000), (A1, 0x3004)]).finishes(LOAD);
            rig.with_memory(TABLES + 0x50c, "00002001").with_memory(0x2000, "33333333");
            rig.start(0x2700).finishes(&format!("{flush} 027c dfff {LOAD}")).has(&[(D0, 0x3333_3333)]);
        });
    }
}

#[test]
fn a_handler_maps_the_page_and_the_instruction_goes_on() {
    translating(THREE_LEVELS, SHORT_ROOT, SHORT_TABLES, |rig| {
        // move.w 10(sp),d2; move.l 16(sp),d3; move.l d1,(a1); rte
        rig.with_handler(Vector::BUS_ERROR, "342f 000a 262f 0010 2281 4e73")
            .with_memory(DATA + 0xffe, "aabb");
        rig.with(&[(A0, 0x1020_4ffe), (A1, TABLES + 0x514), (D1, DATA | 1)]).start(0).finishes("2018");
        rig.has(&[(D0, 0xaabb_1111), (D2, 0x0161), (D3, 0x1020_5000), (A0, 0x1020_5002)]);
    });
}

#[test]
fn transparent_translation_may_be_for_reads_alone() {
    translating(THREE_LEVELS, SHORT_ROOT, SHORT_TABLES, |rig| {
        rig.map_ram(0x1020_3000, 4).unwrap();
        rig.set_control(Control::Itt1, 0x1000_8250);
        rig.with_memory(0x1020_3000, "44444444")
            .with(&[(A0, 0x1020_3000)])
            .finishes("5290")
            .has_memory(DATA, "44444445");
        rig.start(0).finishes(LOAD).has(&[(D0, 0x4444_4445)]);
    });
}

/// Section 9.7.3.
#[test]
fn transparent_translation_for_one_direction_skips_a_read_modify_write_cycle() {
    const READS: u32 = 0x1000_8207;
    const WRITES: u32 = 0x1000_8007;
    // tas (a0); cas.l d0,d1,(a0); cas2.l d0:d0,d1:d1,(a0):(a0)
    for code in ["4ad0", "0ed0 0040", "0efc 8040 8040"] {
        for register in [READS, WRITES] {
            translating(THREE_LEVELS, SHORT_ROOT, SHORT_TABLES, |rig| {
                rig.map_ram(0x1020_3000, 4).unwrap();
                rig.set_control(Control::Itt1, register);
                rig.with(&[(A0, 0x1020_3000), (D0, 0x1111_1111), (D1, 0x9111_1111)]).finishes(code);
                rig.has_memory(DATA, "91111111").has_memory(0x1020_3000, "00000000");
                rig.finishes(LOAD).has(&[(D0, if register == READS { 0 } else { 0x9111_1111 })]);
            });
        }
    }
}

/// Section 9.7.2.
#[test]
fn the_bits_that_tc_lacks_read_as_zero() {
    each(&[Model::M68030], |rig| {
        // pmove (a0),tc; pmove tc,(a0)
        rig.with_memory(DATA, "7fffffff").with(&[(A0, DATA)]).finishes("f010 4000 f010 4200");
        rig.has_memory(DATA, "03ffffff");
    });
}

#[test]
fn ptest_of_level_0_misses_after_a_flush() {
    translating(THREE_LEVELS, SHORT_ROOT, SHORT_TABLES, |rig| {
        rig.with(&[(A0, 0x1020_3000)]).finishes(LOAD);
        assert_eq!(test_of(rig, 0x1020_3000, 5, 0, true), 0);
        rig.finishes("f000 2400"); // pflusha
        assert_eq!(test_of(rig, 0x1020_3000, 5, 0, true), 0x0400);
    });
}

#[test]
fn an_operand_at_the_pc_lies_in_program_space() {
    // By function code, all of the supervisor's data lies $4000 further on than the code.
    each(&[Model::M68030], |rig| {
        rig.with_memory(TABLES + 0x14, "00004001 00000001")
            .with_memory(0x2000, "11111111")
            .with_memory(0x6000, "22222222");
        rig.with_memory(0x3000, &format!("{SHORT_ROOT:08x} {TABLES:08x} 81c04880")).with(&[(A0, 0x3000)]);
        // pmove (a0),crp; pmove 8(a0),tc; move.l $2000(pc),d0; move.l $2000,d1
        rig.finishes("f010 4c00 f028 4000 0008 203a 0ff4 2238 2000")
            .has(&[(D0, 0x1111_1111), (D1, 0x2222_2222)]);
    });
}

#[test]
fn a_bus_of_24_bits_comes_after_the_mmu() {
    each_way(&longword::Config::new(Model::M68030).addresses_of_24_bits(true), |rig| {
        // Of the root's sixteen pages, the first is where it seems to be, and the ninth starts at $ff004000.
        rig.with_memory(TABLES, "00000001")
            .with_memory(TABLES + 0x20, "ff004001")
            .with_memory(DATA, "11111111");
        rig.with_memory(0x3000, &format!("{SHORT_ROOT:08x} {TABLES:08x} {THREE_LEVELS:08x}"));
        rig.with(&[(A0, 0x3000), (A1, 0x8000_0000)]);
        // pmove (a0),crp; pmove 8(a0),tc; move.l (a1),d0
        rig.finishes("f010 4c00 f028 4000 0008 2011").has(&[(D0, 0x1111_1111)]);
    });
}

/// Section 9.2.2.
#[test]
fn a_reset_clears_only_the_enable_bits() {
    translating(THREE_LEVELS, SHORT_ROOT, SHORT_TABLES, |rig| {
        rig.reset().unwrap();
        assert_eq!([Control::Tc, Control::Itt0].map(|register| rig.control(register)), [0x00c0_4880, 0x0107]);
    });
}

/// By the Programmer's Reference Manual.
#[test]
fn a_test_of_level_0_with_an_address_register_is_an_f_line_instruction() {
    each(&[Model::M68030], |rig| {
        // ptestr #5,(a0),#0,a1
        rig.with(&[(A1, 7)]).takes(Vector::F_LINE, "f010 8335").has(&[(A1, 7)]);
        rig.has_short_frame(0x2700, CODE, Vector::F_LINE);
    });
}
