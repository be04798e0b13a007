//! The words of a module that a person might know it by.

use std::collections::HashMap;

use fips_shim::wire::spirv::{OP_ENTRY_POINT, OP_FUNCTION, instructions, string};

use super::{
    BINDING, DESCRIPTOR_SET, INPUT, LOCATION, Module, OP_DECORATE, OP_MEMBER_NAME, OP_NAME, OP_SPEC_CONSTANT,
    OP_SPEC_CONSTANT_FALSE, OP_SPEC_CONSTANT_TRUE, OP_TYPE_FLOAT, OP_VARIABLE, OUTPUT, Profile, SPEC_ID,
    STORAGE_BUFFER,
};
use crate::shader::text::is_identifier;
use crate::shader::traits::{OPERATIONS, Trait};
use crate::shader::words::{Role, Words};

const TEXTURE_READS: std::ops::RangeInclusive<u16> = 87..=98;
const CONSTRUCTS: [(u16, &str); 3] = [(246, "loop"), (247, "branch"), (252, "discard")];
const PLACES: [u32; 3] = [LOCATION, BINDING, DESCRIPTOR_SET];

const UNIFORM_CONSTANT: u32 = 0;
/// Uniform, push constant and storage buffer.
const BLOCKS: [u32; 3] = [2, 9, STORAGE_BUFFER];

/// Compilers make up names such as `_12` and `param_3`.
fn is_given(name: &str) -> bool {
    !name.is_empty() && !name.starts_with(['_', '@']) && !name.starts_with("gl_")
}

impl Module {
    fn names(&self) -> HashMap<u32, String> {
        let names = self.all(OP_NAME).filter_map(|operands| Some((*operands.first()?, string(&operands[1..]))));
        names.filter(|(_, name)| is_given(name)).collect()
    }

    /// Those of its first entry point: the pipeline's name for it, and then its function's, if that is another.
    /// Slang calls every entry point `main`, and only the function keeps the author's name.
    pub fn entry_names(&self) -> Vec<String> {
        let Some([_, function, name @ ..]) = self.all(OP_ENTRY_POINT).next() else { return Vec::new() };
        let mut names = vec![string(name)];
        names.extend(self.text_of(OP_NAME, *function).filter(|name| is_given(name)));
        names.dedup();
        names
    }

    /// Its entry point and specialisation constants, which its source does not show.
    pub(in crate::shader) fn add_choices(&self, words: &mut Words) {
        let names = self.names();
        let entry_points = self.all(OP_ENTRY_POINT).map(|operands| string(operands.get(2..).unwrap_or_default()));
        entry_points.filter(|name| name != "main").for_each(|name| words.add(Role::File, &name));
        let ids = self.all(OP_DECORATE).filter_map(|operands| match *operands {
            [id, SPEC_ID, number] => Some((id, number)),
            _ => None,
        });
        let numbers: HashMap<u32, u32> = ids.collect();
        let floats: Vec<u32> = self.all(OP_TYPE_FLOAT).filter_map(|operands| operands.first().copied()).collect();
        for each in instructions(&self.0) {
            let (id, value) = match (each.opcode, each.operands) {
                (OP_SPEC_CONSTANT_TRUE, &[_, id]) => (id, "true".to_owned()),
                (OP_SPEC_CONSTANT_FALSE, &[_, id]) => (id, "false".to_owned()),
                (OP_SPEC_CONSTANT, &[kind, id, bits]) if floats.contains(&kind) => {
                    (id, f32::from_bits(bits).to_string())
                }
                (OP_SPEC_CONSTANT, &[_, id, bits]) => (id, (bits as i32).to_string()),
                _ => continue,
            };
            let Some(number) = numbers.get(&id) else { continue };
            let choice = format!("{}={value}", names.get(&id).cloned().unwrap_or_else(|| format!("constant{number}")));
            words.add(if names.contains_key(&id) { Role::Switch } else { Role::Value }, &choice);
            words.switches.push((usize::MAX - 1, choice));
        }
    }

    /// For where no name tells it from its siblings.
    pub(in crate::shader) fn add_traits(&self, profile: &Profile, words: &mut Words) {
        let names = self.names();
        let used =
            self.all(OP_VARIABLE).filter_map(|operands| operands.get(1)).filter(|id| profile.uses.contains_key(id));
        used.filter_map(|id| names.get(id)).for_each(|name| words.add(Role::Use, &format!("uses {name}")));
        let spell = |found: &Trait| match *found {
            Trait::Operation(index) => {
                Some((0, OPERATIONS[index].name().to_owned())).filter(|word| is_identifier(&word.1))
            }
            Trait::Number(bits) => Some((1, f32::from_bits(bits).to_string())),
            Trait::Binding(number) => Some((2, format!("binding {number}"))),
            Trait::Location(number) => Some((2, format!("location {number}"))),
            _ => None,
        };
        let mut spelt = Vec::from_iter(profile.traits.keys().filter_map(spell));
        spelt.sort_by_key(|word| word.0);
        spelt.iter().for_each(|(_, word)| words.add(Role::Trait, word));
    }

    /// For a module that carries no source.
    pub(in crate::shader) fn words(&self) -> Words {
        let (names, mut words, mut reads) = (self.names(), Words::default(), 0);
        for each in instructions(&self.0) {
            reads += usize::from(TEXTURE_READS.contains(&each.opcode));
            let (role, name) = match (each.opcode, each.operands) {
                (OP_VARIABLE, &[_, id, UNIFORM_CONSTANT, ..]) => (Role::Sampler, names.get(&id).cloned()),
                (OP_VARIABLE, &[_, id, INPUT | OUTPUT, ..]) => (Role::Plain, names.get(&id).cloned()),
                (OP_VARIABLE, &[_, id, class, ..]) if BLOCKS.contains(&class) => (Role::Plain, names.get(&id).cloned()),
                (OP_MEMBER_NAME, [_, _, name @ ..]) => {
                    let name = Some(string(name)).filter(|name| is_given(name));
                    (name.as_deref().map_or(Role::Plain, Role::of_uniform), name)
                }
                (OP_FUNCTION, &[_, id, ..]) => {
                    // glslang writes the parameters' types after the name.
                    let name = names.get(&id).and_then(|name| name.split('(').next()).filter(|&name| name != "main");
                    name.into_iter().for_each(|name| words.add(Role::Function, &format!("{name}()")));
                    continue;
                }
                (OP_DECORATE, &[_, kind, number]) if PLACES.contains(&kind) => {
                    words.interface.push(format!("{kind}:{number}"));
                    continue;
                }
                (opcode, _) => {
                    CONSTRUCTS.iter().filter(|row| row.0 == opcode).for_each(|row| words.add(Role::Construct, row.1));
                    continue;
                }
            };
            name.iter().for_each(|name| words.add(role, name));
            words.interface.extend(name);
        }
        words.add_texture_reads(reads);
        words
    }
}
