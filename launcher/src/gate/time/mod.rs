//! `--metric time`. Nothing in it is random, so the same input gives the same result.
//!
//! 1. The warm-up is left out, since caches and clocks are still settling.
//! 2. The rest is cut into stretches, and each gives its lower quartile, because interruptions only add time. A row "by
//!    its mean" catches a change in only some frames, and stays in proportion when every frame is interrupted.
//! 3. The largest group of unedited programs that changed alike shows the machine's drift. Each frame's time is divided
//!    by their median speed, without the program being judged. If alternating runs show that the group really changed,
//!    nothing is taken out.
//! 4. Frames are correlated, so whole stretches are resampled, by jackknife. Runs also differ in ways that their frames
//!    do not show. That is assumed for one pair, and measured by Welch's test on trimmed means for more.
//! 5. The chance of error is shared out by Bonferroni's rule. Most goes to programs that were edited or do more work, so
//!    their intervals stay narrow however many others there are.

mod control;
mod estimator;
mod matched;
mod measure;
mod parts;
mod trace;

use fips_shim::wire::Stage;

pub use self::control::{HEAVIEST, run_noise};
use self::estimator::Estimator;
pub use self::estimator::UNEVEN_DRIFT;
pub use self::measure::SAME_WORK;
use self::measure::{Measured, Measurement, Reference, Samples, measure};
use self::parts::Search;
pub use self::trace::{Centre, Trace};
use super::benchmark::Benchmark;
use super::input::{SavedRun, Side};
use super::judge::{FLOOR_SHARE, Judge};
use super::matching::Pair;
use super::options::Gate;
use super::result::{Change, Figure, Presence, Subject, Verdict};
use super::wall::has_longer_pauses;
use crate::stats::robust::{Estimate, level, percent};

pub const MIN_FLOOR_MS: f64 = 0.005;
const WARM_UP_PCT: f64 = 10.0;
/// Unedited programs with less of the frame than this say less about the machine than the fixed workload does.
pub const MIN_CONTROL_SHARE: f64 = 0.03;
/// A logarithm.
pub const LARGE_DRIFT: f64 = 0.1;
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
    let slack = (max_drift_pct(sides, gate) / 100.0).ln_1p();
    let has_edits = pairs.iter().any(|pair| matches!(pair.presence(), Presence::Edited | Presence::Added));
    let reference = Reference::Unedited(if has_edits && slack > 0.0 { MIN_CONTROL_SHARE } else { 0.0 });
    let measurement = measure(sides, pairs, warm_up(gate), reference);
    let by_programs = if measurement.drift.is_none() { gauge_by_programs(&measurement) } else { None };
    let benchmark = by_programs.or_else(|| Benchmark::of(sides)).filter(|benchmark| benchmark.slack < slack);
    let mut rows = judge(sides, &measurement, benchmark, gate, alpha);
    if measurement.drift.is_none() && slack > 0.0 {
        let peers = measure(sides, pairs, warm_up(gate), Reference::Peers);
        if peers.drift.is_some() {
            blame_those_that_stand_out(&mut rows, judge(sides, &peers, None, gate, alpha));
        }
    }
    rows
}

/// For a game whose scenes each have programs of their own, so that none is there to be a control in every frame.
fn gauge_by_programs(measurement: &Measurement) -> Option<Benchmark> {
    let unedited = measurement.programs.iter().filter(|program| program.pair.presence() == Presence::Both);
    let changes: Vec<(f64, f64)> =
        unedited.filter_map(|p| Some((p.change_in_same_work()?, p.share.min(HEAVIEST)))).collect();
    let share: f64 = changes.iter().map(|&(_, share)| share).sum();
    // One alone would be set beside itself.
    (changes.len() > 1 && share >= MIN_CONTROL_SHARE).then(|| Benchmark::by_programs(&changes))?
}

/// `None` where a run has no series, and so nothing can be left out.
pub fn warm_up_pct(sides: [&Side; 2], gate: &Gate) -> Option<f64> {
    sides
        .iter()
        .flat_map(|side| &side.runs)
        .all(|run| run.series.is_some())
        .then(|| gate.warm_up.unwrap_or(WARM_UP_PCT))
}

fn warm_up(gate: &Gate) -> f64 {
    gate.warm_up.unwrap_or(WARM_UP_PCT) / 100.0
}

/// Settles the doubt about a program that is slower both as measured and beside the other edited ones.
fn blame_those_that_stand_out(rows: &mut [Change], beside_peers: Vec<Change>) {
    let is_blamed = |row: &Change| (row.subject, row.verdict) == (Subject::Program, Verdict::Regression);
    for peer in beside_peers.into_iter().filter(is_blamed) {
        let is_doubted = |row: &&mut Change| {
            (row.subject, row.verdict) == (Subject::Program, Verdict::Unclear) && row.program == peer.program
        };
        if let Some(row) = rows.iter_mut().find(is_doubted) {
            *row = remarked(peer, "beside the other edited programs");
        }
    }
}

