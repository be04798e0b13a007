//! The GL calls that few runs need: those of pictures, experiments, the overlay and included text. They are looked up
//! at first use.

use super::api::{Gl, Loader, functions, read};
use crate::loader::Address;

functions! {
    Extras from extras;
    unsafe (get_float) c"glGetFloatv" (name: u32, values: *mut f32);
    (disable_at) c"glDisablei" [c"glDisableiOES"] (capability: u32, index: u32);
    (active_texture) c"glActiveTexture" (unit: u32);
    (bind_texture) c"glBindTexture" (target: u32, texture: u32);
    unsafe (get_bound_level) c"glGetTexLevelParameteriv" (target: u32, level: i32, name: u32, value: *mut i32);

    unsafe (gen_framebuffers) c"glGenFramebuffers" (count: i32, names: *mut u32);
    unsafe (gen_renderbuffers) c"glGenRenderbuffers" (count: i32, names: *mut u32);
    unsafe (delete_framebuffers) c"glDeleteFramebuffers" (count: i32, names: *const u32);
    unsafe (delete_renderbuffers) c"glDeleteRenderbuffers" (count: i32, names: *const u32);
    (bind_framebuffer) c"glBindFramebuffer" (target: u32, name: u32);
    (bind_renderbuffer) c"glBindRenderbuffer" (target: u32, name: u32);
    (renderbuffer_storage) c"glRenderbufferStorage" (target: u32, format: u32, width: i32, height: i32);
    (multisample_storage) c"glRenderbufferStorageMultisample" (target: u32, samples: i32, format: u32, width: i32, height: i32);
    (attach_renderbuffer) c"glFramebufferRenderbuffer" (target: u32, point: u32, kind: u32, name: u32);
    (framebuffer_status) c"glCheckFramebufferStatus" (target: u32) -> u32;
    unsafe (get_bound_renderbuffer) c"glGetRenderbufferParameteriv" (target: u32, name: u32, value: *mut i32);
    (blit) c"glBlitFramebuffer" (x0: i32, y0: i32, x1: i32, y1: i32, to_x0: i32, to_y0: i32, to_x1: i32, to_y1: i32, mask: u32, filter: u32);
    (read_buffer) c"glReadBuffer" (buffer: u32);
    unsafe (draw_buffers) c"glDrawBuffers" (count: i32, buffers: *const u32);
    (pixel_store) c"glPixelStorei" (name: u32, value: i32);
    unsafe (read_pixels) c"glReadPixels" (x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, pixels: *mut u32);
    (clear) c"glClear" (mask: u32);
    (clear_colour) c"glClearColor" (red: f32, green: f32, blue: f32, alpha: f32);
    (colour_mask) c"glColorMask" (red: u8, green: u8, blue: u8, alpha: u8);
    (colour_mask_at) c"glColorMaski" (index: u32, red: u8, green: u8, blue: u8, alpha: u8);

    (create_shader) c"glCreateShader" (kind: u32) -> u32;
    (create_program) c"glCreateProgram" () -> u32;
    (delete_shader) c"glDeleteShader" (shader: u32);
    (delete_program) c"glDeleteProgram" (program: u32);
    unsafe (shader_source) c"glShaderSource" (shader: u32, count: i32, texts: *const *const u8, lengths: *const i32);
    (compile_shader) c"glCompileShader" (shader: u32);
    (attach_shader) c"glAttachShader" (program: u32, shader: u32);
    (link_program) c"glLinkProgram" (program: u32);
    (use_program) c"glUseProgram" (program: u32);
    unsafe (get_shader_log) c"glGetShaderInfoLog" (shader: u32, size: i32, length: *mut i32, log: *mut u8);
    unsafe (get_program_log) c"glGetProgramInfoLog" (program: u32, size: i32, length: *mut i32, log: *mut u8);
    unsafe (uniform_location) c"glGetUniformLocation" (program: u32, name: Address) -> i32;
    unsafe (attribute_location) c"glGetAttribLocation" (program: u32, name: Address) -> i32;
    unsafe (bind_attribute) c"glBindAttribLocation" (program: u32, location: u32, name: Address);
    unsafe (output_location) c"glGetFragDataLocation" (program: u32, name: Address) -> i32;
    unsafe (output_index) c"glGetFragDataIndex" (program: u32, name: Address) -> i32;
    unsafe (bind_output) c"glBindFragDataLocation" (program: u32, location: u32, name: Address);
    unsafe (bind_dual_output) c"glBindFragDataLocationIndexed" (program: u32, location: u32, index: u32, name: Address);
    unsafe (get_block_name) c"glGetActiveUniformBlockName" (program: u32, index: u32, size: i32, length: *mut i32, name: *mut u8);
    unsafe (block_index) c"glGetUniformBlockIndex" (program: u32, name: Address) -> u32;
    unsafe (get_block) c"glGetActiveUniformBlockiv" (program: u32, index: u32, name: u32, value: *mut i32);
    (bind_block) c"glUniformBlockBinding" (program: u32, index: u32, binding: u32);
    unsafe (get_interface) c"glGetProgramInterfaceiv" (program: u32, interface: u32, name: u32, value: *mut i32);
    unsafe (get_resource_name) c"glGetProgramResourceName" (program: u32, interface: u32, index: u32, size: i32, length: *mut i32, name: *mut u8);
    unsafe (resource_index) c"glGetProgramResourceIndex" (program: u32, interface: u32, name: Address) -> u32;
    unsafe (get_resource) c"glGetProgramResourceiv" (program: u32, interface: u32, index: u32, count: i32, names: *const u32, size: i32, length: *mut i32, values: *mut i32);
    (bind_storage_block) c"glShaderStorageBlockBinding" (program: u32, index: u32, binding: u32);

    (attach_layers) c"glFramebufferTexture" (target: u32, point: u32, texture: u32, level: i32);
    (memory_barrier) c"glMemoryBarrier" (kinds: u32);
    (bind_image) c"glBindImageTexture" (unit: u32, texture: u32, level: i32, is_layered: u8, layer: i32, access: u32, format: u32);
    unsafe (get_named_texture) c"glGetTextureParameteriv" (texture: u32, name: u32, value: *mut i32);
    (texture_storage_1d) c"glTexStorage1D" (target: u32, levels: i32, format: u32, width: i32);
    (texture_storage_2d) c"glTexStorage2D" (target: u32, levels: i32, format: u32, width: i32, height: i32);
    (texture_storage_3d) c"glTexStorage3D" (target: u32, levels: i32, format: u32, width: i32, height: i32, depth: i32);
    (copy_image) c"glCopyImageSubData" (from: u32, from_target: u32, from_level: i32, from_x: i32, from_y: i32, from_z: i32, to: u32, target: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32, depth: i32);
    unsafe (delete_textures) c"glDeleteTextures" (count: i32, names: *const u32);
    unsafe (get_integer64_at) c"glGetInteger64i_v" (name: u32, index: u32, value: *mut i64);
    (is_buffer) c"glIsBuffer" (buffer: u32) -> u8;
    unsafe (gen_buffers) c"glGenBuffers" (count: i32, names: *mut u32);
    unsafe (delete_buffers) c"glDeleteBuffers" (count: i32, names: *const u32);
    unsafe (get_buffer64) c"glGetBufferParameteri64v" (target: u32, name: u32, value: *mut i64);
    unsafe (buffer_data) c"glBufferData" (target: u32, size: isize, data: *const u8, usage: u32);
    (copy_buffer) c"glCopyBufferSubData" (from: u32, to: u32, from_start: isize, start: isize, size: isize);
    (bind_buffer_base) c"glBindBufferBase" (target: u32, index: u32, buffer: u32);
    (bind_buffer_range) c"glBindBufferRange" (target: u32, index: u32, buffer: u32, start: isize, size: isize);

    unsafe (gen_textures) c"glGenTextures" (count: i32, names: *mut u32);
    (texture_parameter) c"glTexParameteri" (target: u32, name: u32, value: i32);
    unsafe (get_texture_parameter) c"glGetTexParameteriv" (target: u32, name: u32, value: *mut i32);
    unsafe (texture_image) c"glTexImage2D" (target: u32, level: i32, internal: i32, width: i32, height: i32, border: i32, format: u32, kind: u32, pixels: *const u8);
    (copy_to_texture) c"glCopyTexImage2D" (target: u32, level: i32, internal: u32, x: i32, y: i32, width: i32, height: i32, border: i32);
    (attach_texture) c"glFramebufferTexture2D" (target: u32, point: u32, kind: u32, name: u32, level: i32);
    (draw_buffer) c"glDrawBuffer" (buffer: u32);
    (bind_sampler) c"glBindSampler" (unit: u32, sampler: u32);
    (uniform) c"glUniform1i" (location: i32, value: i32);
    (viewport) c"glViewport" (x: i32, y: i32, width: i32, height: i32);
    (viewport_at) c"glViewportIndexedfOES" (index: u32, x: f32, y: f32, width: f32, height: f32);
    (colour_mask_oes) c"glColorMaskiOES" (index: u32, red: u8, green: u8, blue: u8, alpha: u8);
    (bind_vertex_array) c"glBindVertexArrayOES" (array: u32);
    (enable_attribute) c"glEnableVertexAttribArray" (index: u32);
    (disable_attribute) c"glDisableVertexAttribArray" (index: u32);
    unsafe (get_attribute) c"glGetVertexAttribiv" (index: u32, name: u32, value: *mut i32);
    unsafe (get_attribute_pointer) c"glGetVertexAttribPointerv" (index: u32, name: u32, pointer: *mut *const u8);
    unsafe (attribute_pointer) c"glVertexAttribPointer" (index: u32, size: i32, kind: u32, is_normalized: u8, stride: i32, pointer: *const u8);
    (draw_arrays) c"glDrawArrays" (mode: u32, first: i32, count: i32);

    unsafe (get_uniform_floats) c"glGetUniformfv" (program: u32, location: i32, values: *mut f32);
    unsafe (get_uniform_integers) c"glGetUniformiv" (program: u32, location: i32, values: *mut i32);
    unsafe (uniform_indices) c"glGetUniformIndices" (program: u32, count: i32, names: *const Address, indices: *mut u32);
    unsafe (get_uniforms) c"glGetActiveUniformsiv" (program: u32, count: i32, indices: *const u32, name: u32, values: *mut i32);
    (map_buffer) c"glMapBufferRange" (target: u32, start: isize, size: isize, access: u32) -> Address;
    unsafe (gen_samplers) c"glGenSamplers" (count: i32, names: *mut u32);
    unsafe (delete_samplers) c"glDeleteSamplers" (count: i32, names: *const u32);
    unsafe (sampler_floats) c"glSamplerParameterfv" (sampler: u32, name: u32, values: *const f32);
    unsafe (get_sampler_floats) c"glGetSamplerParameterfv" (sampler: u32, name: u32, values: *mut f32);
    unsafe (get_texture_floats) c"glGetTexParameterfv" (target: u32, name: u32, values: *mut f32);

    unsafe (is_named_string) c"glIsNamedStringARB" (length: i32, name: *const u8) -> u8;
    unsafe (get_named_string_value) c"glGetNamedStringivARB" (length: i32, name: *const u8, what: u32, value: *mut i32);
    unsafe (get_named_string) c"glGetNamedStringARB" (length: i32, name: *const u8, size: i32, written: *mut i32, text: *mut u8);
}

