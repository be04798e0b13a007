//! Reads the files under `--source` that may hold shaders.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fips_shim::wire::limits::SOURCE_BYTES;
use walkdir::{DirEntry, WalkDir};

use crate::shader::hints::{has_ending, is_shader_file};
use crate::ui::error::{Error, Result};

const MAX_ENTRIES: usize = 200_000;
const MAX_TEXT_MIB: usize = 128;
/// A file with another ending is read on only if this much of it has one of the marks.
const HEAD_BYTES: u64 = 16 << 10;
const MARKS: [&str; 10] =
    ["gl_", "uniform ", "vec2", "vec3", "vec4", "shader_type", "#version", "float2", "float3", "float4"];
/// These are read whatever they hold, but a comment that names one names no program.
const COMPILED_ENDINGS: [&str; 12] =
    ["hlsl", "hlsli", "slang", "wgsl", "mesh", "task", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall"];
const BACKUP_ENDINGS: [&str; 4] = ["~", ".bak", ".orig", ".rej"];

/// Hands over each file's text, with its path inside its folder. Returns the other files, with such a path and the whole one.
pub fn walk(folders: &[PathBuf], mut take: impl FnMut(&Path, &str)) -> Result<Vec<[PathBuf; 2]>> {
    let (mut entries, mut bytes, mut seen, mut others) = (0, 0, HashSet::new(), Vec::new());
    for folder in folders {
        let refuse = |cause: String| {
            Error::new(
                format!("--source {}: {cause}", folder.display()),
                "give the folder that holds the game's shaders",
            )
        };
        folder.read_dir().map_err(|error| refuse(error.to_string()))?;
        // Links may lead to one place many times over, or round in a circle.
        let mut is_new = |entry: &DirEntry| entry.metadata().is_ok_and(|found| seen.insert((found.dev(), found.ino())));
        let walk = WalkDir::new(folder).follow_links(true).sort_by(|a, b| {
            a.path_is_symlink().cmp(&b.path_is_symlink()).then_with(|| a.file_name().cmp(b.file_name()))
        });
        for entry in walk.into_iter().filter_entry(|entry| !is_passed_over(entry) && is_new(entry)) {
            entries += 1;
            if entries > MAX_ENTRIES {
                return Err(refuse("it holds more than 200,000 files, the most that fips searches".into()));
            }
            let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_file()) else { continue };
            let inside = entry.path().strip_prefix(folder).unwrap_or(entry.path());
            let Some(text) = read(entry.path()) else {
                others.push([inside, entry.path()].map(Path::to_owned));
                continue;
            };
            bytes += text.len();
            if bytes > MAX_TEXT_MIB << 20 {
                return Err(refuse(format!(
                    "it holds more than {MAX_TEXT_MIB} MiB of shaders, the most that fips reads"
                )));
            }
            take(inside, &text);
        }
    }
    Ok(others)
}

/// A report's own copies of the shaders would match better than any of the game's files.
fn is_passed_over(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_report = || ["run.json", "programs.csv"].iter().all(|file| entry.path().join(file).exists());
    entry.depth() > 0 && (name.starts_with('.') || BACKUP_ENDINGS.iter().any(|ending| name.ends_with(ending)))
        || entry.file_type().is_dir() && is_report()
}

pub fn read_bytes(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(SOURCE_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn read(path: &Path) -> Option<String> {
    let (file, mut bytes) = (File::open(path).ok()?, Vec::with_capacity(HEAD_BYTES as usize));
    (&file).take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    let is_wide = encoding_rs::Encoding::for_bom(&bytes).is_some();
    if !is_wide && bytes.contains(&0) {
        return None;
    }
    let head = encoding_rs::UTF_8.decode(&bytes).0;
    let name = path.to_string_lossy();
    if !is_shader_file(&name) && !has_ending(&name, &COMPILED_ENDINGS) && !MARKS.iter().any(|mark| head.contains(mark))
    {
        return None;
    }
    if bytes.len() as u64 == HEAD_BYTES {
        file.take(SOURCE_BYTES as u64).read_to_end(&mut bytes).ok()?;
    }
    (bytes.len() <= SOURCE_BYTES).then(|| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
