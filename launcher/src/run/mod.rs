//! `fips run`: starts the program, collects until it ends, and keeps the report up to date.
#![forbid(unsafe_code)]

mod ending;
mod naps;
mod options;
mod views;

use std::ffi::OsString;
use std::fs::File;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fips_shim::wire::requests::Requests;
use fips_shim::wire::settings::Every;
use options::FrameEnd;
pub use options::{Clock, Options};

use crate::collect::{Collector, ShaderStore, Window};
use crate::error::{Error, OWN_FAILURE, Result};
use crate::inject::{Child, Event, Executable, Injector, Session, Signals, in_background};
use crate::live::{self, Status};
use crate::profile::rows::{Report, RunInfo};
use crate::report::folder::Folder;
use crate::report::summary::{Length, summary, warnings};
use crate::report::writer::Writer;
use crate::scene::Scene;
use crate::ui::paint::Paint;
use crate::ui::text::{notice, printable};
use ending::Ending;
use views::Views;

const PRELOAD_VARIABLE: &str = if cfg!(target_os = "macos") { "DYLD_INSERT_LIBRARIES" } else { "LD_PRELOAD" };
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
    pub folder: PathBuf,
    pub status: u8,
}

/// Profiles the job and prints its summary. Returns fips's exit status.
pub fn run(options: &Options, job: Job) -> Result<u8> {
    let Outcome { report, folder, status } = profile(options, job)?;
    let text = if options.quiet {
        warnings(&report.run)
    } else {
        format!("\nfips: {}", summary(&report, &folder, Length::Brief, Paint::on(&std::io::stderr())))
    };
    if !text.is_empty() {
        notice(text.trim_end());
    }
    Ok(status)
}

pub fn profile(options: &Options, job: Job) -> Result<Outcome> {
    let program = Executable::find(&job.command[0])?;
    let settings = options.settings()?;
    let command = job.title.unwrap_or_else(|| job.command.iter().map(|word| word.to_string_lossy().into()).collect());
    let signals =
        Signals::install().map_err(|error| Error::new(format!("cannot watch for signals: {error}"), "try again"))?;
    let injector = Injector::prepare()?;
    let session = Session::create(&settings, &injector.folder)?;
    let requests = Requests { paused: options.paused, is_precise: false };
    session.post(&requests);
    let folder = match &options.output {
        Some(path) => Folder::claim(path, options.force)?,
        None => Folder::claim_default(&Path::new(&command[0]).file_name().unwrap_or_default().to_string_lossy())?,
    };
    let shaders = ShaderStore::new(&folder.path).map_err(|error| Error::io("write to", &folder.path, &error))?;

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
    let child = Child::spawn(&program, &mut launch).inspect_err(|_| folder.abandon())?;

    // Only now that there is a new run is the old report given up.
    folder.remove_old_report();
    let writer = Writer::create(&folder.path, options.per_draw).map_err(|error| {
        child.signal_all(libc::SIGKILL, &[]);
        Error::io("write to", &folder.path, &error)
    })?;
    let collector = Collector::new(session.folders(), shaders, window);
    let started = std::time::UNIX_EPOCH.elapsed().ok().map(|since| since.as_millis() as f64 / 1e3);
    let info = RunInfo { command, started, ..RunInfo::default() };
    let views = Views::new(options, &info, &folder.path);
    let mut run = Profiler { child, signals, session, requests, collector, writer, views, info };
    // With a fixed rate of timing there can be far more to read, and falling behind would leave frames untimed.
    if settings.every == Every::Auto {
        in_background(|| run.follow());
    } else {
        run.follow();
    }
    let report = run.finish(options, program.obstacle, injector.late_obstacle(), &folder.path);
    let status = if report.run.reached_limit { 0 } else { report.run.exit.map_or(OWN_FAILURE, |exit| exit as u8) };
    Ok(Outcome { report, folder: folder.path, status })
}

struct Profiler {
    child: Child,
    signals: Signals,
    session: Session,
    requests: Requests,
    collector: Collector,
    writer: Writer,
    views: Views,
    info: RunInfo,
}

impl Profiler {
    /// Collects until the program has ended, and with it every process that renders.
    fn follow(&mut self) {
        let mut ending = Ending::default();
        let hears_bell = self.session.listen(self.signals.waker());
        let _ = self.save();
        let mut next_save = Instant::now() + FIRST_SAVE;
        let mut next_review = Instant::now();
        let mut reserve_at = Some(Instant::now() + RESERVE_AFTER);
        loop {
            self.info.exit = self.child.exit();
            let bytes = self.collector.poll(&mut |frame, profile| {
                self.writer.add_frame(frame, profile);
                self.views.add_frame(frame);
            });
            let rendering = self.collector.live_pids();
            if self.info.exit.is_some() && rendering.is_empty() || ending.is_hopeless() {
                return;
            }
            if !ending.has_begun() {
                self.collector.watch_for_stall();
            }
            if Instant::now() >= next_review {
                let started = Instant::now();
                self.review_precision();
                next_review = started + REVIEW_EVERY.max(500 * started.elapsed());
            }
            let mut signal = ending.escalate();
            if !ending.has_begun() && self.collector.has_reached_limit() {
                self.info.reached_limit = true;
                signal = ending.request(libc::SIGTERM, false);
            }
            signal.into_iter().for_each(|signal| self.child.signal_all(signal, &rendering));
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
            let is_waiting = self.views.is_live() || self.collector.window().has_limit() || reserve_at.is_some();
            let is_ending = ending.has_begun() || self.info.exit.is_some();
            let nap = naps::nap_after(bytes, hears_bell && !is_waiting && !is_ending);
            for event in self.show().into_iter().chain(self.signals.wait(nap)) {
                match event {
                    Event::Stop { signal, game_got_it } => {
                        ending
                            .request(signal, game_got_it)
                            .into_iter()
                            .for_each(|signal| self.child.signal_all(signal, &rendering));
                    }
                    Event::TogglePause => {
                        self.requests.paused ^= true;
                        self.session.post(&self.requests);
                    }
                }
            }
        }
    }

