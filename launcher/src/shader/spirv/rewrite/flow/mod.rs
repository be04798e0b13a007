//! Follows a shader's blocks from its entry point, into every call, and builds the graph of what each result comes from.
//!
//! Variables are followed too, slot by slot and in the order of the code, as a compiler that does not optimise keeps
//! everything in them, and a translator uses the same few over and over.

use std::collections::{HashMap, HashSet};
use std::mem::{replace, take};
use std::ops::Range;

use fips_shim::wire::Stage;
use rspirv::spirv::{Decoration, Op};

use super::code::{Code, DAMAGED, Id, Inst};
use super::constructs::Construct;
use super::graph::{Graph, Home, NONE, Node};
use super::types::Types;
use crate::shader::variants::Need;

mod constants;
mod memory;
mod values;

pub use memory::Root;
pub use values::is_texture_read;

const MAX_WORK: usize = 20_000_000;
const MAX_CALL_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Region {
    /// The run of the entry point.
    Main,
    /// By the label of its header.
    Construct(Id),
    /// These two by their indices.
    Call(usize),
    Texture(usize),
}

/// One place at which a region runs. A function that is called twice has two for each of its regions.
pub struct Visit {
    pub region: Region,
    pub parent: usize,
    pub nodes: Range<Node>,
    /// The index of the variables that its code can name.
    pub frame: usize,
    /// A rough count of operations, over all of its runs.
    pub cost: f64,
    /// For a loop. One that cannot go round again only wraps what an optimiser has written out.
    pub rounds: Option<f64>,
}

#[derive(Default)]
pub struct Facts {
    pub graph: Graph,
    /// The first is that of the entry point, and each comes after its parent.
    pub visits: Vec<Visit>,
    pub globals: Vec<Root>,
    /// For each call, its parameters and variables.
    pub frames: Vec<Vec<Root>>,
    /// What the shader does besides working out its outputs, and what must stay as it is for that.
    pub effects: Vec<(Need, Node)>,
    /// What decides how often a loop runs, what it reads through a pointer, and branches that the pipeline's constants settle.
    pub deciders: Vec<(Need, Node)>,
    /// What decides each other branch, with the visit whose cost is at stake.
    pub branches: Vec<(Node, usize)>,
    pub stored: Vec<Node>,
    /// What it reads that would be another value if its stores to images and buffers did not happen.
    pub read_back: Vec<Node>,
    /// Each with its variable.
    pub inputs: Vec<(Id, Node)>,
    pub outputs: Vec<(Id, Node)>,
}

/// Control on its way to a block.
struct Edge {
    from: Id,
    cells: Vec<Node>,
    /// What decides whether it is taken, once the innermost closed construct or function has been entered.
    control: Node,
}

/// A construct or a call that control is in.
struct Open<'a> {
    construct: Option<&'a Construct>,
    visit: usize,
    cost: f64,
    /// What decided that it runs.
    control: Node,
    /// For a loop: what decides whether it goes on, and what the cells held before it. Those that they start each round
    /// with follow `goes_on`.
    goes_on: Node,
    before: Vec<Node>,
}

struct Flow<'a> {
    code: &'a Code,
    types: &'a Types,
    constructs: &'a HashMap<Id, Construct>,
    stage: Stage,
    facts: Facts,
    /// The first node of each result, from the latest run of its function.
    values: HashMap<Id, Node>,
    pointers: HashMap<Id, memory::Place>,
    /// The nodes that are the same in every run.
    known: HashMap<Node, u32>,
    /// What each slot of each variable holds, and the latest node that was written to it.
    cells: Vec<Node>,
    written: Vec<Node>,
    /// Reads of images and buffers inside loops, each with its cell.
    polls: Vec<(usize, Node)>,
    control: Node,
    open: Vec<Open<'a>>,
    running: HashSet<Id>,
    frame: usize,
    cost: f64,
    work: usize,
}

