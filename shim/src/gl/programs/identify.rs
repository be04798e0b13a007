//! Asks the driver what an object is made of, and gives that its key.

use super::binding::ASSEMBLY_TARGETS;
use super::binding::Programs;
use super::objects::{LinkedShaders, Shader, stage_of};
use crate::core::program::{Program, ProgramObject, StageSet};
use crate::gl::api::Gl;
use crate::sink::Definition;
use crate::wire::{Input, InputKind, Kind, Language, Nanos, ShaderHash, Stage, limits};

const ASSEMBLY_LENGTH: u32 = 0x8627;
const ASSEMBLY_TEXT: u32 = 0x8628;
const MAX_ATTRIBUTES: u32 = 16;

const UNKNOWN_BINARY: &str = "some programs came from the game's own cache of binaries, so they have other ids, no source and no \
    stages; delete that cache and run under fips once, which then remembers them";

impl Programs {
    /// `name` is a program object. `kind` is how it is being used, which is all that is known of a binary.
    pub(super) fn identify_program(&self, name: u32, kind: Kind) -> Program {
        let (executable, label) = self.linked_shaders_of(name);
        self.define(&executable.shaders, executable.link, &label, &[name], kind)
    }

    fn linked_shaders_of(&self, name: u32) -> (LinkedShaders, String) {
        let is_linked = self.is_linked(name);
        let objects = &mut *self.group.objects();
        let program = objects.programs.entry(name).or_default();
        program.settle(is_linked);
        program.is_cached = true;
        let executable = program
            .linked
            .clone()
            .or_else(|| self.is_program(name).then(|| objects.attached(&self.gl, self.sink, name, None)));
        let executable = executable.unwrap_or_default();
        let label = objects.labels.get(&name).unwrap_or(&executable.label).clone();
        (executable, label)
    }

    /// `None` if the pipeline has no program for this kind of work.
    pub(super) fn identify_pipeline(&self, pipeline: u32, kind: Kind) -> Option<Program> {
        let (gl, support, draws) = (&self.gl, self.gl.support, kind == Kind::Graphics);
        let has_meshes = draws && (gl.has("NV_mesh_shader") || gl.has("EXT_mesh_shader"));
        let kinds = [
            (glow::VERTEX_SHADER, draws),
            (glow::TESS_CONTROL_SHADER, draws && support.tessellation),
            (glow::TESS_EVALUATION_SHADER, draws && support.tessellation),
            (glow::GEOMETRY_SHADER, draws && support.geometry),
            (super::objects::TASK_SHADER, has_meshes),
            (super::objects::MESH_SHADER, has_meshes),
            (glow::FRAGMENT_SHADER, draws),
            (glow::COMPUTE_SHADER, !draws && support.compute),
        ];
        let (mut shaders, mut programs, mut labels, mut link) = (Vec::new(), Vec::new(), Vec::new(), Some(Nanos::ZERO));
        for (shader_kind, _) in kinds.into_iter().filter(|kind| kind.1) {
            let (program, stage) = (gl.pipeline(pipeline, shader_kind), stage_of(shader_kind));
            if program == 0 {
                continue;
            }
            let (executable, label) = self.linked_shaders_of(program);
            let in_stage = executable.shaders.iter().filter(|shader| shader.stage.is_none() || shader.stage == stage);
            shaders.extend(in_stage.map(|&shader| Shader { stage, ..shader }));
            if !programs.contains(&program) {
                programs.push(program);
                labels.extend(Some(label).filter(|label| !label.is_empty()));
                link = link.zip(executable.link).map(|(sum, link)| sum + link);
            }
        }
        let label = self.pipeline_labels.get(&pipeline).cloned().unwrap_or_else(|| labels.join(" + "));
        (!programs.is_empty()).then(|| self.define(&shaders, link, &label, &programs, kind))
    }

