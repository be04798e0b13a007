//! Turns some aligned frames into the model's samples.

use crate::analysis::rows::ProgramRow;
use crate::gate::align::{Cell, blocks};
use crate::gate::input::{SavedRun, Side};
use crate::gate::judge::PASSING_DRIFT_PCT;
use crate::stats::median;
use crate::stats::model::Sample;
use crate::stats::robust::{log_of_percent, mean};

/// Neighbouring frames are alike, so a phase is cut into this many stretches, and their scatter is the noise.
const STRETCHES: usize = 12;
const MIN_BLOCKS: usize = 3;
/// Of the logarithm of a frame's time, where percentiles give none, or one so wide that it is made of interruptions.
const WIDEST_SCATTER: f64 = 0.2;

#[derive(Clone, Copy, PartialEq)]
pub enum Centre {
    /// The fastest frame of each stretch, as other work only ever adds time; or without a series, the median.
    Fastest,
    /// Sees a change in only some frames, but sees every interruption too.
    Mean,
}

impl Centre {
    pub const BOTH: [Self; 2] = [Self::Fastest, Self::Mean];
}

struct Stretch {
    /// Its place in its phase. Stretches at one place are added up, so a program of any phase has a share in them all.
    place: usize,
    share: f64,
    /// By side and run.
    blocks: [Vec<Vec<usize>>; 2],
}

pub struct Window<'a> {
    pub cells: &'a [Cell],
    sides: [&'a Side; 2],
    stretches: Vec<Stretch>,
}

impl<'a> Window<'a> {
    /// With no cells, it takes each run as a whole.
    pub fn new(sides: [&'a Side; 2], cells: &'a [Cell]) -> Self {
        let frames = |cells: &[Cell]| cells.iter().map(|cell| cell.frames).sum::<f64>();
        let stretch = |place: usize, share: f64, own: &[Cell]| {
            let of_run = |side: usize, run: usize| {
                let mut blocks = Vec::from_iter(own.iter().flat_map(|cell| cell.blocks[side][run].clone()));
                blocks.dedup();
                blocks
            };
            let blocks = [0, 1].map(|side| (0..sides[side].runs.len()).map(|run| of_run(side, run)).collect());
            Stretch { place, share, blocks }
        };
        let cut = |phase: &'a [Cell]| {
            // Each has about as many timed frames, and so as much to say.
            let timed =
                Some(timed(sides, phase)).filter(|timed| timed.len() > 1).unwrap_or_else(|| (0..phase.len()).collect());
            let count = (timed.len() / MIN_BLOCKS).clamp(2.min(timed.len()), STRETCHES);
            let edge = move |place: usize| {
                if place == 0 { 0 } else { timed.get(place * timed.len() / count).map_or(phase.len(), |&at| at) }
            };
            let share = frames(phase) / frames(cells) / count as f64;
            (0..count).map(move |place| stretch(place, share, &phase[edge(place)..edge(place + 1)]))
        };
        Self { cells, sides, stretches: cells.chunk_by(|a, b| a.phase == b.phase).flat_map(cut).collect() }
    }

    /// Whether enough of it was timed to be judged by itself.
    pub fn is_timed(&self) -> bool {
        timed(self.sides, self.cells).len() >= self.cells.len().min(2 * MIN_BLOCKS)
    }

    pub fn freedom(&self) -> f64 {
        self.stretches.iter().map(|stretch| stretch.place).max().unwrap_or(0) as f64
    }

    pub fn sample(&self, ids: [&str; 2], centre: Centre) -> Sample {
        let rows = |side: usize| self.sides[side].runs.iter().map(move |run| (run, run.programs.get(ids[side])));
        let has_median = rows(0).chain(rows(1)).filter_map(|(_, row)| row).all(median_stands_for_it);
        let mut sample = Sample::default();
        for side in [0, 1] {
            let count = self.sides[side].runs.len() as f64;
            sample.stretches[side] = vec![0.0; if self.cells.is_empty() { 0 } else { STRETCHES }];
            for (at, (run, row)) in rows(side).enumerate() {
                let whole = row.and_then(|row| summary(run, row, centre, has_median || !self.cells.is_empty()));
                let sampling = row.and_then(ProgramRow::random_error_pct).map_or(0.0, |pct| (pct / 196.0).powi(2));
                let own = whole.map_or(0.0, |(_, variance)| variance);
                sample.variance += match (self.cells.is_empty(), centre) {
                    (true, _) => sampling + own,
                    // The error of a sampled mean is mostly that of its few long frames.
                    (false, Centre::Fastest) => sampling.min(own),
                    (false, Centre::Mean) => sampling,
                } / count.powi(2);
                let mut total = whole.filter(|_| self.cells.is_empty()).map_or(0.0, |(ms, _)| ms);
                for (stretch, times) in self.stretches.iter().zip(times(run, ids[side]).into_iter().cycle()) {
                    let ms = stretch.share * level(run, times, &stretch.blocks[side][at], centre);
                    sample.stretches[side][stretch.place] += ms;
                    total += ms;
                }
                sample.runs[side].push(total);
            }
        }
        if centre == Centre::Fastest { sample.without_disturbed(log_of_percent(PASSING_DRIFT_PCT)) } else { sample }
    }

