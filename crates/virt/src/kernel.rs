//! Reading a kernel's ELF file, and telling whether it is for this machine.

use memchr::memmem;
use object::BigEndian as Big;
use object::elf::{EM_68K, ET_EXEC, FileHeader32, PT_INTERP, PT_LOAD, ProgramHeader32};
use object::read::elf::{FileHeader, ProgramHeader};

use crate::error::Error;

/// Linux's first instruction branches over this number, `BOOTINFOV_MAGIC`, which is for boot loaders.
const BOOTINFO_MAGIC: &[u8] = b"BIV\x1a";
/// The table after that number lists the same machines in every build. This name is only in one that has ours.
const LINUX_MACHINE_NAME: &[u8] = b"QEMU Virtual M68K Machine";
/// Where the linker puts a Linux program.
const PROGRAM_BASE: u32 = 0x8000_0000;

pub struct Segment<'a> {
    /// A physical address.
    pub address: u32,
    pub bytes: &'a [u8],
    /// The size in memory, with the zeros that follow the bytes.
    size: u32,
    virtual_address: u32,
}

impl<'a> Segment<'a> {
    fn read(header: &ProgramHeader32<Big>, file: &'a [u8]) -> Result<Self, &'static str> {
        let (bytes, size) = (header.data(Big, file).or(Err("it is cut short"))?, header.p_memsz(Big));
        if bytes.len() > size as usize {
            return Err("a segment has more bytes than its size");
        }
        Ok(Self { address: header.p_paddr(Big), bytes, size, virtual_address: header.p_vaddr(Big) })
    }

    fn end(&self) -> u64 {
        u64::from(self.address) + u64::from(self.size)
    }

    fn physical(&self, address: u32) -> Option<u32> {
        self.address
            .checked_add(address.checked_sub(self.virtual_address).filter(|&within| within < self.size)?)
    }
}

pub struct Kernel<'a> {
    /// In order of address.
    pub segments: Vec<Segment<'a>>,
    /// A physical address.
    pub entry: u32,
    pub is_linux: bool,
}

impl<'a> Kernel<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self, Error> {
        Self::parse(file).map_err(Error::Kernel)
    }

    /// The first address above all its segments.
    pub fn end(&self) -> u64 {
        self.segments.last().map_or(0, Segment::end)
    }

    fn parse(file: &'a [u8]) -> Result<Self, &'static str> {
        let header = header(file)?;
        let table = header.program_headers(Big, file).or(Err("its table of segments is damaged"))?;
        let of_type = |kind| table.iter().filter(move |segment| segment.p_type(Big) == kind);
        if of_type(PT_INTERP).next().is_some()
            || of_type(PT_LOAD).next().is_some_and(|first| first.p_paddr(Big) == PROGRAM_BASE)
        {
            return Err("it is a Linux program, which is for `longword run`");
        }
        if header.e_type(Big) != ET_EXEC {
            return Err("it is not linked as an executable");
        }
        let mut segments = (of_type(PT_LOAD).filter(|segment| segment.p_memsz(Big) > 0))
            .map(|segment| Segment::read(segment, file))
            .collect::<Result<Vec<_>, _>>()?;
        segments.sort_by_key(|segment| segment.address);
        if segments.windows(2).any(|pair| pair[0].end() > pair[1].address.into()) {
            return Err("its segments overlap");
        }
        let entry = segments.iter().find_map(|segment| segment.physical(header.e_entry(Big)));
        let entry = entry.ok_or("its entry is in none of its segments")?;
        // The first segment may start with the file's own headers, and so have the number in its second page.
        let start = segments[0].bytes;
        let is_linux =
            [2, 0x1002].iter().any(|&offset| start.get(offset..offset + 4) == Some(BOOTINFO_MAGIC));
        if is_linux && !segments.iter().any(|it| memmem::find(it.bytes, LINUX_MACHINE_NAME).is_some()) {
            return Err("this Linux was built without CONFIG_VIRT");
        }
        Ok(Self { segments, entry, is_linux })
    }
}

fn header(file: &[u8]) -> Result<&FileHeader32<Big>, &'static str> {
    const OTHER_PROCESSOR: &str = "it is for another processor";
    match file {
        [0x7f, b'E', b'L', b'F', 1, 2, ..] => match FileHeader32::<Big>::parse(file) {
            Ok(header) if header.e_machine(Big) == EM_68K => Ok(header),
            Ok(_) => Err(OTHER_PROCESSOR),
            Err(_) => Err("its ELF header is damaged"),
        },
        [0x7f, b'E', b'L', b'F', _, _, ..] => Err(OTHER_PROCESSOR),
        [0x1f, 0x8b, ..] | [b'B', b'Z', b'h', ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Err("it is compressed; unpack it first")
        }
        _ => Err("it is not an ELF file"),
    }
}
