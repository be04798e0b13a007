//! Runs a list of trials that is known in advance. Each program has one at a time, in the order of the list.

use fips_shim::wire::Nanos;
use fips_shim::wire::experiments::{Change, Plan, Refusal, Trial, TrialKey};
use fips_shim::wire::observations::Observation;

use super::program::Program;
use super::text::uncompiled;
use crate::analysis::explained::Percent;
use crate::analysis::{Frame, TrialResults};
use crate::experiment::pairs::{Goal, Length, NOT_DRAWN, Pairs};

/// Above those of `explain`'s own trials, which come first.
const FIRST_KEY: u32 = 1 << 20;
pub const UNSCALED: Percent = Percent::exactly(100.0);

#[derive(Clone, Copy)]
pub enum Until {
    /// With the least pairs.
    Timed(Goal, usize),
    /// As above, or until it is clear whether it saves this many percent.
    Screened(Goal, f64),
    Seen(Length),
    /// It only watches, beside its program's other trials, and ends with the last of the batch.
    Beside,
    /// It changes the same frames as the first of the batch, and ends with that.
    Led,
}

pub struct Job {
    /// What it is about, for whoever added it.
    pub tag: usize,
    pub program: usize,
    pub pairs: Pairs,
    until: Until,
    is_over: bool,
}

#[derive(Default)]
pub struct Batch {
    pub jobs: Vec<Job>,
    keys_given: u32,
    /// Whether the game has the plan of the trials that are running.
    is_posted: bool,
}

impl Job {
    /// Why it has no answer.
    pub fn excuse(&self) -> String {
        match &self.pairs.refusal {
            Some(Refusal::Unsafe(reason)) => reason.clone(),
            Some(Refusal::Unbuilt(log)) => uncompiled(log),
            None if self.pairs.is_hopeless() => NOT_DRAWN.into(),
            None if self.is_over && self.is_comparison() => "it draws no colours that can be compared".into(),
            None => "time ran out; use --program to give it more".into(),
        }
    }

    pub fn is_beside(&self) -> bool {
        matches!(self.until, Until::Beside)
    }

    fn is_comparison(&self) -> bool {
        matches!(self.pairs.trial.change, Change::Compare(_))
    }

    /// `share` is the most time that it may have.
    fn has_answer(&self, share: Nanos) -> bool {
        self.pairs.is_hopeless() && !self.is_beside()
            || match self.until {
                Until::Timed(goal, least) => {
                    self.pairs.count() >= least && self.pairs.has_reached(Goal { time: goal.time.min(share), ..goal })
                }
                Until::Screened(goal, saved) => {
                    let is_clear = |change: Percent| change.low > -saved || change.high < -saved;
                    self.pairs.effect().is_some_and(|effect| is_clear(effect.change))
                        || self.pairs.has_reached(Goal { time: goal.time.min(share), ..goal })
                }
                Until::Seen(length) => self.pairs.has_lasted(Length { time: length.time.min(share), ..length }),
                Until::Led | Until::Beside => false,
            }
    }
}

impl Batch {
    /// `scale` is that of [`Pairs`].
    pub fn add(&mut self, tag: usize, (at, program): (usize, &Program), trial: Trial, scale: Percent, until: Until) {
        self.keys_given += 1;
        let pairs =
            Pairs::new(Trial { key: TrialKey(FIRST_KEY + self.keys_given), ..trial }, program.subject.index, scale);
        self.jobs.push(Job { tag, program: at, pairs, until, is_over: false });
        self.is_posted = false;
    }

    pub fn add_frame(&mut self, frame: &Frame, aside: &TrialResults) {
        self.jobs.iter_mut().filter(|job| !job.is_over).for_each(|job| job.pairs.add(frame, aside));
    }

    pub fn observe(&mut self, trial: TrialKey, observation: &Observation) {
        self.jobs.iter_mut().filter(|job| job.pairs.trial.key == trial).for_each(|job| job.pairs.observe(observation));
    }

    /// The part of its jobs that are over.
    pub fn progress(&self) -> f64 {
        let all = self.jobs.iter().filter(|job| !job.is_beside());
        all.clone().filter(|job| job.is_over).count() as f64 / all.count().max(1) as f64
    }

    /// Ends those that have their answer. `time` is what the whole batch may take. Returns whether all are over.
    pub fn end_finished(&mut self, time: Nanos) -> bool {
        for at in 0..self.jobs.len() {
            let job = &self.jobs[at];
            let rivals = self.jobs.iter().filter(|other| !other.is_beside());
            let rivals = rivals.filter(|other| other.program == job.program || job.is_comparison()).count().max(1);
            if !job.is_over && job.has_answer(Nanos(time.0 / rivals as u64)) {
                (self.jobs[at].is_over, self.is_posted) = (true, false);
            }
        }
        self.jobs.iter().all(|job| job.is_over || matches!(job.until, Until::Led | Until::Beside))
    }

    /// Returns the plan, if it is another now.
    pub fn take_plan(&mut self, finishes: bool) -> Option<Plan> {
        if std::mem::replace(&mut self.is_posted, true) {
            return None;
        }
        let mut running = Vec::<&Job>::new();
        for job in self.jobs.iter().filter(|job| !job.is_over && !job.is_beside()) {
            if running.iter().all(|other| other.program != job.program) {
                running.push(job);
            }
        }
        let trials = running.iter().map(|job| job.pairs.trial.clone());
        // A frame has room for one comparison.
        let is_one_lane = running.iter().any(|job| job.is_comparison());
        let mut lanes: Vec<Vec<Trial>> =
            if is_one_lane { vec![trials.collect()] } else { trials.map(|trial| vec![trial]).collect() };
        lanes.splice(0..0, self.jobs.iter().filter(|job| job.is_beside()).map(|job| vec![job.pairs.trial.clone()]));
        Some(Plan { finishes, lanes, in_step: running.iter().any(|job| matches!(job.until, Until::Led)) })
    }
}
