//! Snapshots of host code, so that worse code shows in a diff.

use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use longword_isa::decode;

use crate::{Action, Config, Cpu, Model, Optimisation, Register, Vector};

const START: u32 = 0x1000;
const RTS: u16 = 0x4e75;
const MOVEQ_0_D7: u16 = 0x7e00;
const TRAP_1: u16 = 0x4e41;

struct Listing {
    text: String,
    host_instructions: usize,
}

fn config() -> Config {
    let mut config = Config::new(Model::M68040).native_threshold(u32::MAX);
    (config.exact_fault_flags, config.host_has_jump_erratum) = (false, false);
    config
}

/// The native code for `words`, without its rarely run exits, after the interpreter has called them once.
fn translate(config: Config, words: &[u16]) -> Listing {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    let mut cpu = Cpu::new(config).unwrap();
    cpu.map_ram(0, 0x10000).unwrap();
    cpu.write(START, &bytes).unwrap();
    cpu.answer_trap(0, 333, 0);
    cpu.on_exception(Vector::trap(1), |_, _| Action::Stop);
    Register::ALL[8..].iter().for_each(|&register| cpu.set_register(register, 0x8000));
    _ = cpu.call(START);

    let (sender, receiver) = std::sync::mpsc::channel();
    cpu.on_translation(move |pieces| {
        let mut listing = Listing { text: String::new(), host_instructions: 0 };
        let mut formatter = IntelFormatter::new();
        formatter.options_mut().set_branch_leading_zeros(false);
        for piece in pieces {
            let Some(address) = piece.guest_address else { continue };
            let guest = decode(Model::M68040, address, &bytes[(address - START) as usize..]).unwrap();
            let mut left = guest.to_string();
            let offset = piece.host_address - pieces[0].host_address;
            for instruction in Decoder::with_ip(64, piece.code, offset, DecoderOptions::NONE) {
                write!(listing.text, "{:32}{:3x}  ", std::mem::take(&mut left), instruction.ip()).unwrap();
                formatter.format(&instruction, &mut listing.text);
                listing.text.push('\n');
                listing.host_instructions += 1;
            }
            if !left.is_empty() {
                writeln!(listing.text, "{left}").unwrap();
            }
        }
        sender.send(listing).unwrap();
    });
    cpu.translate(START).expect("this host has a back end");
    receiver.recv().unwrap()
}

/// One block, as in Hostetter's listings. Both ways out of it go on to code that sets the flags afresh.
fn block(words: &[u16]) -> Listing {
    translate(config().without(Optimisation::Regions), &[words, &[MOVEQ_0_D7, MOVEQ_0_D7, TRAP_1]].concat())
}

#[test]
fn four_pushes_move_the_stack_pointer_once() {
    let listing = block(&[0x4878, 1, 0x4878, 2, 0x4878, 3, 0x4878, 4, 0x6002]);
    assert_snapshot("four_pea", &listing.text);
}

#[test]
fn solarian_is_shorter_than_the_papers_22_instructions() {
    let listing = block(&[
        0x522c, 1, 0x203c, 0, 0, 0x1014, 0x4840, 0x4240, 0x4840, 0xe580, 0x41ed, 0xcb6a, 0xd1c0, 0x2050,
        0x203c, 0, 0, 0x102c, 1, 0xb050, 0x6502,
    ]);
    assert!(listing.host_instructions < 22, "{}", listing.text);
    assert_snapshot("solarian", &listing.text);
}

#[test]
fn pagemaker_is_shorter_than_the_papers_15_instructions() {
    let listing =
        block(&[0x243c, 0, 0, 0x1400, 0xe148, 0x8440, 0x2002, 0x4842, 0x8082, 0x2408, 0xe20a, 0x6402]);
    assert!(listing.host_instructions < 15, "{}", listing.text);
    assert_snapshot("pagemaker", &listing.text);
}

#[test]
fn a_trap_that_is_answered_in_advance_is_one_load() {
    assert_snapshot("answered_trap", &translate(config(), &[0x203c, 0, 333, 0x4e40, 0x2040, RTS]).text);
}

#[test]
fn a_comparison_of_64_bits_stays_in_the_hosts_flags() {
    // sub.l d3,d1; subx.l d2,d0; and then bhi or bgt.
    let [unsigned, signed] = [0x6202, 0x6e02].map(|branch| block(&[0x9283, 0x9182, branch]).text);
    assert_snapshot("wide_comparison", &format!("{unsigned}\n{signed}"));
}

#[test]
fn each_optimisation_changes_the_code_that_it_is_for() {
    for &optimisation in Optimisation::ALL {
        use Optimisation::*;
        let words: &[u16] = match optimisation {
            FlagLiveness => &[0xd081, 0xb280, 0xe589, 0xd282, RTS],
            LazyOffsets => &[0x2018, 0x2218, 0x5888, RTS],
            LazySwaps => &[0x2290, 0x0c92, 0, 5, 0x57c1, 0x2001, RTS],
            Forwarding => &[0x2e00, 0xe58f, 0x2f07, 0x205f, RTS],
            Regions | QuietLoops | LoopAlignment => &[0x7003, 0xd280, 0x5380, 0x66fa, RTS],
            Pruning => &[0x4a80, 0x6702, 0x5280, 0x2200, RTS],
            Layout => &[0x7009, 0x0c40, 5, 0x6602, 0x7201, 0x51c8, 0xfff6, RTS],
            Inlining => &[0x6102, RTS, 0x7001, RTS],
            GuessedTargets => &[0x43fa, 6, 0x4e91, RTS, 0x7001, RTS],
            KnownConstants => &[0x7211, 0xe2a8, 0x4282, 0x1410, 0xd082, RTS],
            ReturnStack => &[0x2001, RTS],
            JumpAlignment => {
                &[0x263c, 0, 1, 0x263c, 0, 2, 0x7603, 0x7604, 0x7605, 0xb081, 0x6702, 0x7000, 0x7000, RTS]
            }
            X87 => &[
                0xf210, 0x5400, 0xf200, 0x0423, 0xf211, 0x7400, 0xf200, 0x0438, 0xf292, 4, 0x7000, 0x7000,
                RTS,
            ],
        };
        let mut config = config();
        config.host_has_jump_erratum = optimisation == JumpAlignment;
        if !matches!(optimisation, Pruning | Layout) {
            config = config.without(Pruning);
        }
        let [with, without] =
            [config.clone(), config.without(optimisation)].map(|config| translate(config, words).text);
        assert_ne!(with, without, "{}", optimisation.name());
        assert_snapshot(optimisation.name(), &format!("with:\n{with}\nwithout:\n{without}"));
    }
}

fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}
