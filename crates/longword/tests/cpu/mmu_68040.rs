//! The 68040's MMU, by sections 3 and 8.4.6 of its user's manual.

use longword::Register::*;
use longword::{Control, Cpu, Model, Vector};

use crate::rig::*;

/// Each root has one table of pointers, and one of pages for the first 256 KiB.
const SUPERVISOR: u32 = 0xc000;
const USER: u32 = 0xd000;
const OTHER_USER: u32 = 0xe000;
/// A logical page that starts out unmapped, and two physical ones for it.
const PAGE: u32 = 0x2_0000;
const FRAMES: [u32; 2] = [0x2000, DATA];

const RESIDENT: u32 = 1;
const PROTECTED: u32 = 4;
const USED: u32 = 8;
const MODIFIED: u32 = 0x10;
const SUPERVISOR_ONLY: u32 = 0x80;
const GLOBAL: u32 = 0x400;

const LOAD: &str = "2010"; // move.l (a0),d0
const STORE: &str = "2080"; // move.l d0,(a0)

fn descriptor(root: u32, logical: u32) -> u32 {
    root + 0x400 + 4 * (logical >> 12)
}

fn map(cpu: &mut Cpu, root: u32, logical: u32, value: u32) {
    cpu.write_long(descriptor(root, logical), value).unwrap();
}

fn translating(test: impl Fn(&mut Rig)) {
    each(MMU_040, |rig| {
        for root in [SUPERVISOR, USER, OTHER_USER] {
            rig.write_long(root, root + 0x202)
                .and_then(|()| rig.write_long(root + 0x200, root + 0x402))
                .unwrap();
            (0..NOWHERE).step_by(0x1000).for_each(|page| map(rig, root, page, page | USED | RESIDENT));
        }
        rig.with_memory(FRAMES[0], "11111111").with_memory(FRAMES[1], "22222222");
        // movec d0,srp; movec d1,urp; movec d2,tc
        rig.with(&[(D0, SUPERVISOR), (D1, USER), (D2, 0x8000), (A0, PAGE)])
            .finishes("4e7b 0807 4e7b 1806 4e7b 2003");
        test(rig);
    });
}

/// The special status word and the fault address of a frame of format 7.
#[track_caller]
fn fault_of(rig: &mut Rig, sr: u16, code: &str) -> (u32, u32) {
    rig.start(sr).takes(Vector::BUS_ERROR, code);
    assert_eq!((rig.stacked(2), rig.stacked(4) & 0xffff), (CODE, 0x7008));
    (rig.stacked(0x0c) >> 16, rig.stacked(0x14))
}

#[test]
fn each_mode_has_its_own_root() {
    translating(|rig| {
        map(rig, SUPERVISOR, PAGE, FRAMES[0] | RESIDENT);
        map(rig, USER, PAGE, FRAMES[1] | RESIDENT);
        rig.finishes("2010 027c dfff 2210").has(&[(D0, 0x1111_1111), (D1, 0x2222_2222)]);
        assert_eq!([5, 1].map(|code| rig.translate(PAGE + 6, code)), FRAMES.map(|frame| Some(frame + 6)));
        assert_eq!(rig.translate(PAGE + 0x1000, 5), None);
    });
}

#[test]
fn a_read_marks_its_descriptors_used_and_a_write_its_page_modified() {
    translating(|rig| {
        map(rig, USER, PAGE, FRAMES[0] | RESIDENT);
        let history = |rig: &Rig| {
            [USER, USER + 0x200, descriptor(USER, PAGE)].map(|at| rig.read_long(at).unwrap() & 0x18)
        };
        rig.translate(PAGE, 1).unwrap();
        assert_eq!(history(rig), [0; 3]);
        assert_eq!(history(rig.start(0).finishes(LOAD)), [USED; 3]);
        assert_eq!(history(rig.finishes(STORE)), [USED, USED, USED | MODIFIED]);
    });
}

