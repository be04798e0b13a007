//! Makes every file of a report from its capture. A run and `fips report -o` both do it here, so they cannot differ.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};

use xxhash_rust::xxh3::xxh3_64;

use super::folder::{Folder, Replacement};
use super::html::{self, RunPage};
use super::load::{load_explained, load_optimized, picture_name};
use super::naming::Namer;
use super::shaders::Shaders;
use super::writer::{FrameFiles, save_tables};
use super::{functions, timeline, words};
use crate::analysis::explained::{ExperimentRow, ExplainRow, HotspotRow, TryRow};
use crate::analysis::optimized::{FIX_FOLDER, Optimized, is_fix_file};
use crate::analysis::rows::{Report, Row};
use crate::analysis::{Analysis, Catalog, FirstPass, Frame, Naming, Programs, Selection, Survey};
use crate::capture::Capture;
use crate::ui::error::Result;

/// Disk space that is held back during a run, so that the last report fits even if the disk has filled.
const RESERVE_BYTES: u64 = 1 << 20;
/// Less of a capture is read in a moment, and a short run is not worth the memory.
const FOLLOWED_BYTES: u64 = 1 << 19;
/// What `--source` and `--names` gave is attached to the capture under these names, as JSON.
const NAME_PREFIX: &str = "names/";
const NAME_WARNINGS: &str = "names/warnings";
/// Each line of `tries.jsonl` is attached under this name and its number.
pub const TRY_PREFIX: &str = "tries/";

pub type Attachment = (String, Vec<u8>);

/// It keeps what it has read and written, so that making a report again during a run costs little.
pub struct Maker {
    folder: Folder,
    namer: Namer,
    /// Whether the capture's names are its own, from an earlier save, and so nothing to hold to.
    is_recording: bool,
    shaders: Shaders,
    page: RunPage,
    /// A hash of each attachment that is in the folder, and of each that it has made.
    copied: HashMap<String, u64>,
    made: HashMap<String, u64>,
    new_attachments: Vec<Attachment>,
    reserve: Option<File>,
    /// For the last report of a run.
    first_pass: FirstPass,
}

/// The attachment that holds how much of its target a program's picture has changed, in percent.
pub fn changed_pixels_name(program: &str) -> String {
    format!("changed/{program}")
}

impl Maker {
    pub fn new(folder: &Folder, namer: Namer) -> Self {
        let (is_recording, shaders, page, copied, made, new_attachments, reserve, first_pass) = Default::default();
        Self {
            folder: folder.clone(),
            namer,
            is_recording,
            shaders,
            page,
            copied,
            made,
            new_attachments,
            reserve,
            first_pass,
        }
    }

    pub fn for_run(folder: &Folder, namer: Namer) -> Self {
        Self { is_recording: true, ..Self::new(folder, namer) }
    }

    /// Does a part of the last report's work during the run.
    pub fn follow(&mut self, capture: &mut Capture) -> Result<()> {
        if capture.bytes_after(&self.first_pass.bookmark) < FOLLOWED_BYTES {
            Ok(())
        } else {
            self.first_pass.read_on(capture)
        }
    }

    /// From here on it goes by the capture alone.
    pub fn end_run(&mut self) {
        self.namer.forget_options();
        self.is_recording = false;
    }

    pub fn reserve_space(&mut self) {
        // As much as there is will do.
        self.reserve = self.folder.scratch().ok();
        self.reserve.iter_mut().for_each(|file| drop(io::copy(&mut io::repeat(0).take(RESERVE_BYTES), file)));
    }

    pub fn release_space(&mut self) {
        self.reserve = None;
    }

    /// Saves the programs' shaders and names them. Returns warnings, which hold once the run has no more programs.
    pub fn name(&mut self, catalog: &mut Catalog) -> Vec<String> {
        let Catalog { programs, extensions, attachments, scopes, contexts, .. } = catalog;
        let saved = |name: &str| attachments.get(name).filter(|_| !self.is_recording).map(|json| &json[..]);
        let earlier = |id: &str| serde_json::from_slice::<Naming>(saved(&format!("{NAME_PREFIX}{id}"))?).ok();
        let unsaved = self.shaders.save(programs, &self.folder).err();
        let mut warnings =
            self.shaders.name(programs, (extensions, scopes, contexts), &self.folder, &mut self.namer, &earlier);
        if self.namer.has_options() {
            self.attach_names(programs, &warnings);
        } else {
            warnings = saved(NAME_WARNINGS).and_then(|json| serde_json::from_slice(json).ok()).unwrap_or_default();
        }
        warnings.extend(unsaved.map(|error| format!("some shaders are missing from shaders/: {error}")));
        warnings
    }

