//! Regressions in a part of the run, which a typical frame does not show and a mean cannot tell from noise.

mod curve;
mod spikes;
mod stretch;

use self::curve::Curve;
use self::stretch::Stretch;
use super::control::run_noise;
use super::measure::{Measured, Measurement};
use crate::gate::input::{SavedRun, Side};
use crate::gate::judge::Judge;
use crate::gate::result::{Change, Figure, Part, Presence, Verdict};
use crate::stats::quantile;
use crate::stats::robust::Estimate;
use crate::ui::figures::figure;

/// The slowest programs are searched, and the slowest of those show what the machine was doing.
const MAX_PROGRAMS: usize = 256;
const MAX_WITNESSES: usize = 8;
/// A few frames say less than a run does, so they must be this much slower whatever the threshold. In percent.
const MIN_STRETCH_PCT: f64 = 20.0;
const MIN_SPIKE_PCT: f64 = 50.0;
/// With no witness, a machine may well slow by this much for a while. A logarithm.
const PASSING_DRIFT: f64 = 0.7;
/// The share of blocks that must be interrupted before the scheduler could do so all through a stretch.
const CROWDED: f64 = 0.05;
/// In timed blocks. Fewer slow ones in a row are chance, if the program is often as slow in single ones.
const SHORT_STRETCH: usize = 16;

pub struct Search<'a> {
    pub sides: [&'a Side; 2],
    pub judge: Judge,
    pub alpha: f64,
    /// What a program must add to a frame, if there is no reason for it to be slower.
    pub least_ms_without_cause: f64,
    /// The logarithm of the drift that the runs cannot rule out.
    pub slack: f64,
    pub is_repeated: bool,
    /// The shares of each run's first frames that are left out, for stretches and for spikes.
    pub skipped: [f64; 2],
}

struct Subject<'a> {
    program: &'a Measured<'a>,
    /// By side: for stretches, and for spikes.
    whole: [Curve; 2],
    warm: [Curve; 2],
}

