//! `--source`: which files a program was built from. A doubtful match is no match.

mod code;
mod index;
mod pasted;
mod rewritten;
mod splice;
mod walk;

use std::collections::HashSet;

use code::{CodeLine, sections};
pub use index::Index;
use pasted::{Haystack, Placement};
use rewritten::{Statement, own_name, statements};
pub use splice::{Spliced, splice};

use super::hints::{LineRun, file_name};
use super::text::Line;

/// A file with less code than this, and no entry point, could be in a shader by chance.
const MIN_INCLUDE_BYTES: usize = 60;

/// Pairs of a shader's line and a file's.
type Pairs = Vec<(usize, usize)>;

/// Files that fit some lines of a shader equally well.
type Rivals = Vec<(usize, Pairs)>;

/// What one shader, taken alone, may have come from.
#[derive(Default)]
pub struct Candidates {
    main: Rivals,
    included: Vec<Rivals>,
    /// Empty unless some have a renamed identifier.
    statements: Vec<Statement>,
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
    /// `hint` is the file that the text itself names.
    pub fn candidates(&self, lines: &[Line], hint: Option<&str>) -> Candidates {
        let code: Vec<CodeLine> = sections(lines).into_iter().flatten().collect();
        let shader = Haystack::new(&code);
        let place = |index: usize| Some((&self.sections[index], shader.place(&self.sections[index].lines)?));
        let mut placed: Vec<_> = self.pasted_into(&shader).into_iter().filter_map(place).collect();
        placed.retain(|(section, placement)| section.has_entry_point || placement.weight >= MIN_INCLUDE_BYTES);
        let rank = |(section, placement): &(&index::Section, Placement)| {
            let agreement =
                hint.filter(|_| section.has_entry_point).map(|hint| shared_parts(hint, &self.paths[section.file]));
            (section.has_entry_point, agreement, placement.weight, !placement.is_renamed, placement.likeness)
        };
        placed.sort_by_key(|placed| std::cmp::Reverse(rank(placed)));

        let (mut found, mut is_claimed) = (Candidates::default(), vec![false; code.len()]);
        for equals in placed.chunk_by(|a, b| rank(a) == rank(b) && a.1.indices == b.1.indices) {
            let (section, placement) = &equals[0];
            // A lone brace after an include may have been found inside it.
            let claimed = placement.indices.iter().filter(|&&index| is_claimed[index]);
            if 8 * claimed.map(|&index| code[index].text.len()).sum::<usize>() > placement.weight {
                continue;
            }
            let rival = |(section, placement): &(&index::Section, Placement)| {
                let pairs = placement.indices.iter().zip(&section.lines).filter(|(index, _)| !is_claimed[**index]);
                (section.file, pairs.map(|(&index, line)| (code[index].number, line.number)).collect())
            };
            match (section.has_entry_point, found.main.is_empty()) {
                (true, true) => found.main = equals.iter().map(rival).collect(),
                (false, false) => found.included.push(equals.iter().map(rival).collect()),
                _ => continue,
            }
            placement.indices.iter().for_each(|&index| is_claimed[index] = true);
        }
        let rest = || code.iter().zip(&is_claimed).filter(|(_, is_claimed)| !**is_claimed).map(|(line, _)| line);
        if rest().flat_map(CodeLine::tokens).any(|token| own_name(token).is_some()) {
            found.statements = statements(rest(), own_name);
        }
        found
    }

    /// Settles what it can by looking at all of a program's shaders together.
    pub fn resolve(&self, shaders: &[&Candidates]) -> Vec<Found> {
        let sure: Vec<&str> = shaders
            .iter()
            .filter(|shader| shader.main.len() == 1)
            .map(|shader| &*self.paths[shader.main[0].0])
            .collect();
        let mut rewritten = self.rewritten(shaders);
        let resolve = |(shader, rewritten): (&&Candidates, &mut Rivals)| {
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
        shaders.iter().zip(&mut rewritten).map(resolve).collect()
    }

    /// For each shader, the files that its renamed code may have been written out from.
    fn rewritten(&self, shaders: &[&Candidates]) -> Vec<Rivals> {
        let stages: Vec<&[Statement]> = shaders.iter().map(|shader| &*shader.statements).collect();
        let names: HashSet<&str> = stages.iter().copied().flatten().flat_map(Statement::names).collect();
        let place = |index: usize| {
            let section = &self.sections[index];
            Some((section, rewritten::place(&stages, &names, &section.lines)?))
        };
        let placed: Vec<_> = self.holding(&names).into_iter().filter_map(place).collect();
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

/// How many parts two paths share, from their ends.
fn shared_parts(a: &str, b: &str) -> usize {
    a.rsplit(['/', '\\']).zip(b.rsplit(['/', '\\'])).take_while(|(a, b)| a == b).count()
}

/// Whether a file goes with another stage's: by their name, or by their folder where that is what tells the rivals apart.
fn are_siblings(path: &str, other: &str, rivals: &Rivals, paths: &[String]) -> bool {
    let before = |path: &'_ str, mark| path.rsplit_once(mark).map(|(start, _)| start.to_owned());
    let are_namesakes = rivals.iter().all(|rival| file_name(&paths[rival.0]) == file_name(path));
    let mark = if are_namesakes { '/' } else { '.' };
    before(path, mark) == before(other, mark)
}
