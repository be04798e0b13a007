//! A device's modules, pipelines and shader objects, and the programs that they make.
//!
//! A module is often destroyed as soon as its pipelines exist, so each pipeline keeps what it needs of it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use ash::vk::{self, Handle};

use super::api::{extension, slice, text};
use super::binaries::Binaries;
use crate::core::program::{Program, ProgramObject};
use crate::sink::{Definition, Sink, lock};
use crate::wire::parcel::{Parcel, Sources};
use crate::wire::spirv::{self, Choices};
use crate::wire::{Kind, Language, Nanos, ProgramId, Record, ShaderHash, Stage};

const STAGES: [(vk::ShaderStageFlags, Stage); 14] = [
    (vk::ShaderStageFlags::VERTEX, Stage::Vertex),
    (vk::ShaderStageFlags::TESSELLATION_CONTROL, Stage::TessControl),
    (vk::ShaderStageFlags::TESSELLATION_EVALUATION, Stage::TessEval),
    (vk::ShaderStageFlags::GEOMETRY, Stage::Geometry),
    (vk::ShaderStageFlags::TASK_EXT, Stage::Task),
    (vk::ShaderStageFlags::MESH_EXT, Stage::Mesh),
    (vk::ShaderStageFlags::FRAGMENT, Stage::Fragment),
    (vk::ShaderStageFlags::COMPUTE, Stage::Compute),
    (vk::ShaderStageFlags::RAYGEN_KHR, Stage::RayGeneration),
    (vk::ShaderStageFlags::INTERSECTION_KHR, Stage::Intersection),
    (vk::ShaderStageFlags::ANY_HIT_KHR, Stage::AnyHit),
    (vk::ShaderStageFlags::CLOSEST_HIT_KHR, Stage::ClosestHit),
    (vk::ShaderStageFlags::MISS_KHR, Stage::Miss),
    (vk::ShaderStageFlags::CALLABLE_KHR, Stage::Callable),
];

const ONLY_IDENTIFIERS: &str = "some pipelines came from the game's shader cache, which fips has not seen being filled, \
    so they have no shaders, and other ids than with their code. Run once with that cache off: under Proton, with \
    VKD3D_SHADER_CACHE_PATH=0";
const ONLY_BINARIES: &str = "some pipelines were made from the driver's binaries, so they have no shaders, and other ids \
    than with their code, or else share the row \"unattributed\". Run with the game's pipeline cache off";

pub fn stage_of(flag: vk::ShaderStageFlags) -> Option<Stage> {
    STAGES.iter().find(|row| row.0 == flag).map(|row| row.1)
}

#[derive(Default)]
pub struct Module {
    /// Its code, as saved for each stage that it has an entry point for.
    saved: Vec<(Stage, ShaderHash)>,
    /// DXVK's name, which all variants of a shader share.
    alias: Option<Vec<u8>>,
    /// A hash of what the game gave in place of code.
    opaque: Option<ShaderHash>,
    /// Where fips's cache keeps its code, for a later run in which the game gives only its identifier.
    cached: OnceLock<Parcel>,
    /// Why it has no code.
    warning: Option<&'static str>,
    name: Mutex<String>,
}

impl Module {
    /// # Safety
    /// This and the other functions that take a pointer or a structure take what the game has passed.
    pub unsafe fn of(sink: &Sink, code: *const u32, bytes: usize) -> Arc<Self> {
        // SAFETY: as the caller promises.
        let (words, code) = unsafe { (slice(code, (bytes / 4) as u32), slice(code.cast::<u8>(), bytes as u32)) };
        let mut module = Self::default();
        for instruction in spirv::declarations(words) {
            match (instruction.opcode, instruction.operands) {
                (spirv::OP_ENTRY_POINT, &[model, ..]) => {
                    let stage = spirv::stage_of(model).filter(|stage| module.saved.iter().all(|old| old.0 != *stage));
                    module.saved.extend(stage.map(|stage| (stage, sink.shader(stage, Language::SpirV, code))));
                }
                (spirv::OP_STRING, [_, name @ ..]) if module.alias.is_none() && name.len() < 16 => {
                    module.alias = Some(spirv::string(name)).filter(|name| spirv::is_dxvk_name(name)).map(Into::into);
                }
                _ => {}
            }
        }
        module.into()
    }

    /// With no bytes, nothing tells it from others.
    fn opaque(bytes: &[u8], warning: Option<&'static str>) -> Self {
        Self { opaque: (!bytes.is_empty()).then(|| ShaderHash::of(Stage::Vertex, bytes)), warning, ..Self::default() }
    }

    fn of_identifier(identifier: &[u8]) -> Self {
        Self { cached: cache_entry(identifier).into(), ..Self::opaque(identifier, Some(ONLY_IDENTIFIERS)) }
    }

    pub fn set_identifier(&self, sink: &Sink, identifier: &[u8]) {
        // DXVK asks again in each run, with the code at hand.
        if self.alias.is_none() && self.cached.set(cache_entry(identifier)).is_ok() {
            self.keep_in_cache(sink);
        }
    }

