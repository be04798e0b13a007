//! Lets the shim load under an older glibc than it was linked with, as a game that brings its own has.
//!
//! A linker asks for the newest version of each function, and the loader refuses a library that asks for one that it
//! lacks. The functions themselves are old: most only moved from libdl and libpthread in 2.34. The shim carries the few
//! that are new, in its `loader/linux/compat.rs`. So the newer versions can simply go unasked for.
#![forbid(unsafe_code)]

use object::elf::{FileHeader32, FileHeader64, Vernaux};
use object::read::elf::FileHeader;
use object::{Endianness, Pod, pod};

const OLDEST_MINOR: u32 = 17;
const ANY_VERSION: u16 = 1;

/// A file that cannot be parsed is left for the loader to judge.
pub fn for_oldest(library: &[u8]) -> Vec<u8> {
    let mut patched = library.to_vec();
    let edits = edits::<FileHeader64<Endianness>>(library).or_else(|| edits::<FileHeader32<Endianness>>(library));
    for (offset, bytes) in edits.unwrap_or_default() {
        patched[offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    patched
}

fn is_newer(version: &[u8]) -> bool {
    let minor = str::from_utf8(version).ok().and_then(|name| name.strip_prefix("GLIBC_2.")?.parse::<u32>().ok());
    minor.is_some_and(|minor| minor > OLDEST_MINOR)
}

fn edits<H: FileHeader>(library: &[u8]) -> Option<Vec<(usize, Vec<u8>)>> {
    fn replace<T: Pod>(library: &[u8], old: &T, new: &[u8]) -> (usize, Vec<u8>) {
        (pod::bytes_of(old).as_ptr().addr() - library.as_ptr().addr(), new.to_vec())
    }
    let header = H::parse(library).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, library).ok()?;
    let (mut files, link) = sections.gnu_verneed(endian, library).ok()??;
    let names = sections.strings(endian, library, link).ok()?;
    let (mut edits, mut dropped) = (Vec::new(), Vec::new());
    while let Some((_, versions)) = files.next().ok()? {
        let versions = versions.collect::<Result<Vec<_>, _>>().ok()?;
        let (newer, older): (Vec<&Vernaux<H::Endian>>, Vec<_>) =
            versions.into_iter().partition(|version| version.name(endian, names).is_ok_and(is_newer));
        // The list cannot shrink in place, so an entry that is not wanted repeats one that is.
        let Some(old) = older.first() else { continue };
        for version in newer {
            edits.push(replace(library, &version.vna_hash, pod::bytes_of(&old.vna_hash)));
            edits.push(replace(library, &version.vna_name, pod::bytes_of(&old.vna_name)));
            dropped.push(pod::bytes_of(&version.vna_other));
        }
    }
    let (symbols, _) = sections.gnu_versym(endian, library).ok()??;
    let symbols = symbols.iter().filter(|symbol| dropped.contains(&pod::bytes_of(*symbol)));
    edits.extend(symbols.map(|symbol| replace(library, symbol, &ANY_VERSION.to_ne_bytes())));
    Some(edits)
}
