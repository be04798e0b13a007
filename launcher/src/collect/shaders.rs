//! Holds shaders' code until a program uses it, and then saves it in `shaders/`.
//!
//! Games compile far more than they draw with, so the code waits in a nameless file rather than in memory.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use fips_shim::wire::{Language, ShaderHash, Stage, limits};

use crate::profile::{Profile, ProgramIndex, Traits};
use crate::report::folder::SHADER_FOLDER;

const SPOOL_BYTES: u64 = 1 << 30;

pub struct ShaderStore {
    report_folder: PathBuf,
    spool: File,
    spooled: u64,
    shaders: HashMap<ShaderHash, Shader>,
    wanted: Vec<(ProgramIndex, Vec<ShaderHash>)>,
}

struct Shader {
    stage: Stage,
    language: Language,
    traits: Traits,
    /// The offset and length of its code in the spool.
    extent: Option<(u64, usize)>,
}

impl ShaderStore {
    pub fn new(report_folder: &Path) -> io::Result<Self> {
        let spool = tempfile::tempfile_in(report_folder)?;
        Ok(Self {
            report_folder: report_folder.to_owned(),
            spool,
            spooled: 0,
            shaders: HashMap::new(),
            wanted: Vec::new(),
        })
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

    pub(super) fn want(&mut self, program: ProgramIndex, shaders: Vec<ShaderHash>) {
        self.wanted.push((program, shaders));
    }

    pub(super) fn save(&mut self, profile: &mut Profile) {
        for (program, hashes) in std::mem::take(&mut self.wanted) {
            let mut shaders: Vec<&Shader> = hashes.iter().filter_map(|hash| self.shaders.get(hash)).collect();
            shaders.sort_by_key(|shader| shader.stage);
            for (index, shader) in shaders.iter().enumerate() {
                let earlier = shaders[..index].iter().filter(|other| other.stage == shader.stage).count();
                let number = if earlier > 0 { format!("-{}", earlier + 1) } else { String::new() };
                let (id, stage, ending) = (profile.programs.id(program), shader.stage.name(), shader.language.name());
                let name = format!("{SHADER_FOLDER}/{id}.{stage}{number}.{ending}");
                match shader.extent.map(|extent| self.copy_out(extent, &name)) {
                    Some(Ok(())) => profile.programs.get_mut(program).shader_files.push(name),
                    Some(Err(error)) => warn_unsaved(profile, &error),
                    None => {}
                }
            }
        }
    }

    fn copy_out(&self, (offset, length): (u64, usize), name: &str) -> io::Result<()> {
        let (mut code, path) = (vec![0; length], self.report_folder.join(name));
        self.spool.read_exact_at(&mut code, offset)?;
        fs::create_dir_all(self.report_folder.join(SHADER_FOLDER))?;
        fs::write(&path, code).inspect_err(|_| drop(fs::remove_file(&path)))
    }
}

fn warn_unsaved(profile: &mut Profile, error: &io::Error) {
    profile.warn(format!("some shaders are missing from {SHADER_FOLDER}/: {error}"));
}
