//! A module as one list of instructions: its declarations, and then the functions that its entry point leads to.
//!
//! Debug information is taken out and kept aside. Blocks are put in structured order, so that each loop and each branch is a
//! range of the list, and the list is still a valid module.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use fips_shim::wire::spirv::{HEADER_WORDS, Instruction, instructions, string};
use rspirv::grammar::{INSTRUCTION_TABLE, Instruction as Grammar, OperandKind, OperandQuantifier};
use rspirv::spirv::{Decoration, Op};

use crate::shader::spirv::Module;

pub type Id = u32;
/// The id of a file's name, and a line in that file.
pub type Line = (Id, usize);

pub const DAMAGED: &str = "it is damaged, or cut short";
/// Of the NonSemantic.Shader.DebugInfo.100 instructions.
const DEBUG_SOURCE: u32 = 35;
const DEBUG_LINE: u32 = 103;
const DEBUG_EXTENSIONS: [&str; 2] = ["SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"];

static GRAMMAR: LazyLock<HashMap<u16, &Grammar>> =
    LazyLock::new(|| INSTRUCTION_TABLE.iter().map(|grammar| (grammar.opcode as u16, grammar)).collect());

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    /// Its result's type and id, or 0 where it has none.
    pub ty: Id,
    pub id: Id,
    pub args: Vec<u32>,
    /// The index of its first word in the module that was read.
    pub word: usize,
    pub line: Option<Line>,
}

impl Inst {
    pub fn new(op: Op, ty: Id, id: Id, args: impl Into<Vec<u32>>) -> Self {
        Self { op, ty, id, args: args.into(), word: 0, line: None }
    }

    fn read(raw: Instruction) -> Result<Self, String> {
        let grammar = GRAMMAR.get(&raw.opcode).ok_or(format!("its instruction {} is newer than fips", raw.opcode))?;
        let mut words = raw.operands.iter().copied();
        let mut take =
            |kind| if grammar.operands.iter().any(|operand| operand.kind == kind) { words.next() } else { Some(0) };
        let (ty, id) = take(OperandKind::IdResultType).zip(take(OperandKind::IdResult)).ok_or(DAMAGED)?;
        Ok(Self { word: raw.at, ..Self::new(grammar.opcode, ty, id, Vec::from_iter(words)) })
    }

    /// 0, which is no id, where it has too few.
    pub fn arg(&self, index: usize) -> u32 {
        self.args.get(index).copied().unwrap_or(0)
    }

    pub fn args_from(&self, index: usize) -> &[u32] {
        self.args.get(index..).unwrap_or_default()
    }

    /// The ids that an instruction in a function uses.
    pub fn ids(&self) -> Vec<Id> {
        use OperandKind::*;
        let (mut ids, mut next) = (Vec::new(), 0);
        for operand in GRAMMAR[&(self.op as u16)].operands {
            let is_rest = operand.quantifier == OperandQuantifier::ZeroOrMore;
            match operand.kind {
                IdResultType | IdResult => continue,
                IdRef | PairIdRefIdRef if is_rest => ids.extend(self.args_from(next)),
                IdRef | IdScope | IdMemorySemantics => ids.extend(self.args.get(next)),
                ImageOperands => ids.extend(self.args_from(next + 1)),
                // Only constants and labels follow these.
                MemoryAccess | LiteralString | PairLiteralIntegerIdRef => break,
                _ => {}
            }
            next += 1;
        }
        ids
    }

    /// The operands of a phi: each a value, and the block that it comes from.
    pub fn pairs(&self) -> &[[Id; 2]] {
        self.args.as_chunks().0
    }

    pub fn is_merge(&self) -> bool {
        matches!(self.op, Op::LoopMerge | Op::SelectionMerge)
    }

    fn is_decoration(&self) -> bool {
        matches!(self.op, Op::Decorate | Op::DecorateId | Op::DecorateString)
    }
}

#[derive(Default)]
pub struct Code {
    header: [u32; HEADER_WORDS],
    pub insts: Vec<Inst>,
    /// How many of them are declarations.
    pub declarations: usize,
    pub functions: HashMap<Id, Range<usize>>,
    pub entry: Id,
    /// Whether the defaults of its specialisation constants may not be the pipeline's values.
    pub has_open_constants: bool,
    pub names: HashMap<Id, String>,
    pub strings: HashMap<Id, String>,
    places: HashMap<Id, usize>,
    /// By target and kind, the first operand. Those of a structure's members count as its own.
    decorations: HashMap<(Id, u32), u32>,
}

