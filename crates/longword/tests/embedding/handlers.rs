//! The host's handlers of exceptions, and its functions.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use std::panic::{AssertUnwindSafe, catch_unwind};

use longword::Exception;

use crate::support::*;

const ENTRY: u32 = FREE;

fn add_opcode(cpu: &mut Cpu, exception: &Exception) -> Action {
    add_to(cpu, D0, u32::from(exception.opcode & 0xf));
    Action::Resume
}

#[test]
fn a_handler_gets_the_instruction_and_goes_on_after_a_trap_or_at_a_fault() {
    let cases: [(&[u8], _, _); 8] = [
        (&[0xa9, 0xf4], Vector::A_LINE, 2),
        (&[0x4e, 0x43], Vector::trap(3), 2),
        (&[0x80, 0xfc, 0, 0], Vector::ZERO_DIVIDE, 4),
        (&[0x4f, 0xbc, 0, 0], Vector::CHK, 4),
        (&[0x50, 0xfc], Vector::TRAPCC, 2),
        (&[0xff, 0x12], Vector::F_LINE, 0),
        (&[0x4a, 0xfc], Vector::ILLEGAL, 0),
        (&[0x4e, 0x70], Vector::PRIVILEGE, 0),
    ];
    for (instruction, vector, advance) in cases {
        in_each_engine(Model::M68040, |cpu| {
            let [here, next] = hot_loop!(cpu, [here, next] { here: Nop(); Nop(); next: });
            cpu.write(here, instruction).unwrap();
            cpu.set_sr(0);
            cpu.on_exception(vector, move |cpu, exception| {
                let opcode = u16::from_be_bytes([instruction[0], instruction[1]]);
                assert_eq!((exception.vector, exception.pc, exception.opcode), (vector, here, opcode));
                assert_eq!((cpu.pc(), cpu.sr() >> 8, cpu.register(A7)), (here + advance, 0, 0));
                add_to(cpu, D1, 1);
                if advance == 0 {
                    cpu.set_pc(next);
                }
                Action::Resume
            });
            run_program(cpu);
            assert_eq!(cpu.register(D1), HOT, "{vector}");
        });
    }
}

#[test]
fn a_handler_reads_and_writes_every_register_and_flag() {
    in_each_engine(Model::M68040, |cpu| {
        let others = || Register::ALL.into_iter().filter(|&register| register != D7);
        cpu.on_exception(Vector::A_LINE, move |cpu, _| {
            let turn = HOT - cpu.register(D7);
            assert_eq!(cpu.sr() & 0x1f, if turn == 0 { 0 } else { ((turn - 1) & 0x10) as u16 });
            cpu.set_sr(0x2700 | (turn & 0x1f) as u16);
            others().for_each(|register| add_to(cpu, register, 2 * register as u32 + 2));
            Action::Resume
        });
        cpu.set_register(A7, 0);
        assemble!(cpu, START, [top] {
            Move.Long(HOT, D7);
            top: LineA(0);
            MoveFromStatus.Word(Ccr, Absolute(DATA));
            Exg.Long(D7, A0); Suba.Long(1, A0); Exg.Long(D7, A0);
            Tst.Long(D7);
            Bcc[Ne](top);
            Trap(EXIT);
        });
        run_program(cpu);
        others().for_each(|register| assert_eq!(cpu.register(register), HOT * (2 * register as u32 + 2)));
        assert_eq!(u32::from(cpu.read_word(DATA).unwrap()), (HOT - 1) & 0x1f);
    });
}

#[test]
fn a7_is_the_stack_pointer_of_the_current_mode() {
    let mut cpu = machine(Model::M68040);
    cpu.set_control(Control::Usp, 0x100);
    cpu.set_control(Control::Msp, 0x200);
    for (sr, stack) in [(0, 0x100), (0x3000, 0x200), (0x2000, STACK)] {
        cpu.set_sr(sr);
        assert_eq!((cpu.register(A7), cpu.control(Control::Isp)), (stack, STACK));
    }
}

#[test]
fn a_handler_resumes_stops_or_leaves_it_to_the_guest() {
    in_each_engine(Model::M68000, |cpu| {
        set_vector(cpu, Vector::A_LINE, ROUTINE);
        assemble!(cpu, ROUTINE, [] {
            Add.Long(1, D1);
            Add.Long(2, longword_isa::Operand::Displacement(2, A7));
            Rte();
        });
        cpu.on_exception(Vector::A_LINE, |cpu, _| {
            [Action::Resume, Action::Decline, Action::Stop][cpu.register(D7) as usize % 3]
        });
        let [trap] = hot_loop!(cpu, [trap] { trap: LineA(0); });
        for _ in 0..HOT / 3 {
            assert!(matches!(cpu.run(), Stop::Exception(exception) if exception.pc == trap));
            assert_eq!(cpu.pc(), trap + 2);
        }
        assert_exits(cpu.run());
        assert_eq!(cpu.register(D1), HOT / 3);
        cpu.remove_handler(Vector::A_LINE);
        run_program(cpu);
        assert_eq!(cpu.register(D1), HOT / 3 + HOT);
    });
}

