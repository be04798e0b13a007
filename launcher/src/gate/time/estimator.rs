//! Turns samples into estimates, and says how far each can be trusted on a machine that changed.

use super::measure::{Measured, Measurement, Samples};
use super::trace::Centre;
use crate::gate::benchmark::Benchmark;
use crate::stats::robust::{Estimate, Prior};

/// A program can feel the drift this much more or less than the others, as the one that wakes a sleeping core does.
pub const UNEVEN_DRIFT: f64 = 0.5;
/// This and the next two are logarithms. Past this much drift, even an edited program is allowed to feel it unevenly.
const EVEN_DRIFT: f64 = 0.6;
/// The standard error of a typical time that is no longer clear of interruptions.
const SHAKY: f64 = 0.06;
/// One side's control lost this much more to interruptions than the other's.
const CONTENDED: f64 = 0.15;

pub struct Estimator<'a> {
    pub measurement: &'a Measurement<'a>,
    pub is_repeated: bool,
    /// The logarithm of the drift that the runs cannot rule out.
    pub slack: f64,
    /// Stands in where no program shows the drift.
    pub benchmark: Option<Benchmark>,
    /// What all programs share through alternating runs is not the machine's doing, so it stays in their figures.
    pub drift_is_real: bool,
}

impl Estimator<'_> {
    /// Drift is far larger than any prior, so repeated runs are taken at their word.
    pub fn as_measured(&self, samples: &Samples, centre: Centre) -> Option<Estimate> {
        let sample = &samples.by_centre[centre as usize];
        let freedom = if self.is_repeated { 1.0 } else { 8.0 };
        let prior = Prior { variance: sample.variance + samples.noise.powi(2), freedom };
        let estimate = Estimate::of_runs(&sample.levels[0], &sample.levels[1], prior)?;
        Some(match self.benchmark {
            Some(benchmark) => Estimate { log: estimate.log - benchmark.log, slack: benchmark.slack, ..estimate },
            None => Estimate { slack: self.slack, ..estimate },
        })
    }

    fn without_drift(&self, samples: &Samples, centre: Centre) -> Option<Estimate> {
        let sample = &samples.by_centre[centre as usize];
        let noise = samples.noise * self.measurement.variance_inflation[centre as usize];
        let prior = Prior { variance: sample.variance + noise.powi(2), freedom: 8.0 };
        Estimate::of_runs(&sample.levels[0], &sample.levels[1], prior)
    }

    /// A poor control on a steady machine is worse than none.
    pub fn estimate(&self, raw: &Samples, even: Option<&Samples>, centre: Centre) -> Option<Estimate> {
        let measured = self.as_measured(raw, centre)?;
        let even = even.filter(|_| !self.drift_is_real).and_then(|even| self.without_drift(even, centre));
        Some(even.filter(|even| self.slack > 0.0 || even.error < 3.0 * measured.error).unwrap_or(measured))
    }

    /// On a crowded machine a draw that outlasts its time slice is interrupted in every frame, and its typical time
    /// jumps while that of shorter draws stays. Means stay in proportion, so they overrule it.
    pub fn centre(&self, raw: &Samples, even: Option<&Samples>) -> Centre {
        let [Some(typical), Some(mean)] = Centre::BOTH.map(|centre| self.estimate(raw, even, centre)) else {
            return Centre::Typical;
        };
        let overstates = mean.log.abs() < typical.log.abs() && (typical.log - mean.log).abs() > 2.5 * mean.error;
        if overstates || 2.0 * mean.error < typical.error { Centre::Mean } else { Centre::Typical }
    }

    /// The logarithm of the drift that is taken out.
    pub fn pace(&self, centre: Centre) -> f64 {
        let drift = self.measurement.drift.as_ref().filter(|_| !self.drift_is_real);
        let by_programs = drift.and_then(|drift| drift.pace.by_centre[centre as usize].log());
        by_programs.or(self.benchmark.map(|benchmark| benchmark.log)).unwrap_or(0.0)
    }

    /// How much more the new runs were interrupted than the base's, as a logarithm.
    pub fn contention(&self) -> f64 {
        self.pace(Centre::Mean) - self.pace(Centre::Typical)
    }

    /// What an estimate may owe to a machine that changed beyond the reach of any control.
    pub fn residual_drift(&self, raw: &Samples, even: Option<&Samples>, centre: Centre) -> f64 {
        let far = UNEVEN_DRIFT * (self.pace(centre).abs() - EVEN_DRIFT).max(0.0);
        let [Some(typical), Some(mean)] = Centre::BOTH.map(|centre| self.estimate(raw, even, centre)) else {
            return far;
        };
        // Interruptions have reached into the typical time, so only what the mean confirms is believed.
        let is_shaky = centre == Centre::Typical && typical.error > SHAKY && self.contention().abs() > CONTENDED;
        far.max(if is_shaky { typical.log - mean.log } else { 0.0 })
    }

    /// The logarithm of the drift that was taken out of a program's estimate.
    pub fn drift_met(&self, program: &Measured, centre: Centre) -> f64 {
        program.matched_drift.filter(|_| centre == Centre::Typical).unwrap_or_else(|| self.pace(Centre::Typical))
    }

    /// The part of the drift that a program may not have shared in.
    pub fn uneven_drift(&self, program: &Measured, centre: Centre) -> f64 {
        let pace = self.drift_met(program, centre);
        let is_short = self.measurement.drift.as_ref().is_some_and(|drift| program.share < drift.typical_share);
        // Short draws escape the interruptions that slowed the base's control.
        let escaped = if is_short && centre == Centre::Typical { (-pace).min(-3.0 * self.contention()) } else { 0.0 };
        // Where stretches of equal speed settle the typical time, the mean need not be trusted through the drift.
        let is_trusted = program.has_cause() && (centre == Centre::Typical || program.matched_drift.is_none());
        escaped.max(if is_trusted { 0.0 } else { UNEVEN_DRIFT * pace.abs() })
    }
}
