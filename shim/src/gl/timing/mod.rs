//! Times spans. Results are read frames later, without waiting.

mod clock;
mod idle;
mod probe;
mod queries;
mod results;
mod statistics;

use std::collections::VecDeque;

pub use statistics::is_shared_target;

use super::api::Gl;
use super::drivers::{Driver, InCall};
use super::frames::Upkeep;
use super::game_queries::GameQueries;
use super::monitors::Monitors;
use crate::core::plan::{Device, Probing};
use crate::core::program::Program;
use crate::sink::Sink;
use crate::wire::settings::{Every, StageMethod};
use crate::wire::{CallKey, ContextKey, FrameKey, InFlight, Loss, Method, Nanos, ProgramKey, Role, ScopeKey, Stage};
use clock::{Clock, Interval, Running, Stopped};
use idle::IdleGuard;
use probe::{Prober, Repeat};
use queries::Queries;
use statistics::Statistics;

/// A pause between calls in which the GPU may have run out of work.
const LONG_PAUSE: Nanos = Nanos::from_millis(2);
/// A fence that takes longer had work to wait for.
const EMPTY_FENCE: Nanos = Nanos::from_micros(20);
/// A frame that goes on for this many more spans has its results looked at before it ends.
const BACKLOG: usize = 16_384;

const STALLS: &str = "on a GPU, measuring invocations and stages in a timed frame stalls it at each span, so programs with \
    short spans read high; for truer times, use --every auto or --stages off";

/// What every call of a frame is measured for.
#[derive(Clone, Copy, Default)]
pub struct Purpose {
    pub times: bool,
    /// Statistics, counters and probes.
    pub counts: bool,
}

/// How one call must be timed.
#[derive(Clone, Copy)]
pub struct CallOptions {
    pub frame: FrameKey,
    /// How many calls the context has made before it.
    pub index: u64,
    /// Its program is timed, though the frame is not.
    pub is_watched: bool,
    /// Its invocations are wanted, even if counting them stalls the GPU.
    pub must_count: bool,
    pub avoids_queries: bool,
    pub is_dispatch: bool,
    pub is_transfer: bool,
    /// A driver may hold back the vertices of such a call, to draw them with the next ones.
    pub is_legacy: bool,
}

pub struct Timer {
    sink: &'static Sink,
    context: ContextKey,
    clock: Clock,
    pub(super) queries: Queries,
    prober: Option<Prober>,
    pub(super) monitors: Option<Monitors>,
    counts_invocations: bool,
    /// Each call is a span, so that no pause of the game's can fall inside one.
    closes_each_call: bool,
    driver: Driver,
    device: Device,
    pub purpose: Purpose,
    pub idle: IdleGuard,
    open: Option<(Span, Running)>,
    closed: VecDeque<(Span, Stopped)>,
    /// The length of `closed` when results were last looked at.
    left_unread: usize,
    upkeep: Upkeep,
    results: results::State,
}

struct Span {
    options: CallOptions,
    program: Program,
    scope: ScopeKey,
    method: Method,
    /// Otherwise its time serves only its counters.
    gives_time: bool,
    has_unseen_work: bool,
    /// In its context, when it opened.
    frames_begun: u64,
    call: CallKey,
    calls: u32,
    issued: Nanos,
    /// When its last call began or, once that has returned, ended.
    last_event: Nanos,
    /// When it was closed, if that was long after its last call.
    closed_late: Option<Nanos>,
    statistics: Statistics,
    is_monitored: bool,
    /// Whether the vertex side of every call so far is known.
    is_probed: bool,
    repeat: Option<Repeat>,
}

impl Span {
    /// A program that `is_new` may have been compiled in the call, and gives no sample.
    fn add_repeat(&mut self, repeat: Option<Repeat>, is_new: bool) {
        self.is_probed = repeat.is_some() && !is_new;
        self.repeat = match (self.repeat.take(), repeat) {
            (Some(Repeat::InCall(sum)), Some(Repeat::InCall(time))) => Some(Repeat::InCall(sum + time)),
            (_, repeat) => repeat,
        };
    }
}

