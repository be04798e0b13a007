//! Turns one process's keys into the run's indices.

use std::collections::HashMap;

use fips_shim::wire::{
    Builtin, CallKey, ContextInfo, ContextKey, CounterInfo, CounterKey, ProgramInfo, ProgramKey, ScopeKey, limits,
};

use super::Shared;
use crate::analysis::rows::ContextRow;
use crate::analysis::{CounterIndex, ProgramIndex, ScopeIndex, Traits};

const MAX_CALL_NAMES: usize = 4_096;

pub struct Definitions {
    /// By key. A key whose definition was lost stands for "unattributed".
    programs: Vec<ProgramIndex>,
    scopes: HashMap<ScopeKey, ScopeIndex>,
    contexts: HashMap<ContextKey, usize>,
    counters: HashMap<CounterKey, CounterIndex>,
    calls: HashMap<CallKey, u16>,
}

fn clipped(text: &str) -> String {
    limits::clip(text, limits::LABEL_BYTES).to_owned()
}

impl Definitions {
    pub fn new() -> Self {
        let (scopes, contexts, counters, calls) = Default::default();
        Self {
            programs: Builtin::ALL.iter().map(|&builtin| builtin.into()).collect(),
            scopes,
            contexts,
            counters,
            calls,
        }
    }

    pub fn program(&self, key: ProgramKey) -> ProgramIndex {
        self.programs.get(key.0 as usize).copied().unwrap_or(Builtin::Unattributed.into())
    }

    pub fn scope(&self, key: ScopeKey) -> ScopeIndex {
        self.scopes.get(&key).copied().unwrap_or(ScopeIndex::ROOT)
    }

    pub fn context(&self, key: ContextKey) -> Option<usize> {
        self.contexts.get(&key).copied()
    }

    pub fn counter(&self, key: CounterKey) -> Option<CounterIndex> {
        self.counters.get(&key).copied()
    }

    pub fn call(&self, key: CallKey) -> u16 {
        self.calls.get(&key).copied().unwrap_or(0)
    }

    pub fn define_program(&mut self, info: ProgramInfo, run: &mut Shared) {
        let key = info.key.0 as usize;
        if !(Builtin::ALL.len()..Builtin::ALL.len() + limits::PROGRAMS).contains(&key) {
            return;
        }
        let programs = &mut run.profile.programs;
        let index = programs.find(info.id).or_else(|| {
            let shaders = info.shaders.iter().filter_map(|&hash| run.shaders.traits(hash));
            let traits = Traits::of_program(shaders, &info.inputs, &mut programs.vocabulary);
            let index = programs.define(info.id, info.kind, traits)?;
            let program = programs.get_mut(index);
            program.compile = info.compile;
            program.derived_label = info.derived_label.as_deref().filter(|label| !label.is_empty()).map(clipped);
            run.shaders.want(index, info.id, info.shaders);
            Some(index)
        });
        let Some(index) = index else {
            return run.profile.warn("the run used more than 65,536 programs; the rest share the row \"unattributed\"");
        };
        self.programs.resize(self.programs.len().max(key + 1), Builtin::Unattributed.into());
        self.programs[key] = index;
    }

    pub fn label_program(&self, key: ProgramKey, text: &str, run: &mut Shared) {
        run.profile.programs.get_mut(self.program(key)).label = Some(clipped(text)).filter(|text| !text.is_empty());
    }

    pub fn define_scope(&mut self, key: ScopeKey, parent: ScopeKey, name: &str, inferred: bool, run: &mut Shared) {
        if (1..=limits::SCOPES).contains(&(key.0 as usize)) {
            self.scopes.insert(key, run.profile.scopes.define(self.scope(parent), name, inferred));
        }
    }

    pub fn define_context(&mut self, info: ContextInfo, pid: u32, run: &mut Shared) {
        let contexts = &mut run.profile.contexts;
        let index = self.context(info.key).unwrap_or(contexts.len());
        if index >= limits::CONTEXTS {
            return run.profile.warn("the run made more than 1,024 contexts; run.json lists only the first ones");
        }
        contexts.resize_with(contexts.len().max(index + 1), ContextRow::default);
        contexts[index] = ContextRow {
            pid,
            context: info.key.0,
            // This one is a cell of programs.csv that is not guarded as the game's text.
            api: clipped(&info.api).replace(|c: char| !c.is_ascii_alphanumeric(), ""),
            binding: clipped(&info.binding),
            vendor: clipped(&info.vendor),
            renderer: clipped(&info.renderer),
            version: clipped(&info.version),
            clock: info.clock.name().to_owned(),
            counter_source: info.counters.as_deref().map(clipped),
            calls: contexts[index].calls,
        };
        self.contexts.insert(info.key, index);
    }

    pub fn define_counter(&mut self, info: CounterInfo, run: &mut Shared) {
        let (group, name, unit) = (clipped(&info.group), clipped(&info.name), clipped(&info.unit));
        if let Some(index) = run.profile.counters.define(CounterInfo { group, name, unit, ..info }) {
            self.counters.insert(info.key, index);
        }
    }

    pub fn define_call(&mut self, key: CallKey, name: &str, run: &mut Shared) {
        let names = &mut run.profile.programs.call_names;
        let index = names.iter().position(|known| known == name).unwrap_or(names.len());
        if index < MAX_CALL_NAMES {
            names.resize(names.len().max(index + 1), clipped(name));
            self.calls.insert(key, index as u16);
        }
    }
}
