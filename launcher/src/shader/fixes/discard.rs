//! Removes every `discard`, so that depth can be tested early. The pictures then show whether one ever fired.

use super::{Case, Fix};

pub fn find(case: &Case) -> Vec<Fix> {
    let source = case.source;
    let all = source.reached().flat_map(|function| function.body.clone()).filter(|&at| source.word(at) == "discard");
    let remove = |at: usize| {
        let is_braced = source.before(at) == "{" && source.word(at + 2) == "}";
        let mut tokens = if is_braced { at - 1..at + 3 } else { at..at + 2 };
        let open = source.partner(tokens.start - 1);
        if source.before(open) == "if" && source.word(tokens.end) != "else" {
            tokens.start = open - 1;
        }
        let stands_alone = [";", "{", "}"].contains(&source.before(tokens.start)) && source.word(tokens.start) != "{";
        case.replace(tokens, if stands_alone { "" } else { "{}" })
    };
    let each = all.map(remove).collect::<Option<Vec<_>>>().filter(|each| !each.is_empty());
    let fix = |each: Vec<Vec<_>>| Fix {
        words: format!("remove the {}", if each.len() == 1 { "discard" } else { "discards" }),
        assumption: "no pixel is ever discarded".into(),
        edits: each.concat(),
        ..Fix::default()
    };
    Vec::from_iter(each.map(fix))
}
