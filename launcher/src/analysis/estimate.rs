//! The total of a figure that was measured for only some calls.
//!
//! Calls are counted in every frame, so only the cost of a call is estimated. Frames with about as many calls form a
//! class, and the calls between two samples of a class get the cost that those two show.

use std::ops::{Add, AddAssign, Mul};

use super::series::{Blocks, block_of};

/// A sample is a spike if a call costs this many times what it did, and the frame shows it.
const SPIKE: f64 = 2.5;
/// A spike stands only for itself until there have been more than this many. After that they are part of the work.
const MAX_LONE_SPIKES: u8 = 2;
/// The scatter between frames that is assumed before any is seen. It is worth one pair of samples.
const PRIOR_SCATTER: f64 = 0.15;
/// The standard error of a cost that is taken from another class, for each doubling of calls between the two.
const BORROWING_ERROR: f64 = 0.25;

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
}

/// How far a sample speaks for other frames.
#[derive(Clone, Copy)]
pub enum Trust {
    Typical,
    /// Unless it is a spike that adds more than this.
    UpTo(f64),
    /// It was disturbed, and is used only for want of another.
    LastResort,
}

/// Calls that have no cost yet, with the position of a frame in their block.
type Pending = Vec<(u64, f64)>;

#[derive(Clone, Default)]
struct Class {
    /// The base-2 logarithm of its frames' calls.
    octave: u32,
    /// The latest last.
    samples: [Option<Sample>; 2],
    all: Sample,
    pending: Pending,
    /// A sample that the next will show to be a spike or a step, and the calls before it.
    doubted: Option<(Sample, Pending)>,
    frames_waiting: u32,
}

#[derive(Clone, Default)]
pub struct Estimate {
    classes: Vec<Class>,
    sums: Sums,
    lone_spikes: u8,
}

#[derive(Clone, Default)]
struct Sums {
    measured: Cost,
    filled: Cost,
    blocks: Blocks,
    /// Over successive samples: the squares of their differences and of their means, and the number of pairs.
    scatter: (f64, f64, f64),
    /// The variance of `filled`: for a scatter of 100%, and by the two samples around each gap alone.
    exposure: f64,
    local_variance: f64,
    /// Of guesses that more samples of the same kind would not narrow.
    doubt: f64,
}

pub struct Total {
    pub cost: Cost,
    /// The part that was not estimated.
    pub measured: Cost,
    /// Half the 95% interval of `cost.value`.
    pub margin: f64,
    pub blocks: Blocks,
}

fn octave_of(calls: f64) -> u32 {
    (calls as u64).max(1).ilog2()
}

fn calls_in(pending: &Pending) -> f64 {
    pending.iter().map(|&(_, calls)| calls).sum()
}

impl Class {
    fn wait(&mut self, position: u64, calls: f64) {
        match self.pending.last_mut() {
            Some(last) if block_of(last.0, position) == block_of(position, position) => last.1 += calls,
            _ => self.pending.push((position, calls)),
        }
    }

    fn accept(&mut self, sample: Sample, pending: &Pending, sums: &mut Sums) {
        let before = self.samples[1];
        sums.fill(pending, before.map_or(sample, |before| before.join(sample)), sample.calls);
        if let Some(before) = before {
            let (step, both) = (sample.rate() - before.rate(), before.join(sample));
            let (squares, levels, pairs) = sums.scatter;
            sums.scatter = (squares + (step * both.calls).powi(2) / 2.0, levels + both.cost.value.powi(2), pairs + 1.0);
            sums.local_variance += (step * calls_in(pending)).powi(2) / 2.0;
        }
        (self.samples, self.all) = ([before, Some(sample)], self.all.join(sample));
    }

    fn dismiss(&mut self, (spike, mut before): (Sample, Pending), sums: &mut Sums) {
        let excess = spike.rate() - self.samples[1].map_or(0.0, Sample::rate);
        sums.doubt += (excess * calls_in(&before) / 2.0).powi(2);
        before.append(&mut self.pending);
        self.pending = before;
    }

    /// Two samples halve the noise, unless there is a step between them.
    fn latest(&self) -> Option<Sample> {
        let last = self.samples[1]?;
        let is_alike = |before: &Sample| (0.5..2.0).contains(&(before.rate() / last.rate()));
        Some(self.samples[0].filter(is_alike).map_or(last, |before| before.join(last)))
    }
}

impl Sums {
    /// Returns the amount.
    fn fill(&mut self, pending: &Pending, by: Sample, calls_a_frame: f64) -> f64 {
        pending.iter().for_each(|&(position, calls)| self.blocks.add(position, by.rate() * calls));
        let amount = by.cost_of(calls_in(pending));
        self.filled += amount;
        self.exposure += amount.value * (amount.value + by.rate() * calls_a_frame);
        amount.value
    }
}

