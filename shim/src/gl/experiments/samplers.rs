//! Reads the state with which a program samples its textures, and stands in for it with less anisotropy.

use std::collections::HashMap;

use glow::*;

use super::uniforms::uniforms;
use crate::gl::api::{Gl, read};

const SRGB_DECODE: u32 = 0x8A48;
/// The kinds of sampler that anisotropy bears on, each with its target.
const KINDS: [(u32, u32); 4] = [
    (SAMPLER_2D, TEXTURE_2D),
    (SAMPLER_2D_ARRAY, TEXTURE_2D_ARRAY),
    (SAMPLER_3D, TEXTURE_3D),
    (SAMPLER_CUBE, TEXTURE_CUBE_MAP),
];
const STATE: [u32; 7] = [
    TEXTURE_MIN_FILTER,
    TEXTURE_MAG_FILTER,
    TEXTURE_WRAP_S,
    TEXTURE_WRAP_T,
    TEXTURE_WRAP_R,
    TEXTURE_MIN_LOD,
    TEXTURE_MAX_LOD,
];

/// Those of one of the game's programs.
pub struct Samplers {
    program: u32,
    /// The location of each, and its target.
    uniforms: Vec<(i32, u32)>,
    /// Sampler objects of fips's own, by the bits of their state.
    stand_ins: HashMap<Vec<(u32, [u32; 4])>, u32>,
}

/// The active texture unit.
struct Unit {
    index: u32,
    target: u32,
    /// The game's sampler object. Without one, the texture has the state.
    sampler: u32,
}

impl Unit {
    fn state(&self, gl: &Gl, name: u32) -> [f32; 4] {
        // SAFETY: no part of the state has more than four values.
        read(|values: *mut [f32; 4]| unsafe {
            match self.sampler {
                0 => gl.get_texture_floats(self.target, name, values.cast()),
                sampler => gl.get_sampler_floats(sampler, name, values.cast()),
            }
        })
    }
}

impl Samplers {
    pub fn of(gl: &Gl, program: u32) -> Self {
        let has_objects = if gl.support.es { gl.support.several_targets } else { gl.has("ARB_sampler_objects") };
        let all = if has_objects && gl.has("EXT_texture_filter_anisotropic") { uniforms(gl, program) } else { vec![] };
        let target = |kind| KINDS.into_iter().find(|known| known.0 == kind).map(|known| known.1);
        let uniforms = all.into_iter().filter_map(|uniform| Some((uniform.location, target(uniform.kind)?))).collect();
        Self { program, uniforms, stand_ins: HashMap::new() }
    }

    /// Visits each with its anisotropy.
    fn each_unit(gl: &Gl, program: u32, uniforms: &[(i32, u32)], mut visit: impl FnMut(Unit, f32)) {
        let active = gl.integer(ACTIVE_TEXTURE);
        for &(location, target) in uniforms {
            // SAFETY: a sampler has one value.
            let index = read(|value| unsafe { gl.get_uniform_integers(program, location, value) }) as u32;
            gl.active_texture(TEXTURE0 + index);
            let unit = Unit { index, target, sampler: gl.integer(SAMPLER_BINDING) };
            let anisotropy = unit.state(gl, TEXTURE_MAX_ANISOTROPY)[0];
            visit(unit, anisotropy);
        }
        gl.active_texture(active);
    }

    pub fn most_anisotropy(&self, gl: &Gl) -> u8 {
        let mut most = 0;
        Self::each_unit(gl, self.program, &self.uniforms, |_, anisotropy| most = most.max(anisotropy as u8));
        most
    }

    /// Runs `calls` with no more anisotropy than that. The game's textures and sampler objects are not touched.
    pub fn limited<T>(&mut self, gl: &Gl, limit: u8, calls: impl FnOnce() -> T) -> T {
        let mut replaced = Vec::new();
        Self::each_unit(gl, self.program, &self.uniforms, |unit, anisotropy| {
            if anisotropy <= limit.into() {
                return;
            }
            let is_desktop = !gl.support.es;
            let optional = [
                (TEXTURE_LOD_BIAS, is_desktop),
                (TEXTURE_BORDER_COLOR, is_desktop),
                (SRGB_DECODE, gl.has("EXT_texture_sRGB_decode")),
            ];
            let names = STATE.into_iter().chain(optional.into_iter().filter(|name| name.1).map(|name| name.0));
            let state =
                names.map(|name| (name, unit.state(gl, name))).chain([(TEXTURE_MAX_ANISOTROPY, [limit.into(); 4])]);
            let state = state.map(|(name, values)| (name, values.map(f32::to_bits))).collect();
            gl.bind_sampler(unit.index, *self.stand_ins.entry(state).or_insert_with_key(|state| create(gl, state)));
            replaced.push(unit);
        });
        let result = calls();
        replaced.iter().rev().for_each(|unit| gl.bind_sampler(unit.index, unit.sampler));
        result
    }

    pub fn delete(&self, gl: &Gl) {
        // SAFETY: it is given one name.
        self.stand_ins.values().for_each(|name| unsafe { gl.delete_samplers(1, name) });
    }
}

fn create(gl: &Gl, state: &[(u32, [u32; 4])]) -> u32 {
    // SAFETY: there is room for one name, and no part of the state has more than four values.
    unsafe {
        let sampler = read(|name| gl.gen_samplers(1, name));
        state.iter().for_each(|(name, bits)| gl.sampler_floats(sampler, *name, bits.as_ptr().cast()));
        sampler
    }
}
