//! Chooses the frames to time.
//!
//! Frames come in blocks, and one frame of each block, picked at random, is timed on behalf of all of them. A fixed
//! stride would fall in step with work that the game does every second or fourth frame. When the scene changes,
//! blocks start small again, so that a slow scene is timed within its first frames.
//!
//! A block is as long as it takes to earn one timed frame. Smaller ones, at the start and after a change of scene, run up a debt,
//! and longer ones repay it. So a run of any length costs little more than its rate.

use super::cost::CostMeter;
use super::shift::Shift;
use crate::wire::Nanos;
use crate::wire::settings::Every;

/// What timed frames may add to the run under `auto`. Of the 1% that is the aim, the rest goes to probes, counters,
/// counting calls, stacks and the launcher.
const BUDGET: f64 = 0.004;
/// The same, of the 4% that a run may spend while its times are not known well enough.
const EAGER_BUDGET: f64 = 0.018;
/// That rate times no two frames closer than this on average, as a fast game soon has enough of them anyway.
const EAGER_GAP: Nanos = Nanos::from_millis(25);
/// It ends after this many timed frames, once they have cost this much.
const EAGER_FRAMES: u32 = 40;
const RESERVE: Nanos = Nanos::from_millis(350);
/// `auto` times the first frames whatever they cost, so that a short run gets figures.
const OPENING_FRAMES: u32 = 4;
const MAX_BLOCK: u32 = 4_096;
/// Games keep at most three frames in flight.
const GPU_LAG: u32 = 3;
/// The shortest blocks on a GPU, at the higher rate and at the usual one. Vsync can hide all that timing costs there.
const GPU_BLOCKS: [u32; 2] = [8, 32];
/// With this debt, in timed frames, blocks are this many times as long as usual, and no longer: timing never stops for long.
const DEEP_DEBT: f64 = 3.0;
/// The most that the budget may be overdrawn, in timed frames. Only a pause, in which nothing is timed, would add more.
const MAX_UNPAID: f64 = 20.0;
/// Blocks start small again only while the debt is below this part of the run so far, and below this time.
const MAX_DEBT: (f64, Nanos) = (0.003, Nanos::from_millis(250));

pub struct Sampler {
    /// Whether the launcher is asking for more timed frames.
    pub wants_more: bool,
    reserve: Nanos,
    every: Every,
    random: fastrand::Rng,
    block: u32,
    position: u32,
    chosen: u32,
    blocks_begun: u32,
    opening_frames: u32,
    meter: CostMeter,
    shift: Shift,
    /// Timed frames that the budget has yet to pay for. A wrong early estimate of their cost leaves no mark on a count.
    debt: f64,
    /// In nanoseconds: the run so far, and what the latest timed frame cost.
    elapsed: f64,
    frame_cost: f64,
}

impl Sampler {
    pub fn new(every: Every, seed: u64) -> Self {
        Self {
            wants_more: false,
            reserve: RESERVE,
            every,
            random: fastrand::Rng::with_seed(seed),
            block: 0,
            position: 0,
            chosen: 0,
            blocks_begun: 0,
            opening_frames: OPENING_FRAMES,
            meter: CostMeter::default(),
            shift: Shift::default(),
            debt: 0.0,
            elapsed: 0.0,
            frame_cost: 0.0,
        }
    }

    /// The first frame has been timed unasked, so the rest of that block goes untimed.
    pub fn after_timed_frame(mut self) -> Self {
        self.begin_frame();
        self.chosen = 0;
        self
    }

    pub fn with_opening(self, opening_frames: u32) -> Self {
        Self { opening_frames, ..self }
    }

    /// Says whether a GPU works through a queue, frames behind the game.
    pub fn set_queued(&mut self, is_queued: bool) {
        self.meter.lag = if is_queued { GPU_LAG } else { 0 };
    }

    /// Whether the GPU may still be working on a frame that it chose.
    pub fn is_in_flight(&self) -> bool {
        self.meter.is_charging()
    }

