//! Notices that frames have become much longer or shorter, as they do when only a uniform has changed.

use crate::wire::Nanos;

/// Frames are judged in groups of at least this many and this long, so that a hitch or a moment's noise is no shift.
const MIN_FRAMES: usize = 4;
const MIN_TIME: Nanos = Nanos::from_millis(100);
/// Of a group of short frames, only the first are looked at.
const MAX_FRAMES: usize = 64;
/// As for the launcher's phases.
const RATIO: f64 = 1.5;

#[derive(Default)]
pub struct Shift {
    /// The usual length of a frame, in nanoseconds, when the scene last changed.
    pub level: Option<f64>,
    lengths: Vec<Nanos>,
    time: Nanos,
}

impl Shift {
    /// Returns the frames' new length, if this one ends a group of which three quarters have left the level.
    pub fn add(&mut self, length: Nanos) -> Option<f64> {
        self.time += length;
        self.lengths.extend((self.lengths.len() < MAX_FRAMES).then_some(length));
        let count = self.lengths.len();
        if count < MIN_FRAMES || self.time < MIN_TIME {
            return None;
        }
        self.lengths.sort_unstable();
        let [low, median, high] = [count / 4, count / 2, count - 1 - count / 4].map(|at| self.lengths[at].0 as f64);
        self.lengths.clear();
        self.time = Nanos::ZERO;
        let level = *self.level.get_or_insert(median);
        (low > level * RATIO || high < level / RATIO).then_some(median)
    }
}
