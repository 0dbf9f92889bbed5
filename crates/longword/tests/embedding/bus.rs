//! What a device may do in the middle of an access.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use longword::{AccessKind, Bus, BusError, Device, Width};

use crate::support::*;

const WINDOW: u32 = 2 * FREE;

/// Calls a closure at each access, with the value that is written or else zero.
struct Hook<F>(F);

impl<F: FnMut(&mut Bus, u32) + Send + 'static> Device for Hook<F> {
    fn read(&mut self, _: u32, _: Width) -> Result<u32, BusError> {
        Err(BusError)
    }

    fn write(&mut self, _: u32, _: Width, _: u32) -> Result<(), BusError> {
        Err(BusError)
    }

    fn read_on(&mut self, bus: &mut Bus, _: u32, _: Width) -> Result<u32, BusError> {
        self.0(bus, 0);
        Ok(0)
    }

    fn write_on(&mut self, bus: &mut Bus, _: u32, _: Width, value: u32) -> Result<(), BusError> {
        self.0(bus, value);
        Ok(())
    }
}

fn hook(cpu: &mut Cpu, action: impl FnMut(&mut Bus, u32) + Send + 'static) {
    cpu.map_device(FREE, 0x1000, Hook(action)).unwrap();
}

#[test]
fn a_device_sees_the_time_and_the_cpu_as_it_was_when_the_instruction_began() {
    const BUDGET: u64 = 100_000;
    let load = |cpu: &mut Cpu| {
        cpu.set_register(A0, FREE);
        cpu.set_register(A1, DATA);
        hot_loop!(cpu, [read, write, both] {
            Add.Long(0x3333_3333, D1);
            Move.Long(D1, PostIncrement(A1));
            read: Move.Word(PostIncrement(A0), D2);
            Movea.Long(D1, A5);
            Sub.Word(D1, D3);
            write: Move.Word(D3, PostIncrement(A0));
            Cmp.Long(D1, D3);
            both: Add.Word(D3, PostIncrement(A0));
        })
    };
    for model in [Model::M68000, Model::M68040] {
        let mut stepped = machine(Config::new(model).engine(Engine::Interpreter));
        hook(&mut stepped, |_, _| {});
        let [read, write, both] = load(&mut stepped);
        let mut expected = Vec::new();
        for left in (0..BUDGET).rev() {
            let accesses = [read, write, both, both].iter().filter(|&&pc| pc == stepped.pc()).count();
            let seen = (stepped.pc(), stepped.sr(), Register::ALL.map(|name| stepped.register(name)), left);
            expected.extend([seen].repeat(accesses));
            if stepped.step() != Stop::Budget {
                break;
            }
        }
        assert_eq!(expected.len(), 4 * HOT as usize);

        in_each_engine(model, |cpu| {
            let seen = Arc::new(Mutex::new(Vec::new()));
            let log = seen.clone();
            hook(cpu, move |bus, _| {
                let registers = Register::ALL.map(|name| bus.register(name));
                log.lock().unwrap().push((bus.pc(), bus.sr(), registers, bus.budget_left()));
            });
            load(cpu);
            assert_exits(cpu.run_for(BUDGET));
            let seen = seen.lock().unwrap();
            assert_eq!(seen.iter().zip(&expected).find(|(seen, expected)| seen != expected), None);
            assert_eq!(seen.len(), expected.len());
        });
    }
}

#[test]
fn dma_sees_the_guests_last_store_and_the_guests_next_load_sees_the_dma() {
    in_each_engine(Model::M68040, |cpu| {
        hook(cpu, |bus, _| {
            let mut long = [0; 4];
            bus.read(DATA, &mut long).unwrap();
            bus.write(DATA, &(2 * u32::from_be_bytes(long)).to_be_bytes()).unwrap();
            assert!(matches!(bus.read(FREE, &mut long), Err(Error::Unmapped(FREE))));
            assert!(matches!(bus.write(RAM_BYTES - 2, &long), Err(Error::Unmapped(RAM_BYTES))));
        });
        cpu.set_register(A0, DATA);
        hot_loop!(cpu, [] { Move.Long(D7, Indirect(A0)); Tst.Word(Absolute(FREE)); Add.Long(Indirect(A0), D0); });
        run_program(cpu);
        assert_eq!(cpu.register(D0), HOT * (HOT + 1));
    });
}

#[test]
fn dma_over_the_next_instruction_needs_no_flush() {
    in_each_engine(Model::M68040, |cpu| {
        let [next] = hot_loop!(cpu, [next] { Move.Word(D7, Absolute(FREE)); next: Add.Long(1, D0); });
        // `ADDQ.L #2,D0` for the last ten turns.
        hook(cpu, move |bus, turn| bus.write(next, &[if turn <= 10 { 0x54 } else { 0x52 }, 0x80]).unwrap());
        run_program(cpu);
        assert_eq!(cpu.register(D0), HOT + 10);
    });
}

#[test]
fn a_devices_interrupt_is_taken_when_its_instruction_ends() {
    let requests: [fn(&mut Bus, u32); 2] = [
        |bus, turn| {
            if turn == 10 {
                bus.raise_interrupt(3)
            }
        },
        |bus, turn| bus.set_interrupt_line(3, turn == 10),
    ];
    for request in requests {
        in_each_engine(Model::M68000, |cpu| {
            hook(cpu, request);
            let [next] = hot_loop!(cpu, [next] { Move.Word(D7, Absolute(FREE)); next: Add.Long(1, D0); });
            assemble!(cpu, ROUTINE, [] {
                Move.Word(0, Absolute(FREE));
                Add.Long(D0, D1);
                Move.Long(longword_isa::Operand::Displacement(2, A7), D2);
                Rte();
            });
            set_vector(cpu, Vector::autovector(3), ROUTINE);
            cpu.set_sr(0x2000);
            run_program(cpu);
            assert_eq!([D0, D1, D2].map(|name| cpu.register(name)), [HOT, HOT - 10, next]);
        });
    }
}

