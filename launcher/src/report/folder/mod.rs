//! The one way into a report's folder. A report may come from anyone, so nothing in it may lead outside it.
//!
//! The path that the user gave is followed as usual. Below it, a name is opened one part at a time and no link is
//! followed. Only regular files are opened. A file is never overwritten in place, since it may be a hard link.

mod claim;
mod replace;
#[cfg(test)]
mod tests;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, fstat, mkdirat, open, openat, statat, unlinkat};
use rustix::io::Errno;

pub use self::claim::Claim;
pub use self::replace::{Replacement, csv_writer, write_rows};
use crate::ui::error::Error;

pub const SHADER_FOLDER: &str = "shaders";
const FOLDER_FLAGS: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);
/// These keep a file harmless that was swapped for a link, a FIFO or a terminal after it was checked.
const FILE_FLAGS: OFlags = OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

/// Names are relative to it, such as `shaders/a.glsl`. It holds no descriptor, so a history can keep thousands.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    /// How many of the path's last parts were found in a folder, and not given by the user.
    depth: usize,
}

/// Something that no report holds.
#[derive(Debug)]
struct Refusal {
    cause: String,
    hint: &'static str,
}

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), depth: 0 }
    }

    /// A folder inside this one. It cannot be a link.
    pub fn child(&self, name: impl AsRef<OsStr>) -> Self {
        Self { path: self.path.join(name.as_ref()), depth: self.depth + 1 }
    }

    /// For messages. Opening files by this path would follow links.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The path, if the user gave one that is no folder.
    pub fn as_given_file(&self) -> Option<&Path> {
        (self.depth == 0 && !self.path.is_dir()).then_some(&self.path)
    }

    /// Whether anything has this name, even something that cannot be opened.
    pub fn has(&self, name: &str) -> bool {
        self.parent(name, false).and_then(|(parent, leaf)| Ok(kind_of(&parent, leaf)?)).is_ok()
    }

    /// The size of a regular file.
    pub fn size(&self, name: &str) -> io::Result<u64> {
        let (parent, leaf) = self.parent(name, false)?;
        let found = statat(&parent, leaf, AtFlags::SYMLINK_NOFOLLOW)?;
        expect(FileType::RegularFile, FileType::from_raw_mode(found.st_mode), leaf).map(|()| found.st_size as u64)
    }

    /// Opens a file to read. The caller bounds how much of it is kept.
    pub fn open(&self, name: &str) -> io::Result<File> {
        let (parent, leaf) = self.parent(name, false)?;
        open_existing(&parent, leaf, OFlags::RDONLY)
    }

    /// Reads a whole file, or refuses one of more than `max_mib` MiB.
    pub fn read(&self, name: &str, max_mib: u64) -> io::Result<Vec<u8>> {
        read_whole(self.open(name)?, max_mib)
    }

    /// Makes an empty file to write and read, in the place of any other of that name, and the folders above it.
    pub fn create(&self, name: &str) -> io::Result<File> {
        let (parent, leaf) = self.parent(name, true)?;
        // If this fails and the name is taken, the next call says so.
        let _ = unlinkat(&parent, leaf, AtFlags::empty());
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | FILE_FLAGS;
        Ok(openat(&parent, leaf, flags, Mode::from_raw_mode(0o666))?.into())
    }

    /// A file with no name, on the folder's disk.
    pub fn scratch(&self) -> io::Result<File> {
        self.handle().and_then(|_| tempfile::tempfile_in(&self.path))
    }

    /// Removes a file, a link itself, or an empty folder.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        let (parent, leaf) = self.parent(name, false)?;
        let is_folder = kind_of(&parent, leaf)?.is_dir();
        Ok(unlinkat(&parent, leaf, if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() })?)
    }

    /// What it holds, by name.
    pub fn entries(&self) -> io::Result<Vec<(OsString, FileType)>> {
        let (handle, mut entries) = (self.handle()?, Vec::new());
        for entry in Dir::read_from(&handle)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name != "." && name != ".." {
                // Some file systems do not list the kind.
                let listed = Some(entry.file_type()).filter(|&kind| kind != FileType::Unknown);
                entries.push((name.to_owned(), listed.map_or_else(|| kind_of(&handle, name), Ok)?));
            }
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// Refuses an inner folder that is a link, or that holds a link or a special file. It may be missing.
    pub fn check_files_in(&self, name: &str) -> Result<(), Error> {
        let check = |(name, kind): (OsString, FileType)| match kind {
            FileType::Directory => Ok(()),
            _ => expect(FileType::RegularFile, kind, &name),
        };
        match self.child(name).entries().and_then(|entries| entries.into_iter().try_for_each(check)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.error("read", name, &error)),
            _ => Ok(()),
        }
    }

    /// Words the failure of one of the calls above. `action` is a verb, such as "read".
    pub fn error(&self, action: &str, name: &str, error: &io::Error) -> Error {
        describe(action, &if name.is_empty() { self.path.clone() } else { self.path.join(name) }, error)
    }

    fn handle(&self) -> io::Result<OwnedFd> {
        let given = self.path.ancestors().nth(self.depth).filter(|given| !given.as_os_str().is_empty());
        let root = open(given.unwrap_or(Path::new(".")), FOLDER_FLAGS, Mode::empty())?;
        let mut found = self.path.iter().skip(self.path.iter().count().saturating_sub(self.depth));
        found.try_fold(root, |parent, part| enter(&parent, part))
    }

    /// The folder that holds `name`, and the last part of the name.
    fn parent<'a>(&self, name: &'a str, is_to_make: bool) -> io::Result<(OwnedFd, &'a OsStr)> {
        if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(refuse(
                "the name is not a plain path inside the report".into(),
                "correct it, or profile again",
            ));
        }
        let (mut parent, mut parts) = (self.handle()?, name.split('/').map(OsStr::new));
        let leaf = parts.next_back().unwrap_or_default();
        for part in parts {
            if is_to_make {
                let made = mkdirat(&parent, part, Mode::from_raw_mode(0o777));
                made.or_else(|error| if error == Errno::EXIST { Ok(()) } else { Err(error) })?;
            }
            parent = enter(&parent, part)?;
        }
        Ok((parent, leaf))
    }
}