#[test]
fn a_guest_that_replaces_a_vector_gets_its_own_handler_and_can_chain_and_put_it_back() {
    for &model in Model::ALL {
        for vector in [Vector::A_LINE, Vector::trap(3)] {
            in_each_engine(model, |cpu| {
                let slot = Absolute(4 * u32::from(vector.0));
                cpu.install_handler(vector, ENTRY, add_opcode).unwrap();
                assemble!(cpu, ROUTINE, [] { Add.Long(1, D1); Jmp(Absolute(ENTRY)); });
                cpu.set_register(D2, ROUTINE);
                let [trap, _] = hot_loop!(cpu, [trap, keep] {
                    trap: LineA(3);
                    Move.Long(D7, D3);
                    And.Long(63, D3);
                    Bcc[Ne](keep);
                    Move.Long(slot, D3);
                    Move.Long(D2, slot);
                    Move.Long(D3, D2);
                    keep:
                });
                if vector != Vector::A_LINE {
                    cpu.write_word(trap, 0x4e43).unwrap();
                }
                run_program(cpu);
                assert_eq!((cpu.register(D0), cpu.register(D1), cpu.register(A7)), (3 * HOT, 128, STACK));
            });
        }
    }
}

#[test]
fn an_installed_handler_follows_the_vector_base() {
    let mut cpu = machine(Model::M68010);
    cpu.install_handler(Vector::A_LINE, ENTRY, add_opcode).unwrap();
    cpu.set_control(Control::Vbr, DATA);
    set_vector(&mut cpu, Vector::A_LINE, ROUTINE);
    assemble!(cpu, START, [] { LineA(1); });
    assert_eq!((cpu.step(), cpu.pc(), cpu.register(D0)), (Stop::Budget, ROUTINE, 0));
}

#[test]
fn an_entry_must_be_even_and_the_handlers_own() {
    let mut cpu = machine(Model::M68040);
    cpu.install_handler(Vector::A_LINE, ENTRY, add_opcode).unwrap();
    cpu.install_handler(Vector::A_LINE, ENTRY, add_opcode).unwrap();
    assert!(cpu.install_handler(Vector::F_LINE, ENTRY, add_opcode).is_err());
    assert!(cpu.install_handler(Vector::F_LINE, ENTRY + 3, add_opcode).is_err());
    assert_eq!(cpu.read_long(4 * 11).unwrap(), 0);
    cpu.set_control(Control::Vbr, FREE);
    assert!(matches!(cpu.install_handler(Vector::F_LINE, ENTRY + 2, add_opcode), Err(Error::Unmapped(_))));
}

#[test]
fn hot_a_line_traps_do_not_leave_native_code() {
    let mut cpu = machine(Model::M68040);
    cpu.install_handler(Vector::A_LINE, ENTRY, add_opcode).unwrap();
    hot_loop!(cpu, [] { LineA(1); });
    run_program(&mut cpu);
    assert_eq!(cpu.register(D0), HOT);
    assert!(cpu.stats().native_entries < 5 && cpu.stats().gateway_calls == 0, "{}", cpu.stats());
}

#[test]
fn a_handler_may_replace_itself() {
    in_each_engine(Model::M68040, |cpu| {
        let amount = Box::new(100);
        cpu.on_exception(Vector::A_LINE, move |cpu, _| {
            if cpu.register(D7) == 11 {
                cpu.on_exception(Vector::A_LINE, add_opcode);
            }
            add_to(cpu, D0, *amount);
            Action::Resume
        });
        hot_loop!(cpu, [] { LineA(1); });
        run_program(cpu);
        assert_eq!(cpu.register(D0), 100 * (HOT - 10) + 10);
    });
}

#[test]
fn a_host_function_takes_arguments_from_the_stack_and_returns() {
    in_each_engine(Model::M68000, |cpu| {
        cpu.define_function(FREE, |cpu| {
            add_to(cpu, D0, cpu.read_long(cpu.register(A7) + 4).unwrap());
            Action::Resume
        });
        hot_loop!(cpu, [] { Move.Long(D7, PreDecrement(A7)); Jsr(Absolute(FREE)); Adda.Long(4, A7); });
        run_program(cpu);
        assert_eq!((cpu.register(D0), cpu.register(A7)), (HOT * (HOT + 1) / 2, STACK));
    });
}

