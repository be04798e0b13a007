//! A frame whose records are still arriving.

use std::cmp::Reverse;

use fips_shim::wire::{self, Loss, Nanos, Role};

use crate::analysis::frame::{Counts, Frame, FrameTimes, Timed, TimedSpan, TrialResults};
use crate::analysis::intervals::Union;
use crate::analysis::programs::ProgramIndex;
use crate::capture::memory::Changes;
use crate::capture::stacks::Sample;

/// A frame's totals take in all its spans, but only this many are kept one by one.
pub const MAX_SPANS: usize = 1 << 20;
/// Call counts are added up by key once a list is this long, as it gets in a run that never presents.
const LONG_LIST: usize = 1 << 18;
/// A run with no present call is cut off with a few results in flight. It still counts as measured above this.
const WHOLE_RUN_COVERAGE: f64 = 0.99;
/// Of one frame, and of those that are yet to end.
pub const MAX_SAMPLES: usize = 1 << 16;
const MAX_IN_FLIGHT: usize = 256;
/// What a frame with nothing in it takes, in the units of [`OpenFrame::size`].
const EMPTY_SIZE: usize = 16;

/// Its moments are on the clock of the records.
#[derive(Default)]
pub struct OpenFrame {
    pub work: Counts,
    pub end: Option<wire::Frame>,
    /// These three are as in [`Frame`].
    pub is_first: bool,
    pub in_flight: Vec<(ProgramIndex, u64)>,
    pub context: u32,
    pub ran: Option<Nanos>,
    pub stacks: Vec<Sample>,
    pub memory: Option<Box<Changes>>,
    aside: Option<Box<TrialResults>>,
    timing: FrameTimes,
    intervals: Union,
    /// Time that the clock could not place, and that so overlaps nothing.
    unplaced: Option<Nanos>,
    first_start: Option<Nanos>,
    /// The calls that the shim has timed, and those of them whose span or loss has come.
    pub awaited_calls: u64,
    timed_calls: u64,
    lost_calls: u64,
}

impl OpenFrame {
    /// How many things it holds, each of some 50 bytes.
    pub fn size(&self) -> usize {
        let (work, timing) = (&self.work, &self.timing);
        let counts = work.program_calls.len() + work.scope_calls.len() + work.context_calls.len();
        let times = timing.spans.len() + timing.programs.len() + timing.scopes.len() + self.intervals.count();
        EMPTY_SIZE
            + (counts + self.in_flight.len()) / 3
            + times
            + self.memory.as_ref().map_or(0, |changes| changes.levels.len())
            + work.samples.stages.len()
            + work.samples.counters.len()
    }

    pub fn add_span(&mut self, span: TimedSpan) {
        self.timed_calls += u64::from(span.calls);
        // Without start times, a scope begins when the work before it is done.
        let begins = if span.method.places_spans() {
            self.intervals.add(span.start, span.duration);
            span.start
        } else {
            let before = self.unplaced.unwrap_or_default();
            self.unplaced = Some(before + span.duration);
            self.first_start.unwrap_or(span.start) + before
        };
        self.first_start = Some(self.first_start.map_or(begins, |first| first.min(begins)));
        self.timing.programs.entry(span.program).or_default().add(&Timed { start: begins, ..Timed::of(&span) });
        self.timing.scopes.entry(span.scope).or_default().add(&Timed { start: begins, ..Timed::in_scope(&span) });
        if self.timing.spans.len() < MAX_SPANS {
            self.timing.spans.push(span);
        }
    }

    /// `None` once it holds as much as any sound frame could.
    pub fn aside(&mut self) -> Option<&mut TrialResults> {
        let aside = self.aside.get_or_insert_default();
        (aside.refusals.len() + aside.differences.len() < LONG_LIST).then_some(aside)
    }

    pub fn add_busy(&mut self, start: Nanos, duration: Nanos) {
        self.intervals.add(start, duration);
    }

    pub fn add_loss(&mut self, reason: Loss, samples: u64, calls: u64) {
        *self.work.losses.entry(reason).or_default() += samples;
        self.excuse(calls);
    }

    /// These calls will get no span.
    pub fn excuse(&mut self, calls: u64) {
        self.lost_calls += calls;
    }

    pub fn forget_times(&mut self) {
        (self.timing, self.intervals) = Default::default();
    }

    /// Those with the most calls so far.
    pub fn busiest_programs(&self) -> Vec<(ProgramIndex, u64)> {
        let mut programs = Vec::from_iter(self.work.program_calls.iter().rev().take(16 * MAX_IN_FLIGHT).copied());
        add_up(&mut programs);
        programs.sort_by_key(|&(_, calls)| Reverse(calls));
        programs.truncate(MAX_IN_FLIGHT);
        programs
    }

    pub fn keep_lists_short(&mut self) {
        if self.work.program_calls.len() + self.work.scope_calls.len() + self.work.context_calls.len() > LONG_LIST {
            self.add_up_lists();
        }
    }

    fn add_up_lists(&mut self) {
        add_up(&mut self.work.program_calls);
        add_up(&mut self.work.scope_calls);
        add_up(&mut self.work.context_calls);
        self.work.first_uses.sort_unstable();
        self.work.first_uses.dedup();
    }

    /// Whether nothing more is expected for it.
    pub fn is_settled(&self) -> bool {
        self.timed_calls + self.lost_calls >= self.awaited_calls
    }

