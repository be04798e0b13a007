//! Variants of a SPIR-V module, for experiments, each with one part replaced by a cheap stand-in.
//!
//! The module is followed from its entry point, to learn what each scalar comes from. A variant keeps all of its declarations,
//! and so its interface and its specialisation constants. It has no debug information, and its stores never happen.

mod builder;
mod code;
mod compile;
mod constructs;
mod flow;
mod graph;
mod guard;
mod interface;
mod lines;
mod matching;
mod regions;
mod sites;
mod stand_in;
mod statements;
mod stores;
#[cfg(test)]
mod tests;
mod types;

use std::collections::{BTreeSet, HashMap};

use builder::Builder;
use code::{Code, Id};
pub use compile::{Fault, Unit};
use constructs::Construct;
use fips_shim::wire::Stage;
use fips_shim::wire::experiments;
use flow::{Facts, Region};
pub use interface::fit_to;
use lines::Locator;
use regions::{Regions, Summary};
use stand_in::Edit;
use types::Types;

use super::Module;
use crate::shader::variants::{Need, Site, SiteTree, Variants};

/// One stage's module, as the pipeline has specialised it.
pub struct Shader {
    stage: Stage,
    code: Code,
    types: Types,
    constructs: HashMap<Id, Construct>,
    facts: Facts,
    regions: Regions,
    sites: SiteTree<Region>,
}

/// Whether it may write to images or buffers. So may one that cannot be read.
pub fn stores(module: &Module) -> bool {
    Code::read(module).map_or(true, |code| stores::has_stores(&code))
}

/// The module with its stores switched off, whatever values its specialisation constants will get.
pub fn without_stores(module: Module, stage: Stage) -> Result<Module, String> {
    let mut code = Code::read(&module)?;
    code.has_open_constants = true;
    if stores::has_stores(&code) { Shader::of(code, stage)?.unchanged() } else { Ok(module) }
}

impl Shader {
    /// It has no sites until they are looked for. The error is a reason for the user.
    pub fn parse(module: &Module, stage: Stage) -> Result<Self, String> {
        Self::of(Code::read(module)?, stage)
    }

    fn of(code: Code, stage: Stage) -> Result<Self, String> {
        if stage > Stage::Compute {
            return Err("it traces rays".into());
        }
        let (types, constructs) = (Types::of(&code), constructs::constructs(&code)?);
        let facts = flow::follow(&code, &types, &constructs, stage)?;
        Ok(Self { stage, regions: Regions::of(&facts), code, types, constructs, facts, sites: SiteTree::default() })
    }

    /// `files` are the names and texts of the program's files under `--source`.
    pub fn find_sites(&mut self, module: &Module, files: &[(String, String)]) {
        if self.regions.all.len() > 1 {
            let names = matching::Files::new(&self.code, files).function_names();
            self.code.names.extend(names);
            let locator = Locator::new(module, &self.code, files);
            self.sites = sites::arrange(&self.code, &self.constructs, &self.regions.all, &locator);
        }
    }

    /// Refuses also the sites that feed what `next` must keep, such as the coordinates of an alpha test. Go from the last stage
    /// back. `None` is for a stage that could not be parsed, and so may need anything.
    pub fn precede(&mut self, next: Option<&Self>) {
        let needed = next.map(|next| {
            let roots = next.facts.effects.iter().chain(&next.facts.deciders).map(|root| root.1);
            let slice = next.facts.graph.slice(roots, true);
            let inputs = next.facts.inputs.iter().filter(|input| slice.has(input.1) && !next.code.is_built_in(input.0));
            Vec::from_iter(inputs.map(|input| interface::locations(&next.code, input.0)))
        });
        let is_needed = |id: Id| {
            let own = interface::locations(&self.code, id);
            needed
                .as_ref()
                .is_none_or(|needed| needed.iter().any(|other| own.start < other.end && other.start < own.end))
        };
        let outputs =
            Vec::from_iter(self.facts.outputs.iter().filter(|output| is_needed(output.0)).map(|output| output.1));
        self.regions.refuse(
            &self.facts,
            Need::NextStage,
            &self.facts.graph.slice(outputs.iter().copied(), true),
            f64::INFINITY,
        );
        self.facts.effects.extend(outputs.into_iter().map(|node| (Need::NextStage, node)));
    }

