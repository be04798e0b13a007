use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;
use crate::shader::Driver;
use crate::shader::rewrite::Shader;

const COSTLY: &str =
    "float costly(vec2 at) {\n\tfloat sum = 0.0;\n\twhile (sum < at.x) sum += at.y;\n\treturn sum;\n}\n";

fn driver() -> Driver<'static> {
    static NONE: BTreeMap<String, bool> = BTreeMap::new();
    Driver { is_es: false, extensions: &NONE }
}

/// Each uniform has these values in turn, in all of its components.
fn fixed(text: &str, finder: Finder, values: &[(&str, &[f32])]) -> Vec<String> {
    let tally = |values: &[f32]| {
        let mut tally = Tally::default();
        values.iter().for_each(|value| tally.add(Some(value.to_bits())));
        [tally; 4]
    };
    let seen =
        Seen { values: values.iter().map(|(name, values)| (name.to_string(), tally(values))).collect(), anisotropy: 0 };
    let (source, own) = (Source::read(text, driver()).unwrap(), vec![true; text.len()]);
    let fixes = finder(&Case { source: &source, stage: Stage::Fragment, seen: &seen, own_lines: Some(&own) });
    let parsed = |new: &String| assert!(Shader::parse(new, Stage::Fragment, driver()).is_ok(), "{new}");
    fixes.iter().map(|fix| apply(text, &fix.edits)).inspect(parsed).collect()
}

#[test]
fn only_a_uniform_that_never_changed_and_that_decides_something_becomes_a_constant() {
    let text = "uniform float fog, rain;\r\nuniform vec2 wind; // gusts\r\nuniform float zoom;\r\n\
        uniform Look { float tint; } look;\r\nvoid main() {\r\n  gl_FragColor = vec4(wind, fog + rain, zoom - look.tint);\r\n}";
    let values =
        [("fog", &[0.0][..]), ("rain", &[0.0, 0.0, 1.0]), ("wind", &[1.0]), ("zoom", &[2.5]), ("Look.tint", &[1.0])];
    let expected = text
        .replace("uniform vec2 wind", "const vec2 wind = vec2(1.0)")
        .replace("fog +", "0.0 /* fog */ +")
        .replace("look.tint", "1.0 /* look.tint */");
    assert_eq!(fixed(text, constant::find, &values), [expected]);
}

#[test]
fn a_variable_that_hides_a_uniform_is_left_alone() {
    let text =
        "uniform Look { float tint; };\nvoid main() {\n  float a = 1.0, tint = 2.0;\n  gl_FragColor = vec4(tint);\n}\n";
    assert_eq!(fixed(text, constant::find, &[("tint", &[0.0])]), [""; 0]);
}

#[test]
fn a_fast_path_keeps_the_slow_one_and_needs_a_uniform_that_every_program_has() {
    let text = "uniform float fog;\nvoid main(void)\n{\n\tgl_FragColor = vec4(fog);\n}\n";
    let expected = "uniform float fog;\nvoid main_with(float fog)\n{\n\tgl_FragColor = vec4(fog);\n}\n\nvoid main(void)\n{\n\
        \t// With these usual values as constants, the compiler drops work.\n\tif (fog == 0.0)\n\t\tmain_with(0.0);\n\
        \telse\n\t\tmain_with(fog);\n}\n";
    let usual = [("fog", &[0.0, 0.0, 0.3, 0.0, 0.0, 0.0][..])];
    assert_eq!(fixed(text, fast_path::find, &usual), [expected]);
    assert_eq!(fixed(text, fast_path::find, &[("fog", &[0.0, 0.2, 0.3])]), [""; 0]);
    let optional = text.replace("uniform float fog;", "#ifndef CLEAR\nuniform float fog;\n#endif");
    assert_eq!(fixed(&optional, fast_path::find, &usual), [""; 0]);
}

