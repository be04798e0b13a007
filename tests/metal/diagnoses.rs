//! What the macOS launcher says of a program before it starts it. The Mach-O files are built here, and hold no code.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fips_tests::{run, stderr};
use tempfile::TempDir;

use crate::play::{double, mac_fips, profile};

const ARM64: [u32; 2] = [0x0100_000c, 0];
const ARM64E: [u32; 2] = [0x0100_000c, 0x8000_0002];
const X86_64: [u32; 2] = [0x0100_0007, 3];
const RUNTIME: u32 = 0x1_0000;
const VARIABLES: &str = "cs.allow-dyld-environment-variables";
const LIBRARIES: &str = "cs.disable-library-validation";

#[derive(Default)]
struct Signing<'a> {
    flags: u32,
    platform: u8,
    entitlements: &'a [(&'a str, bool)],
}

fn big_endian(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

/// A list of two parts: a code directory, and the entitlements.
fn signature(Signing { flags, platform, entitlements }: Signing) -> Vec<u8> {
    let keys: String =
        entitlements.iter().map(|(name, on)| format!("<key>com.apple.security.{name}</key><{on}/>")).collect();
    let xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>{keys}</dict></plist>");
    let sizes = u32::from_be_bytes([32, 2, platform, 12]);
    let directory = big_endian(&[0xfade_0c02, 44, 0x2_0001, flags | 2, 44, 44, 0, 0, 0, sizes, 0]);
    let index = big_endian(&[0xfade_0cc0, 80 + xml.len() as u32, 2, 0, 28, 5, 72]);
    [index, directory, big_endian(&[0xfade_7171, 8 + xml.len() as u32]), xml.into_bytes()].concat()
}

/// An executable with one empty segment and a signature.
fn mach_o([cpu, subtype]: [u32; 2], segment: &str, signing: Signing) -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let signature = signature(signing);
    let header = words(&[0xfeed_facf, cpu, subtype, 2, 2, 88, 0, 0]);
    let segment = [words(&[0x19, 72]), format!("{segment:\0<64}").into_bytes()].concat();
    [header, segment, words(&[0x1d, 16, 120, signature.len() as u32]), signature].concat()
}

fn plain(cpu: [u32; 2]) -> Vec<u8> {
    mach_o(cpu, "__TEXT", Signing::default())
}

fn signed(flags: u32, entitlements: &[(&str, bool)]) -> Vec<u8> {
    mach_o(ARM64, "__TEXT", Signing { flags, platform: 0, entitlements })
}

fn universal(slices: &[([u32; 2], Vec<u8>)]) -> Vec<u8> {
    let mut file = big_endian(&[0xcafe_babe, slices.len() as u32]);
    for (([cpu, subtype], code), page) in slices.iter().zip(1..) {
        file.extend(big_endian(&[*cpu, *subtype, page << 12, code.len() as u32, 12]));
    }
    for ((_, code), page) in slices.iter().zip(1..) {
        file.resize(page << 12, 0);
        file.extend(code);
    }
    file
}

fn write(path: PathBuf, bytes: &[u8], mode: u32) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
    path
}

/// What fips says, and whether it went on to start the program. The shim has only the architectures given.
fn diagnose_path(program: &Path, shim: &[[u32; 2]]) -> (String, bool) {
    let folder = TempDir::new().unwrap();
    let shim = write(
        folder.path().join("shim"),
        &universal(&shim.iter().map(|&cpu| (cpu, plain(cpu))).collect::<Vec<_>>()),
        0o644,
    );
    let before = fs::read(program).ok();
    let mut fips = mac_fips("apple");
    fips.env("FIPS_SHIM", shim).env("XDG_CACHE_HOME", folder.path()).current_dir(folder.path());
    let output = run(fips.args(["-o", "report"]).arg(program));
    assert_eq!(fs::read(program).ok(), before, "fips changed the program");
    let started = folder.path().join("report/run.json").exists();
    assert!(started || output.status.code() == Some(126), "{}: {}", output.status, stderr(&output));
    (stderr(&output), started)
}

#[track_caller]
fn check(file: &[u8], shim: &[[u32; 2]], starts: bool, words: &[&str]) {
    let folder = TempDir::new().unwrap();
    let (said, started) = diagnose_path(&write(folder.path().join("game"), file, 0o755), shim);
    assert_eq!(started, starts, "{said}");
    words.iter().for_each(|word| assert!(said.contains(word), "no \"{word}\" in: {said}"));
    assert_eq!(
        said.starts_with("fips: /") && said.lines().nth(1).unwrap().starts_with("  hint: "),
        !words.is_empty(),
        "{said}"
    );
}

const BOTH: &[[u32; 2]] = &[ARM64, X86_64];

#[test]
fn a_program_that_allows_injection_is_started_with_no_remark() {
    for file in [plain(ARM64), plain(X86_64), signed(RUNTIME, &[(VARIABLES, true), (LIBRARIES, true)])] {
        check(&file, BOTH, true, &[]);
    }
}

