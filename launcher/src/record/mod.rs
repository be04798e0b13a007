//! `fips run`: starts the program, collects until it ends, and keeps the report up to date.

mod cpu_clock;
mod diagnosis;
mod ending;
pub mod inject;
mod leftovers;
mod naps;
mod options;
pub mod pictures;
mod steering;
mod study;
mod views;

use std::ffi::OsString;
use std::fs::File;
use std::io::IsTerminal;
use std::path::Path;
use std::time::{Duration, Instant};

use fips_shim::wire::requests::Requests;
use fips_shim::wire::settings::{Every, Settings};
pub use options::{Clock, Options};
pub use study::{Order, Study};

use crate::analysis::collect::{Binaries, Collector, ShaderStore, Window};
use crate::analysis::rows::{Report, RunInfo};
use crate::device::scene::{Scene, measure_machine};
use crate::live::overlay::Overlay;
use crate::live::tracy::Link;
use crate::live::{self, Status};
use crate::record::inject::{Child, Event, Executable, Injector, Session, Signals, in_background};
use crate::record::pictures::Pictures;
use crate::report::folder::{Claim, Folder};
use crate::report::summary::{Length, summary, warnings};
use crate::report::writer::Writer;
use crate::ui::error::{Error, OWN_FAILURE, Result};
use crate::ui::paint::Paint;
use crate::ui::text::{notice, printable};
use diagnosis::Diagnosis;
use ending::Ending;
use leftovers::Leftovers;
use views::Views;

const FIRST_SAVE: Duration = Duration::from_secs(2);
/// A large report is saved less often than this, so that saving takes at most a hundredth of the run.
const SAVE_EVERY: Duration = Duration::from_secs(4);
const REVIEW_EVERY: Duration = Duration::from_millis(250);
/// A run shorter than this is not worth holding disk space for.
const RESERVE_AFTER: Duration = Duration::from_millis(150);

/// What to run.
pub struct Job {
    pub command: Vec<OsString>,
    /// The command as the report gives it, if that is not `command`.
    pub title: Option<Vec<String>>,
    /// Takes the program's output, in place of fips's own stdout.
    pub stdout: Option<File>,
}

impl Job {
    pub fn scene(scene: Scene, title: &str) -> Result<Self> {
        Ok(Self { command: scene.command()?, title: Some(vec![title.to_owned()]), stdout: None })
    }
}

pub struct Outcome {
    pub report: Report,
    pub folder: Folder,
    pub status: u8,
}

/// Profiles the job and prints its summary. Returns fips's exit status.
pub fn run(options: &Options, job: Job) -> Result<u8> {
    let outcome = profile(options, job)?;
    outcome.print(options);
    Ok(outcome.status)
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

pub fn profile(options: &Options, job: Job) -> Result<Outcome> {
    profile_with(options, job, None)
}

pub fn profile_with(options: &Options, job: Job, study: Option<&mut (dyn Study + Send)>) -> Result<Outcome> {
    let program = Executable::find(&job.command[0])?;
    let settings = options.settings()?;
    let namer = options.naming.load()?;
    let is_game = job.title.is_none();
    let command = job.title.unwrap_or_else(|| job.command.iter().map(|word| word.to_string_lossy().into()).collect());
    let signals = Signals::install(settings.overlay)
        .map_err(|error| Error::new(format!("cannot watch for signals: {error}"), "try again"))?;
    let injector = Injector::prepare()?;
    let binaries = injector.folder.parent().map(|cache| cache.join("binaries"));
    let settings = Settings { experiments: study.is_some(), binaries: binaries.clone(), ..settings };
    let session = Session::create(&settings, &injector.folder)?;
    let requests =
        Requests { paused: options.paused, overlay: settings.overlay.then(Default::default), ..Requests::default() };
    session.post(&requests);
    let tracy = options.tracy.start(options.quiet)?;
    let claim = match &options.output {
        Some(path) => Claim::new(path, options.force)?,
        None => Claim::with_default_name(&Path::new(&command[0]).file_name().unwrap_or_default().to_string_lossy())?,
    };
    let folder = &claim.folder;
    let shaders = ShaderStore::new(folder).map_err(|error| folder.error("write to", "", &error))?;
    let shaders = shaders.with_namer(namer).with_binaries(binaries.map(Binaries::new));

    let mut launch = program.command(&job.command[1..], &injector, &session);
    signals.restore_in(&mut launch);
    if let Some(file) = job.stdout {
        launch.stdout(file);
    }
    // Two readers would each get some of the keys.
    if options.live && live::is_interactive() && std::io::stdin().is_terminal() {
        launch.stdin(std::process::Stdio::null());
    }
    if settings.verbose {
        notice(format_args!("fips: running {}", printable(&format!("{launch:?}"))));
    }
    if let Some(obstacle) = &program.obstacle {
        notice(obstacle);
    }
    let window = Window::new(options.skip, options.frames, options.duration);
    let mut child = Child::spawn(&program, &mut launch, session.controls()).inspect_err(|_| claim.abandon())?;

    // Only now that there is a new run is the old report given up.
    claim.remove_old_report();
    let writer = Writer::create(folder, options.per_draw).map_err(|error| {
        child.signal_all(libc::SIGKILL, &[]);
        folder.error("write to", "", &error)
    })?;
    let collector = Collector::new(session.folders(), shaders, window);
    let started = std::time::UNIX_EPOCH.elapsed().ok().map(|since| since.as_millis() as f64 / 1e3);
    let info = RunInfo { command, started, tags: options.tags.iter().cloned().collect(), ..RunInfo::default() };
    let views = Views::new(options, &info, folder);
    let (ending, leftovers) = (Ending::new(options.grace, options.quiet), Leftovers::new(options.quiet));
    let diagnosis = Diagnosis::new(program, injector);
    let pictures = options.pictures.then(|| Pictures::new(folder));
    let overlay = settings.overlay.then(|| Overlay::new(options.panel, signals.waker()));
    let mut run = Profiler {
        folder,
        overlay,
        pictures,
        tracy,
        study,
        child,
        signals,
        session,
        requests,
        collector,
        writer,
        views,
        info,
        ending,
        leftovers,
        diagnosis,
    };
    // With a fixed rate of timing there can be far more to read, and falling behind would leave frames untimed.
    if settings.every == Every::Auto {
        in_background(|| run.follow(&settings));
    } else {
        run.follow(&settings);
    }
    let report = run.finish(options, is_game.then_some(&settings));
    if let Some(refusal) = cpu_clock::refusal(&settings, &report.run.contexts) {
        return Err(refusal);
    }
    let status = if report.run.reached_limit { 0 } else { report.run.exit.map_or(OWN_FAILURE, |exit| exit as u8) };
    Ok(Outcome { report, folder: folder.clone(), status })
}

struct Profiler<'a, 'b> {
    folder: &'a Folder,
    pictures: Option<Pictures>,
    overlay: Option<Overlay>,
    tracy: Option<Link>,
    study: Option<&'a mut (dyn Study + Send + 'b)>,
    child: Child,
    signals: Signals,
    session: Session,
    requests: Requests,
    collector: Collector,
    writer: Writer,
    views: Views,
    info: RunInfo,
    ending: Ending,
    leftovers: Leftovers,
    diagnosis: Diagnosis,
}

