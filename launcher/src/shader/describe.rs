//! Reads a program's shaders for all that it can be named by: files, switches and words.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fips_shim::wire::{Language, Stage};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::driver::Driver;
use super::files::{Candidates, Found, Index};
use super::hints::{self, LineRun, file_name};
use super::live::{State, preprocess};
use super::spirv::Module;
use super::text::lines;
use super::words::{Role, Words};

/// A word's text is shared by all who have it, so its address stands for it.
pub(super) type Word = (Role, Arc<str>);

/// One of a program's files in `shaders/`.
pub struct ShaderFile {
    pub name: String,
    /// `None` for SPIR-V that carries no source, and for a file that is missing.
    pub text: Option<String>,
    pub spirv: Option<Module>,
}

/// From the name of a file in `shaders/`.
pub fn stage_of(name: &str) -> Option<Stage> {
    let name = name.rsplit('.').nth(1)?.split('-').next()?;
    Stage::ALL.iter().copied().find(|stage| stage.name() == name)
}

impl ShaderFile {
    pub fn new(name: &str, bytes: Option<&[u8]>) -> Self {
        let mut file = Self { name: name.to_owned(), text: None, spirv: None };
        if file.is(Language::SpirV) {
            file.spirv = bytes.map(Module::of);
            file.text = file.spirv.as_ref().and_then(Module::source);
        } else {
            file.text = bytes.map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        }
        file
    }

    /// Of all that it holds. `None` if it is missing.
    pub fn hash(&self, driver: Driver) -> Option<u64> {
        let hash = |bytes: &[u8]| xxh3_64_with_seed(bytes, driver.is_es.into());
        self.spirv.as_ref().map(|module| hash(&module.bytes())).or_else(|| Some(hash(self.text.as_ref()?.as_bytes())))
    }

    pub fn stage(&self) -> Option<Stage> {
        stage_of(&self.name)
    }

    pub fn is(&self, language: Language) -> bool {
        self.name.rsplit('.').next() == Some(language.name())
    }
}

#[derive(Default)]
pub struct Description {
    /// The name of the file that it is known by.
    pub stem: Option<String>,
    /// Under `--source`, with that file first.
    pub files: Vec<String>,
    /// Where its lines are in those, by its file in `shaders/`.
    pub stretches: Vec<(String, LineRun)>,
    /// A hash of what picks this program out, and that an edit to a function leaves alone.
    pub variant: Option<u32>,
    /// Files that fit one of its shaders equally well.
    pub rivals: Vec<String>,
    other_stages: Vec<Word>,
    shaders: Vec<Arc<Shader>>,
}

impl Description {
    /// Each once. The last stage's come first, as it usually says most.
    pub(super) fn words(&self) -> Vec<&Word> {
        let mut seen = HashSet::new();
        let words = self.other_stages.iter().chain(self.shaders.iter().flat_map(|shader| &shader.words));
        words.filter(|word| seen.insert(word.1.as_ptr())).collect()
    }
}

#[derive(Default)]
struct Shader {
    words: Vec<Word>,
    switches: Vec<(usize, String)>,
    interface: u64,
    hint: Option<String>,
    candidates: Candidates,
}

/// Programs often share a shader, so each is read once.
#[derive(Default)]
pub struct Describer {
    index: Option<Index>,
    shaders: HashMap<u64, Arc<Shader>>,
    spellings: HashSet<Arc<str>>,
}

impl Describer {
    pub fn new(index: Option<Index>) -> Self {
        Self { index, ..Self::default() }
    }

