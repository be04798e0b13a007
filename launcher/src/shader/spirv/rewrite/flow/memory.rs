//! Variables, and what loads and stores do with them.

use std::ops::Range;

use fips_shim::wire::Stage;
use rspirv::spirv::{Decoration, Op, StorageClass};

use super::Flow;
use crate::shader::spirv::rewrite::code::{Id, Inst};
use crate::shader::spirv::rewrite::graph::{Home, NONE, Node};
use crate::shader::spirv::rewrite::stores::is_lasting;
use crate::shader::spirv::{BINDING, INPUT, OUTPUT};
use crate::shader::variants::Need;

/// It stands for all images, and for whatever a pointer leads to that has no variable.
pub const ELSEWHERE: usize = 0;
const FUNCTION: u32 = StorageClass::Function as u32;
const PRIVATE: u32 = StorageClass::Private as u32;
const WORKGROUP: u32 = StorageClass::Workgroup as u32;

/// What a pointer leads to.
#[derive(Clone)]
pub struct Place {
    cells: Range<usize>,
    /// Otherwise it is somewhere among those.
    is_exact: bool,
    /// Whether other invocations see it. Such a variable is a single cell.
    is_shared: bool,
}

/// A variable, or a parameter that is a pointer.
pub struct Root {
    pub id: Id,
    pub cells: Range<usize>,
    /// Whether the cells are the slots of its type.
    pub is_exact: bool,
}