impl Profiler<'_, '_> {
    /// Collects until the program has ended, and with it every process that renders.
    fn follow(&mut self, settings: &Settings) {
        let hears_bell = self.session.listen(self.signals.waker());
        let _ = self.save();
        let mut next_save = Instant::now() + FIRST_SAVE;
        let mut next_review = Instant::now();
        let mut reserve_at = Some(Instant::now() + RESERVE_AFTER);
        loop {
            self.info.exit = self.child.exit();
            self.session.tend_spares(&self.child);
            let bytes = self.collector.poll(&mut |frame, profile| {
                self.writer.add_frame(frame, profile);
                self.views.add_frame(frame);
                self.pictures.iter_mut().for_each(|pictures| pictures.add_frame(frame));
                self.overlay.iter_mut().for_each(|overlay| overlay.add_frame(frame));
                self.study.iter_mut().for_each(|study| study.add_frame(frame));
                self.tracy.iter_mut().for_each(|tracy| tracy.add_frame(frame, profile));
            });
            self.tracy.iter_mut().for_each(|tracy| tracy.tick(self.collector.profile()));
            self.receive_pictures();
            let rendering = self.collector.live_pids();
            let has_rendered = self.collector.has_seen_a_process();
            let has_ended = self.info.exit.is_some() && rendering.is_empty();
            if !has_ended {
                self.leftovers.reset();
            } else if self.ending.has_begun() {
                return self.ending.finish(&mut self.child);
            } else if has_rendered && self.collector.has_reached_limit()
                || !self.leftovers.are_awaited(&self.child.leftovers(), has_rendered, Instant::now())
            {
                return;
            }
            if self.ending.is_hopeless() {
                return;
            }
            if !self.ending.has_begun() {
                self.collector.watch_for_stall();
            }
            if Instant::now() >= next_review {
                let started = Instant::now();
                self.review();
                // Until its shaders have been read, a Vulkan program has no words for a label.
                if self.views.is_live() || self.overlay.is_some() || self.tracy.is_some() {
                    self.collector.save_shaders();
                }
                next_review = started + REVIEW_EVERY.max(500 * started.elapsed());
            }
            if !self.ending.has_begun() && (self.steer() || self.collector.has_reached_limit()) {
                self.info.reached_limit = true;
                self.ending.begin(libc::SIGTERM);
            }
            if !self.ending.has_begun() && cpu_clock::refusal(settings, &self.collector.profile().contexts).is_some() {
                self.ending.begin(libc::SIGTERM);
            }
            if !has_rendered {
                self.diagnosis.look(&self.session, self.ending.has_begun());
            }
            if let Some(warning) = self.ending.advance(&mut self.child, &rendering) {
                self.collector.profile().warn(warning);
            }
            if reserve_at.take_if(|when| Instant::now() >= *when).is_some() {
                self.writer.reserve_space();
            }
            if Instant::now() >= next_save {
                let started = Instant::now();
                // A failure here is met again, and reported, when the run ends.
                let (report, _) = self.save();
                next_save = Instant::now() + SAVE_EVERY.max(100 * started.elapsed());
                self.views.save_if_due(&report, self.collector.profile());
            }
            // No signal tells of keys, of a limit drawing near, or of the end of a process that is not the child.
            let is_steering = self.pictures.is_some() || self.study.is_some();
            let is_watched = self.views.is_live() || self.tracy.is_some();
            let is_waiting = is_steering || is_watched || self.collector.window().has_limit() || reserve_at.is_some();
            let is_ending = self.ending.has_begun() || self.info.exit.is_some();
            let nap = naps::nap_after(bytes, hears_bell && !is_waiting && !is_ending);
            self.update_overlay();
            let nap = self.overlay.as_ref().map_or(nap, |overlay| nap.min(overlay.due() - Instant::now()));
            let mut events = self.show();
            events.extend(self.signals.wait(nap));
            events.extend(self.overlay.iter().flat_map(Overlay::keys));
            let now = Instant::now();
            for event in events {
                match event {
                    // The game is over, and what it has left behind is its own affair.
                    Event::Stop { .. } if has_ended && has_rendered => return,
                    Event::Stop { signal, game_got_it } => {
                        if game_got_it {
                            self.child.note_group_signal(signal, &rendering);
                        }
                        self.ending.request(signal, now);
                    }
                    Event::ToggleOverlay => self.overlay.iter_mut().for_each(Overlay::toggle),
                    Event::TogglePause => {
                        self.requests.paused ^= true;
                        self.session.post(&self.requests);
                    }
                }
            }
        }
    }

