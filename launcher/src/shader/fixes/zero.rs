//! Puts a branch around a costly call whose result is multiplied by something that may be zero.

use std::collections::BTreeSet;
use std::ops::Range;

use fips_shim::wire::Stage;

use super::source::{Function, Source};
use super::terms::{Term, is_read};
use super::{Case, Fix};
use crate::shader::rewrite::{Scalar, Type};
use crate::shader::text::is_identifier;

/// See [`Source::weight`]. A lighter call costs less than the branch.
const MIN_WEIGHT: usize = 100;
const MAX_FIXES: usize = 3;
const EFFECTS: [&str; 6] = ["discard", "demote", "terminateInvocation", "out", "inout", "imageStore"];
const EFFECT_PARTS: [&str; 8] =
    ["tomic", "arrier", "subgroup", "Invocation", "allot", "Emit", "gl_FragD", "gl_FragColor"];
const WRITES: [&str; 8] = ["=", "+=", "-=", "*=", "/=", "++", "--", "%="];

pub fn find(case: &Case) -> Vec<Fix> {
    let source = case.source;
    let calls = source.reached().flat_map(|caller| source.calls(caller.body.clone()).map(move |at| (caller, at)));
    let weigh = |(caller, at): (&Function, usize)| {
        let weight = source.named(source.word(at)).map(|callee| source.weight(callee)).max()?;
        Some((weight, guard(case, caller, at).filter(|_| weight >= MIN_WEIGHT)?))
    };
    let mut found = Vec::from_iter(calls.filter_map(weigh));
    found.sort_by_key(|found| std::cmp::Reverse(found.0));
    found.into_iter().map(|found| found.1).take(MAX_FIXES).collect()
}

fn guard(case: &Case, caller: &Function, at: usize) -> Option<Fix> {
    let (source, name) = (case.source, case.source.word(at));
    let call = at..source.partner(at + 1) + 1;
    let results: BTreeSet<&str> = source.named(name).map(|callee| source.before(callee.name)).collect();
    let result = results.first().filter(|&&result| results.len() == 1 && is_floats(result))?;
    let behind = source.words_behind(source.words(call.clone()));
    (is_pure(case, &behind) && !has_write(source, call.clone())).then_some(())?;
    let needs_neighbours = behind.iter().any(|word| {
        let is_explicit =
            ["Lod", "Grad", "Fetch", "Gather"].iter().any(|part| word.contains(part)) && !word.contains("Query");
        is_read(word) && !is_explicit || ["dFd", "fwidth", "interpolateAt"].iter().any(|start| word.starts_with(start))
    });
    let uniforms = source.uniforms();
    let uniform = |factor: &Range<usize>| {
        uniforms.iter().find(|it| it.uses(source, caller).iter().any(|tokens| tokens.start == factor.start))
    };
    let zero = |factor: &Range<usize>| {
        let (whole, end) = match uniform(factor) {
            // A uniform that was never zero is not worth a test.
            Some(uniform) if case.seen.values.get(&uniform.name)?.iter().all(|tally| tally.zeros == 0) => None?,
            Some(uniform) => (&*uniform.type_name, factor.start + uniform.path.len()),
            // Pixels that skip the call would leave their neighbours without derivatives.
            None if needs_neighbours => None?,
            None => (type_before(source, caller, source.word(factor.start), at)?, factor.start + 1),
        };
        match source.words(end..factor.end)[..] {
            _ if !is_floats(whole) => None,
            [] if whole != "float" => Some(format!("{whole}(0.0)")),
            [] => Some("0.0".to_owned()),
            [".", letters] => {
                Some(if letters.len() == 1 { "0.0".into() } else { format!("vec{}(0.0)", letters.len()) })
            }
            _ => None,
        }
    };
    let (factor, zero) = factors(source, caller, &call)?.into_iter().find_map(|it| Some((it.clone(), zero(&it)?)))?;
    let (uniforms, factor) = (Vec::from_iter(uniform(&factor).map(|it| it.name.clone())), source.text(factor));
    let nothing = if *result == "float" { "0.0".to_owned() } else { format!("{result}(0.0)") };
    let (open, close) = if source.before(at) == "=" && source.word(call.end) == ";" { ("", "") } else { ("(", ")") };
    let edits = case.surround(&format!("{open}{factor} == {zero} ? {nothing} : "), call, close)?;
    Some(Fix { words: format!("skip {name}() where {factor} is 0"), edits, uniforms, anchor: at, ..Fix::default() })
}

fn is_floats(name: &str) -> bool {
    matches!(Type::named(name), Some(Type::Number(Scalar::Float, _, 1)))
}

