//! Values that are too large for the ring or the mailbox go in files, which a record or a request names.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Stage;

const MAX_BYTES: u64 = 64 << 20;

/// The name of a parcel's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parcel(pub u64);

/// What a program binary was built from. Its parcel is named by the binary's hash.
#[derive(Serialize, Deserialize)]
pub struct Sources {
    pub shaders: Vec<(Stage, Vec<u8>)>,
    pub label: String,
}

impl Parcel {
    pub fn path(self, folder: &Path) -> PathBuf {
        folder.join(format!("{:016x}.parcel", self.0))
    }

    pub fn write(self, folder: &Path, value: &impl Serialize) -> io::Result<()> {
        self.write_bytes(folder, &postcard::to_stdvec(value).map_err(io::Error::other)?)
    }

    /// The file appears whole or not at all.
    pub fn write_bytes(self, folder: &Path, bytes: &[u8]) -> io::Result<()> {
        super::ring::check_file_size(bytes.len())?;
        let path = self.path(folder);
        let draft = path.with_extension(std::process::id().to_string());
        let written = fs::write(&draft, bytes);
        written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    pub fn read<T: DeserializeOwned>(self, folder: &Path) -> Option<T> {
        postcard::from_bytes(&self.read_bytes(folder)?).ok()
    }

    pub fn read_bytes(self, folder: &Path) -> Option<Vec<u8>> {
        let path = self.path(folder);
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= MAX_BYTES)?;
        fs::read(path).ok()
    }
}
