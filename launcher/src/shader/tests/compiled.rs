use std::collections::HashSet;
use std::process::Command;

use proptest::prelude::*;

use super::{DESKTOP, describer, describer_in, folder};
use crate::shader::spirv::Module;
use crate::shader::spirv::tests::{imports_first, kernel};
use crate::shader::{Describer, Description, ShaderFile, Unlabelled, labels};

const NOISE: &str = "float noise(vec2 at) { return fract(sin(dot(at, vec2(12.9898, 78.233))) * 43758.5); }\n";
const SEA: &str = "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"noise.glsl\"\n\
    layout(location = 0) in vec2 uv;\nlayout(location = 0) out vec4 colour;\nlayout(binding = 1) uniform sampler2D foam;\n\
    void main() {\n  float height = noise(uv * 2.5e-1) * (1.0 / 3.0);\n#ifdef DEEP\n  height = exp(height);\n#endif\n  \
    colour = texture(foam, uv) * height;\n}\n";
const LAYOUT: &str = "#version 450\nlayout(location = 0) in vec4 corner;\nlayout(location = 1) in vec4 weights;\n\
    layout(binding = 0) uniform Camera { mat4 view; } camera;\n";
const GLOW: &str = "struct In { [[vk::location(0)]] float2 uv : TEXCOORD0; };\n[[vk::binding(0)]] cbuffer Glow { float power; };\n\
    [shader(\"fragment\")]\nfloat4 glow(In input) : SV_Target { return pow(saturate(length(input.uv) * 0.7f), power); }\n\
    [shader(\"fragment\")]\nfloat4 dim(In input) : SV_Target { return lerp(0.3f, power, frac(input.uv.x)); }\n";

/// `name` gives the stage.
fn compiled(name: &str, text: &str, options: &[&str]) -> Vec<u8> {
    let folder = folder(&[(name, text), ("noise.glsl", NOISE)]);
    let mut glslang = Command::new("glslangValidator");
    let output = glslang.current_dir(&folder).args(["-V", "-o", "out"]).args(options).arg(name).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    std::fs::read(folder.path().join("out")).unwrap()
}

fn describe(describer: &mut Describer, stages: &[(&str, &[u8])]) -> Description {
    let file = |(stage, code): &(&str, &[u8])| ShaderFile::new(&format!("shaders/p-0.{stage}.spv"), Some(code));
    describer.describe(&Vec::from_iter(stages.iter().map(file)), DESKTOP)
}

fn file_of(code: &[u8], files: &[(&str, &str)]) -> Option<String> {
    let folder = folder(&[files, &[("noise.glsl", NOISE)]].concat());
    describe(&mut describer_in(&folder), &[("fragment", code)]).stem
}

#[test]
fn glsl_is_found_among_its_likes_with_names_or_without_and_the_key_stays() {
    let likes = [SEA.replace("2.5e-1", "0.75"), SEA.replace("* height", "* sqrt(height)"), SEA.replace("= 1)", "= 2)")];
    let likes = [("a.frag", &*likes[0]), ("b.frag", &likes[1]), ("c.frag", &likes[2])];
    for options in [&[][..], &["-g0"], &["-DDEEP"], &["-e", "sea", "--source-entrypoint", "main"]] {
        let code = compiled("sea.frag", SEA, options);
        let files = [&likes[..], &[("sea.frag", SEA), ("noise.glsl", NOISE)]].concat();
        let [found, plain] =
            [describer(&files), Describer::default()].map(|mut each| describe(&mut each, &[("fragment", &code)]));
        assert_eq!(found.files, ["sea.frag"], "{options:?}");
        assert_eq!((found.key_stem, found.variant), (None, plain.variant));
    }
}

#[test]
fn a_file_that_lacks_a_name_an_operation_or_a_constant_is_no_match() {
    let code = compiled("sea.frag", SEA, &[]);
    for (old, new) in [("foam", "spray"), ("texture(foam, uv)", "texelFetch(foam, ivec2(uv), 0)"), ("2.5e-1", "0.77")] {
        assert_eq!(file_of(&code, &[("lava.frag", &SEA.replace(old, new))]), None, "{new}");
    }
    assert_eq!(file_of(&code, &[("sea.vert", SEA)]), None);
}

#[test]
fn the_file_that_holds_main_is_named_though_another_includes_it() {
    let head = "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"noise.glsl\"\n";
    let body = "layout(location = 0) out vec4 colour;\nvoid main() { colour = vec4(noise(gl_FragCoord.xy) * GAIN); }\n";
    let header = "#define GAIN 1.7\nfloat unused = ceil(GAIN * 3.3);\n";
    let stub = format!("{head}#include \"gain.h\"\n#include \"body.glsl\"\n");
    let code = compiled("a.frag", &[head, header, body].concat(), &[]);
    assert_eq!(
        file_of(&code, &[("bright.frag", &stub), ("gain.h", header), ("body.glsl", body)]).unwrap(),
        "body.glsl"
    );
}

#[test]
fn debug_information_does_not_hide_a_file_that_the_engine_has_added_to() {
    let own = "void main() { colour = vec4(sin(gl_FragCoord.x * 0.7), cos(gl_FragCoord.y * 1.9), pow(time, 2.5), 1); }";
    let built = |body: &str| format!("#version 450\nlayout(location = 0) out vec4 colour;\n{body}\n");
    let text = built(&format!("layout(push_constant) uniform Engine {{ float time, spare; }};\n{own}"));
    let code = compiled("sea.frag", &text, &["-g"]);
    let found = describe(&mut describer(&[("fx/sea.frag", &built(own))]), &[("fragment", &code)]);
    assert_eq!(found.files, ["fx/sea.frag"]);
}

