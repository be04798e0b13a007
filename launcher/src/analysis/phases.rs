//! Each phase's own figures, and what they say of the whole run.

use std::collections::BTreeMap;

use fips_shim::wire::Nanos;

use super::frame::{Class, Frame};
use super::frame_times::FrameTimeTotals;
use super::programs::{ProgramIndex, Programs};
use super::rows::{Bound, Loading, LoadingStretch, PhaseKind, PhaseRow, Verdict};

const MAX_STRETCHES: usize = 64;
/// Limits that differ by less are the same one.
const SAME_LIMIT: f64 = 0.05;
/// A limiter keeps its rate this well. A short phase may run faster, while the limiter makes up for loading.
const SAME_RATE_AS_LIMIT: f64 = 0.02;
/// A phase must take this many times as long as another to be called the slowest.
const SAME_RATE: f64 = 1.1;

#[derive(Default)]
pub struct PhaseTotals {
    class: Class,
    first_frame: u64,
    frames: u64,
    start: Nanos,
    end: Nanos,
    length: Nanos,
    frame_times: FrameTimeTotals,
    hitches: u64,
    compiles: u64,
    /// Once its scene has ended.
    pub verdict: Verdict,
    pub busy_ms: Option<f64>,
    /// Of loading, the program whose first use took longest. Of play, that with the most time. Each has that time in
    /// milliseconds, for play in one frame.
    pub slowest: Option<(ProgramIndex, f64)>,
    compile: Nanos,
    first_uses: (u64, Nanos),
}

impl PhaseTotals {
    pub fn add(&mut self, frame: &Frame, class: Class) {
        if self.frames == 0 {
            (self.class, self.first_frame, self.start) = (class, frame.number, frame.start);
        }
        (self.frames, self.length) = (self.frames + 1, self.length + frame.length().unwrap_or_default());
        self.end = self.end.max(frame.start + frame.duration.unwrap_or_default());
        self.frame_times.add(frame);
        self.hitches += u64::from(frame.standing.class == Class::Hitch);
        self.compiles += u64::from(frame.work.compile > Nanos::ZERO);
        if class == Class::Loading {
            self.compile += frame.work.compile;
            for &index in &frame.work.first_uses {
                let Some(timed) = frame.times().and_then(|times| times.programs.get(&index)) else { continue };
                self.first_uses = (self.first_uses.0 + 1, self.first_uses.1 + timed.time);
                let first = (index, timed.time.as_millis());
                self.slowest = self.slowest.filter(|slowest| slowest.1 >= first.1).or(Some(first));
            }
        }
    }

    pub fn row(&self, phase: u32, programs: &Programs) -> PhaseRow {
        let (spread, Verdict { bound, gpu_busy_pct, present_pct, limit_fps, headroom_pct }) =
            (self.frame_times.spread(), self.verdict);
        let slowest = self.slowest.filter(|_| self.class == Class::Play);
        PhaseRow {
            phase,
            kind: match self.class {
                Class::Loading => PhaseKind::Loading,
                Class::Idle => PhaseKind::Idle,
                Class::Play | Class::Hitch => PhaseKind::Play,
            },
            first_frame: self.first_frame,
            frames: self.frames,
            start_ms: self.start.as_millis(),
            ms: (self.end - self.start).as_millis(),
            frame_ms: spread.map(|spread| spread.mean),
            p99_ms: spread.map(|spread| spread.p99),
            gpu_busy_ms: self.busy_ms,
            bound,
            program: slowest.map(|(index, _)| programs.id(index).to_owned()).unwrap_or_default(),
            label: slowest.map(|(index, _)| programs.label(index).to_owned()).unwrap_or_default(),
            program_ms: slowest.map(|(_, ms)| ms),
            max_ms: spread.map(|spread| spread.max),
            hitches: self.hitches,
            gpu_busy_pct,
            present_pct,
            limit_fps,
            headroom_pct,
            compiles: Some(self.compiles),
        }
    }
}

