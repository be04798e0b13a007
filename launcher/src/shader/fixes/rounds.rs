//! Halves a loop's rounds: by ending it early, or by taking every second one.

use super::loops::Loop;
use super::{Case, Fix, float};

const MIN_ROUNDS: f64 = 4.0;
const MAX_LOOPS: usize = 3;

pub fn find(case: &Case) -> Vec<Fix> {
    let loops =
        case.source.loops().into_iter().filter(|it| it.rounds(case.source).is_none_or(|rounds| rounds >= MIN_ROUNDS));
    let each =
        loops.map(|it| Vec::from_iter([end_early(case, &it), skip_every_second(case, &it)].into_iter().flatten()));
    each.filter(|fixes| !fixes.is_empty()).take(MAX_LOOPS).flatten().collect()
}

/// A named bound is changed where it is defined, so all that is worked out from it follows.
fn end_early(case: &Case, found: &Loop) -> Option<Fix> {
    let (source, rounds) = (case.source, found.rounds(case.source)?);
    (found.to.len() == 1 && source.value(found.from.clone())? >= 0.0).then_some(())?;
    let (bound, old) = (source.literal(found.to.start)?, source.value(found.to.clone())?);
    let cut = (rounds / 2.0).floor();
    let lower = |at: usize| {
        let new = if source.word(at).contains('.') { float((old - cut) as f32) } else { (old - cut).to_string() };
        case.replace(at..at + 1, if source.word(at).ends_with(['u', 'U']) { new + "u" } else { new })
    };
    let divides = |at: usize| source.before(at) == "/" || source.words(at.saturating_sub(3)..at) == ["/", "float", "("];
    let is_divisor =
        |&at: &usize| divides(at) && source.literal(at) == Some(at) && source.value(at..at + 1) == Some(old);
    let edits = found.function.body.clone().filter(is_divisor).chain([bound]).map(lower).collect::<Option<Vec<_>>>()?;
    let words = format!("{} rounds in place of {rounds} in {}()", rounds - cut, source.word(found.function.name));
    Some(Fix { words, edits: edits.concat(), anchor: found.at, ..Fix::default() })
}

/// What is added up in it counts for the rounds that are left out too.
fn skip_every_second(case: &Case, found: &Loop) -> Option<Fix> {
    let (source, sums) = (case.source, found.sums(case.source));
    let scale = float(found.rounds(source).map_or(2.0, |rounds| rounds / (rounds / 2.0).ceil()) as f32);
    let two = if source.word(found.at + 2) == "float" { "2.0" } else { "2" };
    let mut edits =
        case.replace(found.step.clone(), format!("{} += {two}", found.counter)).filter(|_| !sums.is_empty())?;
    for sum in sums {
        let value = sum.start + 1..sum.end;
        let is_product = source.term(value.start).is_some_and(|term| term.tokens == value);
        let (open, close) = if is_product { ("", "") } else { ("(", ")") };
        edits.extend(case.surround(&format!("{scale} * {open}"), value, close)?);
    }
    let words = format!("take every second {} of the loop in {}()", found.counter, source.word(found.function.name));
    Some(Fix { words, edits, anchor: found.step.start, ..Fix::default() })
}
