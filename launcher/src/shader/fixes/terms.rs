//! Products in a shader's expressions, and the calls in them.

use std::ops::Range;

use super::source::{Function, Source};
use crate::shader::text::{is_identifier, is_number};

/// In tokens of plain arithmetic: what a texture read costs, and what a loop adds.
const READ_WEIGHT: usize = 50;
const LOOP_WEIGHT: usize = 500;

pub fn is_read(word: &str) -> bool {
    ["texture", "texel", "shadow2D"].iter().any(|start| word.starts_with(start)) && !word.contains("Size")
}

/// Operands that are multiplied or divided, and no more.
pub struct Term {
    pub tokens: Range<usize>,
    /// The one that it was found by.
    pub own: Range<usize>,
    /// The others that it is multiplied by.
    pub factors: Vec<Range<usize>>,
    pub has_divisor: bool,
}

impl Source {
    /// `None` if that token is in a divisor, or if a macro may hide an operator.
    pub fn term(&self, at: usize) -> Option<Term> {
        let is_part = |at: usize| match self.word(at) {
            "return" | "else" | "do" | "if" | "for" | "while" => false,
            word => is_identifier(word) || is_number(word) || ["*", "/", "."].contains(&word),
        };
        let (mut start, mut end) = (at, at);
        loop {
            let open = self.partner(start.checked_sub(1)?);
            match self.before(start) {
                ")" | "]" if !["if", "for", "while"].contains(&self.before(open)) => start = open,
                _ if is_part(start - 1) => start -= 1,
                _ => break,
            }
        }
        while is_part(end) || ["(", "["].contains(&self.word(end)) {
            end = self.partner(end).max(end) + 1;
        }
        // A sign binds more tightly than what comes before it, as in `a / -b * c`.
        let is_after_sign = ["-", "+"].contains(&self.before(start)) && ["/", "%"].contains(&self.before(start - 1));
        let is_open = |at: usize| self.macros.contains_key(self.word(at)) && self.literal(at).is_none();
        let is_whole = !is_after_sign && self.before(start) != "%" && self.word(end) != "%";
        (is_whole && !self.outer(start..end).any(is_open)).then_some(())?;
        let (divisors, mut factors): (Vec<_>, Vec<_>) =
            self.parts(start..end, &["*", "/"]).into_iter().partition(|part| self.before(part.start) == "/");
        let own = factors.remove(factors.iter().position(|part| part.contains(&at))?);
        Some(Term { tokens: start..end, own, factors, has_divisor: !divisors.is_empty() })
    }

    /// The names of the functions that these tokens call.
    pub fn calls(&self, tokens: Range<usize>) -> impl Iterator<Item = usize> {
        tokens.filter(|&at| is_identifier(self.word(at)) && self.word(at + 1) == "(")
    }

    /// A rough cost, with that of the functions that it calls, each taken once.
    pub fn weight(&self, function: &Function) -> usize {
        let behind = self.words_behind([self.word(function.name)]);
        let bodies =
            self.functions.iter().filter(|it| behind.contains(self.word(it.name))).flat_map(|it| it.body.clone());
        let weight = |at: usize| match self.word(at) {
            "for" | "while" => LOOP_WEIGHT,
            word if is_read(word) => READ_WEIGHT,
            _ => 1,
        };
        bodies.map(weight).sum()
    }
}