#[test]
fn a_refusal_stacks_the_access_and_marks_nothing_modified() {
    translating(|rig| {
        assert_eq!(fault_of(rig, 0x2700, LOAD), (0x0505, PAGE));
        assert_eq!(fault_of(rig, 0, "1080"), (0x0421, PAGE));
        assert_eq!(fault_of(rig, 0, "4ad0"), (0x0721, PAGE), "TAS is locked");
        map(rig, USER, PAGE, FRAMES[0] | PROTECTED | RESIDENT);
        assert_eq!(fault_of(rig.start(0).finishes(LOAD), 0, "3080"), (0x0441, PAGE));
        assert_eq!(rig.read_long(descriptor(USER, PAGE)).unwrap() & MODIFIED, 0);
        map(rig, USER, PAGE + 0x2000, FRAMES[0] | SUPERVISOR_ONLY | RESIDENT);
        assert_eq!(fault_of(rig.with(&[(A0, PAGE + 0x2000)]), 0, LOAD), (0x0501, PAGE + 0x2000));
        // A table's protection covers its pages.
        map(rig, USER, PAGE + 0x3000, FRAMES[0] | RESIDENT);
        rig.write_long(USER + 0x200, USER + 0x402 + PROTECTED).unwrap();
        assert_eq!(fault_of(rig.with(&[(A0, PAGE + 0x3000)]), 0, STORE), (0x0401, PAGE + 0x3000));
        // Past the MMU, a bus error is no fault of its cache.
        map(rig, SUPERVISOR, PAGE + 0x3000, NOWHERE | RESIDENT);
        assert_eq!(fault_of(rig, 0x2700, LOAD), (0x0105, PAGE + 0x3000));
    });
}

#[test]
fn an_access_that_spans_two_pages_can_be_restarted() {
    translating(|rig| {
        map(rig, SUPERVISOR, PAGE, FRAMES[1] | RESIDENT);
        rig.with(&[(A0, PAGE + 0xffe), (D0, 0xaabb_ccdd)]);
        assert_eq!(fault_of(rig, 0x2700, "20c0"), (0x0c05, PAGE + 0xffe));
        rig.has(&[(A0, PAGE + 0xffe)]).has_memory(FRAMES[1] + 0xffe, "0000");
        // move.l d1,(a1); rte
        rig.with(&[(D1, FRAMES[0] | RESIDENT), (A1, descriptor(SUPERVISOR, PAGE + 0x1000))]);
        rig.start(0x2700).with_handler(Vector::BUS_ERROR, "2281 4e73").finishes("20c0 2420");
        rig.has(&[(D2, 0xaabb_ccdd)]).has_memory(FRAMES[1] + 0xffe, "aabb").has_memory(FRAMES[0], "ccdd");
    });
}

#[test]
fn an_instruction_that_spans_two_pages_can_be_restarted() {
    translating(|rig| {
        map(rig, SUPERVISOR, PAGE, FRAMES[1] | RESIDENT);
        // move.l #$12345678,d0; rts
        rig.with_memory(FRAMES[1] + 0xffc, "203c 1234").with_memory(FRAMES[0], "5678 4e75");
        rig.with(&[
            (A0, PAGE + 0xffc),
            (D1, FRAMES[0] | RESIDENT),
            (A1, descriptor(SUPERVISOR, PAGE + 0x1000)),
        ]);
        // move.l $14(sp),d2; move.w $c(sp),d3; move.l d1,(a1); rte
        rig.with_handler(Vector::BUS_ERROR, "242f 0014 362f 000c 2281 4e73").finishes("4e90");
        rig.has(&[(D0, 0x1234_5678), (D2, PAGE + 0x1000), (D3, 0x0546)]);
    });
}

#[test]
fn pages_may_be_of_8_kib_and_their_descriptors_indirect() {
    translating(|rig| {
        map(rig, SUPERVISOR, PAGE, 0xf002);
        rig.with_memory(0xf000, "00002001")
            .finishes(LOAD)
            .has(&[(D0, 0x1111_1111)])
            .has_memory(0xf000, "00002009");
        map(rig, SUPERVISOR, PAGE + 0x1000, 0xf006);
        rig.with_memory(0xf004, "0000f002").with(&[(A0, PAGE + 0x1000)]).takes(Vector::BUS_ERROR, LOAD);
        (0..8).for_each(|index| map(rig, SUPERVISOR, index << 12, index << 13 | RESIDENT));
        map(rig, SUPERVISOR, PAGE / 2, DATA | RESIDENT);
        rig.set_control(Control::Tc, 0xc000);
        rig.start(0x2700).with_memory(DATA + 0x1000, "33333333").finishes(LOAD).has(&[(D0, 0x3333_3333)]);
    });
}

