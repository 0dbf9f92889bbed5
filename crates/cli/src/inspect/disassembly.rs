//! The code of an ELF file, instruction by instruction, with its symbols.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use longword_isa::{Base, Decoded, Indexed, Model, Op, Operand, decode};
use object::read::elf::{ElfFile32, ElfSymbolTable32, ProgramHeader, SectionHeader};
use object::{
    BigEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, Relocation,
    RelocationTarget, SymbolKind, elf,
};

type File<'a> = ElfFile32<'a, BigEndian>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Between them, these models have every instruction.
const MODELS: [Model; 3] = [Model::M68040, Model::M68030, Model::M68020];
/// The cap on the total length of a file's names, counting each use, as a multiple of the file's size.
const MAX_NAME_RATIO: usize = 64;

pub struct Image<'a> {
    pub kind: &'static str,
    pub entry: u32,
    pub interpreter: Option<Cow<'a, str>>,
    /// The sections that are loaded or, in a file without section headers, the segments.
    pub sections: Vec<Section<'a>>,
    /// The index of each section by its address. It is empty for an object file, whose sections all lie at zero.
    by_address: BTreeMap<u32, usize>,
}

#[derive(Default)]
pub struct Section<'a> {
    pub name: Cow<'a, str>,
    pub address: u32,
    pub size: u32,
    /// Empty unless it is executable.
    pub code: &'a [u8],
    pub symbols: BTreeMap<u32, Symbol<'a>>,
    /// What the linker has yet to fill in, by address.
    relocations: BTreeMap<u32, (Cow<'a, str>, i64)>,
}

pub struct Symbol<'a> {
    pub name: Cow<'a, str>,
    pub size: u32,
}

pub struct Line<'a> {
    pub address: u32,
    pub bytes: &'a [u8],
    pub label: Option<&'a str>,
    pub text: String,
    pub relocations: Vec<String>,
}

fn plus(name: &str, offset: i64) -> String {
    match offset {
        0 => name.to_owned(),
        1.. => format!("{name}+${offset:x}"),
        _ => format!("{name}-${:x}", offset.unsigned_abs()),
    }
}

