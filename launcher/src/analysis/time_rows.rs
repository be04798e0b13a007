//! The tables that follow the run's time: its frames, phases, hitches and blocks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cell;
use super::findings::{Bound, HitchCause, PhaseKind, Verdict};
use super::row::{Row, rows};

rows! {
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
        /// For which the thread that ended it ran.
        #[serde(default, serialize_with = "cell::figure")]
        cpu_ms: Option<f64>,
        /// Held at its end.
        #[serde(default)]
        memory_bytes: Option<u64>,
        #[serde(default)]
        upload_bytes: Option<u64>,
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
        /// Its frames that waited for the compiler.
        #[serde(default)]
        compiles: Option<u64>,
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
        /// Its wait for the compiler, whatever its first cause is.
        #[serde(default, serialize_with = "cell::figure")]
        compile_ms: Option<f64>,
        /// These four are the first cause's [`Place`].
        #[serde(default, with = "cell::text")]
        function: String,
        #[serde(default, with = "cell::text")]
        stack: Arc<str>,
        #[serde(default, with = "cell::text")]
        file: String,
        #[serde(default)]
        line: Option<u32>,
        /// 1 if the function had called the driver.
        #[serde(default)]
        in_driver: u32,
        /// Of a wait for a lock: the thread that held it, or else one that ran meanwhile.
        #[serde(default, with = "cell::text")]
        other_thread: String,
        #[serde(default, with = "cell::text")]
        other_function: String,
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

impl PhaseRow {
    pub fn verdict(&self) -> Verdict {
        let Self { bound, gpu_busy_pct, present_pct, limit_fps, headroom_pct, .. } = *self;
        Verdict { bound, gpu_busy_pct, present_pct, limit_fps, headroom_pct }
    }

    pub fn last_frame(&self) -> u64 {
        self.first_frame.saturating_add(self.frames.saturating_sub(1))
    }
}
