//! Watchpoints on ranges of data.

use longword::{AccessKind, BusError, Device, Hit, Watch, Width};

use crate::support::*;

/// The instruction, the kind, the address and the value of each hit.
type Log = Vec<(u32, AccessKind, u32, u32)>;

fn log(cpu: &mut Cpu, &Hit { pc, access, .. }: &Hit) -> Action {
    cpu.data_mut::<Log>().unwrap().push((pc, access.kind, access.address, access.value));
    Action::Resume
}

fn take_log(cpu: &mut Cpu) -> Log {
    std::mem::take(cpu.data_mut().unwrap())
}

#[test]
fn hot_code_stops_after_each_write_until_the_watchpoint_is_removed() {
    in_each_engine(Model::M68040, |cpu| {
        let [store, after] =
            hot_loop!(cpu, [store, after] { store: Move.Long(D7, Absolute(DATA)); after: Add.Long(1, D0); });
        run_program(cpu);
        let hook = cpu.watch(DATA + 3, 1, Watch::Writes, |_, _| Action::Stop).unwrap();
        cpu.set_pc(START);
        for left in (11..=HOT).rev() {
            let Stop::Watchpoint(hit) = cpu.run() else { panic!("no hit with {left} turns left") };
            assert_eq!((hit.hook, hit.pc, hit.access.address, hit.access.bytes), (hook, store, DATA, 4));
            assert_eq!((cpu.pc(), hit.access.value, cpu.read_long(DATA).unwrap()), (after, left, left));
        }
        cpu.remove_hook(hook);
        assert_exits(cpu.run());
        assert_eq!(cpu.register(D0), 2 * HOT);
    });
}

#[test]
fn each_kind_sees_its_own_accesses_and_no_neighbour() {
    use AccessKind::*;
    in_each_engine(Model::M68020, |cpu| {
        cpu.set_data(Log::new());
        cpu.set_register(A0, DATA);
        let [store, load] = hot_loop!(cpu, [store, load] {
            Clr.Long(Absolute(DATA - 4));
            store: Move.Long(D7, Indirect(A0));
            load: Move.Long(Indirect(A0), D0);
            Tst.Byte(Absolute(DATA + 4));
        });
        for (watch, kinds) in
            [(Watch::Reads, &[Read][..]), (Watch::Writes, &[Write]), (Watch::Accesses, &[Write, Read])]
        {
            let hook = cpu.watch(DATA, 4, watch, log).unwrap();
            run_program(cpu);
            let turn = |left| {
                kinds.iter().map(move |&kind| (if kind == Read { load } else { store }, kind, DATA, left))
            };
            assert_eq!(take_log(cpu), (1..=HOT).rev().flat_map(turn).collect::<Log>());
            cpu.remove_hook(hook);
        }
    });
}

#[test]
fn a_copying_loop_meets_one_byte_in_its_midst() {
    in_each_engine(Model::M68040, |cpu| {
        cpu.set_data(Log::new());
        let [copy] = hot_loop!(cpu, [copy] { copy: Move.Byte(PostIncrement(A0), PostIncrement(A1)); });
        cpu.write_byte(DATA + 200, 7).unwrap();
        cpu.watch(DATA + 200, 1, Watch::Reads, log).unwrap();
        cpu.watch(DATA + 0x1000 + 250, 1, Watch::Writes, log).unwrap();
        for _ in 0..20 {
            cpu.set_register(A0, DATA);
            cpu.set_register(A1, DATA + 0x1000);
            run_program(cpu);
            let expected =
                [(copy, AccessKind::Read, DATA + 200, 7), (copy, AccessKind::Write, DATA + 0x1000 + 250, 0)];
            assert_eq!(take_log(cpu), expected);
        }
    });
}

#[test]
fn a_device_is_watched_and_fetches_and_the_host_are_not() {
    struct Offsets;
    impl Device for Offsets {
        fn read(&mut self, offset: u32, _: Width) -> Result<u32, BusError> {
            Ok(offset)
        }

        fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
            Ok(())
        }
    }
    in_each_engine(Model::M68000, |cpu| {
        cpu.set_data(Log::new());
        cpu.map_device(FREE, 16, Offsets).unwrap();
        cpu.watch(START, 64, Watch::Accesses, log).unwrap();
        cpu.watch(0xff00_0000 | (FREE + 4), 2, Watch::Accesses, log).unwrap();
        let [load] = hot_loop!(cpu, [load] { Tst.Word(Absolute(FREE)); load: Tst.Word(Absolute(FREE + 4)); });
        run_program(cpu);
        assert_eq!(take_log(cpu), [(load, AccessKind::Read, FREE + 4, 4); HOT as usize]);
    });
}

#[test]
fn hits_of_the_last_instruction_of_a_budget_come_with_it_one_at_a_time() {
    let mut cpu = machine(Model::M68040);
    assemble!(cpu, START, [] { Add.Word(1, Absolute(DATA)); Trap(EXIT); });
    cpu.watch(DATA, 2, Watch::Accesses, |_, _| Action::Stop).unwrap();
    let kinds = [cpu.step(), cpu.run()]
        .map(|stop| if let Stop::Watchpoint(hit) = stop { Some(hit.access.kind) } else { None });
    assert_eq!(kinds, [Some(AccessKind::Read), Some(AccessKind::Write)]);
    assert_exits(cpu.run());
}

#[test]
fn an_empty_range_and_too_many_hooks_are_refused() {
    let mut cpu = machine(Model::M68040);
    assert!(matches!(cpu.watch(DATA, 0, Watch::Reads, log), Err(Error::Mapping { .. })));
    let hooks: Vec<_> = (0..).map_while(|address| cpu.watch(address, 1, Watch::Reads, log).ok()).collect();
    assert_eq!(hooks.len(), 4096);
    assert!(matches!(cpu.on_block(0, 1, |_| Action::Stop), Err(Error::TooManyHooks)));
    cpu.remove_hook(hooks[7]);
    cpu.on_block(0, 1, |_| Action::Stop).unwrap();
}

#[test]
fn the_frame_of_an_address_error_is_made_with_no_further_reads() {
    for model in [Model::M68000, Model::M68010, Model::M68020, Model::M68040] {
        let (mut cpu, (sender, reads)) = (machine(model), std::sync::mpsc::channel());
        assemble!(cpu, START, [] { Rte(); });
        assemble!(cpu, ROUTINE, [] { Trap(EXIT); });
        set_vector(&mut cpu, Vector::ADDRESS_ERROR, ROUTINE);
        cpu.write(DATA, &[0x27, 0x11, 0x00, 0x00, 0x40, 0x01, 0x00, 0x00]).unwrap();
        cpu.set_register(A7, DATA);
        let note = move |_: &mut Cpu, hit: &longword::Hit| {
            sender.send(hit.access.address).unwrap();
            Action::Resume
        };
        cpu.watch(START, DATA + 2 - START, longword::Watch::Reads, note).unwrap();
        run_program(&mut cpu);
        assert_eq!(reads.try_iter().collect::<Vec<_>>(), [DATA], "{model:?}");
    }
}
