//! What fips needs to know about ELF files.
#![forbid(unsafe_code)]

use std::fs::File;
use std::path::Path;

use object::elf::{FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache};

pub struct Facts {
    pub is_32_bit: bool,
    pub is_static: bool,
    pub is_musl: bool,
}

/// `None` for a script, or anything else that is not ELF.
pub fn inspect(path: &Path) -> Option<Facts> {
    // Reads only the headers of what may be a very large file.
    let file = ReadCache::new(File::open(path).ok()?);
    let is_loader = path.file_name()?.to_string_lossy().starts_with("ld-");
    let facts = facts::<FileHeader64<Endianness>>(&file).or_else(|| facts::<FileHeader32<Endianness>>(&file))?;
    Some(Facts { is_static: facts.is_static && !is_loader, ..facts })
}

fn facts<H: FileHeader>(file: &ReadCache<File>) -> Option<Facts> {
    let header = H::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let segments = header.program_headers(endian, file).ok()?;
    let loader = segments.iter().find_map(|segment| segment.interpreter(endian, file).ok()?);
    let is_musl = loader.is_some_and(|path| String::from_utf8_lossy(path).contains("ld-musl"));
    Some(Facts { is_32_bit: !header.is_type_64(), is_static: loader.is_none(), is_musl })
}

/// An i386 shared library with no code and no symbols, for a build that has no 32-bit compiler to make one.
pub fn empty_library_32() -> Vec<u8> {
    const SEGMENTS: u32 = 52;
    const DYNAMIC: u32 = SEGMENTS + 3 * 32;
    const HASH: u32 = DYNAMIC + 6 * 8;
    const SYMBOLS: u32 = HASH + 16;
    const STRINGS: u32 = SYMBOLS + 16;
    const END: u32 = STRINGS + 4;
    const READ_WRITE: u32 = 6;
    let pair = |low: u32, high: u32| low | high << 16;
    let parts: [&[u32]; 9] = [
        // 32-bit, little-endian; a shared object for i386; three segments and no sections.
        &[u32::from_le_bytes(*b"\x7fELF"), 0x01_01_01, 0, 0],
        &[pair(3, 3), 1, 0, SEGMENTS, 0, 0, pair(SEGMENTS, 32), pair(3, 0), 0],
        // PT_LOAD, PT_DYNAMIC, and PT_GNU_STACK, without which the loader would make the stack executable.
        &[1, 0, 0, 0, END, END, READ_WRITE, 4096],
        &[2, DYNAMIC, DYNAMIC, DYNAMIC, HASH - DYNAMIC, HASH - DYNAMIC, READ_WRITE, 4],
        &[0x6474_e551, 0, 0, 0, 0, 0, READ_WRITE, 16],
        // DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT and DT_NULL.
        &[4, HASH, 5, STRINGS, 6, SYMBOLS, 10, 1, 11, 16, 0, 0],
        // One empty bucket and one chain, the null symbol, and the empty string.
        &[1, 1, 0, 0],
        &[0; 4],
        &[0],
    ];
    parts.concat().into_iter().flat_map(u32::to_le_bytes).collect()
}
