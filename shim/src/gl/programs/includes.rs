//! Pastes in the text that a shader includes (ARB_shading_language_include), which is as much its code as the rest.

use crate::gl::api::{Gl, read};
use crate::gl::extras::read_text;
use crate::wire::limits::SOURCE_BYTES;

const NAMED_STRING_LENGTH: u32 = 0x8DE9;
const MAX_DEPTH: usize = 32;

/// `None` if it includes nothing that the driver has. `folders` are searched for paths that are not absolute.
pub fn with_includes(gl: &Gl, source: &[u8], folders: &[Vec<u8>]) -> Option<Vec<u8>> {
    let find = |path: &[u8]| {
        let (length, path) = (path.len() as i32, path.as_ptr());
        // SAFETY: each call is given the length of the path, and of its buffer.
        unsafe {
            (gl.is_named_string(length, path) != 0).then(|| {
                let size = read(|value| gl.get_named_string_value(length, path, NAMED_STRING_LENGTH, value));
                read_text(size as usize, |size, written, text| gl.get_named_string(length, path, size, written, text))
            })
        }
    };
    let mut paster = Paster { find: &find, folders, open: Vec::new(), text: Vec::new() };
    paster.paste(source);
    Some(paster.text).filter(|text| text != source)
}

struct Paster<'a> {
    find: &'a dyn Fn(&[u8]) -> Option<Vec<u8>>,
    folders: &'a [Vec<u8>],
    /// The paths of the strings that are being pasted.
    open: Vec<Vec<u8>>,
    text: Vec<u8>,
}

impl Paster<'_> {
    fn paste(&mut self, source: &[u8]) {
        let mut in_comment = false;
        for line in source.split_inclusive(|&byte| byte == b'\n') {
            let has_room = self.text.len() < SOURCE_BYTES && self.open.len() < MAX_DEPTH;
            let found = included(line).filter(|_| has_room && !in_comment).and_then(|path| self.resolve(path));
            in_comment = ends_in_comment(line, in_comment);
            let Some((path, text)) = found.filter(|_| !in_comment) else {
                self.text.extend(line);
                continue;
            };
            self.text.extend([b"// ", line.trim_ascii(), b"\n"].concat());
            // A string that includes itself has a guard, or it would not compile.
            if !self.open.contains(&path) {
                self.open.push(path);
                self.paste(&text);
                self.open.pop();
                self.text.extend(Some(b'\n').filter(|_| !text.ends_with(b"\n")));
            }
        }
    }

    fn resolve(&self, (path, is_quoted): (&[u8], bool)) -> Option<(Vec<u8>, Vec<u8>)> {
        let beside = self.open.last().filter(|_| is_quoted).map(|file| [file, &b"/.."[..]].concat());
        let folders = if path.starts_with(b"/") {
            vec![Vec::new()]
        } else {
            beside.into_iter().chain(self.folders.to_vec()).collect()
        };
        let mut paths = folders.into_iter().filter_map(|folder| normal(&[&folder[..], b"/", path].concat()));
        paths.find_map(|path| Some((path.clone(), (self.find)(&path)?)))
    }
}

/// The path of an `#include`, and whether it is in quotes.
fn included(line: &[u8]) -> Option<(&[u8], bool)> {
    let rest = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start().strip_prefix(b"include")?;
    let (&opening, rest) = rest.trim_ascii_start().split_first()?;
    let closing = [(b'"', b'"'), (b'<', b'>')].into_iter().find(|pair| pair.0 == opening)?.1;
    Some((&rest[..rest.iter().position(|&byte| byte == closing)?], opening == b'"'))
}

fn ends_in_comment(mut line: &[u8], mut in_comment: bool) -> bool {
    while let [first, rest @ ..] = line {
        line = match (in_comment, first, rest) {
            (false, b'/', [b'/', ..]) => break,
            (false, b'/', [b'*', rest @ ..]) | (true, b'*', [b'/', rest @ ..]) => {
                in_comment = !in_comment;
                rest
            }
            _ => rest,
        };
    }
    in_comment
}

fn normal(path: &[u8]) -> Option<Vec<u8>> {
    let mut parts = vec![&[][..]];
    for part in path.split(|&byte| byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." => _ = parts.pop().filter(|part| !part.is_empty())?,
            _ => parts.push(part),
        }
    }
    (parts.len() > 1).then(|| parts.join(&b'/'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pasted(source: &str, strings: &[(&str, &str)]) -> String {
        let find =
            |path: &[u8]| strings.iter().find(|string| string.0.as_bytes() == path).map(|string| string.1.into());
        let mut paster = Paster { find: &find, folders: &[b"/lib".to_vec()], open: Vec::new(), text: Vec::new() };
        paster.paste(source.as_bytes());
        String::from_utf8(paster.text).unwrap()
    }

    #[test]
    fn paths_are_sought_beside_their_string_and_then_in_the_folders() {
        let strings =
            [("/fx/a", "#include \"b\"\n#include <b>\n#include \"../fx/a\""), ("/fx/b", "near"), ("/lib/b", "far\n")];
        let lines = pasted(" # include \"/fx/a\"\r\nend", &strings);
        assert_eq!(
            Vec::from_iter(lines.lines().filter(|line| !line.starts_with("//") && !line.is_empty())),
            ["near", "far", "end"]
        );
    }

    #[test]
    fn an_include_in_a_comment_or_of_no_string_is_left() {
        let source = "/* old\n#include \"/a\"\n*/\n#include \"/missing\"\n";
        assert_eq!(pasted(source, &[("/a", "text")]), source);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn text_that_includes_nothing_known_is_unchanged(source in r#"(#include|[<>"/*.a\n ])*"#) {
            prop_assert_eq!(pasted(&source, &[]), source);
        }
    }
}
