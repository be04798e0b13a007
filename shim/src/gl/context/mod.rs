//! One GL context: composes the parts, counts its calls, and opens and closes its spans.

mod aside;
mod ends;
mod panel;
mod state;

use std::sync::Arc;

use super::api::Gl;
use super::experiments::Experiments;
use super::frames::Frames;
use super::game_queries::GameQueries;
use super::lists::{Lists, SharedLists, Step};
use super::memory::{Memory, SharedSpace};
use super::overlay::Overlay;
use super::pictures::Pictures;
use super::programs::{Programs, SharedObjects};
use super::targets::Targets;
use super::timing::{CallOptions, Timer};
use super::work::Work;
use crate::core::plan::{Device, Watch};
use crate::core::program::Program;
use crate::core::scopes::ScopeStack;
use crate::sink::{PlainDraws, Sink, Tally};
use crate::wire::{ContextInfo, ContextKey, Nanos, Record, ScopeKey};

/// A first draw to the window that takes longer has waited for its buffer.
const BUFFER_WAIT: Nanos = Nanos::from_micros(500);

const UNSEEN_WORK: &str = "the game makes OpenGL calls that fips cannot see, so their work is in no row and no total; \
    look for a library that loads its own copy of OpenGL, or that finds its functions without dlsym";

/// What contexts that share objects have in common.
#[derive(Default)]
pub struct ShareGroup {
    objects: Arc<SharedObjects>,
    lists: Arc<SharedLists>,
    space: SharedSpace,
}

pub struct Context {
    /// [`Context::interrupt`] turns this off.
    pub plain_draws: PlainDraws,
    /// Whether the last call was a timed draw, and the next has its program and scope. [`Context::interrupt`] ends that too.
    may_join: bool,
    /// Between `glBegin` and `glEnd`: whether that draw is timed.
    open_vertices: Option<bool>,
    /// The thread or the process is ending, so there may be no later call at which to read results.
    pub is_ending: bool,
    pub memory: Memory,
    sink: &'static Sink,
    key: ContextKey,
    gl: Arc<Gl>,
    tally: Tally,
    /// All that have been counted.
    calls: u64,
    /// Whether the frame has yet to draw to the window, and when the call that does so began.
    awaits_buffer: bool,
    buffer_asked: Option<Nanos>,
    frames: Frames,
    watch: Watch,
    programs: Programs,
    lists: Lists,
    scopes: ScopeStack,
    targets: Targets,
    game_queries: GameQueries,
    timer: Timer,
    pictures: Option<Pictures>,
    overlay: Option<Box<Overlay>>,
    experiments: Experiments,
}

impl Context {
    pub fn new(sink: &'static Sink, gl: Gl, binding: &str, group: &ShareGroup) -> Self {
        let gl = Arc::new(gl);
        let key = sink.next_context();
        let (frames, mut watch) = (Frames::new(sink, key), Watch::default());
        let timer = Timer::new(sink, &gl, key, frames.role);
        let (clock, driver) = (timer.method().name(), timer.driver_name());
        sink.log(format_args!("context {}: {}, {}, {clock} clock, taken for {driver}", key.0, gl.renderer, gl.version));
        sink.send(&Record::Context(ContextInfo {
            key,
            api: if gl.support.es { "gles" } else { "gl" }.to_owned(),
            binding: binding.to_owned(),
            vendor: gl.vendor.clone(),
            renderer: gl.renderer.clone(),
            version: gl.version.clone(),
            clock: timer.method(),
            counters: timer.counter_source().map(str::to_owned),
        }));
        sink.send(&Record::Extensions(&gl.extension_names));
        watch.begin_frame(frames.key, frames.patience());
        Self {
            plain_draws: PlainDraws::new(),
            may_join: false,
            open_vertices: None,
            is_ending: false,
            memory: Memory::new(sink, gl.clone(), &group.space),
            sink,
            key,
            tally: Tally::default(),
            calls: 0,
            awaits_buffer: false,
            buffer_asked: None,
            frames,
            watch,
            programs: Programs::new(sink, gl.clone(), group.objects.clone()),
            lists: Lists::new(group.lists.clone()),
            scopes: ScopeStack::default(),
            targets: Targets::default(),
            pictures: (sink.settings.pictures && gl.can_hide_messages()).then(Pictures::default),
            overlay: sink.settings.overlay.then(|| Box::new(Overlay::new(sink, timer.device() == Device::Software))),
            experiments: Experiments::new(sink),
            gl,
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
            self.calls += u64::from(draws);
        }
    }

    /// Has the next draw look again at its program, its scope and its frame.
    #[inline(always)]
    pub fn interrupt(&mut self) {
        self.count_plain_draws();
        self.plain_draws.end();
        self.may_join = false;
    }

