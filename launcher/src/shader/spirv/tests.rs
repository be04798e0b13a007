use fips_shim::wire::Stage;
use fips_shim::wire::spirv::{Choices, OP_ENTRY_POINT, OP_STRING};
use proptest::prelude::*;

use super::{words_of as text, *};
use crate::shader::hints::LineRun;

fn module(instructions: &[(u16, Vec<u32>)]) -> Module {
    let words = instructions.iter().flat_map(|(opcode, operands)| {
        [(operands.len() as u32 + 1) << 16 | u32::from(*opcode)].into_iter().chain(operands.iter().copied())
    });
    Module([0x0723_0203, 0x1_0000, 0, 99, 0].into_iter().chain(words).collect())
}

/// A compute shader with one binding and a loop.
pub fn kernel(entry_point: &str) -> Vec<u8> {
    let entry_point = (OP_ENTRY_POINT, [vec![5, 1], text(entry_point)].concat());
    module(&[entry_point, (OP_DECORATE, vec![2, BINDING, 0]), (246, vec![3, 4, 0])]).bytes()
}

/// The path of the file that names it, and the files that are shown, each with its first line.
fn shown(module: &Module) -> (String, Vec<(String, String)>) {
    let (text, runs) = module.sources().joined();
    let first_line = |run: LineRun| (run.file, text.lines().nth(run.line - 1).unwrap().to_owned());
    (module.sources().own().path().unwrap().to_owned(), runs.into_iter().map(first_line).collect())
}

#[test]
fn a_source_in_several_parts_is_joined_and_its_includes_follow_it() {
    let found = module(&[
        (OP_STRING, [vec![1], text("/game/water.frag")].concat()),
        (OP_STRING, [vec![2], text("noise.glsl")].concat()),
        (OP_SOURCE, [vec![2, 450, 1], text("// OpModuleProcessed client vulkan100\n#line 1\nvoid ma")].concat()),
        (OP_SOURCE_CONTINUED, text("in() {}")),
        (OP_SOURCE, [vec![2, 450, 2], text("float noise;")].concat()),
    ]);
    let files = [("/game/water.frag", "void main() {}"), ("noise.glsl", "float noise;")];
    assert_eq!(shown(&found), ("/game/water.frag".into(), files.map(|(path, line)| (path.into(), line.into())).into()));
}

/// As Slang writes them. One marks its entry point, and the other only names it.
pub fn imports_first() -> [Module; 2] {
    let debug = |id: u32, rest: &[u32]| (OP_EXT_INST, [&[9, id, 8], rest].concat());
    let strings = ["noise.slang", "void churn() {}", "erode.slang", "void erode() { churn(); }"];
    let mut code = vec![(OP_EXT_INST_IMPORT, [vec![8], text("NonSemantic.Shader.DebugInfo.100")].concat())];
    code.extend((1..).zip(strings).map(|(id, string)| (OP_STRING, [vec![id], text(string)].concat())));
    code.extend([debug(11, &[35, 1, 2]), debug(12, &[35, 3, 4]), (246, vec![])]);
    let entry_point = |name| (OP_ENTRY_POINT, [vec![5, 7], text(name)].concat());
    let by_function = [entry_point("main"), debug(13, &[20, 0, 0, 12]), debug(14, &[107, 13])];
    [&by_function[..], &[entry_point("erode")]].map(|more| module(&[&code, more].concat()))
}

#[test]
fn the_file_with_the_entry_point_is_shown_first() {
    for found in imports_first() {
        assert_eq!(Vec::from_iter(shown(&found).1.iter().map(|file| &file.0)), ["erode.slang", "noise.slang"]);
    }
}

#[test]
fn instructions_that_rspirv_does_not_know_or_expect_cost_only_themselves() {
    let found = module(&[
        (OP_TYPE_FLOAT, vec![1, 32]),
        (4417, vec![2, 4]),
        (OP_SOURCE, vec![999, 1]),
        (65_000, vec![3, 16]),
        (43, vec![3, 4, 7]),
        (43, vec![1, 5, 0.25f32.to_bits()]),
        (54, vec![1, 6, 0, 1]),
        (65_001, vec![]),
        (253, vec![]),
    ]);
    let (text, note) = found.read(Reading::Disassembled);
    let lines = Vec::from_iter(text.lines().filter(|line| !line.is_empty() && !line.starts_with(';')));
    assert_eq!(lines[2..5], ["Op3 999 1", "Op65000 3 16", "Op43 3 4 7"], "{text}");
    assert!(lines[1].contains("Untyped") && lines[5].ends_with("0.25") && note.contains("as numbers"), "{text}");
    assert_eq!(lines[7..], ["Op65001", "OpReturn"]);
}

#[test]
fn dxvks_name_is_shortened() {
    let name = format!("FS_{}", "0123456789".repeat(4));
    assert_eq!(module(&[(OP_STRING, [vec![1], text(&name)].concat())]).dxvk_name().unwrap(), "FS_01234567");
}

#[test]
fn choices_become_the_defaults_and_the_only_entry_point() {
    let with = |entry_points: &[(u32, u32, &str)], switch: u16, steps: u32| {
        let entry_points =
            entry_points.iter().map(|&(model, id, name)| (OP_ENTRY_POINT, [vec![model, id], text(name)].concat()));
        let rest = [
            (OP_DECORATE, vec![5, SPEC_ID, 0]),
            (OP_DECORATE, vec![6, SPEC_ID, 7]),
            (switch, vec![3, 5]),
            (OP_SPEC_CONSTANT, vec![4, 6, steps]),
        ];
        module(&entry_points.chain(rest).collect::<Vec<_>>()).bytes()
    };
    let code = with(&[(0, 1, "shade"), (4, 2, "shade"), (4, 8, "other")], OP_SPEC_CONSTANT_FALSE, 1);
    let choices = Choices { entry_point: "shade".into(), constants: vec![(0, 1), (7, 40), (9, 9)] };
    assert_eq!(specialise(&code, Stage::Fragment, &choices), with(&[(4, 2, "shade")], OP_SPEC_CONSTANT_TRUE, 40));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_module_is_read_without_a_panic_and_keeps_its_length_when_no_entry_point_fits(
        instructions in prop::collection::vec((0..72u16, prop::collection::vec(0..6u32, 0..7)), 0..60),
    ) {
        let found = module(&instructions);
        let mut words = found.words();
        found.add_choices(&mut words);
        found.add_traits(&found.profile(), &mut words);
        let _ = (found.sources().joined(), found.dxvk_name(), found.read(Reading::Disassembled));
        let choices = Choices { entry_point: "none".into(), constants: vec![(1, u64::MAX), (2, 0)] };
        let specialised = Module::of(&specialise(&found.bytes(), Stage::Vertex, &choices));
        prop_assert_eq!(specialised.0.len(), found.0.len());
        prop_assert_eq!(specialised.hash_without_choices(), found.hash_without_choices());
    }
}
