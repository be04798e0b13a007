//! Tells whether a shader may write anywhere but to its framebuffer. Any doubt means that it may.

use crate::shader::rewrite::Shader;
use crate::shader::{lines, tokens};

const HANDLES: [&str; 2] = ["GL_ARB_bindless_texture", "GL_NV_bindless_texture"];
const POINTERS: [&str; 3] = ["GL_NV_shader_buffer", "GL_NV_gpu_shader5", "GL_EXT_buffer_reference"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stores {
    Nothing,
    /// To bound images and buffers, which the shim can swap for copies.
    Bound,
    /// Through handles or pointers, which it cannot.
    Anywhere,
}

impl Stores {
    /// Words count even where they seem to be switched off, as the driver may define other macros than fips does. An
    /// empty text stands for code that is not text.
    pub fn of(text: &str, parsed: Option<&Shader>) -> Self {
        let lines = lines(text);
        let words = Vec::from_iter(lines.iter().flat_map(|line| tokens(&line.code)));
        let has = |starts: &[&str]| words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)));
        let count = |head: &[&str], word: &str| head.iter().filter(|other| **other == word).count();
        let is_writable_block = |head: &[&str]| count(head, "buffer") > count(head, "readonly");
        let effects = parsed.map(|shader| shader.effects().stores_images || shader.effects().stores_buffers);
        let hides_words = text.is_empty() || text.contains("##") || text.contains('\\') || has(&["include"]);
        let to_images = has(&["imageStore", "imageAtomic"]) || hides_words && effects != Some(false);
        let mut heads = words.split(|word| [";", "{", "#"].contains(word));
        let to_buffers = has(&["atomic"]) || heads.any(is_writable_block) || effects == Some(true);
        // A shader that declares a pointer cannot be parsed.
        if has(&HANDLES) && to_images || has(&POINTERS) && parsed.is_none() {
            Self::Anywhere
        } else if to_images || to_buffers {
            Self::Bound
        } else {
            Self::Nothing
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Stores::{self, *};

    #[test]
    fn each_way_to_store_is_noticed_and_reading_is_not() {
        for (text, stores) in [
            ("// depth buffer\nlayout(std430) readonly buffer B { int a; }; uniform samplerBuffer b;", Nothing),
            ("#extension GL_ARB_bindless_texture : enable\nvoid main() { c = texture(a, b); }", Nothing),
            ("readonly buffer A { int a; }; buffer B { readonly int b; int c; };", Bound),
            ("#ifdef SOME_DRIVER\nimageStore(a, b, c);\n#endif", Bound),
            ("atomicCounterIncrement(a);", Bound),
            ("#define STORE image##Store", Bound),
            ("#include \"/store.glsl\"", Bound),
            ("", Bound),
            ("#extension GL_ARB_bindless_texture : enable\nvoid main() { imageStore(a, b, c); }", Anywhere),
            ("#extension GL_NV_gpu_shader5 : enable\nuniform vec4 *a; void main() { *a = b; }", Anywhere),
        ] {
            assert_eq!(Stores::of(text, None), stores, "{text}");
        }
    }
}