    /// A program's time in each cell. Repeated runs give their median, which drops what only some of them met.
    pub fn curve(&self, side: usize, id: &str) -> Vec<f64> {
        let runs = Vec::from_iter(self.sides[side].runs.iter().map(|run| times(run, id)));
        let of_cell = |cell: &Cell| {
            let of_run = |(times, blocks): (&Option<&[f64]>, &std::ops::Range<usize>)| {
                times.map_or(0.0, |ms| mean(&ms[blocks.clone()]))
            };
            median(runs.iter().zip(&cell.blocks[side]).map(of_run)).unwrap_or(0.0)
        };
        self.cells.iter().map(of_cell).collect()
    }

    /// The first and last frame of a cell, in the new side's first run.
    pub fn frames(&self, cell: &Cell) -> [u64; 2] {
        let own = &blocks(&self.sides[1].runs[0])[cell.blocks[1][0].clone()];
        [own[0].first_frame, own[own.len() - 1].end_frame - 1]
    }
}

/// The indices of the cells that were timed, on the side that has fewer.
pub fn timed(sides: [&Side; 2], cells: &[Cell]) -> Vec<usize> {
    let [base, new] = [0, 1].map(|side| {
        let own = blocks(&sides[side].runs[0]);
        Vec::from_iter(
            (0..cells.len()).filter(|&at| own[cells[at].blocks[side][0].clone()].iter().any(|block| block.is_timed)),
        )
    });
    if base.len() <= new.len() { base } else { new }
}

fn times<'a>(run: &'a SavedRun, id: &str) -> Option<&'a [f64]> {
    Some(run.series.as_ref()?.times.get(id)?)
}

/// Milliseconds per frame in those blocks, counting the ones in which it did not run.
fn level(run: &SavedRun, times: &[f64], indices: &[usize], centre: Centre) -> f64 {
    let frames = |at: usize| blocks(run)[at].frames.max(1) as f64;
    let active = || indices.iter().copied().filter(|&at| times[at] > 0.0);
    let timed = active().filter(|&at| centre == Centre::Fastest && blocks(run)[at].is_timed);
    let fastest = timed.map(|at| times[at]).reduce(f64::min);
    let sum: f64 = active().map(|at| frames(at) * fastest.unwrap_or(times[at])).sum();
    sum / indices.iter().map(|&at| frames(at)).sum::<f64>()
}

/// Percentiles are of the frames in which a program ran, so they stand for its cost only if it ran in most, and only if the
/// mean is one that they allow.
pub fn median_stands_for_it(row: &ProgramRow) -> bool {
    let (Some(mean), Some(p50), Some(p95), Some(max)) = (row.gpu_ms_per_frame, row.p50_ms, row.p95_ms, row.max_ms)
    else {
        return false;
    };
    p50 > 0.0 && (0.75 * p50..=1.01 * (0.5 * p50 + 0.45 * p95 + 0.05 * max)).contains(&mean)
}

/// A program's level from `programs.csv` alone, and the variance of its logarithm.
fn summary(run: &SavedRun, row: &ProgramRow, centre: Centre, has_median: bool) -> Option<(f64, f64)> {
    let mean = row.gpu_ms_per_frame.filter(|&ms| ms > 0.0)?;
    let frames = run.measured_frames().unwrap_or(u64::MAX).clamp(1, row.calls.max(1)) as f64;
    let scatter = row.p95_ms.zip(row.p50_ms).map(|(p95, p50)| (p95 / p50).ln() / 1.645).filter(|log| log.is_finite());
    // Neighbouring frames are alike, so two count as one.
    let variance = scatter.map_or(WIDEST_SCATTER, |log| log.min(WIDEST_SCATTER)).powi(2) / (frames / 2.0);
    Some(match row.p50_ms.filter(|_| has_median && centre == Centre::Fastest) {
        Some(median) => (median, variance),
        // One long frame can move a mean by this much.
        None => (mean, variance + (row.max_ms.unwrap_or(0.0) / frames / mean).min(1.0).powi(2)),
    })
}
