//! The few frames that are kept span by span, for the timeline.

use std::collections::VecDeque;

use fips_shim::wire::{Nanos, Role};

use super::frame::{Frame, TimedSpan};

pub const SPANS_PER_FRAME: usize = 4_096;
const LATEST_FRAMES: usize = 240;
const LATEST_SPANS: usize = 2 * SPANS_PER_FRAME;
const LONGEST_FRAMES: usize = 4;

#[derive(Clone)]
pub struct Excerpt {
    pub number: u64,
    pub pid: u32,
    pub context: u32,
    pub start: Nanos,
    pub duration: Option<Nanos>,
    pub length: Option<Nanos>,
    pub role: Role,
    pub busy: Option<Nanos>,
    pub spans: Vec<TimedSpan>,
    pub spans_left_out: usize,
}

impl Excerpt {
    pub(super) fn of(frame: &Frame) -> Self {
        let spans = frame.timing.as_ref().map_or(&[][..], |timing| &timing.spans);
        let (kept, rest) = spans.split_at(spans.len().min(SPANS_PER_FRAME));
        Self {
            number: frame.number,
            pid: frame.pid,
            context: frame.context,
            start: frame.start,
            duration: frame.duration,
            length: frame.length(),
            role: frame.role,
            busy: frame.timing.as_ref().map(|timing| timing.busy),
            spans: kept.to_vec(),
            spans_left_out: rest.len(),
        }
    }
}

/// The latest and the longest of the measured frames.
#[derive(Default)]
pub(super) struct Excerpts {
    latest: VecDeque<Excerpt>,
    latest_spans: usize,
    /// Longest first.
    longest: Vec<Excerpt>,
}

impl Excerpts {
    pub fn add(&mut self, frame: &Frame) {
        if frame.timing.is_none() {
            return;
        }
        let excerpt = Excerpt::of(frame);
        let index = self.longest.partition_point(|other| other.length >= excerpt.length);
        if index < LONGEST_FRAMES {
            self.longest.insert(index, excerpt.clone());
            self.longest.truncate(LONGEST_FRAMES);
        }
        self.latest_spans += excerpt.spans.len();
        self.latest.push_back(excerpt);
        while self.latest.len() > LATEST_FRAMES || self.latest_spans > LATEST_SPANS {
            self.latest_spans -= self.latest.pop_front().map_or(0, |oldest| oldest.spans.len());
        }
    }

    /// With some others, in order.
    pub fn with(self, mut frames: Vec<Excerpt>) -> Vec<Excerpt> {
        frames.extend(self.longest.into_iter().chain(self.latest));
        frames.sort_by_key(|frame| frame.number);
        frames.dedup_by_key(|frame| frame.number);
        frames
    }
}
