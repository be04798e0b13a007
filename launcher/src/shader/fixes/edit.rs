//! Changes to a text that keep all else as it is, with its indents and line ends.

use std::ops::Range;

use crate::shader::text::lines;

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    /// From 0.
    pub line: usize,
    /// In bytes after the line's indent, which an engine may change.
    pub columns: Range<usize>,
    /// Each further line of it gets the indent and the end of this one.
    pub text: String,
}

impl Edit {
    /// Whether the two cannot both be made.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let (a, b) = (&self.columns, &other.columns);
        self.line == other.line && self != other && (a.start < b.end && b.start < a.end || a == b)
    }
}

/// An edit that clashes with an earlier one, or lies outside the text, is left out. A line that is left blank goes.
pub fn apply<'a>(text: &str, edits: impl IntoIterator<Item = &'a Edit>) -> String {
    let (mut edits, lines) = (Vec::from_iter(edits), lines(text));
    edits.sort_by_key(|edit| (edit.line, edit.columns.start, edit.columns.end));
    edits.dedup();
    let start_of = |line: usize| lines.get(line).map_or(text.len(), |it| it.raw.as_ptr().addr() - text.as_ptr().addr());
    let (mut out, mut done) = (String::new(), 0);
    for edits in edits.chunk_by(|a, b| a.line == b.line).filter(|edits| edits[0].line < lines.len()) {
        let (line, raw) = (edits[0].line, lines[edits[0].line].raw);
        let (indent, code) = raw.split_at(raw.len() - raw.trim_start().len());
        let end = &text[start_of(line) + raw.len()..start_of(line + 1)];
        let usual = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let between = if end.is_empty() { usual } else { end };
        let (mut new, mut column) = (String::new(), 0);
        for edit in edits.iter().filter(|edit| code.get(edit.columns.clone()).is_some()) {
            if let Some(kept) = code.get(column..edit.columns.start) {
                new.extend([kept, &edit.text]);
                column = edit.columns.end;
            }
        }
        new += &code[column..];
        out += &text[done..start_of(line)];
        done = start_of(line + 1);
        if !new.trim().is_empty() {
            let indented = |line: &str| if line.is_empty() { String::new() } else { [indent, line].concat() };
            out.extend([&Vec::from_iter(new.split('\n').map(indented)).join(between), end]);
        }
    }
    out + &text[done..]
}