impl Gl {
    fn extras(&self) -> &Extras {
        self.extras.get_or_init(|| Extras::load(&self.loader, self.support.es))
    }

    /// For a name that stands for at most four values.
    pub fn integers(&self, name: u32) -> [i32; 4] {
        // SAFETY: there is room for them.
        read(|values: *mut [i32; 4]| unsafe { self.get_integer(name, values.cast()) })
    }

    pub fn integer_at(&self, name: u32, index: u32) -> u32 {
        // SAFETY: there is room for as many values as any name has.
        read(|values: *mut [i32; 4]| unsafe { self.get_integer_at(name, index, values.cast()) })[0] as u32
    }

    pub fn switch(&self, capability: u32, is_on: bool) {
        if is_on { self.enable(capability) } else { self.disable(capability) }
    }

    /// Runs `calls` with each capability on or off.
    pub fn with_switches(&self, wanted: impl Iterator<Item = (u32, bool)>, calls: impl FnOnce()) {
        let changes: Vec<_> =
            wanted.filter(|&(capability, is_on)| (self.is_enabled(capability) != 0) != is_on).collect();
        changes.iter().for_each(|&(capability, is_on)| self.switch(capability, is_on));
        calls();
        changes.iter().for_each(|&(capability, is_on)| self.switch(capability, !is_on));
    }

    /// Runs `calls` with the scissor test off, so that they reach the whole of a target.
    pub fn without_scissor<T>(&self, calls: impl FnOnce() -> T) -> T {
        if self.is_enabled(glow::SCISSOR_TEST) == 0 {
            return calls();
        }
        let has_arrays = self.support.viewport_arrays;
        if has_arrays {
            self.disable_at(glow::SCISSOR_TEST, 0)
        } else {
            self.disable(glow::SCISSOR_TEST)
        }
        let result = calls();
        if has_arrays {
            self.enable_at(glow::SCISSOR_TEST, 0)
        } else {
            self.enable(glow::SCISSOR_TEST)
        }
        result
    }
}

/// Calls a getter that is given a size, a place for the length, and a buffer.
pub fn read_text(size: usize, get: impl FnOnce(i32, *mut i32, *mut u8)) -> Vec<u8> {
    let (mut text, mut length) = (vec![0; size + 1], 0);
    get(text.len() as i32, &mut length, text.as_mut_ptr());
    text.truncate((length as usize).min(size));
    text
}
