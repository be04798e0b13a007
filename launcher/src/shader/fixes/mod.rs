//! Small edits that may make a GLSL shader faster, each as a person would write it. Whether one helps is for a trial to show.
//!
//! To add a kind of fix, write a module with a `find` function, and list it in [`FINDERS`].

mod anisotropy;
mod constant;
mod discard;
mod edit;
mod fast_path;
mod loops;
mod precision;
mod rounds;
mod source;
mod taps;
mod terms;
#[cfg(test)]
mod tests;
mod uniforms;
mod zero;

use std::collections::BTreeMap;
use std::ops::Range;

pub use edit::{Edit, apply};
use fips_shim::wire::Stage;
use fips_shim::wire::observations::Tally;
use serde::{Deserialize, Serialize};
pub use source::Source;

const MAX_LISTED: usize = 4;

type Finder = fn(&Case) -> Vec<Fix>;

/// In the order in which their fixes are tried.
const FINDERS: [(Promise, Finder); 8] = [
    (Promise::Assumes, constant::find),
    (Promise::Approximate, anisotropy::find),
    (Promise::Exact, fast_path::find),
    (Promise::Approximate, taps::find),
    (Promise::Exact, zero::find),
    (Promise::Assumes, discard::find),
    (Promise::Approximate, rounds::find),
    (Promise::Approximate, precision::find),
];

/// From the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Promise {
    /// Right for every input, but for rounding.
    Exact,
    /// Right while what was seen holds.
    Assumes,
    Approximate,
}

/// What a program's calls were given.
#[derive(Clone, Default)]
pub struct Seen {
    /// By the names that OpenGL has for the uniforms.
    pub values: BTreeMap<String, [Tally; 4]>,
    pub anisotropy: u8,
}

/// What a finder goes by.
pub struct Case<'a> {
    pub source: &'a Source,
    pub stage: Stage,
    pub seen: &'a Seen,
    /// Where the patch is for files that other programs may be built from: whether each line is in one.
    pub own_lines: Option<&'a [bool]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fix {
    /// What to do, such as "8 rounds in place of 16 in shadow()".
    pub words: String,
    /// What must stay true, for a fix that assumes something.
    pub assumption: String,
    pub edits: Vec<Edit>,
    /// The most that its samplers have, for a fix that is advice.
    pub anisotropy: Option<u8>,
    /// Those whose values it rests on. With fewer of them in [`Seen`], the finder gives a smaller fix.
    pub uniforms: Vec<String>,
    /// Tells it from the finder's other fixes, whatever was seen.
    pub anchor: usize,
}

/// One kind of fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recipe(usize);

impl Recipe {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..FINDERS.len()).map(Self)
    }

    pub fn promise(self) -> Promise {
        FINDERS[self.0].0
    }

    /// The likeliest come first. Only the last stage gets approximate ones, as another's would move what is drawn.
    pub fn find(self, case: &Case) -> Vec<Fix> {
        let is_allowed = self.promise() != Promise::Approximate || case.stage == Stage::Fragment;
        if is_allowed { FINDERS[self.0].1(case) } else { Vec::new() }
    }
}

impl Seen {
    pub fn merge(&mut self, other: &Self) {
        self.anisotropy = self.anisotropy.max(other.anisotropy);
        for (name, tallies) in &other.values {
            self.values.entry(name.clone()).or_default().iter_mut().zip(tallies).for_each(|(all, new)| all.merge(*new));
        }
    }
}

impl Promise {
    pub fn name(self) -> &'static str {
        ["exact", "assumes", "approximate"][self as usize]
    }
}

impl Case<'_> {
    /// `None` if any of those tokens cannot be edited.
    fn replace(&self, tokens: Range<usize>, text: impl Into<String>) -> Option<Vec<Edit>> {
        let (mut text, tokens) = (text.into(), self.source.tokens.get(tokens)?);
        self.source.has_no_directive(tokens.first()?.line..tokens.last()?.line).then_some(())?;
        let edit = |on_line: &[source::Token]| {
            let (first, last) = (on_line.first()?, on_line.last()?);
            self.own_lines.is_none_or(|own| own[first.line]).then_some(())?;
            let columns = first.column?..last.column? + last.text.len();
            Some(Edit { line: first.line, columns, text: std::mem::take(&mut text) })
        };
        tokens.chunk_by(|a, b| a.line == b.line).map(edit).collect()
    }

    /// Puts text before the first of those tokens, and after the last.
    fn surround(&self, before: &str, tokens: Range<usize>, after: &str) -> Option<Vec<Edit>> {
        let edit = |at: usize| self.replace(at..at + 1, "")?.pop();
        let (first, last) = (edit(tokens.start)?, edit(tokens.end - 1)?);
        self.source.is_in_same_arms(first.line, last.line).then_some(())?;
        let insert = |line, column, text: &str| Edit { line, columns: column..column, text: text.to_owned() };
        let edits = [insert(first.line, first.columns.start, before), insert(last.line, last.columns.end, after)];
        Some(edits.into_iter().filter(|edit| !edit.text.is_empty()).collect())
    }
}

/// Such as "a, b and c".
fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// As [`listed`], with a count in place of all but the first few.
fn briefly(items: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    if items.len() > MAX_LISTED {
        let more = items.split_off(MAX_LISTED - 1).len();
        items.push(format!("{more} more"));
    }
    listed(items)
}

/// A literal that reads back as the same value.
fn float(value: f32) -> String {
    format!("{value:?}")
}
