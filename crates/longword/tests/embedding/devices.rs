//! Memory-mapped devices.

use std::panic::{AssertUnwindSafe, catch_unwind};

use longword::Width::{Byte, Long, Word};
use longword::{AccessKind, BusError, Device, Remote, Width};

use crate::support::*;

/// Logs each access. Reads give how many came before, with bits above the width that must be ignored.
#[derive(Default)]
struct Recorder {
    log: Vec<(u32, Width, Option<u32>)>,
    refuse_at: Option<usize>,
    panic_at: Option<usize>,
    stop: Option<Remote>,
}

impl Recorder {
    fn record(&mut self, offset: u32, width: Width, written: Option<u32>) -> Result<u32, BusError> {
        let before = self.log.len();
        self.log.push((offset, width, written));
        assert_ne!(self.panic_at, Some(before), "the device broke");
        self.stop.iter().for_each(Remote::stop);
        let excess = u32::MAX.checked_shl(8 * width as u32).unwrap_or(0);
        if self.refuse_at == Some(before) { Err(BusError) } else { Ok(before as u32 | excess) }
    }
}

impl Device for Recorder {
    fn read(&mut self, offset: u32, width: Width) -> Result<u32, BusError> {
        self.record(offset, width, None)
    }

    fn write(&mut self, offset: u32, width: Width, value: u32) -> Result<(), BusError> {
        self.record(offset, width, Some(value)).map(drop)
    }
}

fn recorder(cpu: &mut Cpu, address: u32) -> &mut Recorder {
    cpu.device_mut(address).unwrap()
}

#[test]
fn a_device_sees_each_access_once_and_in_order() {
    for model in [Model::M68000, Model::M68040] {
        in_each_engine(model, |cpu| {
            cpu.map_device(FREE + 0x10, 12, Recorder::default()).unwrap();
            cpu.set_register(A0, FREE + 0x10);
            hot_loop!(cpu, [] {
                Movea.Long(A0, A1);
                Move.Word(-2, PostIncrement(A1));
                Move.Byte(Indirect(A1), Absolute(FREE + 0x13));
                Move.Long(Absolute(FREE + 0x18), D0);
                Add.Long(D7, D0);
                Move.Long(D0, Absolute(FREE + 0x18));
            });
            run_program(cpu);
            let expected = (0..HOT).flat_map(|turn| {
                [
                    (0, Word, Some(0xfffe)),
                    (2, Byte, None),
                    (3, Byte, Some((5 * turn + 1) & 0xff)),
                    (8, Long, None),
                    (8, Long, Some(5 * turn + 3 + HOT - turn)),
                ]
            });
            assert_eq!(recorder(cpu, FREE + 0x10).log, expected.collect::<Vec<_>>());
        });
    }
}

#[test]
fn a_hot_copy_that_runs_from_ram_into_a_device_loses_and_repeats_nothing() {
    in_each_engine(Model::M68040, |cpu| {
        cpu.map_device(RAM_BYTES, 0x1000, Recorder::default()).unwrap();
        cpu.set_register(A0, RAM_BYTES - 4 * 200);
        cpu.set_register(A1, DATA);
        hot_loop!(cpu, [] { Move.Long(PostIncrement(A0), PostIncrement(A1)); });
        run_program(cpu);
        assert_eq!(
            recorder(cpu, RAM_BYTES).log,
            (0..100).map(|turn| (4 * turn, Long, None)).collect::<Vec<_>>()
        );
        assert_eq!((cpu.read_long(DATA + 4 * (HOT - 1)).unwrap(), cpu.register(A1)), (99, DATA + 4 * HOT));
    });
}

#[test]
fn an_access_that_is_only_partly_in_a_device_arrives_byte_by_byte() {
    in_each_engine(Model::M68040, |cpu| {
        cpu.map_device(RAM_BYTES, 1, Recorder::default()).unwrap();
        cpu.map_device(RAM_BYTES + 1, 2, Recorder::default()).unwrap();
        hot_loop!(cpu, [] { Move.Long(0x1122_3344, Absolute(RAM_BYTES - 1)); });
        run_program(cpu);
        assert_eq!(cpu.read_byte(RAM_BYTES - 1).unwrap(), 0x11);
        assert_eq!(recorder(cpu, RAM_BYTES).log, [(0, Byte, Some(0x22))].repeat(HOT as usize));
        let second = [(0, Byte, Some(0x33)), (1, Byte, Some(0x44))];
        assert_eq!(recorder(cpu, RAM_BYTES + 1).log, second.repeat(HOT as usize));
    });
}