#[test]
fn a_host_function_covers_hot_code_and_may_decline_jump_or_stop() {
    in_each_engine(Model::M68040, |cpu| {
        let [other] =
            assemble!(cpu, ROUTINE, [other] { Add.Long(1, D0); Rts(); other: Add.Long(1, D1); Rts(); });
        let [back] = hot_loop!(cpu, [back] { Jsr(Absolute(ROUTINE)); back: });
        run_program(cpu);
        cpu.define_function(ROUTINE, move |cpu| match cpu.register(D7) {
            1 => Action::Stop,
            2..=10 => {
                cpu.set_pc(other);
                Action::Resume
            }
            _ => Action::Decline,
        });
        cpu.set_pc(START);
        assert_eq!((cpu.run(), cpu.pc()), (Stop::Function(ROUTINE), back));
        assert_eq!((cpu.register(D0), cpu.register(D1)), (2 * HOT - 10, 9));
        cpu.remove_function(ROUTINE);
        run_program(cpu);
        assert_eq!(cpu.register(D0), 3 * HOT - 10);
    });
}

#[test]
fn a_host_function_with_no_stack_to_return_by_takes_a_bus_error() {
    let mut cpu = machine(Model::M68040);
    cpu.define_function(START, |_| Action::Resume);
    assert_eq!(run_to_fault(&mut cpu, Vector::BUS_ERROR), (START, STACK, longword::AccessKind::Read));
}

#[test]
fn a_handlers_panic_comes_out_of_the_run_with_its_payload_and_exact_state() {
    in_each_engine(Model::M68040, |cpu| {
        cpu.on_exception(Vector::A_LINE, |cpu, _| match cpu.register(D7) {
            9 => std::panic::resume_unwind(Box::new(42)),
            _ => Action::Resume,
        });
        let [after] = assemble!(cpu, ROUTINE, [after] { LineA(0); after: Add.Long(1, D0); Rts(); });
        hot_loop!(cpu, [] { Jsr(Absolute(ROUTINE)); });
        let payload = catch_unwind(AssertUnwindSafe(|| cpu.run())).unwrap_err();
        assert_eq!((payload.downcast_ref(), cpu.pc(), cpu.register(D0)), (Some(&42), after, HOT - 9));
        assert_exits(cpu.run());
        assert_eq!(cpu.register(D0), HOT);
    });
}

#[test]
fn the_reset_instruction_tells_the_host() {
    in_each_engine(Model::M68000, |cpu| {
        let (tell, told) = std::sync::mpsc::channel();
        cpu.on_reset_instruction(move || tell.send(()).unwrap());
        hot_loop!(cpu, [] { Reset(); });
        run_program(cpu);
        assert_eq!(told.try_iter().count(), HOT as usize);
    });
}

#[test]
fn a_handler_runs_another_cpu() {
    in_each_engine(Model::M68040, |cpu| {
        let mut second = machine(Model::M68000);
        hot_loop!(second, [] { Add.Long(1, Absolute(DATA)); });
        cpu.set_data(second);
        cpu.on_exception(Vector::A_LINE, |cpu, _| {
            run_program(cpu.data_mut().unwrap());
            Action::Resume
        });
        hot_loop!(cpu, [] { LineA(0); Add.Long(1, Absolute(DATA)); });
        run_program(cpu);
        assert_eq!(cpu.read_long(DATA).unwrap(), HOT);
        assert_eq!(cpu.data::<Cpu>().unwrap().read_long(DATA).unwrap(), HOT * HOT);
    });
}

#[test]
fn a_handler_that_puts_a_new_cpu_in_the_place_of_its_own_goes_on_with_that() {
    for config in engines(Model::M68040) {
        let mut cpu = machine(config.clone());
        cpu.on_exception(Vector::A_LINE, move |cpu, _| {
            if cpu.register(D7) == 9 {
                *cpu = machine(config.clone());
                hot_loop!(cpu, [] { Add.Long(1, D1); });
                cpu.remote().stop();
            }
            Action::Resume
        });
        hot_loop!(cpu, [] { LineA(0); Add.Long(1, D0); });
        assert_eq!(cpu.run(), Stop::Requested);
        assert_exits(cpu.run());
        assert_eq!((cpu.register(D0), cpu.register(D1)), (0, HOT));
    }
}