impl<'a> Image<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        // The class, the byte order and the machine.
        if bytes.len() >= 20 && (bytes[4], bytes[5], &bytes[18..20]) != (1, 2, &elf::EM_68K.to_be_bytes()) {
            return Err("an ELF file for another processor than the 680x0".into());
        }
        Self::parse(bytes).map_err(|cause| format!("a damaged ELF file: {cause}").into())
    }

    fn parse(bytes: &'a [u8]) -> Result<Self> {
        let file = File::parse(bytes)?;
        check_overlaps(&file)?;
        let kind = match file.kind() {
            ObjectKind::Relocatable => "object file",
            ObjectKind::Executable => "executable",
            ObjectKind::Dynamic => "shared object",
            ObjectKind::Core => "core file",
            _ => "file",
        };
        let mut interpreters =
            file.elf_program_headers().iter().map(|header| header.interpreter(BigEndian, bytes));
        let interpreter = interpreters.find_map(|found| found.transpose()).transpose()?;
        let mut sections = loaded_sections(&file)?;
        if sections.is_empty() {
            sections = segments(&file)?;
        }
        if sections.iter().map(|section| section.code.len() as u64).sum::<u64>() > bytes.len() as u64 {
            return Err("its sections overlap".into());
        }
        let placed = sections.iter().enumerate().filter(|_| file.kind() != ObjectKind::Relocatable);
        let by_address = placed
            .filter(|(_, section)| section.size > 0)
            .map(|(index, section)| (section.address, index))
            .collect();
        let interpreter = interpreter.map(String::from_utf8_lossy);
        let mut image = Self { kind, entry: file.entry() as u32, interpreter, sections, by_address };
        image.name_linkage_tables(&file);
        Ok(image)
    }

    fn section_at(&self, address: u32) -> Option<usize> {
        self.by_address.range(..=address).next_back().map(|(_, &index)| index)
    }

    /// Names the slots that the dynamic linker fills, and the stubs that jump through them.
    fn name_linkage_tables(&mut self, file: &File<'a>) {
        let slots: HashMap<u32, _> = (file.dynamic_relocations().into_iter().flatten())
            .filter_map(|(address, relocation)| {
                let RelocationTarget::Symbol(index) = relocation.target() else { return None };
                let object::RelocationFlags::Elf { r_type: elf::R_68K_GLOB_DAT | elf::R_68K_JMP_SLOT } =
                    relocation.flags()
                else {
                    return None;
                };
                let name = file.dynamic_symbol_table()?.symbol_by_index(index).ok()?.name_bytes().ok()?;
                Some((address as u32, String::from_utf8_lossy(name)))
            })
            .collect();
        let mut names: Vec<_> =
            slots.iter().map(|(&address, name)| (address, format!("{name}@got"))).collect();
        for section in self.sections.iter().filter(|section| section.name == ".plt") {
            names.extend(section.instructions().filter_map(|(address, _, decoded)| {
                let instruction = decoded?.instruction;
                let Operand::Indexed(Indexed { base: Base::Pc, displacement, .. }) = instruction.operands[0]
                else {
                    return None;
                };
                let name = slots.get(&(displacement as u32)).filter(|_| instruction.op == Op::Jmp)?;
                Some((address, format!("{name}@plt")))
            }));
        }
        for (address, name) in names {
            if let Some(index) = self.section_at(address) {
                self.sections[index].symbols.insert(address, Symbol { name: name.into(), size: 0 });
            }
        }
    }

    /// A symbol without a size covers the code up to the next one, but no data beyond its own address.
    fn name(&self, from: &Section, address: u32) -> Option<String> {
        let section =
            if self.by_address.is_empty() { from } else { &self.sections[self.section_at(address)?] };
        let (start, symbol) = section.symbols.range(..=address).next_back()?;
        let offset = address - start;
        let in_code =
            symbol.size == 0 && (address.wrapping_sub(section.address) as usize) < section.code.len();
        (offset == 0 || offset < symbol.size || in_code).then(|| plus(&symbol.name, offset.into()))
    }

    pub fn lines<'s>(&'s self, section: &'s Section) -> impl Iterator<Item = Line<'s>> {
        section.instructions().map(move |(address, bytes, decoded)| {
            let pending = section.relocations.range(address..address.saturating_add(bytes.len() as u32));
            let relocations: Vec<_> = pending.map(|(_, (name, addend))| plus(name, *addend)).collect();
            let text = match (decoded, bytes) {
                // An address that the linker has yet to fill in means nothing.
                (Some(decoded), _) if !relocations.is_empty() => decoded.to_string(),
                (Some(decoded), _) => decoded.with_names(|address| self.name(section, address)),
                (None, [high, low]) => format!("dc.w ${high:02x}{low:02x}"),
                (None, _) => format!("dc.b ${:02x}", bytes[0]),
            };
            let label = section.symbols.get(&address).map(|symbol| &*symbol.name);
            Line { address, bytes, label, text, relocations }
        })
    }
}

impl<'a> Section<'a> {
    /// No instruction runs across a symbol, so data in the code spoils nothing past the next one.
    fn instructions(&self) -> impl Iterator<Item = (u32, &'a [u8], Option<Decoded>)> {
        let (mut address, mut rest) = (self.address, self.code);
        std::iter::from_fn(move || {
            let next_symbol =
                self.symbols.range(address..).map(|(start, _)| start - address).find(|&gap| gap > 0);
            let room = &rest[..next_symbol.map_or(rest.len(), |gap| rest.len().min(gap as usize))];
            let room = if address % 2 == 1 { room.get(..1)? } else { room };
            let decoded = MODELS.into_iter().find_map(|model| decode(model, address, room).ok());
            let bytes =
                rest.split_off(..decoded.map_or(room.len().clamp(1, 2), |found| found.length.into()))?;
            let next = address.wrapping_add(bytes.len() as u32);
            Some((std::mem::replace(&mut address, next), bytes, decoded))
        })
    }
}

