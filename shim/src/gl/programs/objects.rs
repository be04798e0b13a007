//! The shaders and programs that contexts share, as they were when compiled and linked.
//!
//! A driver may compile in the background, and any question would wait for that. So sources and attachments are taken
//! from the game's own calls, and the driver is asked only where those leave a doubt, or once a program is used.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use xxhash_rust::xxh3::xxh3_64;

use super::binding::Programs;
use super::includes::with_includes;
use super::purity::is_pure;
use crate::gl::api::Gl;
use crate::gl::arguments::{Array, Text};
use crate::gl::extras::read_text;
use crate::loader::Address;
use crate::sink::{Sink, clip_label, lock};
use crate::wire::parcel::{Parcel, Sources};
use crate::wire::{Language, Nanos, Record, ShaderHash, Stage, limits};

pub(super) const VERTEX_ASSEMBLY: u32 = 0x8620;
pub(super) const FRAGMENT_ASSEMBLY: u32 = 0x8804;
pub(super) const MESH_SHADER: u32 = 0x9559;
pub(super) const TASK_SHADER: u32 = 0x955A;
const SPIR_V: u32 = 0x9551;
const EXT_PROGRAM: u32 = 0x8B40;
const EXT_SHADER: u32 = 0x8B48;
const EXT_PIPELINE: u32 = 0x8A4F;
/// Deleted objects are looked for each time that the tables have doubled past this.
const FIRST_SWEEP: usize = 4_096;

#[derive(Default)]
pub struct SharedObjects {
    /// Changes whenever a name may have come to mean something else.
    pub(super) generation: AtomicU32,
    objects: Mutex<Objects>,
}

impl SharedObjects {
    pub(super) fn objects(&self) -> MutexGuard<'_, Objects> {
        lock(&self.objects)
    }
}

#[derive(Default)]
pub(super) struct Objects {
    /// The shaders that are known to exist: each one's type, and what it would compile.
    pub(super) drafts: HashMap<u32, (u32, Option<Shader>)>,
    pub(super) shaders: HashMap<u32, Shader>,
    pub(super) programs: HashMap<u32, LinkState>,
    /// Shaders and programs share one space of names.
    pub(super) labels: HashMap<u32, String>,
    /// What the binaries that the game has saved were built from, so that loading one gives the same id.
    binaries: HashMap<u64, LinkedShaders>,
    pub(super) assembly_times: HashMap<ShaderHash, Nanos>,
    after_last_sweep: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Shader {
    pub hash: ShaderHash,
    /// `None` for a program binary, which stands for all its stages.
    pub stage: Option<Stage>,
    /// A hash of how SPIR-V was specialised, or 0.
    pub variant: u64,
    pub compile: Option<Nanos>,
    pub is_pure: bool,
}

#[derive(Clone, Default)]
pub(super) struct LinkedShaders {
    pub shaders: Vec<Shader>,
    pub link: Option<Nanos>,
    /// Its shaders' labels, joined.
    pub label: String,
}

#[derive(Default)]
pub(super) struct LinkState {
    /// From the last link that succeeded. A program in use keeps it when a later link fails.
    pub linked: Option<LinkedShaders>,
    pub pending: Option<LinkedShaders>,
    /// Each shader's name and type, while they are known for certain.
    pub attached: Option<Vec<(u32, u32)>>,
    /// Whether some context may have cached it.
    pub is_cached: bool,
}

impl LinkState {
    pub fn settle(&mut self, succeeded: bool) {
        self.linked = self.pending.take().filter(|_| succeeded).or(self.linked.take());
    }
}

pub(super) fn stage_of(kind: u32) -> Option<Stage> {
    Some(match kind {
        glow::VERTEX_SHADER | VERTEX_ASSEMBLY => Stage::Vertex,
        glow::TESS_CONTROL_SHADER => Stage::TessControl,
        glow::TESS_EVALUATION_SHADER => Stage::TessEval,
        glow::GEOMETRY_SHADER => Stage::Geometry,
        glow::FRAGMENT_SHADER | FRAGMENT_ASSEMBLY => Stage::Fragment,
        glow::COMPUTE_SHADER => Stage::Compute,
        MESH_SHADER => Stage::Mesh,
        TASK_SHADER => Stage::Task,
        _ => return None,
    })
}

pub(super) fn glsl(sink: &Sink, kind: u32, source: &[u8]) -> Option<Shader> {
    Some(of_stage(sink, stage_of(kind)?, source))
}

fn of_stage(sink: &Sink, stage: Stage, source: &[u8]) -> Shader {
    let (hash, compile) = (sink.shader(stage, Language::Glsl, source), Some(Nanos::ZERO));
    Shader { hash, stage: Some(stage), variant: 0, compile, is_pure: !source.is_empty() && is_pure(source) }
}

/// Included text is fixed only when the shader is compiled.
pub(super) fn may_include(gl: &Gl, source: &[u8]) -> bool {
    const EXTENSION: &[u8] = b"GL_ARB_shading_language_include";
    gl.support.includes && source.windows(EXTENSION.len()).any(|word| word[0] == b'G' && word == EXTENSION)
}

/// `folders` are those in which its includes are sought.
fn whole_glsl(gl: &Gl, sink: &Sink, kind: u32, source: &[u8], folders: &[Vec<u8>]) -> Option<Shader> {
    let paste = || gl.unseen(|| with_includes(gl, source, folders)).0;
    let whole = (may_include(gl, source) && gl.can_hide_now()).then(paste).flatten();
    glsl(sink, kind, whole.as_deref().unwrap_or(source))
}

fn read_shader(gl: &Gl, sink: &Sink, name: u32, folders: &[Vec<u8>]) -> Option<Shader> {
    // SAFETY: the buffer is as long as the call is told.
    let get = |size, length, source| unsafe { gl.get_shader_source(name, size, length, source) };
    let source = read_text(gl.shader(name, glow::SHADER_SOURCE_LENGTH) as usize, get);
    whole_glsl(gl, sink, gl.shader(name, glow::SHADER_TYPE), &source, folders)
}

fn read_attachments(gl: &Gl, program: u32) -> Vec<u32> {
    let (mut names, mut count) = (vec![0; gl.program(program, glow::ATTACHED_SHADERS) as usize], 0);
    // SAFETY: the buffer is as long as the call is told.
    unsafe { gl.get_attached_shaders(program, names.len() as i32, &mut count, names.as_mut_ptr()) };
    names.truncate(count as usize);
    names
}

impl Objects {
    fn attachments(&self, program: u32) -> Option<&Vec<(u32, u32)>> {
        self.programs.get(&program)?.attached.as_ref()
    }

