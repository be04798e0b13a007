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
    glPopAttrib () => after(|c| c.restore_attributes()).noting(|m| m.bindings.pop_attributes());
    glBeginTransformFeedback glBeginTransformFeedbackEXT glBeginTransformFeedbackNV (primitive_mode: Enum) => after(|c| c.set_capturing(true));
    glResumeTransformFeedback glResumeTransformFeedbackNV () => after(|c| c.set_capturing(true));
    glEndTransformFeedback glEndTransformFeedbackEXT glEndTransformFeedbackNV () => after(|c| c.set_capturing(false));

    glCreateShader (kind: Enum) -> Uint => makes(|p, name, took| p.created_shader(name, kind, took));
    glCreateShaderObjectARB (kind: Enum) -> Handle => makes(|p, name, took| p.created_shader(name as Uint, kind, took));
    glCreateProgram () -> Uint => makes(|p, name, took| p.created_empty_program(name, took));
    glCreateProgramObjectARB () -> Handle => makes(|p, name, took| p.created_empty_program(name as Uint, took));
    glShaderSource (shader: Uint, count: Int, strings: Ptr, lengths: Ptr) => makes(|p, (), took| p.set_source(shader, Array(strings, count), Array(lengths, count), took));
    glShaderSourceARB (shader: Handle, count: Int, strings: Ptr, lengths: Ptr) => makes(|p, (), took| p.set_source(shader as Uint, Array(strings, count), Array(lengths, count), took));
    glAttachShader (program: Uint, shader: Uint) => changes(|p| p.attach(program, shader));
    glAttachObjectARB (program: Handle, shader: Handle) => changes(|p| p.attach(program as Uint, shader as Uint));
    glDetachShader (program: Uint, shader: Uint) => changes(|p| p.detach(program, shader));
    glDetachObjectARB (program: Handle, shader: Handle) => changes(|p| p.detach(program as Uint, shader as Uint));
    glGetShaderiv glGetProgramiv (object: Uint, name: Enum, values: Ptr) => makes(|p, (), took| p.waited(Some(object), took));
    glGetObjectParameterivARB (object: Handle, name: Enum, values: Ptr) => makes(|p, (), took| p.waited(Some(object as Uint), took));
    glGetShaderInfoLog glGetProgramInfoLog (object: Uint, size: Int, length: Ptr, log: Ptr) => makes(|p, (), took| p.waited(Some(object), took));
    glGetUniformLocation glGetAttribLocation glGetUniformBlockIndex (program: Uint, name: Ptr) -> Int => MayAwaitCompiles;
    glGetUniformLocationARB glGetAttribLocationARB (program: Handle, name: Ptr) -> Int => MayAwaitCompiles;
    glCompileShader (shader: Uint) => makes(|p, _, took| p.compiled_shader(shader, &[], took));
    glCompileShaderARB (shader: Handle) => makes(|p, _, took| p.compiled_shader(shader as Uint, &[], took));
    glCompileShaderIncludeARB (shader: Uint, count: Int, path: Ptr, length: Ptr) => makes(|p, _, took| p.compiled_with_includes(shader, Array(path, count), Array(length, count), took));
    glShaderBinary (count: Int, shaders: Ptr, binary_format: Enum, binary: Ptr, length: Int) => makes(|p, _, took| p.loaded_shaders(Array(shaders, count), binary_format, Array(binary, length), took));
    glSpecializeShader glSpecializeShaderARB (shader: Uint, entry: Ptr, count: Uint, indices: Ptr, values: Ptr) => makes(|p, _, took| p.specialized_shader(shader, entry, [indices, values].map(|list| Array(list, count as Int)), took));
    glLinkProgram (program: Uint) => links(program, |p, took| p.linked_program(program, took));
    glLinkProgramARB (program: Handle) => links(program as Uint, |p, took| p.linked_program(program as Uint, took));
    glCreateShaderProgramv glCreateShaderProgramvEXT (kind: Enum, count: Int, strings: Ptr) -> Uint => makes(|p, program, took| p.created_program(program, kind, Array(strings, count), took));
    glCreateShaderProgramEXT (kind: Enum, string: Ptr) -> Uint => makes(|p, program, took| p.created_program(program, kind, Array((&raw const string).cast(), 1), took));
    glProgramBinary glProgramBinaryOES (program: Uint, binary_format: Enum, binary: Ptr, length: Int) => links(program, |p, took| p.loaded_program(program, Array(binary, length), took));
    glGetProgramBinary glGetProgramBinaryOES (program: Uint, buf_size: Int, length: Ptr, binary_format: Ptr, binary: Ptr) => changes(|p| p.saved_program(program, Array(binary, buf_size)));
    glDeleteObjectARB (obj: Handle) => changes(|p| p.deleted_object(obj as Uint));
    glDeleteProgram glDeleteShader (object: Uint) => changes(|p| p.deleted_object(object));
    glProgramStringARB (target: Enum, format: Enum, len: Int, string: Ptr) => makes(|p, _, took| p.loaded_assembly(target, Array(string, len), took));
    glNamedProgramStringEXT (program: Uint, target: Enum, format: Enum, len: Int, string: Ptr) => makes(|p, _, took| p.loaded_assembly(target, Array(string, len), took));
    glDeleteProgramsARB glDeleteProgramsNV (n: Int, programs: Ptr) => changes(|p| p.forget_assembly());
    glLoadProgramNV (target: Enum, id: Uint, len: Int, program: Ptr) => changes(|p| p.forget_assembly());
    glObjectLabel glObjectLabelKHR (identifier: Enum, name: Uint, length: Int, label: Ptr) => changes(|p| p.label(identifier, name, Text::khr(label, length))).noting(|m| m.label(identifier, name, &Text::khr(label, length).label()));
    glLabelObjectEXT (kind: Enum, object: Uint, length: Int, label: Ptr) => changes(|p| p.label(kind, object, Text::ext(label, length))).noting(|m| m.label(kind, object, &Text::ext(label, length).label()));
}