#[test]
fn the_hardened_runtime_is_named_with_the_entitlements_that_would_help() {
    for entitlements in [&[][..], &[(LIBRARIES, true)], &[(VARIABLES, false), (LIBRARIES, true)]] {
        check(&signed(RUNTIME, entitlements), BOTH, true, &["hardened runtime", VARIABLES, LIBRARIES]);
    }
}

#[test]
fn a_program_that_would_refuse_the_library_is_not_started() {
    check(&signed(RUNTIME, &[(VARIABLES, true)]), BOTH, false, &["would refuse", LIBRARIES]);
    check(&signed(0x2000, &[]), BOTH, false, &["library validation"]);
}

#[test]
fn restricted_and_sandboxed_programs_are_named() {
    check(&mach_o(ARM64, "__RESTRICT", Signing::default()), BOTH, true, &["restricted"]);
    check(&signed(0x800, &[]), BOTH, true, &["restricted"]);
    check(&signed(0, &[("app-sandbox", true)]), BOTH, true, &["App Sandbox"]);
}

#[test]
fn a_part_of_macos_is_known_by_its_signature_its_place_or_its_script() {
    let system = mach_o(ARM64E, "__TEXT", Signing { platform: 15, ..Signing::default() });
    check(&system, BOTH, true, &["a part of macOS", "the game itself"]);
    check(b"#!/bin/sh\nexit 0\n", BOTH, true, &["script for /bin/sh", "the program that the script starts"]);
    assert!(diagnose_path(Path::new("/usr/bin/true"), BOTH).0.contains("a part of macOS"));
}

#[test]
fn a_missing_architecture_stops_the_run_and_says_how_to_add_it() {
    check(
        &plain(X86_64),
        &[ARM64],
        false,
        &["built for x86_64", "only arm64", "rustup target add x86_64-apple-darwin"],
    );
    check(&plain(ARM64), &[X86_64], false, &["rustup target add aarch64-apple-darwin"]);
    check(&plain(ARM64E), BOTH, false, &["built for arm64e", "build the program for arm64"]);
}

#[test]
fn a_universal_program_is_judged_by_the_part_that_would_run() {
    let (native, other) = if cfg!(target_arch = "aarch64") { (ARM64, X86_64) } else { (X86_64, ARM64) };
    let hardened = |cpu| (cpu, mach_o(cpu, "__TEXT", Signing { flags: RUNTIME, ..Signing::default() }));
    check(&universal(&[hardened(other), (native, plain(native))]), &[native], true, &[]);
    check(&universal(&[(other, plain(other)), hardened(native)]), BOTH, true, &["hardened runtime"]);
}

#[test]
fn the_linkers_own_signature_is_no_obstacle() {
    // The architecture is checked after the signature.
    let launcher = crate::dylib::built().join("fips-arm64");
    assert!(diagnose_path(&launcher, &[X86_64]).0.contains("is built for arm64"));
}

fn bundle(folder: &TempDir, info: &[u8]) -> PathBuf {
    let contents = folder.path().join("My Game.app/Contents");
    fs::create_dir_all(contents.join("MacOS")).unwrap();
    std::os::unix::fs::symlink(double().join("game"), contents.join("MacOS/engine")).unwrap();
    write(contents.join("Info.plist"), info, 0o644);
    folder.path().join("My Game.app")
}

#[test]
fn a_bundle_is_profiled_through_the_program_that_it_names() {
    let xml =
        b"<?xml version=\"1.0\"?><plist><dict><key>CFBundleExecutable</key><string>engine</string></dict></plist>";
    // The same dictionary: three objects, their offsets, and the trailer that locates those.
    let objects = b"bplist00\xd1\x01\x02\x5f\x10\x12CFBundleExecutable\x56engine\x08\x0b\x20\0\0\0\0\0\0\x01\x01";
    let binary = [&objects[..], &[3u64, 0, 39].map(u64::to_be_bytes).concat()].concat();
    for info in [&xml[..], &binary] {
        let folder = TempDir::new().unwrap();
        let app = bundle(&folder, info);
        profile(mac_fips("apple"), &["--every=1", app.to_str().unwrap(), "standard", "3"]).is_standard_on_apple(3);
    }
}

#[test]
fn a_broken_bundle_gets_its_cause_and_the_next_step() {
    let huge = vec![b' '; 2 << 20];
    let cases = [(&b"\xff\x00"[..], "is damaged"), (b"<plist><dict/></plist>", "My Game is missing"), (&huge, "1 MiB")];
    for (info, cause) in cases {
        let folder = TempDir::new().unwrap();
        let (said, started) = diagnose_path(&bundle(&folder, info), BOTH);
        assert!(
            !started && said.contains(cause) && said.contains("hint: give the file in its Contents/MacOS"),
            "{said}"
        );
    }
}
