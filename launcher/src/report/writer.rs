//! Writes the report's CSV files and `run.json`, so that they are readable at every moment of a run.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use super::folder::{Folder, Replacement, csv_writer};
use super::load::RUN_FILE;
use crate::analysis::rows::{DrawRow, FrameRow, Report, Row};
use crate::analysis::{Frame, Profile};

/// Disk space that is held back during the run, so that the last report fits even if the disk has filled.
const RESERVE_BYTES: u64 = 1 << 20;
const APPEND_BYTES: usize = 256 << 10;

pub struct Writer {
    folder: Folder,
    frames: GrowingFile,
    draws: Option<GrowingFile>,
    reserve: Option<File>,
}

impl Writer {
    pub fn create(folder: &Folder, per_draw: bool) -> io::Result<Self> {
        Ok(Self {
            folder: folder.clone(),
            frames: GrowingFile::create::<FrameRow>(folder)?,
            draws: per_draw.then(|| GrowingFile::create::<DrawRow>(folder)).transpose()?,
            reserve: None,
        })
    }

    pub fn reserve_space(&mut self) {
        let fill = |mut file: File| io::copy(&mut io::repeat(0).take(RESERVE_BYTES), &mut file).map(|_| file);
        self.reserve = self.folder.scratch().and_then(fill).ok();
    }

    pub fn release_space(&mut self) {
        self.reserve = None;
    }

    pub fn add_frame(&mut self, frame: &Frame, profile: &Profile) {
        self.frames.push(&frame.row());
        let (Some(draws), Some(timing)) = (&mut self.draws, &frame.timing) else { return };
        for (index, span) in (0..).zip(&timing.spans) {
            draws.push(&DrawRow {
                frame: frame.number,
                index,
                call: profile.programs.call_names[usize::from(span.call)].clone(),
                program: profile.programs.id(span.program).to_owned(),
                scope: profile.scopes.path(span.scope),
                gpu_ms: Some(span.duration.as_millis()),
            });
        }
    }

    /// Writes out the rows of frames and draws. Returns a warning for each file that has had to stop.
    pub fn flush(&mut self) -> Vec<String> {
        std::iter::once(&mut self.frames).chain(&mut self.draws).filter_map(GrowingFile::flush).collect()
    }

    pub fn save(&self, report: &Report, profile: &Profile) -> io::Result<()> {
        let mut files = Replacement::new(&self.folder);
        files.add_rows(report.programs.iter().cloned())?;
        files.add_rows(report.stages.iter().cloned())?;
        files.add_rows(report.scopes.iter().cloned())?;
        files.add_rows(report.counters.iter().cloned())?;
        files.add_rows(report.passes.iter().cloned())?;
        if !report.lines.is_empty() {
            files.add_rows(report.lines.iter().cloned())?;
        }
        if !report.explained.programs.is_empty() {
            files.add_rows(report.explained.programs.iter().cloned())?;
            files.add_rows(report.explained.experiments.iter().cloned())?;
            files.add_rows(report.explained.hotspots.iter().cloned())?;
        }
        let (programs, scopes) = profile.series();
        files.add_rows(programs)?;
        files.add_rows(scopes)?;
        files.add_rows(profile.blocks(&report.run).into_iter())?;
        files.add(RUN_FILE, |out| {
            serde_json::to_writer_pretty(&mut *out, &report.run)?;
            writeln!(out)
        })?;
        files.commit()
    }
}

/// A file as long as the run, which is too long to replace. It grows by whole rows.
struct GrowingFile {
    name: &'static str,
    file: File,
    length: u64,
    rows: csv::Writer<Vec<u8>>,
    failure: Option<io::Error>,
}

impl GrowingFile {
    fn create<R: Row>(folder: &Folder) -> io::Result<Self> {
        let file = folder.create(R::FILE)?;
        let mut growing = Self { name: R::FILE, file, length: 0, rows: csv_writer(Vec::new()), failure: None };
        growing.rows.write_record(R::COLUMNS)?;
        growing.append().map(|()| growing)
    }

    fn push(&mut self, row: &impl Row) {
        if self.failure.is_none() {
            self.failure = self.rows.serialize(row).map_err(io::Error::from).err();
            if self.rows.get_ref().len() >= APPEND_BYTES {
                self.flush();
            }
        }
    }

    fn flush(&mut self) -> Option<String> {
        self.failure = self.failure.take().or_else(|| self.append().err());
        self.failure
            .as_ref()
            .map(|error| format!("{} stops early ({error}); the other files cover the whole run", self.name))
    }

    fn append(&mut self) -> io::Result<()> {
        let rows = std::mem::replace(&mut self.rows, csv_writer(Vec::new()));
        let bytes = rows.into_inner().map_err(|error| error.into_error())?;
        self.file.write_all_at(&bytes, self.length).inspect_err(|_| drop(self.file.set_len(self.length)))?;
        self.length += bytes.len() as u64;
        Ok(())
    }
}
