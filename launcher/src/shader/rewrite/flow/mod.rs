//! Follows a shader's statements from `main`, into every call, to learn what each result comes from.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::replace;

use fips_shim::wire::Stage;

use super::facts::{Facts, Need, Region, Shape};
use super::state::{Cell, EMPTY, Set, Sets, Source, State};
use super::tokens::Token;
use super::tree::{Expr, Loop, Statement, Storage, Tree};

mod values;

const MAX_WORK: usize = 40_000_000;
const MAX_SLOTS: usize = 200_000;
const MAX_DEPTH: usize = 4_000;
/// For a loop whose bounds are not constants.
const USUAL_ROUNDS: f64 = 8.0;

/// Where the `break`s, the `continue`s or the `return`s so far lead.
#[derive(Default)]
struct Exit {
    state: State,
    /// What decides whether one is taken.
    deciders: Set,
    /// How many conditions there were outside its loop or function.
    depth: usize,
    /// The cost so far, when the first was met.
    cost: Option<f64>,
}

const BREAK: usize = 0;
const CONTINUE: usize = 1;
const RETURN: usize = 2;

/// A region that control is in.
struct Visit {
    at: Source,
    time: u32,
    cost: f64,
    /// On a later one, a variable may hold what an earlier one left, and still be unset when the shader really gets there.
    is_first: bool,
}

struct Flow<'a> {
    tree: &'a Tree,
    tokens: &'a [Token],
    stage: Stage,
    overloads: HashMap<&'a str, Vec<usize>>,
    /// Of each variable's cells. The first cell of all stands for what images hold.
    starts: Vec<usize>,
    sets: Sets,
    state: State,
    time: u32,
    /// What decides whether the code at hand runs, from the outside in.
    conditions: Vec<Set>,
    exits: [Exit; 3],
    result: Option<usize>,
    visits: Vec<Visit>,
    cost: f64,
    /// How often the code at hand runs. It is 0 when a loop is followed again.
    rounds: f64,
    /// What decides each branch, and the cost that is at stake.
    branches: Vec<(Set, f64)>,
    needs: BTreeMap<Need, Set>,
    outputs: BTreeMap<usize, Set>,
    stored: Set,
    facts: Facts,
    depth: usize,
    fault: Option<String>,
}

pub fn follow(tree: &Tree, tokens: &[Token], stage: Stage) -> Result<Facts, String> {
    let mut overloads = HashMap::<&str, Vec<usize>>::new();
    for (index, function) in tree.functions.iter().enumerate() {
        overloads.entry(&tokens[function.name_at].text).or_default().push(index);
    }
    let main = overloads.get("main").ok_or("it has no main()")?[0];
    let (mut sets, mut starts, mut cells) = (Sets::new(), Vec::new(), vec![Cell::UNSET]);
    for (index, variable) in tree.variables.iter().enumerate() {
        let cell = match variable.storage {
            Storage::Input => Cell { sources: sets.of([tokens.len() + index]), oldest: 0, newest: 0 },
            Storage::Shared => Cell { oldest: 0, ..Cell::UNSET },
            _ => Cell::UNSET,
        };
        starts.push(cells.len());
        cells.resize(cells.len() + if variable.storage == Storage::Uniform { 0 } else { variable.ty.size() }, cell);
        if cells.len() > MAX_SLOTS {
            return Err("it has too many variables".into());
        }
    }
    let (conditions, exits, visits, branches, needs, outputs) = Default::default();
    let mut flow = Flow {
        tree,
        tokens,
        stage,
        overloads,
        starts,
        sets,
        state: State { cells, is_reached: true },
        time: 0,
        conditions,
        exits,
        result: None,
        visits,
        cost: 0.0,
        rounds: 1.0,
        branches,
        needs,
        outputs,
        stored: EMPTY,
        facts: Facts { main: tree.functions[main].name_at, ..Facts::default() },
        depth: 0,
        fault: None,
    };
    flow.block(&tree.start);
    // What initialises a global counts as part of `main`.
    let nested: BTreeSet<Source> = flow.facts.regions.values().flat_map(|region| region.inside.clone()).collect();
    let first: Vec<Source> = flow.facts.regions.keys().copied().filter(|at| !nested.contains(at)).collect();
    flow.function(main);
    flow.facts.regions.entry(flow.facts.main).and_modify(|region| region.inside.extend(first));
    flow.finish()
}