    /// The cache gives up what has been named longest ago.
    fn keep_in_cache(&self, sink: &Sink) {
        if let Some((&sources, &(_, hash))) = self.cached.get().zip(self.saved.first()) {
            sink.send(&Record::Binary { sources, shaders: vec![hash], label: &lock(&self.name) });
        }
    }

    /// The module that an identifier stood for in an earlier run. Most are never bound, so it is not read until then.
    fn recall(&self, sink: &Sink) -> Option<Arc<Self>> {
        let parcel = *self.cached.get().filter(|_| self.saved.is_empty())?;
        let Sources { shaders, label } = parcel.read(sink.settings.binaries.as_ref()?)?;
        let words = Vec::from_iter(shaders.first()?.1.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)));
        // SAFETY: these are its own words.
        let module = unsafe { Self::of(sink, words.as_ptr(), size_of_val(&*words)) };
        (*lock(&module.name), _) = (label, module.cached.set(parcel));
        Some(module)
    }
}

fn cache_entry(identifier: &[u8]) -> Parcel {
    Parcel(ShaderHash::of(Stage::Vertex, identifier).0)
}

#[derive(Clone)]
struct Shader {
    stage: Stage,
    module: Arc<Module>,
    choices: Choices,
}

impl Shader {
    fn saved(&self) -> Option<ShaderHash> {
        self.module.saved.iter().find(|saved| saved.0 == self.stage).map(|saved| saved.1)
    }

    fn identity(&self) -> Option<ShaderHash> {
        if let Some(alias) = &self.module.alias {
            return Some(ShaderHash::of(self.stage, alias));
        }
        let constants = self.choices.constants.iter().flat_map(|&(id, value)| [id.into(), value]);
        let constants: Vec<u8> = constants.flat_map(u64::to_le_bytes).collect();
        if let Some(opaque) = self.module.opaque {
            let hash = ShaderHash::of(self.stage, &opaque.0.to_le_bytes());
            return Some(if constants.is_empty() { hash } else { hash.mixed_with(&constants) });
        }
        Some(self.saved()?.mixed_with(self.choices.entry_point.as_bytes()).mixed_with(&constants))
    }
}

unsafe fn choices(entry_point: *const std::ffi::c_char, info: *const vk::SpecializationInfo) -> Choices {
    // SAFETY: as the caller promises.
    let (entry_point, entries, data) = unsafe {
        let info = info.as_ref().copied().unwrap_or_default();
        (
            text(entry_point),
            slice(info.p_map_entries, info.map_entry_count),
            slice(info.p_data.cast::<u8>(), info.data_size as u32),
        )
    };
    let constant = |entry: &vk::SpecializationMapEntry| {
        let bytes = data.get(entry.offset as usize..)?.get(..entry.size.min(8))?;
        Some((entry.constant_id, bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))))
    };
    let mut constants: Vec<(u32, u64)> = entries.iter().filter_map(constant).collect();
    constants.sort_unstable();
    Choices { entry_point, constants }
}

/// A pipeline, a pipeline library or a shader object.
#[derive(Clone, Default)]
pub struct Pipeline {
    shaders: Vec<Shader>,
    compile: Nanos,
    name: String,
    /// Once it has been bound.
    program: Option<Program>,
}

impl Pipeline {
    fn join(&mut self, part: &Self) {
        self.shaders.extend_from_slice(&part.shaders);
        self.compile += part.compile;
    }

    fn label(&self) -> String {
        // libplacebo and mpv name each module after its stage, which tells no program from another.
        let name = |shader: &Shader| {
            Some(lock(&shader.module.name).clone()).filter(|name| !name.is_empty() && name != shader.stage.name())
        };
        let mut names: Vec<String> = self.shaders.iter().filter_map(name).collect();
        names.dedup();
        if self.name.is_empty() { names.join(" + ") } else { self.name.clone() }
    }

    fn register(&mut self, sink: &Sink) -> Program {
        self.shaders.sort_by_key(|shader| shader.stage);
        for Shader { module, .. } in &mut self.shaders {
            *module = module.recall(sink).unwrap_or_else(|| module.clone());
            module.keep_in_cache(sink);
            module.warning.inspect(|warning| sink.warn(warning));
        }
        // With one shader unknown, different programs could get one id.
        let hashes: Vec<ShaderHash> =
            self.shaders.iter().map(Shader::identity).collect::<Option<_>>().unwrap_or_default();
        let stages = self.shaders.iter().map(|shader| shader.stage).collect();
        let object = ProgramObject { hashes: &hashes, stages, is_pure: false, label: &self.label() };
        let define = || {
            let mut shaders = Vec::new();
            for (shader, hash) in self.shaders.iter().filter_map(|shader| Some((shader, shader.saved()?))) {
                if !shaders.contains(&hash) {
                    let (program, choices) = (ProgramId::of(&hashes), shader.choices.clone());
                    sink.send(&Record::Specialisation { program, shader: hash, choices });
                    shaders.push(hash);
                }
            }
            let kind = match self.shaders.last().map(|shader| shader.stage) {
                Some(Stage::Compute) => Kind::Compute,
                Some(stage) if stage > Stage::Compute => Kind::RayTracing,
                _ => Kind::Graphics,
            };
            Definition { kind, shaders, inputs: Vec::new(), compile: Some(self.compile), derived_label: None }
        };
        *self.program.insert(Program::register(sink, object, define))
    }
}

