//! How much of a change that all programs share is the machine's.

use super::robust::Estimate;

/// What is known of the machine's change apart from the game. All are logarithms.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub likeliest: f64,
    /// Any change from the one to the other is as good as seen.
    pub low: f64,
    pub high: f64,
    /// How far beyond them it may be.
    pub slack: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Drift {
    /// What is taken out of every change.
    pub estimate: Estimate,
    /// What the programs share.
    pub common: Estimate,
    /// Whether the programs' common change is more than the machine can have made, so that [`Bounds`] alone give the drift.
    pub is_overruled: bool,
    /// The part of a common slowdown that the machine may have made, though nothing shows that it did.
    pub unexplained: f64,
}

impl Bounds {
    pub fn around(log: f64, slack: f64) -> Self {
        Self { likeliest: log, low: log, high: log, slack }
    }

    /// Edited programs may all have changed alike, so they are believed only as far as the bounds agree.
    pub fn drift(&self, common: Estimate, are_edited: bool, alpha: f64) -> Drift {
        let within = common.log.clamp(self.low, self.high);
        let beyond = (common.log - within).abs();
        // What sets edited programs apart is no noise, so it gives the machine no more room.
        let is_overruled = beyond > self.slack + if are_edited { 0.0 } else { common.margin(alpha) };
        let estimate = match (is_overruled, are_edited) {
            (true, _) => Estimate { log: self.likeliest, slack: self.slack, ..Estimate::default() },
            (false, true) => Estimate { log: within, slack: beyond, ..common },
            (false, false) => common,
        };
        // A faster machine can hide slower edits. That unchanged programs did not speed up with it is no cause for doubt.
        let expected = if are_edited { self.likeliest } else { self.likeliest.max(0.0) };
        let unexplained = if is_overruled { 0.0 } else { common.log - expected };
        Drift { estimate, common, is_overruled, unexplained }
    }
}
