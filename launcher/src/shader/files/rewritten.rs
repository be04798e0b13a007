//! Finds the file behind code that an engine parsed and wrote out again, as Godot does. No line survives that, but the
//! user's names do, with a prefix, and so do each statement's numbers and operators.

use std::collections::{BTreeSet, HashSet};

use super::code::CodeLine;
use crate::shader::text::{is_identifier, is_number};

/// Godot's, and ANGLE's.
const PREFIXES: [&str; 2] = ["m_", "_u"];
/// An engine leaves out the functions that are never called, so not all of a file need be there.
const MIN_PART_OF_FILE: f64 = 0.6;

/// The user's name that an identifier stands for.
pub fn own_name(token: &str) -> Option<String> {
    // Godot spells a double underscore so, as GLSL reserves it.
    PREFIXES.iter().find_map(|prefix| token.strip_prefix(prefix)).map(|name| name.replace("_dus_", "__"))
}

pub struct Statement {
    /// The number of its first line.
    pub line: usize,
    names: BTreeSet<String>,
    /// Its other identifiers, but for those after a dot.
    others: BTreeSet<String>,
    /// Its numbers and operators.
    marks: BTreeSet<String>,
    is_uniform: bool,
    follows_brace: bool,
}

impl Statement {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }

    fn may_come_from(&self, theirs: &Self) -> bool {
        self.names == theirs.names && self.marks.is_subset(&theirs.marks)
    }
}

/// `name` picks out the user's own identifiers.
pub fn statements<'a>(
    lines: impl Iterator<Item = &'a CodeLine>,
    name: impl Fn(&str) -> Option<String>,
) -> Vec<Statement> {
    let (mut all, mut open, mut follows_brace) = (Vec::new(), None, false);
    for line in lines.filter(|line| !line.text.starts_with('#')) {
        for (before, token) in [""].into_iter().chain(line.tokens()).zip(line.tokens()) {
            if matches!(token, ";" | "{" | "}") {
                follows_brace = token == "}";
                all.extend(open.take());
                continue;
            }
            let (names, others, marks) = Default::default();
            let statement = open.get_or_insert(Statement {
                line: line.number,
                names,
                others,
                marks,
                is_uniform: false,
                follows_brace,
            });
            statement.is_uniform |= token == "uniform";
            if is_identifier(token) {
                match name(token) {
                    Some(name) => _ = statement.names.insert(name),
                    None => statement.others.extend((before != ".").then(|| token.to_owned())),
                }
            } else if is_number(token) {
                let number = token.trim_end_matches(['f', 'u']).parse::<f32>();
                statement.marks.extend(number.ok().map(|number| format!("{number:.3e}")));
            } else if "+-*/<>".contains(token) {
                statement.marks.insert(token.to_owned());
            }
        }
    }
    all
}

/// For each stage, pairs of a line of the shader and one of the file. `None` unless the file explains every statement
/// that has one of the user's names.
pub fn place(stages: &[&[Statement]], names: &HashSet<&str>, section: &[CodeLine]) -> Option<Vec<Vec<(usize, usize)>>> {
    let theirs = statements(section.iter(), |token| names.contains(token).then(|| token.to_owned()));
    if theirs.iter().any(|statement| statement.is_uniform && statement.names.is_empty()) {
        return None;
    }
    let (mut is_used, mut has_same_code) = (vec![false; theirs.len()], false);
    let mut place_stage = |ours: &[Statement]| {
        let (mut pairs, mut next, mut is_following) = (Vec::new(), 0, false);
        for statement in ours {
            let found = if statement.names.is_empty() {
                // It looks like the engine's own code, unless it goes on from a statement of the user's.
                let goes_on =
                    |other: &Statement| !other.follows_brace && !other.is_uniform && statement.may_come_from(other);
                Some(next).filter(|_| is_following && !statement.follows_brace && theirs.get(next).is_some_and(goes_on))
            } else {
                Some((next..theirs.len()).chain(0..next).find(|&at| statement.may_come_from(&theirs[at]))?)
            };
            is_following = found.is_some_and(|at| !theirs[at].is_uniform);
            if let Some(at) = found {
                (is_used[at], next) = (true, at + 1);
                has_same_code |= theirs[at].is_uniform || !statement.marks.is_empty() || statement.names.len() > 1;
                pairs.push((statement.line, theirs[at].line));
            }
        }
        pairs.dedup_by_key(|pair| pair.0);
        Some(pairs)
    };
    let pairs = stages.iter().map(|ours| place_stage(ours)).collect::<Option<Vec<_>>>()?;
    let named = || theirs.iter().zip(&is_used).filter(|(statement, _)| !statement.names.is_empty());
    let used = || named().filter(|(_, is_used)| **is_used).map(|(statement, _)| statement);
    // Plain names such as `_uv` begin like renamed ones. An engine that renames does so to all the user's variables.
    let declared = declared(section);
    let is_renamed = used().flat_map(|statement| &statement.others).all(|name| !declared.contains(&**name));
    (is_renamed && has_same_code && used().count() as f64 >= MIN_PART_OF_FILE * named().count() as f64).then_some(pairs)
}

/// The variables and parameters of GLSL's own types.
fn declared(section: &[CodeLine]) -> HashSet<&str> {
    let is_type = |token: &str| {
        ["float", "int", "bool", "vec", "mat", "sampler"]
            .contains(&token.trim_end_matches(|c: char| c.is_ascii_digit() || c == 'D'))
    };
    let code = Vec::from_iter(section.iter().flat_map(CodeLine::tokens));
    code.windows(3)
        .filter(|three| is_type(three[0]) && is_identifier(three[1]) && three[2] != "(")
        .map(|three| three[1])
        .collect()
}