#[derive(Default)]
pub struct Programs {
    pub modules: HashMap<vk::ShaderModule, Arc<Module>>,
    pub identifiers: HashMap<Vec<u8>, Arc<Module>>,
    pub binaries: Binaries,
    pub pipelines: HashMap<vk::Pipeline, Pipeline>,
    pub objects: HashMap<vk::ShaderEXT, Pipeline>,
}

/// `programs` is not held while code is hashed. `binaries` is as from [`Binaries::key_of`].
pub unsafe fn pipeline(
    (programs, sink): (&Mutex<Programs>, &Sink),
    stages: &[vk::PipelineShaderStageCreateInfo],
    libraries: Option<&vk::PipelineLibraryCreateInfoKHR>,
    binaries: Option<Vec<u8>>,
    compile: Nanos,
) -> Pipeline {
    // SAFETY: as the caller promises.
    let shader = |info: &vk::PipelineShaderStageCreateInfo| unsafe {
        let known = lock(programs).modules.get(&info.module).cloned();
        let module = match &binaries {
            // The driver ignores all else then, so its pointers may be stale.
            Some(key) => known.unwrap_or_else(|| Module::opaque(key, Some(ONLY_BINARIES)).into()),
            None if !info.module.is_null() => known.unwrap_or_default(),
            None => module_in_chain(programs, sink, info.p_next),
        };
        if let Some(name) = extension::<vk::DebugUtilsObjectNameInfoEXT>(info.p_next) {
            *lock(&module.name) = text(name.p_object_name);
        }
        Some(Shader { stage: stage_of(info.stage)?, module, choices: choices(info.p_name, info.p_specialization_info) })
    };
    let mut pipeline = Pipeline { shaders: stages.iter().filter_map(shader).collect(), compile, ..Pipeline::default() };
    // SAFETY: as above.
    for library in libraries.map_or(&[][..], |given| unsafe { slice(given.p_libraries, given.library_count) }) {
        lock(programs).pipelines.get(library).into_iter().for_each(|library| pipeline.join(library));
    }
    pipeline
}

/// For a stage that names no module.
unsafe fn module_in_chain(programs: &Mutex<Programs>, sink: &Sink, next: *const std::ffi::c_void) -> Arc<Module> {
    // SAFETY: as the caller promises.
    unsafe {
        let identifier = extension::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT>(next);
        match identifier.map_or(&[][..], |given| slice(given.p_identifier, given.identifier_size)) {
            [] => extension::<vk::ShaderModuleCreateInfo>(next)
                .map_or_else(Arc::default, |inline| Module::of(sink, inline.p_code, inline.code_size)),
            given => {
                lock(programs).identifiers.get(given).cloned().unwrap_or_else(|| Module::of_identifier(given).into())
            }
        }
    }
}

pub unsafe fn shader_object(sink: &Sink, info: &vk::ShaderCreateInfoEXT, compile: Nanos) -> Pipeline {
    // SAFETY: as the caller promises.
    let (module, choices) = unsafe {
        let module = if info.code_type == vk::ShaderCodeTypeEXT::SPIRV {
            Module::of(sink, info.p_code.cast(), info.code_size)
        } else {
            Module::opaque(slice(info.p_code.cast(), info.code_size as u32), None).into()
        };
        (module, choices(info.p_name, info.p_specialization_info))
    };
    let shaders = Vec::from_iter(stage_of(info.stage).map(|stage| Shader { stage, module, choices }));
    Pipeline { shaders, compile, ..Pipeline::default() }
}

impl Programs {
    pub fn of_pipeline(&mut self, sink: &Sink, pipeline: vk::Pipeline) -> Option<Program> {
        self.pipelines.get_mut(&pipeline).map(|pipeline| pipeline.program.unwrap_or_else(|| pipeline.register(sink)))
    }

    /// Shader objects that are bound together are one program.
    pub fn of_objects(&self, sink: &Sink, objects: &[vk::ShaderEXT]) -> Program {
        let mut joined = Pipeline::default();
        objects.iter().filter_map(|object| self.objects.get(object)).for_each(|object| joined.join(object));
        joined.register(sink)
    }

    pub fn name(&mut self, sink: &Sink, kind: vk::ObjectType, handle: u64, name: String) -> Option<()> {
        let module = match kind {
            vk::ObjectType::SHADER_MODULE => self.modules.get(&Handle::from_raw(handle))?,
            vk::ObjectType::SHADER_EXT => &self.objects.get(&Handle::from_raw(handle))?.shaders.first()?.module,
            vk::ObjectType::PIPELINE => {
                let pipeline = self.pipelines.get_mut(&Handle::from_raw(handle))?;
                pipeline.name = name;
                return pipeline.program.map(|_| _ = pipeline.register(sink));
            }
            _ => return None,
        };
        *lock(&module.name) = name;
        Some(())
    }
}
