//! One ELF file.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use object::{
    CompressedFileRange, CompressionFormat, Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind,
};

/// A larger section is left unread.
const MAX_SECTION_BYTES: u64 = 1 << 30;
const MAX_MANGLED_BYTES: usize = 4_096;

pub struct Binary {
    /// Held, so that it can still be named after a new build has taken its place.
    file: File,
    pub path: PathBuf,
    pub build_id: Vec<u8>,
    pub is_64: bool,
    /// The name of its debug file, and the path and build id of one that it shares with others.
    pub(super) debug_link: Option<PathBuf>,
    pub(super) shared_link: Option<(PathBuf, Vec<u8>)>,
    /// Each with its offset in the file, its length and its address.
    segments: Vec<[u64; 3]>,
    sections: Vec<(String, u64, CompressedFileRange)>,
}

/// A function in a table of symbols.
pub(super) struct Symbol {
    pub start: u64,
    pub end: u64,
    pub name: Box<str>,
}

fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

impl Binary {
    /// `None` for anything but a regular ELF file.
    pub fn open(path: &Path) -> Option<Self> {
        // Opening a device can change it.
        path.is_file().then_some(())?;
        Self::new(File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?, path)
    }

    pub fn new(file: File, path: &Path) -> Option<Self> {
        let cache = ReadCache::new(file);
        let elf = object::File::parse(&cache).ok().filter(|elf| elf.format() == object::BinaryFormat::Elf)?;
        let section = |section: object::Section<'_, '_, _>| {
            Some((section.name().ok()?.to_owned(), section.address(), section.compressed_file_range().ok()?))
        };
        let sections = elf.sections().filter_map(section).filter(|(.., range)| range.compressed_size > 0).collect();
        let segments = elf.segments().map(|it| [it.file_range().0, it.file_range().1, it.address()]).collect();
        let (build_id, is_64) = (elf.build_id().ok().flatten().unwrap_or_default().to_vec(), elf.is_64());
        let debug_link = elf.gnu_debuglink().ok().flatten().map(|(name, _)| path_of(name));
        let shared_link = elf.gnu_debugaltlink().ok().flatten().map(|(name, id)| (path_of(name), id.to_vec()));
        let (file, path) = (cache.into_inner(), path.to_owned());
        Some(Self { file, path, build_id, is_64, debug_link, shared_link, segments, sections })
    }

    /// The address that the file gives to what lies at `offset` in it.
    pub fn address_at(&self, offset: u64) -> Option<u64> {
        let inside = |&[start, length, address]: &[u64; 3]| {
            address.checked_add(offset.checked_sub(start).filter(|&within| within < length)?)
        };
        self.segments.iter().find_map(inside)
    }

    /// At most `length` bytes.
    pub fn read(&self, offset: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let read = self.file.read_at(&mut bytes, offset).unwrap_or(0);
        bytes.truncate(read);
        bytes
    }

    pub(super) fn has_section(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.0 == name)
    }

    /// With its address.
    pub(super) fn section(&self, name: &str) -> Option<(u64, Vec<u8>)> {
        let (_, address, range) = self.sections.iter().find(|section| section.0 == name)?;
        let most = self.file.metadata().ok()?.len().min(MAX_SECTION_BYTES);
        (range.compressed_size <= most && range.uncompressed_size <= MAX_SECTION_BYTES).then_some(())?;
        let mut stored = vec![0; range.compressed_size as usize];
        self.file.read_exact_at(&mut stored, range.offset).ok()?;
        let bytes = match range.format {
            CompressionFormat::None => stored,
            CompressionFormat::Zlib => {
                miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&stored, range.uncompressed_size as usize)
                    .ok()?
            }
            _ => return None,
        };
        Some((*address, bytes))
    }

    /// In no order, and with their names still mangled.
    pub(super) fn functions(&self) -> Vec<Symbol> {
        let (table, names) = if self.has_section(".symtab") { (true, ".strtab") } else { (false, ".dynstr") };
        // The cache would read each name on its own.
        let (Some((_, names)), Ok(file)) = (self.section(names), self.file.try_clone()) else { return Vec::new() };
        let cache = ReadCache::new(file);
        macro_rules! read {
            ($elf:expr) => {
                Vec::from_iter((if table { $elf.symbols() } else { $elf.dynamic_symbols() }).filter_map(|symbol| {
                    (symbol.kind() == SymbolKind::Text && symbol.size() > 0 && !symbol.is_undefined()).then_some(())?;
                    let name = names.get(symbol.elf_symbol().st_name.get($elf.endian()) as usize..)?;
                    let name = name[..name.len().min(MAX_MANGLED_BYTES)].split(|&byte| byte == 0).next()?;
                    let (start, end) = (symbol.address(), symbol.address().checked_add(symbol.size())?);
                    Some(Symbol { start, end, name: String::from_utf8_lossy(name).into() })
                }))
            };
        }
        match object::File::parse(&cache) {
            Ok(object::File::Elf32(elf)) => read!(elf),
            Ok(object::File::Elf64(elf)) => read!(elf),
            _ => Vec::new(),
        }
    }
}
