//! `--metric time`: fits the model of `stats` to the whole run, to each phase, and to each stretch that stands out.

mod fit;
mod parts;
mod window;

use fips_shim::wire::Stage;

use self::fit::Fit;
pub use self::fit::Found;
use self::window::Window;
pub use self::window::{Centre, median_stands_for_it};
use super::align::Cell;
use super::input::{SavedRun, Side};
use super::judge::{Alphas, Judge, LUCK, PASSING_DRIFT_PCT, REPEATED, Test};
use super::matching::Pair;
use super::options::Gate;
use super::result::{Change, Figure, Part, Presence, Subject, Verdict};
use super::{hitches, work, workload};
use crate::stats::drift::{Bounds, Drift};
use crate::stats::robust::{Estimate, level, log_of_percent, percent};

const WARM_UP_PCT: f64 = 10.0;
/// Only this many of the slowest programs are looked at in parts of the run.
const MAX_SEARCHED: usize = 64;

pub struct Program<'a> {
    pair: Pair<'a>,
    /// What it does more or less of, and new over base.
    other_work: Option<(String, f64)>,
    /// Whether it ran on a side that has no time for it.
    is_untimed: bool,
    /// Whether there is a reason, apart from its time, to think that it got slower.
    is_suspect: bool,
}

impl<'a> Program<'a> {
    fn new(pair: Pair<'a>, sides: [&Side; 2], gate: &Gate) -> Self {
        let lacks_time = |(side, id): (&&Side, &str)| {
            !id.is_empty()
                && side.runs.iter().filter_map(|run| run.programs.get(id)).all(|row| row.gpu_ms_per_frame.is_none())
        };
        let other_work = work::other_work(&pair, sides);
        let is_suspect = pair.presence() == Presence::Edited
            || other_work.as_ref().is_some_and(|&(_, ratio)| ratio > 1.0)
            || gate.programs.iter().any(|name| pair.is_named(name));
        Self { pair, other_work, is_untimed: sides.iter().zip(pair.ids()).any(lacks_time), is_suspect }
    }

    fn is_unchanged(&self) -> bool {
        self.pair.presence() == Presence::Both && self.other_work.is_none()
    }
}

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

/// The first cells, in which caches and clocks are still settling. A short sampled run has most of its timed frames there,
/// so by default it gives up only that share of those.
pub fn warm_up(sides: [&Side; 2], cells: &[Cell], gate: &Gate) -> usize {
    let share = |count: usize| (count as f64 * gate.warm_up.unwrap_or(WARM_UP_PCT) / 100.0).ceil() as usize;
    let timed = window::timed(sides, cells);
    let by_timed = timed.get(share(timed.len())).copied().filter(|_| gate.warm_up.is_none());
    share(cells.len()).min(by_timed.unwrap_or(usize::MAX)).min(cells.len().saturating_sub(2))
}

pub fn rows(sides: [&Side; 2], pairs: &[Pair], cells: &[Cell], gate: &Gate, alpha: f64) -> Vec<Change> {
    let programs = Vec::from_iter(pairs.iter().map(|&pair| Program::new(pair, sides, gate)));
    let alphas = Alphas::new(alpha, programs.iter().filter(|program| program.is_suspect).count(), programs.len());
    let max_drift = log_of_percent(max_drift_pct(sides, gate));
    let by_workload = workload::bounds(sides.map(workload::readings).each_ref().map(Vec::as_slice), max_drift);
    let (warm, bounds) = (&cells[warm_up(sides, cells, gate)..], by_workload.unwrap_or(Bounds::around(0.0, max_drift)));
    let whole = Fit::new(Window::new(sides, warm), &programs, bounds, gate.threshold, alphas.frame);
    // A slow stretch counts in the warm-up too, unless that holds loading.
    let has_loading = sides.iter().flat_map(|side| &side.runs).any(|run| run.method() == 1);
    let searched = Window::new(sides, if gate.warm_up.is_some() || has_loading { warm } else { cells });
    let judge = Judge::of_time(gate.threshold, gate.floor, whole.frame_ms());
    let timed = (0..programs.len()).filter(|&index| !programs[index].is_untimed);
    let levels = Vec::from_iter(timed.map(|index| whole.sample(Some(index), Centre::Fastest).levels()));
    let one_sided_ms = [0, 1].map(|side| levels.iter().filter(|ms| ms[1 - side] == 0.0).map(|ms| ms[side]).sum());
    let (programs, phases) = (&programs[..], Vec::new());
    let mut rows = Rows { sides, programs, alphas, max_drift, judge, whole, searched, phases, one_sided_ms };
    if warm.first().map(|cell| cell.phase) != warm.last().map(|cell| cell.phase) {
        let slack = max_drift.min(log_of_percent(PASSING_DRIFT_PCT));
        let phases = warm.chunk_by(|a, b| a.phase == b.phase).filter(|phase| phase.len() >= parts::MIN_CELLS);
        rows.phases = phases.map(|phase| rows.fit_part(phase, slack)).filter(|fit| fit.window.is_timed()).collect();
    }
    let frame = Change::of(Subject::Frame, "frame", Figure::Time);
    let frame = rows.anywhere(None, frame.clone()).unwrap_or(frame);
    let phases = rows.phases.iter().filter_map(|fit| rows.phase(fit));
    let programs = (0..programs.len()).flat_map(|index| rows.program(index));
    let hitches = hitches::rows(sides, pairs, rows.searched.cells, judge, percent(max_drift), alpha);
    [frame, rows.drift(by_workload.is_some())]
        .into_iter()
        .chain(rows.everything())
        .chain(phases)
        .chain(hitches)
        .chain(programs)
        .collect()
}