impl Code {
    /// The error is a reason for the user.
    pub fn read(module: &Module) -> Result<Self, String> {
        let end = instructions(&module.0).last().map(|last| last.at + 1 + last.operands.len());
        let header = module.0.first_chunk().filter(|_| end == Some(module.0.len())).ok_or(DAMAGED)?;
        let mut code = Self { header: *header, ..Self::default() };
        let all = code.without_debug(module)?;
        let types: HashMap<Id, Id> = all.iter().map(|inst| (inst.id, inst.ty)).collect();
        let wide: HashSet<Id> =
            all.iter().filter(|inst| inst.op == Op::TypeInt && inst.arg(0) > 32).map(|inst| inst.id).collect();
        let is_wide = |value: Id| types.get(&value).is_some_and(|ty| wide.contains(ty));

        code.declarations = all.iter().position(|inst| inst.op == Op::Function).ok_or(DAMAGED)?;
        let (declarations, rest) = all.split_at(code.declarations);
        let entries = Vec::from_iter(declarations.iter().filter(|inst| inst.op == Op::EntryPoint));
        let [entry] = entries[..] else { return Err("it is not known which of its entry points runs".into()) };
        (code.entry, code.insts) = (entry.arg(1), declarations.to_vec());
        let bodies = rest.split_inclusive(|inst| inst.op == Op::FunctionEnd);
        let bodies: HashMap<Id, &[Inst]> = bodies.map(|body| (body[0].id, body)).collect();
        let mut wanted = vec![code.entry];
        while let Some(id) = wanted.pop() {
            if !code.functions.contains_key(&id) {
                let start = code.insts.len();
                code.insts.extend(bodies.get(&id).and_then(|body| in_order(body, &is_wide)).ok_or(DAMAGED)?);
                code.functions.insert(id, start..code.insts.len());
                wanted.extend(
                    code.insts[start..].iter().filter(|inst| inst.op == Op::FunctionCall).map(|call| call.arg(0)),
                );
            }
        }
        for (at, inst) in code.insts.iter().enumerate() {
            match inst.op {
                Op::Decorate => _ = code.decorations.insert((inst.arg(0), inst.arg(1)), inst.arg(2)),
                Op::MemberDecorate => _ = code.decorations.insert((inst.arg(0), inst.arg(2)), inst.arg(3)),
                Op::DecorationGroup => return Err("it has groups of decorations".into()),
                _ if inst.id >= code.bound() || inst.id != 0 && code.places.insert(inst.id, at).is_some() => {
                    Err(DAMAGED)?
                }
                _ => {}
            }
        }
        Ok(code)
    }

    fn without_debug(&mut self, module: &Module) -> Result<Vec<Inst>, String> {
        let (mut kept, mut line, mut is_in_function) = (Vec::new(), None, false);
        // By their ids: whether each set that has no effect gives lines, the name of each of its sources, and constants.
        let (mut sets, mut numbers) = (HashMap::new(), HashMap::new());
        for raw in instructions(&module.0) {
            let inst = Inst::read(raw)?;
            let text = || string(&inst.args);
            match inst.op {
                Op::Name => _ = self.names.insert(inst.arg(0), string(inst.args_from(1))),
                Op::String => _ = self.strings.insert(inst.id, text()),
                Op::Line => line = Some((inst.arg(0), inst.arg(1) as usize)),
                Op::NoLine => line = None,
                Op::Source
                | Op::SourceContinued
                | Op::SourceExtension
                | Op::MemberName
                | Op::ModuleProcessed
                | Op::Nop => {}
                Op::Extension if DEBUG_EXTENSIONS.contains(&&*text()) => {}
                Op::ExtInstImport if text().starts_with("NonSemantic.") || text().contains("DebugInfo") => {
                    sets.insert(inst.id, text().starts_with("NonSemantic.Shader.DebugInfo"));
                }
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR if sets.contains_key(&inst.arg(0)) => match inst.arg(1) {
                    _ if !sets[&inst.arg(0)] => {}
                    DEBUG_SOURCE => _ = numbers.insert(inst.id, inst.arg(2)),
                    DEBUG_LINE => {
                        line = numbers
                            .get(&inst.arg(2))
                            .zip(numbers.get(&inst.arg(3)))
                            .map(|(&file, &line)| (file, line as usize));
                    }
                    _ => {}
                },
                op => {
                    numbers.extend((op == Op::Constant).then(|| (inst.id, inst.arg(0))));
                    is_in_function = op == Op::Function || is_in_function && op != Op::FunctionEnd;
                    // A line ends with its block, but compilers leave it out of a block that goes on with the same one.
                    kept.push(Inst { line: line.filter(|line| line.1 > 0), ..inst });
                    line = line.filter(|_| is_in_function);
                }
            }
        }
        Ok(kept)
    }

    /// For what was written from this one, which has lost its names.
    pub fn read_again(self, module: &Module) -> Result<Self, String> {
        Ok(Self { names: self.names, ..Self::read(module)? })
    }

    pub fn version(&self) -> u32 {
        self.header[1]
    }

    /// Above every id.
    pub fn bound(&self) -> Id {
        self.header[3]
    }

    /// The index of the instruction that defines it.
    pub fn place(&self, id: Id) -> Option<usize> {
        self.places.get(&id).copied()
    }

    pub fn get(&self, id: Id) -> Option<&Inst> {
        Some(&self.insts[self.place(id)?])
    }

    pub fn type_of(&self, id: Id) -> Id {
        self.get(id).map_or(0, |inst| inst.ty)
    }

