//! Tells whether GLSL could have effects with rasterization off. Any doubt means that it could.

const WRITING_PREFIXES: [&[u8]; 5] =
    [b"imageStore", b"imageAtomic", b"atomic", b"buffer_reference", b"GL_NV_shader_buffer"];
/// `include` hides text, and the extension allows stores through pointers.
const WRITING_WORDS: [&[u8]; 3] = [b"buffer", b"include", b"GL_NV_gpu_shader5"];

/// These make points or lines, some of which llvmpipe draws all the same.
const THIN_PRIMITIVES: [&[u8]; 4] = [b"points", b"line_strip", b"isolines", b"point_mode"];

pub fn is_pure(source: &[u8]) -> bool {
    // A backslash can join the halves of a word, or of a comment's opening.
    let joined;
    let mut rest = source;
    if source.contains(&b'\\') {
        joined = String::from_utf8_lossy(source).replace("\\\r\n", "").replace("\\\n", "").replace("\\\r", "");
        rest = joined.as_bytes();
    }
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    while !rest.is_empty() {
        let length = match rest {
            [b'/', b'/', ..] => rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len()),
            [b'/', b'*', body @ ..] => body.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |end| end + 4),
            // Pasting can spell any word.
            [b'#', b'#', ..] => return false,
            _ => rest.iter().position(|byte| !is_in_word(byte)).unwrap_or(rest.len()).max(1),
        };
        let (token, after) = rest.split_at(length);
        if WRITING_WORDS.contains(&token)
            || THIN_PRIMITIVES.contains(&token)
            || WRITING_PREFIXES.iter().any(|prefix| token.starts_with(prefix))
        {
            return false;
        }
        rest = after;
    }
    true
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::is_pure;

    #[test]
    fn reading_and_comments_are_no_side_effects() {
        assert!(is_pure(
            b"uniform samplerBuffer framebuffer; // depth buffer\n/* imageStore */ vec4 a = imageLoad(b, c);"
        ));
    }

    #[test]
    fn a_disguised_store_is_noticed() {
        assert!(!is_pure(b"image\\\nStore(a, b, c);"));
        assert!(!is_pure(b"#define CALL(a, b) a##b"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_store_is_noticed_among_any_code(
            before in r"([a-z(); \n]|/\*[a-z /]*\*/|//[a-z*/ ]*\n)*", after in r"\PC*",
            store in prop::sample::select(&["imageStore", "atomicAdd", "atomicCounterIncrement", "imageAtomicOr", "buffer"][..]),
        ) {
            let source = format!("{before} {store} {after}");
            prop_assert!(!is_pure(source.as_bytes()));
        }
    }
}