#[test]
fn a_device_ends_the_slice_with_the_rest_of_the_budget_exact() {
    in_each_engine(Model::M68000, |cpu| {
        hook(cpu, |bus, turn| {
            if turn % 100 == 1 {
                bus.stop()
            }
        });
        let [next] = hot_loop!(cpu, [next] { Move.Word(D7, Absolute(FREE)); next: Add.Long(1, D0); });
        for (turn, used) in [(201, 1 + 4 * 99 + 1), (101, 400), (1, 400)] {
            assert_eq!(cpu.run_for(1000), Stop::Requested);
            assert_eq!((cpu.pc(), cpu.register(D7), cpu.budget_left()), (next, turn, 1000 - used));
        }
        assert_exits(cpu.run());
    });
}

#[test]
fn a_device_switches_the_bank_that_the_next_instruction_reads() {
    in_each_engine(Model::M68000, |cpu| {
        cpu.map_mirror(WINDOW, 0x1000, DATA, 0x1000).unwrap();
        cpu.write_long(DATA, 1).unwrap();
        cpu.write_long(DATA + 0x1000, 1000).unwrap();
        hook(cpu, |bus, turn| bus.switch_bank(WINDOW, DATA + turn % 2 * 0x1000).unwrap());
        cpu.set_register(A0, WINDOW);
        hot_loop!(cpu, [] {
            Add.Long(Indirect(A0), D0);
            Move.Word(D7, Absolute(FREE));
            Add.Long(Indirect(A0), D1);
            Add.Long(Absolute(WINDOW), D2);
        });
        run_program(cpu);
        let sum = HOT / 2 * 1001;
        assert_eq!([D0, D1, D2].map(|name| cpu.register(name)), [sum - 999, sum, sum]);
    });
}

#[test]
fn a_device_switches_the_bank_that_is_running() {
    in_each_engine(Model::M68000, |cpu| {
        cpu.map_mirror(WINDOW, 0x1000, DATA, 0x1000).unwrap();
        assemble!(cpu, DATA, [] { Move.Word(D7, Absolute(FREE)); Add.Long(1, D0); Rts(); });
        assemble!(cpu, DATA + 0x1000, [] { Move.Word(D7, Absolute(FREE)); Add.Long(1, D1); Rts(); });
        hook(cpu, |bus, turn| bus.switch_bank(WINDOW, DATA + u32::from(turn % 3 == 1) * 0x1000).unwrap());
        hot_loop!(cpu, [] { Jsr(Absolute(WINDOW)); });
        run_program(cpu);
        assert_eq!((cpu.register(D0), cpu.register(D1)), (HOT / 3 * 2, HOT / 3));
    });
}

#[test]
fn a_device_lays_rom_over_ram_and_takes_it_away() {
    in_each_engine(Model::M68000, |cpu| {
        cpu.map_rom(WINDOW, &[0, 0, 0, 1]).unwrap();
        hook(cpu, |bus, turn| match turn {
            20 => bus.map_mirror(DATA, 0x1000, WINDOW, 0x1000).unwrap(),
            10 => bus.unmap(DATA).unwrap(),
            _ => {}
        });
        cpu.set_register(A0, DATA);
        hot_loop!(cpu, [] {
            Move.Word(D7, Absolute(FREE));
            Add.Long(Indirect(A0), D0);
            Add.Long(1, Absolute(DATA + 4));
        });
        run_program(cpu);
        assert_eq!((cpu.register(D0), cpu.read_long(DATA + 4).unwrap()), (10, HOT - 10));
    });
}

#[test]
fn a_device_that_unmaps_itself_lives_until_it_has_returned() {
    in_each_engine(Model::M68040, |cpu| {
        let token = Arc::new(());
        let owner = Arc::downgrade(&token);
        let probe = owner.clone();
        hook(cpu, move |bus, turn| {
            if turn == 10 {
                bus.unmap(FREE).unwrap();
            }
            assert!(probe.upgrade().is_some_and(|alive| Arc::ptr_eq(&alive, &token)));
        });
        let [store] = hot_loop!(cpu, [store] { store: Move.Word(D7, Absolute(FREE)); });
        assert_eq!(run_to_fault(cpu, Vector::BUS_ERROR), (store, FREE, AccessKind::Write));
        assert_eq!((cpu.register(D7), owner.strong_count()), (9, 0));
    });
}

#[test]
fn a_device_that_changes_the_map_and_then_panics_leaves_the_cpu_usable() {
    in_each_engine(Model::M68040, |cpu| {
        hook(cpu, |bus, turn| {
            if turn == 10 {
                bus.unmap(FREE).unwrap();
                bus.map_mirror(FREE, 0x1000, DATA, 0x1000).unwrap();
                panic!("the device broke");
            }
        });
        hot_loop!(cpu, [] { Move.Word(D7, Absolute(FREE)); });
        assert!(catch_unwind(AssertUnwindSafe(|| cpu.run())).is_err());
        run_program(cpu);
        assert_eq!(cpu.read_word(DATA).unwrap(), 1);
    });
}
