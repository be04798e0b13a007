//! The total time of something that ran in more frames than were timed.
//!
//! The frames that it ran in are counted exactly, and only its time in one of them is estimated. So a pass that runs
//! in every fourth frame does not depend on how often the timed frames happened to meet it.

use fips_shim::wire::Nanos;

#[derive(Default)]
pub struct Estimate {
    frames: u64,
    last_frame: Option<u64>,
    /// Frames that stand only for themselves: their number, their sum and the longest.
    single: (u64, f64, f64),
    /// Frames that were picked at random to stand for several: their weight, and their weighted sum.
    picked: (f64, f64),
}

impl Estimate {
    pub fn ran_in(&mut self, frame: u64) {
        self.frames += u64::from(self.last_frame.replace(frame) != Some(frame));
    }

    pub fn add(&mut self, time: Nanos, weight: u32) {
        let time = time.0 as f64;
        if weight > 1 {
            self.picked = (self.picked.0 + f64::from(weight), self.picked.1 + f64::from(weight) * time);
        } else {
            self.single = (self.single.0 + 1, self.single.1 + time, self.single.2.max(time));
        }
    }

    /// In nanoseconds. `measured_frames` are those of the whole run.
    pub fn total(&self, measured_frames: u64) -> Option<f64> {
        let (count, sum, longest) = self.single;
        let others = self.frames.saturating_sub(count);
        let typical = match count {
            _ if self.picked.0 > 0.0 => self.picked.1 / self.picked.0,
            // The longest is likely to be the first, which holds loading and compiling.
            2.. => (sum - longest) / (count - 1) as f64,
            1 if others <= 1 || measured_frames == 1 => sum,
            _ => return None,
        };
        Some(sum + typical * others as f64)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn with_every_frame_timed_the_total_is_the_sum(times in proptest::collection::vec(0..1u64 << 32, 1..50)) {
            let mut estimate = Estimate::default();
            for (frame, &time) in (0..).zip(&times) {
                (0..2).for_each(|_| estimate.ran_in(frame));
                estimate.add(Nanos(time), 1);
            }
            prop_assert_eq!(estimate.total(50), Some(times.iter().sum::<u64>() as f64));
        }

        #[test]
        fn steady_work_is_exact_whichever_frames_are_picked(weights in proptest::collection::vec(2..999u32, 1..9), frames in 10..999u64) {
            let mut estimate = Estimate::default();
            (0..frames).for_each(|frame| estimate.ran_in(4 * frame));
            estimate.add(Nanos(9_000), 1);
            weights.iter().for_each(|&weight| estimate.add(Nanos(10), weight));
            prop_assert_eq!(estimate.total(50), Some(9_000.0 + 10.0 * (frames - 1) as f64));
        }
    }

    #[test]
    fn a_loading_frame_alone_says_nothing_of_later_ones() {
        let mut estimate = Estimate::default();
        (0..100).for_each(|frame| estimate.ran_in(frame));
        estimate.add(Nanos(9_000), 1);
        assert_eq!(estimate.total(20), None);
    }
}
