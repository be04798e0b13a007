//! Splits a shader's text into lines, code, comments and tokens.

/// One line, with its comments set apart.
pub struct Line<'a> {
    pub raw: &'a str,
    pub code: String,
    pub comment: String,
}

impl Line<'_> {
    /// The name of its directive, and what follows that.
    pub fn directive(&self) -> Option<(&str, &str)> {
        let rest = self.code.trim_start().strip_prefix('#')?.trim_start();
        let (name, rest) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
        Some((name, rest.trim()))
    }
}

/// LF, CR and CRLF each end a line, as they do for a driver.
pub fn lines(text: &str) -> Vec<Line<'_>> {
    let text = text.trim_start_matches('\u{feff}');
    let mut in_comment = false;
    let line = |raw| {
        let (mut line, mut rest) = (Line { raw, code: String::new(), comment: String::new() }, raw);
        while !rest.is_empty() {
            if in_comment {
                let (comment, after) = rest.split_once("*/").inspect(|_| in_comment = false).unwrap_or((rest, ""));
                line.comment += comment;
                rest = after;
                continue;
            }
            let start = rest.as_bytes().windows(2).position(|pair| matches!(pair, b"//" | b"/*"));
            line.code += &rest[..start.unwrap_or(rest.len())];
            let Some(start) = start else { break };
            if rest[start..].starts_with("//") {
                line.comment += &rest[start + 2..];
                break;
            }
            line.code.push(' ');
            (in_comment, rest) = (true, &rest[start + 2..]);
        }
        line
    };
    text.lines().flat_map(|line| line.split('\r')).map(line).collect()
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn is_identifier(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

pub fn is_number(token: &str) -> bool {
    token.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
}

/// Identifiers, numbers, and each other character alone.
pub fn tokens(mut code: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        code = code.trim_start();
        let first = code.chars().next()?;
        let in_number = is_number(code.get(..2).unwrap_or(code)) || first.is_ascii_digit();
        let length = if in_number || is_in_word(first) {
            code.find(|c| !(is_in_word(c) || in_number && c == '.')).unwrap_or(code.len())
        } else {
            first.len_utf8()
        };
        let (token, rest) = code.split_at(length);
        code = rest;
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn comments_are_set_apart_under_any_line_ends() {
        let lines = lines("\u{feff}a /* b\r\nc */ d // e /*\rf/**/g\n");
        let parts: Vec<_> = lines.iter().map(|line| (line.code.trim(), line.comment.trim())).collect();
        assert_eq!(parts, [("a", "b"), ("d", "c  e /*"), ("f g", "")]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn tokens_lose_only_spaces(code in "[a1_. (é語+]{0,30}") {
            prop_assert_eq!(tokens(&code).collect::<String>(), code.replace(' ', ""));
        }
    }
}
