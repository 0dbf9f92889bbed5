//! Names for guest code, from the symbol table of an ELF file.

use longword_diagnostic::printable;
use object::read::elf::{ElfFile32, ElfSymbol32};
use object::{BigEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, SymbolKind};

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
        let mut functions: Vec<_> = (file.symbols().chain(file.dynamic_symbols()))
            .filter_map(|symbol| {
                let (start, name) = (start_of(&symbol)?, printable(symbol.name().ok()?).to_string());
                Some(Function { start, size: symbol.size(), name })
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
