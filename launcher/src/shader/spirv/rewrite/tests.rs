//! These compile their shaders with glslang, and check every variant with `spirv-val`.

use std::path::{Path, PathBuf};
use std::process::Command;

use fips_shim::wire::Stage::{self, Compute, Fragment, Vertex};
use fips_shim::wire::spirv::{Choices, OP_ENTRY_POINT, instructions, stage_of, string};
use proptest::prelude::*;
use rspirv::spirv::Op;

use super::*;
use crate::shader::spirv::specialise;

const HEAD: &str = "#version 460\n#extension GL_EXT_buffer_reference : enable\n#extension GL_EXT_nonuniform_qualifier : enable\n\
    layout(binding = 0) uniform sampler2D a; layout(binding = 1) uniform sampler2D b; layout(binding = 2) uniform U { float u; int n; };\n\
    float f(float x) { return sin(x) * cos(x); } float g(float x) { return cos(x) * exp(x); }\n";
const PIXEL: &str = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 colour;\n";
const KERNEL: &str = "layout(local_size_x = 8) in; layout(binding = 3) buffer B { uint count; float data[]; };\n\
    layout(binding = 4, rgba8) uniform image2D image; uint id = gl_GlobalInvocationID.x;\n";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/shaders").join(name)
}

/// `steps` are the options of glslang, and then those of `spirv-opt`, if it is to run.
fn build(name: &str, text: &str, steps: &[&str]) -> Module {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let tools = [format!("glslangValidator -V {name}"), "spirv-opt out.spv".into()];
    for (tool, options) in tools.iter().zip(steps) {
        let words = Vec::from_iter(tool.split(' ').chain(options.split_whitespace()).chain(["-o", "out.spv"]));
        let output = Command::new(words[0]).args(&words[1..]).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
    Module::of(&std::fs::read(folder.path().join("out.spv")).unwrap())
}

fn module(stage: Stage, code: &str, steps: &[&str]) -> Module {
    let (name, own) = match stage {
        Fragment => ("a.frag", PIXEL),
        Compute => ("a.comp", KERNEL),
        _ => ("a.vert", ""),
    };
    build(name, &[HEAD, own, code].concat(), steps)
}

fn parsed(module: &Module, stage: Stage, files: &[(String, String)]) -> Shader {
    let mut shader = Shader::parse(module, stage).unwrap();
    shader.find_sites(module, files);
    shader
}

fn words(code: experiments::Code) -> Module {
    let experiments::Code::Spirv(words) = code else { panic!("it is not SPIR-V") };
    Module(words)
}

fn count(module: &Module, op: Op) -> usize {
    instructions(&module.0).filter(|each| each.opcode == op as u16).count()
}

/// All that can be made, each with its name.
fn variants(shader: &Shader) -> Vec<(&str, Module)> {
    let whole = [("flat", shader.flat().ok()), ("free", shader.free_textures().ok().flatten())];
    let sites = (0..).zip(shader.sites()).map(|(index, site)| (&*site.name, shader.without(index).ok()));
    let made = whole.into_iter().chain(sites).filter_map(|(name, code)| Some((name, words(code?))));
    made.chain(shader.unchanged().ok().map(|module| ("unchanged", module))).collect()
}

/// The sites as a tree, with a word of the reason after those that are refused. Every variant must be valid.
#[track_caller]
fn outline(module: &Module, shader: &Shader) -> String {
    fn below(shader: &Shader, site: Option<usize>) -> String {
        let one = |site: usize| {
            let (inside, refusal) = (below(shader, Some(site)), shader.without(site).err());
            let mark = refusal.map_or(String::new(), |reason| format!("!{}", reason.rsplit(' ').next().unwrap()));
            format!(
                "{}{mark}{}",
                shader.sites()[site].name,
                if inside.is_empty() { inside } else { format!(" [{inside}]") }
            )
        };
        Vec::from_iter(shader.inside(site).into_iter().map(one)).join(", ")
    }
    for (name, variant) in variants(shader) {
        assert_eq!(variant.validate(module), Ok(()), "{name}");
    }
    below(shader, None)
}

#[track_caller]
fn check(stage: Stage, code: &str, [plain, optimised]: [&str; 2]) {
    for (steps, expected) in [(&[""][..], plain), (&["--target-env vulkan1.2", "-O"], optimised)] {
        let module = module(stage, code, steps);
        assert_eq!(outline(&module, &parsed(&module, stage, &[])), expected, "{code}");
    }
}

/// Each site's name, and its lines in the user's file.
fn origins(shader: &Shader, file: &str) -> Vec<String> {
    let origin =
        |site: &Site| Some(format!("{} {:?}", site.name, site.origin.clone().filter(|origin| origin.0 == file)?.1));
    let mut all = Vec::from_iter(shader.sites().iter().filter_map(origin));
    all.sort();
    all
}

const WAVES: [&str; 5] = [
    "foam() 14..=20",
    "for loop in foam() 16..=18",
    "for loop in ripple() 8..=10",
    "ripple() 6..=12",
    "texture(depths) 23..=23",
];

#[test]
fn each_compilers_sites_have_the_lines_of_the_users_file() {
    let text = std::fs::read_to_string(fixture("waves.frag")).unwrap();
    let (inlined, files) = ([WAVES[1], WAVES[2], WAVES[4]], [("waves.frag".to_owned(), text.clone())]);
    for (steps, files, expected) in [
        (&["-g"][..], &[][..], &WAVES[..]),
        (&["-gVS"], &[], &WAVES),
        (&["-g", "-O"], &[], &inlined),
        (&[""], &files, &WAVES),
        (&["", "-O"], &files, &inlined),
        (&["-g0", "-O"], &files, &inlined[..2]),
        (&["-g0"], &files, &WAVES[..4]),
        (&[""], &[], &[]),
    ] {
        let module = build("waves.frag", &text, steps);
        let shader = parsed(&module, Fragment, files);
        outline(&module, &shader);
        assert_eq!(origins(&shader, "waves.frag"), expected, "{steps:?}");
    }
    for (file, built) in [("waves.slang", "waves-slang.spv"), ("waves.wgsl", "waves-naga.spv")] {
        let module = Module::of(&std::fs::read(fixture(built)).unwrap());
        let shader = parsed(&module, Fragment, &[]);
        assert_eq!(
            outline(&module, &shader),
            "ripple() [for loop in ripple()], foam() [for loop in foam()], texture(depths)"
        );
        assert_eq!(origins(&shader, file), WAVES, "{file}");
    }
}

#[test]
fn a_function_with_no_name_gets_one_only_where_the_calls_agree() {
    let code = "float h(float x, float y) { return tan(x) * y; }\nvoid main() { colour = vec4(g(f(uv.x)), h(u, uv.y), f(u), 1); }";
    let (own, text) = (module(Fragment, code, &["-g0"]), [HEAD, PIXEL, code].concat());
    let names = |text: String| {
        let code = Code::read(&own).unwrap();
        let names = matching::Files::new(&code, &[("a.frag".into(), text)]).function_names();
        // Their ids are in the order of their definitions.
        Vec::from_iter(std::collections::BTreeMap::from_iter(names).into_values())
    };
    assert_eq!(names(text.clone()), ["f", "g", "h"]);
    assert_eq!(names(text.replace("f(u), 1", "u, 1")), ["h"]);
    assert_eq!(names(text.replace("f(u), 1", "g(u), 1")), ["h"]);
}

#[test]
fn without_source_the_lines_are_those_of_the_decompiled_code() {
    for steps in [&[""][..], &["-g0", "-O"]] {
        let module = build("waves.frag", &std::fs::read_to_string(fixture("waves.frag")).unwrap(), steps);
        let (shader, text) = (parsed(&module, Fragment, &[]), module.read(crate::shader::spirv::Reading::Decompiled).0);
        let lines = Vec::from_iter(text.lines().map(str::trim));
        let mut found = Vec::from_iter(shader.sites().iter().map(|site| {
            let own = &lines[site.lines.start() - 1..*site.lines.end()];
            let has = |word: &str| own.iter().any(|line| line.contains(word));
            assert!(own.len() == 1 || own[1] == "{" && own[own.len() - 1] == "}", "{site:?}\n{text}");
            (own[0].starts_with("for ("), has("sin("), has("cos("), has("texture("))
        }));
        found.sort();
        found.retain(|site| site.0 || site.3);
        assert_eq!(
            found,
            [(false, false, false, true), (true, false, true, false), (true, true, false, false)],
            "{text}"
        );
    }
}

#[test]
fn a_variant_lacks_its_site_and_keeps_what_fed_it() {
    let code = "void main() { vec2 at = texture(a, uv).xy; float s = at.y; for (int i = 0; i < n; i++) s += tan(at.x + s);\n\
        colour = texture(b, vec2(s)); }";
    for steps in [&[""][..], &["", "-O"]] {
        let shader = parsed(&module(Fragment, code, steps), Fragment, &[]);
        // What a driver's compiler would leave.
        let left = |(name, variant): (&str, Module)| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, variant.bytes()).unwrap();
            let optimised = Module::of(
                &Command::new("spirv-opt").args(["-O", "-o", "-"]).arg(file.path()).output().unwrap().stdout,
            );
            format!("{name}: {} {}", count(&optimised, Op::LoopMerge), count(&optimised, Op::ImageSampleImplicitLod))
        };
        let found = Vec::from_iter(variants(&shader).into_iter().map(left));
        assert_eq!(
            found,
            ["flat: 0 0", "free: 1 0", "loop in main(): 0 2", "texture(a): 1 1", "texture(b): 1 1", "unchanged: 1 2"]
        );
    }
}

