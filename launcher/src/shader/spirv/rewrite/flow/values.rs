//! What the result of each instruction comes from.

use rspirv::spirv::Op;

use super::constants::fold;
use super::memory::ELSEWHERE;
use super::{Flow, Region};
use crate::shader::spirv::rewrite::code::{DAMAGED, Id, Inst};
use crate::shader::spirv::rewrite::graph::{Home, NONE, Node};
use crate::shader::spirv::rewrite::stores::{only_names_memory, written_pointer};
use crate::shader::spirv::rewrite::types::Form;
use crate::shader::variants::Need;

/// In operations on a scalar.
const TEXTURE_COST: f64 = 24.0;
const FUNCTION_COST: f64 = 4.0;

pub fn is_texture_read(op: Op) -> bool {
    (Op::ImageSampleImplicitLod..=Op::ImageRead).contains(&op)
        || (Op::ImageSparseSampleImplicitLod..=Op::ImageSparseDrefGather).contains(&op)
}

/// Whether each slot of its result comes only from the same slot of its operands.
fn is_by_slot(inst: &Inst) -> bool {
    let ranges = [Op::ConvertFToU..=Op::VectorTimesScalar, Op::IsNan..=Op::FwidthCoarse];
    // Of GLSL.std.450: from Round to InverseSqrt, from FMin to Fma, and from NMin to NClamp.
    let is_function = inst.op == Op::ExtInst && matches!(inst.arg(1), 1..=32 | 37..=50 | 79..=81);
    is_function || ranges.iter().any(|range| range.contains(&inst.op))
}

