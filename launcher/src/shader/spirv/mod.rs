//! Reads a saved SPIR-V module: the source that it carries, and the names that it was given.

mod disassemble;
mod homes;
mod names;
mod profile;
pub mod rewrite;
mod show;
mod sources;
mod specialise;
#[cfg(test)]
pub mod tests;
mod tool;

use fips_shim::wire::spirv::{declarations, instructions, string};
use xxhash_rust::xxh3::Xxh3Default;

pub use profile::{Compiler, Profile};
pub use show::{Reading, decompiler_note};
pub use sources::Source;
pub use specialise::specialise;

const OP_SOURCE_CONTINUED: u16 = 2;
const OP_SOURCE: u16 = 3;
const OP_NAME: u16 = 5;
const OP_MEMBER_NAME: u16 = 6;
const OP_LINE: u16 = 8;
const OP_EXT_INST_IMPORT: u16 = 11;
const OP_EXT_INST: u16 = 12;
const OP_TYPE_FLOAT: u16 = 22;
const OP_SPEC_CONSTANT_TRUE: u16 = 48;
const OP_SPEC_CONSTANT_FALSE: u16 = 49;
pub const OP_SPEC_CONSTANT: u16 = 50;
pub const OP_VARIABLE: u16 = 59;
pub const OP_DECORATE: u16 = 71;
const OP_NO_LINE: u16 = 317;
const OP_MODULE_PROCESSED: u16 = 330;
/// Decorations.
const SPEC_ID: u32 = 1;
pub const LOCATION: u32 = 30;
pub const BINDING: u32 = 33;
pub const DESCRIPTOR_SET: u32 = 34;
/// Storage classes.
pub const INPUT: u32 = 1;
pub const OUTPUT: u32 = 3;
pub const STORAGE_BUFFER: u32 = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Module(pub Vec<u32>);

/// A string as an operand.
fn words_of(text: &str) -> Vec<u32> {
    Module::of(&[text.as_bytes(), &[0; 4]].concat()).0
}

impl Module {
    pub fn of(bytes: &[u8]) -> Self {
        Self(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    pub fn all(&self, opcode: u16) -> impl Iterator<Item = &[u32]> {
        declarations(&self.0).filter(move |each| each.opcode == opcode).map(|each| each.operands)
    }

    /// The text of the `OpString` or `OpName` that has this id.
    fn text_of(&self, opcode: u16, id: u32) -> Option<String> {
        self.all(opcode).find_map(|operands| Some(string(operands.strip_prefix(&[id])?)))
    }

    /// Leaves out names, paths, source and line numbers.
    pub fn hash_code(&self, hash: &mut Xxh3Default) {
        let is_debug = |opcode| {
            (OP_SOURCE_CONTINUED..=OP_LINE).contains(&opcode) || [OP_NO_LINE, OP_MODULE_PROCESSED].contains(&opcode)
        };
        for each in instructions(&self.0).filter(|each| !is_debug(each.opcode)) {
            self.0[each.at..=each.at + each.operands.len()].iter().for_each(|word| hash.update(&word.to_le_bytes()));
        }
    }
}
