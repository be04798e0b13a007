//! Keeps fips's GL errors from the game, and the game's for the game.

use crate::gl::api::Gl;
use crate::loader::Address;

const LIST_INDEX: u32 = 0x0B33;
/// More flags than any driver has. A lost context may never run out of errors.
const MAX_FLAGS: usize = 8;

pub struct Errors {
    get_error: extern "C" fn() -> u32,
    /// An error of the game's that fips took from the driver, or 0.
    held: u32,
}

impl Errors {
    /// `None` where debug messages cannot be turned off.
    pub fn new(gl: &Gl) -> Option<Self> {
        // SAFETY: the function of this name has this signature, and null becomes `None`.
        let get_error =
            unsafe { std::mem::transmute::<Address, Option<extern "C" fn() -> u32>>((gl.loader)(c"glGetError")) }?;
        (gl.support.debug_output || !gl.has("ARB_debug_output")).then_some(Self { get_error, held: 0 })
    }

    /// Makes calls that leave no error and no debug message. Returns also whether any of them failed.
    pub fn unseen<T>(&mut self, gl: &Gl, calls: impl FnOnce() -> T) -> (T, bool) {
        let earlier = self.take();
        if self.held == 0 {
            self.held = earlier;
        }
        let was_reporting = gl.support.debug_output && gl.is_enabled(glow::DEBUG_OUTPUT) != 0;
        if was_reporting {
            gl.disable(glow::DEBUG_OUTPUT);
        }
        let result = calls();
        if was_reporting {
            gl.enable(glow::DEBUG_OUTPUT);
        }
        (result, self.take() != 0)
    }

    pub fn take_held(&mut self) -> Option<u32> {
        Some(std::mem::take(&mut self.held)).filter(|&error| error != 0)
    }

    /// Clears the driver's errors, and returns the first.
    fn take(&self) -> u32 {
        let errors = std::iter::repeat_with(|| (self.get_error)()).take(MAX_FLAGS).take_while(|&error| error != 0);
        errors.reduce(|first, _| first).unwrap_or(0)
    }
}

/// A display list that is being compiled would record the switching of debug output.
pub fn can_hide(gl: &Gl) -> bool {
    !gl.support.legacy || gl.integer(LIST_INDEX) == 0
}
