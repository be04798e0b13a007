//! Keeps a game's text as text, in the terminal, in spreadsheets and in a shell.

use std::borrow::Cow;
use std::io::Write;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Spells out the characters that a terminal would act on, or that reorder the text around them.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars().map(|c| if acts(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// [`printable`] text of at most `width` columns.
pub fn fit(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.width() <= width {
        return text.into_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Text that already starts with a quote is guarded too, so that [`unguard_formula`] can undo it exactly.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// Puts a `'` before text that a spreadsheet would run as a formula.
pub fn guard_formula(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

pub fn unguard_formula(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

/// One word of a command that the user can paste.
pub fn shell_word(word: &str) -> String {
    // Only a NUL cannot be quoted, and printable text has none.
    shlex::try_quote(&printable(word)).unwrap_or_default().into_owned()
}

/// UTF-8, or whatever a BOM names. The error is the line at which the bytes stop being text.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, usize> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    match text.find(|c| c == '\0' || is_damaged && c == char::REPLACEMENT_CHARACTER) {
        Some(end) => Err(1 + line_ends(text[..end].as_bytes())),
        None => Ok(text),
    }
}

/// LF, CR and CRLF each count once.
pub fn line_ends(bytes: &[u8]) -> usize {
    let ends = |at: &usize| bytes[*at] == b'\n' || (bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
    (0..bytes.len()).filter(ends).count()
}

/// Writes to stdout. Unlike `print!`, it does not panic when the reader has gone, as `head` does.
pub fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}

/// Writes a line to stderr, and does not panic when the terminal has gone.
pub fn notice(text: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn guarded_text_is_no_formula_and_comes_back_whole(text in "['=+@ \t\ra1-]{0,6}") {
            let guarded = guard_formula(&text);
            prop_assert!(!guarded.trim_start_matches(' ').starts_with(['=', '+', '-', '@']));
            prop_assert_eq!(unguard_formula(&guarded), &text);
        }

        #[test]
        fn fitted_text_is_narrow_and_holds_no_control_character(text in "[a\u{1b}\n\u{9b}語é]{0,30}", width in 1..20usize) {
            let fitted = fit(&text, width);
            prop_assert!(fitted.width() <= width);
            prop_assert!(!fitted.contains(char::is_control));
        }
    }
}
