//! Finds the words of a shader's live code that a person might know it by.

use std::collections::HashSet;

use fips_shim::wire::limits::clip;

use super::live::Live;
use super::outline::Outline;
use super::text::{Line, is_identifier, is_number, tokens};

pub const WORD_BYTES: usize = 40;
const MAX_WORDS: usize = 2_048;

/// Among equally rare words, the earlier roles say more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// The file of another stage, or an entry point.
    File,
    Sampler,
    /// A macro that a condition tests.
    Switch,
    Uniform,
    Function,
    Construct,
    /// An attribute or a transform, which nearly every program has under one name or another.
    Plain,
    /// A constant with its value. It and the rest only tell apart programs that nothing else does.
    Value,
    Token,
    Statement,
    /// A variable that a module uses, where its siblings only declare it.
    Use,
    /// The game's name for the scope that it runs in.
    Pass,
    /// An operation, a constant or a binding of a module.
    Trait,
}

impl Role {
    pub fn of_uniform(name: &str) -> Self {
        let lower = name.to_lowercase();
        let is_transform = ["matrix", "mvp", "proj", "modelview", "transform"].iter().any(|part| lower.contains(part));
        if is_transform { Self::Plain } else { Self::Uniform }
    }
}

#[derive(Default)]
pub struct Words {
    pub words: Vec<(Role, String)>,
    /// Each switch with its whole value, and the index of its line.
    pub switches: Vec<(usize, String)>,
    /// The names of its uniforms, inputs and outputs.
    pub interface: Vec<String>,
}

impl Words {
    pub fn of(lines: &[Line], live: &Live) -> Self {
        let (mut found, outline) = (Self::default(), Outline::of(lines, live));
        let running = outline.running();
        let used: HashSet<&str> = running.iter().copied().collect();
        for &(index, name, body) in &outline.macros {
            // An include guard, or a default.
            let is_guarded = index > 0 && lines[index - 1].directive() == Some(("ifndef", name));
            found.add_macro(index, name, body, live.tested.contains(name) && !is_guarded);
        }
        outline.globals().for_each(|statement| found.add_global(statement, &used));
        for name in outline.functions().filter(|name| *name != "main" && used.contains(name)) {
            found.add(Role::Function, &format!("{name}()"));
        }
        for (token, word) in [("for", "loop"), ("while", "loop"), ("if", "branch"), ("discard", "discard")] {
            if used.contains(token) {
                found.add(Role::Construct, word);
            }
        }
        let is_read = |pair: &&[&str]| pair[0].starts_with("texture") && pair[1] == "(" && !outline.defines(pair[0]);
        found.add_texture_reads(running.windows(2).filter(is_read).count());
        found.add_tokens(running.iter().copied());
        for statement in running.split(|token| [";", "{", "}"].contains(token)).filter(|statement| statement.len() > 2)
        {
            found.add(Role::Statement, &spell(statement));
        }
        found.tidy()
    }

    /// For assembly, which has no preprocessor.
    pub fn of_assembly(lines: &[Line]) -> Self {
        let mut found = Self::default();
        found.add(Role::Construct, "assembly");
        found.add_tokens(lines.iter().flat_map(|line| tokens(line.raw.split('#').next().unwrap_or_default())));
        found.tidy()
    }

    pub fn add(&mut self, role: Role, word: &str) {
        self.words.push((role, clip(word, WORD_BYTES).to_owned()));
    }

    /// Tells a blur from the copy that has the same inputs.
    pub fn add_texture_reads(&mut self, reads: usize) {
        if reads >= 3 {
            self.add(Role::Construct, &format!("{reads} texture reads"));
        }
    }

    fn add_macro(&mut self, index: usize, name: &str, body: &str, is_switch: bool) {
        let value: String = body.split_whitespace().collect();
        let is_short = value.len() <= 16 && !body.starts_with('(') && tokens(&value).count() <= 2;
        if is_switch {
            self.switches.push((index, format!("{name}={value}")));
        }
        match &*value {
            "" | "1" if is_switch => self.add(Role::Switch, name),
            "" => self.add(Role::Value, name),
            _ if is_short => self.add(if is_switch { Role::Switch } else { Role::Value }, &format!("{name}={value}")),
            _ => {}
        }
    }

    fn add_global(&mut self, statement: &[&str], used: &HashSet<&str>) {
        let has = |words: &[&str]| statement.iter().any(|token| words.contains(token));
        if has(&["const"]) {
            let Some(at @ 1..) = statement.iter().position(|token| *token == "=") else { return };
            if let [value @ .., _] = &statement[at + 1..]
                && value.len() <= 14
                && used.contains(statement[at - 1])
            {
                self.add(Role::Value, &format!("{}={}", statement[at - 1], spell(value)));
            }
            return;
        }
        let is_uniform = has(&["uniform", "buffer"]);
        if !is_uniform && !has(&["in", "out", "attribute", "varying"]) {
            return;
        }
        let is_sampler = statement.iter().any(|token| {
            ["sampler", "image"]
                .iter()
                .any(|kind| token.trim_start_matches(['i', 'u']).starts_with(kind.trim_start_matches('i')))
        });
        let mut depth = 0u32;
        for pair in statement.windows(2) {
            match *pair {
                ["(" | "[", _] => depth += 1,
                [")" | "]", _] => depth = depth.saturating_sub(1),
                [name, ";" | "," | "[" | "="] if depth == 0 && is_identifier(name) => {
                    self.interface.push(name.to_owned());
                    match () {
                        () if !used.contains(name) => {}
                        () if is_uniform && is_sampler => self.add(Role::Sampler, name),
                        () if is_uniform => self.add(Role::of_uniform(name), name),
                        () => self.add(Role::Plain, name),
                    }
                }
                _ => {}
            }
        }
    }

    fn add_tokens<'a>(&mut self, code: impl Iterator<Item = &'a str>) {
        let mut seen = HashSet::new();
        let telling = code.filter(|token| (is_identifier(token) || is_number(token)) && seen.insert(*token));
        telling.take(MAX_WORDS).for_each(|token| self.add(Role::Token, token));
    }

    pub fn tidy(mut self) -> Self {
        let mut seen = HashSet::new();
        self.words.sort_by_key(|word| word.0);
        self.words.retain(|(_, word)| seen.insert(word.trim_end_matches("()").to_owned()));
        self.words.truncate(MAX_WORDS);
        self
    }
}

/// As short as it can be written: `vec2(1.0, 0.50)` is `vec2(1,0.5)`.
fn spell(code: &[&str]) -> String {
    let mut text = String::new();
    for token in code.iter().take(WORD_BYTES) {
        if is_identifier(token) && text.ends_with(|c: char| c.is_alphanumeric()) {
            text.push(' ');
        }
        match token.parse::<f64>() {
            Ok(number) if is_number(token) && token.contains('.') => text += &number.to_string(),
            _ => text += token,
        }
    }
    text
}
