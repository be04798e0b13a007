//! Numbers the run's frames, and decides which of them `--skip`, `--frames` and `--duration` leave in.

use fips_shim::wire::{Frame, FrameEnd, Nanos};

pub struct Window {
    /// When the run began, on the clock of [`Nanos::now`].
    pub origin: Nanos,
    skip: u64,
    frames: Option<u64>,
    duration: Option<Nanos>,
    seen: u64,
    /// When the skipped frames were over.
    opened: Option<Nanos>,
    is_over: bool,
    /// The present calls in the window, and what ended the last frame.
    pub present_calls: u64,
    pub ended_by: Option<FrameEnd>,
}

impl Window {
    pub fn new(skip: u64, frames: Option<u64>, duration: Option<Nanos>) -> Self {
        let origin = Nanos::now();
        Self {
            origin,
            skip,
            frames,
            duration,
            seen: 0,
            opened: (skip == 0).then_some(origin),
            is_over: false,
            present_calls: 0,
            ended_by: None,
        }
    }

    /// Counts a frame. Returns its number if it is in the window.
    pub(super) fn admit(&mut self, &Frame { start, end, ended_by, presents, .. }: &Frame) -> Option<u64> {
        let is_in = self.is_open() && !self.is_closed(start);
        self.is_over |= self.is_closed(end);
        self.seen += 1;
        self.present_calls += if is_in { u64::from(presents) } else { 0 };
        self.ended_by = Some(ended_by).filter(|&call| call != FrameEnd::Auto);
        if self.seen == self.skip {
            self.opened = Some(end);
        }
        is_in.then_some(self.seen - 1)
    }

    /// Whether work that arrives now counts.
    pub(super) fn is_open(&self) -> bool {
        self.opened.is_some() && !self.is_over && self.frames.is_none_or(|frames| self.seen - self.skip < frames)
    }

    pub(super) fn has_presents(&self) -> bool {
        self.ended_by == Some(FrameEnd::Present)
    }

    pub fn has_limit(&self) -> bool {
        self.frames.is_some() || self.duration.is_some()
    }

    pub fn is_closed(&self, now: Nanos) -> bool {
        self.progress(now).is_some_and(|progress| progress >= 1.0)
    }

    /// From 0 to 1, if the run has a limit.
    pub fn progress(&self, now: Nanos) -> Option<f64> {
        let by_frames = self.frames.map(|frames| self.seen as f64 / self.skip.saturating_add(frames) as f64);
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