impl Flow<'_> {
    pub(super) fn declare_globals(&mut self) {
        (self.cells, self.written) = (vec![NONE], vec![NONE]);
        for inst in &self.code.insts[..self.code.declarations] {
            match inst.op {
                Op::Variable => {
                    let root = self.declare(inst);
                    for cell in root.cells.clone().filter(|_| inst.arg(0) == INPUT) {
                        self.cells[cell] = self.facts.graph.add(Home::Cell(cell), []);
                        self.facts.inputs.push((inst.id, self.cells[cell]));
                    }
                    self.facts.globals.push(root);
                }
                _ => self.declare_constant(inst),
            }
        }
    }

    pub(super) fn declare_local(&mut self, inst: &Inst) {
        let root = self.declare(inst);
        self.facts.frames[self.frame].push(root);
    }

    fn declare(&mut self, variable: &Inst) -> Root {
        let (class, ty) = self.code.pointer(variable.id).unwrap_or_default();
        let has_own_outputs = !matches!(self.stage, Stage::TessControl | Stage::Mesh);
        let is_own = [FUNCTION, PRIVATE, INPUT].contains(&class) || class == OUTPUT && has_own_outputs;
        let cells = self.cells.len()..self.cells.len() + if is_own { self.types.size(ty) } else { 1 };
        self.cells.resize(cells.end, NONE);
        self.written.resize(self.written.len().max(cells.end), NONE);
        self.pointers.insert(variable.id, Place { cells: cells.clone(), is_exact: is_own, is_shared: !is_own });
        Root { id: variable.id, cells, is_exact: is_own }
    }

    fn place(&self, pointer: Id) -> Place {
        let elsewhere = Place { cells: ELSEWHERE..ELSEWHERE + 1, is_exact: false, is_shared: true };
        self.pointers.get(&pointer).cloned().unwrap_or(elsewhere)
    }

    pub(super) fn parameter(&mut self, parameter: &Inst, argument: Id) {
        self.define(parameter.id, self.nodes(argument).into_iter().map(|node| [node]));
        if self.code.pointer(parameter.id).is_some() {
            let place = self.place(argument);
            self.facts.frames[self.frame].push(Root {
                id: parameter.id,
                cells: place.cells.clone(),
                is_exact: place.is_exact,
            });
            self.pointers.insert(parameter.id, place);
        }
    }

    /// For an access chain, and for a copy of a pointer.
    pub(super) fn narrow(&mut self, inst: &Inst) {
        let mut place = self.place(inst.arg(0));
        if let Some((_, ty)) = self.code.pointer(inst.arg(0)).filter(|_| place.is_exact) {
            let found = self.types.locate(ty, inst.args_from(1).iter().map(|&index| self.code.constant(index)));
            let (Ok((first, ty)) | Err((first, ty))) = found;
            let start = place.cells.start + first;
            let cells = start.min(place.cells.end)..place.cells.end.min(start + self.types.size(ty));
            place = Place { cells, is_exact: found.is_ok(), ..place };
        }
        self.pointers.insert(inst.id, place);
        let address = Vec::from_iter(inst.args.iter().map(|&id| self.slot(id, 0)));
        self.define(inst.id, [address]);
        let array = self.code.pointer(inst.arg(0)).and_then(|(_, ty)| self.code.get(ty));
        let is_binding = self.code.decoration(inst.arg(0), BINDING).is_some();
        if is_binding && array.is_some_and(|ty| matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray)) {
            self.keep_address(self.slot(inst.arg(1), 0));
        }
    }

    /// Nothing checks a pointer, nor the index of a descriptor, and a wrong one can crash the GPU.
    fn keep_address(&mut self, address: Node) {
        let node = self.node([address]);
        self.facts.deciders.push((Need::Address, node));
    }

    /// A node for each slot of what it points to.
    pub(super) fn load(&mut self, pointer: Id) -> Vec<Node> {
        let (place, (class, ty)) = (self.place(pointer), self.code.pointer(pointer).unwrap_or_default());
        let held = self.cells.get(place.cells.clone()).unwrap_or_default().to_vec();
        if place.is_exact && held.len() == self.types.size(ty) {
            return held;
        }
        let any = self.node(held.into_iter().chain([self.slot(pointer, 0)]));
        if is_lasting(class) {
            self.poll(place.cells.start, any);
        }
        if class == StorageClass::PhysicalStorageBuffer as u32 {
            self.keep_address(self.slot(pointer, 0));
        }
        vec![any; self.types.size(ty)]
    }

    /// A loop that reads what the shader stores may be waiting for another invocation.
    pub(super) fn poll(&mut self, cell: usize, read: Node) {
        self.polls.extend(self.open.iter().any(|open| open.goes_on != NONE).then_some((cell, read)));
    }

    /// Unless `is_sure`, what was there may stay.
    pub(super) fn store(&mut self, pointer: Id, value: Vec<Node>, is_sure: bool) {
        let (place, address) = (self.place(pointer), self.slot(pointer, 0));
        let class = self.code.pointer(pointer).unwrap_or_default().0;
        if place.is_shared {
            if class != WORKGROUP && !is_lasting(class) {
                self.keep(Need::NextStage, value.clone());
            }
            return self.store_shared(place.cells.start, vec![address], value, is_lasting(class));
        }
        let is_exact = is_sure && place.is_exact && place.cells.len() == value.len();
        let any = if is_exact { NONE } else { self.node(value.iter().copied().chain([address])) };
        for (slot, cell) in (place.cells.start..place.cells.end.min(self.cells.len())).enumerate() {
            self.write(cell, if is_exact { [value[slot], NONE] } else { [any, self.cells[cell]] });
        }
    }

    /// The store itself and its address stay. Its value may be a stand-in's.
    pub(super) fn store_shared(&mut self, cell: usize, address: Vec<Node>, value: Vec<Node>, is_lasting: bool) {
        let store = self.keep(Need::Store, address);
        let stored = self.node(value.into_iter().chain([store]));
        self.facts.stored.push(stored);
        self.facts.read_back.extend(is_lasting.then_some(stored));
        self.write(cell, [stored, self.cells[cell]]);
    }

    fn write(&mut self, cell: usize, sources: [Node; 2]) {
        self.cells[cell] = self.facts.graph.add(Home::Cell(cell), sources);
        self.written[cell] = self.cells[cell];
    }

    /// The next stage, or the framebuffer, takes what the outputs hold now.
    pub(super) fn emit_outputs(&mut self) {
        let code = self.code;
        for root in self.facts.globals.iter().filter(|root| root.is_exact) {
            let Some((OUTPUT, ty)) = code.pointer(root.id) else { continue };
            let built_in = [root.id, ty].into_iter().find_map(|id| code.decoration(id, Decoration::BuiltIn as u32));
            let need = built_in.map(|number| match number == rspirv::spirv::BuiltIn::FragDepth as u32 {
                true => Need::Depth,
                false => Need::Coverage,
            });
            for &node in &self.cells[root.cells.clone()] {
                let node = self.facts.graph.resolve(node);
                match need {
                    _ if node == NONE => {}
                    Some(need) => self.facts.effects.push((need, node)),
                    None => self.facts.outputs.push((root.id, node)),
                }
            }
        }
    }
}
