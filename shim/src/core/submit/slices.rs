//! Divides the time in which a GPU ran several things at once.
//!
//! Stages that run together share the cores, so each takes longer than it would alone. Time is cut at every start and
//! end, and each slice is divided equally among those that were running.

use super::pass::Interval;
use crate::wire::Nanos;

/// In order.
pub struct Slices(Vec<Edge>);

#[derive(Clone, Copy, Default)]
struct Edge {
    moment: Nanos,
    /// How many run from here on.
    running: u64,
    /// Until here: what something that ran all along would have been given, and for how long nothing ran.
    given: Nanos,
    idle: Nanos,
}

impl Edge {
    fn until(self, moment: Nanos) -> Self {
        let length = moment - self.moment;
        match length.0.checked_div(self.running) {
            Some(share) => Self { moment, given: self.given + Nanos(share), ..self },
            None => Self { moment, idle: self.idle + length, ..self },
        }
    }
}

impl Slices {
    pub fn of(intervals: impl Iterator<Item = Interval>) -> Self {
        let mut edges: Vec<_> = intervals.flat_map(|each| [(each.start, false), (each.end, true)]).collect();
        edges.sort_unstable();
        let mut last = Edge::default();
        let cross = |(moment, is_end)| {
            last = Edge { running: if is_end { last.running - 1 } else { last.running + 1 }, ..last.until(moment) };
            last
        };
        Self(edges.into_iter().map(cross).collect())
    }

    /// `interval` is one of those that it was made of.
    pub fn share(&self, interval: Interval) -> Nanos {
        self.at(interval.end).given - self.at(interval.start).given
    }

    pub fn idle(&self, interval: Interval) -> Nanos {
        self.at(interval.end).idle - self.at(interval.start).idle
    }

    fn at(&self, moment: Nanos) -> Edge {
        let passed = &self.0[..self.0.partition_point(|edge| edge.moment <= moment)];
        passed.last().copied().unwrap_or_default().until(moment)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        /// A step is divisible by any number of runners.
        #[test]
        fn each_moment_is_divided_among_those_running(steps in prop::collection::vec((0..50u64, 0..20u64), 1..8)) {
            const STEP: u64 = 420;
            let interval = |&(start, length): &(u64, u64)| {
                Interval { start: Nanos(start * STEP), end: Nanos((start + length) * STEP) }
            };
            let slices = Slices::of(steps.iter().map(interval));
            let running = |step| steps.iter().filter(|&&(start, length)| (start..start + length).contains(&step)).count();
            for each @ &(start, length) in &steps {
                let expected: u64 = (start..start + length).map(|step| STEP / running(step) as u64).sum();
                prop_assert_eq!(slices.share(interval(each)), Nanos(expected));
            }
            for (start, end) in [(0, 80), (7, 31)] {
                let idle = (start..end).filter(|&step| running(step) == 0).count() as u64;
                prop_assert_eq!(slices.idle(interval(&(start, end - start))), Nanos(idle * STEP));
            }
        }
    }
}
