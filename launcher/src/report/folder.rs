//! Chooses and claims the report folder. No earlier report is lost without `--force`.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use fips_shim::wire::Builtin;

use super::load::{PICTURE_FOLDER, RUN_FILE};
use crate::analysis::compiled::CompiledRow;
use crate::analysis::explained::{ExperimentRow, ExplainRow, HotspotRow};
use crate::analysis::rows::{
    BlockRow, CounterRow, DrawRow, FrameRow, LineRow, PassRow, ProgramRow, Row, ScopeRow, ScopeSeriesRow, SeriesRow,
    StageRow,
};
use crate::ui::error::{Error, Result};

pub const SHADER_FOLDER: &str = "shaders";
const OWN_FILES: &[&str] = &[
    RUN_FILE,
    ProgramRow::FILE,
    StageRow::FILE,
    FrameRow::FILE,
    ScopeRow::FILE,
    CounterRow::FILE,
    SeriesRow::FILE,
    ScopeSeriesRow::FILE,
    BlockRow::FILE,
    DrawRow::FILE,
    PassRow::FILE,
    LineRow::FILE,
    ExplainRow::FILE,
    ExperimentRow::FILE,
    HotspotRow::FILE,
    CompiledRow::FILE,
    super::html::FILE,
    super::timeline::FILE,
];

/// A folder that this run may write to.
pub struct Folder {
    pub path: PathBuf,
    was_created: bool,
    /// Locked, to keep a second run out.
    _handle: File,
}

impl Folder {
    pub fn claim(path: &Path, force: bool) -> Result<Self> {
        let unwritable = |error: io::Error| {
            Error::new(
                format!("cannot write the report to {}: {error}", path.display()),
                "choose another folder with -o",
            )
        };
        let was_created = !path.exists();
        fs::create_dir_all(path).map_err(unwritable)?;
        let handle = File::open(path).map_err(unwritable)?;
        // Some network file systems have no locks, which is no reason to refuse.
        if matches!(handle.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(Error::new(
                format!("another fips is writing to {}", path.display()),
                "choose another folder with -o",
            ));
        }
        if !force && fs::read_dir(path).map_err(unwritable)?.next().is_some() {
            return Err(Error::new(
                format!("the output folder {} is not empty", path.display()),
                "choose another with -o, or add --force to replace the report in it",
            ));
        }
        tempfile::tempfile_in(path).map_err(unwritable)?;
        Ok(Self { path: path.to_owned(), was_created, _handle: handle })
    }

    /// `fips-<program>-<date>-<time>` in the working folder, with a number if that is taken.
    pub fn claim_default(program: &str) -> Result<Self> {
        let program = program.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
        let program = fips_shim::wire::limits::clip(&program, 64);
        let stem = format!("fips-{program}-{}", jiff::Zoned::now().strftime("%Y%m%d-%H%M%S"));
        let mut path = PathBuf::from(&stem);
        for number in 2.. {
            match fs::create_dir(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => path = format!("{stem}-{number}").into(),
                _ => break,
            }
        }
        Self::claim(&path, false).map(|folder| Self { was_created: true, ..folder })
    }

    /// Removes fips's own files, and no others.
    pub fn remove_old_report(&self) {
        for name in OWN_FILES {
            let _ = fs::remove_file(self.path.join(name));
            let _ = fs::remove_file(draft_of(&self.path.join(name)));
        }
        let is_hash = |id: &str| id.len() == 12 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
        let is_id = |id: &str| id == Builtin::FixedFunction.name() || id.strip_prefix("p-").is_some_and(is_hash);
        for folder in [SHADER_FOLDER, PICTURE_FOLDER].map(|name| self.path.join(name)) {
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                if entry.file_name().to_str().and_then(|name| name.split_once('.')).is_some_and(|(id, _)| is_id(id)) {
                    let _ = fs::remove_file(entry.path());
                }
            }
            let _ = fs::remove_dir(folder);
        }
    }

    /// For a run that never started.
    pub fn abandon(&self) {
        if self.was_created {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// Where a file is written before it replaces the last version.
pub fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.new", path.file_name().unwrap_or_default().display()))
}
