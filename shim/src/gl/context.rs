//! One GL context: counts its calls, and opens and closes its spans.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::api::Gl;
use super::current::{DRAWS_NEST, Identity};
use super::frames::Frames;
use super::game_queries::GameQueries;
use super::lists::Compiling;
use super::plain_draws::PlainDraws;
use super::programs::{Bindings, Group, Target};
use super::scopes::Scopes;
use super::timing::{CallOptions, Timer};
use crate::record::{Builtin, ContextInfo, ContextKey, Method, Record};
use crate::recorder::{Recorder, Tally};

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// A draw of this kind of primitive, which does the same if it is made again.
    Draw(u32),
    OpaqueDraw,
    Dispatch,
    Operation(Builtin),
    /// A display list that binds what it draws with.
    List(Target),
}

pub struct Context {
    /// [`Context::interrupt`] turns this off.
    pub plain_draws: PlainDraws,
    /// Between `glBegin` and `glEnd`: whether that draw is timed.
    pub(super) open_vertices: Option<bool>,
    pub(super) compiling: Option<Compiling>,
    /// The thread or the process is ending, so there may be no later call at which to read results.
    pub is_ending: bool,
    pub recorder: &'static Recorder,
    pub key: ContextKey,
    pub identity: Identity,
    pub gl: Gl,
    pub(super) tally: Tally,
    pub(super) frames: Frames,
    pub programs: Bindings,
    pub(super) scopes: Scopes,
    pub(super) game_queries: GameQueries,
    pub timer: Timer,
}

/// Mapping a buffer waits for the draws that use it, unless the game has said that it need not.
pub fn map_may_wait(access: u32) -> bool {
    access & (glow::MAP_UNSYNCHRONIZED_BIT | glow::MAP_INVALIDATE_BUFFER_BIT) == 0
}

impl Context {
    pub fn new(recorder: &'static Recorder, gl: Gl, identity: Identity, group: Arc<Group>) -> Self {
        let key = recorder.next_context();
        let timer = Timer::new(recorder, &gl, key);
        recorder.log(format_args!(
            "context {}: {}, {}, {} clock",
            key.0,
            gl.renderer,
            gl.version,
            timer.method().name()
        ));
        recorder.send(&Record::Context(ContextInfo {
            key,
            api: if gl.support.es { "gles" } else { "gl" }.to_owned(),
            binding: identity.binding.name.to_owned(),
            vendor: gl.vendor.clone(),
            renderer: gl.renderer.clone(),
            version: gl.version.clone(),
            clock: timer.method(),
            counters: timer.counter_source().map(str::to_owned),
        }));
        Self {
            plain_draws: PlainDraws::new(),
            open_vertices: None,
            compiling: None,
            is_ending: false,
            recorder,
            key,
            identity,
            gl,
            tally: Tally::default(),
            frames: Frames::new(recorder, key),
            programs: Bindings::new(group),
            scopes: Scopes::default(),
            game_queries: GameQueries::default(),
            timer,
        }
    }

    #[inline(always)]
    pub fn may_call_gl(&self) -> bool {
        self.open_vertices.is_none()
    }

    fn count_plain_draws(&mut self) {
        if let Some((scope, draws)) = self.plain_draws.drain(|program, draws| self.tally.add_to_program(program, draws))
        {
            self.tally.add_to_scope(scope, draws);
        }
    }

    /// Has the next draw look again at its program, its scope and its frame.
    #[inline(always)]
    pub(super) fn interrupt(&mut self) {
        self.count_plain_draws();
        self.plain_draws.is_on = false;
    }

