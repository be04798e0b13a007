//! Has `glsl-lang` parse the tokens.
//!
//! It knows the keywords of GLSL 4.60 only, and refuses extensions that it has not heard of. So it gets a text in which no
//! name can be taken for a keyword, and names and numbers are read back from the tokens.

use std::ops::Range;

use glsl_lang::ast::{Node, NodeContent, TranslationUnit};
use glsl_lang::parse::DefaultParse;

use super::tokens::Token;
use super::types::Type;
use crate::shader::text::{is_identifier, is_number};
use crate::ui::text::fit;

const KEYWORDS: &str = "void const in out inout uniform struct if else for while do switch case default break continue \
    return discard true false";
/// In some versions these are free to use as names.
const QUALIFIERS: &str = "attribute varying buffer shared centroid patch sample smooth flat noperspective coherent \
    volatile restrict readonly writeonly precision highp mediump lowp";

pub struct Syntax {
    pub unit: TranslationUnit,
    /// Where each token starts in the text that was parsed.
    starts: Vec<usize>,
}

impl Syntax {
    pub fn of(tokens: &[Token]) -> Result<Self, String> {
        let (mut text, mut starts, mut skip_to) = (String::new(), Vec::new(), 0);
        let word = |at: usize| tokens.get(at).map_or("", |token| &*token.text);
        let is_among = |list: &str, at: usize| list.split(' ').any(|listed| listed == word(at));
        for (at, token) in tokens.iter().enumerate() {
            starts.push(text.len());
            let qualifies = is_identifier(word(at + 1)) || word(at + 1) == ";" && word(at.wrapping_sub(1)) == ")";
            match word(at) {
                _ if at < skip_to => {}
                "subroutine" if qualifies || word(at + 1) == "(" => return Err("it uses subroutines".into()),
                // The grammar lacks most of their forms, and they change no type.
                "invariant" | "precise" if qualifies => {
                    if matches!(word(at + 2), "," | ";") {
                        skip_to = (at..).find(|&end| matches!(word(end), ";" | "")).unwrap_or(at) + 1;
                    }
                }
                "layout" if word(at + 1) == "(" => text += "layout",
                number if is_number(number) => text += "1",
                other @ ("#" | "##" | "\\" | "\"") => return Err(unexpected(other, token.line)),
                other if !is_identifier(other) || is_among(KEYWORDS, at) => text += other,
                other if qualifies && is_among(QUALIFIERS, at) => text += other,
                other if Type::named(other).is_some() => text += "float",
                other => text.extend(["x", other]),
            }
            text.push(' ');
        }
        match TranslationUnit::parse(&text) {
            Ok(unit) => Ok(Self { unit, starts }),
            Err(error) => {
                let at = starts.partition_point(|&start| start <= error.pos().start().into());
                Err(tokens
                    .get(at.saturating_sub(1))
                    .map_or("it has no code".into(), |at| unexpected(&at.text, at.line)))
            }
        }
    }

    pub fn tokens<T: NodeContent>(&self, node: &Node<T>) -> Range<usize> {
        let index = |offset: usize| self.starts.partition_point(|&start| start < offset);
        node.span.map_or(0..0, |span| index(span.range().start().into())..index(span.range().end().into()))
    }
}

fn unexpected(token: &str, line: usize) -> String {
    format!("at line {line}, `{}` was not expected", fit(token, 40))
}
