//! Shares a program's time out among its stages, from the best source that the run has for it.

use std::collections::BTreeMap;

use fips_shim::wire::{Measure, Stage};

use super::frame::Amount;
use super::frame::Samples;
use super::programs::ProgramIndex;
use super::rows::{ProgramRow, StageRow};
use super::totals::ProgramTotal;

/// Best first: each source's name, and the measures whose sum is a stage's share.
const SOURCES: [(&str, &[Measure]); 4] = [
    ("counters", &[Measure::Active, Measure::Stall]),
    ("timestamps", &[Measure::Time]),
    ("counters-busy", &[Measure::Busy]),
    ("probe", &[Measure::Probed]),
];

type Amounts = BTreeMap<(Stage, Measure), Amount>;

#[derive(Default)]
pub struct Stages(BTreeMap<ProgramIndex, Amounts>);

impl Stages {
    pub fn add(&mut self, samples: &Samples) {
        for (&(program, stage, measure), amount) in &samples.stages {
            self.0.entry(program).or_default().entry((stage, measure)).or_default().add(amount);
        }
    }

    pub fn rows(&self, index: ProgramIndex, program: &ProgramRow, totals: &ProgramTotal) -> Vec<StageRow> {
        let Some(amounts) = self.0.get(&index) else { return Vec::new() };
        let per_frame = |stage, measure| Some(amounts.get(&(stage, measure))?.per_call()? * program.calls_per_frame?);
        let best = SOURCES.iter().find_map(|&(source, measures)| Some((source, measures, shares(amounts, measures)?)));
        let row = |&stage: &Stage| {
            let invocations =
                totals.invocations.get(&stage).zip(program.calls_per_frame).map(|(sums, calls_per_frame)| {
                    let [count, variance, calls] = *sums;
                    let (unseen, error) =
                        (1.0 - calls / totals.calls as f64, if variance > 0.0 { variance.sqrt() / count } else { 0.0 });
                    (count / calls * calls_per_frame, 100.0 * error.hypot(unseen / 2.0))
                });
            let mut row = StageRow {
                program: program.program.clone(),
                label: program.label.clone(),
                stage,
                gpu_ms_per_frame: None,
                active_ms_per_frame: None,
                stall_ms_per_frame: None,
                invocations_per_frame: invocations.map(|(count, _)| count),
                invocations_error_pct: invocations.map(|(_, error)| error),
                source: String::new(),
                coverage_pct: None,
                ns_per_invocation: None,
                overdraw: None,
            };
            if let Some((source, measures, shares)) = &best
                && let Some(share) = shares.get(&stage)
                && let Some(total) = program.gpu_ms_per_frame
            {
                // Stages overlap, so their own timestamps are kept as they are, not scaled to the program's time.
                let time = per_frame(stage, Measure::Time).filter(|_| measures == &[Measure::Time]);
                let time = time.map_or(share * total, |nanos| nanos / 1e6);
                let parts: Vec<&Amount> = measures.iter().map(|&measure| &amounts[&(stage, measure)]).collect();
                if let [Some(active), Some(stall)] = parts.iter().map(|part| part.per_call()).collect::<Vec<_>>()[..] {
                    let part = |cycles: f64| Some(if cycles > 0.0 { time * cycles / (active + stall) } else { 0.0 });
                    (row.active_ms_per_frame, row.stall_ms_per_frame) = (part(active), part(stall));
                }
                row.gpu_ms_per_frame = Some(time);
                row.source = (*source).to_owned();
                row.coverage_pct = parts.iter().map(|part| part.coverage_pct(totals.calls)).reduce(f64::min);
            }
            // A compute program has one stage, whose time is the program's.
            let time = row.gpu_ms_per_frame.or(program.gpu_ms_per_frame.filter(|_| stage == Stage::Compute));
            let count = row.invocations_per_frame.filter(|&count| count > 0.0);
            row.ns_per_invocation = time.zip(count).map(|(ms, count)| ms * 1e6 / count);
            // Scaled as the invocations are, so that the two agree.
            let sum = |measure| Some(amounts.get(&(stage, measure))?.value);
            let per_invocation =
                sum(Measure::Overdraw).zip(sum(Measure::Invocations)).map(|(covered, all)| covered / all.max(1.0));
            row.overdraw = per_invocation.zip(row.invocations_per_frame).map(|(part, count)| part * count);
            (row.gpu_ms_per_frame.is_some() || row.invocations_per_frame.is_some()).then_some(row)
        };
        Stage::ALL.iter().filter_map(row).collect()
    }
}

