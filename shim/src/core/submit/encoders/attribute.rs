//! Finds out when each part of a finished command buffer ran.
//!
//! A sample is believed only if it falls inside the command buffer's own start and end. Work with no such sample
//! shares what is left of the buffer's time, and any share by call count is marked as an estimate.

use std::collections::HashMap;

use super::samples::{CounterSet, NO_VALUE, Pass, Samples, SetId, SetSamples, gaps};
use crate::core::calibration::Calibration;
use crate::core::submit::pass::{Interval, Segment, calls_of};
use crate::core::submit::times::{BufferTimes, Piece};
use crate::wire::{Builtin, CounterKey, CounterSample, Loss, Method, Nanos, Stage, StageSample};

/// How far outside its command buffer a sample may fall, since the two clocks are not read at quite the same moment.
const SLACK: Nanos = Nanos::from_micros(250);

/// What the user asked for.
#[derive(Default)]
pub struct Wanted {
    pub per_draw: bool,
    pub stages: bool,
    /// Each counter for `counters.csv`, with its set and its index in a sample.
    pub counters: Vec<(SetId, usize, CounterKey)>,
}

/// A command buffer that has run.
pub struct Finished {
    /// `None` if it failed, or its times make no sense.
    pub interval: Option<Interval>,
    /// When the buffer ahead of it on its queue ended.
    pub queue_free: Nanos,
    /// It waited for an event, so its own time is not all work.
    pub waited: bool,
    pub passes: Vec<Pass>,
    pub calibration: Option<Calibration>,
}

pub fn attribute(buffer: &Finished, wanted: &Wanted) -> BufferTimes {
    let Some(interval) = buffer.interval else {
        return BufferTimes::lost(Loss::Impossible, buffer.passes.iter().map(|pass| calls_of(&pass.segments)).sum());
    };
    let own = Interval { start: interval.start.max(buffer.queue_free), ..interval };
    let times = BufferTimes { interval: Some(interval), own: own.duration(), ..BufferTimes::default() };
    let mut sharing = Sharing { buffer, interval, wanted, times, unmeasured: Vec::new() };
    for Pass { segments, samples } in &buffer.passes {
        match samples {
            Samples::Whole(ticks) if segments.is_empty() => sharing.loads_and_stores(ticks),
            _ if segments.is_empty() => {}
            Samples::Unsupported => sharing.unmeasured.extend(segments),
            Samples::Missed(reason) => sharing.reject(segments, *reason),
            Samples::Whole(ticks) => sharing.whole(segments, ticks),
            Samples::Edges { ticks, sets } => sharing.edges(segments, ticks, sets),
        }
    }
    sharing.move_inside();
    sharing.remainder(own)
}

struct Sharing<'a> {
    buffer: &'a Finished,
    interval: Interval,
    wanted: &'a Wanted,
    times: BufferTimes,
    unmeasured: Vec<Segment>,
}