fn remarked(row: Change, remark: &str) -> Change {
    Change {
        remark: if row.remark.is_empty() { remark.to_owned() } else { format!("{}, {remark}", row.remark) },
        ..row
    }
}

fn judge(
    sides: [&Side; 2],
    measurement: &Measurement,
    benchmark: Option<Benchmark>,
    gate: &Gate,
    alpha: f64,
) -> Vec<Change> {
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
        measurement,
        benchmark,
        judge: Judge { threshold_pct: gate.threshold, floor },
        estimator: Estimator {
            measurement,
            benchmark: benchmark.filter(|_| measurement.drift.is_none()),
            is_repeated: is_repeated(sides),
            slack: (max_drift_pct(sides, gate) / 100.0).ln_1p(),
            drift_is_real: false,
        },
        strict_alpha: alpha * ALPHA_OTHERS / (2 * measurement.programs.len()) as f64,
        one_sided_ms: [one_sided(0), one_sided(1)],
    };
    let drift = test.drift(alpha * ALPHA_DRIFT);
    let shared = drift.as_ref().and_then(|row| row.change);
    test.estimator.drift_is_real =
        test.estimator.slack == 0.0 && shared.is_some_and(|shared| shared.low_pct > 0.0 || shared.high_pct < 0.0);

    let frame = test.frame(alpha * ALPHA_FRAME);
    // The warm-up can stay in, where it holds no loading.
    let has_loading = sides.iter().flat_map(|side| &side.runs).any(|run| run.method() == 1);
    let search = Search {
        sides,
        judge: test.judge,
        alpha: test.strict_alpha,
        least_ms_without_cause: test.least_ms_without_cause(),
        slack: test.estimator.slack,
        is_repeated: is_repeated(sides),
        skipped: [if gate.warm_up.is_some() || has_loading { warm_up(gate) } else { 0.0 }, warm_up(gate)],
    };
    let mut parts =
        if measurement.has_series { search.programs(measurement) } else { Vec::new() }.into_iter().peekable();
    let mut rows = Vec::new();
    for (index, program) in measurement.programs.iter().enumerate() {
        let alpha = if is_suspect(program) { alpha * ALPHA_SUSPECTS / suspects as f64 } else { test.strict_alpha };
        let (row, centre) = test.program(program, alpha);
        let stages: Vec<Change> =
            Stage::ALL.iter().filter_map(|&stage| test.stage(program, stage, &row, centre, alpha)).collect();
        // A change in the mean comes from somewhere, and a part says where.
        let says_more = |part: &Change| match (row.verdict, part.verdict) {
            (Verdict::Regression, verdict) => centre == Centre::Mean && verdict == Verdict::Regression,
            // A doubtful part must not hide that the typical frame is slower too.
            (Verdict::Unclear, Verdict::Unclear) => !test.is_typically_slower(program),
            _ => true,
        };
        match parts.next_if(|(at, _)| *at == index).map(|(_, part)| part).filter(says_more) {
            Some(part) => rows.push(test.doubt(program, part, Centre::Typical)),
            None => rows.extend([row].into_iter().chain(stages)),
        }
    }
    let is_named = |row: &Change| row.verdict == Verdict::Regression || row.part.is_some();
    let is_news = measurement.has_series && !rows.iter().chain([&frame]).any(is_named);
    let frame = is_news.then(|| search.frame(&frame)).flatten().unwrap_or(frame);
    // Neither the drift nor the frame without it may be above the threshold, while the two together are.
    let is_hidden = frame.measured_pct().is_some_and(|pct| test.is_unexplained(pct))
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
    benchmark: Option<Benchmark>,
    judge: Judge,
    estimator: Estimator<'a>,
    /// For a program that there is no reason to suspect, and for any program's mean.
    strict_alpha: f64,
    /// The cost of the programs that only the base has, and of those that only the new side has.
    one_sided_ms: [f64; 2],
}

fn with_levels(row: Change, raw: &Samples, centre: Centre) -> Change {
    let [base, new] = raw.by_centre[centre as usize].base_and_new();
    let row = Change { base: Some(base), new: Some(new), ..row };
    if centre == Centre::Mean && row.subject != Subject::Stage { remarked(row, "by its mean") } else { row }
}

