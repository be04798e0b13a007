//! Change points: where the level of a sequence steps, and stays.
//!
//! Every value begins as a segment, and neighbours that are alike are joined, the most alike first. Working upwards finds
//! a short segment in a long sequence, which cutting the whole in two does not. A step must also be large beside the
//! scatter on its two sides. That scatter grows as segments are joined, so a level that only wanders ends as one segment,
//! however long the sequence is.

use std::ops::Range;

pub struct Rule<'a> {
    /// The least that a step must take off the weighted sum of squared deviations.
    pub min_gain: f64,
    /// The least size of a step.
    pub min_step: f64,
    /// Whether a segment is long enough to count. The values of one that is not are outliers.
    pub lasts: &'a dyn Fn(Range<usize>) -> bool,
}

/// A step is at least this many standard deviations of its two sides, which then overlap in about one value in twenty.
pub const DEVIATIONS: f64 = 4.0;
/// Each round of joining allows four times the gain of the one before.
const ROUNDS: i32 = 6;

#[derive(Clone, Copy)]
struct Segment {
    start: usize,
    end: usize,
    weight: f64,
    mean: f64,
    squares: f64,
}

impl Segment {
    fn gain(&self, next: &Self) -> f64 {
        self.weight * next.weight / (self.weight + next.weight) * (self.mean - next.mean).powi(2)
    }

    fn join(&self, next: &Self) -> Self {
        let weight = self.weight + next.weight;
        let mean = self.mean + (next.mean - self.mean) * next.weight / weight;
        Self { start: self.start, end: next.end, weight, mean, squares: self.squares + next.squares + self.gain(next) }
    }

    /// At least 1 if the step to `next` meets the rule.
    fn strength(&self, next: &Self, rule: &Rule) -> f64 {
        let variance = (self.squares / self.weight + next.squares / next.weight) / 2.0;
        let least = rule.min_step.powi(2).max(DEVIATIONS.powi(2) * variance);
        ((self.mean - next.mean).powi(2) / least).min(self.gain(next) / rule.min_gain)
    }
}

fn join(segments: impl Iterator<Item = Segment>, are_alike: impl Fn(&Segment, &Segment) -> bool) -> Vec<Segment> {
    let mut joined: Vec<Segment> = Vec::new();
    for mut segment in segments {
        while let Some(last) = joined.pop_if(|last| are_alike(last, &segment)) {
            segment = last.join(&segment);
        }
        joined.push(segment);
    }
    joined
}

/// The index of the first value after each step. `point` gives a value and its weight, which must be above 0.
pub fn steps(length: usize, point: impl Fn(usize) -> (f64, f64), rule: &Rule) -> Vec<usize> {
    let allowed = |round: i32| 0.25f64.powi(ROUNDS - round);
    let single = |start: usize| {
        let (mean, weight) = point(start);
        Segment { start, end: start + 1, weight, mean, squares: 0.0 }
    };
    let mut segments = join((0..length).map(single), |a, b| a.gain(b) < allowed(0) * rule.min_gain);
    for round in 1..=ROUNDS {
        segments = join(segments.into_iter(), |a, b| a.gain(b) < allowed(round) * rule.min_gain);
    }
    // Values that are each too heavy to join by their gain may still be of one level.
    segments = join(segments.into_iter(), |a, b| (a.mean - b.mean).abs() < rule.min_step);
    segments.retain(|segment| (rule.lasts)(segment.start..segment.end));
    for round in 0..=ROUNDS {
        segments = join(segments.into_iter(), |a, b| a.strength(b, rule) < allowed(round));
    }
    let mut start = 0;
    let place = |pair: &[Segment]| {
        // Each value votes for the nearer level, so an outlier counts for no more than any other.
        let vote =
            |at: usize| if (point(at).0 - pair[0].mean).abs() < (point(at).0 - pair[1].mean).abs() { 1 } else { -1 };
        let scores = (start.max(pair[0].start)..pair[1].end - 1).scan(0i64, |score, at| {
            *score += vote(at);
            Some((*score, at + 1))
        });
        start = scores.max().map_or(pair[1].start, |best| best.1);
        start
    };
    segments.windows(2).map(place).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn find(values: &[f64]) -> Vec<usize> {
        let rule = Rule { min_gain: 4.0, min_step: 0.4, lasts: &|range| range.len() >= 8 };
        steps(values.len(), |at| (values[at], 1.0), &rule)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_step_is_found_at_its_place_however_long_its_neighbours_are(lengths in prop::collection::vec(20..2_000usize, 1..6), seed: u64) {
            let (mut random, mut values, mut truth) = (fastrand::Rng::with_seed(seed), Vec::new(), Vec::new());
            for (level, length) in lengths.into_iter().enumerate() {
                truth.extend((level > 0).then_some(values.len()));
                values.extend((0..length).map(|_| (level % 2) as f64 + 0.2 * random.f64()));
            }
            prop_assert_eq!(find(&values), truth);
        }
    }

    #[test]
    fn a_level_that_wanders_or_spikes_has_no_step() {
        let wave = |at: u32| (f64::from(at) / 90.0).sin() / 2.0 + (f64::from(at) / 23.0).sin() / 4.0;
        assert_eq!(find(&Vec::from_iter((0..100_000).map(wave))), [0; 0]);
        assert_eq!(find(&Vec::from_iter((0..1_000).map(|at| if at % 50 < 3 { 5.0 } else { 0.0 }))), [0; 0]);
    }
}
