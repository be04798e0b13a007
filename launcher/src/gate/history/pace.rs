//! How slow the machine was in each run.
//!
//! Each version of a program should keep one level, so what all of them share in a run is the machine's. A version that
//! lasts for one run shows nothing. Where no version links two runs, the fixed workload does, or else nothing.

use super::follow::{Follower, Sample};
use crate::gate::benchmark::{Benchmark, Reading};
use crate::gate::time::{Centre, HEAVIEST, MIN_CONTROL_SHARE};
use crate::stats::median;
use crate::stats::robust::weighted_median;

const POLISHES: usize = 3;

pub struct Pace {
    /// A logarithm for each run.
    pub logs: Vec<f64>,
    /// For each run: its era, which is a stretch of runs that programs link.
    eras: Vec<usize>,
    /// For each era: the workload's typical reading, and the number of runs that have one.
    readings: Vec<Option<(Reading, usize)>>,
    /// The logarithm of the drift that nothing rules out.
    max_drift: f64,
}

impl Pace {
    /// `shares` are the tracks' parts of the frame.
    pub fn new(follower: &Follower, shares: &[f64], centre: Centre, max_drift: f64) -> Self {
        let runs = follower.readings.len();
        let log = |sample: &Sample| sample.ms[centre as usize].ln();
        let tracks = || follower.tracks.iter().zip(shares);

        let mut links: Vec<Vec<(f64, f64)>> = vec![Vec::new(); runs];
        for (track, &share) in tracks() {
            for pair in track
                .samples
                .windows(2)
                .filter(|pair| (pair[0].version, pair[0].run + 1) == (pair[1].version, pair[1].run))
            {
                links[pair[1].run].push((log(&pair[1]) - log(&pair[0]), share));
            }
        }
        let (mut logs, mut eras) = (vec![0.0; runs], vec![0; runs]);
        for (run, link) in links.into_iter().enumerate().skip(1) {
            let is_linked = link.iter().map(|&(_, share)| share).sum::<f64>() >= MIN_CONTROL_SHARE;
            eras[run] = eras[run - 1] + usize::from(!is_linked);
            logs[run] = if is_linked { logs[run - 1] + middle(link) } else { 0.0 };
        }

        // The errors of those links would add up over a long history. A median polish ties each run to all the others.
        for _ in 0..POLISHES {
            let mut residuals: Vec<Vec<(f64, f64)>> = vec![Vec::new(); runs];
            for (track, &share) in tracks() {
                let versions = track.samples.chunk_by(|a, b| (a.version, eras[a.run]) == (b.version, eras[b.run]));
                for samples in versions.filter(|samples| samples.len() > 1) {
                    let level = median(samples.iter().map(|sample| log(sample) - logs[sample.run])).unwrap_or(0.0);
                    samples.iter().for_each(|sample| residuals[sample.run].push((log(sample) - level, share)));
                }
            }
            logs = residuals.into_iter().map(middle).collect();
        }

        let era_runs: Vec<Vec<usize>> =
            Vec::from_iter(0..runs).chunk_by(|a, b| eras[*a] == eras[*b]).map(Vec::from).collect();
        let typical = |runs: &Vec<usize>| {
            let readings: Vec<Reading> = runs.iter().filter_map(|&run| follower.readings[run]).collect();
            Some((Reading::typical(&readings)?, readings.len())).filter(|_| max_drift > 0.0)
        };
        let readings: Vec<Option<(Reading, usize)>> = era_runs.iter().map(typical).collect();
        let usual = Reading::typical(&Vec::from_iter(readings.iter().flatten().map(|&(reading, _)| reading)));
        for (runs, reading) in era_runs.iter().zip(&readings) {
            let by_workload =
                usual.zip(*reading).map_or(0.0, |(usual, (own, _))| Benchmark::between(usual, own, 1).log);
            let shift = by_workload - median(runs.iter().map(|&run| logs[run])).unwrap_or(0.0);
            runs.iter().for_each(|&run| logs[run] += shift);
        }
        Self { logs, eras, readings, max_drift }
    }

    /// How far the change in pace between two runs may be from the truth, beyond its noise.
    pub fn slack(&self, from: usize, to: usize) -> f64 {
        let [from, to] = [from, to].map(|run| self.eras[run]);
        match (self.readings[from], self.readings[to]) {
            _ if from == to => 0.0,
            (Some(base), Some(new)) => Benchmark::between(base.0, new.0, base.1.min(new.1)).slack.min(self.max_drift),
            _ => self.max_drift,
        }
    }

    /// Whether nothing shows how the machine changed between two runs.
    pub fn is_unknown(&self, from: usize, to: usize) -> bool {
        let [from, to] = [from, to].map(|run| self.eras[run]);
        from != to && self.max_drift > 0.0 && (self.readings[from].is_none() || self.readings[to].is_none())
    }
}

/// No one program decides it.
fn middle(logs_and_shares: Vec<(f64, f64)>) -> f64 {
    weighted_median(logs_and_shares.into_iter().map(|(log, share)| (log, share.min(HEAVIEST)))).unwrap_or(0.0)
}