    /// `origin` is the start of the run.
    pub fn into_frame(mut self, origin: Nanos) -> Option<Frame> {
        if !self.is_settled() {
            self.add_loss(Loss::NeverArrived, 1, 0);
        }
        let end = self.end?;
        self.stacks.iter_mut().for_each(|sample| sample.at = sample.at - origin);
        let frame = Frame {
            ran: self.ran,
            stacks: std::mem::take(&mut self.stacks),
            context: end.context.0,
            start: end.start - origin,
            duration: Some(end.end - end.start),
            present: end.present,
            is_first: self.is_first,
            role: end.role,
            overhead: end.overhead,
            backlog: end.backlog,
            waited: end.waited,
            cpu: end.cpu,
            first_call: end.first_call.map(|time| time - origin),
            last_wait: end.last_wait.map(|time| time - origin),
            in_flight: std::mem::take(&mut self.in_flight),
            ..Frame::default()
        };
        let all: u64 = self.work.program_calls.iter().map(|entry| entry.1).sum();
        let (is_measured, aside) = (end.role.weight() > 0 && self.timed_calls == all, self.aside.take());
        let mut frame = self.fill(frame, is_measured, origin);
        if frame.role.is_aside() {
            frame.set_aside(aside.unwrap_or_default());
        }
        Some(frame)
    }

    /// The one frame of a process in which nothing ends frames.
    pub fn into_whole_run(mut self, origin: Nanos) -> Frame {
        if self.timed_calls > 0 && !self.is_settled() {
            self.add_loss(Loss::NeverArrived, 1, 0);
        }
        let start = self.timing.spans.first().map_or(Nanos::ZERO, |span| span.start - origin);
        let is_measured = self.timed_calls as f64 >= WHOLE_RUN_COVERAGE * self.work.calls as f64;
        let (context, role) = (self.context, Role::Timed { weight: 1 });
        self.fill(Frame { context, start, role, is_first: true, ..Frame::default() }, is_measured, origin)
    }

    fn fill(mut self, frame: Frame, is_measured: bool, origin: Nanos) -> Frame {
        let first_start = self.first_start.unwrap_or_default();
        self.timing.scopes.values_mut().for_each(|timed| timed.start = timed.start - first_start);
        self.timing.spans.iter_mut().for_each(|span| span.start = span.start - origin);
        let busy = self.intervals.length() + self.unplaced.unwrap_or_default();
        let extent = self.unplaced.is_none().then(|| self.intervals.extent());
        self.add_up_lists();
        let times = Some(FrameTimes { weight: frame.role.weight(), busy, extent, ..self.timing });
        let (timing, partial) =
            if is_measured { (times, None) } else { (None, times.filter(|_| self.timed_calls > 0)) };
        Frame { work: self.work, timing, partial, ..frame }
    }

    /// Joins the next frame to it, as the two turned out to be one.
    pub fn merge(&mut self, next: Self) {
        if self.work.calls == 0 {
            self.context = next.context;
        }
        self.end = self.end.zip(next.end).map(|(first, last)| wire::Frame {
            start: first.start,
            // Timing a part of it has slowed it.
            role: if last.role.is_timed() && !first.role.is_timed() && next.work.calls > 0 {
                last.role
            } else {
                first.role
            },
            presents: first.presents.saturating_add(last.presents),
            first_call: first.first_call.or(last.first_call),
            last_wait: last.last_wait.or(first.last_wait),
            overhead: first.overhead + last.overhead,
            backlog: first.backlog + last.backlog,
            waited: first.waited + last.waited,
            cpu: first.cpu.into_iter().chain(last.cpu).reduce(|a, b| a + b),
            ..last
        });
        self.ran = self.ran.zip(next.ran).map(|(first, last)| first + last);
        self.stacks.extend(next.stacks.into_iter().take(MAX_SAMPLES.saturating_sub(self.stacks.len())));
        super::memory::join(&mut self.memory, next.memory);
        self.is_first |= next.is_first;
        if !next.in_flight.is_empty() {
            self.in_flight = next.in_flight;
        }
        self.work.merge(next.work);
        self.keep_lists_short();
        let (timing, more) = (&mut self.timing, next.timing);
        more.programs.iter().for_each(|(&program, timed)| timing.programs.entry(program).or_default().add(timed));
        more.scopes.iter().for_each(|(&scope, timed)| timing.scopes.entry(scope).or_default().add(timed));
        let room = MAX_SPANS - timing.spans.len();
        timing.spans.extend(more.spans.into_iter().take(room));
        self.intervals.merge(next.intervals);
        self.unplaced = self.unplaced.into_iter().chain(next.unplaced).reduce(|a, b| a + b);
        self.first_start = self.first_start.into_iter().chain(next.first_start).min();
        self.awaited_calls += next.awaited_calls;
        self.timed_calls += next.timed_calls;
        self.lost_calls += next.lost_calls;
    }
}

fn add_up<K: Ord + Copy>(list: &mut Vec<(K, u64)>) {
    if list.is_sorted_by(|a, b| a.0 < b.0) {
        return;
    }
    list.sort_unstable_by_key(|entry| entry.0);
    list.dedup_by(|next, kept| {
        let is_same = next.0 == kept.0;
        kept.1 += if is_same { next.1 } else { 0 };
        is_same
    });
}
