//! `--metric time`. `docs/regression.md` gives the method.

mod control;
mod estimator;
mod measure;
mod trace;

use fips_shim::wire::Stage;

use self::control::run_noise;
use self::estimator::Estimator;
use self::measure::{Measured, Measurement, Samples, measure};
use self::trace::Centre;
use super::input::{SavedRun, Side};
use super::judge::{FLOOR_SHARE, Judge};
use super::matching::Pair;
use super::options::Gate;
use super::result::{Change, Figure, Subject, Verdict};
use super::stats::{Estimate, level, percent};

const MIN_FLOOR_MS: f64 = 0.005;
/// With this many runs a side, their own scatter shows how the machine drifts.
pub const REPEATED: usize = 3;
/// The error of a stage's share of its program. It grows as that share shrinks.
const SPLIT_NOISE: f64 = 0.03;

/// How the chance of a false alarm is shared out. Most goes to the few programs that there is a reason to suspect, so
/// that hundreds of others do not blunt the test of those.
const ALPHA_SUSPECTS: f64 = 0.7;
const ALPHA_OTHERS: f64 = 0.1;
const ALPHA_FRAME: f64 = 0.1;
const ALPHA_DRIFT: f64 = 0.1;

/// How much slower the machine may have been for the new runs than for the base's, beyond what their scatter shows.
pub fn max_drift_pct(sides: [&Side; 2], gate: &Gate) -> f64 {
    let span = |side: &Side| {
        let starts: Option<Vec<f64>> = side.runs.iter().map(|run| run.info.as_ref()?.started).collect();
        starts
            .map(|starts| starts.iter().fold((f64::MAX, f64::MIN), |(first, last), &at| (first.min(at), last.max(at))))
    };
    let are_apart = span(sides[0]).zip(span(sides[1])).is_some_and(|(base, new)| base.1 < new.0 || new.1 < base.0);
    gate.max_drift.unwrap_or(match (is_repeated(sides), are_apart) {
        (false, _) => 200.0,
        (true, true) => 50.0,
        (true, false) => 0.0,
    })
}

fn is_repeated(sides: [&Side; 2]) -> bool {
    sides.iter().all(|side| side.runs.len() >= REPEATED)
}

pub fn rows(sides: [&Side; 2], pairs: &[Pair], gate: &Gate, alpha: f64) -> Vec<Change> {
    let measurement = measure(sides, pairs, gate.warm_up / 100.0);
    let floor = gate.floor.unwrap_or((FLOOR_SHARE * measurement.frame.typical().base_and_new()[0]).max(MIN_FLOOR_MS));
    let is_suspect =
        |program: &Measured| program.has_cause() || gate.programs.iter().any(|name| program.pair.is_named(name));
    let suspects = measurement.programs.iter().filter(|program| is_suspect(program)).count();
    let one_sided = |side: usize| -> f64 {
        let levels = measurement.programs.iter().filter(|p| !p.is_untimed).map(|p| p.raw.typical().base_and_new());
        levels.filter(|levels| levels[1 - side] == 0.0).map(|levels| levels[side]).sum()
    };
    let mut test = Test {
        sides,
        measurement: &measurement,
        judge: Judge { threshold_pct: gate.threshold, floor },
        estimator: Estimator {
            measurement: &measurement,
            is_repeated: is_repeated(sides),
            slack: (max_drift_pct(sides, gate) / 100.0).ln_1p(),
            drift_is_real: false,
        },
        strict_alpha: alpha * ALPHA_OTHERS / (2 * pairs.len()) as f64,
        one_sided_ms: [one_sided(0), one_sided(1)],
    };
    let drift = test.drift(alpha * ALPHA_DRIFT);
    let shared = drift.as_ref().and_then(|row| row.change);
    test.estimator.drift_is_real =
        test.estimator.slack == 0.0 && shared.is_some_and(|shared| shared.low_pct > 0.0 || shared.high_pct < 0.0);

    let frame = test.frame(alpha * ALPHA_FRAME);
    let mut rows = Vec::new();
    for program in &measurement.programs {
        let alpha = if is_suspect(program) { alpha * ALPHA_SUSPECTS / suspects as f64 } else { test.strict_alpha };
        let (row, centre) = test.program(program, alpha);
        let stages: Vec<Change> =
            Stage::ALL.iter().filter_map(|&stage| test.stage(program, stage, &row, centre, alpha)).collect();
        rows.extend([row].into_iter().chain(stages));
    }
    // Neither the drift nor the frame without it may be above the threshold, while the two together are.
    let is_hidden = frame.measured_pct().is_some_and(|pct| pct > gate.threshold)
        && rows.iter().chain([&frame]).all(|row| row.verdict != Verdict::Regression);
    let drift = drift.map(|drift| match drift.verdict {
        Verdict::Ok if is_hidden && frame.verdict == Verdict::Ok => Change { verdict: Verdict::Unclear, ..drift },
        _ => drift,
    });
    [frame].into_iter().chain(drift).chain(rows).collect()
}

