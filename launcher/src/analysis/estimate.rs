//! The total, over one scene, of a figure that was measured for only some calls.
//!
//! Calls are counted in every frame, so only the cost of a call is estimated. Frames whose calls lie between the same two
//! powers of two form a class, and the calls between two samples of a class get the cost that those two show. A class
//! with no sample borrows from the nearest. The margin comes from the differences between successive samples.
//!
//! Late frames are known whether or not they were timed, so a sample from one never stands for usual frames. What it took
//! beyond the usual is a part of the time that its frame lost. The late frames that were not timed get the part that most
//! of the timed ones show, which is none until two agree.

use std::ops::{Add, AddAssign, Mul};

use fips_shim::wire::Role;

use super::frame::Frame;
use crate::stats::student_95;

/// The scatter between frames that is assumed before any is seen. It is worth one pair of samples.
const PRIOR_SCATTER: f64 = 0.15;
/// The standard error of a cost that is taken from another class, for each doubling of calls between the two.
const BORROWING_ERROR: f64 = 0.25;
/// Work that makes up this part of what a frame lost has made it late.
pub const CAUSE_SHARE: f64 = 0.25;
const MAX_LATE_SAMPLES: usize = 64;

/// A time in nanoseconds, or a count, with what is needed to take the cost of timing out of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub value: f64,
    /// A span of many calls counts as more than one.
    pub spans: f64,
    /// See [`fips_shim::wire::Span::wait`].
    pub wait: f64,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, spans: self.spans + other.spans, wait: self.wait + other.wait }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f64> for Cost {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { value: self.value * factor, spans: self.spans * factor, wait: self.wait * factor }
    }
}

/// What some of one frame's calls cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub calls: f64,
    pub cost: Cost,
}

impl Sample {
    fn rate(self) -> f64 {
        self.cost.value / self.calls
    }

    pub fn cost_of(self, calls: f64) -> Cost {
        self.cost * (calls / self.calls)
    }

    fn join(self, other: Self) -> Self {
        Self { calls: self.calls + other.calls, cost: self.cost + other.cost }
    }

    fn times(self, factor: f64) -> Self {
        Self { calls: self.calls * factor, cost: self.cost * factor }
    }
}

/// What the estimate needs to know of a frame.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Totals are kept apart for each block of frames, and in each for usual and for late frames.
    pub cell: u32,
    /// The nanoseconds by which it was late.
    pub lost: f64,
    /// How many frames the shim chose it from. One that was timed for what it held stands for few.
    pub weight: f64,
    /// Its samples are then used only for want of others.
    pub is_disturbed: bool,
    /// It counts as long as another frame, so what it really took would not fit in it.
    pub is_replaced: bool,
}

impl Place {
    /// `block` counts from the scene's first.
    pub fn of(frame: &Frame, block: usize) -> Self {
        Self {
            cell: 2 * block as u32 + u32::from(frame.standing.is_late),
            lost: frame.standing.lost().0 as f64,
            weight: frame.role.weight().max(1).into(),
            is_disturbed: frame.role == Role::Probe,
            is_replaced: frame.role == Role::Probe && frame.standing.is_slowed && !frame.standing.is_late,
        }
    }
}

/// Amounts that have no cost yet, by cell.
#[derive(Clone, Default)]
struct Pending(Vec<(u32, f64)>);

impl Pending {
    #[inline]
    fn add(&mut self, cell: u32, amount: f64) {
        match self.0.iter_mut().rev().take(2).find(|entry| entry.0 == cell) {
            Some(entry) => entry.1 += amount,
            None => self.0.push((cell, amount)),
        }
    }

    fn sum(&self) -> f64 {
        self.0.iter().map(|entry| entry.1).sum()
    }
}

#[derive(Clone, Default)]
struct Class {
    /// The base-2 logarithm of its frames' calls.
    octave: u32,
    frames_waiting: u32,
    pending: Pending,
    /// With their weights, the latest last.
    samples: [Option<(Sample, f64)>; 2],
    all: Sample,
    replaced: Sample,
}

