//! Chooses the frames to time.
//!
//! Frames come in blocks, and one frame of each block, picked at random, is timed on behalf of all of them. A fixed
//! stride would fall in step with work that the game does every second or fourth frame.

use crate::record::Nanos;
use crate::record::session::Every;

/// What `auto` may add to the run. The promise is 2%; the rest is left for counting calls.
const BUDGET: f64 = 0.012;
/// `auto` times the first frames whatever they cost, so that a short run gets figures.
const OPENING_FRAMES: u32 = 4;
const LONGEST_BLOCK: u32 = 1_024;
/// How fast the estimates of cost forget.
const SMOOTHING: f64 = 0.125;

pub struct Sampler {
    every: Every,
    random: fastrand::Rng,
    block: u32,
    position: u32,
    chosen: u32,
    blocks_begun: u32,
    /// Running means of what timing adds to a frame, and of an untimed frame, in nanoseconds.
    added: Option<f64>,
    untimed: Option<f64>,
}

impl Sampler {
    pub fn new(every: Every, seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self { every, random, block: 0, position: 0, chosen: 0, blocks_begun: 0, added: None, untimed: None }
    }

    /// For a back end that has timed its first frame unasked: the rest of that block goes untimed.
    pub fn after_timed_frame(mut self) -> Self {
        self.begin_frame();
        self.chosen = 0;
        self
    }

    /// The [weight](crate::record::Frame::weight) of the frame that begins now.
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

    /// Tells `auto` how long a frame took.
    pub fn end_frame(&mut self, duration: Nanos, timed: bool) {
        let duration = duration.0 as f64;
        let blend = |mean: Option<f64>, value: f64| Some(mean.map_or(value, |mean| mean + SMOOTHING * (value - mean)));
        match self.untimed {
            Some(untimed) if timed => self.added = blend(self.added, duration - untimed),
            _ if timed => {}
            _ => self.untimed = blend(self.untimed, duration),
        }
    }

    fn next_block(&self) -> u32 {
        match (self.every, self.added.zip(self.untimed)) {
            (Every::Frames(frames), _) => frames.max(1),
            (Every::Auto, _) if self.blocks_begun < OPENING_FRAMES => 1,
            (Every::Auto, None) => 2,
            // Growing by steps gives a short run several timed frames, and keeps one slow frame from ending timing.
            // Some frames stay untimed, to compare against.
            (Every::Auto, Some((added, untimed))) => ((added / untimed / BUDGET).ceil() as u32)
                .clamp((self.block / 2).max(2), (self.block * 2).clamp(2, LONGEST_BLOCK)),
        }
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
            sampler.end_frame(Nanos::from_millis(10) + if weight > 0 { added } else { Nanos::ZERO }, weight > 0);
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
    fn auto_keeps_within_two_percent_yet_times_a_short_run() {
        for added_ms in [1, 10, 50] {
            let weights = run(Every::Auto, 1, 50_000, Nanos::from_millis(added_ms));
            let timed = weights.iter().filter(|&&weight| weight > 0).count();
            let overhead = (timed as u64 * added_ms) as f64 / (50_000.0 * 10.0);
            assert!((0.005..0.02).contains(&overhead), "{overhead} at {added_ms} ms");
            assert!(weights[..30].iter().filter(|&&weight| weight > 0).count() >= 6);
        }
    }
}
