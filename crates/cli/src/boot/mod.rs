//! `longword boot`.

mod keyboard;
#[cfg_attr(windows, path = "console.rs")]
mod terminal;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use longword_virt::{Disk, Ending, Error, MEMORY_MIB, Machine, Settings, wait_for_gdb};
use terminal::RawTerminal;

use crate::engine::EngineOptions;
use crate::failure::{Failure, InFile, Result};
use crate::input::Input;

/// Boot a kernel, such as Linux, on QEMU's virt machine
///
/// The console is standard input and output. On a terminal, Ctrl-A and then x quits. The exit status is 0 when the
/// guest powers off, 3 when it panics, reboots or cannot go on, and 130 when you quit.
#[derive(Args)]
#[command(
    after_help = "Example:\n  longword boot vmlinux --initrd initramfs --disk disk --append 'quiet run=shell'"
)]
pub struct Arguments {
    /// An ELF file
    kernel: PathBuf,
    /// The initial RAM disk
    #[arg(long, value_name = "FILE")]
    initrd: Option<PathBuf>,
    /// The kernel's arguments. Linux also gets console=ttyGF0 and panic=-1, unless these set them
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    append: Vec<String>,
    /// The size of RAM
    #[arg(long, value_name = "MIB", default_value_t = 128, value_parser = memory())]
    memory: u32,
    /// A raw disk image; the first is /dev/vda
    #[arg(long, value_name = "FILE")]
    disk: Vec<PathBuf>,
    /// A raw disk image that the guest cannot write; these come after those of --disk
    #[arg(long, value_name = "FILE")]
    read_only_disk: Vec<PathBuf>,
    /// Wait for gdb at this port of the loopback address; 0 picks a free one
    #[arg(short = 'g', value_name = "PORT")]
    gdb_port: Option<u16>,
    /// Name the native code for perf, in /tmp/perf-PID.map
    #[arg(long)]
    perf_map: bool,
    #[command(flatten)]
    engine: EngineOptions,
}

fn memory() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(i64::from(*MEMORY_MIB.start())..=i64::from(*MEMORY_MIB.end()))
}

pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    // This comes before any other thread, since each inherits the mask of signals that it sets.
    let terminal = RawTerminal::prepare().in_file("the terminal")?;
    let mut machine = arguments.machine()?;
    let announce = |address| _ = writeln!(io::stderr(), "longword: waiting for gdb at {address}");
    let gdb = arguments.gdb_port.map(|port| wait_for_gdb(port, announce)).transpose();
    let gdb = gdb.map_err(|error| arguments.failure(error))?;

    terminal.as_ref().map(RawTerminal::enter).transpose().in_file("the terminal")?;
    keyboard::connect(machine.handle(), terminal.is_some()).in_file("standard input")?;
    let outcome = match gdb {
        Some(connection) => machine.debug(connection),
        None => machine.run(),
    };
    drop(terminal);

    arguments.engine.report(machine.cpu());
    let ending = outcome.map_err(|error| arguments.failure(error))?;
    if !matches!(ending, Ending::PowerOff | Ending::Quit) {
        Failure::new(&arguments.kernel, ending).show();
    }
    Ok(ending.status().into())
}

impl Arguments {
    fn machine(&self) -> Result<Machine> {
        let kernel = Input::open(&self.kernel)?.bytes()?;
        let initrd = self.initrd.as_ref().map(|path| Input::open(path)?.bytes()).transpose()?;
        let command_line = self.append.join(" ");
        let mut settings = Settings::new(&kernel);
        settings.initrd = initrd.as_deref().unwrap_or_default();
        settings.command_line = &command_line;
        (settings.memory_mib, settings.perf_map) = (self.memory, self.perf_map);
        settings.config = self.engine.config_for_kernel();
        for path in &self.disk {
            settings.disks.push(Disk::open(path).map_err(|error| match error.kind() {
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                    Failure::new(path, format!("{error}; to only read it, use --read-only-disk"))
                }
                _ => Failure::new(path, error),
            })?);
        }
        for path in &self.read_only_disk {
            settings.disks.push(Disk::open_read_only(path).in_file(path)?);
        }
        Machine::new(settings, io::stdout()).map_err(|error| self.failure(error))
    }

    fn failure(&self, error: Error) -> Failure {
        match error {
            Error::Console(cause) => Failure::writing("standard output", cause),
            Error::Kernel(_) | Error::TooLittleMemory { .. } | Error::Stopped(_) => {
                Failure::new(&self.kernel, error)
            }
            _ => Failure::Message(error.to_string()),
        }
    }
}
