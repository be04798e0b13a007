//! Reads the results of closed spans, checks them and sends them.

use super::clock::{Interval, StampCost, Stopped};
use super::probe::Repeat;
use super::queries::{Query, is_ready, without_query_buffer};
use super::{LONG_PAUSE, Span, Timer};
use crate::core::allowance::Allowance;
use crate::gl::api::{GPU_DISJOINT, Gl};
use crate::sink::Batch;
use crate::wire::{self, Builtin, FrameKey, Loss, Measure, Method, Nanos, Record, Stage, StageSample};

/// Results are asked for this many spans at a time.
const SPANS_PER_POLL: usize = 1_024;
/// Results that are still missing this many spans later will never come.
const MAX_UNREAD: usize = 1 << 17;
/// If this many repeats in a row run no vertex shader, the driver skips them.
const MAX_EMPTY_REPEATS: u32 = 64;
/// Where asking for a result may wait for it, it is asked for after this many frames, or this long.
const LATE: (u64, Nanos) = (4, Nanos::from_millis(250));

const CONTEXT_LOST: &str = "the game's OpenGL context was lost, as after a GPU reset, so its later frames have no times; \
    look in the kernel's log for the cause";

pub struct State {
    pub frames_begun: u64,
    is_lost: bool,
    /// A context that is released may never be current again, so fips waits for its results while this lasts.
    waits: Allowance,
    /// How long to wait for results that should be there. A driver that once gave none is not waited for again.
    patience: Nanos,
    /// Spans issued before this may have met a disturbance of the GPU's clock.
    disturbed: Nanos,
    game_has_yet_to_see_disjoint: bool,
    empty_repeats: u32,
    /// Where the last span ended, for timestamps that cannot be tied to the CPU's clock.
    last_end: Nanos,
    stamp_cost: StampCost,
    batch: Batch,
    untimed_calls: u32,
}

impl State {
    pub fn new(gl: &Gl) -> Self {
        let (disturbed, last_end, batch) = Default::default();
        // The flag may be set from before any span.
        let game_has_yet_to_see_disjoint = is_disjoint(gl);
        Self {
            frames_begun: 0,
            is_lost: false,
            waits: Allowance::new(Nanos::from_millis(250), 100),
            patience: Nanos::from_millis(3_000),
            disturbed,
            game_has_yet_to_see_disjoint,
            empty_repeats: 0,
            last_end,
            stamp_cost: StampCost::default(),
            batch,
            untimed_calls: 0,
        }
    }

    fn watch_disjoint(&mut self, gl: &Gl) {
        if is_disjoint(gl) {
            (self.disturbed, self.game_has_yet_to_see_disjoint) = (Nanos::now(), true);
        }
    }
}

fn is_disjoint(gl: &Gl) -> bool {
    gl.support.disjoint_flag && gl.integer(GPU_DISJOINT) != 0
}

fn queries_of((span, stopped): &(Span, Stopped)) -> impl Iterator<Item = Query> {
    let repeat = match &span.repeat {
        Some(Repeat::Timed(stopped, proof)) => Some(stopped.queries().chain(*proof)),
        _ => None,
    };
    stopped.queries().chain(span.statistics.queries().map(|(_, query)| query)).chain(repeat.into_iter().flatten())
}

impl Timer {
    pub fn has_results_to_read(&self) -> bool {
        !self.closed.is_empty() || self.monitors.as_ref().is_some_and(|monitors| monitors.has_results_to_read())
    }

    /// Whether the context is known to be lost.
    pub fn is_lost(&self) -> bool {
        self.results.is_lost
    }

    /// Tells the launcher of a loss that no span stands for.
    pub fn report_loss(&self, frame: FrameKey, reason: Loss) {
        self.sink.send(&Record::Lost { frame, samples: 0, calls: 0, reason });
    }

    /// Sends the results that are ready. Those of the `youngest` frame are not asked for: asking can flush.
    pub fn collect(&mut self, gl: &Gl, youngest: Option<FrameKey>) {
        self.collect_unless(gl, youngest, self.driver.polls_block);
    }