/// `None` unless every stage that this source speaks of has all its measures, and something was counted. A back end
/// announces a figure that it has yet to read with a sample of no calls.
fn shares(amounts: &Amounts, measures: &[Measure]) -> Option<BTreeMap<Stage, f64>> {
    let sum = |stage| measures.iter().map(|&measure| amounts.get(&(stage, measure))?.per_call()).sum::<Option<f64>>();
    let stages = amounts.keys().filter(|(_, measure)| measures.contains(measure));
    let sums = stages.map(|&(stage, _)| Some((stage, sum(stage)?.max(0.0)))).collect::<Option<BTreeMap<_, _>>>()?;
    let total: f64 = sums.values().sum();
    (total > 0.0).then(|| sums.into_iter().map(|(stage, sum)| (stage, sum / total)).collect())
}

#[cfg(test)]
mod tests {
    use fips_shim::wire::{Builtin, Nanos, Role};
    use proptest::prelude::*;

    use super::*;
    use crate::analysis::{Frame, FrameTimes, Latest, Timed};

    /// One frame of 10 ms and 4 calls.
    fn rows(samples: &[(Stage, Measure, u32, f64)]) -> Vec<StageRow> {
        let program = ProgramIndex::from(Builtin::FixedFunction);
        let programs = [(program, Timed { time: Nanos::from_millis(10), calls: 4, ..Timed::default() })].into();
        let mut frame = Frame {
            timing: Some(FrameTimes { weight: 1, programs, ..FrameTimes::default() }),
            role: Role::Timed { weight: 1 },
            ..Frame::default()
        };
        frame.work.program_calls.push((program, 4));
        for &(stage, measure, calls, value) in samples {
            frame.work.samples.stages.entry((program, stage, measure)).or_default().add_sample(calls, value, 0.0);
        }
        let mut frames = Latest::default();
        frames.add(frame);
        frames.analyse(&Default::default()).report.stages
    }

    #[test]
    fn a_missing_stall_figure_is_not_invented() {
        let rows = rows(&[
            (Stage::Vertex, Measure::Active, 4, 5.0),
            (Stage::Vertex, Measure::Probed, 2, 1.0),
            (Stage::Fragment, Measure::Probed, 2, 3.0),
        ]);
        let cells: Vec<_> =
            rows.iter().map(|row| (&*row.source, row.gpu_ms_per_frame, row.stall_ms_per_frame)).collect();
        assert_eq!(cells, [("probe", Some(2.5), None), ("probe", Some(7.5), None)]);
        assert_eq!(rows[0].coverage_pct, Some(50.0));
    }

    #[test]
    fn a_rotation_that_has_not_reached_every_stage_gives_no_shares() {
        assert_eq!(rows(&[(Stage::Vertex, Measure::Busy, 4, 5.0), (Stage::Fragment, Measure::Busy, 0, 0.0)]), []);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn active_and_stall_follow_cycles_per_call(cycles in [1.0..1e12f64, 0.0..1e12, 0.0..1e12, 0.0..1e12], calls in [1..5u32, 1..5]) {
            let sample = |stage, measure, calls, cycles: f64| (stage, measure, calls, cycles * f64::from(calls));
            let rows = rows(&[
                sample(Stage::Vertex, Measure::Active, calls[0], cycles[0]),
                sample(Stage::Vertex, Measure::Stall, calls[1], cycles[1]),
                sample(Stage::Fragment, Measure::Active, calls[1], cycles[2]),
                sample(Stage::Fragment, Measure::Stall, calls[0], cycles[3]),
            ]);
            let times = rows.iter().flat_map(|row| [row.active_ms_per_frame, row.stall_ms_per_frame]);
            prop_assert_eq!(rows.len(), 2);
            for (time, part) in times.zip(cycles) {
                prop_assert!((time.unwrap() - 10.0 * part / cycles.iter().sum::<f64>()).abs() < 1e-9);
            }
        }
    }
}
