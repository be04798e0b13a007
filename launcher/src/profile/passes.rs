//! Shares each program's time and calls out among the scopes that it ran in, as its timed spans did.

use std::collections::BTreeMap;

use super::rows::{PassRow, ProgramRow};
use super::{Frame, ProgramIndex, ScopeIndex, Scopes};

/// Further pairs of a program and a scope count as outside every scope.
const MAX_PASSES: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
struct Sums {
    time: f64,
    calls: f64,
}

#[derive(Default)]
pub(super) struct Passes(BTreeMap<(ProgramIndex, ScopeIndex), Sums>);

impl Passes {
    pub fn add(&mut self, frame: &Frame, first_uses: &[ProgramIndex]) {
        let Some(times) = frame.times() else { return };
        for span in &times.spans {
            // A first use holds the driver's compiling, so it counts only where there is nothing else to go by.
            let weight =
                if first_uses.binary_search(&span.program).is_ok() { 1e-9 } else { times.weight.max(1).into() };
            let has_room = self.0.len() < MAX_PASSES || self.0.contains_key(&(span.program, span.scope));
            let sums = self.0.entry((span.program, if has_room { span.scope } else { ScopeIndex::ROOT })).or_default();
            sums.time += weight * span.duration.0 as f64;
            sums.calls += weight * f64::from(span.calls);
        }
    }

    pub fn rows(&self, index: ProgramIndex, program: &ProgramRow, scopes: &Scopes) -> Vec<PassRow> {
        let passes = || self.0.range((index, ScopeIndex::ROOT)..).take_while(|(key, _)| key.0 == index);
        let all = passes()
            .fold(Sums::default(), |all, (_, sums)| Sums { time: all.time + sums.time, calls: all.calls + sums.calls });
        let part = |whole: Option<f64>, part: f64, all: f64| Some(whole? * if all > 0.0 { part / all } else { 0.0 });
        let row = |(&(_, scope), sums): (&(ProgramIndex, ScopeIndex), &Sums)| PassRow {
            path: scopes.path(scope),
            program: program.program.clone(),
            label: program.label.clone(),
            calls_per_frame: part(program.calls_per_frame, sums.calls, all.calls),
            gpu_ms_per_frame: part(program.gpu_ms_per_frame, sums.time, all.time),
        };
        passes().map(row).collect()
    }
}
