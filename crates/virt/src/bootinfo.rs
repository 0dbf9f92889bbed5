//! The records that describe the machine to its kernel, as in Linux's `bootinfo.h` and `bootinfo-virt.h`.

use longword::Model;

use crate::devices::map;
use crate::error::Error;

const VIRT_MACHINE: u32 = 14;
/// The release of QEMU whose machine this is: 7.2.0.
const QEMU_VERSION: u32 = 0x0702_0000;
/// Linux silently truncates a longer command line.
const MAX_COMMAND_LINE: usize = 255;
/// Without a console Linux is silent, and without a timeout a panic spins for ever.
const LINUX_DEFAULTS: [(&str, &str); 2] = [("console=", "ttyGF0"), ("panic=", "-1")];

#[derive(Clone, Copy)]
enum Tag {
    Machine = 1,
    Cpu = 2,
    Fpu = 3,
    Mmu = 4,
    Memory = 5,
    Initrd = 6,
    CommandLine = 7,
    RandomSeed = 8,
    QemuVersion = 0x8000,
    Pics = 0x8001,
    Clocks = 0x8002,
    Tty = 0x8003,
    Virtio = 0x8004,
    Controller = 0x8005,
}

pub struct Bootinfo(Vec<u8>);

impl Bootinfo {
    pub fn new(model: Model, memory_bytes: u32) -> Result<Self, Error> {
        // The values of `CPU_*` and `FPU_*`. A processor's `MMU_*` equals its `CPU_*`.
        let (cpu, fpu) = match model {
            Model::M68030 => (2, 2),
            Model::M68040 => (4, 4),
            Model::M68LC040 => (4, 0),
            other => return Err(Error::Model(other)),
        };
        let mut info = Self(Vec::new());
        info.longs(Tag::Machine, &[VIRT_MACHINE]);
        info.longs(Tag::Fpu, &[fpu]);
        info.longs(Tag::Mmu, &[cpu]);
        info.longs(Tag::Cpu, &[cpu]);
        info.longs(Tag::Memory, &[0, memory_bytes]);
        info.longs(Tag::QemuVersion, &[QEMU_VERSION]);
        info.longs(Tag::Pics, &[map::BASE + map::PICS, map::FIRST_PIC_LEVEL.into()]);
        for (tag, offset, line) in [
            (Tag::Clocks, map::CLOCKS, map::FIRST_CLOCK_LINE),
            (Tag::Tty, map::TTY, map::TTY_LINE),
            (Tag::Controller, map::CONTROLLER, map::CONTROLLER_LINE),
            (Tag::Virtio, map::VIRTIO, map::FIRST_VIRTIO_LINE),
        ] {
            info.longs(tag, &[map::BASE + offset, line.number()]);
        }
        Ok(info)
    }

    pub fn command_line(&mut self, given: &str, is_linux: bool) -> Result<(), Error> {
        // What follows `--` is for init.
        let words = || given.split_whitespace().take_while(|&word| word != "--");
        let defaults: String = (LINUX_DEFAULTS.iter())
            .filter(|(name, _)| is_linux && !words().any(|word| word.starts_with(name)))
            .map(|(name, value)| format!("{name}{value} "))
            .collect();
        if defaults.len() + given.len() > MAX_COMMAND_LINE {
            return Err(Error::LongCommandLine(MAX_COMMAND_LINE - defaults.len()));
        }
        self.record(Tag::CommandLine, &[(defaults + given).trim_end().as_bytes(), &[0]].concat());
        Ok(())
    }

    pub fn random_seed(&mut self, seed: &[u8; 32]) {
        self.record(Tag::RandomSeed, &[&(seed.len() as u16).to_be_bytes()[..], seed].concat());
    }

    pub fn initrd(&mut self, address: u32, bytes: u32) {
        self.longs(Tag::Initrd, &[address, bytes]);
    }

    /// The records, and the tag of zero that ends them.
    pub fn finish(mut self) -> Vec<u8> {
        self.0.extend([0; 4]);
        self.0
    }

    fn longs(&mut self, tag: Tag, values: &[u32]) {
        self.record(tag, &values.iter().flat_map(|value| value.to_be_bytes()).collect::<Vec<_>>());
    }

    fn record(&mut self, tag: Tag, data: &[u8]) {
        let (start, size) = (self.0.len(), 4 + data.len().next_multiple_of(4));
        self.0.extend([tag as u16, size as u16].map(u16::to_be_bytes).as_flattened());
        self.0.extend(data);
        self.0.resize(start + size, 0);
    }
}
