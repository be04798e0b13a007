//! Packs the counters that are wanted into passes that the driver can read.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::parse::{Formula, Rule};
use super::{Catalogue, Counter, CounterId, Family, Group, Sharing, counter_matches, glob};
use crate::wire::{Measure, Stage};

/// The most counters that the user's patterns can name.
pub const MAX_EXTRAS: usize = 4_096;
const BEFORE_RASTER: [Stage; 4] = [Stage::Vertex, Stage::TessControl, Stage::TessEval, Stage::Geometry];

/// One sample.
pub type Values = HashMap<CounterId, f64>;

#[derive(Default)]
pub struct CounterPlan {
    /// The family that gives the stage figures.
    pub family: Option<String>,
    pub passes: Vec<CounterPass>,
    rules: Vec<(Option<Stage>, Vec<Figure>)>,
}

/// Counters that are read together.
#[derive(Clone, Default)]
pub struct CounterPass {
    /// Those that stage figures need.
    pub for_stages: Vec<Counter>,
    /// Those that the user asked for.
    pub extras: Vec<Counter>,
}

/// One measure of one stage: the sum of its parts, which may come from different passes.
#[derive(Clone)]
pub struct Figure {
    pub stage: Stage,
    pub measure: Measure,
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub struct Part {
    pub pass: usize,
    /// A factor, a counter and, for a percentage, the clock that it is of.
    terms: Vec<(f64, CounterId, Option<CounterId>)>,
    limit: Option<(CounterId, f64)>,
}

/// Why a sample gives no figure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unsound {
    /// It is past the family's limit.
    TooLong,
    /// A value is missing, or the sum is negative.
    Impossible,
}

impl Part {
    pub fn value(&self, values: &Values) -> Result<f64, Unsound> {
        let get = |id| values.get(&id).copied().ok_or(Unsound::Impossible);
        if let Some((id, most)) = self.limit
            && get(id)? > most
        {
            return Err(Unsound::TooLong);
        }
        let term = |&(factor, id, clock): &(f64, _, Option<_>)| Ok(factor * get(id)? * clock.map_or(Ok(1.0), get)?);
        let sum: f64 = self.terms.iter().map(term).sum::<Result<_, _>>()?;
        if sum.is_finite() && sum >= 0.0 { Ok(sum) } else { Err(Unsound::Impossible) }
    }
}

impl CounterPass {
    /// Each once, in order of id.
    pub fn counters(&self) -> Vec<&Counter> {
        let mut counters: Vec<&Counter> = self.for_stages.iter().chain(&self.extras).collect();
        counters.sort_by_key(|counter| counter.id);
        counters.dedup_by_key(|counter| counter.id);
        counters
    }

    fn ids(&self) -> impl Iterator<Item = CounterId> {
        self.for_stages.iter().chain(&self.extras).map(|counter| counter.id)
    }

    fn has_room_for(&self, more: &[Counter], catalogue: &Catalogue) -> bool {
        let mut ids: Vec<CounterId> = self.ids().chain(more.iter().map(|counter| counter.id)).collect();
        ids.sort_unstable();
        ids.dedup();
        let groups: Vec<(&Group, usize)> =
            ids.chunk_by(|a, b| a.0 == b.0).filter_map(|ids| Some((catalogue.group(ids[0].0)?, ids.len()))).collect();
        let count = |sharing| groups.iter().filter(|(group, _)| group.sharing == sharing).count();
        groups.iter().all(|(group, active)| *active <= group.max_active)
            && count(Sharing::Rival) <= 1
            && (count(Sharing::Alone) == 0 || groups.len() == 1)
    }
}

impl CounterPlan {
    /// Follows the first family that gives figures for a program of a vertex and a fragment shader.
    pub fn for_stages(catalogue: &Catalogue, families: &[Family], renderer: &str) -> Self {
        let plan = |family: &Family| {
            let mut plan = Self { family: Some(family.name.clone()), ..Self::default() };
            family.rules.iter().for_each(|rule| _ = plan.add_rule(catalogue, (family, renderer), rule));
            Some(plan).filter(|plan| !plan.plain_figures().is_empty())
        };
        families.iter().filter(|family| family.is_for(renderer)).find_map(plan).unwrap_or_default()
    }

    pub fn plain_figures(&self) -> Vec<Figure> {
        self.figures(|stage| matches!(stage, Stage::Vertex | Stage::Fragment))
    }

    /// For a program that has these stages. Empty unless all of them are covered, as shares would be wrong.
    pub fn figures(&self, has: impl Fn(Stage) -> bool) -> Vec<Figure> {
        let of = |stage| {
            let applies = |rule: &&(Option<Stage>, Vec<Figure>)| rule.1[0].stage == stage && rule.0.is_none_or(&has);
            self.rules.iter().find(applies).map(|rule| rule.1.clone())
        };
        let of_all = |stages: &[Stage]| Some(stages.iter().copied().map(of).collect::<Option<Vec<_>>>()?.concat());
        let (early, late): (Vec<Stage>, Vec<Stage>) =
            Stage::ALL.iter().filter(|&&stage| has(stage)).partition(|stage| BEFORE_RASTER.contains(stage));
        let merged = || {
            let stage = if let [only] = early[..] { only } else { Stage::PreRaster };
            Some(of(Stage::PreRaster)?.into_iter().map(|figure| Figure { stage, ..figure }).collect())
        };
        of_all(&early).or_else(merged).zip(of_all(&late)).map_or(Vec::new(), |(early, late)| [early, late].concat())
    }

