//! The probe: on a few frames, a draw is made again with rasterization off. What that takes is its vertex side.

use super::clock::{Clock, Running, Stopped};
use super::queries::{Queries, Query};
use crate::core::allowance::Allowance;
use crate::core::plan::Probing;
use crate::gl::api::Gl;
use crate::gl::drivers::{Driver, InCall, Probe};
use crate::gl::fragments::NoFragments;
use crate::sink::{PerProcess, Sink};
use crate::wire::settings::{Every, StageMethod};
use crate::wire::{Method, Nanos, ProgramKey};

const LINE_STIPPLE: u32 = 0x0B24;
/// Once first repeats have taken this long in a frame, programs that have had none wait for a later one.
const MAX_WARMING: Nanos = Nanos::from_millis(100);
/// llvmpipe flushes when rasterization is turned off, which slows a small draw and the next one many times over. Where
/// the vertex work is done in the call, a call shorter than this is not repeated: it is taken for the vertex side.
const BRIEF_CALL: Nanos = Nanos::from_micros(500);
/// Where each probed draw needs a span of its own, about this many are picked in a frame.
const DRAWS_PER_FRAME: u32 = 128;

pub struct Prober {
    /// The driver does vertex work, and no other, inside the call, so the CPU's clock can time it.
    pub is_in_call: bool,
    needs_proof: bool,
    uses_scissor: bool,
    pub is_probing: bool,
    /// A program with this key or a later one is new in this frame, so its first draw may have held a compile.
    pub first_new_program: ProgramKey,
    sink: &'static Sink,
    /// Binds under `--every auto`. A process's contexts share it, as some games make one for each scene.
    pub allowance: &'static Allowance,
    warming: Nanos,
    /// Candidates in this frame, and in the last one that was timed.
    draws: [u32; 2],
    /// A driver may compile a variant for a program's first draw with rasterization off.
    warmed: std::collections::HashSet<ProgramKey>,
    random: fastrand::Rng,
}

/// The repeat of one draw, or of all those in a span.
pub enum Repeat {
    InCall(Nanos),
    /// With the vertex invocations that prove that the driver ran it.
    Timed(Stopped, Option<Query>),
}

impl Prober {
    pub fn new(sink: &'static Sink, gl: &Gl, driver: &Driver, clock: Method) -> Option<Self> {
        let asked = sink.settings.stages;
        if !matches!(asked, StageMethod::Probe | StageMethod::Auto) {
            return None;
        }
        let obstacle = match driver.probe {
            _ if !gl.support.discard => Some("this context cannot turn rasterization off"),
            _ if !gl.can_hide_messages() => Some("the game might see its debug messages"),
            _ if !driver.is_true(clock) => Some("the clock is wrong on it"),
            Probe::Untrue(reason) => Some(reason),
            Probe::Unproven if !gl.support.statistics => Some("it cannot show that it runs a repeated draw"),
            Probe::True | Probe::Unproven => None,
        };
        if let Some(obstacle) = obstacle {
            let text = format!("the probe gives no stage times on {}: {obstacle}", gl.renderer);
            if asked == StageMethod::Probe {
                sink.warn(&text)
            } else {
                sink.log(text)
            }
            return None;
        }
        static ALLOWANCE: PerProcess<Allowance> = PerProcess::new();
        Some(Self {
            is_in_call: driver.in_call == InCall::VertexWork && clock == Method::Fence,
            needs_proof: driver.probe == Probe::Unproven,
            uses_scissor: driver.drops_varyings,
            // The first frame may be the only one, so it is probed if the user has asked by name.
            is_probing: asked == StageMethod::Probe,
            first_new_program: sink.next_program(),
            sink,
            allowance: ALLOWANCE.get_or_init(|| Allowance::new(Nanos::from_millis(15), 400)),
            warming: Nanos::ZERO,
            draws: [0; 2],
            warmed: Default::default(),
            random: fastrand::Rng::with_seed(1),
        })
    }

    pub fn begin_timed_frame(&mut self, is_probing: bool) {
        (self.draws, self.is_probing) = ([0, self.draws[0]], is_probing);
        if is_probing {
            self.warming = Nanos::ZERO;
            self.first_new_program = self.sink.next_program();
        }
    }

    pub fn probing(&self) -> Probing {
        let is_bound = self.sink.settings.every == Every::Auto && self.allowance.is_overdrawn();
        if is_bound { Probing::OverBudget } else { Probing::Possible }
    }

    pub fn count_draw(&mut self) {
        self.draws[0] += 1;
    }

    /// Whether to probe the next draw, which could be repeated.
    pub fn picks(&mut self) -> bool {
        self.count_draw();
        self.is_probing && (self.is_in_call || self.random.u32(..self.draws[0].max(self.draws[1])) < DRAWS_PER_FRAME)
    }

    /// Whether a call that took this long stands in for its own repeat.
    pub fn is_brief(&self, call: Nanos) -> bool {
        self.is_in_call && call < BRIEF_CALL
    }

    /// `None` if the draw might have effects after all.
    pub fn repeat(
        &mut self,
        gl: &Gl,
        clock: &mut Clock,
        queries: &mut Queries,
        program: ProgramKey,
        again: &dyn Fn(),
    ) -> Option<Repeat> {
        if self.warming > MAX_WARMING && !self.warmed.contains(&program) || !state_allows_probe(gl) {
            return None;
        }
        // A draw that is in error would say so twice.
        let was_reporting = gl.stop_messages();
        let state = if self.uses_scissor { NoFragments::by_empty_scissor(gl) } else { NoFragments::by_discard(gl) };
        if self.warmed.insert(program) {
            let start = Nanos::now();
            again();
            wait_for_calls(gl);
            self.warming += Nanos::now() - start;
        }
        let repeat = if self.is_in_call {
            Repeat::InCall(clock.time(|| {
                again();
                wait_for_calls(gl);
            }))
        } else {
            let proof = self.needs_proof.then(|| queries.begin(gl, glow::VERTEX_SHADER_INVOCATIONS)).flatten();
            let mut running = clock.start(gl, queries, clock.method);
            let call = clock.time(again);
            if let Running::Fence(in_calls) = &mut running {
                *in_calls = call;
            }
            let stopped = clock.stop(gl, queries, running);
            proof.inspect(|query| gl.end_query(query.target));
            Repeat::Timed(stopped, proof)
        };
        state.restore(gl);
        gl.resume_messages(was_reporting);
        Some(repeat)
    }
}

pub fn state_allows_probe(gl: &Gl) -> bool {
    gl.only_renders() && fills_polygons(gl) && !has_line_effects(gl)
}

/// Otherwise its triangles become points or lines, which are not repeated.
fn fills_polygons(gl: &Gl) -> bool {
    let mut modes = [glow::FILL as i32; 2];
    if !gl.support.es {
        // SAFETY: there is room for the front and back modes.
        unsafe { gl.get_integer(glow::POLYGON_MODE, modes.as_mut_ptr()) };
    }
    modes == [glow::FILL as i32; 2]
}

/// On zink 22, turning rasterization off and on changes how later smooth lines look. Stipple is part of the same state.
fn has_line_effects(gl: &Gl) -> bool {
    !gl.support.es && gl.is_enabled(glow::LINE_SMOOTH) != 0 || gl.support.legacy && gl.is_enabled(LINE_STIPPLE) != 0
}

/// Returns once a threaded driver has made the calls so far. Unlike `glFinish`, it flushes nothing.
pub fn wait_for_calls(gl: &Gl) {
    gl.is_enabled(glow::RASTERIZER_DISCARD);
}
