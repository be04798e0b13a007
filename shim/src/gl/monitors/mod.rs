//! Hardware counters. A pooled monitor wraps each span, and is read frames later without waiting.
//!
//! Its calls can fail, so it makes them [unseen](Gl::unseen).

mod game;
mod passes;
mod rotation;
mod sums;

use std::collections::VecDeque;

use super::api::Gl;
use crate::core::program::Program;
use crate::counters::Values;
use crate::counters::gl::Extension;
use crate::sink::Sink;
use crate::wire::settings::StageMethod;
use crate::wire::{ContextKey, FrameKey, Nanos, Stage};
use game::GameMonitors;
pub use game::Space;
use passes::Passes;
use rotation::Rotation;
use sums::Sums;

/// A result that has been asked for this often, and for this long, will never come.
const PATIENCE: (u32, Nanos) = (200, Nanos::from_millis(1_000));

pub struct Monitors {
    sink: &'static Sink,
    context: ContextKey,
    extension: Box<dyn Extension>,
    game: GameMonitors,
    /// Made at the first draw. radeonsi takes tens of milliseconds to list its counters, and many contexts never draw.
    passes: Option<Passes>,
    rotation: Rotation,
    sums: Sums,
    open: Option<Begun>,
    unread: VecDeque<Sample>,
    /// How often the first of `unread` was not ready.
    polls: u32,
    has_frames: bool,
    values: Values,
}

#[derive(Clone, Copy)]
struct Begun {
    monitor: u32,
    pass: usize,
    at: Nanos,
}

struct Sample {
    begun: Begun,
    frame: FrameKey,
    program: Program,
    calls: u32,
    /// The span's GPU time, once the clock has given it.
    took: Option<Nanos>,
    /// A result that had to be read at once.
    values: Option<Values>,
}

impl Monitors {
    pub fn new(sink: &'static Sink, gl: &Gl, context: ContextKey) -> Option<Self> {
        let settings = &sink.settings;
        if settings.counters.is_empty() && !passes::wants_stages(sink) {
            return None;
        }
        // SAFETY: these are the context's functions, and a context's timer is used only while it is current.
        let extension = unsafe { crate::counters::gl::open(|name| gl.has(name), &gl.loader, &gl.renderer) };
        let Some(extension) = extension.filter(|_| gl.can_hide_messages()) else {
            if !settings.counters.is_empty() || settings.stages == StageMethod::Counters {
                sink.warn(&format!("{} has no counters that fips can read; see `fips doctor`", gl.renderer));
            }
            return None;
        };
        Some(Self {
            sink,
            context,
            rotation: Rotation::new(extension.quirks().has_one_stream),
            extension,
            game: GameMonitors::default(),
            passes: None,
            sums: Sums::default(),
            open: None,
            unread: VecDeque::new(),
            polls: 0,
            has_frames: false,
            values: Values::new(),
        })
    }

