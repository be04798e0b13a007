//! Reads a program's shaders for all that it can be named by: files, switches and words.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fips_shim::wire::limits::{LABEL_BYTES, clip};
use fips_shim::wire::{Language, Stage};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::driver::Driver;
use super::files::{Candidates, Found, Index};
use super::hints::{self, LineRun, file_name};
use super::live::{State, preprocess};
use super::outline::Outline;
use super::spirv::{Compiler, Module, Source};
use super::text::lines;
use super::words::{Role, WORD_BYTES, Words};

/// A word's text is shared by all who have it, so its address stands for it.
pub(super) type Word = (Role, Arc<str>);

/// One of a program's files in `shaders/`.
pub struct ShaderFile {
    pub name: String,
    /// For SPIR-V, all the source that it carries. `None` if that is none, and for a file that is missing.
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
            file.text = file.spirv.as_ref().map(|module| module.sources().joined().0).filter(|text| !text.is_empty());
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
    /// That of the file that its key rests on.
    pub key_stem: Option<String>,
    /// Under `--source`, with that file first.
    pub files: Vec<String>,
    /// Where its lines are in those, by its file in `shaders/`.
    pub stretches: Vec<(String, LineRun)>,
    /// A hash of what picks this program out, and that an edit to a function leaves alone.
    pub variant: Option<u32>,
    /// The names of its SPIR-V's entry points, joined by `+`. Empty if all are `main`.
    pub entry_points: String,
    /// Files that fit one of its shaders equally well.
    pub rivals: Vec<String>,
    /// What made its last stage, if that is SPIR-V that names no file and carries none.
    pub bare: Option<Compiler>,
    pass: Option<Word>,
    /// Their files, and those that its key rests on.
    other_stages: [Vec<Word>; 2],
    shaders: Vec<Arc<Shader>>,
}

impl Description {
    /// Whether it has files that its key does not rest on.
    pub fn has_other_files(&self) -> bool {
        self.stem != self.key_stem || self.other_stages[0] != self.other_stages[1]
    }

    /// Each once. The last stage's come first, as it usually says most.
    pub(super) fn words(&self, is_for_key: bool) -> Vec<&Word> {
        let mut seen = HashSet::new();
        // A pass sets siblings apart. Alone, it would take the place of a better name, such as a Metal function's.
        let has_more = self.stem.is_some() || self.shaders.iter().any(|shader| !shader.words.is_empty());
        let words = self.other_stages[usize::from(is_for_key)]
            .iter()
            .chain(self.shaders.iter().flat_map(|shader| &shader.words))
            .chain(self.pass.iter().filter(|_| has_more));
        words.filter(|word| seen.insert(word.1.as_ptr())).collect()
    }
}

#[derive(Default)]
struct Shader {
    words: Vec<Word>,
    switches: Vec<(usize, String)>,
    interface: u64,
    has_code: bool,
    /// The file that it says it is from, and the one that its key rests on.
    hints: [Option<String>; 2],
    bare: Option<Compiler>,
    entry_point: Option<String>,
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
        let [found, for_key] = match &self.index {
            Some(index) => index.resolve(&shaders.iter().map(|shader| &shader.candidates).collect::<Vec<_>>()),
            None => [(); 2].map(|()| shaders.iter().map(|_| Found::default()).collect()),
        };
        let [(names, stem), (key_names, key_stem)] = [(&found, 0), (&for_key, 1)].map(|(found, which)| {
            let name = |(shader, found): (&Arc<Shader>, &Found)| {
                let matched = self.index.as_ref().zip(found.paths.first()).map(|(index, path)| index.short_name(path));
                matched.or(shader.hints[which].as_deref().map(file_name)).map(str::to_owned)
            };
            let names: Vec<Option<String>> = shaders.iter().zip(found).map(name).collect();
            let last_stage = files.iter().zip(&names).take_while(|(file, _)| file.stage() == files[0].stage());
            let stem = last_stage.filter_map(|(_, name)| name.clone()).next();
            (names, stem)
        });

