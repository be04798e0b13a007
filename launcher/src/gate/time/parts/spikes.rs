//! Finds slow frames that keep coming back, such as one in thirty.
//!
//! An interruption makes a slow frame too. But it falls on any program, and keeps to no number of frames.

use statrs::distribution::{Binomial, DiscreteCDF, Poisson};

use super::curve::{Curve, Point};
use crate::stats::median;
use crate::stats::robust::scatter;

const MIN_SPIKES: usize = 3;
/// Shorter periods are left to the mean, since the scheduler can fall in step with them.
const PERIODS: std::ops::RangeInclusive<u64> = 4..=240;
/// A spike stands this many standard deviations above its neighbours.
const STANDS_OUT: f64 = 5.0;
/// Spikes of the base's, or of other programs', count against a finding from this part of its size.
const ALIKE: f64 = 0.6;

pub struct Spikes {
    pub first_frame: u64,
    pub last_frame: u64,
    pub every: u64,
    pub is_regular: bool,
    /// What such a frame takes on each side, over that side's usual frame.
    pub heights: [f64; 2],
    pub usual_ms: [f64; 2],
    /// The standard error of the logarithm of the new height.
    pub error: f64,
}

/// What its slowest frame adds, over the usual time.
fn rise(point: &Point) -> f64 {
    point.excess_ms() / point.usual_ms
}

/// Which of the points are spikes. `bar` is the least rise that counts.
fn mark(curve: &Curve, bar: f64) -> Vec<bool> {
    let rises: Vec<f64> = curve.points.iter().map(rise).collect();
    let bar = bar.max(STANDS_OUT * scatter(&rises));
    rises.iter().map(|&rise| rise > bar).collect()
}

/// The points that hold `first` and every `period`-th frame after it.
fn teeth(curve: &Curve, first: u64, period: u64) -> impl Iterator<Item = usize> + Clone {
    let holds_one = move |point: &Point| (first % period + period - point.first_frame % period) % period < point.frames;
    (0..curve.points.len()).filter(move |&index| holds_one(&curve.points[index]))
}

/// The period and the points of the regular spikes that chance explains least, if it explains them with under `alpha`.
fn regular(curve: &Curve, is_spike: &[bool], alpha: f64) -> Option<(u64, Vec<usize>)> {
    let spikes: Vec<&Point> = curve.points.iter().zip(is_spike).filter_map(|(point, is)| is.then_some(point)).collect();
    let block = curve.points.iter().map(|point| point.frames).max()?;
    let longest = (curve.frames.end - curve.frames.start) / MIN_SPIKES as u64;
    let periods = (*PERIODS.start()).max(block.saturating_mul(2))..=longest.min(*PERIODS.end());
    let tries: u64 = periods.clone().sum();
    let density = spikes.len() as f64 / curve.points.len() as f64;
    let mut best = (alpha / tries as f64, None);
    for period in periods.filter(|_| spikes.len() >= MIN_SPIKES) {
        let mut hits = vec![0; period as usize];
        for frame in spikes.iter().flat_map(|point| point.first_frame..point.end()) {
            hits[(frame % period) as usize] += 1;
        }
        let (phase, &hit) = (0..).zip(&hits).max_by_key(|(_, hit)| **hit)?;
        let teeth = teeth(curve, phase, period);
        let count = teeth.clone().count() as u64;
        if hit >= MIN_SPIKES as u64 && 4 * hit >= 3 * count {
            let chance = Binomial::new(density, count).ok()?.sf(hit - 1);
            if chance < best.0 {
                best = (chance, Some((period, teeth.filter(|&index| is_spike[index]).collect())));
            }
        }
    }
    best.1
}

/// The rise of the base's slowest frames, if they are as frequent as `part` of its points.
fn rise_as_often(base: &Curve, part: f64) -> f64 {
    let mut rises: Vec<f64> = base.points.iter().map(rise).collect();
    rises.sort_by(|a, b| b.total_cmp(a));
    rises.get((part * rises.len() as f64 / 2.0) as usize).map_or(0.0, |rise| rise.max(0.0))
}

