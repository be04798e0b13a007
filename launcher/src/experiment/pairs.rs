//! Gathers one trial's frames into pairs, and says when there are enough.
//!
//! A changed frame and an unchanged one make a pair, in random order, so a scene that drifts favours neither. Where work is
//! queued, each side of a pair that is about the frame lasts several frames, and only the later ones count.

use std::collections::BTreeMap;

use fips_shim::wire::experiments::{Change, Difference, Refusal, Step, Trial};
use fips_shim::wire::observations::{Observation, Values};
use fips_shim::wire::{Measure, Nanos, Stage};

use super::likeness::Judge;
use crate::analysis::explained::Percent;
use crate::analysis::{Frame, ProgramIndex, TrialResults};
use crate::stats::effect::{Effect, MIN_PAIRS};
use crate::stats::median;

const MAX_PAIRS: usize = 200;
/// A game this fast can afford more pairs than the least, whose interval may be narrow by luck.
const CHEAP_PAIRS: (usize, Nanos) = (16, Nanos::from_millis(1_000));
/// A trial that gets no pair in this many frames and this long is given up.
const PATIENCE: (u32, Nanos) = (16, Nanos::from_millis(2_000));
/// The points by which a variant's invocations may differ, and the same where too few frames were counted to tell noise.
const SAME_INVOCATIONS: [f64; 2] = [3.0, 15.0];

/// However slow the game, a trial that times nothing sees this many frames.
const MIN_FRAMES: u32 = 4;

pub const NOT_DRAWN: &str = "it was no longer drawn";

/// When a trial has run for long enough.
#[derive(Clone, Copy)]
pub struct Goal {
    /// Half the width of its interval, in points.
    pub margin: f64,
    pub time: Nanos,
}

/// For how long a trial that times nothing goes on: until the first of these is reached.
#[derive(Clone, Copy)]
pub struct Length {
    pub frames: u32,
    pub time: Nanos,
}

pub struct Pairs {
    pub trial: Trial,
    program: ProgramIndex,
    /// The unchanged side's time, in percent of the time that changes are to be parts of.
    scale: Percent,
    /// For each process: the number of its latest pair, and its two sides.
    open: BTreeMap<u32, (u32, [Side; 2])>,
    /// In nanoseconds.
    times: Vec<[f64; 2]>,
    invocations: BTreeMap<Stage, Vec<[f64; 2]>>,
    spent: Nanos,
    /// The frames since the last pair, and their length.
    fruitless: (u32, Nanos),
    pub refusal: Option<Refusal>,
    /// Those in which the program was drawn, and nothing was refused.
    pub frames: u32,
    pub judge: Judge,
    pub values: Values,
}

#[derive(Default)]
struct Side {
    frames: u32,
    time: f64,
    invocations: BTreeMap<Stage, f64>,
}

impl Pairs {
    pub fn new(trial: Trial, program: ProgramIndex, scale: Percent) -> Self {
        let (open, times, invocations, spent, fruitless, refusal, frames, judge, values) = Default::default();
        Self { trial, program, scale, open, times, invocations, spent, fruitless, refusal, frames, judge, values }
    }

    pub fn add(&mut self, frame: &Frame, aside: &TrialResults) {
        let key = self.trial.key;
        let Some(step) = aside.steps.iter().find(|step| step.trial == key) else { return };
        let refusal = aside.refusals.iter().find(|refusal| refusal.0 == key);
        self.refusal = refusal.map(|refusal| refusal.1.clone()).or(self.refusal.take());
        // With a call missing, it would be of only some of the program's pixels.
        if refusal.is_none() && frame.work.calls_of(self.program) > 0 {
            let mut difference = Difference::default();
            aside.differences.iter().filter(|found| found.0 == key).for_each(|found| difference.add(found.1));
            self.judge.add_frame(difference);
            self.frames += 1;
        }
        // The first pair holds the compiling, which says nothing of how long the rest will take.
        let length = if step.pair > 0 { aside.length } else { Nanos::ZERO };
        (self.spent, self.fruitless) = (self.spent + length, (self.fruitless.0 + 1, self.fruitless.1 + length));
        if refusal.is_none() && !step.is_settling && frame.work.first_uses.is_empty() {
            self.add_side(frame, aside, step);
        }
    }

    pub fn observe(&mut self, observation: &Observation) {
        match observation {
            Observation::Pictures(pair) => self.judge.add_pictures(pair),
            Observation::Values(new) => {
                let all = &mut self.values;
                (all.calls, all.anisotropy) = (all.calls.saturating_add(new.calls), all.anisotropy.max(new.anisotropy));
                all.tallies.resize(all.tallies.len().max(new.tallies.len()), Default::default());
                let tallies = all.tallies.iter_mut().flatten().zip(new.tallies.iter().flatten());
                tallies.for_each(|(all, new)| all.merge(*new));
            }
        }
    }