#[test]
fn each_pflush_removes_its_own_entries() {
    // For each: whether it removes a local page, a global one, and those at another address.
    for (flush, removed) in [
        ("f500", [true, false, false]),
        ("f508", [true, true, false]),
        ("f510", [true, false, true]),
        ("f518", [true; 3]),
    ] {
        for (global, is_removed) in [(0, removed[0]), (GLOBAL, removed[1])] {
            translating(|rig| {
                rig.set_control(Control::Dfc, 5);
                map(rig, SUPERVISOR, PAGE, FRAMES[0] | global | RESIDENT);
                map(rig, SUPERVISOR, PAGE + 0x8000, FRAMES[0] | RESIDENT);
                rig.with(&[(A1, PAGE + 0x8000)]).finishes("2010 2211");
                map(rig, SUPERVISOR, PAGE, FRAMES[1] | global | RESIDENT);
                map(rig, SUPERVISOR, PAGE + 0x8000, FRAMES[1] | RESIDENT);
                rig.finishes(&format!("{flush} 2010 2211"));
                // A cache may lose any entry, so only those that must go are checked.
                assert!(!is_removed || rig.register(D0) == 0x2222_2222, "{flush}");
                assert!(!removed[2] || rig.register(D1) == 0x2222_2222, "{flush}");
            });
        }
    }
}

#[test]
fn moves_reaches_the_space_of_its_function_code() {
    translating(|rig| {
        map(rig, SUPERVISOR, PAGE, FRAMES[0] | RESIDENT);
        map(rig, USER, PAGE, FRAMES[1] | RESIDENT);
        for (code, value) in [(1, 0x2222_2222), (5, 0x1111_1111), (2, 0x2222_2222)] {
            rig.set_control(Control::Sfc, code);
            rig.finishes("0e90 1000 2010").has(&[(D1, value), (D0, 0x1111_1111)]);
        }
        rig.set_control(Control::Dfc, 1);
        rig.finishes("0e90 0800").has_memory(FRAMES[1], "11111111");
        assert_eq!(fault_of(rig.with(&[(A0, PAGE + 0x1000)]), 0x2700, "0e90 0800"), (0x0401, PAGE + 0x1000));
    });
}

#[test]
fn ptest_reports_the_page_and_marks_it_as_an_access_would() {
    translating(|rig| {
        rig.set_control(Control::Dfc, 1);
        let [write, read] = ["f548", "f568"];
        let status = |rig: &mut Rig, code| rig.finishes(code).control(Control::Mmusr);
        assert_eq!(status(rig, read), 0);
        map(rig, USER, PAGE, DATA | GLOBAL | 0x360 | RESIDENT);
        assert_eq!([read, write].map(|code| status(rig, code)), [DATA | 0x761, DATA | 0x771]);
        map(rig, USER, PAGE, DATA | PROTECTED | SUPERVISOR_ONLY | RESIDENT);
        assert_eq!(status(rig, write), DATA | 0x85);
        rig.write_long(USER + 0x200, NOWHERE + 2).unwrap();
        assert_eq!(status(rig, read), 0x800);
        rig.set_control(Control::Dtt0, 0xc000);
        assert_eq!(status(rig, read), 3);
    });
}

