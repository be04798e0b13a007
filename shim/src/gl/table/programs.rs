//! Calls that make, name or bind programs.

// An ARB handle is wider than a name on macOS alone.
#![allow(clippy::unnecessary_cast)]

use super::prelude::*;

hooks! {
    glUseProgram (program: Uint) => UsesProgram(program);
    glUseProgramObjectARB (program: Handle) => UsesProgram(program as Uint);
    glBindProgramPipeline glBindProgramPipelineEXT (pipeline: Uint) => after(|c| c.bind_pipeline(pipeline));
    glDeleteProgramPipelines glDeleteProgramPipelinesEXT (n: Int, pipelines: Ptr) => after(|c| c.forget_pipelines());
    glUseProgramStages glUseProgramStagesEXT (pipeline: Uint, stages: Uint, program: Uint) => after(|c| c.forget_pipelines());
    glUseShaderProgramEXT (kind: Enum, program: Uint) => after(|c| c.forget_pipelines());
    glBindProgramARB glBindProgramNV (target: Enum, program: Uint) => after(|c| c.bind_assembly(target, program));
    glEnable (cap: Enum) => when(is_assembly_target(cap), after(|c| c.enable_assembly(cap, true)));
    glDisable (cap: Enum) => when(is_assembly_target(cap), after(|c| c.enable_assembly(cap, false)));
    glPopAttrib () => after(|c| c.restore_attributes());
    glBeginTransformFeedback glBeginTransformFeedbackEXT glBeginTransformFeedbackNV (primitive_mode: Enum) => after(|c| c.set_capturing(true));
    glResumeTransformFeedback glResumeTransformFeedbackNV () => after(|c| c.set_capturing(true));
    glEndTransformFeedback glEndTransformFeedbackEXT glEndTransformFeedbackNV () => after(|c| c.set_capturing(false));

    glCreateShader (kind: Enum) -> Uint => around(|_| (), |c, name, _| c.created_object(name as Uint));
    glCreateShaderObjectARB (shader_type: Enum) -> Handle => around(|_| (), |c, name, _| c.created_object(name as Uint));
    glCreateProgram () -> Uint => around(|_| (), |c, name, _| c.created_object(name));
    glCreateProgramObjectARB () -> Handle => around(|_| (), |c, name, _| c.created_object(name as Uint));
    glCompileShader (shader: Uint) => around(|_| (), |c, _, took| c.compiled_shader(shader, took));
    glCompileShaderARB (shader: Handle) => around(|_| (), |c, _, took| c.compiled_shader(shader as Uint, took));
    glCompileShaderIncludeARB (shader: Uint, count: Int, path: Ptr, length: Ptr) => around(|_| (), |c, _, took| c.compiled_shader(shader, took));
    glShaderBinary (count: Int, shaders: Ptr, binary_format: Enum, binary: Ptr, length: Int) => around(|_| (), |c, _, took| c.loaded_shaders(Array(shaders, count), binary_format, Array(binary, length), took));
    glSpecializeShader glSpecializeShaderARB (shader: Uint, entry: Ptr, count: Uint, indices: Ptr, values: Ptr) => around(|_| (), |c, _, took| c.specialized_shader(shader, entry, [indices, values].map(|list| Array(list, count as Int)), took));
    glLinkProgram (program: Uint) => around(|c| c.settle_link(program), |c, _, took| c.linked_program(program, took));
    glLinkProgramARB (program: Handle) => around(|c| c.settle_link(program as Uint), |c, _, took| c.linked_program(program as Uint, took));
    glCreateShaderProgramv glCreateShaderProgramvEXT (kind: Enum, count: Int, strings: Ptr) -> Uint => around(|_| (), |c, program, took| c.created_program(program, kind, Array(strings, count), took));
    glCreateShaderProgramEXT (kind: Enum, string: Ptr) -> Uint => around(|_| (), |c, program, took| c.created_program(program, kind, Array((&raw const string).cast(), 1), took));
    glProgramBinary glProgramBinaryOES (program: Uint, binary_format: Enum, binary: Ptr, length: Int) => around(|c| c.settle_link(program), |c, _, took| c.loaded_program(program, Array(binary, length), took));
    glGetProgramBinary glGetProgramBinaryOES (program: Uint, buf_size: Int, length: Ptr, binary_format: Ptr, binary: Ptr) => after(|c| c.saved_program(program, Array(binary, buf_size)));
    glDeleteObjectARB (obj: Handle) => after(|c| c.deleted_program(obj as Uint));
    glDeleteProgram (program: Uint) => after(|c| c.deleted_program(program));
    glProgramStringARB (target: Enum, format: Enum, len: Int, string: Ptr) => around(|_| (), |c, _, took| c.loaded_assembly(target, Array(string, len), took));
    glNamedProgramStringEXT (program: Uint, target: Enum, format: Enum, len: Int, string: Ptr) => around(|_| (), |c, _, took| c.loaded_assembly(target, Array(string, len), took));
    glDeleteProgramsARB glDeleteProgramsNV (n: Int, programs: Ptr) => after(|c| c.forget_assembly());
    glLoadProgramNV (target: Enum, id: Uint, len: Int, program: Ptr) => after(|c| c.forget_assembly());
    glObjectLabel glObjectLabelKHR (identifier: Enum, name: Uint, length: Int, label: Ptr) => after(|c| c.label(identifier, name, Text::khr(label, length)));
    glLabelObjectEXT (kind: Enum, object: Uint, length: Int, label: Ptr) => after(|c| c.label(kind, object, Text::ext(label, length)));
}