    /// The shaders attached now. Games detach them straight after linking.
    pub(super) fn attached(&self, gl: &Gl, sink: &Sink, program: u32, link: Option<Nanos>) -> LinkedShaders {
        let names = match self.attachments(program) {
            Some(known) => known.iter().map(|&(name, _)| name).collect(),
            None => read_attachments(gl, program),
        };
        let shader = |name: &u32| self.shaders.get(name).copied().or_else(|| read_shader(gl, sink, *name, &[]));
        let labels: Vec<&str> = names.iter().filter_map(|name| self.labels.get(name)).map(String::as_str).collect();
        LinkedShaders { shaders: names.iter().filter_map(shader).collect(), link, label: labels.join(" + ") }
    }

    fn forget_drafts(&mut self, name: u32) {
        self.drafts.remove(&name);
        if let Some(program) = self.programs.get_mut(&name) {
            program.attached = None;
        }
    }

    fn sweep(&mut self, gl: &Gl) {
        if self.shaders.len() + self.programs.len() + self.labels.len() > (2 * self.after_last_sweep).max(FIRST_SWEEP) {
            self.shaders.retain(|&name, _| gl.is_shader(name) != 0);
            self.programs.retain(|&name, _| gl.is_program(name) != 0);
            self.labels.retain(|&name, _| gl.is_shader(name) != 0 || gl.is_program(name) != 0);
            self.after_last_sweep = self.shaders.len() + self.programs.len() + self.labels.len();
        }
    }
}

impl Programs {
    fn is_shader(&self, name: u32) -> bool {
        self.gl.support.glsl && self.gl.is_shader(name) != 0
    }

    pub(super) fn is_program(&self, name: u32) -> bool {
        self.gl.support.glsl && self.gl.is_program(name) != 0
    }

    pub(super) fn is_linked(&self, name: u32) -> bool {
        self.is_program(name) && self.gl.program(name, glow::LINK_STATUS) != 0
    }

    /// Whether the name is sure to be a shader's or a program's, with no need to ask.
    fn is_known(&self, name: u32) -> bool {
        let objects = self.group.objects();
        objects.drafts.contains_key(&name) || objects.attachments(name).is_some()
    }

    pub(super) fn note_compile(&mut self, duration: Nanos) {
        *self.compile_time.get_or_insert_default() += duration;
    }

    fn keep_shader(&self, name: u32, shader: Option<Shader>) {
        let mut objects = self.group.objects();
        objects.shaders.extend(shader.map(|shader| (name, shader)));
        objects.sweep(&self.gl);
    }