/// Makes the rows.
struct Test<'a> {
    sides: [&'a Side; 2],
    measurement: &'a Measurement<'a>,
    judge: Judge,
    estimator: Estimator<'a>,
    /// For a program that there is no reason to suspect, and for any program's mean.
    strict_alpha: f64,
    /// The cost of the programs that only the base has, and of those that only the new side has.
    one_sided_ms: [f64; 2],
}

fn with_levels(row: Change, raw: &Samples, centre: Centre) -> Change {
    let [base, new] = raw.by_centre[centre as usize].base_and_new();
    let remark = match (centre, row.remark.as_str()) {
        (Centre::Mean, "") if row.subject != Subject::Stage => "by its mean".to_owned(),
        (Centre::Mean, remark) if row.subject != Subject::Stage => format!("{remark}, by its mean"),
        _ => row.remark,
    };
    Change { base: Some(base), new: Some(new), remark, ..row }
}

impl Test<'_> {
    fn drift(&self, alpha: f64) -> Option<Change> {
        let drift = self.measurement.drift.as_ref()?;
        let remark = format!("by {} unchanged program{}", drift.programs, if drift.programs == 1 { "" } else { "s" });
        let row = Change { remark, ..Change::of(Subject::Drift, "whole machine", Figure::Time) };
        let mut estimate = self.estimator.as_measured(&drift.pace, Centre::Typical)?;
        if self.estimator.slack > 0.0 {
            estimate.slack += self.estimator.contention().max(0.0);
        }
        let row = self.judge.change(row, estimate, alpha);
        // The slack decides whether it counts, but is no part of how well it was measured.
        let change = Some(Estimate { slack: 0.0, ..estimate }.interval(alpha));
        Some(Change { change, settled: row.settled || self.estimator.slack > 0.0, ..row })
    }

    fn frame(&self, alpha: f64) -> Change {
        let Measurement { frame, drift, .. } = self.measurement;
        let even = drift.as_ref().map(|drift| &drift.frame);
        let centre = self.estimator.centre(frame, even);
        let row = with_levels(Change::of(Subject::Frame, "frame", Figure::Time), frame, centre);
        match self.estimator.estimate(frame, even, centre) {
            Some(estimate) => {
                let slack = estimate.slack + self.estimator.residual_drift(frame, even, centre);
                self.judge.change(row, Estimate { slack, ..estimate }, alpha)
            }
            None => row,
        }
    }

    /// Returns its row, and what that is based on.
    fn program(&self, program: &Measured, alpha: f64) -> (Change, Centre) {
        let row = program.pair.row(None, Figure::Time);
        if program.is_untimed {
            let ([base, new], frame) = (program.raw.typical().base_and_new(), self.measurement.frame.typical());
            let is_expensive = 100.0 * base.max(new) > self.judge.threshold_pct * frame.base_and_new()[0];
            let verdict = if is_expensive { Verdict::Unclear } else { Verdict::Unknown };
            return (Change { verdict, remark: "was not timed on both sides".to_owned(), ..row }, Centre::Typical);
        }
        let remark = program.other_work.as_ref().map(|(what, ratio)| format!("{what} {:+.0}%", percent(ratio.ln())));
        let row = Change { remark: remark.unwrap_or_default(), ..row };
        let first = self.estimator.centre(&program.raw, program.even.as_ref());
        let judged = |centre: Centre, alpha: f64| {
            let mut estimate = self.estimator.estimate(&program.raw, program.even.as_ref(), centre)?;
            let uneven = self.estimator.uneven_drift(program, centre).max(self.estimator.residual_drift(
                &program.raw,
                program.even.as_ref(),
                centre,
            ));
            estimate.slack += uneven;
            let row = self.judge.change(with_levels(row.clone(), &program.raw, centre), estimate, alpha);
            // Among many tests some always look slower, so one with no cause is not doubted within its own noise.
            let is_noise = estimate.log - uneven < 2.5 * estimate.error && (centre != first || !program.has_cause());
            Some(if is_noise && row.verdict == Verdict::Unclear { Change { verdict: Verdict::Ok, ..row } } else { row })
        };
        let Some(row) = judged(first, alpha) else { return (self.one_sided(program, row.clone()), first) };
        let wants_mean = first == Centre::Typical && row.verdict != Verdict::Regression;
        let Some(mean) = judged(Centre::Mean, self.strict_alpha).filter(|_| wants_mean) else { return (row, first) };
        // The scheduler can fall in step with the frames, and then interrupts one program for a whole run.
        let verdict = match (mean.verdict, row.verdict) {
            (Verdict::Regression, _) if program.has_cause() || self.estimator.is_repeated => Verdict::Regression,
            (Verdict::Regression, _) => Verdict::Unclear,
            (Verdict::Unclear, _) if program.has_cause() || !self.measurement.has_series => Verdict::Unclear,
            _ => return (row, first),
        };
        (Change { verdict, settled: row.settled, ..mean }, Centre::Mean)
    }

    /// Its cost is set beside the rest of its own frame, which drifted along with it.
    fn one_sided(&self, program: &Measured, row: Change) -> Change {
        let [base, new] = program.raw.typical().base_and_new();
        let row = Change { base: program.pair.base.map(|_| base), new: program.pair.new.map(|_| new), ..row };
        if base == 0.0 && new == 0.0 {
            return Change { verdict: Verdict::Ok, remark: "no time after the warm-up".to_owned(), ..row };
        }
        let ([base_frame, new_frame], [removed, added]) =
            (self.measurement.frame.typical().base_and_new(), self.one_sided_ms);
        let pace = self.estimator.pace(Centre::Typical).exp();
        let of_frame = |ms: f64| 100.0 * ms / base_frame.max(new_frame / 1e3);
        let row = self.judge.one_sided(row, of_frame(base + new / pace), of_frame(added / pace - removed));
        // With nothing to show the machine's speed, the new program may be no slower than the one that it replaced.
        let is_doubtful =
            self.measurement.drift.is_none() && removed > 0.0 && added / removed < self.estimator.slack.exp();
        match row.verdict {
            Verdict::Regression if program.is_rare || is_doubtful => {
                Change { verdict: Verdict::Unclear, settled: false, ..row }
            }
            _ => row,
        }
    }

    /// A stage has no series of its own: it takes its share, run by run, of its program's time.
    fn stage(&self, program: &Measured, stage: Stage, whole: &Change, centre: Centre, alpha: f64) -> Option<Change> {
        let share = |run: &SavedRun, id: &str| {
            let all: f64 = run.stages(id).iter().filter_map(|row| row.gpu_ms_per_frame).sum();
            Some(run.stage(id, stage)?.gpu_ms_per_frame? / all).filter(|share| share.is_finite())
        };
        let [Some(base_shares), Some(new_shares)] = program.pair.values(self.sides, share) else { return None };
        let part = |samples: &Samples| {
            let mut part = samples.clone();
            for sample in &mut part.by_centre {
                for (level, share) in sample.levels.iter_mut().flatten().zip(base_shares.iter().chain(&new_shares)) {
                    *level *= share;
                }
            }
            let own = run_noise(program.share * level(&base_shares)).hypot(SPLIT_NOISE / level(&base_shares).sqrt());
            Samples { noise: part.noise.hypot(own * (1.0 - level(&base_shares)).max(0.0).sqrt()), ..part }
        };
        let raw = part(&program.raw);
        let estimate = self.estimator.estimate(&raw, program.even.as_ref().map(part).as_ref(), centre)?;
        let row = with_levels(program.pair.row(Some(stage), Figure::Time), &raw, centre);
        let row = self.judge.change(row, estimate, alpha);
        Some(Change {
            verdict: if row.verdict == whole.verdict { row.verdict } else { Verdict::Ok },
            settled: true,
            ..row
        })
    }
}
