//! Tells a leak from a level that loads, a cache that fills, and resources that come and go.
//!
//! A stretch is cut into eight windows. Memory grows through it if the least that is held rises from each window to the
//! next, and on to the stretch's end, by amounts that are alike. A load is one rise, and a cache ends in none. No time
//! comes into it, so two runs of the same frames get the same answer.

use std::ops::Range;

use super::series::Series;
use crate::stats::median;

const WINDOWS: usize = 8;
const MIN_WINDOW: usize = 8;
/// No rise may be less than this part of the median one.
const LEAST_RISE: f64 = 0.25;
/// What the loads of one level leave behind is the same to within this.
const SAME_RISE: f64 = 0.05;
/// A level may alternate with this many others, such as a menu.
const MAX_OTHERS: usize = 2;

/// The last frames of a stretch, as many as fill its windows.
#[derive(Clone)]
pub struct Stretch {
    pub frames: Range<usize>,
    /// Frames whose peak it must pass. Otherwise it may be one of many rounds between two collections.
    earlier: Option<Range<usize>>,
}

impl Stretch {
    /// `None` if it is too short to show growth.
    pub fn of(frames: Range<usize>) -> Option<Self> {
        let window = frames.len() / WINDOWS;
        (window >= MIN_WINDOW).then(|| Self { frames: frames.end - WINDOWS * window..frames.end, earlier: None })
    }

    /// All of `frames`, their last half and their last quarter.
    pub fn tails(frames: &Range<usize>) -> Vec<Self> {
        let tail = |part: usize| {
            let tail = Self::of(frames.end - frames.len() / part..frames.end)?;
            Some(Self { earlier: (part > 1).then_some(frames.start..tail.frames.start), ..tail })
        };
        [1, 2, 4].into_iter().filter_map(tail).collect()
    }

    pub fn windows(&self) -> impl Iterator<Item = Range<usize>> {
        let window = self.frames.len() / WINDOWS;
        self.frames.clone().step_by(window).map(move |start| start..start + window)
    }

    /// From each window's floor to the next, in bytes a frame.
    fn rises(&self, series: &Series) -> Vec<f64> {
        let floors = Vec::from_iter(self.windows().map(|window| series.extremes(&window)[0] as f64));
        floors.windows(2).map(|pair| (pair[1] - pair[0]) / (self.frames.len() / WINDOWS) as f64).collect()
    }

    /// In bytes a frame, whether or not it is steady.
    pub fn slope(&self, series: &Series) -> f64 {
        self.rises(series).iter().sum::<f64>() / (WINDOWS - 1) as f64
    }

    /// In bytes a frame, if it grows all through.
    pub fn growth(&self, series: &Series) -> Option<f64> {
        (series.points.len() >= WINDOWS).then_some(())?;
        let (rises, last) = (self.rises(series), self.windows().last()?);
        // The rate at which it rose from a level to its end.
        let from = |bytes: u64, frames: usize| (series.before(last.end).bytes as f64 - bytes as f64) / frames as f64;
        let to_end = from(series.extremes(&last)[0], last.len());
        let past_peak = self.earlier.as_ref().map(|earlier| from(series.extremes(earlier)[1], self.frames.len()));
        let usual = median(rises.iter().copied()).filter(|&usual| usual > 0.0)?;
        rises.into_iter().chain([to_end]).chain(past_peak).all(|rise| rise >= LEAST_RISE * usual).then_some(usual)
    }
}

/// What each load of a level adds, if the last three visits to it each ended higher by the same. Also gives the end of
/// the first of those. `visits` are the frames between loads.
pub fn per_load(visits: &[Range<usize>], series: &Series) -> Option<(f64, usize)> {
    (1..=1 + MAX_OTHERS).find_map(|stride| {
        let [last, middle, first] = Vec::from_iter(visits.iter().rev().step_by(stride).take(3))[..] else {
            return None;
        };
        let [a, b, c] = [first, middle, last].map(|visit| series.before(visit.end).bytes as f64);
        // After a cache's last batch, play goes on for long.
        let repeats = last.len() <= 2 * first.len().max(middle.len());
        (repeats && b > a && ((c - b) / (b - a) - 1.0).abs() <= SAME_RISE).then_some((c - b, first.end))
    })
}
