//! A finished profile, as the rows of the report's files. `docs/report-format.md` says what each column means.
//!
//! Field names are column names, and so a contract. A figure that is not known is `None`, never 0.

use serde::{Deserialize, Serialize};

use fips_shim::wire::{Kind, Stage};

use super::cell;

pub const FORMAT: u32 = 1;

/// Everything in a report whose size does not grow with the length of the run.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub run: RunInfo,
    /// Slowest first.
    pub programs: Vec<ProgramRow>,
    pub stages: Vec<StageRow>,
    /// Each scope follows its parent.
    pub scopes: Vec<ScopeRow>,
    pub counters: Vec<CounterRow>,
    /// Whole in a loaded report. During a run, only that of the slowest programs.
    pub series: Vec<SeriesRow>,
}

/// `run.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunInfo {
    pub format: u32,
    pub fips_version: String,
    pub command: Vec<String>,
    /// When the program started, in seconds since 1970. `fips compare` tells from it whether runs alternated.
    pub started: Option<f64>,
    /// The program's status, or 128 + N for signal N. `None` until it has ended.
    pub exit: Option<i32>,
    /// Whether fips ended the program, for `--frames` or `--duration`.
    pub reached_limit: bool,
    pub skipped_frames: u64,
    pub frames: u64,
    pub measured_frames: u64,
    pub lost_samples: u64,
    pub warnings: Vec<String>,
    pub fps: Option<f64>,
    pub frame_ms: Option<Spread>,
    /// The mean of `gpu_busy_ms` over the measured frames.
    pub gpu_busy_ms: Option<f64>,
    /// The mean time that a frame spent inside its present call.
    pub present_ms: Option<f64>,
    /// What timing added to the run, where untimed frames give something to compare with.
    pub overhead_pct: Option<f64>,
    pub contexts: Vec<ContextRow>,
    pub findings: Findings,
}

