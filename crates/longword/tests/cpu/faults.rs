//! Bus errors, address errors and double faults.

use longword::Model::*;
use longword::Register::*;
use longword::{Control, Stop, Vector};

use crate::rig::*;

/// Checks the frame of a bus error or an address error: its length, and some words or longs by their offsets.
#[track_caller]
fn has_fields(rig: &mut Rig, length: u32, fields: &[(u32, &str)]) {
    rig.has(&[(A7, INTERRUPT_STACK - length)]);
    fields
        .iter()
        .for_each(|(offset, contents)| _ = rig.has_memory(INTERRUPT_STACK - length + offset, contents));
}

#[test]
fn a_failed_read_stacks_the_frame_of_its_model() {
    each(ALL, |rig| {
        rig.start(X).with(&[(A0, NOWHERE)]).takes(Vector::BUS_ERROR, "3010"); // move.w (a0),d0
        match rig.model() {
            M68000 => has_fields(rig, 14, &[(0, "3011 00010000 3010 0010 00001000")]),
            M68010 => has_fields(rig, 58, &[(0, "0010 00001000 8008 1101 00010000")]),
            M68020 | M68030 | M68EC020 | M68EC030 => {
                has_fields(rig, 92, &[(0, "0010 00001000 b008"), (10, "0161"), (16, "00010000")])
            }
            _ => has_fields(rig, 60, &[(0, "0010 00001000 7008"), (12, "0141 0000 0000 0000 00010000")]),
        }
    });
}

#[test]
fn a_failed_write_stacks_the_frame_of_its_model() {
    each(ALL, |rig| {
        rig.with(&[(A0, NOWHERE)]).takes(Vector::BUS_ERROR, "1080"); // move.b d0,(a0)
        match rig.model() {
            M68000 => has_fields(rig, 14, &[(0, "1085 00010000 1080 2700 00001000")]),
            M68010 => has_fields(rig, 58, &[(0, "2700 00001000 8008 0205 00010000")]),
            M68020 | M68030 | M68EC020 | M68EC030 => {
                has_fields(rig, 32, &[(0, "2700 00001000 a008"), (10, "0115"), (16, "00010000")])
            }
            _ => has_fields(rig, 60, &[(0, "2700 00001000 7008"), (12, "0025 0000 0000 0000 00010000")]),
        }
    });
}

#[test]
fn a_jump_to_an_odd_address_stacks_the_frame_of_its_model() {
    each(ALL, |rig| {
        rig.with(&[(A0, DATA + 1)]).takes(Vector::ADDRESS_ERROR, "4ed0"); // jmp (a0)
        match rig.model() {
            M68000 => has_fields(rig, 14, &[(0, "4ed6 00004001 4ed0 2700 00001002")]),
            M68010 => has_fields(rig, 58, &[(0, "2700 00001000 800c 2106 00004001")]),
            M68020 | M68030 | M68EC020 | M68EC030 => {
                has_fields(rig, 92, &[(0, "2700 00001000 b00c"), (10, "3006"), (36, "00004003")])
            }
            _ => has_fields(rig, 12, &[(0, "2700 00001000 200c 00004000")]),
        }
    });
}

#[test]
fn every_change_of_flow_refuses_an_odd_address() {
    each(ALL, |rig| {
        // jsr (a0); jmp $4001; bra; bsr; dbf d0; rts; rtr; rte
        for code in ["4e90", "4ef8 4001", "6011", "6111", "51c8 0011", "4e75", "4e77", "4e73"] {
            rig.start(0x2700)
                .with(&[(A0, DATA + 1), (A7, DATA), (D0, 5)])
                .with_memory(DATA, "2701 0001 0001 0000");
            rig.takes(Vector::ADDRESS_ERROR, code);
        }
        rig.load("4e71").set_pc(CODE + 1);
        assert_eq!(rig.resume(), Ending::Took(Vector::ADDRESS_ERROR));
    });
}

