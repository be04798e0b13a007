//! The calls and the samples of one scene. No cost is ever carried from one ledger to another.

use std::collections::BTreeMap;

use fips_shim::wire::{Measure, Nanos, Role, Stage};

use super::estimate::{Cost, Estimate, Place, Sample, Untimed, octave_of};
use super::frame::Frame;
use super::frame::{Amount, Timed};
use super::passes::Passes;
use super::programs::ProgramIndex;
use super::scopes::ScopeIndex;
use super::software::Balance;
use crate::stats::Histogram;

#[derive(Default)]
pub struct Ledger {
    pub programs: Vec<Option<Box<Account>>>,
    pub scopes: BTreeMap<ScopeIndex, ScopeAccount>,
    pub passes: Passes,
    pub balance: Balance,
    /// Over the frames that were timed whole: their number, their busy time and the sum of their spans.
    pub measured_frames: u64,
    pub busy: f64,
    pub spans: f64,
    unsettled: Unsettled,
}

/// The latest frames that only counted calls. Most frames do, and summing them side by side takes a fraction of the time
/// that a visit to each program's account would.
#[derive(Default)]
struct Unsettled {
    /// What they all have in common: their [`Place::cell`], and whether they are asked for.
    cell: u32,
    is_asked: bool,
    by_program: Vec<Untimed>,
    programs: Vec<ProgramIndex>,
}

#[derive(Default)]
pub struct Account {
    pub time: Estimate,
    /// The frames that `time` covers.
    pub frames: u64,
    /// Its first use in each ring, which may hold the driver's compiling. Those calls count as untimed.
    pub first_use: Option<Sample>,
    /// The rest are of the frames that are asked for.
    pub calls: u64,
    /// Its time in the timed frames that it ran in.
    pub times: Histogram,
    /// Each with the calls that it covers. Its second block is the frames that are asked for.
    pub invocations: Vec<(Stage, Estimate, u64)>,
}

#[derive(Default)]
pub struct ScopeAccount {
    /// Without the scopes inside it.
    pub time: Estimate,
    /// From the last frame that was timed whole.
    usual: Option<Sample>,
}

impl Ledger {
    pub fn program(&self, index: ProgramIndex) -> Option<&Account> {
        self.programs.get(index.as_usize())?.as_deref()
    }

    /// Must come before the accounts' calls or totals are read.
    pub fn settle(&mut self) {
        let Unsettled { cell, is_asked, by_program, programs } = &mut self.unsettled;
        for index in programs.drain(..) {
            let untimed = std::mem::take(index.slot(by_program));
            index.slot(&mut self.programs).get_or_insert_default().add_untimed(*cell, *is_asked, untimed);
        }
    }

    fn add_counts(&mut self, frame: &Frame) {
        let Unsettled { cell, is_asked, by_program, programs } = &mut self.unsettled;
        for &(index, calls) in &frame.work.program_calls {
            let (untimed, octave) = (index.slot(by_program), octave_of(calls));
            if untimed.frames == 0 {
                programs.push(index);
            } else if untimed.octave != octave {
                let account = index.slot(&mut self.programs).get_or_insert_default();
                account.add_untimed(*cell, *is_asked, std::mem::take(untimed));
            }
            *untimed = Untimed { octave, frames: untimed.frames + 1, calls: untimed.calls.saturating_add(calls) };
        }
    }

    /// The times of `first_uses` are kept apart. `block` counts from the scene's first.
    pub fn add(&mut self, frame: &Frame, block: usize, first_uses: &[ProgramIndex], is_asked: bool) {
        let (place, times, is_on) = (Place::of(frame, block), frame.times(), frame.role != Role::Paused);
        let only_counts = is_on && times.is_none() && frame.work.samples.stages.is_empty();
        let only_counts = only_counts && !frame.standing.is_late && place.lost == 0.0 && first_uses.is_empty();
        if !only_counts || (self.unsettled.cell, self.unsettled.is_asked) != (place.cell, is_asked) {
            self.settle();
            (self.unsettled.cell, self.unsettled.is_asked) = (place.cell, is_asked);
        }
        if only_counts {
            self.add_counts(frame);
        }
        for &(index, calls) in if only_counts { &[][..] } else { &frame.work.program_calls } {
            let program = index.slot(&mut self.programs).get_or_insert_default();
            program.calls += if is_asked { calls } else { 0 };
            if !(program.invocations.is_empty() && frame.work.samples.stages.is_empty()) {
                program.add_invocations(frame, index, calls, is_asked);
            }
            if !is_on {
                continue;
            }
            // The calls whose samples were dropped may have been unlike the rest.
            let timed = times.and_then(|times| times.programs.get(&index));
            let sample = timed.filter(|timed| timed.calls >= calls || frame.work.losses.is_empty()).map(Timed::sample);
            program.frames += 1;
            if first_uses.binary_search(&index).is_ok() {
                program.first_use = sample.filter(|_| is_asked).or(program.first_use);
                program.time.add(&Place { lost: 0.0, ..place }, calls as f64, None);
            } else if let (weight @ 1.., Some(sample), true) =
                (program.time.add(&place, calls as f64, sample), sample, is_asked)
            {
                program.times.add(Nanos(sample.cost_of(calls as f64).value as u64), weight);
            }
        }
        if is_on {
            self.add_scopes(frame, place, first_uses);
            self.passes.add(frame, first_uses);
            self.balance.add(frame);
        }
        if let Some(timing) = &frame.timing {
            self.measured_frames += 1;
            self.busy += timing.weighted(timing.busy);
            self.spans += timing.weighted(timing.sum());
        }
    }

