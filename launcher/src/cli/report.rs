//! `fips report`: shows a saved run, or makes its report again.

use std::fs::File;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::analysis::Selection;
use crate::analysis::rows::Report;
use crate::capture::{self, Capture, Entry};
use crate::report::export::{self, Format};
use crate::report::folder::{Claim, Folder, Replacement};
use crate::report::make::Maker;
use crate::report::naming::NameOptions;
use crate::report::summary::Length;
use crate::report::{detail, load, stretch, summary};
use crate::ui::error::{Error, Result};
use crate::ui::paint::Paint;
use crate::ui::text::print;

#[derive(clap::Args)]
pub struct Args {
    /// The report folder, or the capture.fips from one
    #[arg(value_name = "DIR|CAPTURE")]
    path: PathBuf,
    /// Make the whole report again in this folder, from the capture
    #[arg(short, long, value_name = "DIR", conflicts_with_all = ["program", "frames", "phase"])]
    output: Option<PathBuf>,
    /// Replace the report in a folder that is not empty; other files stay
    #[arg(long, requires = "output")]
    force: bool,
    /// Print the whole report, for a script or for a pull request
    #[arg(long, value_enum, conflicts_with = "program")]
    format: Option<Format>,
    /// Show one program's figures and live code, or the variants of one file
    #[arg(long, value_name = "ID|LABEL")]
    program: Option<String>,
    /// Show all of its code, with nothing folded
    #[arg(long, requires = "program")]
    raw: bool,
    /// Show the figures of these frames alone
    #[arg(long, value_name = "A-B", value_parser = stretch::parse, conflicts_with = "program")]
    frames: Option<RangeInclusive<u64>>,
    /// Show the figures of one phase, such as one level
    #[arg(long, value_name = "N", conflicts_with_all = ["frames", "program"])]
    phase: Option<u32>,
    /// Show another process than the main one
    #[arg(long, value_name = "PID")]
    process: Option<u32>,
    /// Name the functions of a stripped game from the debug files in this folder; add -o to save the names
    #[arg(long, value_name = "DIR")]
    symbols: Option<PathBuf>,
    #[command(flatten)]
    naming: NameOptions,
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        let given = Folder::new(&self.path);
        let selection = Selection { process: self.process, phase: self.phase, frames: self.frames.clone() };
        let is_file = self.path.is_file();
        let needs_capture = is_file
            || self.output.is_some()
            || self.symbols.is_some()
            || self.process.is_some()
            || self.phase.is_some();
        let is_unfinished = given.has(capture::FILE) && !given.has(load::RUN_FILE);
        if !(needs_capture || is_unfinished || self.frames.is_some() && given.has(capture::FILE)) {
            let mut report = load::load(&given)?;
            self.naming.apply(&mut report, &given)?;
            return self.show(&report, &given, &given, None);
        }
        let mut capture = match is_file {
            true => Capture::open(
                File::open(&self.path).map_err(|error| Error::io("read", &self.path, &error))?,
                &self.path,
            )?,
            false => load::open_capture(&given)?,
        };
        if let Some(folder) = &self.symbols {
            capture.added = crate::stacks::name_again(&mut capture, folder)?;
        }
        let namer = self.naming.load()?;
        if let Some(output) = &self.output {
            let claim = Claim::new(output, self.force)?;
            let report = remake(&mut capture, &claim, Maker::new(&claim.folder, namer), self.process)?;
            return self.show(&report, &claim.folder, &claim.folder, None);
        }
        // Programs are named from their shaders' files.
        let scratch = tempfile::tempdir().map_err(|error| Error::io("write to", &std::env::temp_dir(), &error))?;
        let files = Folder::new(scratch.path());
        let report = Maker::new(&files, namer).analyse(&mut capture, &selection)?;
        self.show(&report, &files, &given, Some(&selection))
    }

    /// `selection` is what a report that was just made from its capture covers.
    fn show(&self, report: &Report, files: &Folder, given: &Folder, selection: Option<&Selection>) -> Result<u8> {
        let paint = Paint::on(&std::io::stdout());
        let (paint, length) = if self.format.is_some() { (Paint::OFF, Length::Whole) } else { (paint, Length::Full) };
        let text = match (&self.program, &self.frames, selection) {
            (Some(name), ..) => detail::show(report, files, name, self.raw)?,
            // Without the capture, JSON would have the figures of the whole run.
            (_, Some(_), None) if self.format == Some(Format::Json) => {
                load::open_capture(given).map(|_| String::new())?
            }
            (_, Some(frames), None) => stretch::by_blocks(report, given, frames)?,
            _ if self.frames.is_some() || self.phase.is_some() => stretch::exact(report, paint),
            _ => summary::summary(report, given, length, paint),
        };
        print(&match self.format {
            Some(Format::Json) => export::json(report, given)?,
            Some(Format::Markdown) => export::markdown(&text),
            None => text,
        });
        Ok(0)
    }
}

/// The new folder gets a copy of the capture, with any new names, so that it too is a function of its capture.
fn remake(capture: &mut Capture, claim: &Claim, mut maker: Maker, process: Option<u32>) -> Result<Report> {
    let folder = &claim.folder;
    let unwritable = |error| folder.error("write to", "", &error);
    // A capture that cannot be used must cost no report that is there.
    if process.is_some() {
        crate::analysis::Survey::of(capture, process)?;
    }
    let mut copy = Replacement::new(folder);
    let mut appender = copy.begin(capture::FILE).and_then(|file| capture.copy_to(file)).map_err(unwritable)?;
    copy.commit().map_err(unwritable)?;
    claim.remove_old_report();
    let (report, saved) = maker.make(capture, process)?;
    let names = maker.take_attachments();
    let mut entries = Vec::from_iter(names.iter().map(|(name, bytes)| Entry::Attachment { name, bytes }));
    entries.extend(capture.added.drain(..).map(Entry::Definitions));
    saved.and_then(|()| appender.append_all(&entries)).map_err(unwritable)?;
    Ok(report)
}
