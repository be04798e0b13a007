//! One run of a command buffer and its secondaries: its calls under their scopes, and then their times.
//!
//! Command buffers that a suspended pass joins are one execution, since a span may begin in one and end in another.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;

use super::api::Vk;
use super::queries::{Pools, QueryKind, Slots};
use super::recording::{Recording, Sampling, Step};
use crate::core::scopes::{PassTarget, ScopeStack};
use crate::core::submit::frames::BufferCalls;
use crate::core::submit::pass::{Interval, Segment, calls_of};
use crate::core::submit::times::{BufferTimes, Piece};
use crate::sink::Sink;
use crate::wire::{Builtin, ContextKey, Loss, Measure, Method, Nanos, ScopeKey, StageSample};

const MAX_PASS_NAMES: usize = 256;

/// Where a queue's work stands.
#[derive(Default)]
pub struct Scopes {
    pub labels: ScopeStack,
    pass: ScopeKey,
    named: Vec<(PassTarget, ScopeKey)>,
}

impl Scopes {
    fn enter(&mut self, sink: &Sink, target: Option<PassTarget>) {
        // Under a label, a pass needs no name.
        let Some(target) = target.filter(|_| self.labels.innermost().is_none()) else {
            return self.pass = ScopeKey::ROOT;
        };
        self.pass = self.named.iter().find(|known| known.0 == target).map(|known| known.1).unwrap_or_else(|| {
            self.named.truncate(MAX_PASS_NAMES - 1);
            self.named.insert(0, (target, target.scope(sink)));
            self.named[0].1
        });
    }
}

/// Timestamps that fips writes before and after an execution, in command buffers of its own.
pub struct Bracket {
    /// Holds their slots.
    recording: Arc<Recording>,
    pub queries: [(vk::QueryPool, u32); 2],
    /// Whether they give only its length, in a frame that is not timed, to compare timed frames with.
    is_reference: bool,
}

impl Bracket {
    pub fn new(vk: &Vk, pools: &Arc<Pools>, is_reference: bool) -> Option<Self> {
        let mut slots = Slots::new(pools);
        let queries = slots.take_two(vk, 1)?;
        let recording = Recording { queries: [Some(slots), None, None], ..Recording::default() }.into();
        Some(Self { recording, queries, is_reference })
    }
}

#[derive(Default)]
pub struct Execution {
    pub bracket: Option<Bracket>,
    /// Those that write queries. Their results follow each other in this order, each by kind of query.
    pub recordings: Vec<Arc<Recording>>,
    /// How many numbers that makes.
    pub results: usize,
    /// Why some of it can never be timed.
    pub obstacle: Option<Loss>,
    /// Whether a recording with timestamps has run before.
    pub is_reused: bool,
    pub ends_frame: bool,
    /// The index in the results of each timestamp.
    edges: Vec<usize>,
    /// Each with the number of edges before it.
    segments: Vec<(usize, Segment)>,
    counted: Vec<(usize, QueryKind, Segment)>,
    is_unsampled: bool,
    is_for_counts: bool,
}

impl Execution {
    pub fn of(recordings: &[Arc<Recording>], bracket: Option<Bracket>, scopes: &mut Scopes, sink: &Sink) -> Self {
        let mut execution = Self::default();
        execution.edges.extend(bracket.as_ref().map(|_| 0));
        recordings.iter().for_each(|recording| execution.add(recording, true, scopes, sink));
        if let Some(bracket) = bracket {
            let first = execution.add_queries(&bracket.recording)[QueryKind::Timestamp as usize];
            execution.edges[0] = first;
            execution.edges.push(first + 1);
            (execution.is_unsampled, execution.is_for_counts) = (bracket.is_reference, false);
            execution.bracket = Some(bracket);
        }
        execution
    }

    pub fn is_reference(&self) -> bool {
        self.bracket.as_ref().is_some_and(|bracket| bracket.is_reference)
    }

    /// No later frame will find it sampled either.
    pub fn give_up(&mut self) {
        (self.obstacle, self.is_unsampled) = (Some(Loss::Untimeable), false);
    }

    /// One that is only fit to have its queries reset.
    pub fn unmeasured(recordings: &[Arc<Recording>]) -> Self {
        let (mut execution, mut left) = (Self::default(), Vec::from_iter(recordings));
        while let Some(recording) = left.pop() {
            execution.add_queries(recording);
            for step in &recording.steps {
                if let Step::Execute(secondary) = step {
                    left.push(secondary);
                }
            }
        }
        execution
    }

    /// Returns the index of its first result of each kind.
    fn add_queries(&mut self, recording: &Arc<Recording>) -> [usize; 3] {
        self.recordings.extend(recording.slots().next().map(|_| recording.clone()));
        recording.queries.each_ref().map(|slots| {
            let count = slots.as_ref().map_or(0, |slots| slots.queries * slots.kind().width());
            self.results += count;
            self.results - count
        })
    }

