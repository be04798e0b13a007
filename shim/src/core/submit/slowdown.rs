//! Notices when taking samples makes the GPU slower.
//!
//! Metal merges neighbouring compute and blit encoders, but not across a sample, and NVK waits for the GPU at a timestamp
//! that follows a dispatch. Command buffers have a start and an end in other frames too: in all under Metal, and in some
//! under Vulkan. So a timed frame can be compared with an earlier one that had no samples, and ran beside none that had.

use std::collections::VecDeque;

use super::margin::MAX_MARGIN;
use crate::wire::Nanos;

const MIN_COMPARISONS: f64 = 8.0;
/// Timed frames must be this much slower, after this many standard errors are taken off. The test is repeated all
/// through a run, so it takes more than the usual two.
const MIN_RATIO: f64 = 1.1;
const STANDARD_ERRORS: f64 = 4.0;

#[derive(Default)]
pub struct Slowdown {
    /// The GPU's time in the frame whose buffers are arriving, and whether any of them had samples.
    time: Nanos,
    has_samples: bool,
    /// The latest frames, since the last with samples.
    unsampled: VecDeque<Nanos>,
    usual: Option<Nanos>,
    /// Of the contrasts.
    count: f64,
    sum: f64,
    squares: f64,
    has_told: bool,
}

/// Like a logarithm, it gives a ratio and its inverse the same weight. Unlike one, it needs no libm.
fn contrast(ratio: f64) -> f64 {
    (ratio - 1.0) / (ratio + 1.0)
}

impl Slowdown {
    pub fn add_buffer(&mut self, time: Nanos, has_samples: bool) {
        self.time += time;
        self.has_samples |= has_samples;
    }

    #[cfg(any(all(target_os = "linux", not(metal_double)), test))]
    pub fn stop(&mut self) {
        self.has_told = true;
    }

    /// Once in a run at most, returns by how many percent timed frames are slower.
    pub fn end_frame(&mut self, is_timed: bool) -> Option<f64> {
        let (time, has_samples) = (std::mem::take(&mut self.time), std::mem::take(&mut self.has_samples));
        if !has_samples {
            self.unsampled.push_back(time);
            if self.unsampled.len() > MAX_MARGIN {
                self.usual = self.unsampled.pop_front().filter(|&time| time > Nanos::ZERO).or(self.usual);
            }
            return None;
        }
        self.unsampled.clear();
        let usual = self.usual.take_if(|_| is_timed && time > Nanos::ZERO && !self.has_told)?;
        let step = contrast(time.0 as f64 / usual.0 as f64);
        (self.count, self.sum, self.squares) = (self.count + 1.0, self.sum + step, self.squares + step * step);
        let mean = self.sum / self.count;
        let error = ((self.squares - self.sum * mean).max(0.0) / (self.count - 1.0) / self.count).sqrt();
        self.has_told = self.count >= MIN_COMPARISONS && mean - STANDARD_ERRORS * error > contrast(MIN_RATIO);
        self.has_told.then(|| 200.0 * mean / (1.0 - mean))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One frame in ten is timed, and frames differ by up to half.
    fn told(added_pct: u64, seed: u64) -> Vec<f64> {
        let (mut slowdown, mut random) = (Slowdown::default(), fastrand::Rng::with_seed(seed));
        let frame = |frame: u64| {
            let is_timed = frame % 10 == 9;
            slowdown.add_buffer(Nanos(random.u64(800..1_200) * (100 + added_pct * u64::from(is_timed))), is_timed);
            slowdown.end_frame(is_timed)
        };
        (0..10_000).filter_map(frame).collect()
    }

    #[test]
    fn a_slowdown_is_told_once_and_noise_never() {
        for seed in 0..50 {
            assert_eq!(told(0, seed), []);
            assert!(matches!(told(50, seed)[..], [25.0..80.0]), "{:?}", told(50, seed));
        }
    }
}