impl Test<'_> {
    fn drift(&self, alpha: f64) -> Option<Change> {
        let Some(drift) = &self.measurement.drift else { return self.drift_without_controls(alpha) };
        let remark = format!("by {} unchanged program{}", drift.programs, if drift.programs == 1 { "" } else { "s" });
        let row = Change { remark, ..Change::of(Subject::Drift, "whole machine", Figure::Time) };
        let mut estimate = self.estimator.as_measured(&drift.pace, Centre::Typical)?;
        if self.estimator.slack > 0.0 {
            estimate.slack += self.estimator.contention().max(0.0);
        }
        let row = self.judge.change(row, estimate, alpha);
        // The slack decides whether it counts, but is no part of how well it was measured.
        let change = Some(Estimate { slack: 0.0, ..estimate }.interval(alpha));
        let row = Change { change, settled: row.settled || self.estimator.slack > 0.0, ..row };
        Some(match row.verdict {
            Verdict::Unclear if !self.is_unexplained(percent(estimate.log)) => {
                remarked(Change { verdict: Verdict::Ok, ..row }, "and by a fixed workload")
            }
            _ => row,
        })
    }

    /// Whether a slowdown of everything is above the threshold, and more than the fixed workload shows too.
    fn is_unexplained(&self, pct: f64) -> bool {
        let benchmark = self.benchmark.filter(|_| self.measurement.drift.is_some());
        let is_explained =
            benchmark.is_some_and(|benchmark| benchmark.explains((pct / 100.0).ln_1p(), self.judge.threshold_pct));
        pct > self.judge.threshold_pct && !is_explained
    }

    fn is_typically_slower(&self, program: &Measured) -> bool {
        let estimate = self.estimator.estimate(&program.raw, program.even.as_ref(), Centre::Typical);
        estimate.is_some_and(|estimate| percent(estimate.log) > self.judge.threshold_pct)
    }

    /// Half of what would make the frame a regression.
    fn least_ms_without_cause(&self) -> f64 {
        self.measurement.frame.typical().base_and_new()[0] * self.judge.threshold_pct / 200.0
    }

    fn drift_without_controls(&self, alpha: f64) -> Option<Change> {
        let row = Change::of(Subject::Drift, "whole machine", Figure::Time);
        if let Some(Benchmark { log, slack, programs }) = self.benchmark {
            let remark =
                if programs > 0 { format!("by {programs} unchanged programs") } else { "by a fixed workload".into() };
            let change = Some(Estimate { log, error: 0.0, freedom: 1.0, slack }.interval(alpha));
            return Some(Change { change, verdict: Verdict::Ok, remark, ..row });
        }
        let is_changed = |program: &Measured| matches!(program.pair.presence(), Presence::Edited | Presence::Added);
        (self.estimator.slack > 0.0 && self.measurement.programs.iter().any(is_changed)).then(|| Change {
            verdict: Verdict::Unclear,
            remark: "was not measured".to_owned(),
            ..row
        })
    }

    /// Doubts a verdict that rests too much on what is known of the machine.
    fn doubt(&self, program: &Measured, row: Change, centre: Centre) -> Change {
        let (Some(base), Some(change)) = (row.base, row.change) else { return row };
        let counts = |pct: f64| pct > self.judge.threshold_pct && base * pct / 100.0 > self.judge.floor;
        let is_doubtful = match row.verdict {
            // A benchmark is too rough to clear a program that took longer.
            Verdict::Ok if row.presence == Presence::Edited && self.estimator.benchmark.is_some() => {
                row.measured_pct().is_some_and(counts) && counts(change.high_pct)
            }
            // It may have felt less of a slower machine than the others did, or more of a faster one.
            Verdict::Ok if row.presence == Presence::Edited && self.estimator.slack > 0.0 => {
                let drift = self.estimator.drift_met(program, centre).abs();
                drift > LARGE_DRIFT && counts(percent((change.pct / 100.0).ln_1p() + UNEVEN_DRIFT * drift))
            }
            // The first draws after a long pause find the caches cold.
            Verdict::Regression if !program.has_cause() && has_longer_pauses(self.sides) => {
                row.added_ms() < 2.0 * self.least_ms_without_cause()
            }
            // A clear or a copy is all memory traffic, and takes twice as long once other work has emptied the caches.
            Verdict::Regression if program.pair.is_operation() && !program.has_cause() => {
                row.added_ms() < self.least_ms_without_cause()
            }
            _ => false,
        };
        if is_doubtful { Change { verdict: Verdict::Unclear, ..row } } else { row }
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
        let first = match program.matched_drift {
            Some(_) => Centre::Typical,
            None => self.estimator.centre(&program.raw, program.even.as_ref()),
        };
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
        let row = self.doubt(program, row, first);
        let wants_mean = first == Centre::Typical && row.verdict != Verdict::Regression;
        let Some(mean) = judged(Centre::Mean, self.strict_alpha).filter(|_| wants_mean) else { return (row, first) };
        // The scheduler can fall in step with the frames, and then interrupts one program for a whole run.
        let verdict = match (mean.verdict, row.verdict) {
            (Verdict::Regression, _) if program.has_cause() || self.estimator.is_repeated => Verdict::Regression,
            (Verdict::Regression, _) => Verdict::Unclear,
            (Verdict::Unclear, Verdict::Unclear) if program.matched_drift.is_some() => return (row, first),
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
        let unknown = self.benchmark.map_or(self.estimator.slack, |benchmark| benchmark.log + benchmark.slack);
        let is_doubtful = self.measurement.drift.is_none() && removed > 0.0 && added / removed < unknown.exp();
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