#[test]
fn what_decides_discard_or_depth_stays_and_the_rest_of_the_colour_does_not() {
    let code = "void main() { vec4 c = texture(a, uv); c.rgb = texture(b, uv).rgb * f(c.r); if (c.a < 0.5) discard; colour = c; }";
    check(Fragment, code, ["texture(a)!discarded, texture(b), f()", "texture(a)!discarded, texture(b)"]);
    let code = "float r; void main() { r = f(uv.x); gl_FragDepth = r; r = g(uv.y); colour = vec4(r); }";
    check(Fragment, code, ["f()!written, g()", ""]);
    let code = "layout(constant_id = 0) const int MODE = 2;\nbool tests() { return (MODE & 1) != 0; }\n\
        void main() { colour = texture(a, uv); if (tests() && colour.a < texture(b, uv).x) discard; }";
    check(Fragment, code, ["texture(a)"; 2]);
}

#[test]
fn what_decides_whether_a_loop_ends_stays() {
    let code = "void main() { float t = uv.x; while (t < u) t += abs(texture(a, vec2(t)).x); colour = vec4(t); }";
    check(Fragment, code, ["loop in main() [texture(a)!runs]"; 2]);
    let code = "void main() { float t = uv.x; for (int i = 0; i < 9; i++) { t += texture(a, vec2(t)).x; if (t > u) break; } colour = vec4(t); }";
    check(Fragment, code, ["loop in main() [texture(a)]"; 2]);
    let code =
        "void main() { int m = int(texture(a, uv).x); for (int i = 0; i < m; i++) colour += texture(b, uv * i); }";
    check(Fragment, code, ["loop in main() [texture(b)], texture(a)!runs"; 2]);
}