/// Refuses sections or names that overlap so much that time and memory would grow as the square of the file's size.
fn check_overlaps(file: &File) -> Result<()> {
    let size = file.data().len();
    let tables = (file.elf_section_table().iter())
        .filter(|header| matches!(header.sh_type(BigEndian), elf::SHT_REL | elf::SHT_RELA | elf::SHT_CREL));
    if tables.map(|header| u64::from(header.sh_size(BigEndian))).sum::<u64>() > size as u64 {
        return Err("its sections overlap".into());
    }
    let target = |table: Option<ElfSymbolTable32<'_, '_, BigEndian>>, (_, relocation): (u64, Relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        Some(symbol_name(file, &table?.symbol_by_index(index).ok()?).map(<[u8]>::len))
    };
    let sections = file.sections().map(|section| section.name_bytes().ok().map(<[u8]>::len));
    let symbols = (file.symbols().chain(file.dynamic_symbols()))
        .map(|symbol| symbol.name_bytes().ok().map(<[u8]>::len));
    let relocations = (file.sections().flat_map(|section| section.relocations()))
        .filter_map(|relocation| target(file.symbol_table(), relocation));
    let slots = (file.dynamic_relocations().into_iter().flatten())
        .filter_map(|relocation| target(file.dynamic_symbol_table(), relocation));
    // The search for a name that has no end may have crossed the whole file.
    let mut lengths =
        sections.chain(symbols).chain(relocations).chain(slots).map(|length| length.unwrap_or(size));
    match lengths.try_fold(size * MAX_NAME_RATIO, usize::checked_sub) {
        Some(_) => Ok(()),
        None => Err(format!("its names come to more than {MAX_NAME_RATIO} times its size").into()),
    }
}

/// A symbol that stands for a section goes by the section's name.
fn symbol_name<'a, 's>(file: &File<'a>, symbol: &impl ObjectSymbol<'s>) -> Option<&'s [u8]>
where
    'a: 's,
{
    match symbol.kind() {
        SymbolKind::Section => file.section_by_index(symbol.section_index()?).ok()?.name_bytes().ok(),
        _ => symbol.name_bytes().ok(),
    }
}

fn loaded_sections<'a>(file: &File<'a>) -> Result<Vec<Section<'a>>> {
    let mut sections = BTreeMap::new();
    for section in file.sections() {
        let flags = section.elf_section_header().sh_flags(BigEndian);
        if flags & elf::SHF_ALLOC == 0 {
            continue;
        }
        let relocations = section.relocations().filter(|_| file.kind() == ObjectKind::Relocatable);
        let relocations = relocations.filter_map(|(offset, relocation)| {
            let RelocationTarget::Symbol(index) = relocation.target() else { return None };
            let name = symbol_name(file, &file.symbol_by_index(index).ok()?)?;
            Some((offset as u32, (String::from_utf8_lossy(name), relocation.addend())))
        });
        let found = Section {
            name: String::from_utf8_lossy(section.name_bytes()?),
            address: section.address() as u32,
            size: section.size() as u32,
            code: if flags & elf::SHF_EXECINSTR == 0 { &[] } else { section.data()? },
            symbols: BTreeMap::new(),
            relocations: relocations.collect(),
        };
        sections.insert(section.index().0, found);
    }
    // Of several names for one address the last stays: a global one, with the fewest leading underscores.
    let mut symbols = Vec::new();
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let name = symbol.name_bytes()?;
        let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
        if !name.is_empty()
            && !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File | SymbolKind::Tls)
        {
            symbols.push(((symbol.is_global(), std::cmp::Reverse(underscores)), name, symbol));
        }
    }
    symbols.sort_by_key(|&(rank, ..)| rank);
    for (_, name, symbol) in symbols {
        if let Some(section) = symbol.section_index().and_then(|index| sections.get_mut(&index.0)) {
            let named = Symbol { name: String::from_utf8_lossy(name), size: symbol.size() as u32 };
            section.symbols.insert(symbol.address() as u32, named);
        }
    }
    Ok(sections.into_values().collect())
}

fn segments<'a>(file: &File<'a>) -> Result<Vec<Section<'a>>> {
    let loaded = file.elf_program_headers().iter().filter(|header| header.p_type(BigEndian) == elf::PT_LOAD);
    let section = |(number, header): (usize, &elf::ProgramHeader32<BigEndian>)| {
        let data = header.data(BigEndian, file.data()).map_err(|()| "a segment lies outside the file")?;
        Ok(Section {
            name: format!("segment {number}").into(),
            address: header.p_vaddr(BigEndian),
            size: header.p_memsz(BigEndian),
            code: if header.p_flags(BigEndian) & elf::PF_X == 0 { &[] } else { data },
            ..Section::default()
        })
    };
    loaded.enumerate().map(section).collect()
}
