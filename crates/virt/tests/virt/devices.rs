//! The controller, the clocks, the console and the interrupts.

use std::thread;
use std::time::SystemTime;

use longword_isa::{Op, Size};
use longword_virt::Ending;

use crate::guest::{CODE, Guest, PICS, POWER, RTC, TIMER, TTY};
use crate::support::Rig;

const CLOCK_PIC: u32 = PICS + 0x5000;

#[test]
fn the_controller_ends_the_run_at_once() {
    for (command, ending) in [(1, Ending::Reset), (2, Ending::PowerOff), (3, Ending::Panic)] {
        let mut rig =
            Rig::new(&Guest::new().write(POWER, 0).print("a").write(POWER, command).print("b").finish());
        assert_eq!((rig.run(), rig.output()), (ending, b"a".to_vec()));
    }
}

#[test]
fn the_controller_offers_power_control() {
    assert_eq!(Rig::new(&Guest::new().record(POWER - 4).finish()).records(), [1]);
}

#[test]
fn an_interrupt_controller_counts_its_pending_lines() {
    let mut guest = Guest::new();
    for clock in [TIMER, RTC] {
        guest.write(clock + 0x10, 1).write(clock + 0xc, 0).write(clock + 8, 0);
    }
    guest.record(CLOCK_PIC).write(CLOCK_PIC + 0x10, 2).sleep(6).record(CLOCK_PIC);
    guest.write(CLOCK_PIC + 0x10, 1).record(CLOCK_PIC).record(CLOCK_PIC + 4);
    assert_eq!(Rig::new(&guest.finish()).records(), [0, 1, 2, 3]);
}

#[test]
fn a_cpu_that_can_never_go_on_ends_the_run() {
    let mut stuck = Guest::new();
    stuck.code.emit(Op::Stop, Size::Unsized, 0x2700);
    assert!(matches!(Rig::new(&stuck.finish()).run(), Ending::Stuck(CODE..)));

    let mut stackless = Guest::new();
    stackless.code.bytes(&[0x2e, 0x7c, 0x70, 0, 0, 0, 0x4e, 0x75]); // movea.l #$70000000,sp; rts
    assert!(matches!(Rig::new(&stackless.finish()).run(), Ending::DoubleFault(_)));
}

#[test]
fn another_thread_can_quit_a_guest_that_sleeps_or_spins() {
    for wait in [Guest::sleep, Guest::spin] {
        let mut rig = Rig::new(&wait(Guest::new().print("a"), 1).finish());
        let handle = rig.machine.handle();
        let seen = rig.watch();
        let quitter = thread::spawn(move || {
            while !seen() {
                thread::yield_now();
            }
            handle.quit();
        });
        assert_eq!(rig.machine.run().unwrap(), Ending::Quit);
        quitter.join().unwrap();
    }
}

#[test]
fn an_alarm_interrupts_a_guest_that_sleeps_or_spins_and_never_early() {
    const ALARM: u32 = 20_000_000;
    for (clock, line, wait) in
        [(TIMER, 1, Guest::sleep as fn(&mut Guest, u32) -> &mut Guest), (RTC, 2, Guest::spin)]
    {
        let mut guest = Guest::new();
        guest.write(clock + 4, 5).write(clock, 0).write(clock + 0x10, 1).write(CLOCK_PIC + 0x10, line);
        guest.write(clock + 0xc, 5).write(clock + 8, ALARM);
        wait(&mut guest, 6).record(clock).record(clock + 4).record(clock + 0x18).record(CLOCK_PIC + 4);
        guest.write(CLOCK_PIC + 0xc, line).record(CLOCK_PIC + 4).write(CLOCK_PIC + 0x10, line);
        guest.record(CLOCK_PIC + 4).write(clock + 0x1c, 1).record(CLOCK_PIC + 4);
        let records = Rig::new(&guest.finish()).records();
        assert!((records[1], records[0]) >= (5, ALARM), "{records:?}");
        assert_eq!(records[2..], [0, line, 0, line, 0]);
    }
}

#[test]
fn the_furthest_alarm_can_be_set_and_cleared() {
    let mut guest = Guest::new();
    guest.write(RTC + 0xc, !0).write(RTC + 8, !0).record(RTC + 0x18).record(RTC + 0xc);
    assert_eq!(Rig::new(&guest.write(RTC + 0x14, 1).record(RTC + 0x18).finish()).records(), [1, !0, 0]);
}

#[test]
fn the_clock_tells_the_date() {
    let seconds = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (before, records) =
        (seconds(), Rig::new(&Guest::new().record(RTC).record(RTC + 4).finish()).records());
    let found = (u64::from(records[1]) << 32 | u64::from(records[0])) / 1_000_000_000;
    assert!((before..=seconds() + 1).contains(&found), "{found} after {before}");
}

#[test]
fn more_input_than_any_buffer_holds_arrives_in_order() {
    let input: Vec<u8> = (0..1_200_000_u32).map(|index| (index % 251) as u8).chain([255]).collect();
    let mut rig = Rig::new(&Guest::new().echo_until(255).finish());
    let handle = rig.machine.handle();
    thread::scope(|scope| {
        scope.spawn(|| input.chunks(10_000).all(|chunk| handle.send(chunk)));
        let ending = rig.run();
        handle.quit();
        assert_eq!(ending, Ending::PowerOff);
    });
    assert!(rig.output() == input);
}

#[test]
fn input_that_the_driver_leaves_is_offered_again() {
    let mut guest = Guest::new();
    guest.write(PICS + 0x10, 1 << 31).write(TTY + 8, 1).sleep(1).record(TTY + 4).sleep(1).record(TTY + 4);
    let mut rig = Rig::new(&guest.finish());
    rig.machine.handle().send(b"abc");
    assert_eq!(rig.records(), [3, 3]);
}

#[test]
fn a_console_buffer_outside_ram_moves_nothing() {
    let mut guest = Guest::new();
    for address in [4 << 20, (4 << 20) - 1, TTY, !0] {
        guest.write(TTY + 0x10, address).write(TTY + 0x14, !0).write(TTY + 8, 2).write(TTY + 8, 3);
    }
    let mut rig = Rig::new(&guest.record(TTY + 4).finish());
    rig.machine.handle().send(b"abc");
    assert_eq!((rig.records(), rig.output()), (vec![3], vec![]));
}
