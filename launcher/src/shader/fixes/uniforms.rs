//! A shader's scalar and vector uniforms, where they are used, and how to spell their values.

use std::ops::Range;

use fips_shim::wire::observations::{Tally, Watched};

use super::float;
use super::source::{Function, Source};
use crate::shader::rewrite::{Scalar, Type};
use crate::shader::text::is_identifier;

const LETTERS: [&str; 3] = ["xyzw", "rgba", "stpq"];

pub struct Uniform {
    /// As OpenGL knows it.
    pub name: String,
    /// The token of its own name, in its declaration.
    pub at: usize,
    /// The whole of that.
    pub declaration: Range<usize>,
    /// The tokens by which code reads it, such as `camera`, `.` and `zoom`.
    pub path: Vec<String>,
    pub is_in_block: bool,
    pub type_name: String,
    scalar: Scalar,
    pub size: usize,
}

/// The bits of each component that has a known value.
pub type Known = Vec<Option<u32>>;

impl Source {
    pub fn uniforms(&self) -> Vec<Uniform> {
        let mut found = Vec::new();
        for whole in self.declarations.iter().filter(|whole| self.words((*whole).clone()).contains(&"uniform")) {
            let block = self.outer(whole.clone()).find(|&at| self.word(at) == "{");
            let (statements, instance) = match block {
                Some(open) if self.word(open.wrapping_sub(2)) != "struct" => {
                    (self.parts(open + 1..self.partner(open), &[";"]), self.words(self.partner(open) + 1..whole.end))
                }
                Some(_) => continue,
                None => (vec![whole.clone()], Vec::new()),
            };
            for statement in statements.into_iter().filter(|_| instance.len() <= 1) {
                let typed = self.outer(statement.clone()).find_map(|at| Some((at, Type::named(self.word(at))?)));
                let Some((type_at, Type::Number(scalar, size, 1))) = typed else { continue };
                let names = self.parts(type_at + 1..statement.end, &[","]).into_iter().map(|part| part.start);
                for at in names.filter(|&at| is_identifier(self.word(at)) && self.word(at + 1) != "[") {
                    let own = self.word(at);
                    let (name, path) = match instance.first().zip(block) {
                        Some((&instance, open)) => (format!("{}.{own}", self.before(open)), vec![instance, ".", own]),
                        None => (own.to_owned(), vec![own]),
                    };
                    found.extend((scalar != Scalar::Double).then(|| Uniform {
                        name,
                        at,
                        declaration: whole.clone(),
                        path: path.into_iter().map(Into::into).collect(),
                        is_in_block: block.is_some(),
                        type_name: self.word(type_at).into(),
                        scalar,
                        size,
                    }));
                }
            }
        }
        found.retain(|uniform| self.reached().any(|function| !uniform.uses(self, function).is_empty()));
        found
    }
}

impl Uniform {
    pub fn watched(&self) -> Watched {
        Watched { name: self.name.clone(), home: None, is_float: self.is_float(), words: self.size as u8 }
    }

    pub fn is_float(&self) -> bool {
        self.scalar == Scalar::Float
    }

    /// A function that has a variable of the same name has none.
    pub fn uses(&self, source: &Source, function: &Function) -> Vec<Range<usize>> {
        let all = (function.name + 1..function.body.end).filter(|&at| source.word(at) == self.path[0]);
        let all = Vec::from_iter(all.filter(|&at| source.before(at) != ".").map(|at| at..at + self.path.len()));
        let is_hidden = all.iter().any(|tokens| source.is_declared_at(tokens.start));
        all.into_iter().filter(|tokens| !is_hidden && source.words(tokens.clone()) == self.path).collect()
    }

    /// Those that declare it or use it.
    pub fn lines(&self, source: &Source) -> impl Iterator<Item = usize> {
        let uses = source.reached().flat_map(|function| self.uses(source, function)).map(|tokens| tokens.start);
        uses.chain([self.at]).map(|at| source.tokens[at].line)
    }

    /// The components that a swizzle after this use picks.
    pub fn swizzle(&self, source: &Source, tokens: &Range<usize>) -> Option<Vec<usize>> {
        let pick = |letter| LETTERS.iter().find_map(|letters| letters.find(letter)).filter(|&at| at < self.size);
        (source.word(tokens.end) == ".").then(|| source.word(tokens.end + 1).chars().map(pick).collect())?
    }

    /// The value that a component had in at least this part of the calls, if that is 0, 1 or the only one.
    pub fn usual(&self, tally: &Tally, part: f64) -> Option<u32> {
        let is_usual = |count: u64| count > 0 && count as f64 >= part * tally.calls as f64;
        let only = tally.only.filter(|&bits| !self.is_float() || f32::from_bits(bits).is_finite());
        is_usual(tally.zeros).then_some(0).or(only).or(is_usual(tally.ones).then_some(self.one()))
    }

    fn one(&self) -> u32 {
        if self.is_float() { 1f32.to_bits() } else { 1 }
    }

    /// Whether a compiler can drop work for knowing this value, wherever it is used.
    pub fn is_telling(&self, bits: u32) -> bool {
        !self.is_float() || bits == 0 || bits == self.one()
    }

    /// A scalar, or a vector of as many components.
    pub fn literal(&self, components: &[u32]) -> String {
        let scalar = |&bits: &u32| match self.scalar {
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::Int => bits.cast_signed().to_string(),
            Scalar::Uint => format!("{bits}u"),
            Scalar::Float | Scalar::Double => float(f32::from_bits(bits)),
        };
        let shown = if components.iter().all(|bits| *bits == components[0]) { &components[..1] } else { components };
        let list = Vec::from_iter(shown.iter().map(scalar)).join(", ");
        match components.len() {
            1 => list,
            size => format!("{}{size}({list})", self.type_name.trim_end_matches(char::is_numeric)),
        }
    }

    pub fn component(&self, index: usize) -> String {
        format!("{}.{}", self.path.concat(), &LETTERS[0][index..=index])
    }

    /// What is known, as pairs of an expression and its value: one for the whole, or one for each component.
    pub fn equations(&self, known: &Known) -> Vec<[String; 2]> {
        match known.iter().copied().collect::<Option<Vec<u32>>>() {
            Some(all) => vec![[self.path.concat(), self.literal(&all)]],
            None => (0..)
                .zip(known)
                .filter_map(|(at, bits)| Some([self.component(at), self.literal(&[(*bits)?])]))
                .collect(),
        }
    }
}