    fn add_scopes(&mut self, frame: &Frame, place: Place, first_uses: &[ProgramIndex]) {
        let mut left_out = BTreeMap::<ScopeIndex, Timed>::new();
        let spans = frame.times().filter(|_| !first_uses.is_empty()).into_iter().flat_map(|times| &times.spans);
        for span in spans.filter(|span| first_uses.binary_search(&span.program).is_ok()) {
            left_out.entry(span.scope).or_default().add(&Timed::in_scope(span));
        }
        for &(index, calls) in &frame.work.scope_calls {
            let (scope, calls) = (self.scopes.entry(index).or_default(), calls as f64);
            let timed = frame.times().and_then(|times| times.scopes.get(&index)).map(|timed| {
                let (all, less) = (timed.sample(), left_out.remove(&index).unwrap_or_default().sample());
                Sample { calls: all.calls - less.calls, cost: all.cost + less.cost * -1.0 }
            });
            let (sample, is_disturbed) = match (timed.filter(|sample| sample.calls > 0.0), scope.usual) {
                (Some(sample), _) if frame.timing.is_some() => (Some(*scope.usual.insert(sample)), place.is_disturbed),
                // The programs that were picked out are not like the rest of their scope.
                (Some(sample), Some(usual)) if sample.calls < calls => {
                    (Some(Sample { calls, cost: sample.cost + usual.cost_of(calls - sample.calls) }), true)
                }
                (sample, _) => (sample, place.is_disturbed),
            };
            scope.time.add(&Place { is_disturbed, ..place }, calls, sample);
        }
    }

    /// The part of the programs' sum that is left without their overlap, by the frames that were timed whole.
    pub fn busy_share(&self) -> f64 {
        if self.spans > 0.0 { self.busy / self.spans } else { 1.0 }
    }
}

impl Account {
    fn add_untimed(&mut self, cell: u32, is_asked: bool, untimed: Untimed) {
        let asked_calls = if is_asked { untimed.calls } else { 0 };
        (self.calls, self.frames) = (self.calls + asked_calls, self.frames + u64::from(untimed.frames));
        self.time.add_untimed(cell, untimed);
        for (_, estimate, covered) in &mut self.invocations {
            estimate.add_untimed(2 * u32::from(is_asked), untimed);
            *covered += asked_calls;
        }
    }

    fn add_invocations(&mut self, frame: &Frame, index: ProgramIndex, calls: u64, is_asked: bool) {
        let counted = |stage| frame.work.samples.stages.get(&(index, stage, Measure::Invocations));
        let all = (index, Stage::ALL[0], Measure::ALL[0])..;
        let samples = frame.work.samples.stages.range(all).take_while(|(key, _)| key.0 == index);
        for (&(_, stage, _), _) in samples.filter(|(key, _)| key.2 == Measure::Invocations) {
            if self.invocations.iter().all(|known| known.0 != stage) {
                self.invocations.push((stage, Estimate::default(), 0));
            }
        }
        let place = Place { lost: 0.0, is_disturbed: false, is_replaced: false, ..Place::of(frame, is_asked.into()) };
        for (stage, estimate, covered) in &mut self.invocations {
            let sample =
                |amount: &Amount| Sample { calls: amount.calls, cost: Cost { value: amount.value, ..Cost::default() } };
            estimate.add(&place, calls as f64, counted(*stage).map(sample));
            *covered += if is_asked { calls } else { 0 };
        }
    }
}
