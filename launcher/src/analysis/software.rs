//! Every correction that only software renderers need. None of it changes a figure from a GPU's own clock.
//!
//! A software renderer must start its rasterizer for every span, so programs with many short spans read high. The timed
//! frames predict how long a scene would have taken with every frame timed. It took less, and the difference is what the
//! spans would have cost. That gives a cost for one span, which is taken out of them all.
//!
//! Under the fence clock, the game's own time between spans is part of the prediction. Under timestamps it overlaps the
//! spans, so only the cost that does not fit in the frame can be seen, and the rest stays in. With every frame timed
//! there is nothing to compare with, and nothing is taken out.

use fips_shim::wire::{Method, Nanos};

use super::estimate::{Cost, Estimate, Place, Sample, Total};
use super::frame::{Frame, FrameTimes, Timed};
use super::rows::ProgramRow;

/// What waking a rasterizer's threads and waiting for them may add to a frame, at worst.
const MOST_SPAN_COST: Nanos = Nanos::from_micros(100);
/// What each further call adds to the cost of timing a span, whose calls no longer overlap with earlier rasterizing.
/// It was measured in OpenArena on llvmpipe.
const CALL_WEIGHT: f64 = 0.4;
/// Spans do not all cost the same, so `error_pct` allows for this part of `timing_ms_per_frame`.
const SPAN_COST_MARGIN: f64 = 0.3;
/// With this many untimed frames, their lengths show the cost of timing. With fewer, work left undone looks the same.
const ENOUGH_UNTIMED: usize = 20;
/// The renderer and the game take turns on the same cores, so it is never as busy as a GPU that holds the rate. These
/// are the percentages above which it is the limit, and below which it is not.
pub const BUSY_PCT: (f64, f64) = (70.0, 40.0);

pub fn has_drawn(times: &FrameTimes) -> bool {
    times.spans.iter().any(|span| span.wait > Nanos::ZERO)
}

/// Whether the frame's spans and the game's own work took turns, in a way that is not fips's doing.
pub fn takes_turns(frame: &Frame) -> bool {
    frame.timing.as_ref().is_some_and(|times| has_drawn(times) || is_fenced(times) && !frame.standing.is_slowed)
}

fn is_fenced(times: &FrameTimes) -> bool {
    !times.spans.is_empty() && times.spans.iter().all(|span| span.method == Method::Fence)
}

pub fn most_span_cost(spans: u32) -> Nanos {
    Nanos(u64::from(spans) * MOST_SPAN_COST.0)
}

/// For a frame in which only some programs were timed.
pub fn have_spans_slowed(spans: u32, length: Nanos) -> bool {
    spans > 2 && most_span_cost(spans).0 > length.0 / 10
}

/// Whether a renderer that went on with a frame for `lag` after its end may be falling behind, in a scene too short to tell.
pub fn has_left_work(is_software: bool, lag: Nanos, untimed_frames: usize) -> bool {
    is_software && lag > Nanos::ZERO && untimed_frames < ENOUGH_UNTIMED
}

/// A renderer's work has no sharp start or end. This is what that adds to the margin of `ms` in one frame, as a part of it.
/// It was measured on scenes that time themselves.
fn edge_margin(ms: f64) -> f64 {
    0.01 + (0.05 / ms).min(0.2)
}

impl Timed {
    pub(super) fn sample(&self) -> Sample {
        let spans = self.spans as f64 + CALL_WEIGHT * (self.calls as f64 - self.spans as f64);
        Sample { calls: self.calls as f64, cost: Cost { value: self.time.0 as f64, spans, wait: self.wait.0 as f64 } }
    }
}

impl ProgramRow {
    /// The part of `error_pct` that differs from one run to the next.
    pub fn random_error_pct(&self) -> Option<f64> {
        let (timing, ms) = (self.timing_ms_per_frame.unwrap_or(0.0), self.gpu_ms_per_frame?);
        let edges = if timing > 0.0 { 100.0 * edge_margin(ms) } else { 0.0 };
        let bias = 100.0 * SPAN_COST_MARGIN * timing / ms;
        Some(((self.error_pct? - edges).max(0.0).powi(2) - bias.powi(2)).max(0.0).sqrt())
    }
}

