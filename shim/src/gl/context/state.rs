//! The game's changes of state, each passed to the parts that it concerns.

use super::Context;
use crate::gl::arguments::Text;
use crate::gl::lists::{CalledLists, Step, work_of};
use crate::gl::monitors::Space;
use crate::gl::overlay::Touch;
use crate::gl::programs::Programs;
use crate::gl::targets::Image;
use crate::gl::timing::is_shared_target;
use crate::wire::ScopeKey;

/// A call of display lists that is under way.
#[derive(Default)]
pub struct ListCall {
    steps: Vec<Step>,
    is_timed: bool,
}

/// Programs.
impl Context {
    /// For any change that can alter what the next draw runs.
    pub fn change_programs(&mut self, change: impl FnOnce(&mut Programs)) {
        self.interrupt();
        change(&mut self.programs);
        self.send_compile_time();
    }

    pub fn awaits_compiles(&self) -> bool {
        self.programs.awaits_compiles()
    }

    /// Comes before the game uses another program. Asking waits for a threaded driver, so times are not disturbed for it.
    pub fn leave_program(&mut self) {
        if self.timer.purpose.counts {
            self.look_for_unseen_work();
        }
    }

    pub fn use_program(&mut self, name: u32) {
        if self.lists.executes(Step::Use(name)) {
            self.change_programs(|programs| programs.use_program(name));
        }
    }

    /// [`Self::use_program`] in a context that only counts, and so compiles no list. `None`, with nothing changed,
    /// where more is needed.
    #[inline(always)]
    pub fn try_switching_program(&mut self, name: u32) -> Option<()> {
        if !self.may_call_gl() {
            return None;
        }
        self.programs.try_using(
            name,
            #[inline(always)]
            |program| if self.watch.is_due(program) { None } else { self.plain_draws.try_switch(program) },
        )
    }

    pub fn change_assembly(&mut self, target: u32, change: impl FnOnce(&mut Programs)) {
        if self.programs.supports_assembly(target) && self.lists.executes(Step::Rebind) {
            self.change_programs(change);
        }
    }

    /// `glPopAttrib` can enable or disable assembly programs, but only in a game that has loaded some.
    pub fn restore_attributes(&mut self) {
        if self.programs.has_loaded_assembly() && self.lists.executes(Step::Rebind) {
            self.change_programs(Programs::forget_bindings);
        }
    }

    pub fn set_capturing(&mut self, is_capturing: bool) {
        // A list might begin a capture at any later time.
        if !self.lists.is_compiling() {
            self.programs.is_capturing = is_capturing;
        } else if is_capturing {
            self.programs.is_capturing = true;
            self.timer.stop_probing();
        }
    }
}

/// Display lists.
impl Context {
    pub fn begin_list(&mut self) {
        self.interrupt();
        self.lists.begin(&self.gl);
        self.memory.bindings.list_executes = self.lists.also_executes();
    }

    pub fn end_list(&mut self) {
        if self.lists.is_compiling() {
            self.lists.end();
            self.memory.bindings.list_executes = None;
            self.close_span();
        }
    }

    pub fn delete_lists(&mut self, first: u32, count: i32) {
        self.lists.delete(first, count);
    }

    pub fn begin_calling(&mut self, called: CalledLists, name: &'static str) -> ListCall {
        let may_call_gl = self.may_call_gl();
        if self.plain_draws.is_on() && !self.lists.has_active() {
            if may_call_gl {
                self.plain_draws.add();
            }
            return ListCall::default();
        }
        let Some(steps) = self.lists.call(called, may_call_gl.then_some(&self.gl)) else { return ListCall::default() };
        if !may_call_gl {
            return ListCall { steps, is_timed: false };
        }
        let has_queries = steps.iter().any(|step| matches!(step, Step::BeginQuery(..) | Step::EndQuery(..)));
        if has_queries {
            self.close_span();
        }
        let work = work_of(&steps, &mut self.programs);
        self.game_queries.list_has_some = has_queries;
        let is_timed = self.begin_work(work, name, &|| ());
        self.game_queries.list_has_some = false;
        ListCall { steps, is_timed }
    }