    fn collect_unless(&mut self, gl: &Gl, youngest: Option<FrameKey>, polls_late: bool) {
        let (frames_begun, now) = (self.results.frames_begun, Nanos::now());
        let is_young = |span: &Span| {
            polls_late
                && span.method != Method::Fence
                && frames_begun < span.frames_begun + LATE.0
                && now - span.issued < LATE.1
        };
        // First, since the launcher is done with a frame once it has its spans.
        if let Some(monitors) = &mut self.monitors {
            monitors.collect(gl, youngest);
        }
        if self.closed.front().is_some_and(|(span, _)| !is_young(span)) {
            without_query_buffer(gl, || {
                while let Some(frame) = self.closed.front().map(|(span, _)| span.options.frame) {
                    let is_due = |(span, _): &&(Span, Stopped)| span.options.frame == frame && !is_young(span);
                    let count = self.closed.iter().take(SPANS_PER_POLL).take_while(is_due).count();
                    let may_ask = youngest != Some(frame) || self.clock.method == Method::Fence;
                    // Queries need not finish in order. The last ones are asked first, as they are the likeliest to be late.
                    let queries = || self.closed.range(..count).rev().flat_map(queries_of);
                    if count == 0 || !queries().all(|query| may_ask && is_ready(gl, query)) {
                        break;
                    }
                    self.read_and_send(gl, frame, count);
                }
            });
        }
        if self.closed.len() > MAX_UNREAD {
            self.abandon();
        }
        self.left_unread = self.closed.len();
    }

    fn read_and_send(&mut self, gl: &Gl, frame: FrameKey, count: usize) {
        let calls = self.closed.range(..count).fold(0, |sum: u32, (span, _)| sum.saturating_add(span.calls));
        self.results.watch_disjoint(gl);
        (0..count).for_each(|_| self.read_first(gl));
        // Asked last, since a context can be lost at any moment. Its results all read 0.
        if gl.is_lost() {
            self.sink.warn(CONTEXT_LOST);
            (self.results.is_lost, self.results.batch, self.results.untimed_calls) = (true, Batch::default(), 0);
            self.results.batch.lose(Loss::ContextLost, count as u32, calls);
        }
        self.send(frame);
    }

    /// Never makes a blocking read, which can hang on a lost device.
    pub fn drain(&mut self, gl: &Gl) {
        if self.has_results_to_read() {
            gl.finish();
            self.collect_unless(gl, None, false);
            // `glFinish` on zink 22 does not wait for work that a poll has flushed.
            let start = Nanos::now();
            while self.has_results_to_read() && Nanos::now() - start < self.results.patience {
                std::thread::sleep(std::time::Duration::from_millis(1));
                self.collect_unless(gl, None, false);
            }
            if self.has_results_to_read() {
                self.results.patience = Nanos::ZERO;
            }
            self.abandon();
        }
    }

    pub fn drain_if_affordable(&mut self, gl: &Gl) {
        if self.results.waits.is_overdrawn() {
            return self.collect(gl, None);
        }
        let start = Nanos::now();
        self.drain(gl);
        self.results.waits.spend(Nanos::now() - start);
    }

    /// Counts all unread spans as lost. Their queries are never used again.
    pub fn abandon(&mut self) {
        while let Some((span, _)) = self.closed.pop_front() {
            self.results.batch.lose(Loss::NeverArrived, 1, span.calls);
            if self.closed.front().is_none_or(|(next, _)| next.options.frame != span.options.frame) {
                self.send(span.options.frame);
            }
        }
        self.left_unread = 0;
    }

    pub fn move_results(&mut self, from: FrameKey, to: FrameKey) {
        self.closed
            .iter_mut()
            .filter(|(span, _)| span.options.frame == from)
            .for_each(|(span, _)| span.options.frame = to);
    }

    pub fn take_disjoint_for_game(&mut self, gl: &Gl) -> bool {
        self.results.watch_disjoint(gl);
        std::mem::take(&mut self.results.game_has_yet_to_see_disjoint)
    }

