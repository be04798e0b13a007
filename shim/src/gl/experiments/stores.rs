//! Swaps all that a shader can store to for copies, for the length of one call.
//!
//! Every image unit, storage buffer and atomic counter buffer that is bound is swapped, whether or not the program seems
//! to use it. That needs no knowledge of the program, so it holds for pipelines, SPIR-V and the user's own edits.

use glow::*;

use super::texture::Level;
use super::{Copied, Refused};
use crate::gl::api::{Gl, read};

const NO_COPY: &str = "fips cannot copy an image or a buffer that it may store to";

/// A target, and the names of its number of bindings, and of a binding's buffer, start and size.
type BufferKind = [u32; 5];
const STORAGE: BufferKind = [
    SHADER_STORAGE_BUFFER,
    MAX_SHADER_STORAGE_BUFFER_BINDINGS,
    SHADER_STORAGE_BUFFER_BINDING,
    SHADER_STORAGE_BUFFER_START,
    SHADER_STORAGE_BUFFER_SIZE,
];
const COUNTERS: BufferKind = [
    ATOMIC_COUNTER_BUFFER,
    MAX_ATOMIC_COUNTER_BUFFER_BINDINGS,
    ATOMIC_COUNTER_BUFFER_BINDING,
    ATOMIC_COUNTER_BUFFER_START,
    ATOMIC_COUNTER_BUFFER_SIZE,
];

/// Dropping it puts the game's bindings back.
struct Swaps<'a> {
    gl: &'a Gl,
    bytes_copied: &'a Copied,
    /// In the order in which they were made.
    undos: Vec<Box<dyn FnOnce() + 'a>>,
}

/// Runs `call` with the copies bound, or not at all.
pub(super) fn with_copies(gl: &Gl, bytes_copied: &Copied, call: &mut dyn FnMut()) -> Refused {
    let (support, mut swaps) = (gl.support, Swaps { gl, bytes_copied, undos: Vec::new() });
    // The copies must hold the game's earlier stores.
    if support.images {
        gl.memory_barrier(ALL_BARRIER_BITS);
        (0..gl.integer(MAX_IMAGE_UNITS)).try_for_each(|unit| swaps.swap_image(unit))?;
    }
    // OpenGL ES got storage buffers together with images.
    let has_storage = support.storage_blocks || support.es && support.images;
    let kinds = [(STORAGE, has_storage), (COUNTERS, support.atomic_counters)];
    kinds.into_iter().filter(|kind| kind.1).try_for_each(|(kind, _)| swaps.swap_buffers(kind))?;
    swaps.check()?;
    call();
    Ok(())
}

impl<'a> Swaps<'a> {
    fn check(&self) -> Refused {
        if self.gl.take_error() == 0 { Ok(()) } else { Err(NO_COPY) }
    }

    fn later(&mut self, undo: impl FnOnce() + 'a) {
        self.undos.push(Box::new(undo));
    }

    fn swap_image(&mut self, unit: u32) -> Refused {
        let gl = self.gl;
        let texture = gl.integer_at(IMAGE_BINDING_NAME, unit);
        if texture == 0 {
            return Ok(());
        }
        let [level, is_layered, layer, access, format] = [
            IMAGE_BINDING_LEVEL,
            IMAGE_BINDING_LAYERED,
            IMAGE_BINDING_LAYER,
            IMAGE_BINDING_ACCESS,
            IMAGE_BINDING_FORMAT,
        ]
        .map(|name| gl.integer_at(name, unit));
        self.check()?;
        // One that another context has deleted could not be bound again.
        let original = (gl.is_texture(texture) != 0).then(|| Level::of(gl, texture, level as i32));
        let original = original.flatten().ok_or(NO_COPY)?;
        self.bytes_copied.add(original.most_bytes())?;
        let copy = original.new_alike(gl);
        // SAFETY: it is given one name.
        self.later(move || unsafe { gl.delete_textures(1, &copy) });
        if access != WRITE_ONLY {
            original.copy_to(gl, copy).ok_or(NO_COPY)?;
        }
        self.check()?;
        let bind = move |name, level: u32| {
            gl.bind_image(unit, name, level as i32, is_layered as u8, layer as i32, access, format)
        };
        bind(copy, 0);
        self.later(move || bind(texture, level));
        if gl.integer_at(IMAGE_BINDING_NAME, unit) == copy { Ok(()) } else { Err(NO_COPY) }
    }

    fn swap_buffers(&mut self, [target, count, binding, start, size]: BufferKind) -> Refused {
        let gl = self.gl;
        for (target, binding) in [
            (target, binding),
            (COPY_READ_BUFFER, COPY_READ_BUFFER_BINDING),
            (COPY_WRITE_BUFFER, COPY_WRITE_BUFFER_BINDING),
        ] {
            let bound = gl.integer(binding);
            self.later(move || gl.bind_buffer(target, bound));
        }
        for index in 0..gl.integer(count) {
            let buffer = gl.integer_at(binding, index);
            if buffer != 0 {
                // SAFETY: each question has one value.
                let range = [start, size].map(|name| read(|value| unsafe { gl.get_integer64_at(name, index, value) }));
                let copy = self.copy_buffer(buffer, range)?;
                gl.bind_buffer_base(target, index, copy);
                self.later(move || match range {
                    [_, 0] => gl.bind_buffer_base(target, index, buffer),
                    [start, size] => gl.bind_buffer_range(target, index, buffer, start as isize, size as isize),
                });
                if gl.integer_at(binding, index) != copy {
                    return Err(NO_COPY);
                }
            }
        }
        Ok(())
    }

    /// A size of 0 stands for the whole buffer.
    fn copy_buffer(&mut self, buffer: u32, [start, size]: [i64; 2]) -> Result<u32, &'static str> {
        let gl = self.gl;
        if gl.is_buffer(buffer) == 0 {
            return Err(NO_COPY);
        }
        gl.bind_buffer(COPY_READ_BUFFER, buffer);
        // SAFETY: there is room for one size, and for one name.
        let (whole, copy) = unsafe {
            (read(|value| gl.get_buffer64(COPY_READ_BUFFER, BUFFER_SIZE, value)), read(|name| gl.gen_buffers(1, name)))
        };
        // SAFETY: it is given one name.
        self.later(move || unsafe { gl.delete_buffers(1, &copy) });
        let size = if size == 0 { whole } else { size.min(whole - start).max(0) };
        self.bytes_copied.add(size as u64)?;
        gl.bind_buffer(COPY_WRITE_BUFFER, copy);
        // Or the game's buffer would be emptied.
        self.check()?;
        // SAFETY: null asks for room with nothing in it.
        unsafe { gl.buffer_data(COPY_WRITE_BUFFER, size as isize, std::ptr::null(), DYNAMIC_COPY) };
        gl.copy_buffer(COPY_READ_BUFFER, COPY_WRITE_BUFFER, start as isize, 0, size as isize);
        Ok(copy)
    }
}

impl Drop for Swaps<'_> {
    fn drop(&mut self) {
        self.undos.drain(..).rev().for_each(|undo| undo());
    }
}
