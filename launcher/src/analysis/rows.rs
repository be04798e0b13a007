//! A finished profile, as the rows of the report's files. `docs/report-format.md` says what each column means.
//!
//! Field names are column names, and so a contract. A figure that is not known is `None`, never 0.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use fips_shim::wire::{Kind, Stage};

use super::cell;
use super::explained::Explained;
pub use super::findings::*;
pub use super::overview::Slice;
pub use crate::capture::Machine;

pub const FORMAT: u32 = 1;
/// Rises when figures stop being comparable. In method 1, they held loading and the cost of timing.
pub const METHOD: u32 = 2;

/// All of a report but `frames.csv` and `draws.csv`, which are as long as the run.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub run: RunInfo,
    /// Slowest first.
    pub programs: Vec<ProgramRow>,
    pub stages: Vec<StageRow>,
    /// Each scope follows its parent.
    pub scopes: Vec<ScopeRow>,
    pub counters: Vec<CounterRow>,
    pub series: Vec<SeriesRow>,
    pub scope_series: Vec<ScopeSeriesRow>,
    pub blocks: Vec<BlockRow>,
    pub phases: Vec<PhaseRow>,
    /// In order, with the idle frames.
    pub hitches: Vec<HitchRow>,
    /// By scope, and slowest first in each.
    pub passes: Vec<PassRow>,
    pub lines: Vec<LineRow>,
    pub explained: Explained,
    /// These two are in no file of their own, so only a report that was made from its capture has them.
    pub slices: Vec<Slice>,
    pub notes: Vec<Note>,
}

/// `run.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunInfo {
    pub format: u32,
    /// 0 in a report of method 1, which did not say.
    pub method: u32,
    pub fips_version: String,
    pub command: Vec<String>,
    /// The name of the process that the figures describe.
    pub game: String,
    /// When the program started, in seconds since 1970. `fips compare` tells from it whether runs alternated.
    pub started: Option<f64>,
    /// From `--tag`.
    pub tags: BTreeMap<String, String>,
    pub machine: Option<Machine>,
    /// The program's status, or 128 + N for signal N. `None` until it has ended.
    pub exit: Option<i32>,
    /// Whether fips ended the program, for `--frames` or `--duration`.
    pub reached_limit: bool,
    pub skipped_frames: u64,
    pub frames: u64,
    pub measured_frames: u64,
    /// Present calls in those frames, and the kind of call that ended the last one.
    pub presents: u64,
    pub frame_end: Option<String>,
    /// `None` in a run with no play, whose figures are those of its loading.
    pub loading: Option<Loading>,
    pub idle_frames: u64,
    pub stalls: Vec<Stall>,
    pub lost_samples: u64,
    pub warnings: Vec<String>,
    /// Whether the game queued frames faster than they were drawn, so that the rate and the frame times are the GPU's.
    pub runs_ahead: bool,
    pub fps: Option<f64>,
    pub frame_ms: Option<Spread>,
    /// The programs' times, less their overlap.
    pub gpu_busy_ms: Option<f64>,
    /// The mean time that a frame spent inside its present call.
    pub present_ms: Option<f64>,
    /// What timing added to the run, where untimed frames give something to compare with.
    pub overhead_pct: Option<f64>,
    pub processes: Vec<ProcessRow>,
    pub contexts: Vec<ContextRow>,
    /// Whether the driver has each extension that a shader names.
    pub extensions: BTreeMap<String, bool>,
    pub findings: Findings,
}

impl RunInfo {
    /// The frames that per-frame figures describe.
    pub fn play_frames(&self) -> u64 {
        self.frames
            .saturating_sub(self.loading.as_ref().map_or(0, |loading| loading.frames))
            .saturating_sub(self.idle_frames)
    }

