//! The model and its arithmetic. No I/O, and no graphics API.
#![forbid(unsafe_code)]

mod bound;
mod causes;
mod cell;
mod counters;
mod estimate;
mod excerpts;
#[cfg(test)]
mod findings_tests;
mod frame;
mod histogram;
mod hitches;
mod intervals;
mod labels;
mod overview;
mod pace;
mod programs;
mod route;
pub mod rows;
mod scopes;
mod series;
mod stages;
mod traits;

use std::collections::BTreeMap;

use fips_shim::wire::{Loss, Nanos, Role, limits};

pub use counters::CounterIndex;
pub use excerpts::{Excerpt, SPANS_PER_FRAME};
pub use frame::{Class, Counts, Frame, FrameTimes, Samples, TimedSpan};
pub use intervals::Union;
pub use programs::{ProgramIndex, Programs};
use rows::{ContextRow, FORMAT, Findings, Report, RunInfo, SeriesRow};
pub use scopes::{ScopeIndex, Scopes};
pub use traits::Traits;

/// A run's [`Report`] holds the series of this many of its slowest programs. [`Profile::series`] gives them all.
const SERIES_IN_REPORT: usize = 64;

/// The totals of a run so far. Its size depends on the number of programs and scopes, never on the run's length.
#[derive(Default)]
pub struct Profile {
    pub programs: Programs,
    pub scopes: Scopes,
    pub counters: counters::Counters,
    pub contexts: Vec<ContextRow>,
    pub overview: overview::Overview,
    router: route::Router,
    stages: stages::Stages,
    series: series::Series,
    pace: pace::Pace,
    evidence: bound::Evidence,
    hitches: hitches::Hitches,
    excerpts: excerpts::Excerpts,
    extent: Extent,
    busy: f64,
    /// The part of `busy` that fell in the run's very first frame.
    opening_busy: f64,
    losses: BTreeMap<Loss, u64>,
    /// Records that never arrived, so that nothing more is known of them.
    pub dropped_records: u64,
    warnings: Vec<String>,
}

/// What per-frame figures are divided by.
#[derive(Clone, Copy, Default)]
struct Extent {
    frames: u64,
    unpaused_frames: u64,
    measured_frames: u64,
    /// The number of frames that the measured ones stand for.
    weight: f64,
}

impl Extent {
    fn millis_per_frame(self, time: &estimate::Estimate) -> Option<f64> {
        Some(time.total(self.measured_frames)? / self.unpaused_frames as f64 / 1e6)
    }
}

impl Profile {
    /// Classifies the frame, and hands it to the figures that it belongs in.
    pub fn add_frame(&mut self, frame: &mut Frame) {
        self.router.classify(frame);
        self.extent.frames += 1;
        self.extent.unpaused_frames += u64::from(frame.role != Role::Paused);
        if frame.class == Class::Loading {
            self.pace.add_loading(frame);
            self.hitches.add_loading(frame);
        } else {
            self.pace.add(frame);
            self.evidence.add(frame);
            self.hitches.add(frame);
        }
        self.overview.add(frame);
        self.excerpts.add(frame);
        self.series.add(frame);
        self.programs.add_frame(frame);
        self.scopes.add_frame(frame);
        if let Some(timing) = &frame.timing {
            self.extent.measured_frames += 1;
            self.extent.weight += f64::from(timing.weight);
            self.busy += timing.weighted(timing.busy);
            if frame.number == 0 {
                self.opening_busy = self.busy;
            }
        }
        self.add_work(&frame.work);
    }

    /// Work that belongs to no frame is counted, but has no time per frame.
    pub fn add_work(&mut self, work: &Counts) {
        self.programs.add_calls(&work.program_calls);
        self.scopes.add_calls(&work.scope_calls);
        self.stages.add(&work.samples);
        self.counters.add(&work.samples);
        for (&reason, &samples) in &work.losses {
            *self.losses.entry(reason).or_default() += samples;
        }
        for &(context, calls) in &work.context_calls {
            self.contexts[context].calls += calls;
        }
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        let text = text.into();
        if self.warnings.len() < limits::WARNINGS && !self.warnings.contains(&text) {
            self.warnings.push(text);
        }
    }

    pub fn frames(&self) -> u64 {
        self.extent.frames
    }

