//! From an estimate to a verdict. Time and work follow the same rule.

use super::result::{Change, Presence, Verdict};
use crate::stats::robust::{Estimate, percent};

/// The default floor, as a share of the frame's total.
pub const FLOOR_SHARE: f64 = 0.0025;
const MIN_FLOOR_MS: f64 = 0.005;
/// With this many runs a side, what is peculiar to one process shows as their scatter.
pub const REPEATED: usize = 3;
/// With fewer, an unchanged program may add this share of the frame by the luck of where its code and memory lie,
/// but no more than its own time.
pub const LUCK: f64 = 0.1;
/// How much slower a machine can be for a while, as a core is while its twin is busy.
pub const PASSING_DRIFT_PCT: f64 = 70.0;
/// The part of the chance of a false alarm that goes to the programs that were edited or do more work, so that hundreds
/// of others do not blunt the test of those.
const SUSPECTS: f64 = 0.8;
/// More runs are wanted while the threshold is within this many standard errors above the estimate.
const SETTLED_ERRORS: f64 = 1.65;

/// The chance of a false alarm, shared out by Bonferroni's rule.
#[derive(Clone, Copy)]
pub struct Alphas {
    pub suspect: f64,
    /// For the frame, and again for the drift.
    pub frame: f64,
    pub other: f64,
}

impl Alphas {
    pub fn new(alpha: f64, suspects: usize, programs: usize) -> Self {
        let third = alpha * if suspects > 0 { 1.0 - SUSPECTS } else { 1.0 } / 3.0;
        Self { suspect: alpha * SUSPECTS / suspects.max(1) as f64, frame: third, other: third / programs.max(1) as f64 }
    }
}

/// What a row must show to be a regression.
#[derive(Clone, Copy)]
pub struct Test {
    /// Its share of the chance of a false alarm.
    pub alpha: f64,
    /// What the low end of its interval must add to a frame.
    pub luck_ms: f64,
    /// Whether it took longer in any frame. One that did not is no regression, whatever the machine did.
    pub is_ever_slower: bool,
}

impl Test {
    pub fn at(alpha: f64) -> Self {
        Self { alpha, luck_ms: 0.0, is_ever_slower: true }
    }
}

#[derive(Clone, Copy)]
pub struct Judge {
    pub threshold_pct: f64,
    /// In the unit of the figure.
    pub floor: f64,
}

impl Judge {
    pub fn of_time(threshold_pct: f64, floor: Option<f64>, frame_ms: f64) -> Self {
        Self { threshold_pct, floor: floor.unwrap_or((FLOOR_SHARE * frame_ms).max(MIN_FLOOR_MS)) }
    }

    pub fn change(&self, row: Change, estimate: Estimate, test: Test) -> Change {
        let interval = estimate.interval(test.alpha);
        let adds = |pct: f64| row.base.unwrap_or(f64::MAX) * (pct / 100.0);
        let luck_ms = test.luck_ms.min(adds(100.0));
        // Rounding must not lift a change of exactly the threshold above it.
        let counts = |pct: f64| pct > self.threshold_pct + 1e-6 && adds(pct) > self.floor;
        let verdict = match (counts(interval.pct), counts(-interval.pct)) {
            (true, _) if adds(interval.low_pct) > luck_ms && test.is_ever_slower => Verdict::Regression,
            (true, _) if interval.low_pct > 0.0 || adds(interval.pct) > test.luck_ms => Verdict::Unclear,
            (_, true) if interval.high_pct < 0.0 => Verdict::Improvement,
            _ => Verdict::Ok,
        };
        let settled = !counts(percent(estimate.log + SETTLED_ERRORS * estimate.error));
        Change { change: Some(interval), verdict, settled, ..row }
    }

    /// For a program that only one side timed. `share_pct` is its share of that side's frame.
    pub fn untimed(&self, row: Change, share_pct: f64, remark: &str) -> Change {
        let verdict = if share_pct > self.threshold_pct { Verdict::Unclear } else { Verdict::Unknown };
        Change { verdict, change: None, remark: remark.to_owned(), ..row }
    }

    /// For work that only one side has. `share_pct` is its size beside the rest of its frame, and `net_pct` is that of
    /// all added work less all removed, so that a replacement which no rule could match is no regression.
    pub fn one_sided(&self, row: Change, share_pct: f64, net_pct: f64) -> Change {
        let is_new = row.base.is_none_or(|base| base == 0.0);
        let is_expensive = share_pct > self.threshold_pct && row.new.or(row.base).is_some_and(|cost| cost > self.floor);
        let (verdict, ending) = match is_new && is_expensive {
            true if net_pct > self.threshold_pct => (Verdict::Regression, ""),
            true => (Verdict::Ok, ", in place of removed work"),
            false => (Verdict::Ok, ""),
        };
        let start = match (row.presence, is_new) {
            (Presence::Added, _) => "adds",
            (_, true) => "was idle, and now adds",
            (_, false) => "saves",
        };
        Change { verdict, remark: format!("{start} {share_pct:.1}% of the frame{ending}"), ..row }
    }
}
