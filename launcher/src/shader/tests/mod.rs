mod compiled;

use std::collections::{BTreeMap, HashSet};

use proptest::prelude::*;
use tempfile::TempDir;

use super::spirv::Reading;
use super::*;

const VERTEX: &str = "attribute vec4 corner;\nvoid main() {\n    gl_Position = corner;\n}\n";
const WATER: &str =
    "uniform float depth;\n\nvoid main() {\n    // Deeper is darker.\n    gl_FragColor = vec4(0.5 - depth);\n}\n";
static NO_EXTENSIONS: BTreeMap<String, bool> = BTreeMap::new();
const DESKTOP: Driver = Driver { is_es: false, extensions: &NO_EXTENSIONS };

fn file(stage: &str, text: &str) -> ShaderFile {
    ShaderFile::new(&format!("shaders/p-0.{stage}.glsl"), Some(text.as_bytes()))
}

/// The lines that are shown, joined by spaces, and the note.
fn shown(text: &str, driver: Driver) -> (String, String) {
    let listing = Listing::of(&file("fragment", text), driver, Reading::Disassembled).unwrap();
    let lines: Vec<_> = listing.lines.into_iter().filter(|line| line.1 == Show::Line).map(|line| line.0).collect();
    (lines.join(" "), listing.note.unwrap_or_default())
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        std::fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(path), text).unwrap();
    }
    folder
}

fn describer_in(folder: &TempDir) -> Describer {
    Describer::new(Some(Index::of(&[folder.path().into()]).unwrap()))
}

/// The folder is gone by then, so it cannot read the files that do not look like shaders.
fn describer(files: &[(&str, &str)]) -> Describer {
    describer_in(&folder(files))
}

fn describe(describer: &mut Describer, fragment: &str) -> Description {
    describer.describe(&[file("vertex", VERTEX), file("fragment", fragment)], DESKTOP)
}

fn files_of(fragment: &str, files: &[(&str, &str)]) -> Vec<String> {
    describe(&mut describer(files), fragment).files
}

fn labels_of(mut describer: Describer, fragments: &[impl AsRef<str>]) -> Vec<String> {
    let descriptions: Vec<_> = fragments.iter().map(|text| describe(&mut describer, text.as_ref())).collect();
    let ids: Vec<String> = (0..fragments.len()).map(|index| format!("p-{index:04x}00000000")).collect();
    let subjects: Vec<_> =
        ids.iter().zip(&descriptions).map(|(id, found)| Unlabelled::new(id, found, "bare")).collect();
    labels(&subjects, &HashSet::new())
}

#[test]
fn conditions_follow_macros_across_comments_and_continued_lines() {
    let text = "#define AT_LEAST(n) \\\n (LEVEL >= n)\n#define LEVEL 2\n/*\n#undef LEVEL\n*/\n#if AT_LEAST(3)\na\n#elif AT_LEAST(2) && \\\n !defined(B)\nb\n#else junk\nc\n#endif // done\nd";
    let (lines, note) = shown(text, DESKTOP);
    assert!(lines.ends_with("*/ b d") && note.is_empty(), "{lines} {note}");
}

#[test]
fn a_function_is_folded_only_if_nothing_can_call_it() {
    let is_shown = |more: &str| {
        shown(&format!("// Spare.\nfloat spare() {{\nreturn 1.0;\n}}\n{more}\n{WATER}"), DESKTOP).0.contains("pare.")
    };
    assert!(!is_shown("") && !is_shown("float other() { return spare(); }") && !is_shown("#define UNUSED spare()"));
    for more in ["#define depth \\\n spare()", "float start = spare();", "void elsewhere();", "#define JOIN(a) sp ## a"]
    {
        assert!(is_shown(more), "{more}");
    }
}

#[test]
fn a_long_shader_loses_its_empty_lines_and_long_comments() {
    let text = |lines| format!("/* a\n\nb\nc */\nd\n\n// e\nf\n#if 0\n{}#endif", "g\n".repeat(lines));
    assert_eq!([1, 200].map(|lines| shown(&text(lines), DESKTOP).0), ["/* a  b c */ d  // e f", "d // e f"]);
}

