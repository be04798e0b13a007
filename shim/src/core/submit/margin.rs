//! Finds out how many frames on each side of a timed one must be sampled with it.
//!
//! A GPU that is behind starts on a frame before it has finished the last. A timed frame's stages then share the cores
//! with its neighbours', and only their samples say when.

use super::times::BufferTimes;
use crate::wire::{FrameKey, Nanos};

/// With three frames in flight, the first can meet the third.
pub const MAX_MARGIN: usize = 2;
/// What samples cost the GPU shows in the length of a frame up to this many later.
const MAX_LAG: usize = 3;
/// An overlap of less than one part in this many of a buffer is not worth sampling for.
const NEGLIGIBLE: u64 = 50;

#[derive(Default)]
pub struct Margin {
    frames: usize,
    /// How far the open frame is from the last timed one.
    distance: usize,
    /// The latest frame, and when the GPU finished it and those before it.
    frame: FrameKey,
    ends: [Nanos; MAX_MARGIN + 1],
    can_sample: bool,
}

impl Margin {
    /// Takes finished buffers in order. Returns whether the margin has grown by a frame.
    pub fn add(&mut self, frame: FrameKey, times: &BufferTimes) -> bool {
        let Some(interval) = times.interval.filter(|_| !times.pieces.is_empty()) else { return false };
        if std::mem::replace(&mut self.frame, frame) != frame {
            self.ends.rotate_right(1);
            self.ends[0] = Nanos::ZERO;
        }
        self.ends[0] = self.ends[0].max(interval.end);
        self.can_sample |= times.has_samples();
        let overlaps = |&end: &Nanos| (end - interval.start).0 > interval.duration().0 / NEGLIGIBLE;
        let grows = self.can_sample && self.ends.get(self.frames + 1).is_some_and(overlaps);
        self.frames += usize::from(grows);
        grows
    }

    /// Returns whether the frame that begins now follows a timed one closely enough to need samples.
    pub fn begin_frame(&mut self, last_was_timed: bool) -> bool {
        self.distance = if last_was_timed { 1 } else { self.distance.saturating_add(1) };
        self.distance <= self.frames
    }

    /// Whether the samples after the last timed frame may have changed the open one's length. The frame after
    /// them counts too: it gets ahead while they hold up the GPU.
    pub fn is_trailing(&self) -> bool {
        self.frames > 0 && self.distance <= self.frames + 1 + MAX_LAG
    }
}