#[test]
fn twins_are_told_apart_only_by_another_stage_or_a_compiled_copy() {
    let vertex = format!("{LAYOUT}void main() {{ gl_Position = camera.view * corner; }}");
    let (code, first) = (compiled("a.frag", SEA, &[]), compiled("a.vert", &vertex, &[]));
    let files = [("a.frag", SEA), ("b.frag", SEA), ("b.vert", &vertex), ("noise.glsl", NOISE)];
    assert_eq!(describe(&mut describer(&files), &[("fragment", &code)]).rivals, ["a.frag", "b.frag"]);
    assert_eq!(
        describe(&mut describer(&files), &[("vertex", &first), ("fragment", &code)]).files,
        ["b.frag", "b.vert"]
    );

    let folder = folder(&files);
    std::fs::write(folder.path().join("a.frag.spv"), &code).unwrap();
    assert_eq!(describe(&mut describer_in(&folder), &[("fragment", &code)]).files, ["a.frag"]);
}

#[test]
fn hlsl_and_slang_are_found_by_their_entry_points() {
    let code = compiled("a.frag", GLOW, &["-D", "-e", "glow"]);
    let other = GLOW.replace("glow(", "bloom(").replace("dim(", "glow(");
    assert_eq!(
        file_of(&code, &[("glow.hlsl", GLOW), ("other.hlsl", &other), ("port.slang", GLOW)]).unwrap(),
        "glow.hlsl"
    );
    // What Slang would make of it: the entry point is `main`, and there may be no names.
    let mut module = Module::of(&compiled("a.frag", GLOW, &["-D", "-g0", "-e", "main", "--source-entrypoint", "glow"]));
    module.0[2] = 40 << 16;
    let other = GLOW.replace("pow(", "max(");
    let files = [("glow.hlsl", GLOW), ("other.slang", &other), ("port.slang", GLOW)];
    assert_eq!(file_of(&module.bytes(), &files).unwrap(), "port.slang");
}

#[test]
fn wgsl_is_found_with_no_names_also_as_a_template() {
    let water = include_str!("../../../../tests/fixtures/shaders/water.wgsl");
    let code = include_bytes!("../../../../tests/fixtures/shaders/water.spv");
    let template = water.replace("@group(0) @binding(3) var<uniform> time: f32;", "{{ bindings }}\n$$ set gain = 0.25");
    let template = template
        .replace("* 0.25)", "* {{ gain }})")
        .replace("{ return sin", "{\n$$ if calm\nreturn 0.1;\n$$ endif\nreturn sin");
    let others = [water.replace("cos", "tan"), water.replace("fs_main", "shade")];
    for own in [water, &template] {
        assert_eq!(
            file_of(code, &[("lava.wgsl", &others[0]), ("mud.wgsl", &others[1]), ("water.wgsl", own)]).unwrap(),
            "water.wgsl"
        );
    }
}

#[test]
fn siblings_are_told_apart_by_a_file_a_variable_a_pass_or_a_constant() {
    let vertex = |value: &str| format!("{LAYOUT}void main() {{ gl_Position = camera.view * {value}; }}");
    let sea = compiled("sea.frag", SEA, &[]);
    let label = |mut describer: Describer, values: [&str; 2], pass: Option<&str>| {
        let mut both = values.map(|value| {
            describe(&mut describer, &[("vertex", &compiled("a.vert", &vertex(value), &[])), ("fragment", &sea)])
        });
        describer.set_pass(&mut both[1], pass);
        let labels =
            labels(&both.each_ref().map(|found| Unlabelled::new("p-0123456789ab", found, "")), &HashSet::new());
        assert!(!labels.concat().contains('#'), "{labels:?}");
        labels[1].clone()
    };
    let (skinned, scaled) = (["corner", "corner * weights"], ["corner * 0.5", "corner * 0.7"]);
    let files = [
        ("sea.frag", SEA),
        ("noise.glsl", NOISE),
        ("still.vert", &vertex(skinned[0])),
        ("skinned.vert", &vertex("corner * weights")),
    ];
    assert_eq!(label(describer(&files), skinned, None), "sea.frag [skinned.vert]");
    assert!(label(Describer::default(), skinned, Some("shadows")).contains("uses weights"));
    assert!(label(Describer::default(), scaled, Some("shadows")).contains("in shadows"));
    assert!(label(Describer::default(), scaled, None).contains("0.7"));
}

#[test]
fn the_file_with_the_entry_point_names_a_module_and_the_first_keeps_its_key() {
    for module in imports_first() {
        let found = describe(&mut Describer::default(), &[("compute", &module.bytes())]);
        assert_eq!([found.stem.unwrap(), found.key_stem.unwrap()], ["erode.slang", "noise.slang"]);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_is_read_without_a_panic(text in
        r##"(\n(#|\$\$ )(define|if|else|endif|include|set) ?|[\n\\(){};=@<>\[\].,"é1 -]|1e|0x|fn |main|vec2|sin|const |layout|location|a){0,60}"##,
    ) {
        describe(&mut describer(&[("a.comp", &text), ("b.wgsl", &text)]), &[("compute", &kernel("main"))]);
    }
}