    pub fn source(&self) -> &'static str {
        self.extension.name()
    }

    /// While it does, `--stages auto` does not probe.
    pub fn gives_stages(&self) -> bool {
        self.passes.as_ref().is_some_and(|passes| passes.gives_stages) && !game::has_monitors()
    }

    /// Not called for a context's first frame.
    pub fn begin_timed_frame(&mut self) {
        self.has_frames = true;
        self.rotation.advance(self.unread.is_empty());
    }

    /// Returns whether the span is monitored, and so gets `end_span`.
    pub fn begin_span(&mut self, gl: &Gl, program: Program) -> bool {
        if game::has_monitors() {
            self.release();
            return false;
        }
        if self.passes.is_none() && (runs_shaders(program) || !self.sink.settings.counters.is_empty()) {
            let passes = gl.unseen(|| Passes::new(self.sink, &*self.extension, &gl.renderer)).0;
            passes.with_extras().for_each(|pass| self.rotation.add(pass));
            self.passes = Some(passes);
        }
        let Some(passes) = &mut self.passes else { return false };
        let figures = self.sums.figures(&passes.plan, program, |pass| self.rotation.add(pass));
        let is_needed = |&pass: &usize| passes.has_extras(pass) || figures.needs(pass);
        let Some(pass) = self.rotation.current().filter(|&pass| passes.is_usable(pass)).filter(is_needed) else {
            return false;
        };
        let monitor = passes.begin(gl, &*self.extension, pass);
        self.open = monitor.map(|monitor| Begun { monitor, pass, at: Nanos::now() });
        match self.open {
            Some(Begun { monitor, .. }) if self.extension.quirks().reads_destroy => {
                // This throws away what was counted outside spans.
                catch_up(gl);
                self.extension.read(monitor, passes.counters(pass), &mut self.values);
            }
            Some(_) => {}
            None => {
                passes.with_extras().for_each(|pass| self.rotation.add(pass));
                self.rotation.go_on_with(|pass| passes.is_usable(pass));
            }
        }
        self.open.is_some()
    }

    pub fn end_span(&mut self, gl: &Gl, frame: FrameKey, program: Program, calls: u32) {
        let Some((begun, passes)) = self.open.take().zip(self.passes.as_ref()) else { return };
        self.extension.end(begun.monitor);
        let values = self.extension.quirks().reads_destroy.then(|| {
            catch_up(gl);
            self.extension.read(begun.monitor, passes.counters(begun.pass), &mut self.values);
            self.values.clone()
        });
        self.unread.push_back(Sample { begun, frame, program, calls, took: None, values });
    }

    /// Gives the time of the monitored span that began at `issued`. It is `None` if the span was lost.
    pub fn span_took(&mut self, issued: Nanos, duration: Option<Nanos>) {
        let index = self.unread.partition_point(|sample| sample.begun.at <= issued).checked_sub(1);
        if let Some(sample) = index.and_then(|index| self.unread.get_mut(index)) {
            sample.took = Some(duration.unwrap_or_default());
        }
    }

    pub fn has_results_to_read(&self) -> bool {
        !self.unread.is_empty()
    }

    /// Never waits. Those of the `youngest` frame are not to be asked for; `None` allows all.
    pub fn collect(&mut self, gl: &Gl, youngest: Option<FrameKey>) {
        if self.passes.is_none() || self.unread.is_empty() && self.has_frames || !gl.can_hide_now() {
            return;
        }
        while self.unread.front().is_some_and(|sample| Some(sample.frame) != youngest) && self.read_first(gl) {}
        if !self.has_frames {
            self.rotation.advance(self.unread.is_empty());
        }
    }

    /// Returns whether the result was ready.
    fn read_first(&mut self, gl: &Gl) -> bool {
        let Some((sample, passes)) = self.unread.front_mut().zip(self.passes.as_mut()) else { return false };
        let Begun { monitor, pass, at } = sample.begun;
        let mut read = || self.extension.read(monitor, passes.counters(pass), &mut self.values);
        let (is_ready, has_failed) = match sample.values.clone() {
            _ if sample.took.is_none() && passes.needs_time(pass) => (false, false),
            Some(values) => {
                self.values = values;
                (true, false)
            }
            None if passes.may_fail_late => gl.unseen(read),
            None => (read(), false),
        };
        if !is_ready && !has_failed {
            self.polls += 1;
            if self.polls > PATIENCE.0 && Nanos::now() - at > PATIENCE.1 {
                self.sink.warn(&format!("{} never gave its counters' values, so fips stopped asking", gl.renderer));
                passes.abandon();
                // Deleting a stream's query would wait for it.
                if !passes.may_fail_late {
                    self.release();
                }
                self.unread.clear();
            }
            return false;
        }
        if has_failed {
            passes.refuse(pass);
            self.rotation.go_on_with(|pass| passes.is_usable(pass));
        } else {
            self.sums.add(self.sink, passes, sample, &self.values);
        }
        let frame = sample.frame;
        passes.give_back(pass, monitor);
        self.polls = 0;
        self.unread.pop_front();
        if self.unread.front().is_none_or(|next| next.frame != frame || !self.has_frames) {
            self.sums.send(self.sink, frame, self.context);
        }
        true
    }

    /// The game has made these monitors, or is about to delete them.
    pub fn note_game_monitors(&mut self, space: Space, names: &[u32], exist: bool) {
        self.game.note(space, names, exist);
        if game::has_monitors() {
            self.sink.warn("the game made performance monitors of its own; fips reads no counters while they exist");
        }
    }

    /// Deletes all of fips's monitors, read or not. None may be open.
    pub fn release(&mut self) {
        let Some(passes) = self.passes.as_mut().filter(|passes| passes.has_monitors()) else { return };
        self.unread.drain(..).for_each(|sample| passes.give_back(sample.begun.pass, sample.begun.monitor));
        passes.delete_idle(&*self.extension);
    }
}

/// Has Mesa's driver thread make the calls so far, by setting debug output to what it is. A flush would end the render
/// pass, and so change zink's count of them.
fn catch_up(gl: &Gl) {
    if gl.support.debug_output {
        let set = if gl.is_enabled(glow::DEBUG_OUTPUT) != 0 { Gl::enable } else { Gl::disable };
        set(gl, glow::DEBUG_OUTPUT);
    }
}

fn runs_shaders(program: Program) -> bool {
    program.has(Stage::Fragment) || program.has(Stage::Compute)
}
