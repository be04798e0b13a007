//! How slow the machine was in each run.
//!
//! Each version of a program should keep one level, so what all of them share in a run is the machine's. Across an edit to
//! every program, the fixed workload bounds that as it does in a comparison.

use super::follow::Follower;
use crate::gate::time::Centre;
use crate::gate::workload;
use crate::stats::drift::Bounds;
use crate::stats::model::MIN_CONTROL_SHARE;
use crate::stats::robust::{Estimate, deviation, weighted_median};

/// The other programs are worth no more differences than this to one that has its own.
const MAX_FREEDOM: f64 = 6.0;

pub struct Pace {
    /// A logarithm for each run.
    pub logs: Vec<f64>,
    /// The runs that no unchanged program links to the one before, with how far the pace may be off from there on, and
    /// whether the workload bounds it.
    pub breaks: Vec<(usize, f64, bool)>,
    /// Of one run of a program that fills the frame. It grows with the root of a smaller share.
    pub noise: Estimate,
}

impl Pace {
    /// `shares` are the tracks' parts of the frame, and `max_drift` is a logarithm.
    pub fn new(follower: &Follower, shares: &[f64], centre: Centre, max_drift: f64, alpha: f64) -> Self {
        let mut runs = vec![Vec::new(); follower.readings.len()];
        for (track, samples) in follower.tracks.iter().map(|track| &track.samples).enumerate() {
            samples
                .iter()
                .for_each(|sample| runs[sample.run].push((track, sample.version, sample.ms[centre as usize].ln())));
        }
        // For each track: its version, the mean of that one's times at an even pace, and their number.
        let mut levels: Vec<Option<(usize, f64, f64)>> = vec![None; shares.len()];
        let (mut logs, mut breaks, mut misses) = (Vec::<f64>::new(), Vec::new(), Vec::new());
        for (run, samples) in runs.iter().enumerate() {
            let changes = |is_any: bool| {
                let change = |&(track, version, log): &(usize, usize, f64)| {
                    let (_, level, count) = levels[track].filter(|level| is_any || level.0 == version)?;
                    Some((log - level, shares[track].sqrt(), count))
                };
                Vec::from_iter(samples.iter().filter_map(change))
            };
            let is_linked = changes(false).iter().map(|change| change.1.powi(2)).sum::<f64>() >= MIN_CONTROL_SHARE;
            let (changes, last) = (changes(!is_linked), logs.last().copied().unwrap_or(0.0));
            let mut pace = weighted_median(changes.iter().map(|&(log, weight, _)| (log, weight))).unwrap_or(last);
            if changes.len() > 1 {
                misses.extend(
                    changes.iter().map(|(log, weight, count)| (log - pace) * weight / (1.0 + 1.0 / count).sqrt()),
                );
            }
            if !is_linked && run > 0 {
                let by_workload = workload::bounds([&follower.readings[run - 1], &follower.readings[run]], max_drift);
                let common = Estimate { log: pace - last, ..Estimate::default() };
                let drift = by_workload.unwrap_or(Bounds::around(0.0, max_drift)).drift(common, true, alpha).estimate;
                breaks.push((run, drift.slack, by_workload.is_some() || max_drift == 0.0));
                pace = last + drift.log;
            }
            for &(track, version, log) in samples {
                let (_, level, count) = levels[track].filter(|level| level.0 == version).unwrap_or_default();
                levels[track] = Some((version, level + (log - pace - level) / (count + 1.0), count + 1.0));
            }
            logs.push(pace);
        }
        let freedom = (misses.len() as f64 / 2.0).clamp(1.0, MAX_FREEDOM);
        Self { logs, breaks, noise: Estimate { error: deviation(&misses), freedom, ..Estimate::default() } }
    }

    /// How far the change in pace between two runs may be from the truth, beyond its noise.
    pub fn slack(&self, from: usize, to: usize) -> f64 {
        self.breaks
            .iter()
            .filter(|(run, ..)| (from + 1..=to).contains(run))
            .fold(0.0, |sum, &(_, slack, _)| slack.hypot(sum))
    }
}
