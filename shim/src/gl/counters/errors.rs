//! Keeps fips's GL errors from the game, and the game's for the game.

use crate::gl::api::Gl;
use crate::gl::current::with_context;
use crate::gl::hook::{Call, Hook};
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
        was_reporting.then(|| gl.disable(glow::DEBUG_OUTPUT));
        let result = calls();
        was_reporting.then(|| gl.enable(glow::DEBUG_OUTPUT));
        (result, self.take() != 0)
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

pub struct GetsError;

impl Hook<u32> for GetsError {
    #[inline(always)]
    fn run(self, Call { real, .. }: Call<impl Fn() -> u32 + Copy>) -> u32 {
        with_context(real, |context| {
            let (latest, may_ask) = (real(), context.may_call_gl());
            // GL keeps only the first error, so one that came after a held one would never have been recorded.
            match &mut context.timer.monitors {
                Some(monitors) if may_ask && monitors.errors.held != 0 => std::mem::take(&mut monitors.errors.held),
                _ => latest,
            }
        })
    }
}
