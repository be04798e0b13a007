//! The gate's model: log time = program + machine + noise. `docs/model.md` explains it.
//!
//! The machine's part is a weighted mean of the controls, which are the programs that should not have changed. A change's
//! error is its scatter beside that mean, over the stretches of a run or over repeated runs. Two runs also differ in ways
//! that no stretch shows. The controls measure that too: every error is scaled by how far they miss each other.

use super::drift::{Bounds, Drift};
use super::median;
use super::robust::{Estimate, deviation, level, mean};

/// Timers resolve about a microsecond, so no time is known better than this.
pub const RESOLUTION_MS: f64 = 0.0005;
/// More controls add nothing but time.
const MAX_CONTROLS: usize = 32;
/// Controls with less of the frame than this are clears and copies, which do not feel the machine as shaders do.
pub const MIN_CONTROL_SHARE: f64 = 0.03;
/// A control or a stretch stands apart if it misses the others by this many times as much as most do.
const OUTLIER: f64 = 8.0;

/// One figure's milliseconds per frame, on the base's side and the new one.
#[derive(Clone, Default)]
pub struct Sample {
    /// In each run; 0 if it did not run.
    pub runs: [Vec<f64>; 2],
    /// What each stretch adds, over all runs. Empty where a run is known only as a whole.
    pub stretches: [Vec<f64>; 2],
    /// The least that the logarithm of its change has, such as that of timing only some frames.
    pub variance: f64,
}

impl Sample {
    pub fn levels(&self) -> [f64; 2] {
        self.runs.each_ref().map(|runs| level(runs))
    }

    /// Other work can interrupt every frame of a stretch. Where one pair of runs has a stretch whose change stands out from
    /// the rest, by the logarithm `least` too, its slower side is brought down to the usual change. Repeated runs are trimmed instead.
    pub fn without_disturbed(mut self, least: f64) -> Self {
        let ([[_], [_]], [base, new]) = (self.runs.each_ref().map(Vec::as_slice), &mut self.stretches) else {
            return self;
        };
        let logs =
            Vec::from_iter(base.iter().zip(&*new).map(|(base, new)| (new / base).ln()).filter(|log| log.is_finite()));
        let Some(usual) = median(logs.iter().copied()) else { return self };
        for (base, new) in base.iter_mut().zip(new).filter(|(base, new)| **base > 0.0 && **new > 0.0) {
            if ((*new / *base).ln() - usual).abs() > (OUTLIER * deviation(&logs)).max(least) {
                (*base, *new) = (base.min(*new / usual.exp()), new.min(*base * usual.exp()));
            }
        }
        Self { runs: self.stretches.each_ref().map(|side| vec![side.iter().sum()]), ..self }
    }

    pub fn sum<'a>(samples: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for sample in samples {
            for side in [0, 1] {
                add(&mut sum.runs[side], &sample.runs[side], 1.0);
                add(&mut sum.stretches[side], &sample.stretches[side], 1.0);
            }
            sum.variance += sample.variance * sample.levels()[0].powi(2);
        }
        Self { variance: sum.variance / sum.levels()[0].max(RESOLUTION_MS).powi(2), ..sum }
    }
}

fn add(sums: &mut Vec<f64>, values: &[f64], weight: f64) {
    sums.resize(values.len().max(sums.len()), 0.0);
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
}

/// A sample on the logarithmic scale, where samples can be averaged and subtracted.
#[derive(Clone, Default)]
struct Logs {
    runs: [Vec<f64>; 2],
    /// What each stretch does to the change. Their squares add up to the jackknife's variance.
    pulls: Vec<f64>,
    /// That of the sample, and that of the timer's resolution.
    variances: Vec<f64>,
}

impl Logs {
    /// `None` unless it ran on both sides, in enough stretches or runs to show a scatter.
    fn of(sample: &Sample) -> Option<Self> {
        let smaller = Some(sample.levels().into_iter().fold(f64::MAX, f64::min)).filter(|&ms| ms > 0.0)?;
        let [base, new] = sample.stretches.each_ref().map(|side| {
            let total: f64 = side.iter().sum();
            side.iter().map(move |ms| ms / total)
        });
        let shares = Vec::from_iter(base.zip(new));
        // One over the number of stretches that it fills.
        let focus: f64 = shares.iter().map(|(base, new)| ((base + new) / 2.0).powi(2)).sum();
        let is_repeated = sample.runs.iter().flatten().filter(|&&ms| ms > 0.0).count() > 2;
        (focus < 2.0 / 3.0 || is_repeated).then(|| Self {
            runs: sample.runs.each_ref().map(|runs| runs.iter().map(|ms| ms.ln()).collect()),
            pulls: shares.iter().map(|(base, new)| (new - base) / (1.0 - focus.min(2.0 / 3.0)).sqrt()).collect(),
            variances: vec![sample.variance, (RESOLUTION_MS / smaller).powi(2)],
        })
    }