impl Timer {
    pub fn new(sink: &'static Sink, gl: &Gl, context: ContextKey, role: Role) -> Self {
        let driver = Driver::of(gl);
        let mut clock = Clock::new(sink, gl, &driver);
        clock.keep_calibrated(gl);
        let monitors = Monitors::new(sink, gl, context);
        let prober = Prober::new(sink, gl, &driver, clock.method);
        let counts_invocations =
            gl.support.statistics && driver.allows_statistics && sink.settings.stages != StageMethod::Off;
        let stalls = !driver.is_software && (counts_invocations || monitors.is_some() || prober.is_some());
        let device = match sink.settings.every {
            _ if driver.is_software => Device::Software,
            Every::Auto if stalls => Device::GpuCountingApart,
            _ => Device::Gpu,
        };
        if stalls && device == Device::Gpu {
            sink.warn(STALLS);
        }
        Self {
            sink,
            context,
            queries: Queries::default(),
            prober,
            monitors,
            counts_invocations,
            closes_each_call: sink.settings.per_draw
                || driver.in_call == InCall::Everything && clock.method != Method::Fence,
            driver,
            device,
            // A first frame may be the only one.
            purpose: Purpose { times: role.is_timed(), counts: role.is_timed() },
            idle: IdleGuard::new(driver.calls_in_a_batch),
            clock,
            open: None,
            closed: VecDeque::new(),
            left_unread: 0,
            upkeep: Upkeep::default(),
            results: results::State::new(gl),
        }
    }

    pub fn method(&self) -> Method {
        self.clock.name_of(self.clock.method)
    }

