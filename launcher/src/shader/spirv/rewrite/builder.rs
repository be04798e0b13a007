//! Writes new instructions, with the types and constants that they need.

use std::collections::HashMap;
use std::mem::take;

use fips_shim::wire::spirv::string;
use rspirv::spirv::{BuiltIn, Decoration, GlslStd450Op, Op};

use super::code::{Code, Id, Inst};
use super::types::{Form, Types};
use crate::shader::spirv::{INPUT, Module, words_of};

const STANDARD: &str = "GLSL.std.450";
/// Too small to matter beside a number near 1, and large enough to change its last bits.
const TINY: f32 = 1.0 / (1 << 20) as f32;

pub struct Builder<'a> {
    pub code: &'a Code,
    pub types: &'a Types,
    /// The code that has been written since it was last taken.
    pub insts: Vec<Inst>,
    declarations: Vec<Inst>,
    declared: HashMap<(Op, Id, Vec<u32>), Id>,
    built_in: Option<(Id, Id)>,
    next: Id,
}

impl<'a> Builder<'a> {
    pub fn new(code: &'a Code, types: &'a Types) -> Self {
        let declarations = code.insts[..code.declarations].to_vec();
        // A module may have these only once.
        let is_unique = |inst: &&Inst| matches!(inst.op, Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector);
        let declared =
            declarations.iter().filter(is_unique).map(|inst| ((inst.op, 0, inst.args.clone()), inst.id)).collect();
        Self { code, types, insts: Vec::new(), declarations, declared, built_in: None, next: code.bound() }
    }

    pub fn finish(mut self, functions: Vec<Inst>) -> Module {
        self.declarations.extend(functions);
        self.code.write(&self.declarations)
    }

    pub fn take(&mut self) -> Vec<Inst> {
        take(&mut self.insts)
    }

    pub fn id(&mut self) -> Id {
        self.next += 1;
        self.next - 1
    }

    pub fn add(&mut self, op: Op, ty: Id, args: impl Into<Vec<u32>>) -> Id {
        let id = if ty == 0 { 0 } else { self.id() };
        self.insts.push(Inst::new(op, ty, id, args));
        id
    }

    fn declare(&mut self, op: Op, ty: Id, args: impl Into<Vec<u32>>) -> Id {
        let key = (op, ty, args.into());
        self.declared.get(&key).copied().unwrap_or_else(|| {
            let id = self.id();
            self.declarations.push(Inst::new(op, ty, id, key.2.clone()));
            *self.declared.entry(key).or_insert(id)
        })
    }

    pub fn float_type(&mut self) -> Id {
        self.declare(Op::TypeFloat, 0, [32])
    }

    fn uint_type(&mut self) -> Id {
        self.declare(Op::TypeInt, 0, [32, 0])
    }

    pub fn float(&mut self, value: f32) -> Id {
        let ty = self.float_type();
        self.declare(Op::Constant, ty, [value.to_bits()])
    }

    pub fn uint(&mut self, value: u32) -> Id {
        let ty = self.uint_type();
        self.declare(Op::Constant, ty, [value])
    }

    pub fn on_floats(&mut self, op: Op, args: impl Into<Vec<u32>>) -> Id {
        let ty = self.float_type();
        self.add(op, ty, args)
    }

    pub fn is_below(&mut self, value: Id, limit: f32) -> Id {
        let (ty, limit) = (self.declare(Op::TypeBool, 0, []), self.float(limit));
        self.add(Op::FOrdLessThan, ty, [value, limit])
    }

    /// Any scalar as a float of 32 bits.
    pub fn float_from(&mut self, value: Id, ty: Id) -> Id {
        match self.types.get(ty).form {
            Form::Bool => {
                let args = [value, self.float(1.0), self.float(0.0)];
                self.on_floats(Op::Select, args)
            }
            Form::Int { .. } => self.on_floats(Op::ConvertSToF, [value]),
            _ if ty == self.float_type() => value,
            _ => self.on_floats(Op::FConvert, [value]),
        }
    }

    /// The reverse. A boolean is true for a value below 2.
    pub fn float_to(&mut self, value: Id, ty: Id) -> Id {
        match self.types.get(ty).form {
            Form::Bool => self.is_below(value, 2.0),
            Form::Int { is_signed } => self.add(if is_signed { Op::ConvertFToS } else { Op::ConvertFToU }, ty, [value]),
            _ if ty == self.float_type() => value,
            _ => self.add(Op::FConvert, ty, [value]),
        }
    }

