//! Chooses the timed frames in which draws are repeated.

use std::ops::Range;

/// Frames from one probed frame to the next: at first, and once there are enough. Both ranges are wider than one, so
/// as not to fall in step with the game.
const EARLY_GAP: Range<u32> = 10..18;
const LATE_GAP: Range<u32> = 48..80;
const EARLY_PROBES: u32 = 12;

/// Whether a back end can probe the next frame.
#[derive(Clone, Copy, PartialEq)]
pub enum Probing {
    Impossible,
    /// Probes have used up their share of the run. The first is made all the same.
    OverBudget,
    Possible,
}

pub struct ProbeSchedule {
    frames_to_wait: u32,
    probed_frames: u32,
    probed_last: bool,
    random: fastrand::Rng,
}

impl ProbeSchedule {
    pub fn new() -> Self {
        Self { frames_to_wait: 2, probed_frames: 0, probed_last: false, random: fastrand::Rng::with_seed(1) }
    }

    /// Returns whether to probe it.
    pub fn begin_frame(&mut self, is_timed: bool, probing: Probing) -> bool {
        self.frames_to_wait = self.frames_to_wait.saturating_sub(1);
        if !is_timed {
            return false;
        }
        let may_probe = probing == Probing::Possible || probing == Probing::OverBudget && self.probed_frames == 0;
        // Never two timed frames running, since a probed frame counts no invocations.
        self.probed_last = may_probe && self.frames_to_wait == 0 && !self.probed_last;
        if self.probed_last {
            self.probed_frames += 1;
            self.frames_to_wait = self.random.u32(if self.probed_frames < EARLY_PROBES { EARLY_GAP } else { LATE_GAP });
        }
        self.probed_last
    }
}