#[derive(Clone, Default)]
pub struct Estimate {
    classes: Vec<Class>,
    sums: Sums,
    /// For each late frame that was timed, the part of its lost time that went here.
    late_shares: Vec<f64>,
    /// What the others lost.
    untimed_lost: Pending,
}

#[derive(Clone, Default)]
struct Sums {
    cells: Vec<Cost>,
    /// Over successive samples: the squares of their differences and of their means, and the number of pairs.
    scatter: (f64, f64, f64),
    /// The variance of what was filled in: for a scatter of 100%, and by the two samples around each gap alone.
    exposure: f64,
    local_variance: f64,
    /// More samples of the same kind would not narrow it.
    systematic_variance: f64,
}

pub struct Total {
    /// For each block, its usual frames and then its late ones.
    cells: Vec<Cost>,
    /// Half the 95% interval of the value.
    pub margin: f64,
}

impl Total {
    pub fn cost(&self) -> Cost {
        self.cells.iter().fold(Cost::default(), |sum, &cost| sum + cost)
    }

    pub fn in_usual_frames(&self) -> Cost {
        self.cells.iter().step_by(2).fold(Cost::default(), |sum, &cost| sum + cost)
    }

    /// For each block, the value in its usual frames and in its late ones.
    pub fn blocks(&self) -> impl Iterator<Item = [f64; 2]> {
        self.cells.chunks(2).map(|pair| [pair[0].value, pair.get(1).map_or(0.0, |late| late.value)])
    }
}

#[inline]
pub fn octave_of(calls: u64) -> u32 {
    calls.max(1).ilog2()
}

impl Class {
    fn accept(&mut self, sample: Sample, weight: f64, sums: &mut Sums) {
        let before = self.samples[1];
        let both = before.map_or(sample, |(before, its_weight)| before.times(its_weight).join(sample.times(weight)));
        sums.fill(&self.pending, both, sample.calls);
        if let Some((before, _)) = before {
            let (step, both) = (sample.rate() - before.rate(), before.join(sample));
            let (squares, levels, pairs) = sums.scatter;
            sums.scatter = (squares + (step * both.calls).powi(2) / 2.0, levels + both.cost.value.powi(2), pairs + 1.0);
            sums.local_variance += (step * self.pending.sum()).powi(2) / 2.0;
        }
        self.pending.0.clear();
        (self.samples, self.all) = ([before, Some((sample, weight))], self.all.join(sample));
    }

    fn mean(&self) -> Sample {
        if self.all.calls > 0.0 { self.all } else { self.replaced }
    }

    /// Two samples halve the noise, unless there is a step between them.
    fn latest(&self) -> Option<Sample> {
        let (last, weight) = self.samples[1]?;
        let is_alike = |(before, _): &(Sample, f64)| (0.5..2.0).contains(&(before.rate() / last.rate()));
        let both = |(before, its_weight): (Sample, f64)| before.times(its_weight).join(last.times(weight));
        Some(self.samples[0].filter(is_alike).map_or(last, both))
    }
}

impl Sums {
    fn add(&mut self, cell: u32, cost: Cost) {
        self.cells.resize(self.cells.len().max(cell as usize + 1), Cost::default());
        self.cells[cell as usize] += cost;
    }

    /// Returns the amount.
    fn fill(&mut self, pending: &Pending, by: Sample, calls_a_frame: f64) -> f64 {
        pending.0.iter().for_each(|&(cell, calls)| self.add(cell, by.cost_of(calls)));
        let amount = by.rate() * pending.sum();
        self.exposure += amount * (amount + by.rate() * calls_a_frame);
        amount
    }
}

/// Usual frames with no sample, whose calls are of one class.
#[derive(Clone, Copy, Default)]
pub struct Untimed {
    pub octave: u32,
    pub frames: u32,
    pub calls: u64,
}

