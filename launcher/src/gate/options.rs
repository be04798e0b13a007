//! The options that `fips compare` and `fips regress` share.

use std::path::PathBuf;

use clap::ValueEnum;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
    Markdown,
    Junit,
    Html,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// GPU time
    Time,
    /// Calls, shader invocations and memory, which do not depend on noise
    Work,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "What counts as a regression")]
pub struct Gate {
    /// The smallest change that counts, in percent
    #[arg(long, value_name = "PCT", default_value = "10", value_parser = percent)]
    pub threshold: f64,
    /// What to compare
    #[arg(long, value_enum, default_value = "time")]
    pub metric: Metric,
    /// A CSV file of absolute limits, with the columns target,name,figure,limit
    #[arg(long, value_name = "FILE")]
    pub budget: Option<PathBuf>,
    /// Judge only this program; may be repeated
    #[arg(long = "program", value_name = "ID|LABEL")]
    pub programs: Vec<String>,
    /// The smallest change that counts, in ms per frame [default: 0.25% of the frame, and at least 0.005]
    #[arg(long, value_name = "MS", value_parser = not_negative)]
    pub floor: Option<f64>,
    /// The confidence of all the intervals together, in percent
    #[arg(long, value_name = "PCT", default_value = "95", value_parser = confidence)]
    pub confidence: f64,
    /// How much slower the machine itself can have become, in percent; 0 for a dedicated one [default: 200; with
    /// three runs a side, 50, or 0 if they alternated]
    #[arg(long, value_name = "PCT", value_parser = percent)]
    pub max_drift: Option<f64>,
    /// Leave out this share of each run's first frames, in percent [default: 10, but a slow stretch counts there too]
    #[arg(long, value_name = "PCT", value_parser = warm_up)]
    pub warm_up: Option<f64>,
    /// Exit 1 for an unclear result too
    #[arg(long)]
    pub strict: bool,
    /// Go on even if the runs are of different games, GPUs or clocks
    #[arg(long)]
    pub allow_mismatch: bool,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// What to print
    #[arg(long, value_enum, default_value = "table")]
    pub format: Format,
    /// Also write the result to a file, as in junit=fips.xml; may be repeated
    #[arg(long, value_name = "FORMAT=FILE", value_parser = format_and_file::<Format>)]
    pub write: Vec<(Format, PathBuf)>,
    /// In the table and in Markdown, list every program and stage, and every line of each diff
    #[arg(long)]
    pub all: bool,
}

pub fn not_negative(text: &str) -> Result<f64, String> {
    let value = text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or_else(|| "give a number that is 0 or more, such as 2.5".to_owned())
}

pub fn percent(text: &str) -> Result<f64, String> {
    not_negative(text.strip_suffix('%').unwrap_or(text))
}

fn percent_within(text: &str, low: f64, high: f64) -> Result<f64, String> {
    let value = percent(text).ok().filter(|value| (low..=high).contains(value));
    value.ok_or_else(|| format!("give a percentage from {low} to {high}"))
}

pub fn confidence(text: &str) -> Result<f64, String> {
    percent_within(text, 50.0, 99.99)
}

fn warm_up(text: &str) -> Result<f64, String> {
    percent_within(text, 0.0, 90.0)
}

pub fn format_and_file<F: ValueEnum>(text: &str) -> Result<(F, PathBuf), String> {
    let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
    let (format, file) = parts.ok_or("give a format and a file, as in junit=fips.xml")?;
    Ok((F::from_str(format, true).map_err(|_| format!("{format} is none of --format's values"))?, file.into()))
}
