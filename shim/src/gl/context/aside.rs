//! Frames that are set aside, for pictures or for experiments.

use super::Context;
use crate::core::program::Program;
use crate::gl::experiments::{Experiments, NextCall};
use crate::gl::work::Work;
use crate::wire::{Role, ScopeKey};

impl Context {
    /// The rest of [`Self::begin_work`], in such a frame.
    #[inline(never)]
    pub(super) fn begin_aside(
        &mut self,
        work: Work,
        name: &'static str,
        (program, scope): (Program, ScopeKey),
        again: &dyn Fn(),
    ) {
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
        let Some(task) = self.experiments.task(&self.gl, call) else { return self.close_span() };
        let measure = |context: &mut Self, is_timed: bool| match is_timed {
            true => context.measure(work, name, (program, scope), true, task.step.pair == 0),
            false => context.close_span(),
        };
        let part = |context: &mut Self| task.stands_alone.then(|| context.close_span());
        if task.has_extra {
            part(self);
            // They are taken out, as timing the call needs the rest of the context.
            let mut experiments = std::mem::replace(&mut self.experiments, Experiments::new(self.sink));
            experiments.make_extra_call(&self.gl.clone(), call, task.step, &mut || {
                measure(self, task.times_extra);
                again();
                self.timer.end_call(&self.gl, None);
                part(self);
            });
            self.experiments = experiments;
        }
        measure(self, task.times_own);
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
        let is_wanted = if self.frames.role == Role::Picture {
            pictures.end_picture_frame(self.sink)
        } else {
            pictures.wishes.choose(self.sink)
        };
        if is_wanted {
            self.frames.ask_for_picture();
        }
    }
}
