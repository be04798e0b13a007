//! The tables of what the work was: programs, their stages and counters, scopes and functions.

use fips_shim::wire::{Kind, Stage};
use serde::{Deserialize, Serialize};

use super::cell;
use super::row::{Row, rows};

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
        /// Other names that it answers to.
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

    /// A function of the game's on one thread, or where a stack has none, its innermost one.
    FunctionRow in "functions.csv" {
        #[serde(with = "cell::text")]
        thread: String,
        #[serde(with = "cell::text")]
        function: String,
        #[serde(with = "cell::text")]
        module: String,
        /// Where most of its time goes.
        #[serde(with = "cell::text")]
        file: String,
        line: Option<u32>,
        /// CPU time in it and in the system libraries that it calls.
        #[serde(serialize_with = "cell::number")]
        self_ms_per_frame: f64,
        /// The other three, of it and of all that it calls.
        #[serde(serialize_with = "cell::number")]
        total_ms_per_frame: f64,
        /// CPU time in the driver's calls that it makes itself.
        #[serde(serialize_with = "cell::number")]
        driver_ms_per_frame: f64,
        /// Time for which it, or the library or driver that it had called, was blocked. Only of the frame's thread.
        #[serde(serialize_with = "cell::number")]
        wait_ms_per_frame: f64,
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
}

pub const FILE_SEPARATOR: &str = "; ";

impl ProgramRow {
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.split(FILE_SEPARATOR).filter(|file| !file.is_empty())
    }

    pub fn aliases(&self) -> impl Iterator<Item = &str> {
        self.alias.split(FILE_SEPARATOR).filter(|alias| !alias.is_empty())
    }

    pub fn is_named(&self, name: &str) -> bool {
        // A label that has needed a part of the id can lose it again.
        let digits = name
            .trim_end_matches(']')
            .rsplit_once('#')
            .map(|parts| parts.1)
            .filter(|digits| [4, 12].contains(&digits.len()));
        self.program.eq_ignore_ascii_case(name)
            || self.label_origin == "derived"
                && digits.is_some_and(|digits| self.program.starts_with(&format!("p-{digits}")))
            || !name.is_empty()
                && [&*self.label, &self.key].into_iter().chain(self.aliases()).any(|known| known == name)
    }
}
