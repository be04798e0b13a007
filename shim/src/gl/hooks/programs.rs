//! Calls that make, name or bind programs.

// An ARB handle is wider than a name on macOS alone.
#![allow(clippy::unnecessary_cast)]

use super::prelude::*;

hooks! {
    glUseProgram (program: Uint) => UsesProgram(program);
    glUseProgramObjectARB (program: Handle) => UsesProgram(program as Uint);
    glBindProgramPipeline glBindProgramPipelineEXT (pipeline: Uint) => changes(|p| p.bind_pipeline(pipeline));
    glDeleteProgramPipelines glDeleteProgramPipelinesEXT (n: Int, pipelines: Ptr) => changes(|p| p.forget_pipelines());
    glUseProgramStages glUseProgramStagesEXT (pipeline: Uint, stages: Uint, program: Uint) => changes(|p| p.forget_pipelines());
    glUseShaderProgramEXT (kind: Enum, program: Uint) => changes(|p| p.forget_pipelines());
    glBindProgramARB glBindProgramNV (target: Enum, program: Uint) => after(|c| c.change_assembly(target, |p| p.bind_assembly(target, program)));
    glEnable (cap: Enum) => when(is_assembly_target(cap), after(|c| c.change_assembly(cap, |p| p.enable_assembly(cap, true))));
    glDisable (cap: Enum) => when(is_assembly_target(cap), after(|c| c.change_assembly(cap, |p| p.enable_assembly(cap, false))));
    glPopAttrib () => after(|c| c.restore_attributes());
    glBeginTransformFeedback glBeginTransformFeedbackEXT glBeginTransformFeedbackNV (primitive_mode: Enum) => after(|c| c.set_capturing(true));
    glResumeTransformFeedback glResumeTransformFeedbackNV () => after(|c| c.set_capturing(true));
    glEndTransformFeedback glEndTransformFeedbackEXT glEndTransformFeedbackNV () => after(|c| c.set_capturing(false));

    glCreateShader (kind: Enum) -> Uint => makes(|p, name, _| p.created_object(name as Uint));
    glCreateShaderObjectARB (shader_type: Enum) -> Handle => makes(|p, name, _| p.created_object(name as Uint));
    glCreateProgram () -> Uint => makes(|p, name, _| p.created_object(name));
    glCreateProgramObjectARB () -> Handle => makes(|p, name, _| p.created_object(name as Uint));
    glCompileShader (shader: Uint) => makes(|p, _, took| p.compiled_shader(shader, took));
    glCompileShaderARB (shader: Handle) => makes(|p, _, took| p.compiled_shader(shader as Uint, took));
    glCompileShaderIncludeARB (shader: Uint, count: Int, path: Ptr, length: Ptr) => makes(|p, _, took| p.compiled_shader(shader, took));
    glShaderBinary (count: Int, shaders: Ptr, binary_format: Enum, binary: Ptr, length: Int) => makes(|p, _, took| p.loaded_shaders(Array(shaders, count), binary_format, Array(binary, length), took));
    glSpecializeShader glSpecializeShaderARB (shader: Uint, entry: Ptr, count: Uint, indices: Ptr, values: Ptr) => makes(|p, _, took| p.specialized_shader(shader, entry, [indices, values].map(|list| Array(list, count as Int)), took));
    glLinkProgram (program: Uint) => links(program, |p, took| p.linked_program(program, took));
    glLinkProgramARB (program: Handle) => links(program as Uint, |p, took| p.linked_program(program as Uint, took));
    glCreateShaderProgramv glCreateShaderProgramvEXT (kind: Enum, count: Int, strings: Ptr) -> Uint => makes(|p, program, took| p.created_program(program, kind, Array(strings, count), took));
    glCreateShaderProgramEXT (kind: Enum, string: Ptr) -> Uint => makes(|p, program, took| p.created_program(program, kind, Array((&raw const string).cast(), 1), took));
    glProgramBinary glProgramBinaryOES (program: Uint, binary_format: Enum, binary: Ptr, length: Int) => links(program, |p, took| p.loaded_program(program, Array(binary, length), took));
    glGetProgramBinary glGetProgramBinaryOES (program: Uint, buf_size: Int, length: Ptr, binary_format: Ptr, binary: Ptr) => changes(|p| p.saved_program(program, Array(binary, buf_size)));
    glDeleteObjectARB (obj: Handle) => changes(|p| p.deleted_program(obj as Uint));
    glDeleteProgram (program: Uint) => changes(|p| p.deleted_program(program));
    glProgramStringARB (target: Enum, format: Enum, len: Int, string: Ptr) => makes(|p, _, took| p.loaded_assembly(target, Array(string, len), took));
    glNamedProgramStringEXT (program: Uint, target: Enum, format: Enum, len: Int, string: Ptr) => makes(|p, _, took| p.loaded_assembly(target, Array(string, len), took));
    glDeleteProgramsARB glDeleteProgramsNV (n: Int, programs: Ptr) => changes(|p| p.forget_assembly());
    glLoadProgramNV (target: Enum, id: Uint, len: Int, program: Ptr) => changes(|p| p.forget_assembly());
    glObjectLabel glObjectLabelKHR (identifier: Enum, name: Uint, length: Int, label: Ptr) => changes(|p| p.label(identifier, name, Text::khr(label, length)));
    glLabelObjectEXT (kind: Enum, object: Uint, length: Int, label: Ptr) => changes(|p| p.label(kind, object, Text::ext(label, length)));
}
