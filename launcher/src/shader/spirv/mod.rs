//! Reads a saved SPIR-V module: the source that it carries, and the names that it was given.

mod names;
mod show;
mod specialise;
#[cfg(test)]
mod tests;

use fips_shim::wire::spirv::{Instruction, OP_STRING, declarations, instructions, is_dxvk_name, string};
use xxhash_rust::xxh3::Xxh3Default;

pub use show::{Reading, decompiler_note};
pub use specialise::specialise;

use super::hints::file_name;

const OP_SOURCE_CONTINUED: u16 = 2;
const OP_SOURCE: u16 = 3;
const OP_NAME: u16 = 5;
const OP_MEMBER_NAME: u16 = 6;
const OP_LINE: u16 = 8;
const OP_EXT_INST_IMPORT: u16 = 11;
const OP_EXT_INST: u16 = 12;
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
/// Of the NonSemantic.Shader.DebugInfo.100 instructions.
const DEBUG_SOURCE: u32 = 35;
const DEBUG_SOURCE_CONTINUED: u32 = 102;

const MAX_NAME_BYTES: usize = 128;
/// Enough of DXVK's hash to find the shader among those that it dumps.
const DXVK_DIGITS: usize = 8;

pub struct Module(pub Vec<u32>);

/// A file that the module was compiled from.
#[derive(Default)]
struct Origin {
    path: String,
    text: String,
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

    /// The first that has text, which is the one that was compiled; the others are its includes.
    fn origin(&self) -> Origin {
        let is_debug_info = |operands: &&[u32]| string(&operands[1..]).starts_with("NonSemantic.Shader.DebugInfo");
        let debug_info = self.all(OP_EXT_INST_IMPORT).filter(|operands| !operands.is_empty()).find(is_debug_info);
        let text_of = |id: Option<&u32>| id.and_then(|&id| self.text_of(OP_STRING, id)).unwrap_or_default();
        let mut found = Origin::default();
        for Instruction { opcode, operands, .. } in declarations(&self.0) {
            let is_debug = |set: &u32| debug_info.is_some_and(|import| import[0] == *set);
            let (path, text) = match (opcode, operands) {
                (OP_SOURCE, [_, _, file, text @ ..]) => (Some(text_of(Some(file))), string(text)),
                (OP_SOURCE_CONTINUED, text) => (None, string(text)),
                (OP_EXT_INST, [_, _, set, DEBUG_SOURCE, file, text @ ..]) if is_debug(set) => {
                    (Some(text_of(Some(file))), text_of(text.first()))
                }
                (OP_EXT_INST, [_, _, set, DEBUG_SOURCE_CONTINUED, text]) if is_debug(set) => {
                    (None, text_of(Some(text)))
                }
                _ => continue,
            };
            match path {
                Some(_) if !found.text.is_empty() => break,
                Some(path) if !text.is_empty() || found.path.is_empty() => found = Origin { path, text },
                Some(_) => {}
                None => found.text += &text,
            }
        }
        found
    }

    /// Without the lines that glslang puts before it, so that its numbers are those of the file.
    pub fn source(&self) -> Option<String> {
        let text = self.origin().text;
        let own =
            text.split_once("#line 1\n").filter(|(added, _)| added.lines().all(|line| line.starts_with("// OpModule")));
        Some(own.map_or(&*text, |(_, own)| own).to_owned()).filter(|text| !text.trim().is_empty())
    }

    /// The file that it was compiled from, or DXVK's name for it.
    pub fn path(&self) -> Option<String> {
        let mut strings = self.all(OP_STRING).map(|operands| string(operands.get(1..).unwrap_or_default()));
        if let Some(name) = strings.find(|text| is_dxvk_name(text)) {
            return Some(name[..name.find(['_', '.'])? + 1 + DXVK_DIGITS].to_owned());
        }
        let is_name = |path: &String| (1..=MAX_NAME_BYTES).contains(&file_name(path).len()) && path.contains('.');
        Some(self.origin().path).filter(is_name)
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