/// M68040 User's Manual, 8.2.2.
#[test]
fn only_the_68040_refuses_the_odd_target_of_a_branch_that_is_not_taken() {
    each(ALL, |rig| {
        // beq.s; beq.w
        for code in ["6711", "6700 0011"] {
            if rig.start(0x2700).model().is_68040() {
                rig.takes(Vector::ADDRESS_ERROR, code).has_frame("2700 00001000 200c 00001012");
            } else {
                rig.finishes(code);
            }
        }
    });
}

/// M68040 User's Manual, 8.4.
#[test]
fn before_the_68040_an_rte_to_an_odd_address_stacks_the_status_that_it_has_loaded() {
    each(FROM_010, |rig| {
        let frame = INTERRUPT_STACK - 8;
        rig.with_memory(frame, "8011 00004001 0000")
            .with(&[(A7, frame)])
            .takes(Vector::ADDRESS_ERROR, "4e73");
        match rig.model() {
            M68010 => has_fields(rig, 58, &[(0, "8011 00001000 800c 2102 00004001")]),
            M68020 | M68030 | M68EC020 | M68EC030 => has_fields(rig, 92, &[(0, "8011 00001000 b00c")]),
            _ => assert_ne!(rig.stacked(0) >> 16 & 0x2000, 0),
        }
    });
}

/// M68040 User's Manual, 8.4.6.2 and 8.4.6.4.
#[test]
fn the_68040_stacks_the_first_byte_of_an_operand_whose_end_takes_a_bus_error() {
    each(ANY_040, |rig| {
        for (code, status) in [("2010", "0105"), ("2080", "0005")] {
            rig.start(0x2700).with(&[(A0, NOWHERE - 2)]).takes(Vector::BUS_ERROR, code);
            has_fields(rig, 60, &[(12, status), (20, "0000fffe")]);
        }
    });
}

/// MC68030 User's Manual, 8.1.13, and the 68010's return from exception in the M68000 User's Manual.
#[test]
fn rte_refuses_a_long_frame_of_another_version_and_leaves_it_intact() {
    each(&[M68010, M68020, M68030], |rig| {
        rig.with(&[(A0, NOWHERE)]).takes(Vector::BUS_ERROR, "3010");
        let frame = rig.register(A7);
        let version = frame + if rig.model() == M68010 { 0x1a } else { 0x36 };
        rig.with_memory(version, "1000").takes(Vector::FORMAT_ERROR, "4e73").has(&[(A7, frame - 8)]);
    });
}

#[test]
fn the_68000_stacks_how_far_an_odd_access_had_come() {
    each(&[M68000], |rig| {
        rig.with(&[(A0, DATA + 1)]).takes(Vector::ADDRESS_ERROR, "3018").has(&[(A0, DATA + 3)]); // move.w (a0)+,d0
        rig.has_frame("3015 00004001 3018 2700 00001002");
        // move.w d0,(a0)
        rig.start(0).takes(Vector::ADDRESS_ERROR, "3080").has_frame("3081 00004003 3080 0004 00001004");
    });
}

#[test]
fn a_frame_names_the_address_space_of_its_access() {
    each(&[M68010], |rig| {
        rig.set_control(Control::Dfc, 3);
        // move.w *+3(pc),d0; moves.w d0,(a0)
        for (code, space) in [("303a 0001", 6), ("0e50 0800", 3)] {
            rig.start(0x2700).with(&[(A0, 1)]).takes(Vector::ADDRESS_ERROR, code);
            assert_eq!(rig.stacked(6) & 7, space);
        }
    });
}

#[test]
fn code_that_runs_off_memory_takes_a_bus_error_at_the_instruction() {
    each(FROM_010, |rig| {
        // moveq #1,d0, and two words of move.l #,d1
        rig.with_memory(NOWHERE - 6, "7001 223c 0000").takes(Vector::BUS_ERROR, "4ef9 0000fffa");
        assert_eq!(rig.has(&[(D0, 1), (D1, 0)]).stacked(2), NOWHERE - 4);
    });
}

