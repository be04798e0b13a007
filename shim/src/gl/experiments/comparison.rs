//! Draws a program and its variant into two images of fips's own, and finds how they differ.

use crate::gl::api::{Gl, read};
use crate::gl::surface::{Scratch, Surface};
use crate::wire::experiments::Difference;
use crate::wire::pictures::Values;

/// No colour is changed by every kind of blending, but a middling one is by most.
const BACKGROUND: [f32; 3] = [0.4, 0.6, 0.2];
const STEP: f32 = 1.0 / 255.0;

/// They have no depth or stencil, so those tests pass.
pub struct Comparison {
    pub original: Scratch,
    pub variant: Scratch,
}

impl Comparison {
    /// `None` unless the next draw writes colours.
    pub fn new(gl: &Gl) -> Option<Self> {
        let target = Surface::of_next_draw(gl).filter(|_| gl.support.framebuffers)?;
        let format = match target.values {
            Values::Bytes => glow::RGBA8,
            Values::Floats => glow::RGBA16F,
            Values::Signed | Values::Unsigned | Values::Depth => return None,
        };
        let original = Scratch::new(gl, &target, format)?;
        let Some(variant) = Scratch::new(gl, &target, format) else {
            original.delete(gl);
            return None;
        };
        [&original, &variant].iter().for_each(|scratch| scratch.bound(gl, || gl.without_scissor(|| clear(gl))));
        Some(Self { original, variant })
    }

    pub fn finish(self, gl: &Gl) -> Difference {
        let (surface, mut originals) = (self.original.surface, Vec::new());
        self.original.read_and_delete(gl, &mut |pixel| originals.push(surface.colour(pixel)));
        let (mut difference, mut originals) = (Difference::default(), originals.into_iter());
        self.variant.read_and_delete(gl, &mut |pixel| {
            let (original, variant) = (originals.next().unwrap_or_default(), surface.colour(pixel));
            if distance(original, BACKGROUND).max(distance(variant, BACKGROUND)) > STEP / 2.0 {
                let distance = distance(original, variant);
                difference.pixels += 1;
                difference.changed += u64::from(distance > 1.5 * STEP);
                difference.sum += f64::from(distance);
                difference.max = difference.max.max(distance.into());
            }
        });
        difference
    }
}

/// Above white, it is in parts of the brighter value.
fn distance(a: [f32; 3], b: [f32; 3]) -> f32 {
    let of = |(a, b): (f32, f32)| {
        if a.to_bits() == b.to_bits() { 0.0 } else { ((a - b).abs() / a.max(b).max(1.0)).min(1.0) }
    };
    a.into_iter().zip(b).map(of).fold(0.0, f32::max)
}

fn clear(gl: &Gl) {
    // SAFETY: a colour has four values.
    let colour = read(|values: *mut [f32; 4]| unsafe { gl.get_float(glow::COLOR_CLEAR_VALUE, values.cast()) });
    let mask = gl.integers(glow::COLOR_WRITEMASK).map(|is_on| is_on as u8);
    let set = |[red, green, blue, alpha]: [f32; 4], mask: [u8; 4]| {
        gl.clear_colour(red, green, blue, alpha);
        let [red, green, blue, alpha] = mask;
        if gl.support.indexed_masks {
            gl.colour_mask_at(0, red, green, blue, alpha)
        } else {
            gl.colour_mask(red, green, blue, alpha)
        }
    };
    set([BACKGROUND[0], BACKGROUND[1], BACKGROUND[2], 1.0], [1; 4]);
    gl.clear(glow::COLOR_BUFFER_BIT);
    set(colour, mask);
}
