//! Where watchpoints and hooks meet calls, traces, flushes and devices.

use longword::{AccessKind, Watch};

use crate::support::*;

fn log(cpu: &mut Cpu) -> Action {
    let pc = cpu.pc();
    cpu.data_mut::<Vec<u32>>().unwrap().push(pc);
    Action::Resume
}

#[test]
fn a_handler_that_calls_the_guest_is_not_told_of_the_next_hit_in_that_call() {
    let mut cpu = machine(Model::M68040);
    cpu.set_data(Vec::<u32>::new());
    assemble!(cpu, ROUTINE, [] { Rts(); });
    let [after] = assemble!(cpu, START, [after] { Add.Long(1, Absolute(DATA)); after: Trap(EXIT); });
    cpu.watch(DATA, 4, Watch::Accesses, |cpu, hit| {
        log(cpu);
        assert_eq!(cpu.call(ROUTINE), Ok(()));
        if hit.access.kind == AccessKind::Write { Action::Stop } else { Action::Resume }
    })
    .unwrap();
    assert!(matches!(cpu.run(), Stop::Watchpoint(_)));
    assert_eq!(cpu.data(), Some(&vec![after; 2]));
}

#[test]
fn a_block_goes_on_through_a_reset_a_flush_and_a_trace_of_branches() {
    for status in [0x2700, 0x6700] {
        let mut cpu = machine(Model::M68020);
        cpu.set_data(Vec::<u32>::new());
        // nop; reset; movec d0,cacr; nop
        cpu.write(START, &[0x4e, 0x71, 0x4e, 0x70, 0x4e, 0x7b, 0, 2, 0x4e, 0x71]).unwrap();
        cpu.set_sr(status);
        cpu.on_block(START, 10, log).unwrap();
        cpu.run_for(4);
        assert_eq!((cpu.pc(), cpu.data()), (START + 10, Some(&vec![START])), "with SR {status:#x}");
    }
}

/// AArch64 keeps pointers to flat memory in the registers that a device's access looks for its windows in.
#[test]
fn a_device_is_reached_between_accesses_to_flat_memory() {
    in_each_engine(Model::M68040, |cpu| {
        cpu.map_device(FREE, 4, Constant(7)).unwrap();
        // As a window, these bytes would hold the device's address.
        cpu.write(DATA, &[0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0, 0, 0, 0, 0].repeat(0x800)).unwrap();
        [(A0, DATA), (A1, DATA + 16), (A2, FREE)]
            .into_iter()
            .for_each(|(to, value)| cpu.set_register(to, value));
        hot_loop!(cpu, [] {
            Add.Long(longword_isa::Operand::Displacement(4, A0), D0);
            Add.Long(longword_isa::Operand::Displacement(4, A1), D0);
            Add.Long(Indirect(A2), D0);
        });
        run_program(cpu);
        assert_eq!(cpu.register(D0), 5 * HOT);
    });
}

#[cfg(all(unix, target_pointer_width = "64"))]
#[test]
#[allow(unsafe_code)]
fn a_test_and_set_in_a_shared_space_reads_once() {
    let space = longword::AddressSpace::new().unwrap();
    // SAFETY: the range belongs to the space, and is mapped before it is granted.
    unsafe {
        assert_eq!(
            libc::mprotect(space.pointer(0).cast(), RAM_BYTES as usize, libc::PROT_READ | libc::PROT_WRITE),
            0
        );
        space.set_permission(0, RAM_BYTES, longword::Permission::ReadWrite);
    }
    let mut cpu = Cpu::in_space(Model::M68040, &space).unwrap();
    prepare(&mut cpu);
    cpu.set_data(Vec::<AccessKind>::new());
    assemble!(cpu, START, [] { Tas.Byte(Absolute(DATA)); Trap(EXIT); });
    cpu.watch(DATA, 1, Watch::Accesses, |cpu, hit| {
        cpu.data_mut::<Vec<AccessKind>>().unwrap().push(hit.access.kind);
        Action::Resume
    })
    .unwrap();
    run_program(&mut cpu);
    assert_eq!(cpu.data(), Some(&vec![AccessKind::Read, AccessKind::Write]));
}
