//! A fix in one program, and what is known of it so far.

use super::files::FileEdit;
use super::pictures::Look;
use super::program::Program;
use crate::analysis::explained::Percent;
use crate::analysis::optimized::Outcome;
use crate::shader::fixes::{Case, Fix, Promise, Recipe, Seen};

/// Every one has to be compiled, and timed for a second or more.
const MAX_CANDIDATES: usize = 12;

#[derive(Clone)]
pub struct Candidate {
    origin: Origin,
    pub fix: Fix,
    pub edits: Vec<FileEdit>,
    /// In the program's time: by the search, until it is confirmed.
    pub change: Option<Percent>,
    pub look: Option<Look>,
    /// `None` while it is in the running.
    pub outcome: Option<(Outcome, String)>,
}

#[derive(Clone, Copy)]
struct Origin {
    program: usize,
    text: usize,
    recipe: Recipe,
    /// Whether its patch is for the user's files.
    is_own: bool,
}

impl Origin {
    /// `uniforms` are the only ones that a fix may rest on.
    fn find(self, programs: &[Program], uniforms: Option<&[String]>) -> Vec<Candidate> {
        let text = &programs[self.program].texts[self.text];
        let own_lines = Vec::from_iter(text.own.iter().map(Option::is_some));
        let mut seen = self.seen(programs);
        seen.values.retain(|name, _| uniforms.is_none_or(|uniforms| uniforms.contains(name)));
        let case =
            Case { source: &text.source, stage: text.stage, seen: &seen, own_lines: self.is_own.then_some(&own_lines) };
        let candidate = |fix: Fix| {
            let edits = text.file_edits(&fix.edits, self.is_own);
            Candidate { origin: self, fix, edits, change: None, look: None, outcome: None }
        };
        self.recipe.find(&case).into_iter().map(candidate).collect()
    }

    /// What a patch to a file assumes must hold in every program that reads the uniform in that file.
    fn seen(self, programs: &[Program]) -> Seen {
        let (program, text) = (&programs[self.program], &programs[self.program].texts[self.text]);
        let mut seen = program.seen_in(text);
        if !self.is_own || self.recipe.promise() != Promise::Assumes {
            return seen;
        }
        let others = programs.iter().enumerate().filter(|other| other.0 != self.program);
        let others = Vec::from_iter(
            others.flat_map(|(_, other)| other.texts.iter().map(move |text| (text, other.seen_in(text)))),
        );
        for uniform in text.source.uniforms() {
            let mut files = Vec::from_iter(uniform.lines(&text.source).filter_map(|line| Some(text.own[line]?.0)));
            files.dedup();
            for (_, other) in others.iter().filter(|other| files.iter().any(|&file| other.0.has_file(file))) {
                let values = other.values.get_key_value(&uniform.name).map(|(name, tallies)| (name.clone(), *tallies));
                seen.merge(&Seen { values: values.into_iter().collect(), anisotropy: 0 });
            }
        }
        seen
    }
}

impl Candidate {
    /// The likeliest come first. One for the saved code is there only if it does more than any for the user's files.
    pub fn all(programs: &[Program], program: usize, is_exact_only: bool) -> Vec<Self> {
        let mut found = Vec::<Self>::new();
        let texts =
            (0..programs[program].texts.len()).filter(|&text| text == 0 || programs[program].has_costly_geometry);
        for (text, recipe) in texts.flat_map(|text| Recipe::all().map(move |recipe| (text, recipe))) {
            let origins = [true, false].map(|is_own| Origin { program, text, recipe, is_own });
            let is_wanted = !is_exact_only || recipe.promise() == Promise::Exact;
            for new in origins.into_iter().filter(|_| is_wanted).flat_map(|origin| origin.find(programs, None)) {
                let is_same = |old: &Self| {
                    (old.origin.text, &old.fix.edits, old.fix.anisotropy) == (text, &new.fix.edits, new.fix.anisotropy)
                };
                found.extend((!found.iter().any(is_same)).then_some(new));
            }
        }
        found.truncate(MAX_CANDIDATES);
        found
    }

    pub fn program(&self) -> usize {
        self.origin.program
    }

    pub fn promise(&self) -> Promise {
        self.origin.recipe.promise()
    }

    pub fn edits(&self) -> Vec<&FileEdit> {
        self.edits.iter().collect()
    }

    /// In percent of its program's time.
    pub fn saved(&self) -> f64 {
        self.change.map_or(0.0, |change| -change.value)
    }

    pub fn is_confirmed(&self) -> bool {
        matches!(self.outcome, Some((Outcome::Confirmed, _)))
    }

    pub fn end(&mut self, outcome: Outcome, note: impl Into<String>) {
        self.outcome.get_or_insert((outcome, note.into()));
    }

    /// The same fix, by all that has been seen until now, and resting on only those uniforms.
    pub fn remade(&self, programs: &[Program], uniforms: &[String]) -> Option<Self> {
        let new =
            self.origin.find(programs, Some(uniforms)).into_iter().find(|new| new.fix.anchor == self.fix.anchor)?;
        Some(Self { change: self.change, ..new })
    }
}
