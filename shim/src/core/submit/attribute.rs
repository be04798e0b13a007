//! Shares out a finished command buffer's time among its programs.
//!
//! A sample is believed only if it falls inside the command buffer's own start and end. Work with no such sample
//! shares what is left of the buffer's time, and any share by call count is marked as an estimate.

use std::collections::HashMap;

use super::pass::{CounterSet, Interval, NO_VALUE, Pass, Samples, Segment, SetId, SetSamples, covered};
use crate::core::calibration::Calibration;
use crate::sink::Batch;
use crate::wire::{Builtin, CounterKey, CounterSample, Loss, Measure, Method, Nanos, Span, Stage, StageSample};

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
    /// It waited for an event, so its own time is not all work.
    pub waited: bool,
    pub passes: Vec<Pass>,
    pub calibration: Option<Calibration>,
}

#[derive(Debug, Default)]
pub struct BufferTimes {
    pub busy: Option<Interval>,
    pub batch: Batch,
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
}

pub fn attribute(buffer: &Finished, wanted: &Wanted) -> BufferTimes {
    let Some(interval) = buffer.interval else {
        return BufferTimes::lost(Loss::Impossible, buffer.passes.iter().map(|pass| calls_of(&pass.segments)).sum());
    };
    let times = BufferTimes { busy: Some(interval), ..BufferTimes::default() };
    let mut sharing = Sharing { buffer, interval, wanted, times, measured: Vec::new(), unmeasured: Vec::new() };
    for pass in buffer.passes.iter().filter(|pass| !pass.segments.is_empty()) {
        match &pass.samples {
            Samples::Unsupported => sharing.unmeasured.extend(&pass.segments),
            Samples::Missed(reason) => sharing.reject(&pass.segments, *reason),
            Samples::Whole(ticks) => sharing.whole(&pass.segments, ticks),
            Samples::Edges { ticks, sets } => sharing.edges(&pass.segments, ticks, sets),
        }
    }
    sharing.remainder()
}

fn calls_of(segments: &[Segment]) -> u32 {
    segments.iter().map(|segment| segment.calls).sum()
}

struct Sharing<'a> {
    buffer: &'a Finished,
    interval: Interval,
    wanted: &'a Wanted,
    times: BufferTimes,
    measured: Vec<Interval>,
    unmeasured: Vec<Segment>,
}