impl Sharing<'_> {
    /// Refuses samples that are zero, an error, reversed, or left from another command buffer.
    fn check(&mut self, ticks: &[u64]) -> Option<Interval> {
        if ticks[0] == 0 || ticks[0] > ticks[1] || ticks[1] == NO_VALUE {
            return None;
        }
        let (buffer, host) = (self.interval, |ticks: u64| self.buffer.calibration?.host_time(ticks));
        let found = host(ticks[0]).zip(host(ticks[1])).map(|(start, end)| Interval { start, end });
        let found = found.filter(|found| found.start + SLACK >= buffer.start && found.end <= buffer.end + SLACK);
        self.times.has_strays |= found.is_none();
        found
    }

    fn reject(&mut self, segments: &[Segment], reason: Loss) {
        self.times.batch.lose(reason, 1, 0);
        self.unmeasured.extend(segments);
    }

    /// A pass with no calls, such as one that resolves a target. The driver may skip it, so no sample is missed.
    fn loads_and_stores(&mut self, ticks: &[u64]) {
        let parts = ticks.chunks_exact(2).filter_map(|pair| Some((self.check(pair)?, None))).collect::<Vec<_>>();
        if !parts.is_empty() {
            self.add(&[], Method::Timestamp, parts);
        }
    }

    fn whole(&mut self, segments: &[Segment], ticks: &[u64]) {
        let stages: Vec<_> = ticks.chunks_exact(2).map(|pair| self.check(pair)).collect();
        let program = segments[0].program;
        let names = match program.stages.vertex_side() {
            Some(before) => [Some(before), Some(Stage::Fragment)],
            None => [program.has(Stage::Compute).then_some(Stage::Compute), None],
        };
        let parts: Vec<_> = stages.iter().zip(names).filter_map(|(&stage, name)| Some((stage?, name))).collect();
        // A clear or a tile function has no vertex stage to sample.
        let has_no_vertices = segments.iter().all(|Segment { program, .. }| {
            program.key == Builtin::Clear.key() || program.stages.is_only(Stage::Fragment)
        });
        let is_complete = parts.len() == stages.len() || has_no_vertices && stages.last().is_some_and(Option::is_some);
        if is_complete && parts.iter().any(|part| part.0.duration() > Nanos::ZERO) {
            self.add(segments, Method::Timestamp, parts);
        } else {
            self.reject(segments, Loss::Impossible);
        }
    }

    fn edges(&mut self, segments: &[Segment], ticks: &[u64], sets: &[SetSamples]) {
        for (index, segment) in segments.iter().enumerate() {
            let alone = std::slice::from_ref(segment);
            match ticks.get(index..index + 2).map(|pair| self.check(pair)) {
                None => self.reject(alone, Loss::PoolFull),
                Some(None) => self.reject(alone, Loss::Impossible),
                Some(Some(interval)) => {
                    let stage = segment.program.has(Stage::Compute).then_some(Stage::Compute);
                    self.add(alone, Method::Timestamp, vec![(interval, stage)]);
                    sets.iter().for_each(|samples| self.count(segment, samples.set, samples.gains(index), interval));
                }
            }
        }
    }

    fn count(&mut self, segment: &Segment, set: &CounterSet, gains: Option<Vec<Option<u64>>>, interval: Interval) {
        let (batch, program, calls) = (&mut self.times.batch, segment.program.key, segment.calls);
        let gains = match gains {
            None => return batch.lose(Loss::PoolFull, 1, 0),
            Some(gains) if gains.is_empty() => return batch.lose(Loss::Impossible, 1, 0),
            Some(gains) => gains,
        };
        for (stage, measure, indices) in (set.figures)(segment.program.stages) {
            let sum = indices.iter().filter_map(|&index| gains[index]).reduce(u64::saturating_add);
            let sample = |sum| StageSample { program, stage, measure, calls, value: sum as f64 };
            batch.stages.extend(sum.filter(|_| self.wanted.stages).map(sample));
        }
        for &(_, index, counter) in self.wanted.counters.iter().filter(|entry| entry.0 == set.id) {
            let weight = interval.duration().0 as f64;
            let sample = |gain| CounterSample { program, counter, calls, value: gain as f64, weight };
            batch.counters.extend(gains[index].map(sample));
        }
    }

    /// Stage times and counters follow only from a sampled time that belongs to one program.
    fn add(&mut self, segments: &[Segment], method: Method, mut parts: Vec<(Interval, Option<Stage>)>) {
        let is_own = method == Method::Timestamp && segments.iter().all(|each| each.program == segments[0].program);
        if !(is_own && self.wanted.stages) {
            parts.iter_mut().for_each(|part| part.1 = None);
        }
        let counter = self.wanted.counters.iter().find(|entry| is_own && entry.0 == SetId::TIMESTAMP);
        let segments = if self.wanted.per_draw || segments.len() == 1 { segments.to_vec() } else { merge(segments) };
        self.times.pieces.push(Piece { segments, method, parts, counter: counter.map(|entry| entry.2) });
    }

    /// Samples in the slack would seem to overlap the next buffer. They move together, to keep clear of each other.
    fn move_inside(&mut self) {
        let Interval { start, end } = self.interval;
        let early = self.times.running().map(|part| start - part.start).max().unwrap_or_default();
        let late = self.times.running().map(|part| part.end - end).max().unwrap_or_default();
        let moved = |moment: Nanos| (moment + early - late).clamp(start, end);
        for (part, _) in self.times.pieces.iter_mut().flat_map(|piece| &mut piece.parts) {
            *part = Interval { start: moved(part.start), end: moved(part.end) };
        }
    }

    fn remainder(mut self, own: Interval) -> BufferTimes {
        let segments = std::mem::take(&mut self.unmeasured);
        if segments.is_empty() {
            return self.times;
        }
        let left = gaps(own, self.times.running().collect());
        if self.buffer.waited {
            self.times.batch.lose(Loss::IncludedIdle, 1, calls_of(&segments));
        } else if left.is_empty() {
            self.times.batch.lose(Loss::Impossible, 0, calls_of(&segments));
        } else {
            let method = if self.times.pieces.is_empty() { Method::CommandBuffer } else { Method::Estimate };
            let mut parts: Vec<_> = left.into_iter().map(|gap| (gap, None)).collect();
            // Its span goes by its last part, and the work most likely ran in the longest gap.
            parts.sort_by_key(|part| part.0.duration());
            self.add(&segments, method, parts);
        }
        self.times
    }
}