impl Estimate {
    #[inline]
    fn class_of(&mut self, octave: u32) -> usize {
        self.classes.iter().position(|class| class.octave == octave).unwrap_or_else(|| {
            self.classes.reserve_exact(1);
            self.classes.push(Class { octave, ..Class::default() });
            self.classes.len() - 1
        })
    }

    /// The same as adding each of them.
    pub fn add_untimed(&mut self, cell: u32, Untimed { octave, frames, calls }: Untimed) {
        let index = self.class_of(octave);
        let class = &mut self.classes[index];
        class.frames_waiting = class.frames_waiting.saturating_add(frames);
        if calls > 0 {
            class.pending.add(cell, calls as f64);
        }
    }

    /// Adds a frame of `calls` calls. Returns how many frames its sample stands for.
    #[inline]
    pub fn add(&mut self, place: &Place, calls: f64, sample: Option<Sample>) -> u32 {
        let index = self.class_of(octave_of(calls as u64));
        let class = &mut self.classes[index];
        let mut sample = sample.filter(|sample| sample.calls > 0.0);
        class.replaced = class.replaced.join(sample.take_if(|_| place.is_replaced).unwrap_or_default());
        let untimed = calls - sample.map_or(0.0, |sample| sample.calls);
        if untimed > 0.0 {
            class.pending.add(place.cell, untimed);
        }
        match sample {
            Some(sample) => self.add_sample(index, place, sample),
            None => {
                class.frames_waiting = class.frames_waiting.saturating_add(1);
                if place.lost > 0.0 {
                    self.untimed_lost.add(place.cell, place.lost);
                }
                0
            }
        }
    }

    fn add_sample(&mut self, index: usize, place: &Place, sample: Sample) -> u32 {
        let class = &mut self.classes[index];
        self.sums.add(place.cell, sample.cost);
        if let Some(usual) = class.latest().filter(|_| place.lost > 0.0 || place.is_disturbed) {
            let share = ((sample.cost.value - usual.cost_of(sample.calls).value) / place.lost).clamp(0.0, 1.0);
            if place.lost > 0.0 && self.late_shares.len() < MAX_LATE_SAMPLES {
                self.late_shares.push(if share >= CAUSE_SHARE { share } else { 0.0 });
            }
            if place.is_disturbed || share >= CAUSE_SHARE {
                return 1;
            }
        }
        class.accept(sample, place.weight, &mut self.sums);
        std::mem::take(&mut class.frames_waiting).saturating_add(1)
    }

    /// What this many calls in one frame have cost so far, by the class that is nearest to theirs.
    pub fn usual_cost(&self, calls: f64) -> Option<f64> {
        Some(self.nearest(octave_of(calls as u64))?.mean().cost_of(calls).value)
    }

    fn nearest(&self, octave: u32) -> Option<&Class> {
        self.classes.iter().filter(|class| class.mean().calls > 0.0).min_by_key(|class| class.octave.abs_diff(octave))
    }

