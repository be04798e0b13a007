//! Which frames are timed, known far enough ahead for games that encode a frame before they present the last.

use std::collections::VecDeque;

use crate::record::Nanos;
use crate::record::session::Every;
use crate::recorder::Sampler;

/// Games keep at most three frames in flight.
const MAX_LEAD: usize = 3;

pub struct Schedule {
    sampler: Sampler,
    /// The weights of this frame and of the `lead` frames after it.
    weights: VecDeque<u32>,
    /// By how many frames encoding has been seen to run ahead.
    lead: usize,
}

impl Schedule {
    pub fn new(every: Every, seed: u64) -> Self {
        Self { sampler: Sampler::new(every, seed), weights: VecDeque::new(), lead: 0 }
    }

    /// The weight of the frame that begins now.
    pub fn begin_frame(&mut self) -> u32 {
        self.weights.pop_front();
        while self.weights.len() <= self.lead {
            self.weights.push_back(self.sampler.begin_frame());
        }
        self.weights[0]
    }

    pub fn end_frame(&mut self, duration: Nanos) {
        self.sampler.end_frame(duration, self.wants_samples());
    }

    /// Whether what is encoded now may land in a timed frame.
    pub fn wants_samples(&self) -> bool {
        self.weights.iter().any(|&weight| weight > 0)
    }

    /// A timed frame was given work that had been encoded too early to be sampled.
    pub fn look_further(&mut self) {
        self.lead = (self.lead + 1).min(MAX_LEAD);
    }
}
