//! Names the live regions of a shader, and arranges them from the top down.

use std::collections::BTreeMap;

use super::facts::{Facts, Shape};
use super::stand_in::separators;
use super::state::Source;
use super::tokens::Token;
use super::tree::Tree;
use crate::shader::variants::{Kind, MIN_GROUP, Site, SiteTree};
use crate::ui::text::fit;

pub type Sites = SiteTree<Source>;

struct Builder<'a> {
    tree: &'a Tree,
    tokens: &'a [Token],
    facts: &'a Facts,
    sites: Sites,
    known: BTreeMap<Source, usize>,
}

impl Sites {
    pub fn of(tree: &Tree, tokens: &[Token], facts: &Facts) -> Self {
        let mut builder = Builder { tree, tokens, facts, sites: Self::default(), known: BTreeMap::new() };
        builder.sites.in_main = builder.inside(facts.main);
        builder.sites
    }
}

impl Builder<'_> {
    fn add(&mut self, kind: Kind, name: String, members: Vec<Source>, inside: Vec<usize>) -> usize {
        let tokens = |&at: &Source| match &self.facts.regions[&at].shape {
            Shape::Function(index) => self.tree.functions[*index].tokens.clone(),
            Shape::Loop(tokens) => tokens.clone(),
            Shape::Texture(_) => at..separators(self.tokens, at).pop().unwrap_or(at) + 1,
        };
        let lines = || members.iter().flat_map(tokens).map(|at| self.tokens[at].line);
        let lines = lines().min().unwrap_or(1)..=lines().max().unwrap_or(1);
        self.sites.add(Site { kind, name, lines, origin: None }, members, inside)
    }

    fn by_cost(&self, mut sites: Vec<usize>) -> Vec<usize> {
        let cost = |site: usize| self.sites.members[site].iter().map(|at| self.facts.regions[at].cost).sum::<f64>();
        sites.sort_by(|a, b| cost(*b).total_cmp(&cost(*a)));
        sites
    }

    fn inside(&mut self, outer: Source) -> Vec<usize> {
        let (mut found, mut reads) = (Vec::new(), BTreeMap::<(String, bool), Vec<Source>>::new());
        for &at in self.facts.regions[&outer].inside.iter().filter(|at| self.facts.live.contains(at)) {
            let word = fit(&self.tokens[at].text, 80);
            let (kind, name) = match self.facts.regions[&at].shape {
                Shape::Function(_) => (Kind::Function, format!("{word}()")),
                Shape::Loop(_) => {
                    let function = self.tree.functions.iter().find(|function| function.tokens.contains(&at));
                    let function = function.map_or("", |function| &self.tokens[function.name_at].text);
                    (Kind::Loop, format!("{word} loop in {}()", fit(function, 80)))
                }
                Shape::Texture(_) => {
                    let end = separators(self.tokens, at).first().copied().unwrap_or(at + 2);
                    let sampler: String = self.tokens[at + 2..end].iter().map(|token| &*token.text).collect();
                    reads.entry((fit(&sampler, 80), self.facts.needs.contains_key(&at))).or_default().push(at);
                    continue;
                }
            };
            if !self.known.contains_key(&at) {
                let inside = self.inside(at);
                let site = self.add(kind, name, vec![at], inside);
                self.known.insert(at, site);
            }
            found.push(self.known[&at]);
        }
        for ((sampler, _), reads) in reads {
            found.extend(self.reads(&sampler, reads));
        }
        self.by_cost(found)
    }

    /// Those on one line cannot be told apart in a listing, so they are one site.
    fn reads(&mut self, sampler: &str, reads: Vec<Source>) -> Vec<usize> {
        let tokens = self.tokens;
        let name = |reads: &[Source]| match reads {
            [one] => format!("{}({sampler})", fit(&tokens[*one].text, 80)),
            _ => format!("{} reads of {sampler}", reads.len()),
        };
        let lines = reads.chunk_by(|a, b| tokens[*a].line == tokens[*b].line);
        let lines: Vec<usize> =
            lines.map(|line| self.add(Kind::Texture, name(line), line.to_vec(), Vec::new())).collect();
        if lines.len() < MIN_GROUP {
            return lines;
        }
        vec![self.add(Kind::Texture, name(&reads), reads, self.by_cost(lines))]
    }
}
