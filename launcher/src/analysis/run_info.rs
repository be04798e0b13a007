//! What is said of the whole run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::findings::{Findings, Loading, Stall};
use super::memory::rows::Memory;
use crate::capture::Machine;
use crate::capture::stacks::Way;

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
    /// `None` if no running thread was sampled, and nothing refused that.
    pub stacks: Option<Way>,
    /// `None` unless all that the game held is known.
    pub memory: Option<Memory>,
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
