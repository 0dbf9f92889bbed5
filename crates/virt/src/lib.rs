//! QEMU's m68k `virt` machine: RAM, a console, a timer, a clock and virtio disks.
//!
//! ```no_run
//! use longword_virt::{Disk, Ending, Machine, Settings};
//!
//! let kernel = std::fs::read("vmlinux")?;
//! let mut settings = Settings::new(&kernel);
//! settings.command_line = "root=/dev/vda";
//! settings.disks.push(Disk::open("disk")?);
//! let mut machine = Machine::new(settings, std::io::stdout())?;
//! machine.handle().send(b"poweroff -f\n");
//! assert_eq!(machine.run()?, Ending::PowerOff);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The devices belong to the thread that runs the CPU. Other threads only post input and requests through a
//! [`Handle`], which stops the run so that they are seen. The guide is `docs/boot.md`.
#![forbid(unsafe_code)]

mod alarm;
mod bootinfo;
mod devices;
mod disk;
mod ending;
mod error;
mod gdb;
mod handle;
mod kernel;
mod load;
mod machine;
mod settings;

pub use disk::Disk;
pub use ending::Ending;
pub use error::Error;
pub use gdb::wait_for_gdb;
pub use handle::Handle;
pub use machine::Machine;
pub use settings::{MEMORY_MIB, Settings};
