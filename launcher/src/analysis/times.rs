//! Each program's and each scope's time in play: its estimate, less the cost of timing, with first uses set apart.

use std::collections::BTreeMap;

use super::estimate::{Cost, Total};
use super::ledger::Ledger;
use super::loading::FirstUse;
use super::rows::ProgramRow;
use super::series::Blocks;
use super::span_cost::SpanCost;
use super::{ProgramIndex, ScopeIndex};

/// Timing goes on at a higher rate until each program above this part of the frame is known to this part of its value.
const MATTERS: f64 = 0.02;
const PRECISE: f64 = 0.1;
/// A frame that is at least this part of its work holds it.
const FITS: f64 = 0.99;
/// Spans do not all cost the same, so `error_pct` allows for this part of `timing_ms_per_frame`.
const SPAN_COST_MARGIN: f64 = 0.3;

/// Nanoseconds over all the frames of a ledger.
#[derive(Default)]
pub struct Time {
    pub total: f64,
    /// Half its 95% interval, and the part of that which more samples would narrow.
    pub margin: f64,
    pub sampling_margin: f64,
    /// What was taken out as the cost of timing, and the part of a measured time that is left by that.
    pub timing: f64,
    pub kept: f64,
    /// The part of its first use that is play, as the program went on to do the same again.
    pub restored: f64,
    pub blocks: Blocks,
}

pub struct Times {
    pub programs: BTreeMap<ProgramIndex, Time>,
    /// Each scope's own.
    pub scopes: BTreeMap<ScopeIndex, Time>,
    pub frames: f64,
    /// Known where the cost of timing is, and then on the same footing as the programs' times.
    pub mean_frame_ms: Option<f64>,
    /// What the mean frame gains from rare work whose first use fell in a frame of loading.
    pub from_loading_ms: f64,
    pub span_cost: SpanCost,
    /// Whether the work went on after the frames that gave it had ended.
    pub outruns_frames: bool,
    has_untimed_programs: bool,
}

/// A software renderer's work has no sharp start or end. This is what that adds to the margin of `ms` in one frame, as a
/// part of it. It is fitted to scenes that time themselves.
fn edge_margin(ms: f64) -> f64 {
    0.01 + (0.05 / ms).min(0.2)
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

impl Time {
    /// `doubt` is the margin of the span cost, as a part of it.
    fn new(total: &Total, span_cost: SpanCost, doubt: f64) -> Self {
        let timing = span_cost.part_of(total.cost);
        let kept = if total.cost.value > 0.0 { 1.0 - timing / total.cost.value } else { 1.0 };
        let mut blocks = Blocks::default();
        blocks.add_all(&total.blocks, kept);
        let (sampling_margin, total) = (total.margin * kept, total.cost.value - timing);
        let margin = sampling_margin.hypot(timing * doubt.hypot(SPAN_COST_MARGIN));
        Self { total, margin, sampling_margin, timing, kept, restored: 0.0, blocks }
    }

    pub fn scale(&mut self, factor: f64) {
        self.total *= factor;
        let blocks = std::mem::take(&mut self.blocks);
        self.blocks.add_all(&blocks, factor);
    }

    fn restore(&mut self, position: u64, time: f64) {
        (self.total, self.restored) = (self.total + time, self.restored + time);
        self.blocks.add(position, time);
    }
}

impl Times {
    pub fn of(ledger: &Ledger, first_uses: &BTreeMap<ProgramIndex, FirstUse>, frames_hold_their_work: bool) -> Self {
        let ran =
            ProgramIndex::all().zip(&ledger.programs).filter_map(|(index, totals)| Some((index, totals.as_ref()?)));
        let ran: Vec<_> = ran.filter(|(_, totals)| totals.frames > 0).collect();
        let totals: Vec<_> = ran.iter().filter_map(|&(index, totals)| Some((index, totals.time.total()?))).collect();
        let all: Vec<&Total> = totals.iter().map(|(_, total)| total).collect();
        let measured_cost = ledger.balance.span_cost(&all).filter(|_| frames_hold_their_work);
        let span_cost = measured_cost.unwrap_or_default();
        let removed: f64 = all.iter().map(|total| span_cost.part_of(total.cost)).sum();
        let noise = all.iter().map(|total| total.margin.powi(2)).sum::<f64>().sqrt();
        let doubt = (noise / removed).min(1.0);
        let made = |total: &&Total| span_cost.part_of(total.cost) * total.measured.spans / total.cost.spans.max(1.0);
        let mut change = -all.iter().map(made).sum::<f64>();

        let mut programs: BTreeMap<_, _> =
            totals.iter().map(|(index, total)| (*index, Time::new(total, span_cost, doubt))).collect();
        let scopes = ledger.scopes.iter().filter_map(|(&index, scope)| Some((index, scope.time.total()?)));
        let mut scopes: BTreeMap<_, _> =
            scopes.map(|(index, total)| (index, Time::new(&total, span_cost, doubt))).collect();
        for (index, totals) in ran.iter().filter(|_| measured_cost.is_some()) {
            if let Some(time) = programs.get_mut(index) {
                time.margin += time.total * edge_margin(time.total / totals.frames as f64 / 1e6);
            }
        }
        let (frames, mut from_loading) = (ledger.unpaused_frames as f64, 0.0);
        for (index, first) in first_uses {
            let usual = ledger.program(*index).and_then(|totals| totals.time.usual_cost(first.calls / first.uses));
            let Some((time, Cost { value, .. })) = programs.get_mut(index).zip(usual) else { continue };
            // A frame of loading is left out whole. That takes nothing from the mean of work that every frame does.
            let in_loading = 1.0 - first.in_play / first.cost.value.max(1.0);
            let usage = ledger.program(*index).map_or(0, |totals| totals.frames) as f64 / frames;
            let usual = (value * first.uses).min(first.cost.value) * time.kept;
            let restored = usual * (1.0 - in_loading * usage);
            from_loading += usual * in_loading * (1.0 - usage);
            time.restore(first.position, restored);
            scopes.entry(first.scope).or_default().restore(first.position, restored);
            change += restored;
        }
        let times = Self {
            outruns_frames: !frames_hold_their_work,
            has_untimed_programs: totals.len() < ran.len(),
            programs,
            scopes,
            frames,
            from_loading_ms: from_loading / frames.max(1.0) / 1e6,
            mean_frame_ms: measured_cost.map(|_| ledger.balance.mean_frame_ms(change)),
            span_cost,
        };
        // If no cost of timing makes the work fit in the frames, the game did not wait for it.
        if times.mean_frame_ms.is_some_and(|mean| mean < FITS * times.ms_per_frame(times.sum())) {
            return Self::of(ledger, first_uses, false);
        }
        times
    }

    pub fn ms_per_frame(&self, nanos: f64) -> f64 {
        nanos / self.frames / 1e6
    }

    pub fn sum(&self) -> f64 {
        self.programs.values().map(|time| time.total).sum()
    }

    /// The part of all that was measured that is left once the cost of timing is out.
    pub fn kept(&self) -> f64 {
        let timing: f64 = self.programs.values().map(|time| time.timing).sum();
        if timing > 0.0 { self.sum() / (self.sum() + timing) } else { 1.0 }
    }

    /// Whether more samples would tell the user nothing that matters.
    pub fn are_precise(&self, frame_ms: f64) -> bool {
        let is_known = |time: &Time| {
            self.ms_per_frame(time.total) <= MATTERS * frame_ms || time.sampling_margin <= PRECISE * time.total
        };
        !self.has_untimed_programs && self.programs.values().all(is_known)
    }
}
