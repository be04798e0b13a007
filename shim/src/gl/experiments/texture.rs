//! Copies one level of a texture of the game's to a new one.

use glow::*;

use crate::gl::api::{Gl, read};

/// The kinds that can be copied, each with the name of its binding.
const TARGETS: [(u32, u32); 7] = [
    (TEXTURE_2D, TEXTURE_BINDING_2D),
    (TEXTURE_2D_ARRAY, TEXTURE_BINDING_2D_ARRAY),
    (TEXTURE_3D, TEXTURE_BINDING_3D),
    (TEXTURE_CUBE_MAP, TEXTURE_BINDING_CUBE_MAP),
    (TEXTURE_CUBE_MAP_ARRAY, TEXTURE_BINDING_CUBE_MAP_ARRAY),
    (TEXTURE_RECTANGLE, TEXTURE_BINDING_RECTANGLE),
    (TEXTURE_1D, TEXTURE_BINDING_1D),
];

pub struct Level {
    texture: u32,
    level: i32,
    target: (u32, u32),
    format: u32,
    size: [i32; 3],
}

fn with_bound<T>(gl: &Gl, (target, binding): (u32, u32), texture: u32, calls: impl FnOnce() -> T) -> T {
    let bound = gl.integer(binding);
    gl.bind_texture(target, texture);
    let result = calls();
    gl.bind_texture(target, bound);
    result
}

fn target_of(gl: &Gl, texture: u32) -> Option<(u32, u32)> {
    if gl.support.direct_access {
        // SAFETY: a target is one value.
        let target = read(|value| unsafe { gl.get_named_texture(texture, TEXTURE_TARGET, value) }) as u32;
        if gl.take_error() == 0 {
            return TARGETS.into_iter().find(|known| known.0 == target);
        }
    }
    // Older GL says only that a target is the wrong one, and a context with no errors does not even say that.
    let fits = |&target: &(u32, u32)| {
        with_bound(gl, target, texture, || ());
        gl.take_error() == 0
    };
    let has_errors = gl.integer(CONTEXT_FLAGS) & CONTEXT_FLAG_NO_ERROR_BIT == 0;
    gl.take_error();
    TARGETS.into_iter().filter(|_| has_errors).find(fits)
}

impl Level {
    /// `None` for a kind of texture that cannot be copied. It clears the driver's errors.
    pub fn of(gl: &Gl, texture: u32, level: i32) -> Option<Self> {
        let target = target_of(gl, texture)?;
        let is_cube = target.0 == TEXTURE_CUBE_MAP;
        let face = if is_cube { TEXTURE_CUBE_MAP_POSITIVE_X } else { target.0 };
        // SAFETY: each question has one value.
        let ask = |name| read(|value| unsafe { gl.get_bound_level(face, level, name, value) });
        let names = [TEXTURE_INTERNAL_FORMAT, TEXTURE_WIDTH, TEXTURE_HEIGHT, TEXTURE_DEPTH];
        let [format, width, height, depth] = with_bound(gl, target, texture, || names.map(ask));
        Some(Self {
            texture,
            level,
            target,
            format: format as u32,
            size: [width, height, if is_cube { 6 } else { depth }],
        })
    }

    /// What it would take in the largest format.
    pub fn most_bytes(&self) -> u64 {
        self.size.iter().map(|&side| side as u64).product::<u64>() * size_of::<[f32; 4]>() as u64
    }

    /// A new texture with one level like this, and nothing in it. A failure leaves an error.
    pub fn new_alike(&self, gl: &Gl) -> u32 {
        // SAFETY: there is room for one name.
        let copy = read(|name| unsafe { gl.gen_textures(1, name) });
        let (target, [width, height, depth]) = (self.target.0, self.size);
        with_bound(gl, self.target, copy, || {
            match target {
                TEXTURE_1D => gl.texture_storage_1d(target, 1, self.format, width),
                TEXTURE_2D | TEXTURE_RECTANGLE | TEXTURE_CUBE_MAP => {
                    gl.texture_storage_2d(target, 1, self.format, width, height)
                }
                _ => gl.texture_storage_3d(target, 1, self.format, width, height, depth),
            }
            // With any other filter, a texture of integers is incomplete.
            gl.texture_parameter(target, TEXTURE_MIN_FILTER, NEAREST as i32);
            gl.texture_parameter(target, TEXTURE_MAG_FILTER, NEAREST as i32);
        });
        copy
    }

    /// `None` where the driver cannot copy images. Any other failure leaves an error.
    pub fn copy_to(&self, gl: &Gl, copy: u32) -> Option<()> {
        let (target, [width, height, depth]) = (self.target.0, self.size);
        gl.support.image_copies.then(|| {
            gl.copy_image(self.texture, target, self.level, 0, 0, 0, copy, target, 0, 0, 0, 0, width, height, depth)
        })
    }
}