#[derive(Clone, Copy, Default)]
pub struct SpanCost {
    nanos: f64,
    /// Its margin, as a part of it. `None` if there is no such cost, or no way to measure it.
    doubt: Option<f64>,
}

impl SpanCost {
    /// How much of `cost` is timing's. A short wait cannot give up a whole span's cost, so this levels off below it.
    pub fn part_of(self, cost: Cost) -> f64 {
        if cost.wait > 0.0 { cost.wait * (self.nanos * cost.spans / cost.wait).tanh() } else { 0.0 }
    }

    /// Widens the margin of a time over `frames` frames, from which `timing` was taken out.
    pub fn widen(self, margin: f64, time: f64, timing: f64, frames: u64) -> f64 {
        self.doubt.map_or(margin, |doubt| {
            margin.hypot(timing * doubt.hypot(SPAN_COST_MARGIN)) + time * edge_margin(time / frames as f64 / 1e6)
        })
    }
}

/// Sets a scene's frames that were not late against the spans in them.
#[derive(Default)]
pub struct Balance {
    /// With the work that other threads did alongside.
    length: f64,
    has_untimed: bool,
    /// The part of a timed frame that is in no span.
    gaps: Estimate,
}

impl Balance {
    pub fn add(&mut self, frame: &Frame) {
        let Some(length) = frame.length().filter(|_| !frame.standing.is_late) else { return };
        let sum = frame.times().map_or(Nanos::ZERO, FrameTimes::sum);
        let spans = frame.times().into_iter().flat_map(|times| &times.spans);
        let elsewhere: Nanos = spans.filter(|span| span.context != frame.context).map(|span| span.duration).sum();
        let alongside = elsewhere.min(sum - length);
        self.length += (frame.standing.length + alongside).0 as f64;
        let timed_calls = frame.times().map_or(0, |times| times.programs.values().map(|timed| timed.calls).sum());
        self.has_untimed |= timed_calls < frame.work.calls;
        // Only fences make spans and gaps take turns. Otherwise they overlap, and the gaps say nothing.
        let gap = Cost { value: (length + alongside - frame.backlog).0 as f64 - sum.0 as f64, ..Cost::default() };
        let sample = frame.timing.as_ref().is_some_and(is_fenced).then_some(Sample { calls: 1.0, cost: gap });
        self.gaps.add(&Place::of(frame, 0), 1.0, sample);
    }

    pub fn span_cost(&self, programs: &[&Total]) -> SpanCost {
        let costs = Vec::from_iter(programs.iter().map(|total| total.in_usual_frames()));
        let most = costs.iter().map(|cost| cost.wait / cost.spans).filter(|&wait| wait > 0.0).reduce(f64::max);
        let Some(most) = most.filter(|_| self.has_untimed) else { return SpanCost::default() };
        // Noise in the game's own time must not pass for a cost, so the gaps are taken at the low end.
        let gaps = self.gaps.total().map_or(0.0, |gaps| (gaps.cost().value - gaps.margin / 2.0).max(0.0));
        let added = costs.iter().map(|cost| cost.value).sum::<f64>() + gaps - self.length;
        let removed = |nanos| costs.iter().map(|&cost| SpanCost { nanos, doubt: None }.part_of(cost)).sum::<f64>();
        let (mut low, mut high) = (0.0, 4.0 * most);
        for _ in 0..32 {
            let middle = (low + high) / 2.0;
            *if removed(middle) < added { &mut low } else { &mut high } = middle;
        }
        let noise = programs.iter().map(|total| total.margin.powi(2)).sum::<f64>().sqrt();
        SpanCost { nanos: low, doubt: Some((noise / removed(low)).min(1.0)) }
    }
}
