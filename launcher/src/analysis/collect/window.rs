//! Numbers a process's frames, and decides which of them `--skip`, `--frames` and `--duration` leave in.

use fips_shim::wire::{Frame, FrameEnd, Nanos};

use crate::capture::Start;

pub struct Window {
    skip: u64,
    frames: Option<u64>,
    duration: Option<Nanos>,
    seen: u64,
    /// When the skipped frames were over.
    opened: Option<Nanos>,
    is_over: bool,
    /// The present calls in the window, and what ended the last frame.
    pub presents: u64,
    pub ended_by: Option<FrameEnd>,
}

impl Window {
    pub fn new(&Start { skip, frames, duration, origin, .. }: &Start) -> Self {
        let opened = (skip == 0).then_some(origin);
        Self { skip, frames, duration, seen: 0, opened, is_over: false, presents: 0, ended_by: None }
    }

    /// Counts a frame. Returns its number if it is in the window.
    pub(super) fn admit(&mut self, &Frame { start, end, ended_by, presents, .. }: &Frame) -> Option<u64> {
        let is_in = self.is_open() && self.progress(0, start) < Some(1.0);
        self.seen += 1;
        if self.seen == self.skip {
            self.opened = Some(end);
        }
        self.is_over |= self.progress(0, end) >= Some(1.0);
        self.presents += if is_in { u64::from(presents) } else { 0 };
        self.ended_by = Some(ended_by).filter(|&call| call != FrameEnd::Auto);
        is_in.then_some(self.seen - 1)
    }

    /// Whether work that arrives now counts.
    pub(super) fn is_open(&self) -> bool {
        self.opened.is_some() && !self.is_over
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// From 0 to 1, if the run has a limit. `waiting` frames have ended and are yet to be counted.
    pub(super) fn progress(&self, waiting: u64, now: Nanos) -> Option<f64> {
        let by_frames =
            self.frames.map(|frames| (self.seen + waiting) as f64 / self.skip.saturating_add(frames) as f64);
        let elapsed = self.opened.map_or(Nanos::ZERO, |opened| now - opened);
        let by_time = self.duration.map(|duration| elapsed.0 as f64 / duration.0 as f64);
        by_frames.into_iter().chain(by_time).reduce(f64::max).map(|progress| progress.min(1.0))
    }

    /// Skipped frames, and those past the limit, included.
    pub fn frames_seen(&self) -> u64 {
        self.seen
    }

    pub fn skipped(&self) -> u64 {
        self.seen.min(self.skip)
    }
}
