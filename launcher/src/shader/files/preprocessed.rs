//! Finds a file's lines in a shader that the engine ran through a preprocessor of its own, as 0 A.D. does. The directives
//! are gone, with the arms that were not taken, and macros have their values. All else must be there, in order.

use super::code::CodeLine;
use super::pasted::{Haystack, Placement};
use crate::shader::text::is_identifier;

/// A text of many equal lines would otherwise take time in proportion to their square.
const STEPS_PER_LINE: usize = 256;

/// One way in which the file's lines so far may lie in the shader.
#[derive(Clone, Copy)]
struct Way {
    /// The index of the shader's next line.
    next: usize,
    /// Whether other text may come before that.
    is_open: bool,
    weight: usize,
    /// An index in the trail.
    last: Option<usize>,
}

/// An open `#if`.
struct Branch {
    /// The ways that may still take an arm.
    waiting: Vec<Way>,
    done: Vec<Way>,
}

/// A macro's name that the shader no longer has.
fn is_expanded(token: &str, shader: &Haystack) -> bool {
    is_macro(token) && !shader.words.contains(token)
}

pub fn is_macro(token: &str) -> bool {
    is_identifier(token) && token.len() > 1 && !token.contains(char::is_lowercase)
}

/// The text before a line's first macro and after its last, if it has any.
fn around_macros<'a>(line: &'a CodeLine, shader: &Haystack) -> Option<(&'a str, &'a str)> {
    let (mut at, mut found, mut brackets) = (0, None::<(usize, usize)>, 0u32);
    for token in line.tokens() {
        let end = at + token.len() + 1;
        let is_argument = brackets > 0 || token == "(" && found.is_some_and(|found| found.1 == at);
        if is_argument {
            brackets = (brackets + u32::from(token == "(")).saturating_sub((token == ")").into());
        }
        if is_argument || is_expanded(token, shader) {
            found = Some((found.map_or(at, |found| found.0), end));
        }
        at = end;
    }
    found.map(|(start, end)| (&line.text[..start], &line.text[end..]))
}

/// Keeps the heaviest way to each place.
fn prune(mut ways: Vec<Way>) -> Vec<Way> {
    ways.sort_by_key(|way| (way.next, !way.is_open, usize::MAX - way.weight));
    ways.dedup_by_key(|way| (way.next, way.is_open));
    let mut heaviest_open = None;
    ways.retain(|way| {
        let is_better = Some(way.weight) > heaviest_open;
        heaviest_open = if is_better && way.is_open { Some(way.weight) } else { heaviest_open };
        is_better
    });
    ways
}

pub fn place(shader: &Haystack, section: &[CodeLine]) -> Option<Placement> {
    let mut ways = vec![Way { next: 0, is_open: true, weight: 0, last: None }];
    // Each step is a line of the shader, its line in the file, and the step before.
    let (mut branches, mut trail) = (Vec::<Branch>::new(), Vec::<(usize, &CodeLine, Option<usize>)>::new());
    let (mut steps, mut is_continued) = (STEPS_PER_LINE * (shader.lines.len() + section.len()), false);
    for line in section {
        if line.follows_gap {
            ways = prune(Vec::from_iter(ways.iter().map(|&way| Way { is_open: true, ..way })));
        }
        steps = steps.checked_sub(ways.len())?;
        match line.directive() {
            _ if is_continued => {}
            Some("if" | "ifdef" | "ifndef") => branches.push(Branch { waiting: ways.clone(), done: Vec::new() }),
            Some(name @ ("elif" | "else")) => {
                let branch = branches.last_mut()?;
                branch.done.append(&mut ways);
                ways = if name == "else" { std::mem::take(&mut branch.waiting) } else { branch.waiting.clone() };
            }
            Some("endif") => {
                let Branch { waiting, done } = branches.pop()?;
                ways = prune([ways, waiting, done].concat());
            }
            Some(_) => {}
            None => {
                let (pattern, mut found) = (around_macros(line, shader), Vec::new());
                let weight = pattern.map_or(line.text.len(), |(start, end)| start.len() + end.len());
                let fits = |ours: &CodeLine| match pattern {
                    Some((start, end)) => ours.text.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
                    None => ours.hash == line.hash,
                };
                for way in ways.iter().filter(|_| pattern.is_some() || shader.hashes.contains(&line.hash)) {
                    let end = if way.is_open { shader.lines.len() } else { shader.lines.len().min(way.next + 1) };
                    steps = steps.checked_sub((end - way.next) / 8)?;
                    for at in (way.next..end).filter(|&at| fits(&shader.lines[at])) {
                        found.push(Way {
                            next: at + 1,
                            is_open: false,
                            weight: way.weight + weight,
                            last: Some(trail.len()),
                        });
                        trail.push((at, line, way.last));
                    }
                }
                steps = steps.checked_sub(found.len())?;
                // A macro may stand for nothing.
                found.extend(ways.iter().filter(|_| weight == 0));
                ways = prune(found);
            }
        }
        is_continued = (is_continued || line.directive().is_some()) && line.text.ends_with("\\ ");
        if ways.is_empty() && branches.is_empty() {
            return None;
        }
    }
    let best = ways.into_iter().filter(|way| way.weight > 0).max_by_key(|way| way.weight)?;
    let mut pairs = Vec::from_iter(std::iter::successors(best.last, |&step| trail[step].2).map(|step| trail[step]));
    pairs.reverse();
    Some(Placement {
        indices: pairs.iter().map(|pair| pair.0).collect(),
        numbers: pairs.iter().map(|pair| pair.1.number).collect(),
        weight: best.weight,
        is_renamed: true,
        is_whole: false,
        likeness: 0,
    })
}
