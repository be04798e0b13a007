//! Every program's time on both sides, as measured and with the machine's drift taken out.

use super::control::{Candidate, Controls, Pace, run_noise};
use super::matched::{self, Matched};
use super::trace::{Centre, Sample, Trace};
use crate::gate::input::{SavedRun, Side};
use crate::gate::matching::Pair;
use crate::gate::result::Presence;
use crate::gate::work;
use crate::stats::robust::{level, weighted_median};

/// A program whose calls or invocations changed by more than this is no control.
pub const SAME_WORK: f64 = 0.05;

pub struct Measured<'a> {
    pub pair: Pair<'a>,
    /// Whether it ran on a side that has no time for it.
    pub is_untimed: bool,
    /// Whether it ran in too few frames of a new run for its cost to be known.
    pub is_rare: bool,
    /// What it does more or less of, and new over base.
    pub other_work: Option<(String, f64)>,
    /// Of the base's frame.
    pub share: f64,
    pub raw: Samples,
    /// `None` where no other program shows the machine's speed.
    pub even: Option<Samples>,
    /// The drift in the stretches that `even` rests on, where those are the ones in which the machine changed least.
    pub matched_drift: Option<f64>,
    traces: [Vec<Trace>; 2],
}

/// By [`Centre`].
#[derive(Clone)]
pub struct Samples {
    pub by_centre: [Sample; 2],
    /// The difference between runs that their frames do not show, as a standard deviation.
    pub noise: f64,
}

impl Samples {
    fn of(traces: [&[Vec<Trace>; 2]; 2], noise: f64) -> Self {
        Self { by_centre: Centre::BOTH.map(|centre| Sample::of(traces[centre as usize], centre)), noise }
    }

    pub fn typical(&self) -> &Sample {
        &self.by_centre[Centre::Typical as usize]
    }
}

impl Sample {
    pub fn base_and_new(&self) -> [f64; 2] {
        self.levels.each_ref().map(|side| level(side))
    }

    fn move_to(&mut self, matched: Matched) {
        let base = self.base_and_new()[0];
        self.levels[1].fill(base * matched.log.exp());
        self.variance = matched.variance;
    }

    pub fn log(&self) -> Option<f64> {
        let [base, new] = self.base_and_new();
        Some((new / base).ln()).filter(|log| log.is_finite())
    }
}

pub struct Measurement<'a> {
    pub programs: Vec<Measured<'a>>,
    pub has_series: bool,
    pub frame: Samples,
    pub drift: Option<Drift>,
    /// By [`Centre`]: how many times the expected noise these runs have.
    pub variance_inflation: [f64; 2],
}

pub struct Drift {
    pub pace: Samples,
    pub programs: usize,
    /// The share of the frame that is typical of those programs.
    pub typical_share: f64,
    /// The frame without it.
    pub frame: Samples,
}

impl<'a> Measured<'a> {
    fn new(pair: Pair<'a>, sides: [&Side; 2], warm_up: Option<f64>) -> Self {
        let ids = pair.ids();
        let rows = |side: usize| sides[side].runs.iter().filter_map(move |run| run.programs.get(ids[side]));
        let use_percentile = rows(0).chain(rows(1)).all(Trace::has_typical_percentile);
        let trace = |run: &SavedRun, id: &str| {
            let series = warm_up.and_then(|warm_up| Trace::of_series(run, id, warm_up));
            series.unwrap_or_else(|| Trace::of_summary(run, id, use_percentile))
        };
        let traces: [Vec<Trace>; 2] =
            [0, 1].map(|side| sides[side].runs.iter().map(|run| trace(run, ids[side])).collect());
        let samples: u64 = match warm_up {
            Some(_) => traces[1].iter().map(|trace| trace.active_blocks() as u64).sum(),
            None => rows(1).map(|row| row.calls).fold(0, u64::saturating_add),
        };
        let lacks_time = |side: usize| !ids[side].is_empty() && rows(side).all(|row| row.gpu_ms_per_frame.is_none());
        Self {
            pair,
            is_untimed: lacks_time(0) || lacks_time(1),
            is_rare: samples < 3,
            other_work: work::largest_change(&pair, sides).filter(|(_, ratio)| ratio.ln().abs() > SAME_WORK),
            share: 0.0,
            raw: Samples::of([&traces; 2], 0.0),
            even: None,
            matched_drift: None,
            traces,
        }
    }

    /// Whether there is a reason, apart from its time, to think that it got slower.
    pub fn has_cause(&self) -> bool {
        self.pair.presence() == Presence::Edited || self.other_work.as_ref().is_some_and(|&(_, ratio)| ratio > 1.0)
    }

    fn is_steady(&self) -> bool {
        self.traces.iter().flatten().all(|trace| trace.active_blocks() * 4 >= trace.blocks.len() * 3)
    }

    /// The logarithm of its measured change, if it did the same work on both sides.
    pub fn change_in_same_work(&self) -> Option<f64> {
        self.raw.typical().log().filter(|_| !self.is_rare && self.other_work.is_none())
    }

    fn candidate(&self, index: usize) -> Option<Candidate<'_>> {
        let log = self.change_in_same_work().filter(|_| self.is_steady())?;
        Some(Candidate { index, share: self.share, log, traces: &self.traces })
    }
}