    /// The game's name, or where no process rendered, the command's.
    pub fn program_name(&self) -> String {
        if !self.game.is_empty() {
            return self.game.clone();
        }
        let name = self.command.first().and_then(|program| std::path::Path::new(program).file_name());
        name.unwrap_or_default().to_string_lossy().into_owned()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProcessRow {
    pub pid: u32,
    pub name: String,
    /// Whether it has the most GPU time.
    pub main: bool,
    pub frames: u64,
    /// These two are rough: they hold its later loading, and the cost of timing.
    pub fps: Option<f64>,
    pub gpu_ms: Option<f64>,
    pub calls: u64,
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

pub(super) use rows;

pub const FILE_SEPARATOR: &str = "; ";

impl ProgramRow {
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.split(FILE_SEPARATOR).filter(|file| !file.is_empty())
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.program.eq_ignore_ascii_case(name)
            || !name.is_empty() && [&self.label, &self.key].iter().any(|known| *known == name)
    }
}

impl PhaseRow {
    pub fn verdict(&self) -> Verdict {
        let Self { bound, gpu_busy_pct, present_pct, limit_fps, headroom_pct, .. } = *self;
        Verdict { bound, gpu_busy_pct, present_pct, limit_fps, headroom_pct }
    }

    pub fn last_frame(&self) -> u64 {
        self.first_frame.saturating_add(self.frames.saturating_sub(1))
    }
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
        /// `game`, `user`, `derived` or `builtin`.
        #[serde(default)]
        label_origin: String,
        /// Its files, relative to the report folder and parted by spaces.
        #[serde(default)]
        shaders: String,
        /// Half the 95% interval of `gpu_ms_per_frame`, in percent of it.
        #[serde(default, serialize_with = "cell::figure")]
        error_pct: Option<f64>,
        /// Its time in loading and in its first use.
        #[serde(default, serialize_with = "cell::figure")]
        once_ms: Option<f64>,
        /// The cost of timing that was taken out of `gpu_ms_per_frame`.
        #[serde(default, serialize_with = "cell::figure")]
        timing_ms_per_frame: Option<f64>,
        /// A name that survives edits.
        #[serde(default, with = "cell::text")]
        key: String,
        /// The game's own files that it was built from.
        #[serde(default, with = "cell::text")]
        files: String,
        /// Empty, but for reports of earlier versions. The format keeps its columns.
        #[serde(default, with = "cell::text")]
        alias: String,
        /// Of its target, in the frame of its picture.
        #[serde(default, serialize_with = "cell::figure")]
        pixels_changed_pct: Option<f64>,
        /// Its time in a frame that was not late, where most of its time fell in a few that were. It is ranked by this.
        #[serde(default, serialize_with = "cell::figure")]
        usual_ms_per_frame: Option<f64>,
        /// What it has in common with its variants.
        #[serde(default, with = "cell::text")]
        family: String,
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
        /// As a program's `error_pct`. It is 0 if every call's invocations were counted.
        #[serde(default, serialize_with = "cell::figure")]
        invocations_error_pct: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        ns_per_invocation: Option<f64>,
        /// How many times a frame the fragment stage runs for each pixel of its targets.
        #[serde(default, serialize_with = "cell::figure")]
        overdraw: Option<f64>,
    }

    /// A program in a scope, without the scopes inside that.
    PassRow in "passes.csv" {
        #[serde(with = "cell::text")]
        path: String,
        program: String,
        #[serde(with = "cell::text")]
        label: String,
        #[serde(serialize_with = "cell::figure")]
        calls_per_frame: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        gpu_ms_per_frame: Option<f64>,
    }

    /// Lines of a file in `shaders/` that follow each other in one of the game's own files too.
    LineRow in "lines.csv" {
        shader: String,
        line: u32,
        lines: u32,
        #[serde(with = "cell::text")]
        file: String,
        file_line: u32,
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
        /// 1 or 0.
        #[serde(default)]
        loading: Option<u32>,
        #[serde(default)]
        phase: Option<u32>,
        /// What it counts for in the rate and the frame times.
        #[serde(default, serialize_with = "cell::figure")]
        play_ms: Option<f64>,
        /// 1 if fips slowed it, so that `play_ms` is an estimate.
        #[serde(default)]
        slowed: Option<u32>,
    }

    PhaseRow in "phases.csv" {
        phase: u32,
        kind: PhaseKind,
        first_frame: u64,
        frames: u64,
        #[serde(serialize_with = "cell::number")]
        start_ms: f64,
        #[serde(serialize_with = "cell::number")]
        ms: f64,
        #[serde(default, serialize_with = "cell::figure")]
        frame_ms: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        p99_ms: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        gpu_busy_ms: Option<f64>,
        bound: Option<Bound>,
        program: String,
        #[serde(default, with = "cell::text")]
        label: String,
        #[serde(default, serialize_with = "cell::figure")]
        program_ms: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        max_ms: Option<f64>,
        #[serde(default)]
        hitches: u64,
        #[serde(default, serialize_with = "cell::figure")]
        gpu_busy_pct: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        present_pct: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        limit_fps: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        headroom_pct: Option<f64>,
    }

    HitchRow in "hitches.csv" {
        frame: u64,
        #[serde(serialize_with = "cell::number")]
        ms: f64,
        #[serde(serialize_with = "cell::number")]
        usual_ms: f64,
        cause: HitchCause,
        #[serde(default, serialize_with = "cell::figure")]
        cause_ms: Option<f64>,
        program: String,
        #[serde(default, with = "cell::text")]
        label: String,
        #[serde(serialize_with = "cell::number")]
        start_ms: f64,
        phase: u32,
        /// 1 or 0.
        idle: u32,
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

    /// A block has a row for each program that ran in its play.
    SeriesRow in "series.csv" {
        program: String,
        first_frame: u64,
        frames: u64,
        #[serde(serialize_with = "cell::figure")]
        gpu_ms_per_frame: Option<f64>,
        #[serde(default)]
        measured_frames: u64,
        /// The frames that `gpu_ms_per_frame` is a mean of.
        #[serde(default)]
        play_frames: Option<u64>,
    }

    ScopeSeriesRow in "scope_series.csv" {
        #[serde(with = "cell::text")]
        path: String,
        first_frame: u64,
        frames: u64,
        #[serde(serialize_with = "cell::figure")]
        gpu_ms_per_frame: Option<f64>,
        measured_frames: u64,
        play_frames: Option<u64>,
    }

    /// A block of `series.csv`.
    BlockRow in "blocks.csv" {
        first_frame: u64,
        frames: u64,
        play_frames: u64,
        measured_frames: u64,
        #[serde(serialize_with = "cell::figure")]
        frame_ms: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        max_frame_ms: Option<f64>,
        /// The frames that `frame_ms` is a mean of.
        #[serde(default)]
        rate_frames: Option<u64>,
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
