//! The options of `fips history`.

use std::path::PathBuf;

use clap::ValueEnum;

use crate::gate::options::{confidence, format_and_file, not_negative, percent};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
    Markdown,
    Junit,
    Html,
    /// The latest run, in version 0 of the Bencher Metric Format
    Bencher,
    /// The same in version 1, which new Bencher projects take
    BencherV1,
    /// The latest run, for github-action-benchmark's customSmallerIsBetter
    GithubBenchmark,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  fips --every 1 --clock cpu --tag commit=4f2a9c1 -o runs/2026-03-01 ./game --demo
  fips history runs/* --write html=history.html

Exits 0 for no regression, 1 if the latest state is a regression against the start, and 2 if there is nothing to judge.")]
pub struct HistoryArgs {
    /// Up to 2,000 runs, oldest first, each as `fips compare` takes a side; or one folder that holds them all
    #[arg(value_name = "DIR", required = true)]
    pub runs: Vec<PathBuf>,
    /// The tag that names each run [default: commit, or else a tag that differs between them]
    #[arg(long, value_name = "KEY")]
    pub tag: Option<String>,
    /// The smallest change since the start that counts, in percent; a step is listed from half of it
    #[arg(long, value_name = "PCT", default_value = "10", value_parser = percent)]
    pub threshold: f64,
    /// Judge only this program; may be repeated
    #[arg(long = "program", value_name = "ID|LABEL")]
    pub programs: Vec<String>,
    /// The smallest change that counts, in ms per frame [default: 0.25% of the frame, and at least 0.005]
    #[arg(long, value_name = "MS", value_parser = not_negative)]
    pub floor: Option<f64>,
    /// The confidence of all the intervals together, in percent
    #[arg(long, value_name = "PCT", default_value = "95", value_parser = confidence)]
    pub confidence: f64,
    /// How much slower the machine itself can have become, in percent; 0 for a dedicated one
    #[arg(long, value_name = "PCT", default_value = "200", value_parser = percent)]
    pub max_drift: f64,
    /// Exit 1 for an unclear result too
    #[arg(long)]
    pub strict: bool,
    /// Keep the runs of another game, GPU, clock or method than most
    #[arg(long)]
    pub allow_mismatch: bool,
    /// What to print
    #[arg(long, value_enum, default_value = "table")]
    pub format: Format,
    /// Also write the result to a file, as in html=history.html; may be repeated
    #[arg(long, value_name = "FORMAT=FILE", value_parser = format_and_file::<Format>)]
    pub write: Vec<(Format, PathBuf)>,
    /// List every program, step and line of a diff; in CSV, every time too
    #[arg(long)]
    pub all: bool,
}