pub fn follow(code: &Code, types: &Types, constructs: &HashMap<Id, Construct>, stage: Stage) -> Result<Facts, String> {
    let (facts, values, pointers, known, cells, written, polls, open, running) = Default::default();
    let (control, frame, cost, work) = Default::default();
    let mut flow = Flow {
        code,
        types,
        constructs,
        stage,
        facts,
        values,
        pointers,
        known,
        cells,
        written,
        polls,
        control,
        open,
        running,
        frame,
        cost,
        work,
    };
    flow.declare_globals();
    flow.enter(Region::Main, None);
    flow.function(code.entry, &[])?;
    flow.leave();
    flow.emit_outputs();
    let mut facts = flow.facts;
    // Two variables may be one buffer, but a shader that waits for another invocation has to say that its reads are fresh.
    let is_fresh = |inst: &Inst| match inst.op {
        Op::Decorate | Op::MemberDecorate => {
            let kind = inst.arg(if inst.op == Op::Decorate { 1 } else { 2 });
            [Decoration::Coherent as u32, Decoration::Volatile as u32].contains(&kind)
        }
        op => [Op::AtomicLoad, Op::MemoryBarrier].contains(&op),
    };
    let may_wait = code.insts.iter().any(is_fresh);
    facts
        .read_back
        .extend(flow.polls.iter().filter(|poll| may_wait || flow.written[poll.0] != NONE).map(|poll| poll.1));
    let mut runs = vec![1.0; facts.visits.len()];
    for index in 1..facts.visits.len() {
        let parent = facts.visits[index].parent;
        runs[index] = runs[parent] * facts.visits[parent].rounds.unwrap_or(1.0);
        facts.visits[index].cost *= runs[index];
    }
    facts.graph.finish();
    Ok(facts)
}

impl<'a> Flow<'a> {
    fn node(&mut self, sources: impl IntoIterator<Item = Node>) -> Node {
        self.facts.graph.add(Home::Nowhere, sources)
    }

    /// Both `sources`, and whether the code at hand runs, must stay as they are.
    fn keep(&mut self, need: Need, sources: impl IntoIterator<Item = Node>) -> Node {
        let around = Vec::from_iter(self.open.iter().flat_map(|open| [open.control, open.goes_on]));
        let node = self.node(sources.into_iter().chain(around).chain([self.control]));
        self.facts.effects.push((need, node));
        node
    }

    fn enter(&mut self, region: Region, construct: Option<&'a Construct>) {
        let (start, parent) = (self.facts.graph.next(), self.open.last().map_or(0, |open| open.visit));
        let is_closed = construct.is_none_or(|construct| construct.is_closed);
        let control = if is_closed { take(&mut self.control) } else { NONE };
        let visit = self.facts.visits.len();
        self.open.push(Open { construct, visit, cost: self.cost, control, goes_on: NONE, before: Vec::new() });
        self.facts.visits.push(Visit {
            region,
            parent,
            nodes: start..start,
            frame: self.frame,
            cost: 0.0,
            rounds: None,
        });
    }

    fn leave(&mut self) {
        let Some(open) = self.open.pop() else { return };
        let visit = &mut self.facts.visits[open.visit];
        (visit.nodes.end, visit.cost) =
            (self.facts.graph.next(), (self.cost - open.cost) * visit.rounds.unwrap_or(1.0));
        self.cost = open.cost + visit.cost;
        if open.construct.is_none_or(|construct| construct.is_closed) {
            self.control = open.control;
        }
    }

