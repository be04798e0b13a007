//! Finds the functions, loops and branches in GLSL, HLSL, Slang or WGSL, by their brackets alone.

use std::ops::Range;

use crate::shader::text::{is_identifier, lines, tokens};

const LOOPS: [&str; 4] = ["for", "while", "do", "loop"];
const BRANCHES: [&str; 2] = ["if", "switch"];

/// A function, which starts with its name, or a statement, which starts with its keyword.
pub type Span = Range<usize>;

pub struct Text {
    /// Each with its line, from 1.
    pub tokens: Vec<(String, usize)>,
    /// For each opening bracket, the index of the one that closes it. For any other token, its own.
    pub ends: Vec<usize>,
    pub functions: Vec<Span>,
    /// In the order in which they start.
    statements: Vec<Span>,
}

impl Text {
    pub fn of(text: &str) -> Self {
        let (lines, mut all) = (lines(text), Vec::new());
        let mut is_directive = false;
        for (number, line) in (1..).zip(&lines) {
            is_directive |= line.directive().is_some();
            all.extend(tokens(&line.code).filter(|_| !is_directive).map(|token| (token.to_owned(), number)));
            is_directive &= line.code.trim_end().ends_with('\\');
        }
        let (mut ends, mut open) = (Vec::from_iter(0..all.len()), Vec::new());
        for (at, (token, _)) in all.iter().enumerate() {
            match &**token {
                "(" | "{" => open.push(at),
                ")" | "}" => open.pop().into_iter().for_each(|start| ends[start] = at),
                _ => {}
            }
        }
        let mut text = Self { tokens: all, ends, functions: Vec::new(), statements: Vec::new() };
        text.find_functions();
        text.find_statements();
        text
    }

    pub fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &token.0)
    }

    pub fn lines(&self, span: &Span) -> std::ops::RangeInclusive<usize> {
        self.tokens[span.start].1..=self.tokens[span.end - 1].1
    }

    /// The loops, or else the branches.
    pub fn statements_like(&self, is_loop: bool) -> impl Iterator<Item = &Span> {
        self.statements.iter().filter(move |span| LOOPS.contains(&self.word(span.start)) == is_loop)
    }

    pub fn parameters(&self, function: &Span) -> usize {
        let (mut count, mut depth) = (0, 0);
        for at in function.start + 1..self.ends[function.start + 1] {
            depth += i32::from(["(", "<"].contains(&self.word(at))) - i32::from([")", ">"].contains(&self.word(at)));
            let is_before_one = depth == 1 && (at == function.start + 1 || self.word(at) == ",");
            count += usize::from(is_before_one && ![")", "void"].contains(&self.word(at + 1)));
        }
        count
    }

    /// The line on which a statement's condition ends.
    pub fn end_of_head(&self, span: &Span) -> usize {
        self.tokens
            [self.ends.get(span.start + 1).filter(|_| self.word(span.start + 1) == "(").map_or(span.start, |&end| end)]
        .1
    }

    /// The innermost of these that has the line.
    pub fn around<'a>(&self, spans: impl Iterator<Item = &'a Span>, line: usize) -> Option<&'a Span> {
        spans.filter(|span| self.lines(span).contains(&line)).max_by_key(|span| *self.lines(span).start())
    }

    fn find_functions(&mut self) {
        let (mut at, mut name) = (0, None);
        while at < self.tokens.len() {
            // Attributes, layouts and semantics have brackets too.
            let is_name = is_identifier(self.word(at))
                && self.word(at + 1) == "("
                && !["layout", "register"].contains(&self.word(at));
            let before = at.checked_sub(1).map_or("", |before| self.word(before));
            match self.word(at) {
                _ if is_name && (is_identifier(before) || [">", "]"].contains(&before)) => name = name.or(Some(at)),
                "{" if name.is_some() => {
                    self.functions.extend(name.take().map(|name| name..self.ends[at] + 1));
                    at = self.ends[at];
                }
                "(" => at = self.ends[at],
                ";" | "=" | "}" => name = None,
                _ => {}
            }
            at += 1;
        }
    }

    /// The last token of the statement that goes on from here.
    fn end_from(&self, mut at: usize) -> usize {
        while at + 1 < self.tokens.len() && !["{", ";", "}"].contains(&self.word(at)) {
            at = self.ends[at] + 1;
        }
        self.ends[at.min(self.tokens.len() - 1)]
    }

    fn find_statements(&mut self) {
        let mut tails = std::collections::HashSet::new();
        for at in self.functions.clone().into_iter().flatten() {
            let word = self.word(at);
            // `[loop]` is an attribute.
            if !(LOOPS.contains(&word) || BRANCHES.contains(&word))
                || tails.contains(&at)
                || word == "loop" && self.word(at + 1) != "{"
            {
                continue;
            }
            let mut end = self.end_from(at);
            if word == "do" {
                tails.insert(end + 1);
                end = self.end_from(end + 1);
            }
            while word == "if" && self.word(end + 1) == "else" {
                end = self.end_from(end + 1);
            }
            self.statements.push(at..end + 1);
        }
    }
}
