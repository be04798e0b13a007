//! Holds shaders' code back from the capture until a program uses it.
//!
//! Games compile far more than they draw with, so the code waits compressed in a nameless file rather than in memory.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use fips_shim::wire::parcel::{Parcel, Sources};
use fips_shim::wire::{Language, Record, ShaderHash, Stage, limits};

use super::binaries::Binaries;

const MAX_BYTES: u64 = 1 << 30;

pub struct Spool {
    file: File,
    bytes: u64,
    shaders: HashMap<ShaderHash, Shader>,
    binaries: Option<Binaries>,
    /// Where parcels appear.
    folders: Vec<PathBuf>,
}

struct Shader {
    stage: Stage,
    language: Language,
    offset: u64,
    length: usize,
    is_used: bool,
}

impl Spool {
    pub fn new(file: File, binaries: Option<Binaries>, folders: Vec<PathBuf>) -> Self {
        Self { file, bytes: 0, shaders: HashMap::new(), binaries, folders }
    }

    /// Hands on any record but a shader's. A program's comes after those of its shaders that are new.
    pub fn pass(&mut self, record: Record, take: &mut dyn FnMut(Record)) {
        let outcome = match &record {
            &Record::Shader { hash, stage, language, code } => self.hold(hash, stage, language, code),
            &Record::ShaderParcel { hash, stage, language, parcel } => {
                // Two processes may have sent the same one.
                self.take_parcel(parcel).map_or(Ok(()), |code| self.hold(hash, stage, language, &code))
            }
            Record::Binary { sources, shaders, label } => return self.remember_binary(*sources, shaders, label),
            Record::Program(info) => info.shaders.iter().try_for_each(|&hash| self.release(hash, take)),
            _ => Ok(()),
        };
        if let Err(error) = outcome {
            take(Record::Warning(&format!("some shaders are missing from shaders/: {error}")));
        }
        if !matches!(record, Record::Shader { .. } | Record::ShaderParcel { .. }) {
            take(record);
        }
    }

    fn take_parcel(&self, parcel: Parcel) -> Option<Vec<u8>> {
        let take = |folder: &PathBuf| parcel.read_bytes(folder).inspect(|_| _ = fs::remove_file(parcel.path(folder)));
        self.folders.iter().find_map(take)
    }

    fn hold(&mut self, hash: ShaderHash, stage: Stage, language: Language, code: &[u8]) -> io::Result<()> {
        if self.shaders.contains_key(&hash) || self.shaders.len() >= limits::SHADERS {
            return Ok(());
        }
        if self.bytes > MAX_BYTES {
            return Err(io::Error::other("the game compiled more than 1 GiB of them, even compressed"));
        }
        let code = lz4_flex::compress_prepend_size(code);
        self.file.write_all_at(&code, self.bytes)?;
        self.shaders.insert(hash, Shader { stage, language, offset: self.bytes, length: code.len(), is_used: false });
        self.bytes += code.len() as u64;
        Ok(())
    }

    fn release(&mut self, hash: ShaderHash, take: &mut dyn FnMut(Record)) -> io::Result<()> {
        if let Some(shader) = self.shaders.get_mut(&hash).filter(|shader| !shader.is_used) {
            shader.is_used = true;
            take(Record::Shader {
                hash,
                stage: shader.stage,
                language: shader.language,
                code: &shader.read(&self.file)?,
            });
        }
        Ok(())
    }

    fn remember_binary(&mut self, binary: Parcel, hashes: &[ShaderHash], label: &str) {
        let Some(binaries) = &mut self.binaries else { return };
        let source = |hash: &ShaderHash| {
            let shader =
                self.shaders.get(hash).filter(|shader| [Language::Glsl, Language::SpirV].contains(&shader.language))?;
            let code = shader.read(&self.file).ok()?;
            // One that was cut short would give another id.
            (ShaderHash::of(shader.stage, &code) == *hash).then_some((shader.stage, code))
        };
        binaries.remember(binary, || {
            let shaders =
                hashes.iter().map(source).collect::<Option<Vec<_>>>().filter(|shaders| !shaders.is_empty())?;
            Some(Sources { shaders, label: label.to_owned() })
        });
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        self.binaries.iter_mut().for_each(Binaries::trim);
    }
}

impl Shader {
    fn read(&self, file: &File) -> io::Result<Vec<u8>> {
        let mut code = vec![0; self.length];
        file.read_exact_at(&mut code, self.offset)?;
        lz4_flex::decompress_size_prepended(&code).map_err(io::Error::other)
    }
}
