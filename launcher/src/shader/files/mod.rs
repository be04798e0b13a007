//! `--source`: which files a program was built from. A doubtful match is no match.

mod claims;
mod code;
mod compiled;
mod index;
mod pasted;
mod preprocessed;
mod rewritten;
mod splice;
mod walk;

use std::collections::HashSet;

use claims::Claimants;
use code::{CodeLine, sections};
use compiled::MIN_SHARED;
use index::MAX_CANDIDATES;
pub use index::{Index, imports};
use pasted::Haystack;
use rewritten::{Statement, own_name, statements};
pub use splice::{Spliced, splice};

use super::hints::{LineRun, file_name, shared_parts};
use super::spirv::{Module, Profile, Source};
use super::text::Line;

/// Pairs of a shader's line and a file's.
type Pairs = Vec<(usize, usize)>;

/// Files that fit some lines of a shader equally well.
type Rivals = Vec<(usize, Pairs)>;

#[derive(Clone, Default)]
struct Claims {
    main: Rivals,
    included: Vec<Rivals>,
}

/// What one shader, taken alone, may have come from.
#[derive(Default)]
pub struct Candidates {
    best: Claims,
    /// Budgets hold keys, so those must not change as fips learns to find more. They rest only on files that are pasted
    /// in whole and have a well-known entry point, or are written out anew.
    for_key: Claims,
    /// By how many traits a module falls short of being known on its own.
    lacks: u32,
    /// Empty unless some have a renamed identifier.
    statements: Vec<Statement>,
}

impl Candidates {
    pub fn keep_for_key(&mut self) {
        self.best = Claims::default();
    }
}

/// The files of one shader.
#[derive(Default)]
pub struct Found {
    /// The stage's own file comes first.
    pub paths: Vec<String>,
    pub stretches: Vec<LineRun>,
    /// Files with different names that fit it equally well.
    pub rivals: Vec<String>,
}

impl Index {
    /// `hint` is the file that the text itself names, and `running` has the functions that `main` leads to, with their lines.
    pub fn candidates(&self, lines: &[Line], hint: Option<&str>, running: Option<&[(&str, usize)]>) -> Candidates {
        let code: Vec<CodeLine> = sections(lines).into_iter().flatten().collect();
        let shader = Haystack::new(&code);
        let place = |index: usize| Some((index, shader.place(&self.sections[index].lines)?));
        let mut placed = Vec::from_iter(self.pasted_into(&shader).into_iter().filter_map(place));
        if !code.iter().any(|line| line.directive() == Some("endif")) {
            let whole: HashSet<usize> = placed.iter().map(|placed| placed.0).collect();
            let place = |index: usize| Some((index, preprocessed::place(&shader, &self.sections[index].lines)?));
            placed.extend(
                self.preprocessed_into(&shader).into_iter().filter(|index| !whole.contains(index)).filter_map(place),
            );
        }
        let placed = placed.into_iter().map(|(index, placement)| (&self.sections[index], placement)).collect();
        let claimants = Claimants { index: self, code: &code, placed, hint };
        let (for_key, is_claimed) =
            claimants.claim(|(section, placement)| placement.is_whole.then_some(section.has_entry_point.into()));
        let best = running.map_or_else(|| for_key.clone(), |running| claimants.best(running));
        let mut found = Candidates { best, for_key, ..Candidates::default() };
        let rest = || code.iter().zip(&is_claimed).filter(|(_, is_claimed)| !**is_claimed).map(|(line, _)| line);
        if rest().flat_map(CodeLine::tokens).any(|token| own_name(token).is_some()) {
            found.statements = statements(rest(), own_name);
        }
        found
    }

    /// Adds the files of a module whose text, if it carries any, has led to none.
    pub fn add_compiled(&self, found: &mut Candidates, (module, profile): (&Module, &Profile), source: &Source) {
        let (text, hint) = (&*source.text, source.path());
        if !found.best.main.is_empty() {
            return;
        }
        let mut files = if text.is_empty() { Vec::new() } else { self.with_text(text) };
        let pairs = Vec::from_iter((1..=text.lines().count()).map(|line| (line, line)).filter(|_| !files.is_empty()));
        let agreement = |file: &usize| hint.map(|hint| shared_parts(hint, &self.paths[*file]));
        if files.is_empty() {
            let mut shared;
            (files, shared) = self.library().fitting(profile, &self.paths);
            if files.is_empty() && !text.is_empty() {
                // The engine has written some of the text, and so some of the names.
                (files, shared) = self.library().fitting(&profile.without_names(), &self.paths);
            }
            found.lacks = MIN_SHARED.saturating_sub(shared) * u32::from(hint.is_none());
            files.retain(|file| agreement(file) != Some(0));
            // A build leaves `water.frag.spv` beside `water.frag`, or in a folder of its own.
            let copies = self.copies(module);
            let cuts: [fn(&str) -> &str; 2] = [base, |path| file_name(base(path))];
            for cut in cuts {
                let is_built = |file: &usize| copies.iter().any(|copy| cut(copy) == cut(&self.paths[*file]));
                if files.iter().any(is_built) {
                    files.retain(is_built);
                    found.lacks = 0;
                    break;
                }
            }
        }
        let most = files.iter().map(agreement).max();
        found.best.main =
            files.into_iter().filter(|file| Some(agreement(file)) == most).map(|file| (file, pairs.clone())).collect();
    }

