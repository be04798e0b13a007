//! Chooses and claims the report folder. No earlier report is lost without `--force`.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use fips_shim::wire::Builtin;

use super::replace::draft_of;
use super::{Folder, SHADER_FOLDER};
use crate::analysis::compiled::CompiledRow;
use crate::analysis::explained::{ExperimentRow, ExplainRow, HotspotRow, TryRow};
use crate::analysis::optimized::{FIX_FOLDER, Optimized, is_fix_file};
use crate::analysis::rows::{
    BlockRow, CounterRow, DrawRow, FrameRow, FunctionRow, HitchRow, LineRow, MemoryRow, PassRow, PhaseRow, ProgramRow,
    Row, ScopeRow, ScopeSeriesRow, SeriesRow, StageRow,
};
use crate::report::load::{PICTURE_FOLDER, RUN_FILE};
use crate::report::{functions, html, timeline};
use crate::ui::error::{Error, Result};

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
    PhaseRow::FILE,
    HitchRow::FILE,
    FunctionRow::FILE,
    MemoryRow::FILE,
    functions::FOLDED_FILE,
    DrawRow::FILE,
    PassRow::FILE,
    LineRow::FILE,
    ExplainRow::FILE,
    ExperimentRow::FILE,
    HotspotRow::FILE,
    TryRow::FILE,
    CompiledRow::FILE,
    html::FILE,
    timeline::FILE,
];

/// A folder that this run may write to.
pub struct Claim {
    pub folder: Folder,
    was_created: bool,
    /// Locked, to keep a second run out.
    _handle: File,
}

impl Claim {
    pub fn new(path: &Path, force: bool) -> Result<Self> {
        let unwritable = |error: io::Error| {
            Error::new(
                format!("cannot write the report to {}: {error}", path.display()),
                "choose another folder with -o",
            )
        };
        let was_created = !path.exists();
        fs::create_dir_all(path).map_err(unwritable)?;
        let folder = Folder::new(path);
        let handle = File::from(folder.handle().map_err(unwritable)?);
        // Some network file systems have no locks, which is no reason to refuse.
        if matches!(handle.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(Error::new(
                format!("another fips is writing to {}", path.display()),
                "choose another folder with -o",
            ));
        }
        if !force && !folder.entries().map_err(unwritable)?.is_empty() {
            return Err(Error::new(
                format!("the output folder {} is not empty", path.display()),
                "choose another with -o, or add --force to replace the report in it",
            ));
        }
        folder.scratch().map_err(unwritable)?;
        Ok(Self { folder, was_created, _handle: handle })
    }

    /// `fips-<program>-<date>-<time>` in the working folder, with a number if that is taken.
    pub fn with_default_name(program: &str) -> Result<Self> {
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
        Self::new(&path, false).map(|claim| Self { was_created: true, ..claim })
    }

    /// Removes fips's own files, and no others. The capture is left for the new one to replace.
    pub fn remove_old_report(&self) {
        for name in OWN_FILES.iter().chain(&Optimized::TABLES) {
            let _ = self.folder.remove(name);
            let _ = self.folder.remove(&draft_of(name));
        }
        let is_hash = |id: &str| id.len() == 12 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
        let is_id = |id: &str| id == Builtin::FixedFunction.name() || id.strip_prefix("p-").is_some_and(is_hash);
        for name in [SHADER_FOLDER, PICTURE_FOLDER, FIX_FOLDER] {
            let inner = self.folder.child(name);
            let entries = inner.entries().unwrap_or_default();
            let files = entries.iter().filter_map(|(file, _)| file.to_str());
            let is_own = |file: &&str| match name {
                FIX_FOLDER => is_fix_file(file),
                _ => file.split_once('.').is_some_and(|(id, _)| is_id(id)),
            };
            for file in files.filter(is_own) {
                let _ = inner.remove(file);
            }
            // A link of that name goes too, and what it leads to stays.
            let _ = self.folder.remove(name);
        }
    }

    /// For a run that never started.
    pub fn abandon(&self) {
        if self.was_created {
            let _ = fs::remove_dir(self.folder.path());
        }
    }
}
