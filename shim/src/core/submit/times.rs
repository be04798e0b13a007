//! When a finished command buffer's work ran, and the spans that this gives.

use super::pass::{Interval, Segment, calls_of};
use super::slices::Slices;
use crate::sink::Batch;
use crate::wire::{CounterKey, CounterSample, Loss, Measure, Method, Nanos, Span, Stage, StageSample};

/// Work that was timed as one.
#[derive(Debug)]
pub struct Piece {
    /// Empty for a pass that only loads and stores.
    pub segments: Vec<Segment>,
    pub method: Method,
    /// When it ran, each with the stage that is to be given that time.
    pub parts: Vec<(Interval, Option<Stage>)>,
    /// The counter whose value is its time, if the user asked for that.
    pub counter: Option<CounterKey>,
}

#[derive(Debug, Default)]
pub struct BufferTimes {
    /// From its start to its end, waiting included.
    pub interval: Option<Interval>,
    /// The part of that which came after the buffer before it on its queue.
    pub own: Nanos,
    pub pieces: Vec<Piece>,
    /// Whether a sample looked sound, but fell outside the buffer.
    #[cfg(any(target_os = "macos", metal_double, test))]
    pub has_strays: bool,
    /// Whether it ran on a software renderer, where timing adds to each span.
    pub is_software: bool,
    pub batch: Batch,
    /// Work that belongs to no span.
    pub unnamed: Vec<Interval>,
}

impl BufferTimes {
    /// For a command buffer of which nothing is known but its number of calls.
    pub fn lost(reason: Loss, calls: u32) -> Self {
        let mut times = Self::default();
        if calls > 0 {
            times.batch.lose(reason, 1, calls);
        }
        times
    }

    pub fn has_samples(&self) -> bool {
        self.pieces.iter().any(|piece| piece.method == Method::Timestamp)
    }

    pub fn running(&self) -> impl Iterator<Item = Interval> {
        self.pieces.iter().flat_map(|piece| &piece.parts).map(|part| part.0)
    }

    /// Turns the pieces into spans.
    ///
    /// Work that ran at once is laid end to end, from `cursor` on, so that the union of the spans is their sum.
    pub fn settle(&mut self, slices: &Slices, cursor: &mut Nanos) {
        let (pieces, share) = (std::mem::take(&mut self.pieces), |interval| slices.share(interval));
        *cursor = self.interval.map_or(*cursor, |buffer| buffer.start.max(*cursor));
        let place = |piece: &Piece| {
            let duration: Nanos = piece.parts.iter().map(|part| share(part.0)).sum();
            // A pass may wait between its stages, so it is placed by its last one.
            let start = piece.parts.last().map_or(Nanos::ZERO, |&(last, _)| last.start + share(last) - duration);
            let start = start.max(piece.parts.iter().map(|part| part.0.start).min().unwrap_or_default());
            Interval { start, end: start + duration }
        };
        let mut places: Vec<Interval> = pieces.iter().map(place).collect();
        let mut in_order: Vec<&mut Interval> = places.iter_mut().collect();
        in_order.sort_unstable();
        for place in in_order {
            // Only idle time is left open. The rest is needed for the spans of other queues.
            let start = *cursor + slices.idle(Interval { start: *cursor, end: place.start });
            *cursor = start + place.duration();
            *place = Interval { start, end: *cursor };
        }
        for (piece, place) in pieces.iter().zip(places) {
            let Some(first) = piece.segments.first() else {
                self.unnamed.push(place);
                continue;
            };
            self.add_spans(piece, place);
            let (program, calls, value) = (first.program.key, calls_of(&piece.segments), place.duration().0 as f64);
            let stage = |&(interval, stage): &(Interval, Option<Stage>)| {
                let value = share(interval).0 as f64;
                Some(StageSample { program, stage: stage?, measure: Measure::Time, calls, value })
            };
            self.batch.stages.extend(piece.parts.iter().filter_map(stage));
            let counter = |counter| CounterSample { program, counter, calls, value, weight: value };
            self.batch.counters.extend(piece.counter.map(counter));
        }
    }

    /// Splits a time among segments by their calls. The spans add up to it exactly.
    fn add_spans(&mut self, piece: &Piece, place: Interval) {
        let method = if piece.segments.len() == 1 { piece.method } else { Method::Estimate };
        let (duration, total) = (u128::from(place.duration().0), u128::from(calls_of(&piece.segments).max(1)));
        let after = |calls: u32| place.start + Nanos((duration * u128::from(calls) / total) as u64);
        let mut done = 0;
        for &Segment { program, scope, calls, call } in &piece.segments {
            let (start, end) = (after(done), after(done + calls));
            let (program, duration) = (program.key, end - start);
            let wait = if self.is_software { duration } else { Nanos::ZERO };
            self.batch.spans.push(Span { program, scope, calls, call, start, duration, wait, method });
            done += calls;
        }
    }
}
