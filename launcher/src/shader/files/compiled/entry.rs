//! The functions under `--source` that a module may have been compiled from, each with all that it leads to.

use std::collections::{HashMap, HashSet};

use fips_shim::wire::Stage;

use super::item::{Count, Item, Reader, stage_named};
use super::parse::{Parsed, parse};
use crate::shader::hints::{file_name, shared_parts};
use crate::shader::traits::{Dialect, Trait};

/// The most files that one is taken to include, with those that they include.
const MAX_FILES: usize = 256;
const MAX_OVERLOADS: usize = 32;

/// How surely a module has some code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Possible,
    /// Unless it is optimised.
    Compiled,
    Needed,
}

pub struct Entry {
    /// The file that holds it.
    pub file: usize,
    pub name: Trait,
    pub stage: Option<Stage>,
    /// Whether an attribute gives its stage, so that it is an entry point whatever it is called.
    pub is_marked: bool,
    /// The files that it is built from. The first is the one that is compiled, which may only include it.
    pub files: Vec<usize>,
    /// Of all the code that it leads to. Only a name that the code declares is counted.
    pub traits: HashMap<Trait, Count>,
    /// The bits of its constants and of 1, from the smallest.
    pub numbers: Vec<u32>,
    /// Whether an engine fills in some of its code.
    pub has_blanks: bool,
    pub has_constant_calls: bool,
}

pub struct File {
    pub dialect: Dialect,
    /// Every name, binding and location. Compilers keep some that the code never uses.
    pub words: HashSet<Trait>,
    pub is_template: bool,
    items: Vec<Item>,
    by_name: HashMap<Trait, Vec<usize>>,
    includes: Vec<(usize, bool)>,
}

pub struct Library {
    pub files: Vec<File>,
    pub entries: Vec<Entry>,
}

/// `light.glsl`, `light` and `engine.light.glsl` are all known by `light`.
fn stems(path: &str) -> impl Iterator<Item = &str> {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).rsplit('.').take(1)
}

/// Of two files with one name, a file means the nearer.
fn nearness(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}

impl Library {
    /// Files past the first `known` can only be included.
    pub fn of(paths: &[&str], texts: &[&str], known: usize) -> Self {
        let mut by_stem: HashMap<&str, Vec<usize>> = HashMap::new();
        (0..paths.len())
            .for_each(|file| stems(paths[file]).for_each(|stem| by_stem.entry(stem).or_default().push(file)));
        let mut reader = Reader::default();
        let read = |file: usize| {
            let Parsed { dialect, items, includes } = parse(paths[file], texts[file], &mut reader);
            let find = |(wanted, is_certain): &(String, bool)| {
                let fit = |other: &usize| {
                    let (path, ending) = (paths[*other], |path| file_name(path).rsplit_once('.').map(|parts| parts.1));
                    let has_ending = ending(path) == ending(wanted).or(ending(paths[file]));
                    (has_ending, shared_parts(path, wanted), nearness(path, paths[file]))
                };
                let others = stems(wanted).filter_map(|stem| by_stem.get(stem)).flatten().copied().take(MAX_FILES);
                Some((others.filter(|&other| other != file).max_by_key(fit)?, *is_certain))
            };
            let mut by_name: HashMap<Trait, Vec<usize>> = HashMap::new();
            for (index, item) in items.iter().enumerate() {
                item.defines.iter().for_each(|&name| by_name.entry(name).or_default().push(index));
            }
            let is_word = |found: &&Trait| matches!(found, Trait::Name(_) | Trait::Binding(_) | Trait::Location(_));
            File {
                dialect,
                words: items.iter().flat_map(|item| item.traits.keys().filter(is_word)).copied().collect(),
                is_template: items.iter().any(|item| item.has_blanks),
                includes: includes.iter().filter_map(find).collect(),
                items,
                by_name,
            }
        };
        let mut library = Self { files: (0..paths.len()).map(read).collect(), entries: Vec::new() };
        let mut definers: HashMap<Trait, Vec<usize>> = HashMap::new();
        for (index, file) in library.files.iter().enumerate() {
            let functions = file.items.iter().filter(|item| item.is_function);
            functions.for_each(|item| definers.entry(item.defines[0]).or_default().push(index));
        }
        let entries = (0..known).flat_map(|file| library.entries_in(file, paths, &definers));
        library.entries = entries.filter(|entry| entry.file < known).collect();
        library
    }

