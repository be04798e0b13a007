//! The frame times of some play, and what fips added to them.

use fips_shim::wire::Nanos;

use super::frame::Frame;
use super::overview::Sum;
use super::rows::Spread;
use crate::stats::Histogram;

/// With fewer frames that fips left alone, there is nothing to hold the others against.
const ENOUGH_UNTIMED: u64 = 20;
/// The overhead is given only if its standard error is below this many points, or below half of it.
const MAX_ERROR_PCT: f64 = 1.0;

#[derive(Default)]
pub struct FrameTimeTotals {
    lengths: Histogram,
    present: Sum,
    untimed: u64,
    /// Repeating draws and reading results, which fips times directly.
    overhead: Nanos,
    /// What each run of slowed frames took beyond what they count for: their number, their sum and their squares.
    added: [f64; 3],
    /// The same for the run that is going on.
    open: Option<f64>,
}

impl FrameTimeTotals {
    pub fn add(&mut self, frame: &Frame) {
        let Some((length, taken)) = frame.play_length().zip(frame.length()) else { return };
        self.lengths.add(length, 1);
        self.present = self.present.join(Sum::of(frame.present));
        self.overhead += frame.overhead;
        if frame.standing.is_slowed {
            *self.open.get_or_insert(0.0) += taken.0 as f64 - length.0 as f64;
        } else {
            self.untimed += u64::from(!frame.role.is_timed());
            self.added = self.closed();
            self.open = None;
        }
    }

    fn closed(&self) -> [f64; 3] {
        let [runs, sum, squares] = self.added;
        self.open.map_or(self.added, |added| [runs + 1.0, sum + added, squares + added * added])
    }

    /// One frame gives no rate.
    pub fn spread(&self) -> Option<Spread> {
        let frames = Some(&self.lengths).filter(|frames| frames.weight() > 1)?;
        let [p50, p95, p99] = [50, 95, 99].map(|percent| frames.percentile(percent).unwrap_or_default().as_millis());
        Some(Spread {
            mean: frames.sum() / frames.weight() as f64 / 1e6,
            p50,
            p95,
            p99,
            max: frames.max()?.as_millis(),
        })
    }

    pub fn present_ms(&self) -> Option<f64> {
        self.present.mean_ms()
    }

    pub fn overhead_pct(&self) -> Option<f64> {
        let ([runs, sum, squares], point) = (self.closed(), self.lengths.sum() / 100.0);
        // A single run may be all error.
        let error =
            if runs > 1.0 { ((squares - sum * sum / runs).max(0.0) * runs / (runs - 1.0)).sqrt() } else { sum.abs() };
        // While the game waits for the GPU or the display anyway, fips's own time adds nothing.
        let overhead = (sum + self.overhead.0 as f64).max(0.0) / point;
        (self.untimed >= ENOUGH_UNTIMED && runs > 0.0 && error / point < MAX_ERROR_PCT.max(overhead / 2.0))
            .then_some(overhead)
    }
}
