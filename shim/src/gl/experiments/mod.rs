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
mod samplers;
mod stores;
mod target;
mod texture;
mod uniforms;
mod values;
mod variant;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use super::api::Gl;
use super::fragments::NoFragments;
use super::work::Work;
use crate::core::comparing;
use crate::core::plan::Turn;
use crate::sink::Sink;
use crate::wire::experiments::{Change, Refusal, Shaders, Step, Trial, TrialKey};
use crate::wire::observations::{Observation, Values, Watched};
use crate::wire::{FrameKey, ProgramKey, Record};
use comparison::Comparison;
use target::TargetCopies;
use values::Watcher;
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
    comparison: Comparison,
    /// By trial, and by the name of the game's program.
    watchers: HashMap<(TrialKey, u32), Watcher>,
    values: HashMap<TrialKey, Values>,
}

impl Experiments {
    pub fn new(sink: &'static Sink) -> Self {
        let (frame, turn, steps, variants, targets, bytes_copied, refused, comparison) = Default::default();
        let (watchers, values) = Default::default();
        Self { sink, frame, turn, steps, variants, targets, bytes_copied, refused, comparison, watchers, values }
    }

    #[inline]
    pub fn begin_frame(&mut self, gl: &Gl, frame: FrameKey, turn: Option<Turn>) {
        if turn.is_some() || self.turn.is_some() {
            self.change_turn(gl, frame, turn);
        }
    }

    fn change_turn(&mut self, gl: &Gl, frame: FrameKey, turn: Option<Turn>) {
        self.send_results(gl);
        // A variant is kept while its trial waits for a turn, as it may take long to compile.
        let is_over =
            |key: Option<TrialKey>| turn.as_ref().is_none_or(|turn| key.is_some_and(|key| turn.trial(key).is_none()));
        for (_, variant) in self.variants.extract_if(|key, _| is_over(key.0)) {
            variant.iter().for_each(|variant| variant.delete(gl));
        }
        self.watchers.retain(|key, _| !is_over(Some(key.0)));
        if turn.is_none() {
            self.all_copies().for_each(|copies| copies.delete(gl));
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
        self.send_results(gl);
    }

    fn send_results(&mut self, gl: &Gl) {
        let failed = self.comparison.is_open().then(|| gl.unseen(|| self.comparison.close(gl))).filter(|read| read.1);
        let spoilt = self.refused.iter().copied().chain(failed.and_then(|read| read.0));
        spoilt.for_each(|trial| self.comparison.comparer.forget(trial));
        self.comparison.comparer.end_frame(self.sink, self.frame);
        self.values.drain().for_each(|(trial, values)| comparing::send(self.sink, trial, &Observation::Values(values)));
    }

    pub fn leave_target(&mut self) {
        self.all_copies().for_each(TargetCopies::end_run);
    }

    fn all_copies(&mut self) -> impl Iterator<Item = &mut TargetCopies> {
        self.comparison.sides.iter_mut().chain([&mut self.targets])
    }

    /// It makes no extra call, so nothing that the game does with its own stands in the way.
    fn watch(&mut self, gl: &Gl, trial: TrialKey, watched: &[Watched], name: u32) {
        if name == 0 || !gl.can_hide_messages() || !gl.can_hide_now() {
            return self.refuse(trial, "its uniforms cannot be read".into());
        }
        gl.unseen(|| {
            let watcher = self.watchers.entry((trial, name)).or_insert_with(|| Watcher::new(gl, name, watched));
            watcher.add_call(gl, watched, self.values.entry(trial).or_default());
        });
    }

    /// Comes before each call. `None` if no trial wants anything of it.
    pub fn task(&mut self, gl: &Gl, call: NextCall) -> Option<Task> {
        if call.work.uses_framebuffer() {
            self.all_copies().for_each(|copies| copies.note_call(call.program));
        }
        let steps = Vec::from_iter(self.steps.iter().filter(|step| step.0 == call.program).map(|step| step.1));
        let (plan, mut found) = (steps.first().and(self.turn.as_ref())?.plan.clone(), None);
        for step in steps {
            let trial = plan.lanes.iter().flatten().find(|trial| trial.key == step.trial)?;
            match &trial.change {
                Change::Watch(watched) => self.watch(gl, step.trial, watched, call.name),
                _ => found = Some((step, trial)),
            }
        }
        let (step, trial) = found?;
        let (has_extra, times_own) = match trial.change {
            Change::Watch(_) => return None,
            Change::Repeat | Change::RepeatWith(_) => (step.is_changed, !step.is_changed),
            Change::NoPixels => (true, true),
            Change::Shaders { .. } | Change::Compare(_) => (true, false),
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
            let anisotropy = key.and(trial.anisotropy);
            Ok(variant.as_mut().map_err(|log| Refusal::Unbuilt(log.clone()))?.in_use(gl, anisotropy, calls)?)
        };
        let mut on_copy = || match call.work {
            Work::Dispatch => harmless(),
            _ => targets.bound(gl, call.program, bytes_copied, &mut harmless),
        };
        match &trial.change {
            Change::Repeat | Change::RepeatWith(_) => Ok(on_copy()?),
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
                comparison.prepare(gl, trial.key, call.program, bytes_copied)?;
                let mut draw = |copies: &mut TargetCopies| copies.bound(gl, call.program, bytes_copied, &mut harmless);
                draw(&mut comparison.sides[0])?;
                with_variant(Some(trial.key), shaders, &mut || draw(&mut comparison.sides[1]))
            }
            Change::Watch(_) => Ok(()),
        }
    }
}
