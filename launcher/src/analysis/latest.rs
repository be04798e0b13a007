//! The same analysis on the last seconds of a run that is going on, for live views and for steering.

use std::collections::VecDeque;

use fips_shim::wire::Nanos;

use super::catalog::Catalog;
use super::figures::{Analysis, Figures};
use super::frame::Frame;
use super::rows::RunInfo;
use super::timeline::{Sketches, Timeline};

const MAX_TIME: Nanos = Nanos::from_millis(10_000);
/// These two bound the time that an analysis takes. A slow game keeps the first all the same.
const FRAMES: [usize; 2] = [64, 8_192];
const MAX_ITEMS: usize = 100_000;
/// A new frame is placed among this many before it.
const CONTEXT_FRAMES: usize = 96;

/// The main process's frames.
#[derive(Default)]
pub struct Latest {
    frames: VecDeque<Frame>,
    /// How many of the last have no standing yet.
    new: usize,
    /// Their counts and spans.
    items: usize,
}

fn items(frame: &Frame) -> usize {
    frame.work.program_calls.len() + frame.times().map_or(0, |times| times.spans.len())
}

fn timeline<'a>(frames: impl Iterator<Item = &'a Frame>) -> Timeline {
    let mut sketches = Sketches::default();
    frames.for_each(|frame| sketches.add(frame));
    Timeline::of(&sketches, false)
}

impl Latest {
    pub fn add(&mut self, frame: Frame) {
        if self.frames.back().is_some_and(|last| last.process != frame.process) {
            *self = Self::default();
        }
        (self.new, self.items) = (self.new + 1, self.items + items(&frame));
        self.frames.push_back(frame);
    }

    /// Shows each frame that was added since the last call, with the standing that it has so far.
    pub fn show_new(&mut self, show: &mut dyn FnMut(&Frame)) {
        if self.new == 0 {
            return;
        }
        let (first, new) = (self.frames.len().saturating_sub(self.new + CONTEXT_FRAMES), std::mem::take(&mut self.new));
        let standings = timeline(self.frames.range(first..)).standings;
        let start = self.frames.len() - new;
        for (frame, standing) in self.frames.range_mut(start..).zip(&standings[start - first..]) {
            frame.standing = *standing;
            show(frame);
        }
    }

    /// Also passes over new frames that have not been shown.
    pub fn forget_old(&mut self) {
        let end = self.frames.back().map_or(Nanos::ZERO, |last| last.start);
        self.new = 0;
        while self.frames.len() > FRAMES[0] && (self.frames.len() > FRAMES[1] || end - self.frames[0].start > MAX_TIME)
            || self.frames.len() > 1 && self.items > MAX_ITEMS
        {
            self.items -= self.frames.pop_front().as_ref().map_or(0, items);
        }
    }

    pub fn analyse(&mut self, catalog: &Catalog) -> Analysis {
        let timeline = timeline(self.frames.iter());
        let mut figures = Figures::new(&timeline, catalog, 0..self.frames.len());
        for frame in &mut self.frames {
            figures.place(frame);
            figures.add(frame);
        }
        figures.finish(RunInfo::default())
    }
}