/// One segment for each program and scope, in order of first use.
fn merge(segments: &[Segment]) -> Vec<Segment> {
    let (mut merged, mut indices) = (Vec::new(), HashMap::new());
    for segment in segments {
        let index = *indices.entry((segment.program.key, segment.scope)).or_insert_with(|| {
            merged.push(Segment { calls: 0, ..*segment });
            merged.len() - 1
        });
        merged[index].calls += segment.calls;
    }
    merged
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::calibration::Pair;
    use crate::core::program::Program;
    use crate::core::submit::overlap::{Overlap, Ticket};
    use crate::wire::{CallKey, ContextKey, Measure, ProgramKey, ScopeKey};

    const BUFFER: Interval = Interval { start: Nanos::from_millis(10), end: Nanos::from_millis(20) };

    static STATISTICS: CounterSet =
        CounterSet { id: SetId(1), width: 8, figures: |_| vec![(Stage::Vertex, Measure::Invocations, &[1])] };

    fn segment(program: u32, calls: u32) -> Segment {
        let program = Program { key: ProgramKey(100 + program), ..Builtin::FixedFunction.into() };
        Segment { program, scope: ScopeKey::ROOT, calls, call: CallKey(0) }
    }

    /// The GPU's ticks are host nanoseconds.
    fn finish(passes: Vec<Pass>, waited: bool) -> BufferTimes {
        let mut calibration = Calibration::new(Pair { host: Nanos(1), ticks: 1 });
        calibration.add(Pair { host: BUFFER.end, ticks: BUFFER.end.0 });
        let (interval, calibration) = (Some(BUFFER), Some(calibration));
        let buffer = Finished { interval, queue_free: Nanos::ZERO, waited, passes, calibration };
        let mut times = attribute(&buffer, &Wanted { stages: true, ..Wanted::default() });
        let mut overlap = Overlap::default();
        overlap.add(ContextKey(1), &times, Ticket(1));
        overlap.settle(ContextKey(1), &mut times);
        times
    }

    fn any_pass() -> impl Strategy<Value = Pass> {
        let tick = || prop_oneof![Just(0), Just(NO_VALUE), any::<u64>(), 9_000_000..21_000_000u64];
        let totals = prop::collection::vec(tick(), 0..40).prop_map(|values| SetSamples { set: &STATISTICS, values });
        let samples = prop_oneof![
            Just(()).prop_map(|()| Samples::Unsupported),
            Just(()).prop_map(|()| Samples::Missed(Loss::PoolFull)),
            prop::collection::vec(tick(), 2).prop_map(Samples::Whole),
            prop::collection::vec(9_000_000..21_000_000u64, 4).prop_map(Samples::Whole),
            (prop::collection::vec(tick(), 0..6), totals)
                .prop_map(|(ticks, set)| Samples::Edges { ticks, sets: vec![set] }),
        ];
        let segments =
            prop::collection::vec((0..3u32, 1..9u32).prop_map(|(program, calls)| segment(program, calls)), 0..5);
        (segments, samples).prop_map(|(segments, samples)| Pass { segments, samples })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whatever_the_samples_each_call_is_accounted_for_within_its_buffers_time(
            passes in prop::collection::vec(any_pass(), 0..5),
            waited: bool,
        ) {
            let calls: u32 = passes.iter().map(|pass| calls_of(&pass.segments)).sum();
            let times = finish(passes, waited);
            let lost: u32 = times.batch.lost_calls();
            prop_assert_eq!(times.batch.spans.iter().map(|span| span.calls).sum::<u32>() + lost, calls);
            let mut spans = times.batch.spans;
            spans.sort_by_key(|span| (span.start, span.duration));
            prop_assert!(spans.iter().map(|span| span.duration).sum::<Nanos>() <= BUFFER.duration());
            prop_assert!(spans.iter().all(|span| span.start >= BUFFER.start));
            prop_assert!(spans.windows(2).all(|pair| pair[0].start + pair[0].duration <= pair[1].start));
        }

        #[test]
        fn a_split_adds_up_and_is_an_estimate_with_no_stage_figure(calls in prop::collection::vec(1..1_000u32, 2..9)) {
            let segments = calls.iter().zip(0..).map(|(&calls, program)| segment(program, calls)).collect();
            let samples = Samples::Whole(vec![11_000_000, 12_000_001, 14_000_000, 17_000_000]);
            let times = finish(vec![Pass { segments, samples }], false);
            prop_assert_eq!(times.batch.spans.iter().map(|span| span.duration).sum::<Nanos>(), Nanos(4_000_001));
            prop_assert!(times.batch.spans.iter().all(|span| span.method == Method::Estimate));
            prop_assert!(times.batch.stages.is_empty());
        }
    }

    #[test]
    fn a_pass_whose_stages_overlap_takes_their_union_and_they_divide_it() {
        let samples = Samples::Whole(vec![11_000_000, 14_000_000, 12_000_000, 17_000_000]);
        let times = finish(vec![Pass { segments: vec![segment(0, 1)], samples }], false);
        assert_eq!(times.batch.spans[0].duration, Nanos::from_millis(6));
        assert_eq!(times.batch.stages.iter().map(|stage| stage.value).collect::<Vec<_>>(), [2e6, 4e6]);
    }
}
