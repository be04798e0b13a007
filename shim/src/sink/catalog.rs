//! Gives shaders, programs, scopes and call names their keys, and defines each to the launcher once.

use std::collections::{HashMap, HashSet};

use super::{Sink, lock};
use crate::wire::parcel::Parcel;
use crate::wire::{
    Builtin, CallKey, Input, Kind, Language, Nanos, ProgramId, ProgramInfo, ProgramKey, Record, ScopeKey, ShaderHash,
    Stage, limits,
};

/// Siblings past this many are taken for names that change every frame, and lose their digits.
const NUMBERED_SIBLINGS: u32 = 64;

/// The part of the ring that code leaves to frames. Timing stops well below it.
const KEEP_FREE_OF_CODE: f64 = 0.75;

#[derive(Default)]
pub(super) struct Catalog {
    shaders: HashSet<ShaderHash>,
    programs: HashMap<ProgramId, ProgramKey>,
    scopes: HashMap<ScopeKey, HashMap<String, ScopeKey>>,
    scope_count: u32,
    calls: HashMap<&'static str, CallKey>,
}

/// What is asked of a back end the first time that a program is used.
pub struct Definition {
    pub kind: Kind,
    pub shaders: Vec<ShaderHash>,
    pub inputs: Vec<Input>,
    pub compile: Option<Nanos>,
    pub derived_label: Option<String>,
}

impl Sink {
    pub fn shader(&self, stage: Stage, language: Language, code: &[u8]) -> ShaderHash {
        let hash = ShaderHash::of(stage, code);
        if code.len() > limits::SOURCE_BYTES {
            self.warn("a shader is longer than 1 MiB, so only its start is saved in shaders/");
        }
        let mut catalog = lock(&self.catalog);
        if catalog.shaders.len() < limits::SHADERS && !catalog.shaders.contains(&hash) {
            let code = &code[..code.len().min(limits::SOURCE_BYTES)];
            if self.send_code(hash, stage, language, code) {
                catalog.shaders.insert(hash);
            }
        }
        hash
    }

    /// A game may make shaders faster than the launcher takes them, and must not wait for it.
    fn send_code(&self, hash: ShaderHash, stage: Stage, language: Language, code: &[u8]) -> bool {
        let (parcel, has_room) = (Parcel(hash.0), lock(&self.output).ring.would_leave(code.len()) > KEEP_FREE_OF_CODE);
        if !has_room && parcel.write_bytes(&self.folder, code).is_ok() {
            return self.send(&Record::ShaderParcel { hash, stage, language, parcel });
        }
        self.send(&Record::Shader { hash, stage, language, code })
    }

    pub fn program(&self, id: ProgramId, define: impl FnOnce() -> Definition) -> ProgramKey {
        if let Some(&key) = lock(&self.catalog).programs.get(&id) {
            return key;
        }
        // Outside the lock, since it may wait for the driver.
        let Definition { kind, shaders, mut inputs, compile, derived_label } = define();
        inputs.truncate(limits::INPUTS_PER_PROGRAM);
        let mut catalog = lock(&self.catalog);
        let count = catalog.programs.len();
        if count >= limits::PROGRAMS {
            self.warn("the game used more than 65,536 programs; the rest share the row \"unattributed\"");
            return Builtin::Unattributed.key();
        }
        *catalog.programs.entry(id).or_insert_with(|| {
            let key = ProgramKey((Builtin::ALL.len() + count) as u32);
            self.send(&Record::Program(ProgramInfo { key, id, kind, shaders, inputs, compile, derived_label }));
            key
        })
    }

    /// `None` if this process has not used the program.
    pub fn key_of(&self, id: ProgramId) -> Option<ProgramKey> {
        let builtin = (id == ProgramId::FIXED_FUNCTION).then(|| Builtin::FixedFunction.key());
        builtin.or_else(|| lock(&self.catalog).programs.get(&id).copied())
    }

    /// Keys rise, so a program with this key or a later one has been first used since this call.
    pub fn next_program(&self) -> ProgramKey {
        ProgramKey((Builtin::ALL.len() + lock(&self.catalog).programs.len()) as u32)
    }

    pub fn label(&self, program: ProgramKey, text: &str) {
        self.send(&Record::Label { program, text: clip_label(self, text) });
    }

    /// Past the limit on scopes, new ones count as their parent.
    pub fn scope(&self, parent: ScopeKey, name: &str, inferred: bool) -> ScopeKey {
        let name = clip_label(self, name);
        let catalog = &mut *lock(&self.catalog);
        let siblings = catalog.scopes.entry(parent).or_default();
        if let Some(&key) = siblings.get(name) {
            return key;
        }
        let name = if siblings.len() as u32 >= NUMBERED_SIBLINGS { without_numbers(name) } else { name.to_owned() };
        if let Some(&key) = siblings.get(&name) {
            return key;
        }
        if catalog.scope_count as usize >= limits::SCOPES {
            self.warn("the game named more than 4,096 scopes; the rest count as their parents");
            return parent;
        }
        catalog.scope_count += 1;
        let key = ScopeKey(catalog.scope_count);
        self.send(&Record::Scope { key, parent, name: &name, inferred });
        siblings.insert(name, key);
        key
    }

    /// Only `draws.csv` shows call names, so other runs skip the look-up.
    pub fn call(&self, name: &'static str) -> CallKey {
        if !self.settings.per_draw {
            return CallKey::default();
        }
        let mut catalog = lock(&self.catalog);
        let key = CallKey(catalog.calls.len() as u16 + 1);
        *catalog.calls.entry(name).or_insert_with(|| {
            self.send(&Record::CallName { key, name });
            key
        })
    }
}

pub fn clip_label<'a>(sink: &Sink, text: &'a str) -> &'a str {
    if text.len() > limits::LABEL_BYTES {
        sink.warn("a label or scope name is longer than 256 bytes, and was cut short");
    }
    limits::clip(text, limits::LABEL_BYTES)
}

/// Turns "frame 1234" into "frame #".
fn without_numbers(name: &str) -> String {
    let mut result = String::with_capacity(name.len());
    for character in name.chars() {
        if !character.is_ascii_digit() {
            result.push(character);
        } else if !result.ends_with('#') {
            result.push('#');
        }
    }
    result
}