    /// `folders` and `lengths` are the search paths of `glCompileShaderIncludeARB`.
    pub fn compiled_with_includes(&mut self, name: u32, folders: Array, lengths: Array, took: Nanos) {
        // SAFETY: these are the types that the call takes.
        let (folders, lengths) = unsafe { (folders.as_slice::<Address>(), lengths.as_slice::<i32>()) };
        let folder = |(index, &start): (usize, &Address)| {
            Text::khr(start, lengths.get(index).copied().unwrap_or(-1)).bytes(limits::SOURCE_BYTES).to_vec()
        };
        self.compiled_shader(name, &Vec::from_iter(folders.iter().enumerate().map(folder)), took);
    }

    pub fn compiled_shader(&mut self, name: u32, folders: &[Vec<u8>], took: Nanos) {
        let draft = self.group.objects().drafts.get(&name).and_then(|draft| draft.1);
        let asked = Nanos::now();
        if draft.is_some() || self.is_shader(name) {
            let shader = draft.or_else(|| read_shader(&self.gl, self.sink, name, folders));
            let took = took + if draft.is_some() { Nanos::ZERO } else { Nanos::now() - asked };
            self.note_compile(took);
            self.keep_shader(name, shader.map(|shader| Shader { compile: Some(took), ..shader }));
            self.began_compiling(name);
        }
    }

    pub fn loaded_shaders(&mut self, names: Array, format: u32, binary: Array, took: Nanos) {
        for &name in names.names().iter().filter(|&&name| self.is_shader(name)) {
            let shader = stage_of(self.gl.shader(name, glow::SHADER_TYPE)).map(|stage| {
                let code = binary.bytes();
                let hash = if format == SPIR_V {
                    self.sink.shader(stage, Language::SpirV, code)
                } else {
                    ShaderHash::of(stage, code)
                };
                Shader { hash, stage: Some(stage), variant: 0, compile: Some(took), is_pure: false }
            });
            self.keep_shader(name, shader);
        }
    }

    /// Two specialisations of one module are two programs. `constants` are their indices and their values.
    pub fn specialized_shader(&mut self, name: u32, entry_point: Address, constants: [Array; 2], took: Nanos) {
        let known = self.group.objects().shaders.get(&name).copied();
        let Some(mut shader) =
            known.filter(|_| self.is_shader(name) && self.gl.shader(name, glow::COMPILE_STATUS) != 0)
        else {
            return;
        };
        // SAFETY: both lists hold 32-bit words.
        let words =
            constants.iter().flat_map(|list| unsafe { list.as_slice::<u32>() }).flat_map(|word| word.to_le_bytes());
        let choices: Vec<u8> =
            Text::khr(entry_point, -1).bytes(limits::LABEL_BYTES).iter().copied().chain(words).collect();
        (shader.variant, shader.compile) = (xxh3_64(&choices), shader.compile.map(|time| time + took));
        self.note_compile(took);
        self.keep_shader(name, Some(shader));
    }

    /// Before a program is linked again, learns whether its last link took effect.
    pub fn settle_link(&mut self, name: u32) {
        if let Some(program) = self.group.objects().programs.get_mut(&name).filter(|program| program.pending.is_some())
        {
            program.settle(self.is_linked(name));
        }
    }

    fn keep_program(&mut self, name: u32, executable: LinkedShaders) {
        self.note_compile(executable.link.unwrap_or_default());
        let mut objects = self.group.objects();
        objects.programs.entry(name).or_default().pending = Some(executable);
        objects.sweep(&self.gl);
        drop(objects);
        self.began_compiling(name);
        self.program_changed(name);
    }

    pub fn linked_program(&mut self, name: u32, took: Nanos) {
        let (is_known, asked) = (self.group.objects().attachments(name).is_some(), Nanos::now());
        if is_known || self.is_program(name) {
            let executable = self.group.objects().attached(&self.gl, self.sink, name, None);
            self.keep_program(name, LinkedShaders { link: Some(took + (Nanos::now() - asked)), ..executable });
        }
    }

    pub fn created_program(&mut self, name: u32, kind: u32, sources: Array, took: Nanos) {
        if name != 0 {
            // SAFETY: they are pointers to C strings.
            let parts = unsafe { sources.as_slice::<Address>() }
                .iter()
                .flat_map(|&part| Text::khr(part, -1).bytes(isize::MAX as usize));
            let shaders =
                Vec::from_iter(whole_glsl(&self.gl, self.sink, kind, &parts.copied().collect::<Vec<u8>>(), &[]));
            self.created_object(name);
            self.keep_program(name, LinkedShaders { shaders, link: Some(took), label: String::new() });
        }
    }

