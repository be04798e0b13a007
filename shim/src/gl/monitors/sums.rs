//! Adds up a frame's samples by program, and sends them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Sample;
use super::passes::Passes;
use crate::core::program::Program;
use crate::counters::{CounterPlan, Figure, Unsound, Values};
use crate::sink::{Batch, Sink};
use crate::wire::{ContextKey, CounterKey, CounterSample, FrameKey, ProgramKey, StageSample};

#[derive(Default)]
pub struct Sums {
    programs: HashMap<ProgramKey, Figures>,
    /// The programs that have had a sample since the last sending.
    changed: BTreeSet<ProgramKey>,
    /// A ratio's value is held multiplied by its weight.
    extras: BTreeMap<(ProgramKey, CounterKey), (CounterSample, bool)>,
}

/// A program's figures, each with the calls and the value so far of each of its parts.
pub struct Figures(Vec<(Figure, Vec<(u32, f64)>)>);

impl Figures {
    pub fn needs(&self, pass: usize) -> bool {
        self.0.iter().flat_map(|(figure, _)| &figure.parts).any(|part| part.pass == pass)
    }

    /// A sample counts for all of its pass's parts or for none, so that they stay comparable.
    fn add(&mut self, pass: usize, calls: u32, values: &Values) -> Result<(), Unsound> {
        let parts = self.0.iter_mut().flat_map(|(figure, sums)| figure.parts.iter().zip(sums));
        let read = parts.filter(|(part, _)| part.pass == pass).map(|(part, sum)| Ok((part.value(values)?, sum)));
        for (value, sum) in read.collect::<Result<Vec<_>, _>>()? {
            *sum = (sum.0.saturating_add(calls), sum.1 + value);
        }
        Ok(())
    }

    /// A figure with a part still unread has no calls, which tells the launcher to wait for it.
    fn take(&mut self, program: ProgramKey) -> impl Iterator<Item = StageSample> {
        self.0.iter_mut().map(move |(figure, sums)| {
            let (calls, mut value) = (sums.iter().map(|sum| sum.0).min().unwrap_or(0), 0.0);
            if calls > 0 {
                let per_call: f64 = sums.iter_mut().map(std::mem::take).map(|sum| sum.1 / f64::from(sum.0)).sum();
                value = per_call * f64::from(calls);
            }
            StageSample { program, stage: figure.stage, measure: figure.measure, calls, value }
        })
    }
}

impl Sums {
    /// For a new program, `want` is told each pass that it needs.
    pub fn figures(&mut self, plan: &CounterPlan, program: Program, want: impl FnMut(usize)) -> &Figures {
        self.programs.entry(program.key).or_insert_with(|| {
            let figures = plan.figures(|stage| program.has(stage));
            figures.iter().flat_map(|figure| &figure.parts).map(|part| part.pass).for_each(want);
            Figures(figures.into_iter().map(|figure| (figure.clone(), vec![(0, 0.0); figure.parts.len()])).collect())
        })
    }

    pub fn add(&mut self, sink: &Sink, passes: &Passes, sample: &Sample, values: &Values) {
        let (program, pass, calls) = (sample.program.key, sample.begun.pass, sample.calls);
        self.changed.insert(program);
        match self.programs.get_mut(&program).map_or(Ok(()), |figures| figures.add(pass, calls, values)) {
            Ok(()) => {}
            Err(Unsound::TooLong) => sink.warn(
                "some spans were so long that their counters may have overflowed, and are left out of the stage \
                 figures; see coverage_pct in stages.csv",
            ),
            Err(Unsound::Impossible) => sink.warn(
                "some counter values were impossible, and are left out of the stage figures; see coverage_pct in \
                 stages.csv",
            ),
        }
        let counted = passes.weight(pass).and_then(|id| values.get(&id).copied());
        let weight = counted.unwrap_or(sample.took.unwrap_or_default().0 as f64);
        for (key, counter) in passes.extras(pass).filter(|(_, counter)| !counter.is_ratio || weight > 0.0) {
            let Some(value) = values.get(&counter.id).filter(|value| value.is_finite()) else { continue };
            let empty = CounterSample { program, counter: key, calls: 0, value: 0.0, weight: 0.0 };
            let (sum, _) = self.extras.entry((program, key)).or_insert((empty, counter.is_ratio));
            sum.calls = sum.calls.saturating_add(calls);
            sum.value += if counter.is_ratio { value * weight } else { *value };
            sum.weight += weight;
        }
    }

    pub fn send(&mut self, sink: &Sink, frame: FrameKey, context: ContextKey) {
        let mut batch = Batch::default();
        for program in std::mem::take(&mut self.changed) {
            batch.stages.extend(self.programs.get_mut(&program).into_iter().flat_map(|figures| figures.take(program)));
        }
        let finish = |(sum, is_ratio): (CounterSample, bool)| CounterSample {
            value: if is_ratio { sum.value / sum.weight } else { sum.value },
            ..sum
        };
        batch.counters.extend(std::mem::take(&mut self.extras).into_values().map(finish));
        batch.send(sink, frame, context);
    }
}