    pub fn describe(&mut self, files: &[ShaderFile], driver: Driver) -> Description {
        let mut files: Vec<&ShaderFile> = files.iter().collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.stage()));
        let shaders: Vec<Arc<Shader>> = files.iter().map(|file| self.shader(file, driver)).collect();
        let found = match &self.index {
            Some(index) => index.resolve(&shaders.iter().map(|shader| &shader.candidates).collect::<Vec<_>>()),
            None => shaders.iter().map(|_| Found::default()).collect(),
        };
        let name = |(shader, found): (&Arc<Shader>, &Found)| {
            let matched = self.index.as_ref().zip(found.paths.first()).map(|(index, path)| index.short_name(path));
            matched.or(shader.hint.as_deref().map(file_name)).map(str::to_owned)
        };
        let names: Vec<Option<String>> = shaders.iter().zip(&found).map(name).collect();
        let last_stage = files.iter().zip(&names).take_while(|(file, _)| file.stage() == files[0].stage());
        let stem = last_stage.filter_map(|(_, name)| name.clone()).next();

        let mut identity = Vec::new();
        for ((shader, found), name) in shaders.iter().zip(&found).zip(&names) {
            // A switch in the file itself is the user's to edit.
            let is_in_file = |index: usize| {
                found
                    .stretches
                    .iter()
                    .any(|stretch| (stretch.line..stretch.line + stretch.lines).contains(&(index + 1)))
            };
            let switches = shader.switches.iter().filter(|(index, _)| !is_in_file(*index));
            identity.extend(switches.map(|(_, switch)| switch.clone()));
            identity.push(name.clone().unwrap_or_else(|| shader.interface.to_string()));
        }
        identity.sort();
        let has_code = shaders.iter().any(|shader| !shader.words.is_empty());

        let others = names.iter().flatten().filter(|name| Some(*name) != stem.as_ref());
        let mut description = Description {
            other_stages: others.map(|name| (Role::File, self.spelling(name))).collect(),
            stem,
            variant: has_code.then(|| xxh3_64(identity.join("\n").as_bytes()) as u32),
            shaders,
            ..Description::default()
        };
        let mut seen = HashSet::new();
        let (own, included) =
            (found.iter().flat_map(|found| found.paths.first()), found.iter().flat_map(|found| &found.paths));
        description.files = own.chain(included).filter(|path| seen.insert(*path)).cloned().collect();
        for (file, found) in files.iter().zip(found) {
            description.stretches.extend(found.stretches.into_iter().map(|stretch| (file.name.clone(), stretch)));
            description.rivals.extend(found.rivals);
        }
        description
    }

    fn shader(&mut self, file: &ShaderFile, driver: Driver) -> Arc<Shader> {
        let Some(hash) = file.hash(driver).filter(|_| !file.is(Language::Metal)) else { return Arc::default() };
        if let Some(shader) = self.shaders.get(&hash) {
            return shader.clone();
        }
        let (lines, mut shader) = (lines(file.text.as_deref().unwrap_or_default()), Shader::default());
        let mut words = if file.is(Language::Assembly) {
            Words::of_assembly(&lines)
        } else {
            // Where it is not known what is live, no word is safe to use.
            let live = preprocess(&lines, driver).ok();
            let is_live = |index: usize| live.as_ref().is_none_or(|live| live.states[index] != State::Dead);
            shader.hint = file.spirv.as_ref().and_then(Module::path).or_else(|| hints::main_file(&lines, is_live));
            if let Some(index) = &self.index {
                shader.candidates = index.candidates(&lines, shader.hint.as_deref());
            }
            live.map(|live| Words::of(&lines, &live)).unwrap_or_default()
        };
        if let Some(module) = &file.spirv {
            if words.words.is_empty() {
                words = module.words();
            }
            module.add_choices(&mut words);
            words = words.tidy();
        }
        words.interface.sort();
        shader.interface = xxh3_64(words.interface.join(" ").as_bytes());
        shader.switches = words.switches;
        shader.words = words.words.iter().map(|(role, word)| (*role, self.spelling(word))).collect();
        self.shaders.entry(hash).or_insert(Arc::new(shader)).clone()
    }

    fn spelling(&mut self, word: &str) -> Arc<str> {
        self.spellings.get(word).cloned().unwrap_or_else(|| {
            let word: Arc<str> = word.into();
            self.spellings.insert(word.clone());
            word
        })
    }
}