#[test]
fn a_mirror_repeats_a_devices_registers_and_wraps_round_within_them() {
    in_each_engine(Model::M68000, |cpu| {
        cpu.map_device(FREE, 16, Recorder::default()).unwrap();
        cpu.map_mirror(FREE + 16, 0x10_0000, FREE + 4, 4).unwrap();
        hot_loop!(cpu, [] { Tst.Word(Absolute(0xab00_0000 + FREE + 0x8002)); Tst.Long(Absolute(FREE + 18)); });
        run_program(cpu);
        let turn = [(6, Word, None), (6, Byte, None), (7, Byte, None), (4, Byte, None), (5, Byte, None)];
        assert_eq!(recorder(cpu, FREE + 0x100).log, turn.repeat(HOT as usize));
    });
}

#[test]
fn a_devices_refusal_is_a_bus_error_that_undoes_the_instruction() {
    in_each_engine(Model::M68030, |cpu| {
        cpu.map_device(FREE, 0x1000, Recorder { refuse_at: Some(200), ..Recorder::default() }).unwrap();
        cpu.set_register(A0, FREE);
        let [load] = hot_loop!(cpu, [load] { load: Move.Word(PostIncrement(A0), D0); });
        assert_eq!(run_to_fault(cpu, Vector::BUS_ERROR), (load, FREE + 400, AccessKind::Read));
        assert_eq!((cpu.register(A0), cpu.register(D0)), (FREE + 400, 199));
        assert_exits(cpu.run());
        assert_eq!(cpu.register(D0), HOT);
    });
}

#[test]
fn a_device_stops_the_run_right_after_the_instruction_that_touched_it() {
    in_each_engine(Model::M68040, |cpu| {
        cpu.map_device(FREE, 4, Recorder { stop: Some(cpu.remote()), ..Recorder::default() }).unwrap();
        let [after] = hot_loop!(cpu, [after] { Clr.Long(Absolute(FREE)); after: Add.Long(1, D0); });
        for turn in 0..HOT {
            assert_eq!((cpu.run(), cpu.pc(), cpu.register(D0)), (Stop::Requested, after, turn));
            assert_eq!(cpu.sr() & 0xf, 4);
        }
        assert_exits(cpu.run());
    });
}

#[test]
fn a_devices_panic_comes_out_of_the_run_and_leaves_the_cpu_usable() {
    in_each_engine(Model::M68040, |cpu| {
        cpu.map_device(FREE, 4, Recorder { panic_at: Some(200), ..Recorder::default() }).unwrap();
        hot_loop!(cpu, [] { Tst.Long(Absolute(FREE)); });
        assert!(catch_unwind(AssertUnwindSafe(|| cpu.run())).is_err());
        run_program(cpu);
        assert_eq!(recorder(cpu, FREE).log.len(), 201 + HOT as usize);
    });
}

#[test]
fn code_in_a_device_is_fetched_afresh_each_time() {
    /// `ADDQ.L #1,D0` and `ADDQ.L #2,D0` in turn, and then `RTS`.
    struct Flash(u32);

    impl Device for Flash {
        fn read(&mut self, offset: u32, _: Width) -> Result<u32, BusError> {
            self.0 ^= if offset == 0 { 0x0600 } else { 0 };
            Ok(if offset == 0 { self.0 } else { 0x4e75 })
        }

        fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
            Err(BusError)
        }
    }

    in_each_engine(Model::M68040, |cpu| {
        cpu.map_device(FREE, 4, Flash(0x5280)).unwrap();
        hot_loop!(cpu, [] { Jsr(Absolute(FREE)); });
        run_program(cpu);
        assert_eq!(cpu.register(D0), HOT / 2 * 3);
        assert!(cpu.device_mut::<Recorder>(FREE).is_none() && cpu.device_mut::<Flash>(0).is_none());
    });
}

#[test]
fn the_host_never_disturbs_a_device_by_reading_memory() {
    let mut cpu = machine(Model::M68040);
    cpu.map_device(FREE, 4, Recorder::default()).unwrap();
    assert!(cpu.read_long(FREE).is_err() && cpu.write_long(FREE, 0).is_err() && cpu.slice(FREE, 4).is_err());
    assert_eq!(recorder(&mut cpu, FREE).log, []);
    assert!(cpu.map_device(FREE + 3, 4, Recorder::default()).is_err());
    cpu.unmap(FREE).unwrap();
    cpu.map_ram(FREE, 0x1000).unwrap();
}

