//! Compares a program only in the frames in which the machine was as fast in both runs.
//!
//! A core slows by up to two thirds while its twin is busy, and arithmetic feels that more than memory traffic does. So
//! no ratio to other programs is constant, but each comes back whenever the machine's speed does. The CPU clock shows
//! that speed in every frame.

use super::trace::Trace;
use crate::compare::stats::{deviation, median, weighted_median};

/// This close in speed is the same, as a logarithm.
const SAME_SPEED: f64 = 0.05;
/// If too few blocks are that close, the closest are taken: this many, or this part of all.
const MIN_BLOCKS: usize = 10;
const MIN_PART: f64 = 0.15;

#[derive(Clone, Copy)]
pub struct Matched {
    /// The logarithm of its change beside the controls, and the variance of that.
    pub log: f64,
    pub variance: f64,
    /// The logarithm of the drift that is left in those frames.
    pub drift: f64,
}

/// The logarithm of new over base in each block, if each side is one run of the same blocks.
fn changes([base, new]: &[Vec<Trace>; 2]) -> Option<Vec<Option<f64>>> {
    let ([base], [new]) = (&base[..], &new[..]) else { return None };
    let change = |(base, new): (&f64, &f64)| Some((new / base).ln()).filter(|log| log.is_finite());
    (base.blocks.len() == new.blocks.len()).then(|| base.blocks.iter().zip(&new.blocks).map(change).collect())
}

/// `controls` come with their weights.
pub fn compare(program: &[Vec<Trace>; 2], controls: &[(&[Vec<Trace>; 2], f64)]) -> Option<Matched> {
    let own = changes(program)?;
    let controls: Vec<_> =
        controls.iter().map(|&(traces, weight)| Some((changes(traces)?, weight))).collect::<Option<_>>()?;
    let pace = |block: usize| {
        weighted_median(controls.iter().filter_map(|(logs, weight)| Some(((*logs.get(block)?)?, *weight))))
    };
    let paces: Vec<Option<f64>> = (0..own.len()).map(pace).collect();
    // A block is chosen by its neighbours, since choosing it by its own noise would bias it.
    let block = |at: usize| {
        let near = [*paces.get(at.checked_sub(1)?)?, *paces.get(at + 1)?];
        Some((near[0]?.abs().max(near[1]?.abs()), own[at]? - paces[at]?, paces[at]?))
    };
    let mut blocks: Vec<(f64, f64, f64)> = (0..own.len()).filter_map(block).collect();
    blocks.sort_by(|a, b| a.0.total_cmp(&b.0));
    let fewest = MIN_BLOCKS.max((MIN_PART * blocks.len() as f64) as usize);
    let chosen = blocks.get(..blocks.partition_point(|block| block.0 <= SAME_SPEED).max(fewest))?;
    let logs: Vec<f64> = chosen.iter().map(|block| block.1).collect();
    Some(Matched {
        log: median(logs.iter().copied())?,
        // Neighbouring frames are alike, so two count as one. A median's variance is half again that of a mean.
        variance: 3.0 * deviation(logs).powi(2) / chosen.len() as f64,
        drift: median(chosen.iter().map(|block| block.2))?,
    })
}
