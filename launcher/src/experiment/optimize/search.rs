//! The steps from a program's code to confirmed fixes. Each is one batch of trials.
//!
//! The search times every fix briefly, and so its best figures are partly luck. Only the second timing is reported. It has
//! frames of its own, and its interval is widened for the number of fixes that get one.

use fips_shim::wire::Nanos;
use fips_shim::wire::experiments::Change;

use super::batch::{Batch, Job, UNSCALED, Until};
use super::candidate::Candidate;
use super::files::Files;
use super::pictures::Look;
use super::program::Program;
use super::together::{Set, Stage};
use crate::analysis::explained::Percent;
use crate::analysis::optimized::{Outcome, Sight};
use crate::experiment::pairs::{Goal, Length};
use crate::shader::fixes::Promise;
use crate::stats::effect::MIN_PAIRS;

const fn seconds(count: u64) -> Nanos {
    Nanos::from_millis(1_000 * count)
}

const WATCHING: Until = Until::Seen(Length { frames: 400, time: seconds(3) });
const SEARCHING: Until = Until::Screened(Goal { margin: 2.5, time: seconds(5) }, MIN_SAVED);
const TRIMMING: Until = Until::Timed(Goal { margin: 3.0, time: seconds(3) }, MIN_PAIRS);
/// With twelve pairs, the signed-rank test can reach the level that a hundred fixes need.
const CONFIRMING: Until = Until::Timed(Goal { margin: 2.0, time: seconds(10) }, 12);
/// For the fix's own program, and for each other that its patch reaches.
const COMPARING: [Until; 2] =
    [Until::Seen(Length { frames: 100, time: seconds(4) }), Until::Seen(Length { frames: 20, time: seconds(1) })];

/// In percent of a program's time. A fix that saves less is not worth a patch.
const MIN_SAVED: f64 = 3.0;
const MAX_CONFIRMED: usize = 4;
/// A fix's uniforms are left out in this many groups, one at a time.
const GROUPS: usize = 5;
/// The part of its gain that a fix must keep without one group, and without all that passed that test.
const KEPT: [f64; 2] = [0.92, 0.85];

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Watch,
    Search,
    /// Finds which of its uniforms a fix needs, so that its patch is small and assumes little.
    Trim,
    CheckTrimmed,
    Compare,
    Confirm,
    /// By the set's index.
    Together(usize, Stage),
    Over,
}

pub struct Search {
    pub programs: Vec<Program>,
    pub files: Files,
    pub candidates: Vec<Candidate>,
    /// Smaller forms of candidates, each with the index of its own.
    trimmed: Vec<(usize, Candidate)>,
    pub sets: Vec<Set>,
    pub step: Step,
    pub batch: Batch,
    is_exact_only: bool,
    /// The frames in a side of a trial of the frame's length.
    hold: u32,
}

impl Step {
    /// The time of play by which it is over. What one leaves goes to the next, and all end within five minutes.
    pub fn deadline(self) -> Nanos {
        seconds(match self {
            Self::Watch => 70,
            Self::Search => 125,
            Self::Trim => 145,
            Self::CheckTrimmed => 150,
            Self::Compare => 185,
            Self::Confirm => 225,
            Self::Together(set, stage) => 225 + 30 * set as u64 + [5, 18, 30][stage as usize],
            Self::Over => 285,
        })
    }

    /// How far the search has come at its start and at its end, and what it does.
    pub fn progress(self) -> ([f64; 2], &'static str) {
        match self {
            Self::Watch => ([0.05, 0.1], "watching the uniforms"),
            Self::Search => ([0.1, 0.4], "timing fixes"),
            Self::Trim | Self::CheckTrimmed => ([0.45, 0.45], "making the patches small"),
            Self::Compare => ([0.5, 0.7], "comparing pictures"),
            Self::Confirm => ([0.7, 0.85], "confirming the gains"),
            Self::Together(..) => ([0.9, 0.9], "measuring the fixes together"),
            Self::Over => ([1.0, 1.0], "done"),
        }
    }
}

