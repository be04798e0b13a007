//! Makes the extra calls that a plan of experiments asks for.
//!
//! No call of the game's is ever changed or left out. Nothing can show that a result will end on the screen and
//! nowhere else, as the game may copy or read any image, the window too, in a frame that has not happened yet. So an
//! experiment is a second call, made just before the game's own, with everything that it can write swapped for a copy:
//! its [`target`], and the images and buffers that it [`stores`] to. What it reads is the game's, and needs no
//! following. A call that has any other effect, such as one inside a query, gets no second one.
//!
//! Masks and blending would be cheaper than a copy, but a driver may skip a masked shader, and blending passes on a NaN.

mod comparison;
mod layers;
mod stores;
mod target;
mod texture;
mod uniforms;
mod variant;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use super::api::Gl;
use super::fragments::NoFragments;
use super::work::Work;
use crate::core::plan::Turn;
use crate::sink::Sink;
use crate::wire::experiments::{Change, Refusal, Shaders, Step, Trial, TrialKey};
use crate::wire::{FrameKey, ProgramKey, Record};
use comparison::Comparison;
use target::TargetCopies;
use variant::Variant;

/// A driver may keep deleted copies until the frame's work is done, so they must all fit beside the game's own memory.
const MAX_BYTES_COPIED: u64 = 1 << 30;

/// The error says why a call was not made.
type Refused = Result<(), &'static str>;

/// The bytes of this frame's copies that each serve one call.
#[derive(Default)]
struct Copied(Cell<u64>);

impl Copied {
    fn add(&self, bytes: u64) -> Refused {
        self.0.set(self.0.get() + bytes);
        if self.0.get() > MAX_BYTES_COPIED { Err("what it may write to is too large to copy") } else { Ok(()) }
    }
}

/// The call that the game is about to make.
#[derive(Clone, Copy)]
pub struct NextCall {
    pub work: Work,
    pub program: ProgramKey,
    /// The program object in use, or 0.
    pub name: u32,
    /// Why the game would notice a second one.
    pub obstacle: Option<&'static str>,
}

/// What a trial wants of one call.
#[derive(Clone, Copy)]
pub struct Task {
    pub step: Step,
    /// Whether an extra call comes first.
    pub has_extra: bool,
    pub times_extra: bool,
    pub times_own: bool,
    /// Otherwise the extra call shares a span with the game's own calls.
    pub stands_alone: bool,
}

pub struct Experiments {
    sink: &'static Sink,
    frame: FrameKey,
    turn: Option<Turn>,
    steps: Vec<(ProgramKey, Step)>,
    /// By trial, and by the game's program and its name. Trials share the one with unchanged text, which has no trial.
    variants: HashMap<(Option<TrialKey>, ProgramKey, u32), Result<Variant, String>>,
    targets: TargetCopies,
    bytes_copied: Copied,
    refused: HashSet<TrialKey>,
    comparison: Option<(TrialKey, Comparison)>,
}

impl Experiments {
    pub fn new(sink: &'static Sink) -> Self {
        let (frame, turn, steps, variants, targets, bytes_copied, refused, comparison) = Default::default();
        Self { sink, frame, turn, steps, variants, targets, bytes_copied, refused, comparison }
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
        let is_over =
            |key: Option<TrialKey>| turn.as_ref().is_none_or(|turn| key.is_some_and(|key| turn.trial(key).is_none()));
        for (_, variant) in self.variants.extract_if(|key, _| is_over(key.0)) {
            variant.iter().for_each(|variant| variant.delete(gl));
        }
        if turn.is_none() {
            self.targets.delete(gl);
        }
        let with_key = |turn: &Turn, step: Step| Some((self.sink.key_of(turn.trial(step.trial)?.program)?, step));
        self.steps =
            turn.iter().flat_map(|turn| turn.steps.iter().filter_map(move |&step| with_key(turn, step))).collect();
        (self.frame, self.turn, self.bytes_copied) = (frame, turn, Copied::default());
        self.leave_target();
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
        self.targets.end_run();
    }

