//! The files under `--source`, indexed so that a shader meets only the few that it may have come from.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use super::code::{CodeLine, sections};
use super::pasted::Haystack;
use super::walk::walk;
use crate::shader::hints::file_name;
use crate::shader::text::{is_identifier, lines};
use crate::ui::error::Result;

/// Where more files than this look alike, none is tried.
const MAX_CANDIDATES: usize = 256;

pub struct Section {
    /// An index in [`Index::paths`].
    pub file: usize,
    pub lines: Vec<CodeLine>,
    pub has_entry_point: bool,
}

type Postings = HashMap<u64, Vec<u32>>;

#[derive(Default)]
pub struct Index {
    /// Each inside its folder.
    pub paths: Vec<String>,
    /// For each file, the names that it includes.
    pub includes: Vec<Vec<String>>,
    pub sections: Vec<Section>,
    /// A section must be in a shader whole, so it is listed only under its rarest line, and its rarest shape of line.
    by_line: Postings,
    by_shape: Postings,
    by_word: Postings,
    by_name: HashMap<String, Vec<usize>>,
}

impl Index {
    pub fn of(folders: &[PathBuf]) -> Result<Self> {
        let mut index = Self::default();
        walk(folders, |path, text| index.add(&path.to_string_lossy(), text))?;
        index.by_line = index.anchors(|line| line.hash);
        index.by_shape = index.anchors(|line| line.shape);
        Ok(index)
    }

    fn add(&mut self, path: &str, text: &str) {
        let (file, lines) = (self.paths.len(), lines(text));
        for lines in sections(&lines) {
            let section = self.sections.len() as u32;
            for word in lines.iter().flat_map(CodeLine::tokens).filter(|token| is_identifier(token)) {
                let holders = self.by_word.entry(xxh3_64(word.as_bytes())).or_default();
                if holders.len() <= MAX_CANDIDATES && holders.last() != Some(&section) {
                    holders.push(section);
                }
            }
            self.sections.push(Section { file, has_entry_point: lines.iter().any(CodeLine::is_entry_point), lines });
        }
        let included = lines.iter().filter_map(|line| line.directive()?.1.split(['"', '<', '>']).nth(1));
        self.includes.push(included.map(|path| file_name(path).to_owned()).collect());
        self.by_name.entry(file_name(path).to_owned()).or_default().push(file);
        self.paths.push(path.to_owned());
    }

    fn anchors(&self, key: fn(&CodeLine) -> u64) -> Postings {
        let mut counts: HashMap<u64, u32> = HashMap::new();
        self.sections
            .iter()
            .flat_map(|section| &section.lines)
            .for_each(|line| *counts.entry(key(line)).or_default() += 1);
        let mut anchors = Postings::new();
        for (index, section) in (0..).zip(&self.sections) {
            let rarest = section.lines.iter().min_by_key(|line| (counts[&key(line)], usize::MAX - line.text.len()));
            anchors.entry(rarest.map_or(0, key)).or_default().push(index);
        }
        anchors
    }

    /// The sections that may be pasted into the shader.
    pub fn pasted_into(&self, shader: &Haystack) -> Vec<usize> {
        let lists = shader.hashes.iter().filter_map(|hash| self.by_line.get(hash));
        let lists = lists.chain(shader.shapes.iter().filter_map(|shape| self.by_shape.get(shape)));
        let mut found: Vec<usize> =
            lists.filter(|list| list.len() <= MAX_CANDIDATES).flatten().map(|&section| section as usize).collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The sections that have the rarest of the words.
    pub fn holding(&self, words: &HashSet<&str>) -> Vec<usize> {
        let holders = |word: &&str| self.by_word.get(&xxh3_64(word.as_bytes())).map_or(&[][..], |list| list);
        let rarest =
            words.iter().map(holders).min_by_key(|list| list.len()).filter(|list| list.len() <= MAX_CANDIDATES);
        rarest.into_iter().flatten().map(|&section| section as usize).collect()
    }

    /// The file's name, with its folder if another file has that name too.
    pub fn short_name<'a>(&self, path: &'a str) -> &'a str {
        let namesakes = self.by_name.get(file_name(path)).map_or(0, Vec::len);
        let folder = path.rmatch_indices('/').nth(usize::from(namesakes > 1));
        folder.map_or(path, |(at, _)| &path[at + 1..])
    }
}
