//! A texture of fips's, which it gives up if the game takes its name.
//!
//! Older games bind names that they never generated. So between uses the texture has filters that no game pairs, and
//! one that is found with others is left to the game.

use glow::{TEXTURE_2D, TEXTURE_MAG_FILTER, TEXTURE_MIN_FILTER, TEXTURE_WRAP_S, TEXTURE_WRAP_T};

use crate::gl::api::{Gl, read};
use crate::gl::surface::{Transfer, tightly};

/// Each parameter, with its value at rest and in a draw. All but the first rest at their defaults.
const PARAMETERS: [(u32, [u32; 2]); 4] = [
    (TEXTURE_MIN_FILTER, [glow::NEAREST_MIPMAP_NEAREST, glow::NEAREST]),
    (TEXTURE_MAG_FILTER, [glow::LINEAR, glow::NEAREST]),
    (TEXTURE_WRAP_S, [glow::REPEAT, glow::CLAMP_TO_EDGE]),
    (TEXTURE_WRAP_T, [glow::REPEAT, glow::CLAMP_TO_EDGE]),
];

#[derive(Default)]
pub struct Image {
    texture: u32,
    /// Outside OpenGL ES, it has the texture attached.
    pub framebuffer: u32,
    storage: Option<(u32, [u32; 2])>,
}

impl Image {
    /// Binds its texture, and returns true, if that is still fips's.
    pub fn try_binding(&self, gl: &Gl) -> bool {
        // SAFETY: each parameter has one value.
        let parameter = |name| read(|value| unsafe { gl.get_texture_parameter(TEXTURE_2D, name, value) }) as u32;
        gl.is_texture(self.texture) != 0 && {
            gl.bind_texture(TEXTURE_2D, self.texture);
            PARAMETERS[..2].iter().all(|&(name, [at_rest, _])| parameter(name) == at_rest)
        }
    }

    /// Returns false if it had to make a new texture, which is empty.
    pub fn bind(&mut self, gl: &Gl) -> bool {
        if self.try_binding(gl) {
            return true;
        }
        // SAFETY: there is room for one name.
        (self.texture, self.storage) = (read(|name| unsafe { gl.gen_textures(1, name) }), None);
        gl.bind_texture(TEXTURE_2D, self.texture);
        set_parameters(gl, false);
        false
    }

    /// It must be bound. With no `pixels`, it only makes sure of the format and size.
    pub fn fill(&mut self, gl: &Gl, format: u32, size: [u32; 2], pixels: Option<&[u8]>) {
        let is_new = self.storage.replace((format, size)) != Some((format, size));
        if !is_new && pixels.is_none() {
            return;
        }
        let ([width, height], bytes) = (size.map(|side| side as i32), pixels.map_or(std::ptr::null(), <[u8]>::as_ptr));
        assert!(pixels.is_none_or(|pixels| pixels.len() == 4 * (width * height) as usize));
        // SAFETY: there are that many pixels, and they are read tightly packed from memory.
        tightly(gl, Transfer::Unpack, || unsafe {
            gl.texture_image(TEXTURE_2D, 0, format as i32, width, height, 0, glow::RGBA, glow::UNSIGNED_BYTE, bytes)
        });
        if is_new && !gl.support.es {
            if self.framebuffer == 0 {
                // SAFETY: there is room for one name.
                self.framebuffer = read(|name| unsafe { gl.gen_framebuffers(1, name) });
            }
            gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, self.framebuffer);
            gl.attach_texture(glow::DRAW_FRAMEBUFFER, glow::COLOR_ATTACHMENT0, TEXTURE_2D, self.texture, 0);
            gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, 0);
        }
    }
}

/// Of the bound texture.
pub fn set_parameters(gl: &Gl, is_for_draw: bool) {
    for (name, values) in PARAMETERS {
        gl.texture_parameter(TEXTURE_2D, name, values[usize::from(is_for_draw)] as i32);
    }
}
