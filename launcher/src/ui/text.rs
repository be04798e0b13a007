//! Keeps a game's text as text, in the terminal, in spreadsheets and in a shell.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Write;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The columns that a text's start keeps when its middle is cut out.
const LEAST_START: usize = 14;
/// A text is told apart from this many others.
const MAX_ALIKE: usize = 256;

/// Spells out the characters that a terminal would act on, or that reorder the text around them.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars().map(|c| if acts(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// [`printable`] text of at most `width` columns. Of a label such as `file [VARIANT]`, the variant stays.
pub fn fit(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.width() <= width {
        return text.into_owned();
    }
    match text.rsplit_once(" [").filter(|_| text.ends_with(']') && width >= 2 * LEAST_START) {
        Some((name, variant)) => {
            let name = cut(name, width.saturating_sub(variant.width() + 2).max(LEAST_START));
            format!("{name} [{}", cut(variant, width - name.width() - 2))
        }
        None => cut(&text, width),
    }
}

/// [`fit`], where texts that would come out the same keep the part in which they differ.
pub fn fit_apart<'a>(texts: impl Iterator<Item = &'a str>, width: usize) -> Vec<String> {
    let texts: Vec<Cow<str>> = texts.map(printable).collect();
    let mut fitted: Vec<String> = texts.iter().map(|text| fit(text, width)).collect();
    let mut alike: HashMap<String, Vec<usize>> = HashMap::new();
    fitted.iter().enumerate().for_each(|(index, text)| alike.entry(text.clone()).or_default().push(index));
    for group in alike.values() {
        for &index in group {
            let text = &texts[index];
            let shared = |other: &Cow<str>| text.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
            let others = group.iter().take(MAX_ALIKE).map(|&other| &texts[other]).filter(|&other| other != text);
            let Some(shared) = others.map(shared).max().filter(|_| text.width() > width) else { continue };
            // As much of the end as fits, but from no later than where they part.
            let room = width.saturating_sub(LEAST_START);
            let end = text.char_indices().rev().map(|(at, _)| at).take_while(|&at| text[at..].width() <= room).last();
            let from = text.floor_char_boundary(shared.saturating_sub(4)).min(end.unwrap_or(0));
            fitted[index] = cut(text, LEAST_START) + &cut(&text[from..], room);
        }
    }
    fitted
}

fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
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

    #[test]
    fn a_label_that_is_cut_keeps_the_part_that_differs() {
        assert_eq!(
            fit("nodes_shader/opengl_fragment.glsl [MATERIAL_TYPE=3]", 36),
            "nodes_shader/open… [MATERIAL_TYPE=3]"
        );
        let labels = [
            "USE_LIGHT_DIRECTIONAL, USE_FORWARD_LIGHTING, RIM",
            "USE_LIGHT_DIRECTIONAL, USE_FORWARD_LIGHTING, FOG",
            "sky",
        ];
        assert_eq!(
            fit_apart(labels.into_iter(), 30),
            ["USE_LIGHT_DIR…RD_LIGHTING, RIM", "USE_LIGHT_DIR…RD_LIGHTING, FOG", "sky"]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn guarded_text_is_no_formula_and_comes_back_whole(text in "['=+@ \t\ra1-]{0,6}") {
            let guarded = guard_formula(&text);
            prop_assert!(!guarded.trim_start_matches(' ').starts_with(['=', '+', '-', '@']));
            prop_assert_eq!(unguard_formula(&guarded), &text);
        }

        #[test]
        fn two_texts_that_differ_still_do_when_fitted(start in "[a語 \\[]{0,60}", end in "[b\\]]{0,60}", width in 28..50usize) {
            let texts = ["x", "y"].map(|part| format!("{start}{part}{end}"));
            let fitted = fit_apart(texts.iter().map(|text| &**text), width);
            prop_assert!(fitted[0] != fitted[1] && fitted[0].width() <= width, "{fitted:?}");
        }

        #[test]
        fn fitted_text_is_narrow_and_holds_no_control_character(text in "[a\u{1b}\n\u{9b}語é]{0,30}", width in 1..20usize) {
            let fitted = fit(&text, width);
            prop_assert!(fitted.width() <= width);
            prop_assert!(!fitted.contains(char::is_control));
        }
    }
}
