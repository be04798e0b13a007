//! A run of a built-in scene that times itself, and the median of several.

use std::collections::BTreeMap;
use std::fs::{self, File};

use crate::analysis::rows::Report;
use crate::device::scene::Scene;
use crate::record::{self, Options};
use crate::stats::median;
use crate::ui::error::{Error, Result};

/// The median of a figure that the scene printed, and what fips gives for the programs whose labels start with its own.
pub struct Cost {
    pub label: String,
    pub truth: f64,
    pub measured: Option<f64>,
}

pub struct Trial {
    pub report: Report,
    pub costs: Vec<Cost>,
}

fn unwritable(error: std::io::Error) -> Error {
    Error::io("write to", &std::env::temp_dir(), &error)
}

/// The milliseconds, in each timed frame, of the programs whose labels start so. `None` unless each of them has a time.
fn timed_frames(report: &Report, label: &str) -> Option<Vec<f64>> {
    let mut programs = report.programs.iter().filter(|row| row.label.starts_with(label)).peekable();
    programs.peek()?;
    let mut frames = BTreeMap::<u64, f64>::new();
    for program in programs {
        program.p50_ms?;
        for row in report.series.iter().filter(|row| row.program == program.program && row.measured_frames > 0) {
            // On Vulkan a block can hold a twin's frame as well.
            *frames.entry(row.first_frame).or_default() += row.gpu_ms_per_frame? * row.play_frames? as f64;
        }
    }
    Some(frames.into_values().collect())
}

/// The median of every time over every truth. A shared core or a GPU's clock has two speeds, and in an even mix of them
/// the two sides' own medians can fall on either one.
fn typical_ratio(times: impl Iterator<Item = f64>, truths: &[f64]) -> Option<f64> {
    median(times.flat_map(|time| truths.iter().filter(|&&truth| truth > 0.0).map(move |truth| time / truth)))
}

/// One trial can be disturbed either way, and would then fail a good driver or name a remedy that is none. `miss` is how far
/// a trial is from the truth, where 1 is the tolerance. One that cannot tell ranks between one that fails and one that passes.
pub fn median_of_three<T>(mut trial: impl FnMut() -> Result<T>, miss: impl Fn(&T) -> Option<f64>) -> Result<T> {
    let first = trial()?;
    // Noise seldom cancels a fault this exactly.
    if miss(&first).is_some_and(|miss| miss <= 0.5) {
        return Ok(first);
    }
    let passes = |trial: &T| miss(trial).map(|miss| miss <= 1.0);
    let mut trials = vec![first, trial()?];
    // A third cannot outvote two that agree.
    if passes(&trials[0]) != passes(&trials[1]) {
        trials.push(trial()?);
    }
    trials.sort_by_key(|trial| passes(trial).map_or(1, |passes| 2 * u8::from(passes)));
    Ok(trials.swap_remove(1))
}

impl Trial {
    pub fn run(scene: Scene, options: &[&str]) -> Result<Self> {
        let scratch = tempfile::tempdir().map_err(unwritable)?;
        let truth_path = scratch.path().join("truth");
        let options = Options { output: Some(scratch.path().join("report")), ..Options::from_arguments(options) };
        let stdout = Some(File::create(&truth_path).map_err(unwritable)?);
        let outcome = record::profile(&options, record::Job { stdout, ..scene.job("doctor")? }, &mut (), None)?;
        if outcome.status != 0 {
            let cause = format!("the test scene ended with status {}", outcome.status);
            return Err(Error::new(cause, "see its message above; if there is none, please report this"));
        }
        let printed = fs::read_to_string(truth_path).unwrap_or_default();
        let parse = |line| {
            let (label, values) = str::split_once(line, '\t')?;
            let truths: Vec<f64> = values.split('\t').map(|value| value.parse().ok()).collect::<Option<_>>()?;
            Some((label, truths, timed_frames(&outcome.report, label)))
        };
        let lines: Vec<_> = printed.lines().filter_map(parse).collect();
        let frames = lines.iter().filter_map(|(.., times)| Some(times.as_ref()?.len())).max().unwrap_or(0).max(1);
        let cost = |(label, truths, times): (&str, Vec<f64>, Option<Vec<f64>>)| {
            let truth = median(truths.iter().copied())?;
            // The series leaves out a frame in which a program read as nothing.
            let times = times.map(|times| times.into_iter().chain(std::iter::repeat(0.0)).take(frames));
            let measured = times.and_then(|times| typical_ratio(times, &truths)).map(|ratio| ratio * truth);
            Some(Cost { label: label.to_owned(), truth, measured })
        };
        let costs = lines.into_iter().filter_map(cost).collect();
        Ok(Self { report: outcome.report, costs })
    }

    fn totals(&self) -> (f64, Option<f64>) {
        (self.costs.iter().map(|cost| cost.truth).sum(), self.costs.iter().map(|cost| cost.measured).sum())
    }

    /// A program's true and measured shares, in percent.
    pub fn shares(&self, cost: &Cost) -> (f64, Option<f64>) {
        let (truth, measured) = self.totals();
        (
            100.0 * cost.truth / truth,
            cost.measured.zip(measured.filter(|&all| all > 0.0)).map(|(part, all)| 100.0 * part / all),
        )
    }

    /// The largest error in a share, and the measured total as a percentage of the true one.
    pub fn errors(&self) -> Option<(f64, f64)> {
        let errors =
            self.costs.iter().map(|cost| self.shares(cost)).map(|(truth, measured)| Some((measured? - truth).abs()));
        let (truth, measured) = self.totals();
        Some((errors.collect::<Option<Vec<_>>>()?.into_iter().reduce(f64::max)?, 100.0 * measured? / truth))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{median_of_three, typical_ratio};

    #[test]
    fn one_trial_in_three_decides_nothing_unless_it_is_the_first_and_on_the_mark() {
        let (exact, ok, failed) = (Some(0.1), Some(0.9), Some(2.0));
        for (trials, median) in [
            ([ok, failed, failed], failed),
            ([failed, ok, ok], ok),
            ([ok, failed, None], None),
            ([exact, failed, failed], exact),
        ] {
            let mut trials = trials.into_iter();
            assert_eq!(median_of_three(|| Ok(trials.next().unwrap()), |&miss| miss).unwrap(), median);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_clocks_error_is_found_on_a_core_with_two_speeds(slow in [10..=21usize, 10..=21], error in 0.1..2.0f64) {
            let [times, truths] = slow.map(|slow| Vec::from_iter((0..31).map(|at| if at < slow { 9.0 } else { 5.0 })));
            let found = typical_ratio(times.iter().map(|time| time * error), &truths).unwrap();
            prop_assert!((found - error).abs() < 1e-9, "{found}");
        }
    }
}
