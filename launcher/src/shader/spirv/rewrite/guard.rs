//! Puts each store to an image or a buffer under a condition that never holds, so that an extra call changes nothing.
//!
//! The condition comes from the value that is stored, or a compiler would move the work for that into the dead branch. It
//! also comes from a built-in whose range no compiler knows: no call has no workgroups, and no pixel lies left of the target.

use std::collections::{HashMap, HashSet};

use fips_shim::wire::Stage;
use rspirv::spirv::{BuiltIn, Op};

use super::builder::Builder;
use super::code::{Id, Inst};
use super::stores::{is_lasting, is_lasting_store};

fn is_atomic(op: Op) -> bool {
    (Op::AtomicStore..=Op::AtomicXor).contains(&op)
        || matches!(op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
}

/// `functions` are all of a variant's code.
pub fn guard(builder: &mut Builder, stage: Stage, functions: Vec<Inst>) -> Result<Vec<Inst>, String> {
    let code = builder.code;
    let used: HashSet<Id> = functions.iter().flat_map(Inst::ids).collect();
    // For each block that is split, the label of its last part.
    let mut ends = HashMap::new();
    for block in functions.chunk_by(|_, next| !matches!(next.op, Op::Label | Op::FunctionEnd)) {
        let (label, mut rest) = (block[0].id, block.to_vec());
        if !block.iter().any(|inst| is_lasting_store(code, inst)) {
            builder.insts.extend(rest);
            continue;
        }
        // A loop's header must end with its merge instruction, so the rest of it becomes a block of its own.
        if let Some(at) = rest.iter().position(|inst| inst.op == Op::LoopMerge) {
            let (mut merge, body, next) = (rest.remove(at), builder.id(), builder.id());
            let leaves = |target: &Id| [label, merge.arg(0), merge.arg(1)].contains(target);
            if !rest.last().is_some_and(|last| last.op == Op::Branch || code.targets(last).iter().any(leaves)) {
                return Err("it stores in the header of a loop, where fips cannot switch that off".into());
            }
            let mut added = vec![Inst::new(Op::Branch, 0, 0, [body]), Inst::new(Op::Label, 0, body, [])];
            if merge.arg(1) == label {
                merge.args[1] = next;
                let last = rest.len() - 1;
                rest.splice(last..last, [Inst::new(Op::Branch, 0, 0, [next]), Inst::new(Op::Label, 0, next, [])]);
            }
            added.insert(0, merge);
            let phis = rest.iter().take_while(|inst| matches!(inst.op, Op::Label | Op::Phi)).count();
            rest.splice(phis..phis, added);
        }
        for inst in rest {
            match is_lasting_store(code, &inst) {
                true => switch_off(builder, stage, used.contains(&inst.id), inst)?,
                false => builder.insts.push(inst),
            }
        }
        ends.extend(builder.insts.iter().rfind(|inst| inst.op == Op::Label).map(|last| (label, last.id)));
    }
    let mut all = builder.take();
    for phi in all.iter_mut().filter(|inst| inst.op == Op::Phi) {
        phi.args.iter_mut().skip(1).step_by(2).for_each(|from| *from = ends.get(from).copied().unwrap_or(*from));
    }
    Ok(all)
}

fn switch_off(builder: &mut Builder, stage: Stage, is_used: bool, mut store: Inst) -> Result<(), String> {
    let (built_in, limit) = match stage {
        Stage::Compute => (BuiltIn::NumWorkgroups, 0.5),
        Stage::Fragment => (BuiltIn::FragCoord, -1.0),
        _ => return Err(format!("its {} shader stores to memory, which fips cannot switch off there", stage.name())),
    };
    let (code, mut terms) = (builder.code, Vec::new());
    if store.id != 0 && !is_atomic(store.op) {
        return Err(format!("it stores with Op{:?}, which fips cannot switch off", store.op));
    }
    // The address counts too.
    let chain = code.get(store.arg(0)).filter(|chain| matches!(chain.op, Op::AccessChain | Op::ImageTexelPointer));
    let ids = store.ids().into_iter().chain(chain.map(Inst::ids).unwrap_or_default());
    let mut values =
        Vec::from_iter(ids.filter(|&id| code.place(id) >= Some(code.declarations)).map(|id| (id, code.type_of(id))));
    if let Some((_, ty)) = code.pointer(store.arg(1)).filter(|from| store.op == Op::CopyMemory && !is_lasting(from.0)) {
        values.push((builder.add(Op::Load, ty, [store.arg(1)]), ty));
    }
    for (value, ty) in values {
        terms.extend((0..builder.types.size(ty)).filter_map(|slot| builder.slot_of(value, ty, slot)));
    }
    if store.id != 0 && is_used {
        // What the first invocation would get. Anything else might be an index that is out of bounds.
        let args = [store.arg(0), store.arg(1), builder.uint(0)];
        builder.insts.push(Inst::new(Op::AtomicLoad, store.ty, store.id, args));
        store.id = builder.id();
    }
    let args = [builder.read_built_in(built_in), builder.nothing(terms)];
    let sum = builder.on_floats(Op::FAdd, args);
    let (never, then, after) = (builder.is_below(sum, limit), builder.id(), builder.id());
    builder.add(Op::SelectionMerge, 0, [after, 0]);
    builder.add(Op::BranchConditional, 0, [never, then, after]);
    builder.insts.extend([Inst::new(Op::Label, 0, then, []), store]);
    builder.add(Op::Branch, 0, [after]);
    builder.insts.push(Inst::new(Op::Label, 0, after, []));
    Ok(())
}
