//! The model and its arithmetic. No I/O, and no graphics API.
#![forbid(unsafe_code)]

mod bound;
mod causes;
mod cell;
pub mod collect;
pub mod compiled;
mod counters;
mod estimate;
mod excerpts;
pub mod explained;
#[cfg(test)]
mod findings_tests;
mod frame;
mod histogram;
mod hitches;
mod intervals;
mod labels;
mod ledger;
mod limiter;
mod loading;
mod overview;
mod pace;
mod passes;
mod programs;
mod recent;
mod reporting;
mod route;
pub mod rows;
mod scopes;
mod series;
mod span_cost;
mod stages;
mod stalls;
mod times;
mod traits;
pub mod zones;

use std::collections::{BTreeMap, BTreeSet};

use fips_shim::wire::{Loss, limits};

pub use bound::RecentBound;
pub use counters::CounterIndex;
pub use excerpts::{Excerpt, SPANS_PER_FRAME};
pub use frame::{Aside, Class, Counts, Frame, FrameTimes, Samples, Timed, TimedSpan};
pub use intervals::Union;
use ledger::Ledger;
pub use programs::{Naming, ProgramIndex, Programs};
pub use recent::Recent;
pub use route::Router;
use rows::ContextRow;
pub use scopes::{ScopeIndex, Scopes};
pub use stalls::{Gap, MIN_STALL};
pub use traits::Traits;

/// The totals of a run so far. Its size depends on the number of programs and scopes, never on the run's length.
#[derive(Default)]
pub struct Profile {
    pub programs: Programs,
    pub scopes: Scopes,
    pub counters: counters::Counters,
    pub contexts: Vec<ContextRow>,
    /// The OpenGL extensions that any context has.
    pub extensions: BTreeSet<String>,
    pub overview: overview::Overview,
    pub stalls: stalls::Stalls,
    play: Ledger,
    loading: Ledger,
    play_passes: passes::Passes,
    loading_passes: passes::Passes,
    loading_log: loading::LoadingLog,
    series: series::Series,
    pace: pace::Pace,
    evidence: bound::Evidence,
    hitches: hitches::Hitches,
    excerpts: excerpts::Excerpts,
    losses: BTreeMap<Loss, u64>,
    /// Records that never arrived, so that nothing more is known of them.
    pub dropped_records: u64,
    warnings: Vec<String>,
}

impl Profile {
    /// Hands a frame from the [`Router`] to the figures that its class belongs in.
    pub fn add_frame(&mut self, frame: &Frame) {
        self.hitches.new.clear();
        let position = self.series.add(frame);
        let first_uses = self.loading_log.add(frame, position);
        if frame.class == Class::Loading {
            self.loading.add(frame, position, &[], &self.scopes);
            self.loading_passes.add(frame, &[]);
            self.pace.add_loading(frame);
        } else {
            self.play.add(frame, position, &first_uses, &self.scopes);
            self.play_passes.add(frame, &first_uses);
            self.pace.add(frame);
            self.evidence.add(frame);
            self.hitches.add(frame);
            self.stalls.add(frame);
        }
        self.overview.add(frame);
        self.excerpts.add(frame);
        for (&index, timed) in frame.times().into_iter().flat_map(|times| &times.programs) {
            self.programs.get_mut(index).methods |= timed.methods;
        }
        self.add_calls(&frame.work);
    }

    /// Work that belongs to no frame is counted, but has no time per frame.
    pub fn add_calls(&mut self, work: &Counts) {
        self.programs.add_calls(&work.program_calls);
        self.scopes.add_calls(&work.scope_calls);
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

    pub fn has_warning(&self, start: &str) -> bool {
        self.warnings.iter().any(|warning| warning.starts_with(start))
    }

    pub fn frames(&self) -> u64 {
        self.play.frames + self.loading.frames
    }

    pub fn measured_frames(&self) -> u64 {
        self.play.measured_frames + self.loading.measured_frames
    }

    /// What a program is expected to take for this many calls in a frame, in nanoseconds.
    pub fn usual_cost(&self, index: ProgramIndex, calls: u64) -> Option<f64> {
        Some(self.play.program(index)?.time.usual_cost(calls as f64)?.value)
    }

    /// The greatest loss first.
    pub fn hitches(&self) -> Vec<hitches::Listed> {
        self.hitches.worst().listed
    }

    /// Those that the latest frame has shown to be hitches, which came some frames before it.
    pub fn new_hitches(&self) -> impl Iterator<Item = rows::WorstFrame> {
        self.hitches.new.iter().map(|hitch| hitch.row(&self.programs))
    }

    /// Those among the latest frames, which count if the run ends here.
    pub fn unsettled_hitches(&self) -> impl Iterator<Item = rows::WorstFrame> {
        self.hitches.unsettled().map(|hitch| hitch.row(&self.programs))
    }

    /// The worst frames and the latest measured ones, in order.
    pub fn excerpts(&self) -> Vec<Excerpt> {
        let worst = self.hitches.worst().kept.into_iter().map(|hitch| hitch.frame);
        let mut frames: Vec<Excerpt> = worst.chain(self.excerpts.iter().cloned()).collect();
        frames.sort_by_key(|frame| frame.number);
        frames.dedup_by_key(|frame| frame.number);
        frames
    }
}
