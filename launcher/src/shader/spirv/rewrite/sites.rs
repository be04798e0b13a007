//! Chooses the regions that are worth an experiment, names them, and arranges them from the top down.

use std::collections::{BTreeMap, HashMap};

use rspirv::spirv::Op;

use super::code::{Code, Id};
use super::constructs::Construct;
use super::flow::Region;
use super::lines::{Locator, Spot};
use super::regions::Summary;
use crate::shader::variants::{Kind, MIN_GROUP, Site, SiteTree};
use crate::ui::text::fit;

/// Parts of the shader's cost: the least for a function, and for what a branch does outside the sites in it.
const MIN_FUNCTION: f64 = 0.005;
const MIN_BRANCH: f64 = 0.05;
/// A translator's entry point only sets things up, and calls a function that has this much.
const WRAPPED: f64 = 0.9;

struct Arranger<'a> {
    code: &'a Code,
    constructs: &'a HashMap<Id, Construct>,
    regions: &'a BTreeMap<Region, Summary>,
    locator: &'a Locator<'a>,
    tree: SiteTree<Region>,
    /// The site of each function, and all of its calls.
    functions: HashMap<Id, usize>,
    calls: HashMap<Id, Vec<Region>>,
}

/// A compiler adds the types of a function's parameters, or a mark. What has no name is called what `spirv-cross` calls it.
pub fn name_of(code: &Code, id: Id) -> String {
    let name = code.names.get(&id).and_then(|name| name.trim_start_matches('@').split('(').next());
    let name = name.filter(|name| !name.is_empty()).or((id == code.entry).then_some("main"));
    name.map_or(format!("_{id}"), |name| fit(name, 80))
}

/// The variable or parameter that a texture read takes its image from.
pub fn sampler_of(code: &Code, read: usize) -> Id {
    let is_step = |op| matches!(op, Op::Load | Op::AccessChain | Op::SampledImage | Op::Image | Op::CopyObject);
    let (mut id, mut before) = (code.insts[read].arg(0), read);
    while let Some(at) = code.place(id).filter(|&at| at < before && is_step(code.insts[at].op)) {
        (id, before) = (code.insts[at].arg(0), at);
    }
    id
}

pub fn arrange(
    code: &Code,
    constructs: &HashMap<Id, Construct>,
    regions: &BTreeMap<Region, Summary>,
    locator: &Locator,
) -> SiteTree<Region> {
    let (tree, functions, calls) = Default::default();
    let mut arranger = Arranger { code, constructs, regions, locator, tree, functions, calls };
    for &region in regions.keys() {
        if let Region::Call(at) = region {
            arranger.calls.entry(code.insts[at].arg(0)).or_default().push(region);
        }
    }
    arranger.tree.in_main = arranger.inside(&[Region::Main]);
    arranger.tree
}

