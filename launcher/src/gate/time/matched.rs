//! Compares a program by its fastest frames, in the stretches in which the machine was as fast in both runs.
//!
//! A core slows by up to two thirds while its twin is busy, for a millisecond or for minutes, and arithmetic feels that
//! more than memory traffic does. So no ratio to other programs is constant, but each comes back whenever the machine's
//! speed does. The CPU clock shows that speed, since it holds no interruptions.

use super::trace::{Trace, stretch, stretches};
use crate::stats::robust::{deviation, weighted_median};
use crate::stats::{median, quantile};

/// The quantile that stands for a stretch. Other work on the core only adds time.
const FASTEST: f64 = 0.1;
/// Stretches are taken up to this much further apart in speed than the closest one, as a logarithm.
const SAME_SPEED: f64 = 0.15;
/// If fewer stretches are that close, the closest are taken.
const MIN_STRETCHES: usize = 2;
/// Runs that are compared in this way differ by this part of [`run_noise`](super::run_noise).
pub const NOISE: f64 = 0.6;

#[derive(Clone, Copy)]
pub struct Matched {
    /// The logarithm of its change beside the controls, and the variance of that.
    pub log: f64,
    pub variance: f64,
    /// The logarithm of the drift that is left in those stretches.
    pub drift: f64,
}

/// The logarithm of new over base in each stretch, if each side is one run of the same blocks.
fn changes([base, new]: &[Vec<Trace>; 2]) -> Option<Vec<Option<f64>>> {
    let ([base], [new]) = (&base[..], &new[..]) else { return None };
    let count = stretches(base.blocks.len());
    let fastest = |trace: &Trace, index: usize| {
        quantile(stretch(&trace.blocks, index, count).iter().copied().filter(|&ms| ms > 0.0), FASTEST)
    };
    let change = |index: usize| Some((fastest(new, index)? / fastest(base, index)?).ln());
    (base.blocks.len() == new.blocks.len()).then(|| (0..count).map(change).collect())
}

/// `controls` come with their weights.
pub fn compare(program: &[Vec<Trace>; 2], controls: &[(&[Vec<Trace>; 2], f64)]) -> Option<Matched> {
    let own = changes(program)?;
    let controls: Vec<_> =
        controls.iter().map(|&(traces, weight)| Some((changes(traces)?, weight))).collect::<Option<_>>()?;
    let beside_pace = |(index, own): (usize, &Option<f64>)| {
        let pace = weighted_median(controls.iter().filter_map(|(logs, weight)| Some(((*logs.get(index)?)?, *weight))))?;
        Some(((*own)? - pace, pace))
    };
    let mut all: Vec<(f64, f64)> = own.iter().enumerate().filter_map(beside_pace).collect();
    // Too few stretches would not show their scatter.
    let scatter = (all.len() >= 2 * MIN_STRETCHES).then(|| deviation(all.iter().map(|&(log, _)| log).collect()))?;
    // A stretch that stands out by more than its speed explains holds a change in a part of the run, which is not typical.
    let (usual, usual_pace) = (median(all.iter().map(|each| each.0))?, median(all.iter().map(|each| each.1))?);
    all.retain(|&(log, pace)| (log - usual).abs() <= (pace - usual_pace).abs() + SAME_SPEED.max(2.0 * scatter));
    all.sort_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
    all.get(MIN_STRETCHES - 1)?;
    let furthest = all[0].1.abs() + SAME_SPEED;
    let chosen = &all[..all.partition_point(|(_, pace)| pace.abs() <= furthest).max(MIN_STRETCHES)];
    Some(Matched {
        log: median(chosen.iter().map(|&(log, _)| log))?,
        // A median's variance is half again that of a mean.
        variance: 1.5 * scatter.powi(2) / chosen.len() as f64,
        drift: median(chosen.iter().map(|&(_, pace)| pace))?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_stretch_does_not_stand_for_the_run_though_only_there_the_machine_was_as_fast() {
        let sides = |new: [f64; 2]| {
            let new = (0..24).map(|block| new[usize::from(block >= 18)]).collect();
            [vec![1.0; 24], new].map(|blocks| vec![Trace::of_pace(blocks)])
        };
        let found = compare(&sides([0.8, 8.0]), &[(&sides([0.8, 1.0]), 1.0)]).unwrap();
        assert!(found.log.abs() < 1e-9, "{}", found.log);
    }
}
