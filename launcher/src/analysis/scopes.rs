//! The tree of scopes, with its totals. Scopes with one path are one, whichever process they ran in.

use std::collections::{BTreeMap, HashMap};

use fips_shim::wire::limits;

use super::ledger::Ledger;
use super::rows::ScopeRow;
use super::series::Blocks;
use super::times::Times;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeIndex(u32);

impl ScopeIndex {
    /// Outside every scope.
    pub const ROOT: Self = Self(0);
}

pub struct Scopes {
    scopes: Vec<Scope>,
    by_name: HashMap<(ScopeIndex, String), ScopeIndex>,
}

#[derive(Default)]
struct Scope {
    parent: u32,
    name: String,
    inferred: bool,
    children: Vec<u32>,
    /// With those of the scopes inside it.
    calls: u64,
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

    /// The same, from the outermost.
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

    pub(super) fn add_calls(&mut self, calls: &[(ScopeIndex, u64)]) {
        for &(ScopeIndex(mut index), calls) in calls {
            while index != 0 {
                self.scopes[index as usize].calls += calls;
                index = self.scopes[index as usize].parent;
            }
        }
    }

    /// Depth first, with siblings in the order in which they start.
    pub(super) fn rows(&self, play: &Ledger, times: &Times, loading: &Ledger) -> Vec<ScopeRow> {
        let own = |index| {
            let only_loaded = !play.scopes.contains_key(&index) && loading.scopes.contains_key(&index);
            let time = times.scopes.get(&index).map(|time| time.total).or(only_loaded.then_some(0.0));
            time.filter(|_| times.frames > 0.0).map(|time| times.ms_per_frame(time))
        };
        let offset = |index| {
            play.scopes.get(&index).map(|scope| scope.offsets.0 / scope.offsets.1 / 1e6).filter(|ms| ms.is_finite())
        };
        let mut rows = Vec::new();
        self.add_rows(&self.scopes[0], 0, (&own, &offset), &mut rows);
        rows
    }

    /// Returns the time of all of `parent`'s children.
    fn add_rows(
        &self,
        parent: &Scope,
        depth: u32,
        (own_time, offset): (Figure, Figure),
        rows: &mut Vec<ScopeRow>,
    ) -> Option<f64> {
        let (sum, mut all) = (|a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(|a, b| a + b), None);
        let mut children: Vec<_> =
            parent.children.iter().map(|&index| (ScopeIndex(index), &self.scopes[index as usize])).collect();
        children.sort_by(|a, b| offset(a.0).unwrap_or(f64::MAX).total_cmp(&offset(b.0).unwrap_or(f64::MAX)));
        for (index, scope) in children.into_iter().filter(|(_, scope)| scope.calls > 0) {
            let (own, row) = (own_time(index), rows.len());
            rows.push(ScopeRow {
                path: self.path(index),
                depth,
                calls: scope.calls,
                gpu_ms_per_frame: None,
                self_ms_per_frame: None,
                start_offset_ms: offset(index),
                name: scope.name.clone(),
                source: if scope.inferred { "inferred" } else { "marker" }.to_owned(),
            });
            let time = sum(own, self.add_rows(scope, depth + 1, (own_time, offset), rows));
            (rows[row].gpu_ms_per_frame, rows[row].self_ms_per_frame) = (time, time.map(|_| own.unwrap_or(0.0)));
            all = sum(all, time);
        }
        all
    }

    /// Each scope's time over the run, with that of the scopes inside it.
    pub(super) fn blocks(&self, times: &Times) -> BTreeMap<ScopeIndex, Blocks> {
        let mut blocks = BTreeMap::<_, Blocks>::new();
        for (&index, time) in &times.scopes {
            self.lineage(index).for_each(|index| blocks.entry(index).or_default().add_all(&time.blocks, 1.0));
        }
        blocks
    }
}

type Figure<'a> = &'a dyn Fn(ScopeIndex) -> Option<f64>;
