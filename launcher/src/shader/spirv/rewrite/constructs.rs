//! Finds the loops and branches of each function, and how control and results leave them.

use std::collections::HashMap;
use std::ops::Range;

use rspirv::spirv::Op;

use super::code::{Code, DAMAGED, Id, Inst};

/// For a loop whose bound is not a constant.
const USUAL_ROUNDS: f64 = 8.0;
/// A larger bound is mostly a guard that is never reached.
const MAX_ROUNDS: u32 = 4_096;

pub struct Construct {
    pub is_loop: bool,
    pub header: Id,
    pub merge: Id,
    /// The index of its merge instruction.
    pub at: usize,
    /// What a stand-in replaces, up to the merge block: for a loop all that follows the header's label, and for a branch its
    /// merge instruction and all that follows.
    pub insts: Range<usize>,
    /// Whether control leaves it only for its merge block.
    pub is_closed: bool,
    /// Its results that code outside it uses.
    pub escaping: Vec<Id>,
    /// For a loop, the comparisons of integers that can end it in every round.
    pub counters: Vec<Id>,
    pub rounds: f64,
}

/// By the label of each one's header.
pub fn constructs(code: &Code) -> Result<HashMap<Id, Construct>, String> {
    let mut users = HashMap::<Id, (usize, usize)>::new();
    for (at, inst) in code.insts.iter().enumerate().skip(code.declarations) {
        inst.ids().into_iter().for_each(|id| users.entry(id).or_insert((at, at)).1 = at);
    }
    let (mut all, mut header) = (HashMap::new(), 0);
    for (at, inst) in code.insts.iter().enumerate() {
        header = if inst.op == Op::Label { at } else { header };
        if !inst.is_merge() {
            continue;
        }
        let (is_loop, merge) = (inst.op == Op::LoopMerge, inst.arg(0));
        let end = code.place(merge).filter(|&end| end > at && code.insts[end].op == Op::Label).ok_or(DAMAGED)?;
        let insts = if is_loop { header + 1 } else { at }..end;
        let is_inside = |label: &Id| {
            code.place(*label).is_some_and(|at| (insts.start - 1..=end).contains(&at) && (is_loop || at != header))
        };
        let stays =
            |inst: &Inst| !matches!(inst.op, Op::Return | Op::ReturnValue) && code.targets(inst).iter().all(is_inside);
        let escapes = |inst: &&Inst| {
            inst.ty != 0 && users.get(&inst.id).is_some_and(|&(first, last)| first < insts.start || last >= end)
        };
        let counters = if is_loop { counters(code, at + 1..end) } else { Vec::new() };
        let bound = counters.iter().flat_map(|test| &test.args).filter_map(|&id| code.constant(id)).max();
        let construct = Construct {
            is_loop,
            header: code.insts[header].id,
            merge,
            at,
            is_closed: code.insts[insts.clone()].iter().all(stays),
            escaping: code.insts[insts.clone()].iter().filter(escapes).map(|inst| inst.id).collect(),
            counters: counters.iter().map(|test| test.id).collect(),
            rounds: bound.filter(|bound| (2..=MAX_ROUNDS).contains(bound)).map_or(USUAL_ROUNDS, f64::from),
            insts,
        };
        all.insert(construct.header, construct);
    }
    Ok(all)
}

/// `body` runs from the loop's first branch to its merge block.
fn counters(code: &Code, body: Range<usize>) -> Vec<&Inst> {
    let merge = code.insts[body.end].id;
    let ends = |&label: &Id| {
        let first = code.place(label).and_then(|at| code.insts.get(at + 1));
        label == merge || first.is_some_and(|first| first.op == Op::Branch && first.arg(0) == merge)
    };
    let (mut found, mut at) = (Vec::new(), body.start);
    while at < body.end {
        let (inst, before) = (&code.insts[at], &code.insts[at - 1]);
        if inst.op == Op::BranchConditional && code.targets(inst).iter().any(ends) {
            let test = code.get(inst.arg(0));
            let test = test.filter(|test| test.op == Op::LogicalNot).and_then(|not| code.get(not.arg(0))).or(test);
            found.extend(test.filter(|test| (Op::UGreaterThan..=Op::SLessThanEqual).contains(&test.op)));
        }
        // What is inside another construct may not run in every round.
        let inner_end = code.place(before.arg(0)).filter(|_| before.is_merge() && at > body.start);
        at = inner_end.unwrap_or_default().max(at + 1);
    }
    found
}