#[test]
fn transparent_translation_goes_by_mode_and_by_kind_of_access() {
    translating(|rig| {
        rig.map_ram(0x4100_0000, 0x1000).unwrap();
        rig.with_memory(0x4100_0000, "7007 4e75").with(&[(A0, 0x4100_0000)]);
        rig.set_control(Control::Dtt1, 0x4003_a000);
        rig.finishes(LOAD).has(&[(D0, 0x7007_4e75)]).takes(Vector::BUS_ERROR, "4e90");
        assert_eq!(fault_of(rig, 0, LOAD).0, 0x0501);
        rig.set_control(Control::Itt0, 0x4100_c000);
        rig.start(0).finishes("4e90").has(&[(D0, 7)]).takes(Vector::BUS_ERROR, LOAD);
        // It protects with the tables off, too.
        rig.set_control(Control::Tc, 0);
        rig.set_control(Control::Dtt1, 0x4100_c004);
        assert_eq!(fault_of(rig.start(0).finishes(LOAD), 0, STORE).0, 0x0401);
    });
}

/// Section B.3.1.
#[test]
fn the_68ec040s_access_control_protects_against_writes() {
    each(&[Model::M68EC040], |rig| {
        rig.set_control(Control::Tc, 0x8000);
        // movec d1,dacr0, for the user's first 16 MiB
        rig.with(&[(D1, 0x8004), (A0, DATA), (D0, 7)]).finishes("4e7b 1006").finishes(STORE);
        rig.start(0).with(&[(D0, 0)]).finishes(LOAD).has(&[(D0, 7)]);
        assert_eq!(fault_of(rig, 0, STORE), (0x0401, DATA));
    });
}

#[test]
fn translations_follow_the_address_space_and_outlast_a_switch() {
    translating(|rig| {
        // moveq #1,d0 or moveq #2,d0; rts
        rig.with_memory(FRAMES[0], "7001 4e75").with_memory(FRAMES[1], "7002 4e75");
        for (root, frame) in [(SUPERVISOR, FRAMES[0]), (USER, FRAMES[0]), (OTHER_USER, FRAMES[1])] {
            map(rig, root, PAGE, frame | USED | RESIDENT);
        }
        // movec d1,urp; pflushan; exg d1,d2; andi #$dfff,sr; jsr $20000; add.l d0,d3; trap #0; dbra d7
        let switching = "4e7b 1806 f510 c342 027c dfff 4eb9 0002 0000 d680 4e40 51cf ffe8";
        rig.with_handler(Vector::trap(0), "0057 2000 4e73").with(&[(D1, USER), (D2, OTHER_USER), (D3, 0)]);
        rig.with(&[(D7, 19)]).finishes(switching).has(&[(D3, 30)]);
        let made = |rig: &Rig| rig.stats().regions + rig.stats().blocks;
        let before = made(rig);
        rig.with(&[(D7, 199)]).finishes(switching).has(&[(D3, 330)]);
        assert!(made(rig) - before <= 2, "{}", rig.stats());
        // The supervisor's translation is not for a user who lacks the page.
        map(rig, OTHER_USER, PAGE, 0);
        rig.set_control(Control::Urp, OTHER_USER);
        rig.finishes("4e90").takes(Vector::BUS_ERROR, "4e90 027c dfff 4e90");
    });
}

#[test]
fn a_saved_state_holds_the_mmu_and_a_reset_turns_it_off() {
    translating(|rig| {
        map(rig, SUPERVISOR, PAGE, FRAMES[0] | RESIDENT);
        let saved = rig.save();
        rig.reset().unwrap();
        assert_eq!(rig.translate(PAGE, 5), Some(PAGE));
        rig.restore(&saved).unwrap();
        rig.finishes(LOAD).has(&[(D0, 0x1111_1111)]);
        assert!(Cpu::new(Model::M68020).unwrap().translate(PAGE, 5) == Some(PAGE));
    });
}

/// Section 3.6.1.
#[test]
fn a_reset_keeps_the_page_size() {
    each(MMU_040, |rig| {
        rig.set_control(Control::Tc, 0xc000);
        rig.reset().unwrap();
        assert_eq!(rig.control(Control::Tc), 0x4000);
    });
}