    fn mean<'a>(weighted: impl Iterator<Item = (&'a Self, f64)> + Clone) -> Self {
        let (total, mut mean) = (weighted.clone().map(|(_, weight)| weight).sum::<f64>(), Self::default());
        for (logs, weight) in weighted {
            (0..2).for_each(|side| add(&mut mean.runs[side], &logs.runs[side], weight / total));
            add(&mut mean.pulls, &logs.pulls, weight / total);
            add(&mut mean.variances, &logs.variances, (weight / total).powi(2));
        }
        mean
    }

    /// How much more or less of the machine's changes it follows from stretch to stretch than the machine does. Changes
    /// that are small beside `drift` say little about that.
    fn unevenness(&self, machine: &Self, drift: f64) -> f64 {
        let pulls = self.pulls.iter().zip(&machine.pulls);
        let wander: f64 =
            pulls.clone().map(|(_, machine)| machine * machine + (drift / self.pulls.len() as f64).powi(2)).sum();
        pulls.map(|(own, machine)| (own - machine) * machine).sum::<f64>() / wander.max(f64::MIN_POSITIVE)
    }

    /// Its change beside another's, or as measured beside the default.
    fn beside(&self, other: &Self) -> Estimate {
        let less = |own: &[f64], other: &[f64]| {
            Vec::from_iter(own.iter().zip(other.iter().chain(std::iter::repeat(&0.0))).map(|(own, other)| own - other))
        };
        let ratios = |side: usize| Vec::from_iter(less(&self.runs[side], &other.runs[side]).into_iter().map(f64::exp));
        let by_runs = Estimate::of_runs(&ratios(0), &ratios(1)).unwrap_or_default();
        let by_stretches: f64 = less(&self.pulls, &other.pulls).iter().map(|pull| pull * pull).sum();
        let [least, timer] =
            [0, 1].map(|at| [self, other].iter().filter_map(|logs| logs.variances.get(at)).sum::<f64>());
        Estimate { error: by_runs.error.max((by_stretches.max(least) + timer).sqrt()), ..by_runs }
    }
}

struct Control {
    index: usize,
    logs: Logs,
    weight: f64,
}

pub struct Model {
    pub drift: Drift,
    /// Whether too few programs are unchanged, so that edited ones stand in for them.
    pub has_edited_controls: bool,
    controls: Vec<Control>,
    machine: Logs,
    /// For each control, how many times its variance it misses the others by.
    misses: Vec<f64>,
}

impl Model {
    /// `samples` come with whether they should be unchanged. `threshold` is a logarithm.
    pub fn fit(samples: &[(&Sample, bool)], bounds: Bounds, threshold: f64, alpha: f64) -> Self {
        let mut slowest = Vec::from_iter(samples.iter().map(|(sample, _)| sample.levels()[0]).enumerate());
        slowest.sort_by(|a, b| b.1.total_cmp(&a.1));
        let frame: f64 = slowest.iter().map(|&(_, ms)| ms).sum();
        let take = |must_be_unchanged: bool| {
            let control = |&(index, ms): &(usize, f64)| {
                let (sample, is_unchanged) = samples[index];
                let is_fit = (is_unchanged || !must_be_unchanged) && sample.runs.iter().flatten().all(|&ms| ms > 0.0);
                Some(Control { index, logs: is_fit.then(|| Logs::of(sample))??, weight: ms / frame })
            };
            Vec::from_iter(slowest.iter().filter_map(control).take(MAX_CONTROLS))
        };
        let (unchanged, all) = (take(true), take(false));
        let has_edited_controls = unchanged.iter().map(|control| control.weight).sum::<f64>() < MIN_CONTROL_SHARE;
        // A program's own noise is its scatter beside the one that it follows best, since the machine's is in both.
        let noise = |own: &Control| {
            let others = all.iter().filter(|other| other.index != own.index).map(|other| own.logs.beside(&other.logs));
            let measured = own.logs.beside(&Logs::default());
            (measured.log, others.fold(measured.error, |least, other| least.min(other.error)))
        };
        let changes = Vec::from_iter(if has_edited_controls { &all } else { &unchanged }.iter().map(noise));
        let controls = weigh(if has_edited_controls { all } else { unchanged }, &changes, bounds.likeliest, threshold);
        let drift = Drift::default();
        let mut model = Self { drift, has_edited_controls, controls, machine: Logs::default(), misses: Vec::new() };
        model.machine = model.without(None);
        let miss = |control: &Control| {
            let beside = control.logs.beside(&model.without(Some(control.index)));
            (beside.log / beside.error).powi(2)
        };
        model.misses = model.controls.iter().map(miss).collect();
        model.drift =
            bounds.drift(model.inflated(model.machine.beside(&Logs::default()), None), has_edited_controls, alpha);
        model
    }