    /// Returns what the user's keys ask for.
    fn show(&mut self) -> Vec<Event> {
        let window = self.collector.window();
        let progress = window.progress(fips_shim::wire::Nanos::now());
        let status = Status { frames: window.frames_seen(), progress, is_paused: self.requests.paused };
        self.views.tick(self.collector.profile(), status, self.study.as_ref().map(|study| study.progress()))
    }

    fn save(&mut self) -> (Report, std::io::Result<()>) {
        self.collector.save_shaders();
        let window = self.collector.window();
        (self.info.skipped_frames, self.info.presents) = (window.skipped(), window.present_calls);
        self.info.frame_end = window.ended_by.map(|call| format!("{call:?}").to_lowercase());
        let profile = self.collector.profile();
        self.writer.flush().into_iter().for_each(|warning| profile.warn(warning));
        let mut report = profile.report(&self.info);
        self.study.iter().for_each(|study| study.add_findings(&mut report));
        let saved = self.writer.save(&report, profile);
        (report, saved)
    }

    /// `settings` are those of a game's run, which may be compared with others.
    fn finish(mut self, options: &Options, settings: Option<&Settings>) -> Report {
        self.session.tend_spares(&self.child);
        self.collector.finish(&mut |frame, profile| {
            self.writer.add_frame(frame, profile);
            self.tracy.iter_mut().for_each(|tracy| tracy.add_frame(frame, profile));
        });
        self.study.iter_mut().for_each(|study| study.end());
        self.receive_pictures();
        if let Some(warning) = self.pictures.as_ref().and_then(|pictures| pictures.warning(self.collector.profile())) {
            self.collector.profile().warn(warning);
        }
        if let Some(warning) =
            self.overlay.as_mut().and_then(|overlay| overlay.warning(self.collector.profile(), &self.session))
        {
            self.collector.profile().warn(warning);
        }
        // A game that ends by itself may take its time to shut down.
        if !self.info.reached_limit && self.info.exit.is_some_and(|status| status < 128) {
            self.collector.profile().stalls.open = None;
        }
        let facts = diagnosis::Facts {
            session: &self.session,
            options,
            failure: self.info.exit.filter(|&status| status != 0 && !self.ending.has_begun()),
            was_ended: self.ending.has_begun(),
            is_paused: self.requests.paused,
            abandoned: self.leftovers.abandoned(),
        };
        for warning in self.diagnosis.warnings(&facts, &mut self.collector) {
            self.collector.profile().warn(warning);
        }
        let profile = self.collector.profile();
        self.info.machine =
            settings.and_then(|settings| measure_machine(settings, &profile.contexts, profile.measured_frames()));
        self.writer.flush();
        self.writer.release_space();
        let (report, saved) = self.save();
        if let Err(error) = saved.and(self.views.finish(&report, self.collector.profile())) {
            notice(self.folder.error("bring up to date the report in", "", &error));
        }
        self.tracy.into_iter().for_each(|tracy| tracy.finish(self.collector.profile()));
        report
    }
}
