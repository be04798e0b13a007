//! Keeps a draw from making fragments, and puts the game's state back afterwards.

use super::api::Gl;

/// The state that was changed.
pub enum NoFragments {
    Discard {
        was_on: bool,
    },
    /// Each viewport's test and box.
    Scissors(Vec<(bool, [i32; 4])>),
}

impl NoFragments {
    pub fn by_discard(gl: &Gl) -> Self {
        let was_on = gl.is_enabled(glow::RASTERIZER_DISCARD) != 0;
        gl.enable(glow::RASTERIZER_DISCARD);
        Self::Discard { was_on }
    }

    pub fn by_empty_scissor(gl: &Gl) -> Self {
        let has_arrays = gl.support.viewport_arrays;
        let read = |index| {
            let mut scissor = [0; 4];
            // SAFETY: a scissor box has four values.
            let is_on = unsafe {
                if has_arrays {
                    gl.get_integer_at(glow::SCISSOR_BOX, index, scissor.as_mut_ptr());
                    gl.is_enabled_at(glow::SCISSOR_TEST, index)
                } else {
                    gl.get_integer(glow::SCISSOR_BOX, scissor.as_mut_ptr());
                    gl.is_enabled(glow::SCISSOR_TEST)
                }
            };
            (is_on != 0, scissor)
        };
        let saved = (0..if has_arrays { gl.integer(glow::MAX_VIEWPORTS) } else { 1 }).map(read).collect();
        // These two set every viewport's.
        gl.enable(glow::SCISSOR_TEST);
        gl.scissor(0, 0, 0, 0);
        Self::Scissors(saved)
    }

    pub fn restore(self, gl: &Gl) {
        match self {
            Self::Discard { was_on: true } => {}
            Self::Discard { was_on: false } => gl.disable(glow::RASTERIZER_DISCARD),
            Self::Scissors(saved) => {
                gl.disable(glow::SCISSOR_TEST);
                for (index, (was_on, [x, y, width, height])) in (0..).zip(saved) {
                    match (gl.support.viewport_arrays, was_on) {
                        (true, true) => gl.enable_at(glow::SCISSOR_TEST, index),
                        (false, true) => gl.enable(glow::SCISSOR_TEST),
                        (_, false) => {}
                    }
                    if gl.support.viewport_arrays {
                        gl.scissor_at(index, x, y, width, height);
                    } else {
                        gl.scissor(x, y, width, height);
                    }
                }
            }
        }
    }
}