#[test]
fn a_hot_handler_that_replaces_itself_keeps_what_it_captured_until_it_returns() {
    struct Witness(Arc<AtomicU32>);
    impl Drop for Witness {
        fn drop(&mut self) {
            self.0.fetch_add(1, SeqCst);
        }
    }
    fn install(cpu: &mut Cpu, drops: Arc<AtomicU32>) {
        let witness = Witness(drops);
        cpu.on_exception(Vector::A_LINE, move |cpu, _| {
            let (drops, before) = (witness.0.clone(), witness.0.load(SeqCst));
            install(cpu, drops.clone());
            assert_eq!(drops.load(SeqCst), before);
            Action::Resume
        });
    }
    in_each_engine(Model::M68040, |cpu| {
        let drops = Arc::new(AtomicU32::new(0));
        install(cpu, drops.clone());
        hot_loop!(cpu, [] { LineA(0); });
        run_program(cpu);
        assert_eq!(drops.load(SeqCst), HOT);
    });
}

#[test]
fn a_trap_is_answered_in_advance_for_its_own_number_and_question_alone() {
    in_each_engine(Model::M68040, |cpu| {
        cpu.answer_trap(1, 9, 100);
        for number in [1, 2] {
            cpu.on_exception(Vector::trap(number), |cpu, _| {
                cpu.set_register(D0, 1);
                Action::Resume
            });
        }
        cpu.set_register(D2, 9);
        hot_loop!(cpu, [] {
            Move.Long(9, D0); Trap(1); Add.Long(D0, D1);
            Move.Long(D2, D0); Trap(1); Add.Long(D0, D1);
            Move.Long(8, D0); Trap(1); Add.Long(D0, D1);
            Move.Long(9, D0); Trap(2); Add.Long(D0, D1);
        });
        run_program(cpu);
        assert_eq!(cpu.register(D1), 202 * HOT);
    });
}

/// Flags are dead at a trap that is answered, but not if another path or a patch may change the question.
#[test]
fn a_handler_sees_the_flags_of_a_trap_that_misses_its_answer() {
    const QUESTION: u32 = 0x1234;
    const ZERO: u16 = 4;
    for is_patched in [false, true] {
        in_each_engine(Model::M68040, |cpu| {
            cpu.set_exact_fault_flags(false);
            cpu.answer_trap(1, QUESTION, 100);
            cpu.on_exception(Vector::trap(1), |cpu, _| {
                add_to(cpu, D1, (cpu.sr() & ZERO != 0).into());
                Action::Resume
            });
            // The question is zero, which sets Z, in 16 late turns.
            assemble!(cpu, ROUTINE, [] {
                Move.Long(D7, D2); And.Long(0x1f0, D2); Cmp.Long(0x10, D2);
                Scc[Ne].Byte(D2); Ext.Word(D2); Ext.Long(D2); And.Long(QUESTION, D2);
                Move.Long(1, D3); Rts();
            });
            if is_patched {
                let [asking] = hot_loop!(cpu, [asking] {
                    Jsr(Absolute(ROUTINE));
                    Move.Long(D2, Indirect(A0));
                    asking: Move.Long(QUESTION, D0);
                    Trap(1);
                });
                cpu.set_register(A0, asking + 2);
            } else {
                hot_loop!(cpu, [other, asked, done] {
                    Jsr(Absolute(ROUTINE));
                    Tst.Long(D2);
                    Bcc[Eq](other);
                    Move.Long(QUESTION, D0);
                    asked: Trap(1);
                    Bcc[T](done);
                    other: Move.Long(1, D3);
                    Move.Long(0, D0);
                    Bcc[T](asked);
                    done:
                });
            }
            run_program(cpu);
            assert_eq!(cpu.register(D1), 16);
        });
    }
}

#[test]
fn a_hot_handler_that_writes_beside_its_caller_stays_native_and_one_that_patches_it_is_obeyed() {
    in_each_engine(Model::M68040, |cpu| {
        let [patched] = hot_loop!(cpu, [patched] { LineA(0); patched: Move.Long(0, D0); Add.Long(D0, D1); });
        cpu.on_exception(Vector::A_LINE, move |cpu, _| {
            cpu.write_long(START + 0x800, cpu.register(D7)).unwrap();
            if cpu.register(D7) == 10 {
                cpu.write_byte(patched + 1, 1).unwrap();
            }
            Action::Resume
        });
        run_program(cpu);
        assert_eq!(cpu.register(D1), 10);
        assert!(cpu.stats().native_entries < 20, "{}", cpu.stats());
    });
}
