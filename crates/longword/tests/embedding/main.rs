//! The engine as an embedder uses it, through the public API alone.

#[macro_use]
mod support;

mod analysis_edges;
mod any_order;
mod banks;
mod between_runs;
mod breakpoints;
mod bus;
mod calls;
mod changed_code;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod children;
mod code_hooks;
mod cycles;
mod devices;
mod handlers;
mod host_banks;
mod host_ram;
mod interrupts;
mod memory;
mod patches;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod process;
mod regions;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod resources;
mod running;
mod saving;
#[cfg(all(unix, target_pointer_width = "64"))]
mod shared;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod signals;
mod snapshots;
#[cfg(all(target_arch = "x86_64", windows))]
mod stack_walks;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod watches;
mod watchpoints;
