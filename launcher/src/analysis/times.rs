//! Each program's and each scope's time in one scene: its estimate, less the cost of timing.

use std::collections::BTreeMap;

use super::estimate::Total;
use super::ledger::Ledger;
use super::programs::ProgramIndex;
use super::scopes::ScopeIndex;
use super::software::SpanCost;

/// In nanoseconds.
pub struct Time {
    /// For each of the scene's blocks: in its usual frames, and in its late ones.
    pub blocks: Vec<[f64; 2]>,
    /// Half the 95% interval of the total, and the part of that which more samples would narrow.
    pub margin: f64,
    pub sampling_margin: f64,
    /// The part of a measured time that is left once the cost of timing is out. It is above 0, so that the measured time
    /// can be had back.
    pub kept: f64,
}

pub struct Times {
    pub programs: BTreeMap<ProgramIndex, Time>,
    /// Each scope's own.
    pub scopes: BTreeMap<ScopeIndex, Time>,
    pub span_cost: SpanCost,
}

impl Time {
    fn new(total: &Total, span_cost: SpanCost, frames: u64) -> Self {
        let (value, timing) = (total.cost().value, span_cost.part_of(total.cost()));
        let kept = if value > 0.0 { (1.0 - timing / value).max(f64::EPSILON) } else { 1.0 };
        let blocks = total.blocks().map(|block| block.map(|time| time * kept)).collect();
        let margin = span_cost.widen(total.margin * kept, value - timing, timing, frames.max(1));
        Self { blocks, margin, sampling_margin: total.margin * kept, kept }
    }

    pub fn total(&self) -> f64 {
        self.blocks.as_flattened().iter().sum()
    }

    pub fn scale(&mut self, factor: f64) {
        self.blocks.as_flattened_mut().iter_mut().for_each(|time| *time *= factor);
    }
}

impl Times {
    /// The cost of timing cannot be measured unless the frames hold their work.
    pub fn of(ledger: &Ledger, frames_hold_their_work: bool) -> Self {
        let ran = ProgramIndex::all().zip(&ledger.programs).filter_map(|(index, account)| {
            let account = account.as_ref().filter(|account| account.frames > 0)?;
            Some((index, account.time.total()?, account.frames))
        });
        let ran = Vec::from_iter(ran);
        let all = Vec::from_iter(ran.iter().map(|(_, total, _)| total));
        let span_cost = if frames_hold_their_work { ledger.balance.span_cost(&all) } else { SpanCost::default() };
        let scopes = ledger.scopes.iter().filter_map(|(&index, scope)| Some((index, scope.time.total()?)));
        Self {
            programs: ran.iter().map(|(index, total, frames)| (*index, Time::new(total, span_cost, *frames))).collect(),
            scopes: scopes.map(|(index, total)| (index, Time::new(&total, span_cost, 1))).collect(),
            span_cost,
        }
    }
}