impl Sharing<'_> {
    /// Refuses samples that are zero, an error, reversed, or left from another command buffer.
    fn check(&self, ticks: &[u64]) -> Option<Interval> {
        let host = |ticks: u64| self.buffer.calibration.filter(|_| ticks != 0 && ticks != NO_VALUE)?.host_time(ticks);
        let (start, end, buffer) = (host(ticks[0])?, host(ticks[1])?, self.interval);
        (start <= end && start + SLACK >= buffer.start && end <= buffer.end + SLACK).then_some(Interval { start, end })
    }

    fn reject(&mut self, segments: &[Segment], reason: Loss) {
        self.times.batch.lose(reason, 1, 0);
        self.unmeasured.extend(segments);
    }

    fn whole(&mut self, segments: &[Segment], ticks: &[u64]) {
        let stages: Vec<_> = ticks.chunks_exact(2).map(|pair| self.check(pair)).collect();
        let first = segments[0];
        let is_alone = segments.iter().all(|segment| segment.program == first.program);
        let mut valid: Vec<_> = stages.iter().flatten().copied().collect();
        // A clear or a tile function has no vertex stage to sample.
        let has_no_vertices = segments.iter().all(|Segment { program, .. }| {
            program.key == Builtin::Clear.key() || program.stages.is_only(Stage::Fragment)
        });
        let is_complete = valid.len() == stages.len() || has_no_vertices && stages.last().is_some_and(Option::is_some);
        let duration = covered(&mut valid);
        if !is_complete || duration == Nanos::ZERO {
            return self.reject(segments, Loss::Impossible);
        }
        // A pass may wait between its stages, so it is placed by its end.
        let end = valid.iter().map(|stage| stage.end).max().unwrap_or_default();
        self.share(segments, end - duration, duration, Method::Timestamp);
        self.measured.extend(valid);
        if is_alone {
            let total = Segment { calls: calls_of(segments), ..first };
            let length = |index: usize| stages.get(index).copied().flatten().map(|stage| stage.duration().0);
            if let Some(before) = first.program.stages.vertex_side() {
                self.stage(&total, before, Measure::Time, length(0));
                self.stage(&total, Stage::Fragment, Measure::Time, length(1));
            }
            self.own_time(&total, duration);
        }
    }

    fn edges(&mut self, segments: &[Segment], ticks: &[u64], sets: &[SetSamples]) {
        for (index, segment) in segments.iter().enumerate() {
            let alone = std::slice::from_ref(segment);
            match ticks.get(index..index + 2).map(|pair| self.check(pair)) {
                None => self.reject(alone, Loss::PoolFull),
                Some(None) => self.reject(alone, Loss::Impossible),
                Some(Some(interval)) => {
                    self.share(alone, interval.start, interval.duration(), Method::Timestamp);
                    self.measured.push(interval);
                    self.own_time(segment, interval.duration());
                    sets.iter().for_each(|samples| self.count(segment, samples.set, samples.gains(index), interval));
                }
            }
        }
    }

    /// Figures that follow from a time which belongs to one program.
    fn own_time(&mut self, segment: &Segment, duration: Nanos) {
        if segment.program.has(Stage::Compute) {
            self.stage(segment, Stage::Compute, Measure::Time, Some(duration.0));
        }
        self.counters(segment, SetId::TIMESTAMP, &[Some(duration.0)], duration);
    }

    fn count(&mut self, segment: &Segment, set: &CounterSet, gains: Option<Vec<Option<u64>>>, interval: Interval) {
        match gains {
            None => self.times.batch.lose(Loss::PoolFull, 1, 0),
            Some(gains) if gains.is_empty() => self.times.batch.lose(Loss::Impossible, 1, 0),
            Some(gains) => {
                for (stage, measure, indices) in (set.figures)(segment.program.stages) {
                    let sum = indices.iter().filter_map(|&index| gains[index]).reduce(u64::saturating_add);
                    self.stage(segment, stage, measure, sum);
                }
                self.counters(segment, set.id, &gains, interval.duration());
            }
        }
    }

    fn stage(&mut self, segment: &Segment, stage: Stage, measure: Measure, value: Option<u64>) {
        if let Some(value) = value.filter(|_| self.wanted.stages) {
            let (program, calls) = (segment.program.key, segment.calls);
            self.times.batch.stages.push(StageSample { program, stage, measure, calls, value: value as f64 });
        }
    }

    fn counters(&mut self, segment: &Segment, set: SetId, gains: &[Option<u64>], duration: Nanos) {
        for &(_, index, counter) in self.wanted.counters.iter().filter(|entry| entry.0 == set) {
            if let Some(gain) = gains[index] {
                let (program, calls, weight) = (segment.program.key, segment.calls, duration.0 as f64);
                self.times.batch.counters.push(CounterSample { program, counter, calls, value: gain as f64, weight });
            }
        }
    }

    /// Lays `segments` end to end over a time that they have in common. The pieces add up to it exactly.
    fn share(&mut self, segments: &[Segment], start: Nanos, duration: Nanos, method: Method) {
        let merged = if self.wanted.per_draw || segments.len() == 1 { None } else { Some(merge(segments)) };
        let segments = merged.as_deref().unwrap_or(segments);
        let method = if segments.len() == 1 { method } else { Method::Estimate };
        // The slack must not make the frame longer than its command buffers.
        let duration = duration.min(self.interval.duration());
        let start = start.clamp(self.interval.start, self.interval.end - duration);
        let total = u128::from(calls_of(segments).max(1));
        let after = |calls: u32| start + Nanos((u128::from(duration.0) * u128::from(calls) / total) as u64);
        let mut done = 0;
        for &Segment { program, scope, calls, call } in segments {
            let (start, end) = (after(done), after(done + calls));
            self.times.batch.spans.push(Span {
                program: program.key,
                scope,
                calls,
                call,
                start,
                duration: end - start,
                wait: Nanos::ZERO,
                method,
            });
            done += calls;
        }
    }

    fn remainder(mut self) -> BufferTimes {
        let segments = std::mem::take(&mut self.unmeasured);
        if segments.is_empty() {
            return self.times;
        }
        let left = self.interval.duration() - covered(&mut self.measured);
        if self.buffer.waited {
            self.times.batch.lose(Loss::IncludedIdle, 1, calls_of(&segments));
        } else if left == Nanos::ZERO {
            self.times.batch.lose(Loss::Impossible, 0, calls_of(&segments));
        } else if self.measured.is_empty() {
            self.share(&segments, self.interval.start, left, Method::CommandBuffer);
        } else {
            self.share(&segments, self.longest_gap(), left, Method::Estimate);
        }
        self.times
    }

    /// Where unmeasured work most likely began. `measured` must be sorted.
    fn longest_gap(&self) -> Nanos {
        let mut reached = self.interval.start;
        let end = Interval { start: self.interval.end, end: self.interval.end };
        let gap_before = |next: &Interval| {
            let gap = (next.start - reached, reached);
            reached = reached.max(next.end);
            gap
        };
        self.measured.iter().chain([&end]).map(gap_before).max().unwrap_or_default().1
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
    use crate::wire::{CallKey, ProgramKey, ScopeKey};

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
        let buffer = Finished { interval: Some(BUFFER), waited, passes, calibration: Some(calibration) };
        attribute(&buffer, &Wanted { stages: true, ..Wanted::default() })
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
        fn whatever_the_samples_each_call_is_accounted_for_inside_its_buffer(
            passes in prop::collection::vec(any_pass(), 0..5),
            waited: bool,
        ) {
            let calls: u32 = passes.iter().map(|pass| calls_of(&pass.segments)).sum();
            let times = finish(passes, waited);
            let lost: u32 = times.batch.lost_calls();
            prop_assert_eq!(times.batch.spans.iter().map(|span| span.calls).sum::<u32>() + lost, calls);
            for span in times.batch.spans {
                prop_assert!(span.start >= BUFFER.start && span.start + span.duration <= BUFFER.end);
            }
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
    fn a_pass_whose_stages_overlap_takes_their_union() {
        let samples = Samples::Whole(vec![11_000_000, 14_000_000, 12_000_000, 17_000_000]);
        let times = finish(vec![Pass { segments: vec![segment(0, 1)], samples }], false);
        assert_eq!(times.batch.spans[0].duration, Nanos::from_millis(6));
        assert_eq!(times.batch.stages.iter().map(|stage| stage.value).collect::<Vec<_>>(), [3e6, 5e6]);
    }
}
