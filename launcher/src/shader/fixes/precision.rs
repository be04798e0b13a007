//! Lowers the default precision of floats, which many GPUs then work out with 16 bits.

use super::{Case, Fix};

pub fn find(case: &Case) -> Vec<Fix> {
    let is_high =
        |tokens: &&std::ops::Range<usize>| case.source.words((*tokens).clone()) == ["precision", "highp", "float"];
    let last = case.source.declarations.iter().rfind(is_high);
    let edits = last.and_then(|tokens| case.replace(tokens.start + 1..tokens.start + 2, "mediump"));
    Vec::from_iter(edits.map(|edits| Fix {
        words: "use mediump floats in place of highp".into(),
        edits,
        ..Fix::default()
    }))
}
