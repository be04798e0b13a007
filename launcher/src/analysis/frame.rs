//! One finished frame, in the run's own indices rather than one process's keys.

use std::collections::BTreeMap;

use fips_shim::wire::experiments::{Difference, Refusal, Step, TrialKey};
use fips_shim::wire::{Loss, Measure, Method, Nanos, Role, Stage};

use super::estimate::{Cost, Sample};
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
    /// `None` in a run with no present call, and in a frame that was set aside.
    pub duration: Option<Nanos>,
    pub present: Option<Nanos>,
    pub role: Role,
    /// Whether it is its context's first.
    pub is_first: bool,
    /// These four are as in [`fips_shim::wire::Frame`], but moments count from the start of the run.
    pub overhead: Nanos,
    pub backlog: Nanos,
    pub first_call: Option<Nanos>,
    pub last_wait: Option<Nanos>,
    /// What the process was waiting for, if the launcher looked while the frame was overdue.
    pub in_flight: Option<ProgramIndex>,
    /// Set by [`Router`](super::route::Router).
    pub class: Class,
    /// The length of the frames of play around it.
    pub usual: Option<Nanos>,
    pub work: Counts,
    /// `None` unless every call has a time.
    pub timing: Option<FrameTimes>,
    /// The times that there are, if some calls have none.
    pub partial: Option<FrameTimes>,
    pub aside: Option<Box<Aside>>,
}

/// What was measured in a frame for pictures or experiments. To every other figure, such a frame is a paused one.
#[derive(Default)]
pub struct Aside {
    pub length: Nanos,
    pub times: BTreeMap<ProgramIndex, Timed>,
    pub samples: Samples,
    pub steps: Vec<Step>,
    pub refusals: Vec<(TrialKey, Refusal)>,
    pub differences: Vec<(TrialKey, Difference)>,
}

/// Nobody sees a frame that is late by less.
pub const MIN_LOSS: Nanos = Nanos::from_millis(4);

pub fn is_late(length: Nanos, usual: Nanos) -> bool {
    length - usual >= MIN_LOSS.max(Nanos(usual.0 / 4 * 3))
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

/// What is known of calls whether or not they were timed. In a finished frame, the lists are sorted and have an index once.
#[derive(Default)]
pub struct Counts {
    pub program_calls: Vec<(ProgramIndex, u64)>,
    pub scope_calls: Vec<(ScopeIndex, u64)>,
    /// By index in [`Profile::contexts`](super::Profile::contexts).
    pub context_calls: Vec<(usize, u64)>,
    pub calls: u64,
    /// The programs that its process had not used before.
    pub first_uses: Vec<ProgramIndex>,
    /// Time spent compiling and linking shaders.
    pub compile: Nanos,
    pub losses: BTreeMap<Loss, u64>,
    pub samples: Samples,
}

impl Counts {
    pub fn calls_of(&self, program: ProgramIndex) -> u64 {
        self.program_calls.binary_search_by_key(&program, |entry| entry.0).map_or(0, |at| self.program_calls[at].1)
    }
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
    pub programs: BTreeMap<ProgramIndex, Timed>,
    /// Without the scopes inside them.
    pub scopes: BTreeMap<ScopeIndex, Timed>,
    /// In each context's order of calls. A frame with very many keeps only the first ones.
    pub spans: Vec<TimedSpan>,
}

/// What each further call adds to the cost of timing a span, whose calls no longer overlap with earlier rasterizing.
/// The value is fitted to OpenArena.
const CALL_WEIGHT: f64 = 0.4;

/// The sum of some spans.
#[derive(Clone, Copy, Default)]
pub struct Timed {
    pub time: Nanos,
    pub calls: u64,
    pub spans: u64,
    pub wait: Nanos,
    /// The methods behind it, as bits by index in [`Method::ALL`].
    pub methods: u8,
    /// When it first began, counted from the frame's first work, and in which scope.
    pub start: Nanos,
    pub scope: ScopeIndex,
}

impl Timed {
    pub fn of(span: &TimedSpan) -> Self {
        let TimedSpan { duration: time, wait, start, scope, .. } = *span;
        Self { time, calls: span.calls.into(), spans: 1, wait, methods: 1 << span.method as u8, start, scope }
    }

    pub fn add(&mut self, other: &Self) {
        if self.spans == 0 || other.start < self.start {
            (self.start, self.scope) = (other.start, other.scope);
        }
        (self.time, self.wait) = (self.time + other.time, self.wait + other.wait);
        (self.calls, self.spans) = (self.calls + other.calls, self.spans + other.spans);
        self.methods |= other.methods;
    }

    pub(super) fn sample(&self) -> Sample {
        let cost = Cost {
            value: self.time.0 as f64,
            spans: self.spans as f64 + CALL_WEIGHT * (self.calls as f64 - self.spans as f64),
            wait: self.wait.0 as f64,
        };
        Sample { calls: self.calls as f64, cost }
    }
}

impl FrameTimes {
    pub fn sum(&self) -> Nanos {
        self.programs.values().map(|timed| timed.time).sum()
    }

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
    pub wait: Nanos,
    pub calls: u32,
    pub method: Method,
}

impl Frame {
    /// Moves all but its counts into `aside`.
    pub fn set_aside(&mut self, mut aside: Box<Aside>) {
        aside.length = self.length().unwrap_or_default();
        aside.times = self.partial.take().map(|times| times.programs).unwrap_or_default();
        aside.samples = std::mem::take(&mut self.work.samples);
        (self.role, self.duration, self.present, self.aside) = (Role::Paused, None, None, Some(aside));
    }

    pub fn times(&self) -> Option<&FrameTimes> {
        self.timing.as_ref().or(self.partial.as_ref())
    }

    /// Whether timing may have changed its length.
    pub fn is_timed(&self) -> bool {
        self.role.is_timed() || self.class == Class::Slowed
    }

    /// Its duration, less the time that fips itself took.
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
            loading: Some(u8::from(self.class == Class::Loading)),
        }
    }
}
