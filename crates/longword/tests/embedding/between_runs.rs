//! A host that stops at exceptions, and does its work between runs.

use crate::support::*;

#[test]
fn a_stop_at_an_exception_is_that_of_a_handler() {
    in_each_engine(Model::M68020, |cpu| {
        let [trap] = hot_loop!(cpu, [trap] { Add.Long(1, D0); trap: Trap(1); });
        cpu.stop_at_exception(Vector::trap(1));
        for turn in 1..=HOT {
            assert!(
                matches!(cpu.run(), Stop::Exception(taken) if (taken.pc, taken.opcode) == (trap, 0x4e41))
            );
            assert_eq!((cpu.pc(), cpu.registers_mut()[0], cpu.sr() & 0x1f), (trap + 2, turn, 0));
            cpu.set_ccr(0xff);
            assert_eq!(cpu.sr(), 0x271f);
        }
        cpu.on_exception(Vector::trap(1), |_, _| Action::Resume);
        run_program(cpu);
    });
}

#[test]
fn the_host_enters_an_exception_or_an_interrupt_for_the_guest() {
    let mut cpu = machine(Model::M68010);
    assemble!(cpu, START, [] { Stop(0x2000); });
    assert_eq!((cpu.run(), cpu.is_waiting()), (Stop::Waiting, true));
    set_vector(&mut cpu, Vector(70), ROUTINE);
    cpu.enter_interrupt(3, Vector(70)).unwrap();
    assert_eq!((cpu.pc(), cpu.sr(), cpu.is_waiting()), (ROUTINE, 0x2300, false));
    assert_eq!((cpu.read_long(STACK - 6).unwrap(), cpu.read_word(STACK - 2).unwrap()), (START + 4, 4 * 70));

    set_vector(&mut cpu, Vector::trap(EXIT as u8), DATA);
    cpu.enter_exception(Vector::trap(EXIT as u8)).unwrap();
    assert_eq!((cpu.pc(), cpu.sr(), cpu.register(A7)), (DATA, 0x2300, STACK - 16));

    cpu.set_register(A7, STACK - 6);
    cpu.leave_subroutine().unwrap();
    assert_eq!((cpu.pc(), cpu.register(A7)), (START + 4, STACK - 2));

    cpu.set_register(A7, FREE);
    assert_eq!(cpu.enter_exception(Vector::ILLEGAL), Err(Stop::Halted));
}

#[test]
fn a_handler_that_repeats_its_own_fault_comes_to_an_end() {
    type Fragment = fn(&mut Cpu) -> Result<(), Stop>;
    let fragments: [Fragment; 2] = [Cpu::leave_subroutine, |cpu| cpu.enter_exception(Vector::ILLEGAL)];
    for fragment in fragments {
        let (mut cpu, (sender, outcomes)) = (machine(Model::M68000), std::sync::mpsc::channel());
        cpu.on_exception(Vector::BUS_ERROR, move |cpu, _| {
            sender.send(fragment(cpu)).unwrap();
            Action::Resume
        });
        cpu.set_register(A7, 2 * FREE);
        assert_eq!(fragment(&mut cpu), Ok(()));
        assert_eq!(outcomes.try_recv(), Ok(Err(Stop::TooDeep)));
        assert_eq!(outcomes.try_iter().collect::<Vec<_>>(), [Ok(()); 199]);
    }
}

#[test]
fn panics_of_a_handler_between_runs_do_not_count_as_nesting() {
    let mut cpu = machine(Model::M68000);
    cpu.on_exception(Vector::BUS_ERROR, |_, _| std::panic::resume_unwind(Box::new(())));
    cpu.set_register(A7, FREE);
    for _ in 0..300 {
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| cpu.leave_subroutine())).is_err());
    }
}
