//! The tree of scopes, with its totals. Scopes with one path are one, whichever process they ran in.

use std::collections::{BTreeMap, HashMap};

use fips_shim::wire::{Nanos, Role, limits};

use super::estimate::Estimate;
use super::rows::ScopeRow;
use super::{Extent, Frame};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeIndex(u32);

impl ScopeIndex {
    /// Outside every scope.
    pub const ROOT: Self = Self(0);
}

pub struct Scopes {
    scopes: Vec<Scope>,
    by_name: HashMap<(ScopeIndex, String), ScopeIndex>,
}

/// Totals include those of the scopes inside it, but for `own_time`.
#[derive(Default)]
struct Scope {
    parent: u32,
    name: String,
    inferred: bool,
    children: Vec<u32>,
    calls: u64,
    own_time: Estimate,
    offsets: f64,
    /// The weight of the measured frames that it ran in.
    weight: f64,
}

impl Default for Scopes {
    fn default() -> Self {
        Self { scopes: vec![Scope::default()], by_name: HashMap::new() }
    }
}

impl Scopes {
    /// Past the limits on scopes, new ones count as their parent.
    pub fn define(&mut self, parent: ScopeIndex, name: &str, inferred: bool) -> ScopeIndex {
        let key = (parent, limits::clip(name, limits::LABEL_BYTES).to_owned());
        if let Some(&index) = self.by_name.get(&key) {
            return index;
        }
        if self.by_name.len() >= limits::SCOPES || self.lineage(parent).count() > limits::SCOPE_DEPTH {
            return parent;
        }
        let index = ScopeIndex(self.scopes.len() as u32);
        self.scopes.push(Scope { parent: parent.0, name: key.1.clone(), inferred, ..Scope::default() });
        self.scopes[parent.0 as usize].children.push(index.0);
        self.by_name.insert(key, index);
        index
    }

    /// The scope and those around it, innermost first, without the root.
    pub fn lineage(&self, index: ScopeIndex) -> impl Iterator<Item = ScopeIndex> {
        std::iter::successors(Some(index), |index| Some(ScopeIndex(self.scopes[index.0 as usize].parent)))
            .take_while(|&index| index != ScopeIndex::ROOT)
    }

    pub fn name(&self, index: ScopeIndex) -> &str {
        &self.scopes[index.0 as usize].name
    }

    pub fn path(&self, index: ScopeIndex) -> String {
        let mut names: Vec<&str> = self.lineage(index).map(|index| self.name(index)).collect();
        names.reverse();
        names.join("/")
    }

    pub(super) fn add_calls(&mut self, calls: &[(ScopeIndex, u64)]) {
        for &(ScopeIndex(mut index), calls) in calls {
            while index != 0 {
                self.scopes[index as usize].calls += calls;
                index = self.scopes[index as usize].parent;
            }
        }
    }

    pub(super) fn add_frame(&mut self, frame: &Frame) {
        for (index, _) in frame.work.scope_calls.iter().filter(|_| frame.role != Role::Paused) {
            self.scopes[index.0 as usize].own_time.ran_in(frame.number);
        }
        let Some(timing) = &frame.timing else { return };
        let mut starts = BTreeMap::<ScopeIndex, Nanos>::new();
        for (&index, &(time, offset)) in &timing.scopes {
            self.scopes[index.0 as usize].own_time.add(time, timing.weight);
            for index in self.lineage(index) {
                starts.entry(index).and_modify(|start| *start = offset.min(*start)).or_insert(offset);
            }
        }
        for (index, offset) in starts {
            let scope = &mut self.scopes[index.0 as usize];
            scope.offsets += timing.weighted(offset);
            scope.weight += f64::from(timing.weight);
        }
    }

    /// Depth first, with siblings in the order in which they start.
    pub(super) fn rows(&self, extent: Extent) -> Vec<ScopeRow> {
        let mut rows = Vec::new();
        self.add_rows(&self.scopes[0], 0, extent, &mut rows);
        rows
    }

    /// Returns the time of all of `parent`'s children.
    fn add_rows(&self, parent: &Scope, depth: u32, extent: Extent, rows: &mut Vec<ScopeRow>) -> Option<f64> {
        let (sum, mut all) = (|a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(|a, b| a + b), None);
        let offset = |scope: &Scope| (scope.weight > 0.0).then(|| scope.offsets / scope.weight / 1e6);
        let mut children: Vec<_> = parent.children.iter().map(|&index| (index, &self.scopes[index as usize])).collect();
        children.sort_by(|(_, a), (_, b)| offset(a).unwrap_or(f64::MAX).total_cmp(&offset(b).unwrap_or(f64::MAX)));
        for (index, scope) in children.into_iter().filter(|(_, scope)| scope.calls > 0) {
            let (own, row) = (extent.millis_per_frame(&scope.own_time), rows.len());
            rows.push(ScopeRow {
                path: self.path(ScopeIndex(index)),
                depth,
                calls: scope.calls,
                gpu_ms_per_frame: None,
                self_ms_per_frame: None,
                start_offset_ms: offset(scope),
                name: scope.name.clone(),
                source: if scope.inferred { "inferred" } else { "marker" }.to_owned(),
            });
            let time = sum(own, self.add_rows(scope, depth + 1, extent, rows));
            (rows[row].gpu_ms_per_frame, rows[row].self_ms_per_frame) = (time, time.map(|_| own.unwrap_or(0.0)));
            all = sum(all, time);
        }
        all
    }
}