#[test]
fn a_call_is_skipped_only_where_zero_is_sure_to_hide_it() {
    let is_guarded = |callee: &str, body: &str| {
        let head = "#define BOTH lit + 1.0\nuniform sampler2D map;\nvarying vec2 at;\nfloat count;\n";
        let text = format!("{head}{callee}void main() {{\nfloat mask = at.x, lit = at.y, c;\n{body}\n}}\n");
        fixed(&text, zero::find, &[]).first().is_some_and(|new| new.contains("mask == 0.0 ? 0.0 : costly(at)"))
    };
    for body in [
        "c = 1.0 + mask * 2.0 * costly(at);",
        "c = costly(at) / lit * mask;",
        "float s = costly(at); c = s * mask + mask * s;",
    ] {
        assert!(is_guarded(COSTLY, body), "{body}");
    }
    for body in [
        "c = mask + costly(at);",
        "c = lit / mask * costly(at);",
        "c = lit / -mask * costly(at);",
        "c = mask / costly(at);",
        "c = mask * BOTH * costly(at);",
        "c = mask * cos(costly(at));",
        "float s = costly(at); c = s * mask + s;",
        "float s = costly(at); mask += 1.0; c = s * mask;",
        "float s = costly(at); modf(lit, mask); c = s * mask;",
        "float s = costly(at); c = s * mask;\n#ifdef MORE\nc += s;\n#endif",
    ] {
        assert!(!is_guarded(COSTLY, body), "{body}");
    }
    for effect in [
        "count += 1.0;",
        "if (sum > 9.0) discard;",
        "sum += texture2D(map, at).x;",
        "\n#ifdef X\nsum = dFdx(sum);\n#endif\n",
    ] {
        assert!(
            !is_guarded(&COSTLY.replace("return", &format!("{effect} return")), "c = mask * costly(at);"),
            "{effect}"
        );
    }
}

#[test]
fn a_discard_goes_with_its_test() {
    let text = |body: &str| format!("varying float a;\nvoid main() {{\n{body}  gl_FragColor = vec4(a);\n}}\n");
    for (old, new) in [
        ("  if (a < 0.5)\n    discard;\n", ""),
        ("  if (a < 0.5) { discard; } else a;\n", "  if (a < 0.5) {} else a;\n"),
        ("  if (a > 0.0) if (a < 0.5) discard;\n", "  if (a > 0.0) {}\n"),
    ] {
        assert_eq!(fixed(&text(old), discard::find, &[]), [text(new)]);
    }
}

#[test]
fn fewer_rounds_keep_the_mean() {
    let text = "#define TAPS 8\nvoid main() {\n  float sum = 0.0;\n  for (int i = 0; i < TAPS; i++)\n    sum += cos(float(i)) + 1.0;\n  \
        gl_FragColor = vec4(sum / 8.0);\n}\n";
    let skipping = text.replace("i++", "i += 2").replace("cos(float(i)) + 1.0", "2.0 * (cos(float(i)) + 1.0)");
    assert_eq!(fixed(text, rounds::find, &[]), [text.replace('8', "4"), skipping]);
}

#[test]
fn two_taps_become_one_at_their_weighted_mean() {
    let text = |taps: &str| {
        format!(
            "uniform sampler2D map;\nvarying float x;\nconst float HEAVY = 0.75;\nvoid main() {{\n  vec4 sum;\n{taps}}}\n"
        )
    };
    let tap = |offset, weight| format!("  sum += texture2D(map, vec2(x {offset} * 0.01, 0.0)) * {weight};\n");
    let old = tap("- 1.0", "0.25") + &tap("+ 0.0", "HEAVY") + &tap("+ 3.0", "0.5");
    assert_eq!(fixed(&text(&old), taps::find, &[]), [text(&(tap("- 0.25", "1.0") + &tap("+ 3.0", "0.5")))]);

    let looped = text(&format!("  for (int i = 1; i < 6; i++) {{\n  {}  }}\n", tap("- float(i)", "HEAVY")));
    let new = &fixed(&looped, taps::find, &[])[0];
    assert!(new.contains("sum += texture2D(map, vec2(x - between * 0.01, 0.0)) * both;"), "{new}");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_code_gets_fixes_or_none(picks in prop::collection::vec(0..32usize, 0..24)) {
        const PIECES: [&str; 32] = [
            "for (int i = 0; i < 8; i++)", "for", "{}", "()", "(u)", ";", ",", "=", "+=", "*", "/", "-", ".", "x", "u", "1.0", "if (u > 0.0)",
            "else", "discard", "discard;", "costly(u)", "texture(m, i)", "texture(m, 1.0) * 0.5", "texture(m, 2.0) * 0.5", "+", "float", "s",
            "\n", "/* é */", "\n#if 1\n#endif\n", "{ s += texture(m, i); }", "[i]",
        ];
        let body = Vec::from_iter(picks.iter().map(|&pick| PIECES[pick])).join(" ");
        for text in [format!("uniform vec2 u;\n{COSTLY}void main() {{\n{body}\n}}"), format!("uniform {body}; {body} main() {{ u; }}")] {
            let Ok(source) = Source::read(&text, driver()) else { continue };
            let zeros = Tally { calls: 1, zeros: 1, ones: 0, only: Some(0) };
            let seen = Seen { values: [("u".into(), [zeros; 4])].into(), anisotropy: 0 };
            let case = Case { source: &source, stage: Stage::Fragment, seen: &seen, own_lines: None };
            for fix in Recipe::all().flat_map(|recipe| recipe.find(&case)) {
                prop_assert_ne!(&apply(&text, &fix.edits), &text);
            }
        }
    }
}