    /// The storage class of a pointer, and the type that it points to, which is 0 if it has none.
    pub fn pointer(&self, id: Id) -> Option<(u32, Id)> {
        let ty =
            self.get(self.type_of(id)).filter(|ty| matches!(ty.op, Op::TypePointer | Op::TypeUntypedPointerKHR))?;
        Some((ty.arg(0), ty.arg(1)))
    }

    /// A saved module has the pipeline's values as the defaults of its specialisation constants.
    pub fn constant(&self, id: Id) -> Option<u32> {
        let is_known =
            |inst: &&Inst| inst.op == Op::Constant || inst.op == Op::SpecConstant && !self.has_open_constants;
        self.get(id).filter(is_known).map(|inst| inst.arg(0))
    }

    pub fn decoration(&self, id: Id, kind: u32) -> Option<u32> {
        self.decorations.get(&(id, kind)).copied()
    }

    pub fn declared(&self, op: Op) -> impl Iterator<Item = &Inst> {
        self.insts[..self.declarations].iter().filter(move |inst| inst.op == op)
    }

    /// For a block of built-ins too, and an array of those.
    pub fn is_built_in(&self, variable: Id) -> bool {
        let ty = self.pointer(variable).unwrap_or_default().1;
        let element = self.get(ty).filter(|ty| ty.op == Op::TypeArray).map_or(ty, |array| array.arg(0));
        [variable, element].iter().any(|&id| self.decoration(id, Decoration::BuiltIn as u32).is_some())
    }

    /// The variables that its entry point lists.
    pub fn interface(&self) -> &[Id] {
        let rest = self.declared(Op::EntryPoint).next().map_or(&[][..], |entry| entry.args_from(2));
        // A name ends in the first word whose last byte is 0.
        rest.splitn(2, |word| word >> 24 == 0).nth(1).unwrap_or_default()
    }

    /// The function that has the instruction with this index.
    pub fn function_at(&self, at: usize) -> Id {
        self.functions.iter().find(|function| function.1.contains(&at)).map_or(self.entry, |function| *function.0)
    }

    pub fn targets(&self, inst: &Inst) -> Vec<Id> {
        targets(inst, &|value| self.get(self.type_of(value)).is_some_and(|ty| ty.arg(0) > 32))
    }

    /// A module with this one's header. Decorations of what is gone are left out.
    pub fn write(&self, insts: &[Inst]) -> Module {
        let defined: HashSet<Id> = insts.iter().map(|inst| inst.id).collect();
        let mut words = self.header.to_vec();
        words[3] = defined.iter().max().map_or(0, |last| last + 1);
        for inst in insts.iter().filter(|inst| !inst.is_decoration() || defined.contains(&inst.arg(0))) {
            let start = words.len();
            words.push(inst.op as u32);
            words.extend([inst.ty, inst.id].into_iter().filter(|&id| id != 0).chain(inst.args.iter().copied()));
            words[start] |= ((words.len() - start) as u32) << 16;
        }
        Module(words)
    }
}

/// The blocks that an instruction may branch to. `is_wide` tells whether a value has 64 bits.
fn targets(inst: &Inst, is_wide: &impl Fn(Id) -> bool) -> Vec<Id> {
    match inst.op {
        Op::Branch => vec![inst.arg(0)],
        Op::BranchConditional => vec![inst.arg(1), inst.arg(2)],
        Op::Switch => inst.args_from(1).iter().copied().step_by(2 + usize::from(is_wide(inst.arg(0)))).collect(),
        _ => Vec::new(),
    }
}

/// A function with its blocks in reverse postorder, in which a construct's merge block comes after all that is inside it.
/// Blocks that nothing leads to are left out.
fn in_order(function: &[Inst], is_wide: &impl Fn(Id) -> bool) -> Option<Vec<Inst>> {
    let (end, rest) = function.split_last().filter(|(end, _)| end.op == Op::FunctionEnd)?;
    let (head, body) = rest.split_at(rest.iter().position(|inst| inst.op == Op::Label)?);
    let blocks: HashMap<Id, &[Inst]> =
        body.chunk_by(|_, next| next.op != Op::Label).map(|block| (block[0].id, block)).collect();
    // The last of these is visited first, and so is placed last.
    let successors = |label: Id| {
        let [.., before, last] = blocks.get(&label)? else { return None };
        let mut all = targets(last, is_wide);
        all.extend((before.op == Op::LoopMerge).then(|| before.arg(1)));
        all.extend(before.is_merge().then(|| before.arg(0)));
        Some((label, all))
    };
    let (mut open, mut seen, mut order) = (vec![successors(body[0].id)?], HashSet::from([body[0].id]), Vec::new());
    while let Some((label, waiting)) = open.last_mut() {
        match waiting.pop() {
            Some(next) if seen.insert(next) => open.push(successors(next)?),
            Some(_) => {}
            None => {
                order.push(*label);
                open.pop();
            }
        }
    }
    let mut all =
        Vec::from_iter(head.iter().chain(order.iter().rev().flat_map(|label| blocks[label])).chain([end]).cloned());
    for phi in all.iter_mut().filter(|inst| inst.op == Op::Phi) {
        phi.args = phi.pairs().iter().filter(|pair| seen.contains(&pair[1])).flatten().copied().collect();
    }
    Some(all)
}
