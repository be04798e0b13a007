use std::collections::BTreeMap;

use fips_shim::wire::Stage::{self, Compute, Fragment, Vertex};
use proptest::prelude::*;

use super::{Code, Driver, Effects, Shader, Variants, tokens};

static NO_EXTENSIONS: BTreeMap<String, bool> = BTreeMap::new();
const DESKTOP: Driver = Driver { is_es: false, extensions: &NO_EXTENSIONS };
const HEAD: &str = "#version 430\nuniform sampler2D a, b; uniform float u; in vec2 uv; out vec4 colour; \
    float f(float x) { return sin(x); } float g(float x) { return cos(x); }\n";

#[track_caller]
fn parse(stage: Stage, code: &str) -> Shader {
    Shader::parse(&format!("{HEAD}{code}"), stage, DESKTOP).unwrap()
}

/// The sites as a tree, with `!` after those that are refused.
fn outline(shader: &Shader, site: Option<usize>) -> String {
    let one = |site: usize| {
        let (inside, mark) = (outline(shader, Some(site)), if shader.without(site).is_ok() { "" } else { "!" });
        let inside = if inside.is_empty() { inside } else { format!(" [{inside}]") };
        format!("{}{mark}{inside}", shader.sites()[site].name)
    };
    shader.inside(site).into_iter().map(one).collect::<Vec<_>>().join(", ")
}

/// The names of the refused sites, each with a word of the reason.
#[track_caller]
fn check_refused(shader: &Shader, expected: &[(&str, &str)]) {
    let refusal = |site: usize| Some((&*shader.sites()[site].name, shader.without(site).err()?));
    let mut found: Vec<_> = (0..shader.sites().len()).filter_map(refusal).collect();
    found.sort();
    let agree = found.iter().zip(expected).all(|(found, wanted)| found.0 == wanted.0 && found.1.contains(wanted.1));
    assert!(agree && found.len() == expected.len(), "{found:?}");
}

fn variant(shader: &Shader, name: &str) -> String {
    glsl(shader.without(shader.sites().iter().position(|site| site.name == name).unwrap()).unwrap())
}

fn glsl(code: Code) -> String {
    let Code::Glsl(text) = code else { panic!("it is not GLSL") };
    text
}

fn expanded(text: &str) -> String {
    let tokens = tokens::read(text, DESKTOP).unwrap().tokens;
    tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ")
}

#[test]
fn macros_expand_as_a_driver_expands_them() {
    assert_eq!(expanded("#define M(a, b) max(a, b)\nM(M(1, 2), (3, 4))"), "max ( max ( 1 , 2 ) , ( 3 , 4 ) )");
    assert_eq!(expanded("#define F(x) x+1e-3\n#define G F\nG(2) G"), "2 + 1e-3 F");
    assert_eq!(expanded("#define J(a, b) a ## b\n#define x y\nJ(x, 1) J(, x) J(x, )"), "x1 y y");
    assert_eq!(expanded("#define A A + \\\n B\n#define B A\nA\n#undef A\nA"), "A + A A");
    assert_eq!(expanded("#version 300 es\n#define P (1)\n__VERSION__ __LINE__ GL_ES P"), "300 3 1 ( 1 )");
}

#[test]
fn sites_nest_by_falling_cost_and_keep_their_physical_lines() {
    let shader = parse(
        Fragment,
        "#line 900\n#define READ(at) texture(b, at)\nfloat ripple(vec2 p) {\n float s = 0.0;\n\
         for (int i = 0; i < 30; i++)\n  s += f(p.x + s);\n return s;\n}\n\
         void main() { colour = vec4(g(u)) +\n READ(uv) * ripple(uv); }",
    );
    assert_eq!(outline(&shader, None), "ripple() [for loop in ripple() [f()]], texture(b), g()");
    let lines = |name: &str| shader.sites().iter().find(|site| site.name == name).unwrap().lines.clone();
    assert_eq!(["ripple()", "for loop in ripple()", "texture(b)"].map(lines), [5..=10, 7..=8, 12..=12]);
}

#[test]
fn dead_code_is_never_a_site() {
    let shader = parse(
        Fragment,
        "const int LIGHTS = 2 - 2; const bool FOG = false;\nvec2 f(vec2 x) { return texture(a, x).xy; }\n\
         void main() {\n#ifdef NO\n colour = texture(a, uv);\n#endif\n vec4 unused = texture(b, uv); float x = g(u);\n\
         x = f(uv.x); if (FOG && u > 0.0) x = g(x); for (int i = 0; i < LIGHTS; i++) x += g(x);\n\
         colour = vec4(x); return; colour.x = g(x); }",
    );
    assert_eq!(outline(&shader, None), "f()");
    assert_eq!(shader.sites()[0].lines, 2..=2);
    assert_eq!(shader.free_textures(), Ok(None));
}

