//! The declarations, functions and macros of a shader's live code, and which of them `main` leads to.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::live::{Live, State};
use super::text::{Line, is_identifier, tokens};

pub struct Outline<'a> {
    code: Vec<&'a str>,
    /// For each token of `code`, the index of its line.
    line_of: Vec<usize>,
    /// The statements outside functions, each with its `;`.
    globals: Vec<Range<usize>>,
    functions: Vec<(&'a str, Range<usize>)>,
    /// The index of its line, its name, and what follows that on the line.
    pub macros: Vec<(usize, &'a str, &'a str)>,
    bodies: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Outline<'a> {
    pub fn of(lines: &'a [Line], live: &Live) -> Self {
        let (code, line_of, globals, functions, macros, bodies) = Default::default();
        let mut outline = Self { code, line_of, globals, functions, macros, bodies };
        let mut continued = None;
        for (index, line) in lines.iter().enumerate().filter(|(index, _)| live.states[*index] == State::Live) {
            let body = match (continued, line.directive()) {
                (Some(name), _) => Some((name, &*line.code)),
                (None, Some(("define", rest))) => {
                    let (name, body) = rest.split_at(tokens(rest).next().map_or(0, str::len));
                    outline.macros.push((index, name, body));
                    Some((name, body))
                }
                (None, Some(_)) => Some(("", "")),
                (None, None) => None,
            };
            match body {
                Some((name, body)) => outline.bodies.entry(name).or_default().extend(tokens(body)),
                None => outline.code.extend(tokens(&line.code)),
            }
            outline.line_of.resize(outline.code.len(), index);
            continued = body.map(|(name, _)| name).filter(|_| line.code.trim_end().ends_with('\\'));
        }
        outline.split();
        outline
    }

    fn split(&mut self) {
        let (mut start, mut depth, mut function) = (0, 0u32, None);
        for (at, token) in self.code.iter().enumerate() {
            match *token {
                "{" => {
                    let head = &self.code[start..at];
                    if depth == 0 && head.last() == Some(&")") {
                        function = head.windows(2).find(|pair| pair[1] == "(").map(|pair| (pair[0], at));
                    }
                    depth += 1;
                }
                "}" => {
                    depth = depth.saturating_sub(1);
                    if let Some((name, body)) = function.take_if(|_| depth == 0) {
                        self.bodies.entry(name).or_default().extend(&self.code[body..at]);
                        self.functions.push((name, start..at + 1));
                        start = at + 1;
                    }
                }
                ";" if depth == 0 => {
                    self.globals.push(start..at + 1);
                    start = at + 1;
                }
                _ => {}
            }
        }
    }

    pub fn globals(&self) -> impl Iterator<Item = &[&'a str]> {
        self.globals.iter().map(|range| &self.code[range.clone()])
    }

    pub fn functions(&self) -> impl Iterator<Item = &'a str> {
        self.functions.iter().map(|function| function.0)
    }

    /// The functions that `main` leads to, each with the number of the line that has its name.
    pub fn running_functions(&self) -> Vec<(&'a str, usize)> {
        let running: HashSet<&str> = self.running().into_iter().collect();
        let line = |(name, range): &(&'a str, Range<usize>)| {
            Some((*name, 1 + self.line_of[range.clone().find(|&at| self.code[at] == *name)?]))
        };
        self.functions.iter().filter(|function| running.contains(function.0)).filter_map(line).collect()
    }

    pub fn defines(&self, name: &str) -> bool {
        self.bodies.contains_key(name)
    }

    /// The code of `main` and of all that it leads to, or all the code if there is no `main`.
    pub fn running(&self) -> Vec<&'a str> {
        if self.defines("main") { self.reached(vec!["main"]) } else { self.code.clone() }
    }

    fn reached(&self, mut code: Vec<&'a str>) -> Vec<&'a str> {
        let (mut seen, mut next) = (HashSet::new(), 0);
        while let Some(&token) = code.get(next) {
            code.extend(self.bodies.get(token).filter(|_| seen.insert(token)).into_iter().flatten());
            next += 1;
        }
        code
    }

    /// The lines of the functions that nothing calls. Empty where a call might not show in the text.
    pub fn uncalled(&self) -> Vec<Range<usize>> {
        let is_linked_to_more = self.globals().any(|statement| match statement {
            [_, name, "(", .., ")", ";"] => is_identifier(name) && !self.defines(name),
            _ => false,
        });
        let pastes = self.bodies.values().flatten().any(|token| *token == "#");
        if !self.defines("main") || is_linked_to_more || pastes || self.code.contains(&"subroutine") {
            return Vec::new();
        }
        let initialisers = self.globals().filter(|statement| statement.contains(&"=")).flatten().copied();
        let called: HashSet<&str> = self.reached(initialisers.chain(["main"]).collect()).into_iter().collect();
        let is_macro: HashSet<&str> = self.macros.iter().map(|found| found.1).collect();
        let lines = |range: &Range<usize>| {
            let (first, last) = (self.line_of[range.start], self.line_of[range.end - 1]);
            let is_shared =
                range.start > 0 && self.line_of[range.start - 1] == first || self.line_of.get(range.end) == Some(&last);
            // What looks like its name or its type may be a macro that stands for more.
            let has_macro = self.code[range.clone()]
                .iter()
                .take_while(|token| **token != "(")
                .any(|token| is_macro.contains(token));
            (!is_shared && !has_macro).then_some(first..last + 1)
        };
        self.functions.iter().filter(|(name, _)| !called.contains(name)).filter_map(|(_, range)| lines(range)).collect()
    }
}
