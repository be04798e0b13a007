//! Turns one ring's keys into the run's indices.

use std::collections::HashMap;
use std::sync::Arc;

use fips_shim::wire::spirv::Choices;
use fips_shim::wire::{
    Builtin, CallKey, ContextInfo, ContextKey, CounterInfo, CounterKey, Language, ProgramId, ProgramInfo, ProgramKey,
    ScopeKey, ShaderHash, Stage, limits,
};

use crate::analysis::catalog::Catalog;
use crate::analysis::counters::CounterIndex;
use crate::analysis::programs::{ProgramIndex, Shader};
use crate::analysis::rows::ContextRow;
use crate::analysis::scopes::ScopeIndex;

const MAX_CALL_NAMES: usize = 4_096;
const MAX_SHADERS_A_PROGRAM: usize = 256;
/// For the shaders and attachments in memory, and again for the shaders' files.
const MAX_BYTES: usize = 1 << 30;

/// The run's shaders, until programs claim them.
#[derive(Default)]
pub struct Code {
    shaders: HashMap<ShaderHash, Shader>,
    choices: HashMap<(ProgramId, ShaderHash), Choices>,
    held_bytes: usize,
    file_bytes: usize,
}

impl Code {
    pub fn ignored() -> Self {
        Self { held_bytes: usize::MAX, ..Self::default() }
    }

    pub fn make_room(&mut self, bytes: usize) -> bool {
        self.held_bytes = self.held_bytes.saturating_add(bytes);
        self.held_bytes <= MAX_BYTES
    }

    pub fn add(&mut self, hash: ShaderHash, stage: Stage, language: Language, code: &[u8]) {
        let code = &code[..code.len().min(limits::SOURCE_BYTES)];
        if self.shaders.len() < limits::SHADERS && !self.shaders.contains_key(&hash) && self.make_room(code.len()) {
            self.shaders.insert(hash, Shader { stage, language, code: Arc::from(code), choices: None });
        }
    }

    pub fn specialise(&mut self, program: ProgramId, shader: ShaderHash, choices: Choices) {
        let bytes = choices.entry_point.len() + size_of_val(&*choices.constants);
        if self.choices.len() < limits::SHADERS && self.make_room(bytes) {
            self.choices.insert((program, shader), choices);
        }
    }

    fn claim(&mut self, program: ProgramId, hash: ShaderHash) -> Option<Shader> {
        let shader = self.shaders.get(&hash)?;
        self.file_bytes = self.file_bytes.saturating_add(shader.code.len());
        let choices = self.choices.remove(&(program, hash));
        (self.file_bytes <= MAX_BYTES).then(|| Shader { choices, ..shader.clone() })
    }
}

#[derive(Default)]
pub struct Definitions {
    /// By key, for the game's programs. A key whose definition was lost stands for "unattributed".
    programs: Vec<ProgramIndex>,
    scopes: Vec<ScopeIndex>,
    contexts: HashMap<ContextKey, usize>,
    counters: HashMap<CounterKey, CounterIndex>,
    calls: HashMap<CallKey, u16>,
}

fn clipped(text: &str) -> String {
    limits::clip(text, limits::LABEL_BYTES).to_owned()
}

impl Definitions {
    pub fn new() -> Self {
        Self { programs: Builtin::ALL.iter().map(|&builtin| builtin.into()).collect(), ..Self::default() }
    }

    #[inline]
    pub fn program(&self, key: ProgramKey) -> ProgramIndex {
        self.programs.get(key.0 as usize).copied().unwrap_or(Builtin::Unattributed.into())
    }

    pub fn scope(&self, key: ScopeKey) -> ScopeIndex {
        self.scopes.get(key.0 as usize).copied().unwrap_or(ScopeIndex::ROOT)
    }

    pub fn context(&self, key: ContextKey) -> Option<usize> {
        self.contexts.get(&key).copied()
    }

    pub fn counter(&self, key: CounterKey) -> Option<CounterIndex> {
        self.counters.get(&key).copied()
    }

    pub fn call(&self, key: CallKey) -> u16 {
        if self.calls.is_empty() { 0 } else { self.calls.get(&key).copied().unwrap_or(0) }
    }

    pub fn define_program(&mut self, info: ProgramInfo, catalog: &mut Catalog, code: &mut Code) {
        let key = info.key.0 as usize;
        if !(Builtin::ALL.len()..Builtin::ALL.len() + limits::PROGRAMS).contains(&key) {
            return;
        }
        let programs = &mut catalog.programs;
        let Some(index) = programs.find(info.id).or_else(|| programs.define(info.id, info.kind)) else {
            return catalog.warn("the run used more than 65,536 programs; the rest share the row \"unattributed\"");
        };
        self.programs.resize(self.programs.len().max(key + 1), Builtin::Unattributed.into());
        self.programs[key] = index;
        let program = programs.get_mut(index);
        program.compile = program.compile.or(info.compile);
        program.derived_label = info.derived_label.as_deref().filter(|label| !label.is_empty()).map(clipped);
        if program.shaders.is_empty() {
            let hashes = info.shaders.iter().take(MAX_SHADERS_A_PROGRAM);
            program.shaders = hashes.filter_map(|&hash| code.claim(info.id, hash)).collect();
            program.inputs = if program.shaders.is_empty() { info.inputs } else { Vec::new() };
            program.inputs.truncate(limits::INPUTS_PER_PROGRAM);
        }
        if code.file_bytes > MAX_BYTES {
            catalog.warn("some shaders are missing from shaders/: the programs have more than 1 GiB of them");
        }
    }

    pub fn label_program(&self, key: ProgramKey, text: &str, catalog: &mut Catalog) {
        catalog.programs.get_mut(self.program(key)).label = Some(clipped(text)).filter(|text| !text.is_empty());
    }

    pub fn define_scope(&mut self, key: ScopeKey, parent: ScopeKey, name: &str, inferred: bool, catalog: &mut Catalog) {
        if let key @ 1..=limits::SCOPES = key.0 as usize {
            self.scopes.resize(self.scopes.len().max(key + 1), ScopeIndex::ROOT);
            self.scopes[key] = catalog.scopes.define(self.scope(parent), name, inferred);
        }
    }

    pub fn define_context(&mut self, info: ContextInfo, pid: u32, catalog: &mut Catalog) {
        let contexts = &mut catalog.contexts;
        let index = self.context(info.key).unwrap_or(contexts.len());
        if index >= limits::CONTEXTS {
            return catalog.warn("the run made more than 1,024 contexts; run.json lists only the first ones");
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

    pub fn define_counter(&mut self, info: CounterInfo, catalog: &mut Catalog) {
        let (group, name, unit) = (clipped(&info.group), clipped(&info.name), clipped(&info.unit));
        if let Some(index) = catalog.counters.define(CounterInfo { group, name, unit, ..info }) {
            self.counters.insert(info.key, index);
        }
    }

    pub fn define_call(&mut self, key: CallKey, name: &str, catalog: &mut Catalog) {
        let names = &mut catalog.programs.call_names;
        let index = names.iter().position(|known| known == name).unwrap_or(names.len());
        if index < MAX_CALL_NAMES {
            names.resize(names.len().max(index + 1), clipped(name));
            self.calls.insert(key, index as u16);
        }
    }
}
