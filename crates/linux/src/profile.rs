//! `--perf-map` and `--hot-code`: records of native code as it is made.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use longword::{Cpu, Model, Piece};
use longword_debug::perf;

use crate::crash::instruction_at;
use crate::process::Process;
use crate::settings::Launch;
use crate::symbols::Symbols;

/// A file is open only while it is written, since the descriptors are the guest's.
fn append(path: &Path, text: &str, flags: i32) -> io::Result<()> {
    File::options().append(true).create(true).custom_flags(flags).open(path)?.write_all(text.as_bytes())
}

/// Empties the files, or tells which one cannot be written.
pub fn start(launch: &mut Launch) -> Result<(), (PathBuf, io::Error)> {
    if let Some(path) = &mut launch.hot_code {
        *path = append(path, "", libc::O_TRUNC)
            .and_then(|()| std::path::absolute(&path))
            .map_err(|error| (path.clone(), error))?;
    }
    if launch.perf_map {
        perf::start().map_err(|error| (perf::path(), error))?;
    }
    Ok(())
}

pub fn observe(process: &'static Process, cpu: &mut Cpu) {
    let (launch, model, mut symbols) = (&process.launch, cpu.model(), Symbols::default());
    if !launch.perf_map && launch.hot_code.is_none() {
        return;
    }
    cpu.on_translation(move |pieces| {
        let mut name = |address| symbols.name(&process.memory, address);
        if launch.perf_map {
            _ = perf::add(pieces, &mut name);
        }
        if let Some(path) = &launch.hot_code {
            _ = append(path, &listing(process, model, pieces, &mut name), 0);
        }
    });
}

fn listing(
    process: &Process,
    model: Model,
    pieces: &[Piece],
    name: &mut impl FnMut(u32) -> Option<String>,
) -> String {
    let Some(entry) = pieces.iter().find_map(|piece| piece.guest_address) else { return String::new() };
    let title = name(entry).unwrap_or_else(|| format!("{entry:#010x}"));
    let mut text = format!("{title}:\n");
    for piece in pieces {
        let mut guest = match piece.guest_address {
            Some(address) => {
                let instruction =
                    instruction_at(&process.memory, model, address).map(|known| known.to_string());
                format!("{address:08x}  {}", instruction.unwrap_or_default())
            }
            None if piece.code.is_empty() => continue,
            None => "(rarely run)".into(),
        };
        for (address, instruction) in host_instructions(piece) {
            _ = writeln!(text, "  {:46} | {address:x}  {instruction}", std::mem::take(&mut guest));
        }
        if !guest.is_empty() {
            _ = writeln!(text, "  {guest:46} |");
        }
    }
    text + "\n"
}

#[cfg(target_arch = "x86_64")]
fn host_instructions(piece: &Piece) -> Vec<(u64, String)> {
    use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

    let mut formatter = IntelFormatter::new();
    formatter.options_mut().set_branch_leading_zeros(false);
    let decoder = Decoder::with_ip(64, piece.code, piece.host_address, DecoderOptions::NONE);
    let listed = decoder.into_iter().map(|instruction| {
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        (instruction.ip(), text)
    });
    listed.collect()
}

/// There is no disassembler for this host, so each instruction is an `.inst` directive.
#[cfg(target_arch = "aarch64")]
fn host_instructions(piece: &Piece) -> Vec<(u64, String)> {
    let words =
        piece.code.as_chunks().0.iter().map(|&word| format!(".inst {:#010x}", u32::from_le_bytes(word)));
    (piece.host_address..).step_by(4).zip(words).collect()
}
