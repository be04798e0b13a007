//! The lines of code of a file or a shader, in a form that ignores layout and comments.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::shader::text::{Line, is_identifier, tokens};

/// The function that a stage's own file defines in plain GLSL, Shadertoy, LÖVE and mpv. Keys rest on this list, so it is fixed.
const ENTRY_POINTS: [&str; 5] = ["main", "mainImage", "effect", "position", "hook"];
const STAGE_WORDS: [&str; 12] =
    ["vertex", "vert", "vs", "fragment", "frag", "fs", "pixel", "geometry", "compute", "cs", "control", "evaluation"];

pub struct CodeLine {
    /// Its tokens, with a space after each.
    pub text: Box<str>,
    pub hash: u64,
    /// A hash that leaves out which identifiers it has.
    pub shape: u64,
    /// A hash of the line as it is written, with the comments and empty lines before it.
    pub look: u64,
    /// From 1.
    pub number: usize,
    /// Whether an engine may have pasted text before it.
    pub follows_gap: bool,
}

impl CodeLine {
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        self.text.split_terminator(' ')
    }

    pub fn directive(&self) -> Option<&str> {
        self.text.strip_prefix("# ")?.split(' ').next()
    }

    pub fn is_entry_point(&self) -> bool {
        is_entry_point(&Vec::from_iter(self.tokens().take(3)))
    }
}

pub fn is_entry_point(tokens: &[&str]) -> bool {
    matches!(tokens, ["void" | "vec4", name, "(", ..] | [name, "(", _, ..] if ENTRY_POINTS.contains(name))
}

#[derive(PartialEq)]
pub enum Kind {
    Code,
    /// Engines add, drop and rewrite it freely.
    Ignored,
    /// An include, or a template's blank.
    Gap,
    /// It parts the stages of one file, or a shader from the program that quotes it.
    Border,
}

pub fn kind(line: &Line) -> Kind {
    let code = line.code.trim();
    let names_stage = || {
        let words: Vec<&str> = tokens(code).filter(|token| is_identifier(token)).collect();
        words.len() <= 3 && words.iter().any(|word| STAGE_WORDS.iter().any(|stage| stage.eq_ignore_ascii_case(word)))
    };
    match line.directive() {
        Some(("version" | "extension" | "line" | "", _)) => Kind::Ignored,
        Some(("define" | "undef" | "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif" | "error", _)) | None => {
            match () {
                () if code.is_empty()
                    || code.starts_with("precision ") && code.ends_with(';') && code.matches(';').count() == 1 =>
                {
                    Kind::Ignored
                }
                () if code.starts_with(['[', '@']) && names_stage() || code.starts_with("-- ") => Kind::Border,
                () if code.contains(['$', '@'])
                    || ["{{", "{%", "%s", "%d", "%f"].iter().any(|mark| code.contains(mark)) =>
                {
                    Kind::Gap
                }
                () if code.contains(['"', '`']) && !code.starts_with('#') => Kind::Border,
                () if code.contains('_') && code.chars().all(|c| c.is_ascii_uppercase() || c == '_') => Kind::Gap,
                () => Kind::Code,
            }
        }
        Some(_) if !code.contains(['"', '<']) && names_stage() => Kind::Border,
        Some(_) => Kind::Gap,
    }
}

/// A file's sections, each of which may be in a shader without the others.
pub fn sections(lines: &[Line]) -> Vec<Vec<CodeLine>> {
    let (mut sections, mut section) = (Vec::new(), Vec::new());
    let (mut look, mut follows_gap) = (0, false);
    for (number, line) in (1..).zip(lines) {
        look = xxh3_64_with_seed(line.raw.trim_end().as_bytes(), look);
        match kind(line) {
            Kind::Ignored => {}
            Kind::Gap => follows_gap = true,
            Kind::Border => sections.push(std::mem::take(&mut section)),
            Kind::Code => {
                let (mut text, mut shape) = (String::with_capacity(2 * line.code.len()), String::new());
                for token in tokens(&line.code) {
                    text.extend([token, " "]);
                    shape += if is_identifier(token) { "_" } else { token };
                }
                section.push(CodeLine {
                    hash: xxh3_64(text.as_bytes()),
                    shape: xxh3_64(shape.as_bytes()),
                    text: text.into(),
                    look: std::mem::take(&mut look),
                    number,
                    follows_gap: std::mem::take(&mut follows_gap),
                });
            }
        }
    }
    sections.push(section);
    sections.retain(|section| !section.is_empty());
    sections
}
