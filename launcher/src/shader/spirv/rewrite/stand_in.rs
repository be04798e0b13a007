//! Writes the code that takes a region's place.
//!
//! A stand-in adds up all that the region read, shrinks the sum to next to nothing, and adds a plausible constant for each
//! result. So the compiler can neither remove what fed the region, nor fold what follows it.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use rspirv::spirv::{Op, StorageClass};

use super::builder::Builder;
use super::code::{Code, Id, Inst};
use super::constructs::Construct;
use super::regions::{Slot, Summary};
use super::stores::is_lasting;
use super::types::Form;
use crate::ui::text::fit;

/// Instructions in the place of some others.
pub type Edit = (Range<usize>, Vec<Inst>);

const UNFILLABLE: &str = "its result is not one that a stand-in can make up";

struct StandIn<'a, 'b> {
    builder: &'b mut Builder<'a>,
    summary: &'b Summary,
    nothing: Id,
    /// What it read from each slot, as a float.
    read: HashMap<Slot, Id>,
    /// Two numbers are mostly coordinates. If they were constant, the reads that follow would all hit the cache.
    coordinates: Option<[Id; 2]>,
}

impl<'a, 'b> StandIn<'a, 'b> {
    /// Reads what the region read. `renamed` has the values that go by another id here.
    fn begin(builder: &'b mut Builder<'a>, summary: &'b Summary, renamed: &HashMap<Id, Id>) -> Self {
        let (code, mut read, mut terms) = (builder.code, HashMap::new(), Vec::new());
        let mut large = summary.vague_reads.clone();
        large.retain(|&id| code.pointer(id).is_some_and(|(class, _)| class == StorageClass::Workgroup as u32));
        for &(id, slot) in &summary.values {
            let term = builder.slot_of(renamed.get(&id).copied().unwrap_or(id), code.type_of(id), slot);
            terms.extend(term.inspect(|&term| _ = read.insert((id, slot), term)));
        }
        for &(id, slot) in &summary.reads {
            match pointer_to(builder, (id, slot)) {
                Some((pointer, ty)) => terms.push(*read.entry((id, slot)).or_insert(load(builder, pointer, ty))),
                None => _ = large.insert(id),
            }
        }
        if terms.is_empty() {
            // What follows may run once for all invocations, as it could before, but must not be worked out by the compiler.
            let zero = builder.uint(0);
            terms.extend(some_uniform(code).and_then(|block| peek(builder, block, zero)));
        }
        let mut nothing = builder.nothing(terms);
        if !large.is_empty() {
            // An index that the compiler does not know keeps every element in use.
            let index = builder.zero_index(nothing);
            let terms = large.into_iter().filter_map(|id| peek(builder, id, index)).chain([nothing]).collect();
            nothing = builder.nothing(terms);
        }
        let is_pair = |id: Id| is_pair(builder, code.pointer(id).map_or(code.type_of(id), |to| to.1));
        let mut pairs = summary.values.iter().chain(&summary.reads).filter(|slot| is_pair(slot.0));
        let coordinates = pairs.find_map(|&(id, _)| Some([*read.get(&(id, 0))?, *read.get(&(id, 1))?]));
        Self { builder, summary, nothing, read, coordinates }
    }

    /// No two are equal, or the compiler would share the work that follows. Near a half would make a normal map's vector 0.
    /// A float stays near `start`, which keeps coordinates and sums plausible.
    fn number(&mut self, (whole, slot): Slot, start: Option<Id>) -> Id {
        let types = self.builder.types;
        let (path, ty) = types.path(whole, slot);
        let outer = |up: usize| types.locate(whole, path[..path.len().saturating_sub(up)].iter().copied().map(Some));
        let is_in = |up: usize, op: Op| path.len() >= up && outer(up).is_ok_and(|(_, ty)| types.get(ty).op == op);
        let (base, start) = match path[..] {
            _ if types.get(ty).form != Form::Float => (1.0, None),
            _ if start.is_some() => (0.0, start),
            [.., column, row] if is_in(2, Op::TypeMatrix) => (f32::from(column == row), None),
            [.., 3] if is_in(1, Op::TypeVector) => (1.0, None),
            _ => (0.6, None),
        };
        let apart = 1e-3 + (self.builder.id() % 499) as f32 * if base == 0.0 { 1e-5 } else { 2e-4 };
        let args = [self.nothing, self.builder.float(base + apart)];
        let near = self.builder.on_floats(Op::FAdd, args);
        let value = start.map_or(near, |start| self.builder.on_floats(Op::FAdd, [start, near]));
        self.builder.float_to(value, ty)
    }

