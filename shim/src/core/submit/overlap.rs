//! Keeps track of which command buffers ran beside each other, whichever frame or queue they belong to.

use std::collections::VecDeque;

use super::pass::Interval;
use super::slices::Slices;
use super::times::BufferTimes;
use crate::wire::{ContextKey, Nanos};

/// Numbers the commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub(super) u64);

struct Ran {
    device: ContextKey,
    /// Buffers from this one on were committed after it had completed.
    horizon: Ticket,
    running: Vec<Interval>,
}

#[derive(Default)]
pub struct Overlap {
    /// In order of completion.
    recent: VecDeque<Ran>,
    /// Where the frame's spans have reached, on each device.
    cursors: Vec<(ContextKey, Nanos)>,
}

impl Overlap {
    pub fn add(&mut self, device: ContextKey, times: &BufferTimes, horizon: Ticket) {
        self.recent.push_back(Ran { device, horizon, running: times.running().collect() });
    }

    /// Drops what cannot have run beside `oldest` or a later buffer.
    pub fn forget_before(&mut self, oldest: Ticket) {
        while self.recent.pop_front_if(|ran| ran.horizon <= oldest).is_some() {}
    }

    pub fn end_frame(&mut self) {
        self.cursors.clear();
    }

    /// Makes the spans of a buffer that has been added.
    pub fn settle(&mut self, device: ContextKey, times: &mut BufferTimes) {
        let Some(buffer) = times.interval else { return };
        let all = self.recent.iter().filter(|ran| ran.device == device).flat_map(|ran| &ran.running);
        let slices = Slices::of(all.copied().filter(|other| other.start < buffer.end && buffer.start < other.end));
        let index = self.cursors.iter().position(|cursor| cursor.0 == device).unwrap_or_else(|| {
            self.cursors.push((device, Nanos::ZERO));
            self.cursors.len() - 1
        });
        times.settle(&slices, &mut self.cursors[index].1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::submit::encoders::samples::QueueProgress;

    #[test]
    fn a_buffer_is_clipped_only_by_one_that_ended_before_it() {
        let queue = QueueProgress::default();
        let ends = [(1, 5), (3, 9), (4, 7), (8, 12)];
        let ahead = ends.map(|(start, end)| queue.advance(Interval { start: Nanos(start), end: Nanos(end) }).0);
        assert_eq!(ahead, [0, 5, 0, 9]);
    }
}
