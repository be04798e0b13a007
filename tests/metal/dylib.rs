//! What `scripts/build-macos` links.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use object::macho::BIND_SYMBOL_FLAGS_WEAK_IMPORT;
use object::read::macho::{FatArch, MachOFatFile32, MachOFile64};
use object::{Architecture, Endianness, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol};

type File<'a> = MachOFile64<'a, Endianness>;

const ARCHITECTURES: [Architecture; 2] = [Architecture::Aarch64, Architecture::X86_64];

pub fn built() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| crate::play::build_with("build-macos", &["--quick"], "macos"));
    &FOLDER
}

fn parts(universal: &[u8]) -> Vec<File<'_>> {
    let list = MachOFatFile32::parse(universal).unwrap();
    let parts: Vec<_> = list.arches().iter().map(|part| File::parse(part.data(universal).unwrap()).unwrap()).collect();
    assert_eq!(parts.iter().map(Object::architecture).collect::<Vec<_>>(), ARCHITECTURES);
    assert!(list.arches().iter().zip(&parts).all(|(listed, part)| listed.architecture() == part.architecture()));
    parts
}

/// Each function that dyld will replace, with its library's name and whether it may be missing.
fn interposed(file: &File) -> BTreeMap<String, (String, bool)> {
    let (endian, data) = (file.endian(), file.data());
    let (mut commands, mut libraries, mut fixups) = (file.macho_load_commands().unwrap(), Vec::new(), None);
    while let Some(command) = commands.next().unwrap() {
        let path = command.dylib().unwrap().map(|library| command.string(endian, library.dylib.name).unwrap());
        libraries.extend(path.map(|path| String::from_utf8_lossy(path).rsplit('/').next().unwrap().to_owned()));
        fixups = fixups.or(command.dyld_info().unwrap());
    }
    let (section, code) = (file.section_by_name("__interpose").unwrap(), file.section_by_name("__text").unwrap());
    assert!(section.segment_name().unwrap().unwrap().starts_with("__DATA"));
    let (pairs, mut found) = (section.data().unwrap().as_chunks::<16>().0, BTreeMap::new());
    let mut binds = fixups.unwrap().binds(endian, data, 8).unwrap();
    while let Some(bind) = binds.next().unwrap() {
        let address = file.segments().nth(bind.segment_index.into()).unwrap().address() + bind.segment_offset;
        let Some(offset) = address.checked_sub(section.address()).filter(|&offset| offset < section.size()) else {
            continue;
        };
        assert_eq!(offset % 16, 8, "the original comes second");
        let replacement = u64::from_le_bytes(pairs[offset as usize / 16][..8].try_into().unwrap());
        assert!((code.address()..code.address() + code.size()).contains(&replacement));
        let library = libraries[usize::try_from(bind.dylib.0 - 1).expect("it is bound to one library")].clone();
        let name = String::from_utf8_lossy(&bind.symbol[1..]).into_owned();
        found.insert(name, (library, bind.flags.contains(BIND_SYMBOL_FLAGS_WEAK_IMPORT)));
    }
    assert_eq!(found.len(), pairs.len());
    found
}

#[test]
fn both_halves_of_the_library_interpose_every_way_to_a_device_and_the_gl_table() {
    let universal = fs::read(built().join("libfips.dylib")).unwrap();
    for part in parts(&universal) {
        assert_eq!(part.kind(), ObjectKind::Dynamic);
        let (opengl, others): (BTreeMap<_, _>, _) =
            interposed(&part).into_iter().partition(|entry| entry.1.0 == "OpenGL");
        let others: Vec<_> = others.iter().map(|(name, (library, _))| (&**name, &**library)).collect();
        let devices = [
            ("CGDirectDisplayCopyCurrentMetalDevice", "CoreGraphics"),
            ("MTLCopyAllDevices", "Metal"),
            ("MTLCopyAllDevicesWithObserver", "Metal"),
            ("MTLCreateSystemDefaultDevice", "Metal"),
        ];
        assert_eq!(others, devices);
        for name in ["CGLSetCurrentContext", "CGLFlushDrawable", "glDrawArrays", "glUseProgram", "glDispatchCompute"] {
            assert!(opengl.contains_key(name), "{name}");
        }
        assert!(opengl.values().all(|entry| entry.1), "a function that macOS lacks would keep the game from starting");
        assert!(["__mod_init_func", "__init_offsets"].iter().any(|name| part.section_by_name(name).is_some()));
    }
}

#[test]
fn the_library_is_not_stripped_and_its_string_table_is_aligned_as_macos_27_demands() {
    let universal = fs::read(built().join("libfips.dylib")).unwrap();
    for part in parts(&universal) {
        let mut commands = part.macho_load_commands().unwrap();
        let table = std::iter::from_fn(|| commands.next().unwrap()).find_map(|command| command.symtab().unwrap());
        assert_eq!(table.unwrap().stroff.get(part.endian()) % 8, 0);
        // Stripping leaves half of all libraries aligned, by chance.
        assert!(part.symbols().filter(|symbol| symbol.is_local()).count() > 100);
    }
}

#[test]
fn the_launcher_carries_the_universal_library() {
    let [library, bytes] = ["libfips.dylib", "fips-arm64"].map(|name| fs::read(built().join(name)).unwrap());
    let launcher = File::parse(&*bytes).unwrap();
    assert_eq!((launcher.kind(), launcher.architecture()), (ObjectKind::Executable, Architecture::Aarch64));
    assert!(launcher.section_by_name("__interpose").is_none());
    assert!(bytes.windows(library.len()).any(|window| window == library));
}