/// A phase may be too short or too even to show its limiter. It has one all the same if it runs at a rate at which
/// another phase is held.
pub fn share_limits(phases: &mut [PhaseTotals]) {
    let held = phases.iter().filter_map(|phase| Some((phase.verdict.limit_fps?.round() as u32, phase.verdict)));
    let limits: BTreeMap<u32, Verdict> = held.collect();
    let is_open = |phase: &&mut PhaseTotals| matches!(phase.verdict.bound, None | Some(Bound::Cpu));
    for phase in phases.iter_mut().filter(is_open) {
        let Some((usual, busy)) = phase.frame_times.spread().zip(phase.verdict.gpu_busy_pct) else { continue };
        let is_same = |held: &&Verdict| {
            held.limit_fps.is_some_and(|fps| (-SAME_LIMIT..SAME_RATE_AS_LIMIT).contains(&(fps * usual.p50 / 1e3 - 1.0)))
        };
        if let Some(&Verdict { bound, limit_fps, .. }) = limits.values().find(is_same) {
            phase.verdict = Verdict { bound, limit_fps, headroom_pct: Some((100.0 - busy).max(0.0)), ..phase.verdict };
        }
    }
}

pub fn loading<'a>(phases: impl Iterator<Item = &'a PhaseTotals>, programs: &Programs) -> Loading {
    let mut all = Vec::from_iter(phases.filter(|phase| phase.class == Class::Loading));
    let (frames, length) =
        (all.iter().map(|phase| phase.frames).sum(), all.iter().map(|phase| phase.length).sum::<Nanos>());
    all.sort_by_key(|phase| std::cmp::Reverse(phase.length));
    let longest: BTreeMap<u64, &PhaseTotals> =
        all.iter().take(MAX_STRETCHES).map(|&phase| (phase.first_frame, phase)).collect();
    let stretch = |phase: &PhaseTotals| LoadingStretch {
        first_frame: phase.first_frame,
        frames: phase.frames,
        start_ms: phase.start.as_millis(),
        ms: phase.length.as_millis(),
        cause: String::new(),
        program: phase.slowest.map(|(index, _)| programs.id(index).to_owned()),
        compile_ms: phase.compile.as_millis(),
        first_uses: phase.first_uses.0,
        first_use_ms: phase.first_uses.1.as_millis(),
    };
    Loading { frames, ms: length.as_millis(), stretches: longest.into_values().map(stretch).collect() }
}

/// The verdict of all the phases that have one, or `None` if they differ. Its percentages are means over their time.
pub fn common_verdict(phases: &[&PhaseRow]) -> Option<Verdict> {
    let judged = Vec::from_iter(phases.iter().filter(|phase| phase.gpu_busy_pct.is_some()));
    let Some(first) = judged.first() else { return Some(Verdict::default()) };
    let agrees = |phase: &&&PhaseRow| {
        phase.bound == first.bound
            && phase.limit_fps.zip(first.limit_fps).is_none_or(|(a, b)| (a / b - 1.0).abs() < SAME_LIMIT)
    };
    let mean = |figure: fn(&PhaseRow) -> Option<f64>| {
        let sum: Option<f64> = judged.iter().map(|phase| Some(figure(phase)? * phase.ms)).sum();
        Some(sum? / judged.iter().map(|phase| phase.ms).sum::<f64>()).filter(|mean| mean.is_finite())
    };
    judged.iter().all(agrees).then(|| Verdict {
        bound: first.bound,
        gpu_busy_pct: mean(|phase| phase.gpu_busy_pct),
        present_pct: mean(|phase| phase.present_pct),
        limit_fps: mean(|phase| phase.limit_fps),
        headroom_pct: mean(|phase| phase.headroom_pct),
    })
}

/// The slowest phase of play that lasts: for a second, or for a tenth of all play if that is less. There is none unless
/// another phase is faster, or has another limit.
pub fn worst(phases: &[&PhaseRow]) -> Option<u32> {
    let play = Vec::from_iter(phases.iter().filter_map(|phase| Some((phase, phase.frame_ms?))));
    let least = (play.iter().map(|(phase, _)| phase.ms).sum::<f64>() / 10.0).min(1e3);
    let &(worst, ms) = play.iter().filter(|(phase, _)| phase.ms >= least).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let differs = play.iter().any(|&(_, other)| ms > other * SAME_RATE) || common_verdict(phases).is_none();
    differs.then_some(worst.phase)
}