impl Flow<'_> {
    pub(super) fn slot(&self, id: Id, slot: usize) -> Node {
        self.values
            .get(&id)
            .filter(|_| slot < self.types.size(self.code.type_of(id)))
            .map_or(NONE, |first| first + slot)
    }

    pub(super) fn nodes(&self, id: Id) -> Vec<Node> {
        let (first, size) = (self.values.get(&id), self.types.size(self.code.type_of(id)));
        first.map_or_else(|| vec![NONE; size], |&first| (first..first + size).collect())
    }

    /// Even a copy gets nodes of its own, so that each node has one home.
    pub(super) fn define<S: IntoIterator<Item = Node>>(&mut self, id: Id, slots: impl IntoIterator<Item = S>) {
        let (first, mut slots) = (self.facts.graph.next(), slots.into_iter());
        for slot in 0..self.types.size(self.code.type_of(id)) {
            self.facts.graph.add(Home::Value(id, slot), slots.next().into_iter().flatten());
        }
        self.values.insert(id, first);
    }

    fn copy(&mut self, inst: &Inst, nodes: impl IntoIterator<Item = Node>) {
        self.define(inst.id, nodes.into_iter().map(|node| [node]));
    }

    /// Its result is one of `values`, as `control` decides.
    pub(super) fn choose(&mut self, inst: &Inst, values: &[Vec<Node>], control: Node) {
        let slot = |slot: usize| values.iter().filter_map(move |value| value.get(slot).copied()).chain([control]);
        self.define(inst.id, (0..).map(slot));
        if let [only] = values {
            self.settle(inst, self.known.get(&only[0]).copied());
        }
    }

    /// Only integers of 32 bits and booleans are worked out.
    fn settle(&mut self, inst: &Inst, value: Option<u32>) {
        let is_plain = || match self.types.get(inst.ty).form {
            Form::Int { .. } => self.code.get(inst.ty).is_some_and(|ty| ty.arg(0) == 32),
            ref form => *form == Form::Bool,
        };
        let node = self.slot(inst.id, 0);
        self.known.extend(value.filter(|_| node != NONE && is_plain()).map(|value| (node, value)));
    }

    fn fold(&self, op: Op, operands: &[Id]) -> Option<u32> {
        fold(op, &Vec::from_iter(operands.iter().map(|&id| self.known.get(&self.slot(id, 0)).copied())))
    }

    pub(super) fn declare_constant(&mut self, inst: &Inst) {
        let value = match inst.op {
            _ if !self.types.is_number(inst.ty) => return,
            Op::SpecConstantTrue | Op::SpecConstantFalse if self.code.has_open_constants => None,
            Op::ConstantTrue | Op::SpecConstantTrue => Some(1),
            Op::ConstantFalse | Op::SpecConstantFalse => Some(0),
            Op::SpecConstantOp => Op::from_u32(inst.arg(0)).and_then(|op| self.fold(op, inst.args_from(1))),
            _ => self.code.constant(inst.id),
        };
        let node = self.node([]);
        self.values.insert(inst.id, node);
        self.settle(inst, value);
    }

    /// Follows the instruction with this index.
    pub(super) fn step(&mut self, at: usize) -> Result<(), String> {
        let (code, types) = (self.code, self.types);
        let inst = &code.insts[at];
        let part = |ty, indices: &[u32]| types.locate(ty, indices.iter().copied().map(Some));
        match inst.op {
            Op::Phi | Op::Variable | Op::LoopMerge | Op::SelectionMerge => {}
            Op::AccessChain | Op::InBoundsAccessChain => self.narrow(inst),
            Op::CopyObject if code.pointer(inst.id).is_some() => self.narrow(inst),
            Op::CopyObject | Op::CopyLogical => self.choose(inst, &[self.nodes(inst.arg(0))], NONE),
            Op::Load => {
                let nodes = self.load(inst.arg(0));
                self.copy(inst, nodes);
            }
            Op::Store => self.store(inst.arg(0), self.nodes(inst.arg(1)), true),
            Op::CopyMemory => {
                let nodes = self.load(inst.arg(1));
                self.store(inst.arg(0), nodes, true);
            }
            Op::CompositeConstruct if matches!(types.get(inst.ty).form, Form::Parts(_)) => {
                self.copy(inst, Vec::from_iter(inst.args.iter().flat_map(|&id| self.nodes(id))));
            }
            Op::CompositeExtract => match (part(code.type_of(inst.arg(0)), inst.args_from(1)), self.nodes(inst.arg(0)))
            {
                (Ok((first, _)), whole) => self.copy(inst, whole.into_iter().skip(first)),
                (Err((first, _)), whole) => self.copy(inst, whole.into_iter().skip(first).take(1).cycle()),
            },
            Op::CompositeInsert if part(inst.ty, inst.args_from(2)).is_ok() => {
                let (mut whole, (first, _)) =
                    (self.nodes(inst.arg(1)), part(inst.ty, inst.args_from(2)).unwrap_or_default());
                whole.iter_mut().skip(first).zip(self.nodes(inst.arg(0))).for_each(|(old, new)| *old = new);
                self.copy(inst, whole);
            }
            Op::VectorShuffle => {
                let both = [self.nodes(inst.arg(0)), self.nodes(inst.arg(1))].concat();
                self.copy(
                    inst,
                    inst.args_from(2).iter().map(|&index| both.get(index as usize).copied().unwrap_or(NONE)),
                );
            }
            Op::FunctionCall => {
                code.functions.get(&inst.arg(0)).ok_or(DAMAGED)?;
                self.enter(Region::Call(at), None);
                let (results, control) = self.function(inst.arg(0), inst.args_from(1))?;
                self.choose(inst, &results, control);
                self.leave();
            }
            op if is_texture_read(op) => {
                self.enter(Region::Texture(at), None);
                let stored = if op == Op::ImageRead { self.cells[ELSEWHERE] } else { NONE };
                let read = self.node(self.operands(&inst.ids()).into_iter().chain([stored]));
                if op == Op::ImageRead {
                    self.poll(ELSEWHERE, read);
                }
                self.copy(inst, std::iter::repeat(read));
                self.cost += TEXTURE_COST;
                self.leave();
            }
            Op::ImageWrite => {
                self.store_shared(ELSEWHERE, self.operands(&[inst.arg(0), inst.arg(1)]), self.nodes(inst.arg(2)), true)
            }
            Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation => _ = self.keep(Need::Discard, []),
            Op::EmitVertex | Op::EmitStreamVertex => {
                self.keep(Need::Coverage, []);
                self.emit_outputs();
            }
            _ => self.other(inst),
        }
        Ok(())
    }

    fn operands(&self, ids: &[Id]) -> Vec<Node> {
        ids.iter().flat_map(|&id| self.nodes(id)).collect()
    }

    /// Arithmetic, and all that fips has no rule for. Whatever such an instruction is given a pointer to, it may read.
    fn other(&mut self, inst: &Inst) {
        let (code, ids, size) = (self.code, inst.ids(), self.types.size(inst.ty));
        let (same, rest): (Vec<Id>, Vec<Id>) =
            ids.iter().partition(|&&id| is_by_slot(inst) && size > 1 && self.types.size(code.type_of(id)) == size);
        let pointers = Vec::from_iter(ids.iter().copied().filter(|&id| code.pointer(id).is_some()));
        let mut sources = self.operands(&rest);
        for &pointer in pointers.iter().filter(|_| !only_names_memory(inst.op)) {
            sources.extend(self.load(pointer));
        }
        let any = self.node(sources);
        if let Some(pointer) = written_pointer(code, inst) {
            self.store(pointer, vec![any], false);
        }
        if inst.id != 0 {
            let same = Vec::from_iter(same.iter().map(|&id| self.nodes(id)));
            self.define(inst.id, (0..size).map(|slot| same.iter().map(move |value| value[slot]).chain([any])));
            self.settle(inst, self.fold(inst.op, &ids));
            self.cost += size as f64 * if inst.op == Op::ExtInst { FUNCTION_COST } else { 1.0 };
        } else if pointers.is_empty() {
            let is_barrier = matches!(inst.op, Op::ControlBarrier | Op::MemoryBarrier)
                || matches!(inst.op, Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT);
            self.keep(if is_barrier { Need::Barrier } else { Need::Coverage }, [any]);
        }
    }
}
