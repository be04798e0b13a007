//! Picks out the directives that decide which lines are compiled. Only they go to the preprocessor, which is slow, and
//! would expand a macro without limit.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::text::{Line, is_identifier, tokens};

/// The most that one condition may expand to.
const MAX_TOKENS: usize = 1_024;
/// The preprocessor recurses at each one.
const MAX_BRACKETS: usize = 128;

pub struct Directive {
    /// Several, where they end in a backslash.
    pub lines: Range<usize>,
    pub name: String,
    pub rest: String,
    /// For a condition, the macros that it rests on, or why it cannot be worked out.
    pub macros: Result<BTreeSet<String>, &'static str>,
}

impl Directive {
    pub fn is_conditional(&self) -> bool {
        ["if", "ifdef", "ifndef", "elif", "else", "endif"].contains(&&*self.name)
    }

    fn subject(&self) -> &str {
        tokens(&self.rest).next().unwrap_or_default()
    }
}

/// The conditionals, the definitions that they rest on, and each `#include`.
pub fn directives(lines: &[Line]) -> Vec<Directive> {
    let mut all = read(lines);
    let mut bodies: HashMap<&str, Vec<&str>> = HashMap::new();
    for define in all.iter().filter(|directive| directive.name == "define") {
        bodies.entry(define.subject()).or_default().push(&define.rest[define.subject().len()..]);
    }
    let rests_on = |directive: &Directive| match &*directive.name {
        "ifdef" | "ifndef" => Ok([directive.subject().to_owned()].into()),
        "if" | "elif" => {
            let mut expansion =
                Expansion { bodies: &bodies, macros: BTreeSet::new(), open: Vec::new(), size: 0, brackets: 0 };
            expansion.add(&directive.rest, 1).map(|()| expansion.macros)
        }
        "include" => Err("the text that it includes was not saved"),
        _ => Ok(BTreeSet::new()),
    };
    let macros: Vec<_> = all.iter().map(rests_on).collect();
    let needed: BTreeSet<String> = macros.iter().flatten().flatten().cloned().collect();
    all.iter_mut().zip(macros).for_each(|(directive, macros)| directive.macros = macros);
    all.retain(|directive| match &*directive.name {
        "define" | "undef" => needed.contains(directive.subject()),
        name => name == "include" || directive.is_conditional(),
    });
    all
}

fn read(lines: &[Line]) -> Vec<Directive> {
    let (mut all, mut next) = (Vec::new(), 0);
    while let Some(line) = lines.get(next) {
        let first = next;
        next += 1;
        let Some((name, rest)) = line.directive() else { continue };
        let mut rest = rest.to_owned();
        while let Some(more) = lines.get(next).filter(|_| rest.ends_with('\\')) {
            rest.pop();
            rest += more.code.trim_end();
            next += 1;
        }
        let rest = rest.trim_start().to_owned();
        all.push(Directive { lines: first..next, name: name.to_owned(), rest, macros: Ok(BTreeSet::new()) });
    }
    all
}

/// Follows every definition of each macro in a condition, for an upper bound on its size.
struct Expansion<'a> {
    bodies: &'a HashMap<&'a str, Vec<&'a str>>,
    macros: BTreeSet<String>,
    open: Vec<String>,
    size: usize,
    brackets: usize,
}

impl Expansion<'_> {
    /// `copies` is how many times the macros so far may repeat an argument.
    fn add(&mut self, text: &str, mut copies: usize) -> Result<(), &'static str> {
        let mut is_tested = false;
        for token in tokens(text) {
            self.size = self.size.saturating_add(copies);
            self.brackets += usize::from(token == "(");
            match token {
                _ if self.size > MAX_TOKENS => return Err("its condition expands to more than 1,024 tokens"),
                _ if self.brackets > MAX_BRACKETS => return Err("its condition has more than 128 brackets"),
                "#" => return Err("its condition pastes tokens together"),
                "__LINE__" | "__FILE__" => return Err("its condition tests the line's number"),
                "defined" => is_tested = true,
                _ if is_identifier(token) => {
                    self.macros.insert(token.to_owned());
                    if std::mem::take(&mut is_tested) || self.open.iter().any(|open| open == token) {
                        continue;
                    }
                    self.open.push(token.to_owned());
                    for body in self.bodies.get(token).into_iter().flatten() {
                        self.size += 1;
                        self.add(body, copies)?;
                        copies = copies.saturating_mul(repeats(body));
                    }
                    self.open.pop();
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// How many times a function-like macro uses its most used parameter.
fn repeats(body: &str) -> usize {
    let Some((parameters, body)) = body.strip_prefix('(').and_then(|body| body.split_once(')')) else { return 1 };
    let uses = |name| tokens(body).filter(|token| *token == name).count();
    tokens(parameters).filter(|token| is_identifier(token)).map(uses).fold(1, usize::max)
}