    /// With nothing replaced, but its stores switched off.
    pub fn unchanged(&self) -> Result<Module, String> {
        self.edited(|_| Ok(Vec::new()))
    }

    fn stand_in(&self, builder: &mut Builder, region: Region) -> Result<Vec<Edit>, String> {
        let summary = &self.regions.all[&region];
        summary.need.map_or(Ok(()), |need| Err(need.reason()))?;
        // A stand-in that fails leaves a part of itself.
        builder.take();
        match region {
            Region::Construct(header) => stand_in::of_construct(builder, summary, &self.constructs[&header]),
            Region::Call(at) | Region::Texture(at) => stand_in::of_instruction(builder, summary, at),
            Region::Main => Ok(Vec::new()),
        }
    }

    fn edited(&self, edit: impl FnOnce(&mut Builder) -> Result<Vec<Edit>, String>) -> Result<Module, String> {
        let (insts, mut builder) = (&self.code.insts, Builder::new(&self.code, &self.types));
        let mut edits = edit(&mut builder)?;
        edits.sort_by_key(|edit| edit.0.start);
        let (mut functions, mut next) = (Vec::new(), self.code.declarations);
        for (replaced, new) in edits.into_iter().chain([(insts.len()..insts.len(), Vec::new())]) {
            functions.extend(insts[next..replaced.start].iter().cloned().chain(new));
            next = replaced.end;
        }
        if stores::has_stores(&self.code) {
            self.check_needs_no_stores()?;
            builder.take();
            functions = guard::guard(&mut builder, self.stage, functions)?;
        }
        Ok(builder.finish(functions))
    }

    /// Without its stores, a loop that waits for one would never end, and a pointer that it has stored would be wild.
    fn check_needs_no_stores(&self) -> Result<(), String> {
        let deciders = self.facts.deciders.iter().filter(|root| root.0 != Need::Branch);
        let slice = self.facts.graph.slice(deciders.map(|root| root.1), true);
        match self.facts.read_back.iter().any(|&node| slice.has(node)) {
            true => {
                Err("a loop or an address of its depends on what it stores, so its stores cannot be switched off"
                    .into())
            }
            false => Ok(()),
        }
    }
}

fn for_driver(module: Module) -> experiments::Code {
    experiments::Code::Spirv(module.0)
}

impl Variants for Shader {
    fn sites(&self) -> &[Site] {
        &self.sites.all
    }

    fn inside(&self, site: Option<usize>) -> Vec<usize> {
        self.sites.inside(site)
    }

    fn without(&self, site: usize) -> Result<experiments::Code, String> {
        let each = |builder: &mut Builder| {
            let edits = self.sites.members[site].iter().map(|&region| self.stand_in(builder, region));
            Ok(edits.collect::<Result<Vec<_>, String>>()?.concat())
        };
        self.edited(each).map(for_driver)
    }

    fn flat(&self) -> Result<experiments::Code, String> {
        if self.stage != Stage::Fragment {
            return Err("it is not a fragment shader".into());
        }
        // Inputs stay in use, or the stage before would get faster too.
        let slots = |all: &[(Id, graph::Node)]| -> BTreeSet<_> {
            let live = all.iter().filter(|found| self.regions.live.has(found.1));
            let slot = |&(id, node): &(Id, graph::Node)| match self.facts.graph.homes[node] {
                graph::Home::Cell(cell) => {
                    Some((id, cell - self.facts.globals.iter().find(|root| root.id == id)?.cells.start))
                }
                _ => None,
            };
            live.filter_map(slot).collect()
        };
        let summary =
            Summary { reads: slots(&self.facts.inputs), writes: slots(&self.facts.outputs), ..Summary::default() };
        self.edited(|builder| stand_in::flat(builder, &summary, !self.facts.effects.is_empty())).map(for_driver)
    }

    fn free_textures(&self) -> Result<Option<experiments::Code>, String> {
        let reads =
            self.regions.all.iter().filter(|(region, summary)| matches!(region, Region::Texture(_)) && summary.is_live);
        let reads = Vec::from_iter(reads.map(|read| *read.0));
        let each = |builder: &mut Builder| {
            let edits = reads.iter().map(|&read| self.stand_in(builder, read));
            Ok(crate::shader::variants::free_reads(edits)?.concat())
        };
        (!reads.is_empty()).then(|| self.edited(each).map(for_driver)).transpose()
    }
}