struct Rows<'a> {
    sides: [&'a Side; 2],
    programs: &'a [Program<'a>],
    alphas: Alphas,
    /// A logarithm.
    max_drift: f64,
    judge: Judge,
    whole: Fit<'a>,
    searched: Window<'a>,
    /// Empty if there is only one.
    phases: Vec<Fit<'a>>,
    /// The cost of the programs that only the base has, and of those that only the new side has.
    one_sided_ms: [f64; 2],
}

impl<'a> Rows<'a> {
    /// In a part, the machine may have been `slack` away from its drift over the whole run.
    fn fit_part<'b>(&self, cells: &'b [Cell], slack: f64) -> Fit<'b>
    where
        'a: 'b,
    {
        let drift = self.whole.models[0].drift;
        let bounds = Bounds::around(drift.estimate.log, if drift.is_overruled { drift.estimate.slack } else { slack });
        let programs = &self.programs[..self.programs.len().min(MAX_SEARCHED)];
        Fit::new(Window::new(self.sides, cells), programs, bounds, self.judge.threshold_pct, self.alphas.frame)
    }

    fn alpha(&self, index: Option<usize>) -> f64 {
        let Alphas { suspect, frame, other } = self.alphas;
        index.map_or(frame, |index| if self.programs[index].is_suspect { suspect } else { other })
    }

    /// `index` is that of a program, or `None` for the frame.
    fn curves(&self, window: &Window, index: Option<usize>) -> [Vec<f64>; 2] {
        let programs = index.map_or(0..self.programs.len().min(MAX_SEARCHED), |index| index..index + 1);
        [0, 1].map(|side| {
            let curves =
                self.programs[programs.clone()].iter().map(|program| window.curve(side, program.pair.ids()[side]));
            curves.reduce(|sum, own| sum.iter().zip(own).map(|(sum, ms)| sum + ms).collect()).unwrap_or_default()
        })
    }

    /// The most that luck can have added: see [`LUCK`]. The frame has that of its unchanged programs.
    fn luck_ms(&self, fit: &Fit, index: Option<usize>) -> f64 {
        let is_open = !is_repeated(self.sides) && !fit.models[0].drift.is_overruled;
        let added = |index: usize| {
            let sample = Some(fit.sample(Some(index), Centre::Fastest)).filter(|_| !self.programs[index].is_suspect)?;
            Some(sample.levels()[0] * fit.models[0].change(sample, Some(index))?.log.exp_m1().max(0.0))
        };
        match index {
            Some(index) if is_open && !self.programs[index].is_suspect => LUCK * fit.frame_ms(),
            None if is_open => {
                (0..self.programs.len().min(MAX_SEARCHED)).filter_map(added).sum::<f64>().min(LUCK * fit.frame_ms())
            }
            _ => 0.0,
        }
    }

    fn judged(&self, fit: &Fit, index: Option<usize>, found: Found, row: Change, alpha: f64) -> Change {
        let is_ever_slower = found.estimate.log <= 0.0 || found.estimate.log + found.drift > 0.0 || {
            let [base, new] = self.curves(&fit.window, index);
            base.is_empty() || base.iter().zip(new).any(|(base, new)| new > *base)
        };
        let test = Test { alpha, luck_ms: self.luck_ms(fit, index), is_ever_slower };
        found.row(row, self.judge, test, self.whole.models[0].drift.estimate.log)
    }

    /// The row of the whole run, unless a part of it is a regression that says more.
    fn anywhere(&self, index: Option<usize>, row: Change) -> Option<Change> {
        let alpha = self.alpha(index);
        let whole =
            self.whole.change(index, alpha).map(|found| self.judged(&self.whole, index, found, row.clone(), alpha));
        if index.is_some_and(|index| index >= MAX_SEARCHED) {
            return whole;
        }
        let in_part = |fit: &Fit, place: Part, slack: f64| {
            let alpha = alpha / self.phases.len().max(1) as f64;
            let mut found = fit.within_run(Centre::Fastest, index).filter(|_| fit.window.is_timed())?;
            found.estimate.slack += slack;
            let row = self.judged(fit, index, found, row.clone(), alpha).placed(place);
            let is_doubted =
                index.is_none() && place.every == 1 && percent(fit.models[0].drift.unexplained) > PASSING_DRIFT_PCT;
            (row.verdict == Verdict::Regression)
                .then(|| row.clone())
                .or(is_doubted.then_some(Change { verdict: Verdict::Unclear, ..row }))
        };
        let (curves, all) = (self.curves(&self.searched, index), self.searched.cells);
        // A game that plays differently each time is faster elsewhere by about as much, or has its spikes in other frames.
        let stretch = parts::slow_stretch(&curves).and_then(|(cells, least)| {
            let slack = (self.whole.models[0].drift.estimate.log.min(0.0) - least).max(0.0);
            // Its edges are not known to the frame.
            let edge = cells.len() / parts::MIN_CELLS;
            let fit = self.fit_part(&all[cells.start + edge..cells.end - edge], self.max_drift);
            in_part(&fit, self.place(index, &all[cells], 1), slack)
        });
        let spikes = parts::spikes(&self.searched, &curves, alpha).and_then(|(every, teeth, before)| {
            let cells = Vec::from_iter(teeth.iter().map(|&at| all[at].clone()));
            in_part(&self.fit_part(&cells, self.max_drift), self.place(index, &cells, every), before)
        });
        let phases = self.phases.iter().filter(|_| index.is_some());
        let phases = phases.filter_map(|fit| in_part(fit, self.place(index, fit.window.cells, 1), 0.0));
        let shown = whole.as_ref().filter(|row| row.verdict == Verdict::Regression).and_then(|row| row.change);
        let says_more = |part: &Change| {
            part.change.map(|own| own.low_pct) > shown.map(|whole| whole.pct + self.judge.threshold_pct)
        };
        phases
            .chain(stretch)
            .chain(spikes)
            .filter(says_more)
            .max_by(|a, b| a.added_ms().total_cmp(&b.added_ms()))
            .or(whole)
    }

    fn place(&self, index: Option<usize>, cells: &[Cell], every: u64) -> Part {
        let [base_mean, new_mean] = self.whole.sample(index, Centre::Mean).levels();
        let [first, last] = [&cells[0], &cells[cells.len() - 1]].map(|cell| self.searched.frames(cell));
        Part { first_frame: first[0], last_frame: last[1], every, base_mean, new_mean }
    }

    /// Such as `phase 3`, as the new side's report numbers it.
    fn name(&self, phase: &Fit) -> String {
        let frame = self.place(None, phase.window.cells, 1).last_frame;
        let own = self.sides[1].runs[0].phases.iter().rfind(|row| row.first_frame <= frame);
        format!("phase {}", own.map_or(0, |row| row.phase))
    }

    fn phase(&self, fit: &Fit) -> Option<Change> {
        let alpha = self.alphas.frame / self.phases.len() as f64;
        let row = Change::of(Subject::Phase, &self.name(fit), Figure::Time);
        let row =
            self.judged(fit, None, fit.change(None, alpha)?, row, alpha).placed(self.place(None, fit.window.cells, 1));
        let is_unexplained = percent(fit.models[0].drift.unexplained) > self.judge.threshold_pct;
        Some(if is_unexplained && row.verdict == Verdict::Ok {
            Change { verdict: Verdict::Unclear, ..row }
        } else {
            row
        })
    }

    fn drift(&self, has_workload: bool) -> Change {
        let model = &self.whole.models[0];
        let is_apart = model.drift.is_overruled || model.has_edited_controls;
        let is_unmeasured = is_apart && !has_workload && self.max_drift > 0.0;
        let remark = match (is_apart, model.controls()) {
            _ if is_unmeasured => "was not measured".to_owned(),
            (true, _) if self.max_drift == 0.0 => "is taken to be steady".to_owned(),
            (true, _) => "by a fixed workload".to_owned(),
            (false, count) => format!("by {count} unchanged program{}", if count == 1 { "" } else { "s" }),
        };
        let is_unexplained = percent(model.drift.unexplained) > self.judge.threshold_pct;
        let hides_edits =
            is_unmeasured && self.programs.iter().any(|program| program.pair.presence() == Presence::Edited);
        Change {
            change: (!is_unmeasured).then(|| model.drift.estimate.interval(self.alphas.frame)),
            verdict: if is_unexplained || hides_edits { Verdict::Unclear } else { Verdict::Ok },
            settled: !is_unexplained || self.max_drift > 0.0,
            remark,
            ..Change::of(Subject::Drift, "whole machine", Figure::Time)
        }
    }

    /// A slowdown that all programs share and the machine does not. It can be certain where no single one is.
    fn everything(&self) -> Option<Change> {
        let Drift { estimate, common, is_overruled, .. } = self.whole.models[0].drift;
        let beyond = Estimate { log: common.log - estimate.log, slack: estimate.slack, ..common };
        let test = Test { is_ever_slower: common.log > 0.0, ..Test::at(self.alphas.frame) };
        let row = self.judge.change(Change::of(Subject::Drift, "all programs", Figure::Time), beyond, test);
        (is_overruled && row.verdict == Verdict::Regression).then_some(row)
    }

    /// Its row, and those of its stages.
    fn program(&self, index: usize) -> Vec<Change> {
        let (program, at) = (&self.programs[index], Some(index));
        let work = program.other_work.as_ref().map(|(what, ratio)| format!("{what} {:+.0}%", percent(ratio.ln())));
        let row = program.pair.row(None, Figure::Time).remarked(&work.unwrap_or_default());
        let [base, new] = self.whole.sample(at, Centre::Mean).levels();
        let share_pct = 100.0 * base.max(new) / self.whole.frame_ms().max(f64::MIN_POSITIVE);
        if program.is_untimed {
            return vec![self.judge.untimed(row, share_pct, "was not timed on both sides")];
        }
        if base == 0.0 || new == 0.0 {
            return vec![self.one_sided(index, row)];
        }
        let Some(row) = self.anywhere(at, row.clone()) else {
            let row = Change { base: Some(base), new: Some(new), ..row };
            return vec![self.judge.untimed(row, share_pct * (1.0 - base / new), "ran too briefly to be judged")];
        };
        let runs_in = |fit: &&Fit| index < MAX_SEARCHED && fit.sample(at, Centre::Mean).levels()[1] > 0.0;
        let row = match Vec::from_iter(self.phases.iter().filter(runs_in))[..] {
            [only] => row.remarked(&format!("in {}", self.name(only))),
            _ => row,
        };
        let stages = Vec::from_iter(Stage::ALL.iter().filter_map(|&stage| self.stage(index, stage, &row)));
        [vec![row], stages].concat()
    }

    fn one_sided(&self, index: usize, row: Change) -> Change {
        let levels = |index: usize| self.whole.sample(Some(index), Centre::Fastest).levels();
        let ([base, new], pair) = (levels(index), &self.programs[index].pair);
        let row = Change { base: pair.base.map(|_| base), new: pair.new.map(|_| new), ..row };
        if base == 0.0 && new == 0.0 {
            return Change { verdict: Verdict::Ok, remark: "no time in the frames compared".to_owned(), ..row };
        }
        let drift = self.whole.models[0].drift.estimate;
        let of_frame = |ms: f64| 100.0 * ms / self.whole.frame_ms().max(new / 1e3);
        // The machine may have been as slow as its interval allows.
        let net = self.one_sided_ms[1] / (drift.log + drift.slack).exp() - self.one_sided_ms[0];
        self.judge.one_sided(row, of_frame(base + new / drift.log.exp()), of_frame(net))
    }

    /// A stage has no series of its own: it takes its share of its program's time, and of that one's variance.
    fn stage(&self, index: usize, stage: Stage, whole: &Change) -> Option<Change> {
        let share = |run: &SavedRun, id: &str| {
            let all: f64 = run.stages(id).iter().filter_map(|row| row.gpu_ms_per_frame).sum();
            Some(run.stage(id, stage)?.gpu_ms_per_frame? / all).filter(|share| share.is_finite())
        };
        let (pair, alpha) = (&self.programs[index].pair, self.alpha(Some(index)));
        let [Some(base), Some(new)] = pair.values(self.sides, share) else { return None };
        let found = self.whole.change(Some(index), alpha).filter(|_| whole.part.is_none())?;
        let (split, share) = (Estimate::of_runs(&base, &new)?, level(&base));
        let error = split.error.hypot(found.estimate.error / share.sqrt());
        let estimate = Estimate { log: found.estimate.log + split.log, error, ..found.estimate };
        let (base, new) = (Some(whole.base? * share), Some(whole.new? * share * split.log.exp()));
        let row =
            self.judge.change(Change { base, new, ..pair.row(Some(stage), Figure::Time) }, estimate, Test::at(alpha));
        Some(Change {
            verdict: if row.verdict == whole.verdict { row.verdict } else { Verdict::Ok },
            settled: true,
            ..row
        })
    }
}
