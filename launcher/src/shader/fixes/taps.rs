//! Merges pairs of neighbouring taps. One filtered read between two texels, nearer to the heavier, gives their weighted sum.

use std::ops::Range;

use super::loops::Loop;
use super::source::{Function, Source};
use super::terms::{Term, is_read};
use super::{Case, Edit, Fix, float};
use crate::shader::text::is_number;

/// A weighted texture read that is added to others.
struct Tap<'a> {
    term: Term,
    weight: f64,
    /// The read's tokens, without its numbers and their signs.
    shape: Vec<&'a str>,
    /// Each of those numbers with its sign, and its value.
    numbers: Vec<(Range<usize>, f64)>,
}

pub fn find(case: &Case) -> Vec<Fix> {
    let written_out = case.source.reached().filter_map(|function| merge_written_out(case, function));
    written_out.chain(case.source.loops().iter().filter_map(|found| merge_in_loop(case, found))).collect()
}

fn reads(source: &Source, tokens: Range<usize>) -> impl Iterator<Item = Term> {
    let is_filtered = |&at: &usize| is_read(source.word(at)) && !source.word(at).starts_with("texel");
    source
        .calls(tokens)
        .filter(is_filtered)
        .filter_map(|at| source.term(at).filter(|term| term.own.start == at && !term.has_divisor))
}

fn tap(source: &Source, term: Term) -> Option<Tap<'_>> {
    let [weight] = &term.factors[..] else { return None };
    let weight = source.value(weight.clone()).filter(|&weight| weight > 0.0)?;
    let is_signed = |at: usize| ["+", "-"].contains(&source.word(at)) && is_number(source.word(at + 1));
    let shape = term
        .own
        .clone()
        .filter(|&at| !is_signed(at))
        .map(|at| if is_number(source.word(at)) { "0" } else { source.word(at) });
    let number = |at: usize| {
        let (sign, value) = (if source.before(at) == "-" { -1.0 } else { 1.0 }, source.value(at..at + 1)?);
        Some((at - usize::from(is_signed(at - 1))..at + 1, sign * value))
    };
    let numbers = term.own.clone().filter(|&at| is_number(source.word(at))).map(number).collect::<Option<_>>()?;
    Some(Tap { shape: shape.collect(), term, weight, numbers })
}

fn merge_written_out(case: &Case, function: &Function) -> Option<Fix> {
    let source = case.source;
    let taps = Vec::from_iter(reads(source, function.body.clone()).filter_map(|term| tap(source, term)));
    let (mut edits, mut merged, mut next) = (Vec::new(), 0, 0);
    while let [first, second, ..] = &taps[next..] {
        let pair = merge_pair(case, first, second);
        (merged, next) = (merged + usize::from(pair.is_some()), next + 1 + usize::from(pair.is_some()));
        edits.extend(pair.into_iter().flatten());
    }
    let (name, all) = (source.word(function.name), taps.len());
    let words = format!("merge neighbouring taps in {name}(): {} reads in place of {all}", all - merged);
    (merged > 0).then(|| Fix { words, edits, anchor: function.name, ..Fix::default() })
}

fn merge_pair(case: &Case, first: &Tap, second: &Tap) -> Option<Vec<Edit>> {
    let source = case.source;
    let differing = Vec::from_iter(first.numbers.iter().zip(&second.numbers).filter(|(a, b)| a.1 != b.1));
    let [((place, from), (_, to))] = differing[..] else { return None };
    let [one, other] = [first, second].map(|tap| tap.term.tokens.clone());
    let is_added = |at: usize| ["+", "+=", "="].contains(&source.before(at));
    (first.shape == second.shape && (to - from).abs() == 1.0 && is_added(one.start)).then_some(())?;
    let gone = match source.words(one.end..other.start)[..] {
        ["+"] if source.word(other.end) == "+" => other.start..other.end + 1,
        ["+"] => one.end..other.end,
        [";", ref sum @ .., "+="] if source.word(other.end) == ";" && source.words(0..one.start - 1).ends_with(sum) => {
            one.end + 1..other.end + 1
        }
        _ => return None,
    };
    let weight = first.weight + second.weight;
    let between = (from * first.weight + to * second.weight) / weight;
    let is_sum = place.len() == 2 && !["(", ",", "*", "/"].contains(&source.before(place.start));
    let sign = [["", "-"], ["+ ", "- "]][usize::from(is_sum)][usize::from(between < 0.0)];
    let offset = case.replace(place.clone(), format!("{sign}{}", float(between.abs() as f32)))?;
    Some([offset, case.replace(first.term.factors[0].clone(), float(weight as f32))?, case.replace(gone, "")?].concat())
}