    pub fn controls(&self) -> usize {
        self.controls.len()
    }

    fn without(&self, index: Option<usize>) -> Logs {
        let others = self.controls.iter().filter(|control| Some(control.index) != index);
        Logs::mean(others.map(|control| (&control.logs, control.weight)))
    }

    /// Scales an error by the misses of the controls but that with `index`. Repeated runs add their freedom only as far as
    /// they explain those.
    fn inflated(&self, estimate: Estimate, index: Option<usize>) -> Estimate {
        let others = self.controls.iter().zip(&self.misses).filter(|(control, _)| Some(control.index) != index);
        let misses = Vec::from_iter(others.map(|(_, &miss)| miss));
        let inflation = if misses.len() > 1 { mean(&misses).max(1.0) } else { 1.0 };
        let by_controls = if misses.len() > 2 { misses.len() - 1 } else { misses.len() };
        let freedom = (estimate.freedom / inflation.powi(2)).max(by_controls as f64);
        Estimate { error: estimate.error * inflation.sqrt(), freedom, ..estimate }
    }

    /// A change, less the drift. `index` is the sample's among those of the fit, if it was one.
    pub fn change(&self, sample: &Sample, index: Option<usize>) -> Option<Estimate> {
        let (logs, nothing) = (Logs::of(sample)?, Logs::default());
        let is_control = self.controls.iter().any(|control| Some(control.index) == index);
        let machine = if self.drift.is_overruled { &nothing } else { &self.machine };
        let beside = logs.beside(machine);
        // A control follows the mean that it is part of too well.
        let error =
            if is_control && !self.drift.is_overruled { logs.beside(&self.without(index)) } else { beside }.error;
        let common = machine.beside(&nothing).log;
        let slack = self.drift.estimate.slack + (logs.unevenness(machine, common) * common).abs();
        Some(
            self.inflated(
                Estimate { log: beside.log + common - self.drift.estimate.log, error, slack, ..beside },
                index,
            ),
        )
    }
}

/// Drops the controls that changed by themselves, and gives the large and steady ones the most weight. Each has its share
/// as its weight so far, and its change and noise in `changes`.
fn weigh(controls: Vec<Control>, changes: &[(f64, f64)], expected: f64, threshold: f64) -> Vec<Control> {
    let votes = Vec::from_iter(changes.iter().zip(&controls).map(|(&(log, _), control)| (log, control.weight.sqrt())));
    // What was expected has a vote too, which settles a quarrel between two programs.
    let expected = (expected, votes.first().map_or(0.0, |&(_, weight)| weight));
    let distance =
        |from: f64| votes.iter().chain([&expected]).map(|(log, weight)| weight * (log - from).abs()).sum::<f64>();
    let centre = votes.iter().map(|&(log, _)| log).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap_or(0.0);
    let misses = Vec::from_iter(changes.iter().map(|(log, noise)| (log - centre).abs() / noise));
    let weighed = |(at, control): (usize, Control)| {
        let others = misses.iter().enumerate().filter(|&(other, _)| other != at).map(|(_, &miss)| miss);
        let (usual, (log, noise)) = (median(others).unwrap_or(0.0).max(1.0), changes[at]);
        let has_changed = (log - centre).abs() > threshold && misses[at] > OUTLIER * usual;
        (!has_changed).then(|| Control { weight: control.weight / noise.powi(4), ..control })
    };
    controls.into_iter().enumerate().filter_map(weighed).collect()
}