#[test]
fn every_version_of_glsl_is_read() {
    let desktop = [
        "110",
        "120",
        "130",
        "140",
        "150",
        "150 compatibility",
        "330 core",
        "400",
        "410",
        "420",
        "430",
        "440",
        "450",
        "460",
    ];
    for version in desktop.into_iter().chain(["100", "300 es", "310 es", "320 es"]) {
        let text =
            format!("#version {version}\n#if __VERSION__ == {} && !defined(GL_ES)\ndesktop\n#endif", &version[..3]);
        let (lines, note) = shown(&text, DESKTOP);
        assert!(lines.ends_with("desktop") == desktop.contains(&version) && note.is_empty(), "{lines} {note}");
    }
}

#[test]
fn an_extension_that_is_not_known_shows_both_arms_and_names_nothing() {
    let text = "#ifdef GL_EXT_x\n#define FAST\n#endif\n#ifdef FAST\na\n#else\nb\n#endif\n#if 0\nc\n#endif";
    let (lines, note) = shown(text, DESKTOP);
    assert!(lines.contains("a #else b") && !lines.contains(" c") && note.contains("GL_EXT_x"), "{lines} {note}");
    for (has, expected) in [(true, "#define FAST a"), (false, "b")] {
        let extensions = &[("GL_EXT_x".to_owned(), has)].into();
        assert_eq!(shown(text, Driver { is_es: false, extensions }), (expected.into(), String::new()));
    }
    assert!(!labels_of(Describer::default(), &[format!("{text}\n{WATER}")])[0].contains("FAST"));
}

#[test]
fn a_text_that_cannot_be_preprocessed_is_shown_raw_with_the_reason() {
    let doubling: String = (0..40).map(|level| format!("#define M{level} M{0} + M{0}\n", level + 1)).collect();
    let cases = [
        ("a\n#if 0\nb".to_owned(), "line 2, an #if has no #endif"),
        ("a\n#endif".into(), "line 2, unmatched #endif"),
        ("#if 1 +\n#endif".into(), "line 1"),
        ("#include \"/a.glsl\"".into(), "includes was not saved"),
        (format!("{doubling}#if M0\n#endif"), "1,024 tokens"),
        (format!("#if {}1\n#endif", "(".repeat(100_000)), "128 brackets"),
    ];
    for (text, reason) in cases {
        let (lines, note) = shown(&text, DESKTOP);
        assert!(lines == text.replace('\n', " ") && note.contains(reason), "{note}");
    }
}

#[test]
fn a_label_has_no_word_of_dead_code_or_of_a_function_that_is_never_called() {
    let uber = "uniform sampler2D fogMap;\nuniform vec4 tint;\n#ifdef FOG\nvec4 fog() { return texture2D(fogMap, tint.xy); }\n#else\n\
        vec4 fog() { return tint; }\n#endif\n#ifdef BONES\nvec4 skin() { return tint; }\n#endif\nvec4 spare() { return tint; }\n\
        void main() { gl_FragColor = fog(); }";
    let labels = labels_of(Describer::default(), &[format!("#define FOG\n{uber}"), uber.into(), WATER.into()]);
    assert_eq!(labels, ["fogMap, FOG, tint", "tint, fog()", "depth"]);
}

#[test]
fn programs_with_the_same_inputs_are_told_apart_by_a_constant_or_a_statement() {
    let with = |value: &str, statement: &str| {
        format!("const vec2 STEP = {value};\nvoid main() {{ vec2 a = STEP; {statement} }}")
    };
    let texts = [with("vec2(1.00, 0.0)", ""), with("vec2(0.0, 0.5)", ""), with("vec2(0.0, 0.5)", "a = a * a;")];
    let labels = labels_of(Describer::default(), &texts);
    assert_eq!(labels, ["STEP=vec2(1,0)", "STEP=vec2(0,0.5)", "STEP=vec2(0,0.5), a=a*a"]);
}

#[test]
fn the_text_names_its_file_by_line_directives_or_a_path() {
    let texts = [
        format!("// /home/a b/game/water.frag\n//lights.glsl\n{WATER}"),
        format!("#line 1 \"lib/noise.glsl\"\nfloat noise;\n#line 7 \"lava.glsl\"\n{WATER}"),
        format!("// file: C:\\game\\mud.fs\n{WATER}"),
        format!("// see sky.frag\n#if 0\n// sky.frag\n#endif\n{WATER}"),
    ];
    assert_eq!(labels_of(Describer::default(), &texts), ["water.frag", "lava.glsl", "mud.fs", "depth"]);
    let stretches = Listing::of(&file("fragment", &texts[1]), DESKTOP, Reading::Disassembled).unwrap().stretches;
    assert_eq!(stretches[1], LineRun { line: 4, lines: 6, file: "lava.glsl".into(), file_line: 7 });
}

