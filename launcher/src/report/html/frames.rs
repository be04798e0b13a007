//! The page's frame times, phases, hitches and loading.

use fips_shim::wire::Nanos;
use serde::Serialize;

use super::{Figure, Ranks, short};
use crate::analysis::Analysis;
use crate::analysis::rows::{
    Bound, Cause, CauseKind, HitchCause, HitchRow, LoadingStretch, PhaseKind, PhaseRow, Report, Work,
};
use crate::report::words::{self, Parts, tag};

/// The page says how many more there are.
const MAX_HITCHES: usize = 2_000;
/// Of one hitch.
const MAX_PROGRAMS: usize = 200;

/// Its times are in microseconds.
#[derive(Serialize)]
pub struct Slice {
    first: u64,
    frames: u64,
    start: u64,
    end: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    mean: Option<u64>,
    /// Only where it has several frames.
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    busy: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    loading: bool,
    /// The frames that count in the rate: their number, and their mean and longest in nanoseconds.
    played: Option<[u64; 3]>,
    timed: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Phase {
    number: u32,
    kind: PhaseKind,
    first: u64,
    last: u64,
    start: f64,
    ms: f64,
    frame_ms: Figure,
    p99: Figure,
    gpu: Figure,
    hitches: u64,
    program: Option<usize>,
    program_ms: Figure,
    bound: Option<Bound>,
    busy_pct: Figure,
    headline: &'static str,
    reason: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hitch {
    frame: u64,
    start: f64,
    ms: Figure,
    usual: Figure,
    busy: Figure,
    is_idle: bool,
    causes: Vec<Text>,
    /// Only of the worst.
    work: Vec<Drawn>,
    program_count: usize,
}

/// A sentence that may name a program, by its rank.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Text {
    tag: &'static str,
    is_measured: bool,
    program: Option<usize>,
    #[serde(flatten)]
    parts: Parts,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Drawn {
    rank: usize,
    calls: u64,
    usual_calls: u64,
    ms: Figure,
}

pub fn slices(analysis: &Analysis) -> Vec<Slice> {
    let micros = |time: Nanos| time.0 / 1_000;
    let slices = analysis.report.slices.iter().map(|slice| {
        let busy = slice
            .busy
            .mean()
            .filter(|_| !slice.has_loading)
            .map(|busy| Nanos((busy.0 as f64 * analysis.kept.0) as u64));
        let [mean, max, busy] =
            [slice.lengths.mean(), slice.lengths.max().filter(|_| slice.frames > 1), busy].map(|time| time.map(micros));
        let [start, end] = [slice.start, slice.end].map(micros);
        Slice {
            first: slice.first_frame,
            frames: slice.frames,
            start,
            end,
            mean,
            max,
            busy,
            played: slice.played.mean().zip(slice.played.max()).map(|(mean, max)| [slice.played.count, mean.0, max.0]),
            timed: slice.busy.count,
            loading: slice.has_loading,
        }
    });
    slices.collect()
}

pub fn phases(report: &Report, ranks: &Ranks) -> Vec<Phase> {
    let phase = |row: &PhaseRow| Phase {
        number: row.phase,
        kind: row.kind,
        first: row.first_frame,
        last: row.last_frame(),
        start: row.start_ms,
        ms: row.ms,
        frame_ms: short(row.frame_ms),
        p99: short(row.p99_ms),
        gpu: short(row.gpu_busy_ms),
        hitches: row.hitches,
        program: ranks.get(&*row.program).copied(),
        program_ms: short(row.program_ms),
        bound: row.bound,
        busy_pct: short(row.gpu_busy_pct),
        headline: words::headline(row.bound),
        reason: words::reason(row.verdict(), Some(row.phase), &report.run),
    };
    report.phases.iter().map(phase).collect()
}

/// The greatest loss first.
pub fn hitches(report: &Report, ranks: &Ranks) -> Vec<Hitch> {
    let mut rows = Vec::from_iter(&report.hitches);
    rows.sort_by(|a, b| (b.ms - b.usual_ms).total_cmp(&(a.ms - a.usual_ms)));
    let rank = |id: &str| ranks.get(id).copied();
    let of_cause = |cause: &Cause| Text {
        tag: match cause.kind {
            CauseKind::FirstDraw => "first use",
            CauseKind::Readback => "readback",
            CauseKind::Wait => "wait",
            kind => tag(kind.into()),
        },
        is_measured: cause.ms.is_some(),
        program: cause.program.as_deref().and_then(rank),
        parts: words::cause_parts(cause),
    };
    let drawn = |work: &Work| {
        Some(Drawn { rank: rank(&work.program)?, calls: work.calls, usual_calls: work.usual_calls, ms: short(work.ms) })
    };
    let hitch = |row: &HitchRow| {
        let (worst, is_idle) =
            (report.run.findings.worst_frames.iter().find(|worst| worst.frame == row.frame), row.idle == 1);
        let (tag, is_measured) = (if is_idle { "idle" } else { tag(row.cause) }, row.cause_ms.is_some());
        let only = Text { tag, is_measured, program: rank(&row.program), parts: words::hitch_parts(row) };
        let only = Vec::from_iter((is_idle || is_measured || row.cause != HitchCause::Unknown).then_some(only));
        let work = worst.map_or(&[][..], |worst| &worst.work);
        Hitch {
            frame: row.frame,
            start: row.start_ms,
            ms: short(Some(row.ms)),
            usual: short(Some(row.usual_ms)),
            busy: short(worst.and_then(|worst| worst.gpu_busy_ms)),
            is_idle,
            causes: worst.map_or(only, |worst| worst.causes.iter().map(of_cause).collect()),
            work: work.iter().take(MAX_PROGRAMS).filter_map(drawn).collect(),
            program_count: work.len(),
        }
    };
    rows.into_iter().take(MAX_HITCHES).map(hitch).collect()
}

/// By stretch of `run.json`.
pub fn loading_causes(report: &Report, ranks: &Ranks) -> Vec<Text> {
    let cause = |stretch: &LoadingStretch| {
        let program = stretch.program.as_deref().and_then(|id| ranks.get(id).copied());
        Text { tag: "", is_measured: true, program, parts: words::loading_parts(stretch) }
    };
    report.run.loading.iter().flat_map(|loading| &loading.stretches).map(cause).collect()
}
