//! Watchpoints, code hooks and snapshots, for some of the random programs.

use longword::{Action, Cpu, Hit, Snapshot, Watch};

use crate::board::{self, Board};
use crate::program::{CODE, Random};
use crate::{Case, Observation, Observer, observe};

pub type Event = (Option<Hit>, Observation);

#[derive(Default)]
pub struct Analysis {
    events: Vec<Event>,
    /// The start, with what could be seen of it.
    start: Option<(Snapshot, Vec<u8>, Vec<u8>)>,
}

fn note(cpu: &mut Cpu, hit: Option<Hit>) -> Action {
    let observation = observe(cpu, None);
    cpu.data_mut::<Observer>().unwrap().analysis.events.push((hit, observation));
    Action::Resume
}

impl Analysis {
    pub fn attach(cpu: &mut Cpu, case: &Case, random: &mut Random) -> Self {
        let random = &mut Random(random.0 ^ 1);
        if case.exact_fault_flags && random.one_in(4) {
            for _ in 0..3 {
                let watch = random.pick(&[Watch::Reads, Watch::Writes, Watch::Accesses]);
                cpu.watch(random.address(), random.pick(&[1, 4, 64, 600]), watch, |cpu, hit| {
                    note(cpu, Some(*hit))
                })
                .unwrap();
            }
            let (start, length) = (CODE + random.next() % 256, 1 + random.next() % 64);
            let hook = |cpu: &mut Cpu| note(cpu, None);
            if random.one_in(2) {
                cpu.on_instruction(start, length, hook)
            } else {
                cpu.on_block(start, length, hook)
            }
            .unwrap();
        }
        // A snapshot does not hold which bank is shown.
        let start = (case.board != Board::Banked && random.one_in(4)).then(|| cpu.snapshot().ok()).flatten();
        Self { events: Vec::new(), start: start.map(|snapshot| (snapshot, cpu.save(), board::contents(cpu))) }
    }

    pub fn finish(cpu: &mut Cpu) -> Vec<Event> {
        let Self { events, start } = std::mem::take(&mut cpu.data_mut::<Observer>().unwrap().analysis);
        if let Some((snapshot, registers, contents)) = start {
            cpu.rewind(&snapshot).unwrap();
            assert!(
                cpu.save() == registers && board::contents(cpu) == contents,
                "the rewind has missed something"
            );
        }
        events
    }
}
