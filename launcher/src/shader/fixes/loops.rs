//! The `for` loops that count up by one.

use std::ops::Range;

use super::source::{Function, Source};

pub struct Loop<'a> {
    pub function: &'a Function,
    /// Its `for`.
    pub at: usize,
    pub counter: &'a str,
    pub from: Range<usize>,
    /// `<` or `<=`, which the bound follows.
    pub test: usize,
    pub to: Range<usize>,
    pub step: Range<usize>,
    /// Without braces.
    pub body: Range<usize>,
    pub has_braces: bool,
}

impl Source {
    /// Those of the costliest functions come first.
    pub fn loops(&self) -> Vec<Loop<'_>> {
        let mut functions = Vec::from_iter(self.reached());
        functions.sort_by_cached_key(|function| std::cmp::Reverse(self.weight(function)));
        let starts = functions.into_iter().flat_map(|function| function.body.clone().map(move |at| (function, at)));
        starts
            .filter(|start| self.word(start.1) == "for")
            .filter_map(|(function, at)| self.counted(function, at))
            .collect()
    }

    fn counted<'a>(&'a self, function: &'a Function, at: usize) -> Option<Loop<'a>> {
        let close = self.partner(at + 1);
        let [start, test, step] = <[_; 3]>::try_from(self.parts(at + 2..close, &[";"])).ok()?;
        let [name, from] = <[_; 2]>::try_from(self.parts(start, &["="])).ok()?;
        let counter = self.before(name.end);
        let by_one = [&[counter, "++"][..], &["++", counter], &[counter, "+=", "1"], &[counter, "+=", "1.0"]];
        let is_tested =
            self.word(test.start) == counter && ["<", "<="].contains(&self.word(test.start + 1)) && test.len() > 2;
        let has_braces = self.word(close + 1) == "{";
        let body = match has_braces {
            true => close + 2..self.partner(close + 1),
            false => {
                close + 1..self.outer(close + 1..function.body.end).find(|&at| [";", "{"].contains(&self.word(at)))?
            }
        };
        let body = body.start..self.partner(body.end).max(body.end) + usize::from(!has_braces);
        let (to, test) = (test.start + 2..test.end, test.start + 1);
        (is_tested && by_one.contains(&&self.words(step.clone())[..])).then_some(Loop {
            function,
            at,
            counter,
            from,
            test,
            to,
            step,
            body,
            has_braces,
        })
    }
}

impl Loop<'_> {
    pub fn rounds(&self, source: &Source) -> Option<f64> {
        Some(
            source.value(self.to.clone())? - source.value(self.from.clone())?
                + f64::from(source.word(self.test) == "<="),
        )
    }

    /// Each statement in it of the form `sum += value;`, as its `+=` and its `;`, where the sum outlasts the loop.
    pub fn sums(&self, source: &Source) -> Vec<Range<usize>> {
        let is_inner =
            |name: &str| (self.at..self.body.end).any(|at| source.word(at) == name && source.is_declared_at(at));
        let sum = |at: usize| {
            let term = source.term(at - 1).filter(|term| !is_inner(source.word(term.tokens.start)))?;
            let end = source.outer(at..self.body.end).find(|&end| source.word(end) == ";")?;
            (source.word(source.around(term.tokens.start)?) == "{").then_some(at..end)
        };
        self.body.clone().filter(|&at| ["+=", "-="].contains(&source.word(at))).filter_map(sum).collect()
    }
}
