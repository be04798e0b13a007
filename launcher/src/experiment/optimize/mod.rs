//! `fips optimize`: finds fixes for the slowest programs, proves them in the running game, and writes patches.
//!
//! The investigation of `explain` waits for play, chooses the programs and learns what an extra call of each costs. Then the
//! [`search`] takes over.

mod batch;
mod candidate;
mod files;
mod findings;
mod pictures;
mod program;
mod search;
mod text;
mod together;

use std::path::{Path, PathBuf};

use fips_shim::wire::experiments::TrialKey;
use fips_shim::wire::observations::Observation;
use fips_shim::wire::{Kind, Nanos};

use self::files::Files;
use self::program::Program;
use self::search::{Search, Step};
use super::code::Code;
use super::investigation::Investigation;
use super::lab::frame_hold;
use super::subject::{Question, Subject};
use crate::analysis::Frame;
use crate::analysis::explained::TryRow;
use crate::analysis::rows::{ProgramRow, Report};
use crate::record::{Order, Profile, Study};

/// The slowest this many of the programs that share a file with a searched one are checked too.
const MAX_RELATIVES: usize = 32;

pub struct Optimizer {
    pub investigation: Investigation,
    sources: Vec<PathBuf>,
    is_exact_only: bool,
    /// The report that the programs were chosen from, and those that share their files.
    chosen: Option<(Box<Report>, Vec<Subject>)>,
    search: Option<Search>,
    finishes: bool,
    /// The play since the programs were chosen, and what it was when the step began.
    clock: [Nanos; 2],
}

impl Optimizer {
    pub fn new(investigation: Investigation, sources: &[PathBuf], is_exact_only: bool) -> Self {
        let (chosen, search, finishes, clock) = Default::default();
        Self { investigation, sources: sources.to_vec(), is_exact_only, chosen, search, finishes, clock }
    }

    /// A program that was given a file with `--try` stays with the investigation.
    fn begin_search(&mut self) -> Option<Search> {
        let (report, relatives) = self.chosen.take().filter(|_| self.investigation.failure.is_none())?;
        let searched = self.investigation.lab.as_mut()?.subjects.extract_if(.., |subject| subject.tried.is_empty());
        let mut files = Files::new(&self.sources);
        let program = |(subject, is_searched): (Subject, bool)| {
            let row = report.programs.iter().find(|row| row.program == subject.id)?;
            Some(Program::new(subject, is_searched, row, &report, &mut files))
        };
        let subjects =
            searched.map(|subject| (subject, true)).chain(relatives.into_iter().map(|subject| (subject, false)));
        let programs = Vec::from_iter(subjects.filter_map(program));
        (self.finishes, self.clock[1]) = (report.run.runs_ahead, self.clock[0]);
        programs
            .iter()
            .any(|program| program.is_searched)
            .then(|| Search::new(programs, files, self.is_exact_only, frame_hold(&report.run)))
    }
}

impl Study for Optimizer {
    fn add_frame(&mut self, frame: &Frame) {
        let aside = frame.aside.as_deref();
        self.clock[0] += aside.map_or(Nanos::ZERO, |aside| aside.length);
        match &mut self.search {
            Some(search) => aside.into_iter().for_each(|aside| search.batch.add_frame(frame, aside)),
            None => self.investigation.add_frame(frame),
        }
    }

    fn observe(&mut self, trial: TrialKey, observation: &Observation) {
        match &mut self.search {
            Some(search) => search.batch.observe(trial, observation),
            None => self.investigation.observe(trial, observation),
        }
    }

    fn wants_report(&mut self, profile: &Profile) -> bool {
        self.investigation.wants_report(profile)
    }

    fn take_report(&mut self, report: &Report, profile: &Profile, folder: &Path) {
        self.investigation.take_report(report, profile, folder);
        let Some(lab) = &mut self.investigation.lab else { return };
        for subject in lab.subjects.iter_mut().filter(|subject| subject.tried.is_empty()) {
            subject.experiments.retain(|experiment| experiment.question == Question::Repeat);
        }
        let is_chosen = |row: &&ProgramRow| lab.subjects.iter().any(|subject| subject.id == row.program);
        let files = Vec::from_iter(report.programs.iter().filter(is_chosen).flat_map(ProgramRow::files));
        let relative = |row: &ProgramRow| {
            let index = profile.programs.indices().find(|&index| profile.programs.id(index) == row.program)?;
            Some(Subject {
                index,
                id: row.program.clone(),
                request_id: profile.programs.get(index).request_id?,
                names: Vec::new(),
                is_first: false,
                is_compute: row.kind == Kind::Compute,
                code: Code::load(report, row, folder, &self.sources),
                tried: Vec::new(),
                experiments: Vec::new(),
            })
        };
        let related =
            report.programs.iter().filter(|row| !is_chosen(row) && row.files().any(|file| files.contains(&file)));
        let relatives = related.filter(|_| !self.sources.is_empty()).filter_map(relative).take(MAX_RELATIVES).collect();
        (self.chosen, self.clock) = (Some((report.clone().into(), relatives)), Default::default());
    }

    fn steer(&mut self) -> Order {
        if self.search.is_none() {
            match self.investigation.steer() {
                Order::EndGame => self.search = self.begin_search(),
                order => return order,
            }
        }
        let Some(search) = &mut self.search else { return Order::EndGame };
        let [now, began] = &mut self.clock;
        while search.step != Step::Over {
            let (step, deadline) = (search.step, search.step.deadline());
            if !search.batch.end_finished(Nanos(deadline.0.saturating_sub(began.0))) && *now < deadline {
                return search.batch.take_plan(self.finishes).map_or(Order::GoOn, |plan| Order::Post(Some(plan)));
            }
            search.go_on();
            *began = *now;
            if search.step.progress().1 != step.progress().1 && !search.batch.jobs.is_empty() {
                self.investigation.say(search.step.progress().1);
            }
        }
        Order::EndGame
    }

    fn progress(&self) -> (f64, String) {
        let Some(search) = &self.search else { return (0.0, self.investigation.progress().1) };
        let ([from, to], doing) = search.step.progress();
        (from + (to - from) * search.batch.progress(), doing.to_owned())
    }

    fn end(&mut self) {
        self.investigation.end();
        if self.search.is_none() {
            self.search = self.begin_search();
        }
        self.search.iter_mut().for_each(Search::abandon);
    }

    fn take_tries(&mut self, report: &Report) -> Vec<TryRow> {
        self.investigation.take_tries(report)
    }

    fn add_findings(&self, report: &mut Report) {
        if self.chosen.is_none() {
            self.investigation.add_findings(report);
        }
        if let Some(search) = self.search.as_ref().filter(|search| search.step == Step::Over) {
            report.optimized = findings::findings(search, report);
        }
    }
}