#[test]
fn a_faulted_instruction_has_no_effect_and_runs_again_after_rte() {
    each(FROM_010, |rig| {
        for (code, start) in [
            ("20d9", NOWHERE),           // move.l (a1)+,(a0)+
            ("d189", NOWHERE + 4),       // addx.l -(a1),-(a0)
            ("b189", NOWHERE),           // cmpm.l (a1)+,(a0)+
            ("5298", NOWHERE - 2),       // addq.l #1,(a0)+
            ("4cd8 0203", NOWHERE - 8),  // movem.l (a0)+,d0-d1/a1
            ("4cd0 0303", NOWHERE - 12), // movem.l (a0),d0-d1/a0-a1
            ("48e0 c000", NOWHERE + 4),  // movem.l d0-d1,-(a0)
            ("0148 0000", NOWHERE - 4),  // movep.l 0(a0),d0
            ("4e58", NOWHERE),           // unlk a0
        ] {
            let before = [(D0, 1), (D1, 2), (A0, start), (A1, DATA + 4)];
            let prepare = |rig: &mut Rig| {
                rig.start(X | Z).with(&before).with_memory(NOWHERE - 12, "11111111 22222222 33333333");
                rig.with_memory(DATA, "44444444 55555555");
            };
            let outcome = |rig: &Rig| (format!("{:?}", **rig), rig.slice(NOWHERE - 12, 24).unwrap().to_vec());
            prepare(rig);
            rig.takes(Vector::BUS_ERROR, code).has(&before);
            assert_eq!(
                (rig.stacked(0) >> 16, rig.stacked(2), rig.control(Control::Usp)),
                (0x14, CODE, USER_STACK)
            );

            rig.map_ram(NOWHERE, 0x1000).unwrap();
            rig.with_memory(DATA + 0x100, "4e73").set_pc(DATA + 0x100);
            assert_eq!(rig.resume(), Ending::Finished);
            let retried = outcome(rig.has_frame(""));
            prepare(rig.with_memory(NOWHERE, &"00".repeat(12)));
            assert_eq!(retried, outcome(rig.finishes(code)), "{code}");
            rig.unmap(NOWHERE).unwrap();
        }
    });
}

#[test]
fn a_trap_through_an_odd_vector_takes_an_address_error() {
    each(ALL, |rig| _ = rig.with_memory(4 * 32, "00004001").takes(Vector::ADDRESS_ERROR, "4e40"));
}

#[test]
fn a_fault_while_taking_a_fault_halts_until_a_reset() {
    let causes: [fn(&mut Rig); 4] = [
        |rig| rig.set_control(Control::Isp, NOWHERE + 0x100),
        |rig| rig.write_long(8, DATA + 1).unwrap(),
        |rig| rig.write_long(8, NOWHERE).unwrap(),
        |rig| {
            if rig.model().is_32_bit() {
                rig.set_control(Control::Vbr, NOWHERE)
            } else {
                rig.set_control(Control::Isp, DATA + 1)
            }
        },
    ];
    for cause in causes {
        each(ALL, |rig| {
            cause(rig);
            assert_eq!(rig.with(&[(A0, NOWHERE)]).run("4a50"), Ending::Stopped(Stop::Halted));
            assert!(rig.register(A7) > DATA - 100, "more than one frame was stacked");
            rig.remote().raise_interrupt(7);
            assert_eq!(rig.run("4e71"), Ending::Stopped(Stop::Halted));
            rig.with_memory(0, "00007000 00001000").reset().unwrap();
            rig.remote().raise_interrupt(7);
            assert_eq!(rig.resume(), Ending::Took(Vector::autovector(7)));
        });
    }
}

#[test]
fn a_trap_without_a_stack_halts() {
    each(ALL, |rig| {
        assert_eq!(rig.with(&[(A7, NOWHERE + 0x100)]).run("4e40"), Ending::Stopped(Stop::Halted))
    });
}