    /// `None` if there were calls, and no sample.
    pub fn total(&self) -> Option<Total> {
        let mut sums = self.sums.clone();
        for class in &self.classes {
            let (nearest, calls_a_frame) = (self.nearest(class.octave)?, (1u64 << class.octave) as f64);
            let amount = sums.fill(&class.pending, class.latest().unwrap_or(nearest.mean()), calls_a_frame);
            let doublings = f64::from(nearest.octave.abs_diff(class.octave));
            sums.systematic_variance += (amount * BORROWING_ERROR * doublings).powi(2);
        }
        let mut shares = [&[0.0], &self.late_shares[..]].concat();
        shares.sort_by(f64::total_cmp);
        let (share, count) = (shares[(shares.len() - 1) / 2], self.late_shares.len().max(1) as f64);
        for &(cell, lost) in self.untimed_lost.0.iter().filter(|_| share > 0.0) {
            sums.add(cell, Cost { value: share * lost, ..Cost::default() });
        }
        let misses: f64 = self.late_shares.iter().map(|other| (other - share).powi(2)).sum();
        sums.systematic_variance += (self.untimed_lost.sum() / count).powi(2) * misses;

        let (squares, levels, pairs) = sums.scatter;
        let seen = if levels > 0.0 { squares / levels } else { 0.0 };
        let scatter = (seen * pairs + PRIOR_SCATTER.powi(2)) / (pairs + 1.0);
        let variance = (scatter * sums.exposure).max(sums.local_variance) + sums.systematic_variance;
        // Successive differences share their samples, so three pairs are worth about two.
        Some(Total { margin: student_95(2.0 + pairs * 2.0 / 3.0) * variance.sqrt(), cells: sums.cells })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each frame is its calls, its true value and whether it is sampled. One is late by what its value has above `usual`.
    /// Returns the total and the truth.
    fn estimate(usual: f64, frames: impl IntoIterator<Item = (u32, f64, bool)>) -> (Option<Total>, f64) {
        let (mut estimate, mut truth) = (Estimate::default(), 0.0);
        for (position, (calls, value, is_sampled)) in (0..).zip(frames) {
            let sample = Sample { calls: calls.into(), cost: Cost { value, ..Cost::default() } };
            let place = Place { cell: position / 50, lost: (value - usual).max(0.0), weight: 1.0, ..Place::default() };
            estimate.add(&place, calls.into(), is_sampled.then_some(sample));
            truth += value;
        }
        (estimate.total(), truth)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn with_every_frame_sampled_the_total_is_exact(frames in proptest::collection::vec((1..99u32, 0..1u32 << 30), 1..600)) {
            let (total, truth) = estimate(1e9, frames.into_iter().map(|(calls, value)| (calls, value.into(), true)));
            let total = total.unwrap();
            prop_assert_eq!((total.cost().value, total.margin), (truth, 0.0));
        }

        #[test]
        fn a_steady_cost_per_call_is_found_whichever_frames_are_sampled(
            frames in proptest::collection::vec((1..999u32, prop::bool::weighted(0.05)), 1..600),
        ) {
            let has_sample = frames.iter().any(|frame| frame.1);
            let frames = frames.into_iter().map(|(calls, is_sampled)| (calls, 7.0 * f64::from(calls), is_sampled));
            let (total, truth) = estimate(f64::MAX, frames);
            prop_assert_eq!(total.is_some(), has_sample);
            prop_assert!(total.is_none_or(|total| (total.cost().value / truth - 1.0).abs() < 1e-9));
        }
    }

    #[test]
    fn a_lone_spike_stands_for_itself_and_spikes_that_recur_for_the_other_late_frames() {
        for period in [1_000, 30] {
            let value = |frame| if frame % period == 500 % period { 900.0 } else { 1.0 };
            let (total, truth) = estimate(1.0, (0..1_000).map(|frame| (1, value(frame), frame % 50 == 0)));
            assert_eq!(total.unwrap().cost().value, truth);
        }
    }

    #[test]
    fn the_interval_holds_the_truth_about_19_times_in_20() {
        let mut random = fastrand::Rng::with_seed(1);
        for (every, noise, wave) in [(10, 0.3, 0.0), (100, 0.3, 0.0), (40, 1.5, 0.0), (40, 0.2, 0.5)] {
            let holds = |_: &u32| {
                let phase = 7.0 * random.f64();
                let frame = |frame: u32| {
                    let value = (1.0 + noise * random.f64()) * (1.0 + wave * (phase + f64::from(frame) / 30.0).sin());
                    (1, value, frame < 3 || random.u32(..every) == 0)
                };
                let (total, truth) = estimate(f64::MAX, (0..1_000).map(frame));
                total.is_some_and(|total| (total.cost().value - truth).abs() <= total.margin)
            };
            let held = (0..400).filter(holds).count();
            assert!((368..400).contains(&held), "{held} of 400, for one sample in {every}");
        }
    }
}
