//! Keeps fips's GL errors from the game, and the game's for the game.

use std::sync::atomic::Ordering::Relaxed;

use super::api::Gl;

const LIST_INDEX: u32 = 0x0B33;
/// More flags than any driver has. A lost context may never run out of errors.
const MAX_FLAGS: usize = 8;

impl Gl {
    /// Without KHR_debug, debug messages cannot be turned off.
    pub fn can_hide_messages(&self) -> bool {
        self.support.debug_output || !self.has("ARB_debug_output")
    }

    /// A display list that is being compiled would record the switching of debug output.
    pub fn can_hide_now(&self) -> bool {
        !self.support.legacy || self.integer(LIST_INDEX) == 0
    }

    /// Makes calls that leave no error and no debug message. Returns also whether any of them failed.
    pub fn unseen<T>(&self, calls: impl FnOnce() -> T) -> (T, bool) {
        let _ = self.held_error.compare_exchange(0, self.take_error(), Relaxed, Relaxed);
        let was_reporting = self.stop_messages();
        let result = calls();
        self.resume_messages(was_reporting);
        (result, self.take_error() != 0)
    }

    /// Returns whether they were on.
    pub fn stop_messages(&self) -> bool {
        let was_reporting = self.support.debug_output && self.is_enabled(glow::DEBUG_OUTPUT) != 0;
        if was_reporting {
            self.disable(glow::DEBUG_OUTPUT);
        }
        was_reporting
    }

    pub fn resume_messages(&self, was_reporting: bool) {
        if was_reporting {
            self.enable(glow::DEBUG_OUTPUT);
        }
    }

    /// An error of the game's that fips took from the driver.
    #[inline(always)]
    pub fn take_held_error(&self) -> Option<u32> {
        let error = Some(self.held_error.load(Relaxed)).filter(|&error| error != 0)?;
        self.held_error.store(0, Relaxed);
        Some(error)
    }

    /// Clears the driver's errors, and returns the first. Inside [`Self::unseen`] they are all fips's.
    pub fn take_error(&self) -> u32 {
        let errors = std::iter::repeat_with(|| self.get_error()).take(MAX_FLAGS).take_while(|&error| error != 0);
        errors.reduce(|first, _| first).unwrap_or(0)
    }
}
