//! Draws a program and its variant into two copies of its target, and reads them when it turns to another.
//!
//! The copies have the game's depth and stencil, so only what the game would draw is compared.

use super::target::TargetCopies;
use super::{Copied, Refused, layers};
use crate::core::comparing::{BACKGROUND, Comparer, Images};
use crate::gl::api::{Gl, read};
use crate::gl::surface::{Surface, attached, bound_framebuffer, draw_buffers};
use crate::wire::ProgramKey;
use crate::wire::experiments::TrialKey;
use crate::wire::pictures::Values;

#[derive(Default)]
pub struct Comparison {
    /// For the program, and for the variant.
    pub sides: [TargetCopies; 2],
    open: Option<Pass>,
    pub comparer: Comparer,
}

/// One trial's draws to one target.
struct Pass {
    identity: Identity,
    /// With the colour that each was cleared to. The copies are alike, so these serve for both.
    images: Vec<(Surface, [f32; 4])>,
}

#[derive(PartialEq)]
struct Identity {
    trial: TrialKey,
    /// The first image of the game's framebuffer. A window has none.
    target: Option<[u32; 2]>,
    copies: [u32; 2],
}

impl Comparison {
    /// Comes before the two extra draws.
    pub(super) fn prepare(&mut self, gl: &Gl, trial: TrialKey, program: ProgramKey, copied: &Copied) -> Refused {
        let original = bound_framebuffer(gl);
        if layers::is_layered(gl, original) {
            return Err("it draws to layers, which fips cannot compare");
        }
        let mut copies = [0; 2];
        for (side, copy) in self.sides.iter_mut().zip(&mut copies) {
            side.bound(gl, program, copied, &mut || {
                *copy = bound_framebuffer(gl);
                Ok(())
            })?;
        }
        let first = draw_buffers(gl, original).first().copied().filter(|_| original != 0);
        let identity = Identity { trial, target: first.and_then(|point| attached(gl, point)), copies };
        if self.open.as_ref().is_some_and(|pass| pass.identity == identity) {
            return Ok(());
        }
        self.close(gl);
        let size = self.sides[0].size().unwrap_or_default();
        let surfaces = with_bound(gl, copies[0], || Surface::colour_images(gl, size));
        if surfaces.iter().any(|surface| !matches!(surface.values, Values::Bytes | Values::Floats)) {
            return Err("it draws integers, which fips cannot compare");
        }
        copies.into_iter().for_each(|copy| with_bound(gl, copy, || gl.without_scissor(|| clear(gl))));
        let with_background = |surface: Surface| {
            let mut corner = surface;
            corner.size = [1, 1];
            (surface, pixels(gl, copies[0], &corner).pop().unwrap_or(BACKGROUND))
        };
        self.open = Some(Pass { identity, images: surfaces.into_iter().map(with_background).collect() });
        Ok(())
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Returns the trial whose images it has read.
    pub fn close(&mut self, gl: &Gl) -> Option<TrialKey> {
        let Pass { identity, images } = self.open.take()?;
        for (surface, background) in images {
            let sides = identity.copies.map(|copy| pixels(gl, copy, &surface));
            let images = Images {
                width: surface.size[0] as usize,
                is_linear: surface.values == Values::Floats,
                is_screen: identity.target.is_none(),
                background,
                sides: [&sides[0], &sides[1]],
            };
            self.comparer.add(identity.trial, images);
        }
        Some(identity.trial)
    }
}

fn with_bound<T>(gl: &Gl, framebuffer: u32, calls: impl FnOnce() -> T) -> T {
    let bound = bound_framebuffer(gl);
    gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, framebuffer);
    let result = calls();
    gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, bound);
    result
}

/// Row by row from the top.
fn pixels(gl: &Gl, framebuffer: u32, surface: &Surface) -> Vec<[f32; 4]> {
    let mut pixels = Vec::with_capacity((surface.size[0] * surface.size[1]) as usize);
    with_bound(gl, framebuffer, || surface.read(gl, &mut |pixel| pixels.push(surface.colour(pixel))));
    pixels.reverse();
    pixels.chunks_mut(surface.size[0] as usize).for_each(<[_]>::reverse);
    pixels
}

/// Every colour image, whatever the game's masks.
fn clear(gl: &Gl) {
    // SAFETY: a colour has four values.
    let colour = read(|values: *mut [f32; 4]| unsafe { gl.get_float(glow::COLOR_CLEAR_VALUE, values.cast()) });
    let mask_at = |index| {
        // SAFETY: so has a mask.
        read(|values: *mut [i32; 4]| unsafe { gl.get_integer_at(glow::COLOR_WRITEMASK, index, values.cast()) })
    };
    let masks = match gl.support.indexed_masks {
        true => (0..gl.integer(glow::MAX_DRAW_BUFFERS)).map(mask_at).collect(),
        false => vec![gl.integers(glow::COLOR_WRITEMASK)],
    };
    let set_colour = |[red, green, blue, alpha]: [f32; 4]| gl.clear_colour(red, green, blue, alpha);
    set_colour(BACKGROUND);
    gl.colour_mask(1, 1, 1, 1);
    gl.clear(glow::COLOR_BUFFER_BIT);
    set_colour(colour);
    for (index, [red, green, blue, alpha]) in (0..).zip(masks.into_iter().map(|mask| mask.map(|is_on| is_on as u8))) {
        if gl.support.indexed_masks {
            gl.colour_mask_at(index, red, green, blue, alpha)
        } else {
            gl.colour_mask(red, green, blue, alpha)
        }
    }
}