    /// Returns the nodes of each value that it may return, and what decides which.
    fn function(&mut self, id: Id, arguments: &[Id]) -> Result<(Vec<Vec<Node>>, Node), String> {
        if !self.running.insert(id) || self.running.len() > MAX_CALL_DEPTH {
            return Err("a function calls itself".into());
        }
        let (code, start, cells, depth) = (self.code, self.facts.graph.next(), self.cells.len(), self.open.len());
        let outer = replace(&mut self.frame, self.facts.frames.len());
        self.facts.frames.push(Vec::new());
        let range = code.functions[&id].clone();
        let mut at = range.start + 1;
        for &argument in arguments {
            self.parameter(
                code.insts.get(at).filter(|inst| inst.op == Op::FunctionParameter).ok_or(DAMAGED)?,
                argument,
            );
            at += 1;
        }
        code.insts[range.clone()]
            .iter()
            .filter(|inst| inst.op == Op::Variable)
            .for_each(|inst| self.declare_local(inst));
        let first = Edge { from: 0, cells: self.cells.clone(), control: NONE };
        let mut edges = HashMap::from([(code.insts[at].id, vec![first])]);
        let (mut returns, mut results) = (Vec::new(), Vec::new());
        for block in code.insts[at..range.end - 1].chunk_by(|_, next| next.op != Op::Label) {
            let (label, last, first) = (block[0].id, &block[block.len() - 1], at);
            at += block.len();
            if !self.arrive(block, &mut edges) {
                continue;
            }
            let construct = self.constructs.get(&label);
            construct.filter(|construct| construct.is_loop).into_iter().for_each(|found| self.begin_loop(found, block));
            for index in first + 1..at - 1 {
                self.step(index)?;
            }
            if let Some(branch) = construct.filter(|construct| !construct.is_loop) {
                self.enter(Region::Construct(label), Some(branch));
            }
            match last.op {
                Op::Return | Op::ReturnValue => {
                    results.extend(last.args.first().map(|&value| self.nodes(value)));
                    let loops =
                        Vec::from_iter(self.open[depth..].iter().map(|open| open.goes_on).filter(|&node| node != NONE));
                    loops.iter().for_each(|&goes_on| self.facts.graph.link(goes_on, [self.control]));
                    let control = if loops.is_empty() { self.control } else { self.node(loops) };
                    returns.push(Edge { from: label, cells: self.cells.clone(), control });
                }
                Op::Branch | Op::BranchConditional | Op::Switch => self.branch(label, last, &mut edges),
                Op::Unreachable => {}
                _ => self.step(at - 1)?,
            }
            if self.work + self.facts.graph.size() > MAX_WORK {
                return Err("it is too large to follow, with its calls written out".into());
            }
        }
        if self.open.len() != depth {
            return Err(DAMAGED.into());
        }
        returns.iter_mut().for_each(|edge| edge.cells.truncate(cells));
        self.control = self.any_control(&returns);
        // A single return may be in a loop, which then decides what all that the function wrote holds.
        self.join(&returns, if returns.len() == 1 && self.control != NONE { start } else { Node::MAX });
        self.cells.truncate(cells);
        (self.frame, _) = (outer, self.running.remove(&id));
        Ok((results, self.control))
    }

    fn branch(&mut self, from: Id, inst: &Inst, edges: &mut HashMap<Id, Vec<Edge>>) {
        let (mut targets, mut control) = (self.code.targets(inst), self.control);
        if targets.len() > 1 {
            let condition = self.slot(inst.arg(0), 0);
            let decider = self.node([condition]);
            if let Some(target) = self.known.get(&condition).and_then(|&value| constants::target(inst, &targets, value))
            {
                self.facts.deciders.push((Need::Branch, decider));
                targets = vec![target];
            } else {
                let closed = self.open.iter().rfind(|open| open.construct.is_none_or(|construct| construct.is_closed));
                self.facts.branches.push((decider, closed.map_or(0, |open| open.visit)));
                control = self.node([control, decider]);
            }
        }
        self.work += targets.len() * self.cells.len();
        for target in targets {
            edges.entry(target).or_default().push(Edge { from, cells: self.cells.clone(), control });
        }
    }

    fn any_control(&mut self, edges: &[Edge]) -> Node {
        match edges {
            [one] => one.control,
            _ => self.node(edges.iter().map(|edge| edge.control)),
        }
    }

