//! From an estimate to a verdict. Time and work follow the same rule.

use super::result::{Change, Presence, Verdict};
use crate::stats::robust::{Estimate, percent};

/// The default floor, as a share of the frame's total.
pub const FLOOR_SHARE: f64 = 0.0025;
/// More runs are wanted while the threshold is within this many standard errors above the estimate.
const SETTLED_ERRORS: f64 = 1.65;

#[derive(Clone, Copy)]
pub struct Judge {
    pub threshold_pct: f64,
    /// In the unit of the figure.
    pub floor: f64,
}

impl Judge {
    /// `alpha` is this row's share of the chance of a false alarm.
    pub fn change(&self, row: Change, estimate: Estimate, alpha: f64) -> Change {
        let (interval, base) = (estimate.interval(alpha), row.base.unwrap_or(f64::MAX));
        // Rounding must not lift a change of exactly the threshold above it.
        let counts = |pct: f64| pct > self.threshold_pct + 1e-6 && base * (pct / 100.0) > self.floor;
        let verdict = match (counts(interval.pct), counts(-interval.pct)) {
            (true, _) if interval.low_pct > 0.0 => Verdict::Regression,
            (true, _) => Verdict::Unclear,
            (_, true) if interval.high_pct < 0.0 => Verdict::Improvement,
            _ => Verdict::Ok,
        };
        let settled = !counts(percent(estimate.log + SETTLED_ERRORS * estimate.error));
        Change { change: Some(interval), verdict, settled, ..row }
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
