//! Names for guest code, from the symbol table of an ELF file.

use longword_diagnostic::printable;
use object::read::elf::{ElfFile32, ElfSymbol32};
use object::{BigEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, SymbolKind};

/// Symbols may share a name, so a small file could have a great many long ones. This bounds their total, as a
/// multiple of the file's size.
const MAX_NAME_RATIO: usize = 64;

type File<'a> = ElfFile32<'a, BigEndian>;

struct Function {
    start: u64,
    /// Zero if it reaches to the next.
    size: u64,
    name: String,
}

/// The functions of one file, in order.
#[derive(Default)]
pub struct Functions(Vec<Function>);

impl Functions {
    /// The functions of a program or a library, by file offset, since it may be mapped anywhere.
    pub fn by_offset(elf: &[u8]) -> Option<Self> {
        let file = File::parse(elf).ok()?;
        Some(Self::placed(&file, |symbol| {
            let is_function = symbol.kind() == SymbolKind::Text && symbol.is_definition();
            file.segments().filter(|_| is_function).find_map(|segment| {
                let (offset, size) = segment.file_range();
                let within = symbol.address().checked_sub(segment.address())?;
                (within < size).then(|| offset + within)
            })
        }))
    }

    /// The functions of a kernel, by address. Labels count too, since assembly language seldom marks its
    /// functions.
    pub fn by_address(elf: &[u8]) -> Option<Self> {
        let file = File::parse(elf).ok()?;
        Some(Self::placed(&file, |symbol| {
            let section = file.section_by_index(symbol.section_index()?).ok()?;
            let is_code = section.kind() == SectionKind::Text && symbol.kind() != SymbolKind::Section;
            is_code.then(|| symbol.address())
        }))
    }

    fn placed(file: &File, start_of: impl Fn(&ElfSymbol32<BigEndian>) -> Option<u64>) -> Self {
        let mut budget = file.data().len().saturating_mul(MAX_NAME_RATIO);
        let mut functions: Vec<_> = (file.symbols().chain(file.dynamic_symbols()))
            .filter_map(|symbol| Some((start_of(&symbol)?, symbol)))
            .map_while(|(start, symbol)| {
                let name = symbol.name_bytes().ok()?;
                budget = budget.checked_sub(name.len())?;
                Some(Function {
                    start,
                    size: symbol.size(),
                    name: printable(&String::from_utf8_lossy(name)).to_string(),
                })
            })
            .collect();
        // Of several names for one function, the shortest is usually the public one.
        functions.sort_by_key(|function| (function.start, function.name.len()));
        functions.dedup_by_key(|function| function.start);
        Self(functions)
    }

    /// `function` or `function+0x12`.
    pub fn name(&self, place: u64) -> Option<String> {
        let function = self.0[..self.0.partition_point(|function| function.start <= place)].last()?;
        match place - function.start {
            0 => Some(function.name.clone()),
            within if function.size == 0 || within < function.size => {
                Some(format!("{}+{within:#x}", function.name))
            }
            _ => None,
        }
    }
}

#[test]
fn symbols_that_share_a_long_name_take_bounded_memory() {
    const COUNT: u32 = 1000;
    const NAME_BYTES: u32 = 100_000;
    let (symbols_at, names_at) = (212, 212 + COUNT * 16);
    let header = [0x7f45_4c46, 0x0102_0100, 0, 0, 0x0002_0004, 1, 0, 0, 52, 0, 52 << 16, 40, 0x0004_0003];
    let sections = [
        [0; 10],
        [0, object::elf::SHT_PROGBITS, 6, 0, 0, 0, 0, 0, 0, 0],
        [0, object::elf::SHT_SYMTAB, 0, 0, symbols_at, COUNT * 16, 3, 0, 0, 16],
        [0, object::elf::SHT_STRTAB, 0, 0, names_at, NAME_BYTES + 1, 0, 0, 0, 0],
    ];
    // Each is a global function in the first section.
    let symbols = (0..COUNT).flat_map(|address| [0, address, 1, 0x1200_0001]);
    let longs = header.into_iter().chain(sections.into_iter().flatten()).chain(symbols);
    let elf: Vec<u8> =
        longs.flat_map(u32::to_be_bytes).chain((0..NAME_BYTES).map(|_| b'a')).chain([0]).collect();
    let total: usize =
        Functions::by_address(&elf).unwrap().0.iter().map(|function| function.name.len()).sum();
    assert!((1..=elf.len() * MAX_NAME_RATIO).contains(&total), "{total}");
}
