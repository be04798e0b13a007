//! Shares out a shader's lines among the files that fit them, and finds which of those is the shader's own.
//!
//! That is the file that defines `main`. Where the engine writes `main`, it is the file that the engine's code calls.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::code::CodeLine;
use super::index::{Index, Section};
use super::pasted::Placement;
use super::{Claims, Rivals};
use crate::shader::hints::{file_name, shared_parts};

/// A file with less code than this, and no entry point, could be in a shader by chance.
const MIN_INCLUDE_BYTES: usize = 60;

pub type Placed<'a> = (&'a Section, Placement);

pub struct Claimants<'a> {
    pub index: &'a Index,
    pub code: &'a [CodeLine],
    pub placed: Vec<Placed<'a>>,
    /// The file that the text itself names.
    pub hint: Option<&'a str>,
}

impl Claimants<'_> {
    /// `standing` says how likely each is to be the shader's own file, with 0 for not at all, and `None` to leave it out.
    /// Also returns whether each line is explained.
    pub fn claim(&self, standing: impl Fn(&Placed) -> Option<u8>) -> (Claims, Vec<bool>) {
        let mut placed = Vec::from_iter(self.placed.iter().filter_map(|placed| Some((standing(placed)?, placed))));
        placed.retain(|(standing, (_, placement))| *standing > 0 || placement.weight >= MIN_INCLUDE_BYTES);
        let rank = |(standing, (section, placement)): &(u8, &Placed)| {
            let agreement =
                self.hint.filter(|_| *standing > 0).map(|hint| shared_parts(hint, &self.index.paths[section.file]));
            (*standing, agreement, placement.weight, !placement.is_renamed, placement.likeness)
        };
        placed.sort_by_key(|placed| Reverse(rank(placed)));

        let (mut found, mut is_claimed) = (Claims::default(), vec![false; self.code.len()]);
        for equals in placed.chunk_by(|a, b| rank(a) == rank(b) && a.1.1.indices == b.1.1.indices) {
            let (standing, (_, placement)) = equals[0];
            // A lone brace after an include may have been found inside it.
            let claimed = placement.indices.iter().filter(|&&index| is_claimed[index]);
            if 8 * claimed.map(|&index| self.code[index].text.len()).sum::<usize>() > placement.weight {
                continue;
            }
            let rival = |(_, (section, placement)): &(u8, &Placed)| {
                let pairs = placement.indices.iter().zip(&placement.numbers).filter(|(index, _)| !is_claimed[**index]);
                (section.file, pairs.map(|(&index, &number)| (self.code[index].number, number)).collect())
            };
            let rivals: Rivals = equals.iter().map(rival).collect();
            match (standing > 0, found.main.is_empty()) {
                (true, true) => found.main = rivals,
                (false, false) => found.included.push(rivals),
                _ => continue,
            }
            placement.indices.iter().for_each(|&index| is_claimed[index] = true);
        }
        (found, is_claimed)
    }

    /// `running` has the functions that `main` leads to, each with the number of its line.
    pub fn best(&self, running: &[(&str, usize)]) -> Claims {
        let lines = |placed: &Placed| Vec::from_iter(placed.1.indices.iter().map(|&index| &self.code[index]));
        let defined = |placed: &Placed| {
            let numbers: HashSet<usize> = lines(placed).iter().map(|line| line.number).collect();
            running.iter().filter(move |function| numbers.contains(&function.1)).map(|function| function.0)
        };
        let is_include = |placed: &Placed| {
            // Any few lines fit a file that is nearly all optional, so that takes an `#include` too.
            let name = file_name(&self.index.paths[placed.0.file]);
            placed.1.is_whole
                || self.placed.iter().any(|other| self.index.includes[other.0.file].iter().any(|known| known == name))
        };
        let has_main = |placed: &Placed| defined(placed).any(|name| name == "main");
        if self.placed.iter().any(has_main) {
            return self.claim(|placed| if has_main(placed) { Some(1) } else { is_include(placed).then_some(0) }).0;
        }
        let explained: HashSet<usize> = self.placed.iter().flat_map(lines).map(|line| line.number).collect();
        let engines: HashSet<&str> =
            self.code.iter().filter(|line| !explained.contains(&line.number)).flat_map(CodeLine::tokens).collect();
        let standing = |placed: &Placed| {
            let called = defined(placed).filter(|name| engines.contains(name));
            let standing = called.map(|name| self.index.standing(placed.0, name)).max().unwrap_or(0);
            (standing > 0 || is_include(placed)).then_some(standing)
        };
        self.claim(standing).0
    }
}
