//! One finished frame, in the run's own indices rather than one process's keys.

use std::collections::BTreeMap;

use fips_shim::wire::{Loss, Measure, Method, Nanos, Role, Stage};

use super::rows::FrameRow;
use super::{CounterIndex, ProgramIndex, ScopeIndex};

#[derive(Default)]
pub struct Frame {
    /// Counts the run's presents from 0, skipped ones included.
    pub number: u64,
    pub pid: u32,
    pub context: u32,
    /// From the start of the run.
    pub start: Nanos,
    /// `None` in a run with no present call.
    pub duration: Option<Nanos>,
    pub present: Option<Nanos>,
    pub role: Role,
    /// Whether it is its context's first.
    pub is_first: bool,
    /// The time that fips spent in it repeating draws and reading results.
    pub overhead: Nanos,
    /// Set by [`Router`](super::route::Router).
    pub class: Class,
    pub work: Counts,
    /// `None` unless every call has a time.
    pub timing: Option<FrameTimes>,
}

/// What a frame's length says about the game.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Class {
    Loading,
    /// Play, as it goes in this run's usual frames.
    #[default]
    Usual,
    /// Play, made slower than the frames around it by fips.
    Slowed,
}

/// What is known of calls whether or not they were timed. An index may appear more than once in a list.
#[derive(Default)]
pub struct Counts {
    pub program_calls: Vec<(ProgramIndex, u64)>,
    pub scope_calls: Vec<(ScopeIndex, u64)>,
    /// By index in [`Profile::contexts`](super::Profile::contexts).
    pub context_calls: Vec<(usize, u64)>,
    pub calls: u64,
    /// Time spent compiling and linking shaders.
    pub compile: Nanos,
    pub losses: BTreeMap<Loss, u64>,
    pub samples: Samples,
}

/// Sums of stage and counter samples.
#[derive(Default)]
pub struct Samples {
    pub stages: BTreeMap<(ProgramIndex, Stage, Measure), Amount>,
    pub counters: BTreeMap<(ProgramIndex, CounterIndex), Amount>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Amount {
    pub calls: f64,
    pub value: f64,
    pub weight: f64,
    pub weighted_value: f64,
}

impl Amount {
    /// Values that no counter could give are left out.
    pub fn add_sample(&mut self, calls: u32, value: f64, weight: f64) {
        if value.is_finite() && weight.is_finite() && weight >= 0.0 {
            self.add(&Self { calls: calls.into(), value, weight, weighted_value: value * weight });
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.value += other.value;
        self.weight += other.weight;
        self.weighted_value += other.weighted_value;
    }

    /// Samples taken in different frames are comparable once divided by the calls that they cover.
    pub fn per_call(&self) -> Option<f64> {
        (self.calls > 0.0).then(|| self.value / self.calls)
    }

    pub fn coverage_pct(&self, all_calls: u64) -> f64 {
        (100.0 * self.calls / all_calls as f64).min(100.0)
    }
}

#[derive(Default)]
pub struct FrameTimes {
    /// How many frames this one stands for.
    pub weight: u32,
    /// The union of the frame's intervals.
    pub busy: Nanos,
    /// From its earliest start to its latest end, where the clock gives those.
    pub extent: Option<Nanos>,
    /// Each program's time, and the set of methods behind it, as bits by index in [`Method::ALL`].
    pub programs: BTreeMap<ProgramIndex, (Nanos, u8)>,
    /// Each scope's own time, and when that first began, counted from the frame's first work.
    pub scopes: BTreeMap<ScopeIndex, (Nanos, Nanos)>,
    /// In each context's order of calls. A frame with very many keeps only the first ones.
    pub spans: Vec<TimedSpan>,
}

impl FrameTimes {
    pub fn weighted(&self, time: Nanos) -> f64 {
        time.0 as f64 * f64::from(self.weight)
    }
}

#[derive(Clone, Copy)]
pub struct TimedSpan {
    pub context: u32,
    pub program: ProgramIndex,
    pub scope: ScopeIndex,
    /// An index in [`Programs::call_names`](super::Programs::call_names).
    pub call: u16,
    /// From the start of the run. See [`Method::places_spans`].
    pub start: Nanos,
    pub duration: Nanos,
    pub method: Method,
}

impl Frame {
    /// Its duration, less the time that fips spent repeating draws and reading results.
    pub fn length(&self) -> Option<Nanos> {
        self.duration.map(|duration| duration - self.overhead)
    }

    pub fn row(&self) -> FrameRow {
        FrameRow {
            frame: self.number,
            pid: self.pid,
            context: self.context,
            start_ms: self.start.as_millis(),
            frame_ms: self.duration.map(Nanos::as_millis),
            gpu_busy_ms: self.timing.as_ref().map(|timing| timing.busy.as_millis()),
            gpu_span_ms: self.timing.as_ref().and_then(|timing| timing.extent).map(Nanos::as_millis),
            calls: self.work.calls,
            present_ms: self.present.map(Nanos::as_millis),
            compile_ms: Some(self.work.compile.as_millis()),
        }
    }
}
