//! Variants of a GLSL shader, for experiments, each with one part replaced by a cheap stand-in.
//!
//! The text is preprocessed to tokens, parsed, and followed from `main` to learn what each result comes from. A variant is those
//! tokens with a few edits, so all that is not replaced, and the stage's interface, reach the driver as they were written.

mod builtins;
mod constants;
mod facts;
mod flow;
mod lower;
mod sites;
mod stand_in;
mod state;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;
mod tree;
mod types;

use std::collections::{BTreeMap, BTreeSet};

pub use facts::Effects;
use facts::Need;
use fips_shim::wire::Stage;
use fips_shim::wire::experiments::Code;
use sites::Sites;
use stand_in::{Edit, Writer};
use state::Source;
use tokens::Token;
pub(super) use tokens::{split, states};
use tree::Storage;
pub(super) use types::{Scalar, Type};

use super::driver::Driver;
use super::variants::{Kind, Site, Variants, free_reads};

const MAX_BYTES: usize = 4 << 20;
/// The parser's tree is as deep as its longest sum. Only what is used of this takes memory.
const STACK_BYTES: usize = 256 << 20;

/// One stage's text, as the driver got it.
pub struct Shader {
    head: String,
    tokens: Vec<Token>,
    sites: Sites,
    stand_ins: BTreeMap<Source, Result<Vec<Edit>, String>>,
    flat: Result<Vec<Edit>, String>,
    needs: BTreeMap<Source, Need>,
    /// By the names that link them.
    inputs: Vec<(String, Source)>,
    outputs: Vec<(String, BTreeSet<Source>)>,
    effects: Effects,
}

impl Shader {
    /// The error is a reason for the user, such as "it uses subroutines".
    pub fn parse(text: &str, stage: Stage, driver: Driver) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err("it is larger than 4 MiB".into());
        }
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let thread =
                thread.spawn_scoped(scope, || Self::read(text, stage, driver)).map_err(|cause| cause.to_string())?;
            thread.join().unwrap_or_else(|_| Err("the parser failed on it".into()))
        })
    }

    fn read(text: &str, stage: Stage, driver: Driver) -> Result<Self, String> {
        let tokens::Code { directives, tokens, is_es } = tokens::read(text, driver)?;
        let tree = lower::lower(&tokens, stage)?;
        let facts = flow::follow(&tree, &tokens, stage)?;
        let sites = Sites::of(&tree, &tokens, &facts);
        let writer = Writer { tree: &tree, tokens: &tokens, facts: &facts, is_es };
        let inputs = (tokens.len()..).zip(&tree.variables).filter(|(_, variable)| variable.storage == Storage::Input);
        let link =
            |(variable, sources): (&usize, &BTreeSet<_>)| (tree.variables[*variable].link.clone(), sources.clone());
        Ok(Self {
            head: directives + &stand_in::prelude(stage, is_es),
            stand_ins: sites.members.iter().flatten().map(|&at| (at, writer.replace(at))).collect(),
            flat: match stage {
                Stage::Fragment => writer.flat(facts.needs.contains_key(&facts.main)),
                _ => Err("it is not a fragment shader".into()),
            },
            inputs: inputs.map(|(source, variable)| (variable.link.clone(), source)).collect(),
            outputs: facts.outputs.iter().map(link).collect(),
            effects: facts.effects,
            needs: facts.needs,
            sites,
            tokens,
        })
    }

    /// Refuses also the sites that feed what `next` must keep, such as the coordinates of an alpha test. Go from the last stage
    /// back. `None` is for a stage that could not be parsed, and so may need anything.
    pub fn precede(&mut self, next: Option<&Self>) {
        // What GLSL itself gives a stage comes from no output, apart from the old varyings.
        let is_varying = |name: &str| {
            !name.starts_with("gl_") || ["Color", "TexCoord", "Fog"].iter().any(|part| name.contains(part))
        };
        let needed =
            next.iter().flat_map(|next| next.inputs.iter().filter(|(_, source)| next.needs.contains_key(source)));
        let needed: Vec<&str> = needed.map(|(name, _)| &**name).filter(|name| is_varying(name)).collect();
        let are_all_known =
            next.is_some() && needed.iter().all(|name| self.outputs.iter().any(|output| output.0 == *name));
        for (_, sources) in self.outputs.iter().filter(|(name, _)| !are_all_known || needed.contains(&&**name)) {
            sources.iter().for_each(|source| _ = self.needs.entry(*source).or_insert(Need::NextStage));
        }
    }

    /// Rewritten like a variant, with nothing replaced.
    #[cfg(test)]
    pub fn unchanged(&self) -> String {
        self.edited([])
    }

    pub fn effects(&self) -> Effects {
        self.effects
    }

    fn stand_in(&self, at: Source) -> Result<&[Edit], String> {
        self.needs.get(&at).map_or(Ok(()), |need| Err(need.reason()))?;
        Ok(self.stand_ins[&at].as_ref()?)
    }

    fn edited<'a>(&self, edits: impl IntoIterator<Item = &'a Edit>) -> String {
        let mut edits: Vec<&Edit> = edits.into_iter().collect();
        edits.sort_by_key(|(tokens, _)| tokens.start);
        let (mut text, mut next) = (self.head.clone(), 0);
        let last = (self.tokens.len()..self.tokens.len(), "\n".into());
        for (tokens, replacement) in edits.into_iter().chain([&last]) {
            // One inside another's sampler went with it.
            let Some(kept) = self.tokens.get(next..tokens.start) else { continue };
            for token in kept {
                text.extend([&*token.text, if matches!(&*token.text, ";" | "{" | "}") { "\n" } else { " " }]);
            }
            text += replacement;
            next = tokens.end;
        }
        text
    }
}

impl Variants for Shader {
    fn sites(&self) -> &[Site] {
        &self.sites.all
    }

    fn inside(&self, site: Option<usize>) -> Vec<usize> {
        self.sites.inside(site)
    }

    fn without(&self, site: usize) -> Result<Code, String> {
        let edits: Vec<&[Edit]> =
            self.sites.members[site].iter().map(|&at| self.stand_in(at)).collect::<Result<_, _>>()?;
        Ok(Code::Glsl(self.edited(edits.into_iter().flatten())))
    }

    fn flat(&self) -> Result<Code, String> {
        Ok(Code::Glsl(self.edited(self.flat.as_ref()?)))
    }

    fn free_textures(&self) -> Result<Option<Code>, String> {
        let sites = self.sites.all.iter().zip(&self.sites.members).filter(|(site, _)| site.kind == Kind::Texture);
        let reads: BTreeSet<Source> = sites.flat_map(|(_, members)| members).copied().collect();
        let free = free_reads(reads.into_iter().map(|at| self.stand_in(at)))?;
        Ok((!free.is_empty()).then(|| Code::Glsl(self.edited(free.into_iter().flatten()))))
    }
}