    /// The part of `whole` that has this type and starts at this slot.
    fn part(&mut self, whole: Id, ty: Id, first: usize, starts: &[Option<Id>]) -> Id {
        let types = self.builder.types;
        let Form::Parts(parts) = &types.get(ty).form else {
            return self.number((whole, first), starts.get(first).copied().flatten());
        };
        let firsts = parts.iter().scan(first, |next, &part| Some(std::mem::replace(next, *next + types.size(part))));
        let parts =
            Vec::from_iter(parts.iter().zip(firsts).map(|(&part, first)| self.part(whole, part, first, starts)));
        self.builder.add(Op::CompositeConstruct, ty, parts)
    }

    /// A value to stand for that result.
    fn make_up(&mut self, result: &Inst) -> Result<Id, String> {
        let shape = Some(self.builder.types.get(result.ty)).filter(|shape| shape.can_be_filled).ok_or(UNFILLABLE)?;
        let mut starts = Vec::from_iter((0..shape.size).map(|slot| self.read.get(&(result.id, slot)).copied()));
        if let Some(pair) = self.coordinates.filter(|_| is_pair(self.builder, result.ty) && starts.contains(&None)) {
            starts = pair.map(Some).into();
        }
        Ok(self.part(result.ty, result.ty, 0, &starts))
    }

    fn define(&mut self, result: &Inst) -> Result<(), String> {
        let value = self.make_up(result)?;
        self.builder.insts.push(Inst::new(Op::CopyObject, result.ty, result.id, [value]));
        Ok(())
    }

    /// Writes the variables that the region wrote.
    fn end(&mut self) -> Result<(), String> {
        let code = self.builder.code;
        let refusal = |id: Id| {
            let name = code.names.get(&id).map_or("a variable".to_owned(), |name| format!("`{}`", fit(name, 60)));
            format!("it fills {name}, which is too large for a stand-in to fill")
        };
        self.summary.vague_writes.first().map_or(Ok(()), |&id| Err(refusal(id)))?;
        for &(id, slot) in &self.summary.writes {
            let (pointer, _) = pointer_to(self.builder, (id, slot)).ok_or_else(|| refusal(id))?;
            let value =
                self.number((code.pointer(id).unwrap_or_default().1, slot), self.read.get(&(id, slot)).copied());
            self.builder.add(Op::Store, 0, [pointer, value]);
        }
        Ok(())
    }
}

fn is_pair(builder: &Builder, ty: Id) -> bool {
    let (shape, first) = (builder.types.get(ty), builder.types.path(ty, 0).1);
    shape.op == Op::TypeVector && shape.size == 2 && builder.types.get(first).form == Form::Float
}

/// With the slot's type, if that is a number.
fn pointer_to(builder: &mut Builder, (variable, slot): Slot) -> Option<(Id, Id)> {
    let (class, whole) = builder.code.pointer(variable)?;
    let (path, ty) =
        Some(builder.types.path(whole, slot)).filter(|found| builder.types.is_number(found.1) && !is_lasting(class))?;
    let indices = path.into_iter().map(|index| builder.uint(index)).collect();
    Some((builder.part_of(variable, indices, ty), ty))
}

fn load(builder: &mut Builder, pointer: Id, ty: Id) -> Id {
    let value = builder.add(Op::Load, ty, [pointer]);
    builder.float_from(value, ty)
}

/// Reads a variable's first number, taking `index` for each array.
fn peek(builder: &mut Builder, variable: Id, index: Id) -> Option<Id> {
    let (mut ty, mut indices) = (builder.code.pointer(variable)?.1, Vec::new());
    while !builder.types.is_number(ty) {
        let shape = builder.types.get(ty);
        indices.push(if shape.op == Op::TypeArray { index } else { builder.uint(0) });
        ty = match &shape.form {
            Form::Parts(parts) => parts[0],
            Form::Large(first) => *first,
            _ => return None,
        };
    }
    let pointer = builder.part_of(variable, indices, ty);
    Some(load(builder, pointer, ty))
}