impl Search<'_> {
    /// A row for each program that is slower in a part of the run, by its index.
    pub fn programs(&self, measurement: &Measurement) -> Vec<(usize, Change)> {
        let is_on_both_sides =
            |program: &Measured| !program.is_untimed && program.pair.ids().iter().all(|id| !id.is_empty());
        let programs = measurement.programs.iter().enumerate().filter(|(_, program)| is_on_both_sides(program));
        let subject = |(index, program): (usize, _)| (index, self.subject(program));
        let subjects: Vec<(usize, Subject)> = programs.take(MAX_PROGRAMS).map(subject).collect();
        let row = |(index, subject): &(usize, Subject)| {
            let others = || subjects.iter().filter(|(other, _)| other != index).map(|(_, other)| other);
            let is_witness = |other: &&Subject| {
                other.program.pair.presence() == Presence::Both && other.program.other_work.is_none()
            };
            let witnesses: Vec<_> =
                others().filter(is_witness).take(MAX_WITNESSES).map(|other| other.whole.each_ref()).collect();
            let others: Vec<&Curve> = others().take(MAX_WITNESSES).map(|other| &other.warm[1]).collect();
            let Subject { program, whole, warm } = subject;
            let row = program.pair.row(None, Figure::Time);
            let means = program.pair.ids().map(|id| move |run: &SavedRun| run.programs.get(id)?.gpu_ms_per_frame);
            let means = [self.sides[0].median(means[0])?, self.sides[1].median(means[1])?];
            let noise = run_noise(program.share);
            let found = [
                self.stretch(&row, whole.each_ref(), &witnesses, &others, noise),
                self.spikes(&row, warm.each_ref(), &others, program.has_cause(), noise),
            ];
            // A small program's time swings with the state of the caches.
            let matters = |row: &Change| program.has_cause() || row.added_ms() > self.least_ms_without_cause;
            let found =
                found.into_iter().flatten().filter(matters).min_by_key(|row| row.verdict != Verdict::Regression)?;
            Some((*index, with_means(found, means)))
        };
        subjects.iter().filter_map(row).collect()
    }

    /// For a stretch in which all programs are slower alike, so that none of them stands out.
    pub fn frame(&self, row: &Change) -> Option<Change> {
        let curves = self.sides.map(|side| Curve::of_frame(side, self.skipped[0]));
        let mean = |run: &SavedRun| Some(run.programs.values().filter_map(|row| row.gpu_ms_per_frame).sum());
        let found = self.stretch(row, curves.each_ref(), &[], &[], run_noise(1.0))?;
        Some(with_means(found, [self.sides[0].median(mean)?, self.sides[1].median(mean)?]))
    }

    fn subject<'a>(&self, program: &'a Measured) -> Subject<'a> {
        let ids = program.pair.ids();
        let [whole, warm] =
            self.skipped.map(|share| [0, 1].map(|side| Curve::of_program(self.sides[side], share, ids[side])));
        Subject { program, whole, warm }
    }

    fn has_cpu_clock(&self) -> bool {
        self.sides[1].has_cpu_clock()
    }

    fn stretch(
        &self,
        row: &Change,
        [base, new]: [&Curve; 2],
        witnesses: &[[&Curve; 2]],
        others: &[&Curve],
        noise: f64,
    ) -> Option<Change> {
        let bar = (self.judge.threshold_pct.max(MIN_STRETCH_PCT) / 100.0).ln_1p();
        let (slack, bar) =
            if witnesses.is_empty() { (self.slack, bar.max(self.slack.min(PASSING_DRIFT))) } else { (0.0, bar) };
        let found = stretch::find([base, new], witnesses, bar, noise)?;
        // A game that plays differently each time has its slow scenes in other places.
        let swapped: Vec<[&Curve; 2]> = witnesses.iter().map(|&[base, new]| [new, base]).collect();
        if stretch::find([new, base], &swapped, bar, noise).is_some_and(|gone| gone.total_ms() > found.total_ms() / 2.0)
        {
            return None;
        }
        // No interruption adds to the CPU clock, but a busy twin core does, and may do so for a few frames in a row.
        let is_short = new.within(&found.frames).len() < SHORT_STRETCH;
        if self.has_cpu_clock() && is_short && may_be_interruptions(&found, [base, new].into_iter()) {
            return None;
        }
        let part = Part {
            first_frame: found.frames.start,
            last_frame: found.frames.end - 1,
            every: 1,
            is_regular: true,
            base_mean: 0.0,
            new_mean: 0.0,
        };
        let row = Change { base: Some(found.base_ms), new: Some(found.new_ms), part: Some(part), ..row.clone() };
        let is_beyond_doubt = self.judge.change(row.clone(), found.estimate, self.alpha).verdict == Verdict::Regression;
        let row =
            self.judge.change(row, Estimate { slack: found.estimate.slack + slack, ..found.estimate }, self.alpha);
        let is_interrupted = !self.has_cpu_clock() && may_be_interruptions(&found, others.iter().copied().chain([new]));
        is_beyond_doubt.then(|| doubted_if(is_interrupted, row))
    }

    fn spikes(
        &self,
        row: &Change,
        curves: [&Curve; 2],
        others: &[&Curve],
        has_cause: bool,
        noise: f64,
    ) -> Option<Change> {
        let bar = self.judge.threshold_pct.max(MIN_SPIKE_PCT) / 100.0;
        let found = spikes::find(curves, others, bar, self.alpha)?;
        let spikes::Spikes { first_frame, last_frame, every, is_regular, heights, usual_ms, error } = found;
        let part = Part { first_frame, last_frame, every, is_regular, base_mean: 0.0, new_mean: 0.0 };
        let [base, new] = [0, 1].map(|side| Some(heights[side] * usual_ms[side]));
        let estimate =
            Estimate { log: (heights[1] / heights[0]).ln(), error: error.hypot(noise), freedom: 30.0, slack: 0.0 };
        let judge = Judge { threshold_pct: 100.0 * bar, ..self.judge };
        let row = judge.change(Change { base, new, part: Some(part), ..row.clone() }, estimate, self.alpha);
        let is_sure = is_regular || has_cause || self.is_repeated || self.has_cpu_clock();
        (row.verdict == Verdict::Regression).then(|| doubted_if(!is_sure, row))
    }
}

/// The scheduler can fall in step with the frames, and then adds its time slice to one program in each.
fn may_be_interruptions<'a>(stretch: &Stretch, curves: impl Iterator<Item = &'a Curve>) -> bool {
    let outside = |curve: &'a Curve| curve.points.iter().filter(|point| !stretch.frames.contains(&point.first_frame));
    let slices = curves.filter_map(|curve| quantile(outside(curve).map(|point| point.excess_ms()), 1.0 - CROWDED));
    slices.fold(0.0, f64::max) > stretch.excess_ms()
}

fn doubted_if(is_doubtful: bool, row: Change) -> Change {
    if is_doubtful { Change { verdict: Verdict::Unclear, settled: false, ..row } } else { row }
}

fn with_means(row: Change, [base_mean, new_mean]: [f64; 2]) -> Change {
    let part = row.part.map(|part| Part { base_mean, new_mean, ..part });
    let [base, new] = [base_mean, new_mean].map(|ms| figure(Some(ms)));
    let place = part.map(|part| part.place()).unwrap_or_default();
    Change { part, remark: format!("{place}; its mean goes from {base} to {new} ms"), ..row }
}
