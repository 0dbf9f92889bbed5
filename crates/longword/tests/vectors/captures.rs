//! Results captured on a real 68030.

use longword::{Action, Config, Cpu, Model, Register, Stop, Vector};
use serde_json::Value;

use crate::tier::{Tier, bytes};
use crate::{Differences, Tally, list, number, records};

/// Each of these has its own mebibyte, after the scratch area's.
const CODE: u32 = 1 << 20;
const STACK: u32 = 2 << 20;

fn hexadecimal(value: &Value) -> Vec<u8> {
    bytes(value.as_str().unwrap())
}

/// Runs `code` to its end, or to an exception, whose vector it gives.
fn execute(tier: Tier, cpu: &mut Cpu, address: u32, code: &[u8]) -> Result<u32, Stop> {
    cpu.write(address, code).unwrap();
    cpu.set_pc(address);
    let end = address + code.len() as u32;
    cpu.set_breakpoint(end);
    match tier.run(cpu, |pc| pc == end) {
        Stop::Breakpoint => Ok(0),
        Stop::Exception(exception) => Ok(exception.vector.0.into()),
        other => Err(other),
    }
}

fn run(tier: Tier, row: &Value) -> Differences {
    let mut cpu = Cpu::new(tier.configure(Config::new(Model::M68030))).unwrap();
    let scratch = number(&row["scratch_base"]);
    let origin = scratch & !0xfffff;
    cpu.map_ram(origin, 3 << 20).unwrap();
    (0..=u8::MAX).for_each(|vector| cpu.on_exception(Vector(vector), |_, _| Action::Stop));
    cpu.write(scratch, &hexadecimal(&row["scratch"])).unwrap();
    // The captures were all made in supervisor mode.
    cpu.set_sr(0x2700);
    cpu.set_register(Register::A6, scratch);
    cpu.set_register(Register::SP, origin + STACK + 0x8000);

    let mut differences = Differences::default();
    let outcome = execute(tier, &mut cpu, origin + CODE, &hexadecimal(&row["setup"])).and_then(|vector| {
        differences.compare("the setup's vector", vector, 0);
        cpu.set_sr(cpu.sr() & 0xff00 | row["ccr_before"].as_u64().unwrap_or(0) as u16);
        execute(tier, &mut cpu, origin + CODE + 0x8000, &hexadecimal(&row["code"]))
    });
    match outcome {
        Ok(vector) => differences.compare("the vector", vector, number(&row["vector"])),
        Err(stop) => differences.0.push(stop.to_string()),
    }
    let after = &row["final"];
    if after.is_null() {
        return differences;
    }
    tier.confirm(&cpu);
    for (register, expected) in
        Register::ALL.into_iter().zip(list(&after["d"]).iter().chain(list(&after["a"])))
    {
        differences.compare(register, cpu.register(register), number(expected));
    }
    differences.compare("ccr", u32::from(cpu.sr()) & 0x1f, number(&after["ccr"]));
    for (address, expected) in (scratch..).zip(hexadecimal(&after["scratch"])) {
        let found = cpu.slice(address, 1).unwrap()[0];
        differences.compare(
            format_args!("scratch byte {}", address - scratch),
            found.into(),
            expected.into(),
        );
    }
    differences
}

#[test]
#[ignore = "needs the vectors, at LONGWORD_VECTORS"]
fn the_68030_agrees_with_the_chip() {
    let mut tally = Tally::default();
    for (file, row) in records("68030") {
        let name = row["name"].as_str().unwrap();
        if row["portable"] != true && !name.starts_with("EXC:") {
            tally.left_out += 1;
            continue;
        }
        tally.cases += 1;
        for tier in Tier::ALL {
            tally.record(
                || format!("{file}, {}, {tier:?}", name.split(' ').next().unwrap()),
                name,
                run(tier, &row),
            );
        }
    }
    tally.conclude("68030 captures");
}
