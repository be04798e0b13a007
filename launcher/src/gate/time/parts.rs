//! Where in a run a program is slower. This only finds the place: the model judges it.

use std::ops::Range;

use statrs::distribution::{Binomial, DiscreteCDF};

use super::window::Window;
use crate::stats::median;
use crate::stats::robust::weighted_median;
use crate::stats::steps::{Rule, steps};

/// A few frames say less than a run does, so they must be this many times as slow as the rest.
const MIN_RATIO: f64 = 1.2;
/// This many slow blocks in a row, or fewer, are a spike. It also takes this many spikes, this far apart, to make a pattern.
const SPIKE: usize = 4;
/// A part that is judged by itself has at least this many blocks.
pub const MIN_CELLS: usize = 2 * SPIKE;
/// In frames. Rarer slow frames are left to the hitches.
const MAX_PERIOD: u64 = 240;

/// Without the spikes, and with every step in its place (a morphological opening).
fn floor(curve: &[f64]) -> Vec<f64> {
    let lows = Vec::from_iter(curve.windows(SPIKE + 1).map(|part| part.iter().copied().fold(f64::MAX, f64::min)));
    let near = |at: usize| lows.get(at.saturating_sub(SPIKE)..lows.len().min(at + 1)).into_iter().flatten();
    (0..curve.len()).map(|at| near(at).copied().fold(0.0, f64::max)).collect()
}

/// The cells between two change points in which new over base is greatest, and the logarithm of the least such ratio.
/// A program that runs in a single burst gets that.
pub fn slow_stretch(curves: &[Vec<f64>; 2]) -> Option<(Range<usize>, f64)> {
    let cells = Vec::from_iter((0..curves[0].len()).filter(|&at| curves.iter().all(|curve| curve[at] > 0.0)));
    let [base, new] = curves.each_ref().map(|curve| floor(&Vec::from_iter(cells.iter().map(|&at| curve[at]))));
    let log = |at: usize| (new[at] / base[at]).ln();
    let min_step = MIN_RATIO.ln();
    let lasts = |part: Range<usize>| part.len() >= MIN_CELLS || part.start == 0 || part.end == cells.len();
    let rule = Rule { min_gain: min_step.powi(2), min_step, lasts: &lasts };
    let steps = (cells.len() >= MIN_CELLS).then(|| steps(cells.len(), |at| (log(at), 1.0), &rule))?;
    let edges = [vec![0], steps, vec![cells.len()]].concat();
    let levels = Vec::from_iter(
        edges
            .windows(2)
            .filter(|ends| ends[1] - ends[0] >= MIN_CELLS)
            .filter_map(|ends| Some((median((ends[0]..ends[1]).map(log))?, ends))),
    );
    let (_, ends) = levels.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let stretch = cells[ends[0]]..cells[ends[1] - 1] + 1;
    let is_part = edges.len() > 2 || stretch.len() * SPIKE < curves[0].len();
    is_part.then(|| (stretch, levels.iter().map(|level| level.0).fold(f64::MAX, f64::min)))
}

/// Over its floor.
fn heights(curve: &[f64]) -> Vec<f64> {
    curve.iter().zip(floor(curve)).map(|(ms, floor)| if floor > 0.0 { ms / floor } else { 1.0 }).collect()
}

/// The period and the cells of the comb with the most spikes on its teeth, unless chance would do as well more often than
/// `alpha`. An interruption makes a spike too, but keeps to no number of frames.
fn comb(frames: &[[u64; 2]], heights: &[f64], alpha: f64) -> Option<(u64, Vec<usize>)> {
    let least = weighted_median(heights.iter().map(|&height| (height, height - 1.0)))?.sqrt().max(MIN_RATIO);
    let spikes = Vec::from_iter(frames.iter().zip(heights).filter(|(_, height)| **height > least).map(|(own, _)| own));
    let block = frames.iter().map(|[first, last]| last - first + 1).max()?;
    let periods = block.saturating_mul(2)..=MAX_PERIOD;
    let best = |period: u64| {
        let mut hits = vec![0; period as usize];
        spikes.iter().flat_map(|[first, last]| *first..=*last).for_each(|frame| hits[(frame % period) as usize] += 1);
        let (phase, &hit) = (0..).zip(&hits).max_by_key(|(_, hit)| **hit).filter(|(_, hit)| **hit >= SPIKE as u64)?;
        let is_tooth = |[first, last]: [u64; 2]| (phase + period - first % period) % period <= last - first;
        let teeth = Vec::from_iter((0..frames.len()).filter(|&at| is_tooth(frames[at])));
        let chance = Binomial::new(spikes.len() as f64 / frames.len() as f64, teeth.len() as u64).ok()?.sf(hit - 1);
        Some((chance, period, teeth))
    };
    let (chance, period, teeth) = periods.clone().filter_map(best).min_by(|a, b| a.0.total_cmp(&b.0))?;
    // The scheduler can fall in step with a short period, which the mean shows anyway.
    (chance * (periods.sum::<u64>() as f64) < alpha && period / block >= SPIKE as u64).then_some((period, teeth))
}

/// Slow frames that keep coming back on the new side: their period, their cells, and the logarithm of the height of those
/// that the base has at any time.
pub fn spikes(window: &Window, curves: &[Vec<f64>; 2], alpha: f64) -> Option<(u64, Vec<usize>, f64)> {
    let frames = Vec::from_iter(window.cells.iter().map(|cell| window.frames(cell)));
    let [base, new] = curves.each_ref().map(|curve| heights(curve));
    let (period, teeth) = comb(&frames, &new, alpha)?;
    let before = comb(&frames, &base, 1.0).and_then(|(_, teeth)| median(teeth.iter().map(|&at| base[at])));
    Some((period, teeth, before.map_or(0.0, f64::ln)))
}
