//! The totals of one kind of frame: play, or loading.

use std::collections::BTreeMap;

use fips_shim::wire::{Measure, Nanos, Role, Stage};

use super::counters::CounterAmounts;
use super::estimate::{Cost, Estimate, Sample, Trust};
use super::frame::Timed;
use super::histogram::Histogram;
use super::span_cost::Balance;
use super::stages::Stages;
use super::{Frame, ProgramIndex, Samples, ScopeIndex, Scopes};

#[derive(Default)]
pub struct Ledger {
    pub frames: u64,
    /// What times are divided by.
    pub unpaused_frames: u64,
    pub programs: Vec<Option<Box<ProgramTotals>>>,
    pub scopes: BTreeMap<ScopeIndex, ScopeTotals>,
    pub stages: Stages,
    pub counters: CounterAmounts,
    pub balance: Balance,
    /// Over the frames that were timed whole: their number, their busy time and the sum of their spans.
    pub measured_frames: u64,
    pub busy: f64,
    pub spans: f64,
}

#[derive(Default)]
pub struct ProgramTotals {
    pub calls: u64,
    /// The frames that `time` covers.
    pub frames: u64,
    pub time: Estimate,
    /// Its time in the timed frames that it ran in.
    pub times: Histogram,
    /// Each with the calls that it covers.
    pub invocations: Vec<(Stage, Estimate, u64)>,
}

#[derive(Default)]
pub struct ScopeTotals {
    /// Without the scopes inside it.
    pub time: Estimate,
    /// From the last frame that was timed whole.
    usual: Option<Sample>,
    /// The sum of its start offsets, and their weight.
    pub offsets: (f64, f64),
}

impl Ledger {
    pub fn program(&self, index: ProgramIndex) -> Option<&ProgramTotals> {
        self.programs.get(index.as_usize())?.as_deref()
    }

    /// The times of `first_uses` are left out.
    pub fn add(&mut self, frame: &Frame, position: u64, first_uses: &[ProgramIndex], scopes: &Scopes) {
        self.frames += 1;
        self.unpaused_frames += u64::from(frame.role != Role::Paused);
        self.add_samples(&frame.work.samples);
        let trust = match frame.usual {
            _ if frame.role == Role::Probe => Trust::LastResort,
            Some(usual) => Trust::UpTo(usual.0 as f64 / 2.0),
            None => Trust::Typical,
        };
        for &(index, calls) in &frame.work.program_calls {
            self.programs.resize_with(self.programs.len().max(index.as_usize() + 1), || None);
            let program = self.programs[index.as_usize()].get_or_insert_default();
            program.calls += calls;
            let timed = frame.times().and_then(|times| times.programs.get(&index));
            program.add_invocations(frame, index, calls);
            if frame.role != Role::Paused && first_uses.binary_search(&index).is_err() {
                program.add_time(frame, position, calls, timed, trust);
            }
        }
        if frame.role != Role::Paused {
            self.add_scopes(frame, position, first_uses, trust);
            self.balance.add(frame, first_uses, trust);
        }
        if let Some(timing) = &frame.timing {
            self.measured_frames += 1;
            self.busy += timing.weighted(timing.busy);
            self.spans += timing.weighted(timing.sum());
            self.add_offsets(frame, scopes);
        }
    }

    pub fn add_samples(&mut self, samples: &Samples) {
        self.stages.add(samples);
        samples.counters.iter().for_each(|(&key, amount)| self.counters.entry(key).or_default().add(amount));
    }

    fn add_scopes(&mut self, frame: &Frame, position: u64, first_uses: &[ProgramIndex], trust: Trust) {
        let mut left_out = BTreeMap::<ScopeIndex, Timed>::new();
        let spans = frame.times().filter(|_| !first_uses.is_empty()).into_iter().flat_map(|times| &times.spans);
        for span in spans.filter(|span| first_uses.binary_search(&span.program).is_ok()) {
            left_out.entry(span.scope).or_default().add(&Timed::of(span));
        }
        for &(index, calls) in &frame.work.scope_calls {
            let (scope, less) =
                (self.scopes.entry(index).or_default(), left_out.remove(&index).unwrap_or_default().sample());
            let calls = calls as f64 - less.calls;
            let timed = frame.times().and_then(|times| times.scopes.get(&index)).map(Timed::sample);
            let sample = timed.map(|all| Sample { calls: all.calls - less.calls, cost: all.cost + less.cost * -1.0 });
            let sample = sample.filter(|sample| sample.calls > 0.0).map(|sample| match scope.usual {
                _ if frame.timing.is_some() => (*scope.usual.insert(sample), trust),
                // The programs that were picked out are not like the rest of their scope.
                Some(usual) if sample.calls < calls => {
                    (Sample { calls, cost: sample.cost + usual.cost_of(calls - sample.calls) }, Trust::LastResort)
                }
                _ => (sample, trust),
            });
            if calls > 0.0 {
                scope.time.add(position, calls, sample);
            }
        }
    }

    fn add_offsets(&mut self, frame: &Frame, scopes: &Scopes) {
        let Some(timing) = &frame.timing else { return };
        let mut starts = BTreeMap::<ScopeIndex, Nanos>::new();
        for (&index, timed) in &timing.scopes {
            for index in scopes.lineage(index) {
                starts.entry(index).and_modify(|start| *start = timed.start.min(*start)).or_insert(timed.start);
            }
        }
        for (index, offset) in starts {
            let (sum, weight) = &mut self.scopes.entry(index).or_default().offsets;
            (*sum, *weight) = (*sum + timing.weighted(offset), *weight + f64::from(timing.weight));
        }
    }
}

impl ProgramTotals {
    fn add_time(&mut self, frame: &Frame, position: u64, calls: u64, timed: Option<&Timed>, trust: Trust) {
        // The calls whose samples were dropped may have been unlike the rest.
        let timed = timed.filter(|timed| timed.calls >= calls || frame.work.losses.is_empty());
        self.frames += 1;
        let weight = self.time.add(position, calls as f64, timed.map(|timed| (timed.sample(), trust)));
        if let Some(timed) = timed.filter(|_| weight > 0) {
            self.times.add(Nanos(timed.sample().cost_of(calls as f64).value as u64), weight);
        }
    }

    fn add_invocations(&mut self, frame: &Frame, index: ProgramIndex, calls: u64) {
        let counted = |stage| frame.work.samples.stages.get(&(index, stage, Measure::Invocations));
        for &stage in Stage::ALL.iter().filter(|_| !frame.work.samples.stages.is_empty()) {
            if counted(stage).is_some() && self.invocations.iter().all(|known| known.0 != stage) {
                self.invocations.push((stage, Estimate::default(), 0));
            }
        }
        for (stage, estimate, covered) in &mut self.invocations {
            let sample = |amount: &super::frame::Amount| {
                (Sample { calls: amount.calls, cost: Cost { value: amount.value, ..Cost::default() } }, Trust::Typical)
            };
            estimate.add(0, calls as f64, counted(*stage).map(sample));
            *covered += calls;
        }
    }
}
