//! The shim for macOS: one universal library, since a game may run natively or under Rosetta.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Builder, variable};

const TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-apple-darwin"];
/// The first system on which Metal says where it can take counter samples.
const OLDEST_SYSTEM: &str = "11.0";
/// Each part of a universal file starts on a page, which on Apple silicon has 2^14 bytes.
const ALIGNMENT_BITS: u32 = 14;

pub fn build_shim(builder: &Builder, target: &str) -> PathBuf {
    let mut parts = Vec::new();
    for candidate in TARGETS {
        if candidate == target || has_standard_library(candidate) {
            parts.push(build_part(builder, candidate));
        } else {
            println!("cargo::warning=games built for {candidate} need `rustup target add {candidate}` and a new fips");
        }
    }
    let path = builder.work.join("libfips.dylib");
    fs::write(&path, universal(&parts)).expect("the target folder is writable");
    path
}

fn has_standard_library(target: &str) -> bool {
    let folder = Command::new(variable("RUSTC")).args(["--print=target-libdir", "--target", target]).output();
    folder.is_ok_and(|folder| Path::new(String::from_utf8_lossy(&folder.stdout).trim()).is_dir())
}

fn build_part(builder: &Builder, target: &str) -> Vec<u8> {
    let (mut cargo, folder) = builder.cargo(target);
    cargo.env("MACOSX_DEPLOYMENT_TARGET", OLDEST_SYSTEM);
    // Before Rust 1.98, stripping can misalign a library's string table, and macOS 27 then refuses to load it. That
    // goes for the shim, and for the procedural macros that the compiler loads to build it.
    cargo.env("CARGO_PROFILE_RELEASE_BUILD_OVERRIDE_STRIP", "none").arg("-Cstrip=none");
    let opengl = write_opengl_stub(builder);
    let linking = ["-install_name", "@rpath/libfips.dylib", "-weak_library", &opengl.to_string_lossy()];
    cargo.args(linking.map(|argument| format!("-Clink-arg={argument}")));
    assert!(cargo.status().is_ok_and(|status| status.success()), "the shim did not build; its errors are above");
    fs::read(folder.join("libfips_shim.dylib")).expect("cargo has just built it")
}

/// A list of each part's processor and place, in big-endian words, and then the parts.
fn universal(parts: &[Vec<u8>]) -> Vec<u8> {
    let mut header = vec![0xcafe_babe, parts.len() as u32];
    let mut file = vec![0; 1 << ALIGNMENT_BITS];
    for part in parts {
        let word = |index: usize| u32::from_le_bytes(part.as_chunks().0[index]);
        file.resize(file.len().next_multiple_of(1 << ALIGNMENT_BITS), 0);
        header.extend([word(1), word(2), file.len() as u32, part.len() as u32, ALIGNMENT_BITS]);
        file.extend(part);
    }
    file.splice(..4 * header.len(), header.into_iter().flat_map(u32::to_be_bytes));
    file
}

/// The hook table names many functions that macOS lacks, and that its SDK would therefore refuse to link. This stub
/// says that OpenGL.framework has every one. It is linked weakly, so dyld leaves the missing ones null.
fn write_opengl_stub(builder: &Builder) -> PathBuf {
    let mut names = BTreeSet::new();
    add_gl_names(&builder.sources.join("src/gl"), &mut names);
    let targets = "targets: [ x86_64-macos, arm64-macos ]";
    let stub = format!(
        "--- !tapi-tbd\ntbd-version: 4\n{targets}\n\
         install-name: '/System/Library/Frameworks/OpenGL.framework/Versions/A/OpenGL'\n\
         exports:\n  - {targets}\n    symbols: [ {} ]\n...\n",
        Vec::from_iter(names).join(", ")
    );
    let path = builder.work.join("OpenGL.tbd");
    fs::create_dir_all(&builder.work).and_then(|()| fs::write(&path, stub)).expect("the target folder is writable");
    path
}

/// Takes every word that looks like one. A name that nothing uses does no harm.
fn add_gl_names(path: &Path, names: &mut BTreeSet<String>) {
    fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| add_gl_names(&entry.path(), names));
    let source = fs::read_to_string(path).unwrap_or_default();
    let words = source.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    names.extend(words.filter(|word| word.starts_with("gl") || word.starts_with("CGL")).map(|word| format!("_{word}")));
}