    /// Comes before each call. `None` if no trial wants anything of it.
    pub fn task(&mut self, gl: &Gl, call: NextCall) -> Option<Task> {
        if call.work.uses_framebuffer() {
            self.targets.note_call(call.program);
        }
        let step = self.steps.iter().find(|step| step.0 == call.program)?.1;
        let trial = self.turn.as_ref()?.trial(step.trial)?;
        let (has_extra, times_own) = match trial.change {
            Change::Repeat | Change::Compare(_) => (step.is_changed, !step.is_changed),
            Change::NoPixels => (true, true),
            Change::Shaders { .. } => (true, false),
        };
        let (times_extra, stands_alone) = (trial.is_timed, !times_own || trial.stores);
        let task = Task { step, has_extra, times_extra, times_own: times_own && trial.is_timed, stands_alone };
        let obstacle = call.obstacle.or(match call.work {
            Work::Draw(_) | Work::Dispatch if gl.can_hide_messages() => None,
            Work::Draw(_) | Work::Dispatch => Some("the game might see its debug messages"),
            _ => Some("it draws with glBegin or from a display list"),
        });
        obstacle.inspect(|&reason| self.refuse(step.trial, reason.into())).is_none().then_some(task)
    }

    fn refuse(&mut self, trial: TrialKey, refusal: Refusal) {
        if self.refused.insert(trial) {
            self.sink.send(&Record::Refusal { frame: self.frame, trial, refusal });
        }
    }

    /// `again` makes the game's call. The game's state is as it was afterwards.
    pub fn make_extra_call(&mut self, gl: &Gl, call: NextCall, step: Step, again: &mut dyn FnMut()) {
        let turn = self.turn.clone();
        // One call that is missing spoils the frame.
        let trial = turn.as_ref().and_then(|turn| turn.trial(step.trial));
        let Some(trial) = trial.filter(|trial| !self.refused.contains(&trial.key)) else { return };
        match gl.unseen(|| self.try_extra_call(gl, call, trial, step, again)) {
            (Err(refusal), _) => self.refuse(trial.key, refusal),
            (Ok(()), true) => self.refuse(trial.key, "the driver refused the extra call".into()),
            (Ok(()), false) => {}
        }
    }

    fn try_extra_call(
        &mut self,
        gl: &Gl,
        call: NextCall,
        trial: &Trial,
        step: Step,
        again: &mut dyn FnMut(),
    ) -> Result<(), Refusal> {
        let Self { variants, targets, bytes_copied, comparison, .. } = self;
        if call.work.is_draw() && !gl.only_renders() {
            Err("it draws for selection or feedback, which write to the game's memory")?;
        }
        let mut harmless = || {
            if trial.stores {
                return stores::with_copies(gl, bytes_copied, again);
            }
            again();
            Ok(())
        };
        let mut with_variant = |key: Option<TrialKey>, shaders: &Shaders, calls: &mut dyn FnMut() -> Refused| {
            variant::check_original(gl, call.name)?;
            let build = || Variant::build(gl, call.name, shaders);
            let variant = variants.entry((key, call.program, call.name)).or_insert_with(build);
            Ok(variant.as_mut().map_err(|log| Refusal::Unbuilt(log.clone()))?.in_use(gl, calls)?)
        };
        let mut on_copy = || match call.work {
            Work::Dispatch => harmless(),
            _ => targets.bound(gl, call.program, bytes_copied, &mut harmless),
        };
        match &trial.change {
            Change::Repeat => Ok(on_copy()?),
            // Both sides use a program of fips's own, so that both pay for the switch.
            Change::Shaders { original, .. } if !step.is_changed => with_variant(None, original, &mut on_copy),
            Change::Shaders { variant, .. } => with_variant(Some(trial.key), variant, &mut on_copy),
            // It writes no pixel, so its target needs no copy. Both sides leave the driver the same state to look at.
            Change::NoPixels => {
                let scissors = NoFragments::by_empty_scissor(gl);
                let result = if step.is_changed { harmless() } else { Ok(()) };
                scissors.restore(gl);
                Ok(result?)
            }
            Change::Compare(shaders) => {
                target::check_may_leave(gl)?;
                *comparison = comparison.take().or_else(|| Some((trial.key, Comparison::new(gl)?)));
                // A read that failed has only led to another way to find the size.
                gl.take_error();
                let Some((_, images)) = comparison else { return Ok(()) };
                images.original.bound(gl, &mut harmless)?;
                with_variant(Some(trial.key), shaders, &mut || images.variant.bound(gl, &mut harmless))
            }
        }
    }
}
