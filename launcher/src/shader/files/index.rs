//! The files under `--source`, indexed so that a shader meets only the few that it may have come from.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use xxhash_rust::xxh3::xxh3_64;

use super::code::{CodeLine, sections};
use super::compiled::Library;
use super::pasted::Haystack;
use super::preprocessed::is_macro;
use super::walk::{read_bytes, walk};
use crate::shader::hints::{file_name, has_ending};
use crate::shader::spirv::Module;
use crate::shader::text::{Line, is_identifier, lines};
use crate::ui::error::Result;

/// Where more files than this look alike, none is tried.
pub const MAX_CANDIDATES: usize = 256;
const MAX_HEADER_BYTES: usize = 32 << 20;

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
    /// The same, by the lines that a preprocessor leaves as they are.
    by_plain_line: Postings,
    by_word: Postings,
    /// The names of the files that others include.
    included: HashSet<String>,
    texts: Vec<String>,
    /// The files that do not look like shaders.
    others: Vec<[PathBuf; 2]>,
    /// These two are made when the first SPIR-V is met.
    by_code: OnceLock<HashMap<u64, Vec<String>>>,
    library: OnceLock<Library>,
    by_name: HashMap<String, Vec<usize>>,
}

impl Index {
    pub fn of(folders: &[PathBuf]) -> Result<Self> {
        let mut index = Self::default();
        index.others = walk(folders, |path, text| index.add(&path.to_string_lossy(), text))?;
        index.by_line = index.anchors(|line| line.hash, |lines| vec![lines.iter().collect()]);
        index.by_shape = index.anchors(|line| line.shape, |lines| vec![lines.iter().collect()]);
        index.by_plain_line = index.anchors(|line| line.hash, outermost);
        index.included = index.includes.iter().flatten().cloned().collect();
        Ok(index)
    }

    /// The names and texts of the files that look like no shader, but that one includes, such as a header of constants.
    fn headers(&self) -> Vec<(Cow<'_, str>, String)> {
        let (mut wanted, mut headers, mut room) = (self.included.clone(), Vec::new(), MAX_HEADER_BYTES);
        let mut unread = Vec::from_iter(self.others.iter().map(|[inside, path]| (inside.to_string_lossy(), path)));
        while !wanted.is_empty() {
            let found = Vec::from_iter(unread.extract_if(.., |other| wanted.contains(file_name(&other.0))));
            wanted.clear();
            for (inside, path) in found {
                let Some(bytes) = (room > 0).then(|| read_bytes(path)).flatten() else { continue };
                room = room.saturating_sub(bytes.len());
                let text = String::from_utf8_lossy(&bytes).into_owned();
                wanted.extend(included_by(&lines(&text)));
                headers.push((inside, text));
            }
        }
        headers
    }

    /// Of the shaders and all that they include, each inside its folder.
    pub fn names(&self) -> Vec<String> {
        self.paths.iter().cloned().chain(self.headers().into_iter().map(|header| header.0.into_owned())).collect()
    }

    pub fn library(&self) -> &Library {
        self.library.get_or_init(|| {
            let headers = self.headers();
            let known = self.paths.iter().zip(&self.texts).map(|(path, text)| (&**path, &**text));
            let (paths, texts): (Vec<_>, Vec<_>) =
                known.chain(headers.iter().map(|(path, text)| (&**path, &**text))).unzip();
            Library::of(&paths, &texts, self.paths.len())
        })
    }

    /// The paths of the module's copies.
    pub fn copies(&self, module: &Module) -> &[String] {
        let by_code = self.by_code.get_or_init(|| {
            let mut all: HashMap<u64, Vec<String>> = HashMap::new();
            for [inside, path] in self.others.iter().filter(|other| has_ending(&other[0].to_string_lossy(), &["spv"])) {
                let Some(bytes) = read_bytes(path) else { continue };
                all.entry(Module::of(&bytes).hash_without_choices())
                    .or_default()
                    .push(inside.to_string_lossy().into_owned());
            }
            all
        });
        by_code.get(&module.hash_without_choices()).map_or(&[], |paths| paths)
    }

    /// The files that have this text, but for its line ends.
    pub fn with_text(&self, text: &str) -> Vec<usize> {
        let is_same = |file: &usize| self.texts[*file].trim().lines().eq(text.trim().lines());
        (0..self.paths.len()).filter(is_same).collect()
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
        self.includes.push(included_by(&lines));
        self.by_name.entry(file_name(path).to_owned()).or_default().push(file);
        self.paths.push(path.to_owned());
        self.texts.push(text.to_owned());
    }

    /// `groups` gives lines of a section such that a shader with any of it has one whole group.
    fn anchors(&self, key: fn(&CodeLine) -> u64, groups: fn(&[CodeLine]) -> Vec<Vec<&CodeLine>>) -> Postings {
        let mut counts: HashMap<u64, u32> = HashMap::new();
        self.sections
            .iter()
            .flat_map(|section| &section.lines)
            .for_each(|line| *counts.entry(key(line)).or_default() += 1);
        let mut anchors = Postings::new();
        for (index, section) in (0..).zip(&self.sections) {
            for group in groups(&section.lines) {
                let rarest = group.into_iter().min_by_key(|line| (counts[&key(line)], usize::MAX - line.text.len()));
                anchors.entry(rarest.map_or(0, key)).or_default().push(index);
            }
        }
        anchors
    }

