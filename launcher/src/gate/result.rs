//! What a comparison found. It is plain data: each output format shows it, and none works anything out.

use std::collections::BTreeMap;

pub use crate::stats::robust::Interval;
use fips_shim::wire::Stage;
use serde::Serialize;

use super::options::Metric;

/// The exit status where there is no result.
pub const CANNOT_COMPARE: u8 = 2;

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub outcome: Outcome,
    /// The outcome in a few sentences, with the next step. The first is the headline.
    pub summary: Vec<String>,
    pub metric: Metric,
    pub threshold_pct: f64,
    /// For all of the intervals together.
    pub confidence_pct: f64,
    /// The part of each run's first frames that typical times leave out. `None` for work, or a run with no series.
    pub warm_up_pct: Option<f64>,
    /// `None` when one run is checked against a budget.
    pub base: Option<Input>,
    pub new: Input,
    /// The frame, the drift, phases and hitches, then programs, slowest first and each followed by its stages.
    pub rows: Vec<Change>,
    /// The frame's wall time, the CPU's share of it, and the function that grew most. They are shown, and fail nothing.
    pub wall: Vec<WallTime>,
    pub edits: Vec<Edit>,
    pub budgets: Vec<Limit>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    /// Something looks worse, but noise or drift could explain it.
    Unclear,
    /// A regression, or a broken budget.
    Regression,
}

#[derive(Clone, Debug, Serialize)]
pub struct Input {
    pub path: String,
    pub runs: usize,
    /// In all of the runs.
    pub frames: Option<u64>,
    pub renderers: Vec<String>,
    /// Those of its first run.
    pub tags: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Frame,
    /// What the unchanged programs have in common: the machine's speed, unless everything really changed.
    Drift,
    /// The frame, in one phase of play.
    Phase,
    /// Those of one cause.
    Hitches,
    Memory,
    Program,
    Stage,
}

/// One figure, before and after.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub subject: Subject,
    /// The id on the new side, or that of a removed program. Empty for the frame and the drift.
    pub program: String,
    pub label: String,
    pub stage: Option<Stage>,
    pub presence: Presence,
    pub figure: Figure,
    /// As measured, so with any drift still in them.
    pub base: Option<f64>,
    pub new: Option<f64>,
    /// With drift taken out, where it is known.
    pub change: Option<Interval>,
    pub verdict: Verdict,
    pub remark: String,
    /// Where only a part of the run is slower. `base`, `new` and `change` are then of that part.
    pub part: Option<Part>,
    /// Whether more runs are unlikely to turn it into a regression.
    #[serde(skip)]
    pub settled: bool,
}

/// Some frames of the new side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Part {
    pub first_frame: u64,
    pub last_frame: u64,
    /// One frame in this many is slower; 1 for a stretch.
    pub every: u64,
    /// Milliseconds per frame over the whole run.
    pub base_mean: f64,
    pub new_mean: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct WallTime {
    /// `frame_ms` or `cpu_ms`; or `self_ms_per_frame`, of the function that the label names.
    pub figure: &'static str,
    pub label: String,
    pub base: f64,
    pub new: f64,
    pub measured_pct: Option<f64>,
    /// Whether it adds more than the threshold to the frame.
    pub grew: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Both,
    Edited,
    Added,
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Figure {
    #[serde(rename = "gpu_ms_per_frame")]
    Time,
    #[serde(rename = "calls_per_frame")]
    Calls,
    #[serde(rename = "invocations_per_frame")]
    Invocations,
    /// How many there are in a run.
    #[serde(rename = "hitches")]
    Hitches,
    /// What one of them adds to its frame.
    #[serde(rename = "hitch_ms")]
    HitchLength,
    #[serde(rename = "peak_memory_bytes")]
    PeakMemory,
    #[serde(rename = "memory_growth_bytes_per_frame")]
    MemoryGrowth,
    #[serde(rename = "upload_bytes_per_frame")]
    Uploads,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Regression,
    /// Above the threshold, but not significant.
    Unclear,
    Improvement,
    Ok,
    /// A side has no figure.
    Unknown,
}

/// Two programs with different ids that were taken for the same one.
#[derive(Clone, Debug, Serialize)]
pub struct Edit {
    pub base_program: String,
    pub program: String,
    pub label: String,
    pub matched_by: MatchedBy,
    /// A unified diff. Empty where a source was not saved.
    pub diff: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MatchedBy {
    Id,
    /// Only comments, white space or paths differ, so it is no edit.
    Code,
    Key,
    Label,
    Source,
    /// Each was the only one left, and they make as many calls.
    Elimination,
}

/// One limit of a budget, for one frame, program or scope.
#[derive(Clone, Debug, Serialize)]
pub struct Limit {
    /// `frame`, `program` or `scope`.
    pub target: &'static str,
    /// Empty for the frame and for a scope.
    pub program: String,
    /// A program's label, or a scope's path.
    pub label: String,
    pub figure: &'static str,
    pub limit: f64,
    pub value: f64,
    pub exceeded: bool,
}

impl Outcome {
    /// The exit status.
    pub fn status(self, strict: bool) -> u8 {
        u8::from(self == Self::Regression || strict && self == Self::Unclear)
    }
}

impl Change {
    pub fn of(subject: Subject, label: &str, figure: Figure) -> Self {
        Self {
            subject,
            program: String::new(),
            label: label.to_owned(),
            stage: None,
            presence: Presence::Both,
            figure,
            base: None,
            new: None,
            change: None,
            verdict: Verdict::Unknown,
            remark: String::new(),
            part: None,
            settled: true,
        }
    }

    /// The change from `base` to `new`, drift and all.
    pub fn measured_pct(&self) -> Option<f64> {
        Some(100.0 * (self.new? / self.base? - 1.0)).filter(|pct| pct.is_finite())
    }

    /// What its change adds to each frame that it is about.
    pub fn added_ms(&self) -> f64 {
        self.base.zip(self.change).map_or(0.0, |(base, change)| base * change.pct / 100.0)
    }

    pub fn placed(self, part: Part) -> Self {
        Self { part: Some(part), ..self.remarked(&part.place()) }
    }

    pub fn remarked(self, remark: &str) -> Self {
        let remarks = [self.remark.as_str(), remark].into_iter().filter(|remark| !remark.is_empty());
        Self { remark: Vec::from_iter(remarks).join(", "), ..self }
    }

    /// A stage's time only explains its program's verdict.
    pub fn gates(&self) -> bool {
        (self.subject, self.figure) != (Subject::Stage, Figure::Time)
    }

    /// Such as `water (p-0123456789ab), fragment stage`.
    pub fn title(&self) -> String {
        let name = titled(&self.label, &self.program);
        self.stage.map_or_else(|| name.clone(), |stage| format!("{name}, {} stage", stage.name()))
    }
}

impl Part {
    /// Such as `in frames 240 to 299`.
    pub fn place(&self) -> String {
        let Self { first_frame, last_frame, every, .. } = self;
        match every {
            1 => format!("in frames {first_frame} to {last_frame}"),
            _ => format!("in one frame in {every}, from frame {first_frame}"),
        }
    }
}

impl Limit {
    pub fn title(&self) -> String {
        match self.target {
            "frame" => "the frame".to_owned(),
            "scope" => format!("scope {}", self.label),
            _ => titled(&self.label, &self.program),
        }
    }
}

fn titled(label: &str, program: &str) -> String {
    match (label, program) {
        (name, "") | ("", name) => name.to_owned(),
        _ => format!("{label} ({program})"),
    }
}

/// The name that a unit variant has in JSON and CSV.
pub fn word(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}
