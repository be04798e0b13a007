//! The course of one figure through the runs: its noise, its steps, its slope, and its level at each end.

use std::collections::BTreeSet;
use std::f64::consts::SQRT_2;
use std::ops::Range;

use crate::stats::median;
use crate::stats::robust::{Estimate, deviation, mean};

/// A level is the median of up to this many runs.
const WINDOW: usize = 5;
/// In standard errors. There is a chance of a false step at every run of every program.
const STEP_ERRORS: f64 = 4.0;
const SLOPE_ERRORS: f64 = 3.0;
/// A step makes at least this part of its change in one run.
const SHARP: f64 = 0.4;
/// How many differences the expected noise is worth.
const PRIOR_FREEDOM: f64 = 6.0;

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
    noise: f64,
    freedom: f64,
    /// For each point, where it stands clear of the noise; otherwise 0.
    slope: f64,
}

/// The noise that the points show, and the number of differences that show it.
pub fn seen_noise(points: &[Point]) -> Option<(f64, usize)> {
    let differences = |across_versions: bool| -> Vec<f64> {
        let pairs = points.windows(2).filter(|pair| across_versions || pair[0].version == pair[1].version);
        pairs.map(|pair| pair[1].log - pair[0].log).collect()
    };
    let within = Some(differences(false)).filter(|within| within.len() >= 3);
    let differences = within.or_else(|| Some(differences(true)).filter(|all| all.len() >= 5))?;
    let count = differences.len();
    Some((deviation(differences) / SQRT_2, count))
}

impl Course {
    /// `expected_noise` is for one run. `least_step` gives the least change that counts between two runs.
    pub fn new(points: Vec<Point>, expected_noise: f64, least_step: impl Fn(Point, Point) -> f64) -> Self {
        let (seen, count) = seen_noise(&points).unwrap_or_default();
        // A median of deviations is worth about half as many values as it has.
        let freedom = PRIOR_FREEDOM + count as f64 / 2.0;
        let noise = ((PRIOR_FREEDOM * expected_noise.powi(2) + count as f64 / 2.0 * seen * seen) / freedom).sqrt();
        let jumps: Vec<f64> = points.windows(2).map(|pair| pair[1].log - pair[0].log).collect();
        let slope_error = 1.25 * SQRT_2 * if count > 0 { seen } else { noise } / (jumps.len() as f64).sqrt();
        let slope =
            median(jumps.iter().copied()).filter(|slope| jumps.len() >= 4 && slope.abs() > SLOPE_ERRORS * slope_error);
        let mut course = Self { points, steps: Vec::new(), noise, freedom, slope: slope.unwrap_or(0.0) };
        course.steps = course.find_steps(least_step);
        course
    }

    /// Takes the sharpest first, and judges each later one between those that it already has.
    fn find_steps(&self, least_step: impl Fn(Point, Point) -> f64) -> Vec<(usize, f64)> {
        let points = &self.points;
        let jump = |at: usize| points[at].log - points[at - 1].log - self.slope;
        let least = |at: usize| least_step(points[at - 1], points[at]);
        let has_cause = |at: usize| points[at].version != points[at - 1].version;
        let mut candidates: Vec<usize> = (1..points.len()).filter(|&at| jump(at).abs() > SHARP * least(at)).collect();
        let sharpness = |at: usize| jump(at).abs() * if has_cause(at) { 2.0 } else { 1.0 };
        candidates.sort_by(|&a, &b| sharpness(b).total_cmp(&sharpness(a)));
        let mut steps = BTreeSet::new();
        let change = |steps: &BTreeSet<usize>, at: usize, by_version: bool| {
            let (before, after) =
                (self.window(steps, at - 1, false, by_version), self.window(steps, at, true, by_version));
            let (log, error) =
                (self.level(&after, at) - self.level(&before, at), self.error(&before).hypot(self.error(&after)));
            (log.abs() > least(at).max(STEP_ERRORS * error) && jump(at) / log > SHARP).then_some(log)
        };
        // An edit that the next run takes back is a step, and one odd run with no edit is noise.
        let either = |steps: &BTreeSet<usize>, at: usize| {
            change(steps, at, false).or_else(|| change(steps, at, true).filter(|_| has_cause(at)))
        };
        for at in candidates {
            if either(&steps, at).is_some() {
                steps.insert(at);
            }
        }
        steps.iter().filter_map(|&at| Some((at, either(&steps, at)? + self.slope))).collect()
    }

    /// The points from `start` on, in one direction, that no step or change of version parts from it.
    fn window(&self, steps: &BTreeSet<usize>, start: usize, is_forward: bool, by_version: bool) -> Range<usize> {
        let joins =
            |at: &usize| !(steps.contains(at) || by_version && self.points[*at].version != self.points[at - 1].version);
        match is_forward {
            true => start..start + 1 + (start + 1..self.points.len()).take(WINDOW - 1).take_while(joins).count(),
            false => start - (1..=start).rev().take(WINDOW - 1).take_while(joins).count()..start + 1,
        }
    }

    /// What those points say of the level at `at`.
    fn level(&self, window: &Range<usize>, at: usize) -> f64 {
        median(window.clone().map(|index| self.points[index].log - self.slope * (index as f64 - at as f64)))
            .unwrap_or(0.0)
    }

    fn error(&self, window: &Range<usize>) -> f64 {
        self.noise * if window.len() > 2 { 1.2 } else { 1.0 } / (window.len() as f64).sqrt()
    }

    /// The points that stand for the start, and for the latest state. `None` if there are not two.
    pub fn ends(&self) -> Option<[Range<usize>; 2]> {
        let (count, steps) = (self.points.len(), self.steps.iter().map(|&(at, _)| at).collect());
        let (start, latest) =
            (self.window(&steps, 0, true, true), self.window(&steps, count.checked_sub(1)?, false, true));
        let halves = [start.start..start.end.min(count / 2), latest.start.max(count / 2)..latest.end];
        (count > 1).then_some(if start.end > latest.start { halves } else { [start, latest] })
    }

    /// The logarithms of the first and the latest level.
    pub fn levels(&self) -> Option<[f64; 2]> {
        let [start, latest] = self.ends()?;
        Some([self.level(&start, 0), self.level(&latest, self.points.len() - 1)])
    }

    pub fn creep(&self) -> Option<Estimate> {
        let ([start, latest], [first, last]) = (self.ends()?, self.levels()?);
        let error = self.error(&start).hypot(self.error(&latest));
        Some(Estimate { log: last - first, error, freedom: self.freedom, slack: 0.0 })
    }

    /// Whether more than one run stands behind each end.
    pub fn is_confirmed(&self) -> bool {
        self.slope != 0.0 || self.ends().is_some_and(|ends| ends.iter().all(|end| end.len() >= 3))
    }

    /// The slope of the least-squares line, for each run.
    pub fn trend(&self) -> Option<f64> {
        let runs: Vec<f64> = self.points.iter().map(|point| point.run as f64).collect();
        let middle = mean(&runs);
        let (rise, spread) = self.points.iter().zip(&runs).fold((0.0, 0.0), |(rise, spread), (point, run)| {
            (rise + (run - middle) * point.log, spread + (run - middle).powi(2))
        });
        (runs.len() > 2).then(|| rise / spread)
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
        Course::new(levels.enumerate().map(point).collect(), 0.01, |_, _| 0.05)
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