#[test]
fn a_key_survives_edits_and_another_checkout_but_not_another_variant() {
    let variant = |header: &str, number: &str| {
        let text = format!("{header}\n#ifdef FOG\n#endif\n{}", WATER.replace("0.5", number));
        describe(&mut Describer::default(), &text).variant
    };
    assert_eq!(variant("// /a/water.frag", "0.5"), variant("// /b/water.frag", "sin(0.7)"));
    assert_ne!(variant("// /a/water.frag", "0.5"), variant("// /a/water.frag\n#define FOG", "0.5"));
}

#[test]
fn a_file_is_found_behind_a_header_includes_and_new_names() {
    let lights = "vec3 light(vec3 normal) {\n    return normal * dot(normal, vec3(0.0, 1.0, 0.0));\n}\n";
    let own = format!("#version 110\n#include \"lights.glsl\"\n{WATER}");
    let saved_on_windows = format!("\u{feff}{}", own.replace('\n', "\r\n"));
    let pasted = format!("#version 330\n#define FOG\nout vec4 colour;\n{lights}{WATER}");
    let renamed = pasted.replace("gl_FragColor", "colour").replace("depth", "user_depth");
    for (own, pasted) in [(&own, &pasted), (&saved_on_windows, &pasted), (&own, &renamed)] {
        let files = [("fx/water.frag", &**own), ("lights.glsl", lights), ("quad.vert", VERTEX)];
        let found = describe(&mut describer(&files), pasted);
        assert_eq!(found.files, ["fx/water.frag", "quad.vert", "lights.glsl"]);
        assert_eq!(found.stretches[1].1, LineRun { line: 7, lines: 6, file: "fx/water.frag".into(), file_line: 3 });
    }
}

#[test]
fn a_file_that_only_looks_alike_is_no_match() {
    for other in [WATER.replace('-', "+"), WATER.replace("depth", "height"), WATER.replace("    //", "    discard; //")]
    {
        assert_eq!(files_of(WATER, &[("lava.frag", &other)]), [""; 0]);
        assert_eq!(files_of(&other, &[("water.frag", WATER)]), [""; 0]);
    }
    let twins = describe(&mut describer(&[("a.frag", WATER), ("b.frag", WATER)]), WATER);
    assert_eq!((twins.files.len(), twins.rivals.len()), (0, 2));
}

#[test]
fn twins_are_told_apart_by_what_else_is_known() {
    let bare = WATER.replace("// Deeper is darker.", "");
    assert_eq!(files_of(WATER, &[("a.frag", &bare), ("b.frag", WATER)]), ["b.frag"]);
    assert_eq!(files_of(&format!("// /x/b.frag\n{WATER}"), &[("a.frag", WATER), ("b.frag", WATER)]), ["b.frag"]);
    assert_eq!(files_of(WATER, &[("a.frag", WATER), ("b.frag", WATER), ("b.vert", VERTEX)]), ["b.frag", "b.vert"]);
    assert_eq!(files_of(WATER, &[("build/fx/a.frag", WATER), ("src/fx/a.frag", WATER)]), ["fx/a.frag"]);
}

#[test]
fn stages_are_found_in_one_file_and_inside_a_program() {
    let both = format!("#shader vertex\n{VERTEX}\n[fragment]\n{WATER}");
    assert_eq!(files_of(WATER, &[("both.shader", &both)]), ["both.shader"]);
    assert_eq!(files_of(WATER, &[("a.cpp", &format!("int a;\nauto b = R\"(\n{WATER})\";\nint c;"))]), ["a.cpp"]);
}

