//! What the figures add up to, as values. `report::words` makes their text.

use std::sync::Arc;

use fips_shim::wire::Loss;
use serde::{Deserialize, Serialize};

use crate::capture::Cut;
use crate::capture::stacks::State;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    /// This and the four percentages and rates are the [`Verdict`] of the whole run, where its phases agree.
    pub bound: Option<Bound>,
    /// The evidence in words; empty where there is too little.
    pub reason: String,
    pub gpu_busy_pct: Option<f64>,
    pub present_pct: Option<f64>,
    pub limit_fps: Option<f64>,
    pub headroom_pct: Option<f64>,
    pub phases_differ: bool,
    /// Of several phases of play, the slowest that lasts.
    pub worst_phase: Option<u32>,
    pub hitches: u64,
    /// The worst of the hitches, worst first.
    pub worst_frames: Vec<WorstFrame>,
    /// The greatest loss first.
    pub hitch_groups: Vec<HitchGroup>,
    /// The longest phases of play that have enough samples, in order.
    pub cpu_phases: Vec<CpuPhase>,
}

/// Hitches with one cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HitchGroup {
    pub cause: HitchCause,
    /// Either may be empty.
    pub function: String,
    pub label: String,
    pub count: u64,
    pub lost_ms: f64,
    pub worst_frame: u64,
    /// Only if they come regularly.
    pub period_ms: Option<f64>,
    pub period_frames: Option<f64>,
}

/// What the thread that ends frames does in a mean frame of one phase.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CpuPhase {
    pub phase: u32,
    pub frames: u64,
    pub samples: u64,
    pub frame_ms: f64,
    pub calls_per_frame: f64,
    /// It runs outside the driver and inside, is blocked, and waits for a core.
    pub game_ms: f64,
    pub driver_ms: f64,
    pub wait_ms: f64,
    pub queued_ms: f64,
    /// It runs in code whose stack reaches neither the game nor the driver, as that of a JIT compiler may not.
    pub unplaced_ms: f64,
    /// The part of all those that it spends in presents, finishes and readbacks.
    pub sync_ms: f64,
    /// The costliest first.
    pub functions: Vec<CpuFunction>,
}

/// A row of `functions.csv`, for one phase.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CpuFunction {
    pub place: Place,
    pub self_ms: f64,
    pub driver_ms: f64,
    pub wait_ms: f64,
    pub total_ms: f64,
}

/// A line in a function of the game's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub function: String,
    pub file: String,
    pub line: Option<u32>,
    /// From the outermost function, parted by `;`. Of the files, only `hitches.csv` has it.
    #[serde(skip)]
    pub stack: Arc<str>,
}

/// What another thread did while the frame's thread waited for a lock.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OtherThread {
    pub thread: String,
    pub holds_lock: bool,
    pub state: State,
    pub function: Option<String>,
}

/// What sets the pace of usual frames.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Verdict {
    /// `None` where the evidence is mixed, or too little.
    pub bound: Option<Bound>,
    /// The parts of a frame in which the GPU is busy, and the game presents. The first is `None` where there is too little.
    pub gpu_busy_pct: Option<f64>,
    pub present_pct: Option<f64>,
    /// Under a limiter or vsync: its rate, and the part of a frame that drawing leaves free.
    pub limit_fps: Option<f64>,
    pub headroom_pct: Option<f64>,
}

impl From<Verdict> for Findings {
    fn from(Verdict { bound, gpu_busy_pct, present_pct, limit_fps, headroom_pct }: Verdict) -> Self {
        Self { bound, gpu_busy_pct, present_pct, limit_fps, headroom_pct, ..Self::default() }
    }
}