#[test]
fn reads_of_one_texture_are_also_a_site_together() {
    let code =
        "void main() { colour = texture(a, uv)\n + texture(a, uv * 2.0) + texture(a, -uv)\n + texture(a, uv.yx); }";
    let shader = parse(Fragment, code);
    assert_eq!(outline(&shader, None), "4 reads of a [2 reads of a, texture(a), texture(a)]");
    assert!(!variant(&shader, "4 reads of a").contains("texture"));
}

#[test]
fn only_what_feeds_a_discard_is_refused() {
    let shader = parse(
        Fragment,
        "void tint(inout vec4 c) { c.rgb *= g(u); }\nvoid main() { vec4 c = texture(a, uv); tint(c);\n\
         c = vec4(c.rgb * texture(b, uv).rgb, c.a); if (c.a < 0.5) discard; c.a = f(c.a); colour = c; }",
    );
    check_refused(&shader, &[("texture(a)", "discarded")]);
    let free = glsl(shader.free_textures().unwrap().unwrap());
    assert!(free.contains("texture ( a") && !free.contains("texture ( b"), "{free}");
    assert!(glsl(shader.flat().unwrap()).contains("fips_main();"));
    assert_eq!(shader.effects(), Effects { discards: true, ..Effects::default() });
}

#[test]
fn every_way_to_feed_a_discard_is_seen() {
    for code in [
        "void main() { float x = 0.0; if (f(u) > 0.0) x = 1.0; if (x > 0.5) discard; }",
        "void main() { if (f(u) > 0.0) return; discard; }",
        "bool is() { if (f(u) > 0.0) return true; return false; } void main() { if (is()) discard; }",
        "float x; void set() { x = f(u); } void main() { set(); if (x > 0.0) discard; }",
        "void set(float v, out float x) { x = v; } void main() { float x; set(f(u), x); if (x > 0.0) discard; }",
        "void main() { float x = 0.0, y = 0.0; for (int i = 0; i < 4; i++) { if (y > 0.0) discard; y = x; x = f(u); } }",
        "void main() { int n = 0; for (int i = 0; i < 4; i++) { if (f(u) > 0.0) break; n++; } if (n > 2) discard; }",
        "void main() { int n = 0; for (int i = 0; i < 4; i++) { if (f(u) > 0.0) continue; n++; } if (n > 2) discard; }",
        "void main() { for (int i = 0; i < 4; i++) { if (i > 2) discard; if (f(u) > 0.0) break; } }",
        "void main() { float x = 0.0; switch (int(f(u))) { case 0: break; default: x = 1.0; } if (x > 0.5) discard; }",
        "void main() { float x[2] = float[](0.0, 0.0); x[int(f(u))] = 1.0; if (x[1] > 0.5) discard; }",
        "void main() { float x; modf(f(u), x); if (x > 0.5) discard; }",
        "void main() { float x = 0.0; f(u) > 0.0 && (x = 1.0) > 0.0; if (x > 0.5) discard; }",
        "void main() { vec2 v = mat2(u) * vec2(f(u), 0.0); if (v.y > 0.5) discard; }",
        "struct S { float p, q; }; void main() { S s = S(1.0, f(u)); if (s.q > 0.5) discard; }",
        "float x = f(u); void main() { if (x > 0.5) discard; }",
        "void main() { colour.a = f(u); if (colour.a > 0.5) discard; }",
    ] {
        let shader = parse(Fragment, code);
        let site = shader.sites().iter().position(|site| site.name == "f()").expect(code);
        assert_eq!(shader.without(site), Err("it decides which pixels are discarded".into()), "{code}");
    }
}

#[test]
fn depth_position_addresses_and_barriers_are_kept() {
    let depth = parse(Fragment, "void main() { gl_FragDepth = f(u); colour = vec4(g(u)); }");
    check_refused(&depth, &[("f()", "depth")]);
    assert!(depth.effects().writes_depth);
    let vertex = parse(Vertex, "void main() { gl_Position = vec4(f(u)); colour = vec4(g(u)); }");
    check_refused(&vertex, &[("f()", "covered")]);
    assert!(vertex.flat().is_err());

    let image = "writeonly uniform image2D to; void main() { imageStore(to, ivec2(f(u)), vec4(g(u))); }";
    check_refused(&parse(Compute, image), &[("f()", "stored")]);
    check_refused(&parse(Fragment, image), &[("f()", "stored"), ("g()", "stored")]);
    assert_eq!(parse(Compute, image).effects(), Effects { stores_images: true, ..Effects::default() });
    let shared = parse(
        Compute,
        "shared float s[8]; buffer B { float all[]; }; void wait() { barrier(); }\n\
         void main() { s[gl_LocalInvocationIndex] = f(u); wait(); all[int(s[0])] = g(u); }",
    );
    check_refused(&shared, &[("f()", "stored"), ("wait()", "barrier")]);
    assert_eq!(shared.effects(), Effects { stores_buffers: true, ..Effects::default() });
}

