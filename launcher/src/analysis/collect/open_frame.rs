//! A frame whose records are still arriving.

use fips_shim::wire::{Loss, Nanos, Role};

use crate::analysis::{Aside, Counts, Frame, FrameTimes, Timed, TimedSpan, Union};

/// A frame's totals take in all its spans, but only this many are kept one by one.
pub const MAX_SPANS: usize = 1 << 20;
/// Call counts are added up by key once a list is this long, as it gets in a run that never presents.
const LONG_LIST: usize = 1 << 18;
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
    aside: Option<Box<Aside>>,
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
    pub fn new(pid: u32, counts: bool) -> Self {
        Self { pid, counts, ..Self::default() }
    }

    /// `start` is on the process's clock, and `span.start` counts from the start of the run.
    pub fn add_span(&mut self, span: TimedSpan, start: Nanos) {
        self.timed_calls += u64::from(span.calls);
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
        let timed = Timed { start: begins, ..Timed::of(&span) };
        self.timing.programs.entry(span.program).or_default().add(&timed);
        self.timing.scopes.entry(span.scope).or_default().add(&timed);
        if self.timing.spans.len() < MAX_SPANS {
            self.timing.spans.push(span);
        }
    }

    /// `None` once it holds as much as any sound frame could.
    pub fn aside(&mut self) -> Option<&mut Aside> {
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

    pub fn keep_lists_short(&mut self) {
        if self.work.program_calls.len() + self.work.scope_calls.len() + self.work.context_calls.len() > LONG_LIST {
            self.add_up_lists();
        }
    }

    fn add_up_lists(&mut self) {
        fn add_up<K: Ord + Copy>(list: &mut Vec<(K, u64)>) {
            list.sort_unstable_by_key(|entry| entry.0);
            list.dedup_by(|next, kept| {
                let is_same = next.0 == kept.0;
                kept.1 += if is_same { next.1 } else { 0 };
                is_same
            });
        }
        add_up(&mut self.work.program_calls);
        add_up(&mut self.work.scope_calls);
        add_up(&mut self.work.context_calls);
        self.work.first_uses.sort_unstable();
    }

    fn weight(&self) -> u32 {
        self.end.as_ref().map_or(0, |frame| frame.role.weight())
    }

    /// Whether nothing more is expected for it.
    pub fn is_settled(&self) -> bool {
        self.timed_calls + self.lost_calls >= self.awaited_calls
    }

    pub fn into_frame(mut self) -> Option<Frame> {
        if !self.is_settled() {
            self.add_loss(Loss::NeverArrived, 1, 0);
        }
        let (weight, frame) = (self.weight(), self.end.take()?);
        let is_measured = weight > 0 && self.timed_calls == self.work.calls;
        let aside = self.aside.take();
        let mut frame = self.fill(frame, weight, is_measured);
        if frame.role.is_aside() {
            frame.set_aside(aside.unwrap_or_default());
        }
        Some(frame)
    }

    /// The one frame of a run with no present call.
    pub fn into_whole_run(mut self) -> Frame {
        if self.timed_calls > 0 && !self.is_settled() {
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
        self.timing.scopes.values_mut().for_each(|timed| timed.start = timed.start - first_start);
        let busy = self.intervals.length() + self.unplaced.unwrap_or_default();
        let extent = self.unplaced.is_none().then(|| self.intervals.extent());
        self.add_up_lists();
        let times = Some(FrameTimes { weight, busy, extent, ..self.timing });
        let (timing, partial) =
            if is_measured { (times, None) } else { (None, times.filter(|_| self.timed_calls > 0)) };
        Frame { work: self.work, timing, partial, ..frame }
    }

    /// Joins the work of two frames that turned out to be one.
    pub fn merge(&mut self, other: Self) {
        if self.work.calls == 0 {
            (self.pid, self.context) = (other.pid, other.context);
        }
        let (work, more) = (&mut self.work, other.work);
        work.program_calls.extend(more.program_calls);
        work.scope_calls.extend(more.scope_calls);
        work.context_calls.extend(more.context_calls);
        work.first_uses.extend(more.first_uses);
        work.calls += more.calls;
        work.compile += more.compile;
        more.losses.into_iter().for_each(|(reason, samples)| *work.losses.entry(reason).or_default() += samples);
        more.samples.stages.iter().for_each(|(&key, amount)| work.samples.stages.entry(key).or_default().add(amount));
        more.samples
            .counters
            .iter()
            .for_each(|(&key, amount)| work.samples.counters.entry(key).or_default().add(amount));
        self.keep_lists_short();
        other
            .timing
            .programs
            .iter()
            .for_each(|(&program, timed)| self.timing.programs.entry(program).or_default().add(timed));
        other.timing.scopes.iter().for_each(|(&scope, timed)| self.timing.scopes.entry(scope).or_default().add(timed));
        let room = MAX_SPANS - self.timing.spans.len();
        self.timing.spans.extend(other.timing.spans.into_iter().take(room));
        self.intervals.merge(other.intervals);
        self.unplaced = self.unplaced.into_iter().chain(other.unplaced).reduce(|a, b| a + b);
        self.first_start = self.first_start.into_iter().chain(other.first_start).min();
        self.awaited_calls += other.awaited_calls;
        self.timed_calls += other.timed_calls;
        self.lost_calls += other.lost_calls;
    }
}
