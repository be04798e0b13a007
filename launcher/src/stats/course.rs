//! The course of one figure through many runs: its noise, its steps, its slope, and its level at each end.

use std::f64::consts::SQRT_2;
use std::ops::Range;

use super::median;
use super::robust::{Estimate, deviation, mean};
use super::steps::{DEVIATIONS, Rule, steps};

/// A level is the median of up to this many runs.
const WINDOW: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub run: usize,
    /// It changes where there is a reason for the figure to.
    pub version: usize,
    pub log: f64,
}

pub struct Course {
    pub points: Vec<Point>,
    /// The index of the first point at each new level, and the logarithm of the change.
    pub steps: Vec<(usize, f64)>,
    /// For each point.
    slope: f64,
    noise: Estimate,
}

impl Course {
    /// `others` has the noise of one run as the other programs show it. `min_step` is a logarithm.
    pub fn new(points: Vec<Point>, others: Estimate, min_step: f64) -> Self {
        let jumps = Vec::from_iter(points.windows(2).map(|pair| pair[1].log - pair[0].log));
        // A median of deviations is worth half as many values as it has, less the two that any median takes.
        let (own, own_freedom) = (deviation(&jumps) / SQRT_2, jumps.len().saturating_sub(2) as f64 / 2.0);
        let freedom = others.freedom + own_freedom;
        let error = ((others.freedom * others.error.powi(2) + own_freedom * own * own) / freedom).sqrt();
        // Steps and odd runs are no part of the slope.
        let usual = median(jumps.iter().copied()).unwrap_or(0.0);
        let small =
            Vec::from_iter(jumps.iter().copied().filter(|jump| (jump - usual).abs() <= DEVIATIONS * error * SQRT_2));
        let slope = if small.len() >= WINDOW { mean(&small) } else { 0.0 };
        let is_new = |at: usize| at > 0 && points[at].version != points[at - 1].version;
        let rule = Rule {
            min_gain: (DEVIATIONS * error).powi(2),
            min_step,
            // One odd run is noise, unless it was edited, or stands at an end.
            lasts: &|part| part.len() > 1 || is_new(part.start) || part.start == 0 || part.end == points.len(),
        };
        let places = steps(points.len(), |at| (points[at].log - slope * at as f64, 1.0), &rule);
        let steps = places.iter().map(|&at| (at, 0.0)).collect();
        let mut course = Self { points, steps, slope, noise: Estimate { error, freedom, ..others } };
        let size =
            |at: usize| course.level(course.window(at, true), at) - course.level(course.window(at - 1, false), at - 1);
        course.steps = places.iter().map(|&at| (at, size(at))).collect();
        course
    }

    /// The points from `start` on, in one direction, that no step parts from it.
    fn window(&self, start: usize, is_forward: bool) -> Range<usize> {
        let joins = |at: &usize| self.steps.binary_search_by_key(at, |step| step.0).is_err();
        match is_forward {
            true => start..start + 1 + (start + 1..self.points.len()).take(WINDOW - 1).take_while(joins).count(),
            false => start - (1..=start).rev().take(WINDOW - 1).take_while(joins).count()..start + 1,
        }
    }

    /// What those points say of the level at `at`.
    fn level(&self, window: Range<usize>, at: usize) -> f64 {
        median(window.map(|index| self.points[index].log - self.slope * (index as f64 - at as f64))).unwrap_or(0.0)
    }

    /// The points that stand for the start, and for the latest state. `None` if there are not two.
    pub fn ends(&self) -> Option<[Range<usize>; 2]> {
        let count = Some(self.points.len()).filter(|&count| count > 1)?;
        let (start, latest) = (self.window(0, true), self.window(count - 1, false));
        Some(if start.end > latest.start { [0..count / 2, count / 2..count] } else { [start, latest] })
    }

    /// The logarithms of the first and the latest level.
    pub fn levels(&self) -> Option<[f64; 2]> {
        let [start, latest] = self.ends()?;
        Some([self.level(start, 0), self.level(latest, self.points.len() - 1)])
    }

    pub fn creep(&self) -> Option<Estimate> {
        // A median's variance is half again that of a mean.
        let variance = self.ends()?.map(|end| if end.len() > 2 { 1.5 } else { 1.0 } / end.len() as f64);
        let [first, last] = self.levels()?;
        Some(Estimate { log: last - first, error: self.noise.error * (variance[0] + variance[1]).sqrt(), ..self.noise })
    }

    /// The change for each run that is left without the steps.
    pub fn trend(&self) -> Option<f64> {
        let runs = self.points.last()?.run - self.points[0].run;
        let steps: f64 = self.steps.iter().map(|&(_, log)| log - self.slope).sum();
        (self.points.len() > 2).then_some((self.creep()?.log - steps) / runs as f64)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn course(levels: impl Iterator<Item = f64>, seed: u64) -> Course {
        let mut random = fastrand::Rng::with_seed(seed);
        let point =
            |(run, level): (usize, f64)| Point { run, version: 0, log: level.ln() + 0.02 * (random.f64() - 0.5) };
        Course::new(
            levels.enumerate().map(point).collect(),
            Estimate { error: 0.01, freedom: 4.0, ..Estimate::default() },
            0.05,
        )
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_step_is_found_at_its_run_whatever_the_slope(runs in 12..80usize, place in 0.0..1.0f64, by in 1.15..3.0f64, is_down: bool, slope in 0.0..0.03f64, seed: u64) {
            let (at, by) = (1 + (place * (runs - 1) as f64) as usize, if is_down { 1.0 / by } else { by });
            let level = |run: usize| (slope * run as f64).exp() * if run >= at { by } else { 1.0 };
            let found = course((0..runs).map(level), seed);
            prop_assert!(found.steps.iter().any(|&(run, log)| run == at && (log - by.ln()).abs() < 0.08), "{:?}", found.steps);
            prop_assert!((found.creep().unwrap().log - level(runs - 1).ln()).abs() < 0.06);
        }

        #[test]
        fn one_odd_run_is_no_step_and_no_creep(runs in 9..80usize, place in 0.0..1.0f64, by in 0.3..3.0f64, seed: u64) {
            let at = 2 + (place * (runs - 4) as f64) as usize;
            let found = course((0..runs).map(|run| if run == at { by } else { 1.0 }), seed);
            prop_assert!(found.steps.is_empty() && found.creep().unwrap().log.abs() < 0.03, "{:?}", found.steps);
        }
    }
}
