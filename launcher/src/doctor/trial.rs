//! One run of a built-in scene that times itself.

use std::fs::{self, File};

use crate::error::{Error, Result};
use crate::profile::rows::Report;
use crate::run::{self, Options};
use crate::scene::Scene;

/// A figure that the scene printed, and the median milliseconds of the programs whose labels start with its own.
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

impl Trial {
    pub fn run(scene: Scene, options: &[&str]) -> Result<Self> {
        let scratch = tempfile::tempdir().map_err(unwritable)?;
        let truth_path = scratch.path().join("truth");
        let options = Options { output: Some(scratch.path().join("report")), ..Options::from_arguments(options) };
        let stdout = Some(File::create(&truth_path).map_err(unwritable)?);
        let outcome = run::profile(&options, run::Job { stdout, ..run::Job::scene(scene, "doctor")? })?;
        if outcome.status != 0 {
            let cause = format!("the test scene ended with status {}", outcome.status);
            return Err(Error::new(cause, "see its message above; if there is none, please report this"));
        }
        let cost = |line: &str| {
            let (label, truth) = line.split_once('\t')?;
            let rows = outcome.report.programs.iter().filter(|row| row.label.starts_with(label));
            let measured = rows.map(|row| row.p50_ms).reduce(|a, b| Some(a? + b?)).flatten();
            Some(Cost { label: label.to_owned(), truth: truth.parse().ok()?, measured })
        };
        let costs = fs::read_to_string(truth_path).unwrap_or_default().lines().filter_map(cost).collect();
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
