//! What a shader's text says of the files that it came from: `#line`, and paths in comments.

use fips_shim::wire::limits::{LABEL_BYTES, clip};

use super::text::{Line, lines, tokens};

/// The endings of files that hold a stage, and then of those that may only be included.
const STAGE_ENDINGS: &[&str] =
    &["vert", "frag", "geom", "tesc", "tese", "comp", "vs", "fs", "gs", "cs", "vsh", "fsh", "gsh", "vp", "fp"];
const OTHER_ENDINGS: &[&str] = &["glsl", "glslv", "glslf", "essl", "shader", "gdshader", "fx", "metal", "inc", "glsli"];

/// A longer name would crowd all else out of a label.
const NAME_BYTES: usize = 128;

/// Lines of a shader that follow each other in a file too. Both sides count from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct LineRun {
    pub line: usize,
    pub lines: usize,
    pub file: String,
    pub file_line: usize,
}

/// What `#define SHADER_NAME` calls a shader.
pub fn own_name(text: &str) -> Option<String> {
    const MACRO: &str = "SHADER_NAME";
    let name = |line: &Line| {
        let value = line.directive().filter(|(name, _)| *name == "define")?.1.strip_prefix(MACRO)?;
        let name = value.strip_prefix(char::is_whitespace)?.trim().trim_matches('"');
        (!name.is_empty()).then(|| clip(name, LABEL_BYTES).to_owned())
    };
    text.contains(MACRO).then(|| lines(text).iter().rev().find_map(name))?
}

pub fn has_ending(path: &str, endings: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| endings.iter().any(|known| known.eq_ignore_ascii_case(ending)))
}

pub fn is_shader_file(path: &str) -> bool {
    has_ending(path, STAGE_ENDINGS) || has_ending(path, OTHER_ENDINGS)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// How many parts two paths share, from their ends.
pub fn shared_parts(a: &str, b: &str) -> usize {
    a.rsplit(['/', '\\']).zip(b.rsplit(['/', '\\'])).take_while(|(a, b)| a == b).count()
}

/// The lines that a `#line` with a file's name describes. `is_live` takes a line's index.
pub fn stretches(lines: &[Line], is_live: impl Fn(usize) -> bool) -> Vec<LineRun> {
    let (mut all, mut file) = (Vec::<LineRun>::new(), None);
    for (index, line) in lines.iter().enumerate() {
        let Some(("line", rest)) = line.directive().filter(|_| is_live(index)) else { continue };
        if let Some(last) = all.last_mut() {
            last.lines = last.lines.min(index + 1 - last.line);
        }
        let (number, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        // Few drivers take a name, so engines also put it in a comment.
        let named = rest
            .split('"')
            .nth(1)
            .filter(|name| (1..=NAME_BYTES).contains(&file_name(name).len()))
            .or_else(|| path_in(&line.comment));
        file = named.or(file.filter(|_| rest.is_empty()));
        if let Some((file, file_line)) = file.zip(number.parse::<u32>().ok()) {
            let (file, file_line) = (file.to_owned(), file_line as usize);
            all.push(LineRun { line: index + 2, lines: lines.len() - index - 1, file, file_line });
        }
    }
    all.retain(|stretch| stretch.lines > 0);
    all
}

/// The file that holds `main`, if the text leaves no doubt.
pub fn main_file(lines: &[Line], is_live: impl Fn(usize) -> bool + Copy) -> Option<String> {
    let live = || lines.iter().enumerate().filter(move |(index, _)| is_live(*index));
    let main = live().find(|(_, line)| tokens(&line.code).any(|token| token == "main")).map(|(index, _)| index + 1);
    let holds_main =
        |stretch: &LineRun| main.is_some_and(|main| (stretch.line..stretch.line + stretch.lines).contains(&main));
    if let Some(stretch) = stretches(lines, is_live).into_iter().find(holds_main) {
        return Some(stretch.file);
    }
    let mut paths: Vec<&str> = live().filter_map(|(_, line)| path_in(&line.comment)).collect();
    if paths.iter().any(|path| has_ending(path, STAGE_ENDINGS)) {
        paths.retain(|path| has_ending(path, STAGE_ENDINGS));
    }
    let first = *paths.first()?;
    paths.iter().all(|path| file_name(path) == file_name(first)).then(|| first.to_owned())
}

/// A comment that is only a path, or such as "file: PATH". One that says "see PATH" names another file.
fn path_in(comment: &str) -> Option<&str> {
    let comment = comment.trim_matches(|c: char| c.is_whitespace() || "*-=#!\"".contains(c));
    let is_title = |word: &str| {
        let word = word.trim_matches(['@', '\\', ':']);
        ["file", "filename", "source", "shader", "path"].iter().any(|title| title.eq_ignore_ascii_case(word))
    };
    let titled = comment.split_once([' ', ':']).filter(|(word, _)| is_title(word));
    let path = titled.map_or(comment, |(_, path)| path.trim_matches([' ', '"']));
    // Only an absolute path is sure to be one if it has spaces.
    let is_absolute = path.starts_with('/') && !path.starts_with("/ ") || path.get(1..3) == Some(":\\");
    let path = if is_absolute { path } else { path.trim_start_matches(['/', ' ']) };
    let is_whole = !file_name(path).contains(' ') && (is_absolute || !path.contains(' '));
    (is_whole && is_shader_file(path) && !path.starts_with("http") && file_name(path).len() <= NAME_BYTES)
        .then_some(path)
}
