//! A module's code, and what fips must know of it before it runs it once more.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::OnceLock;

use crate::wire::spirv;

const OP_CAPABILITY: u16 = 17;
const OP_TYPE_POINTER: u16 = 32;
const OP_DECORATE: u16 = 71;
const INPUT_ATTACHMENT: u32 = 40;
/// Output, Workgroup, Private, Function and a task's payload.
const PASSING_STORAGE: [u32; 5] = [3, 4, 6, 7, 5402];
/// Location, Component, Index, Binding and DescriptorSet.
const PLACES: std::ops::RangeInclusive<u32> = 30..=34;

pub struct Code {
    pub words: Box<[u32]>,
    effects: OnceLock<Effects>,
}

/// Of any of its entry points.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// Whether it may write to memory that outlasts its call. Any doubt means that it may.
    pub stores: bool,
    pub reads_attachments: bool,
}

impl Code {
    pub fn new(words: &[u32]) -> Self {
        Self { words: words.into(), effects: OnceLock::new() }
    }

    pub fn effects(&self) -> Effects {
        *self.effects.get_or_init(|| effects_of(&self.words))
    }

    /// A variant of this module's program, made fit to take this module's place.
    ///
    /// DXVK renumbers a shader's bindings for each pipeline, and keeps its ids. The launcher has seen only one of those.
    pub fn fit(&self, variant: &[u32]) -> Option<Vec<u32>> {
        let is_dxvks = |each: spirv::Instruction| matches!((each.opcode, each.operands), (spirv::OP_STRING, [_, name @ ..]) if spirv::is_dxvk_name(&spirv::string(name)));
        let (own, mut words) = (places(&self.words), variant.to_vec());
        let kinds = |places: &HashMap<u32, Place>| BTreeSet::from_iter(places.values().copied());
        if !spirv::declarations(&self.words).any(is_dxvks) || kinds(&places(variant)).is_subset(&kinds(&own)) {
            return Some(words);
        }
        for each in spirv::declarations(variant) {
            if let Some((id, index, _)) = place_in(each) {
                words[each.at + 3] = own.get(&id)?[index]?;
            }
        }
        Some(words)
    }
}

/// A variable's value for each of [`PLACES`].
type Place = [Option<u32>; 5];

fn place_in(instruction: spirv::Instruction) -> Option<(u32, usize, u32)> {
    let (OP_DECORATE, &[id, kind, value]) = (instruction.opcode, instruction.operands) else { return None };
    PLACES.contains(&kind).then(|| (id, (kind - PLACES.start()) as usize, value))
}

fn places(words: &[u32]) -> HashMap<u32, Place> {
    let mut places = HashMap::<u32, Place>::new();
    for (id, index, value) in spirv::declarations(words).filter_map(place_in) {
        places.entry(id).or_default()[index] = Some(value);
    }
    places
}

fn effects_of(words: &[u32]) -> Effects {
    let (mut effects, mut passing) = (Effects::default(), HashSet::new());
    for spirv::Instruction { opcode, operands, .. } in spirv::instructions(words) {
        let target = match (opcode, operands) {
            (OP_CAPABILITY, [INPUT_ATTACHMENT]) => {
                effects.reads_attachments = true;
                continue;
            }
            (OP_TYPE_POINTER, [id, class, ..]) if PASSING_STORAGE.contains(class) => {
                passing.insert(id);
                continue;
            }
            // Parameters, variables, access chains and copies of such a type.
            (55 | 59 | 65..=67 | 83, [kind, id, ..]) if passing.contains(kind) => {
                passing.insert(id);
                continue;
            }
            // Stores, copies of memory, image writes, and stores of atomics, matrices, vectors and tensors.
            (62..=64 | 99 | 228 | 319 | 4458 | 5360 | 5368 | 5290 | 5291 | 5303 | 4165, [target, ..]) => target,
            // The other atomics that write.
            (229..=242 | 318 | 5614 | 5615 | 6035, [_, _, target, ..]) => target,
            _ => continue,
        };
        effects.stores |= !passing.contains(target);
    }
    effects
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(instructions: &[&[u32]]) -> Vec<u32> {
        let words = |each: &&[u32]| [&[(each.len() as u32) << 16 | each[0]], &each[1..]].concat();
        [0x0723_0203, 0, 0, 0, 0].into_iter().chain(instructions.iter().flat_map(words)).collect()
    }

    #[test]
    fn only_a_store_through_a_pointer_that_is_known_to_pass_is_harmless() {
        let stores = |class, last: &[u32]| {
            effects_of(&module(&[&[32, 1, class, 9], &[59, 1, 2, class], &[65, 1, 3, 2, 8], last])).stores
        };
        assert_eq!([7, 3, 12, 2, 5349].map(|class| stores(class, &[62, 3, 8])), [false, false, true, true, true]);
        assert_eq!([4, 12].map(|class| stores(class, &[234, 9, 5, 3, 8, 8, 8])), [false, true]);
        assert!(stores(7, &[62, 77, 8]) && stores(7, &[99, 77, 8, 8]) && !stores(12, &[61, 9, 5, 3]));
    }

    #[test]
    fn a_variant_of_dxvks_takes_the_bindings_of_the_pipeline_at_hand() {
        let name = *b"FS_0123456789abcdef0123456789abcdef\0";
        let name =
            [&[7, 1][..], &Vec::from_iter(name.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)))].concat();
        let with = |id, binding| module(&[&name, &[71, id, 34, 0], &[71, id, 33, binding]]);
        let own = Code::new(&with(5, 2));
        assert_eq!(
            [with(5, 7), with(6, 2), with(6, 7)].map(|each| own.fit(&each)),
            [Some(with(5, 2)), Some(with(6, 2)), None]
        );
    }
}
