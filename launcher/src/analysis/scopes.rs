//! The tree of scopes. Scopes with one path are one, whichever process they ran in.

use std::collections::HashMap;

use fips_shim::wire::limits;

use super::rows::ScopeRow;
use super::totals::Totals;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeIndex(u32);

impl ScopeIndex {
    /// Outside every scope.
    pub const ROOT: Self = Self(0);
}

#[derive(Clone)]
pub struct Scopes {
    scopes: Vec<Scope>,
    by_name: HashMap<(ScopeIndex, String), ScopeIndex>,
}

#[derive(Clone, Default)]
struct Scope {
    parent: u32,
    name: String,
    inferred: bool,
    children: Vec<u32>,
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

    /// The innermost of those that the game itself has named.
    pub fn named(&self, index: ScopeIndex) -> Option<ScopeIndex> {
        self.lineage(index).find(|index| !self.scopes[index.0 as usize].inferred)
    }

    /// The lineage, from the outermost.
    pub fn descent(&self, index: ScopeIndex) -> Vec<ScopeIndex> {
        let mut scopes: Vec<_> = self.lineage(index).collect();
        scopes.reverse();
        scopes
    }

    pub fn name(&self, index: ScopeIndex) -> &str {
        &self.scopes[index.0 as usize].name
    }

    pub fn path(&self, index: ScopeIndex) -> String {
        Vec::from_iter(self.descent(index).into_iter().map(|index| self.name(index))).join("/")
    }

    pub fn count(&self) -> usize {
        self.scopes.len()
    }

    /// Depth first, with siblings in the order in which they start.
    pub(super) fn rows(&self, totals: &Totals) -> Vec<ScopeRow> {
        let mut rows = Vec::new();
        self.add_rows(&self.scopes[0], 0, totals, &mut rows);
        rows
    }

    /// Returns the calls and the time of all of `parent`'s children.
    fn add_rows(&self, parent: &Scope, depth: u32, totals: &Totals, rows: &mut Vec<ScopeRow>) -> (u64, Option<f64>) {
        let (sum, mut all) = (|a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(|a, b| a + b), (0, None));
        let offset = |index| {
            totals.scopes.get(&index).map(|scope| scope.offsets.0 / scope.offsets.1 / 1e6).filter(|ms| ms.is_finite())
        };
        let mut children = Vec::from_iter(parent.children.iter().copied().map(ScopeIndex));
        children.sort_by(|&a, &b| offset(a).unwrap_or(f64::MAX).total_cmp(&offset(b).unwrap_or(f64::MAX)));
        for index in children {
            let (scope, total, mut inner) = (&self.scopes[index.0 as usize], totals.scopes.get(&index), Vec::new());
            // One that only loaded took none of play's time.
            let own = total.and_then(|total| total.time.or((total.calls > 0 && !total.has_played).then_some(0.0)));
            let own = own.and_then(|time| totals.ms_per_frame(time));
            let (calls, time) = self.add_rows(scope, depth + 1, totals, &mut inner);
            let (calls, time) = (calls + total.map_or(0, |total| total.calls), sum(own, time));
            if calls > 0 {
                rows.push(ScopeRow {
                    path: self.path(index),
                    depth,
                    calls,
                    gpu_ms_per_frame: time,
                    self_ms_per_frame: time.map(|_| own.unwrap_or(0.0)),
                    start_offset_ms: offset(index),
                    name: scope.name.clone(),
                    source: if scope.inferred { "inferred" } else { "marker" }.to_owned(),
                });
                rows.append(&mut inner);
                all = (all.0 + calls, sum(all.1, time));
            }
        }
        all
    }
}
