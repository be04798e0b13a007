//! A program of fips's own that stands in for one of the game's, which is left as it is.

use std::collections::BTreeSet;
use std::ffi::CString;

use super::Refused;
use super::samplers::Samplers;
use super::uniforms::{Copier, NAME_BYTES};
use crate::gl::api::{Gl, read};
use crate::gl::extras::read_text;
use crate::wire::Stage;
use crate::wire::experiments::{Code, Shaders};

const LOG_BYTES: usize = 4_096;
const STORAGE: u32 = glow::SHADER_STORAGE_BLOCK;

pub struct Variant {
    name: u32,
    original: u32,
    uniforms: Vec<Copier>,
    /// Each block's index in the original and in the variant.
    uniform_blocks: Vec<(u32, u32)>,
    storage_blocks: Vec<(u32, u32)>,
    /// A uniform could not be set. It is taken for set from then on, so no later call can be trusted either.
    is_stale: bool,
    samplers: Samplers,
}

fn kind_of(stage: Stage) -> u32 {
    match stage {
        Stage::TessControl => glow::TESS_CONTROL_SHADER,
        Stage::TessEval => glow::TESS_EVALUATION_SHADER,
        Stage::Geometry => glow::GEOMETRY_SHADER,
        Stage::Task => 0x955A,
        Stage::Mesh => 0x9559,
        Stage::Fragment => glow::FRAGMENT_SHADER,
        Stage::Compute => glow::COMPUTE_SHADER,
        _ => glow::VERTEX_SHADER,
    }
}

fn log(get: impl FnOnce(i32, *mut i32, *mut u8)) -> String {
    String::from_utf8_lossy(&read_text(LOG_BYTES, get)).into_owned()
}

fn name(get: impl FnOnce(i32, *mut i32, *mut u8)) -> CString {
    CString::new(read_text(NAME_BYTES, get)).unwrap_or_default()
}

/// Whether the program in use, which has this name, can be left for a moment.
pub fn check_original(gl: &Gl, name: u32) -> Refused {
    match name {
        0 => Err("it is part of a program pipeline"),
        // Using any other program would end its life.
        _ if gl.program(name, glow::DELETE_STATUS) != 0 || gl.program(name, glow::LINK_STATUS) == 0 => {
            Err("the game has deleted it, or failed to link it again")
        }
        _ => Ok(()),
    }
}

impl Variant {
    /// The error is the compiler's message.
    pub fn build(gl: &Gl, original: u32, shaders: &Shaders) -> Result<Self, String> {
        let name = gl.create_program();
        let uniforms = link(gl, name, original, shaders).and_then(|()| {
            Copier::all(gl, original, name).map_err(|uniform| format!("fips cannot copy the uniform {uniform}"))
        });
        let uniforms = uniforms.inspect_err(|_| gl.delete_program(name))?;
        let [uniform_blocks, storage_blocks] = shared_blocks(gl, original, name);
        let samplers = Samplers::of(gl, original);
        // Asking about each word of a text may have failed for some.
        gl.take_error();
        Ok(Self { name, original, uniforms, uniform_blocks, storage_blocks, is_stale: false, samplers })
    }

    /// Runs `calls` with it in use, and with the original's uniforms and block bindings.
    pub fn in_use(&mut self, gl: &Gl, anisotropy: Option<u8>, calls: &mut dyn FnMut() -> Refused) -> Refused {
        self.enter(gl);
        self.is_stale |= gl.take_error() != 0;
        let result = match anisotropy {
            _ if self.is_stale => Err("its uniforms cannot be copied"),
            Some(limit) => self.samplers.limited(gl, limit, calls),
            None => calls(),
        };
        gl.use_program(self.original);
        result
    }

    fn enter(&mut self, gl: &Gl) {
        let original = self.original;
        gl.use_program(self.name);
        self.uniforms.iter_mut().for_each(|uniform| uniform.copy(original));
        for &(from, to) in &self.uniform_blocks {
            // SAFETY: a binding is one value.
            let binding = read(|value| unsafe { gl.get_block(original, from, glow::UNIFORM_BLOCK_BINDING, value) });
            gl.bind_block(self.name, to, binding as u32);
        }
        for &(from, to) in &self.storage_blocks {
            // SAFETY: as above.
            let binding = read(|value| unsafe {
                gl.get_resource(original, STORAGE, from, 1, &glow::BUFFER_BINDING, 1, std::ptr::null_mut(), value);
            });
            gl.bind_storage_block(self.name, to, binding as u32);
        }
    }