impl Arranger<'_> {
    fn cost(&self, regions: &[Region]) -> f64 {
        regions.iter().map(|region| self.regions[region].cost).sum::<f64>() / self.regions[&Region::Main].cost.max(1.0)
    }

    fn by_cost(&self, mut sites: Vec<usize>) -> Vec<usize> {
        sites.sort_unstable();
        sites.dedup();
        sites.sort_by(|a, b| self.cost(&self.tree.members[*b]).total_cmp(&self.cost(&self.tree.members[*a])));
        sites
    }

    fn is_site(&self, region: Region, outer: Region) -> bool {
        let summary = &self.regions[&region];
        match region {
            Region::Construct(header) if !self.constructs[&header].is_closed => false,
            Region::Construct(header) if self.constructs[&header].is_loop => summary.repeats,
            Region::Construct(header) => {
                let is_choice = self.code.targets(&self.code.insts[self.constructs[&header].at + 1]).len() > 1;
                is_choice
                    && self.cost(&[region]) - self.cost(&Vec::from_iter(summary.inside.iter().copied())) >= MIN_BRANCH
            }
            Region::Call(at) => {
                let (function, entry) = (self.code.insts[at].arg(0), name_of(self.code, self.code.entry));
                let name = name_of(self.code, function);
                let is_main = name == entry || name.split('_').any(|word| word == "main");
                let is_wrapped = is_main || !self.code.names.contains_key(&function) && self.cost(&[region]) > WRAPPED;
                self.cost(&self.calls[&function]) >= MIN_FUNCTION && !(is_wrapped && outer == Region::Main)
            }
            _ => true,
        }
    }

    /// The sites in those regions. One that is no site passes on its own.
    fn inside(&mut self, outer: &[Region]) -> Vec<usize> {
        let (code, regions, mut found, mut reads) =
            (self.code, self.regions, Vec::new(), BTreeMap::<_, Vec<usize>>::new());
        let (mut open, mut seen) = (outer.to_vec(), std::collections::HashSet::new());
        while let Some(parent) = open.pop() {
            for &region in
                regions[&parent].inside.iter().filter(|region| regions[region].is_live && seen.insert(**region))
            {
                match region {
                    Region::Texture(at) => {
                        reads.entry((sampler_of(code, at), regions[&region].need.is_some())).or_default().push(at)
                    }
                    _ if !self.is_site(region, parent) => open.push(region),
                    Region::Call(at) => found.push(self.function(code.insts[at].arg(0))),
                    Region::Construct(header) => found.push(self.construct(header)),
                    Region::Main => {}
                }
            }
        }
        for ((sampler, _), mut reads) in reads {
            reads.sort_unstable();
            found.extend(self.reads(&name_of(code, sampler), &reads));
        }
        self.by_cost(found)
    }

    fn function(&mut self, id: Id) -> usize {
        if !self.functions.contains_key(&id) {
            let calls = self.calls[&id].clone();
            let inside = self.inside(&calls);
            let site = self.locator.site(Kind::Function, Spot::Function(id));
            self.functions.insert(id, self.tree.add(site, calls, inside));
        }
        self.functions[&id]
    }

    fn construct(&mut self, header: Id) -> usize {
        let (members, construct) = (vec![Region::Construct(header)], &self.constructs[&header]);
        self.tree.members.iter().position(|known| *known == members).unwrap_or_else(|| {
            let inside = self.inside(&members);
            let site = self
                .locator
                .site(if construct.is_loop { Kind::Loop } else { Kind::Branch }, Spot::Construct(construct));
            self.tree.add(site, members, inside)
        })
    }

    /// Those on one line cannot be told apart in a listing, so they are one site.
    fn reads(&mut self, sampler: &str, reads: &[usize]) -> Vec<usize> {
        let mut each = Vec::from_iter(
            reads.iter().map(|&at| (self.locator.site(Kind::Texture, Spot::Read(at)), Region::Texture(at))),
        );
        let place = |site: &Site| {
            site.origin.as_ref().map_or((None, *site.lines.start()), |at| (Some(at.0.clone()), *at.1.start()))
        };
        each.sort_by_key(|read| place(&read.0));
        let together = |reads: &[(Site, Region)]| {
            let mut site = reads[0].0.clone();
            for (other, _) in &reads[1..] {
                site.name = format!("{} reads of {sampler}", reads.len());
                site.lines = *site.lines.start().min(other.lines.start())..=*site.lines.end().max(other.lines.end());
                let both = site.origin.as_mut().zip(other.origin.as_ref()).filter(|(own, other)| own.0 == other.0);
                both.into_iter().for_each(|(own, other)| own.1 = *own.1.start()..=*other.1.end());
            }
            (site, Vec::from_iter(reads.iter().map(|read| read.1)))
        };
        let lines = each.chunk_by(|a, b| place(&a.0) == place(&b.0)).map(together);
        let lines = Vec::from_iter(lines.map(|(site, members)| self.tree.add(site, members, Vec::new())));
        if lines.len() < MIN_GROUP {
            return lines;
        }
        let ((site, members), inside) = (together(&each), self.by_cost(lines));
        vec![self.tree.add(site, members, inside)]
    }
}