    pub fn loaded_program(&mut self, name: u32, binary: Array, took: Nanos) {
        let is_known = self.group.objects().attachments(name).is_some();
        if is_known || self.is_linked(name) {
            let hash = xxh3_64(binary.bytes());
            let unseen =
                Shader { hash: ShaderHash(hash), stage: None, variant: 0, compile: Some(Nanos::ZERO), is_pure: false };
            let saved = self.group.objects().binaries.get(&hash).cloned().or_else(|| self.recall(hash));
            let executable = saved.unwrap_or(LinkedShaders { shaders: vec![unseen], ..LinkedShaders::default() });
            self.keep_program(name, LinkedShaders { link: Some(took), ..executable });
        } else {
            self.program_changed(name);
        }
    }

    /// `buffer` is the whole of the room that the game gave.
    pub fn saved_program(&mut self, name: u32, buffer: Array) {
        if self.gl.support.program_binaries && self.is_linked(name) {
            self.settle_link(name);
            let objects = &mut *self.group.objects();
            let binary = buffer.bytes().get(..self.gl.program(name, glow::PROGRAM_BINARY_LENGTH) as usize);
            let linked = objects.programs.get(&name).and_then(|program| program.linked.clone());
            if let Some((hash, linked)) =
                binary.map(xxh3_64).zip(linked).filter(|_| objects.binaries.len() < limits::PROGRAMS)
            {
                self.announce(hash, &linked);
                objects.binaries.insert(hash, linked);
            }
        }
    }

    /// Has the launcher remember a binary's shaders for later runs.
    fn announce(&self, binary: u64, linked: &LinkedShaders) {
        let shaders = linked.shaders.iter().map(|shader| shader.hash).collect();
        self.sink.send(&Record::Binary { sources: Parcel(binary), shaders, label: &linked.label });
    }

    /// The shaders of a binary that an earlier run saw the game save.
    fn recall(&self, binary: u64) -> Option<LinkedShaders> {
        let Sources { shaders, label } = Parcel(binary).read(self.sink.settings.binaries.as_ref()?)?;
        let shaders = shaders.iter().map(|(stage, source)| of_stage(self.sink, *stage, source)).collect();
        Some(LinkedShaders { shaders, link: None, label }).inspect(|linked| self.announce(binary, linked))
    }

    /// A program's record stays, since one that is in use outlives its deletion.
    pub fn deleted_object(&mut self, name: u32) {
        self.group.objects().forget_drafts(name);
        self.program_changed(name);
    }

    /// A new object may get the name of one that was deleted.
    pub(super) fn created_object(&mut self, name: u32) {
        let mut objects = self.group.objects();
        objects.forget_drafts(name);
        objects.labels.remove(&name);
        objects.shaders.remove(&name);
    }

    fn program_changed(&mut self, name: u32) {
        let group = &self.group;
        if group.objects().programs.get_mut(&name).is_some_and(|program| std::mem::take(&mut program.is_cached)) {
            group.generation.fetch_add(1, Relaxed);
            self.forget_bindings();
        }
    }

    pub fn loaded_assembly(&mut self, target: u32, text: Array, took: Nanos) {
        if let Some(stage) = stage_of(target).filter(|_| text.1 >= 0) {
            self.note_compile(took);
            let times = &mut self.group.objects().assembly_times;
            if times.len() < limits::SHADERS {
                times.insert(ShaderHash::of(stage, Text::khr(text.0, text.1).bytes(usize::MAX)), took);
            }
        }
        self.forget_assembly();
    }

    pub fn forget_assembly(&mut self) {
        self.group.generation.fetch_add(1, Relaxed);
        self.forget_bindings();
    }

    pub fn label(&mut self, kind: u32, name: u32, text: Text) {
        let label = || clip_label(self.sink, &text.label()).to_owned();
        match kind {
            glow::PROGRAM | glow::SHADER | EXT_PROGRAM | EXT_SHADER
                if self.is_known(name) || self.is_program(name) || self.is_shader(name) =>
            {
                self.group.objects().labels.insert(name, label());
                self.program_changed(name);
            }
            glow::PROGRAM_PIPELINE | EXT_PIPELINE if self.pipeline_labels.len() < limits::PROGRAMS => {
                self.pipeline_labels.insert(name, label());
                self.forget_pipelines();
            }
            _ => {}
        }
    }
}
