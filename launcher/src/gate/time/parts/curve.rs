//! One program's time through the frames of one side.

use std::ops::Range;

use crate::gate::input::{Block, SavedRun, Side};
use crate::stats::quantile;

/// A block's usual time is taken from this many neighbours on each side.
const NEIGHBOURS: usize = 6;

/// A timed block in which the program ran.
#[derive(Clone, Copy)]
pub struct Point {
    pub first_frame: u64,
    pub frames: u64,
    /// Per frame.
    pub ms: f64,
    /// What its neighbours take.
    pub usual_ms: f64,
}

impl Point {
    pub fn end(&self) -> u64 {
        self.first_frame.saturating_add(self.frames)
    }

    /// The time above the usual, if one of its frames holds it all.
    pub fn excess_ms(&self) -> f64 {
        (self.ms - self.usual_ms) * self.frames as f64
    }
}

#[derive(Clone)]
pub struct Curve {
    pub points: Vec<Point>,
    /// Those of the whole side.
    pub frames: Range<u64>,
}

fn blocks_of(run: &SavedRun) -> &[Block] {
    run.series.as_ref().map_or(&[], |series| &series.blocks)
}

impl Curve {
    /// `ms` gives a run's time in the block with that index. Repeated runs give their median, which drops what only
    /// some of them met.
    pub fn new(side: &Side, skipped_share: f64, ms: impl Fn(&SavedRun, usize) -> f64) -> Self {
        let blocks = side.runs.first().map_or(&[][..], blocks_of);
        let blocks = &blocks[(blocks.len() as f64 * skipped_share) as usize..];
        let point = |block: &Block| {
            let in_run = |run: &SavedRun| {
                let own = blocks_of(run);
                let index = own.partition_point(|own| own.first_frame <= block.first_frame).checked_sub(1)?;
                let holds_it = index + 1 < own.len() || block.first_frame - own[index].first_frame < own[index].frames;
                (holds_it && own[index].is_timed).then(|| ms(run, index))
            };
            let mut times: Vec<f64> = side.runs.iter().filter_map(in_run).collect();
            let middle = times.len().checked_sub(1)? / 2;
            let ms = *times.select_nth_unstable_by(middle, f64::total_cmp).1;
            (ms > 0.0).then_some(Point {
                first_frame: block.first_frame,
                frames: block.frames.max(1),
                ms,
                usual_ms: ms,
            })
        };
        let mut points: Vec<Point> = blocks.iter().filter_map(point).collect();
        let usual = |index: usize| {
            let near = &points[index.saturating_sub(NEIGHBOURS)..points.len().min(index + NEIGHBOURS + 1)];
            quantile(near.iter().map(|point| point.ms), 0.4).unwrap_or(0.0)
        };
        let usual: Vec<f64> = (0..points.len()).map(usual).collect();
        points.iter_mut().zip(usual).for_each(|(point, usual)| point.usual_ms = usual);
        let ends = blocks.first().zip(blocks.last());
        let frames = ends.map_or(0..0, |(first, last)| first.first_frame..last.first_frame.saturating_add(last.frames));
        Self { points, frames }
    }

    pub fn of_program(side: &Side, skipped_share: f64, id: &str) -> Self {
        let ms = |run: &SavedRun, index: usize| Some(run.series.as_ref()?.times.get(id)?[index]);
        Self::new(side, skipped_share, |run, index| ms(run, index).unwrap_or(0.0))
    }

    pub fn of_frame(side: &Side, skipped_share: f64) -> Self {
        let ms = |run: &SavedRun, index: usize| {
            run.series.iter().flat_map(|series| series.times.values()).map(|ms| ms[index]).sum()
        };
        Self::new(side, skipped_share, ms)
    }

    /// The points that hold any of these frames.
    pub fn within(&self, frames: &Range<u64>) -> &[Point] {
        let rest = &self.points[self.points.partition_point(|point| point.end() <= frames.start)..];
        &rest[..rest.partition_point(|point| point.first_frame < frames.end)]
    }

    /// The lower quartile, as for a whole run.
    pub fn typical(&self, frames: &Range<u64>) -> Option<f64> {
        quantile(self.within(frames).iter().map(|point| point.ms), 0.25)
    }

    /// The frames that lie as far through this side as `frames` do through `other`.
    pub fn in_proportion(&self, other: &Self, frames: &Range<u64>) -> Range<u64> {
        let length = |curve: &Self| (curve.frames.end - curve.frames.start).max(1) as f64;
        let place = |frame: u64| {
            let part = frame.saturating_sub(other.frames.start) as f64 / length(other);
            self.frames.start.saturating_add((part * length(self)).round() as u64)
        };
        place(frames.start)..place(frames.end).max(place(frames.start).saturating_add(1))
    }
}