impl Findings {
    pub fn verdict(&self) -> Verdict {
        let Self { bound, gpu_busy_pct, present_pct, limit_fps, headroom_pct, .. } = *self;
        Verdict { bound, gpu_busy_pct, present_pct, limit_fps, headroom_pct }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Gpu,
    Cpu,
    Vsync,
    /// A steady rate, with the wait outside the present call.
    Cap,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PhaseKind {
    Play,
    Loading,
    Idle,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorstFrame {
    pub frame: u64,
    pub start_ms: f64,
    /// Without what fips added to it.
    pub frame_ms: f64,
    /// The median of its neighbours.
    pub usual_ms: f64,
    pub gpu_busy_ms: Option<f64>,
    pub causes: Vec<Cause>,
    /// Only in a report that was made from its capture.
    #[serde(skip)]
    pub work: Vec<Work>,
}

/// What one program did in one frame.
#[derive(Clone, Debug)]
pub struct Work {
    pub program: String,
    pub calls: u64,
    pub usual_calls: u64,
    pub ms: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    pub kind: CauseKind,
    pub program: Option<String>,
    pub label: Option<String>,
    /// `None` in an untimed frame, where unusual calls are the only evidence.
    pub ms: Option<f64>,
    pub usual_ms: Option<f64>,
    pub calls: Option<u64>,
    pub text: String,
    pub place: Option<Place>,
    /// Whether the time went in the driver, which `place` had called.
    pub is_in_driver: bool,
    pub other: Option<OtherThread>,
    /// Of a wait for a core: whether the game's own threads ran too little to have taken it.
    pub is_other_process: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CauseKind {
    Compile,
    FirstDraw,
    Upload,
    Readback,
    #[default]
    Spike,
    Present,
    /// A wait for the GPU.
    Sync,
    /// The rest are what the frame's thread did.
    Cpu,
    Lock,
    Io,
    Sleep,
    /// It was ready to run, and had no core.
    Scheduler,
    /// By a signal or a debugger.
    Stopped,
    /// It was blocked, and no sample shows by what.
    Wait,
}

/// The coarser causes of `hitches.csv`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HitchCause {
    Gpu,
    Compile,
    Upload,
    Sync,
    Present,
    Cpu,
    Lock,
    Io,
    Sleep,
    Scheduler,
    /// Also one that only a later fips knows.
    #[serde(other)]
    Unknown,
}

impl From<CauseKind> for HitchCause {
    fn from(kind: CauseKind) -> Self {
        match kind {
            CauseKind::FirstDraw | CauseKind::Spike => Self::Gpu,
            CauseKind::Compile => Self::Compile,
            CauseKind::Upload => Self::Upload,
            CauseKind::Readback | CauseKind::Sync => Self::Sync,
            CauseKind::Present => Self::Present,
            CauseKind::Cpu => Self::Cpu,
            CauseKind::Lock => Self::Lock,
            CauseKind::Io => Self::Io,
            CauseKind::Sleep => Self::Sleep,
            CauseKind::Scheduler | CauseKind::Stopped => Self::Scheduler,
            CauseKind::Wait => Self::Unknown,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Loading {
    pub frames: u64,
    pub ms: f64,
    /// The longest of them, in order.
    pub stretches: Vec<LoadingStretch>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoadingStretch {
    pub first_frame: u64,
    pub frames: u64,
    pub start_ms: f64,
    pub ms: f64,
    /// Empty if the data shows none.
    pub cause: String,
    /// The one whose first use took longest.
    pub program: Option<String>,
    pub compile_ms: f64,
    pub first_uses: u64,
    pub first_use_ms: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stall {
    /// The frame that was awaited.
    pub frame: u64,
    pub start_ms: f64,
    pub ms: f64,
    /// Whether that frame came.
    pub ended: bool,
    /// The program in flight, if the game was waiting for the GPU.
    pub program: Option<String>,
    pub label: Option<String>,
}

/// Something that the figures leave out. Each becomes a warning.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// With the number of samples.
    Lost(Loss, u64),
    UntimedPhase(u32),
    /// The label of one, and the number of others.
    UntimedPrograms(String, usize),
    Cut(Cut),
    /// With the number of bytes.
    Damaged(u64),
    UnknownEntries(u64),
}