#[test]
fn a_material_is_found_in_the_code_that_an_engine_wrote_from_it() {
    let material = "shader_type spatial;\nuniform float speed : hint_range(0, 4) = 1.0;\n\nvoid fragment() {\n\
        \tfloat wave = sin(UV.x * 20.0 + TIME * speed);\n\tALBEDO = vec3(wave);\n\tROUGHNESS = 0.25;\n}\n";
    let written = "uniform UniformData {\nfloat m_speed;\n};\nvoid main() {\n{\nfloat m_wave=sin(((uv_interp.x*20.0)+(time*m_speed)));\n\
        albedo=vec3(m_wave);\nroughness=0.25;\n}\nroughness = 0.25;\n}\n";
    let (other, rough) = (material.replace("20.0", "30.0"), material.replace("0.25", "0.75"));
    let found =
        describe(&mut describer(&[("sea.shader", material), ("lake.shader", &other), ("mud.shader", &rough)]), written);
    assert_eq!(found.files, ["sea.shader"]);
    let lines: Vec<_> = found.stretches.iter().map(|(_, at)| (at.line, at.lines, at.file_line)).collect();
    assert_eq!(lines, [(2, 1, 2), (6, 3, 5)]);
    assert_eq!(files_of(written, &[("lake.shader", &other)]), [""; 0]);
}

const WRAPPER: [&str; 2] = ["varying vec2 _uv;\n", "void main() { gl_FragColor = shade(_uv); }\n"];
const WAVE: &str = "vec4 shade(vec2 uv) {\n  return vec4(sin(uv.x * 20.0));\n}\n";

#[test]
fn a_pasted_file_is_found_whatever_its_function_is_called_and_the_key_stays() {
    let sparks = "vec4 effect(vec2 uv) {\n  float v = (1.0 + length(uv) * 0.5) * 0.2;\n  return vec4(v);\n}\n";
    for (name, is_in_key) in [("shade", false), ("transition", false), ("effect", true)] {
        let [wave, text] = [WAVE, &WRAPPER.join(WAVE)].map(|text| text.replace("shade", name));
        let found = describe(&mut describer(&[("wave.glsl", &wave), ("sparks.glsl", sparks)]), &text);
        assert_eq!(found.files, ["wave.glsl"]);
        assert_eq!(found.key_stem.is_some(), is_in_key);
        assert_eq!(found.variant == describe(&mut Describer::default(), &text).variant, !is_in_key);
        assert_eq!(files_of(&text, &[("sparks.glsl", sparks)]), [""; 0]);
    }
}

#[test]
fn a_library_does_not_stand_in_for_a_file_that_was_edited() {
    let text = WRAPPER.join(WAVE);
    for edited in [WRAPPER.concat().replace("_uv)", "-_uv)"), "#include \"wave.glsl\"\nvoid main() {}".into()] {
        assert_eq!(files_of(&text, &[("wave.glsl", WAVE), ("sea.frag", &edited)]), [""; 0]);
    }
    assert_eq!(files_of(&format!("{WAVE}{WATER}"), &[("wave.glsl", WAVE)]), [""; 0]);
}

#[test]
fn a_file_is_found_after_the_engines_own_preprocessor() {
    let fog = "#ifndef FOG_H\n#define FOG_H\nvec4 fog(vec4 colour) {\n#if USE_FOG\n  colour *= exp(-gl_FragCoord.z);\n#endif\n  return colour;\n}\n#endif\n";
    let own = "#include \"fog.h\"\nuniform vec4 tints[MAX_TINTS];\nvoid main() {\n#if DECAL\n  vec4 colour = tints[1];\n#else\n  vec4 colour = tints[0];\n#endif\n  gl_FragColor = fog(colour);\n}\n";
    let text = "vec4 fog(vec4 colour) {\n  colour *= exp(-gl_FragCoord.z);\n  return colour;\n}\nuniform vec4 tints[4];\nvoid main() {\n\n  vec4 colour = tints[0];\n  gl_FragColor = fog(colour);\n}\n";
    let found = describe(&mut describer(&[("land.fs", own), ("fog.h", fog), ("mist.h", fog)]), text);
    assert_eq!((found.files, found.key_stem), (vec!["land.fs".into(), "fog.h".into()], None));
    assert!(found.stretches.iter().any(|(_, run)| (run.line, run.file_line, &*run.file) == (8, 7, "land.fs")));
    // An arm must be there whole, only one of them, and nothing else.
    let colour = "  vec4 colour = tints[0];\n";
    for other in [
        "",
        &format!("  vec4 colour = tints[1];\n{colour}"),
        &format!("{colour}  discard;\n"),
        &colour.replace('0', "2"),
    ] {
        assert_eq!(files_of(&text.replace(colour, other), &[("land.fs", own), ("fog.h", fog)]), [""; 0], "{other}");
    }
}

