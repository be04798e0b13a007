//! The union of intervals that arrive roughly in order.

use fips_shim::wire::Nanos;

/// Past this many separate intervals, the earliest are taken as settled.
const OPEN_INTERVALS: usize = 1 << 16;

#[derive(Default)]
pub struct Union {
    /// Sorted, and apart from each other.
    intervals: Vec<(Nanos, Nanos)>,
    settled: Nanos,
    bounds: Option<(Nanos, Nanos)>,
}

impl Union {
    pub fn add(&mut self, start: Nanos, duration: Nanos) {
        let end = start + duration;
        self.bounds = Some(self.bounds.map_or((start, end), |(first, last)| (first.min(start), last.max(end))));
        let from = self.intervals.partition_point(|interval| interval.1 < start);
        let to = self.intervals.partition_point(|interval| interval.0 <= end);
        let joined = self.intervals[from..to].iter().fold((start, end), |a, b| (a.0.min(b.0), a.1.max(b.1)));
        self.intervals.splice(from..to, [joined]);
        if self.intervals.len() > OPEN_INTERVALS {
            self.settled += self.intervals.drain(..OPEN_INTERVALS / 2).map(|(start, end)| end - start).sum();
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.intervals.iter().for_each(|&(start, end)| self.add(start, end - start));
        self.settled += other.settled;
        if let Some((first, _)) = other.bounds {
            self.add(first, Nanos::ZERO);
        }
    }

    pub fn count(&self) -> usize {
        self.intervals.len()
    }

    pub fn length(&self) -> Nanos {
        self.settled + self.intervals.iter().map(|&(start, end)| end - start).sum()
    }

    /// From the earliest start to the latest end.
    pub fn extent(&self) -> Nanos {
        self.bounds.map_or(Nanos::ZERO, |(first, last)| last - first)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn length_is_the_number_of_covered_ticks(intervals in proptest::collection::vec((0..200u64, 0..30u64), 1..40)) {
            let (mut union, mut other) = (Union::default(), Union::default());
            for (index, &(start, duration)) in intervals.iter().enumerate() {
                if index % 3 == 0 { &mut other } else { &mut union }.add(Nanos(start), Nanos(duration));
            }
            union.merge(other);
            let ticks: HashSet<u64> = intervals.iter().flat_map(|&(start, duration)| start..start + duration).collect();
            prop_assert_eq!(union.length().0, ticks.len() as u64);
            let first = intervals.iter().map(|interval| interval.0).min().unwrap();
            let last = intervals.iter().map(|interval| interval.0 + interval.1).max().unwrap();
            prop_assert_eq!(union.extent().0, last - first);
        }
    }
}