    /// A function that its own file calls is taken for no entry point, unless it is marked as one.
    fn entries_in(&self, file: usize, paths: &[&str], definers: &HashMap<Trait, Vec<usize>>) -> Vec<Entry> {
        let (items, files) = (&self.files[file].items, self.closure(file));
        let calls =
            |item: &Item| Vec::from_iter(item.calls.iter().copied().filter(|name| !item.defines.contains(name)));
        let called: HashSet<Trait> = items.iter().filter(|item| item.is_function).flat_map(calls).collect();
        let is_root = |(holder, item): &(usize, &Item)| {
            let is_plain = || {
                if *holder == file {
                    !called.contains(&item.defines[0])
                } else {
                    item.defines[0] == Trait::name("main")
                }
            };
            item.is_function && (item.stage.is_some() || is_plain())
        };
        let stated = |file: usize| file_name(paths[file]).split('.').skip(1).find_map(stage_named);
        let entry = |(holder, item): (usize, &Item)| {
            let mut entry = Entry {
                file: holder,
                name: item.defines[0],
                stage: item.stage.or(stated(file)),
                is_marked: item.stage.is_some(),
                files: Vec::new(),
                traits: HashMap::new(),
                numbers: vec![1f32.to_bits()],
                has_blanks: false,
                has_constant_calls: false,
            };
            self.follow(&mut entry, item, files.clone(), |name| {
                // WGSL has no includes, so programs join their files themselves.
                let others = definers.get(&name).filter(|_| self.files[file].dialect == Dialect::Wgsl)?.iter().copied();
                let others = others.take(MAX_FILES).filter(|&other| self.files[other].dialect == Dialect::Wgsl);
                others.max_by_key(|&other| nearness(paths[other], paths[file]))
            });
            entry
        };
        let all = files.iter().flat_map(|&(holder, _)| self.files[holder].items.iter().map(move |item| (holder, item)));
        all.filter(is_root).map(entry).collect()
    }

    /// A file with those that it includes, and for each whether no `#if` stands before it.
    fn closure(&self, file: usize) -> Vec<(usize, bool)> {
        let (mut files, mut next) = (vec![(file, true)], 0);
        while let Some(&(file, is_certain)) = files.get(next) {
            for &(other, is_plain) in &self.files[file].includes {
                if files.len() < MAX_FILES && files.iter().all(|known| known.0 != other) {
                    files.push((other, is_certain && is_plain));
                }
            }
            next += 1;
        }
        files
    }

    /// `stranger` gives the file of a function that no included file defines.
    fn follow(
        &self,
        entry: &mut Entry,
        first: &Item,
        mut files: Vec<(usize, bool)>,
        stranger: impl Fn(Trait) -> Option<usize>,
    ) {
        // What sets a global variable is compiled into the entry point, whether that uses the variable or not.
        let setters =
            files.iter().flat_map(|file| &self.files[file.0].items).filter(|item| item.sets_variable).collect();
        // The surest come first, so each item is met once, and as surely as it can be.
        let (mut open, mut seen) = ([setters, Vec::new(), vec![first]], HashSet::new());
        for reach in [Reach::Needed, Reach::Compiled, Reach::Possible] {
            while let Some(item) = open[reach as usize].pop() {
                if !seen.insert(std::ptr::from_ref(item)) {
                    continue;
                }
                entry.has_blanks |= item.has_blanks;
                entry.has_constant_calls |= item.has_constant_calls;
                for &name in item.declared.iter().filter(|_| reach > Reach::Possible) {
                    entry.traits.insert(name, Count { most: 1, least: 1, ..Count::default() });
                }
                for (&found, count) in &item.traits {
                    let own = if count.is_needed {
                        Reach::Needed
                    } else if count.least > 0 {
                        Reach::Compiled
                    } else {
                        Reach::Possible
                    };
                    let reach = reach.min(own);
                    if !matches!(found, Trait::Name(_)) {
                        let sum = entry.traits.entry(found).or_default();
                        sum.most = sum.most.saturating_add(count.most);
                        sum.least += if reach > Reach::Possible { count.least } else { 0 };
                        sum.is_float |= count.is_float;
                        sum.is_needed |= reach == Reach::Needed;
                        continue;
                    }
                    entry.traits.entry(found).or_default();
                    if found == entry.name {
                        continue;
                    }
                    let is_known = |file: &(usize, bool)| self.files[file.0].by_name.contains_key(&found);
                    if item.calls.contains(&found) && files.len() < MAX_FILES && !files.iter().any(is_known) {
                        files.extend(stranger(found).map(|file| (file, false)));
                    }
                    let defined = Vec::from_iter(files.iter().flat_map(|&(file, is_plain)| {
                        let file = &self.files[file];
                        let indices = file.by_name.get(&found).into_iter().flatten().take(MAX_OVERLOADS);
                        indices.map(move |&index| (&file.items[index], is_plain))
                    }));
                    for &(item, is_plain) in &defined {
                        // Of several overloads, any one may be meant.
                        open[if is_plain && defined.len() == 1 { reach } else { Reach::Possible } as usize].push(item);
                    }
                }
            }
        }
        entry.numbers.extend(
            entry.traits.keys().filter_map(|own| if let Trait::Number(bits) = own { Some(bits) } else { None }),
        );
        entry.numbers.sort_unstable();
        entry.files = files.into_iter().map(|file| file.0).collect();
    }
}
