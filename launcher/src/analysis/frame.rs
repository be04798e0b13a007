//! One finished frame, in the run's own indices rather than one process's keys.

use std::collections::BTreeMap;

use fips_shim::wire::experiments::{Difference, Refusal, Step, TrialKey};
use fips_shim::wire::{Loss, Measure, Method, Nanos, Role, Stage};

use super::counters::CounterIndex;
use super::programs::ProgramIndex;
use super::scopes::ScopeIndex;
use crate::capture::memory::Changes;
use crate::capture::stacks::Sample;

#[derive(Default)]
pub struct Frame {
    /// Counts its process's frames from 0, skipped ones included.
    pub number: u64,
    /// Its process's index in the collector.
    pub process: usize,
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
    /// These six are as in [`fips_shim::wire::Frame`], but moments count from the start of the run.
    pub overhead: Nanos,
    pub backlog: Nanos,
    pub waited: Nanos,
    pub cpu: Option<Nanos>,
    pub first_call: Option<Nanos>,
    pub last_wait: Option<Nanos>,
    /// The CPU time of the thread that ended it.
    pub ran: Option<Nanos>,
    /// The samples of its process's threads, whose moments count from the start of the run.
    pub stacks: Vec<Sample>,
    /// If fips looked while it was overdue: the programs that it may have been waiting for, with their calls.
    pub in_flight: Vec<(ProgramIndex, u64)>,
    /// Set from the [`Timeline`](super::timeline::Timeline).
    pub standing: Standing,
    pub work: Counts,
    pub memory: FrameMemory,
    /// `None` unless every call has a time.
    pub timing: Option<FrameTimes>,
    /// The times that there are, if some calls have none.
    pub partial: Option<FrameTimes>,
    pub aside: Option<Box<TrialResults>>,
}

#[derive(Default)]
pub struct FrameMemory {
    /// Held at its end.
    pub bytes: Option<u64>,
    pub uploaded: Option<u64>,
    /// Those of frames that were skipped come with the first that was not.
    pub changes: Option<Box<Changes>>,
}

/// What was measured in a frame for pictures or experiments. To every other figure, such a frame is a paused one.
#[derive(Default)]
pub struct TrialResults {
    pub length: Nanos,
    pub times: BTreeMap<ProgramIndex, Timed>,
    pub samples: Samples,
    pub steps: Vec<Step>,
    pub refusals: Vec<(TrialKey, Refusal)>,
    pub differences: Vec<(TrialKey, Difference)>,
}

/// How a frame stands among those around it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    pub class: Class,
    /// Whether fips made it slower than it would have been.
    pub is_slowed: bool,
    /// Whether it took much longer than usual, even if too little for a hitch.
    pub is_late: bool,
    /// What it took, or if fips slowed it, what it would have taken.
    pub length: Nanos,
    pub usual: Nanos,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Class {
    Loading,
    /// A long gap, in which the game did nothing.
    Idle,
    #[default]
    Play,
    /// Play, and late enough to be seen.
    Hitch,
}

impl Standing {
    pub fn is_play(&self) -> bool {
        matches!(self.class, Class::Play | Class::Hitch)
    }

    /// By how much it was late.
    pub fn lost(&self) -> Nanos {
        if self.is_late { self.length - self.usual } else { Nanos::ZERO }
    }
}

/// What is known of calls whether or not they were timed. In a finished frame, the lists are sorted and have an index once.
#[derive(Default)]
pub struct Counts {
    pub program_calls: Vec<(ProgramIndex, u64)>,
    pub scope_calls: Vec<(ScopeIndex, u64)>,
    /// By index in [`Catalog::contexts`](super::Catalog::contexts).
    pub context_calls: Vec<(usize, u64)>,
    pub calls: u64,
    /// The programs that its process had not used before.
    pub first_uses: Vec<ProgramIndex>,
    /// Time spent compiling and linking shaders.
    pub compile: Nanos,
    /// Time in which a thread that only paces the game waited for the display.
    pub refresh_wait: Nanos,
    pub losses: BTreeMap<Loss, u64>,
    pub samples: Samples,
}

impl Counts {
    /// Leaves the lists unsorted.
    pub(super) fn merge(&mut self, more: Self) {
        self.program_calls.extend(more.program_calls);
        self.scope_calls.extend(more.scope_calls);
        self.context_calls.extend(more.context_calls);
        self.first_uses.extend(more.first_uses);
        self.calls += more.calls;
        self.compile += more.compile;
        self.refresh_wait += more.refresh_wait;
        more.losses.into_iter().for_each(|(reason, samples)| *self.losses.entry(reason).or_default() += samples);
        let samples = &mut self.samples;
        more.samples.stages.iter().for_each(|(&key, amount)| samples.stages.entry(key).or_default().add(amount));
        more.samples.counters.iter().for_each(|(&key, amount)| samples.counters.entry(key).or_default().add(amount));
    }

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

    pub fn in_scope(span: &TimedSpan) -> Self {
        Self { calls: span.program.shown_calls(span.calls.into()), ..Self::of(span) }
    }

    pub fn add(&mut self, other: &Self) {
        if self.spans == 0 || other.start < self.start {
            (self.start, self.scope) = (other.start, other.scope);
        }
        (self.time, self.wait) = (self.time + other.time, self.wait + other.wait);
        (self.calls, self.spans) = (self.calls + other.calls, self.spans + other.spans);
        self.methods |= other.methods;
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
    pub fn set_aside(&mut self, mut aside: Box<TrialResults>) {
        aside.length = self.length().unwrap_or_default();
        aside.times = self.partial.take().map(|times| times.programs).unwrap_or_default();
        aside.samples = std::mem::take(&mut self.work.samples);
        (self.ran, self.stacks) = Default::default();
        (self.role, self.duration, self.present, self.aside) = (Role::Paused, None, None, Some(aside));
    }

    pub fn times(&self) -> Option<&FrameTimes> {
        self.timing.as_ref().or(self.partial.as_ref())
    }

    /// Its duration, less the time that fips itself took.
    pub fn length(&self) -> Option<Nanos> {
        self.duration.map(|duration| duration - self.overhead)
    }

    /// What it counts for in the rate and the frame times.
    pub fn play_length(&self) -> Option<Nanos> {
        self.duration.filter(|_| self.standing.is_play()).map(|_| self.standing.length)
    }

    /// The same, unless that is an estimate for a frame that fips slowed and that was not late.
    pub fn shown_length(&self) -> Option<Nanos> {
        self.play_length().filter(|_| !self.standing.is_slowed || self.standing.is_late)
    }
}