    /// Control comes to a block from those before it. Returns whether it does.
    fn arrive(&mut self, block: &[Inst], edges: &mut HashMap<Id, Vec<Edge>>) -> bool {
        let label = block[0].id;
        let incoming = edges.remove(&label).unwrap_or_default();
        let ending = self.open.last().and_then(|open| open.construct).filter(|construct| construct.merge == label);
        self.control = self.any_control(&incoming);
        let mut since = Node::MAX;
        if let Some(found) = ending.filter(|construct| construct.is_loop) {
            since = self.end_loop(found, &edges.remove(&found.header).unwrap_or_default());
        }
        self.join(&incoming, since);
        for phi in block.iter().filter(|inst| inst.op == Op::Phi) {
            let taken = phi.pairs().iter().filter(|pair| incoming.iter().any(|edge| edge.from == pair[1]));
            let values = Vec::from_iter(taken.map(|pair| self.nodes(pair[0])));
            let control = if incoming.len() > 1 || since != Node::MAX { self.control } else { NONE };
            self.choose(phi, &values, control);
        }
        if ending.is_some() {
            self.leave();
        }
        !incoming.is_empty()
    }

    /// A cell gets a new node where the edges differ, and also where it holds one from `since` on.
    fn join(&mut self, edges: &[Edge], since: Node) {
        let Some(first) = edges.first() else { return };
        self.cells.clone_from(&first.cells);
        let graph = &mut self.facts.graph;
        for cell in (0..self.cells.len()).filter(|_| edges.len() > 1 || since != Node::MAX) {
            let own = graph.resolve(first.cells[cell]);
            let is_same = edges
                .iter()
                .all(|edge| edge.cells[cell] == first.cells[cell] || graph.resolve(edge.cells[cell]) == own);
            let sources = edges.iter().map(|edge| edge.cells[cell]).chain([self.control]);
            self.cells[cell] = if is_same && own < since { own } else { graph.add(Home::Cell(cell), sources) };
        }
    }

    /// Any cell may be written in the loop, so each starts a round with a node of its own.
    fn begin_loop(&mut self, found: &'a Construct, header: &[Inst]) {
        self.enter(Region::Construct(found.header), Some(found));
        let goes_on = self.node([]);
        let rounds = Vec::from_iter((0..self.cells.len()).map(|cell| self.facts.graph.add(Home::Cell(cell), [])));
        let before = replace(&mut self.cells, rounds);
        self.open.last_mut().into_iter().for_each(|open| (open.goes_on, open.before) = (goes_on, before.clone()));
        for phi in header.iter().filter(|inst| inst.op == Op::Phi) {
            self.define(phi.id, self.nodes(phi.id).into_iter().map(|node| [node]));
        }
    }

    /// Closes the circle, given the edges back to its header. Returns its first node.
    fn end_loop(&mut self, found: &Construct, back: &[Edge]) -> Node {
        let Some(Open { goes_on, before, visit, .. }) = self.open.last_mut() else { return Node::MAX };
        let (goes_on, visit) = (*goes_on, *visit);
        for (cell, before) in take(before).into_iter().enumerate() {
            let node = goes_on + 1 + cell;
            match self.written[cell] > goes_on {
                true => self.facts.graph.link(node, back.iter().map(|edge| edge.cells[cell]).chain([before])),
                false => self.facts.graph.alias(node, before),
            }
        }
        for phi in self.code.insts[found.insts.start..found.at].iter().filter(|inst| inst.op == Op::Phi) {
            for pair in phi.pairs().iter().filter(|pair| back.iter().any(|edge| edge.from == pair[1])) {
                let links = self.nodes(phi.id).into_iter().zip(self.nodes(pair[0]));
                links.for_each(|(node, source)| self.facts.graph.link(node, [source]));
            }
        }
        self.facts.graph.link(goes_on, [self.control]);
        self.control = goes_on;
        if !back.is_empty() {
            self.facts.visits[visit].rounds = Some(found.rounds);
            // Whatever else a loop with a counter does, it ends.
            let counters = Vec::from_iter(found.counters.iter().map(|&test| self.slot(test, 0)));
            let ends = if counters.is_empty() { goes_on } else { self.node(counters) };
            self.facts.deciders.push((Need::Rounds, ends));
        }
        for &id in &found.escaping {
            self.define(id, self.nodes(id).into_iter().map(|node| [node, goes_on]));
        }
        goes_on
    }
}
