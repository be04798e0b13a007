//! What a module needs of its pipeline. A report holds no pipeline state, so that is made up to fit.
#![forbid(unsafe_code)]

use ash::vk;
use fips_shim::wire::spirv::{Instruction, declarations};

use crate::shader::spirv::{
    BINDING, DESCRIPTOR_SET, LOCATION, Module, OP_DECORATE, OP_SPEC_CONSTANT, OP_VARIABLE, STORAGE_BUFFER,
};

const OP_TYPE_INT: u16 = 21;
const OP_TYPE_VECTOR: u16 = 23;
const OP_TYPE_MATRIX: u16 = 24;
const OP_TYPE_IMAGE: u16 = 25;
const OP_TYPE_SAMPLER: u16 = 26;
const OP_TYPE_SAMPLED_IMAGE: u16 = 27;
const OP_TYPE_ARRAY: u16 = 28;
const OP_TYPE_RUNTIME_ARRAY: u16 = 29;
const OP_TYPE_STRUCT: u16 = 30;
const OP_TYPE_POINTER: u16 = 32;
const OP_CONSTANT: u16 = 43;
const OP_TYPE_ACCELERATION_STRUCTURE: u16 = 5341;

const BUFFER_BLOCK: u32 = 3;
const BUFFER_DIMENSION: u32 = 5;
const SUBPASS_DIMENSION: u32 = 6;

/// For an array whose length only the game knows.
const UNBOUNDED: u32 = 1_024;
const MAX_LOCATIONS: u32 = 32;
const MAX_DEPTH: usize = 8;

pub struct Binding {
    pub set: u32,
    pub number: u32,
    pub kind: vk::DescriptorType,
    pub count: u32,
}

/// A variable, whose type is `count` of `element`.
struct Variable<'a> {
    id: u32,
    class: u32,
    element: Instruction<'a>,
    count: u32,
}

fn decoration(module: &Module, id: u32, kind: u32) -> Option<u32> {
    module.all(OP_DECORATE).find_map(|operands| operands.strip_prefix(&[id, kind])?.first().copied())
}

fn type_of(module: &Module, id: u32) -> Option<Instruction<'_>> {
    let is_type =
        |opcode| (OP_TYPE_INT..=OP_TYPE_POINTER).contains(&opcode) || opcode == OP_TYPE_ACCELERATION_STRUCTURE;
    declarations(&module.0).find(|each| is_type(each.opcode) && each.operands.first() == Some(&id))
}

fn variables(module: &Module) -> impl Iterator<Item = Variable<'_>> {
    let length = |id: &u32| {
        let mut constants = module.all(OP_CONSTANT).chain(module.all(OP_SPEC_CONSTANT));
        constants.find(|operands| operands.get(1) == Some(id)).and_then(|operands| operands.get(2).copied())
    };
    module.all(OP_VARIABLE).filter_map(move |operands| {
        let &[pointer, id, class, ..] = operands else { return None };
        let (mut element, mut count) = (type_of(module, pointer)?, 1u32);
        for _ in 0..MAX_DEPTH {
            let (inner, times) = match (element.opcode, element.operands) {
                (OP_TYPE_POINTER, &[_, _, inner]) | (OP_TYPE_VECTOR, &[_, inner, _]) => (inner, 1),
                (OP_TYPE_MATRIX, &[_, inner, columns]) => (inner, columns),
                (OP_TYPE_ARRAY, [_, inner, size]) => (*inner, length(size).unwrap_or(UNBOUNDED)),
                (OP_TYPE_RUNTIME_ARRAY, &[_, inner]) => (inner, UNBOUNDED),
                _ => break,
            };
            (element, count) = (type_of(module, inner)?, count.saturating_mul(times));
        }
        Some(Variable { id, class, element, count })
    })
}

pub fn bindings(module: &Module) -> impl Iterator<Item = Binding> {
    use vk::DescriptorType as Type;
    variables(module).filter_map(|Variable { id, class, element, count }| {
        let is_buffer_block = |block: u32| module.all(OP_DECORATE).any(|operands| operands == [block, BUFFER_BLOCK]);
        let kind = match (element.opcode, element.operands) {
            (OP_TYPE_SAMPLER, _) => Type::SAMPLER,
            (OP_TYPE_SAMPLED_IMAGE, &[_, image])
                if type_of(module, image)?.operands.get(2) == Some(&BUFFER_DIMENSION) =>
            {
                Type::UNIFORM_TEXEL_BUFFER
            }
            (OP_TYPE_SAMPLED_IMAGE, _) => Type::COMBINED_IMAGE_SAMPLER,
            (OP_TYPE_IMAGE, &[_, _, dimension, _, _, _, sampled, ..]) => match (dimension, sampled) {
                (SUBPASS_DIMENSION, _) => Type::INPUT_ATTACHMENT,
                (BUFFER_DIMENSION, 2) => Type::STORAGE_TEXEL_BUFFER,
                (BUFFER_DIMENSION, _) => Type::UNIFORM_TEXEL_BUFFER,
                (_, 2) => Type::STORAGE_IMAGE,
                _ => Type::SAMPLED_IMAGE,
            },
            (OP_TYPE_STRUCT, &[block, ..]) if class == STORAGE_BUFFER || is_buffer_block(block) => Type::STORAGE_BUFFER,
            (OP_TYPE_STRUCT, _) => Type::UNIFORM_BUFFER,
            (OP_TYPE_ACCELERATION_STRUCTURE, _) => Type::ACCELERATION_STRUCTURE_KHR,
            _ => return None,
        };
        Some(Binding {
            set: decoration(module, id, DESCRIPTOR_SET).unwrap_or(0),
            number: decoration(module, id, BINDING)?,
            kind,
            count,
        })
    })
}

/// The format for each location of this storage class. `floats` is that of all but integers.
pub fn formats(module: &Module, class: u32, floats: vk::Format) -> Vec<vk::Format> {
    let mut formats = Vec::new();
    for variable in variables(module).filter(|variable| variable.class == class) {
        let Some(first) = decoration(module, variable.id, LOCATION) else { continue };
        let format = match (variable.element.opcode, variable.element.operands) {
            (OP_TYPE_INT, [_, _, 0]) => vk::Format::R32G32B32A32_UINT,
            (OP_TYPE_INT, _) => vk::Format::R32G32B32A32_SINT,
            _ => floats,
        };
        let places =
            first.min(MAX_LOCATIONS) as usize..first.saturating_add(variable.count).min(MAX_LOCATIONS) as usize;
        formats.resize(formats.len().max(places.end), vk::Format::UNDEFINED);
        formats[places].fill(format);
    }
    formats
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::shader::spirv::INPUT;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_types_make_it_panic_or_loop(
            written in prop::collection::vec((prop_oneof![21..33u32, Just(43), Just(59), Just(71)], prop::collection::vec(prop_oneof![0..4u32, Just(30), Just(33), Just(u32::MAX)], 0..5)), 0..60),
        ) {
            let instructions = written.into_iter().flat_map(|(opcode, operands)| [vec![(operands.len() as u32 + 1) << 16 | opcode], operands].concat());
            let module = Module([0x0723_0203, 0, 0, 0, 0].into_iter().chain(instructions).collect());
            prop_assert!(bindings(&module).count() <= module.all(OP_VARIABLE).count());
            prop_assert!(formats(&module, INPUT, vk::Format::R32_SFLOAT).len() <= MAX_LOCATIONS as usize);
        }
    }
}
