//! Reads the results of closed spans, checks them and sends them.

use super::clock::{Interval, Stopped};
use super::probe::Repeat;
use super::queries::{Query, is_ready, without_query_buffer};
use super::{LONG_PAUSE, Span, Timer};
use crate::core::allowance::Allowance;
use crate::gl::api::{GPU_DISJOINT, Gl};
use crate::sink::Batch;
use crate::wire::{self, Builtin, FrameKey, Loss, Measure, Method, Nanos, Stage, StageSample};

/// Results are asked for this many spans at a time.
const SPANS_PER_POLL: usize = 1_024;
/// Results that are still missing this many spans later will never come.
const MAX_UNREAD: usize = 1 << 17;
/// If this many repeats in a row run no vertex shader, the driver skips them.
const MAX_EMPTY_REPEATS: u32 = 64;

pub struct State {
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
    batch: Batch,
}

impl State {
    pub fn new(gl: &Gl) -> Self {
        let (disturbed, last_end, batch) = Default::default();
        // The flag may be set from before any span.
        let game_has_yet_to_see_disjoint = is_disjoint(gl);
        Self {
            waits: Allowance::new(Nanos::from_millis(250), 100),
            patience: Nanos::from_millis(3_000),
            disturbed,
            game_has_yet_to_see_disjoint,
            empty_repeats: 0,
            last_end,
            batch,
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

/// In the order in which they were issued.
fn queries_of((span, stopped): &(Span, Stopped)) -> impl DoubleEndedIterator<Item = Query> {
    let repeat = match &span.repeat {
        Some(Repeat::Timed(stopped, proof)) => [stopped.last_query(), *proof],
        _ => [None; 2],
    };
    [stopped.last_query(), span.statistics.queries().last().map(|(_, query)| query), repeat[0], repeat[1]]
        .into_iter()
        .flatten()
}

impl Timer {
    pub fn has_results_to_read(&self) -> bool {
        !self.closed.is_empty() || self.monitors.as_ref().is_some_and(|monitors| monitors.has_results_to_read())
    }

    /// Sends the results that are ready. Those of the `youngest` frame are not asked for: asking can flush.
    pub fn collect(&mut self, gl: &Gl, youngest: Option<FrameKey>) {
        // First, since the launcher is done with a frame once it has its spans.
        if let Some(monitors) = &mut self.monitors {
            monitors.collect(gl, youngest);
        }
        if !self.closed.is_empty() {
            without_query_buffer(gl, || {
                while let Some(frame) = self.closed.front().map(|(span, _)| span.options.frame) {
                    let count = self
                        .closed
                        .iter()
                        .take(SPANS_PER_POLL)
                        .take_while(|(span, _)| span.options.frame == frame)
                        .count();
                    // Queries finish in order, so the last one of each kind speaks for the batch.
                    let batch = || self.closed.range(..count).flat_map(queries_of).rev();
                    let last = [true, false].map(|is_timer| {
                        batch().find(|query| is_timer == [glow::TIMESTAMP, glow::TIME_ELAPSED].contains(&query.target))
                    });
                    let may_ask = youngest != Some(frame) || self.clock.method == Method::Fence;
                    if !last.into_iter().flatten().all(|query| may_ask && is_ready(gl, query)) {
                        break;
                    }
                    self.results.watch_disjoint(gl);
                    (0..count).for_each(|_| self.read_first(gl));
                    self.send(frame);
                }
            });
        }
        if self.closed.len() > MAX_UNREAD {
            self.abandon();
        }
        self.left_unread = self.closed.len();
    }

    /// Never makes a blocking read, which can hang on a lost device.
    pub fn drain(&mut self, gl: &Gl) {
        if self.has_results_to_read() {
            gl.finish();
            self.collect(gl, None);
            // `glFinish` on zink 22 does not wait for work that a poll has flushed.
            let start = Nanos::now();
            while self.has_results_to_read() && Nanos::now() - start < self.results.patience {
                std::thread::sleep(std::time::Duration::from_millis(1));
                self.collect(gl, None);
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
        let start = start.unwrap_or(span.issued.max(self.results.last_end));
        self.results.last_end = start + duration;
        let Span { scope, call, method, .. } = span;
        // A transfer is done inside its call, and needs no rasterizer.
        let is_rasterized = self.is_software && (wait.is_none() || !span.options.is_transfer);
        let wait = if is_rasterized { duration } else { wait.unwrap_or_default() };
        self.results.batch.spans.push(wire::Span { program, scope, calls, call, start, duration, wait, method });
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
                self.closes_each_call = true;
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
    }
}
