//! Says, before a program starts, why macOS will keep the shim out of it. fips never changes or signs the program.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use object::ReadCache;

use super::macho::{self, Slice};
use crate::ui::error::{CANNOT_RUN, Error, Result};

const ALLOW_VARIABLES: &str = "cs.allow-dyld-environment-variables";
const ALLOW_LIBRARIES: &str = "cs.disable-library-validation";
const SYSTEM_FOLDERS: [&str; 6] = ["/System/Applications", "/System/Library", "/bin", "/sbin", "/usr/bin", "/usr/sbin"];
/// The order in which macOS picks from a universal program. It follows the architecture of the parent.
const PREFERENCE: [&str; 3] =
    if cfg!(target_arch = "aarch64") { ["arm64", "arm64e", "x86_64"] } else { ["x86_64", "arm64", "arm64e"] };

/// `Ok(Some(_))` if the program will run unmeasured, and an error if dyld would end it.
pub fn obstacle(path: &Path, shim: &[u8]) -> Result<Option<Error>> {
    match interpreter_of(path) {
        Some(interpreter) if is_protected(&interpreter, slice_of(&interpreter).as_ref()) => Ok(Some(Error::new(
            format!(
                "{} is a script for {}, a part of macOS that lets nothing be injected into it or what it starts",
                path.display(),
                interpreter.display()
            ),
            "give fips the program that the script starts, or put fips before that program in the script",
        ))),
        Some(interpreter) => examine(&interpreter, shim),
        None => examine(path, shim),
    }
}

fn examine(path: &Path, shim: &[u8]) -> Result<Option<Error>> {
    let (shown, slice) = (path.display(), slice_of(path));
    let unmeasured = |cause: String, hint: &str| Ok(Some(Error::new(cause, hint)));
    if is_protected(path, slice.as_ref()) {
        let cause = format!("{shown} is a part of macOS, which lets nothing be injected into it or what it starts");
        return unmeasured(cause, "give fips the game itself, or its .app, with no open, env or shell before it");
    }
    let Some(Slice { architecture, is_restricted, signature }) = slice else { return Ok(None) };
    if path.metadata().is_ok_and(|file| file.mode() & 0o6000 != 0) {
        let cause = format!("{shown} is setuid or setgid, so dyld injects nothing into it");
        return unmeasured(cause, "profile a copy of it, which loses that bit");
    }
    if is_restricted || signature.is_restricted {
        let cause = format!("{shown} is marked as restricted, so dyld injects nothing into it");
        return unmeasured(cause, "build it with no __RESTRICT segment, and sign it without the restrict option");
    }
    let entitle = format!(
        "use a build without it, or sign a copy with the entitlements com.apple.security.{ALLOW_VARIABLES} and \
         com.apple.security.{ALLOW_LIBRARIES}"
    );
    if signature.is_hardened && !signature.grants(ALLOW_VARIABLES) && !signature.grants("get-task-allow") {
        return unmeasured(format!("{shown} has the hardened runtime, so dyld injects nothing into it"), &entitle);
    }
    if signature.validates_libraries || signature.is_hardened && !signature.grants(ALLOW_LIBRARIES) {
        let (what, hint) = match signature.validates_libraries {
            true => ("is signed with library validation", "sign a copy without the library option"),
            false => ("has the hardened runtime", &*entitle),
        };
        let cause = format!("{shown} {what}, so it would refuse to load the library that fips injects");
        return Err(Error::new(cause, hint).with_status(CANNOT_RUN));
    }
    check_architecture(path, architecture, shim)?;
    if signature.grants("app-sandbox") {
        let cause = format!("{shown} runs in the App Sandbox, from which it cannot send samples to fips");
        return unmeasured(cause, "profile a build without the entitlement com.apple.security.app-sandbox");
    }
    Ok(None)
}

fn check_architecture(path: &Path, architecture: &str, shim: &[u8]) -> Result<()> {
    let has: Vec<_> = macho::slices(shim).iter().map(|slice| slice.architecture).collect();
    if has.is_empty() || has.contains(&architecture) {
        return Ok(());
    }
    let hint = match architecture {
        "arm64" => "run `rustup target add aarch64-apple-darwin`, and install fips again with --force",
        "x86_64" => "run `rustup target add x86_64-apple-darwin`, and install fips again with --force",
        _ => "build the program for arm64 or x86_64",
    };
    let cause =
        format!("{} is built for {architecture}, and this fips can enter only {}", path.display(), has.join(" and "));
    Err(Error::new(cause, hint).with_status(CANNOT_RUN))
}

/// The one that would run.
fn slice_of(path: &Path) -> Option<Slice> {
    let file = ReadCache::new(path.is_file().then(|| File::open(path).ok())??);
    let rank = |slice: &Slice| PREFERENCE.iter().position(|&name| name == slice.architecture).unwrap_or(usize::MAX);
    macho::slices(&file).into_iter().min_by_key(rank)
}

fn is_protected(path: &Path, slice: Option<&Slice>) -> bool {
    let is_in_system =
        path.canonicalize().is_ok_and(|real| SYSTEM_FOLDERS.iter().any(|folder| real.starts_with(folder)));
    is_in_system || slice.is_some_and(|slice| slice.signature.is_platform)
}

fn interpreter_of(path: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(path).ok()?.take(512).read_to_end(&mut start).ok()?;
    let text = String::from_utf8_lossy(start.strip_prefix(b"#!")?).into_owned();
    text.lines().next()?.split_whitespace().next().map(PathBuf::from)
}