    /// A rule whose counters this GPU lacks is left out.
    fn add_rule(&mut self, catalogue: &Catalogue, family: (&Family, &str), rule: &Rule) -> Option<()> {
        let mut figures = Vec::new();
        for (measure, formulas) in &rule.measures {
            let parts = formulas.iter().map(|formula| self.add_part(catalogue, family, formula));
            figures.push(Figure { stage: rule.stage, measure: *measure, parts: parts.collect::<Option<_>>()? });
        }
        self.rules.push((rule.condition, figures));
        Some(())
    }

    fn add_part(&mut self, catalogue: &Catalogue, family: (&Family, &str), formula: &Formula) -> Option<Part> {
        // The same counter can be in many groups, of which one at a time is read. A group in use costs no pass.
        let mut homes: Vec<Option<&Group>> =
            catalogue.groups().filter(|group| group.sharing == Sharing::Alone).map(Some).collect();
        homes.sort_by_key(|home| !home.is_some_and(|group| self.reads(group)));
        let (part, counters) = homes.into_iter().chain([None]).find_map(|home| {
            resolve(catalogue, family, formula, home)
                .filter(|(_, counters)| CounterPass::default().has_room_for(counters, catalogue))
        })?;
        let pass = self.index(&counters, catalogue);
        self.passes[pass].for_stages.extend(counters);
        Some(Part { pass, ..part })
    }

    fn reads(&self, group: &Group) -> bool {
        self.passes.iter().flat_map(CounterPass::ids).any(|id| id.0 == group.id)
    }

    /// The first pass that has room, which may be a new one.
    fn index(&mut self, counters: &[Counter], catalogue: &Catalogue) -> usize {
        self.passes.iter().position(|pass| pass.has_room_for(counters, catalogue)).unwrap_or_else(|| {
            self.passes.push(CounterPass::default());
            self.passes.len() - 1
        })
    }

    /// The counters that match. One that is in many groups, of which one at a time is read, is taken from only one.
    pub fn choose_extras(&self, catalogue: &Catalogue, patterns: &[String]) -> Vec<Counter> {
        let (mut chosen, mut ids) = (Vec::<Counter>::new(), HashSet::new());
        for pattern in patterns {
            let matches = |group: &Group| -> Vec<&Counter> {
                catalogue.counters(group).iter().filter(|counter| counter_matches(pattern, group, counter)).collect()
            };
            let mut found: Vec<_> = catalogue.groups().map(|group| (group, matches(group))).collect();
            found.sort_by_cached_key(|(group, counters)| {
                let is_read = self.reads(group) || chosen.iter().any(|counter| counter.id.0 == group.id);
                (group.sharing == Sharing::Alone).then_some((!is_read, Reverse(counters.len())))
            });
            let mut names = HashSet::new();
            for (group, counters) in found {
                let is_new = |counter: &&Counter| {
                    (group.sharing != Sharing::Alone || names.insert(counter.name.clone())) && ids.insert(counter.id)
                };
                chosen.extend(counters.into_iter().filter(is_new).cloned());
            }
        }
        chosen
    }

    pub fn add_extras(&mut self, catalogue: &Catalogue, extras: impl IntoIterator<Item = Counter>) {
        // A pass that had no room for one counter of a group is not tried for the next.
        let mut first_with_room = HashMap::new();
        for counter in extras {
            let first = first_with_room.entry(counter.id.0).or_insert(0);
            let has_room = |pass: &CounterPass| pass.has_room_for(std::slice::from_ref(&counter), catalogue);
            *first += self.passes[*first..].iter().take_while(|pass| !has_room(pass)).count();
            if *first == self.passes.len() {
                self.passes.push(CounterPass::default());
            }
            self.passes[*first].extras.push(counter);
        }
    }
}

/// Finds a formula's counters, all in `home` if there is one. The part has no pass yet.
fn resolve(
    catalogue: &Catalogue,
    (family, renderer): (&Family, &str),
    formula: &Formula,
    home: Option<&Group>,
) -> Option<(Part, Vec<Counter>)> {
    let mut counters = Vec::new();
    let mut find = |pattern: &str| {
        let (within, name) = pattern.split_once('/').unwrap_or((family.group.as_deref().unwrap_or("*"), pattern));
        let groups = catalogue.groups().filter(|group| home.is_none_or(|home| home.id == group.id));
        let counter = groups.filter(|group| glob(within, &group.name)).find_map(|group| catalogue.find(group, name))?;
        counters.push(counter.clone());
        Some(counter)
    };
    let mut terms = Vec::new();
    for (sign, pattern) in formula {
        let counter = find(pattern)?;
        // A ratio cannot be added up over samples until it is multiplied by their length.
        let clock = if counter.is_ratio { Some(find(family.clock.as_ref()?)?.id) } else { None };
        terms.push((if counter.is_percentage() { sign / 100.0 } else { *sign }, counter.id, clock));
    }
    let limit = match family.limit_on(renderer) {
        Some((pattern, most)) => Some((find(pattern)?.id, most)),
        None => None,
    };
    Some((Part { pass: 0, terms, limit }, counters))
}