    pub fn measured_frames(&self) -> u64 {
        self.extent.measured_frames
    }

    /// `run` gives the fields that only the launcher knows, such as the command.
    pub fn report(&self, run: &RunInfo) -> Report {
        let (indices, programs): (Vec<_>, Vec<_>) = self.programs.rows(self.extent).into_iter().unzip();
        let indexed = || indices.iter().copied().zip(&programs);
        let losses =
            self.losses.iter().map(|(reason, count)| format!("{count} samples were dropped: {}", reason.name()));
        let (frame_ms, overhead_pct) = (self.pace.spread(), self.pace.overhead_pct());
        let gpu_busy_ms = self.busy_per_frame(&programs);
        let caveats =
            self.opening_warning().into_iter().chain(gpu_busy_ms.and_then(|busy| self.inflation_warning(busy)));
        let run = RunInfo {
            format: FORMAT,
            fips_version: env!("CARGO_PKG_VERSION").to_owned(),
            frames: self.extent.frames,
            measured_frames: self.extent.measured_frames,
            lost_samples: self.losses.values().fold(self.dropped_records, |sum, &count| sum.saturating_add(count)),
            warnings: self.warnings.iter().cloned().chain(losses).chain(caveats).collect(),
            fps: frame_ms.filter(|spread| spread.mean > 0.0).map(|spread| 1e3 / spread.mean),
            frame_ms,
            gpu_busy_ms,
            present_ms: self.pace.present().map(Nanos::as_millis),
            overhead_pct,
            contexts: self.contexts.clone(),
            findings: self.findings(),
            ..run.clone()
        };
        Report {
            run,
            stages: indexed().flat_map(|(index, row)| self.stages.rows(index, row)).collect(),
            scopes: self.scopes.rows(self.extent),
            counters: indexed().flat_map(|(index, row)| self.counters.rows(index, row)).collect(),
            series: indexed().take(SERIES_IN_REPORT).flat_map(|(at, row)| self.series.rows(at, &row.program)).collect(),
            programs,
        }
    }

    fn findings(&self) -> Findings {
        let worst = self.hitches.worst();
        let worst_frames = worst.kept.iter().map(|hitch| hitch.row(&self.programs)).collect();
        Findings { hitches: worst.count, worst_frames, ..self.evidence.findings() }
    }

    /// The worst frames and the latest measured ones, in order.
    pub fn excerpts(&self) -> Vec<Excerpt> {
        let worst = self.hitches.worst().kept.into_iter().map(|hitch| hitch.frame);
        let mut frames: Vec<Excerpt> = worst.chain(self.excerpts.iter().cloned()).collect();
        frames.sort_by_key(|frame| frame.number);
        frames.dedup_by_key(|frame| frame.number);
        frames
    }

    /// The programs' times are better estimates than a plain mean, so this is their sum less their measured overlap.
    fn busy_per_frame(&self, programs: &[rows::ProgramRow]) -> Option<f64> {
        let (estimated, measured) =
            (programs.iter().filter_map(|row| row.gpu_ms_per_frame).sum::<f64>(), self.programs.weighted_time());
        match self.extent.weight {
            0.0 => None,
            _ if estimated > 0.0 => Some(estimated * self.busy / measured),
            weight => Some(self.busy / weight / 1e6),
        }
    }

    fn opening_warning(&self) -> Option<String> {
        let share = self.opening_busy / self.busy;
        (share > 0.1 && share * self.extent.weight > 3.0).then(|| {
            format!("the first frame holds {:.0}% of all the time, as loading and a driver's first compiles do; --skip 1 leaves it out", 100.0 * share)
        })
    }

    /// The GPU cannot be busy for longer than a frame lasts, so the excess is what timing each span cost.
    fn inflation_warning(&self, busy_ms: f64) -> Option<String> {
        let frame_ms = self.pace.untimed_millis()?;
        (busy_ms > 1.5 * frame_ms && self.extent.measured_frames >= 10).then(|| {
            format!(
                "times read high: they add up to {busy_ms:.2} ms, but a frame that is not timed takes {frame_ms:.2} ms. Timing adds to every span, so trust the programs with long spans most"
            )
        })
    }

    pub fn series(&self) -> impl Iterator<Item = SeriesRow> {
        self.programs.indices().flat_map(|index| self.series.rows(index, self.programs.id(index)))
    }
}