        let mut identity = Vec::new();
        for ((shader, found), name) in shaders.iter().zip(&for_key).zip(&key_names) {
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
        let has_code = shaders.iter().any(|shader| shader.has_code);

        let other_stages = [(&names, &stem), (&key_names, &key_stem)].map(|(names, stem)| {
            let others = names.iter().flatten().filter(|name| Some(*name) != stem.as_ref());
            others.map(|name| (Role::File, self.spelling(name))).collect()
        });
        let mut entry_points = Vec::from_iter(shaders.iter().rev().filter_map(|shader| shader.entry_point.as_deref()));
        entry_points.dedup();
        let mut description = Description {
            entry_points: clip(&entry_points.join("+"), LABEL_BYTES).to_owned(),
            other_stages,
            stem,
            key_stem,
            bare: shaders.first().and_then(|shader| shader.bare),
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

    pub fn set_pass(&mut self, description: &mut Description, pass: Option<&str>) {
        description.pass = pass.map(|pass| (Role::Pass, self.spelling(&format!("in {}", clip(pass, WORD_BYTES)))));
    }

    fn shader(&mut self, file: &ShaderFile, driver: Driver) -> Arc<Shader> {
        let Some(hash) = file.hash(driver).filter(|_| !file.is(Language::Metal)) else { return Arc::default() };
        if let Some(shader) = self.shaders.get(&hash) {
            return shader.clone();
        }
        let (mut shader, words) = match &file.spirv {
            Some(module) => self.read_module(module, driver),
            None if file.is(Language::Assembly) => {
                (Shader::default(), Words::of_assembly(&lines(file.text.as_deref().unwrap_or_default())))
            }
            None => self.read_text(file.text.as_deref().unwrap_or_default(), None, driver),
        };
        shader.has_code |= file.spirv.is_none() && !words.words.is_empty();
        let Words { words, switches, mut interface } = words;
        interface.sort();
        (shader.interface, shader.switches) = (xxh3_64(interface.join(" ").as_bytes()), switches);
        shader.words = words.iter().map(|(role, word)| (*role, self.spelling(word))).collect();
        self.shaders.entry(hash).or_insert(Arc::new(shader)).clone()
    }

    fn read_text(&self, text: &str, path: Option<String>, driver: Driver) -> (Shader, Words) {
        let lines = lines(text);
        // Where it is not known what is live, no word is safe to use.
        let live = preprocess(&lines, driver).ok();
        let is_live = |index: usize| live.as_ref().is_none_or(|live| live.states[index] != State::Dead);
        let hint = path.or_else(|| hints::main_file(&lines, is_live));
        let candidates = self.index.as_ref().map(|index| {
            let running = live.as_ref().map(|live| Outline::of(&lines, live).running_functions());
            index.candidates(&lines, hint.as_deref(), running.as_deref())
        });
        let shader =
            Shader { candidates: candidates.unwrap_or_default(), hints: [hint.clone(), hint], ..Shader::default() };
        (shader, live.map(|live| Words::of(&lines, &live)).unwrap_or_default())
    }

    fn read_module(&self, module: &Module, driver: Driver) -> (Shader, Words) {
        let (sources, translated) = (module.sources(), module.dxvk_name());
        let (first, own) = (sources.first(), sources.own());
        let path = |source: &Source| translated.clone().or(source.path().map(str::to_owned));
        let (mut shader, mut words) = self.read_text(&first.text, path(&first), driver);
        if words.words.is_empty() {
            words = module.words();
        }
        module.add_choices(&mut words);
        shader.has_code = !words.words.is_empty();
        if own.text != first.text || own.path() != first.path() {
            // The first is only an import, so nothing but the key rests on it.
            let mut named = module.words();
            module.add_choices(&mut named);
            words.words = named.words;
            shader.hints[0] = path(&own);
            shader.candidates.keep_for_key();
        }
        let profile = module.profile();
        module.add_traits(&profile, &mut words);
        shader.entry_point = module.entry_names().into_iter().find(|name| name != "main");
        shader.bare =
            (own.text.is_empty() && own.path().is_none()).then_some(profile.compiler).filter(|_| translated.is_none());
        if let Some(index) = self.index.as_ref().filter(|_| translated.is_none()) {
            index.add_compiled(&mut shader.candidates, (module, &profile), &own);
        }
        (shader, words.tidy())
    }

    fn spelling(&mut self, word: &str) -> Arc<str> {
        self.spellings.get(word).cloned().unwrap_or_else(|| {
            let word: Arc<str> = word.into();
            self.spellings.insert(word.clone());
            word
        })
    }
}
