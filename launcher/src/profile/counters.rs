//! The hardware counters that the user asked for, per program.

use std::collections::{BTreeMap, HashMap};

use fips_shim::wire::CounterInfo;

use super::frame::Amount;
use super::rows::{CounterRow, ProgramRow};
use super::{ProgramIndex, Samples};

const MAX_COUNTERS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CounterIndex(u32);

#[derive(Default)]
pub struct Counters {
    counters: Vec<CounterInfo>,
    by_name: HashMap<(String, String), CounterIndex>,
    amounts: BTreeMap<(ProgramIndex, CounterIndex), Amount>,
}

impl Counters {
    pub fn define(&mut self, counter: CounterInfo) -> Option<CounterIndex> {
        (self.counters.len() < MAX_COUNTERS).then(|| {
            *self.by_name.entry((counter.group.clone(), counter.name.clone())).or_insert_with(|| {
                self.counters.push(counter);
                CounterIndex(self.counters.len() as u32 - 1)
            })
        })
    }

    pub(super) fn add(&mut self, samples: &Samples) {
        for (&key, amount) in &samples.counters {
            self.amounts.entry(key).or_default().add(amount);
        }
    }

    /// A count is given per frame. A ratio is a weighted mean.
    pub(super) fn rows(&self, index: ProgramIndex, program: &ProgramRow) -> impl Iterator<Item = CounterRow> {
        self.amounts.range((index, CounterIndex(0))..=(index, CounterIndex(u32::MAX))).map(|((_, counter), amount)| {
            let counter = &self.counters[counter.0 as usize];
            let value = if counter.is_ratio {
                (amount.weight > 0.0).then(|| amount.weighted_value / amount.weight)
            } else {
                amount.per_call().zip(program.calls_per_frame).map(|(per_call, calls)| per_call * calls)
            };
            CounterRow {
                program: program.program.clone(),
                label: program.label.clone(),
                group: counter.group.clone(),
                counter: counter.name.clone(),
                unit: counter.unit.clone(),
                value,
                coverage_pct: Some(amount.coverage_pct(program.calls)),
            }
        })
    }
}
