//! `--strace`: a line for each system call and each signal.

use std::io;

use super::{Call, GROUPS};
use crate::errno::{RESTART, Result};
use crate::report;

const RETURN_ADDRESSES: [&str; 5] = ["brk", "mmap", "mmap2", "mremap", "shmat"];
const MAY_NOT_RETURN: [&str; 4] = ["exit", "exit_group", "execve", "execveat"];

pub fn signature(number: u32) -> Option<&'static str> {
    GROUPS.iter().find_map(|group| (group.signature)(number))
}

fn show_arguments<'a>(call: &Call, kinds: impl Iterator<Item = &'a str>) -> String {
    let mut words = call.words.into_iter();
    let mut next = || words.next().unwrap_or(0);
    let show = |kind| match (kind, next()) {
        ("int" | "dirfd", word) => word.cast_signed().to_string(),
        ("uint" | "id16", word) => word.to_string(),
        ("wide", high) => (i64::from(high.cast_signed()) << 32 | i64::from(next())).to_string(),
        ("source" | "sink", 0) => format!("NULL, {}", next()),
        ("source" | "sink", address) => format!("{address:#x}, {}", next()),
        ("hex" | "oct", 0) => "0".into(),
        ("oct", word) => format!("0{word:o}"),
        (_, 0) => "NULL".into(),
        ("text" | "name" | "path" | "link" | "target" | "entry", word)
            if call.memory.read_path(word).is_ok() =>
        {
            format!("{:?}", call.memory.read_path(word).unwrap_or_default())
        }
        (_, word) => format!("{word:#x}"),
    };
    kinds.map(show).collect::<Vec<_>>().join(", ")
}

pub fn dispatch(call: &mut Call) -> Result {
    let unknown = format!("syscall_{} hex hex hex hex hex hex", call.number);
    let mut signature = signature(call.number).unwrap_or(&unknown).split(' ');
    let name = signature.next().unwrap_or_default();
    let text = format!("{name}({})", show_arguments(call, signature));
    if MAY_NOT_RETURN.contains(&name) {
        report::line(format_args!("{} {text}", call.thread.id.get()));
    }
    let outcome = call.dispatch();
    let result = match outcome {
        Ok(_) if MAY_NOT_RETURN.contains(&name) => return outcome,
        Ok(address) if RETURN_ADDRESSES.contains(&name) => format!("{address:#x}"),
        Ok(value) => value.cast_signed().to_string(),
        Err(RESTART) => "? (to be restarted after a signal)".into(),
        Err(errno) => {
            let message = io::Error::from(errno).to_string();
            format!("-1 errno={} ({})", errno.0, message.split(" (os error").next().unwrap_or_default())
        }
    };
    report::line(format_args!("{} {text} = {result}", call.thread.id.get()));
    outcome
}
