//! Copies a rectangle to and from the window.
//!
//! A blit depends on almost none of the game's state. But OpenGL ES 2 has none, and ES 3 has none into a multisampled
//! window, so ES draws a [`Quad`].

use super::image::Image;
use super::quad::Quad;
use crate::gl::api::Gl;
use crate::gl::surface::bound_framebuffer;

/// In pixels, from the bottom left.
#[derive(Clone, Copy)]
pub struct Rectangle {
    pub origin: [u32; 2],
    pub size: [u32; 2],
}

pub struct Copier {
    /// The last one, which games seldom use.
    unit: u32,
    quad: Option<Quad>,
}

impl Copier {
    /// Why nothing can be copied now.
    pub fn obstacle(gl: &Gl) -> Option<&'static str> {
        match gl.support.es {
            true if gl.support.glsl => Quad::obstacle(gl),
            false if gl.support.several_targets && gl.support.glsl => None,
            _ => Some("it needs OpenGL 2 with ARB_framebuffer_object, or OpenGL ES 2, and the game's context is older"),
        }
    }

    pub fn new(gl: &Gl) -> Self {
        let unit = gl.integer(glow::MAX_COMBINED_TEXTURE_IMAGE_UNITS).clamp(1, 32) - 1;
        Self { unit, quad: gl.support.es.then(|| Quad::new(gl)) }
    }

    /// Runs `calls` with the window bound, and with a texture unit to use.
    pub fn with_state(&self, gl: &Gl, calls: impl FnOnce()) {
        let support = gl.support;
        let (drawn, active) = (bound_framebuffer(gl), gl.integer(glow::ACTIVE_TEXTURE));
        let read = support.several_targets.then(|| gl.integer(glow::READ_FRAMEBUFFER_BINDING));
        gl.bind_framebuffer(glow::FRAMEBUFFER, 0);
        gl.active_texture(glow::TEXTURE0 + self.unit);
        let texture = gl.integer(glow::TEXTURE_BINDING_2D);
        // A blit then copies sRGB bytes as they are. A quad samples them decoded, and must encode them again.
        let srgb = support.srgb_switch.then_some((glow::FRAMEBUFFER_SRGB, support.es));
        let discard = support.discard.then_some((glow::RASTERIZER_DISCARD, false));

        gl.with_switches(srgb.into_iter().chain(discard), || gl.without_scissor(calls));

        gl.bind_texture(glow::TEXTURE_2D, texture);
        gl.active_texture(active);
        gl.bind_framebuffer(glow::FRAMEBUFFER, drawn);
        read.inspect(|&framebuffer| gl.bind_framebuffer(glow::READ_FRAMEBUFFER, framebuffer));
    }

    /// Reads must be coming from the window.
    pub fn save(&self, gl: &Gl, image: &mut Image, format: u32, from: Rectangle) {
        image.bind(gl);
        if gl.support.es {
            let ([x, y], [width, height]) = (from.origin.map(|at| at as i32), from.size.map(|side| side as i32));
            return gl.copy_to_texture(glow::TEXTURE_2D, 0, format, x, y, width, height, 0);
        }
        image.fill(gl, format, from.size, None);
        gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, image.framebuffer);
        blit(gl, from.origin, [0; 2], from.size);
        gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, 0);
    }

    pub fn draw(&self, gl: &Gl, image: &Image, buffer: u32, to: Rectangle) {
        if !image.try_binding(gl) {
            return;
        }
        if let Some(quad) = &self.quad {
            return quad.draw(gl, self.unit, to.origin, to.size);
        }
        let games = Some(gl.integer(glow::DRAW_BUFFER)).filter(|&games| games != buffer);
        games.inspect(|_| gl.draw_buffer(buffer));
        gl.bind_framebuffer(glow::READ_FRAMEBUFFER, image.framebuffer);
        blit(gl, [0; 2], to.origin, to.size);
        games.inspect(|&games| gl.draw_buffer(games));
    }
}

fn blit(gl: &Gl, from: [u32; 2], to: [u32; 2], size: [u32; 2]) {
    let corners = |[x, y]: [u32; 2]| [x, y, x + size[0], y + size[1]].map(|at| at as i32);
    let ([x0, y0, x1, y1], [to_x0, to_y0, to_x1, to_y1]) = (corners(from), corners(to));
    gl.blit(x0, y0, x1, y1, to_x0, to_y0, to_x1, to_y1, glow::COLOR_BUFFER_BIT, glow::NEAREST);
}
