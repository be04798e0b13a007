//! What the launcher asks of the game's processes while they run: more timing, pictures and experiments.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use fips_shim::wire::parcel::Parcel;
use fips_shim::wire::requests::Requests;

use super::profiler::Profiler;
use super::saver::Reply;
use super::{Order, Study};
use crate::analysis::explained::TryRow;
use crate::analysis::optimized::Optimized;
use crate::analysis::rows::{Report, Row};
use crate::report::folder::write_rows;
use crate::report::make::{Attachment, TRY_PREFIX};

const REVIEW_EVERY: Duration = Duration::from_millis(250);
/// Reviews take at most one part in this many of the run: with no view of the figures, and with one.
const REVIEW_SHARES: [u32; 2] = [500, 100];
/// A study's findings go to the capture this often, in case fips is killed.
const FINDINGS_EVERY: Duration = Duration::from_secs(10);
const MAX_WAIT_FOR_NAMES: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Steering {
    next_review: Option<Instant>,
    next_findings: Option<Instant>,
    /// How many programs there were when names were last asked for, and whether those have yet to come.
    named: (usize, bool),
    frames_held_since: Option<Instant>,
    /// The report that the study was last shown.
    report: Option<Box<Report>>,
    awaits_report: bool,
    /// `tries.jsonl`, and how many lines there have been.
    tries: (Option<File>, usize),
}

impl Steering {
    /// The study's new lines of `tries.jsonl`.
    pub fn take_tries(&mut self, study: &mut (dyn Study + Send), report: Option<&Report>) -> Vec<Attachment> {
        let rows = report.or(self.report.as_deref()).map(|report| study.take_tries(report)).unwrap_or_default();
        let line = |row: &TryRow| {
            self.tries.1 += 1;
            (format!("{TRY_PREFIX}{:09}", self.tries.1), format!("{}\n", serde_json::json!(row)).into_bytes())
        };
        rows.iter().map(line).collect()
    }
}

/// The tables of a study's findings, to attach to the capture.
pub fn findings(study: &(dyn Study + Send), mut report: Report) -> Vec<Attachment> {
    fn table<R: Row>(rows: &[R]) -> Option<Attachment> {
        let mut bytes = Vec::new();
        write_rows(&mut bytes, rows).ok().map(|()| (R::FILE.to_owned(), bytes))
    }
    (report.explained, report.optimized) = Default::default();
    study.add_findings(&mut report);
    let found = Some(&report.explained).filter(|found| !found.programs.is_empty());
    let Optimized { fixes, sets, attempts, files } = report.optimized;
    let optimized = [table(&fixes), table(&sets), table(&attempts)].into_iter().filter(|_| !attempts.is_empty());
    found
        .into_iter()
        .flat_map(|found| [table(&found.programs), table(&found.experiments), table(&found.hotspots)])
        .chain(optimized)
        .flatten()
        .chain(files)
        .collect()
}

impl Profiler<'_, '_> {
    pub(super) fn post(&mut self, requests: Requests) {
        if std::mem::replace(&mut self.requests, requests) != self.requests {
            self.session.post(&self.requests);
        }
    }

    /// Analyses the last seconds if it is time to. Tells the game's processes whether the figures need more timed frames,
    /// and which pictures are wanted.
    pub(super) fn review(&mut self) {
        let (started, shows_figures) = (Instant::now(), self.views.shows_figures());
        if self.steering.next_review.is_some_and(|next| started < next) {
            return;
        }
        let profile = &mut self.log.profile;
        profile.review(&mut self.log.latest);
        let pictures = self.pictures.as_mut().map(|pictures| pictures.requests(profile)).unwrap_or_default();
        let is_precise = !profile.needs_more_timing();
        self.post(Requests { is_precise, pictures, ..self.requests.clone() });
        self.steering.next_review = Some(
            started
                + REVIEW_EVERY
                    .max(REVIEW_SHARES[usize::from(shows_figures || self.pictures.is_some())] * started.elapsed()),
        );
    }

