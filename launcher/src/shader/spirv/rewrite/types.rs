//! Flattens each type into slots, one for each scalar, so that a colour's alpha can be followed apart from the rest.

use std::collections::HashMap;

use rspirv::spirv::Op;

use super::code::{Code, Id};

/// A larger array or structure is one slot.
const MAX_SLOTS: usize = 160;
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Bool,
    Int {
        is_signed: bool,
    },
    Float,
    Parts(Vec<Id>),
    /// One slot, with the type of its first part.
    Large(Id),
    /// Such as a pointer or an image.
    Opaque,
}

pub struct Shape {
    pub form: Form,
    pub size: usize,
    /// What it is in SPIR-V, such as `OpTypeVector`.
    pub op: Op,
    /// Whether it holds only numbers, and few enough to make up each.
    pub can_be_filled: bool,
    depth: usize,
}

static OPAQUE: Shape = Shape { form: Form::Opaque, size: 1, op: Op::Nop, can_be_filled: false, depth: 0 };

pub struct Types(HashMap<Id, Shape>);

impl Types {
    pub fn of(code: &Code) -> Self {
        let mut types = Self(HashMap::new());
        for inst in &code.insts[..code.declarations] {
            let repeated = |count: Option<u32>| match count.filter(|&count| count as usize <= MAX_SLOTS) {
                Some(count) => Form::Parts(vec![inst.arg(0); count as usize]),
                None => Form::Large(inst.arg(0)),
            };
            let fixed_length =
                || code.get(inst.arg(1)).filter(|length| length.op == Op::Constant).map(|length| length.arg(0));
            let form = match inst.op {
                Op::TypeBool => Form::Bool,
                Op::TypeInt => Form::Int { is_signed: inst.arg(1) == 1 },
                Op::TypeFloat if inst.args.len() == 1 => Form::Float,
                Op::TypeVector | Op::TypeMatrix => repeated(Some(inst.arg(1))),
                Op::TypeArray => repeated(fixed_length()),
                Op::TypeStruct => Form::Parts(inst.args.clone()),
                _ => continue,
            };
            let mut shape = Shape { form, size: 1, op: inst.op, can_be_filled: true, depth: 0 };
            let parts = match &shape.form {
                Form::Parts(parts) => parts.clone(),
                Form::Large(first) => vec![*first],
                _ => vec![0],
            };
            let shapes = || parts.iter().map(|&part| types.get(part));
            shape.depth = 1 + shapes().map(|part| part.depth).max().unwrap_or(MAX_DEPTH);
            match (&shape.form, shapes().map(|part| part.size).sum()) {
                _ if shape.depth > MAX_DEPTH || parts.contains(&inst.id) => continue,
                (Form::Parts(_), size @ ..=MAX_SLOTS) => {
                    (shape.size, shape.can_be_filled) = (size, shapes().all(|part| part.can_be_filled));
                }
                (Form::Parts(_) | Form::Large(_), _) => {
                    (shape.form, shape.can_be_filled) = (Form::Large(parts[0]), false)
                }
                _ => {}
            }
            // A part that is declared later could lead back to this type.
            if parts.iter().all(|&part| code.place(part) < code.place(inst.id)) {
                types.0.insert(inst.id, shape);
            }
        }
        types
    }

    pub fn get(&self, ty: Id) -> &Shape {
        self.0.get(&ty).unwrap_or(&OPAQUE)
    }

    pub fn size(&self, ty: Id) -> usize {
        self.get(ty).size
    }

    /// The first slot of the part that these indices lead to, and its type. The error is the same for the innermost part
    /// that is sure to hold it, if an index is not known or leads into a large type.
    pub fn locate(&self, mut ty: Id, indices: impl Iterator<Item = Option<u32>>) -> Result<(usize, Id), (usize, Id)> {
        let mut first = 0;
        for index in indices {
            let Form::Parts(parts) = &self.get(ty).form else { return Err((first, ty)) };
            let index = index.map(|index| index as usize).filter(|&index| index < parts.len()).ok_or((first, ty))?;
            first += parts[..index].iter().map(|&part| self.size(part)).sum::<usize>();
            ty = parts[index];
        }
        Ok((first, ty))
    }

    /// The indices that lead to a slot, and its type.
    pub fn path(&self, mut ty: Id, mut slot: usize) -> (Vec<u32>, Id) {
        let mut path = Vec::new();
        while let Form::Parts(parts) = &self.get(ty).form {
            let mut index = 0;
            while index + 1 < parts.len() && slot >= self.size(parts[index]) {
                slot -= self.size(parts[index]);
                index += 1;
            }
            path.push(index as u32);
            ty = parts[index];
        }
        (path, ty)
    }

    pub fn is_number(&self, ty: Id) -> bool {
        matches!(self.get(ty).form, Form::Bool | Form::Int { .. } | Form::Float)
    }
}
