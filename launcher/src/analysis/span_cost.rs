//! What timing adds to each span on a software renderer, which must start its rasterizer for every one.
//!
//! The timed frames predict how long the run would have taken with every frame timed. It took less, and the difference
//! is the cost of the spans that were never made. That gives a cost for one span, which is taken out of them all.

use fips_shim::wire::{Method, Nanos};

use super::estimate::{Cost, Estimate, Sample, Total, Trust};
use super::{Frame, FrameTimes, ProgramIndex};

/// A frame that is this long and several times the usual, with no more calls, was held up by something else.
const HELD_UP: Nanos = Nanos::from_millis(50);

#[derive(Default)]
pub struct Balance {
    /// The frames' number and their length, without first uses.
    frames: u64,
    length: f64,
    untimed_frames: u64,
    /// What a comparison with the spans must add to `length`: work on other threads, less what held up untimed frames.
    unlike: f64,
    /// The part of a timed frame that is in no span.
    gaps: Estimate,
    last_calls: u64,
}

/// In nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct SpanCost(f64);

impl SpanCost {
    /// How much of `cost` is timing's. A short wait cannot give up a whole span's cost, so this levels off below it.
    pub fn part_of(self, cost: Cost) -> f64 {
        if cost.wait > 0.0 { cost.wait * (self.0 * cost.spans / cost.wait).tanh() } else { 0.0 }
    }
}

impl Balance {
    pub fn add(&mut self, frame: &Frame, first_uses: &[ProgramIndex], trust: Trust) {
        let Some(length) = frame.length() else { return };
        let times = frame.times();
        let time_of = |index| Some(times?.programs.get(index)?.time);
        let once: Nanos = first_uses.iter().filter_map(time_of).sum();
        let sum = times.map_or(Nanos::ZERO, |times| times.sum());
        let spans = times.into_iter().flat_map(|times| &times.spans);
        let elsewhere: Nanos = spans.filter(|span| span.context != frame.context).map(|span| span.duration).sum();
        let alongside = elsewhere.min(sum - length);
        self.frames += 1;
        self.length += (length - (once - alongside)).0 as f64;
        self.unlike += (alongside - once).0 as f64;
        let gap = (length + alongside - frame.backlog).0 as f64 - sum.0 as f64;
        let sample = Sample { calls: 1.0, cost: Cost { value: gap, ..Cost::default() } };
        // Only fences make spans and gaps take turns. Otherwise they overlap, and the gaps say nothing.
        let is_fenced = |timing: &&FrameTimes| timing.spans.iter().all(|span| span.method == Method::Fence);
        self.gaps.add(0, 1.0, frame.timing.as_ref().filter(is_fenced).map(|_| (sample, trust)));
        let has_more_calls = frame.work.calls > 3 * std::mem::replace(&mut self.last_calls, frame.work.calls) / 2;
        if frame.timing.is_none() {
            self.untimed_frames += u64::from(
                times.map_or(0, |times| times.programs.values().map(|timed| timed.calls).sum()) < frame.work.calls,
            );
            let excess = frame.usual.map_or(Nanos::ZERO, |usual| length - sum - usual);
            if !has_more_calls && excess >= HELD_UP && Some(Nanos(excess.0 / 3)) >= frame.usual {
                self.unlike -= excess.0 as f64;
            }
        }
    }

    /// `None` where there is no such cost, or no way to measure it.
    pub fn span_cost(&self, programs: &[&Total]) -> Option<SpanCost> {
        (self.untimed_frames > 0).then_some(())?;
        let most = programs
            .iter()
            .map(|total| total.cost.wait / total.cost.spans)
            .filter(|&wait| wait > 0.0)
            .reduce(f64::max)?;
        // Noise in the game's own time must not pass for a cost, so the gaps are taken at the low end.
        let low_end =
            |gaps: Total| gaps.measured.value + (gaps.cost.value - gaps.measured.value - gaps.margin / 2.0).max(0.0);
        let gaps = self.gaps.total().map_or(0.0, low_end);
        let all_timed = programs.iter().map(|total| total.cost.value).sum::<f64>() + gaps;
        let added = all_timed - self.length - self.unlike;
        let (mut low, mut high) = (0.0, 4.0 * most);
        for _ in 0..32 {
            let cost = SpanCost((low + high) / 2.0);
            let unmade =
                |total: &&Total| cost.part_of(total.cost) * (1.0 - total.measured.spans / total.cost.spans.max(1.0));
            *if programs.iter().map(unmade).sum::<f64>() < added { &mut low } else { &mut high } = cost.0;
        }
        Some(SpanCost(low))
    }

    /// The mean length of a frame in milliseconds, once `change` nanoseconds are added to their sum.
    pub fn mean_frame_ms(&self, change: f64) -> f64 {
        (self.length + change) / self.frames as f64 / 1e6
    }
}