    /// Views get frames once their programs have names, or a second late.
    pub(super) fn awaits_names(&mut self) -> bool {
        self.take_replies();
        let (steering, profile) = (&mut self.steering, &self.log.profile);
        if self.views.shows_figures() && !steering.named.1 && steering.named.0 < profile.programs.count() {
            steering.named = (profile.programs.count(), true);
            self.saver.ask_for_names(profile);
        }
        let since = steering.frames_held_since.unwrap_or_else(Instant::now);
        steering.frames_held_since = Some(since).filter(|_| steering.named.1 && since.elapsed() < MAX_WAIT_FOR_NAMES);
        steering.frames_held_since.is_some()
    }

    fn take_replies(&mut self) {
        for reply in self.saver.replies() {
            match reply {
                Reply::Attachment(attachment) => self.log.attach(&attachment),
                Reply::Named(programs) => {
                    self.steering.named.1 = false;
                    self.log.profile.collector.catalog.programs.take_names(programs);
                }
                Reply::Report(Some(report)) => {
                    self.study
                        .iter_mut()
                        .for_each(|study| study.take_report(&report, &self.log.profile, self.folder.path()));
                    (self.steering.report, self.steering.awaits_report) = (Some(report), false);
                }
                Reply::Report(None) => self.steering.awaits_report = false,
                Reply::Saved(busy_ms) => self.log.profile.gpu_busy_ms = busy_ms,
            }
        }
    }

    pub(super) fn receive_pictures(&mut self) {
        let announced = std::mem::take(&mut self.log.pictures);
        let Some(pictures) = &mut self.pictures else { return };
        for (index, parcel) in announced {
            let attachments = pictures.receive(index, parcel, &self.session.folders(), &self.log.profile);
            attachments.iter().flatten().for_each(|attachment| self.log.attach(attachment));
        }
    }

    pub(super) fn receive_observations(&mut self) {
        for (trial, parcel) in std::mem::take(&mut self.log.observations) {
            let folders = self.session.folders();
            let observation = folders.iter().find_map(|folder| parcel.read(folder));
            folders.iter().for_each(|folder| drop(std::fs::remove_file(parcel.path(folder))));
            self.study.iter_mut().zip(observation).for_each(|(study, observation)| study.observe(trial, &observation));
        }
    }

    /// Returns whether the study is done with the game.
    pub(super) fn steer(&mut self) -> bool {
        let Some(study) = &mut self.study else { return false };
        if !self.steering.awaits_report && study.wants_report(&self.log.profile) {
            self.steering.awaits_report = true;
            self.saver.ask_for_report(self.log.recorder.catch_up());
        }
        if let Some(report) =
            self.steering.report.as_deref().filter(|_| self.steering.next_findings < Some(Instant::now()))
        {
            self.steering.next_findings = Some(Instant::now() + FINDINGS_EVERY);
            findings(*study, report.clone()).iter().for_each(|table| self.log.attach(table));
        }
        let order = study.steer();
        for line in self.steering.take_tries(*study, None) {
            self.log.attach(&line);
            // The file is made again from the capture when the run ends, which tells of any failure.
            let file = &mut self.steering.tries.0;
            *file = file.take().or_else(|| self.folder.create(TryRow::FILE).ok());
            file.iter_mut().for_each(|file| drop(file.write_all(&line.1)));
        }
        let (plan, is_done) = match order {
            Order::GoOn => return false,
            Order::Post(plan) => (plan, false),
            Order::EndGame => (None, true),
        };
        let (parcel, folders) = (Parcel(fips_shim::wire::Nanos::now().0), self.session.folders());
        let written = plan.map(|plan| folders.iter().try_for_each(|folder| parcel.write(folder, &plan))).transpose();
        let old = self.requests.plan;
        self.post(Requests { plan: matches!(written, Ok(Some(()))).then_some(parcel), ..self.requests.clone() });
        folders.iter().zip(old.iter().cycle()).for_each(|(folder, old)| drop(std::fs::remove_file(old.path(folder))));
        if let Err(error) = &written {
            self.log.warn(&format!("the experiments were cut short: cannot pass them to the game: {error}"));
        }
        is_done || written.is_err()
    }
}
