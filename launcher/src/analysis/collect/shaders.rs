//! Holds shaders' code until a program uses it, and then saves it in `shaders/` and names the program.
//!
//! Games compile far more than they draw with, so the code waits in a nameless file rather than in memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use fips_shim::wire::parcel::{Parcel, Sources};
use fips_shim::wire::spirv::Choices;
use fips_shim::wire::{Language, ProgramId, ShaderHash, Stage, limits};

use super::Binaries;
use crate::analysis::{Profile, ProgramIndex, Traits};
use crate::report::folder::{Folder, SHADER_FOLDER};
use crate::report::load::read_shaders;
use crate::report::naming::{Namer, Unnamed};
use crate::shader::spirv::specialise;
use crate::shader::{Description, Driver, extensions_named};

const SPOOL_BYTES: u64 = 1 << 30;
/// Records wait in the rings meanwhile, so the programs that are left after this long are named at the next save.
const NAMING_TIME: Duration = Duration::from_millis(40);
const MAX_EXTENSIONS: usize = 1_024;

pub struct ShaderStore {
    report_folder: Folder,
    spool: File,
    spooled: u64,
    shaders: HashMap<ShaderHash, Shader>,
    wanted: Vec<(ProgramIndex, ProgramId, Vec<ShaderHash>)>,
    choices: HashMap<(ProgramId, ShaderHash), Choices>,
    namer: Namer,
    binaries: Option<Binaries>,
    unread: Vec<ProgramIndex>,
    described: Vec<(ProgramIndex, Description)>,
}

struct Shader {
    stage: Stage,
    language: Language,
    traits: Traits,
    /// The offset and length of its code in the spool.
    extent: Option<(u64, usize)>,
}

impl ShaderStore {
    pub fn new(report_folder: &Folder) -> io::Result<Self> {
        let spool = report_folder.scratch()?;
        Ok(Self {
            report_folder: report_folder.clone(),
            spool,
            spooled: 0,
            shaders: HashMap::new(),
            wanted: Vec::new(),
            choices: HashMap::new(),
            namer: Namer::default(),
            binaries: None,
            unread: Vec::new(),
            described: Vec::new(),
        })
    }

    pub fn with_namer(self, namer: Namer) -> Self {
        Self { namer, ..self }
    }

    pub fn with_binaries(self, binaries: Option<Binaries>) -> Self {
        Self { binaries, ..self }
    }

    pub(super) fn remember_binary(&mut self, binary: Parcel, hashes: &[ShaderHash], label: &str) {
        let Some(binaries) = &mut self.binaries else { return };
        let source = |hash: &ShaderHash| {
            let shader = self.shaders.get(hash).filter(|shader| shader.language == Language::Glsl)?;
            let code = read_extent(&self.spool, shader.extent?).ok()?;
            // One that was cut short would give another id.
            (ShaderHash::of(shader.stage, &code) == *hash).then_some((shader.stage, code))
        };
        binaries.remember(binary, || {
            let shaders =
                hashes.iter().map(source).collect::<Option<Vec<_>>>().filter(|shaders| !shaders.is_empty())?;
            Some(Sources { shaders, label: label.to_owned() })
        });
    }

    pub(super) fn add(
        &mut self,
        hash: ShaderHash,
        stage: Stage,
        language: Language,
        code: &[u8],
        profile: &mut Profile,
    ) {
        if self.shaders.contains_key(&hash) || self.shaders.len() >= limits::SHADERS {
            return;
        }
        let traits = match language {
            Language::SpirV => Traits::default(),
            _ => Traits::of_source(&String::from_utf8_lossy(code), &mut profile.programs.vocabulary),
        };
        let extent = self.spool(code).inspect_err(|error| warn_unsaved(profile, error)).ok();
        self.shaders.insert(hash, Shader { stage, language, traits, extent });
    }

    fn spool(&mut self, code: &[u8]) -> io::Result<(u64, usize)> {
        let offset = self.spooled;
        if offset > SPOOL_BYTES {
            return Err(io::Error::other("the game compiled more than 1 GiB of them"));
        }
        self.spool.write_all_at(code, offset)?;
        self.spooled += code.len() as u64;
        Ok((offset, code.len()))
    }

    pub(super) fn traits(&self, hash: ShaderHash) -> Option<&Traits> {
        self.shaders.get(&hash).map(|shader| &shader.traits)
    }

    pub(super) fn want(&mut self, program: ProgramIndex, id: ProgramId, shaders: Vec<ShaderHash>) {
        self.wanted.push((program, id, shaders));
    }