#[test]
fn what_steers_a_loop_or_a_slow_branch_is_refused() {
    let code = "void main() { float x = 0.0; while (true) { x += f(x); if (x > 9.0) break; } colour = vec4(x); }";
    assert_eq!(outline(&parse(Fragment, code), None), "while loop in main() [f()!]");
    let code = "void main() { if (f(u) > 0.7) for (int i = 0; i < 90; i++) colour += g(colour.x); }";
    check_refused(&parse(Fragment, code), &[("f()", "slower code")]);
}

#[test]
fn a_varying_that_the_next_stage_tests_is_kept() {
    let code = "#version 330\nout float p, q; in float x; float f() { return sin(x); } float g() { return cos(x); }\n\
        void main() { p = f(); q = g(); gl_Position = vec4(x); }";
    let next = "#version 330\nin float p, q; out vec4 c; void main() { if (p < gl_FragCoord.x) discard; c = vec4(q); }";
    let mut vertex = Shader::parse(code, Vertex, DESKTOP).unwrap();
    vertex.precede(Shader::parse(next, Fragment, DESKTOP).ok().as_ref());
    check_refused(&vertex, &[("f()", "next stage")]);
    vertex.precede(None);
    check_refused(&vertex, &[("f()", "next stage"), ("g()", "next stage")]);
}

#[test]
fn a_stand_in_uses_what_its_site_read_and_nothing_that_is_unset() {
    let shader = parse(
        Fragment,
        "void main() { vec2 p = uv * u; float sum = 0.0, last;\nfor (int k = 0; k < 2; k++)\n\
         do { last = sin(p.y); sum += last; } while (sum < 4.0);\ncolour = vec4(sum, last, p); }",
    );
    let text = variant(&shader, "do loop in main()");
    assert!(text.contains("fips_nothing(float(p.y) + float(sum));\nsum = sum + ("), "{text}");
    assert!(text.contains("last = float(fips_none.x + ") && !text.contains("p.x ="), "{text}");
    assert!(glsl(shader.flat().unwrap()).contains("fips_nothing(float(uv.x) + float(uv.y))"));
}

#[test]
fn a_guess_at_the_drivers_macros_is_checked_by_the_driver() {
    let code = "#ifdef GL_FRAGMENT_PRECISION_HIGH\nprecision highp float;\n#else\nprecision mediump float;\n#endif\n\
        void main() { gl_FragColor = vec4(1.0); }";
    let text = Shader::parse(code, Fragment, Driver { is_es: true, ..DESKTOP }).unwrap().unchanged();
    assert!(
        text.starts_with("#ifndef GL_FRAGMENT_PRECISION_HIGH\n#error") && text.contains("precision highp"),
        "{text}"
    );
}

#[test]
fn what_cannot_be_followed_is_refused_with_its_reason() {
    let doubling: String = (0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    let calls: String = (0..40).map(|n| format!("float c{}() {{ return c{n}() + c{n}(); }}\n", n + 1)).collect();
    let large: String = (0..200).map(|n| format!("mat4 m{n}[16];")).collect();
    for (code, reason) in [
        ("void main() {\n colour = ; }".into(), "at line 4, `;` was not expected"),
        ("void other();\nvoid main() { other(); }".into(), "other() is defined in another shader"),
        ("subroutine void S(); void main() {}".into(), "subroutines"),
        ("void main() { main(); }".into(), "calls itself"),
        (String::new(), "no main()"),
        (doubling + "M40", "million tokens"),
        (format!("{large} float c0() {{ return u; }}\n{calls} void main() {{ colour.x = c40(); }}"), "too large"),
        (format!("void main() {{ colour.x = {}u; }}", "u + ".repeat(2_100)), "nested too deeply"),
    ] {
        let found = Shader::parse(&format!("{HEAD}{code}"), Fragment, DESKTOP).err().unwrap_or_default();
        assert!(found.contains(reason), "{found} for {reason}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn damaged_code_gives_sites_or_a_reason(changes in prop::collection::vec((0..500usize, 0..500usize), 1..3)) {
        let code = "struct S { vec2 p; float q[2]; }; uniform sampler2D t; varying vec2 uv; \
            S f(inout S s, mat2 m) { for (int i = 0; i < 2; i++) { if (s.q[i] > 0.5) return s; s.p *= m; } return s; } \
            void main() { S s; s.p = texture2D(t, uv).xy; gl_FragColor.xy = f(s, mat2(1.0)).p; }";
        let mut words: Vec<&str> = tokens::split(code).collect();
        let (names, count): (Vec<usize>, _) = ((0..words.len()).filter(|&at| words[at].len() > 1 || words[at] > "]").collect(), words.len());
        for (to, from) in changes {
            words[names[to % names.len()]] = words[from % count];
        }
        match Shader::parse(&words.join(" "), Fragment, DESKTOP) {
            Ok(shader) => prop_assert!(!outline(&shader, None).contains("[]")),
            Err(reason) => prop_assert!(!reason.contains("parser failed")),
        }
    }
}
