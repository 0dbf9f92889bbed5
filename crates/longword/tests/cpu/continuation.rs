//! Handlers of bus errors that do the access themselves.

use longword::Model::{self, *};
use longword::Register::{self, *};
use longword::Vector;

use crate::port::*;
use crate::rig::*;

const CONTINUING: &[Model] = &[M68010, M68020, M68030];
const WITH_FORMAT_B: &[Model] = &[M68020, M68030];
/// A handler that only returns.
const RTE: u32 = DATA + 0x800;

#[test]
fn a_68010_goes_on_when_rr_is_set() {
    each(&[M68010], |rig| {
        // addq.l #1,d7; move.w #$1234,20(sp); ori.w #$8000,8(sp); rte
        rig.with_handler(Vector::BUS_ERROR, "5287 3f7c 1234 0014 006f 8000 0008 4e73");
        rig.finishes("3039 00040000").has(&[(D7, 1), (D0, 0x1234)]); // move.w $40000,d0
        rig.finishes("2039 00040000").has(&[(D7, 3), (D0, 0x1234_1234)]).has_frame(""); // move.l $40000,d0
    });
}

#[test]
fn a_68020_goes_on_when_df_is_cleared() {
    each(WITH_FORMAT_B, |rig| {
        // addq.l #1,d7; move.l #$1234,44(sp); andi.w #$feff,10(sp); rte
        rig.with_handler(Vector::BUS_ERROR, "5287 2f7c 00001234 002c 026f feff 000a 4e73");
        rig.finishes("23c0 00040000").has(&[(D7, 1), (D0, 0)]); // move.l d0,$40000
        rig.finishes("2039 00040000").has(&[(D7, 2), (D0, 0x1234)]).has_frame(""); // move.l $40000,d0
    });
}

/// Does the cycle that the stacked frame describes, on `memory`, which stands for the bytes from [`NOWHERE`] on.
fn do_cycle(rig: &mut Rig, memory: &mut [u8]) {
    let frame = rig.register(A7);
    let word = |offset| rig.stacked(offset) >> 16;
    // The offset of the status word and its new value, then the cycle, and where its data ends in the frame.
    let (status, done, address, bytes, is_read, end) = match rig.model() {
        M68010 => {
            let (bytes, is_read) = (if word(8) & 0x200 != 0 { 1 } else { 2 }, word(8) & 0x100 != 0);
            let end = if word(8) & 0x2000 != 0 {
                0x1a
            } else if is_read {
                0x16
            } else {
                0x12
            };
            (8, word(8) | 0x8000, rig.stacked(0xa), bytes, is_read, end)
        }
        _ if word(0xa) & 0x1000 != 0 => (0xa, word(0xa) & !0x1000, rig.stacked(0x24), 2, true, 0x10),
        _ => {
            let (bytes, is_read) = ([4, 1, 2, 3][word(0xa) as usize >> 4 & 3], word(0xa) & 0x40 != 0);
            (0xa, word(0xa) & !0x100, rig.stacked(0x10), bytes, is_read, if is_read { 0x30 } else { 0x1c })
        }
    };
    let data = &mut memory[(address - NOWHERE) as usize..][..bytes as usize];
    if is_read {
        rig.write(frame + end - bytes, data).unwrap();
    } else {
        data.copy_from_slice(rig.slice(frame + end - bytes, bytes).unwrap());
    }
    rig.write_word(frame + status, done as u16).unwrap();
}

fn return_from_handler(rig: &mut Rig) -> Ending {
    rig.with_memory(RTE, "4e73").set_pc(RTE);
    rig.resume()
}

/// Runs to the end, with a handler that stands in for `memory`. Between faults, only the saved state is kept.
fn run_with_handler(rig: &mut Rig, code: &str, memory: &mut [u8]) -> Ending {
    let mut ending = rig.run(code);
    for _ in 0..100 {
        if ending != Ending::Took(Vector::BUS_ERROR) {
            break;
        }
        do_cycle(rig, memory);
        let saved = rig.save();
        rig.start(0x2700).with(&[(A7, DATA + 0x400), (A0, NOWHERE)]).takes(Vector::BUS_ERROR, "4a50");
        rig.load(code).restore(&saved).unwrap();
        ending = return_from_handler(rig);
    }
    ending
}

