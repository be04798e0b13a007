//! Takes turns among passes. Each round is shuffled, so as not to fall in step with the game.

/// Changing the set of a stream makes the kernel program the hardware anew, so a set stays for this many frames.
const STREAM_TURN: u32 = 8;

pub struct Rotation {
    has_one_stream: bool,
    passes: Vec<usize>,
    /// What is left of this round. The last one has the turn.
    round: Vec<usize>,
    frames_in_turn: u32,
    /// The turn is over, but its results are not all read.
    is_draining: bool,
    random: fastrand::Rng,
}

impl Rotation {
    pub fn new(has_one_stream: bool) -> Self {
        let (passes, round, random) = (Vec::new(), Vec::new(), fastrand::Rng::with_seed(1));
        Self { has_one_stream, passes, round, frames_in_turn: 0, is_draining: false, random }
    }

    pub fn add(&mut self, pass: usize) {
        if !self.passes.contains(&pass) {
            self.passes.push(pass);
            self.round.insert(0, pass);
        }
    }

    /// Ends this turn, so that the next starts with a whole frame and a drained stream.
    pub fn go_on_with(&mut self, keep: impl Fn(usize) -> bool) {
        self.is_draining = true;
        self.passes.retain(|&pass| keep(pass));
    }

    pub fn current(&self) -> Option<usize> {
        self.round.last().copied().filter(|_| !self.is_draining)
    }

    /// A frame begins.
    pub fn advance(&mut self, is_drained: bool) {
        self.frames_in_turn = self.frames_in_turn.saturating_add(1);
        let turn = if self.has_one_stream { STREAM_TURN } else { 1 };
        self.is_draining |= self.frames_in_turn >= turn && self.passes.len() > 1;
        if !self.is_draining || self.has_one_stream && !is_drained {
            return;
        }
        (self.is_draining, self.frames_in_turn) = (false, 0);
        self.round.pop();
        self.round.retain(|pass| self.passes.contains(pass));
        if self.round.is_empty() {
            self.round.clone_from(&self.passes);
            self.random.shuffle(&mut self.round);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_pass_gets_its_share_of_every_phase_of_periodic_work(count in 1..5usize, period in 1..5usize) {
            let mut rotation = Rotation::new(false);
            (0..count).for_each(|pass| rotation.add(pass));
            let mut turns = vec![0; count * period];
            for frame in 0..200 * count * period {
                turns[rotation.current().unwrap() * period + frame % period] += 1;
                rotation.advance(false);
            }
            prop_assert!(turns.iter().all(|turns| (150..250).contains(turns)), "{turns:?}");
        }
    }
}