impl Flow<'_> {
    fn finish(mut self) -> Result<Facts, String> {
        self.fault.map_or(Ok(()), Err)?;
        let seen = self.sets.all(self.needs.values().chain(self.outputs.values()).copied().chain([self.stored]));
        let (facts, sets) = (&mut self.facts, &self.sets);
        facts.live = sets.members(seen).clone();
        facts.outputs = self.outputs.iter().map(|(variable, set)| (*variable, sets.members(*set).clone())).collect();
        for (need, set) in self.needs.iter().rev() {
            facts.needs.extend(sets.members(*set).iter().map(|source| (*source, *need)));
        }
        // A stand-in may send every invocation down one arm. Its site would then be charged with the arm's cost.
        for (deciders, stake) in self.branches.iter().filter(|(_, stake)| *stake > self.cost / 4.0) {
            let is_small =
                |source: &&Source| facts.regions.get(source).is_some_and(|region| 2.0 * region.cost < *stake);
            for source in sets.members(*deciders).iter().filter(is_small) {
                facts.needs.entry(*source).or_insert(Need::Branch);
            }
        }
        Ok(self.facts)
    }

    /// Runs one step, unless the shader has proved too much.
    fn step<T: Default>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.sets.work += 20;
        if self.sets.work > MAX_WORK || self.depth > MAX_DEPTH {
            self.fault.get_or_insert_with(|| "it is too large to follow, with its calls written out".into());
        }
        if self.fault.is_some() {
            return T::default();
        }
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        result
    }

    fn tick(&mut self) -> u32 {
        self.time += 1;
        self.time
    }

    /// What decides whether the code at hand runs, once the outermost conditions have let it.
    fn control(&mut self, depth: usize, exits: usize) -> Set {
        let exits = self.exits[..exits].iter().map(|exit| exit.deciders);
        self.sets.all(self.conditions[depth..].iter().copied().chain(exits))
    }

    /// Both `sources`, and whether the code at hand runs, must stay as they are.
    fn keep(&mut self, need: Need, sources: Set) {
        let control = self.control(0, self.exits.len());
        let sources = self.sets.union(sources, control);
        self.need(need, sources);
    }

    fn need(&mut self, need: Need, sources: Set) {
        let known = self.needs.entry(need).or_default();
        *known = self.sets.union(*known, sources);
    }

    /// A region's stand-in replaces the code at hand too, so it does not matter what the region does to that.
    fn others(&mut self, sources: Set) -> Set {
        let around: BTreeSet<Source> = self.visits.iter().map(|visit| visit.at).collect();
        self.sets.of(self.sets.members(sources) - &around)
    }

    fn stake(&mut self, deciders: Set, cost: f64) {
        if cost > 0.0 {
            let deciders = self.others(deciders);
            self.branches.push((deciders, cost));
        }
    }

    fn region(&mut self, at: Source) -> &mut Region {
        self.facts.regions.get_mut(&at).expect("it was entered")
    }

    fn enter(&mut self, at: Source, shape: Shape) -> Set {
        if let Some(outer) = self.visits.last() {
            self.region(outer.at).inside.insert(at);
        }
        let (is_first, (inside, reads, writes)) = (!self.facts.regions.contains_key(&at), Default::default());
        let region = Region { shape, cost: 0.0, inside, reads, writes, returns: false, ends: false };
        self.facts.regions.entry(at).or_insert(region);
        let time = self.tick();
        self.visits.push(Visit { at, time, cost: self.cost, is_first });
        self.sets.of([at])
    }

    /// All that it wrote comes from `deciders`.
    fn leave(&mut self, deciders: Set) {
        let Some(visit) = self.visits.pop() else { return };
        let region = self.facts.regions.get_mut(&visit.at).expect("it was entered");
        region.cost += self.cost - visit.cost;
        if visit.is_first {
            // A value that it does not always overwrite lives on.
            let is_kept = |&&(variable, slot): &&(usize, usize)| {
                self.state.cells[self.starts[variable] + slot].oldest < visit.time
            };
            region.reads.extend(region.writes.iter().filter(is_kept));
        }
        if !region.writes.is_empty() {
            self.state.gate(visit.time, deciders, &mut self.sets);
        }
    }

    /// Starts the first `count` kinds of exit afresh, and returns the old ones.
    fn open(&mut self, count: usize) -> Vec<Exit> {
        let pending = self.control(self.conditions.len(), count);
        self.conditions.push(pending);
        let depth = self.conditions.len();
        self.exits[..count].iter_mut().map(|exit| replace(exit, Exit { depth, ..Exit::default() })).collect()
    }

    fn close(&mut self, old: Vec<Exit>) {
        self.conditions.truncate(self.exits[BREAK].depth - 1);
        self.exits.iter_mut().zip(old).for_each(|(exit, old)| *exit = old);
    }

    /// Control may leave by that exit, if `condition` says so.
    fn may_jump(&mut self, kind: usize, condition: Set) {
        let control = self.control(self.exits[kind].depth, RETURN);
        let exit = &mut self.exits[kind];
        exit.deciders = self.sets.all([exit.deciders, control, condition]);
        exit.state.join(&self.state, &mut self.sets);
        exit.cost.get_or_insert(self.cost);
    }

    fn jump(&mut self, kind: usize) {
        self.may_jump(kind, EMPTY);
        self.state.is_reached = false;
    }

    /// Control arrives where an exit leads. Returns what decided whether it was taken.
    fn land(&mut self, kind: usize) -> Set {
        let depth = self.exits[kind].depth;
        let exit = replace(&mut self.exits[kind], Exit { depth, ..Exit::default() });
        self.state.join(&exit.state, &mut self.sets);
        self.stake(exit.deciders, exit.cost.map_or(0.0, |cost| self.cost - cost));
        exit.deciders
    }

    fn branch<T>(&mut self, condition: Set, arm: impl Fn(&mut Self, bool) -> T) -> [T; 2] {
        let (time, before, start) = (self.tick(), self.state.clone(), self.cost);
        self.conditions.push(condition);
        let first = arm(self, true);
        let (after, middle) = (replace(&mut self.state, before), self.cost);
        let second = arm(self, false);
        self.conditions.pop();
        self.state.join(&after, &mut self.sets);
        self.state.gate(time, condition, &mut self.sets);
        self.stake(condition, ((middle - start) - (self.cost - middle)).abs());
        [first, second]
    }

    fn function(&mut self, index: usize) {
        let function = &self.tree.functions[index];
        if self.visits.iter().any(|visit| visit.at == function.name_at) {
            self.fault = Some("a function calls itself".into());
            return;
        }
        let old = self.open(self.exits.len());
        let own = self.enter(function.name_at, Shape::Function(index));
        self.conditions.push(own);
        let outer = replace(&mut self.result, function.result);
        self.block(&function.body);
        self.result = outer;
        let deciders = self.land(RETURN);
        let deciders = self.sets.union(deciders, own);
        self.leave(deciders);
        self.close(old);
    }

    fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            if self.state.is_reached {
                self.step(|this| this.statement(statement));
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Declare(variable, value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.set(*variable, value.as_ref());
            }
            Statement::Do(expr) => _ = self.value(expr),
            Statement::If(condition, then, otherwise) => {
                let condition = self.sources(condition);
                self.branch(condition, |this, is_true| this.block(if is_true { then } else { otherwise }));
            }
            Statement::Switch(head, body) => self.switch(head, body),
            Statement::Label => {}
            Statement::Loop(found) => self.repeat(found),
            Statement::Break => self.jump(BREAK),
            Statement::Continue => self.jump(CONTINUE),
            Statement::Discard => {
                self.facts.effects.discards = true;
                self.keep(Need::Discard, EMPTY);
            }
            Statement::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value));
                if let Some(result) = self.result {
                    self.set(result, value.as_ref());
                }
                let is_loop = |at: &Source| matches!(self.facts.regions[at].shape, Shape::Loop(_));
                let loops: Vec<Source> = self.visits.iter().rev().map(|visit| visit.at).take_while(is_loop).collect();
                loops.into_iter().for_each(|at| self.region(at).returns = true);
                self.jump(RETURN);
            }
        }
    }

    fn switch(&mut self, head: &Expr, body: &[Statement]) {
        let (head, time, cost) = (self.sources(head), self.tick(), self.cost);
        let (before, old) = (self.state.clone(), self.open(1));
        self.conditions.push(head);
        let cases = body.split(|statement| matches!(statement, Statement::Label));
        let count = cases.clone().count();
        for case in cases {
            self.block(case);
            self.state.join(&before, &mut self.sets);
        }
        // It is one case that runs, not all that follow the first `break`.
        self.exits[BREAK].cost = None;
        self.stake(head, (self.cost - cost) / count as f64);
        let deciders = self.land(BREAK);
        let deciders = self.sets.union(deciders, head);
        self.state.gate(time, deciders, &mut self.sets);
        self.close(old);
    }

    fn repeat(&mut self, found: &Loop) {
        let (at, old) = (found.tokens.start, self.open(RETURN));
        let own = self.enter(at, Shape::Loop(found.tokens.clone()));
        self.conditions.push(own);
        self.block(&found.start);
        let rounds = self.rounds;
        self.rounds *= found.rounds().unwrap_or(USUAL_ROUNDS);
        while self.fault.is_none() {
            let (before, exits) = (self.state.clone(), self.exits.each_ref().map(|exit| exit.deciders));
            self.round(found);
            self.state.join(&before, &mut self.sets);
            self.rounds = 0.0;
            if self.state.has_same_sources(&before) && self.exits.each_ref().map(|exit| exit.deciders) == exits {
                break;
            }
        }
        self.rounds = rounds;
        self.state.is_reached = false;
        let mut deciders = self.land(BREAK);
        self.region(at).ends = self.state.is_reached;
        if !found.is_counted() {
            // With a stand-in for one of these, the loop might never end.
            let returns = if self.region(at).returns { self.exits[RETURN].deciders } else { EMPTY };
            let enders = self.sets.union(deciders, returns);
            self.decide_rounds(enders);
        }
        deciders = self.sets.union(deciders, own);
        self.leave(deciders);
        self.close(old);
    }

    fn round(&mut self, found: &Loop) {
        let test = |this: &mut Self, is_due: bool| {
            if let Some(condition) = found.condition.as_ref().filter(|_| is_due && this.state.is_reached) {
                let condition = this.sources(condition);
                this.decide_rounds(condition);
                this.may_jump(BREAK, condition);
            }
        };
        test(self, found.tests_first);
        let time = self.tick();
        self.block(&found.body);
        let skippers = self.land(CONTINUE);
        self.state.gate(time, skippers, &mut self.sets);
        if let Some(step) = &found.step {
            self.value(step);
        }
        test(self, !found.tests_first);
    }

    fn decide_rounds(&mut self, deciders: Set) {
        let deciders = self.others(deciders);
        self.need(Need::Rounds, deciders);
    }
}
