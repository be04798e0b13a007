//! What a history shows. It is plain data, as a comparison is.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::gate::result::{Change, Outcome};

#[derive(Debug, Serialize)]
pub struct History {
    pub outcome: Outcome,
    /// The first sentence is the headline.
    pub summary: Vec<String>,
    pub threshold_pct: f64,
    pub confidence_pct: f64,
    /// Oldest first. Every `run` below is an index in this list.
    pub runs: Vec<Run>,
    pub left_out: Vec<LeftOut>,
    /// The frame, the machine, then programs, slowest first.
    pub rows: Vec<Trend>,
    /// Empty unless the latest run and an earlier one have memory figures.
    pub memory: Vec<MemoryTrend>,
    pub diffs: Vec<Diff>,
    pub notes: Vec<String>,
    /// For dashboards. `None` if the latest run was left out.
    #[serde(skip)]
    pub latest: Option<Vec<Benchmark>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Run {
    pub name: String,
    pub path: String,
    pub tags: BTreeMap<String, String>,
    pub started: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LeftOut {
    pub path: String,
    pub cause: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Trend {
    /// The creep: `base` is the start, and `new` the latest state.
    #[serde(flatten)]
    pub creep: Change,
    pub key: String,
    /// The slope of a line through all its runs, without the machine's drift.
    pub trend_pct_per_run: Option<f64>,
    pub steps: Vec<Step>,
    pub edited_at: Vec<usize>,
    /// All that changed in its source since the start, as an index in `diffs`.
    pub diff: Option<usize>,
    /// For each run, as measured; `None` where it has no time. The machine's row has its slowness, with 1 at the start.
    pub ms: Vec<Option<f32>>,
    /// The same, had the machine kept the speed that it had at the start.
    pub even_ms: Vec<Option<f32>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct MemoryTrend {
    #[serde(flatten)]
    pub change: Change,
    /// The run from which it has been a regression.
    pub since: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    /// The first run at the new level.
    pub run: usize,
    pub change_pct: f64,
    /// `edited`, `calls`, or empty where nothing else changed with it.
    pub cause: &'static str,
    /// An index in `diffs`.
    pub diff: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub label: String,
    pub base_run: usize,
    pub run: usize,
    pub base_program: String,
    pub program: String,
    pub diff: String,
}

/// One figure of the latest run, under a name that survives edits.
#[derive(Clone, Debug)]
pub struct Benchmark {
    pub name: String,
    pub label: String,
    pub ms: f64,
    /// Half the 95% interval that sampling leaves; 0 where every frame was timed.
    pub margin_ms: f64,
}
