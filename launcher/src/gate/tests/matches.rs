use super::*;

/// Each program is an id, a label, the label's origin and a fragment shader.
type Listing<'a> = [(&'a str, &'a str, &'static str, &'a str)];

fn edits(base: &Listing, new: &Listing) -> Vec<Edit> {
    let folder = tempfile::tempdir().unwrap();
    let [base, new] = [base, new].map(|listing| {
        let passes = listing.iter().map(|&(id, label, label_origin, source)| {
            let shaders = if source.is_empty() { String::new() } else { format!("{id}.fragment.glsl") };
            if !source.is_empty() {
                std::fs::write(folder.path().join(&shaders), source).unwrap();
            }
            Pass { id: id.into(), label_origin, shaders, ..pass(label, 1.0) }
        });
        side_in(folder.path(), [report(&passes.collect::<Vec<_>>(), 1)])
    });
    let mut edits = matching::edits(&matching::pairs(&base, &new));
    edits.sort_by(|a, b| a.base_program.cmp(&b.base_program));
    edits
}

fn matches(base: &Listing, new: &Listing) -> Vec<String> {
    let describe = |edit: &Edit| format!("{} {} {}", edit.base_program, edit.program, word(edit.matched_by));
    edits(base, new).iter().map(describe).collect()
}

const BLUR: &str = "void main() {\n  for (int i = 0; i < 4; i++)\n    sum += texture(image, uv + step * i);\n}\n";
const FLAT: &str = "out vec4 colour;\nvoid main() { colour = vec4(1); }\n";

#[test]
fn the_games_label_comes_before_the_source_and_a_derived_one_after() {
    let base = |origin| [("a", "blur", origin, BLUR)];
    let edited = BLUR.replace('4', "8");
    let new = |origin| [("b", "blur", origin, FLAT), ("c", "other", origin, edited.as_str())];
    assert_eq!(matches(&base("game"), &new("game")), ["a b label"]);
    assert_eq!(matches(&base("derived"), &new("derived")), ["a c source"]);
}

#[test]
fn variants_of_one_shader_find_their_own_successors() {
    let source = |define: &str, taps: &str| format!("#define {define}\n{}", BLUR.replace('4', taps));
    let sources = [source("FOG", "4"), source("SKIN", "4"), source("SKIN", "9"), source("FOG", "9")];
    let listing: Vec<_> =
        ["a", "b", "c", "d"].iter().zip(&sources).map(|(&id, text)| (id, "scene", "game", &**text)).collect();
    assert_eq!(matches(&listing[..2], &listing[2..]), ["a d source", "b c source"]);
}

#[test]
fn unlike_programs_and_operations_are_not_matched() {
    assert!(matches(&[("a", "image", "derived", BLUR)], &[("b", "colour", "derived", FLAT)]).is_empty());
    assert!(matches(&[("op-clear", "clear", "builtin", "")], &[("op-blit", "blit", "builtin", "")]).is_empty());
    assert!(matches(&[("a", "sky", "game", "")], &[("b", "fog", "game", "")]).is_empty());
}

#[test]
fn with_no_source_the_last_unlabelled_programs_are_matched() {
    assert_eq!(matches(&[("a", "image", "derived", "")], &[("b", "taps", "derived", "")]), ["a b elimination"]);
}

#[test]
fn the_diff_has_the_changed_line_and_ignores_line_ends() {
    let edited = BLUR.replace('4', "8").replace('\n', "\r\n");
    let diff = edits(&[("a", "x", "derived", BLUR)], &[("b", "y", "derived", &edited)]).remove(0).diff;
    let changed: Vec<&str> = diff.lines().filter(|line| line.starts_with(['+', '-'])).collect();
    let expected = ["-  for (int i = 0; i < 4; i++)", "+  for (int i = 0; i < 8; i++)"];
    assert_eq!(changed, [["--- base/fragment", "+++ new/fragment"], expected].concat());
}

#[test]
fn a_rewrite_of_a_huge_shader_is_not_diffed() {
    let lines = |name: &str| (0..20_000).map(|line| format!("{name}{line};\n")).collect::<String>();
    let diff = edits(&[("a", "x", "game", &lines("a"))], &[("b", "x", "game", &lines("b"))]).remove(0).diff;
    assert!(diff.ends_with("lines differ @@\n"), "{diff}");
}

#[test]
fn comments_white_space_and_paths_are_no_edit_and_all_else_is() {
    let base = "#version 330\n#line 1 \"/a/x.frag\"\n#include \"/a/light.h\"\n#define F(x) x\n#define SHADER_NAME a/x\nfloat f() { return a - -b; } // a\n";
    let is_edit = |from: &str, to: &str| {
        !edits(&[("a", "x", "game", base)], &[("b", "x", "game", &base.replace(from, to))]).is_empty()
    };
    let harmless = [
        ("// a", "/* b\n c */"),
        ("/a/", "/other place/"),
        ("\n", "\r\n\r\n"),
        ("{ return", "{\n\treturn"),
        ("line 1", "line 9"),
        (" a/x", " b/x"),
    ];
    assert_eq!(harmless.map(|(from, to)| is_edit(from, to)), [false; 6]);
    // The last keeps the text and changes the id, as a specialisation constant does.
    let real = [
        ("- -", "--"),
        ("F(x)", "F (x)"),
        ("light.h", "dark.h"),
        (") x\n", ") x "),
        ("330", "400"),
        ("return a", "returna"),
        ("a", "a"),
    ];
    assert_eq!(real.map(|(from, to)| is_edit(from, to)), [true; 7]);
}