    /// The [weight](crate::wire::Role::weight) of the frame that begins now.
    pub fn begin_frame(&mut self) -> u32 {
        if self.position == self.block {
            self.block = self.next_block();
            self.blocks_begun = self.blocks_begun.saturating_add(1);
            self.position = 0;
            self.chosen = self.random.u32(..self.block);
        }
        self.position += 1;
        if self.position - 1 == self.chosen { self.block } else { 0 }
    }

    pub fn block(&self) -> u32 {
        self.block
    }

    fn is_eager(&self) -> bool {
        self.wants_more && (self.reserve > Nanos::ZERO || self.blocks_begun < EAGER_FRAMES)
    }

    /// Another scene has loaded, or a program is new.
    pub fn note_new_work(&mut self, is_new_scene: bool) {
        if is_new_scene {
            self.meter.forget_lengths();
        }
        if self.restart(self.shift.level.unwrap_or(0.0)) && is_new_scene {
            self.meter.forget_costs();
        }
    }

    /// Starts again with small blocks, if that can be paid for. Frames now take `length` nanoseconds, and a debt of a
    /// frame or two never stands in the way.
    fn restart(&mut self, length: f64) -> bool {
        let limit = (MAX_DEBT.0 * self.elapsed).min(MAX_DEBT.1.0 as f64) + 2.0 * length;
        let may = self.every == Every::Auto && self.debt * self.frame_cost <= limit && self.debt <= MAX_UNPAID / 2.0;
        if may && self.block > 1 {
            // The rest of this block was counted as paid.
            self.debt += self.pace() * f64::from(self.block - self.position) / f64::from(self.block);
            (self.block, self.position) = (1, 1);
        }
        may
    }

    fn pace(&self) -> f64 {
        (1.0 + self.debt).min(DEEP_DEBT)
    }

    /// The frames that earn one timed frame.
    fn price(&self) -> Option<f64> {
        let (cost, gap) = (self.meter.cost()?, self.shift.level.map_or(0.0, |length| EAGER_GAP.0 as f64 / length));
        let usual = cost / BUDGET;
        Some(if self.is_eager() { (cost / EAGER_BUDGET).max(gap).min(usual) } else { usual }.max(1.0))
    }

    /// Tells `auto` how long a frame took, unless something else disturbed it.
    pub fn end_frame(&mut self, length: Option<Nanos>, is_chosen: bool) {
        if let Some(usual) = self.meter.add(length, is_chosen) {
            self.frame_cost = self.meter.cost().unwrap_or(0.0).max(0.0) * usual;
            self.reserve = self.reserve - Nanos(if self.is_eager() { self.frame_cost as u64 } else { 0 });
        }
        let Some(length) = length.filter(|_| !is_chosen) else { return };
        self.elapsed += length.0 as f64;
        if let Some(level) = self.shift.add(length).filter(|&level| self.restart(level)) {
            self.shift.level = Some(level);
            self.meter.forget_lengths();
            self.meter.forget_costs();
        }
    }

