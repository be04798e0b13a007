//! Measures what a timed frame adds to the run.
//!
//! A swap waits for an earlier frame, so on a GPU that cost lands on the frames that follow. They are charged with it.

use std::collections::VecDeque;

use crate::wire::Nanos;

/// How many timed frames the estimate rests on.
const COMPARISONS: usize = 31;
/// A frame is compared with the first two undisturbed ones at these distances before it. They are near, because the
/// scene and the machine both change, and even, so that a pass in every second or fourth frame is not taken for cost.
const DISTANCES: [usize; 6] = [12, 24, 36, 4, 8, 2];
const REMEMBERED_FRAMES: usize = 36;
/// With fewer comparisons, the estimate gets no margin, so that a noisy machine does not starve a short run.
const FEW_COMPARISONS: usize = 5;
/// Frames go on being charged while they are shorter than usual by this part, up to this many in all.
const REFILLING: f64 = 0.2;
const MAX_CHARGED: u32 = 16;

#[derive(Default)]
pub struct CostMeter {
    /// Over how many later frames the cost of a timed one can spread.
    pub lag: u32,
    /// The latest frames first, with `None` for those that were disturbed.
    undisturbed: VecDeque<Option<Nanos>>,
    /// What timing added to the latest timed frames, as shares of undisturbed ones.
    costs: VecDeque<f64>,
    /// The frames that have yet to be charged, the timed frames that they pay for, and what has been charged so far.
    frames_left: u32,
    timed_frames: u32,
    added: Option<f64>,
    frames_charged: u32,
}

impl CostMeter {
    /// Whether the next frame may still pay for a timed one.
    pub fn is_charging(&self) -> bool {
        self.frames_left > 0
    }

    /// `length` is `None` if something else disturbed the frame. If this ends a comparison, returns the usual length.
    pub fn add(&mut self, length: Option<Nanos>, is_timed: bool) -> Option<f64> {
        if is_timed {
            self.added = if self.is_charging() { self.added } else { Some(0.0) };
            (self.frames_left, self.timed_frames) = (self.lag + 1, self.timed_frames + 1);
        }
        let usual = self.is_charging().then(|| self.usual_length()).flatten();
        self.undisturbed.truncate(REMEMBERED_FRAMES - 1);
        self.undisturbed.push_front(length.filter(|_| self.frames_left == 0));
        self.frames_left = self.frames_left.checked_sub(1)?;
        let excess = length.zip(usual).map(|(length, usual)| length.0 as f64 / usual.max(1.0) - 1.0);
        self.added = self.added.zip(excess).map(|(added, excess)| added + excess);
        self.frames_charged += 1;
        // A fence empties the queue. The wait comes back as short frames while the game fills it again.
        let is_refilling = self.lag > 0 && excess.is_some_and(|excess| excess < -REFILLING);
        if is_refilling && self.frames_charged < MAX_CHARGED {
            self.frames_left = self.frames_left.max(1);
        }
        if self.is_charging() {
            return None;
        }
        self.frames_charged = 0;
        let timed_frames = f64::from(std::mem::take(&mut self.timed_frames));
        let cost = self.added? / timed_frames;
        self.costs.truncate(COMPARISONS - 1);
        self.costs.push_front(cost);
        usual
    }

    /// What the frame that has just ended would have taken undisturbed.
    fn usual_length(&self) -> Option<f64> {
        let mut alike = DISTANCES.iter().filter_map(|distance| *self.undisturbed.get(distance - 1)?);
        // A run's first frames may have none of those.
        let first = alike.next().or_else(|| self.undisturbed.iter().find_map(|&length| length))?;
        Some((first + alike.next().unwrap_or(first)).0 as f64 / 2.0)
    }

    /// As a share of a frame. It is a median, so that one hitch does not end timing, plus its standard error: an
    /// estimate that is too low brings more timed frames than one that is too high saves.
    pub fn cost(&self) -> Option<f64> {
        let mut costs = Vec::from(self.costs.clone());
        costs.sort_by(f64::total_cmp);
        let margin = if costs.len() < FEW_COMPARISONS { 0 } else { costs.len().isqrt() };
        costs.get((costs.len().checked_sub(1)? + margin) / 2).copied()
    }

    pub fn forget_lengths(&mut self) {
        self.undisturbed.clear();
    }

    pub fn forget_costs(&mut self) {
        self.costs.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_cost_is_found_on_whichever_frame_it_lands(delay in 0..4u64, gap in 6..50u64, added in 0..30u64) {
            let mut meter = CostMeter { lag: 3, ..CostMeter::default() };
            for frame in 1..20 * gap {
                let pays = frame >= gap && frame % gap == delay;
                meter.add(Some(Nanos::from_millis(10 + added * u64::from(pays))), frame % gap == 0);
            }
            prop_assert!((meter.cost().unwrap() - added as f64 / 10.0).abs() < 1e-9);
        }
    }
}
