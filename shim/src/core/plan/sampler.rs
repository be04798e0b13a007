//! Chooses the frames to time.
//!
//! Frames come in blocks, and one frame of each block, picked at random, is timed on behalf of all of them. A fixed
//! stride would fall in step with work that the game does every second or fourth frame. When the scene changes,
//! blocks start small again, so that a slow scene is timed within its first frames.

use super::cost::CostMeter;
use super::shift::Shift;
use crate::wire::Nanos;
use crate::wire::settings::Every;

/// What timed frames may add to the run under `auto`. Of the 2% that is promised, the rest goes to probes, counters,
/// counting calls and the launcher, and to the mean cost of a timed frame being above its median.
const BUDGET: f64 = 0.005;
/// The same, of the 5% that a run may spend while its times are not known well enough.
const EAGER_BUDGET: f64 = 0.035;
/// That rate ends after this many timed frames, once they have cost what a run of a minute can take in within its 2%.
const EAGER_FRAMES: u32 = 40;
const RESERVE: Nanos = Nanos::from_millis(500);
/// `auto` times the first frames whatever they cost, so that a short run gets figures.
const OPENING_FRAMES: u32 = 4;
const MAX_BLOCK: u32 = 4_096;
/// Games keep at most three frames in flight.
const GPU_LAG: u32 = 3;
/// The shortest blocks on a GPU, at the higher rate and at the usual one. Vsync can hide all that timing costs there.
const GPU_BLOCKS: [u32; 2] = [8, 32];
/// The most that the budget may be overdrawn, in timed frames. Only a pause, in which nothing is timed, would add more.
const MAX_UNPAID: f64 = 20.0;
/// What starting again may cost at once. Beyond that it has a budget of its own, as large as the usual one.
const RESTART_RESERVE: Nanos = Nanos::from_millis(250);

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
    /// Timed frames that the budget has yet to pay for, such as the opening ones.
    unpaid: f64,
    shift: Shift,
    /// What starting again has cost and its budget has yet to pay for.
    restarts_unpaid: Nanos,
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
            unpaid: 0.0,
            shift: Shift::default(),
            restarts_unpaid: Nanos::ZERO,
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

    /// Starts again with small blocks, if that can be paid for. Frames take `length` nanoseconds.
    fn restart(&mut self, length: f64) -> bool {
        let may = self.every == Every::Auto && (self.is_eager() || self.restarts_unpaid < RESTART_RESERVE);
        if may && self.block > 1 {
            // Vsync can hide the cost, so it is taken to be no less than the shortest blocks on a GPU allow for.
            let cost = self.meter.cost().unwrap_or(0.0).max(BUDGET * f64::from(GPU_BLOCKS[1]));
            self.restarts_unpaid += Nanos((cost * length * f64::from(self.block.ilog2())) as u64);
            (self.block, self.position) = (1, 1);
        }
        may
    }

    /// Tells `auto` how long a frame took, unless something else disturbed it.
    pub fn end_frame(&mut self, length: Option<Nanos>, is_chosen: bool) {
        if let Some(usual) = self.meter.add(length, is_chosen).filter(|_| self.is_eager()) {
            self.reserve = self.reserve - Nanos((self.meter.cost().unwrap_or(0.0) * usual) as u64);
        }
        let Some(length) = length.filter(|_| !is_chosen) else { return };
        self.restarts_unpaid = self.restarts_unpaid - Nanos((length.0 as f64 * BUDGET) as u64);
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
            // A debt is repaid at half pace at most, so that timing never stops for long.
            let pace = if self.is_eager() { BUDGET / EAGER_BUDGET } else { 1.0 + self.unpaid.min(1.0) };
            let floor = if self.meter.lag > 0 { GPU_BLOCKS[usize::from(!self.is_eager())] } else { 0 };
            let wanted = ((price.unwrap_or(0.0) * pace).ceil() as u32).max(floor);
            // Growing by steps gives a short run several timed frames. Some frames always stay untimed, to compare with.
            wanted.clamp((self.block / 2).max(2), (self.block * 2).clamp(2, MAX_BLOCK))
        };
        let paid = price.map_or(0.0, |price| f64::from(block) / price.max(1.0));
        self.unpaid = (self.unpaid + 1.0 - paid).clamp(0.0, MAX_UNPAID);
        block
    }

    /// How many frames' budget one timed frame uses up.
    fn price(&self) -> Option<f64> {
        self.meter.cost().map(|cost| cost / BUDGET)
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
            assert!((0.0045..0.0065).contains(&overhead), "{overhead} at {added_ms} ms");
            assert!(weights[..30].iter().filter(|&&weight| weight > 0).count() >= 6);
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
    fn a_game_whose_rate_never_settles_costs_at_most_twice_the_budget() {
        let (mut sampler, mut total, mut added) = (Sampler::new(Every::Auto, 1), 0, 0);
        for frame in 0..200_000 {
            let (is_timed, micros) = (sampler.begin_frame() > 0, if frame / 40 % 2 == 0 { 5_000 } else { 15_000 });
            let cost = micros / 4 * u64::from(is_timed);
            sampler.end_frame(Some(Nanos::from_micros(micros + cost)), is_timed);
            (total, added) = (total + micros, added + cost);
        }
        assert!(added as f64 / total as f64 <= 2.0 * BUDGET, "{added} of {total}");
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
        assert!((0.03..0.04).contains(&overhead(1_000)));
        assert!((0.003..0.008).contains(&overhead(5_000)));
    }

    #[test]
    fn auto_repays_its_opening_frames_within_a_short_run() {
        for seed in 0..20 {
            let timed =
                run(Every::Auto, seed, 2_000, Nanos::from_millis(4)).iter().filter(|&&weight| weight > 0).count();
            assert!((24..=28).contains(&timed), "{timed} frames, each 40% slower, where the budget pays for 25");
        }
    }

    #[test]
    fn auto_does_not_take_periodic_work_for_the_cost_of_timing() {
        // Three gets fewer, as only some of the distances are multiples of it.
        let periods = [(2, 340), (3, 280), (4, 340)];
        for ((period, least), seed) in periods.into_iter().flat_map(|case| (0..20).map(move |seed| (case, seed))) {
            let (mut sampler, mut timed) = (Sampler::new(Every::Auto, seed), 0);
            for frame in 0..4_000 {
                let (is_timed, work) = (sampler.begin_frame() > 0, if frame % period == 0 { 3 } else { 1 });
                sampler.end_frame(Some(Nanos::from_micros(work * if is_timed { 1_050 } else { 1_000 })), is_timed);
                timed += u32::from(is_timed);
            }
            assert!((least..=420).contains(&timed), "{timed} frames at period {period}, where the budget pays for 400");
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
        assert!((0.0025..0.0055).contains(&overhead), "{overhead}");
    }
}
