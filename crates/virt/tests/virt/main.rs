//! The machine, driven by small kernels. `crates/cli/tests/boot` has the tests with Linux.

mod devices;
mod disks;
mod gdb;
mod guest;
mod loading;
mod support;
