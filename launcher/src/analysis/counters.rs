//! The hardware counters that the user asked for, per program.

use std::collections::{BTreeMap, HashMap};

use fips_shim::wire::CounterInfo;

use super::frame::Amount;
use super::programs::ProgramIndex;
use super::rows::{CounterRow, ProgramRow};

const MAX_COUNTERS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CounterIndex(u32);

pub type CounterAmounts = BTreeMap<(ProgramIndex, CounterIndex), Amount>;

#[derive(Default)]
pub struct Counters {
    counters: Vec<CounterInfo>,
    by_name: HashMap<(String, String), CounterIndex>,
}

impl Counters {
    pub fn count(&self) -> usize {
        self.counters.len()
    }

    pub fn define(&mut self, counter: CounterInfo) -> Option<CounterIndex> {
        (self.counters.len() < MAX_COUNTERS).then(|| {
            *self.by_name.entry((counter.group.clone(), counter.name.clone())).or_insert_with(|| {
                self.counters.push(counter);
                CounterIndex(self.counters.len() as u32 - 1)
            })
        })
    }

    /// A count is given per frame. A ratio is a weighted mean.
    pub(super) fn rows(
        &self,
        amounts: &CounterAmounts,
        index: ProgramIndex,
        program: &ProgramRow,
        calls: u64,
    ) -> impl Iterator<Item = CounterRow> {
        amounts.range((index, CounterIndex(0))..=(index, CounterIndex(u32::MAX))).map(move |((_, counter), amount)| {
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
                coverage_pct: Some(amount.coverage_pct(calls)),
            }
        })
    }
}
