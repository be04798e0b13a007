//! Keeps a game's text as text in Markdown.

use super::text::printable;

/// A label must not become markup, a link, or a mention that sends mail.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).replace("://", ":\u{2060}//").replace("www.", "www\u{2060}.").chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '@' | '#' => escaped.extend([c, '\u{2060}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// `code` ends with a line end. No run of backticks in it can end the block.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = "`".repeat(3.max(1 + code.split(|c| c != '`').map(str::len).max().unwrap_or(0)));
    format!("{fence}{language}\n{code}{fence}\n")
}
