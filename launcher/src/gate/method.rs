//! Makes runs of different [methods](crate::analysis::rows::METHOD) comparable.
//!
//! Method 1 left the cost of timing in its times and loading in its counts, and took each present for a frame. Later
//! reports say what they took out, so it is put back.

use super::input::{SavedRun, Side};
use super::result::{Change, Figure, Subject, Verdict};

/// Loading is in doubt for a program if it is at least this part of all the time of play.
const SIZABLE: f64 = 0.02;

pub const NOTE: &str = "some runs are from an earlier fips, whose figures hold loading and the cost of timing, so the \
    later ones are shown on that footing; save a new baseline to compare play alone";

/// `None` if the runs all have one method.
pub fn on_one_footing(sides: [&Side; 2]) -> Option<[Side; 2]> {
    let runs = || sides.iter().flat_map(|side| &side.runs);
    (runs().any(|run| run.method() == 1) && runs().any(|run| run.method() > 1))
        .then(|| sides.map(|side| Side { path: side.path.clone(), runs: side.runs.iter().map(as_method_1).collect() }))
}

fn as_method_1(original: &SavedRun) -> SavedRun {
    let mut run = original.clone();
    let frames = run.info.as_ref().map(|info| info.frames.max(1) as f64);
    let presents = run.info.as_ref().filter(|_| run.method() > 1).map(|info| info.presents.max(1) as f64).or(frames);
    let per_present = frames.zip(presents).map_or(1.0, |(frames, presents)| frames / presents);
    let scale = |figure: &mut Option<f64>, factor: f64| *figure = figure.map(|value| value * factor);
    for (id, row) in &mut run.programs {
        let timing = row.timing_ms_per_frame.zip(row.gpu_ms_per_frame).map(|(timing, ms)| timing / ms);
        let inflation = 1.0 + timing.filter(|part| part.is_finite()).unwrap_or(0.0);
        row.error_pct = row.random_error_pct().map(|error| error / inflation);
        row.timing_ms_per_frame = None;
        [&mut row.p50_ms, &mut row.p95_ms, &mut row.max_ms].into_iter().for_each(|figure| scale(figure, inflation));
        scale(&mut row.gpu_ms_per_frame, inflation * per_present);
        let blocks = run.series.as_mut().and_then(|series| series.times.get_mut(id));
        blocks.into_iter().flatten().for_each(|ms| *ms *= inflation * per_present);
        let calls = presents.map(|presents| row.calls as f64 / presents).or(row.calls_per_frame);
        let more_calls = calls.zip(row.calls_per_frame).map(|(all, play)| all / play).filter(|ratio| ratio.is_finite());
        row.calls_per_frame = calls;
        for stage in run.stages.get_mut(id).into_iter().flatten() {
            scale(&mut stage.invocations_per_frame, more_calls.unwrap_or(1.0));
        }
    }
    run
}

/// Only a series lets loading be left out of an earlier run. Without one, it could hide a slower program.
pub fn doubt_what_loaded(rows: &mut [Change], [base, new]: [&Side; 2]) {
    if base.runs.iter().all(|run| run.method() > 1 || run.series.is_some()) {
        return;
    }
    let has_loaded = |run: &SavedRun, id: &str| {
        let play: f64 = run.programs.values().filter_map(|row| row.gpu_ms_per_frame).sum();
        let once = run.programs.get(id).and_then(|row| row.once_ms).unwrap_or(0.0);
        once > SIZABLE * play * run.frames().unwrap_or(0) as f64
    };
    for row in rows.iter_mut().filter(|row| (row.subject, row.figure) == (Subject::Program, Figure::Time)) {
        if matches!(row.verdict, Verdict::Ok | Verdict::Improvement)
            && new.runs.iter().any(|run| has_loaded(run, &row.program))
        {
            let remark =
                "cannot be judged: its time in the base holds loading, and there is no series.csv to leave that out";
            (row.verdict, row.change, row.remark) = (Verdict::Unclear, None, remark.to_owned());
        }
    }
}
