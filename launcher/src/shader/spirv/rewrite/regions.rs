//! For each call, loop, branch and texture read: what goes in, what comes out, and whether it must stay.

use std::collections::{BTreeMap, BTreeSet};

use super::code::Id;
use super::flow::{Facts, Region, Root, Visit};
use super::graph::{Home, Slice};
use crate::shader::variants::Need;

/// A branch matters if it holds more than these parts of the shader's cost. What decides it must then cost half as much to
/// be replaced, as a stand-in may send every invocation one way, and would be charged with the difference.
const STAKES: [f64; 3] = [0.25, 0.5, 0.75];

/// A result or a variable, and one of its slots.
pub type Slot = (Id, usize);

/// Over all the visits of a region, of which only what the shader's results depend on.
#[derive(Default)]
pub struct Summary {
    pub cost: f64,
    pub is_live: bool,
    pub repeats: bool,
    pub inside: BTreeSet<Region>,
    pub values: BTreeSet<Slot>,
    pub reads: BTreeSet<Slot>,
    pub writes: BTreeSet<Slot>,
    /// Variables that it reads or writes at places that are not known.
    pub vague_reads: BTreeSet<Id>,
    pub vague_writes: BTreeSet<Id>,
    pub need: Option<Need>,
}

pub struct Regions {
    pub all: BTreeMap<Region, Summary>,
    /// What the shader's results come from.
    pub live: Slice,
}

impl Regions {
    pub fn of(facts: &Facts) -> Self {
        let seen = facts.effects.iter().map(|effect| effect.1).chain(facts.outputs.iter().map(|output| output.1));
        let live = facts.graph.slice(seen.chain(facts.stored.iter().copied()), true);
        let mut regions = Self { all: BTreeMap::new(), live };
        for visit in &facts.visits {
            regions.add(facts, visit);
        }
        for (roots, are_seen) in [(&facts.effects, true), (&facts.deciders, false)] {
            for need in BTreeSet::from_iter(roots.iter().map(|root| root.0)) {
                let roots = roots.iter().filter(|root| root.0 == need).map(|root| root.1);
                regions.refuse(facts, need, &facts.graph.slice(roots, are_seen), f64::INFINITY);
            }
        }
        for stake in STAKES.map(|part| part * facts.visits[0].cost) {
            let branches = facts.branches.iter().filter(|branch| facts.visits[branch.1].cost > stake);
            regions.refuse(
                facts,
                Need::Branch,
                &facts.graph.slice(branches.map(|branch| branch.0), false),
                stake / 2.0,
            );
        }
        regions
    }

    fn add(&mut self, facts: &Facts, visit: &Visit) {
        if visit.region != Region::Main {
            self.all.entry(facts.visits[visit.parent].region).or_default().inside.insert(visit.region);
        }
        let summary = self.all.entry(visit.region).or_default();
        (summary.cost, summary.repeats) = (summary.cost + visit.cost, summary.repeats || visit.rounds.is_some());
        let roots = || facts.frames[visit.frame].iter().chain(&facts.globals);
        let note = |cell: usize, slots: &mut BTreeSet<Slot>, vague: &mut BTreeSet<Id>| match roots()
            .find(|root| root.cells.contains(&cell))
        {
            Some(Root { id, cells, is_exact: true }) => _ = slots.insert((*id, cell - cells.start)),
            root => vague.extend(root.map(|root| root.id)),
        };
        let sources =
            visit.nodes.clone().filter(|&node| self.live.has(node)).flat_map(|node| facts.graph.sources(node));
        for source in sources.filter(|&source| source < visit.nodes.start) {
            match facts.graph.homes[source] {
                Home::Value(id, slot) => _ = summary.values.insert((id, slot)),
                Home::Cell(cell) => note(cell, &mut summary.reads, &mut summary.vague_reads),
                Home::Nowhere => {}
            }
        }
        for node in self.live.leaving(&visit.nodes) {
            summary.is_live = true;
            if let Home::Cell(cell) = facts.graph.homes[node] {
                note(cell, &mut summary.writes, &mut summary.vague_writes);
            }
        }
    }

    /// Those that something in the slice comes from must stay, if they cost less than `cost`.
    pub fn refuse(&mut self, facts: &Facts, need: Need, slice: &Slice, cost: f64) {
        for visit in facts.visits.iter().filter(|visit| slice.leaving(&visit.nodes).next().is_some()) {
            let summary = self.all.entry(visit.region).or_default();
            if summary.cost < cost {
                summary.need = Some(summary.need.map_or(need, |known| known.min(need)));
            }
        }
    }
}
