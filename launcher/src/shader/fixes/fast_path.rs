//! Gives a function a fast path for the values that its uniforms usually have.
//!
//! The function gets the uniforms as parameters, and a new one with its name calls it with constants if they fit, and with
//! the uniforms if not. Compilers inline both calls, and simplify the first. Every pixel of a call takes the same path, so
//! derivatives are as they were.

use super::source::Function;
use super::uniforms::Known;
use super::{Case, Fix, briefly};

/// The part of the calls that must have had a value. The fast path needs all of its values at once.
const USUAL: f64 = 0.8;
const MAX_FUNCTIONS: usize = 2;

pub fn find(case: &Case) -> Vec<Fix> {
    let source = case.source;
    let mut functions = Vec::from_iter(source.reached());
    functions.sort_by_cached_key(|function| std::cmp::Reverse(source.weight(function)));
    // Only `main` may have a barrier in a tessellation shader, and no branch may in a compute shader.
    functions.retain(|function| !source.words_behind([source.word(function.name)]).contains("barrier"));
    functions.into_iter().filter_map(|function| split(case, function)).take(MAX_FUNCTIONS).collect()
}

fn split(case: &Case, function: &Function) -> Option<Fix> {
    let (source, name) = (case.source, case.source.word(function.name));
    let close = function.body.start - 1;
    let own = Some(function.name + 2..close).filter(|own| !matches!(source.words(own.clone())[..], [] | ["void"]));
    let parameters = own.iter().flat_map(|own| source.parts(own.clone(), &[","]));
    let passed = parameters.map(|tokens| source.outer(tokens).filter(|&at| source.word(at) != "[").last());
    let passed: Vec<String> = passed.map(|at| Some(source.word(at?).to_owned())).collect::<Option<_>>()?;

    let mut fix = Fix { anchor: function.name, ..Fix::default() };
    let (mut added, mut equations, mut arguments) = (Vec::new(), Vec::new(), [passed.clone(), passed]);
    let (mut least, mut calls) = (1.0f64, 0);
    for uniform in source.uniforms() {
        let (Some(tallies), uses) = (case.seen.values.get(&uniform.name), uniform.uses(source, function)) else {
            continue;
        };
        let picked = |tokens| uniform.swizzle(source, tokens).unwrap_or_else(|| (0..uniform.size).collect());
        let is_used = |index: usize| uses.iter().any(|tokens| picked(tokens).contains(&index));
        let usual = |index: usize| {
            uniform.usual(&tallies[index], USUAL).filter(|&bits| uniform.is_telling(bits) && is_used(index))
        };
        let known: Known = (0..uniform.size).map(usual).collect();
        // Another program that is built from the file must have the uniform too.
        if known.iter().all(Option::is_none)
            || case.own_lines.is_some() && !source.is_live_with(uniform.at, function.name)
        {
            continue;
        }
        let parameter = if uniform.path.len() == 1 {
            uniform.path.concat()
        } else {
            source.unused_name(&uniform.path.concat().replace('.', "_"))
        };
        for tokens in uses.iter().filter(|_| uniform.path.len() > 1) {
            fix.edits.extend(case.replace(tokens.clone(), &parameter)?);
        }
        let component = |(index, bits): (usize, &Option<u32>)| {
            bits.map_or_else(|| uniform.component(index), |bits| uniform.literal(&[bits]))
        };
        arguments[0].push(match known.iter().copied().collect::<Option<Vec<_>>>() {
            Some(all) => uniform.literal(&all),
            None => {
                format!("{}({})", uniform.type_name, Vec::from_iter(known.iter().enumerate().map(component)).join(", "))
            }
        });
        arguments[1].push(uniform.path.concat());
        // Without its own, a parameter would get the default precision.
        let precision =
            Some(source.word(uniform.at.wrapping_sub(2))).filter(|word| ["highp", "mediump", "lowp"].contains(word));
        added.push(Vec::from_iter(precision.into_iter().chain([&*uniform.type_name, &parameter])).join(" "));
        equations.extend(uniform.equations(&known));
        for (tally, bits) in tallies.iter().zip(&known).filter_map(|(tally, bits)| Some((tally, (*bits)?))) {
            let count = if tally.only.is_some() {
                tally.calls
            } else if bits == 0 {
                tally.zeros
            } else {
                tally.ones
            };
            (least, calls) = (least.min(count as f64 / tally.calls as f64), tally.calls);
        }
        fix.uniforms.push(uniform.name);
    }
    (!added.is_empty() && source.has_no_directive(source.tokens[function.start].line..source.tokens[close].line))
        .then_some(())?;

    let (inner, added) = (source.unused_name(&format!("{name}_with")), added.join(", "));
    fix.edits.extend(case.replace(function.name..function.name + 1, &inner)?);
    fix.edits.extend(match own {
        Some(_) => case.replace(close..close + 1, format!(", {added})"))?,
        None => case.replace(function.name + 2..close + 1, format!("{added})"))?,
    });
    let (step, head) = (source.indent(), source.text(function.start..function.body.start));
    let brace = if source.tokens[close].line == source.tokens[close + 1].line { " {" } else { "\n{" };
    let test = Vec::from_iter(equations.iter().map(|[name, value]| format!("{name} == {value}"))).join(" && ");
    let result = if source.before(function.name) == "void" { "" } else { "return " };
    let [fast, usual] = arguments.map(|arguments| format!("{step}{step}{result}{inner}({});", arguments.join(", ")));
    let comment = "// With these usual values as constants, the compiler drops work.";
    let outer = format!("\n\n{head}{brace}\n{step}{comment}\n{step}if ({test})\n{fast}\n{step}else\n{usual}\n}}");
    fix.edits.extend(case.surround("", function.start..function.body.end, &outer)?);

    let values = briefly(equations.iter().map(|[name, value]| format!("{name} is {value}")));
    let often = if least == 1.0 { "all".to_owned() } else { format!("{:.0}% of", (100.0 * least).floor()) };
    let bound = if least < 1.0 && equations.len() > 1 { "up to " } else { "" };
    fix.words = format!("add a fast path to {name}() for when {values}, as in {bound}{often} {calls} calls");
    Some(fix)
}
