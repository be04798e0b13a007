//! A frame whose records are still arriving.

use std::collections::BTreeMap;

use fips_shim::wire::{Loss, Nanos, Role};

use crate::profile::{Counts, Frame, FrameTimes, TimedSpan, Union};

/// A frame's totals take in all its spans, but only this many are kept one by one.
pub const MAX_SPANS: usize = 1 << 20;
/// Call counts are added up by key once a list is this long, as it gets in a run that never presents.
const LONG_LIST: usize = 1 << 17;
/// A run with no present call is cut off with a few results in flight. It still counts as measured above this.
const WHOLE_RUN_COVERAGE: f64 = 0.99;

#[derive(Default)]
pub struct OpenFrame {
    pub work: Counts,
    /// Whether it began inside the window, which decides for work that never gets a frame's number.
    pub counts: bool,
    /// Set by the present call: the frame's own fields.
    pub end: Option<Frame>,
    pub pid: u32,
    pub context: u32,
    timing: FrameTimes,
    intervals: Union,
    /// Time that the clock could not place, and that so overlaps nothing.
    unplaced: Option<Nanos>,
    first_start: Option<Nanos>,
    timed_calls: u64,
    lost_calls: u64,
}

impl OpenFrame {
    pub fn new(pid: u32, counts: bool) -> Self {
        Self { pid, counts, ..Self::default() }
    }

    /// `start` is on the process's clock, and `span.start` counts from the start of the run.
    pub fn add_span(&mut self, span: TimedSpan, start: Nanos, calls: u32) {
        self.timed_calls += u64::from(calls);
        let (time, methods) = self.timing.programs.entry(span.program).or_default();
        *time += span.duration;
        *methods |= 1 << span.method as u8;
        // Without start times, a scope begins when the work before it is done.
        let begins = if span.method.places_spans() {
            self.intervals.add(start, span.duration);
            start
        } else {
            let before = self.unplaced.unwrap_or_default();
            self.unplaced = Some(before + span.duration);
            self.first_start.unwrap_or(start) + before
        };
        self.first_start = Some(self.first_start.map_or(begins, |first| first.min(begins)));
        let (time, first) = self.timing.scopes.entry(span.scope).or_insert((Nanos::ZERO, begins));
        (*time, *first) = (*time + span.duration, begins.min(*first));
        if self.timing.spans.len() < MAX_SPANS {
            self.timing.spans.push(span);
        }
    }

    pub fn add_busy(&mut self, start: Nanos, duration: Nanos) {
        self.intervals.add(start, duration);
    }

    pub fn add_loss(&mut self, reason: Loss, samples: u64, calls: u64) {
        *self.work.losses.entry(reason).or_default() += samples;
        self.lost_calls += calls;
    }

    pub fn keep_lists_short(&mut self) {
        fn add_up<K: Ord + Copy>(list: &mut Vec<(K, u64)>) {
            if list.len() > LONG_LIST {
                let mut sums = BTreeMap::<K, u64>::new();
                list.drain(..).for_each(|(key, calls)| *sums.entry(key).or_default() += calls);
                list.extend(sums);
            }
        }
        add_up(&mut self.work.program_calls);
        add_up(&mut self.work.scope_calls);
        add_up(&mut self.work.context_calls);
    }

    fn weight(&self) -> u32 {
        self.end.as_ref().map_or(0, |frame| frame.role.weight())
    }

    /// Whether nothing more is expected for it.
    pub fn is_settled(&self) -> bool {
        self.weight() == 0 || self.timed_calls + self.lost_calls >= self.work.calls
    }

    pub fn into_frame(mut self) -> Option<Frame> {
        if !self.is_settled() {
            self.add_loss(Loss::NeverArrived, 1, 0);
        }
        let (weight, frame) = (self.weight(), self.end.take()?);
        let is_measured = weight > 0 && self.timed_calls == self.work.calls;
        Some(self.fill(frame, weight, is_measured))
    }

    /// The one frame of a run with no present call.
    pub fn into_whole_run(mut self) -> Frame {
        if self.timed_calls > 0 && self.timed_calls + self.lost_calls < self.work.calls {
            self.add_loss(Loss::NeverArrived, 1, 0);
        }
        let start = self.timing.spans.first().map_or(Nanos::ZERO, |span| span.start);
        let is_measured = self.timed_calls as f64 >= WHOLE_RUN_COVERAGE * self.work.calls as f64;
        let frame =
            Frame { pid: self.pid, context: self.context, start, role: Role::Timed { weight: 1 }, ..Frame::default() };
        self.fill(frame, 1, is_measured)
    }

    fn fill(mut self, frame: Frame, weight: u32, is_measured: bool) -> Frame {
        let first_start = self.first_start.unwrap_or_default();
        self.timing.scopes.values_mut().for_each(|(_, begins)| *begins = *begins - first_start);
        let busy = self.intervals.length() + self.unplaced.unwrap_or_default();
        let extent = self.unplaced.is_none().then(|| self.intervals.extent());
        let timing = is_measured.then_some(FrameTimes { weight, busy, extent, ..self.timing });
        Frame { work: self.work, timing, ..frame }
    }

    /// Joins the work of two frames that were never presented.
    pub fn merge(&mut self, other: Self) {
        if self.work.calls == 0 {
            (self.pid, self.context) = (other.pid, other.context);
        }
        let (work, more) = (&mut self.work, other.work);
        work.program_calls.extend(more.program_calls);
        work.scope_calls.extend(more.scope_calls);
        work.context_calls.extend(more.context_calls);
        work.calls += more.calls;
        work.compile += more.compile;
        more.losses.into_iter().for_each(|(reason, samples)| *work.losses.entry(reason).or_default() += samples);
        more.samples.stages.iter().for_each(|(&key, amount)| work.samples.stages.entry(key).or_default().add(amount));
        more.samples
            .counters
            .iter()
            .for_each(|(&key, amount)| work.samples.counters.entry(key).or_default().add(amount));
        self.keep_lists_short();
        for (program, (time, methods)) in other.timing.programs {
            let total = self.timing.programs.entry(program).or_default();
            *total = (total.0 + time, total.1 | methods);
        }
        for (scope, (time, begins)) in other.timing.scopes {
            let total = self.timing.scopes.entry(scope).or_insert((Nanos::ZERO, begins));
            *total = (total.0 + time, total.1.min(begins));
        }
        let room = MAX_SPANS - self.timing.spans.len();
        self.timing.spans.extend(other.timing.spans.into_iter().take(room));
        self.intervals.merge(other.intervals);
        self.unplaced = self.unplaced.into_iter().chain(other.unplaced).reduce(|a, b| a + b);
        self.first_start = self.first_start.into_iter().chain(other.first_start).min();
        self.timed_calls += other.timed_calls;
        self.lost_calls += other.lost_calls;
    }
}
