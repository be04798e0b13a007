//! Shares each program's time and calls out among the scopes that it ran in, as its timed spans did.

use std::collections::BTreeMap;

use super::frame::Frame;
use super::programs::ProgramIndex;
use super::scopes::ScopeIndex;
use super::times::Times;

/// Further pairs of a program and a scope count as outside every scope.
const MAX_PASSES: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub time: f64,
    pub calls: f64,
}

#[derive(Clone, Default)]
pub(super) struct Passes {
    sums: BTreeMap<(ProgramIndex, ScopeIndex), Sums>,
    /// Whether a limit has kept some span from its scope.
    is_partial: bool,
}

fn fraction(part: f64, all: f64) -> f64 {
    if all > 0.0 { part / all } else { 0.0 }
}

impl Passes {
    pub fn add(&mut self, frame: &Frame, first_uses: &[ProgramIndex]) {
        let Some(times) = frame.times() else { return };
        self.is_partial |= times.programs.values().map(|timed| timed.spans).sum::<u64>() > times.spans.len() as u64;
        for span in &times.spans {
            // A first use holds the driver's compiling, so it counts only where there is nothing else to go by.
            let weight =
                if first_uses.binary_search(&span.program).is_ok() { 1e-9 } else { times.weight.max(1).into() };
            let has_room = self.sums.len() < MAX_PASSES || self.sums.contains_key(&(span.program, span.scope));
            self.is_partial |= !has_room;
            let scope = if has_room { span.scope } else { ScopeIndex::ROOT };
            let sums = self.sums.entry((span.program, scope)).or_default();
            sums.time += weight * span.duration.0 as f64;
            sums.calls += weight * f64::from(span.calls);
        }
    }

    /// Each scope that the program ran in, with its fractions of the program's time and calls.
    pub fn fractions(&self, index: ProgramIndex) -> impl Iterator<Item = (ScopeIndex, Sums)> {
        let passes = self.sums.range((index, ScopeIndex::ROOT)..).take_while(move |(key, _)| key.0 == index);
        let [time, calls] =
            passes.clone().fold([0.0; 2], |[time, calls], (_, sums)| [time + sums.time, calls + sums.calls]);
        passes.map(move |(&(_, scope), sums)| {
            (scope, Sums { time: fraction(sums.time, time), calls: fraction(sums.calls, calls) })
        })
    }

    fn scope_totals(&self, times: &Times) -> BTreeMap<ScopeIndex, f64> {
        let mut totals = BTreeMap::new();
        for (&index, time) in &times.programs {
            let total = time.total();
            for (scope, part) in self.fractions(index).filter(|(scope, _)| *scope != ScopeIndex::ROOT) {
                *totals.entry(scope).or_default() += total * part.time;
            }
        }
        totals
    }

    /// Makes each scope's time the sum of its passes.
    ///
    /// Where frames are sampled, a scope's own estimate is rough, since it mixes calls of many costs. But it knows how
    /// often the scope ran, which the timed spans only suggest. So it decides how programs are shared out.
    pub fn reconcile(&mut self, times: &mut Times) {
        if self.is_partial || times.scopes.values().all(|time| time.sampling_margin == 0.0) {
            return;
        }
        let (by_spans, own) = (self.scope_totals(times), &times.scopes);
        let own: BTreeMap<ScopeIndex, f64> = own.iter().map(|(&scope, time)| (scope, time.total())).collect();
        for ((_, scope), sums) in &mut self.sums {
            if let Some((&own, &total)) = own.get(scope).filter(|&&own| own > 0.0).zip(by_spans.get(scope)) {
                sums.time *= fraction(own, total);
            }
        }
        for (scope, total) in self.scope_totals(times) {
            times.scopes.entry(scope).and_modify(|time| time.scale(fraction(total, own[&scope])));
        }
    }
}