    /// Makes the draw and returns true, if it only has to join the open span. Nothing here can panic.
    #[inline(always)]
    pub fn try_joining(&mut self, draw: impl Fn()) -> bool {
        let may_join = self.may_join && self.may_call_gl() && !self.frames.is_behind_lead();
        let joined = may_join.then(|| self.timer.try_joining(self.calls));
        let Some((program, scope)) = joined.flatten() else { return false };
        self.tally.add(program, scope, 1);
        (self.tally.timed, self.calls) = (self.tally.timed + 1, self.calls + 1);
        draw();
        self.timer.end_joined();
        true
    }

    /// Counts a call that is about to be made. Returns whether it needs [`Self::end_work`]. `again` makes the call,
    /// and is used only for a plain draw or a dispatch.
    pub fn begin_work(&mut self, work: Work, name: &'static str, again: &dyn Fn()) -> bool {
        self.may_join = false;
        if !self.lists.executes_work(work) {
            return false;
        }
        self.follow_lead();
        if self.overlay.is_some() {
            self.keep_panel_from(work, name);
        }
        let program = match work {
            Work::Draw(_) | Work::OpaqueDraw => self.programs.for_draw(),
            Work::Dispatch => self.programs.for_dispatch(),
            Work::Operation(class) => class.into(),
            Work::List(program) => program,
        };
        self.send_compile_time();
        let scope = self.scope_of(work);
        self.tally.add(program.key, scope, 1);
        self.count_plain_draws();
        self.calls += 1;
        self.frames.note_call(!matches!(work, Work::Operation(_)));
        if self.frames.role.is_aside() {
            self.begin_aside(work, name, (program, scope), again);
            return true;
        }
        // On X11, Mesa may wait for the display here rather than in the swap.
        let asks_for_buffer = self.awaits_buffer && work.uses_framebuffer() && self.targets.bound() == 0;
        let purpose = self.timer.purpose;
        let is_watched = !purpose.times && self.watch.wants(program.key, self.tally.calls_of(program.key));
        let is_measured = purpose.times || purpose.counts || is_watched;
        let is_plain = work.is_draw() && self.frames.presents && !self.lists.is_compiling() && !asks_for_buffer;
        if is_measured {
            self.measure(work, name, (program, scope), is_watched, false);
            self.may_join = is_plain;
        } else {
            self.close_span();
            if is_plain {
                self.plain_draws.begin(program.key, scope, self.watch.stride());
            }
        }
        if asks_for_buffer {
            (self.awaits_buffer, self.buffer_asked) = (false, Some(Nanos::now()));
        }
        is_measured || asks_for_buffer
    }

    fn measure(
        &mut self,
        work: Work,
        name: &'static str,
        (program, scope): (Program, ScopeKey),
        is_watched: bool,
        must_count: bool,
    ) {
        self.plain_draws.end();
        self.tally.timed += 1;
        let is_first_use = (self.timer.purpose.times || is_watched) && self.watch.time(program.key);
        // A first use may take seconds, or never end, and the launcher should know of it meanwhile.
        if is_first_use && self.frames.is_sure_of_frame() {
            self.send_counts();
        }
        let upsets_timers = work.uses_framebuffer() && self.targets.is_multiview() && !self.gl.support.multiview_timers;
        let options = CallOptions {
            frame: self.frames.key,
            index: self.calls - 1,
            is_watched,
            must_count,
            // A list would record fips's queries, or may hold the game's.
            avoids_queries: self.lists.is_compiling() || self.game_queries.list_has_some || upsets_timers,
            is_dispatch: work == Work::Dispatch,
            is_transfer: matches!(work, Work::Operation(_)) && !work.uses_framebuffer(),
            is_legacy: matches!(work, Work::OpaqueDraw | Work::List(_)),
        };
        self.timer.begin_call(&self.gl, &self.game_queries, (program, scope), name, options);
    }

    fn send_compile_time(&mut self) {
        if let Some(duration) = self.programs.compile_time.take() {
            self.follow_lead();
            self.sink.send(&Record::Compile { frame: self.frames.key, duration });
        }
    }

    /// If the driver has another program in use than fips knows of, calls have gone past the hooks.
    fn look_for_unseen_work(&mut self) {
        if self.programs.has_changed_unseen() && !self.gl.is_lost() {
            self.sink.warn(UNSEEN_WORK);
            self.timer.note_unseen_work(self.frames.key);
            self.interrupt();
            self.close_span();
            self.programs.forget_bindings();
        }
    }