/// A block of uniforms that the code uses, and that is therefore bound.
fn some_uniform(code: &Code) -> Option<Id> {
    let is_uniform = |&id: &Id| {
        let (class, ty) = code.pointer(id).unwrap_or_default();
        let is_block =
            code.place(id) < Some(code.declarations) && code.get(ty).is_some_and(|ty| ty.op == Op::TypeStruct);
        is_block && [StorageClass::Uniform as u32, StorageClass::PushConstant as u32].contains(&class)
    };
    code.insts.iter().filter(|inst| inst.op == Op::AccessChain).map(|chain| chain.arg(0)).find(is_uniform)
}

/// For a call or a texture read, by its index.
pub fn of_instruction(builder: &mut Builder, summary: &Summary, at: usize) -> Result<Vec<Edit>, String> {
    let (code, mut stand_in) = (builder.code, StandIn::begin(builder, summary, &HashMap::new()));
    let inst = &code.insts[at];
    if code.get(inst.ty).is_some_and(|ty| ty.op != Op::TypeVoid) {
        stand_in.define(inst)?;
    }
    stand_in.end()?;
    Ok(vec![(at..at + 1, builder.take())])
}

/// The header's block goes on with the stand-in, and then to the merge block.
pub fn of_construct(builder: &mut Builder, summary: &Summary, construct: &Construct) -> Result<Vec<Edit>, String> {
    let (code, insts) = (builder.code, construct.insts.clone());
    let is_inside = |id: Id| id == construct.header || code.place(id).is_some_and(|at| insts.contains(&at));
    let outside = |phi: &Inst| Vec::from_iter(phi.pairs().iter().filter(|pair| !is_inside(pair[1])).flatten().copied());
    let phis = |start: usize| (start..).zip(&code.insts[start..]).take_while(|(_, inst)| inst.op == Op::Phi);
    let mut renamed = HashMap::new();
    for (_, phi) in phis(insts.start) {
        renamed.insert(phi.id, builder.add(Op::Phi, phi.ty, outside(phi)));
    }
    let (mut stand_in, mut edits) = (StandIn::begin(builder, summary, &renamed), Vec::new());
    // An optimiser lets later code share a pointer or an image that a loop's first block has worked out.
    let (mut wanted, mut kept) = (construct.escaping.clone(), BTreeSet::new());
    while let Some(at) = wanted.pop().and_then(|id| code.place(id)) {
        let inst = &code.insts[at];
        if kept.insert(at) && is_handle(inst) && !stand_in.builder.types.get(inst.ty).can_be_filled {
            wanted.extend(inst.ids().into_iter().filter(|&id| is_inside(id)));
        }
    }
    for inst in kept.into_iter().map(|at| &code.insts[at]) {
        match is_handle(inst) && !stand_in.builder.types.get(inst.ty).can_be_filled {
            true => stand_in.builder.insts.push(inst.clone()),
            false => stand_in.define(inst)?,
        }
    }
    for (at, phi) in phis(insts.end + 1) {
        let args = [outside(phi), vec![stand_in.make_up(phi)?, construct.header]].concat();
        edits.push((at..at + 1, vec![Inst::new(Op::Phi, phi.ty, phi.id, args)]));
    }
    stand_in.end()?;
    builder.add(Op::Branch, 0, [construct.merge]);
    edits.push((insts, builder.take()));
    Ok(edits)
}

fn is_handle(inst: &Inst) -> bool {
    matches!(inst.op, Op::AccessChain | Op::InBoundsAccessChain | Op::Load | Op::Image | Op::CopyObject)
}

/// For the entry point. Its code stays if it has more to do than to work out colours, and the driver removes the rest of it.
pub fn flat(builder: &mut Builder, summary: &Summary, keeps_code: bool) -> Result<Vec<Edit>, String> {
    let (code, mut edits) = (builder.code, Vec::new());
    let body = code.functions[&code.entry].start + 2..code.functions[&code.entry].end - 1;
    let returns = body.clone().filter(|&at| code.insts[at].op == Op::Return).map(|at| at..at + 1);
    for insts in if keeps_code { Vec::from_iter(returns) } else { vec![body] } {
        StandIn::begin(builder, summary, &HashMap::new()).end()?;
        builder.add(Op::Return, 0, []);
        edits.push((insts, builder.take()));
    }
    Ok(edits)
}
