//! Carries what a process holds from frame to frame, and across those that are outside the window.

use crate::analysis::frame::FrameMemory;
use crate::capture::memory::{Changes, total};

#[derive(Default)]
pub struct Carry {
    bytes: Option<u64>,
    /// Whether the last frame's figures were not known, so that the next changes hold its uploads too.
    was_behind: bool,
    is_total_only: bool,
    skipped: Option<Box<Changes>>,
}

pub fn join(first: &mut Option<Box<Changes>>, next: Option<Box<Changes>>) {
    match (first.as_mut(), next) {
        (Some(first), Some(next)) => first.merge(*next),
        (_, next) => *first = first.take().or(next),
    }
}

impl Carry {
    pub fn skip(&mut self, changes: Option<Box<Changes>>) {
        join(&mut self.skipped, changes);
    }

    pub fn next(&mut self, own: Option<Box<Changes>>) -> FrameMemory {
        let mut changes = self.skipped.take();
        changes.iter_mut().for_each(|changes| changes.forget_flows());
        join(&mut changes, own);
        self.bytes = changes.as_ref().map_or(self.bytes, |changes| changes.total);
        let uploaded = total(changes.iter().flat_map(|changes| &changes.levels).map(|level| level.uploaded));
        self.is_total_only |= changes.as_ref().is_some_and(|changes| changes.is_total_only);
        let uploaded = self.bytes.filter(|_| !self.was_behind && !self.is_total_only).map(|_| uploaded);
        self.was_behind = changes.as_ref().map_or(self.was_behind, |changes| changes.total.is_none());
        FrameMemory { bytes: self.bytes, uploaded, changes }
    }
}
