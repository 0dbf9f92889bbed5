//! Running a Linux program.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::Args;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use longword_linux::origin;

use super::Arguments;
use crate::failure::Failure;

/// Other hosts have no `binfmt_misc`.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub mod origin {
    pub use {
        never as is_known_linux_program, never as is_opened_by_binfmt, never as is_privileged,
        never as name_is_preserved,
    };

    pub fn never() -> bool {
        false
    }
}

#[derive(Args)]
#[command(next_help_heading = "Linux programs")]
pub struct LinuxOptions {
    /// Look for absolute paths in this folder first [default: $QEMU_LD_PREFIX, or else the cross compiler's]
    #[arg(short = 'L', value_name = "SYSROOT", overrides_with = "sysroot")]
    sysroot: Option<PathBuf>,
    /// Set a variable in the guest's environment
    #[arg(short = 'E', value_name = "VAR=VALUE", value_parser = assignment())]
    set: Vec<OsString>,
    /// Remove a variable from the guest's environment
    #[arg(short = 'U', value_name = "VAR")]
    unset: Vec<OsString>,
    /// The name by which the guest is called [default: PROGRAM]
    #[arg(short = '0', value_name = "ARGV0", allow_hyphen_values = true)]
    name: Option<OsString>,
    /// Run threads, and processes that share memory, at the same time. This gives up what m68k programs and
    /// their C library assume: that any one instruction is atomic, and that no access is seen out of order.
    /// Counts and semaphores can then lose updates, and memory that is unmapped while in use ends the process
    #[arg(long)]
    parallel: bool,
    /// Raise the limit on the stack to this size, in bytes or with a suffix K, M or G
    #[arg(long, value_name = "SIZE", value_parser = size)]
    stack_size: Option<u64>,
    /// The kernel release that uname gives [default: the host's]
    #[arg(long, value_name = "RELEASE", allow_hyphen_values = true)]
    kernel_release: Option<OsString>,
    /// Wait for gdb at this port of the loopback address; 0 picks a free one
    #[arg(short = 'g', value_name = "PORT")]
    gdb_port: Option<u16>,
    /// Print each system call and signal on standard error
    #[arg(long)]
    strace: bool,
    /// Name the native code for perf, in /tmp/perf-PID.map
    #[arg(long)]
    perf_map: bool,
    /// List hot guest code beside its host code in FILE
    #[arg(long, value_name = "FILE")]
    hot_code: Option<PathBuf>,
}

impl LinuxOptions {
    /// The first option given that debugs or profiles a Linux program. For any other program it is an error, not
    /// ignored.
    pub fn debugging_option(&self) -> Option<&'static str> {
        let options = [
            ("-g", self.gdb_port.is_some()),
            ("--strace", self.strace),
            ("--perf-map", self.perf_map),
            ("--hot-code", self.hot_code.is_some()),
        ];
        options.into_iter().find_map(|(option, is_given)| is_given.then_some(option))
    }
}

/// The `VAR` of `VAR=VALUE`, or of `VAR` alone.
pub fn variable_name(text: &OsStr) -> &[u8] {
    text.as_encoded_bytes().split(|&byte| byte == b'=').next().unwrap_or_default()
}

fn size(text: &str) -> Result<u64, &'static str> {
    let units = [(['k', 'K'], 10), (['m', 'M'], 20), (['g', 'G'], 30)];
    let (number, shift) =
        units.iter().find_map(|(unit, shift)| Some((text.strip_suffix(*unit)?, *shift))).unwrap_or((text, 0));
    let count = number.strip_prefix("0x").map_or_else(|| number.parse(), |hex| u32::from_str_radix(hex, 16));
    count.map(|count| u64::from(count) << shift).or(Err("expected a size such as 16M"))
}

fn assignment() -> impl clap::builder::TypedValueParser<Value = OsString> {
    use clap::builder::{OsStringValueParser, TypedValueParser};
    OsStringValueParser::new().try_map(|text| {
        match text.as_encoded_bytes().iter().position(|&byte| byte == b'=') {
            Some(1..) => Ok(text),
            _ => Err("expected VAR=VALUE"),
        }
    })
}

/// Returns only if the program cannot be started.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn run(arguments: &Arguments) -> Failure {
    let (options, mut launch) = (&arguments.linux, longword_linux::Launch::new(arguments.program()));
    if let Some(Err(failure)) =
        options.hot_code.as_ref().map(|file| crate::output::check_not_source(arguments.program(), file))
    {
        return failure;
    }
    launch.arguments.clone_from(&arguments.command);
    if let Some(name) = &options.name {
        launch.arguments[0].clone_from(name);
    }
    for (variable, is_set) in
        options.unset.iter().map(|name| (name, false)).chain(options.set.iter().map(|new| (new, true)))
    {
        launch.environment.retain(|old| variable_name(old) != variable_name(variable));
        launch.environment.extend(is_set.then(|| variable.clone()));
    }
    let from_qemu =
        || std::env::var_os("QEMU_LD_PREFIX").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    launch.sysroot = options
        .sysroot
        .clone()
        .or_else(|| from_qemu().filter(|_| !origin::is_known_linux_program() && !origin::is_privileged()));
    (launch.parallel, launch.stack_bytes) = (options.parallel, options.stack_size);
    launch.release.clone_from(&options.kernel_release);
    launch.config = arguments.engine.config();
    (launch.stats, launch.strace, launch.gdb_port) =
        (arguments.engine.stats, options.strace, options.gdb_port);
    (launch.perf_map, launch.hot_code) = (options.perf_map, options.hot_code.clone());
    let inherited =
        [("--strace", options.strace), ("--perf-map", options.perf_map), ("--parallel", options.parallel)];
    let flags = inherited.into_iter().filter_map(|(flag, given)| given.then_some(flag));
    launch.relaunch = ["longword", "run"]
        .into_iter()
        .chain(flags)
        .map(String::from)
        .chain(arguments.engine.to_arguments())
        .map(OsString::from)
        .chain(options.kernel_release.iter().flat_map(|release| ["--kernel-release".into(), release.clone()]))
        .collect();
    Failure::Message(launch.run().to_string())
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub fn run(arguments: &Arguments) -> Failure {
    Failure::new(arguments.program(), "Linux programs run only on Linux, on x86-64 or AArch64")
}
