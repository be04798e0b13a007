//! Every program of the run. Programs with one id are one, whichever process they ran in.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use fips_shim::wire::spirv::Choices;
use fips_shim::wire::{Builtin, Input, Kind, Language, Nanos, ProgramId, Stage, limits};
use serde::{Deserialize, Serialize};

use super::rows::{FILE_SEPARATOR, LineRow, ProgramRow};
use super::scopes::ScopeIndex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProgramIndex(u32);

impl ProgramIndex {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..).map(Self)
    }

    /// Indices are dense, from 0.
    #[inline]
    pub fn as_usize(self) -> usize {
        self.0 as usize
    }

    pub fn builtin(self) -> Option<Builtin> {
        Builtin::ALL.get(self.as_usize()).copied()
    }

    /// Barriers are counted only so that their time can be estimated. A report gives them no calls.
    #[inline]
    pub fn shown_calls(self, calls: u64) -> u64 {
        if self == Builtin::Barrier.into() { 0 } else { calls }
    }

    /// Its entry in a table by program, which grows to hold it.
    #[inline]
    pub(super) fn slot<T: Default>(self, table: &mut Vec<T>) -> &mut T {
        if table.len() <= self.as_usize() {
            table.resize_with(self.as_usize() + 1, T::default);
        }
        &mut table[self.as_usize()]
    }
}

impl From<Builtin> for ProgramIndex {
    #[inline]
    fn from(builtin: Builtin) -> Self {
        Self(builtin.key().0)
    }
}

#[derive(Clone)]
pub struct Programs {
    programs: Vec<Program>,
    by_id: HashMap<ProgramId, ProgramIndex>,
    /// The first is empty, for calls with no name.
    pub call_names: Vec<String>,
    /// Whether the driver has each extension that a shader names.
    pub extensions: BTreeMap<String, bool>,
}

/// What a program's code, its files and the user call it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Naming {
    pub label: String,
    /// `game`, `user` or `derived`.
    pub origin: String,
    pub key: String,
    /// Other names that it answers to.
    pub aliases: Vec<String>,
    /// What it has in common with its variants, such as its file's name.
    pub family: String,
    pub files: Vec<String>,
    pub lines: Vec<LineRow>,
}

impl Naming {
    pub fn apply(&self, row: &mut ProgramRow) {
        (row.label, row.label_origin) = (self.label.clone(), self.origin.clone());
        (row.key, row.family, row.files) = (self.key.clone(), self.family.clone(), self.files.join(FILE_SEPARATOR));
        row.alias = self.aliases.join(FILE_SEPARATOR);
    }
}

#[derive(Clone)]
pub struct Program {
    pub id: String,
    /// How a request to the game's processes names it. An operation has no such name.
    pub request_id: Option<ProgramId>,
    pub kind: Kind,
    /// The one that the game gave.
    pub label: Option<String>,
    /// Its entry points' names, where those say something.
    pub derived_label: Option<String>,
    /// Kept only where it has no code to be named by.
    pub inputs: Vec<Input>,
    pub api: String,
    pub compile: Option<Nanos>,
    /// In the order in which the game attached them.
    pub shaders: Vec<Shader>,
    /// Those of them that are in the report's folder.
    pub shader_files: Vec<String>,
    /// The first of the game's own scopes that it was timed in.
    pub pass: Option<ScopeIndex>,
    /// `None` until its shaders have been read.
    pub naming: Option<Naming>,
}

#[derive(Clone)]
pub struct Shader {
    pub stage: Stage,
    pub language: Language,
    pub code: Arc<[u8]>,
    pub choices: Option<Choices>,
}

impl Program {
    fn new(id: String, request_id: Option<ProgramId>, kind: Kind) -> Self {
        let (label, derived_label, inputs, api, compile, shaders, shader_files, pass, naming) = Default::default();
        Self { id, request_id, kind, label, derived_label, inputs, api, compile, shaders, shader_files, pass, naming }
    }
}

impl Default for Programs {
    fn default() -> Self {
        let builtin = |&builtin: &Builtin| {
            let (id, origin) = (builtin.name().to_owned(), "builtin".to_owned());
            let label = id.trim_start_matches("op-").replace('-', " ");
            let naming = Some(Naming { label, origin, key: id.clone(), ..Naming::default() });
            let request_id = (builtin == Builtin::FixedFunction).then_some(ProgramId::FIXED_FUNCTION);
            Program { naming, ..Program::new(id, request_id, builtin.kind()) }
        };
        let (programs, call_names) = (Builtin::ALL.iter().map(builtin).collect(), vec![String::new()]);
        Self { programs, by_id: HashMap::new(), call_names, extensions: BTreeMap::new() }
    }
}

impl Programs {
    pub fn find(&self, id: ProgramId) -> Option<ProgramIndex> {
        self.by_id.get(&id).copied()
    }

    /// `None` past the limit on programs.
    pub fn define(&mut self, id: ProgramId, kind: Kind) -> Option<ProgramIndex> {
        (self.by_id.len() < limits::PROGRAMS).then(|| {
            let index = ProgramIndex(self.programs.len() as u32);
            self.programs.push(Program::new(id.to_string(), Some(id), kind));
            self.by_id.insert(id, index);
            index
        })
    }

    pub fn count(&self) -> usize {
        self.programs.len()
    }

    pub fn get(&self, index: ProgramIndex) -> &Program {
        &self.programs[index.as_usize()]
    }

    pub fn get_mut(&mut self, index: ProgramIndex) -> &mut Program {
        &mut self.programs[index.as_usize()]
    }

    pub fn indices(&self) -> impl Iterator<Item = ProgramIndex> + use<> {
        ProgramIndex::all().take(self.programs.len())
    }

    pub fn id(&self, index: ProgramIndex) -> &str {
        &self.get(index).id
    }

    /// A derived one can change as more programs appear.
    pub fn label(&self, index: ProgramIndex) -> &str {
        let program = self.get(index);
        let own = program.label.as_ref().filter(|_| index.builtin().is_none());
        let named = program.naming.as_ref().map(|naming| &naming.label);
        own.or(named).or(program.derived_label.as_ref()).unwrap_or(&program.id)
    }

    /// Takes what has been learnt of a copy's programs from their shaders.
    pub fn take_names(&mut self, named: Self) {
        for (program, named) in self.programs.iter_mut().zip(named.programs).filter(|(a, b)| a.id == b.id) {
            (program.naming, program.shader_files) = (named.naming, named.shader_files);
        }
        self.extensions = named.extensions;
    }
}
