//! Makes the changes that a plan of experiments asks for, around single calls.
//!
//! The unchanged side of a pair makes the same change and takes it back before the call, so that both sides leave the
//! driver as much state to look at.

mod access;
mod comparison;
mod uniforms;
mod variant;

use std::collections::{HashMap, HashSet};

use super::api::Gl;
use super::fragments::NoFragments;
use super::work::Work;
use crate::core::plan::Turn;
use crate::sink::Sink;
use crate::wire::experiments::{Access, Change, Refusal, Resource, Step, Trial, TrialKey};
use crate::wire::{FrameKey, ProgramKey, Record, Stage};
use access::Inputs;
use comparison::Comparison;
use variant::Variant;

/// The call that the game is about to make.
#[derive(Clone, Copy)]
pub struct NextCall {
    pub work: Work,
    pub program: ProgramKey,
    /// The program object in use, or 0.
    pub name: u32,
    /// Why the game would notice any change to it.
    pub obstacle: Option<&'static str>,
}

/// How a call that belongs to a trial is to be timed.
pub struct Timing {
    pub must_count: bool,
    /// Untimed work follows it.
    pub stands_alone: bool,
}

pub struct Experiments {
    sink: &'static Sink,
    frame: FrameKey,
    turn: Option<Turn>,
    steps: Vec<(ProgramKey, Step)>,
    /// By the name of the game's program.
    variants: HashMap<(TrialKey, u32), Result<Variant, String>>,
    /// Kept from frame to frame, as listing the uniforms of a large block takes the driver longer than a frame.
    inputs: HashMap<(ProgramKey, u32), Inputs>,
    /// That of the last draw, until the game turns to another, or to a program that may choose other draw buffers.
    target: Option<(ProgramKey, Vec<Resource>)>,
    last_access: Option<Access>,
    refused: HashSet<TrialKey>,
    comparison: Option<(TrialKey, Comparison)>,
    undo: Undo,
}

/// What is left to do once the call has been made.
#[derive(Default)]
enum Undo {
    #[default]
    Nothing,
    Skip,
    Scissors {
        state: NoFragments,
        redraws: bool,
    },
    Program {
        original: u32,
        was_reporting: bool,
    },
    Compare(TrialKey, u32),
}

impl Experiments {
    pub fn new(sink: &'static Sink) -> Self {
        let (frame, turn, steps, variants, inputs, target, last_access, refused, comparison, undo) = Default::default();
        Self { sink, frame, turn, steps, variants, inputs, target, last_access, refused, comparison, undo }
    }

    #[inline]
    pub fn begin_frame(&mut self, gl: &Gl, frame: FrameKey, turn: Option<Turn>) {
        if turn.is_some() || self.turn.is_some() {
            self.change_turn(gl, frame, turn);
        }
    }

    fn change_turn(&mut self, gl: &Gl, frame: FrameKey, turn: Option<Turn>) {
        self.end_comparison(gl);
        // A variant is kept while its trial waits for a turn, as it may take long to compile.
        let is_over = |key: TrialKey| turn.as_ref().is_none_or(|turn| turn.trial(key).is_none());
        for (_, variant) in self.variants.extract_if(|key, _| is_over(key.0)) {
            variant.iter().for_each(|variant| variant.delete(gl));
        }
        let with_key = |turn: &Turn, step: Step| Some((self.sink.key_of(turn.trial(step.trial)?.program)?, step));
        self.steps =
            turn.iter().flat_map(|turn| turn.steps.iter().filter_map(move |&step| with_key(turn, step))).collect();
        (self.frame, self.turn, self.target, self.last_access) = (frame, turn, None, None);
        self.inputs.retain(|_, _| self.turn.is_some());
        self.refused.clear();
    }

    /// Comes before a call that may end the frame.
    pub fn begin_waiting(&mut self, gl: &Gl) {
        if self.turn.as_ref().is_some_and(|turn| turn.plan.finishes) {
            gl.finish();
        }
        self.end_comparison(gl);
    }

    fn end_comparison(&mut self, gl: &Gl) {
        if let Some((trial, comparison)) = self.comparison.take()
            && let (difference, false) = gl.unseen(|| comparison.finish(gl))
        {
            self.sink.send(&Record::Difference { frame: self.frame, trial, difference });
        }
    }

    pub fn leave_target(&mut self) {
        self.target = None;
    }

    /// Whether the game's call is to be left out.
    #[inline]
    pub fn skips_call(&self) -> bool {
        matches!(self.undo, Undo::Skip)
    }

    /// Makes the change, if there is one for this call. Returns how to time the call, if it is to be.
    pub fn begin_call(&mut self, gl: &Gl, call: NextCall) -> Option<Timing> {
        let turn = self.turn.clone()?;
        if turn.plan.surveys && gl.can_hide_now() && gl.can_hide_messages() {
            self.survey(gl, call);
        }
        self.target.take_if(|known| known.0 != call.program);
        let step = self.steps.iter().find(|step| step.0 == call.program)?.1;
        let trial = turn.trial(step.trial)?;
        if let Err(refusal) = self.check(gl, trial, call).and_then(|()| self.change(gl, trial, step, call.name)) {
            if self.refused.insert(trial.key) {
                self.sink.send(&Record::Refusal { frame: self.frame, trial: trial.key, refusal });
            }
            return None;
        }
        let stands_alone = trial.change == Change::NoPixels { redraws: true };
        trial.is_timed.then_some(Timing { must_count: step.pair == 0, stands_alone })
    }

