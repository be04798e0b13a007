//! Writes a pipeline's choices into its copy of a module, so that the saved file is the program that ran.

use std::collections::HashMap;

use fips_shim::wire::Stage;
use fips_shim::wire::spirv::{Choices, OP_ENTRY_POINT, declarations, instructions, stage_of, string};
use xxhash_rust::xxh3::xxh3_64;

use super::{Module, OP_DECORATE, OP_SPEC_CONSTANT, OP_SPEC_CONSTANT_FALSE, OP_SPEC_CONSTANT_TRUE, SPEC_ID};

const EXECUTION_MODES: [u16; 2] = [16, 331];

impl Module {
    /// The same for a module and for each pipeline's copy of it.
    pub fn hash_without_choices(&self) -> u64 {
        let is_choice = |opcode| {
            [OP_ENTRY_POINT, OP_SPEC_CONSTANT, OP_SPEC_CONSTANT_FALSE, OP_SPEC_CONSTANT_TRUE].contains(&opcode)
                || EXECUTION_MODES.contains(&opcode)
        };
        let kept = instructions(&self.0).filter(|each| !is_choice(each.opcode));
        xxh3_64(
            &Module(kept.flat_map(|each| &self.0[each.at..=each.at + each.operands.len()]).copied().collect()).bytes(),
        )
    }
}

/// The constants get their values as defaults, and the other entry points are taken out.
pub fn specialise(code: &[u8], stage: Stage, choices: &Choices) -> Vec<u8> {
    let module = Module::of(code);
    let is_chosen = |operands: &[u32]| matches!(operands, [model, _, name @ ..] if stage_of(*model) == Some(stage) && string(name) == choices.entry_point);
    let function = module.all(OP_ENTRY_POINT).find(|operands| is_chosen(operands)).map(|operands| operands[1]);
    let value = |operands: &[u32]| match *operands {
        [id, SPEC_ID, number] => Some((id, choices.constants.iter().find(|constant| constant.0 == number)?.1)),
        _ => None,
    };
    let values: HashMap<u32, u64> = module.all(OP_DECORATE).filter_map(value).collect();
    let (mut words, mut unwanted) = (module.0.clone(), Vec::new());
    for each in declarations(&module.0) {
        let value = each.operands.get(1).and_then(|id| values.get(id));
        match (each.opcode, value) {
            (OP_SPEC_CONSTANT_TRUE | OP_SPEC_CONSTANT_FALSE, Some(&value)) => {
                let opcode = if value == 0 { OP_SPEC_CONSTANT_FALSE } else { OP_SPEC_CONSTANT_TRUE };
                words[each.at] = words[each.at] & !0xffff | u32::from(opcode);
            }
            (OP_SPEC_CONSTANT, Some(&value)) => {
                let literal = &mut words[each.at + 3..=each.at + each.operands.len()];
                literal.iter_mut().zip([value as u32, (value >> 32) as u32]).for_each(|(word, part)| *word = part);
            }
            (opcode, _) => {
                let is_other = opcode == OP_ENTRY_POINT && !is_chosen(each.operands)
                    || EXECUTION_MODES.contains(&opcode) && each.operands.first().copied() != function;
                unwanted.extend((is_other && function.is_some()).then(|| each.at..=each.at + each.operands.len()));
            }
        }
    }
    unwanted.into_iter().rev().for_each(|range| drop(words.drain(range)));
    Module(words).bytes()
}