    fn attach_names(&mut self, programs: &Programs, warnings: &[String]) {
        let own = programs.indices().filter(|index| index.builtin().is_none()).map(|index| programs.get(index));
        let names = own.map(|program| (format!("{NAME_PREFIX}{}", program.id), serde_json::to_vec(&program.naming)));
        for (name, json) in names.chain([(NAME_WARNINGS.to_owned(), serde_json::to_vec(warnings))]) {
            let json = json.unwrap_or_default();
            if self.made.insert(name.clone(), xxh3_64(&json)) != Some(xxh3_64(&json)) {
                self.new_attachments.push((name, json));
            }
        }
    }

    /// What the capture needs in order to give the names that `--source` and `--names` have given since the last call.
    pub fn take_attachments(&mut self) -> Vec<Attachment> {
        std::mem::take(&mut self.new_attachments)
    }

    /// The figures, for looking at. Of the files, it writes only those that the report refers to.
    pub fn analyse(&mut self, capture: &mut Capture, selection: &Selection) -> Result<Report> {
        let mut survey = Survey::of(capture, selection.process)?;
        Ok(self.second_pass(&mut survey, capture, selection, &mut |_, _, _| {})?.report)
    }

    /// The report of a whole run. If some files could not be saved, it also says why.
    pub fn make(&mut self, capture: &mut Capture, process: Option<u32>) -> Result<(Report, io::Result<()>)> {
        let begun = if self.is_recording { FirstPass::default() } else { std::mem::take(&mut self.first_pass) };
        let (mut survey, folder) = (Survey::after(begun, capture, process)?, self.folder.clone());
        let mut frames = FrameFiles::new(&folder, survey.has_draws());
        let each = &mut |frame: &Frame, phase, catalog: &Catalog| frames.add(frame, phase, catalog);
        let mut analysis = self.second_pass(&mut survey, capture, &Selection::default(), each)?;
        analysis.report.run.warnings.extend(frames.finish());
        if !self.is_recording {
            self.release_space();
        }
        let saved = save_tables(&analysis.report, &folder).and_then(|()| {
            let mut files = Replacement::new(&folder);
            files.add(html::FILE, |out| out.write_all(self.page.render(&analysis, &folder).as_bytes()))?;
            files.add(timeline::FILE, |out| timeline::write(out, &analysis, survey.catalog()))?;
            if !analysis.flame.all.is_empty() {
                files.add(functions::FOLDED_FILE, |out| functions::write_folded(out, &analysis.flame))?;
            }
            files.commit()
        });
        Ok((analysis.report, saved))
    }

    fn second_pass(
        &mut self,
        survey: &mut Survey,
        capture: &mut Capture,
        selection: &Selection,
        each: &mut dyn FnMut(&Frame, u32, &Catalog),
    ) -> Result<Analysis> {
        let mut warnings = self.name(survey.catalog());
        let mut analysis = survey.analyse(capture, selection, each)?;
        let (report, attachments) = (&mut analysis.report, &survey.catalog().attachments);
        let tables = [ExplainRow::FILE, ExperimentRow::FILE, HotspotRow::FILE].into_iter().chain(Optimized::TABLES);
        let is_of_fix = |name: &&String| {
            name.split_once('/').is_some_and(|(folder, leaf)| folder == FIX_FOLDER && is_fix_file(leaf))
        };
        let tables = tables.map(str::to_owned).chain(attachments.keys().filter(is_of_fix).cloned());
        for name in report.programs.iter().map(|row| picture_name(&row.program)).chain(tables) {
            if let Some(Err(error)) = attachments.get(&name).map(|bytes| self.copy_out(&name, bytes)) {
                warnings.push(format!("{name} is missing: {error}"));
                break;
            }
        }
        // While the game runs, that file only grows, as a script may be following it.
        let tries = attachments.iter().filter(|(name, _)| name.starts_with(TRY_PREFIX) && !self.is_recording);
        let tries = Vec::from_iter(tries.flat_map(|(_, line)| line.iter().copied()));
        if let Some(Err(error)) = (!tries.is_empty()).then(|| self.copy_out(TryRow::FILE, &tries)) {
            warnings.push(format!("{} is missing: {error}", TryRow::FILE));
        }
        for row in &mut report.programs {
            let json = attachments.get(&changed_pixels_name(&row.program));
            row.pixels_changed_pct = json.and_then(|json| serde_json::from_slice(json).ok()?);
        }
        match load_explained(&self.folder) {
            Ok(explained) => report.explained = explained,
            Err(error) => warnings.push(format!("the findings of fips explain are left out: {}", error.cause)),
        }
        match load_optimized(&self.folder) {
            Ok(optimized) => report.optimized = optimized,
            Err(error) => warnings.push(format!("the findings of fips optimize are left out: {}", error.cause)),
        }
        report.run.warnings.extend(warnings);
        words::fill_in(report);
        Ok(analysis)
    }

    fn copy_out(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        if self.copied.get(name) != Some(&xxh3_64(bytes)) {
            let mut files = Replacement::new(&self.folder);
            files.add(name, |out| out.write_all(bytes))?;
            files.commit()?;
            self.copied.insert(name.to_owned(), xxh3_64(bytes));
        }
        Ok(())
    }
}