    /// Tells the game's processes whether the figures need more timed frames.
    fn review_precision(&mut self) {
        let is_precise = self.collector.profile().is_precise();
        if std::mem::replace(&mut self.requests.is_precise, is_precise) != is_precise {
            self.session.post(&self.requests);
        }
    }

    /// Returns what the user's keys ask for.
    fn show(&mut self) -> Vec<Event> {
        let window = self.collector.window();
        let progress = window.progress(fips_shim::wire::Nanos::now());
        let status = Status { frames: window.frames_seen(), progress, is_paused: self.requests.paused };
        self.views.tick(self.collector.profile(), status)
    }

    fn save(&mut self) -> (Report, std::io::Result<()>) {
        self.collector.save_shaders();
        let window = self.collector.window();
        (self.info.skipped_frames, self.info.presents) = (window.skipped(), window.present_calls);
        self.info.frame_end = window.ended_by.map(|call| format!("{call:?}").to_lowercase());
        let profile = self.collector.profile();
        self.writer.flush().into_iter().for_each(|warning| profile.warn(warning));
        let report = profile.report(&self.info);
        let saved = self.writer.save(&report, profile);
        (report, saved)
    }

    fn finish(
        mut self,
        options: &Options,
        obstacle: Option<Error>,
        late_obstacle: Option<Error>,
        folder: &Path,
    ) -> Report {
        self.collector.finish(&mut |frame, profile| self.writer.add_frame(frame, profile));
        // A game that ends by itself may take its time to shut down.
        if !self.info.reached_limit && self.info.exit.is_some_and(|status| status < 128) {
            self.collector.profile().stalls.open = None;
        }
        let ring_error = self.session.ring_error().map(|error| {
            Error::new(
                format!("a process was not measured, as it could not make a file to record into: {error}"),
                "free some space in /dev/shm",
            )
        });
        let is_empty = self.collector.profile().frames() == 0;
        let mut reasons: Vec<Error> =
            [obstacle.filter(|_| is_empty).or(late_obstacle), ring_error].into_iter().flatten().collect();
        if reasons.is_empty() {
            reasons.extend(self.why_nothing_was_measured(options));
        }
        for reason in reasons {
            self.collector.profile().warn(format!("{}; {}", reason.cause, reason.hint));
        }
        self.writer.flush();
        self.writer.release_space();
        let (report, saved) = self.save();
        if let Err(error) = saved.and(self.views.finish(&report, self.collector.profile())) {
            notice(Error::io("bring up to date the report in", folder, &error));
        }
        report
    }

    fn why_nothing_was_measured(&mut self, options: &Options) -> Option<Error> {
        let (presents, is_paused) = (self.collector.window().frames_seen(), self.requests.paused);
        let has_ended_frames = self.collector.window().ended_by.is_some();
        let has_rendered = self.collector.has_seen_a_process();
        let profile = self.collector.profile();
        if !has_rendered {
            Some(Error::new(
                "no frames: the program drew nothing that fips could see, as no process made an OpenGL context or a Metal device",
                format!(
                    "check that it does not use Vulkan, clear {PRELOAD_VARIABLE}, run in a container that hides ~/.cache/fips, or hand over to a process that was already running, such as Steam"
                ),
            ))
        } else if profile.frames() == 0 && presents > 0 && options.skip >= presents {
            Some(Error::new(
                format!("no frames are left: the program drew {presents}, and --skip is {}", options.skip),
                "skip fewer",
            ))
        } else if profile.contexts.iter().all(|context| context.calls == 0) {
            Some(Error::new(
                "the program made a context but drew nothing",
                "let it run for longer, and check its own output for errors",
            ))
        } else if options.frame_end != FrameEnd::Auto && !has_ended_frames {
            Some(Error::new(
                "no call of the kind that --frame-end names followed a draw, so the run is one frame",
                "choose another, or leave the option out",
            ))
        } else if profile.frames() > 0 && profile.measured_frames() == 0 && !profile.has_times() {
            let hint =
                if is_paused { "send SIGUSR1 to fips to start timing" } else { "try --every 1, or another --clock" };
            Some(Error::new("no frame was timed, so there are only call counts", hint))
        } else {
            None
        }
    }
}
