//! Frames that a flush, a finish or a readback has ended, in a process that may yet present.
//!
//! A game makes such calls while it loads, too. So these frames are held back. If a present comes, they were all part
//! of its frame.

use std::collections::BTreeMap;

use fips_shim::wire::{self, FrameKey, Nanos};

use super::open_frame::OpenFrame;

/// A call that has come less often does not repeat.
const MIN_FRAMES: usize = 8;
/// A process that has gone on for this long, or for this many frames, is not going to present.
const MAX_WAIT: Nanos = Nanos::from_millis(5_000);
const MAX_FRAMES: usize = 2_048;

#[derive(Default)]
pub struct Provisional {
    pub is_trusted: bool,
    held: BTreeMap<FrameKey, (wire::Frame, Box<OpenFrame>)>,
    /// Where the late records of merged frames go.
    merged: BTreeMap<FrameKey, FrameKey>,
}

impl Provisional {
    pub fn hold(&mut self, end: wire::Frame, frame: Box<OpenFrame>) {
        self.held.insert(end.key, (end, frame));
    }

    pub fn holds(&self, key: FrameKey) -> bool {
        self.held.contains_key(&key)
    }

    pub fn frame(&mut self, key: FrameKey) -> Option<&mut OpenFrame> {
        Some(&mut self.held.get_mut(&key)?.1)
    }

    pub fn final_key(&self, key: FrameKey) -> FrameKey {
        self.merged.get(&key).copied().unwrap_or(key)
    }

    /// `end` is of a frame that is not provisional.
    pub fn merge_into(&mut self, end: &mut wire::Frame, frame: &mut OpenFrame) {
        while let Some((key, (earlier, work))) = self.held.pop_last() {
            (end.start, end.role, end.overhead) = (earlier.start, earlier.role, end.overhead + earlier.overhead);
            let later = std::mem::replace(frame, *work);
            frame.merge(later);
            self.merged.insert(key, end.key);
        }
    }

    /// The frames, once they are known to be real. Where `another_presents`, they are a helper's and never will be.
    pub fn release(&mut self, has_ended: bool, another_presents: bool) -> Vec<(wire::Frame, Box<OpenFrame>)> {
        if another_presents {
            if self.held.len() >= MAX_FRAMES {
                self.join_oldest();
            }
            return Vec::new();
        }
        let ends = self.held.values().next().zip(self.held.values().next_back());
        let has_lasted = ends.is_some_and(|(first, last)| last.0.end - first.0.end >= MAX_WAIT);
        self.is_trusted |= self.held.len() >= MIN_FRAMES && (has_ended || has_lasted || self.held.len() >= MAX_FRAMES);
        if self.is_trusted { std::mem::take(&mut self.held).into_values().collect() } else { Vec::new() }
    }

    fn join_oldest(&mut self) {
        if let Some(((_, mut oldest), (key, (end, next)))) =
            self.held.pop_first().map(|entry| entry.1).zip(self.held.pop_first())
        {
            oldest.merge(*next);
            self.held.insert(key, (end, oldest));
        }
    }

    pub fn abandon(&mut self) -> impl Iterator<Item = Box<OpenFrame>> + use<> {
        std::mem::take(&mut self.held).into_values().map(|(_, frame)| frame)
    }
}
