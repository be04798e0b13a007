//! Remembers from run to run which shaders each program binary or module identifier stands for. The shim looks them up.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::SystemTime;

use fips_shim::wire::parcel::{Parcel, Sources};

const MAX_BYTES: u64 = 256 << 20;
/// What even the smallest file takes on a disk.
const BLOCK: u64 = 4_096;

/// It is only a cache, so a failure to write it is passed over.
pub struct Binaries {
    folder: PathBuf,
    max_bytes: u64,
    /// Since the folder was last trimmed.
    added: u64,
}

impl Binaries {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, max_bytes: MAX_BYTES, added: 0 }
    }

    /// `sources` is called only for a binary that is new.
    pub(super) fn remember(&mut self, binary: Parcel, sources: impl FnOnce() -> Option<Sources>) {
        if let Ok(known) = File::open(binary.path(&self.folder)) {
            return drop(known.set_modified(SystemTime::now()));
        }
        let Some(sources) = sources() else { return };
        let _ = fs::create_dir_all(&self.folder).and_then(|()| binary.write(&self.folder, &sources));
        self.added += BLOCK + sources.shaders.iter().map(|shader| shader.1.len() as u64).sum::<u64>();
        if self.added > self.max_bytes / 8 {
            self.trim();
        }
    }

    /// Removes those that have gone unused for longest, until the rest fit.
    pub(super) fn trim(&mut self) {
        if std::mem::take(&mut self.added) == 0 {
            return;
        }
        let described = |entry: fs::DirEntry| {
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, file.len().next_multiple_of(BLOCK), entry.path()))
        };
        let mut files: Vec<_> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(described).collect();
        files.sort_unstable();
        let mut kept = 0;
        for (_, bytes, path) in files.into_iter().rev() {
            kept += bytes;
            if kept > self.max_bytes {
                let _ = fs::remove_file(path);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use fips_shim::wire::Stage;

    use super::*;

    #[test]
    fn a_full_cache_gives_up_what_was_used_longest_ago() {
        let folder = tempfile::tempdir().unwrap();
        let mut cache = Binaries { max_bytes: 3 * BLOCK, ..Binaries::new(folder.path().into()) };
        let sources = || Some(Sources { shaders: vec![(Stage::Vertex, b"text".to_vec())], label: String::new() });
        for binary in 0..3 {
            cache.remember(Parcel(binary), sources);
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(binary);
            File::open(Parcel(binary).path(folder.path())).unwrap().set_modified(long_ago).unwrap();
        }
        cache.remember(Parcel(0), || panic!("it is known"));
        cache.remember(Parcel(3), sources);
        assert_eq!(
            [0, 1, 2, 3].map(|binary| Parcel(binary).read::<Sources>(folder.path()).is_some()),
            [true, false, true, true]
        );
    }
}
