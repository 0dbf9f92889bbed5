//! Public instruction vectors, run by `LONGWORD_VECTORS=DIR cargo test -p longword --test vectors -- --ignored`.
//!
//! `DIR` holds `68000/` and `68030/`. `docs/cpu.md` lists the cases that are left out. `LONGWORD_EVERY=N` runs only
//! every Nth case, for a slow host.

mod captures;
mod single_steps;
#[path = "../cpu/tier.rs"]
mod tier;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use flate2::read::MultiGzDecoder;
use serde_json::Value;

/// Every line of every `.jsonl.gz` file in one folder of the set, with its file's name.
fn records(folder: &str) -> impl Iterator<Item = (String, Value)> {
    let root =
        std::env::var_os("LONGWORD_VECTORS").expect("LONGWORD_VECTORS must name the folder of vectors");
    // Cargo runs a test in its package's folder, but a relative path is meant from the workspace.
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(root).join(folder);
    let entries = fs::read_dir(&folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let every = std::env::var("LONGWORD_EVERY").map_or(1, |every| every.parse().unwrap());
    paths.into_iter().flat_map(move |path| {
        let name = path.file_name().unwrap().to_string_lossy().strip_suffix(".jsonl.gz").map(str::to_owned);
        name.into_iter().flat_map(move |name| {
            let lines = BufReader::new(MultiGzDecoder::new(File::open(&path).unwrap())).lines();
            let lines = lines.map(Result::unwrap).filter(|line| !line.trim().is_empty()).step_by(every);
            lines.map(move |line| (name.clone(), serde_json::from_str(&line).unwrap()))
        })
    })
}

fn number(value: &Value) -> u32 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a number")) as u32
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// What is wrong with one case.
#[derive(Default)]
struct Differences(Vec<String>);

impl Differences {
    fn compare(&mut self, what: impl std::fmt::Display, found: u32, expected: u32) {
        if found != expected {
            self.0.push(format!("{what} is {found:x}, not {expected:x}"));
        }
    }
}

#[derive(Default)]
struct Tally {
    cases: usize,
    left_out: usize,
    failures: BTreeMap<String, Vec<String>>,
}

impl Tally {
    fn record(&mut self, group: impl FnOnce() -> String, name: &str, differences: Differences) {
        if !differences.0.is_empty() {
            self.failures.entry(group()).or_default().push(format!("{name}: {}", differences.0.join("; ")));
        }
    }

    fn conclude(&self, title: &str) {
        for (group, failures) in &self.failures {
            println!("{group}: {} failed", failures.len());
            failures.iter().take(3).for_each(|failure| println!("    {failure}"));
        }
        let failed: usize = self.failures.values().map(Vec::len).sum();
        println!("{title}: {} cases run, {} left out, {failed} failures", self.cases, self.left_out);
        assert!(failed == 0 && self.cases > 0);
    }
}