    /// The bound assembly programs of the enabled targets.
    pub(super) fn identify_assembly(&self, enabled: [bool; 2]) -> Program {
        let shader = |(target, _): (u32, bool)| {
            let mut text = vec![0; self.gl.assembly(target, ASSEMBLY_LENGTH) as usize + 1];
            // SAFETY: the buffer is longer than the text.
            unsafe { self.gl.get_assembly_text(target, ASSEMBLY_TEXT, text.as_mut_ptr()) };
            text.pop();
            let hash = self.sink.shader(stage_of(target)?, Language::Assembly, &text);
            let compile = self.group.objects().assembly_times.get(&hash).copied().unwrap_or_default();
            // Only NVIDIA's later dialects can store.
            Some(Shader {
                hash,
                stage: stage_of(target),
                variant: 0,
                compile: Some(compile),
                is_pure: text.starts_with(b"!!ARB"),
            })
        };
        let shaders: Vec<Shader> =
            ASSEMBLY_TARGETS.into_iter().zip(enabled).filter(|target| target.1).filter_map(shader).collect();
        self.define(&shaders, Some(Nanos::ZERO), "", &[], Kind::Graphics)
    }

    fn define(&self, shaders: &[Shader], link: Option<Nanos>, label: &str, programs: &[u32], used_as: Kind) -> Program {
        if shaders.iter().any(|shader| shader.stage.is_none()) {
            self.sink.warn(UNKNOWN_BINARY);
        }
        let stages: StageSet = shaders.iter().filter_map(|shader| shader.stage).collect();
        let computes = stages.is_only(Stage::Compute) || stages.is_empty() && used_as == Kind::Compute;
        // The fixed function does what a program leaves out.
        let stages = match () {
            () if computes => stages.with(Stage::Compute),
            () if stages.has(Stage::Mesh) => stages.with(Stage::Fragment),
            () => stages.with(Stage::Vertex).with(Stage::Fragment),
        };
        let identity = |shader: &Shader| {
            if shader.variant == 0 { shader.hash } else { shader.hash.mixed_with(&shader.variant.to_le_bytes()) }
        };
        let hashes: Vec<ShaderHash> = shaders.iter().map(identity).collect();
        let object =
            ProgramObject { hashes: &hashes, stages, is_pure: shaders.iter().all(|shader| shader.is_pure), label };
        Program::register(self.sink, object, || Definition {
            kind: if computes { Kind::Compute } else { Kind::Graphics },
            shaders: shaders.iter().map(|shader| shader.hash).collect(),
            inputs: programs
                .iter()
                .filter(|&&program| self.is_linked(program))
                .flat_map(|&program| inputs(&self.gl, program))
                .collect(),
            compile: shaders.iter().map(|shader| shader.compile).chain([link]).sum(),
            derived_label: None,
        })
    }
}

/// Only what the linker kept, which tells variants of one large source apart.
fn inputs(gl: &Gl, program: u32) -> Vec<Input> {
    type Getter = unsafe fn(&Gl, u32, u32, i32, *mut i32, *mut i32, *mut u32, *mut u8);
    let read = |get: Getter, index: u32| {
        let (mut name, mut length, mut size, mut kind) = ([0; 64], 0, 0, 0);
        // SAFETY: the buffer is as long as the call is told, and the index is that of an active input.
        unsafe { get(gl, program, index, name.len() as i32, &mut length, &mut size, &mut kind, name.as_mut_ptr()) };
        (String::from_utf8_lossy(name.get(..length as usize).unwrap_or_default()).into_owned(), kind)
    };
    let uniforms =
        0..gl.program(program, glow::ACTIVE_UNIFORMS).min(limits::INPUTS_PER_PROGRAM as u32 - MAX_ATTRIBUTES);
    let uniforms = uniforms.map(|index| read(Gl::get_active_uniform, index)).map(|(name, kind)| {
        let is_sampler = matches!(kind, 0x8B5D..=0x8B64 | 0x8D66 | 0x8DC0..=0x8DC5 | 0x8DC9..=0x8DD8 | 0x900C..=0x900F | 0x904C..=0x906C | 0x9108..=0x910D);
        Input { name, kind: if is_sampler { InputKind::Sampler } else { InputKind::Uniform } }
    });
    let attributes = (0..gl.program(program, glow::ACTIVE_ATTRIBUTES).min(MAX_ATTRIBUTES))
        .map(|index| Input { name: read(Gl::get_active_attribute, index).0, kind: InputKind::Attribute });
    uniforms.chain(attributes).collect()
}