/// Checks that a program ends the same way whether memory answers past [`NOWHERE`] or a handler does.
fn cannot_tell(rig: &mut Rig, code: &str, start: u32) {
    let mut contents: Vec<u8> = (0..0x200_u32).map(|index| (index * index / 7 + 3 * index) as u8).collect();
    // moveq #5,d0; addi.l #$12345678,(a1); rts
    contents[0x1c0..][..10].copy_from_slice(&crate::tier::bytes("7005 0691 12345678 4e75"));
    let prepare = |rig: &mut Rig| {
        rig.start(X | Z)
            .with(&Register::ALL[..15].iter().map(|&name| (name, 3 + name as u32)).collect::<Vec<_>>());
        (0..8).for_each(|number| rig.set_float_register(number, [0x4000_0000, 0x8000_0000, number.into()]));
        rig.with(&[(A0, start), (A1, NOWHERE + 0x80)]).write(NOWHERE - 0x100, &contents[..0x100]).unwrap();
    };
    let outcome = |rig: &Rig| {
        let floats: Vec<_> = (0..8).map(|number| rig.float_register(number)).collect();
        (format!("{:?}", **rig), floats, rig.slice(NOWHERE - 0x100, 0x100).unwrap().to_vec())
    };
    prepare(rig);
    rig.map_ram(NOWHERE, 0x1000).unwrap();
    rig.write(NOWHERE, &contents[0x100..]).unwrap();
    let expected = (rig.run(code), outcome(rig), rig.slice(NOWHERE, 0x100).unwrap().to_vec());
    rig.unmap(NOWHERE).unwrap();

    prepare(rig);
    let mut memory = contents[0x100..].to_vec();
    assert_eq!((run_with_handler(rig, code, &mut memory), outcome(rig), memory), expected, "{code}");
}

#[test]
fn a_handler_can_stand_in_for_memory() {
    each(CONTINUING, |rig| {
        for code in [
            "1018",           // move.b (a0)+,d0
            "20d9",           // move.l (a1)+,(a0)+
            "5298",           // addq.l #1,(a0)+
            "d189",           // addx.l -(a1),-(a0)
            "b189",           // cmpm.l (a1)+,(a0)+
            "0850 0003",      // bchg #3,(a0)
            "0148 0000",      // movep.l 0(a0),d0
            "01c8 0000",      // movep.l d0,0(a0)
            "4cd8 7fff",      // movem.l (a0)+,d0-a6
            "4cf0 7fff 1000", // movem.l 0(a0,d1.w),d0-a6
            "4c90 7fff",      // movem.w (a0),d0-a6
            "48e0 fffe",      // movem.l d0-a6,-(a0)
            "80d0",           // divu.w (a0),d0
            "4eb9 000100c0",  // jsr to code that the handler supplies
        ] {
            for start in [NOWHERE + 0x20, NOWHERE - 2] {
                cannot_tell(rig, code, start);
            }
        }
    });
    each(WITH_FORMAT_B, |rig| {
        for code in [
            "2290",      // move.l (a0),(a1)
            "5290",      // addq.l #1,(a0)
            "ead0 0100", // bfchg (a0){4:32}
            "04d0 1000", // cmp2.l (a0),d1
            "f218 5400", // fmove.d (a0)+,fp0
            "f210 6880", // fmove.x fp1,(a0)
            "f218 d0ff", // fmovem.x (a0)+,fp0-fp7
            "f210 f0ff", // fmovem.x fp0-fp7,(a0)
        ] {
            for start in [NOWHERE + 0x20, NOWHERE - 1, NOWHERE - 3] {
                cannot_tell(rig, code, start);
            }
        }
    });
}

#[test]
fn a_68010s_handler_can_do_an_odd_access() {
    each(&[M68010], |rig| {
        // movea.l 10(sp),a6; move.b (a6)+,20(sp); move.b (a6),21(sp); ori.w #$8000,8(sp); rte
        rig.with_handler(Vector::ADDRESS_ERROR, "2c6f 000a 1f5e 0014 1f56 0015 006f 8000 0008 4e73");
        rig.with_memory(DATA, "00 12345678").with(&[(A0, DATA + 1)]);
        rig.finishes("2018").has(&[(D0, 0x1234_5678), (A0, DATA + 5)]); // move.l (a0)+,d0
    });
}

