//! Folders that no other user can read or change.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

pub fn user_id() -> u32 {
    // SAFETY: this call has no preconditions and cannot fail.
    unsafe { libc::geteuid() }
}

/// A variable that names a folder. Relative paths are ignored, as the XDG rules ask.
pub fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// This user's folder inside one that others can write to as well.
pub fn in_shared(parent: impl AsRef<Path>) -> PathBuf {
    parent.as_ref().join(format!("fips-{}", user_id()))
}

/// Makes the folder, or checks that the one there is private: someone else may have made it first.
pub fn make(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::symlink_metadata(folder)?;
    if metadata.is_dir() && metadata.uid() == user_id() && metadata.mode() & 0o077 == 0 {
        Ok(())
    } else {
        Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is not private to this user"))
    }
}

/// Tries `attempt` in each of `folders` until it works. The error names the first and why that failed.
pub fn first_usable<T>(
    folders: impl IntoIterator<Item = PathBuf>,
    mut attempt: impl FnMut(&Path) -> io::Result<T>,
) -> Result<T, String> {
    let mut first_failure = None;
    for folder in folders {
        // The loader splits its list of libraries at the first two, and expands the third.
        let result = if folder.to_string_lossy().contains([' ', ':', '$']) {
            Err(io::Error::other("its path holds a space, a colon or a dollar sign"))
        } else {
            make(&folder).and_then(|()| attempt(&folder))
        };
        match result {
            Ok(value) => return Ok(value),
            Err(error) => first_failure = first_failure.or(Some(format!("{}: {error}", folder.display()))),
        }
    }
    Err(first_failure.unwrap_or_default())
}