#[test]
fn branches_and_early_returns_are_replaced_whole() {
    let code = "float h(inout vec2 p) { for (int i = 0; i < n; i++) { p += sin(p); if (p.x > u) return p.y; } return 0.0; }\n\
        void main() { vec2 p = uv; colour = vec4(h(p)); if (p.x > u) colour *= exp(colour) * log(colour) * p.y; else colour.x = tan(p.x); }";
    check(Fragment, code, ["h(), branch in main()", "loop in main(), branch in main()"]);
}

#[test]
fn what_decides_a_position_or_the_next_stages_discard_stays() {
    let code = "layout(location = 0) in vec4 p; layout(location = 0) out vec2 uv; layout(location = 1) out float shade;\n\
        void main() { gl_Position = p * f(p.x); uv = textureLod(a, p.xy, 0).xy; shade = g(p.y); }";
    let next = "layout(location = 1) in float shade; void main() { if (uv.x > u) discard; colour = vec4(shade); }";
    let own = module(Vertex, code, &[""]);
    let mut shader = parsed(&own, Vertex, &[]);
    shader.precede(Some(&parsed(&module(Fragment, next, &[""]), Fragment, &[])));
    assert_eq!(outline(&own, &shader), "texture(a)!pixels, f()!covered, g()");
}