    pub(super) fn specialise(&mut self, program: ProgramId, shader: ShaderHash, choices: Choices) {
        if self.choices.len() < limits::SHADERS {
            self.choices.insert((program, shader), choices);
        }
    }

    pub(super) fn save(&mut self, profile: &mut Profile) {
        self.write_files(profile);
        self.name_programs(profile, Some(NAMING_TIME));
    }

    pub(super) fn finish(&mut self, profile: &mut Profile) {
        self.save_and_name_all(profile).into_iter().for_each(|warning| profile.warn(warning));
        self.binaries.iter_mut().for_each(Binaries::trim);
    }

    /// Returns warnings, which hold once the run has no more programs.
    pub(super) fn save_and_name_all(&mut self, profile: &mut Profile) -> Vec<String> {
        self.write_files(profile);
        self.name_programs(profile, None)
    }

    /// A new program can change the labels of the others. Returns warnings.
    fn name_programs(&mut self, profile: &mut Profile, time: Option<Duration>) -> Vec<String> {
        let (started, known, programs) = (Instant::now(), self.described.len(), &mut profile.programs);
        for index in std::mem::take(&mut self.unread) {
            let program = programs.get_mut(index);
            // Its API decides some macros, and is known once its first frame has ended.
            if time.is_some_and(|time| started.elapsed() > time || program.api.is_empty()) {
                self.unread.push(index);
                continue;
            }
            let files = read_shaders(&self.report_folder, program.shader_files.iter().map(|name| &**name));
            let is_es = program.api == "gles";
            for name in files.iter().flat_map(|file| &file.text).flat_map(|text| extensions_named(text)) {
                if !profile.extensions.is_empty() && programs.extensions.len() < MAX_EXTENSIONS {
                    programs.extensions.insert(name.to_owned(), profile.extensions.contains(name));
                }
            }
            let driver = Driver { is_es, extensions: &programs.extensions };
            self.described.push((index, self.namer.describer.describe(&files, driver)));
        }
        if time.is_some() && self.described.len() == known {
            return Vec::new();
        }
        let unnamed = self.described.iter().map(|(index, description)| {
            let (alias, origin) = programs.first_label(*index);
            Unnamed {
                id: programs.id(*index),
                own_label: (origin == "game").then(|| alias.clone()),
                alias,
                description,
            }
        });
        let (namings, warnings) = self.namer.name(&unnamed.collect::<Vec<_>>());
        for ((index, _), naming) in self.described.iter().zip(namings) {
            programs.get_mut(*index).naming = Some(naming);
        }
        warnings
    }

    fn write_files(&mut self, profile: &mut Profile) {
        for (program, id, hashes) in std::mem::take(&mut self.wanted) {
            self.unread.push(program);
            let mut shaders: Vec<_> =
                hashes.iter().filter_map(|&hash| Some((hash, self.shaders.get(&hash)?))).collect();
            shaders.sort_by_key(|(_, shader)| shader.stage);
            for (index, &(hash, shader)) in shaders.iter().enumerate() {
                let choices = self.choices.remove(&(id, hash));
                let earlier = shaders[..index].iter().filter(|(_, other)| other.stage == shader.stage).count();
                let number = if earlier > 0 { format!("-{}", earlier + 1) } else { String::new() };
                let (id, stage, ending) = (profile.programs.id(program), shader.stage.name(), shader.language.name());
                let name = format!("{SHADER_FOLDER}/{id}.{stage}{number}.{ending}");
                match shader
                    .extent
                    .map(|extent| self.copy_out(extent, choices.map(|choices| (shader.stage, choices)), &name))
                {
                    Some(Ok(())) => profile.programs.get_mut(program).shader_files.push(name),
                    Some(Err(error)) => warn_unsaved(profile, &error),
                    None => {}
                }
            }
        }
    }

    fn copy_out(&self, extent: (u64, usize), choices: Option<(Stage, Choices)>, name: &str) -> io::Result<()> {
        let code = read_extent(&self.spool, extent)?;
        let code = choices.map(|(stage, choices)| specialise(&code, stage, &choices)).unwrap_or(code);
        self.report_folder.create(name)?.write_all(&code).inspect_err(|_| drop(self.report_folder.remove(name)))
    }
}

fn read_extent(spool: &File, (offset, length): (u64, usize)) -> io::Result<Vec<u8>> {
    let mut code = vec![0; length];
    spool.read_exact_at(&mut code, offset).map(|()| code)
}

fn warn_unsaved(profile: &mut Profile, error: &io::Error) {
    profile.warn(format!("some shaders are missing from {SHADER_FOLDER}/: {error}"));
}
