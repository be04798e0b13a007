//! Makes constants of uniforms that never changed, where the compiler can then drop or unroll something.
//!
//! Any other value is left alone, however still it is: a camera that has not moved yet is no constant.

use std::ops::Range;

use super::uniforms::{Known, Uniform};
use super::{Case, Edit, Fix, briefly, listed};

pub fn find(case: &Case) -> Vec<Fix> {
    let (mut fix, mut equations, mut calls) = (Fix::default(), Vec::new(), u64::MAX);
    for uniform in case.source.uniforms() {
        let Some(tallies) = case.seen.values.get(&uniform.name) else { continue };
        let uses = Vec::from_iter(case.source.reached().flat_map(|function| uniform.uses(case.source, function)));
        let steers = uses.iter().any(|tokens| steers(case, tokens.start));
        let fixed = tallies[..uniform.size].iter().map(|tally| uniform.usual(tally, 1.0));
        let known: Known = fixed.map(|bits| bits.filter(|&bits| steers || uniform.is_telling(bits))).collect();
        let (edits, relied_on) = match declare(case, &uniform, &known) {
            Some(edits) => (edits, known),
            None => substitute(case, &uniform, &known, &uses),
        };
        if !edits.is_empty() {
            fix.edits.extend(edits);
            equations.extend(uniform.equations(&relied_on));
            fix.uniforms.push(uniform.name);
            calls = calls.min(tallies[0].calls);
        }
    }
    let names = briefly(equations.iter().map(|[name, _]| name.clone()));
    fix.words = format!("make {names} constant, as in all {calls} calls");
    fix.assumption = listed(equations.iter().map(|[name, value]| format!("{name} is always {value}")));
    Vec::from_iter((!fix.edits.is_empty()).then_some(fix))
}

/// Whether it is in a condition or in a loop's head.
fn steers(case: &Case, at: usize) -> bool {
    let mut around = std::iter::successors(case.source.around(at), |&open| case.source.around(open));
    around.any(|open| ["if", "for", "while", "switch"].contains(&case.source.before(open)))
}

/// One line does it for a uniform that is declared alone. The game's calls to set it then do nothing.
fn declare(case: &Case, uniform: &Uniform, known: &Known) -> Option<Vec<Edit>> {
    let (Range { start, end }, at) = (uniform.declaration.clone(), uniform.at);
    let is_alone =
        !uniform.is_in_block && case.source.word(start) == "uniform" && end == at + 1 && case.source.before(at) != ",";
    let value = uniform.literal(&known.iter().copied().collect::<Option<Vec<_>>>().filter(|_| is_alone)?);
    Some([case.replace(start..start + 1, "const")?, case.surround("", at..end, &format!(" = {value}"))?].concat())
}

/// Also returns the components that the edits rely on.
fn substitute(case: &Case, uniform: &Uniform, known: &Known, uses: &[Range<usize>]) -> (Vec<Edit>, Known) {
    let mut relied_on = vec![None; uniform.size];
    let replace = |tokens: &Range<usize>| {
        let (tokens, picked) = match uniform.swizzle(case.source, tokens) {
            Some(picked) => (tokens.start..tokens.end + 2, picked),
            None => (tokens.clone(), Vec::from_iter(0..uniform.size)),
        };
        let value = uniform.literal(&picked.iter().map(|&at| known[at]).collect::<Option<Vec<_>>>()?);
        let value = if value.starts_with('-') { format!("({value})") } else { value };
        let edits = case.replace(tokens.clone(), format!("{value} /* {} */", case.source.text(tokens)))?;
        picked.into_iter().for_each(|at| relied_on[at] = known[at]);
        Some(edits)
    };
    (uses.iter().filter_map(replace).flatten().collect(), relied_on)
}
