//! From bytes to text.

use std::borrow::Cow;

use super::Problem;

const SAVE_AGAIN: &str = "save it as \"CSV UTF-8\"";

/// UTF-8, or the UTF-16 that Excel and PowerShell write. An 8-bit encoding cannot be told from another, so is refused.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>, Problem> {
    match bytes {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            Err(Problem::new(None, "it is a workbook or an archive, not CSV", SAVE_AGAIN))
        }
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, 1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=255, 0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
            Err(error) => {
                Err(Problem::new(1 + line_ends(&bytes[..error.valid_up_to()]), "the text is not UTF-8", SAVE_AGAIN))
            }
        },
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>, Problem> {
    let (pairs, odd) = bytes.as_chunks();
    let text: Option<String> = char::decode_utf16(pairs.iter().copied().map(unit)).map(Result::ok).collect();
    let text = text.filter(|_| odd.is_empty());
    text.map(Cow::Owned).ok_or_else(|| Problem::new(None, "its UTF-16 text is damaged", SAVE_AGAIN))
}

/// LF, CR and CRLF each count once.
pub fn line_ends(bytes: &[u8]) -> usize {
    let ends = |at: &usize| bytes[*at] == b'\n' || (bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
    (0..bytes.len()).filter(ends).count()
}
