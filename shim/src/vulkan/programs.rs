//! A device's modules, pipelines and shader objects, and the programs that they make.
//!
//! A module is often destroyed as soon as its pipelines exist, so each pipeline keeps what it needs of it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ash::vk::{self, Handle};

use super::api::{extension, slice, text};
use crate::core::program::{Program, ProgramObject};
use crate::sink::{Definition, Sink, lock};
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

pub fn stage_of(flag: vk::ShaderStageFlags) -> Option<Stage> {
    STAGES.iter().find(|row| row.0 == flag).map(|row| row.1)
}

#[derive(Default)]
pub struct Module {
    /// Its code, as saved for each stage that it has an entry point for.
    saved: Vec<(Stage, ShaderHash)>,
    /// Stands for it where the code does not: DXVK's name, which all variants of a shader share, or bytes that are opaque.
    alias: Option<Vec<u8>>,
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

    fn opaque(bytes: &[u8]) -> Arc<Self> {
        Self { alias: Some(ShaderHash::of(Stage::Vertex, bytes).0.to_le_bytes().into()), ..Self::default() }.into()
    }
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
    pub pipelines: HashMap<vk::Pipeline, Pipeline>,
    pub objects: HashMap<vk::ShaderEXT, Pipeline>,
}

/// `programs` is not held while code is hashed.
pub unsafe fn pipeline(
    (programs, sink): (&Mutex<Programs>, &Sink),
    stages: &[vk::PipelineShaderStageCreateInfo],
    libraries: Option<&vk::PipelineLibraryCreateInfoKHR>,
    compile: Nanos,
) -> Pipeline {
    // SAFETY: as the caller promises.
    let shader = |info: &vk::PipelineShaderStageCreateInfo| unsafe {
        let identifier = extension::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT>(info.p_next);
        let identifier = identifier.map_or(&[][..], |given| slice(given.p_identifier, given.identifier_size));
        let module = match extension::<vk::ShaderModuleCreateInfo>(info.p_next) {
            _ if !info.module.is_null() => lock(programs).modules.get(&info.module).cloned().unwrap_or_default(),
            Some(inline) if identifier.is_empty() => Module::of(sink, inline.p_code, inline.code_size),
            // The pipeline is made from binaries, and nothing tells its shaders from others.
            None if identifier.is_empty() => Arc::default(),
            _ => lock(programs).identifiers.get(identifier).cloned().unwrap_or_else(|| Module::opaque(identifier)),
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

pub unsafe fn shader_object(sink: &Sink, info: &vk::ShaderCreateInfoEXT, compile: Nanos) -> Pipeline {
    // SAFETY: as the caller promises.
    let (module, choices) = unsafe {
        let module = if info.code_type == vk::ShaderCodeTypeEXT::SPIRV {
            Module::of(sink, info.p_code.cast(), info.code_size)
        } else {
            Module::opaque(slice(info.p_code.cast(), info.code_size as u32))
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
