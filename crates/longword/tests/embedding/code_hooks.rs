//! Hooks on each instruction or block of a range.

use crate::support::*;

fn log(cpu: &mut Cpu) -> Action {
    let pc = cpu.pc();
    cpu.data_mut::<Vec<u32>>().unwrap().push(pc);
    Action::Resume
}

fn take_log(cpu: &mut Cpu) -> Vec<u32> {
    std::mem::take(cpu.data_mut().unwrap())
}

#[test]
fn a_hook_sees_each_instruction_of_its_range_in_code_that_was_hot() {
    in_each_engine(Model::M68000, |cpu| {
        cpu.set_data(Vec::<u32>::new());
        let [one, two, end] =
            hot_loop!(cpu, [one, two, end] { Nop(); one: Add.Long(1, D0); two: Nop(); end: });
        run_program(cpu);
        let hook = cpu.on_instruction(one, end - one, log).unwrap();
        run_program(cpu);
        cpu.remove_hook(hook);
        run_program(cpu);
        assert_eq!((take_log(cpu), cpu.register(D0)), ([one, two].repeat(HOT as usize), 3 * HOT));
    });
}

#[test]
fn blocks_start_after_transfers_of_control_however_the_run_is_sliced() {
    for slice in [1, 3, 1000] {
        let mut cpu = machine(Model::M68020);
        cpu.set_data(Vec::<u32>::new());
        assemble!(cpu, ROUTINE, [] { Nop(); Rts(); });
        let [back, untaken, skipped, last] = assemble!(cpu, START, [back, untaken, skipped, last] {
            Move.Long(0, D0);
            MoveToStatus.Word(0x2704, Sr);
            Jsr(Absolute(ROUTINE));
            back: Nop();
            Bcc[Ne](skipped);
            untaken: Bcc[T](last);
            skipped: Nop();
            last: Nop();
            Trap(EXIT);
        });
        cpu.on_block(0, u32::MAX, log).unwrap();
        while cpu.run_for(slice) == Stop::Budget {}
        let blocks = take_log(&mut cpu);
        assert!(blocks == [START, ROUTINE, back, untaken, last] && !blocks.contains(&skipped), "{blocks:x?}");
    }
}

#[test]
fn a_block_starts_after_an_rte_that_a_device_supplies() {
    for model in [Model::M68000, Model::M68040] {
        let mut cpu = machine(model);
        cpu.set_data(Vec::<u32>::new());
        cpu.map_device(FREE, 2, Constant(0x4e73)).unwrap();
        set_vector(&mut cpu, Vector::trap(0), FREE);
        let [back] = assemble!(cpu, START, [back] { Trap(0); back: Nop(); Trap(EXIT); });
        cpu.on_block(0, u32::MAX, log).unwrap();
        run_program(&mut cpu);
        assert_eq!(take_log(&mut cpu), [START, FREE, back]);
    }
}

#[test]
fn a_run_goes_on_from_a_stop_with_the_hooks_that_remain() {
    let mut cpu = machine(Model::M68040);
    cpu.set_data(Vec::<u32>::new());
    let [head] = hot_loop!(cpu, [head] { head: Add.Long(1, D0); });
    cpu.set_breakpoint(head);
    let stopping = cpu.on_instruction(head, 1, |_| Action::Stop).unwrap();
    cpu.on_instruction(head, 1, log).unwrap();
    for turn in 0..3 {
        assert_eq!([cpu.run(), cpu.run()], [Stop::Breakpoint, Stop::Hook(stopping)]);
        assert_eq!((cpu.pc(), cpu.register(D0)), (head, turn));
    }
    assert_eq!(take_log(&mut cpu), [head; 2]);
}

#[test]
fn a_hook_may_skip_its_instruction_call_the_guest_and_remove_itself() {
    let mut cpu = machine(Model::M68040);
    assemble!(cpu, ROUTINE, [] { Add.Long(1, D1); Rts(); });
    let [skipped, kept] =
        hot_loop!(cpu, [skipped, kept] { skipped: Add.Long(1, D0); kept: Add.Long(1, D2); });
    let skipping = cpu.on_instruction(skipped, 1, move |cpu| {
        cpu.set_pc(kept);
        Action::Resume
    });
    cpu.set_data(skipping.unwrap());
    cpu.on_instruction(kept, 1, |cpu| {
        cpu.call(ROUTINE).unwrap();
        if cpu.register(D1) == 10 {
            cpu.remove_hook(*cpu.data().unwrap());
        }
        Action::Resume
    })
    .unwrap();
    run_program(&mut cpu);
    assert_eq!([D0, D1, D2].map(|register| cpu.register(register)), [HOT - 10, HOT, HOT]);
}

#[test]
fn hooks_that_send_the_guest_to_each_other_end_with_the_budget() {
    let mut cpu = machine(Model::M68040);
    cpu.on_instruction(START, 4, |cpu| {
        cpu.set_pc(cpu.pc() ^ 2);
        Action::Resume
    })
    .unwrap();
    assert_eq!((cpu.run_for(101), cpu.pc()), (Stop::Budget, START + 2));
}