    fn next_block(&mut self) -> u32 {
        if let Every::Frames(frames) = self.every {
            return frames.max(1);
        }
        let price = self.price();
        let block = if self.blocks_begun < self.opening_frames {
            1
        } else {
            // Growing by steps gives a short run several timed frames.
            let growth = if self.debt > DEEP_DEBT { 4 } else { 2 };
            let wanted = price.map_or(growth, |price| (price * self.pace()).ceil() as u32);
            let floor = if self.meter.lag > 0 { GPU_BLOCKS[usize::from(!self.is_eager())] } else { 0 };
            // Some frames always stay untimed, to compare with.
            wanted.max(floor).clamp((self.block / growth).max(2), (self.block * growth).clamp(2, MAX_BLOCK))
        };
        let paid = price.map_or(0.0, |price| f64::from(block) / price);
        self.debt = (self.debt + 1.0 - paid).clamp(0.0, MAX_UNPAID);
        block
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Runs frames of 10 ms, to which timing adds `added`. Returns each one's weight.
    fn run(every: Every, seed: u64, frames: u32, added: Nanos) -> Vec<u32> {
        let mut sampler = Sampler::new(every, seed);
        let mut frame = || {
            let weight = sampler.begin_frame();
            sampler.end_frame(Some(Nanos::from_millis(10) + if weight > 0 { added } else { Nanos::ZERO }), weight > 0);
            weight
        };
        (0..frames).map(|_| frame()).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn one_frame_in_each_block_is_timed_for_all(every in 1..20u32, seed: u64) {
            for block in run(Every::Frames(every), seed, every * 30, Nanos::ZERO).chunks(every as usize) {
                prop_assert_eq!(block.iter().filter(|&&weight| weight > 0).collect::<Vec<_>>(), [&every]);
            }
        }
    }

    #[test]
    fn timed_frames_do_not_fall_in_step_with_periodic_work() {
        let weights = run(Every::Frames(4), 1, 4_000, Nanos::ZERO);
        for phase in 0..4 {
            let timed = weights.iter().skip(phase).step_by(4).filter(|&&weight| weight > 0).count();
            assert!((200..300).contains(&timed), "{timed} of 1,000 at phase {phase}");
        }
    }

    #[test]
    fn auto_keeps_to_its_budget_yet_times_a_short_run() {
        for added_ms in [1, 10, 50] {
            let weights = run(Every::Auto, 1, 50_000, Nanos::from_millis(added_ms));
            let timed = weights.iter().filter(|&&weight| weight > 0).count();
            let overhead = (timed as u64 * added_ms) as f64 / (50_000.0 * 10.0);
            assert!((0.9 * BUDGET..1.15 * BUDGET).contains(&overhead), "{overhead} at {added_ms} ms");
            assert!(weights[..30].iter().filter(|&&weight| weight > 0).count() >= 5);
        }
    }

    #[test]
    fn a_slow_scene_is_timed_within_its_first_frames() {
        for seed in 0..50 {
            let mut sampler = Sampler::new(Every::Auto, seed);
            let mut frame = |micros: u64| {
                let is_timed = sampler.begin_frame() > 0;
                sampler.end_frame(Some(Nanos::from_micros(micros + 1_000 * u64::from(is_timed))), is_timed);
                is_timed
            };
            (0..20_000 + seed).for_each(|_| _ = frame(500));
            let timed: Vec<bool> = (0..24).map(|_| frame(40_000)).collect();
            assert!(timed[..12].contains(&true) && timed.iter().filter(|&&it| it).count() >= 3, "{timed:?}");
        }
    }

    #[test]
    fn a_game_whose_rate_never_settles_keeps_to_the_budget() {
        let (mut sampler, mut total, mut added) = (Sampler::new(Every::Auto, 1), 0, 0);
        for frame in 0..200_000 {
            let (is_timed, micros) = (sampler.begin_frame() > 0, if frame / 40 % 2 == 0 { 5_000 } else { 15_000 });
            let cost = micros / 4 * u64::from(is_timed);
            sampler.end_frame(Some(Nanos::from_micros(micros + cost)), is_timed);
            (total, added) = (total + micros, added + cost);
        }
        assert!(added as f64 / total as f64 <= 1.1 * BUDGET, "{added} of {total}");
    }

    #[test]
    fn asked_for_more_auto_spends_more_until_its_reserve_is_gone() {
        let mut sampler = Sampler { wants_more: true, ..Sampler::new(Every::Auto, 1) };
        let mut overhead = |frames: u32| {
            let mut frame = || {
                let is_timed = sampler.begin_frame() > 0;
                sampler.end_frame(Some(Nanos::from_millis(10 + 5 * u64::from(is_timed))), is_timed);
                u32::from(is_timed)
            };
            0.5 * f64::from((0..frames).map(|_| frame()).sum::<u32>()) / f64::from(frames)
        };
        assert!((0.015..0.025).contains(&overhead(1_000)));
        assert!(overhead(2_000) < 0.015 && (0.003..0.005).contains(&overhead(5_000)));
    }

    #[test]
    fn asked_for_more_a_fast_game_gets_forty_timed_frames_a_second() {
        let (mut sampler, mut timed) = (Sampler { wants_more: true, ..Sampler::new(Every::Auto, 1) }, 0);
        for _ in 0..4_000 {
            let is_timed = sampler.begin_frame() > 0;
            sampler.end_frame(Some(Nanos::from_micros(1_000 + 150 * u64::from(is_timed))), is_timed);
            timed += u32::from(is_timed);
        }
        assert!((150..=175).contains(&timed), "{timed} frames in 4 s, where the budget alone would pay for 480");
    }

    #[test]
    fn three_seconds_cost_at_most_a_thirtieth_however_the_scene_swings() {
        // The frame, and what timing adds to it, in microseconds.
        for ((frame, added), seed) in [(200, 500), (1_000, 6_000), (2_000, 300), (25_000, 12_000)].into_iter().zip(0..)
        {
            for swing in [1, 2] {
                let mut sampler = Sampler { wants_more: true, ..Sampler::new(Every::Auto, seed).after_timed_frame() };
                let (mut total, mut spent) = (0, 0);
                while total < 3_000_000 {
                    let length = frame * if total / 200_000 % 2 == 0 { 1 } else { swing };
                    let is_timed = sampler.begin_frame() > 0;
                    sampler.end_frame(Some(Nanos::from_micros(length + added * u64::from(is_timed))), is_timed);
                    (total, spent) = (total + length, spent + added * u64::from(is_timed));
                }
                assert!(spent <= 100_000, "{spent} us at {frame} us a frame, with a swing of {swing}");
            }
        }
    }

    #[test]
    fn auto_repays_its_opening_frames_within_a_short_run() {
        for seed in 0..20 {
            let timed =
                run(Every::Auto, seed, 2_000, Nanos::from_millis(4)).iter().filter(|&&weight| weight > 0).count();
            assert!((18..=23).contains(&timed), "{timed} frames, each 40% slower, where the budget pays for 20");
        }
    }

    #[test]
    fn auto_does_not_take_periodic_work_for_the_cost_of_timing() {
        // Three gets fewer, as only some of the distances are multiples of it.
        let periods = [(2, 272), (3, 224), (4, 272)];
        for ((period, least), seed) in periods.into_iter().flat_map(|case| (0..20).map(move |seed| (case, seed))) {
            let (mut sampler, mut timed) = (Sampler::new(Every::Auto, seed), 0);
            for frame in 0..4_000 {
                let (is_timed, work) = (sampler.begin_frame() > 0, if frame % period == 0 { 3 } else { 1 });
                sampler.end_frame(Some(Nanos::from_micros(work * if is_timed { 1_050 } else { 1_000 })), is_timed);
                timed += u32::from(is_timed);
            }
            assert!((least..=336).contains(&timed), "{timed} frames at period {period}, where the budget pays for 320");
        }
    }

    #[test]
    fn noise_larger_than_the_cost_does_not_make_auto_overspend() {
        let (mut noise, mut timed) = (fastrand::Rng::with_seed(1), 0);
        for seed in 0..100 {
            let mut sampler = Sampler::new(Every::Auto, seed);
            for _ in 0..1_000 {
                let is_timed = sampler.begin_frame() > 0;
                sampler
                    .end_frame(Some(Nanos::from_micros(noise.u64(800..1_200) + 100 * u64::from(is_timed))), is_timed);
                timed += u32::from(is_timed);
            }
        }
        let overhead = 0.1 * f64::from(timed) / 100_000.0;
        assert!((0.5 * BUDGET..1.1 * BUDGET).contains(&overhead), "{overhead}");
    }
}
