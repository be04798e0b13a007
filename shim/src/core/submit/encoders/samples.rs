//! What an encoder did, and what was sampled around it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::core::program::StageSet;
use crate::core::submit::pass::{Interval, Segment};
use crate::wire::{Loss, Measure, Nanos, Stage};

/// The mark for a sample that could not be taken.
pub const NO_VALUE: u64 = u64::MAX;

#[derive(Debug)]
pub struct Pass {
    pub segments: Vec<Segment>,
    pub samples: Samples,
}

/// Timestamps are in the GPU's ticks, and not yet checked.
#[derive(Debug)]
pub enum Samples {
    /// The GPU cannot sample this kind of encoder.
    Unsupported,
    Missed(Loss),
    /// The start and end of the encoder; for a render pass, of its vertex stage and then of its fragment stage.
    Whole(Vec<u64>),
    /// One before each segment and one after the last, or as many of those as there was room for.
    Edges {
        ticks: Vec<u64>,
        sets: Vec<SetSamples>,
    },
}

/// A figure for one stage, and the indices in a sample of the values that add up to it.
pub type StageFigure = (Stage, Measure, &'static [usize]);

/// Counters that are sampled together.
#[derive(Debug)]
pub struct CounterSet {
    pub id: SetId,
    /// How many values one sample holds.
    pub width: usize,
    /// What it gives for a program with these stages.
    pub figures: fn(StageSet) -> Vec<StageFigure>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SetId(pub u8);

impl SetId {
    /// The set whose one counter is the time.
    pub const TIMESTAMP: Self = Self(0);
}

/// Running totals at the edges of segments. A counter that the GPU lacks holds [`NO_VALUE`].
#[derive(Debug)]
pub struct SetSamples {
    pub set: &'static CounterSet,
    pub values: Vec<u64>,
}

impl SetSamples {
    /// What each counter gained during a segment. `None` if the segment was not sampled, and empty if its samples are false.
    pub fn gains(&self, segment: usize) -> Option<Vec<Option<u64>>> {
        let width = self.set.width;
        let (before, after) = self.values.get(segment * width..(segment + 2) * width)?.split_at(width);
        let pairs = || before.iter().zip(after).map(|(&a, &b)| (a != NO_VALUE && b != NO_VALUE).then_some((a, b)));
        let is_sound = pairs().flatten().all(|(a, b)| a <= b) && pairs().flatten().any(|(_, b)| b != 0);
        Some(if is_sound { pairs().map(|pair| pair.map(|(a, b)| b - a)).collect() } else { Vec::new() })
    }
}

/// How far one queue has got. A buffer starts before the one ahead of it has ended, and mostly waits until then.
#[derive(Default)]
pub struct QueueProgress(AtomicU64);

impl QueueProgress {
    /// Takes a buffer that has just completed, and returns when the one ahead of it ended.
    pub fn advance(&self, interval: Interval) -> Nanos {
        Some(Nanos(self.0.fetch_max(interval.end.0, Relaxed))).filter(|&end| end < interval.end).unwrap_or_default()
    }
}

impl Interval {
    /// Zero is what a command buffer that never ran is given.
    pub fn from_seconds(start: f64, end: f64) -> Option<Self> {
        /// The system resets a GPU that spends far less than this on one command buffer.
        const MAX_SECONDS: f64 = 3_600.0;
        let nanos = |seconds: f64| Nanos((seconds * 1e9).round() as u64);
        (start > 0.0 && start < end && end - start < MAX_SECONDS).then(|| Self { start: nanos(start), end: nanos(end) })
    }
}

/// The parts of `whole` that none of `taken` covers, in order.
pub fn gaps(whole: Interval, mut taken: Vec<Interval>) -> Vec<Interval> {
    taken.sort_unstable();
    taken.push(Interval { start: whole.end, end: whole.end });
    let mut reached = whole.start;
    let gap_before = |next: Interval| {
        let gap = Interval { start: reached, end: next.start.min(whole.end) };
        reached = reached.max(next.end);
        (gap.start < gap.end).then_some(gap)
    };
    taken.into_iter().filter_map(gap_before).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn gaps_hold_the_moments_that_nothing_covers(pairs in prop::collection::vec((0..50u64, 0..20u64), 0..8)) {
            let taken = pairs.iter().map(|&(start, length)| Interval { start: Nanos(start), end: Nanos(start + length) });
            let found = gaps(Interval { start: Nanos(10), end: Nanos(40) }, taken.collect());
            let is_free = |moment: &u64| !pairs.iter().any(|&(start, length)| (start..start + length).contains(moment));
            let moments: Vec<u64> = found.iter().flat_map(|gap| gap.start.0..gap.end.0).collect();
            prop_assert_eq!(moments, (10..40).filter(is_free).collect::<Vec<_>>());
        }
    }

    #[test]
    fn times_of_a_buffer_that_did_not_run_are_refused() {
        for (start, end) in [(0.0, 0.0), (0.0, 5.0), (5.0, 0.0), (5.0, 4.0), (f64::NAN, 1.0), (1.0, f64::INFINITY)] {
            assert_eq!(Interval::from_seconds(start, end), None, "{start} to {end}");
        }
    }

    #[test]
    fn a_microsecond_survives_a_month_of_uptime() {
        assert_eq!(Interval::from_seconds(2_600_000.0, 2_600_000.000_001).unwrap().duration(), Nanos(1_000));
    }
}