    pub fn delete(&self, gl: &Gl) {
        gl.delete_program(self.name);
        self.samplers.delete(gl);
    }
}

fn link(gl: &Gl, program: u32, original: u32, shaders: &Shaders) -> Result<(), String> {
    for (stage, code) in shaders {
        let Code::Glsl(text) = code else { return Err("a variant for OpenGL must be GLSL".into()) };
        let shader = gl.create_shader(kind_of(*stage));
        // SAFETY: it is given one text, and that one's length.
        unsafe { gl.shader_source(shader, 1, &text.as_ptr(), &(text.len() as i32)) };
        gl.compile_shader(shader);
        gl.attach_shader(program, shader);
        // It lasts for as long as it is attached.
        gl.delete_shader(shader);
        if gl.shader(shader, glow::COMPILE_STATUS) == 0 {
            // SAFETY: the buffer is as long as the call is told.
            return Err(log(|size, length, log| unsafe { gl.get_shader_log(shader, size, length, log) }));
        }
        if *stage == Stage::Fragment && gl.support.output_locations {
            bind_outputs(gl, program, original, text);
        }
    }
    for index in 0..gl.program(original, glow::ACTIVE_ATTRIBUTES) {
        // SAFETY: the buffer is as long as the call is told, and the name is a C string.
        unsafe {
            let name =
                name(|size, length, name| gl.get_active_attribute(original, index, size, length, &mut 0, &mut 0, name));
            if let Ok(location) = gl.attribute_location(original, name.as_ptr().cast()).try_into() {
                gl.bind_attribute(program, location, name.as_ptr().cast());
            }
        }
    }
    gl.link_program(program);
    match gl.program(program, glow::LINK_STATUS) {
        // SAFETY: the buffer is as long as the call is told.
        0 => Err(log(|size, length, log| unsafe { gl.get_program_log(program, size, length, log) })),
        _ => Ok(()),
    }
}

/// Older GL cannot list a program's outputs, so each word of the text is asked about.
fn bind_outputs(gl: &Gl, program: u32, original: u32, text: &str) {
    let words: BTreeSet<&str> = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
    for word in words.into_iter().filter(|word| !word.is_empty() && !word.starts_with("gl_")).flat_map(CString::new) {
        let name = word.as_ptr().cast();
        // SAFETY: the name is a C string.
        unsafe {
            match gl.output_location(original, name).try_into() {
                Ok(location) if gl.support.dual_outputs => {
                    gl.bind_dual_output(program, location, gl.output_index(original, name) as u32, name);
                }
                Ok(location) => gl.bind_output(program, location, name),
                Err(_) => {}
            }
        }
    }
}

/// The uniform blocks and the storage blocks that both have. OpenGL ES binds the second kind in the text alone.
fn shared_blocks(gl: &Gl, original: u32, variant: u32) -> [Vec<(u32, u32)>; 2] {
    let is_shared = |block: &(u32, u32)| block.0 != glow::INVALID_INDEX;
    // SAFETY: each buffer is as long as its call is told, and the names are C strings.
    unsafe {
        let count = if gl.support.uniform_blocks { gl.program(variant, glow::ACTIVE_UNIFORM_BLOCKS) } else { 0 };
        let uniform = (0..count).map(|index| {
            let name = name(|size, length, name| gl.get_block_name(variant, index, size, length, name));
            (gl.block_index(original, name.as_ptr().cast()), index)
        });
        let count = || read(|value| gl.get_interface(variant, STORAGE, glow::ACTIVE_RESOURCES, value)) as u32;
        let storage = (0..if gl.support.storage_blocks { count() } else { 0 }).map(|index| {
            let name = name(|size, length, name| gl.get_resource_name(variant, STORAGE, index, size, length, name));
            (gl.resource_index(original, STORAGE, name.as_ptr().cast()), index)
        });
        [uniform.filter(is_shared).collect(), storage.filter(is_shared).collect()]
    }
}
