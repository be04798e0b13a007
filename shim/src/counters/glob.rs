//! The patterns that name counters.

use super::{Counter, Group};

/// `*` stands for any text and `?` for one character. The case of ASCII letters is ignored.
pub fn glob(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    // Only the latest star ever needs to take more text, which keeps the time quadratic at worst.
    let mut star = None;
    loop {
        match (pattern.next(), text.clone().next()) {
            (Some('*'), _) => star = Some((pattern.clone(), text.clone())),
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == '?' || wanted.eq_ignore_ascii_case(&found) => _ = text.next(),
            _ => {
                let Some((after, taken)) = &mut star else { return false };
                if taken.next().is_none() {
                    return false;
                }
                (pattern, text) = (after.clone(), taken.clone());
            }
        }
    }
}

/// The `N` of `#N`.
pub(super) fn number(pattern: &str) -> Option<u32> {
    pattern.strip_prefix('#')?.parse().ok()
}

/// A pattern is `NAME` or `GROUP/NAME`.
pub fn name_matches(pattern: &str, group: &str, name: &str) -> bool {
    glob(pattern, name) || pattern.split_once('/').is_some_and(|(within, last)| glob(within, group) && glob(last, name))
}

/// As [`name_matches`], and `GROUP/#NUMBER` too.
pub fn counter_matches(pattern: &str, group: &Group, counter: &Counter) -> bool {
    let is_numbered = |(within, last)| number(last) == Some(counter.id.1) && glob(within, &group.name);
    name_matches(pattern, &group.name, &counter.name) || pattern.split_once('/').is_some_and(is_numbered)
}