    fn read_first(&mut self, gl: &Gl) {
        let Some((mut span, stopped)) = self.closed.pop_front() else { return };
        let (program, calls) = (span.program.key, span.calls);
        for (stage, query) in span.statistics.queries() {
            let value = self.queries.read(gl, query) as f64;
            if span.has_unseen_work {
                continue;
            }
            let sample = StageSample { program, stage, measure: Measure::Invocations, calls, value };
            self.results.batch.stages.push(sample);
            if stage == Stage::Fragment && span.statistics.pixels > 0.0 {
                let value = value / span.statistics.pixels;
                self.results.batch.stages.push(StageSample { measure: Measure::Overdraw, value, ..sample });
            }
        }
        let interval = self
            .clock
            .read(gl, &mut self.queries, stopped, span.issued)
            .and_then(|interval| self.check(&span, interval));
        if let Some(monitors) = self.monitors.as_mut().filter(|_| span.is_monitored) {
            monitors.span_took(span.issued, interval.ok().map(|interval| interval.duration));
        }
        let vertex_side = span.repeat.take().and_then(|repeat| self.read_repeat(gl, repeat, span.issued));
        // A fence has waited for the repeat, which was paid for then.
        if let Some((prober, time)) = self.prober.as_ref().zip(vertex_side).filter(|_| span.method != Method::Fence) {
            prober.allowance.spend(time);
        }
        let Interval { start, duration, wait } = match interval {
            Ok(interval) => interval,
            Err(reason) => return self.results.batch.lose(reason, 1, calls),
        };
        let (scope, call, method) = (span.scope, span.call, self.clock.name_of(span.method));
        let is_stamped = method == Method::Timestamp && !self.driver.is_software;
        if let Some(start) = start.filter(|_| is_stamped) {
            self.results.stamp_cost.note_gap(span.options.frame, start - self.results.last_end);
        }
        let start = start.unwrap_or(span.issued.max(self.results.last_end));
        self.results.last_end = start + duration;
        let stamp_cost = if is_stamped { self.results.stamp_cost.get() } else { Nanos::ZERO };
        let (duration, vertex_side) = (duration - stamp_cost, vertex_side.map(|time| time - stamp_cost));
        let wait = match wait {
            _ if !self.driver.is_software || method == Method::Cpu => Nanos::ZERO,
            // A transfer is done inside its call, and needs no rasterizer.
            Some(wait) if span.options.is_transfer => wait,
            _ => duration,
        };
        if span.gives_time {
            self.results.batch.spans.push(wire::Span { program, scope, calls, call, start, duration, wait, method });
        } else {
            self.results.untimed_calls = self.results.untimed_calls.saturating_add(calls);
        }
        if let Some(vertex_side) = vertex_side.filter(|_| span.is_probed) {
            // Noise can make one sample negative; it evens out in the sum.
            let parts = [
                (span.program.stages.vertex_side().unwrap_or(Stage::PreRaster), vertex_side.0 as f64),
                (Stage::Fragment, duration.0 as f64 - vertex_side.0 as f64),
            ];
            self.results.batch.stages.extend(parts.map(|(stage, value)| StageSample {
                program,
                stage,
                measure: Measure::Probed,
                calls,
                value,
            }));
        }
    }

    fn check(&mut self, span: &Span, interval: Interval) -> Result<Interval, Loss> {
        if span.has_unseen_work {
            return Err(Loss::UnseenWork);
        }
        if span.method != Method::Fence && span.issued < self.results.disturbed {
            return Err(Loss::Disjoint);
        }
        // A readback that waited for its start was over when it returned. Its end is only stamped at the next flush.
        let is_readback = [Builtin::ReadPixels, Builtin::TextureReadback].map(Builtin::key).contains(&span.program.key);
        if let Some(start) =
            interval.start.filter(|&start| is_readback && span.method == Method::Timestamp && start < span.last_event)
        {
            return Ok(Interval { duration: interval.duration.min(span.last_event - start), ..interval });
        }
        // Most drivers submit a span whole, so a pause before its end costs nothing. One that began it early may have
        // sat idle until the end came.
        if let (Method::Timestamp, Some(start), Some(closed)) = (span.method, interval.start, span.closed_late) {
            let shared = closed - start.max(span.last_event);
            if shared > LONG_PAUSE && interval.duration >= shared {
                self.idle.raise_alarm();
                return Err(Loss::IncludedIdle);
            }
        }
        Ok(interval)
    }

    fn read_repeat(&mut self, gl: &Gl, repeat: Repeat, issued: Nanos) -> Option<Nanos> {
        let (stopped, proof) = match repeat {
            Repeat::InCall(time) => return Some(time),
            Repeat::Timed(stopped, proof) => (stopped, proof),
        };
        let interval = self.clock.read(gl, &mut self.queries, stopped, issued).ok();
        let has_run = proof.is_none_or(|query| self.queries.read(gl, query) > 0);
        self.results.empty_repeats = if has_run { 0 } else { self.results.empty_repeats + 1 };
        if self.results.empty_repeats == MAX_EMPTY_REPEATS {
            self.sink.log("the driver skips draws with rasterization off, so the probe has stopped");
            self.stop_probing();
        }
        interval.filter(|_| has_run).map(|interval| interval.duration)
    }

    fn send(&mut self, frame: FrameKey) {
        self.results.batch.send(self.sink, frame, self.context);
        if self.results.untimed_calls > 0 {
            self.sink.send(&Record::Untimed { frame, calls: std::mem::take(&mut self.results.untimed_calls) });
        }
    }
}