    fn scope_of(&mut self, work: Work) -> ScopeKey {
        match self.scopes.innermost() {
            Some(group) => group,
            None if work.uses_framebuffer() => self.targets.pass(&self.gl, self.sink, self.frames.role.is_timed()),
            None => ScopeKey::ROOT,
        }
    }

    fn note_buffer_wait(&mut self, asked: Nanos) {
        if Nanos::now() - asked > BUFFER_WAIT && self.timer.device() != Device::Software {
            self.frames.note_buffer_wait(asked, Nanos::now());
        }
    }

    /// `again` repeats the call, if it is a draw that may be repeated.
    pub fn end_work(&mut self, again: Option<&dyn Fn()>) {
        if let Some(asked) = self.buffer_asked.take() {
            self.note_buffer_wait(asked);
        }
        let is_unseen = !self.programs.is_capturing && self.game_queries.is_empty() && !self.lists.is_compiling();
        self.timer.end_call(&self.gl, again.filter(|_| is_unseen));
        if self.timer.has_backlog() {
            self.send_what_is_ready();
        }
    }

    pub fn begin_vertices(&mut self) {
        if self.gl.support.legacy && self.lists.executes(Step::Begin) {
            self.open_vertices = Some(if self.plain_draws.is_on() {
                self.plain_draws.add();
                false
            } else {
                self.begin_work(Work::OpaqueDraw, "glBegin", &|| ())
            });
        }
    }

    pub fn end_vertices(&mut self) {
        self.lists.executes(Step::End);
        if self.open_vertices.take() == Some(true) {
            self.end_work(None);
        }
    }

    pub fn close_span(&mut self) {
        self.timer.close_span(&self.gl);
    }

    fn send_what_is_ready(&mut self) {
        self.close_span();
        if self.frames.may_send() {
            self.send_counts();
            self.timer.collect(&self.gl, None);
        }
    }

    #[inline]
    fn follow_lead(&mut self) {
        if self.frames.is_behind_lead() {
            self.interrupt();
            self.close_span();
            self.send_counts();
            self.timer.collect(&self.gl, None);
            self.send_and_choose_pictures();
            self.frames.join_lead();
            self.begin_frame();
        }
    }

    fn give_up_stale_lead(&mut self) {
        if self.frames.has_stopped_presenting() {
            self.interrupt();
            self.frames.presents = false;
        }
    }

    fn begin_frame(&mut self) {
        self.watch.begin_frame(self.frames.key, self.frames.patience());
        self.awaits_buffer = self.frames.presents && self.timer.device() != Device::Software;
        self.scopes.begin_frame();
        self.targets.begin_frame();
        self.timer.begin_frame(&self.gl, self.frames.role);
        if !self.lists.is_compiling() {
            self.experiments.begin_frame(&self.gl, self.frames.key, self.frames.trials());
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
        self.interrupt();
        self.give_up_stale_lead();
    }

    /// It is about to be made current again, perhaps with another surface.
    pub fn stay(&mut self) {
        self.close_span();
        self.leave_window();
    }

    /// It is about to stop being current, perhaps for good.
    pub fn leave(&mut self) {
        self.memory.send_changes();
        self.leave_window();
        self.finish_pictures();
        if self.gl.support.keeps_work_on_release {
            // Closing a fence span would flush, and it can safely stay open: it counts no time between calls.
            if !self.timer.method().is_fenced() {
                self.close_span();
            }
            return self.send_counts();
        }
        self.close_span();
        self.send_counts();
        self.timer.drain_if_affordable(&self.gl);
    }

    /// It is gone, and its queries with it.
    pub fn retire(&mut self) {
        self.send_counts();
        self.timer.abandon();
        self.memory.retire();
        self.frames.retire();
    }

    pub fn send_counts(&mut self) {
        self.count_plain_draws();
        self.frames.has_sent |= !self.tally.is_empty();
        self.frames.has_unawaited_work |= !self.tally.is_empty();
        self.tally.programs().for_each(|(program, calls)| self.watch.count(program, calls));
        if let Some(pictures) = &mut self.pictures {
            self.tally.programs().for_each(|(program, _)| pictures.wishes.note_drawn(program));
        }
        self.tally.send(self.sink, self.frames.key, self.key);
    }

    pub fn send_counts_without_allocating(&mut self) {
        // Each program, and the scope, has had a place in the tally since its first draw.
        if let Some((scope, draws)) = self.plain_draws.drain(|key, draws| _ = self.tally.try_add_to_program(key, draws))
        {
            self.tally.add_to_scope(scope, draws);
        }
        if self.tally.is_small() {
            self.tally.send(self.sink, self.frames.key, self.key);
        }
    }
}