    /// Settles what it can by looking at all of a program's shaders together. Returns their files, and those for the key.
    pub fn resolve(&self, shaders: &[&Candidates]) -> [Vec<Found>; 2] {
        let rewritten = self.rewritten(shaders);
        let base = |rival: &(usize, Pairs)| base(&self.paths[rival.0]);
        // Of a stage's rivals, `water.vert` goes with another stage's `water.frag`. A small module needs that, or
        // else to have no rival and another stage that is found.
        let narrow = |(at, shader): (usize, &&Candidates)| {
            let others =
                shaders.iter().enumerate().filter(|other| other.0 != at && other.1.lacks + shader.lacks <= MIN_SHARED);
            let bases: HashSet<&str> = others.flat_map(|other| &other.1.best.main).map(base).collect();
            let mut claims = shader.best.clone();
            let is_vouched_for =
                claims.main.len() == 1 && shaders.iter().any(|other| other.lacks == 0 && !other.best.main.is_empty());
            if shader.lacks > 0 && !is_vouched_for || claims.main.iter().any(|rival| bases.contains(base(rival))) {
                claims.main.retain(|rival| bases.contains(base(rival)));
            }
            claims
        };
        let best = Vec::from_iter(shaders.iter().enumerate().map(narrow));
        [Vec::from_iter(&best), shaders.iter().map(|shader| &shader.for_key).collect()]
            .map(|claims| self.settle_all(&claims, &rewritten))
    }

    fn settle_all(&self, shaders: &[&Claims], rewritten: &[Rivals]) -> Vec<Found> {
        let sure: Vec<&str> = shaders
            .iter()
            .filter(|shader| shader.main.len() == 1)
            .map(|shader| &*self.paths[shader.main[0].0])
            .collect();
        let resolve = |(shader, rewritten): (&&Claims, &Rivals)| {
            let mut found = Found::default();
            self.settle(rewritten, |_| false, &mut found);
            let is_beside = |path: &str| sure.iter().any(|other| are_siblings(path, other, &shader.main, &self.paths));
            if let Some(main) = self.settle(&shader.main, is_beside, &mut found) {
                for rivals in &shader.included {
                    let is_included = |path: &str| self.includes[main].iter().any(|name| name == file_name(path));
                    self.settle(rivals, is_included, &mut found);
                }
            }
            if !found.paths.is_empty() {
                found.rivals.clear();
            }
            found.stretches.sort_by_key(|stretch| stretch.line);
            found
        };
        shaders.iter().zip(rewritten).map(resolve).collect()
    }

    /// For each shader, the files that its renamed code may have been written out from.
    fn rewritten(&self, shaders: &[&Candidates]) -> Vec<Rivals> {
        let stages: Vec<&[Statement]> = shaders.iter().map(|shader| &*shader.statements).collect();
        let names: HashSet<&str> = stages.iter().copied().flatten().flat_map(Statement::names).collect();
        let place = |index: usize| {
            let section = &self.sections[index];
            Some((section, rewritten::place(&stages, &names, &section.lines)?))
        };
        let placed: Vec<_> = self.holding(&names, MAX_CANDIDATES).into_iter().filter_map(place).collect();
        let explained = |pairs: &[Pairs]| pairs.iter().map(Vec::len).sum::<usize>();
        let most = placed.iter().map(|(_, pairs)| explained(pairs)).max();
        let mut rivals = vec![Rivals::new(); shaders.len()];
        for (section, pairs) in placed.into_iter().filter(|(_, pairs)| Some(explained(pairs)) == most) {
            let stages = rivals.iter_mut().zip(pairs).filter(|(_, pairs)| !pairs.is_empty());
            stages.for_each(|(rivals, pairs)| rivals.push((section.file, pairs)));
        }
        rivals
    }

    /// Adds the one file that fits, and returns it. Copies with one name are known by what their paths share.
    fn settle(&self, rivals: &Rivals, is_likely: impl Fn(&str) -> bool, found: &mut Found) -> Option<usize> {
        let mut rivals: Vec<_> = rivals.iter().map(|(file, pairs)| (*file, &*self.paths[*file], pairs)).collect();
        if rivals.iter().any(|rival| is_likely(rival.1)) {
            rivals.retain(|rival| is_likely(rival.1));
        }
        let &(file, path, pairs) = rivals.first()?;
        let shared = rivals.iter().map(|rival| shared_parts(rival.1, path)).min()?;
        if shared == 0 {
            found.rivals = rivals.iter().map(|rival| rival.1.to_owned()).collect();
            return None;
        }
        let path = path.rmatch_indices('/').nth(shared - 1).map_or(path, |(at, _)| &path[at + 1..]);
        if found.paths.iter().all(|known| known != path) {
            found.paths.push(path.to_owned());
        }
        let are_in_step = |a: &(usize, usize), b: &(usize, usize)| b.1 > a.1 && b.0 - a.0 == b.1 - a.1;
        for run in pairs.chunk_by(are_in_step).filter(|_| rivals.iter().all(|rival| rival.2 == pairs)) {
            let ((line, file_line), last) = (run[0], run[run.len() - 1].0);
            found.stretches.push(LineRun { line, lines: last - line + 1, file: path.to_owned(), file_line });
        }
        Some(file)
    }
}

/// A path without its endings.
fn base(path: &str) -> &str {
    &path[..path.len() - file_name(path).trim_start_matches(|c| c != '.').len()]
}

/// Whether a file goes with another stage's: by their name, or by their folder where that is what tells the rivals apart.
fn are_siblings(path: &str, other: &str, rivals: &Rivals, paths: &[String]) -> bool {
    let before = |path: &'_ str, mark| path.rsplit_once(mark).map(|(start, _)| start.to_owned());
    let are_namesakes = rivals.iter().all(|rival| file_name(&paths[rival.0]) == file_name(path));
    let mark = if are_namesakes { '/' } else { '.' };
    before(path, mark) == before(other, mark)
}