impl Search {
    pub fn new(programs: Vec<Program>, files: Files, is_exact_only: bool, hold: u32) -> Self {
        let (candidates, trimmed, sets, batch) = Default::default();
        let mut search =
            Self { programs, files, candidates, trimmed, sets, step: Step::Watch, batch, is_exact_only, hold };
        search.watch(WATCHING);
        search
    }

    /// Takes the batch's answers, and fills it with the next step's trials.
    pub fn go_on(&mut self) {
        let (watches, jobs): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.batch.jobs).into_iter().partition(Job::is_beside);
        watches.iter().for_each(|job| self.programs[job.program].add_values(&job.pairs.values));
        self.step = match self.step {
            Step::Watch => self.find(&jobs),
            Step::Search => self.trim(&jobs),
            Step::Trim => self.check_trimmed(&jobs),
            Step::CheckTrimmed => self.take_trimmed(&jobs),
            Step::Compare => self.confirm(&jobs),
            Step::Confirm => self.choose(&jobs),
            Step::Together(set, stage) => self.measure_together(set, Some((stage, &jobs))),
            Step::Over => Step::Over,
        };
        // Reading a buffer waits for the GPU, so the times that are reported are taken without it.
        if matches!(self.step, Step::Search | Step::Trim | Step::CheckTrimmed | Step::Compare)
            && !self.batch.jobs.is_empty()
        {
            self.watch(Until::Beside);
        }
    }

    /// The run is over. Fixes that were being confirmed keep what they have.
    pub fn abandon(&mut self) {
        if matches!(self.step, Step::Confirm | Step::Together(_, Stage::Double)) {
            self.go_on();
        }
        self.candidates.iter_mut().for_each(|candidate| candidate.end(Outcome::Skipped, "the run ended first"));
        if self.step == Step::Watch {
            self.programs
                .iter_mut()
                .for_each(|program| _ = program.obstacle.get_or_insert("the run ended first".into()));
        }
        self.step = Step::Over;
    }

    fn open(&self) -> Vec<usize> {
        (0..self.candidates.len()).filter(|&at| self.candidates[at].outcome.is_none()).collect()
    }

    fn watch(&mut self, until: Until) {
        for (at, program) in self.programs.iter().enumerate().filter(|(_, program)| !program.texts.is_empty()) {
            if let Ok(trial) = program.trial(Some(Change::Watch(program.watched.clone()))) {
                self.batch.add(at, (at, program), trial, UNSCALED, until);
            }
        }
    }

    fn time(batch: &mut Batch, programs: &[Program], tag: usize, candidate: &mut Candidate, until: Until) {
        let (at, program) = (candidate.program(), &programs[candidate.program()]);
        match program.timing(&candidate.edits(), candidate.fix.anisotropy) {
            Ok(trial) => batch.add(tag, (at, program), trial, program.subject.scale(), until),
            Err(cause) => candidate.end(Outcome::Skipped, cause),
        }
    }

    fn find(&mut self, watches: &[Job]) -> Step {
        for job in watches {
            let program = &mut self.programs[job.program];
            program.add_values(&job.pairs.values);
            // Fixes that need no values can still be tried.
            program.is_drawn |= job.pairs.refusal.is_some();
            if !program.is_drawn {
                program.obstacle = Some(job.excuse());
            }
        }
        let searched =
            (0..self.programs.len()).filter(|&at| self.programs[at].is_searched && self.programs[at].is_drawn);
        self.candidates = searched.flat_map(|at| Candidate::all(&self.programs, at, self.is_exact_only)).collect();
        for (at, candidate) in self.candidates.iter_mut().enumerate() {
            Self::time(&mut self.batch, &self.programs, at, candidate, SEARCHING);
        }
        Step::Search
    }

    fn trim(&mut self, timings: &[Job]) -> Step {
        for job in timings {
            let candidate = &mut self.candidates[job.tag];
            candidate.change = job.pairs.effect().map(|effect| effect.change);
            match candidate.change {
                None => candidate.end(Outcome::Skipped, job.excuse()),
                // One that noise may hide gets a second chance if most of its interval is a gain.
                Some(change) if -change.value < MIN_SAVED.max(change.high) => candidate.end(Outcome::NoGain, ""),
                Some(_) => {}
            }
        }
        for at in self.open() {
            self.bring_up_to_date(at);
        }
        for at in self.open() {
            let all = self.candidates[at].fix.uniforms.clone();
            // The search stops at the first sure gain, which is too rough to compare with.
            if all.len() > 1 {
                self.time_trimmed(at, &all);
            }
            for group in all.chunks(all.len().div_ceil(GROUPS).max(1)).filter(|_| all.len() > 1) {
                self.time_trimmed(at, &Vec::from_iter(all.iter().filter(|name| !group.contains(name)).cloned()));
            }
        }
        Step::Trim
    }

    /// Makes it anew from all that has been seen. Returns whether its edits are others now.
    fn bring_up_to_date(&mut self, at: usize) -> bool {
        let candidate = &mut self.candidates[at];
        match candidate.remade(&self.programs, &candidate.fix.uniforms) {
            Some(new) => std::mem::replace(candidate, new).edits != candidate.edits,
            None => {
                candidate.end(Outcome::ValueChanged, "");
                false
            }
        }
    }

    fn time_trimmed(&mut self, at: usize, uniforms: &[String]) {
        if let Some(mut smaller) = self.candidates[at].remade(&self.programs, uniforms) {
            Self::time(&mut self.batch, &self.programs, self.trimmed.len(), &mut smaller, TRIMMING);
            self.trimmed.push((at, smaller));
        }
    }

    /// Those of the trimmed fixes that keep this part of the gain.
    fn keeping<'a>(&mut self, timings: impl IntoIterator<Item = &'a Job>, part: f64) -> Vec<(usize, Candidate)> {
        let trimmed = std::mem::take(&mut self.trimmed);
        let keeps = |job: &&Job| {
            let saved = self.candidates[trimmed[job.tag].0].saved();
            let is_kept = |change: Percent| -change.value >= part * saved && -change.high >= saved / 2.0;
            job.pairs.effect().is_some_and(|effect| is_kept(effect.change))
        };
        timings.into_iter().filter(keeps).map(|job| trimmed[job.tag].clone()).collect()
    }

    fn check_trimmed(&mut self, timings: &[Job]) -> Step {
        let is_whole = |job: &&Job| {
            let (at, trimmed) = &self.trimmed[job.tag];
            trimmed.edits == self.candidates[*at].edits
        };
        let (whole, smaller): (Vec<&Job>, Vec<&Job>) = timings.iter().partition(is_whole);
        for job in whole {
            let candidate = &mut self.candidates[self.trimmed[job.tag].0];
            candidate.change = job.pairs.effect().map(|effect| effect.change).or(candidate.change);
        }
        for good in self.keeping(smaller, KEPT[0]).chunk_by(|a, b| a.0 == b.0) {
            let (at, mut needed) = (good[0].0, good[0].1.fix.uniforms.clone());
            needed.retain(|name| good.iter().all(|other| other.1.fix.uniforms.contains(name)));
            // Any one of them may be left out, though perhaps not all.
            self.candidates[at] = good[0].1.clone();
            if good.len() > 1 {
                self.time_trimmed(at, &needed);
            }
        }
        Step::CheckTrimmed
    }

    fn take_trimmed(&mut self, timings: &[Job]) -> Step {
        self.keeping(timings, KEPT[1]).into_iter().for_each(|(at, smaller)| self.candidates[at] = smaller);
        self.open().into_iter().for_each(|at| _ = self.bring_up_to_date(at));
        self.compare(self.open())
    }

    fn compare(&mut self, mut open: Vec<usize>) -> Step {
        open.sort_by(|&a, &b| self.candidates[b].saved().total_cmp(&self.candidates[a].saved()));
        for at in open {
            let candidate = &mut self.candidates[at];
            let (own, edits) = (candidate.program(), candidate.edits());
            let reached = self.programs.iter().enumerate().filter(|(index, program)| {
                let can_differ = *index == own || program.is_drawn && program.is_reached_by(&edits);
                can_differ && !program.subject.is_compute
            });
            let trials =
                reached.map(|it| Ok((it, it.1.comparison(&edits, candidate.fix.anisotropy.filter(|_| it.0 == own))?)));
            match trials.collect::<Result<Vec<_>, String>>() {
                Ok(trials) => trials.into_iter().for_each(|(program, trial)| {
                    self.batch.add(at, program, trial, UNSCALED, COMPARING[usize::from(program.0 != own)]);
                }),
                Err(cause) => candidate.end(Outcome::Skipped, cause),
            }
        }
        Step::Compare
    }

    fn confirm(&mut self, comparisons: &[Job]) -> Step {
        let mut remade = Vec::new();
        for at in self.open().into_iter().filter(|&at| comparisons.iter().any(|job| job.tag == at)) {
            // A value that changed meanwhile spoils the pictures, but what is left of the fix may still gain.
            if self.candidates[at].promise() == Promise::Assumes && self.bring_up_to_date(at) {
                remade.push(at);
                continue;
            }
            let (candidate, jobs) = (&mut self.candidates[at], comparisons.iter().filter(|job| job.tag == at));
            candidate.look = Look::of(jobs.clone());
            // Another program may have gone out of view, but must not refuse the fix.
            let has_failed = |job: &&Job| job.pairs.frames == 0 && job.pairs.refusal.is_some();
            let is_unseen = |job: &&Job| job.program == candidate.program() && !job.pairs.judge.has_pixels();
            match (jobs.clone().find(|job| has_failed(job) || is_unseen(job)), candidate.look.as_ref().map(Look::sight))
            {
                (Some(job), _) => candidate.end(Outcome::Skipped, job.excuse()),
                (None, None | Some(Some(Sight::Same))) => {}
                (None, Some(Some(_))) if candidate.promise() == Promise::Approximate => {}
                (None, Some(_)) => candidate.end(Outcome::PictureChanged, ""),
            }
        }
        if !remade.is_empty() {
            return self.compare(remade);
        }
        let is_visible = |at: usize| self.candidates[at].look.as_ref().and_then(Look::sight) == Some(Sight::Visible);
        let mut open =
            Vec::from_iter(self.open().into_iter().map(|at| (is_visible(at), -self.candidates[at].saved(), at)));
        open.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        for (.., at) in open {
            let candidate = &mut self.candidates[at];
            match self.batch.jobs.iter().filter(|job| job.program == candidate.program()).count() {
                MAX_CONFIRMED.. => candidate.end(Outcome::Skipped, "other fixes of the program gain more"),
                _ => Self::time(&mut self.batch, &self.programs, at, candidate, CONFIRMING),
            }
        }
        Step::Confirm
    }

    fn choose(&mut self, timings: &[Job]) -> Step {
        for job in timings {
            let candidate = &mut self.candidates[job.tag];
            candidate.change = job.pairs.effect_among(timings.len()).map(|effect| effect.change);
            match candidate.change {
                Some(change) if change.high < 0.0 && -change.value >= MIN_SAVED => {
                    candidate.end(Outcome::Confirmed, "")
                }
                Some(_) => candidate.end(Outcome::NotConfirmed, ""),
                None => candidate.end(Outcome::Skipped, job.excuse()),
            }
        }
        self.sets = Set::choose(&self.candidates, &self.programs);
        self.measure_together(0, None)
    }

    fn measure_together(&mut self, at: usize, done: Option<(Stage, &[Job])>) -> Step {
        let Some(set) = self.sets.get_mut(at) else { return Step::Over };
        match set.go_on(done, &self.programs, self.hold, &mut self.batch) {
            Some(stage) => Step::Together(at, stage),
            None => self.measure_together(at + 1, None),
        }
    }
}