/// What each program is set beside.
#[derive(Clone, Copy)]
pub enum Reference {
    /// The unedited programs, if they have this share of the frame. Only they are evidence about the machine.
    Unedited(f64),
    /// The edited ones too, as after an edit to a common header. A program that stands out from them is slower, but one
    /// that does not may be slower too.
    Peers,
}

fn candidates<'a>(programs: &'a [Measured], reference: Reference) -> Vec<Candidate<'a>> {
    let mut all: Vec<Candidate> = programs.iter().enumerate().filter_map(|(index, p)| p.candidate(index)).collect();
    let are_enough = match reference {
        Reference::Unedited(share) => {
            all.retain(|candidate| programs[candidate.index].pair.presence() == Presence::Both);
            all.iter().map(|candidate| candidate.share).sum::<f64>() >= share
        }
        Reference::Peers => all.len() >= 3,
    };
    if are_enough { all } else { Vec::new() }
}

/// Takes how far each program that should not have changed did, in units of its expected noise, with its weight.
/// A few can show that the runs are noisier than expected. It takes many to show that they are calmer.
fn variance_inflation(misses: Vec<(f64, f64)>) -> f64 {
    let (count, seen) = (misses.len(), 1.48 * weighted_median(misses).unwrap_or(0.0));
    // The median of two would be half made of a true change.
    let trust = count.saturating_sub(if seen > 1.0 { 2 } else { 6 }) as f64;
    ((4.0 + trust * seen * seen) / (4.0 + trust)).sqrt()
}

pub fn measure<'a>(sides: [&Side; 2], pairs: &[Pair<'a>], warm_up: f64, reference: Reference) -> Measurement<'a> {
    // Both sides must be summed up in the same way.
    let has_series = sides.iter().flat_map(|side| &side.runs).all(|run| run.series.is_some());
    let mut programs: Vec<Measured> =
        pairs.iter().map(|&pair| Measured::new(pair, sides, has_series.then_some(warm_up))).collect();
    let runs = sides.map(|side| side.runs.len());
    let frame_of = |samples: &[&Samples], are_correlated, noise| Samples {
        by_centre: [0, 1].map(|centre| Sample::sum(samples.iter().map(|s| &s.by_centre[centre]), runs, are_correlated)),
        noise,
    };
    let timed: Vec<&Samples> = programs.iter().filter(|program| !program.is_untimed).map(|p| &p.raw).collect();
    let frame = frame_of(&timed, true, run_noise(1.0));
    let base_ms = frame.typical().base_and_new()[0].max(f64::MIN_POSITIVE);
    for program in &mut programs {
        program.share = program.raw.typical().base_and_new()[0] / base_ms;
        program.raw.noise = run_noise(program.share);
    }

    let candidates = candidates(&programs, reference);
    let controls = Controls::choose(&candidates);
    let expected_unchanged: Vec<(usize, f64)> = candidates.iter().map(|c| (c.index, c.weight())).collect();
    let Some(pace) = controls.pace(None) else {
        return Measurement { programs, has_series, frame, drift: None, variance_inflation: [1.0; 2] };
    };
    let can_match = has_series && sides.iter().all(|side| side.has_cpu_clock() && !side.runs[0].is_sampled());
    let matched = |programs: &[Measured], index: usize, without: Option<usize>| {
        let others = controls.weights().filter(|&(member, _)| Some(member) != without);
        let others: Vec<_> = others.map(|(member, weight)| (&programs[member].traces, weight)).collect();
        (can_match && programs[index].is_steady()).then(|| matched::compare(&programs[index].traces, &others))?
    };
    let matches: Vec<Option<Matched>> =
        (0..programs.len()).map(|index| matched(&programs, index, Some(index))).collect();
    let mut frame_parts = Vec::new();
    for (index, program) in programs.iter_mut().enumerate().filter(|(_, program)| !program.is_untimed) {
        let even = |pace: &Pace| {
            let traces = Centre::BOTH.map(|centre| pace.even_out(&program.traces, centre));
            Samples::of(traces.each_ref(), program.raw.noise.hypot(pace.noise))
        };
        let mut own =
            if controls.has(index) { controls.pace(Some(index)).as_ref().map(even) } else { Some(even(&pace)) };
        if let Some((own, matched)) = own.as_mut().zip(matches[index]) {
            own.by_centre[Centre::Typical as usize].move_to(matched);
            own.noise *= matched::NOISE;
            program.matched_drift = Some(matched.drift);
        }
        frame_parts.push(own.clone().unwrap_or_else(|| even(&pace)));
        program.even = own;
    }
    let variance_inflation = [0, 1].map(|centre| {
        let miss = |&(index, weight): &(usize, f64)| {
            let even = programs[index].even.as_ref()?;
            let sample = &even.by_centre[centre];
            // Left out of a few controls, a program would be charged with half of what one of the others missed by.
            let beside_all = matched(&programs, index, None).filter(|_| centre == Centre::Typical as usize);
            let log = beside_all.map(|matched| matched.log).or(sample.log())?;
            Some((log.abs() / even.noise.hypot(sample.variance.sqrt()), weight))
        };
        variance_inflation(expected_unchanged.iter().filter_map(miss).collect())
    });
    let drift = Drift {
        pace: Samples::of(pace.by_centre.each_ref(), pace.noise),
        programs: controls.len(),
        typical_share: controls.typical_share(),
        frame: frame_of(&Vec::from_iter(&frame_parts), false, run_noise(1.0).hypot(pace.noise)),
    };
    Measurement { programs, has_series, frame, drift: Some(drift), variance_inflation }
}
