//! A shader as its author wrote it: tokens with their places, and macros left as they are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::shader::driver::Driver;
use crate::shader::live::State;
use crate::shader::rewrite::{split, states};
use crate::shader::text::{is_identifier, is_number, lines};

/// Finders search the tokens again for each thing that they find.
const MAX_TOKENS: usize = 100_000;
/// Of constants that are named for other constants.
const MAX_ALIASES: usize = 8;

pub struct Token {
    pub text: String,
    /// From 0.
    pub line: usize,
    /// After the indent. A token that follows a comment on its line has none.
    pub column: Option<usize>,
}

pub struct SourceLine {
    pub indent: String,
    /// Whether or not it is live.
    pub words: Vec<String>,
    pub is_live: bool,
    is_directive: bool,
    /// The line that opens each arm of a conditional that it is in.
    arms: Vec<usize>,
}

pub struct Function {
    /// Its return type's first token.
    pub start: usize,
    pub name: usize,
    /// With its braces.
    pub body: Range<usize>,
    /// Whether `main` leads to it.
    pub is_reached: bool,
}

pub struct Source {
    pub lines: Vec<SourceLine>,
    /// The live code, and then the bodies of the live macros.
    pub tokens: Vec<Token>,
    pub functions: Vec<Function>,
    /// The statements outside functions, without their `;`.
    pub declarations: Vec<Range<usize>>,
    pub macros: BTreeMap<String, Range<usize>>,
    /// For each bracket, the other.
    partners: BTreeMap<usize, usize>,
}

impl Source {
    /// The error is a reason for the user.
    pub fn read(text: &str, driver: Driver) -> Result<Self, String> {
        let raw = lines(text);
        let (lines, tokens, functions, declarations, macros, partners) = Default::default();
        let mut source = Self { lines, tokens, functions, declarations, macros, partners };
        let (mut arms, mut defines, mut continued) = (Vec::new(), Vec::<Vec<Token>>::new(), None);
        for ((number, line), state) in raw.iter().enumerate().zip(states(&raw, driver)?.0) {
            let (code, is_live) = (line.code.trim(), state == State::Live);
            let is_placed = line.raw.trim_start().starts_with(code);
            let column = |word: &str| is_placed.then(|| word.as_ptr().addr() - code.as_ptr().addr());
            let tokens = split(code).map(|word| Token { text: word.into(), line: number, column: column(word) });
            let directive = continued.or(line.directive().map(|directive| directive.0));
            match directive {
                None if is_live => source.tokens.extend(tokens),
                Some("define") if is_live && continued.is_none() => defines.push(tokens.skip(2).collect()),
                Some("define") if is_live => {
                    defines.last_mut().into_iter().zip([tokens]).for_each(|it| it.0.extend(it.1))
                }
                _ if continued.is_some() => {}
                Some("if" | "ifdef" | "ifndef") => arms.push(number),
                Some("elif" | "else") => arms.last_mut().into_iter().for_each(|arm| *arm = number),
                Some("endif") => _ = arms.pop(),
                _ => {}
            }
            continued = directive.filter(|_| code.ends_with('\\'));
            let indent = line.raw[..line.raw.len() - line.raw.trim_start().len()].to_owned();
            let (words, is_directive) = (split(code).map(Into::into).collect(), directive.is_some());
            source.lines.push(SourceLine { indent, words, is_live, is_directive, arms: arms.clone() });
        }
        if source.tokens.len() > MAX_TOKENS {
            return Err("it is too long".into());
        }
        source.find_items().ok_or("its brackets pair up only once its macros are expanded")?;
        for mut define in defines.into_iter().filter(|define| !define.is_empty()) {
            let name = define.remove(0).text;
            source.macros.insert(name, source.tokens.len()..source.tokens.len() + define.len());
            source.tokens.extend(define);
        }
        let reached = source.words_behind(["main"]).into_iter().map(str::to_owned).collect::<BTreeSet<_>>();
        source.functions.iter_mut().for_each(|it| it.is_reached = reached.contains(&source.tokens[it.name].text));
        Ok(source)
    }

    fn find_items(&mut self) -> Option<()> {
        let (mut open, mut start) = (Vec::new(), 0);
        for at in 0..self.tokens.len() {
            match self.word(at) {
                "(" | "[" | "{" => open.push(at),
                ")" | "]" | "}" => {
                    let first = open.pop()?;
                    ["()", "[]", "{}"].contains(&&*[self.word(first), self.word(at)].concat()).then_some(())?;
                    self.partners.extend([(first, at), (at, first)]);
                    if open.is_empty() && self.word(at) == "}" && self.before(first) == ")" {
                        let name = self.partner(first - 1).checked_sub(1).filter(|&name| name >= start)?;
                        self.functions.push(Function { start, name, body: first..at + 1, is_reached: false });
                        start = at + 1;
                    }
                }
                ";" if open.is_empty() => self.declarations.push(std::mem::replace(&mut start, at + 1)..at),
                _ => {}
            }
        }
        open.is_empty().then_some(())
    }