    /// The sections that may be pasted into the shader.
    pub fn pasted_into(&self, shader: &Haystack) -> Vec<usize> {
        let lists = shader.hashes.iter().filter_map(|hash| self.by_line.get(hash));
        members(lists.chain(shader.shapes.iter().filter_map(|shape| self.by_shape.get(shape))))
    }

    /// The sections that may have gone into the shader through a preprocessor.
    pub fn preprocessed_into(&self, shader: &Haystack) -> Vec<usize> {
        members(shader.hashes.iter().filter_map(|hash| self.by_plain_line.get(hash)))
    }

    /// How likely a section is to be a shader's own, given that the engine's code calls this function of it. A library is
    /// not at all: other files include it, or call it more than they define it. One of many that define it is likeliest.
    pub fn standing(&self, section: &Section, function: &str) -> u8 {
        let others = self.holding(&[function].into(), usize::MAX).into_iter().map(|index| &self.sections[index]);
        let (mut callers, mut definers) = (0, 1);
        for other in others.filter(|other| other.file != section.file) {
            let defines = |line: &CodeLine| matches!(Vec::from_iter(line.tokens().take(4))[..], [kind, name, "(", ..] | [_, kind, name, "("] if name == function && is_identifier(kind) && kind != "return" && !line.text.ends_with(") ; "));
            let call = format!(" {function} ( ");
            if other.lines.iter().any(defines) {
                definers += 1;
            } else {
                callers += usize::from(
                    other.lines.iter().any(|line| line.text.contains(&call) || line.text.starts_with(&call[1..])),
                );
            }
        }
        let is_library = callers >= definers || self.included.contains(file_name(&self.paths[section.file]));
        if is_library { 0 } else { 1 + u8::from(definers > 1) }
    }

    /// The sections that have the rarest of the words, unless more than `most` have it.
    pub fn holding(&self, words: &HashSet<&str>, most: usize) -> Vec<usize> {
        let holders = |word: &&str| self.by_word.get(&xxh3_64(word.as_bytes())).map_or(&[][..], |list| list);
        let rarest = words.iter().map(holders).min_by_key(|list| list.len()).filter(|list| list.len() <= most);
        rarest.into_iter().flatten().map(|&section| section as usize).collect()
    }

    /// The file's name, with its folder if another file has that name too.
    pub fn short_name<'a>(&self, path: &'a str) -> &'a str {
        let namesakes = self.by_name.get(file_name(path)).map_or(0, Vec::len);
        let folder = path.rmatch_indices('/').nth(usize::from(namesakes > 1));
        folder.map_or(path, |(at, _)| &path[at + 1..])
    }
}

fn included_by(lines: &[Line]) -> Vec<String> {
    let included = lines.iter().filter_map(|line| line.directive()?.1.split(['"', '<', '>']).nth(1));
    included.map(|path| file_name(path).to_owned()).collect()
}

/// The names of the files that a text includes, and of the modules that Slang imports.
pub fn imports(text: &str) -> Vec<String> {
    let lines = lines(text);
    let module = |line: &Line| {
        let path = line.code.trim().trim_start_matches("__exported ").strip_prefix("import ")?.strip_suffix(';')?;
        Some(format!("{}.slang", path.trim().trim_matches('"').trim_end_matches(".slang").rsplit(['.', '/']).next()?))
    };
    included_by(&lines).into_iter().chain(lines.iter().filter_map(module)).collect()
}

fn members<'a>(lists: impl Iterator<Item = &'a Vec<u32>>) -> Vec<usize> {
    let lists = lists.filter(|list| list.len() <= MAX_CANDIDATES);
    let mut found: Vec<usize> = lists.flatten().map(|&section| section as usize).collect();
    found.sort_unstable();
    found.dedup();
    found
}

/// The lines with no macro that lie inside the fewest `#if`s, by their arms.
fn outermost(lines: &[CodeLine]) -> Vec<Vec<&CodeLine>> {
    let (mut open, mut arms, mut is_continued) = (vec![0], BTreeMap::<(usize, usize), Vec<&CodeLine>>::new(), false);
    for line in lines {
        match line.directive() {
            Some("if" | "ifdef" | "ifndef") => open.push(line.number),
            Some("elif" | "else") => open.last_mut().into_iter().for_each(|arm| *arm = line.number),
            Some("endif") => open.truncate(open.len().max(2) - 1),
            None if !is_continued && !line.tokens().any(is_macro) => {
                arms.entry((open.len(), open[open.len() - 1])).or_default().push(line)
            }
            _ => {}
        }
        is_continued = line.text.ends_with("\\ ");
    }
    let least = arms.keys().next().map(|arm| arm.0);
    arms.into_iter().filter(|(arm, _)| Some(arm.0) == least).map(|(_, lines)| lines).collect()
}