#[test]
fn variants_are_named_by_their_file_and_their_switches() {
    let uber = format!("#if defined(FOG) || TAPS > 1\n#endif\n{WATER}");
    let variants = ["", "#define FOG\n", "#define TAPS 4\n#define UNUSED\n"].map(|header| format!("{header}{uber}"));
    let labels = labels_of(describer(&[("sea/main.frag", &uber), ("sky/main.frag", "uniform int sun;")]), &variants);
    assert_eq!(labels, ["sea/main.frag [base]", "sea/main.frag [FOG]", "sea/main.frag [TAPS=4]"]);
}

#[derive(Clone, Debug)]
enum Block {
    Text,
    Define(u8),
    If(u8, Vec<Block>, u8, Vec<Block>, Vec<Block>),
}

/// Writes the blocks out, and notes the lines of text that are live.
fn write(blocks: &[Block], is_live: bool, defined: &mut HashSet<u8>, lines: &mut Vec<String>, live: &mut Vec<String>) {
    for block in blocks {
        match block {
            Block::Text => {
                lines.push(format!("line{}", lines.len()));
                live.extend(lines.last().filter(|_| is_live).cloned());
            }
            Block::Define(name) => {
                lines.push(format!("#define M{name} 1"));
                defined.extend(is_live.then_some(name));
            }
            Block::If(a, first, b, second, third) => {
                let arm = [defined.contains(a), !defined.contains(b), true].iter().position(|&holds| holds);
                let heads = [format!("#ifdef M{a}"), format!("#elif !defined(M{b})"), "#else".into()];
                for (index, (head, blocks)) in heads.into_iter().zip([first, second, third]).enumerate() {
                    lines.push(head);
                    write(blocks, is_live && arm == Some(index), defined, lines, live);
                }
                lines.push("#endif".into());
            }
        }
    }
}

fn blocks() -> impl Strategy<Value = Vec<Block>> {
    let block = prop_oneof![Just(Block::Text), (0..4u8).prop_map(Block::Define)].prop_recursive(3, 30, 6, |inner| {
        let arm = || prop::collection::vec(inner.clone(), 0..3);
        (0..4u8, arm(), 0..4u8, arm(), arm())
            .prop_map(|(a, first, b, second, third)| Block::If(a, first, b, second, third))
    });
    prop::collection::vec(block, 0..6)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn exactly_the_live_lines_are_shown(blocks in blocks()) {
        let (mut lines, mut live) = (Vec::new(), Vec::new());
        write(&blocks, true, &mut HashSet::new(), &mut lines, &mut live);
        let (found, note) = shown(&lines.join("\n"), DESKTOP);
        prop_assert_eq!(found.split(' ').filter(|word| word.starts_with("line")).collect::<Vec<_>>(), live);
        prop_assert_eq!(note, "");
    }

    #[test]
    fn a_file_is_found_from_its_live_lines_alone(blocks in blocks()) {
        let (mut lines, mut live) = (Vec::new(), Vec::new());
        write(&blocks, true, &mut HashSet::new(), &mut lines, &mut live);
        let [file, text] = [lines, live].map(|lines| format!("uniform float depth;\nvoid main() {{\n{}\n}}\n", lines.join("\n")));
        prop_assert_eq!(files_of(&text, &[("a.frag", &file)]), ["a.frag"]);
    }

    #[test]
    fn any_texts_get_labels_that_all_differ(texts in prop::collection::vec(
        r##"(\n#(define|if|ifdef|elif|else|endif|line 3|version) ?|/\*|\*/|//|a\.frag|"|[\n\r\\(){};=é1 ]|main|uniform |const |m_a|GL_EXT_a){0,30}"##, 1..6,
    )) {
        let labels = labels_of(describer(&[("b.frag", &texts[0])]), &texts);
        prop_assert_eq!(labels.iter().collect::<HashSet<_>>().len(), texts.len());
        texts.iter().for_each(|text| _ = shown(text, DESKTOP));
    }
}

#[test]
fn shader_name_is_read_unless_commented_out() {
    assert_eq!(super::own_name("# define SHADER_NAME  \"sky/box\" // day\r\n").as_deref(), Some("sky/box"));
    assert_eq!(super::own_name("/*\n#define SHADER_NAME old\n*/\n#define SHADER_NAMES 2"), None);
}
