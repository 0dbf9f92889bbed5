//! Paged memory asks nothing of the process that it runs in.
#![allow(unsafe_code)]

use libc::{SIGBUS, SIGFPE, SIGSEGV, c_int};

use crate::children::*;
use crate::support::*;

/// The engines that have paged memory.
fn configs() -> impl Iterator<Item = Config> {
    engines(Model::M68040).into_iter().take(3)
}

/// A CPU with a hot loop that reads RAM, divides by one, and calls the host.
fn warm(config: Config, on_each_turn: fn()) -> Cpu {
    let mut cpu = machine(config);
    cpu.map_device(FREE, 2, Constant(1)).unwrap();
    cpu.on_exception(Vector::A_LINE, move |_, _| {
        on_each_turn();
        Action::Resume
    });
    hot_loop!(cpu, [] { Add.Word(Indirect(A0), D0); Divu.Word(D1, D2); LineA(0); Add.Long(1, Absolute(DATA)); });
    cpu.set_register(D1, 1);
    run_program(&mut cpu);
    assert_eq!(cpu.stats().native_entries > 0, cpu.engine() == Engine::Native, "native code ran");
    cpu
}

/// Has the hot loop do all that would be a host fault in flat memory.
fn meet_a_device_and_faults(cpu: &mut Cpu) {
    cpu.set_register(A0, FREE);
    run_program(cpu);
    assert_eq!(cpu.register(D0), HOT);
    for (address, divisor, vector) in [(0, 0, Vector(5)), (2 * FREE, 1, Vector::BUS_ERROR)] {
        cpu.set_register(A0, address);
        cpu.set_register(D1, divisor);
        cpu.set_pc(START);
        stop_at(cpu, vector);
        assert!(matches!(cpu.run(), Stop::Exception(exception) if exception.vector == vector));
    }
}

fn handlers() -> Vec<usize> {
    // SAFETY: this only asks, and zeros are a valid `sigaction`.
    let handler = |signal| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    };
    (1..32).map(handler).collect()
}

#[test]
fn no_signal_handler_is_installed() {
    in_children(configs(), |config| {
        let before = handlers();
        meet_a_device_and_faults(&mut warm(config, || {}));
        assert_eq!(handlers(), before);
    });
}

#[test]
fn a_crash_reporter_that_comes_later_hears_nothing_of_the_guest() {
    extern "C" fn report(_: c_int) {
        std::process::abort();
    }
    in_children(configs(), |config| {
        let mut cpu = warm(config, || {});
        for signal in [SIGSEGV, SIGBUS, SIGFPE] {
            // SAFETY: the handler has the right signature.
            unsafe { libc::signal(signal, report as *const () as usize) };
        }
        meet_a_device_and_faults(&mut cpu);
    });
}

#[test]
fn a_thread_may_block_every_signal_between_runs() {
    in_children(configs(), |config| {
        let mut cpu = warm(config, || {});
        // SAFETY: the set is filled before it is used.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::sigfillset(&mut set);
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
            meet_a_device_and_faults(&mut cpu);
            libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut set);
            assert_eq!(libc::sigismember(&set, SIGSEGV), 1);
        }
    });
}

#[test]
fn the_gs_register_stays_the_hosts() {
    const ARCH_SET_GS: c_int = 0x1001;
    const ARCH_GET_GS: c_int = 0x1004;
    const BASE: usize = 0x1234_5000;
    fn assert_unchanged() {
        let mut base = 0_usize;
        // SAFETY: the kernel writes one word.
        unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_GET_GS, &raw mut base) };
        assert_eq!(base, BASE);
    }
    in_children(configs(), |config| {
        // SAFETY: neither Rust nor the C library uses GS.
        unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, BASE) };
        meet_a_device_and_faults(&mut warm(config, assert_unchanged));
        assert_unchanged();
    });
}

#[test]
fn after_a_plain_fork_each_side_has_its_own_memory_and_code() {
    in_children(configs(), |config| {
        let mut cpu = warm(config, || {});
        // SAFETY: the only other thread waits for this one.
        let child = unsafe { libc::fork() };
        if child == 0 {
            run_program(&mut cpu);
            hot_loop!(cpu, [] { Add.Long(5, Absolute(DATA)); });
            run_program(&mut cpu);
            // SAFETY: this ends the child.
            unsafe { libc::_exit(if cpu.read_long(DATA).ok() == Some(7 * HOT) { FINISHED } else { 1 }) };
        }
        let mut status = 0;
        // SAFETY: the child is ours.
        assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
        assert_eq!(libc::WEXITSTATUS(status), FINISHED);
        run_program(&mut cpu);
        assert_eq!(cpu.read_long(DATA).unwrap(), 2 * HOT);
    });
}

#[test]
fn a_cpu_reserves_little_more_than_its_code_cache_and_gives_it_back() {
    in_children(configs(), |config| {
        let before = kibibytes("VmSize");
        for _ in 0..50 {
            let _cpu = warm(config.clone().cache_bytes(1 << 20), || {});
            let reserved = kibibytes("VmSize").saturating_sub(before);
            assert!(reserved < 8 << 10, "{reserved} KiB");
        }
    });
}