    pub fn end_calling(&mut self, call: ListCall) {
        let last_bracket = call.steps.iter().rfind(|step| matches!(step, Step::Begin | Step::End));
        let is_inside = last_bracket.map_or(self.open_vertices.is_some(), |&step| step == Step::Begin);
        let is_timed = call.is_timed || self.open_vertices == Some(true);
        self.open_vertices = is_inside.then_some(is_timed);
        if is_timed && !is_inside {
            self.end_work(None);
        }
        // A list being compiled has recorded the call itself, so it is not told of these.
        for step in call.steps {
            match step {
                Step::Use(_) | Step::Rebind => self.change_programs(Programs::forget_bindings),
                Step::BeginQuery(target, stream, name) if !is_inside => {
                    self.yield_query(name);
                    self.yield_target(target);
                    self.game_queries.begin(target, stream, name);
                }
                Step::EndQuery(target, stream) if !is_inside => {
                    self.yield_target(target);
                    self.game_queries.end(target, stream);
                }
                _ => {}
            }
        }
    }
}

/// Scopes and targets.
impl Context {
    pub fn push_scope(&mut self, name: Text) {
        let name = name.label();
        self.mark(name.as_bytes());
        self.interrupt();
        self.scopes.push(self.sink, ScopeKey::ROOT, &name);
    }

    pub fn pop_scope(&mut self) {
        self.interrupt();
        self.scopes.pop();
    }

    /// A driver may flush when its target changes.
    fn leave_target(&mut self) {
        self.interrupt();
        self.close_span();
        self.finish_pictures();
        self.experiments.leave_target();
    }

    pub fn bind_framebuffer(&mut self, framebuffer: u32) {
        if framebuffer != self.targets.bound() {
            self.leave_target();
            self.targets.bind(framebuffer);
        }
    }

    /// `None` is the bound framebuffer.
    pub fn attach(&mut self, framebuffer: Option<u32>, image: Image) {
        self.attach_views(framebuffer, image, 1);
    }

    pub fn attach_views(&mut self, framebuffer: Option<u32>, image: Image, views: i32) {
        self.leave_target();
        self.targets.attach(framebuffer, image, views > 1);
    }

    pub fn delete_framebuffers(&mut self, names: &[u32]) {
        self.targets.delete(names);
        if names.contains(&self.targets.bound()) {
            self.bind_framebuffer(0);
        }
    }
}

/// The game's own queries and monitors, to which fips's always yield.
impl Context {
    pub fn begin_query(&mut self, target: u32, stream: u32, name: u32) {
        self.yield_query(name);
        if self.lists.executes(Step::BeginQuery(target, stream, name)) {
            self.take_panel_off(Touch::Writes);
            self.yield_target(target);
            self.game_queries.begin(target, stream, name);
        }
    }

    pub fn end_query(&mut self, target: u32, stream: u32) {
        if self.lists.executes(Step::EndQuery(target, stream)) {
            self.yield_target(target);
            self.game_queries.end(target, stream);
        }
    }

    /// Ends fips's own query on a target that the game is about to use or ask about.
    pub fn yield_target(&mut self, target: u32) {
        if is_shared_target(target) {
            self.close_span();
        }
    }

    /// Older GL lets a game use a name that it never generated. If that is one of fips's, fips gives it up.
    pub fn yield_query(&mut self, name: u32) {
        if self.timer.queries.owns(name) {
            self.collect_all();
            self.timer.queries.delete_all(&self.gl);
        }
        if self.lists.is_compiling() {
            // The name comes into being only when the list is called.
            self.timer.queries.avoid(name);
        }
    }

    /// The game may wait for the result.
    pub fn read_query(&mut self, name: u32) {
        self.yield_query(name);
        self.close_span();
    }

    pub fn delete_queries(&mut self, names: &[u32]) {
        names.iter().for_each(|&name| self.yield_query(name));
        self.game_queries.delete(names);
    }

    pub fn take_disjoint_for_game(&mut self) -> bool {
        self.timer.take_disjoint_for_game(&self.gl)
    }

    /// The game is about to make or name a monitor, and must find none of fips's.
    pub fn yield_monitors(&mut self) {
        self.close_span();
        if self.timer.monitors.as_ref().is_some_and(|monitors| monitors.has_results_to_read()) {
            self.collect_all();
        }
        if let Some(monitors) = &mut self.timer.monitors {
            monitors.release();
        }
    }

    /// The game has made these monitors, or is about to delete them.
    pub fn note_monitors(&mut self, space: Space, names: &[u32], exist: bool) {
        self.yield_monitors();
        if let Some(monitors) = &mut self.timer.monitors {
            monitors.note_game_monitors(space, names, exist);
        }
    }

    #[inline(always)]
    pub fn take_held_error(&mut self) -> Option<u32> {
        if self.may_call_gl() { self.gl.take_held_error() } else { None }
    }
}