    fn inputs(&mut self, gl: &Gl, program: ProgramKey, name: u32) -> &Inputs {
        let of = || if name == 0 { Inputs::default() } else { gl.unseen(|| Inputs::of(gl, name)).0 };
        self.inputs.entry((program, name)).or_insert_with(of)
    }

    fn survey(&mut self, gl: &Gl, call: NextCall) {
        let is_operation = matches!(call.work, Work::Operation(_));
        if is_operation && !call.work.uses_framebuffer() {
            return;
        }
        let inputs = self.inputs(gl, call.program, if is_operation { 0 } else { call.name });
        let access = gl.unseen(|| inputs.access(gl, call.work, call.program)).0;
        if self.last_access.replace(access.clone()).as_ref() != Some(&access) {
            self.sink.send(&Record::Access { frame: self.frame, access });
        }
    }

    fn check(&mut self, gl: &Gl, trial: &Trial, call: NextCall) -> Result<(), Refusal> {
        let refuse = |reason: &str| Err(Refusal::Unsafe(reason.to_owned()));
        let needs_object = matches!(trial.change, Change::Shaders(_) | Change::Compare(_));
        match call.obstacle {
            Some(obstacle) => return refuse(obstacle),
            None if !gl.can_hide_messages() => return refuse("the game might see its debug messages"),
            None if matches!(call.work, Work::OpaqueDraw | Work::List(_)) => {
                return refuse("it draws with glBegin or from a display list");
            }
            None if needs_object && call.name == 0 => return refuse("it is part of a program pipeline"),
            // Using any other program would end its life.
            None if needs_object
                && (gl.program(call.name, glow::DELETE_STATUS) != 0
                    || gl.program(call.name, glow::LINK_STATUS) == 0) =>
            {
                return refuse("the game has deleted it, or failed to link it again");
            }
            None if matches!(trial.change, Change::NoPixels { redraws: true } | Change::Compare(_)) => return Ok(()),
            None => {}
        }
        // Asking waits for a threaded driver, so what only a hooked call can change is asked once.
        let known = self.target.take().map(|known| known.1);
        let inputs = self.inputs(gl, call.program, call.name);
        let is_steady = call.work.is_draw() && !inputs.has_images();
        let target = known.filter(|_| is_steady).unwrap_or_else(|| gl.unseen(|| inputs.target(gl, call.work)).0);
        let is_allowed = trial.targets.contains(&target);
        self.target = is_steady.then_some((call.program, target));
        if is_allowed { Ok(()) } else { refuse("it draws to a target that the game may keep") }
    }

    fn change(&mut self, gl: &Gl, trial: &Trial, step: Step, original: u32) -> Result<(), Refusal> {
        self.undo = match &trial.change {
            Change::Skip => Undo::Skip,
            &Change::NoPixels { redraws } => {
                Undo::Scissors { state: NoFragments::by_empty_scissor(gl), redraws: redraws && step.is_changed }
            }
            Change::Shaders(shaders) => {
                let variant = self.variant(gl, trial.key, original, shaders)?;
                if gl.unseen(|| variant.enter(gl)).1 {
                    gl.use_program(original);
                    return Err(Refusal::Unsafe("its uniforms cannot be copied".to_owned()));
                }
                // The driver may compile at a first draw, and say so.
                Undo::Program { original, was_reporting: step.pair == 0 && gl.stop_messages() }
            }
            Change::Compare(_) if !step.is_changed => Undo::Nothing,
            Change::Compare(shaders) => {
                self.variant(gl, trial.key, original, shaders)?;
                if self.comparison.is_none() {
                    self.comparison = gl.unseen(|| Comparison::new(gl)).0.map(|comparison| (trial.key, comparison));
                }
                Undo::Compare(trial.key, original)
            }
        };
        if !step.is_changed {
            self.end_call(gl, &|| ());
        }
        Ok(())
    }

    fn variant(
        &mut self,
        gl: &Gl,
        trial: TrialKey,
        original: u32,
        shaders: &[(Stage, String)],
    ) -> Result<&mut Variant, Refusal> {
        let build = || gl.unseen(|| Variant::build(gl, original, shaders)).0;
        self.variants
            .entry((trial, original))
            .or_insert_with(build)
            .as_mut()
            .map_err(|log| Refusal::Unbuilt(log.clone()))
    }

    /// Takes the change back. `again` repeats the game's call.
    pub fn end_call(&mut self, gl: &Gl, again: &dyn Fn()) {
        match std::mem::take(&mut self.undo) {
            Undo::Nothing | Undo::Skip => {}
            Undo::Scissors { state, redraws } => {
                state.restore(gl);
                if redraws {
                    gl.unseen(again);
                }
            }
            Undo::Program { original, was_reporting } => {
                gl.use_program(original);
                gl.resume_messages(was_reporting);
            }
            Undo::Compare(trial, original) => {
                let variant = self.variants.get_mut(&(trial, original)).and_then(|variant| variant.as_mut().ok());
                let Some((variant, (_, comparison))) = variant.zip(self.comparison.as_ref()) else { return };
                gl.unseen(|| {
                    comparison.original.bound(gl, again);
                    variant.enter(gl);
                    comparison.variant.bound(gl, again);
                    gl.use_program(original);
                });
            }
        }
    }
}
