//! Disassembles a module, also where it has instructions that are newer than rspirv's grammar.

use std::collections::HashSet;

use fips_shim::wire::spirv::{HEADER_WORDS, Instruction as Raw, instructions};
use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_words};
use rspirv::dr::{self, Instruction, ModuleHeader};
use rspirv::spirv::Op;

use super::Module;

/// Takes instructions as they come. rspirv's own loader refuses one that it does not expect in its place.
#[derive(Default)]
struct Collector {
    header: Option<ModuleHeader>,
    all: Vec<Instruction>,
}

impl Consumer for Collector {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.header = Some(header);
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        self.all.push(instruction);
        ParseAction::Continue
    }
}

impl Module {
    /// Also returns how many instructions are shown as bare words.
    pub(super) fn disassemble(&self) -> (String, usize) {
        let (all, mut words, mut read) = (Vec::from_iter(instructions(&self.0)), self.0.clone(), Collector::default());
        let (nop, end) = (
            || Instruction::new(Op::Nop, None, None, Vec::new()),
            all.last().map_or(0, |last| last.at + 1 + last.operands.len()),
        );
        // The parser stops at what it does not know, so it starts again after that, behind a copy of the header.
        while let Some(next) = all.get(read.all.len()) {
            let rest = &mut words[next.at - HEADER_WORDS..end];
            rest[..HEADER_WORDS].copy_from_slice(&self.0[..HEADER_WORDS]);
            let _ = parse_words(rest, &mut read);
            read.all.extend((read.all.len() < all.len()).then(nop));
        }
        let (mut module, mut code, mut types, mut bare) =
            (dr::Module::new(), dr::Block::new(), HashSet::new(), Vec::<&Raw>::new());
        for (mut instruction, raw) in read.all.into_iter().zip(&all) {
            match instruction.class.opcode {
                Op::TypeInt | Op::TypeFloat => _ = types.insert(instruction.result_id),
                // rspirv would panic at a constant of a type that it has not read.
                Op::Constant if !types.contains(&instruction.result_type) => instruction = nop(),
                _ => {}
            }
            bare.extend((instruction.class.opcode == Op::Nop).then_some(raw));
            match instruction.class.opcode {
                Op::ExtInstImport => module.ext_inst_imports.push(instruction),
                opcode if opcode == Op::Function || !code.instructions.is_empty() => {
                    code.instructions.push(instruction)
                }
                _ => module.types_global_values.push(instruction),
            }
        }
        module.header = read.header;
        module.functions.push(dr::Function { blocks: vec![code], ..dr::Function::new() });
        let mut raws = bare.iter();
        let mut show = |line: &str| match (line == "OpNop").then(|| raws.next()).flatten() {
            Some(raw) => {
                format!("Op{}{}", raw.opcode, String::from_iter(raw.operands.iter().map(|word| format!(" {word}"))))
            }
            None => line.to_owned(),
        };
        (Vec::from_iter(module.disassemble().lines().map(&mut show)).join("\n"), bare.len())
    }
}
