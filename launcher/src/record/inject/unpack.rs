//! Puts the shim that this binary carries where a loader can find it.
//!
//! It is a file in a cache rather than a descriptor or a temporary file, because the game's children need it too, even
//! after a wrapper has closed descriptors or fips has gone.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::private::{self, folder_in, in_shared};
use crate::ui::error::{Error, Result};

static BUILT_IN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.bin"));
/// Other versions' shims are removed once they have lain unused for this long.
const KEEP_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

/// The shim: this binary's own, unless a developer names another in `FIPS_SHIM`.
pub fn shim() -> Result<std::borrow::Cow<'static, [u8]>> {
    let Some(path) = std::env::var_os("FIPS_SHIM").map(PathBuf::from) else { return Ok(BUILT_IN.into()) };
    fs::read(&path).map(Into::into).map_err(|error| Error::io("read FIPS_SHIM,", &path, &error))
}

/// Writes libraries and their manifests, by their relative paths, to a folder named for their contents, and returns that.
pub fn unpack(libraries: &[(&str, &[u8])]) -> Result<PathBuf> {
    let hash = libraries.iter().fold(0, |seed, (_, bytes)| xxhash_rust::xxh3::xxh3_64_with_seed(bytes, seed));
    let cache = folder_in("XDG_CACHE_HOME").or_else(|| Some(folder_in("HOME")?.join(".cache")));
    let parents = [
        folder_in("XDG_RUNTIME_DIR"),
        folder_in("TMPDIR"),
        Some("/tmp".into()),
        Some("/var/tmp".into()),
        Some("/dev/shm".into()),
    ];
    let parents = parents.into_iter().flatten().filter(|parent| parent.is_dir()).map(in_shared);
    private::first_usable(cache.map(|cache| cache.join("fips")).into_iter().chain(parents), |cache| {
        let folder = cache.join(format!("shim-{hash:016x}"));
        if !folder.exists() {
            remove_unused(cache);
        }
        libraries.iter().try_for_each(|(name, bytes)| write_library(&folder.join(name), bytes))?;
        let _ = File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now()));
        Ok(folder)
    })
    .map_err(|cause| {
        let hint = "set XDG_CACHE_HOME to a writable folder from which programs may run";
        Error::new(format!("there is nowhere to unpack the library that fips injects ({cause})"), hint)
    })
}

fn write_library(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if !read_unnoticed(path).is_ok_and(|present| present == bytes) {
        let folder = path.parent().unwrap_or(path);
        private::make(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(bytes)?;
        draft.as_file().set_permissions(fs::Permissions::from_mode(0o700))?;
        draft.persist(path)?;
    }
    let path = std::ffi::CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string. The call fails on a `noexec` mount, as loading would.
    if unsafe { libc::access(path.as_ptr(), libc::X_OK) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Another run may take a library's access time as the sign that its game has loaded it.
fn read_unnoticed(path: &Path) -> io::Result<Vec<u8>> {
    let (mut options, mut bytes) = (File::options(), Vec::new());
    #[cfg(target_os = "linux")]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOATIME);
    options.read(true).open(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn remove_unused(cache: &Path) {
    for entry in fs::read_dir(cache).into_iter().flatten().flatten() {
        let unused = entry.metadata().ok().and_then(|metadata| metadata.modified().ok()?.elapsed().ok());
        if entry.file_name().as_bytes().starts_with(b"shim-") && unused.is_some_and(|unused| unused > KEEP_UNUSED) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn checking_a_library_does_not_look_like_loading_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("shim/libfips.so");
        write_library(&path, b"code").unwrap();
        File::open(&path).unwrap().set_times(fs::FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH)).unwrap();
        write_library(&path, b"code").unwrap();
        assert_eq!(path.metadata().unwrap().accessed().unwrap(), SystemTime::UNIX_EPOCH);
    }
}
