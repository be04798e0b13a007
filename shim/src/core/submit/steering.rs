//! Gets times for new and rare programs, where sampling must be on before a pass's programs are known.
//!
//! A program that was due in a buffer with no samples is owed a time. Sampling then stays on until it comes back.

use crate::core::plan::Watch;
use crate::wire::{FrameKey, ProgramKey, ScopeKey};

/// A program that stays away for longer is not waited for.
const MAX_WAIT: u64 = 256;
/// Frames of waiting: this many at once, and then one in `ONE_FRAME_IN`.
const OPENING_ALLOWANCE: u64 = 1_024;
const ONE_FRAME_IN: u64 = 50;
const MAX_OWED: usize = 64;

#[derive(Default)]
pub struct Steering {
    pub watch: Watch,
    /// Each with the frame in which it was missed.
    owed: Vec<(ProgramKey, u64)>,
    frame: u64,
    frames_waited: u64,
}

impl Steering {
    /// Returns whether to take samples in it.
    pub fn begin_frame(&mut self, frame: FrameKey, patience: u64) -> bool {
        self.watch.begin_frame(frame, patience);
        self.frame = frame.0;
        self.owed.retain(|&(_, missed)| frame.0 - missed <= MAX_WAIT);
        let waits = !self.owed.is_empty() && self.frames_waited < OPENING_ALLOWANCE + frame.0 / ONE_FRAME_IN;
        self.frames_waited += u64::from(waits);
        waits
    }

    /// Takes a command buffer's calls, and returns whether its times are to be sent.
    pub fn add(&mut self, calls: &[(ProgramKey, ScopeKey, u32)], is_sampled: bool, is_whole_frame: bool) -> bool {
        let mut is_wanted = is_whole_frame;
        for &(program, _, calls) in calls {
            self.watch.count(program, calls);
            let is_owed = self.owed.iter().any(|owed| owed.0 == program);
            if is_owed || self.watch.wants(program, calls) {
                is_wanted = true;
                if !is_sampled && !is_owed && self.owed.len() < MAX_OWED {
                    self.owed.push((program, self.frame));
                }
            }
        }
        for &(program, ..) in calls.iter().filter(|_| is_wanted && is_sampled) {
            self.watch.time(program);
            self.owed.retain(|owed| owed.0 != program);
        }
        is_wanted && is_sampled
    }
}