#[test]
fn what_decides_an_address_stays_and_a_stored_value_does_not() {
    let code = "shared float tile[8];\nvoid main() { tile[id % 8] = textureLod(a, vec2(id), 0).x; barrier(); float s = 0.0;\n\
        for (int i = 0; i < n; i++) s += tile[i]; data[int(textureLod(b, vec2(id), 0).x)] = s; }";
    check(Compute, code, ["loop in main(), texture(a), texture(b)!where"; 2]);
    let code = "layout(binding = 3) uniform sampler2D all[];\nvoid main() { colour = texture(all[int(texture(a, uv).x)], uv); }";
    check(Fragment, code, ["texture(all), texture(a)!read"; 2]);
}

#[test]
fn no_store_to_an_image_or_a_buffer_is_left_unguarded() {
    let code = "void main() { uint at; do { at = atomicAdd(count, 1); data[at] = f(u); } while (at < n); imageStore(image, ivec2(id), vec4(u)); }";
    for steps in [&[""][..], &["--target-env vulkan1.2", "-O"]] {
        let own = module(Compute, code, steps);
        assert!(stores(&own));
        assert!(Shader::parse(&own, Compute).unwrap().unchanged().unwrap_err().contains("depends on what it stores"));
        let own = module(Compute, &code.replace("at < n", "++id < n"), steps);
        let shader = parsed(&own, Compute, &[]);
        outline(&own, &shader);
        let code = Code::read(&shader.unchanged().unwrap()).unwrap();
        let stores =
            (code.declarations..code.insts.len()).filter(|&at| stores::is_lasting_store(&code, &code.insts[at]));
        let around =
            Vec::from_iter(stores.map(|at| [at - 4, at - 3, at - 2, at - 1, at + 1].map(|at| code.insts[at].op)));
        assert_eq!(around, [[Op::FOrdLessThan, Op::SelectionMerge, Op::BranchConditional, Op::Label, Op::Branch]; 3]);
    }
    let waits = module(Compute, "void main() { while (atomicOr(count, 0) < id); count = id + 1; }", &[""]);
    assert!(without_stores(waits, Compute).is_err());
    let pointer = "layout(buffer_reference) buffer P { float x; }; layout(push_constant) uniform C { P p; };\n";
    assert!(stores(&module(Fragment, &format!("{pointer}void main() {{ p.x = u; }}"), &[""])));
    assert!(!stores(&module(Fragment, &format!("{pointer}void main() {{ colour = vec4(p.x); }}"), &[""])));
}