    /// Empty past the end.
    pub fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &token.text)
    }

    pub fn before(&self, at: usize) -> &str {
        self.word(at.wrapping_sub(1))
    }

    pub fn words(&self, tokens: Range<usize>) -> Vec<&str> {
        tokens.map(|at| self.word(at)).collect()
    }

    /// With a space wherever the author has any.
    pub fn text(&self, tokens: Range<usize>) -> String {
        let touch = |a: &Token, b: &Token| {
            a.line == b.line && b.column.is_some() && a.column.map(|at| at + a.text.len()) == b.column
        };
        let runs = self.tokens[tokens].chunk_by(touch).map(|run| String::from_iter(run.iter().map(|it| &*it.text)));
        Vec::from_iter(runs).join(" ")
    }

    /// The other bracket of its pair, or else the token itself.
    pub fn partner(&self, at: usize) -> usize {
        self.partners.get(&at).copied().unwrap_or(at)
    }

    /// Those that are in no further brackets.
    pub fn outer(&self, tokens: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| Some(self.partner(at).max(at) + 1);
        std::iter::successors(Some(tokens.start), next).take_while(move |&at| at < tokens.end)
    }

    /// The parts between separators that are in no further brackets.
    pub fn parts(&self, tokens: Range<usize>, separators: &[&str]) -> Vec<Range<usize>> {
        let ends = self.outer(tokens.clone()).filter(|&at| separators.contains(&self.word(at))).chain([tokens.end]);
        ends.scan(tokens.start, |start, end| Some(std::mem::replace(start, end + 1)..end)).collect()
    }

    /// The bracket that opens the innermost pair around it.
    pub fn around(&self, mut at: usize) -> Option<usize> {
        at = self.partner(at).min(at);
        loop {
            at = at.checked_sub(1)?;
            match self.partner(at) {
                other if other > at => return Some(at),
                other => at = other,
            }
        }
    }

    pub fn reached(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| function.is_reached)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(move |function| self.word(function.name) == name)
    }

    pub fn lines_of(&self, function: &Function) -> &[SourceLine] {
        &self.lines[self.tokens[function.start].line..=self.tokens[function.body.end - 1].line]
    }

    /// These words, and all those of the functions and macros that they lead to, with the lines that are switched off.
    pub fn words_behind<'a>(&'a self, words: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
        let (mut found, mut open) = (BTreeSet::new(), Vec::from_iter(words));
        while let Some(word) = open.pop() {
            if found.insert(word) && is_identifier(word) {
                for function in self.named(word) {
                    let dead = self.lines_of(function).iter().filter(|line| !line.is_live);
                    open.extend(dead.flat_map(|line| &line.words).map(|word| &**word));
                    open.extend(self.words(function.name..function.body.end));
                }
                open.extend(self.macros.get(word).into_iter().flat_map(|body| self.words(body.clone())));
            }
        }
        found
    }

    /// Whether this name is being declared, as in `vec2 name` or `float other, name`.
    pub fn is_declared_at(&self, at: usize) -> bool {
        let is_type = |word: &str| is_identifier(word) && !["return", "else", "case", "do"].contains(&word);
        let is_in_list = || {
            let block = self.around(at).filter(|&open| self.word(open) == "{" || self.before(open) == "for");
            let start = block.and_then(|open| self.parts(open + 1..at, &[";", "{"]).pop());
            start.is_some_and(|start| {
                start.len() > 1
                    && self.parts(start, &[","])[0]
                        .clone()
                        .any(|at| is_type(self.before(at)) && is_identifier(self.word(at)))
            })
        };
        is_type(self.before(at)) || self.before(at) == "," && is_in_list()
    }

    /// The literal that a token is, or that a macro or a constant stands for.
    pub fn literal(&self, mut at: usize) -> Option<usize> {
        for _ in 0..MAX_ALIASES {
            let word = self.word(at);
            if is_number(word) {
                return Some(at);
            }
            let is_constant = |&name: &usize| {
                self.word(name) == word && self.word(name.wrapping_sub(2)) == "const" && self.word(name + 1) == "="
            };
            at = match self.macros.get(word) {
                Some(body) => (body.len() == 1).then_some(body.start)?,
                None => {
                    (0..self.tokens.len())
                        .rev()
                        .filter(|&name| name < at)
                        .find(is_constant)
                        .filter(|name| self.word(name + 3) == ";")?
                        + 2
                }
            };
        }
        None
    }

    /// Of a literal, a macro or a constant, with any minus sign.
    pub fn value(&self, tokens: Range<usize>) -> Option<f64> {
        let sign = match self.words(tokens.clone())[..] {
            [_] => 1.0,
            ["-", _] => -1.0,
            _ => return None,
        };
        Some(
            sign * self
                .word(self.literal(tokens.end - 1)?)
                .trim_end_matches(['f', 'F', 'u', 'U'])
                .parse::<f64>()
                .ok()?,
        )
    }

    pub fn has_no_directive(&self, lines: Range<usize>) -> bool {
        self.lines.get(lines).is_some_and(|lines| !lines.iter().any(|line| line.is_directive))
    }

    pub fn is_in_same_arms(&self, a: usize, b: usize) -> bool {
        self.lines[a].arms == self.lines[b].arms
    }

    /// Whether the first token is compiled whenever the second is, whatever macros are defined.
    pub fn is_live_with(&self, first: usize, second: usize) -> bool {
        let [first, second] = [first, second].map(|at| &self.lines[self.tokens[at].line].arms);
        second.starts_with(first)
    }

    /// That name, or one like it that the text does not have.
    pub fn unused_name(&self, wish: &str) -> String {
        let is_unused = |name: &String| !self.lines.iter().any(|line| line.words.contains(name));
        [wish.to_owned()]
            .into_iter()
            .chain((2..).map(|number| format!("{wish}{number}")))
            .find(is_unused)
            .unwrap_or_default()
    }

    /// One step of the author's indenting.
    pub fn indent(&self) -> &str {
        let indent = |at: usize| &*self.lines[self.tokens[at].line].indent;
        let step = |function: &Function| indent(function.body.start + 1).strip_prefix(indent(function.start));
        self.functions.iter().rev().filter_map(step).find(|step| !step.is_empty()).unwrap_or("    ")
    }
}
