//! A shader's live code as tokens, with its macros expanded.
//!
//! `glsl-lang-pp` decides the conditions. It does not expand the code: it leaves the inner call of `MAX(MAX(a, b), c)` as
//! it is, refuses an alias of a function-like macro, and has no limit on what a macro grows to.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use crate::shader::driver::{Driver, Macros};
use crate::shader::live::{State, preprocess};
use crate::shader::text::{Line, is_identifier, lines};

/// Tokens made, counting those of every step of an expansion.
const MAX_TOKENS: usize = 1_000_000;
const MAX_NESTING: usize = 64;
const OPERATORS: [&str; 22] = [
    "<<=", ">>=", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^", "+=", "-=", "*=", "/=", "%=", "&=",
    "|=", "^=", "##",
];

#[derive(Clone)]
pub struct Token {
    pub text: String,
    /// From 1. What a macro stands for is on the line that uses it.
    pub line: usize,
}

pub struct Code {
    /// `#version`, `#extension` and `#pragma`.
    pub directives: String,
    pub tokens: Vec<Token>,
    pub is_es: bool,
}

pub fn split(mut code: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        code = code.trim_start();
        let first = code.chars().next()?;
        let bytes = code.as_bytes();
        let is_number = first.is_ascii_digit() || first == '.' && bytes.get(1).is_some_and(u8::is_ascii_digit);
        let is_hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
        let goes_on = |&at: &usize| match bytes[at] {
            b'.' => is_number,
            b'+' | b'-' => is_number && !is_hex && matches!(bytes[at - 1], b'e' | b'E'),
            byte => byte.is_ascii_alphanumeric() || byte == b'_',
        };
        let length = if is_number || is_identifier(code) {
            (0..bytes.len()).take_while(goes_on).count()
        } else {
            OPERATORS.iter().find(|operator| code.starts_with(**operator)).map_or(first.len_utf8(), |found| found.len())
        };
        let (token, rest) = code.split_at(length);
        code = rest;
        Some(token)
    })
}

pub fn read(text: &str, driver: Driver) -> Result<Code, String> {
    let lines = lines(text);
    let (states, assumed) = states(&lines, driver)?;
    let built_in = Macros::new(&lines, driver);
    let mut expander = Expander { macros: HashMap::new(), made: 0 };
    expander.define(&format!("__VERSION__ {}", split(&built_in.version_line()).nth(2).unwrap_or_default()));
    expander.define("__FILE__ 0");
    let is_es = built_in.defines("GL_ES") == Some(true);
    if is_es {
        expander.define("GL_ES 1");
    }

    let (mut code, mut pending) = (Code { directives: String::new(), tokens: Vec::new(), is_es }, Vec::new());
    let mut live = (1..).zip(&lines).filter(|(number, _)| states[number - 1] == State::Live);
    while let Some((number, line)) = live.next() {
        let mut whole = Line { raw: "", code: line.code.trim_end().to_owned(), comment: String::new() };
        while whole.code.ends_with('\\') {
            whole.code.pop();
            whole.code += live.next().map_or("", |(_, more)| more.code.trim_end());
        }
        match whole.directive() {
            None => pending.extend(split(&whole.code).map(|text| Pending::new(text, number))),
            Some((name @ ("version" | "extension" | "pragma"), rest)) => {
                _ = writeln!(code.directives, "#{name} {rest}")
            }
            Some((name @ ("define" | "undef"), rest)) => {
                code.tokens
                    .extend(expander.expand(std::mem::take(&mut pending), 0)?.into_iter().map(|done| done.token));
                if name == "define" {
                    expander.define(rest);
                } else {
                    expander.macros.remove(rest);
                }
            }
            Some(_) => {}
        }
    }
    code.tokens.extend(expander.expand(pending, 0)?.into_iter().map(|done| done.token));
    for name in assumed {
        let _ = writeln!(code.directives, "#ifndef {name}\n#error fips assumed that the driver defines {name}\n#endif");
    }
    Ok(code)
}

/// Takes the driver to define each macro that it may or may not, and names those so that a variant can check.
pub fn states(lines: &[Line], driver: Driver) -> Result<(Vec<State>, BTreeSet<String>), String> {
    let live = preprocess(lines, driver)?;
    if !live.states.contains(&State::Unsure) {
        return Ok((live.states, BTreeSet::new()));
    }
    let line = |code: String| Line { raw: "", code, comment: String::new() };
    let rename = |old: &Line| match old.directive() {
        Some((name @ ("if" | "ifdef" | "ifndef" | "elif"), rest)) => {
            let words = split(rest).map(|word| if live.unknown.contains(word) { "fips_assumed" } else { word });
            line(format!("#{name} {}", words.collect::<Vec<_>>().join(" ")))
        }
        _ => line(old.code.clone()),
    };
    let settled: Vec<Line> =
        [line("#define fips_assumed 1".into())].into_iter().chain(lines.iter().map(rename)).collect();
    let states = preprocess(&settled, driver)?.states.split_off(1);
    if states.contains(&State::Unsure) {
        return Err("it is not known which of its lines the driver compiled".into());
    }
    Ok((states, live.unknown))
}