#[test]
fn ram_stays_native_beside_a_device_even_for_code_that_once_touched_it() {
    let mut cpu = machine(Model::M68040);
    cpu.map_device(FREE, 4, Recorder::default()).unwrap();
    assemble!(cpu, START, [top] { top: Add.Long(1, Indirect(A0)); Bcc[T](top); });
    let mut slow_accesses = |address, turns: u64| {
        let before = cpu.stats().gateway_calls;
        cpu.set_register(A0, address);
        assert_eq!(cpu.run_for(2 * turns), Stop::Budget);
        cpu.stats().gateway_calls - before
    };
    assert_eq!(slow_accesses(DATA, 10_000), 0);
    slow_accesses(FREE, 100);
    slow_accesses(DATA, 100_000);
    assert_eq!(slow_accesses(DATA, 10_000), 0);
}

#[test]
fn a_device_can_tell_code_from_data_and_read_control_registers() {
    struct Decrypter;

    impl Device for Decrypter {
        fn read(&mut self, _: u32, _: Width) -> Result<u32, BusError> {
            Ok(7)
        }

        fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
            Err(BusError)
        }

        fn fetch_on(&mut self, bus: &mut longword::Bus, offset: u32) -> Result<u32, BusError> {
            // add.w (a0),d0, by way of VBR; rts
            Ok(if offset == 0 { bus.control(Control::Vbr) } else { 0x4e75 })
        }
    }

    in_each_engine(Model::M68010, |cpu| {
        cpu.map_device(FREE, 4, Decrypter).unwrap();
        cpu.set_control(Control::Vbr, 0xd050);
        cpu.set_register(A0, FREE);
        hot_loop!(cpu, [] { Jsr(Indirect(A0)); });
        run_program(cpu);
        assert_eq!(cpu.register(D0), 7 * HOT);
    });
}

#[test]
fn a_device_sees_the_frame_of_an_rte_to_an_odd_address_read_once() {
    /// Holds a frame of format 0 at offset 0x80, and logs the offsets of reads.
    struct Stack(Vec<u32>);
    impl Device for Stack {
        fn read(&mut self, offset: u32, width: Width) -> Result<u32, BusError> {
            self.0.extend((offset..offset + width as u32).step_by(2));
            let frame = [0x27, 0x11, 0x00, 0x00, 0x40, 0x01, 0x00, 0x00];
            let bytes = &frame[offset as usize - 0x80..][..width as usize];
            Ok(bytes.iter().fold(0, |value, byte| value << 8 | byte))
        }

        fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
            Ok(())
        }
    }
    for (model, frame_bytes) in [(Model::M68010, 58), (Model::M68020, 92), (Model::M68030, 92)] {
        for config in engines(model) {
            let mut cpu = machine(config);
            cpu.map_device(FREE, 0x100, Stack(Vec::new())).unwrap();
            assemble!(cpu, START, [] { Rte(); });
            assemble!(cpu, ROUTINE, [] { Trap(EXIT); });
            set_vector(&mut cpu, Vector::ADDRESS_ERROR, ROUTINE);
            cpu.set_register(A7, FREE + 0x80);
            run_program(&mut cpu);
            assert_eq!((cpu.sr(), cpu.register(A7)), (0x2711, FREE + 0x88 - frame_bytes));
            assert_eq!(cpu.device_mut::<Stack>(FREE).unwrap().0, [0x80, 0x82, 0x84, 0x86]);
        }
    }
}

#[test]
fn a_device_gets_the_translation_of_an_ordinary_read_during_a_locked_cycle() {
    /// Keeps the translation of [`ELSEWHERE`] at each access.
    struct Translator(Vec<Option<u32>>);
    impl Device for Translator {
        fn read(&mut self, _: u32, _: Width) -> Result<u32, BusError> {
            Err(BusError)
        }

        fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
            Ok(())
        }

        fn read_on(&mut self, bus: &mut longword::Bus, _: u32, _: Width) -> Result<u32, BusError> {
            self.0.push(bus.translate(ELSEWHERE, 5));
            Ok(0)
        }
    }
    const ELSEWHERE: u32 = 0x0100_0000;
    let mut cpu = machine(Model::M68030);
    cpu.map_device(FREE, 2, Translator(Vec::new())).unwrap();
    assemble!(cpu, START, [] { Tst.Byte(Absolute(FREE)); Tas.Byte(Absolute(FREE)); Trap(EXIT); });
    // The first 16 MiB are transparent, and the next only for reads. The root table is all invalid.
    cpu.set_control(Control::Itt0, 0x0000_8107);
    cpu.set_control(Control::Itt1, 0x0100_8207);
    cpu.set_control(Control::CrpHigh, 0x7fff_0002);
    cpu.set_control(Control::Urp, DATA);
    cpu.set_control(Control::Tc, 0x80c0_aa00);
    run_program(&mut cpu);
    assert_eq!(cpu.device_mut::<Translator>(FREE).unwrap().0, [Some(ELSEWHERE); 2]);
}
