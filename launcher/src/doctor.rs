//! `fips doctor`: what can be measured here, and how accurately.

use std::fmt::Write;
use std::fs::{self, File};

use crate::counters;
use crate::error::{Error, Result};
use crate::profile::rows::{Report, StageRow};
use crate::report::summary::warnings;
use crate::run::{self, Clock, Options};
use crate::scene::{Scene, WARM_UP_FRAMES};
use crate::ui::figures::{figure, percent};
use crate::ui::table::table;
use crate::ui::text::{print, printable};

/// How far a program's share may be from the truth, in percentage points.
const SHARE_TOLERANCE: f64 = 5.0;
/// The truth includes the wait for each draw to start and to be reported finished, which a GPU's clock does not.
const TOTAL_PCT: std::ops::RangeInclusive<f64> = 80.0..=115.0;
/// Enough for the probe, and for two sets of counters to take their turns.
const STAGE_FRAMES: u64 = 32;

#[derive(clap::Args)]
pub struct Args {
    /// The clock to check, in place of the one that fips would choose
    #[arg(long, value_enum, default_value_t = Clock::Auto)]
    clock: Clock,
}

/// One program's median cost, in milliseconds.
struct Cost {
    label: String,
    truth: f64,
    measured: Option<f64>,
}

struct Trial {
    report: Report,
    costs: Vec<Cost>,
}

/// Exits 0 if the clock is accurate, and 1 if not.
pub fn run(args: &Args) -> Result<u8> {
    let trial = Trial::run(args.clock)?;
    print(&trial.describe(args.clock));
    print(&format!("\n{}{}", describe_stages(&try_stages(args.clock)?), counters::describe()));
    Ok(u8::from(!trial.is_accurate()))
}

fn unwritable(error: std::io::Error) -> Error {
    Error::io("write to", &std::env::temp_dir(), &error)
}

fn try_stages(clock: Clock) -> Result<Report> {
    let scratch = tempfile::tempdir().map_err(unwritable)?;
    let output = Some(scratch.path().join("report"));
    let options = Options { output, clock, ..Options::from_arguments(&["--every=1"]) };
    Ok(run::profile(&options, run::Job::scene(Scene::Demo { frames: STAGE_FRAMES }, "doctor")?)?.report)
}

/// What a real run gave for each stage.
fn describe_stages(report: &Report) -> String {
    let time = report.stages.iter().find(|stage| stage.gpu_ms_per_frame.is_some());
    let has = |figure: fn(&StageRow) -> Option<f64>| {
        if report.stages.iter().any(|stage| figure(stage).is_some()) { "yes" } else { "no" }
    };
    format!(
        "stages    time: {}; active and stall: {}; invocations: {}\n{}",
        time.map_or("no".to_owned(), |stage| format!("from {}", stage.source)),
        has(|stage| stage.stall_ms_per_frame),
        has(|stage| stage.invocations_per_frame),
        warnings(&report.run)
    )
}

impl Trial {
    fn run(clock: Clock) -> Result<Self> {
        let scratch = tempfile::tempdir().map_err(unwritable)?;
        let truth_path = scratch.path().join("truth");
        let options = Options {
            output: Some(scratch.path().join("report")),
            skip: WARM_UP_FRAMES,
            clock,
            ..Options::from_arguments(&["--every=1", "--stages=off", "--frame-end=present"])
        };
        let stdout = Some(File::create(&truth_path).map_err(unwritable)?);
        let outcome = run::profile(&options, run::Job { stdout, ..run::Job::scene(Scene::Known, "doctor")? })?;
        let cost = |line: &str| {
            let (label, truth) = line.split_once('\t')?;
            let measured = outcome.report.programs.iter().find(|row| row.label == label).and_then(|row| row.p50_ms);
            Some(Cost { label: label.to_owned(), truth: truth.parse().ok()?, measured })
        };
        let costs: Vec<Cost> = fs::read_to_string(truth_path).unwrap_or_default().lines().filter_map(cost).collect();
        if outcome.status != 0 || costs.is_empty() {
            let cause = format!("the test scene ended with status {}", outcome.status);
            return Err(Error::new(cause, "see its message above; if there is none, please report this"));
        }
        Ok(Self { report: outcome.report, costs })
    }

    fn totals(&self) -> (f64, Option<f64>) {
        (self.costs.iter().map(|cost| cost.truth).sum(), self.costs.iter().map(|cost| cost.measured).sum())
    }

    /// A program's true and measured shares, in percent.
    fn shares(&self, cost: &Cost) -> (f64, Option<f64>) {
        let (truth, measured) = self.totals();
        (
            100.0 * cost.truth / truth,
            cost.measured.zip(measured.filter(|&all| all > 0.0)).map(|(part, all)| 100.0 * part / all),
        )
    }

    /// The largest error in a share, and the measured total as a percentage of the true one.
    fn errors(&self) -> Option<(f64, f64)> {
        let errors =
            self.costs.iter().map(|cost| self.shares(cost)).map(|(truth, measured)| Some((measured? - truth).abs()));
        let (truth, measured) = self.totals();
        Some((errors.collect::<Option<Vec<_>>>()?.into_iter().fold(0.0, f64::max), 100.0 * measured? / truth))
    }

    fn is_accurate(&self) -> bool {
        self.errors().is_some_and(|(share, total)| share <= SHARE_TOLERANCE && TOTAL_PCT.contains(&total))
    }

    fn describe(&self, asked: Clock) -> String {
        let mut out = format!("fips      {}\n", self.report.run.fips_version);
        for context in self.report.run.contexts.iter().filter(|context| context.calls > 0) {
            let _ = writeln!(out, "renderer  {} ({})", printable(&context.renderer), printable(&context.vendor));
            let _ = writeln!(out, "driver    {}", printable(&context.version));
            let chosen = if asked == Clock::Auto { ", chosen for this driver" } else { "" };
            let _ = writeln!(out, "clock     {}{chosen}", context.clock);
        }
        out += "\nWork of known cost (true: drawn alone, finished, and timed by the CPU):\n";
        let row = |cost: &Cost| {
            let (true_share, share) = self.shares(cost);
            vec![
                cost.label.clone(),
                figure(Some(cost.truth)),
                figure(cost.measured),
                percent(Some(true_share)),
                percent(share),
            ]
        };
        out += &table(
            &["program", ">true ms", ">fips ms", ">true share", ">fips share"],
            self.costs.iter().map(row).collect(),
        );
        out += "\n";
        out += &warnings(&self.report.run);
        let _ = match self.errors() {
            Some((share, total)) => {
                writeln!(out, "error     {share:.1} points at most in a share; the total is {total:.0}% of the truth")
            }
            None => writeln!(out, "error     unknown: the clock gave no times"),
        };
        out + if self.is_accurate() {
            "verdict   accurate\n"
        } else {
            "verdict   NOT accurate\n  hint: close other programs and try again, or, on OpenGL, try `fips doctor --clock fence`\n"
        }
    }
}