/// The rise of the base's own spikes of about that period.
fn regular_rise(base: &Curve, period: u64, bar: f64) -> f64 {
    let rise_of = |points: &mut dyn Iterator<Item = usize>| median(points.map(|index| rise(&base.points[index])));
    let periods = period - period / 8..=period + period / 8;
    let own = regular(base, &mark(base, bar), 0.05).filter(|(own, _)| periods.contains(own));
    let alike = (0..period).filter_map(|phase| rise_of(&mut teeth(base, phase, period)));
    alike.chain(own.and_then(|(_, points)| rise_of(&mut points.into_iter()))).fold(0.0, f64::max)
}

/// The spikes of the new side that are too many for what the base and the other programs have.
fn frequent([base, new]: [&Curve; 2], is_spike: &[bool], others: &[&Curve], alpha: f64) -> Option<Vec<usize>> {
    let mut spikes: Vec<usize> = (0..new.points.len()).filter(|&index| is_spike[index]).collect();
    spikes.sort_by(|&a, &b| rise(&new.points[b]).total_cmp(&rise(&new.points[a])));
    let time = |curve: &Curve| curve.points.iter().map(|point| point.usual_ms * point.frames as f64).sum::<f64>();
    // Interruptions fall on programs in proportion to their time.
    let exposure = time(new) / others.iter().map(|curve| time(curve)).sum::<f64>();
    let frames = |curve: &Curve| curve.points.iter().map(|point| point.frames as f64).sum::<f64>();
    let chance = |count: usize| {
        let least = &new.points[spikes[count - 1]];
        let in_base = base.points.iter().filter(|point| rise(point) > ALIKE * rise(least)).count();
        let others = others.iter().flat_map(|curve| &curve.points);
        let in_others = others.filter(|point| point.excess_ms() > ALIKE * least.excess_ms()).count();
        let by_others = if in_others > 0 { in_others as f64 * exposure } else { 0.0 };
        // A count is itself uncertain, by its square root.
        let expected = (in_base as f64 * frames(new) / frames(base)).max(by_others);
        Poisson::new(expected + 2.0 * expected.sqrt() + 0.5).map_or(1.0, |rate| rate.sf(count as u64 - 1))
    };
    let chances = (MIN_SPIKES..=spikes.len()).map(|count| (count, chance(count)));
    let (count, _) = chances.filter(|&(_, chance)| chance < alpha).min_by(|a, b| a.1.total_cmp(&b.1))?;
    spikes.truncate(count);
    spikes.sort_unstable();
    // A burst is no pattern, and may be the driver compiling.
    let reach = new.points[spikes[count - 1]].first_frame - new.points[spikes[0]].first_frame;
    (reach >= (new.frames.end - new.frames.start) / 4).then_some(spikes)
}

/// `others` are the new side's other programs, and `bar` is the least rise that counts.
pub fn find([base, new]: [&Curve; 2], others: &[&Curve], bar: f64, alpha: f64) -> Option<Spikes> {
    let is_spike = mark(new, bar);
    let (period, spikes) = match regular(new, &is_spike, alpha) {
        Some((period, spikes)) => (Some(period), spikes),
        None => (None, frequent([base, new], &is_spike, others, alpha)?),
    };
    let base_rise = match period {
        Some(period) => regular_rise(base, period, bar),
        None => rise_as_often(base, spikes.len() as f64 / new.points.len() as f64),
    };
    let points: Vec<&Point> = spikes.iter().map(|&index| &new.points[index]).collect();
    let logs: Vec<f64> = points.iter().map(|point| rise(point).ln_1p()).collect();
    let usual = |curve: &Curve| median(curve.points.iter().map(|point| point.usual_ms));
    Some(Spikes {
        first_frame: points.first()?.first_frame,
        last_frame: points.last()?.end() - 1,
        every: period.unwrap_or((new.frames.end - new.frames.start) / spikes.len() as u64).max(2),
        is_regular: period.is_some(),
        heights: [1.0 + base_rise, median(logs.iter().copied())?.exp()],
        usual_ms: [usual(base)?, usual(new)?],
        error: scatter(&logs) / (logs.len() as f64).sqrt(),
    })
}