fn has_write(source: &Source, tokens: Range<usize>) -> bool {
    source
        .words(tokens)
        .iter()
        .any(|word| WRITES.contains(word) || word.len() > 1 && word.ends_with('=') && !"==!=<=>=".contains(word))
}

/// Whether code with these words changes nothing outside itself, in any program that is built from the same file.
fn is_pure(case: &Case, words: &BTreeSet<&str>) -> bool {
    let (source, input) = (case.source, if case.stage == Stage::Fragment { "varying" } else { "attribute" });
    let is_fixed = |word: &&str| ["uniform", "const", "in", input, "precision"].contains(word);
    let is_prototype =
        |tokens: &Range<usize>| source.before(tokens.end) == ")" && !source.words(tokens.clone()).contains(&"=");
    let is_struct = |tokens: &Range<usize>| source.word(tokens.start) == "struct" && source.before(tokens.end) == "}";
    let changing = source.declarations.iter().filter(|it| !is_prototype(it) && !is_struct(it));
    let changing = changing.filter(|tokens| !source.outer((*tokens).clone()).any(|at| is_fixed(&source.word(at))));
    let is_name = |&at: &usize| is_identifier(source.word(at)) && [";", ",", "=", "["].contains(&source.word(at + 1));
    let mut variables = changing.flat_map(Range::clone).filter(is_name).map(|at| source.word(at));
    let is_other_definition = |three: &[String]| {
        let is_own = words.contains(&*three[1])
            && (source.named(&three[1]).next().is_some() || source.macros.contains_key(&three[1]));
        is_own && (three[0] == "define" || is_identifier(&three[0]) && three[0] != "return" && three[2] == "(")
    };
    let mut dead = source.lines.iter().filter(|line| !line.is_live).flat_map(|line| line.words.windows(3));
    !words.iter().any(|word| EFFECTS.contains(word) || EFFECT_PARTS.iter().any(|part| word.contains(part)))
        && !words.contains("gl_Position")
        && !variables.any(|name| words.contains(name))
        && !dead.any(is_other_definition)
}

/// That of the caller's own variable, which must be its only one of that name.
fn type_before<'a>(source: &'a Source, caller: &Function, name: &str, before: usize) -> Option<&'a str> {
    let declared =
        (caller.name + 1..caller.body.end).filter(|&at| source.word(at) == name && source.is_declared_at(at));
    let [at] = Vec::from_iter(declared)[..] else { return None };
    let is_ready = source.outer(at..before).any(|end| [";", "{", ")"].contains(&source.word(end)));
    (is_ready && source.word(at + 1) != "[" && source.is_live_with(at, before)).then(|| source.before(at))
}

/// What the call's result is multiplied by, there or wherever the variable that it starts is used.
fn factors(source: &Source, caller: &Function, call: &Range<usize>) -> Option<Vec<Range<usize>>> {
    let term = source
        .term(call.start)
        .filter(|term| term.own.start == call.start && !has_write(source, term.tokens.clone()))?;
    let variable = term.tokens.start.checked_sub(2)?;
    let is_whole_value = source.before(term.tokens.start) == "=" && source.word(term.tokens.end) == ";";
    let mut found = term.factors;
    if is_whole_value && source.is_declared_at(variable) {
        let later = term.tokens.end..caller.body.end;
        let named = |name: &str| {
            Vec::from_iter(later.clone().filter(|&at| source.word(at) == name && source.before(at) != "."))
        };
        let is_plain_use = |term: &Term, at| term.own.start == at && !WRITES.contains(&source.word(term.tokens.end));
        let uses =
            named(source.word(variable)).into_iter().map(|at| source.term(at).filter(|term| is_plain_use(term, at)));
        let uses = uses.collect::<Option<Vec<_>>>().unwrap_or_default();
        // A macro, or a line that is switched off, may use or change either where no token shows it.
        let is_hidden = |name: &str| {
            source.lines_of(caller).iter().any(|line| !line.is_live && line.words.iter().any(|word| word == name))
                || source.macros.values().any(|body| source.words(body.clone()).contains(&name))
        };
        let is_only_read = |at: usize| {
            let is_operand = |term: Term| !term.factors.is_empty() && !WRITES.contains(&source.before(at));
            source.term(at).is_some_and(is_operand)
        };
        let is_common = |factor: &&Range<usize>| {
            let has_it =
                |term: &Term| term.factors.iter().any(|it| source.words(it.clone()) == source.words((*factor).clone()));
            let name = source.word(factor.start);
            uses.iter().all(has_it)
                && name != source.word(variable)
                && !is_hidden(name)
                && named(name).into_iter().all(is_only_read)
        };
        let first = uses.first().filter(|_| !is_hidden(source.word(variable)));
        found.extend(first.iter().flat_map(|first| &first.factors).filter(is_common).cloned());
    }
    Some(found)
}