#[derive(Clone)]
struct Pending {
    token: Token,
    /// The macros that it came out of, which it cannot call again.
    hidden: Vec<usize>,
}

impl Pending {
    fn new(text: &str, line: usize) -> Self {
        Self { token: Token { text: text.to_owned(), line }, hidden: Vec::new() }
    }
}

#[derive(Clone)]
struct Macro {
    id: usize,
    parameters: Option<Vec<String>>,
    body: Vec<String>,
}

struct Expander {
    macros: HashMap<String, Macro>,
    made: usize,
}

impl Expander {
    fn define(&mut self, definition: &str) {
        let (name, rest) = definition.split_at(split(definition).next().map_or(0, str::len));
        let (parameters, body) = match rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
            Some((list, body)) => (Some(split(list).filter(|word| *word != ",").map(Into::into).collect()), body),
            None => (None, rest),
        };
        self.made += 1;
        let body = split(body).map(Into::into).collect();
        self.macros.insert(name.to_owned(), Macro { id: self.made, parameters, body });
    }

    fn count(&mut self, tokens: usize) -> Result<(), String> {
        self.made += tokens;
        if self.made > MAX_TOKENS { Err("it expands to more than a million tokens".into()) } else { Ok(()) }
    }

    fn expand(&mut self, mut input: Vec<Pending>, nesting: usize) -> Result<Vec<Pending>, String> {
        self.count(input.len())?;
        input.reverse();
        let mut output = Vec::new();
        while let Some(mut next) = input.pop() {
            let is_called = input.last().is_some_and(|after| after.token.text == "(");
            let found = self.macros.get(&next.token.text);
            let found =
                found.filter(|found| !next.hidden.contains(&found.id) && (is_called || found.parameters.is_none()));
            let Some(found) = found.cloned() else {
                if next.token.text == "__LINE__" {
                    next.token.text = next.token.line.to_string();
                }
                output.push(next);
                continue;
            };
            if nesting > MAX_NESTING {
                return Err(format!("at line {}, macros are nested more than {MAX_NESTING} deep", next.token.line));
            }
            let arguments = if found.parameters.is_some() { arguments(&mut input, &next.token)? } else { Vec::new() };
            let body = self.substitute(&found, &arguments, next.token.line, nesting)?;
            self.count(1 + body.len() * (1 + next.hidden.len() / 8))?;
            input.extend(body.into_iter().rev().map(|mut made| {
                made.hidden.extend(next.hidden.iter().chain([&found.id]));
                made.hidden.sort_unstable();
                made.hidden.dedup();
                made
            }));
        }
        Ok(output)
    }

    fn substitute(
        &mut self,
        found: &Macro,
        arguments: &[Vec<Pending>],
        line: usize,
        nesting: usize,
    ) -> Result<Vec<Pending>, String> {
        let (mut body, mut is_open) = (Vec::<Pending>::new(), false);
        for (at, word) in found.body.iter().enumerate().filter(|(_, word)| *word != "##") {
            let is_paste = |at: usize| found.body.get(at).is_some_and(|word| word == "##");
            let follows_paste = is_paste(at.wrapping_sub(1));
            let parameter = found.parameters.iter().flatten().position(|parameter| parameter == word);
            let mut part = match parameter.map(|index| arguments.get(index).cloned().unwrap_or_default()) {
                Some(argument) if follows_paste || is_paste(at + 1) => argument,
                Some(argument) => self.expand(argument, nesting + 1)?,
                None => vec![Pending::new(word, line)],
            };
            self.count(part.len())?;
            let joins = follows_paste && is_open;
            is_open = joins || !part.is_empty();
            if let Some(last) = body.last_mut().filter(|_| joins && !part.is_empty()) {
                last.token.text += &part.remove(0).token.text;
                self.count(last.token.text.len())?;
            }
            body.extend(part);
        }
        Ok(body)
    }
}

/// Takes a macro's brackets from the end of `input`, which is in reverse.
fn arguments(input: &mut Vec<Pending>, name: &Token) -> Result<Vec<Vec<Pending>>, String> {
    let (mut all, mut argument, mut depth) = (Vec::new(), Vec::new(), 0);
    input.pop();
    while let Some(next) = input.pop() {
        match &*next.token.text {
            end @ ("," | ")") if depth == 0 => {
                all.push(std::mem::take(&mut argument));
                if end == ")" {
                    return Ok(all);
                }
                continue;
            }
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        argument.push(next);
    }
    Err(format!("at line {}, a macro has no closing bracket", name.line))
}
