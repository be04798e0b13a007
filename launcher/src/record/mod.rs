//! Starts the program, saves what its processes record until it ends, and keeps the report up to date.

mod binaries;
mod cpu_clock;
mod diagnosis;
mod ending;
pub mod inject;
mod leftovers;
mod memory;
mod naps;
mod options;
mod pictures;
mod profile;
mod profiler;
mod recorder;
mod rings;
mod sampler;
mod saver;
mod spool;
mod steering;
mod study;
mod views;

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;

use fips_shim::wire::Nanos;
use fips_shim::wire::requests::Requests;
use fips_shim::wire::settings::{Every, Settings};
pub use options::{Clock, Options};
pub use profile::Profile;
pub use study::{Order, Study};
pub use views::{Status, Views};

use crate::analysis::rows::{ContextRow, Machine, Report};
use crate::capture::stacks::{Definitions, Way};
use crate::capture::{self, Entry, Start};
use crate::report::folder::{Claim, Folder};
use crate::report::make::Maker;
use crate::report::summary::{Length, summary, warnings};
use crate::ui::error::{Error, OWN_FAILURE, Result};
use crate::ui::paint::Paint;
use crate::ui::text::{notice, printable};
use binaries::Binaries;
use diagnosis::Diagnosis;
use ending::Ending;
use inject::{Child, Executable, Injector, Session, Signals, in_background};
use leftovers::Leftovers;
use profiler::{Log, Profiler};
use recorder::Recorder;
use rings::Rings;
use sampler::Sampler;
use saver::Saver;
use spool::Spool;

/// Times a fixed workload after a run, given its contexts and how many frames it timed.
pub type MachineTimer = fn(&[ContextRow], u64) -> Option<Machine>;

/// What to run.
#[derive(Default)]
pub struct Job {
    pub command: Vec<OsString>,
    /// The name of a scene of fips's own, which the report gives in place of `command`.
    pub title: Option<String>,
    /// Takes the program's output, in place of fips's own stdout.
    pub stdout: Option<File>,
    /// The text of `--counter-rules`, already checked.
    pub counter_rules: String,
    pub time_machine: Option<MachineTimer>,
}

pub struct Outcome {
    pub report: Report,
    pub folder: Folder,
    pub status: u8,
}

impl Outcome {
    pub fn print(&self, options: &Options) {
        let text = if options.quiet {
            warnings(&self.report.run)
        } else {
            format!("\nfips: {}", summary(&self.report, &self.folder, Length::Brief, Paint::on(&std::io::stderr())))
        };
        if !text.is_empty() {
            notice(text.trim_end());
        }
    }
}

pub fn profile(
    options: &Options,
    job: Job,
    views: &mut dyn Views,
    study: Option<&mut (dyn Study + Send)>,
) -> Result<Outcome> {
    let program = Executable::find(&job.command[0])?;
    let namer = options.naming.load()?;
    let words = || job.command.iter().map(|word| word.to_string_lossy().into()).collect();
    let command: Vec<String> = job.title.clone().map_or_else(words, |title| vec![title]);
    let name = Path::new(&command[0]).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let signals = Signals::install(views.has_overlay())
        .map_err(|error| Error::new(format!("cannot watch for signals: {error}"), "try again"))?;
    let injector = Injector::prepare()?;
    let binaries = injector.folder.parent().map(|cache| cache.join("binaries"));
    let settings = Settings {
        counter_rules: job.counter_rules,
        overlay: views.has_overlay(),
        experiments: study.is_some(),
        binaries: binaries.clone(),
        ..options.settings()
    };
    let session = Session::create(&settings, &injector.folder)?;
    let requests =
        Requests { paused: options.paused, overlay: settings.overlay.then(Default::default), ..Requests::default() };
    session.post(&requests);
    let claim = match &options.output {
        Some(path) => Claim::new(path, options.force)?,
        None => Claim::with_default_name(&name)?,
    };
    let folder = &claim.folder;
    let unwritable = |error| folder.error("write to", "", &error);
    let spool = Spool::new(folder.scratch().map_err(unwritable)?, binaries.map(Binaries::new), session.folders());

    let mut launch = program.command(&job.command[1..], &injector, &session);
    signals.restore_in(&mut launch);
    if let Some(file) = job.stdout {
        launch.stdout(file);
    }
    views.prepare(&mut launch);
    if settings.verbose {
        notice(format_args!("fips: running {}", printable(&format!("{launch:?}"))));
    }
    if let Some(obstacle) = &program.obstacle {
        notice(obstacle);
    }
    let started = std::time::UNIX_EPOCH.elapsed().ok().map(|since| since.as_millis() as f64 / 1e3);
    let start = Start { command, is_built_in: job.title.is_some(), started, origin: Nanos::now(), ..options.start() };
    let mut child = Child::spawn(&program, &mut launch, session.controls()).inspect_err(|_| claim.abandon())?;

    // Only now that there is a new run is the old report given up.
    claim.remove_old_report();
    // With a fixed rate of timing there can be far more to read, and falling behind would leave frames untimed.
    let is_in_background = settings.every == Every::Auto && study.is_none();
    let recorder = folder.create(capture::FILE).and_then(|file| Recorder::new(file, start.clone(), is_in_background));
    let saving = recorder
        .and_then(|recorder| Ok((recorder, Saver::start(Maker::for_run(folder, namer), folder, study.is_some())?)));
    let (recorder, saver) = saving.map_err(|error| {
        child.signal_all(libc::SIGKILL, &[]);
        unwritable(error)
    })?;
    views.begin(&name, &signals);
    let mut log = Log::new(recorder);
    let sampler = (options.stacks == options::Stacks::Auto).then(|| Sampler::start(start.origin)).flatten();
    log.profile.collector.take(Entry::Start(start), &mut |_, _| {});
    if options.stacks == options::Stacks::Off {
        log.add(Entry::Definitions(Definitions { way: Some(Way::Off), ..Definitions::default() }));
    }
    let mut run = Profiler {
        sampler,
        folder,
        rings: Rings::new(session.folders(), spool),
        log,
        saver,
        pictures: options.pictures.then(pictures::Pictures::default),
        views,
        study,
        child,
        signals,
        session,
        requests,
        steering: Default::default(),
        end: Default::default(),
        ending: Ending::new(options.grace, options.quiet),
        leftovers: Leftovers::new(options.quiet),
        diagnosis: Diagnosis::new(program, injector),
    };
    if is_in_background {
        in_background(|| run.follow(&settings));
    } else {
        run.follow(&settings);
    }
    let (report, end) = run.finish(options, job.time_machine)?;
    if let Some(refusal) = cpu_clock::refusal(&settings, &report.run.contexts) {
        return Err(refusal);
    }
    let status = if end.reached_limit { 0 } else { end.exit.map_or(OWN_FAILURE, |exit| exit as u8) };
    Ok(Outcome { report, folder: folder.clone(), status })
}
