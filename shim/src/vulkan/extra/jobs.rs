//! Replays that have been submitted, and the records that a frame's replays give once they have all run.

use std::collections::{BTreeMap, HashMap};

use ash::vk;

use super::replay::Outcome;
use super::shots::{Canvas, Shot};
use crate::core::comparing::{Comparer, send};
use crate::core::pictures::send_picture;
use crate::core::program::Program;
use crate::sink::Batch;
use crate::vulkan::execution::Execution;
use crate::vulkan::flight::SubmitSlot;
use crate::vulkan::gpu::Gpu;
use crate::wire::experiments::TrialKey;
use crate::wire::observations::{Observation, Values};
use crate::wire::{FrameKey, Measure, Method, Nanos, ProgramKey, Record, ScopeKey, Span, Stage, StageSample};

pub struct Job {
    pub frame: FrameKey,
    pub is_probe: bool,
    pub family: u32,
    pub submitted: Nanos,
    pub slot: SubmitSlot,
    /// Of its own timestamps.
    pub execution: Execution,
    pub outcome: Outcome,
    /// Whether the driver took it.
    pub has_run: bool,
}

/// A span with its program, and with whether its calls were extra ones.
type TimedRun = (Span, Program, bool);

/// What the trials of a frame have seen without the GPU.
#[derive(Default)]
pub struct Notes {
    pub refused: Vec<TrialKey>,
    pub values: HashMap<TrialKey, Values>,
}

impl Job {
    /// How many calls the launcher is told to wait for. One stands for the results that are not spans.
    pub fn awaited(&self, gpu: &Gpu) -> u32 {
        1 + if self.is_probe { 0 } else { self.execution.calls(gpu.context).total() }
    }

    pub fn is_over(&self, gpu: &Gpu) -> bool {
        // SAFETY: the device is alive during the game's call.
        !self.has_run || unsafe { (gpu.vk.call.fence_status)(gpu.vk.device, self.slot.fence) } != vk::Result::NOT_READY
    }

    fn times(&self, gpu: &Gpu) -> Option<(Vec<TimedRun>, Batch)> {
        let results = self.slot.results(0, self.execution.results).filter(|results| !results.is_empty())?;
        let times = self.execution.times(&results, |ticks| gpu.place(ticks, self.family, self.submitted));
        let runs = times.pieces.iter().filter_map(|piece| Some((piece.segments.first()?, piece.parts.first()?.0)));
        let spans = runs.zip(&self.outcome.timer.are_extra).map(|((run, interval), &is_extra)| {
            let (program, start, duration, method) =
                (run.program, interval.start, interval.duration(), Method::Timestamp);
            let span = Span {
                program: program.key,
                scope: ScopeKey::ROOT,
                calls: run.calls,
                call: run.call,
                start,
                duration,
                wait: Nanos::ZERO,
                method,
            };
            (span, program, is_extra)
        });
        let (spans, mut batch) = (spans.collect(), Batch::default());
        batch.stages = times.batch.stages;
        Some((spans, batch))
    }
}

/// Sends all that is left to say of a frame.
pub fn land(gpu: &Gpu, frame: FrameKey, jobs: &[Job], notes: Notes, comparer: &mut Comparer) {
    let (sink, mut all, mut probed) = (gpu.timeline.sink, Batch::default(), Vec::new());
    gpu.calibrate();
    for job in jobs.iter().filter(|job| job.has_run) {
        let Some((spans, batch)) = job.times(gpu) else { continue };
        all.stages.extend(batch.stages);
        if job.is_probe { probed.extend(spans) } else { all.spans.extend(spans.into_iter().map(|each| each.0)) }
    }
    all.stages.extend(split(&probed));
    if jobs.iter().all(|job| job.has_run) {
        let shots = Vec::from_iter(jobs.iter().flat_map(|job| &job.outcome.shots));
        shots.iter().for_each(|shot| shot.compare(comparer));
        notes.refused.iter().for_each(|&trial| comparer.forget(trial));
        comparer.end_frame(sink, frame);
        send_pictures(gpu, &shots);
    }
    for (trial, values) in notes.values.into_iter().filter(|(trial, _)| !notes.refused.contains(trial)) {
        send(sink, trial, &Observation::Values(values));
    }
    let untimed =
        jobs.iter().map(|job| job.awaited(gpu)).sum::<u32>() - all.spans.iter().map(|span| span.calls).sum::<u32>();
    all.send(sink, frame, gpu.context);
    sink.send(&Record::Untimed { frame, calls: untimed });
}

/// What a program's draws take with no pixels is its vertex side, and the rest is its fragments'.
fn split(spans: &[TimedRun]) -> Vec<StageSample> {
    let mut sums = BTreeMap::<ProgramKey, (Program, [(u32, Nanos); 2])>::new();
    for &(span, program, is_extra) in spans {
        let sum = &mut sums.entry(program.key).or_insert((program, Default::default())).1[usize::from(is_extra)];
        *sum = (sum.0 + span.calls, sum.1 + span.duration);
    }
    let samples = |(program, [(calls, own), (repeated, bare)]): (Program, [(u32, Nanos); 2])| {
        let sample = |(stage, time): (Stage, Nanos)| StageSample {
            program: program.key,
            stage,
            measure: Measure::Probed,
            calls,
            value: time.0 as f64,
        };
        let vertex_side = program.stages.vertex_side().filter(|_| calls == repeated)?;
        Some([(vertex_side, bare.min(own)), (Stage::Fragment, own - bare.min(own))].map(sample))
    };
    sums.into_values().filter_map(samples).flatten().collect()
}

/// Each program's is of the target in which it changed most.
fn send_pictures(gpu: &Gpu, shots: &[&Shot]) {
    let mut by_program = BTreeMap::<ProgramKey, BTreeMap<vk::ImageView, Vec<&Shot>>>::new();
    for &shot in shots.iter().filter(|shot| shot.trial.is_none() && shot.readings.len() == 2) {
        by_program.entry(shot.program).or_default().entry(shot.view).or_default().push(shot);
    }
    for (program, by_target) in by_program {
        if let Some(best) = by_target.into_values().map(Canvas).max_by_key(Canvas::worth) {
            send_picture(gpu.timeline.sink, program, &best.picture());
        }
    }
}
