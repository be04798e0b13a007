//! What some resources hold over a run, by cell: a few frames, cut wherever a question about them begins or ends.

use std::ops::Range;

/// It has a point only for a cell in which it changed.
#[derive(Clone, Debug, Default)]
pub struct Series {
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    /// The position of its cell's first frame.
    pub start: usize,
    /// The least and the most bytes at the end of a frame.
    pub floor: u64,
    pub peak: u64,
    /// At the end of its last frame.
    pub count: u64,
    pub bytes: u64,
    pub uploaded: u64,
}

impl Series {
    /// What it holds after the frame at `position`, which is in the cell that begins at `start`.
    pub fn set(&mut self, [start, position]: [usize; 2], count: u64, bytes: u64, uploaded: u64) {
        let last = self.points.last().copied();
        let mut point = self.points.pop_if(|point| point.start == start).unwrap_or_else(|| {
            let before = if position == start { bytes } else { last.map_or(0, |last| last.bytes) };
            Point { start, floor: before, peak: before, ..Point::default() }
        });
        (point.floor, point.peak, point.count, point.bytes) =
            (point.floor.min(bytes), point.peak.max(bytes), count, bytes);
        self.points.push(Point { uploaded: point.uploaded.saturating_add(uploaded), ..point });
    }

    /// Just before `end`, where a cell begins or the frames end.
    pub fn before(&self, end: usize) -> Point {
        self.points[..self.points.partition_point(|point| point.start < end)].last().copied().unwrap_or_default()
    }

    /// `frames` are whole cells.
    fn within(&self, frames: &Range<usize>) -> &[Point] {
        let [first, end] =
            [frames.start, frames.end].map(|edge| self.points.partition_point(|point| point.start < edge));
        &self.points[first..end]
    }

    /// Over whole cells: the least, and the most.
    pub fn extremes(&self, frames: &Range<usize>) -> [u64; 2] {
        let points = self.within(frames);
        let before =
            points.first().is_none_or(|point| point.start > frames.start).then(|| self.before(frames.start).bytes);
        let [floors, peaks] =
            [0, 1].map(|at| points.iter().map(move |point| [point.floor, point.peak][at]).chain(before));
        [floors.min().unwrap_or(0), peaks.max().unwrap_or(0)]
    }

    pub fn uploaded(&self, frames: &Range<usize>) -> u64 {
        crate::capture::memory::total(self.within(frames).iter().map(|point| point.uploaded))
    }
}