    /// Counts a call that is about to be made. Returns whether it is timed, and so needs [`Self::end_work`].
    pub fn begin_work(&mut self, work: Work, name: &'static str) -> bool {
        if self.compiling.as_mut().is_some_and(|list| !list.note_work(work)) {
            return false;
        }
        self.follow_lead();
        let target = match work {
            Work::Draw(_) | Work::OpaqueDraw => self.draw_target(),
            Work::Dispatch => self.dispatch_target(),
            Work::Operation(class) => class.into(),
            Work::List(target) => target,
        };
        let scope = self.scope_of(work);
        self.tally.add(target.key, scope, 1);
        if !self.frames.is_timed() {
            if matches!(work, Work::Draw(_) | Work::OpaqueDraw) && self.frames.presents && self.compiling.is_none() {
                self.count_plain_draws();
                self.plain_draws.begin(target.key, scope);
            }
            return false;
        }
        let timing = CallOptions {
            frame: self.frames.key,
            // A list would record fips's queries, or may hold the game's.
            avoids_queries: self.compiling.is_some() || self.game_queries.list_has_some,
            is_legacy: matches!(work, Work::OpaqueDraw | Work::List(_)),
        };
        self.timer.begin_call(&self.gl, &self.game_queries, (target, scope), name, timing);
        true
    }

    /// The call that `begin_work` did not time has returned.
    pub fn end_untimed_work(&mut self) {
        self.plain_draws.is_on &= !DRAWS_NEST.load(Relaxed);
    }

    /// `again` repeats the call, if it is a draw that may be repeated.
    pub fn end_work(&mut self, again: Option<&dyn Fn()>) {
        let is_unseen = !self.programs.is_capturing && self.game_queries.is_empty() && self.compiling.is_none();
        self.timer.end_call(&self.gl, again.filter(|_| is_unseen));
        if self.timer.has_backlog() {
            self.send_what_is_ready();
        }
    }

    pub fn begin_vertices(&mut self) {
        if self.gl.support.legacy && self.compiling.as_mut().is_none_or(|list| list.note_bracket(true)) {
            self.open_vertices = Some(if self.plain_draws.is_on {
                self.plain_draws.add();
                false
            } else {
                self.begin_work(Work::OpaqueDraw, "glBegin")
            });
        }
    }

    pub fn end_vertices(&mut self) {
        if let Some(list) = &mut self.compiling {
            list.note_bracket(false);
        }
        if self.open_vertices.take() == Some(true) {
            self.end_work(None);
        }
    }

    pub fn close_span(&mut self) {
        self.timer.close_span(&self.gl);
    }

    /// The game has flushed. Asking for results before that would flush first, after which `glFinish` on zink 22
    /// returns without waiting.
    pub fn flushed(&mut self) {
        self.give_up_stale_lead();
        // A context that never presents has no other moment at which to report.
        if !self.frames.presents {
            self.send_what_is_ready();
        }
    }

    fn send_what_is_ready(&mut self) {
        self.close_span();
        if self.frames.presents || self.frames.may_send() {
            self.send_counts();
            self.timer.collect(&self.gl, None);
        }
    }

    /// Waits for every result, as this may be the last chance to read them.
    pub fn collect_all(&mut self) {
        if self.may_call_gl() {
            self.close_span();
            self.send_counts();
            self.timer.drain(&self.gl);
        }
    }

    pub fn enter(&mut self) {
        self.give_up_stale_lead();
    }

    /// It is about to stop being current, perhaps for good.
    pub fn leave(&mut self) {
        if self.gl.support.keeps_work_on_release {
            // Closing a fence span would flush, and it can safely stay open: it counts no time between calls.
            if self.timer.method() != Method::Fence {
                self.close_span();
            }
            return self.send_counts();
        }
        self.close_span();
        self.send_counts();
        self.timer.drain_if_affordable(&self.gl);
    }

    /// It is gone, and its queries with it.
    pub fn retire(mut self: Box<Self>) {
        self.send_counts();
        self.timer.abandon();
        self.frames.retire(self.recorder);
    }

    pub fn send_counts(&mut self) {
        self.count_plain_draws();
        self.frames.has_sent |= !self.tally.is_empty();
        self.tally.send(self.recorder, self.frames.key, self.key);
    }

    pub fn send_counts_without_allocating(&mut self) {
        // Each program, and the scope, has had a place in the tally since its first draw.
        if let Some((scope, draws)) = self.plain_draws.drain(|key, draws| _ = self.tally.try_add_to_program(key, draws))
        {
            self.tally.add_to_scope(scope, draws);
        }
        if self.tally.is_small() {
            self.tally.send(self.recorder, self.frames.key, self.key);
        }
    }
}