    /// One slot of a value as a float, unless it is no number.
    pub fn slot_of(&mut self, value: Id, ty: Id, slot: usize) -> Option<Id> {
        let (path, scalar) = Some(self.types.path(ty, slot)).filter(|found| self.types.is_number(found.1))?;
        let part = if path.is_empty() {
            value
        } else {
            self.add(Op::CompositeExtract, scalar, [&[value], &path[..]].concat())
        };
        Some(self.float_from(part, scalar))
    }

    /// A pointer to the part of a variable that these indices lead to, which has the type `ty`.
    pub fn part_of(&mut self, variable: Id, indices: Vec<Id>, ty: Id) -> Id {
        if indices.is_empty() {
            return variable;
        }
        let class = self.code.pointer(variable).unwrap_or_default().0;
        let pointer = self.declare(Op::TypePointer, 0, [class, ty]);
        self.add(Op::AccessChain, pointer, [vec![variable], indices].concat())
    }

    /// Next to 0, and never NaN. A compiler can work it out only from all the terms.
    pub fn nothing(&mut self, terms: Vec<Id>) -> Id {
        let sum = terms.into_iter().reduce(|sum, term| self.on_floats(Op::FAdd, [sum, term]));
        let sum = sum.unwrap_or_else(|| self.float(1.0));
        let args = [self.standard(), GlslStd450Op::NClamp as u32, sum, self.float(-1.0), self.float(1.0)];
        let args = [self.on_floats(Op::ExtInst, args), self.float(TINY)];
        self.on_floats(Op::FMul, args)
    }

    /// 0, given [`Self::nothing`].
    pub fn zero_index(&mut self, nothing: Id) -> Id {
        let ty = self.declare(Op::TypeInt, 0, [32, 1]);
        self.add(Op::ConvertFToS, ty, [nothing])
    }

    fn standard(&mut self) -> Id {
        let is_standard = |inst: &&Inst| inst.op == Op::ExtInstImport && string(&inst.args) == STANDARD;
        self.declarations.iter().find(is_standard).map(|inst| inst.id).unwrap_or_else(|| {
            let (id, at) = (self.id(), self.declarations.iter().position(|inst| inst.op == Op::MemoryModel));
            self.declarations.insert(at.unwrap_or_default(), Inst::new(Op::ExtInstImport, 0, id, words_of(STANDARD)));
            id
        })
    }

    /// The x of `FragCoord` or of `NumWorkgroups`, as a float.
    pub fn read_built_in(&mut self, which: BuiltIn) -> Id {
        let scalar = if which == BuiltIn::FragCoord { self.float_type() } else { self.uint_type() };
        let (variable, ty) = self.built_in.unwrap_or_else(|| self.declare_built_in(which, scalar));
        self.built_in = Some((variable, ty));
        // Some compilers declare a count as signed.
        let scalar = self.code.get(ty).map_or(scalar, |vector| vector.arg(0));
        let whole = self.add(Op::Load, ty, [variable]);
        let x = self.add(Op::CompositeExtract, scalar, [whole, 0]);
        if which == BuiltIn::FragCoord { x } else { self.on_floats(Op::ConvertUToF, [x]) }
    }

    fn declare_built_in(&mut self, which: BuiltIn, scalar: Id) -> (Id, Id) {
        let code = self.code;
        let is_it = |id: &&Id| code.decoration(**id, Decoration::BuiltIn as u32) == Some(which as u32);
        if let Some(&known) = code.interface().iter().find(is_it) {
            return (known, code.pointer(known).unwrap_or_default().1);
        }
        let ty = self.declare(Op::TypeVector, 0, [scalar, if which == BuiltIn::FragCoord { 4 } else { 3 }]);
        let pointer = self.declare(Op::TypePointer, 0, [INPUT, ty]);
        let variable = self.declare(Op::Variable, pointer, [INPUT]);
        self.declarations
            .iter_mut()
            .filter(|inst| inst.op == Op::EntryPoint)
            .for_each(|entry| entry.args.push(variable));
        let is_type = |inst: &Inst| inst.op.is_type() || inst.op == Op::TypeForwardPointer;
        let first_type = self.declarations.iter().position(is_type).unwrap_or_default();
        let decoration = Inst::new(Op::Decorate, 0, 0, [variable, Decoration::BuiltIn as u32, which as u32]);
        self.declarations.insert(first_type, decoration);
        (variable, ty)
    }
}