#[test]
fn a_device_sees_nothing_twice() {
    each(CONTINUING, |rig| {
        for is_handled in [true, false] {
            // move.w (a0),(a1)
            rig.start(0x2700)
                .with_port("")
                .with(&[(A0, PORT + 4), (A1, NOWHERE)])
                .takes(Vector::BUS_ERROR, "3290");
            let mut memory = [0; 2];
            if is_handled {
                do_cycle(rig, &mut memory);
            } else {
                rig.map_ram(NOWHERE, 0x1000).unwrap();
            }
            assert_eq!(return_from_handler(rig), Ending::Finished);
            assert_eq!(if is_handled { &memory[..] } else { rig.slice(NOWHERE, 2).unwrap() }, [4, 5]);
            rig.has_accesses("4.w");
        }
        // movem.w d0-d1,(a0), whose second word lies past the device
        rig.with_port("").with(&[(A0, PORT + PORT_BYTES - 2), (D0, 7)]).takes(Vector::BUS_ERROR, "4890 0003");
        do_cycle(rig, &mut vec![0; (PORT + PORT_BYTES + 2 - NOWHERE) as usize]);
        assert_eq!(return_from_handler(rig), Ending::Finished);
        rig.has_accesses("fe.w=7");
    });
}

#[test]
fn a_handler_does_all_of_a_read_modify_write_cycle() {
    each(CONTINUING, |rig| {
        rig.with(&[(A0, NOWHERE)]).takes(Vector::BUS_ERROR, "4ad8"); // tas (a0)+
        let locked = if rig.model() == M68010 { rig.stacked(6) & 0x800 } else { rig.stacked(8) & 0x80 };
        assert_ne!(locked, 0);
        do_cycle(rig, &mut [0]);
        let frame = rig.register(A7);
        rig.write_word(frame, 0x2700 | N).unwrap();
        assert_eq!(return_from_handler(rig), Ending::Finished);
        rig.has(&[(A0, NOWHERE + 1)]).has_flags(N);
    });
}

#[test]
fn the_rest_of_an_instruction_takes_its_own_exceptions() {
    each(CONTINUING, |rig| {
        rig.with(&[(A0, NOWHERE)]);
        assert_eq!(run_with_handler(rig, "80d0", &mut [0; 2]), Ending::Took(Vector::ZERO_DIVIDE)); // divu.w (a0),d0
        assert_eq!(rig.stacked(2), CODE + 2);
        rig.start(0x8000).with(&[(A0, NOWHERE)]);
        assert_eq!(run_with_handler(rig, "3010 4e71", &mut [0x80, 0]), Ending::Took(Vector::TRACE)); // move.w (a0),d0
        rig.has_frame_after(CODE, 0x8000 | N, CODE + 2, Vector::TRACE);
    });
}

#[test]
fn a_handler_that_stacks_another_pc_gives_the_instruction_up() {
    each(CONTINUING, |rig| {
        rig.with(&[(A0, NOWHERE)]).takes(Vector::BUS_ERROR, "3018 4e71"); // move.w (a0)+,d0
        do_cycle(rig, &mut [1, 2]);
        let frame = rig.register(A7);
        rig.write_long(frame + 2, CODE + 2).unwrap();
        assert_eq!(return_from_handler(rig), Ending::Finished);
        rig.has(&[(D0, 0), (A0, NOWHERE)]);
    });
}

#[test]
fn no_damage_to_a_frame_harms_the_host() {
    each(CONTINUING, |rig| {
        for offset in 8..58 {
            for byte in [0, 1, 4, 0x41, 0xff] {
                rig.start(0x2700).with(&[(A0, NOWHERE)]).takes(Vector::BUS_ERROR, "4cd0 00ff"); // movem.l (a0),d0-d7
                do_cycle(rig, &mut [0; 4]);
                let frame = rig.register(A7);
                rig.write(frame + offset, &[byte]).unwrap();
                assert!(matches!(return_from_handler(rig), Ending::Finished | Ending::Took(_)));
            }
        }
    });
}