#[test]
fn a_module_that_asks_for_more_than_the_games_own_does_not_fit() {
    let code = "layout(push_constant) uniform C { vec4 tint; }; void main() { colour = tint * u * texture(a, uv); }";
    let (text, own) =
        ([HEAD, PIXEL, code].concat(), module(Fragment, code, &["-g0 -e shade --source-entrypoint main"]));
    for (old, new, fault) in [
        ("tint * u", "vec4(1)", ""),
        ("texture(a", "texture(b", "it uses `b` (set 0, binding 1), and"),
        ("sampler2D a", "isampler2D a", "`a` (set 0, binding 0) has another type"),
        ("vec4 tint;", "vec4 more, tint;", "`C` (push constants) covers bytes 0 to 32"),
        ("int n;", "int n; vec4 more;", "`U` (set 0, binding 2) covers bytes 0 to 32"),
        ("(location = 0) in", "(location = 3) in", "it has `uv` (the input at location 3)"),
        ("out vec4 colour", "out vec4 other; vec4 colour", ""),
        ("layout(location = 0) out vec4 colour", "vec4 colour", "it lacks the output at location 0"),
        ("* u *", "* float(double(u) / n) *", "it needs Float64"),
    ] {
        match fit_to(&build("a.frag", &text.replace(old, new), &["-g"]), &own, Fragment) {
            Ok(fitted) => {
                assert!(fault.is_empty() && fitted.entry_names() == ["shade"] && fitted.validate(&own).is_ok(), "{new}")
            }
            Err(cause) => assert!(!fault.is_empty() && cause.starts_with(fault), "{new}: {cause}"),
        }
    }
    let mut broken = own.clone();
    let product = instructions(&own.0).find(|each| each.opcode == Op::FMul as u16).unwrap().at;
    broken.0[product] = broken.0[product] & !0xffff | Op::IMul as u32;
    assert!(matches!(broken.validate(&own), Err(Fault::Unfit(cause)) if cause.starts_with("spirv-val rejects it: ")));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_damaged_module_is_refused_or_rewritten_without_a_panic(damage in prop::collection::vec((0..4_000usize, 0..120u32), 1..4)) {
        static WHOLE: std::sync::LazyLock<Module> = std::sync::LazyLock::new(|| {
            build("waves.frag", &std::fs::read_to_string(fixture("waves.frag")).unwrap(), &["-g"])
        });
        let mut module = WHOLE.clone();
        let code = instructions(&WHOLE.0).find(|each| each.opcode == Op::TypeVoid as u16).unwrap().at;
        for (at, word) in damage {
            let at = code + at % (module.0.len() - code);
            module.0[at] = module.0[at] & !0xffff | word;
        }
        if let Ok(mut shader) = Shader::parse(&module, Fragment) {
            shader.find_sites(&module, &[]);
            prop_assert!(variants(&shader).iter().all(|variant| instructions(&variant.1.0).count() > 0));
        }
        let _ = fit_to(&module, &WHOLE, Fragment);
    }
}

/// `FIPS_MODULES=FOLDER cargo test --bin fips every_variant -- --ignored --nocapture`
#[test]
#[ignore = "it needs a folder of modules"]
fn every_variant_of_every_valid_module_in_a_folder_is_valid() {
    let files = walkdir::WalkDir::new(std::env::var("FIPS_MODULES").unwrap()).sort_by_file_name().into_iter().flatten();
    let (mut counts, mut faults) = (std::collections::BTreeMap::<String, usize>::new(), 0);
    let mut tally = |what: &str| *counts.entry(what.to_owned()).or_default() += 1;
    for file in files.filter(|file| file.path().extension().is_some_and(|ending| ending == "spv")) {
        let whole = Module::of(&std::fs::read(file.path()).unwrap());
        for (stage, entry) in
            whole.all(OP_ENTRY_POINT).filter_map(|entry| Some((stage_of(entry[0])?, string(&entry[2..]))))
        {
            let module =
                Module::of(&specialise(&whole.bytes(), stage, &Choices { entry_point: entry, constants: Vec::new() }));
            let mut shader = match Shader::parse(&module, stage) {
                Ok(shader) if shader.code.write(&shader.code.insts).validate(&module).is_ok() => shader,
                Ok(_) if module.validate(&module).is_ok() => panic!("{} is no longer valid", file.path().display()),
                other => {
                    tally(&format!("not used: {}", other.err().unwrap_or("spirv-val rejects the original".into())));
                    continue;
                }
            };
            shader.find_sites(&module, &[]);
            tally("entry points");
            fit_to(&module, &module, stage).err().inspect(|cause| tally(&format!("does not fit itself: {cause}")));
            for (index, site) in shader.sites().iter().enumerate() {
                tally(
                    &shader
                        .without(index)
                        .map_or_else(|reason| format!("refused: {reason}"), |_| format!("{:?} sites", site.kind)),
                );
                (site.lines == (1..=1)).then(|| tally("sites with no lines"));
            }
            for (name, variant) in
                variants(&shader).into_iter().filter(|variant| variant.0 != "unchanged" || stores(&module))
            {
                tally("variants");
                if let Err(fault) = variant.validate(&module) {
                    println!("{} {name}: {fault:?}", file.path().display());
                    faults += 1;
                }
            }
        }
    }
    println!("{counts:#?}");
    assert!(faults == 0 && counts.contains_key("variants"), "{faults} are not valid");
}