    fn add_side(&mut self, frame: &Frame, aside: &TrialResults, step: &Step) -> Option<()> {
        let calls = Some(frame.work.calls_of(self.program)).filter(|&calls| calls > 0)?;
        let calls = if step.is_changed && self.adds_to_own() { 2 * calls } else { calls };
        let own_time = || aside.times.get(&self.program).filter(|timed| timed.calls == calls).map(|timed| timed.time);
        let time = if self.trial.is_timed { own_time()? } else { aside.length };
        let (number, sides) = self.open.entry(frame.pid).or_default();
        if std::mem::replace(number, step.pair) != step.pair {
            *sides = Default::default();
        }
        let side = &mut sides[usize::from(step.is_changed)];
        (side.frames, side.time) = (side.frames + 1, side.time + time.0 as f64);
        let counted =
            aside.samples.stages.iter().filter(|(key, _)| key.0 == self.program && key.2 == Measure::Invocations);
        side.invocations.extend(counted.map(|(key, amount)| (key.1, amount.value)));

        let frames = self.trial.hold.div_ceil(2);
        if sides.iter().all(|side| side.frames == frames) && self.times.len() < MAX_PAIRS {
            for (&stage, &base) in &sides[0].invocations {
                self.invocations
                    .entry(stage)
                    .or_default()
                    .extend(sides[1].invocations.get(&stage).map(|&changed| [base, changed]));
            }
            self.times.extend((step.pair > 0).then(|| sides.each_ref().map(|side| side.time / f64::from(frames))));
            self.fruitless = Default::default();
        }
        Some(())
    }

    /// Whether the changed side's time holds the game's own calls too.
    fn adds_to_own(&self) -> bool {
        self.trial.change == Change::NoPixels
    }

    pub fn effect(&self) -> Option<Effect> {
        self.effect_among(1)
    }

    /// See [`Effect::among`].
    pub fn effect_among(&self, effects: usize) -> Option<Effect> {
        let Effect { base, change, pairs } = Effect::among(&self.times, effects)?;
        let Percent { value, low, high } =
            change.times(self.scale).minus(Percent::exactly(if self.adds_to_own() { 100.0 } else { 0.0 }));
        let [value, low, high] = [value, low, high].map(|part| part.max(-100.0));
        Some(Effect { base: 100.0 * base / self.scale.value, change: Percent { value, low, high }, pairs })
    }

    pub fn is_hopeless(&self) -> bool {
        let has_waited = self.fruitless.0 >= PATIENCE.0 * self.trial.hold && self.fruitless.1 >= PATIENCE.1;
        has_waited || self.is_unbuilt()
    }

    pub fn is_unbuilt(&self) -> bool {
        matches!(self.refusal, Some(Refusal::Unbuilt(_)))
    }

    pub fn count(&self) -> usize {
        self.times.len()
    }

    pub fn has_reached(&self, goal: Goal) -> bool {
        let count = self.times.len();
        // A time that has grown many times over need only be known as well in proportion.
        let margin = |effect: Effect| effect.margin() * self.scale.value / (100.0 + effect.change.value.max(0.0));
        let is_narrow =
            |effect: Effect| margin(effect) <= goal.margin && (count >= CHEAP_PAIRS.0 || self.spent >= CHEAP_PAIRS.1);
        // One experiment in twenty shows a change by luck. More pairs settle one that only just shows.
        let is_doubtful =
            |effect: Effect| !effect.change.is_noise() && effect.margin() > effect.change.value.abs() / 2.0;
        // More pairs would not narrow the scale's own interval.
        let effect = Effect::of(&self.times);
        let is_late = self.spent.0 >= goal.time.0 * if effect.is_some_and(is_doubtful) { 3 } else { 1 };
        count >= MIN_PAIRS && (count == MAX_PAIRS || is_late || effect.is_some_and(is_narrow))
    }

    pub fn has_lasted(&self, length: Length) -> bool {
        self.frames >= length.frames || self.frames >= MIN_FRAMES && self.spent >= length.time
    }

    /// A stage that ran more or less often in the variant, and by how many percent.
    pub fn changed_invocations(&self) -> Option<(Stage, f64)> {
        self.invocations.iter().find_map(|(&stage, pairs)| {
            let change = match Effect::of(pairs) {
                Some(Effect { change, .. }) => {
                    Some(change.value).filter(|value| !change.is_noise() && value.abs() > SAME_INVOCATIONS[0])
                }
                None => {
                    let changes =
                        pairs.iter().filter(|pair| pair[0] > 0.0).map(|[base, changed]| 100.0 * (changed / base - 1.0));
                    median(changes).filter(|value| value.abs() > SAME_INVOCATIONS[1])
                }
            };
            Some((stage, change?))
        })
    }
}

#[cfg(test)]
mod tests {
    use fips_shim::wire::experiments::TrialKey;
    use fips_shim::wire::{Builtin, ProgramId};

    use super::*;

    fn effect(change: Change, scale: f64, times: [f64; 2]) -> [f64; 2] {
        let (key, program) = (TrialKey(1), ProgramId(1));
        let trial = Trial { key, program, change, is_timed: true, hold: 1, stores: false, anisotropy: None };
        let pairs = Pairs::new(trial, Builtin::FixedFunction.into(), Percent::exactly(scale));
        let effect = Pairs { times: vec![times; MIN_PAIRS], ..pairs }.effect().unwrap();
        [effect.base, effect.change.value].map(f64::round)
    }

    #[test]
    fn changes_are_parts_of_the_time_of_the_games_own_calls() {
        // They take 10, timing each alone adds 30, and the variant saves 6.
        let shaders = Change::Shaders { original: Vec::new(), variant: Vec::new() };
        assert_eq!(effect(shaders, 400.0, [40.0, 34.0]), [10.0, -60.0]);
        // Their geometry takes 2.
        assert_eq!(effect(Change::NoPixels, 100.0, [10.0, 12.0]), [10.0, -80.0]);
    }
}