/// Reads a file that the user named, which may be a link or a pipe.
pub fn read_given(path: &Path, max_mib: u64) -> Result<Vec<u8>, Error> {
    File::open(path).and_then(|file| read_whole(file, max_mib)).map_err(|error| describe("read", path, &error))
}

fn read_whole(file: File, max_mib: u64) -> io::Result<Vec<u8>> {
    let (limit, length, mut bytes) = (max_mib << 20, file.metadata()?.len(), Vec::new());
    if length <= limit {
        bytes.try_reserve_exact(length as usize)?;
        // A pipe states no length, and a file can grow.
        if file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit {
            return Ok(bytes);
        }
    }
    Err(refuse(
        format!("it is larger than {max_mib} MiB, the most that fips reads"),
        "check that it is the right file, or profile a shorter run with --frames",
    ))
}

fn kind_of(parent: &OwnedFd, name: &OsStr) -> rustix::io::Result<FileType> {
    statat(parent, name, AtFlags::SYMLINK_NOFOLLOW).map(|found| FileType::from_raw_mode(found.st_mode))
}

fn enter(parent: &OwnedFd, name: &OsStr) -> io::Result<OwnedFd> {
    openat(parent, name, FOLDER_FLAGS | OFlags::NOFOLLOW, Mode::empty())
        .or_else(|error| expect(FileType::Directory, kind_of(parent, name)?, name).and(Err(error.into())))
}

fn open_existing(parent: &OwnedFd, name: &OsStr, flags: OFlags) -> io::Result<File> {
    // Merely opening a device can act on it, so the kind is checked before as well as after.
    expect(FileType::RegularFile, kind_of(parent, name)?, name)?;
    let file = openat(parent, name, flags | FILE_FLAGS, Mode::empty())?;
    expect(FileType::RegularFile, FileType::from_raw_mode(fstat(&file)?.st_mode), name).map(|()| file.into())
}

fn expect(wanted: FileType, found: FileType, name: &OsStr) -> io::Result<()> {
    let words = |kind| match kind {
        FileType::RegularFile => "a regular file",
        FileType::Directory => "a folder",
        FileType::Symlink => "a link",
        FileType::Fifo => "a FIFO",
        FileType::Socket => "a socket",
        _ => "a device",
    };
    let hint = match found {
        _ if found == wanted => return Ok(()),
        FileType::Symlink => "fips follows no link inside a folder; if you trust it, copy the folder with `cp -RL`",
        _ => "remove it and restore the report, or profile again",
    };
    Err(refuse(format!("{} is {}, not {}", name.display(), words(found), words(wanted)), hint))
}

fn refuse(cause: String, hint: &'static str) -> io::Error {
    io::Error::other(Refusal { cause, hint })
}

fn describe(action: &str, path: &Path, error: &io::Error) -> Error {
    let plain = Error::io(action, path, error);
    match error.get_ref().and_then(|inner| inner.downcast_ref::<Refusal>()) {
        Some(refusal) => Error::new(plain.cause, refusal.hint),
        None => plain,
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Refusal {}
