//! The size and format of each window that a context presents to.
//!
//! Only the game's display connection could tell a size at once, and fips never uses that. Reading pixels tells it too,
//! but waits for the GPU. So fips looks when the viewport has changed, and ever more seldom while the size has not.

use crate::gl::api::Gl;
use crate::gl::surface::window_size;
use crate::wire::Nanos;

const MAX_WINDOWS: usize = 8;
const MIN_WAIT: Nanos = Nanos::from_millis(250);
const MAX_WAIT: Nanos = Nanos::from_millis(4_000);

#[derive(Clone, Copy)]
pub struct Window {
    pub size: [u32; 2],
    pub buffer: u32,
    /// For a copy of its pixels, and for the panel.
    pub format: u32,
    pub panel_format: u32,
}

struct Known {
    surface: usize,
    window: Window,
    /// `None` while the size may still be changing: buffers can follow the viewport a frame late.
    viewport: Option<[i32; 4]>,
    looked: Nanos,
    wait: Nanos,
}

#[derive(Default)]
pub struct Windows(Vec<Known>);

impl Windows {
    /// `None` if it is time to look.
    pub fn known(&self, gl: &Gl, surface: usize) -> Option<Window> {
        let known = self.0.iter().find(|known| known.surface == surface)?;
        let is_same = || known.viewport == Some(gl.integers(glow::VIEWPORT));
        (Nanos::now() - known.looked < known.wait || is_same()).then_some(known.window)
    }

    /// The window must be the bound framebuffer.
    pub fn look(&mut self, gl: &Gl, surface: usize) -> Window {
        let window = Window::of(gl);
        let before = self.0.extract_if(.., |known| known.surface == surface).next();
        let settled = before.filter(|before| before.window.size == window.size);
        let wait = settled.as_ref().map_or(MIN_WAIT, |before| MAX_WAIT.min(before.wait + before.wait));
        let viewport = settled.map(|_| gl.integers(glow::VIEWPORT));
        self.0.truncate(MAX_WINDOWS - 1);
        self.0.insert(0, Known { surface, window, viewport, looked: Nanos::now(), wait });
        window
    }
}

impl Window {
    fn of(gl: &Gl) -> Self {
        use glow::*;
        let support = gl.support;
        let buffer = match if support.es { BACK } else { gl.integer(DRAW_BUFFER) } {
            NONE | FRONT_AND_BACK => BACK,
            buffer => buffer,
        };
        let bits = match support.legacy || support.es {
            true => gl.integer(RED_BITS),
            false => gl.attachment(FRAMEBUFFER, FRONT_LEFT, FRAMEBUFFER_ATTACHMENT_RED_SIZE),
        };
        // OpenGL ES copies only between like formats, and always encodes what is drawn to an sRGB window.
        let is_srgb = || {
            support.several_targets && gl.attachment(FRAMEBUFFER, BACK, FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == SRGB
        };
        let has_alpha = || usize::from(gl.integer(ALPHA_BITS) > 0);
        let (format, panel_format) = match () {
            () if !support.es => (if bits > 8 { RGBA16 } else { RGBA8 }, RGBA8),
            () if is_srgb() => ([SRGB8, SRGB8_ALPHA8][has_alpha()], SRGB8_ALPHA8),
            () if bits == 10 && support.several_targets && has_alpha() == 1 => (RGB10_A2, RGBA),
            () => ([RGB, RGBA][has_alpha()], RGBA),
        };
        Self { size: window_size(gl, buffer), buffer, format, panel_format }
    }
}
