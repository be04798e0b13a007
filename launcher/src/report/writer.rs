//! Writes the report's CSV files and `run.json`. Each replaces its last version whole.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use fips_shim::wire::Nanos;

use super::folder::{Folder, Replacement, csv_writer};
use super::load::RUN_FILE;
use crate::analysis::rows::{DrawRow, FrameRow, Report, Row};
use crate::analysis::{Catalog, Class, Frame};

const APPEND_BYTES: usize = 256 << 10;

pub fn save_tables(report: &Report, folder: &Folder) -> io::Result<()> {
    let mut files = Replacement::new(folder);
    files.add_rows(&report.programs)?;
    files.add_rows(&report.stages)?;
    files.add_rows(&report.scopes)?;
    files.add_rows(&report.counters)?;
    files.add_rows(&report.passes)?;
    if !report.lines.is_empty() {
        files.add_rows(&report.lines)?;
    }
    files.add_rows(&report.series)?;
    files.add_rows(&report.scope_series)?;
    files.add_rows(&report.blocks)?;
    files.add_rows(&report.phases)?;
    files.add_rows(&report.hitches)?;
    if !report.functions.is_empty() {
        files.add_rows(&report.functions)?;
    }
    if !report.memory.is_empty() {
        files.add_rows(&report.memory)?;
    }
    files.add(RUN_FILE, |out| {
        serde_json::to_writer_pretty(&mut *out, &report.run)?;
        writeln!(out)
    })?;
    files.commit()
}

/// `frames.csv` and `draws.csv`, which are written as the frames go by.
pub struct FrameFiles<'a> {
    frames: LongFile<'a>,
    draws: Option<LongFile<'a>>,
}

impl<'a> FrameFiles<'a> {
    pub fn new(folder: &'a Folder, has_draws: bool) -> Self {
        Self { frames: LongFile::new::<FrameRow>(folder), draws: has_draws.then(|| LongFile::new::<DrawRow>(folder)) }
    }

    pub fn add(&mut self, frame: &Frame, phase: u32, catalog: &Catalog) {
        self.frames.push(&FrameRow {
            frame: frame.number,
            pid: frame.pid,
            context: frame.context,
            start_ms: frame.start.as_millis(),
            frame_ms: frame.duration.map(Nanos::as_millis),
            gpu_busy_ms: frame.timing.as_ref().map(|timing| timing.busy.as_millis()),
            gpu_span_ms: frame.timing.as_ref().and_then(|timing| timing.extent).map(Nanos::as_millis),
            calls: frame.work.calls,
            present_ms: frame.present.map(Nanos::as_millis),
            compile_ms: Some(frame.work.compile.as_millis()),
            loading: Some(u32::from(frame.standing.class == Class::Loading)),
            phase: Some(phase),
            play_ms: frame.play_length().map(Nanos::as_millis),
            slowed: Some(frame.standing.is_slowed.into()),
            cpu_ms: frame.ran.map(Nanos::as_millis),
            memory_bytes: frame.memory.bytes,
            upload_bytes: frame.memory.uploaded,
        });
        let (Some(draws), Some(timing)) = (&mut self.draws, &frame.timing) else { return };
        for (index, span) in (0..).zip(&timing.spans) {
            draws.push(&DrawRow {
                frame: frame.number,
                index,
                call: catalog.programs.call_names.get(usize::from(span.call)).cloned().unwrap_or_default(),
                program: catalog.programs.id(span.program).to_owned(),
                scope: catalog.scopes.path(span.scope),
                gpu_ms: Some(span.duration.as_millis()),
            });
        }
    }

    /// Returns a warning for each file that has had to stop.
    pub fn finish(self) -> Vec<String> {
        std::iter::once(self.frames).chain(self.draws).filter_map(LongFile::finish).collect()
    }
}

/// A file as long as the run. If the disk fills, it stops at a whole row.
struct LongFile<'a> {
    name: &'static str,
    folder: &'a Folder,
    replacement: Replacement<'a>,
    draft: io::Result<File>,
    length: u64,
    rows: csv::Writer<Vec<u8>>,
}

impl<'a> LongFile<'a> {
    fn new<R: Row>(folder: &'a Folder) -> Self {
        let (mut replacement, mut rows) = (Replacement::new(folder), csv_writer(Vec::new()));
        let draft = rows.write_record(R::COLUMNS).map_err(io::Error::from).and_then(|()| replacement.begin(R::FILE));
        let mut file = Self { name: R::FILE, folder, replacement, draft, length: 0, rows };
        file.flush();
        file
    }

    fn push(&mut self, row: &impl Row) {
        if self.draft.is_ok() && self.rows.serialize(row).is_ok() && self.rows.get_ref().len() >= APPEND_BYTES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let bytes = std::mem::replace(&mut self.rows, csv_writer(Vec::new())).into_inner().unwrap_or_default();
        let Ok(file) = &self.draft else { return };
        match file.write_all_at(&bytes, self.length).inspect_err(|_| drop(file.set_len(self.length))) {
            Ok(()) => self.length += bytes.len() as u64,
            Err(error) => self.draft = Err(error),
        }
    }

    fn finish(mut self) -> Option<String> {
        self.flush();
        let is_better = self.draft.is_ok() || self.length > self.folder.size(self.name).unwrap_or(0);
        let committed = if is_better { self.replacement.commit() } else { Ok(()) };
        let error = self.draft.err().or(committed.err())?;
        Some(format!("{} stops early ({error}); `fips report -o` makes it again from the capture", self.name))
    }
}