impl Estimate {
    /// Adds a frame of `calls` calls. Returns how many frames its sample stands for.
    pub fn add(&mut self, position: u64, calls: f64, sample: Option<(Sample, Trust)>) -> u32 {
        let octave = octave_of(calls);
        let index = self.classes.iter().position(|class| class.octave == octave).unwrap_or_else(|| {
            self.classes.reserve_exact(1);
            self.classes.push(Class { octave, ..Class::default() });
            self.classes.len() - 1
        });
        let (class, sums) = (&mut self.classes[index], &mut self.sums);
        let sample = sample.filter(|(sample, _)| sample.calls > 0.0);
        let untimed = calls - sample.map_or(0.0, |(sample, _)| sample.calls);
        if untimed > 0.0 {
            class.wait(position, untimed);
        }
        let Some((sample, trust)) = sample else {
            class.frames_waiting = class.frames_waiting.saturating_add(1);
            return 0;
        };
        sums.measured += sample.cost;
        sums.blocks.add(position, sample.cost.value);
        let usual = class.samples[1].map(Sample::rate);
        if usual.is_some() && matches!(trust, Trust::LastResort) {
            return 1;
        }
        if let Some((doubted, before)) = class.doubted.take() {
            if sample.rate().powi(2) > doubted.rate() * usual.unwrap_or(0.0) {
                class.accept(doubted, &before, sums);
            } else {
                self.lone_spikes += 1;
                class.dismiss((doubted, before), sums);
            }
        } else if let (Some(usual), Trust::UpTo(limit)) = (usual, trust)
            && self.lone_spikes < MAX_LONE_SPIKES
            && sample.rate() > SPIKE * usual
            && (sample.rate() - usual) * sample.calls > limit
        {
            class.doubted = Some((sample, std::mem::take(&mut class.pending)));
            return 1;
        }
        let mut pending = std::mem::take(&mut class.pending);
        class.accept(sample, &pending, sums);
        pending.clear();
        class.pending = pending;
        std::mem::take(&mut class.frames_waiting).saturating_add(1)
    }

    /// What this many calls in one frame usually cost, if such a frame has been sampled.
    pub fn usual_cost(&self, calls: f64) -> Option<Cost> {
        let class = self.classes.iter().find(|class| class.octave == octave_of(calls) && class.all.calls > 0.0)?;
        Some(class.all.cost_of(calls))
    }

    /// `None` if there were calls, and no sample.
    pub fn total(&self) -> Option<Total> {
        let mut sums = self.sums.clone();
        for mut class in self.classes.iter().cloned() {
            if let Some(doubted) = class.doubted.take() {
                class.dismiss(doubted, &mut sums);
            }
            let calls_a_frame = (1u64 << class.octave) as f64;
            if let Some(latest) = class.latest() {
                sums.fill(&class.pending, latest, calls_a_frame);
                continue;
            }
            let sampled = self.classes.iter().filter(|other| other.all.calls > 0.0);
            let nearest = sampled.min_by_key(|other| other.octave.abs_diff(class.octave))?;
            let amount = sums.fill(&class.pending, nearest.all, calls_a_frame);
            sums.doubt += (amount * BORROWING_ERROR * f64::from(nearest.octave.abs_diff(class.octave))).powi(2);
        }
        let (squares, levels, pairs) = sums.scatter;
        let seen = if levels > 0.0 { squares / levels } else { 0.0 };
        let scatter = (seen * pairs + PRIOR_SCATTER.powi(2)) / (pairs + 1.0);
        let variance = (scatter * sums.exposure).max(sums.local_variance) + sums.doubt;
        // Close to Student's t. Successive differences share their samples, so three pairs are worth about two.
        let freedom = 2.0 + pairs * 2.0 / 3.0;
        let margin = (1.96 + 2.4 / freedom + 4.0 / freedom.powi(2)) * variance.sqrt();
        Some(Total { cost: sums.measured + sums.filled, measured: sums.measured, margin, blocks: sums.blocks })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each frame is its calls, its true value and whether it is sampled. Returns the total and the truth.
    fn estimate(frames: impl IntoIterator<Item = (u32, f64, bool)>) -> (Option<Total>, f64) {
        let (mut estimate, mut truth) = (Estimate::default(), 0.0);
        for (position, (calls, value, is_sampled)) in (0..).zip(frames) {
            let sample = Sample { calls: calls.into(), cost: Cost { value, ..Cost::default() } };
            estimate.add(position, calls.into(), is_sampled.then_some((sample, Trust::UpTo(0.0))));
            truth += value;
        }
        (estimate.total(), truth)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn with_every_frame_sampled_the_total_is_exact(frames in proptest::collection::vec((1..99u32, 0..1u32 << 30), 1..600)) {
            let (total, truth) = estimate(frames.into_iter().map(|(calls, value)| (calls, value.into(), true)));
            let total = total.unwrap();
            prop_assert_eq!((total.cost.value, total.margin, total.blocks.sum()), (truth, 0.0, truth));
        }

        #[test]
        fn a_steady_cost_per_call_is_found_whichever_frames_are_sampled(
            frames in proptest::collection::vec((1..999u32, prop::bool::weighted(0.05)), 1..600),
        ) {
            let has_sample = frames.iter().any(|frame| frame.1);
            let (total, truth) = estimate(frames.into_iter().map(|(calls, is_sampled)| (calls, 7.0 * f64::from(calls), is_sampled)));
            prop_assert_eq!(total.is_some(), has_sample);
            for value in total.iter().flat_map(|total| [total.cost.value, total.blocks.sum()]) {
                prop_assert!((value / truth - 1.0).abs() < 1e-9);
            }
        }
    }

    #[test]
    fn a_lone_spike_stands_for_itself_and_a_step_for_what_follows() {
        let (total, truth) =
            estimate((0..1_000).map(|frame| (1, if frame == 500 { 900.0 } else { 1.0 }, frame % 50 == 0)));
        assert_eq!(total.unwrap().cost.value, truth);
        let (total, truth) =
            estimate((0..1_000).map(|frame| (1, if frame < 425 { 1.0 } else { 9.0 }, frame % 50 == 0)));
        assert!((total.unwrap().cost.value / truth - 1.0).abs() < 0.01);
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
                let (total, truth) = estimate((0..1_000).map(frame));
                total.is_some_and(|total| (total.cost.value - truth).abs() <= total.margin)
            };
            let held = (0..400).filter(holds).count();
            assert!((368..400).contains(&held), "{held} of 400, for one sample in {every}");
        }
    }
}
