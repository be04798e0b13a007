//! The moments at which the overlay's panel goes on the window, and comes off it.

use super::Context;
use crate::gl::overlay::Touch;
use crate::gl::work::Work;
use crate::wire::{Builtin, Nanos};

impl Context {
    fn panel_obstacle(&self) -> Option<&'static str> {
        match () {
            () if !self.game_queries.is_empty() => {
                Some("the game presents inside a query, which would count the panel")
            }
            () if self.lists.is_compiling() => Some("the game presents while it compiles a display list"),
            () => None,
        }
    }

    /// Comes before a present. Returns the time that it took, which is not the present's.
    pub(super) fn put_panel_on(&mut self, surface: usize) -> Nanos {
        let obstacle = self.panel_obstacle();
        let took = self.overlay.as_mut().map(|overlay| overlay.cover(&self.gl, surface, obstacle)).unwrap_or_default();
        self.frames.add_panel(took);
        took
    }

    /// Comes before each call that is counted by itself, as the first to each target is.
    pub(super) fn keep_panel_from(&mut self, work: Work, name: &str) {
        use Builtin::*;
        if matches!(work, Work::Operation(ReadPixels | TextureCopy | Blit | CopyPixels | Accumulation)) {
            self.take_panel_off(Touch::MayRead);
        }
        // A call that names its framebuffer may name the window.
        let may_write = self.targets.bound() == 0 || matches!(work, Work::Operation(_)) && name.contains("Named");
        if work.uses_framebuffer() && may_write {
            self.take_panel_off(Touch::Writes);
        }
    }

    pub(super) fn take_panel_off(&mut self, touch: Touch) {
        let obstacle = self.panel_obstacle();
        if let Some(overlay) = self.overlay.as_mut().filter(|overlay| overlay.is_covering(touch)) {
            self.timer.close_span(&self.gl);
            let start = Nanos::now();
            let took = overlay.uncover(&self.gl, touch, obstacle);
            self.frames.add_panel(took);
            self.note_buffer_wait(start + took);
        }
    }

    pub fn note_clear(&mut self, mask: u32) {
        if let Some(overlay) =
            self.overlay.as_mut().filter(|_| mask & glow::COLOR_BUFFER_BIT != 0 && !self.lists.is_compiling())
        {
            overlay.note_clear(&self.gl);
        }
    }

    /// The context is about to be released, or given another surface.
    pub(super) fn leave_window(&mut self) {
        self.take_panel_off(Touch::Writes);
        self.overlay.iter_mut().for_each(|overlay| overlay.forget_covering());
    }
}