/// What a Quadra 800 left, in the captures of the MacQuadra800_MiSTer project.
#[test]
fn descriptors_and_status_are_as_on_a_real_chip() {
    translating(|rig| {
        let page = |rig: &Rig| rig.read_long(descriptor(SUPERVISOR, PAGE)).unwrap() & 0xfff;
        rig.with(&[(D1, 5)]).finishes("4e7b 1001"); // movec d1,dfc
        // ptestr (a0); ptestw (a0)
        for (code, before, status, after) in [("f568", 1, 1, 9), ("f548", 5, 5, 0xd)] {
            map(rig, SUPERVISOR, PAGE, FRAMES[0] | before);
            rig.finishes(code);
            assert_eq!((rig.control(Control::Mmusr), page(rig)), (FRAMES[0] | status, after));
        }
        for (before, after) in [(5, 0xd), (0, 0)] {
            map(rig, SUPERVISOR, PAGE, FRAMES[0] | before);
            rig.finishes("f518"); // pflusha
            // The chip also set bit 7, which is undefined.
            assert_eq!((fault_of(rig, 0x2700, STORE), page(rig)), ((0x405, PAGE), after));
            rig.start(0x2700);
        }
    });
}

#[test]
fn an_indivisible_cycle_is_a_write_even_if_it_writes_nothing() {
    translating(|rig| {
        const CAS: &str = "0ed0 0040"; // cas.l d0,d1,(a0)
        map(rig, SUPERVISOR, PAGE, FRAMES[0] | RESIDENT);
        rig.with(&[(D0, 0)]).finishes(CAS);
        assert_ne!(rig.read_long(descriptor(SUPERVISOR, PAGE)).unwrap() & MODIFIED, 0);
        map(rig, SUPERVISOR, PAGE, FRAMES[0] | PROTECTED | RESIDENT);
        rig.with(&[(D0, 0)]).finishes("f518");
        assert_eq!(fault_of(rig, 0x2700, CAS), (0x705, PAGE));
    });
}

#[test]
fn the_status_word_tells_a_line_and_another_space() {
    translating(|rig| {
        assert_eq!(fault_of(rig, 0x2700, "f620 9000"), (0x56d, PAGE)); // move16 (a0)+,(a1)+
        for (code, status) in [(2, 0x501), (3, 0x113)] {
            rig.set_control(Control::Sfc, code);
            rig.with(&[(A0, PAGE)]);
            assert_eq!(fault_of(rig, 0x2700, "0e90 0000").0, status); // moves.l (a0),d0
        }
    });
}

#[test]
fn a_movem_that_faults_has_not_overwritten_its_pointer() {
    translating(|rig| {
        map(rig, SUPERVISOR, PAGE, FRAMES[0] | RESIDENT);
        rig.with_memory(FRAMES[0] + 0xffc, "00020ffc").with(&[(A0, PAGE + 0xffc)]);
        assert_eq!(fault_of(rig, 0x2700, "48f0 000e 0151").1, PAGE + 0x1000); // movem.l d1-d3,([a0])
        rig.has_memory(FRAMES[0] + 0xffc, "00020ffc");
    });
}

#[test]
fn an_fpu_instruction_may_fault_in_its_second_word() {
    translating(|rig| {
        map(rig, SUPERVISOR, PAGE, FRAMES[0] | RESIDENT);
        rig.with_memory(FRAMES[0] + 0xffe, "f200").takes(Vector::BUS_ERROR, "4ef9 00020ffe");
        assert_eq!([2, 0x14].map(|offset| rig.stacked(offset)), [PAGE + 0xffe, PAGE + 0x1000]);
    });
}

#[test]
fn the_hosts_handler_and_disassembly_go_by_logical_addresses() {
    translating(|rig| {
        map(rig, SUPERVISOR, PAGE, FRAMES[0] | RESIDENT);
        rig.with_memory(FRAMES[0], "4e71");
        assert_eq!(rig.disassemble(PAGE).unwrap().0, "nop");
        rig.set_control(Control::Vbr, PAGE);
        rig.install_handler(Vector::trap(1), PAGE + 0x1000, |_, _| longword::Action::Resume).unwrap();
        assert_eq!(rig.read_long(FRAMES[0] + 0x84).unwrap(), PAGE + 0x1000);
        rig.set_control(Control::Vbr, 0);
        rig.start(0).takes(Vector::BUS_ERROR, "4ef9 00021000");
    });
}