    fn add(&mut self, recording: &Arc<Recording>, is_primary: bool, scopes: &mut Scopes, sink: &Sink) {
        let (earlier, segments) = (recording.executions.fetch_add(1, Relaxed), self.segments.len());
        let mut starts = self.add_queries(recording);
        self.ends_frame |= recording.ends_frame;
        self.is_reused |= earlier > 0 && self.results > starts[0];
        let mut next_result = |kind: QueryKind| {
            starts[kind as usize] += kind.width();
            starts[kind as usize] - kind.width()
        };
        for step in &recording.steps {
            match step {
                Step::Edge => self.edges.push(next_result(QueryKind::Timestamp)),
                Step::Run(run) => {
                    let scope = scopes.labels.innermost().unwrap_or(scopes.pass);
                    let segment = Segment { program: run.program, scope, calls: run.calls, call: run.call };
                    self.segments.push((self.edges.len(), segment));
                    self.counted.extend(run.counted_by.map(|kind| (next_result(kind), kind, segment)));
                }
                Step::Pass(target) => scopes.enter(sink, *target),
                Step::Push(name) => scopes.labels.push(sink, ScopeKey::ROOT, name),
                Step::Pop => scopes.labels.pop(),
                Step::Execute(secondary) => self.add(secondary, false, scopes, sink),
            }
        }
        match recording.sampling {
            _ if self.segments.len() == segments => {}
            // It was expected to run only once. Its primary has timestamps around it.
            Sampling::Off | Sampling::Counts if earlier > 0 && !is_primary => {}
            Sampling::Off | Sampling::Copy => self.is_unsampled = true,
            Sampling::Counts => (self.is_unsampled, self.is_for_counts) = (true, true),
            Sampling::Impossible(loss) => self.obstacle = Some(loss),
            Sampling::Times | Sampling::FromOutside => {}
        }
    }

    pub fn calls(&self, context: ContextKey) -> BufferCalls {
        BufferCalls {
            context,
            calls: self.segments.iter().map(|(_, each)| (each.program.key, each.scope, each.calls)).collect(),
            sampled: !self.is_unsampled,
            counted_apart: self.is_for_counts && !self.counted.is_empty(),
        }
    }

    pub fn lost(&self, reason: Loss) -> BufferTimes {
        BufferTimes::lost(reason, self.segments.iter().fold(0, |sum, (_, each)| sum.saturating_add(each.calls)))
    }

    /// `place` turns ticks into moments.
    pub fn times(&self, results: &[u64], place: impl FnOnce(&[u64]) -> Option<Vec<Nanos>>) -> BufferTimes {
        let ticks: Vec<u64> = self.edges.iter().map(|&index| results[index]).collect();
        let mut times = match self.obstacle {
            _ if self.is_reference() => {
                let moments = ticks.first().zip(ticks.last()).and_then(|(&first, &last)| place(&[first, last]));
                let own = moments.map_or(Nanos::ZERO, |moments| moments[1] - moments[0]);
                return BufferTimes { own, ..BufferTimes::default() };
            }
            _ if self.is_unsampled => BufferTimes::default(),
            Some(loss) => self.lost(loss),
            None if ticks.is_empty() => self.lost(Loss::Untimeable),
            None => place(&ticks).map_or_else(|| self.lost(Loss::Impossible), |moments| self.share_out(&moments)),
        };
        for &(index, kind, Segment { program, calls, .. }) in &self.counted {
            let counts = kind.statistics().iter().zip(&results[index..]).filter(|((stage, _), _)| program.has(*stage));
            times.batch.stages.extend(counts.map(|(&(stage, _), &count)| StageSample {
                program: program.key,
                stage,
                measure: Measure::Invocations,
                calls,
                value: count as f64,
            }));
        }
        times
    }

    fn share_out(&self, moments: &[Nanos]) -> BufferTimes {
        let whole = Interval { start: moments[0], end: moments[moments.len() - 1] };
        let mut times = BufferTimes { interval: Some(whole), own: whole.duration(), ..BufferTimes::default() };
        let mut left = self.segments.iter().peekable();
        for edges in 0..=moments.len() {
            let mut segments: Vec<Segment> = std::iter::from_fn(|| Some(left.next_if(|at| at.0 == edges)?.1)).collect();
            let Some((&start, &end)) = moments.get(edges.wrapping_sub(1)).zip(moments.get(edges)) else {
                if !segments.is_empty() {
                    times.batch.lose(Loss::Untimeable, 1, calls_of(&segments));
                }
                continue;
            };
            let mut add = |segments, method, end| {
                let parts = vec![(Interval { start, end }, None)];
                times.pieces.push(Piece { segments, method, parts, counter: None });
            };
            // In a pass that is timed whole, a share by calls would give its clear as much as a draw.
            let is_of_pass =
                |each: &Segment| [Builtin::Clear, Builtin::Resolve].map(Builtin::key).contains(&each.program.key);
            if !segments.iter().all(is_of_pass) {
                segments
                    .extract_if(.., |each| is_of_pass(each))
                    .for_each(|each| add(vec![each], Method::Estimate, start));
            }
            segments.dedup_by(|next, kept| {
                let is_same = (next.program, next.scope) == (kept.program, kept.scope);
                kept.calls += if is_same { next.calls } else { 0 };
                is_same
            });
            add(segments, Method::Timestamp, end);
        }
        times
    }
}
