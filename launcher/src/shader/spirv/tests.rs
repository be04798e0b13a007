use fips_shim::wire::Stage;
use fips_shim::wire::spirv::{Choices, OP_ENTRY_POINT};
use proptest::prelude::*;

use super::*;

fn text(text: &str) -> Vec<u32> {
    Module::of(&[text.as_bytes(), &[0; 4]].concat()).0
}

fn module(instructions: &[(u16, Vec<u32>)]) -> Module {
    let words = instructions.iter().flat_map(|(opcode, operands)| {
        [(operands.len() as u32 + 1) << 16 | u32::from(*opcode)].into_iter().chain(operands.iter().copied())
    });
    Module([0x0723_0203, 0x1_0000, 0, 99, 0].into_iter().chain(words).collect())
}

#[test]
fn a_source_in_several_parts_is_joined_and_its_includes_are_left_out() {
    let found = module(&[
        (OP_STRING, [vec![1], text("/game/water.frag")].concat()),
        (OP_STRING, [vec![2], text("noise.glsl")].concat()),
        (OP_SOURCE, [vec![2, 450, 1], text("// OpModuleProcessed client vulkan100\n#line 1\nvoid ma")].concat()),
        (OP_SOURCE_CONTINUED, text("in() {}")),
        (OP_SOURCE, [vec![2, 450, 2], text("float noise;")].concat()),
    ]);
    assert_eq!((found.source().unwrap(), found.path().unwrap()), ("void main() {}".into(), "/game/water.frag".into()));
}

#[test]
fn dxvks_name_is_shortened() {
    let name = format!("FS_{}", "0123456789".repeat(4));
    assert_eq!(module(&[(OP_STRING, [vec![1], text(&name)].concat())]).path().unwrap(), "FS_01234567");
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
        instructions in prop::collection::vec((0..72u16, prop::collection::vec(0..6u32, 0..7)), 0..30),
    ) {
        let found = module(&instructions);
        let mut words = found.words();
        found.add_choices(&mut words);
        let _ = (found.source(), found.path(), found.read(Reading::Disassembled));
        let choices = Choices { entry_point: "none".into(), constants: vec![(1, u64::MAX), (2, 0)] };
        prop_assert_eq!(specialise(&found.bytes(), Stage::Vertex, &choices).len(), found.bytes().len());
    }
}
