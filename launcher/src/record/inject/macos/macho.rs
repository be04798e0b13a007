//! Reads the headers of a Mach-O file, and nothing else of what may be gigabytes.

use object::macho::{self, LinkeditDataCommand, MachHeader32, MachHeader64};
use object::read::macho::{FatArch, MachHeader, MachOFatFile, Segment};
use object::{Endianness, FileKind, ReadRef};

use super::signature::Signature;

/// The code for one architecture.
#[derive(Debug, Default, PartialEq)]
pub struct Slice {
    pub architecture: &'static str,
    /// It has the segment by which a program asks dyld to ignore its variables.
    pub is_restricted: bool,
    pub signature: Signature,
}

/// Empty if it is no Mach-O file.
pub fn slices<'a>(file: impl ReadRef<'a>) -> Vec<Slice> {
    let starts = match FileKind::parse(file) {
        Ok(FileKind::MachOFat32) => starts::<macho::FatArch32>(file),
        Ok(FileKind::MachOFat64) => starts::<macho::FatArch64>(file),
        _ => vec![0],
    };
    let read = |start| match FileKind::parse_at(file, start).ok()? {
        FileKind::MachO32 => slice::<MachHeader32<Endianness>>(file, start),
        FileKind::MachO64 => slice::<MachHeader64<Endianness>>(file, start),
        _ => None,
    };
    starts.into_iter().filter_map(read).collect()
}

fn starts<'a, Arch: FatArch>(file: impl ReadRef<'a>) -> Vec<u64> {
    /// There have never been more architectures than this.
    const MAX_SLICES: usize = 16;
    let start = |arch: &Arch| arch.file_range().0;
    MachOFatFile::<Arch>::parse(file)
        .map_or(Vec::new(), |fat| fat.arches().iter().take(MAX_SLICES).map(start).collect())
}

fn slice<'a, Header: MachHeader<Endian = Endianness>>(file: impl ReadRef<'a>, start: u64) -> Option<Slice> {
    let header = Header::parse(file, start).ok()?;
    let endian = header.endian().ok()?;
    let architecture = match header.cputype(endian) {
        macho::CPU_TYPE_ARM64 if header.cpusubtype(endian).id() == macho::CPU_SUBTYPE_ARM64E => "arm64e",
        macho::CPU_TYPE_ARM64 => "arm64",
        macho::CPU_TYPE_X86_64 => "x86_64",
        macho::CPU_TYPE_X86 => "i386",
        _ => "an old architecture",
    };
    let mut slice = Slice { architecture, ..Slice::default() };
    let mut commands = header.load_commands(endian, file, start).ok()?;
    while let Ok(Some(command)) = commands.next() {
        if let Ok(Some((segment, _))) = Header::Segment::from_command(command) {
            slice.is_restricted |= segment.name() == b"__RESTRICT";
        } else if command.cmd() == macho::LC_CODE_SIGNATURE {
            let location = command.data::<LinkeditDataCommand<Endianness>>().ok()?;
            slice.signature =
                Signature::read(file, start.checked_add(location.dataoff.get(endian).into())?).unwrap_or_default();
        }
    }
    Some(slice)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// An arm64 executable whose one load command points at a signature with one code directory.
    fn hardened() -> Vec<u8> {
        let header = [0xfeed_facf_u32, 0x0100_000c, 0, 2, 1, 16, 0, 0, 0x1d, 16, 48, 60].map(u32::to_le_bytes);
        let signature = [0xfade_0cc0_u32, 60, 1, 0, 20, 0xfade_0c02, 40, 0x20400, 0x10000, 0, 0, 0, 0, 0, 0];
        [header.concat(), signature.map(u32::to_be_bytes).concat()].concat()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_damaged_file_is_read_without_a_fault(changes in prop::collection::vec((0..108usize, any::<u8>()), 0..6), length in 0..200usize) {
            let mut file = hardened();
            prop_assert!(slices(&*file)[0].signature.is_hardened);
            changes.into_iter().for_each(|(location, byte)| file[location] = byte);
            file.truncate(length);
            prop_assert!(slices(&*file).len() <= 1);
        }
    }
}
