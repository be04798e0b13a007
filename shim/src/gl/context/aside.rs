//! Frames that are set aside, for pictures or for experiments.

use super::Context;
use crate::core::program::Program;
use crate::gl::experiments::NextCall;
use crate::gl::work::Work;
use crate::wire::{Role, ScopeKey};

impl Context {
    /// The rest of [`Self::begin_work`], in such a frame.
    #[inline(never)]
    pub(super) fn begin_aside(&mut self, work: Work, name: &'static str, (program, scope): (Program, ScopeKey)) {
        self.plain_draws.end();
        if self.frames.role == Role::Picture {
            let draws = work.is_draw() || matches!(work, Work::List(_));
            // A list would record fips's calls.
            if let Some(pictures) = self.pictures.as_mut().filter(|_| !self.lists.is_compiling()) {
                pictures.begin_call(&self.gl, draws.then_some(program.key));
            }
            return;
        }
        let obstacle = match () {
            () if self.programs.is_capturing => Some("the game keeps its vertices, by transform feedback"),
            () if self.game_queries.count_work() => Some("the game counts its work with a query"),
            () if self.lists.is_compiling() => Some("it draws into a display list"),
            () => None,
        };
        let call = NextCall { work, program: program.key, name: self.programs.name_in_use(), obstacle };
        match self.experiments.begin_call(&self.gl, call) {
            Some(timing) => {
                self.closes_after_call = timing.stands_alone;
                self.measure(work, name, (program, scope), true, timing.must_count);
            }
            None => self.close_span(),
        }
    }

    #[inline]
    pub fn skips_call(&self) -> bool {
        self.experiments.skips_call()
    }

    /// Follows [`Self::end_work`], for a call that can be made `again`.
    pub fn end_experiment(&mut self, again: &dyn Fn()) {
        if std::mem::take(&mut self.closes_after_call) {
            self.close_span();
        }
        self.experiments.end_call(&self.gl, again);
    }

    /// Comes before the game turns to another target, or may be done with this one.
    pub(super) fn finish_pictures(&mut self) {
        if let Some(pictures) = self.pictures.as_mut().filter(|_| self.frames.role == Role::Picture)
            && !self.lists.is_compiling()
        {
            pictures.leave_target(&self.gl);
        }
    }

    /// Comes before the next frame gets its role.
    pub(super) fn send_and_choose_pictures(&mut self) {
        let Some(pictures) = &mut self.pictures else { return };
        if self.frames.role == Role::Picture {
            pictures.end_picture_frame(self.sink);
        } else if pictures.choose(self.sink) {
            self.frames.ask_for_picture();
        }
    }
}
