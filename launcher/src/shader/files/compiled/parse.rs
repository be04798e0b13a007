//! Splits a file of GLSL, HLSL, Slang or WGSL into its functions and declarations. It needs no grammar, so macros and the
//! blanks of a template are no obstacle.

use super::item::{Item, Reader, Token};
use crate::shader::text::{Line, is_identifier, lines, tokens};
use crate::shader::traits::Dialect;

pub struct Parsed {
    pub dialect: Dialect,
    pub items: Vec<Item>,
    /// The paths that it includes or imports, and whether each is outside every `#if`.
    pub includes: Vec<(String, bool)>,
}

/// The directive of C's preprocessor, or of a template, that a line holds.
fn directive<'a>(line: &'a Line) -> Option<(&'a str, &'a str)> {
    let code = line.code.trim();
    let imports = || ["import ", "__include "].iter().find_map(|word| Some(("include", code.strip_prefix(word)?)));
    let templated = ["$$", "{%", "{$", "{#"].iter().find_map(|mark| code.strip_prefix(mark));
    let templated = templated
        .map(|rest| rest.trim_start_matches([' ', '-']))
        .map(|rest| rest.split_once(' ').unwrap_or((rest, "")));
    line.directive().or(templated).or_else(imports)
}

fn included_path(rest: &str) -> String {
    match rest.split(['"', '\'', '<', '>']).nth(1) {
        Some(path) => path.replace('\\', "/"),
        None => rest
            .split(['{', ';', ' '])
            .next()
            .unwrap_or_default()
            .trim_end_matches(':')
            .replace("::", "/")
            .replace('.', "/"),
    }
}

/// Puts a `$` and the names that it holds in the place of each `{{blank}}`, `${blank}` and `#{blank}`.
fn mark_blanks(text: &str) -> String {
    let (mut marked, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('{') {
        let (inside, end) = after.strip_prefix('{').map_or((after, "}"), |inside| (inside, "}}"));
        let length = inside.find(['{', '}', '\n']).filter(|&at| inside[at..].starts_with(end));
        if let Some(length) = length.filter(|_| end == "}}" || before.ends_with(['$', '#'])) {
            marked += before.trim_end_matches(['$', '#']);
            marked
                .extend(tokens(&inside[..length]).filter(|token| is_identifier(token)).flat_map(|name| [" $ ", name]));
            marked += " $ ";
            rest = &inside[length + end.len()..];
        } else {
            marked.extend([before, "{"]);
            rest = after;
        }
    }
    marked + rest
}

pub fn parse(path: &str, text: &str, reader: &mut Reader) -> Parsed {
    let text = mark_blanks(text);
    let lines = lines(&text);
    let (mut code, mut macros, mut includes) = (Vec::new(), Vec::<Vec<Token>>::new(), Vec::new());
    // For each open `#if`, the depth at its start, and whether it is more than an include guard.
    let (mut open, mut depth, mut is_continued) = (Vec::<(u32, bool)>::new(), 0u32, false);
    for (index, line) in lines.iter().enumerate() {
        let is_certain = open.iter().rev().all(|arm| !arm.1);
        let in_macro = |text| Token { text, is_certain, depth: 0 };
        match directive(line) {
            _ if is_continued => {
                macros.last_mut().into_iter().for_each(|body| body.extend(tokens(&line.code).map(in_macro)))
            }
            Some(("define" | "set", rest)) => macros.push(tokens(rest).map(in_macro).collect()),
            Some(("include" | "import", rest)) => includes.push((included_path(rest), is_certain)),
            Some((name @ ("if" | "ifdef" | "ifndef" | "for"), rest)) => {
                let is_guard =
                    name == "ifndef" && lines.get(index + 1).and_then(Line::directive) == Some(("define", rest));
                open.push((depth, !is_guard));
            }
            // Each arm may open the same function.
            Some(("elif" | "else", _)) => depth = open.last().map_or(depth, |arm| arm.0),
            Some(("endif" | "endfor", _)) => _ = open.pop(),
            Some(_) => {}
            None => {
                for text in tokens(&line.code) {
                    depth = depth.saturating_sub((text == "}").into());
                    code.push(Token { text, is_certain, depth });
                    depth += u32::from(text == "{");
                }
            }
        }
        is_continued = line.code.trim_end().ends_with('\\')
            && (is_continued || line.directive().is_some_and(|found| found.0 == "define"));
    }
    let mut items = Vec::from_iter(split(&code).map(|code| reader.item(code)));
    for code in macros.iter().filter(|code| !code.is_empty()) {
        items.push(reader.of_macro(code));
    }
    let has = |words: &[&str]| code.iter().any(|token| words.contains(&token.text));
    let dialect = match () {
        // libretro has this ending for GLSL.
        () if path.ends_with(".slang") && !text.contains("#version") => Dialect::Slang,
        () if path.ends_with(".wgsl") || has(&["fn"]) && has(&["@"]) => Dialect::Wgsl,
        () if has(&["layout", "vec2", "vec3", "vec4"]) || text.contains("#version") => Dialect::Glsl,
        () => Dialect::Hlsl,
    };
    Parsed { dialect, items, includes }
}

/// An item ends with a `;` outside any braces, or with the `}` of a function or a type.
fn split<'a>(code: &'a [Token<'a>]) -> impl Iterator<Item = &'a [Token<'a>]> {
    let text = |at: usize| code.get(at).map_or("", |token| token.text);
    let mut start = 0;
    (0..code.len()).filter_map(move |at| {
        let goes_on = || text(at + 1) == ";" || is_identifier(text(at + 1)) && [";", "["].contains(&text(at + 2));
        let ends = code[at].depth == 0 && (text(at) == ";" || text(at) == "}" && !goes_on());
        ends.then(|| &code[std::mem::replace(&mut start, at + 1)..=at])
    })
}
