//! Finds a stretch of the run in which a program is slower, though it is not in the rest.

use std::ops::Range;

use super::curve::{Curve, Point};
use crate::gate::time::estimator::UNEVEN_DRIFT as UNEVEN;
use crate::stats::robust::{Estimate, scatter, weighted_median};
use crate::stats::{median, quantile};

const MAX_CELLS: usize = 32;
const POINTS_PER_CELL: usize = 4;
/// One slow cell is a hiccup.
const MIN_CELLS: usize = 2;

pub struct Stretch {
    pub frames: Range<u64>,
    /// Per frame, as measured.
    pub base_ms: f64,
    pub new_ms: f64,
    /// Without the machine's part.
    pub estimate: Estimate,
}

impl Stretch {
    /// What it adds to each of its frames.
    pub fn excess_ms(&self) -> f64 {
        self.new_ms * -(-self.estimate.log).exp_m1()
    }

    pub fn total_ms(&self) -> f64 {
        self.excess_ms() * (self.frames.end - self.frames.start) as f64
    }
}

/// Some neighbouring blocks of the new side.
struct Cell {
    frames: Range<u64>,
    base_ms: f64,
    new_ms: f64,
    /// How much slower the other programs were, as a logarithm.
    pace: Option<f64>,
}

impl Cell {
    fn new([base, new]: [&Curve; 2], witnesses: &[[&Curve; 2]], points: &[Point]) -> Option<Self> {
        let frames = points.first()?.first_frame..points.last()?.end();
        // A game may go by frames or by the clock, and never quite alike. So the base gives its slowest near match.
        let length = frames.end - frames.start;
        let near = [
            frames.clone(),
            base.in_proportion(new, &frames),
            frames.start.saturating_sub(length)..frames.start,
            frames.end..frames.end.saturating_add(length),
        ];
        let base_ms = near.iter().filter_map(|frames| base.typical(frames)).reduce(f64::max)?;
        let pace = |[base, new]: &[&Curve; 2]| {
            let before = base.typical(&base.in_proportion(new, &frames))?;
            Some(((new.typical(&frames)? / before).ln(), before))
        };
        // A small program says little: a clear can get faster while the draws around it take twice as long.
        let pace = weighted_median(witnesses.iter().filter_map(pace).map(|(log, ms)| (log, ms.min(base_ms))));
        Some(Self { base_ms, new_ms: new.typical(&frames)?, pace, frames })
    }

    fn log(&self) -> f64 {
        (self.new_ms / self.base_ms).ln()
    }
}

/// `witnesses` are programs that should not have changed. `bar` is the least change that counts, and `noise` the least
/// error, both as logarithms. Of several stretches it returns the one that adds the most time.
pub fn find(curves: [&Curve; 2], witnesses: &[[&Curve; 2]], bar: f64, noise: f64) -> Option<Stretch> {
    let points = &curves[1].points;
    let count = (points.len() / POINTS_PER_CELL).min(MAX_CELLS);
    let chunk = |index: usize| &points[index * points.len() / count..(index + 1) * points.len() / count];
    let cells: Vec<Cell> = (0..count).filter_map(|index| Cell::new(curves, witnesses, chunk(index))).collect();
    // With no witness, the rest of its own run shows the machine's speed.
    let overall =
        median(cells.iter().filter_map(|cell| cell.pace)).or_else(|| quantile(cells.iter().map(Cell::log), 0.25))?;
    let pace = |cell: &Cell| cell.pace.map_or(overall, |pace| pace.max(overall));
    let own: Vec<f64> = cells.iter().map(|cell| cell.log() - pace(cell)).collect();
    let (rest, spread) = (quantile(own.iter().copied(), 0.25)?.max(0.0), scatter(&own));
    let is_slow = |&index: &usize| {
        own[index] - rest - UNEVEN * (pace(&cells[index]) - overall) > bar.max(3.0 * spread) && cells[index].log() > 0.0
    };
    let indices: Vec<usize> = (0..cells.len()).filter(is_slow).collect();
    let stretch = |indices: &[usize]| {
        let slow = &cells[*indices.first()?..=*indices.last()?];
        let (base_ms, new_ms) = (median(slow.iter().map(|c| c.base_ms))?, median(slow.iter().map(|c| c.new_ms))?);
        let log = median(indices.iter().map(|&index| own[index]))?;
        let error = noise.hypot(spread / (slow.len() as f64).sqrt());
        let slack = UNEVEN * median(slow.iter().map(pace))?.abs();
        let frames = edges(curves[1], slow, new_ms / (log / 2.0).exp());
        Some(Stretch { frames, base_ms, new_ms, estimate: Estimate { log, error, freedom: 30.0, slack } })
    };
    let runs = indices.chunk_by(|a, b| a + 1 == *b).filter(|run| run.len() >= MIN_CELLS);
    runs.filter_map(stretch).max_by(|a, b| a.total_ms().total_cmp(&b.total_ms()))
}

/// Widens the cells by the blocks next to them that are as slow.
fn edges(new: &Curve, slow: &[Cell], halfway_ms: f64) -> Range<u64> {
    let (first, last) = (&slow[0].frames, &slow[slow.len() - 1].frames);
    let is_slow = |point: &&Point| point.ms > halfway_ms;
    let before = new.within(&(first.start.saturating_sub(first.end - first.start)..first.end));
    let after = new.within(&(last.start..last.end.saturating_add(last.end - last.start)));
    let start = before.iter().rev().take_while(is_slow).last().map_or(first.start, |point| point.first_frame);
    start..after.iter().take_while(is_slow).last().map_or(last.end, Point::end)
}