/// Every second round only keeps its weight, and the next reads for both. The test folds away as the loop is unrolled.
fn merge_in_loop(case: &Case, found: &Loop) -> Option<Fix> {
    let (source, counter) = (case.source, found.counter);
    let is_counter = |at: &usize| source.word(*at) == counter && source.before(*at) != ".";
    let taps =
        Vec::from_iter(reads(source, found.body.clone()).filter(|term| term.own.clone().any(|at| is_counter(&at))));
    let weight_of = |term: &Term| Vec::from_iter(term.factors.iter().map(|it| source.text(it.clone()))).join(" * ");
    let (first, last) = (taps.first()?, taps.last()?);
    let statements = source.term(first.tokens.start.checked_sub(2)?)?.tokens.start..last.tokens.end + 1;
    let is_tap = |(statement, term): (Range<usize>, &Term)| {
        statement.end == term.tokens.end
            && source.before(term.tokens.start) == "+="
            && weight_of(term) == weight_of(first)
    };
    let each = source.parts(statements.start..statements.end - 1, &[";"]);
    let starts_statement = |at: usize| [";", "{", "}"].contains(&source.before(at));
    let is_plain = each.len() == taps.len() && each.into_iter().zip(&taps).all(is_tap) && starts_statement(found.at);
    let is_direct = source.outer(found.body.clone()).any(|at| at == statements.start)
        && (!found.has_braces || starts_statement(statements.start));
    (is_plain && is_direct && source.word(found.at + 2) == "int").then_some(())?;

    let [held, weight, place] = ["held", "both", "between"].map(|name| source.unused_name(name));
    let merged = |term: &Term| {
        let (mut text, mut start) = (String::new(), term.own.start);
        for at in term.own.clone().filter(is_counter) {
            (source.word(source.around(at)?) != "[").then_some(())?;
            let is_cast = source.words(at - 2..at + 2) == ["float", "(", counter, ")"];
            let tokens = if is_cast { at - 2..at + 2 } else { at..at + 1 };
            text += source.text(start..tokens.start + 1).strip_suffix(source.word(tokens.start))?;
            text += &place;
            text += if source.text(tokens.end - 1..tokens.end + 1).contains(' ') { " " } else { "" };
            start = tokens.end;
        }
        let sum = source.term(term.tokens.start - 2)?.tokens;
        Some(format!("{} += {text}{} * {weight};", source.text(sum), source.text(start..term.own.end)))
    };
    let (step, own) = (source.indent(), Some(weight_of(first)).filter(|it| !it.is_empty()).unwrap_or("1.0".into()));
    let reads = taps.iter().map(|term| Some(format!("{step}{}\n", merged(term)?))).collect::<Option<String>>()?;
    let from = source.value(found.from.clone())?;
    let round = if from == 0.0 {
        counter.to_owned()
    } else {
        format!("{counter} {} {}", if from < 0.0 { "+" } else { "-" }, from.abs())
    };
    let test = format!("mod(float({round}), 2.0) < 0.5 && {counter} + 1 {}", source.text(found.test..found.to.end));
    let body = format!(
        "// One filtered read serves two rounds.\nif ({test}) {{\n{step}{held} = {own};\n}} else {{\n\
        {step}float {weight} = {held} + {own}, {place} = float({counter}) - {held} / {weight};\n{reads}{step}{held} = 0.0;\n}}"
    );
    let edits = [
        case.surround(&format!("float {held} = 0.0;\n"), found.at..found.at + 1, "")?,
        case.replace(statements, body)?,
    ];
    let words = format!("merge neighbouring taps of the loop in {}()", source.word(found.function.name));
    Some(Fix { words, edits: edits.concat(), anchor: found.at, ..Fix::default() })
}