    pub fn driver_name(&self) -> &'static str {
        self.driver.name
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn counter_source(&self) -> Option<&'static str> {
        self.monitors.as_ref().map(Monitors::source)
    }

    /// `--stages auto` does not probe while counters give the stages.
    pub fn probing(&self) -> Probing {
        let has_counters = self.monitors.as_ref().is_some_and(Monitors::gives_stages);
        self.prober.as_ref().filter(|_| !has_counters).map_or(Probing::Impossible, Prober::probing)
    }

    pub fn begin_frame(&mut self, gl: &Gl, role: Role) {
        let is_apart = self.device == Device::GpuCountingApart;
        self.purpose = match role {
            Role::Timed { .. } => Purpose { times: true, counts: !is_apart },
            Role::Probe => Purpose { times: !is_apart, counts: true },
            Role::Counters => Purpose { times: false, counts: true },
            Role::Paused | Role::Counted | Role::Trailing | Role::Picture | Role::Variant => Purpose::default(),
        };
        self.results.frames_begun += 1;
        if self.purpose.times || self.purpose.counts {
            self.clock.keep_calibrated(gl);
            self.idle.begin_timed_frame();
        }
        if self.purpose.counts {
            let is_probing = role == Role::Probe && self.probing() != Probing::Impossible;
            if let Some(prober) = &mut self.prober {
                prober.begin_timed_frame(is_probing);
            }
            if let Some(monitors) = &mut self.monitors {
                monitors.begin_timed_frame();
            }
        }
    }

    pub fn stop_probing(&mut self) {
        self.prober = None;
    }

    /// The game has made GL calls that fips did not see. From now on no span is open between calls.
    pub fn note_unseen_work(&mut self, frame: FrameKey) {
        self.closes_each_call = true;
        match &mut self.open {
            Some((span, _)) => span.has_unseen_work = true,
            None => self.report_loss(frame, Loss::UnseenWork),
        }
    }

    fn closes_each_call(&self) -> bool {
        self.closes_each_call || self.idle.is_alarmed()
    }

    pub fn take_upkeep(&mut self) -> Upkeep {
        std::mem::take(&mut self.upkeep)
    }

    pub fn has_backlog(&self) -> bool {
        self.closed.len() >= self.left_unread + BACKLOG
    }

    /// Adds a call to the open span, unless the game has paused since the last.
    #[inline(always)]
    fn join(&mut self) -> Option<&mut Span> {
        let ((span, running), now) = (self.open.as_mut()?, Nanos::now());
        if !matches!(running, Running::Fence(_)) && now - span.last_event > LONG_PAUSE {
            return None;
        }
        (span.calls, span.last_event) = (span.calls.saturating_add(1), now);
        self.clock.begin_call();
        self.sink.set_in_flight(InFlight::Program(span.program.key));
        Some(span)
    }

    /// [`Self::begin_call`] for a draw that is just like the last, where that needs nothing more. `index` is that of
    /// [`CallOptions`]. Returns the draw's program and scope, and [`Self::end_joined`] must then follow the draw.
    #[inline(always)]
    pub fn try_joining(&mut self, index: u64) -> Option<(ProgramKey, ScopeKey)> {
        let is_plain = !self.open.as_ref()?.0.options.is_legacy && !self.closes_each_call();
        let is_batch_full = self.clock.method == Method::Timestamp && self.idle.is_batch_full(index);
        if !is_plain || is_batch_full || self.prober.as_ref().is_some_and(|prober| prober.is_probing) {
            return None;
        }
        let (key, scope, is_pure) = self.join().map(|span| (span.program.key, span.scope, span.program.is_pure))?;
        if let Some(prober) = self.prober.as_mut().filter(|_| self.purpose.counts && is_pure) {
            prober.count_draw();
        }
        Some((key, scope))
    }

    /// Returns what the call cost.
    #[inline(always)]
    pub fn end_joined(&mut self) -> Nanos {
        let Some((span, running)) = &mut self.open else { return Nanos::ZERO };
        self.sink.set_in_flight(InFlight::Nothing);
        let passed = Nanos::now() - span.last_event;
        let call = self.clock.call_took(passed);
        span.last_event += passed;
        if let Running::Fence(in_calls) = running {
            *in_calls += call;
        }
        call
    }

    pub fn begin_call(
        &mut self,
        gl: &Gl,
        game: &GameQueries,
        (program, scope): (Program, ScopeKey),
        name: &'static str,
        options: CallOptions,
    ) {
        let gives_time = self.purpose.times || options.is_watched;
        // Probes and counters are for frames that are measured whole.
        let gives_counts = self.purpose.counts && !options.is_watched;
        let is_batch_full =
            gives_time && self.clock.method == Method::Timestamp && self.idle.is_batch_full(options.index);
        let may_probe = gives_counts
            && program.is_pure
            && program.has(Stage::Fragment)
            && !options.is_legacy
            && !options.avoids_queries;
        let is_probing = gives_counts && self.prober.as_ref().is_some_and(|prober| prober.is_probing);
        let is_probed = may_probe && self.prober.as_mut().is_some_and(Prober::picks);
        let stands_alone = is_probed && self.prober.as_ref().is_some_and(|prober| !prober.is_in_call);
        let is_same = self.open.as_ref().is_some_and(|(span, _)| (span.program, span.scope) == (program, scope));
        if let Some(span) = (is_same && !stands_alone && !is_batch_full).then(|| self.join()).flatten() {
            span.options.is_legacy |= options.is_legacy;
            span.is_probed &= is_probed;
            return;
        }
        self.close_span(gl);

        let call = self.sink.call(name);
        let needs_fence = options.avoids_queries || options.is_dispatch && self.driver.misses_compute;
        let method = if needs_fence { Method::Fence } else { self.clock.method };
        if is_batch_full {
            gl.flush();
            self.idle.note_flush(options.index);
        }
        let may_stall = gives_counts || options.must_count || self.device != Device::GpuCountingApart;
        let counts = self.counts_invocations && may_stall && !options.avoids_queries && !is_probing;
        let monitors = self.monitors.as_mut().filter(|_| gives_counts && !needs_fence && !is_probed);
        let is_monitored = monitors.is_some_and(|monitors| monitors.begin_span(gl, program));
        let issued = Nanos::now();
        self.sink.set_in_flight(InFlight::Unknown);
        let running = if method == Method::Elapsed && game.uses(glow::TIME_ELAPSED) {
            Running::Lost(Loss::GameOwnsTimer)
        } else if needs_fence && !gives_time {
            Running::Unneeded
        } else {
            self.clock.start(gl, &mut self.queries, method)
        };
        let fenced = Nanos::now() - issued;
        // Inside the interval, so that a fence's wait also completes these queries.
        let statistics =
            if counts { Statistics::begin(gl, &mut self.queries, game, program) } else { Statistics::default() };
        let (last_event, closed_late, repeat) = (Nanos::now(), None, None);
        if let Running::Fence(_) = running {
            let backlog = if fenced > EMPTY_FENCE { fenced } else { Nanos::ZERO };
            self.upkeep.backlog += backlog;
            self.upkeep.fencing += last_event - issued - backlog;
        }
        self.sink.set_in_flight(InFlight::Program(program.key));
        let span = Span {
            options,
            program,
            scope,
            method,
            gives_time,
            has_unseen_work: false,
            frames_begun: self.results.frames_begun,
            call,
            calls: 1,
            issued,
            last_event,
            closed_late,
            statistics,
            is_monitored,
            is_probed,
            repeat,
        };
        self.open = Some((span, running));
        self.clock.begin_call();
    }

    /// `again` repeats the call, if the game could not see that.
    pub fn end_call(&mut self, gl: &Gl, again: Option<&dyn Fn()>) {
        let Some((span, running)) = &mut self.open else { return };
        span.is_probed &= again.is_some();
        if let Running::Fence(_) = running {
            if span.options.is_legacy && self.driver.in_call > InCall::Nothing {
                release_vertices(gl);
            } else if span.is_probed {
                probe::wait_for_calls(gl);
            }
        }
        let call = self.end_joined();
        let Some((span, _)) = &mut self.open else { return };
        let program = span.program.key;
        let prober = self.prober.as_ref().filter(|_| span.is_probed);
        let is_new = prober.is_some_and(|prober| program >= prober.first_new_program);
        let is_brief = prober.is_some_and(|prober| prober.is_brief(call));
        if is_brief {
            span.add_repeat(probe::state_allows_probe(gl).then_some(Repeat::InCall(call)), is_new);
        }
        let again = again.filter(|_| span.is_probed && !is_brief);
        // The draw's own work must be over before its repeat begins.
        if self.closes_each_call || self.idle.is_alarmed() || span.options.avoids_queries || again.is_some() {
            self.close_span(gl);
        }
        let Some((prober, again)) = self.prober.as_mut().zip(again) else { return };
        let start = Nanos::now();
        let repeat = prober.repeat(gl, &mut self.clock, &mut self.queries, program, again);
        let took = Nanos::now() - start;
        prober.allowance.spend(took);
        self.upkeep.probing += took;
        if let Some((span, _)) = self.closed.back_mut() {
            span.add_repeat(repeat, is_new);
        }
    }

    #[inline]
    pub fn close_span(&mut self, gl: &Gl) {
        if self.open.is_some() {
            self.close_open_span(gl);
        }
    }

    fn close_open_span(&mut self, gl: &Gl) {
        let Some((mut span, running)) = self.open.take() else { return };
        let closing = Nanos::now();
        span.closed_late = Some(closing).filter(|&now| !self.closes_each_call() && now - span.last_event > LONG_PAUSE);
        if span.options.is_legacy && span.method == Method::Timestamp {
            release_vertices(gl);
        }
        span.statistics.end(gl);
        self.sink.set_in_flight(InFlight::Program(span.program.key));
        let stopped = self.clock.stop(gl, &mut self.queries, running);
        self.sink.set_in_flight(InFlight::Nothing);
        if let Stopped::Fence(Interval { wait: Some(wait), .. }) = stopped {
            self.upkeep.fencing += Nanos::now() - closing - wait;
        }
        if let Some(monitors) = self.monitors.as_mut().filter(|_| span.is_monitored) {
            monitors.end_span(gl, span.options.frame, span.program, span.calls);
        }
        self.closed.push_back((span, stopped));
    }
}

/// Mesa holds `glBegin` vertices back until some state changes, even past a timestamp. This harmless question makes
/// it draw them.
fn release_vertices(gl: &Gl) {
    if gl.support.legacy {
        gl.is_list(0);
    }
}