impl RunInfo {
    /// The program's file name.
    pub fn program_name(&self) -> String {
        let name = self.command.first().and_then(|program| std::path::Path::new(program).file_name());
        name.unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// What the figures add up to. `docs/views.md` gives the rules.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    /// `None` where the evidence is mixed, or too little.
    pub bound: Option<Bound>,
    /// The evidence in words; empty where there is too little.
    pub reason: String,
    /// The part of a frame in which the GPU is busy.
    pub gpu_busy_pct: Option<f64>,
    pub present_pct: Option<f64>,
    pub hitches: u64,
    /// The worst of the hitches, worst first.
    pub worst_frames: Vec<WorstFrame>,
}

impl Findings {
    pub fn headline(&self) -> &'static str {
        match self.bound {
            Some(Bound::Gpu) => "Bound by the GPU",
            Some(Bound::Cpu) => "Bound by the CPU",
            Some(Bound::Vsync) => "Bound by vsync",
            Some(Bound::Cap) => "Held to a steady rate",
            None => "No single limit",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Gpu,
    Cpu,
    Vsync,
    /// A display's rate, but with the wait outside the present call: vsync, or the game's own limiter.
    Cap,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorstFrame {
    pub frame: u64,
    pub start_ms: f64,
    /// Without the time that fips spent repeating draws and reading results.
    pub frame_ms: f64,
    /// The median of its neighbours.
    pub usual_ms: f64,
    pub gpu_busy_ms: Option<f64>,
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cause {
    pub kind: CauseKind,
    pub program: Option<String>,
    /// `None` in an untimed frame, where unusual calls are the only evidence.
    pub ms: Option<f64>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CauseKind {
    Compile,
    /// Many drivers finish compiling a program only when it is first used.
    FirstDraw,
    Upload,
    Readback,
    Spike,
    Present,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spread {
    pub mean: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContextRow {
    pub pid: u32,
    pub context: u32,
    pub api: String,
    pub binding: String,
    pub vendor: String,
    pub renderer: String,
    pub version: String,
    pub clock: String,
    pub counter_source: Option<String>,
    /// The calls that it made. Games make contexts that they never draw in.
    pub calls: u64,
}

/// The rows of one CSV file.
pub trait Row: Serialize + for<'de> Deserialize<'de> {
    const FILE: &'static str;
    const COLUMNS: &'static [&'static str];
}

macro_rules! rows {
    ($($(#[$doc:meta])* $name:ident in $file:literal { $($(#[$meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            $($(#[$meta])* pub $field: $type,)*
        }

        impl Row for $name {
            const FILE: &'static str = $file;
            const COLUMNS: &'static [&'static str] = &[$(stringify!($field)),*];
        }
    )*};
}

rows! {
    ProgramRow in "programs.csv" {
        program: String,
        #[serde(with = "cell::text")]
        label: String,
        kind: Kind,
        api: String,
        calls: u64,
        #[serde(serialize_with = "cell::figure")]
        gpu_ms_per_frame: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        gpu_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        p50_ms: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        p95_ms: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        max_ms: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        compile_ms: Option<f64>,
        /// The clocks that timed it, joined by `+`.
        source: String,
        #[serde(default, serialize_with = "cell::figure")]
        calls_per_frame: Option<f64>,
        /// `game`, `derived` or `builtin`.
        #[serde(default)]
        label_origin: String,
        /// Its files, relative to the report folder and parted by spaces.
        #[serde(default)]
        shaders: String,
    }

    StageRow in "stages.csv" {
        program: String,
        #[serde(with = "cell::text")]
        label: String,
        stage: Stage,
        #[serde(serialize_with = "cell::figure")]
        gpu_ms_per_frame: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        active_ms_per_frame: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        stall_ms_per_frame: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        invocations_per_frame: Option<f64>,
        /// Where the times come from; empty in a row that has only invocations.
        source: String,
        /// The part of the program's calls that the times rest on.
        #[serde(default, serialize_with = "cell::figure")]
        coverage_pct: Option<f64>,
    }

    FrameRow in "frames.csv" {
        frame: u64,
        pid: u32,
        context: u32,
        #[serde(serialize_with = "cell::number")]
        start_ms: f64,
        #[serde(serialize_with = "cell::figure")]
        frame_ms: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        gpu_busy_ms: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        gpu_span_ms: Option<f64>,
        calls: u64,
        #[serde(default, serialize_with = "cell::figure")]
        present_ms: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        compile_ms: Option<f64>,
    }

    ScopeRow in "scopes.csv" {
        #[serde(with = "cell::text")]
        path: String,
        depth: u32,
        calls: u64,
        #[serde(serialize_with = "cell::figure")]
        gpu_ms_per_frame: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        self_ms_per_frame: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        start_offset_ms: Option<f64>,
        /// The last part of `path`, which may itself hold a `/`.
        #[serde(default, with = "cell::text")]
        name: String,
        /// `marker` or `inferred`.
        #[serde(default)]
        source: String,
    }

    CounterRow in "counters.csv" {
        program: String,
        #[serde(with = "cell::text")]
        label: String,
        #[serde(with = "cell::text")]
        group: String,
        #[serde(with = "cell::text")]
        counter: String,
        #[serde(with = "cell::text")]
        unit: String,
        #[serde(serialize_with = "cell::figure")]
        value: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        coverage_pct: Option<f64>,
    }

    /// Every block that has a measured frame has a row for each program that ran in it.
    SeriesRow in "series.csv" {
        program: String,
        first_frame: u64,
        frames: u64,
        #[serde(serialize_with = "cell::figure")]
        gpu_ms_per_frame: Option<f64>,
        #[serde(default)]
        measured_frames: u64,
    }

    DrawRow in "draws.csv" {
        frame: u64,
        index: u64,
        #[serde(with = "cell::text")]
        call: String,
        program: String,
        #[serde(with = "cell::text")]
        scope: String,
        #[serde(serialize_with = "cell::figure")]
        gpu_ms: Option<f64>,
    }
}
